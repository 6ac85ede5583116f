//! The dashboard's files, embedded in the binary.

use crate::error::{Problem, Result};
use axum::http::{StatusCode, Uri, header};
use axum::response::IntoResponse;
use include_dir::{Dir, include_dir};

static APP: Dir = include_dir!("$CARGO_MANIFEST_DIR/../web/app");
static VENDOR: Dir = include_dir!("$CARGO_MANIFEST_DIR/../web/vendor");

pub async fn serve(uri: Uri) -> Result<impl IntoResponse> {
    let path = if uri.path() == "/" { "index.html" } else { uri.path().trim_start_matches('/') };
    let file = path.strip_prefix("vendor/").map_or_else(|| APP.get_file(path), |name| VENDOR.get_file(name));
    let file = file
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "there is no such route; /api/openapi.json lists them"))?;
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache")], file.contents()))
}
