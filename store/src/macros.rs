//! Steps that are written once and expand for each database, whose connections share no type.

/// Runs `$body` with `$pool` bound to whichever pool there is. The SQL is the same for both.
macro_rules! on_pool {
    ($pools:expr, |$pool:ident| $body:expr) => {
        match $pools {
            $crate::pool::Pool::Sqlite($pool) => $body,
            $crate::pool::Pool::Postgres($pool) => $body,
        }
    };
}

/// A statement with its values.
macro_rules! bound {
    ($kind:ident, $sql:expr $(, $value:expr)* $(,)?) => { sqlx::$kind($sql)$(.bind($value))* };
}

macro_rules! fetch {
    ($pools:expr, $kind:ident, $how:ident, $($statement:tt)+) => {
        on_pool!(&$pools, |pool| bound!($kind, $($statement)+).$how(pool).await?)
    };
}

macro_rules! exists {
    ($store:expr, $($statement:tt)+) => {
        on_pool!(&$store.reader, |pool| bound!(query, $($statement)+).fetch_optional(pool).await?.is_some())
    };
}

/// Runs one statement, and gives the number of rows that it changed.
macro_rules! execute {
    ($store:expr, $($statement:tt)+) => {
        on_pool!(&$store.writer, |pool| bound!(query, $($statement)+).execute(pool).await?.rows_affected())
    };
}

/// The same inside a transaction.
macro_rules! step {
    ($tx:ident, $($statement:tt)+) => { bound!(query, $($statement)+).execute(&mut *$tx).await?.rows_affected() };
}

/// Opens and queues as many of a sweep's waiting batches as its `parallel` allows, inside a transaction that has
/// already locked the sweep's row.
macro_rules! release_batches {
    ($tx:ident, $sweep:expr, $queue:expr, $parallel:expr) => {{
        let mut room = i64::MAX;
        if $parallel > 0 {
            let open = sqlx::query_scalar("SELECT COUNT(*) FROM batches WHERE sweep = $1 AND status = 'open'");
            let open: i64 = open.bind($sweep).fetch_one(&mut *$tx).await?;
            room = ($parallel - open).max(0);
        }
        let release = sqlx::query_scalar(
            "UPDATE batches SET status = 'open' WHERE sweep = $1 AND status = 'waiting' AND batch <= (SELECT MAX(batch) FROM \
             (SELECT batch FROM batches WHERE sweep = $1 AND status = 'waiting' ORDER BY batch LIMIT $2) AS next) RETURNING batch",
        );
        let mut released: Vec<i64> = release.bind($sweep).bind(room).fetch_all(&mut *$tx).await?;
        released.sort();
        let jobs: Vec<$crate::Job> = released.into_iter().map(|batch| $crate::Job { sweep: $sweep, batch: Some(batch) }).collect();
        $tx.enqueue($queue, &jobs).await?;
    }};
}

/// Adds batches after a sweep's others and queues them, inside a transaction.
macro_rules! add_batches {
    ($tx:ident, $sweep:expr, $batches:expr) => {{
        let trials = |batch: &socsweep_plan::sweep::Batch| batch.quota.min(batch.end - batch.start) as i64;
        let count = sqlx::query_as(
            "UPDATE sweeps SET batches_total = batches_total + $2, batches_open = batches_open + $2, \
             trials_total = trials_total + $3 WHERE id = $1 RETURNING batches_total - $2, trials_total - $3, queue, parallel",
        ).bind($sweep).bind($batches.len() as i64).bind($batches.iter().map(trials).sum::<i64>());
        let (mut number, mut trial, queue, parallel): (i64, i64, String, i64) = count.fetch_one(&mut *$tx).await?;
        for group in $batches.chunks(2000) {
            let mut insert = sqlx::QueryBuilder::new(
                "INSERT INTO batches (sweep, batch, range_start, range_end, quota, first_trial, status) ",
            );
            insert.push_values(group, |mut row, batch| {
                for value in [$sweep, number, batch.start as i64, batch.end as i64, batch.quota as i64, trial + 1] {
                    row.push_bind(value);
                }
                row.push("'waiting'");
                (number, trial) = (number + 1, trial + trials(batch));
            });
            insert.build().persistent(false).execute(&mut *$tx).await?;
        }
        release_batches!($tx, $sweep, &queue, parallel);
    }};
}

/// Notes the names of metrics that a sweep had no column for, inside a transaction.
macro_rules! add_metrics {
    ($tx:ident, $sweep:expr, $names:expr) => {
        for name in $names {
            step!($tx, "INSERT INTO sweep_metrics (sweep, name) VALUES ($1, $2) ON CONFLICT DO NOTHING", $sweep, name);
        }
    };
}
