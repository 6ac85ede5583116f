//! Access tokens. They are 256 random bits, so a plain hash is as safe to store as a slow one.

use crate::{Error, Result, Store, fingerprint, now_ms, random_hex};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn name(self) -> &'static str {
        if self == Self::Write { "write" } else { "read" }
    }
}

#[derive(Debug, Clone, Serialize, sqlx::FromRow)]
pub struct TokenInfo {
    pub name: String,
    pub role: String,
    pub created_at: i64,
}

impl Store {
    /// Makes a token and gives its secret, which cannot be read again.
    pub async fn create_token(&self, name: &str, access: Access) -> Result<String> {
        let secret = format!("ssw_{}", random_hex(32));
        let insert =
            "INSERT INTO tokens (name, role, sha256, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        let added = on_pool!(&self.writer, |pool| {
            sqlx::query("INSERT INTO facts (name) VALUES ('tokens were used') ON CONFLICT DO NOTHING")
                .execute(pool)
                .await?;
            let row = sqlx::query(insert).bind(name).bind(access.name()).bind(fingerprint(&secret)).bind(now_ms());
            row.execute(pool).await?.rows_affected()
        });
        if added > 0 { Ok(secret) } else { Err(Error::Conflict(format!("a token named `{name}` exists already"))) }
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        let delete = "DELETE FROM tokens WHERE name = $1";
        let removed =
            on_pool!(&self.writer, |pool| sqlx::query(delete).bind(name).execute(pool).await?.rows_affected());
        if removed > 0 { Ok(()) } else { Err(Error::NotFound(format!("there is no token named `{name}`"))) }
    }

    pub async fn tokens(&self) -> Result<Vec<TokenInfo>> {
        let select = "SELECT name, role, created_at FROM tokens ORDER BY name";
        Ok(on_pool!(&self.reader, |pool| sqlx::query_as(select).fetch_all(pool).await?))
    }

    /// Whether the database has ever had a token, even if all are revoked now.
    pub async fn has_had_tokens(&self) -> Result<bool> {
        let select = "SELECT 1 FROM facts WHERE name = 'tokens were used'";
        Ok(on_pool!(&self.reader, |pool| sqlx::query(select).fetch_optional(pool).await?.is_some()))
    }

    /// What a secret allows, if it is a token.
    pub async fn access_of(&self, secret: &str) -> Result<Option<Access>> {
        let select = "SELECT role FROM tokens WHERE sha256 = $1";
        let role: Option<String> = on_pool!(&self.reader, |pool| sqlx::query_scalar(select)
            .bind(fingerprint(secret))
            .fetch_optional(pool)
            .await?);
        Ok(role.map(|role| if role == Access::Write.name() { Access::Write } else { Access::Read }))
    }
}
