//! A `tabular` for the booktabs package.

use super::Export;
use crate::results::Part;
use crate::{Result, Results, words};
use serde_json::Value;
use socsweep_model::text::{grouped, readable};
use socsweep_model::{Column, Schema};
use std::io::Write;

pub const MOST_ROWS: usize = 5_000;
/// The text width of LaTeX's `article`, in points.
const PAGE_WIDTH: f64 = 345.0;
/// What a table may be set in, in turn: a command, the width of a digit, and the space on each side of a column.
const SIZES: [(&str, f64, f64); 5] = [
    ("", 5.0, 6.0),
    ("\\small", 4.63, 4.0),
    ("\\footnotesize", 4.25, 3.0),
    ("\\scriptsize", 3.99, 2.0),
    ("\\tiny", 3.41, 1.0),
];

/// All columns would not fit a page.
pub fn usual_columns(schema: &Schema) -> Vec<&Column> {
    let leading = [&schema.presentation.main, &schema.presentation.cost];
    let is_usual = |column: &&Column| {
        column.varies() || leading.contains(&&Some(column.name.clone())) || ["fits", "basis"].contains(&&*column.name)
    };
    schema.columns.iter().filter(is_usual).collect()
}

pub fn escape(text: &str) -> String {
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
        '×' => "$\\times$".into(),
        '–' => "--".into(),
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

fn cell(column: &Column, value: &Value) -> String {
    let text = readable(value);
    match (value, text.split_once('e')) {
        (Value::Null, _) => "--".into(),
        (Value::Bool(flag), _) => if *flag { "yes" } else { "no" }.into(),
        (Value::Number(_), Some((mantissa, exponent))) => format!("${mantissa}\\times10^{{{exponent}}}$"),
        (Value::Number(_), None) => text.parse().map_or_else(|_| text.replace('-', "$-$"), grouped),
        _ => escape(&words::choice(column, &text)),
    }
}

/// In digits, roughly.
fn width(text: &str) -> f64 {
    let of = |c: char| match c {
        '\\' | '$' | '{' | '}' | '^' => 0.0,
        ' ' | '.' | ',' | 'i' | 'l' | 'f' | 'j' | '(' | ')' | '-' => 0.65,
        'm' | 'w' | 'M' | 'W' | '+' | '%' => 1.8,
        _ if c.is_uppercase() => 1.5,
        _ => 1.02,
    };
    text.replace("\\times", "+").chars().map(of).sum()
}

/// A head in as many lines as keep it within the width of its cells.
fn head_lines(title: &str, cells: f64) -> Vec<String> {
    let words: Vec<String> = title.split(' ').map(escape).collect();
    let room = words.iter().map(|word| width(word)).fold(cells, f64::max);
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if width(&format!("{line} {word}")) <= room => *line += &format!(" {word}"),
            _ => lines.push(word),
        }
    }
    lines
}

pub fn write(export: &Export, results: &Results, out: &mut (dyn Write + Send)) -> Result<()> {
    let (columns, mut rows) = (&export.columns, Vec::<Vec<String>>::new());
    let encode = |part: Part| -> Vec<Vec<String>> {
        let row = |&row: &usize| {
            columns
                .iter()
                .zip(part.chunk.record(columns, row).values())
                .map(|(column, value)| cell(column, value))
                .collect()
        };
        part.rows.iter().map(row).collect()
    };
    export.pieces(results, encode, |piece| {
        rows.extend(piece);
        Ok(())
    })?;
    let widths: Vec<f64> =
        (0..columns.len()).map(|at| rows.iter().map(|row| width(&row[at])).fold(0.0, f64::max)).collect();
    let heads = |room: &dyn Fn(f64) -> f64| -> Vec<Vec<String>> {
        columns.iter().zip(&widths).map(|(column, cells)| head_lines(&column.title(), room(*cells))).collect()
    };
    let fits = |heads: &[Vec<String>], (_, digit, space): (&str, f64, f64)| {
        let of_column = |(lines, cells): (&Vec<String>, &f64)| {
            digit * lines.iter().map(|line| width(line)).fold(*cells, f64::max) + 2.0 * space
        };
        heads.iter().zip(&widths).map(of_column).sum::<f64>() <= PAGE_WIDTH
    };
    let heads =
        Some(heads(&|_| f64::INFINITY)).filter(|whole| fits(whole, SIZES[0])).unwrap_or_else(|| heads(&|cells| cells));
    let fitting = SIZES.into_iter().find(|size| fits(&heads, *size));
    let (size, _, space) = fitting.unwrap_or(SIZES[SIZES.len() - 1]);

    let alignment: Vec<&str> = columns.iter().map(|column| if column.is_numeric() { "r" } else { "l" }).collect();
    let stacked = |(lines, side): (&Vec<String>, &&str)| match &lines[..] {
        [line] => line.clone(),
        _ => format!("\\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{}\\end{{tabular}}", lines.join("\\\\")),
    };
    writeln!(out, "% {}\n% Needs \\usepackage{{booktabs}}.", escape(&results.provenance.sentence()))?;
    if fitting.is_none() {
        writeln!(out, "% This is wider than an article's text. Choose fewer columns.")?;
    }
    if !size.is_empty() {
        writeln!(out, "{{{size}\\setlength{{\\tabcolsep}}{{{space}pt}}%")?;
    }
    // After a rule, booktabs would read a parenthesis as its own option.
    let line = |cells: &[String]| {
        format!("{}{} \\\\\n", if cells.concat().starts_with('(') { "{}" } else { "" }, cells.join(" & "))
    };
    let header = line(&heads.iter().zip(&alignment).map(stacked).collect::<Vec<_>>());
    write!(out, "\\begin{{tabular}}{{{}}}\n\\toprule\n{header}\\midrule\n", alignment.concat())?;
    rows.iter().try_for_each(|row| out.write_all(line(row).as_bytes()))?;
    Ok(writeln!(out, "\\bottomrule\n\\end{{tabular}}{}", if size.is_empty() { "" } else { "}" })?)
}
