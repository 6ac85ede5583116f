//! Reads TOML and JSON documents key by key, so that every bad field is reported at once.

use crate::error::unknown;
use crate::{Invalid, Record, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses TOML into the JSON shape that the API takes.
pub fn from_toml(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let table: toml::Table = toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let number = before.matches('\n').count();
        let line = crate::error::excerpt(text.lines().nth(number).unwrap_or_default().trim());
        Invalid::new(format!("line {}", number + 1), format!("{}, in `{line}`", error.message().trim()))
    })?;
    let mut faults = Invalid::default();
    let value = convert(toml::Value::Table(table), "", &mut faults);
    faults.into_result().map(|()| value)
}

/// Writes a JSON object as TOML, leaving out nulls, which TOML lacks.
pub fn to_toml(value: &Value) -> String {
    fn without_nulls(value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                fields.iter().filter(|(_, v)| !v.is_null()).map(|(k, v)| (k.clone(), without_nulls(v))).collect()
            }
            Value::Array(items) => items.iter().filter(|item| !item.is_null()).map(without_nulls).collect(),
            other => other.clone(),
        }
    }
    let Ok(table) = toml::Table::try_from(without_nulls(value)) else { return String::new() };
    // Only the top level gets [sections]: ranges read best inline.
    let line = |key: &str, value: &toml::Value| {
        let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        format!("{} = {value}\n", if is_bare { key.to_string() } else { Value::from(key).to_string() })
    };
    let mut text: String = table.iter().filter(|(_, v)| !v.is_table()).map(|(k, v)| line(k, v)).collect();
    for (name, section) in table.iter().filter_map(|(name, value)| Some((name, value.as_table()?))) {
        text += &format!("\n[{name}]\n");
        text.extend(section.iter().map(|(key, value)| line(key, value)));
    }
    text
}

/// serde names Rust's types, which mean nothing to a user.
fn without_type_names(message: &str) -> String {
    let Some((found, wanted)) = message.rsplit_once(", expected ") else { return message.into() };
    let wanted = match wanted {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, neither negative nor too large",
        "i32" | "i64" => "a whole number",
        "f64" => "a number",
        "a string" => "text",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "a map" => "a table of keys and values",
        _ => return message.into(),
    };
    let value = found.find(['`', '"']).map_or(String::new(), |at| format!(", not {}", &found[at..]));
    format!("must be {wanted}{value}")
}

fn convert(value: toml::Value, path: &str, faults: &mut Invalid) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => {
            if !number.is_finite() {
                faults.push(path, format!("{number} is not a finite number"));
            }
            number.into()
        }
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(|item| convert(item, path, faults)).collect(),
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(key, item)| {
                let item = convert(item, &join(path, &key), faults);
                (key, item)
            })
            .collect(),
    }
}

fn join(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_string() } else { format!("{path}.{key}") }
}

/// One table of a document. Keys match in any letter case; those never taken are faults.
pub struct Fields {
    path: String,
    left: Record,
    known: Vec<&'static str>,
    pub faults: Invalid,
}

impl Fields {
    pub fn new(path: &str, value: Value) -> Self {
        let mut faults = Invalid::default();
        let left = match value {
            Value::Object(fields) => fields,
            _ => {
                faults.push(if path.is_empty() { "document" } else { path }, "must be a table of keys and values");
                Record::new()
            }
        };
        Self { path: path.into(), left, known: Vec::new(), faults }
    }

    pub fn fault(&mut self, key: &str, message: impl Into<String>) {
        self.faults.push(join(&self.path, key), message);
    }

    pub fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        self.known.push(key);
        let written = self.left.keys().find(|written| written.eq_ignore_ascii_case(key))?.clone();
        let value = self.left.shift_remove(&written).filter(|value| !value.is_null())?;
        serde_json::from_value(value).map_err(|error| self.fault(key, without_type_names(&error.to_string()))).ok()
    }

    /// A list of texts; a single text counts as a list of one.
    pub fn take_texts(&mut self, key: &'static str) -> Vec<String> {
        match self.take::<Value>(key) {
            None => Vec::new(),
            Some(Value::String(text)) => vec![text],
            Some(list) => serde_json::from_value(list).unwrap_or_else(|_| {
                self.fault(key, "must be a list of texts");
                Vec::new()
            }),
        }
    }

    pub fn take_choice<T: Copy>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let text: String = self.take(key)?;
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        if found.is_none() {
            self.fault(key, unknown(key, &text, choices.iter().map(|(name, _)| name)));
        }
        found.map(|(_, choice)| *choice)
    }

    pub fn take_within(&mut self, key: &'static str, range: std::ops::RangeInclusive<u64>) -> Option<u64> {
        let number: u64 = self.take(key)?;
        if !range.contains(&number) {
            self.fault(key, format!("{number} is out of range; it must be from {} to {}", range.start(), range.end()));
        }
        Some(number)
    }

    /// Hands over the keys that were not taken.
    pub fn rest(&mut self) -> Record {
        std::mem::take(&mut self.left)
    }

    pub fn finish<T>(mut self, value: T) -> Result<T> {
        for key in self.rest().keys() {
            let is_repeat = self.known.iter().any(|known| known.eq_ignore_ascii_case(key));
            let message = if is_repeat { "is given twice".to_string() } else { unknown("key", key, &self.known) };
            self.fault(key, message);
        }
        self.faults.into_result().map(|()| value)
    }
}
