//! A sweep's trials: asking for designs, telling their results, and how the search is doing.

use super::{Routes, Shared};
use crate::error::Result;
use crate::extract::{Document, ImportForm, Path, Query};
use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use serde::Deserialize;
use socsweep_engine::{ImportRequest, Progress, Recorded, Tell, TrialFiles};
use socsweep_model::Record;
use socsweep_model::document::Fields;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    let telling = Routes::new().routes(routes!(tell)).routes(routes!(trials, tell_designs)).routes(routes!(tell_files));
    telling.routes(routes!(ask)).routes(routes!(progress)).routes(routes!(files)).routes(routes!(estimates))
}

#[derive(ToSchema)]
struct AskRequest {
    /// From 1 to 64; the default is 1.
    count: Option<u64>,
}

/// The next designs of a manual sweep, which are pending from now on
#[utoipa::path(post, path = "/sweeps/{id}/ask", params(("id" = i64, Path)), request_body = AskRequest,
    responses((status = 200, body = Vec<Object>,
        description = "Flat: `trial`, the knobs, each objective's `_predicted`, `_low` and `_high`, and `chance_to_build`",
        headers(("socsweep-shortfall" = String, description = "Why there are fewer designs than were asked for")))))]
async fn ask(State(app): Shared, Path(id): Path<i64>, Document(document): Document) -> Result<impl IntoResponse> {
    let mut fields = Fields::new("", document);
    let request = AskRequest { count: fields.take("count") };
    let asked = app.engine.ask(id, fields.finish(request)?.count.unwrap_or(1)).await?;
    Ok((asked.shortfall.map(|why| [("socsweep-shortfall", why)]), Json(asked.designs)))
}

/// Every trial, in order
#[utoipa::path(get, path = "/sweeps/{id}/trials", params(("id" = i64, Path)),
    responses((status = 200, description = "Flat: `trial`, `state`, the knobs and the results", body = Vec<Object>)))]
async fn trials(State(app): Shared, Path(id): Path<i64>) -> Result<Json<Vec<Record>>> {
    Ok(Json(app.engine.trials(id).await?))
}

/// A trial's log, and the reports of its build
#[utoipa::path(get, path = "/sweeps/{id}/trials/{trial}/files", params(("id" = i64, Path), ("trial" = i64, Path)),
    responses((status = 200, description = "What was kept", body = TrialFiles)))]
async fn files(State(app): Shared, Path((id, trial)): Path<(i64, i64)>) -> Result<Json<TrialFiles>> {
    Ok(Json(app.engine.trial_files(id, trial).await?))
}

/// What a build's cheap stage said of the designs that it screened
#[utoipa::path(get, path = "/sweeps/{id}/estimates", params(("id" = i64, Path)),
    responses((status = 200, description = "Flat: the knobs and the results", body = Vec<Object>)))]
async fn estimates(State(app): Shared, Path(id): Path<i64>) -> Result<Json<Vec<Record>>> {
    Ok(Json(app.engine.estimates(id).await?))
}

/// Record one trial's results or failure, correct them, or give the trial up
#[utoipa::path(post, path = "/sweeps/{id}/trials/{trial}", params(("id" = i64, Path), ("trial" = i64, Path)), request_body = Tell,
    responses((status = 200, description = "Recorded", body = Recorded)))]
async fn tell(
    State(app): Shared,
    Path((id, trial)): Path<(i64, i64)>,
    Document(document): Document,
) -> Result<Json<Recorded>> {
    Ok(Json(app.engine.tell(id, Some(trial), Tell::from_document(document)?).await?))
}

/// Record results by `design`, or many at once as `rows`, all or nothing
#[utoipa::path(post, path = "/sweeps/{id}/trials", params(("id" = i64, Path)), request_body = Tell,
    responses((status = 200, description = "Recorded", body = Recorded)))]
async fn tell_designs(State(app): Shared, Path(id): Path<i64>, Document(document): Document) -> Result<Json<Recorded>> {
    Ok(Json(app.engine.tell(id, None, Tell::from_document(document)?).await?))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FilesQuery {
    /// The trial that all files are about.
    trial: Option<i64>,
    /// Results that the files lack, each as `name=value`.
    result: Vec<String>,
    /// Reads `trial` or the knobs from a report's file name, as in `l{lanes}_u{unroll}`.
    pattern: Option<String>,
    /// `point` or `comma`, for numbers such as 1,234.
    decimal: Option<String>,
    sheet: Option<String>,
}

/// Record tables and vendor reports, all or nothing
#[utoipa::path(post, path = "/sweeps/{id}/reports", params(("id" = i64, Path), FilesQuery), request_body(content = ImportForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "Recorded", body = Recorded)))]
async fn tell_files(
    State(app): Shared,
    Path(id): Path<i64>,
    Query(query): Query<FilesQuery>,
    form: ImportForm,
) -> Result<Json<Recorded>> {
    let FilesQuery { trial, result, pattern, decimal, sheet } = query;
    let import =
        ImportRequest { pattern, decimal, sheet, ..ImportRequest::default() }.read(form.file, form.manifest).await?;
    let mut recorded = app.engine.tell(id, trial, Tell::of_assignments(&result)?.with_files(&import)?).await?;
    recorded.notes.splice(..0, form.skipped.into_iter().chain(import.notes));
    Ok(Json(recorded))
}

/// The counts of a sweep's trials, its front, and whether that still moves
#[utoipa::path(get, path = "/sweeps/{id}/progress", params(("id" = i64, Path)), responses((status = 200, description = "Its progress", body = Progress)))]
async fn progress(State(app): Shared, Path(id): Path<i64>) -> Result<Json<Progress>> {
    Ok(Json(app.engine.progress(id).await?))
}
