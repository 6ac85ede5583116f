//! The 31 functions of the paper's table, with their error limits and their double-precision references.

macro_rules! functions {
    ($($variant:ident $name:literal $limit:literal $passes:literal),* $(,)?) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Function { $($variant),* }

        impl Function {
            pub const ALL: [Self; 31] = [$(Self::$variant),*];
            pub const NAMES: [&str; 31] = [$($name),*];

            /// From the table of ULP values for the embedded profile in the OpenCL specification (Khronos).
            pub fn ulp_limit(self) -> f64 {
                f64::from([$($limit),*][self as usize])
            }

            /// CORDIC passes on the longest path.
            pub fn passes(self) -> f64 {
                f64::from([$($passes),*][self as usize])
            }
        }
    };
}

// The name, the limit in ULP, and the passes.
functions! {
    Pown "pown" 16 2, Acos "acos" 4 2, Asin "asin" 4 2, Atan "atan" 5 1, Atan2 "atan2" 6 1,
    Cospi "cospi" 4 1, Sinpi "sinpi" 4 1, Tanpi "tanpi" 6 2, Atanh "atanh" 5 2, Cosh "cosh" 4 1,
    Sinh "sinh" 4 1, Tanh "tanh" 5 2, Cos "cos" 4 1, Sin "sin" 4 1, Tan "tan" 5 2,
    Log2 "log2" 4 1, Exp2 "exp2" 4 1, Log "log" 4 1, Log10 "log10" 4 1, Exp "exp" 4 1,
    Exp10 "exp10" 4 1, Log1p "log1p" 4 1, Expm1 "expm1" 4 1, Powr "powr" 16 2, Pow "pow" 16 2,
    Rootn "rootn" 16 3, Cbrt "cbrt" 4 3, Sqrt "sqrt" 4 1, Rsqrt "rsqrt" 4 2, Acosh "acosh" 4 2,
    Asinh "asinh" 4 2,
}

/// sin(πx), with the argument folded exactly into a quarter turn first.
fn sinpi(x: f64) -> f64 {
    let within_turn = x.abs() % 2.0;
    let within_half = within_turn % 1.0;
    let magnitude = libm::sin(std::f64::consts::PI * within_half.min(1.0 - within_half));
    if x.is_finite() { (if within_turn > 1.0 { -magnitude } else { magnitude }) * x.signum() } else { f64::NAN }
}

fn cospi(x: f64) -> f64 {
    sinpi(0.5 - x.abs() % 2.0) + 0.0
}

impl Function {
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The function in double precision, which has 29 bits more than the result that it judges.
    pub fn reference(self, x: f64, y: f64) -> f64 {
        use Function::*;
        let is_odd = (y % 2.0).abs() == 1.0;
        match self {
            Pow | Pown => libm::pow(x, y),
            Powr if x < 0.0 => f64::NAN,
            // This form has the special values that the specification gives `powr`.
            Powr => libm::exp(y * libm::log(x.abs())),
            Rootn if y == 0.0 || (x < 0.0 && !is_odd) => f64::NAN,
            Rootn => libm::pow(x.abs(), 1.0 / y).copysign(if is_odd { x } else { 1.0 }),
            Atan2 => libm::atan2(x, y),
            Acos => libm::acos(x),
            Asin => libm::asin(x),
            Atan => libm::atan(x),
            Cospi => cospi(x),
            Sinpi => sinpi(x),
            Tanpi => sinpi(x) / cospi(x),
            Atanh => libm::atanh(x),
            Cosh => libm::cosh(x),
            Sinh => libm::sinh(x),
            Tanh => libm::tanh(x),
            Cos => libm::cos(x),
            Sin => libm::sin(x),
            Tan => libm::tan(x),
            Log2 => libm::log2(x),
            Exp2 => libm::exp2(x),
            Log => libm::log(x),
            Log10 => libm::log10(x),
            Exp => libm::exp(x),
            Exp10 => libm::pow(10.0, x),
            Log1p => libm::log1p(x),
            Expm1 => libm::expm1(x),
            Cbrt => libm::cbrt(x),
            Sqrt => x.sqrt(),
            Rsqrt => 1.0 / x.sqrt(),
            Acosh if x < 1.0 => f64::NAN,
            Acosh => libm::acosh(x),
            Asinh => libm::asinh(x),
        }
    }
}
