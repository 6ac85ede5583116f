//! A `tabular` for the booktabs package.

use super::Export;
use crate::results::Part;
use crate::{Result, Results};
use serde_json::Value;
use socsweep_model::text::{grouped, readable};
use socsweep_model::{Column, Schema};
use std::io::Write;

pub const MOST_ROWS: usize = 5_000;

/// All columns would not fit a page.
pub fn usual_columns(schema: &Schema) -> Vec<&Column> {
    let leading = [&schema.presentation.main, &schema.presentation.cost];
    let is_usual = |column: &&Column| {
        column.varies() || leading.contains(&&Some(column.name.clone())) || ["fits", "basis"].contains(&&*column.name)
    };
    schema.columns.iter().filter(is_usual).collect()
}

fn escape(text: &str) -> String {
    let escaped = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        // At the start of a row these would be read as arguments of the line break before it.
        '[' | '*' | '`' => format!("{{{c}}}"),
        'σ' => "$\\sigma$".into(),
        'µ' | 'μ' => "$\\mu$".into(),
        _ if c.is_control() => " ".into(),
        ' '..='~' => c.into(),
        'À'..='ÿ' if !"ÐÞðþ".contains(c) => c.into(),
        // pdfLaTeX stops at a character that it has no glyph for.
        _ => format!("{{[U+{:04X}]}}", u32::from(c)),
    };
    text.chars().map(escaped).collect()
}

fn cell(value: &Value) -> String {
    let text = readable(value);
    match (value, text.split_once('e')) {
        (Value::Null, _) => "--".into(),
        (Value::Bool(flag), _) => if *flag { "yes" } else { "no" }.into(),
        (Value::Number(_), Some((mantissa, exponent))) => format!("${mantissa}\\times10^{{{exponent}}}$"),
        (Value::Number(_), None) => {
            text.parse().ok().filter(|&whole| whole >= 10_000).map_or_else(|| text.replace('-', "$-$"), grouped)
        }
        _ => escape(&text),
    }
}

pub fn write(export: &Export, results: &Results, out: &mut (dyn Write + Send)) -> Result<()> {
    let line = |cells: Vec<String>| format!("{} \\\\\n", cells.join(" & "));
    let alignment: String = export.columns.iter().map(|column| if column.is_numeric() { 'r' } else { 'l' }).collect();
    writeln!(out, "% {}\n% Needs \\usepackage{{booktabs}}.", escape(&results.provenance.sentence()))?;
    let header = line(export.columns.iter().map(|column| escape(&column.title())).collect());
    write!(out, "\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{header}\\midrule\n")?;
    let encode = |part: Part| -> String {
        let row = |&row: &usize| line(part.chunk.record(&export.columns, row).values().map(cell).collect());
        // After a rule, booktabs would read a parenthesis as its own option.
        part.rows.iter().map(row).map(|text| if text.starts_with('(') { format!("{{}}{text}") } else { text }).collect()
    };
    export.pieces(results, encode, |text| Ok(out.write_all(text.as_bytes())?))?;
    Ok(write!(out, "\\bottomrule\n\\end{{tabular}}\n")?)
}
