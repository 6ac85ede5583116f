//! Talks to the API: a remote server's, or the same routes in this process. Both give the same answers.

use crate::failure::{Failure, Result};
use axum::body::{Body, Bytes};
use axum::http::{Method, Request, StatusCode, header};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use socsweep_model::Invalid;
use socsweep_server::{App, Config};
use socsweep_store::{Store, redact};
use std::io::Write;
use tower::ServiceExt;

pub enum Client {
    Local(axum::Router),
    Remote { http: reqwest::Client, url: String, token: Option<String> },
}

/// A request's headers and body.
#[derive(Default)]
pub struct Payload(pub Vec<(&'static str, String)>, pub Vec<u8>);

impl Payload {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self(vec![("content-type", "application/json".into())], serde_json::json!(value).to_string().into_bytes())
    }
}

/// A query string of the options that are given.
pub fn query<'a>(options: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let given: Vec<(&str, String)> = options.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    serde_html_form::to_string(given).unwrap_or_default()
}

fn causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl Client {
    pub fn local(store: Store) -> Self {
        Self::Local(socsweep_server::router(App::new(
            store,
            Config { in_process: true, ..Config::default() },
            Default::default(),
        )))
    }

    pub fn remote(url: &str, token: Option<String>) -> Result<Self> {
        let url = if url.contains("://") { url.to_string() } else { format!("http://{url}") };
        reqwest::Url::parse(&url).map_err(|error| Invalid::new("--server", error.to_string()))?;
        let http = reqwest::Client::builder().connect_timeout(std::time::Duration::from_secs(15)).build();
        Ok(Self::Remote {
            http: http.map_err(|error| Failure::Other(causes(&error)))?,
            url: url.trim_end_matches('/').into(),
            token,
        })
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        Payload(headers, body): Payload,
    ) -> Result<(StatusCode, BoxStream<'static, Result<Bytes>>)> {
        let path = format!("/api/v1{path}");
        match self {
            Self::Local(router) => {
                let request =
                    headers.into_iter().fold(Request::builder().method(method).uri(path), |request, (name, value)| {
                        request.header(name, value)
                    });
                let request = request.body(Body::from(body)).map_err(|error| Failure::BadInput(error.to_string()))?;
                let Ok(response) = router.clone().oneshot(request).await;
                Ok((
                    response.status(),
                    response.into_body().into_data_stream().map_err(|error| Failure::Other(error.to_string())).boxed(),
                ))
            }
            Self::Remote { http, url, token } => {
                let bearer =
                    token.iter().map(|token| (header::AUTHORIZATION.as_str(), format!("Bearer {}", token.trim())));
                let request = headers
                    .into_iter()
                    .chain(bearer)
                    .fold(http.request(method, format!("{url}{path}")), |request, (name, value)| {
                        request.header(name, value)
                    });
                let server = redact(url);
                let lost = move |error: reqwest::Error| {
                    Failure::Other(format!("no whole answer from {server}: {}", causes(&error.without_url())))
                };
                let response = request.body(body).send().await.map_err(&lost)?;
                let next =
                    async |mut response: reqwest::Response| Ok(response.chunk().await?.map(|bytes| (bytes, response)));
                Ok((response.status(), futures::stream::try_unfold(response, next).map_err(lost).boxed()))
            }
        }
    }

    /// Streams a successful answer to `out`.
    pub async fn copy(&self, method: Method, path: &str, payload: Payload, out: &mut (dyn Write + Send)) -> Result<()> {
        let (status, mut pieces) = self.send(method, path, payload).await?;
        if status.is_success() {
            while let Some(piece) = pieces.try_next().await? {
                out.write_all(&piece)?;
            }
            return Ok(out.flush()?);
        }
        let problem: serde_json::Value =
            serde_json::from_slice(&pieces.try_collect::<Vec<Bytes>>().await?.concat()).unwrap_or_default();
        let detail = problem["detail"].as_str().map_or_else(|| format!("the server answered {status}"), String::from);
        let is_input = status.is_client_error() && !matches!(status.as_u16(), 401 | 403 | 429);
        Err(if is_input { Failure::BadInput(detail) } else { Failure::Other(detail) })
    }

    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, payload: Payload) -> Result<T> {
        let mut bytes = Vec::new();
        self.copy(method, path, payload, &mut bytes).await?;
        let json = if bytes.is_empty() { b"null" } else { &bytes[..] };
        serde_json::from_slice(json)
            .map_err(|error| Failure::Other(format!("the server's answer is not understood: {error}")))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, Payload::default()).await
    }
}
