//! The flat row in which designs, measurements and results travel.

/// A flat row of named values: a design, a measurement or a result.
pub type Record = serde_json::Map<String, serde_json::Value>;

/// A record's value as a number; NaN if it has none.
pub fn number(record: &Record, name: &str) -> f64 {
    record.get(name).and_then(|value| value.as_f64().or(value.as_bool().map(f64::from))).unwrap_or(f64::NAN)
}

/// Builds a [`Record`] with the syntax of a JSON object.
#[macro_export]
macro_rules! record {
    ($($fields:tt)*) => {
        match serde_json::json!({ $($fields)* }) {
            serde_json::Value::Object(record) => record,
            _ => unreachable!("braces make an object"),
        }
    };
}
