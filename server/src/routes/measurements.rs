//! Users' measurements, and the calibrations made from them.

use super::{Routes, Shared};
use crate::error::{Problem, Result};
use crate::extract::{Document, Path, Query, too_large};
use axum::Json;
use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{Multipart, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use socsweep_ingest::import::{ImportOptions, Upload, understand};
use socsweep_ingest::table::TableOptions;
use socsweep_model::calibration::{Assessment, assess};
use socsweep_model::document::Fields;
use socsweep_model::{Calibration, Invalid, Record, limits, workloads};
use socsweep_report::rows::{RowQuery, page};
use socsweep_store::{CalibrationInfo, Measurement};
use socsweep_worker::blocking;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_measurements, upload))
        .routes(routes!(delete_dataset))
        .routes(routes!(calibrations, calibrate))
}

fn checked_name<'a>(field: &str, name: &'a str) -> Result<&'a str> {
    let is_plain = (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c))
        && !name.starts_with('.');
    Ok(is_plain
        .then_some(name)
        .ok_or_else(|| Invalid::new(field, "must be 1 to 64 letters, digits, spaces, `-`, `_` and `.`"))?)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    dataset: Option<String>,
    workload: Option<String>,
}

/// The imported measurements
#[utoipa::path(get, path = "/measurements", params(Filter), responses((status = 200, description = "In the order of import", body = Vec<Measurement>)))]
async fn list_measurements(State(app): Shared, Query(filter): Query<Filter>) -> Result<Json<Vec<Measurement>>> {
    let dataset = filter.dataset.as_deref().map(|name| checked_name("dataset", name)).transpose()?;
    let workload = filter.workload.as_deref().map(|name| checked_name("workload", name)).transpose()?;
    Ok(Json(app.store.measurements(dataset, workload).await?))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ImportQuery {
    /// Match the columns to this workload's and check them.
    workload: Option<String>,
    /// The default is `default`.
    dataset: Option<String>,
    /// Reads knobs from a report's file name, as in `b{block_size}_w{work_items}`.
    pattern: Option<String>,
    /// `point` or `comma`, for numbers such as 1,234.
    decimal: Option<String>,
    sheet: Option<String>,
    /// Show what was understood, and store nothing.
    dry_run: bool,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct ImportForm {
    /// Tables and vendor reports. A file's name may include its folders.
    #[schema(value_type = Vec<String>, format = Binary)]
    file: (),
    /// A table with a `path` column and each design's knobs.
    #[schema(value_type = Option<String>, format = Binary)]
    manifest: (),
}

#[derive(Serialize, ToSchema)]
struct Imported {
    /// The rows that were not there yet.
    added: u64,
    #[schema(value_type = Vec<Object>)]
    rows: Vec<Record>,
    notes: Vec<String>,
}

/// Import tables and vendor reports, all or nothing
#[utoipa::path(post, path = "/measurements", params(ImportQuery), request_body(content = ImportForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "What was understood", body = Imported)))]
async fn upload(
    State(app): Shared,
    Query(query): Query<ImportQuery>,
    form: std::result::Result<Multipart, MultipartRejection>,
) -> Result<Json<Imported>> {
    let broken = |error: MultipartError| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        _ => Problem::malformed(Invalid::new("body", error.body_text())),
    };
    let mut form =
        form.map_err(|_| Problem::malformed(Invalid::new("body", "must be multipart/form-data with a `file` part")))?;
    let dataset = checked_name("dataset", query.dataset.as_deref().unwrap_or("default"))?;
    let decimal = query
        .decimal
        .as_deref()
        .map(str::parse)
        .transpose()
        .map_err(|message: String| Invalid::new("decimal", message))?;
    let workload = query.workload.as_deref().map(workloads::named).transpose()?.map(|workload| workload.describe());
    let workload_name = workload.as_ref().map(|workload| workload.name.clone()).unwrap_or_default();
    let mut options = ImportOptions {
        workload,
        manifest: None,
        pattern: query.pattern,
        table: TableOptions { decimal, sheet: query.sheet },
    };
    let mut files = Vec::new();
    while let Some(part) = form.next_field().await.map_err(broken)? {
        let (is_manifest, name) = (part.name() == Some("manifest"), part.file_name().unwrap_or("upload").to_string());
        let upload = Upload { name, bytes: part.bytes().await.map_err(broken)?.into() };
        if is_manifest { options.manifest = Some(upload) } else { files.push(upload) }
    }
    let understood = blocking(move || understand(&files, &options)).await??;
    let added = if query.dry_run {
        0
    } else {
        app.store.add_measurements(dataset, &workload_name, &understood.records).await?
    };
    Ok(Json(Imported { added, rows: understood.records, notes: understood.notes }))
}

/// Delete a data set. Calibrations made from it keep their own copy
#[utoipa::path(delete, path = "/measurements/{dataset}", params(("dataset" = String, Path)), responses((status = 204, description = "Deleted")))]
async fn delete_dataset(State(app): Shared, Path(dataset): Path<String>) -> Result<StatusCode> {
    app.store.delete_dataset(checked_name("dataset", &dataset)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The stored calibrations
#[utoipa::path(get, path = "/calibrations", responses((status = 200, description = "Every version", body = Vec<CalibrationInfo>)))]
async fn calibrations(State(app): Shared) -> Result<Json<Vec<CalibrationInfo>>> {
    Ok(Json(app.store.calibrations().await?))
}

#[derive(ToSchema)]
struct CalibrationRequest {
    name: String,
    workload: String,
    /// Use only this data set's measurements of the workload.
    dataset: Option<String>,
    /// Use this measured sweep in place of imported measurements.
    sweep: Option<i64>,
    /// Where the measurements were made: a built-in name or a device document.
    device: Option<serde_json::Value>,
}

#[derive(Serialize, ToSchema)]
struct Calibrated {
    name: String,
    version: u32,
    #[serde(flatten)]
    assessment: Assessment,
}

/// Refit a workload to measurements, as the next version of a named calibration
#[utoipa::path(post, path = "/calibrations", request_body = CalibrationRequest, responses((status = 201, description = "Stored", body = Calibrated)))]
async fn calibrate(State(app): Shared, Document(document): Document) -> Result<(StatusCode, Json<Calibrated>)> {
    let mut fields = Fields::new("", document);
    let (name, workload) = (fields.take("name").unwrap_or_default(), fields.take("workload").unwrap_or_default());
    let request = CalibrationRequest {
        name,
        workload,
        dataset: fields.take("dataset"),
        sweep: fields.take("sweep"),
        device: fields.take("device"),
    };
    let request = fields.finish(request)?;
    let (name, workload) = (checked_name("name", &request.name)?.to_string(), workloads::named(&request.workload)?);
    let description = workload.describe();
    let mut measurements: Vec<Record> = if let Some(sweep) = request.sweep {
        if app.store.sweep(sweep).await?.workload != description.name {
            return Err(Invalid::new("sweep", format!("is not a sweep of `{}`", description.name)).into());
        }
        let rows = RowQuery {
            filter: vec!["basis == measured".into()],
            limit: Some(limits::CALIBRATION_ROWS + 1),
            ..RowQuery::default()
        };
        app.report(sweep, move |results| page(results, &rows)).await?.rows
    } else {
        let dataset = request.dataset.as_deref().map(|name| checked_name("dataset", name)).transpose()?;
        app.store.measurements(dataset, Some(&description.name)).await?.into_iter().map(|row| row.values).collect()
    };
    // An exported sweep can be imported, but a model must never be fitted to its own output.
    measurements.retain(|row| row.get("basis").is_none_or(|basis| basis == "measured" || basis == "estimated"));
    if measurements.is_empty() {
        return Err(Invalid::new(
            "measurements",
            format!("there are none; `socsweep import --workload {}` adds them", description.name),
        )
        .into());
    }
    let spec = serde_json::json!({"workload": description.name, "device": request.device});
    let device = app.recipe_of(spec).await?.device.ok_or_else(|| Invalid::new("device", "a device is needed"))?;
    let calibration = Calibration { name: name.clone(), version: 0, workload: description.name, device, measurements };
    let (assessment, calibration) = blocking(move || (assess(workload, &calibration), calibration)).await?;
    let assessment = assessment?;
    Ok((
        StatusCode::CREATED,
        Json(Calibrated { name, version: app.store.add_calibration(&calibration).await?, assessment }),
    ))
}
