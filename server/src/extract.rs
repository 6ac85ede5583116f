//! Extractors whose refusals are problem documents that name the field.

use crate::error::{Problem, Result};
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use serde::de::DeserializeOwned;
use socsweep_model::Invalid;

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| Problem::malformed(Invalid::new("path", rejection.body_text())))
    }
}

/// Unlike axum's, it reads a repeated key as a list.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = serde_html_form::Deserializer::from_bytes(parts.uri.query().unwrap_or_default().as_bytes());
        let parsed = serde_path_to_error::deserialize(query).map(Self);
        parsed.map_err(|error| Problem::malformed(Invalid::new(error.path().to_string(), error.inner().to_string())))
    }
}

/// A body of JSON, or of TOML if its content type says so.
pub struct Document(pub serde_json::Value);

pub fn too_large() -> Problem {
    Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("body: is larger than the limit of {} MB", crate::MAX_BODY_BYTES >> 20),
    )
}

impl<S: Send + Sync> FromRequest<S> for Document {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let is_toml = request
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.to_str().is_ok_and(|kind| kind.contains("toml")));
        let bytes = Bytes::from_request(request, state).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            status => Problem::new(status, rejection.body_text()),
        })?;
        let text = socsweep_ingest::decode(&bytes);
        let parse = move || match is_toml {
            true => socsweep_model::document::from_toml(&text),
            false => serde_json::from_str(&text).map_err(|error| {
                let before = text
                    .lines()
                    .nth(error.line().saturating_sub(1))
                    .and_then(|line| line.get(..error.column()))
                    .unwrap_or_default();
                let near: String = before.chars().skip(before.chars().count().saturating_sub(60)).collect();
                Invalid::new("body", format!("is not JSON: {error}, at the end of `{near}`"))
            }),
        };
        socsweep_worker::blocking(parse).await?.map(Self).map_err(Problem::malformed)
    }
}
