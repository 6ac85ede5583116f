//! The bit-exact software model of the Verilog core `bench/rtl/tanh_core.v`, at its default parameters.
//!
//! The magnitude becomes a fixed-point number below 4, and tanh is interpolated between 65 table entries.

use std::sync::LazyLock;

pub const FRACTION_BITS: u32 = 14;
/// Each unit of the argument has two to this power segments.
pub const SEGMENT_BITS: u32 = 4;
const OFFSET_BITS: u32 = FRACTION_BITS - SEGMENT_BITS;
const SEGMENTS: usize = 4 << SEGMENT_BITS;

/// tanh at the ends of the segments. Built in integers by the addition formula, as the Verilog builds it.
pub const TABLE: [u32; SEGMENTS + 1] = {
    /// tanh(1/64), with 30 fraction bits.
    const STEP: u64 = 16_775_851;
    let mut table = [0; SEGMENTS + 1];
    let (mut value, mut step) = (0u64, 1);
    while step <= 256 {
        value = ((value + STEP) << 30) / ((1 << 30) + ((value * STEP) >> 30));
        if step % (64 >> SEGMENT_BITS) == 0 {
            table[step / (64 >> SEGMENT_BITS)] = ((value + (1 << (29 - FRACTION_BITS))) >> (30 - FRACTION_BITS)) as u32;
        }
        step += 1;
    }
    table
};

pub fn tanh(x: f32) -> f32 {
    let bits = x.to_bits();
    let exponent = bits >> 23 & 0xFF;
    if x.is_nan() {
        return f32::from_bits(0x7FC0_0000);
    } else if exponent >= 129 {
        return 1f32.copysign(x);
    }
    let fixed = (bits & 0x7F_FFFF | 0x80_0000).checked_shr(150 - FRACTION_BITS - exponent).unwrap_or(0);
    let (segment, offset) = ((fixed >> OFFSET_BITS) as usize, fixed & ((1 << OFFSET_BITS) - 1));
    let rise = ((TABLE[segment + 1] - TABLE[segment]) * offset) >> OFFSET_BITS;
    ((TABLE[segment] + rise) as f32 / (1 << FRACTION_BITS) as f32).copysign(x)
}

/// The largest absolute error over all arguments: each fixed-point step is tried at both its ends.
pub fn largest_error() -> f64 {
    static ERROR: LazyLock<f64> = LazyLock::new(|| {
        let steps = (1..=4 << FRACTION_BITS).map(|step| step as f32 / (1 << FRACTION_BITS) as f32);
        let error = |x: f32| (f64::from(tanh(x)) - libm::tanh(x.into())).abs();
        steps.map(|x| error(x).max(error(x.next_down()))).fold(0.0, f64::max)
    });
    *ERROR
}
