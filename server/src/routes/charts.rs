//! Charts, as figures and as their data.

use super::{Routes, Shared, file_headers};
use crate::App;
use crate::error::Result;
use crate::extract::{Path, Query};
use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use socsweep_report::figure::{FigureFormat, render};
use socsweep_report::rows::{MOST_PAGE_ROWS, RowQuery, page};
use socsweep_report::views::{ChartKind, ChartQuery, View, known_measurements, view};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    let data = Routes::new().routes(routes!(chart_json)).routes(routes!(chart_csv));
    data.routes(routes!(chart_svg)).routes(routes!(chart_png)).routes(routes!(chart_pdf))
}

async fn view_of(app: &App, id: i64, query: ChartQuery) -> Result<View> {
    let measured = match query.with {
        Some(other) => {
            let rows = RowQuery {
                filter: vec!["basis == measured".into()],
                limit: Some(MOST_PAGE_ROWS),
                ..RowQuery::default()
            };
            app.report(other, move |results| page(results, &rows)).await?.rows
        }
        None if query.kind == ChartKind::Line => known_measurements(&app.store.recipe(id).await?),
        None => Vec::new(),
    };
    app.report(id, move |results| view(results, &query, &measured)).await
}

/// A chart's data, aggregated
#[utoipa::path(get, path = "/sweeps/{id}/chart.json", params(("id" = i64, Path), ChartQuery), responses((status = 200, description = "The view", body = View)))]
async fn chart_json(State(app): Shared, Path(id): Path<i64>, Query(query): Query<ChartQuery>) -> Result<Json<View>> {
    view_of(&app, id, query).await.map(Json)
}

/// The points of a chart
#[utoipa::path(get, path = "/sweeps/{id}/chart.csv", params(("id" = i64, Path), ChartQuery),
    responses((status = 200, description = "The points", content_type = "text/csv; charset=utf-8")))]
async fn chart_csv(
    State(app): Shared,
    Path(id): Path<i64>,
    Query(query): Query<ChartQuery>,
) -> Result<impl IntoResponse> {
    Ok((
        file_headers("text/csv; charset=utf-8", "attachment", id, "chart.csv"),
        view_of(&app, id, query).await?.to_csv(),
    ))
}

macro_rules! figure_route {
    ($name:ident, $path:literal, $extension:literal, $media_type:literal, $format:ident) => {
        /// A figure for a paper
        #[utoipa::path(get, path = $path, params(("id" = i64, Path), ChartQuery), responses((status = 200, description = "The figure", content_type = $media_type)))]
        async fn $name(State(app): Shared, Path(id): Path<i64>, Query(query): Query<ChartQuery>) -> Result<impl IntoResponse> {
            let view = view_of(&app, id, query.clone()).await?;
            let bytes = socsweep_worker::blocking(move || render(&view, &query, FigureFormat::$format)).await??;
            Ok((file_headers($media_type, "inline", id, $extension), bytes))
        }
    };
}
figure_route!(chart_svg, "/sweeps/{id}/chart.svg", "svg", "image/svg+xml", Svg);
figure_route!(chart_png, "/sweeps/{id}/chart.png", "png", "image/png", Png);
figure_route!(chart_pdf, "/sweeps/{id}/chart.pdf", "pdf", "application/pdf", Pdf);
