//! The elementary functions on a CORDIC unit: special values, argument reduction, passes, reconstruction.
//!
//! Fixed point loses relative accuracy near zero, so tiny arguments take the first terms of the series instead.

use super::unit::System::{Circular, Hyperbolic};
use super::{Function, Unit, reduction};
use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_10, LOG2_E, LOG10_E, PI};

/// Below this, x is within half a unit in the last place of sin x, tan x, atanh x and the like.
const TINY: f64 = 1.0 / 4096.0;
/// Below this, two terms of the series of ln(1 + x) and exp(x) - 1 are enough even for `pow`.
const NEAR_ZERO: f64 = 1.0 / 16384.0;

fn is_odd(number: f64) -> bool {
    (number % 2.0).abs() == 1.0
}

impl Unit {
    /// `second` is the other argument of `atan2` (x) and of the powers and roots.
    pub fn apply(&self, function: Function, first: f32, second: f32) -> f32 {
        use Function::*;
        let (x, y) = (f64::from(first), f64::from(second));
        let size = x.abs();
        let odd = |magnitude: f64| if x.is_sign_negative() { -magnitude } else { magnitude };
        let result = match function {
            Pow | Pown => self.power(x, y),
            Powr if x < 0.0 || x.is_nan() || y.is_nan() => f64::NAN,
            Powr if (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite()) => f64::NAN,
            Powr => self.power(size, y),
            _ if x.is_nan() => x,
            Rootn => self.root(x, y),
            Cbrt if size == 0.0 || size.is_infinite() => x,
            Cbrt => odd(self.exp2(self.scale(self.log2(size), 1.0 / 3.0))),
            Sqrt => self.sqrt(x),
            Rsqrt => self.divide(1.0, self.sqrt(x)),
            Sin | Tan | Asin | Atan | Sinh | Tanh | Asinh | Atanh if size < TINY => x,
            Sin | Cos | Tan | Sinpi | Cospi | Tanpi if x.is_infinite() => f64::NAN,
            Sin | Cos | Tan | Sinpi | Cospi | Tanpi => {
                let reduce =
                    if matches!(function, Sin | Cos | Tan) { reduction::radians } else { reduction::half_turns };
                let (cosine, sine) = self.circle(reduce(first.abs()));
                match function {
                    Cos | Cospi => cosine,
                    Sin | Sinpi => odd(sine),
                    _ => odd(self.divide(sine, cosine)),
                }
            }
            Atan => self.angle(x, 1.0),
            Atan2 => self.angle(x, y),
            Asin => self.angle(x, self.complement(x)),
            Acos => self.angle(self.complement(x), x),
            Exp => self.exp2(self.multiply(x, LOG2_E)),
            Exp2 => self.exp2(x),
            Exp10 => self.exp2(self.multiply(x, LOG2_10)),
            Expm1 if size < NEAR_ZERO => self.multiply(x, self.add(1.0, x / 2.0)),
            Expm1 => self.add(self.exp2(self.multiply(x, LOG2_E)), -1.0),
            Log => self.ln(x),
            Log2 => self.log2(x),
            Log10 => self.multiply(self.ln(x), LOG10_E),
            Log1p => self.ln1p(x),
            Cosh => self.hyperbola(size).0,
            Sinh => odd(self.hyperbola(size).1),
            Tanh if size > 10.0 => odd(1.0),
            Tanh => {
                let (cosh, sinh) = self.hyperbola(size);
                odd(self.divide(sinh, cosh))
            }
            Asinh => odd(self.ln(self.add(size, self.sqrt(self.add(self.multiply(size, size), 1.0))))),
            Acosh if x < 1.0 => f64::NAN,
            Acosh => self.ln(self.add(x, self.sqrt(self.multiply(x - 1.0, x + 1.0)))),
            Atanh if size <= 0.75 => odd(self.vector(Hyperbolic, 1.0, size).1),
            Atanh => odd(self.ln(self.divide(1.0 + size, 1.0 - size)) / 2.0),
        };
        result as f32
    }

    /// The cosine and sine of a reduced angle. Exact zeros are positive, as the specification wants.
    fn circle(&self, (quadrant, quarter_turns): (u32, f64)) -> (f64, f64) {
        let rest = self.multiply(quarter_turns, FRAC_PI_2);
        let (cosine, sine) = if rest.abs() < TINY { (1.0, rest) } else { self.rotate(Circular, rest) };
        let turned = [(cosine, sine), (-sine, cosine), (-cosine, -sine), (sine, -cosine)][quadrant as usize];
        (turned.0 + 0.0, turned.1 + 0.0)
    }

    /// sqrt(1 - x²), without cancellation.
    fn complement(&self, x: f64) -> f64 {
        self.sqrt(self.multiply(1.0 - x, 1.0 + x))
    }

    fn angle(&self, y: f64, x: f64) -> f64 {
        if x.is_nan() || y.is_nan() {
            return f64::NAN;
        }
        let (up, along) = match (y.is_infinite(), x.is_infinite()) {
            (false, false) => (y.abs(), x.abs()),
            (up, along) => (f64::from(up), f64::from(along)),
        };
        let acute = if up == 0.0 {
            0.0
        } else if up < TINY * along {
            self.divide(up, along)
        } else {
            let exponent = libm::frexp(up.max(along)).1;
            self.vector(Circular, libm::ldexp(along, 1 - exponent), libm::ldexp(up, 1 - exponent)).1
        };
        if x.is_sign_negative() { self.add(PI, -acute) } else { acute }.copysign(y)
    }

    fn exp2(&self, x: f64) -> f64 {
        let x = x.clamp(-300.0, 300.0);
        let rest = x - x.round();
        let (cosh, sinh) = if rest == 0.0 { (1.0, 0.0) } else { self.rotate(Hyperbolic, self.multiply(rest, LN_2)) };
        libm::ldexp(cosh + sinh, x.round() as i32)
    }

    /// cosh and sinh of a non-negative number, from one rotation.
    fn hyperbola(&self, x: f64) -> (f64, f64) {
        let doublings = self.multiply(x.min(200.0), LOG2_E);
        let whole = doublings.round();
        let (cosh, sinh) = self.rotate(Hyperbolic, self.multiply(doublings - whole, LN_2));
        let (rising, falling) =
            (libm::ldexp(cosh + sinh, whole as i32 - 1), libm::ldexp(cosh - sinh, -(whole as i32) - 1));
        (self.add(rising, falling), self.add(rising, -falling))
    }

    /// x as 2^exponent times a mantissa near 1: the exponent, and the mantissa's natural logarithm.
    fn split_log(&self, x: f64) -> (f64, f64) {
        if !(x > 0.0 && x.is_finite()) {
            return (
                if x == 0.0 {
                    f64::NEG_INFINITY
                } else if x > 0.0 {
                    x
                } else {
                    f64::NAN
                },
                0.0,
            );
        }
        let (mantissa, exponent) = libm::frexp(x);
        let (mantissa, exponent) = if mantissa < 0.75 { (2.0 * mantissa, exponent - 1) } else { (mantissa, exponent) };
        let excess = mantissa - 1.0;
        let log = if excess.abs() < NEAR_ZERO {
            self.ln1p(excess)
        } else {
            2.0 * self.vector(Hyperbolic, mantissa + 1.0, excess).1
        };
        (exponent.into(), log)
    }

    fn ln(&self, x: f64) -> f64 {
        let (exponent, log) = self.split_log(x);
        self.add(self.multiply(exponent, LN_2), log)
    }

    fn log2(&self, x: f64) -> f64 {
        let (exponent, log) = self.split_log(x);
        self.add(exponent, self.multiply(log, LOG2_E))
    }

    fn ln1p(&self, x: f64) -> f64 {
        if x.abs() < NEAR_ZERO { self.multiply(x, self.add(1.0, -x / 2.0)) } else { self.ln(self.cut(1.0 + x)) }
    }

    /// The length of the hyperbolic vector (m + 1/4, m - 1/4) is the root of m.
    fn sqrt(&self, x: f64) -> f64 {
        if !(x > 0.0 && x.is_finite()) {
            return if x < 0.0 { f64::NAN } else { x };
        }
        let half_exponent = libm::frexp(x).1.div_euclid(2);
        let mantissa = libm::ldexp(x, -2 * half_exponent);
        libm::ldexp(self.vector(Hyperbolic, mantissa + 0.25, mantissa - 0.25).0, half_exponent)
    }

    fn power(&self, x: f64, y: f64) -> f64 {
        if y == 0.0 || x == 1.0 || (x == -1.0 && y.is_infinite()) {
            return 1.0;
        } else if x.is_nan() || y.is_nan() || (x < 0.0 && x.is_finite() && y.is_finite() && y.fract() != 0.0) {
            return f64::NAN;
        }
        let magnitude = self.exp2(self.multiply(y, self.log2(x.abs())));
        if is_odd(y) { magnitude.copysign(x) } else { magnitude }
    }

    fn root(&self, x: f64, degree: f64) -> f64 {
        if degree == 0.0 || (x < 0.0 && !is_odd(degree)) {
            return f64::NAN;
        }
        let magnitude = self.exp2(self.divide(self.log2(x.abs()), degree));
        if is_odd(degree) { magnitude.copysign(x) } else { magnitude }
    }
}
