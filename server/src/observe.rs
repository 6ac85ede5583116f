//! Logs and counts each request.

use crate::state::App;
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use std::sync::Arc;

pub async fn observe(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    // The route's pattern, not the path: labels stay few, and no caller's text reaches a log.
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_string();
    let (method, start) = (request.method().clone(), std::time::Instant::now());
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), start.elapsed().as_secs_f64());
    if method.is_safe() || app.config.in_process {
        tracing::debug!(%method, route, status, seconds, "request");
    } else {
        tracing::info!(%method, route, status, seconds, "request");
    }
    app.metrics.requests.get_or_create(&vec![("route", route), ("status", status.to_string())]).inc();
    app.metrics.durations.observe(seconds);
    response
}
