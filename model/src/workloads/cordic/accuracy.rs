//! Measures a unit's error by running it against the reference.

use super::{Function, Unit};
use rand::{Rng, SeedableRng};
use std::f32::consts::{FRAC_PI_2, PI};

/// The error of a wrong special value, and the most that any error counts.
const WRONG: f64 = 4_294_967_296.0;

const SPECIAL: [f32; 16] = [
    0.0,
    1e-45,
    f32::MIN_POSITIVE,
    0.5,
    0.75,
    1.0,
    1.5,
    2.0,
    3.0,
    FRAC_PI_2,
    PI,
    88.7,
    1e22,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

/// Edge cases, then `samples` seeded inputs that dwell where relative error is hardest to keep.
pub fn test_inputs(function: Function, samples: usize, seed: u64) -> Vec<(f32, f32)> {
    use Function::*;
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let special = || SPECIAL.into_iter().flat_map(|x| [x, -x]);
    let seconds: Vec<f32> = match function {
        Pown | Rootn => [0, 1, 2, 3, 127, 1 << 24].into_iter().flat_map(|n: i32| [n as f32, -n as f32]).collect(),
        Pow | Powr | Atan2 => special().collect(),
        _ => vec![0.0],
    };
    let mut inputs: Vec<(f32, f32)> = special().flat_map(|x| seconds.iter().map(move |&y| (x, y))).collect();
    for sample in 0..samples {
        let mut binade = |low: f32, high: f32| {
            libm::exp2f(random.random_range(low..high)) * if random.random() { 1.0 } else { -1.0 }
        };
        // Series give way to CORDIC between 2^-14 and 2^-12, and results there are smallest.
        let (any, moderate, small, at_seam) =
            (binade(-149.0, 128.0), binade(-4.0, 7.0), binade(-24.0, 0.0), binade(-14.0, -11.0));
        let (ratio, result_exponent) = (binade(-16.0, 16.0), binade(0.0, 7.0));
        let zero =
            random.random_range(1..9) as f32 * if matches!(function, Sinpi | Cospi | Tanpi) { 0.5 } else { FRAC_PI_2 };
        let landmark = if matches!(function, Sin | Cos | Tan | Sinpi | Cospi | Tanpi) { zero } else { 1.0 };
        let x = [any, moderate, moderate.abs(), small, at_seam, at_seam / 2.0, landmark + small, landmark + at_seam]
            [sample % 8];
        // Exponents are drawn so that the result stays in range, where its error counts.
        let exponent = result_exponent / libm::log2f(x.abs());
        let y = match function {
            Atan2 => x * ratio,
            Pow | Powr => exponent,
            Pown => exponent.clamp(-1e9, 1e9).round(),
            Rootn => random.random_range(-9..10) as f32,
            _ => 0.0,
        };
        inputs.push((x, y));
    }
    inputs
}

/// The distance from the exact value, in units in the last place of a float.
fn ulp_error(result: f32, exact: f64) -> f64 {
    if result == exact as f32 && result.is_infinite() || result.is_nan() && exact.is_nan() {
        return 0.0;
    }
    // Infinity stands one step beyond the largest float.
    let overflow = libm::exp2(128.0);
    let [result, exact] = [f64::from(result), exact].map(|value| value.clamp(-overflow, overflow));
    let exponent = if exact == 0.0 { -125 } else { libm::frexp(exact).1.clamp(-125, 128) };
    libm::ldexp((result - exact).abs(), 24 - exponent).min(WRONG)
}

pub fn max_ulp(unit: &Unit, function: Function, samples: usize, seed: u64) -> f64 {
    let error = |(x, y): (f32, f32)| ulp_error(unit.apply(function, x, y), function.reference(x.into(), y.into()));
    test_inputs(function, samples, seed).into_iter().map(error).fold(0.0, f64::max)
}

/// The largest absolute error of tanh, on a grid from 0 to 8.
pub fn tanh_error(iterations: u32, fraction_bits: u32) -> f64 {
    let unit = Unit::new(iterations, fraction_bits);
    let error = |x: f32| (f64::from(unit.apply(Function::Tanh, x, 0.0)) - libm::tanh(x.into())).abs().min(2.0);
    (0..4000).map(|step| error(step as f32 / 500.0)).fold(0.0, f64::max)
}
