//! Scales the paper's table, which has one build of each function, to other iterations, widths and lanes.

use super::Function;
use crate::{Device, Record, Result, number};

#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub luts: f64,
    pub flip_flops: f64,
    pub dsps: f64,
    pub brams: f64,
    pub delay_ns: f64,
    pub latency_cycles: f64,
}

/// A word's sign and whole bits.
const WHOLE_BITS: f64 = 3.0;

pub struct Sizing {
    table: Vec<Record>,
    iterations: f64,
    width: f64,
    carry_share: f64,
    stage_cycles: f64,
}

impl Sizing {
    pub fn published() -> Result<Self> {
        Self::on(Device::named("xilinx-7")?)
    }

    pub fn on(device: &Device) -> Result<Self> {
        let mut table = super::paper_table();
        table.sort_by_key(|row| Function::NAMES.iter().position(|name| row["function"] == *name));
        Ok(Self {
            table,
            iterations: device.positive("cordic.table_iterations")?,
            width: device.positive("cordic.table_fraction_bits")? + WHOLE_BITS,
            carry_share: device.get("cordic.carry_share")?.min(1.0),
            stage_cycles: device.get("cordic.stage_cycles")?,
        })
    }

    /// An unrolled pipeline: a row of adders for each iteration, each as wide as the word.
    pub fn size(&self, function: Function, iterations: u32, fraction_bits: u32, lanes: f64) -> Size {
        let paper = |name: &str| number(&self.table[function as usize], name);
        let (depth, width) =
            (f64::from(iterations) / self.iterations, (f64::from(fraction_bits) + WHOLE_BITS) / self.width);
        Size {
            luts: lanes * (paper("luts") * depth * width).round(),
            flip_flops: lanes * (paper("flip_flops") * depth * width).round(),
            dsps: lanes * (paper("dsps") * width * width).ceil(),
            brams: lanes * (paper("brams") * width).ceil(),
            delay_ns: paper("delay_ns") * (1.0 + self.carry_share * (width - 1.0)),
            latency_cycles: (function.passes() * (f64::from(iterations) + self.stage_cycles)).round(),
        }
    }
}
