//! Statements that take effect together, for one set of values or for many. The database gets them at once, which saves a
//! round trip for each, and holds no lock while it waits for us. For Postgres they are one, so none may read what an earlier
//! one writes, nor write the same row.
//!
//! | In a statement | Stands for |
//! |---|---|
//! | `{from}`, `{using}` | the clause that brings in the sets of values, where one is needed |
//! | `{changed}` | whether the first statement changed a row for this set |
//! | `{count}` | for how many sets it did, in an `UPDATE` of a row that they share |

use crate::pool::Pool;
use crate::{Error, Result, Store};
use sqlx::{AssertSqlSafe, PgPool, Row, SqlitePool};

pub(crate) struct Statements<'a> {
    pub first: &'a str,
    /// A column of the row that `first` changes, and the value that it then equals. No two sets may share that.
    pub known_by: [&'a str; 2],
    pub others: &'a [&'a str],
}

/// A value that statements share by its number.
#[derive(Clone, Copy)]
pub(crate) enum Shared<'a> {
    Number(Option<i64>),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
}

impl From<i64> for Shared<'_> {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl<'a, Text: AsRef<str> + ?Sized> From<&'a Text> for Shared<'a> {
    fn from(text: &'a Text) -> Self {
        Self::Text(Some(text.as_ref()))
    }
}

impl<'a> Shared<'a> {
    fn number(self) -> Option<i64> {
        if let Self::Number(number) = self { number } else { None }
    }

    fn text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { text } else { None }
    }

    fn bytes(self) -> &'a [u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }
}

macro_rules! with_values {
    ($sql:expr, $values:expr) => {
        $values.iter().fold(sqlx::query(AssertSqlSafe($sql)), |query, value| match *value {
            Shared::Number(number) => query.bind(number),
            Shared::Text(text) => query.bind(text),
            Shared::Bytes(bytes) => query.bind(bytes),
        })
    };
}

fn filled(sql: &str, texts: [&str; 4]) -> String {
    ["{from}", "{using}", "{changed}", "{count}"]
        .iter()
        .zip(texts)
        .fold(sql.into(), |sql, (it, text)| sql.replace(it, text))
}

impl Statements<'_> {
    /// Each set in turn, in one transaction.
    async fn on_sqlite<const N: usize>(&self, pool: &SqlitePool, sets: &[[Shared<'_>; N]]) -> Result<Vec<bool>> {
        let (first, others) = (self.first, String::from_iter(self.others.iter().map(|sql| format!("{sql}; "))));
        let each = format!("{first}; REPLACE INTO temp.first (rowid, changed) VALUES (1, changes() > 0); {others}");
        let each = filled(&each, ["", "", "(SELECT changed FROM temp.first)", "1"]);
        let query = |(at, values): (usize, &[Shared; N])| {
            let begin = if at == 0 { "CREATE TEMP TABLE IF NOT EXISTS first (changed); BEGIN IMMEDIATE;" } else { "" };
            let commit = if at + 1 == sets.len() { "COMMIT;" } else { "" };
            with_values!(format!("{begin} {each} {commit} SELECT 1 FROM temp.first WHERE changed"), values)
        };
        let (queries, mut connection) = (Vec::from_iter(sets.iter().enumerate().map(query)), pool.acquire().await?);
        // sqlx knows nothing of this transaction, so a caller that gives up must not leave it open.
        let whole = tokio::spawn(async move {
            let mut changed = Vec::new();
            for query in queries {
                let rows = query.fetch_all(&mut *connection).await;
                if rows.is_err() {
                    sqlx::query("ROLLBACK").execute(&mut *connection).await.ok();
                }
                changed.push(!rows?.is_empty());
            }
            Ok(changed)
        });
        whole.await.map_err(Error::unreachable)?
    }

    /// Many sets go as one array for each value.
    async fn on_postgres<const N: usize>(&self, pool: &PgPool, sets: &[[Shared<'_>; N]]) -> Result<Vec<bool>> {
        let Self { first, known_by: [column, value], others } = self;
        let others = String::from_iter(others.iter().zip(1..).map(|(sql, at)| format!(", then_{at} AS ({sql})")));
        let all = format!("first AS ({first} RETURNING {column}){others} SELECT {{changed}} {{from}}");
        let (changed, count) = (format!("{value} IN (SELECT * FROM first)"), "(SELECT COUNT(*) FROM first)");
        let query = if let [values] = sets {
            with_values!(format!("WITH {}", filled(&all, ["", "", &changed, count])), values)
        } else {
            let [arrays, names] = ["$", "v"].map(|it| Vec::from_iter((1..=N).map(|at| format!("{it}{at}"))).join(", "));
            let all = filled(&all, ["FROM sets", "USING sets", &changed, count]).replace('$', "sets.v");
            let all = format!(
                "WITH sets ({names}, at) AS (SELECT * FROM unnest({arrays}) WITH ORDINALITY), {all} ORDER BY at"
            );
            (0..N).fold(sqlx::query(AssertSqlSafe(all)), |query, at| {
                let values = sets.iter().map(|set| set[at]);
                match sets[0][at] {
                    Shared::Number(_) => query.bind(Vec::from_iter(values.map(Shared::number))),
                    Shared::Text(_) => query.bind(Vec::from_iter(values.map(Shared::text))),
                    Shared::Bytes(_) => query.bind(Vec::from_iter(values.map(Shared::bytes))),
                }
            })
        };
        Ok(query.fetch_all(pool).await?.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?)
    }
}

impl Store {
    /// For each set of values, whether the first statement changed a row.
    pub(crate) async fn together<const N: usize>(
        &self,
        statements: Statements<'_>,
        sets: &[[Shared<'_>; N]],
    ) -> Result<Vec<bool>> {
        match &self.writer {
            _ if sets.is_empty() => Ok(Vec::new()),
            Pool::Sqlite(pool) => statements.on_sqlite(pool, sets).await,
            Pool::Postgres(pool) => statements.on_postgres(pool, sets).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::FutureExt;

    const FIRST: &str = "INSERT INTO logs (fingerprint, data) VALUES ($1, x'') ON CONFLICT DO NOTHING";
    const SECOND: &str = "INSERT INTO logs (fingerprint, data) SELECT $2, x'' WHERE {changed}";

    async fn put(store: &Store, names: [&str; 2]) -> Result<bool> {
        let statements = Statements { first: FIRST, known_by: ["fingerprint", "$1"], others: &[SECOND] };
        Ok(store.together(statements, &[names.map(Shared::from)]).await? == [true])
    }

    /// As another connection sees them.
    async fn names(store: &Store) -> Result<Vec<String>> {
        Ok(fetch!(store.reader, query_scalar, fetch_all, "SELECT fingerprint FROM logs ORDER BY 1"))
    }

    #[tokio::test]
    async fn sqlite_is_left_with_no_open_transaction_by_a_failure_or_by_a_caller_that_gives_up() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().join("test.db").to_str().unwrap()).await.unwrap();
        assert!(put(&store, ["a", "b"]).await.unwrap());
        assert!(!put(&store, ["a", "c"]).await.unwrap());
        assert!(put(&store, ["d", "b"]).await.is_err());
        assert!(put(&store, ["e", "f"]).await.unwrap());
        assert_eq!(names(&store).await.unwrap(), ["a", "b", "e", "f"]);

        for polls in 1..50 {
            let own = ["g", "h"].map(|name| format!("{name}{polls}"));
            let mut given_up = Box::pin(put(&store, [&own[0], &own[1]]));
            for _ in 0..polls {
                tokio::task::yield_now().await;
                if given_up.as_mut().now_or_never().is_some() {
                    break;
                }
            }
            drop(given_up);
            assert!(!put(&store, ["a", "c"]).await.unwrap());
            let stored = names(&store).await.unwrap();
            assert_eq!(stored.contains(&own[0]), stored.contains(&own[1]));
        }
    }
}
