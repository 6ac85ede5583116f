//! The routes, one file for each resource. The OpenAPI document is generated from them.

mod catalogue;
mod charts;
mod measurements;
mod operation;
mod predict;
mod results;
mod sweeps;
mod trials;
mod trust;

use crate::state::App;
use axum::http::{HeaderName, header};
use std::sync::Arc;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

type Routes = OpenApiRouter<Arc<App>>;
type Shared = axum::extract::State<Arc<App>>;

/// A part of a list.
#[derive(Default, serde::Deserialize, utoipa::IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Window {
    offset: u32,
    limit: Option<u32>,
}

#[derive(OpenApi)]
#[openapi(
    info(title = "socsweep", description = "Design-space exploration for OpenCL accelerators on CPU+FPGA chips"),
    components(schemas(crate::error::Problem))
)]
struct Api;

pub fn all() -> Routes {
    let resources = [
        sweeps::routes(),
        trials::routes(),
        predict::routes(),
        trust::routes(),
        results::routes(),
        charts::routes(),
        catalogue::routes(),
        measurements::routes(),
        operation::routes(),
    ];
    let versioned = resources.into_iter().fold(Routes::new(), Routes::merge);
    Routes::with_openapi(Api::openapi()).nest("/api/v1", versioned).merge(operation::root_routes())
}

/// The headers of a file. Its name holds nothing that a user wrote.
fn file_headers(media_type: &str, disposition: &str, id: i64, extension: &str) -> [(HeaderName, String); 2] {
    let disposition = format!("{disposition}; filename=\"sweep-{id}.{extension}\"");
    [(header::CONTENT_TYPE, media_type.into()), (header::CONTENT_DISPOSITION, disposition)]
}
