//! Submitting, watching and ending sweeps.

use super::{Routes, Shared};
use crate::App;
use crate::error::Result;
use crate::extract::{Document, Path};
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use serde::Serialize;
use socsweep_model::sweep::{Recipe, SweepSpec};
use socsweep_model::{Invalid, Schema};
use socsweep_store::Sweep;
use socsweep_worker::{Checked, Origin, blocking, resolve, shared_queue};
use std::time::Duration;
use utoipa::ToSchema;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    let lifecycle = Routes::new()
        .routes(routes!(submit, list))
        .routes(routes!(show, delete))
        .routes(routes!(cancel))
        .routes(routes!(resume));
    lifecycle.routes(routes!(check)).routes(routes!(definition)).routes(routes!(events))
}

impl App {
    /// Resolves a caller's spec, with no way to reach a path or a program of the caller's choice.
    pub(super) async fn recipe_of(&self, document: serde_json::Value) -> Result<Recipe> {
        let spec = SweepSpec::from_document(document)?;
        let calibration = match &spec.calibration {
            Some(label) => Some(self.store.calibration(label).await?),
            None => None,
        };
        let origin = Origin::Remote(self.config.registry.clone());
        Ok(blocking(move || resolve(spec, calibration, &origin)).await??)
    }
}

/// Submit a sweep
#[utoipa::path(post, path = "/sweeps", request_body(content((SweepSpec = "application/json"), (String = "application/toml"))),
    params(("Idempotency-Key" = Option<String>, Header, description = "Submitting twice with one key makes one sweep")),
    responses((status = 201, description = "Queued", body = Sweep), (status = 200, description = "The key was used before", body = Sweep)))]
async fn submit(State(app): Shared, headers: HeaderMap, Document(document): Document) -> Result<impl IntoResponse> {
    let unusable = || Invalid::new("Idempotency-Key", "must be 1 to 200 ASCII characters");
    let key = headers
        .get("idempotency-key")
        .map(|key| key.to_str().ok().filter(|key| (1..=200).contains(&key.len())).ok_or_else(unusable));
    let checked = Checked::new(app.recipe_of(document).await?).await?;
    let submitted = checked.submit(&app.store, &shared_queue(&checked.plan.recipe), key.transpose()?).await?;
    let status = if submitted.is_new { StatusCode::CREATED } else { StatusCode::OK };
    Ok((
        status,
        [(header::LOCATION, format!("/api/v1/sweeps/{}", submitted.id))],
        Json(app.store.sweep(submitted.id).await?),
    ))
}

#[derive(Serialize, ToSchema)]
struct Definition {
    spec: SweepSpec,
    /// The spec as a sweep file.
    toml: String,
    schema: Schema,
    /// The distinct designs of a grid, or the budget of a search.
    points: u64,
}

/// Check a sweep without storing it
#[utoipa::path(post, path = "/check", request_body(content((SweepSpec = "application/json"), (String = "application/toml"))),
    responses((status = 200, description = "The sweep is valid", body = Definition)))]
async fn check(State(app): Shared, Document(document): Document) -> Result<Json<Definition>> {
    let plan = Checked::new(app.recipe_of(document).await?).await?.plan;
    Ok(Json(Definition {
        points: plan.points(),
        toml: plan.recipe.spec.to_toml(),
        spec: plan.recipe.spec,
        schema: plan.schema,
    }))
}

/// List the sweeps, the newest first
#[utoipa::path(get, path = "/sweeps", responses((status = 200, description = "All sweeps", body = Vec<Sweep>)))]
async fn list(State(app): Shared) -> Result<Json<Vec<Sweep>>> {
    Ok(Json(app.store.sweeps().await?))
}

/// A sweep's status and progress
#[utoipa::path(get, path = "/sweeps/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The sweep", body = Sweep)))]
async fn show(State(app): Shared, Path(id): Path<i64>) -> Result<Json<Sweep>> {
    Ok(Json(app.store.sweep(id).await?))
}

/// A sweep's spec and columns
#[utoipa::path(get, path = "/sweeps/{id}/definition", params(("id" = i64, Path)), responses((status = 200, description = "Its definition", body = Definition)))]
async fn definition(State(app): Shared, Path(id): Path<i64>) -> Result<Json<Definition>> {
    let (sweep, spec, schema) =
        (app.store.sweep(id).await?, app.store.recipe(id).await?.spec, app.store.schema(id).await?);
    Ok(Json(Definition { toml: spec.to_toml(), spec, schema, points: sweep.points_total as u64 }))
}

/// Stop a sweep and keep its results so far
#[utoipa::path(post, path = "/sweeps/{id}/cancel", params(("id" = i64, Path)), responses((status = 200, description = "Cancelled", body = Sweep)))]
async fn cancel(State(app): Shared, Path(id): Path<i64>) -> Result<Json<Sweep>> {
    Ok(Json(app.store.cancel_sweep(id).await?))
}

/// Queue again what a failed, cancelled or interrupted sweep has not finished
#[utoipa::path(post, path = "/sweeps/{id}/resume", params(("id" = i64, Path)), responses((status = 200, description = "Queued", body = Sweep)))]
async fn resume(State(app): Shared, Path(id): Path<i64>) -> Result<Json<Sweep>> {
    Ok(Json(app.store.resume_sweep(id, &shared_queue(&app.store.recipe(id).await?)).await?))
}

/// Delete a sweep with its results
#[utoipa::path(delete, path = "/sweeps/{id}", params(("id" = i64, Path)), responses((status = 204, description = "Deleted")))]
async fn delete(State(app): Shared, Path(id): Path<i64>) -> Result<StatusCode> {
    app.store.delete_sweep(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Server-sent events with the sweep's state whenever it changes, until it is over
#[utoipa::path(get, path = "/sweeps/{id}/events", params(("id" = i64, Path)),
    responses((status = 200, description = "A stream of sweeps as JSON", content_type = "text/event-stream")))]
async fn events(State(app): Shared, Path(id): Path<i64>) -> Result<impl IntoResponse> {
    app.store.sweep(id).await?;
    let changes = futures::stream::unfold((app, None::<Sweep>), move |(app, last)| async move {
        while !app.stop.is_cancelled() && !last.as_ref().is_some_and(|sweep| sweep.status.is_over()) {
            let sweep = app.store.sweep(id).await.ok()?;
            if last.as_ref() != Some(&sweep) {
                return Some((Event::default().json_data(&sweep), (app, Some(sweep))));
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        None
    });
    Ok(Sse::new(changes).keep_alive(KeepAlive::default()))
}
