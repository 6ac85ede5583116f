//! Charts, as figures and as their data.

use super::{Routes, Shared, file_headers};
use crate::error::Result;
use crate::extract::{Path, Query};
use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use socsweep_report::figure::FigureFormat;
use socsweep_report::views::{ChartQuery, View};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    let data = Routes::new().routes(routes!(chart_json)).routes(routes!(chart_csv)).routes(routes!(caption));
    data.routes(routes!(chart_svg)).routes(routes!(chart_png)).routes(routes!(chart_pdf))
}

/// A chart's data, aggregated
#[utoipa::path(get, path = "/sweeps/{id}/chart.json", params(("id" = i64, Path), ChartQuery), responses((status = 200, description = "The view", body = View)))]
async fn chart_json(State(app): Shared, Path(id): Path<i64>, Query(query): Query<ChartQuery>) -> Result<Json<View>> {
    Ok(Json(app.engine.view(id, query).await?))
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
        app.engine.view(id, query).await?.to_csv(),
    ))
}

/// A figure's note, as a LaTeX caption
#[utoipa::path(get, path = "/sweeps/{id}/chart.tex", params(("id" = i64, Path), ChartQuery),
    responses((status = 200, description = "The caption", content_type = "application/x-tex")))]
async fn caption(
    State(app): Shared,
    Path(id): Path<i64>,
    Query(query): Query<ChartQuery>,
) -> Result<impl IntoResponse> {
    let caption = app.engine.view(id, query.clone()).await?.to_caption(query.title.as_deref());
    Ok((file_headers("application/x-tex", "attachment", id, "caption.tex"), caption))
}

macro_rules! figure_route {
    ($name:ident, $path:literal, $extension:literal, $media_type:literal, $format:ident) => {
        /// A figure for a paper
        #[utoipa::path(get, path = $path, params(("id" = i64, Path), ChartQuery), responses((status = 200, description = "The figure", content_type = $media_type)))]
        async fn $name(State(app): Shared, Path(id): Path<i64>, Query(query): Query<ChartQuery>) -> Result<impl IntoResponse> {
            let bytes = app.engine.figure(id, query, FigureFormat::$format).await?;
            Ok((file_headers($media_type, "inline", id, $extension), bytes))
        }
    };
}
figure_route!(chart_svg, "/sweeps/{id}/chart.svg", "svg", "image/svg+xml", Svg);
figure_route!(chart_png, "/sweeps/{id}/chart.png", "png", "image/png", Png);
figure_route!(chart_pdf, "/sweeps/{id}/chart.pdf", "pdf", "application/pdf", Pdf);
