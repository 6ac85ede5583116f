//! Area and power of the kernel, fitted to its builds.

use super::{Variant, parameter};
use crate::calibration::{Evidence, Measured};
use crate::fit::{self, Cost, Coverage, Sample, Term, dot};
use crate::{Device, Result};

/// The fitted resources, in the order of [`Resources::predict`].
pub const NAMES: [&str; 4] = ["alms", "registers", "memory_bits", "dsps"];
const MEMORY_BITS: usize = 2;
const DSPS: usize = 3;

/// The four counts of a resource. Memory grows with the tile where logic grows with the work items.
fn terms(resource: usize) -> [Term; 4] {
    let third = if resource == MEMORY_BITS { "tile element" } else { "work item" };
    [("fixed", ""), ("lane", ""), (third, ""), ("tanh core", "")]
}

#[inline]
fn counts(resource: usize, design: &[f64], has_rtl_tanh: bool) -> [f64; 4] {
    let (block, items) = (design[parameter::BLOCK_SIZE], design[parameter::WORK_ITEMS]);
    [1.0, block * items, if resource == MEMORY_BITS { block * block } else { items }, f64::from(has_rtl_tanh) * items]
}

#[inline]
fn features(design: &[f64]) -> [f64; 4] {
    let (block, items) = (design[parameter::BLOCK_SIZE], design[parameter::WORK_ITEMS]);
    [block, items, block * items, design[parameter::COMPUTE_UNITS]]
}

fn is_build(design: &[f64]) -> bool {
    Variant::of(design) != Variant::Arm
}

/// The part of a resource that all compute units share.
fn shell(device: &Device, resource: usize) -> Result<f64> {
    if resource == DSPS { Ok(0.0) } else { device.get(&format!("shell.{}", NAMES[resource])) }
}

/// One resource's costs for a single compute unit.
pub struct Fitted {
    resource: usize,
    costs: [f64; 4],
    shell: f64,
    samples: Vec<Sample<4>>,
}

impl Fitted {
    pub fn new(resource: usize, builds: &[Measured], device: &Device) -> Result<Self> {
        let shell = shell(device, resource)?;
        let sample = |build: &Measured| {
            let (amount, units) = (build.get(NAMES[resource]), build.design[parameter::COMPUTE_UNITS]);
            let counts = counts(resource, &build.design, Variant::of(&build.design) == Variant::KernelTanh);
            Sample::new(counts, (amount + (units - 1.0) * shell) / units)
        };
        let samples: Vec<Sample<4>> = builds.iter().map(sample).collect();
        let costs = fit::fit(&samples);
        Ok(Self { resource, costs, shell: shell.min(costs[0]), samples })
    }

    #[inline]
    pub fn predict(&self, design: &[f64], has_rtl_tanh: bool) -> f64 {
        let one_unit = dot(&counts(self.resource, design, has_rtl_tanh), &self.costs);
        (self.shell + design[parameter::COMPUTE_UNITS] * (one_unit - self.shell) + 0.5) as i64 as f64
    }
}

pub struct Resources {
    fitted: Vec<Fitted>,
    pub coverage: Coverage<4>,
    pub power_coverage: Coverage<4>,
    power_costs: [f64; 3],
    power_samples: Vec<Sample<3>>,
    /// The processor's share of the power, which is all that `arm` uses.
    pub host_mw: f64,
    pub host_mw_is_carried: bool,
}

impl Resources {
    pub fn new(evidence: &Evidence) -> Result<Self> {
        let sources = NAMES.map(|name| evidence.source(name, is_build));
        let fit_one = |resource: usize| Fitted::new(resource, &sources[resource].rows, sources[resource].device);
        let fitted = (0..NAMES.len()).map(fit_one).collect::<Result<Vec<_>>>()?;
        let power = evidence.source("total_mw", is_build);
        let power_sample = |build: &Measured| {
            let has_tanh = Variant::of(&build.design) == Variant::KernelTanh;
            let [alms, dsps] = [0, DSPS].map(|resource| fitted[resource].predict(&build.design, has_tanh));
            Sample::new([1.0, alms, dsps], build.get("total_mw"))
        };
        let power_samples: Vec<Sample<3>> = power.rows.iter().map(power_sample).collect();
        let host = evidence.source("hps_mw", is_build);
        let covered = |rows: &[Measured], carried| Coverage::new(rows.iter().map(|row| features(&row.design)), carried);
        Ok(Self {
            coverage: covered(&sources[0].rows, sources.iter().any(|source| source.carried)),
            power_coverage: covered(&power.rows, power.carried),
            power_costs: fit::fit(&power_samples),
            host_mw: host.rows.iter().map(|row| row.get("hps_mw")).sum::<f64>() / host.rows.len() as f64,
            host_mw_is_carried: host.carried,
            power_samples,
            fitted,
        })
    }

    #[inline]
    pub fn predict(&self, design: &[f64], has_rtl_tanh: bool) -> [f64; 4] {
        std::array::from_fn(|resource| self.fitted[resource].predict(design, has_rtl_tanh))
    }

    #[inline]
    pub fn power_mw(&self, alms: f64, dsps: f64) -> f64 {
        dot(&[1.0, alms, dsps], &self.power_costs)
    }

    /// The bases of the resources and of the power. The power figures that were fitted are a vendor tool's.
    #[inline]
    pub fn bases(&self, design: &[f64]) -> (crate::Basis, crate::Basis) {
        let power = self.power_coverage.place(&features(design)).0;
        let power = if power == crate::Basis::Interpolated { crate::Basis::Estimated } else { power };
        (self.coverage.place(&features(design)).0, power)
    }

    pub fn report(&self) -> Vec<Cost> {
        let of = |f: &Fitted| fit::report(NAMES[f.resource], &terms(f.resource), &f.costs, &f.samples);
        let power_terms = [("fixed", "mW"), ("ALM", "mW"), ("DSP block", "mW")];
        let power = fit::report("power", &power_terms, &self.power_costs, &self.power_samples);
        self.fitted.iter().flat_map(of).chain(power).collect()
    }
}
