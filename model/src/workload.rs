//! What a workload is to the rest of the product.

use crate::memory::Access;
use crate::study::Study;
use crate::validation::Validation;
use crate::{Calibration, Column, Device, Outcome, Presentation, Record, Result, Schema};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Description {
    pub name: String,
    pub summary: String,
    /// The default device.
    pub device: String,
    pub parameters: Vec<Column>,
    pub metrics: Vec<Column>,
    pub bottlenecks: Vec<String>,
    pub presentation: Presentation,
}

impl Description {
    pub fn schema(&self) -> Schema {
        Schema::new(&self.parameters, &self.metrics, &self.bottlenecks, self.presentation.clone())
    }
}

pub trait Workload: Send + Sync {
    fn describe(&self) -> Description;

    /// The published measurements, with columns named after the workload's own.
    fn measurements(&self) -> Vec<Record> {
        Vec::new()
    }

    /// Whether [`Self::model`] makes use of a user's calibration.
    fn can_calibrate(&self) -> bool {
        false
    }

    /// Fits the model and binds it to a device.
    fn model(&self, setting: &Setting) -> Result<Box<dyn Model>>;

    /// Compares the model with its paper.
    fn validate(&self) -> Result<Validation>;

    /// The bundled sweeps, with the figures and tables drawn from them.
    fn studies(&self) -> Vec<Study> {
        Vec::new()
    }
}

/// Evaluates designs.
pub trait Model: Send + Sync {
    /// `design` holds a checked cell for each parameter, and `outcome` is freshly reset.
    /// A design that does not fit is an outcome; an error means that evaluation itself broke.
    fn evaluate(&self, design: &[f64], outcome: &mut Outcome) -> Result<()>;

    /// How many points make a batch of at most a few seconds.
    fn batch_points(&self) -> u64 {
        FAST_BATCH_POINTS
    }

    /// The fitted costs.
    fn costs(&self) -> Vec<crate::fit::Cost> {
        Vec::new()
    }
}

/// The batch of a model that is a closed formula.
pub const FAST_BATCH_POINTS: u64 = 32_768;

/// Streams the address trace with a given name. The caller implements it, since this crate does no I/O.
pub trait Traces: Send + Sync {
    fn read(&self, name: &str, visit: &mut dyn FnMut(Access)) -> Result<()>;
}

/// All that a model may depend on.
#[derive(Clone)]
pub struct Setting<'a> {
    pub device: &'a Device,
    pub calibration: Option<&'a Calibration>,
    /// The parameters with the values that will be asked for, where known, so that simulations can be shared.
    pub parameters: &'a [Column],
    pub traces: Option<Arc<dyn Traces>>,
}

impl<'a> Setting<'a> {
    pub fn on(device: &'a Device) -> Self {
        Self { device, calibration: None, parameters: &[], traces: None }
    }

    /// The cells that the sweep gives a parameter.
    pub fn swept(&self, name: &str) -> &[f64] {
        let parameter = self.parameters.iter().find(|parameter| parameter.name == name);
        parameter.and_then(|parameter| parameter.swept.as_ref()).map_or(&[], |swept| &swept.values)
    }
}

/// Evaluates the design that `record` describes, and gives the whole row.
pub fn evaluate_record(schema: &Schema, model: &dyn Model, record: &Record) -> Result<Record> {
    evaluate_design(schema, model, &crate::schema::design_of(schema.parameters(), record)?)
}

/// Evaluates one design, and gives the whole row.
pub fn evaluate_design(schema: &Schema, model: &dyn Model, design: &[f64]) -> Result<Record> {
    let mut outcome = Outcome::new(schema.metrics().len());
    model.evaluate(design, &mut outcome)?;
    let cells = [design, &outcome.metrics, &outcome.status_cells()].concat();
    let mut row = crate::schema::record_of(&schema.columns, &cells);
    row.insert("reason".into(), outcome.reason.into());
    let notes = schema.columns[cells.len()..].iter().zip(outcome.notes);
    row.extend(notes.map(|(column, note)| (column.name.clone(), note.into())));
    Ok(row)
}
