//! Operation and byte counts, priced for each platform.

use super::{Autoencoder, PLATFORMS, metric, parameter};
use crate::calibration::{Evidence, Measured};
use crate::fit::{self, Cost, Coverage, Sample, Term, dot};
use crate::{Basis, Model, Outcome, Result, Setting};

const TERMS: [Term; 4] = [
    ("encoding multiply-add", "s"),
    ("image byte loaded", "s"),
    ("decoding multiply-add", "s"),
    ("backward multiply-add", "s"),
];
const OVERHEAD_TERMS: [Term; 2] = [
    ("forward passes beside each first-stage epoch", ""),
    ("first-layer encodings beside each second-stage epoch", ""),
];

/// The counts of each kernel, for one batch.
struct Counts {
    encode1: [f64; 4],
    encode2: [f64; 4],
    forward: [[f64; 4]; 2],
    backward: [[f64; 4]; 2],
}

fn counts(design: &[f64]) -> Counts {
    let [inputs, first, second, outputs, batch] = std::array::from_fn(|at| design[parameter::INPUTS + at]);
    let (stage1, stage2, image_bytes) = (batch * inputs * first, batch * first * second, 4.0 * batch * inputs);
    Counts {
        encode1: [stage1, image_bytes, 0.0, 0.0],
        encode2: [stage2 + batch * second * outputs, 0.0, 0.0, 0.0],
        forward: [[stage1, image_bytes, stage1, 0.0], [stage2, 0.0, stage2, 0.0]],
        // The hidden layer's error, and the gradients of the decoder and the encoder.
        backward: [stage1, stage2].map(|stage| [0.0, 0.0, 0.0, 3.0 * stage]),
    }
}

fn features(design: &[f64]) -> [f64; 7] {
    std::array::from_fn(|at| design[parameter::INPUTS + at])
}

/// One platform's kernel costs.
pub struct Kernels {
    costs: [f64; 4],
    samples: Vec<Sample<4>>,
}

impl Kernels {
    pub fn fit(runs: &[Measured]) -> Self {
        let of_run = |run: &Measured| {
            let counts = counts(&run.design);
            [
                Sample::new(counts.encode1, run.get("classify1_ms") / 1e3),
                Sample::new(counts.encode2, run.get("classify2_ms") / 1e3),
                Sample::new(counts.forward[0], run.get("forward_s")),
                Sample::new(counts.backward[0], run.get("backward_s")),
            ]
        };
        let samples: Vec<Sample<4>> = runs.iter().flat_map(of_run).collect();
        Self { costs: fit::fit(&samples), samples }
    }

    /// For each stage: its forward time, its backward time, and the unit of the work beside them, over all epochs.
    fn stages(&self, design: &[f64]) -> [[f64; 3]; 2] {
        let (counts, price) = (counts(design), |counts: &[f64; 4]| dot(counts, &self.costs));
        let beside = [price(&counts.forward[0]), price(&counts.encode1)];
        [0, 1].map(|stage| {
            [price(&counts.forward[stage]), price(&counts.backward[stage]), beside[stage]]
                .map(|s| s * design[parameter::EPOCHS1 + stage])
        })
    }

    pub fn training_s(&self, design: &[f64], overheads: &[f64; 2]) -> [f64; 2] {
        let stages = self.stages(design);
        [0, 1].map(|stage| stages[stage][0] + stages[stage][1] + overheads[stage] * stages[stage][2])
    }

    /// The training times say how much work each epoch has beside its batch. That is the same on every platform.
    pub fn overhead_samples(&self, run: &Measured) -> [Sample<2>; 2] {
        let stages = self.stages(&run.design);
        [(0, "train1_s"), (1, "train2_s")].map(|(stage, name)| {
            let [forward, backward, beside] = stages[stage];
            let counts = std::array::from_fn(|term| if term == stage { beside } else { 0.0 });
            Sample { counts, value: run.get(name) - forward - backward, scale: run.get(name) }
        })
    }
}

struct Platform {
    kernels: Kernels,
    coverage: Coverage<7>,
    power_w: f64,
    power_coverage: Coverage<7>,
    memory_bytes: f64,
    price_usd: f64,
}

pub struct AutoencoderModel {
    platforms: Vec<Platform>,
    overheads: [f64; 2],
    overhead_samples: Vec<Sample<2>>,
}

impl AutoencoderModel {
    pub fn new(setting: &Setting) -> Result<Self> {
        let evidence = Evidence::new(&Autoencoder, setting)?;
        let (mut platforms, mut overhead_samples) = (Vec::new(), Vec::new());
        for (at, name) in PLATFORMS.iter().enumerate() {
            let source = |metric: &str| evidence.source(metric, |design| design[parameter::PLATFORM] == at as f64);
            let (timed, powered) = (source("backward_s"), source("average_w"));
            let kernels = Kernels::fit(&timed.rows);
            overhead_samples.extend(timed.rows.iter().flat_map(|run| kernels.overhead_samples(run)));
            let covered =
                |rows: &[Measured], carried| Coverage::new(rows.iter().map(|run| features(&run.design)), carried);
            platforms.push(Platform {
                kernels,
                coverage: covered(&timed.rows, timed.carried),
                power_w: powered.rows.iter().map(|run| run.get("average_w")).sum::<f64>() / powered.rows.len() as f64,
                power_coverage: covered(&powered.rows, powered.carried),
                memory_bytes: setting.device.get(&format!("{name}.memory_bytes"))?,
                price_usd: setting.device.get(&format!("{name}.price_usd"))?,
            });
        }
        Ok(Self { platforms, overheads: fit::fit(&overhead_samples), overhead_samples })
    }
}

/// The larger of training the larger stage (weights, two gradients, activations, errors) and holding the stack.
fn memory_bytes(design: &[f64]) -> f64 {
    let [inputs, first, second, outputs, batch] = std::array::from_fn(|at| design[parameter::INPUTS + at]);
    let training = |visible: f64, hidden: f64| 3.0 * visible * hidden + batch * (3.0 * visible + 2.0 * hidden);
    let stack = inputs * first + first * second + second * outputs + batch * (inputs + first + second + outputs);
    4.0 * training(inputs, first).max(inputs * first + training(first, second)).max(stack)
}

impl Model for AutoencoderModel {
    fn evaluate(&self, design: &[f64], outcome: &mut Outcome) -> Result<()> {
        let platform = &self.platforms[design[parameter::PLATFORM] as usize];
        let (kernels, counts, batch, watts) =
            (&platform.kernels, counts(design), design[parameter::BATCH], platform.power_w);
        let [forward, backward, encode1, encode2] =
            [counts.forward[0], counts.backward[0], counts.encode1, counts.encode2]
                .map(|counts| dot(&counts, &kernels.costs));
        let [train1, train2] = kernels.training_s(design, &self.overheads);
        let (train, train_fps, classify_fps) =
            (train1 + train2, batch / (forward + backward), batch / (encode1 + encode2));
        let metrics = &mut outcome.metrics;
        metrics[metric::TRAIN] = train;
        metrics[metric::TRAIN1..=metric::TRAIN_FPS].copy_from_slice(&[
            train1,
            train2,
            forward,
            backward,
            forward + backward,
            train_fps,
        ]);
        metrics[metric::CLASSIFY1..=metric::CLASSIFY_FPS].copy_from_slice(&[
            1e3 * encode1,
            1e3 * encode2,
            classify_fps,
        ]);
        metrics[metric::POWER..=metric::ENERGY_KWH].copy_from_slice(&[watts, watts * train, watts * train / 3.6e6]);
        metrics[metric::FPS_PER_WATT..].copy_from_slice(&[
            classify_fps / watts,
            train_fps / watts,
            platform.price_usd,
            memory_bytes(design),
        ]);
        let stages = kernels.stages(design);
        let [forward_all, backward_all] = [0, 1].map(|part| stages[0][part] + stages[1][part]);
        outcome.blame(&[forward_all, backward_all, train - forward_all - backward_all]);
        outcome.require("bytes of memory", memory_bytes(design), platform.memory_bytes);
        outcome.basis = Some(platform.coverage.place(&features(design)).0);
        outcome.power_basis = Some(platform.power_coverage.place(&features(design)).0);
        outcome.resource_basis = Some(Basis::Assumed);
        Ok(())
    }

    fn costs(&self) -> Vec<Cost> {
        let of = |(name, p): (&&str, &Platform)| fit::report(name, &TERMS, &p.kernels.costs, &p.kernels.samples);
        let shared = fit::report("all platforms", &OVERHEAD_TERMS, &self.overheads, &self.overhead_samples);
        PLATFORMS.iter().zip(&self.platforms).flat_map(of).chain(shared).collect()
    }
}
