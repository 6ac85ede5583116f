//! A user's measurements, standing in for a workload's published ones.

use crate::fit::{Cost, cross_validate};
use crate::validation::{Check, Comparison, Method};
use crate::workload::evaluate_record;
use crate::{Column, Device, Invalid, Model, Record, Result, Setting, Workload, limits, number, schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// It holds the measurements rather than the costs: a model refits from them in milliseconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub name: String,
    pub version: u32,
    pub workload: String,
    /// Where the measurements were made.
    pub device: Device,
    pub measurements: Vec<Record>,
}

impl Calibration {
    pub fn label(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

/// One measurement with its design checked.
#[derive(Debug, Clone)]
pub struct Measured {
    pub design: Vec<f64>,
    pub record: Record,
}

impl Measured {
    pub fn get(&self, metric: &str) -> f64 {
        number(&self.record, metric)
    }

    pub fn all(parameters: &[Column], records: &[Record]) -> Result<Vec<Self>> {
        let built = records.iter().enumerate().filter(|(_, record)| record.get("fits") != Some(&false.into()));
        let measured = |(at, record): (usize, &Record)| {
            let design =
                schema::design_of(parameters, record).map_err(|e| e.within(&format!("measurement {}", at + 1)));
            Ok(Self { design: design?, record: record.clone() })
        };
        built.map(measured).collect()
    }
}

/// The measurements that a model can draw on: the user's, and the published ones for whatever those leave out.
pub struct Evidence<'a> {
    sources: Vec<(Vec<Measured>, &'a Device)>,
    target: &'a Device,
}

/// The measurements for one part of a model.
pub struct Source<'a> {
    pub rows: Vec<Measured>,
    /// Where they were made.
    pub device: &'a Device,
    /// The model is asked about another device.
    pub carried: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(workload: &dyn Workload, setting: &Setting<'a>) -> Result<Self> {
        let description = workload.describe();
        let mut sources = Vec::new();
        if let Some(calibration) = setting.calibration {
            sources.push((Measured::all(&description.parameters, &calibration.measurements)?, &calibration.device));
        }
        let published = Measured::all(&description.parameters, &workload.measurements())?;
        sources.push((published, Device::named(&description.device)?));
        Ok(Self { sources, target: setting.device })
    }

    /// The rows that have `metric` and are `wanted`, from the first source that has any.
    pub fn source(&self, metric: &str, wanted: impl Fn(&[f64]) -> bool) -> Source<'a> {
        let mut found = (Vec::new(), self.target);
        for (rows, device) in &self.sources {
            if found.0.is_empty() {
                let rows = rows.iter().filter(|row| row.get(metric) > 0.0 && wanted(&row.design));
                found = (rows.cloned().collect(), *device);
            }
        }
        Source { rows: found.0, device: found.1, carried: !found.1.equals(self.target) }
    }
}

/// Parses one of the product's own measurement files.
pub(crate) fn published(csv: &str) -> Vec<Record> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let names = reader.headers().cloned().unwrap_or_default();
    let entry = |(name, text): (&str, &str)| {
        (name.to_string(), serde_json::from_str(text).unwrap_or_else(|_| Value::from(text)))
    };
    let record = |row: csv::StringRecord| names.iter().zip(&row).filter(|(_, t)| !t.is_empty()).map(entry).collect();
    reader.records().flatten().map(record).collect()
}

/// The error on the user's measurements of one metric.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Improvement {
    /// Of the built-in calibration, which has not seen them.
    pub before: Check,
    /// Cross-validated. Absent when there is only one design.
    pub after: Option<Check>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Assessment {
    pub measurements: usize,
    pub metrics: Vec<Improvement>,
    /// The costs that the measurements changed.
    pub costs: Vec<Cost>,
    pub warnings: Vec<String>,
}

/// Fits a calibration and says what it gains.
pub fn assess(workload: &dyn Workload, calibration: &Calibration) -> Result<Assessment> {
    let description = workload.describe();
    let fault = |message: String| Err(Invalid::new("measurements", message));
    if !workload.can_calibrate() {
        return Err(Invalid::new("workload", format!("`{}` has no fitted costs to calibrate", description.name)));
    } else if calibration.measurements.len() > limits::CALIBRATION_ROWS {
        return fault(format!("a calibration takes at most {} rows", limits::CALIBRATION_ROWS));
    }
    let rows = Measured::all(&description.parameters, &calibration.measurements)?;
    let fitted = |rows: &[Measured]| {
        let measurements = rows.iter().map(|row| row.record.clone()).collect();
        let partial = Calibration { measurements, ..calibration.clone() };
        workload.model(&Setting { calibration: Some(&partial), ..Setting::on(&calibration.device) })
    };
    let (before, after) = (workload.model(&Setting::on(&calibration.device))?, fitted(&rows)?);
    let published_costs = before.costs();
    let mut costs = after.costs();
    let changed: Vec<String> = costs.iter().filter(|c| !published_costs.contains(c)).map(|c| c.group.clone()).collect();
    costs.retain(|cost| changed.contains(&cost.group));
    let main = description.presentation.main.as_deref().unwrap_or_default();
    // Rows that agree with the published ones change no cost, and are no fault.
    if costs.is_empty() && !rows.iter().any(|row| row.get(main) > 0.0) {
        return fault(format!("no row has a metric that the model is fitted to, such as `{main}`"));
    }

    let schema = description.schema();
    let predict = |model: &dyn Model, row: &Measured, metric: &str| {
        evaluate_record(&schema, model, &row.record).map_or(f64::NAN, |result| number(&result, metric))
    };
    // Repeats of a design share a fold, or each would be predicted from its twin.
    let designs: indexmap::IndexSet<Vec<u64>> = rows.iter().map(|row| schema::key_of(row.design.clone())).collect();
    let folds = if rows.len() > 40 { 5 } else { 40 };
    let fold = |_: usize, row: &Measured| designs.get_index_of(&schema::key_of(row.design.clone())).map(|d| d % folds);
    let names: Vec<&str> = description.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let mut metrics = Vec::new();
    for metric in description.metrics.iter().map(|metric| metric.name.as_str()) {
        let check = |method: Method, predictions: Vec<f64>| {
            let known = rows.iter().zip(predictions).filter(|(row, value)| row.get(metric) > 0.0 && value.is_finite());
            let points = known.map(|(row, value)| Comparison::of(&row.record, &names, metric, value));
            Check::new(&calibration.name, metric, method, points.collect())
        };
        let is_minor = description.presentation.breakdown.iter().any(|part| part == metric);
        if is_minor || !rows.iter().any(|row| row.get(metric) > 0.0) {
            continue;
        }
        let before = check(Method::Prediction, rows.iter().map(|row| predict(&*before, row, metric)).collect());
        let after = (designs.len() > 1).then(|| {
            let held_out = |model: &Result<Box<dyn Model>>, row: &Measured| {
                model.as_ref().map_or(f64::NAN, |model| predict(&**model, row, metric))
            };
            let method = if designs.len() > folds { Method::GroupHeldOut } else { Method::LeaveOneOut };
            check(method, cross_validate(&rows, fold, fitted, held_out))
        });
        metrics.push(Improvement { before, after });
    }
    let warn = |cost: &Cost| Some(format!("{}, `{}`: {}", cost.group, cost.term, cost.warning.as_ref()?));
    Ok(Assessment { measurements: rows.len(), metrics, warnings: costs.iter().filter_map(warn).collect(), costs })
}
