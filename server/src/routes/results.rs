//! A sweep's rows: pages, fronts, best designs and streamed tables.

use super::{Routes, Shared, file_headers};
use crate::App;
use crate::error::Result;
use crate::extract::{Path, Query};
use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::IntoResponse;
use socsweep_report::export::{Export, TableFormat};
use socsweep_report::neighbours::{DesignDetail, detail};
use socsweep_report::rows::{self, Page, RowQuery};
use socsweep_report::views::parallel::{Sample, sample};
use socsweep_report::{Results, RowId};
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use tokio::sync::mpsc;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    let pages =
        Routes::new().routes(routes!(results)).routes(routes!(pareto)).routes(routes!(best)).routes(routes!(design));
    pages
        .routes(routes!(sample_rows))
        .routes(routes!(results_csv))
        .routes(routes!(results_parquet))
        .routes(routes!(results_tex))
}

/// A page of rows, filtered and sorted
#[utoipa::path(get, path = "/sweeps/{id}/results", params(("id" = i64, Path), RowQuery), responses((status = 200, description = "A page", body = Page)))]
async fn results(State(app): Shared, Path(id): Path<i64>, Query(query): Query<RowQuery>) -> Result<Json<Page>> {
    app.report(id, move |results| rows::page(results, &query)).await.map(Json)
}

/// A page of the Pareto fronts, one front for each problem
#[utoipa::path(get, path = "/sweeps/{id}/pareto", params(("id" = i64, Path), RowQuery), responses((status = 200, description = "A page", body = Page)))]
async fn pareto(State(app): Shared, Path(id): Path<i64>, Query(query): Query<RowQuery>) -> Result<Json<Page>> {
    app.report(id, move |results| rows::page(results, &RowQuery { front: true, ..query })).await.map(Json)
}

/// The best design of each problem within the filters, with those tied with it
#[utoipa::path(get, path = "/sweeps/{id}/best", params(("id" = i64, Path), RowQuery), responses((status = 200, description = "A page of problems", body = Page)))]
async fn best(State(app): Shared, Path(id): Path<i64>, Query(query): Query<RowQuery>) -> Result<Json<Page>> {
    app.report(id, move |results| rows::best(results, &query)).await.map(Json)
}

/// An even sample of the designs that fit
#[utoipa::path(get, path = "/sweeps/{id}/sample", params(("id" = i64, Path), RowQuery), responses((status = 200, description = "The sample", body = Sample)))]
async fn sample_rows(State(app): Shared, Path(id): Path<i64>, Query(query): Query<RowQuery>) -> Result<Json<Sample>> {
    app.report(id, move |results| sample(results, &query)).await.map(Json)
}

/// One row, and what a step of each parameter would do
#[utoipa::path(get, path = "/sweeps/{id}/designs/{row_id}", params(("id" = i64, Path), ("row_id" = u64, Path)),
    responses((status = 200, description = "The design", body = DesignDetail)))]
async fn design(State(app): Shared, Path((id, row)): Path<(i64, u64)>) -> Result<Json<DesignDetail>> {
    let (recipe, shared) = (app.store.recipe(id).await?, app.clone());
    // Today's model must not pass for the one that made the sweep.
    let has_model = recipe.spec.workload.is_some() && recipe.model_version == socsweep_model::MODEL_VERSION;
    let report = move |results: &Results| {
        let plan = has_model
            .then(|| shared.plans.try_get(id, || socsweep_worker::plan_of(recipe).map(Arc::new)))
            .transpose()?;
        detail(results, RowId(row), plan.as_ref().and_then(|plan| plan.model.as_deref()))
    };
    app.report(id, report).await.map(Json)
}

struct Pipe(mpsc::Sender<io::Result<Option<Bytes>>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(1 << 20)];
        self.0.blocking_send(Ok(Some(Bytes::copy_from_slice(piece)))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Checks the query, then streams. A failure on the way breaks the response off, so no client takes it for whole.
async fn table(app: Arc<App>, id: i64, query: RowQuery, format: TableFormat) -> Result<Body> {
    let export = app.report(id, move |results| Export::new(results, &query, format)).await?;
    let (sender, receiver) = mpsc::channel(4);
    let mut pipe = BufWriter::with_capacity(1 << 18, Pipe(sender.clone()));
    tokio::spawn(async move {
        let written = app.report(id, move |results| export.write(results, &mut pipe)).await;
        sender.send(written.map(|()| None).map_err(|problem| io::Error::other(problem.detail))).await.ok();
    });
    let next = async |mut receiver: mpsc::Receiver<io::Result<Option<Bytes>>>| {
        let piece = receiver.recv().await.unwrap_or_else(|| Err(io::Error::other("the export was cut short")))?;
        Ok::<_, io::Error>(piece.map(|bytes| (bytes, receiver)))
    };
    Ok(Body::from_stream(futures::stream::try_unfold(receiver, next)))
}

macro_rules! table_route {
    ($name:ident, $path:literal, $extension:literal, $media_type:literal, $format:ident) => {
        /// All matching rows as a file
        #[utoipa::path(get, path = $path, params(("id" = i64, Path), RowQuery), responses((status = 200, description = "The table", content_type = $media_type)))]
        async fn $name(State(app): Shared, Path(id): Path<i64>, Query(query): Query<RowQuery>) -> Result<impl IntoResponse> {
            Ok((file_headers($media_type, "attachment", id, $extension), table(app, id, query, TableFormat::$format).await?))
        }
    };
}
table_route!(results_csv, "/sweeps/{id}/results.csv", "csv", "text/csv; charset=utf-8", Csv);
table_route!(results_parquet, "/sweeps/{id}/results.parquet", "parquet", "application/vnd.apache.parquet", Parquet);
table_route!(results_tex, "/sweeps/{id}/results.tex", "tex", "application/x-tex", Latex);
