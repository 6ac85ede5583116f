//! What a workload is to the rest of the product.

pub use socsweep_space::model::{Description, FAST_BATCH_POINTS, Model, evaluate_design, evaluate_record};

use crate::evidence::{Calibration, Evidence};
use crate::study::Study;
use crate::validation::Validation;
use crate::{Column, Device, Record, Result};
use socsweep_space::access::Access;
use std::sync::Arc;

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

    /// Why a measurement must not calibrate the model, if it was made in a way that the model does not describe.
    fn foreign_run(&self, _measurement: &Record) -> Option<&'static str> {
        None
    }

    /// The first model version whose results are today's, with a user's calibration or without.
    fn unchanged_since(&self, _is_calibrated: bool) -> u32 {
        1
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

impl<'a> Evidence<'a> {
    pub fn new(workload: &dyn Workload, setting: &Setting<'a>) -> Result<Self> {
        Self::of(&workload.describe(), &workload.measurements(), setting.calibration, setting.device)
    }
}

/// The workload's model on its own device, as a function from a design to its row.
pub fn evaluator(workload: &dyn Workload) -> Result<impl Fn(Record) -> Result<Record> + use<>> {
    let description = workload.describe();
    let model = workload.model(&Setting::on(Device::named(&description.device)?))?;
    let schema = description.schema();
    Ok(move |design: Record| evaluate_record(&schema, &*model, &design))
}

pub(crate) fn names(list: &[&str]) -> Vec<String> {
    list.iter().map(ToString::to_string).collect()
}
