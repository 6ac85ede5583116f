//! Streams address traces: Valgrind lackey, Dinero din or CSV, plain or gzipped.

use crate::files::{decode, read_limited, unreadable};
use socsweep_space::access::{Access, Operation};
use socsweep_space::error::excerpt;
use socsweep_space::{Invalid, Result};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

const LONGEST_LINE: u64 = 4096;
const LARGEST_ACCESS: u32 = 1 << 20;
/// Lines of titles that may come before the first access.
const MOST_TITLE_LINES: usize = 20;

enum Format {
    Lackey,
    Din,
    /// The separator, and the columns of the address, the operation and the size.
    Csv(char, usize, Option<usize>, Option<usize>),
}

pub fn read_path(path: &Path, visit: &mut dyn FnMut(Access)) -> Result<()> {
    let file = std::fs::File::open(path).map_err(|error| unreadable(path, &error))?;
    read(&path.display().to_string(), file, visit)
}

/// `name` is the place in any error.
pub fn read<'a>(name: &str, source: impl Read + 'a, visit: &mut dyn FnMut(Access)) -> Result<()> {
    let mut source: Box<dyn BufRead + 'a> = Box::new(BufReader::with_capacity(1 << 16, source));
    if source.fill_buf().map_err(|error| unreadable(name, &error))?.starts_with(&[0x1f, 0x8b]) {
        source = Box::new(BufReader::with_capacity(1 << 16, flate2::bufread::MultiGzDecoder::new(source)));
    }
    let start = source.fill_buf().map_err(|error| unreadable(name, &error))?;
    // UTF-16 and old Mac line ends are rare enough to be decoded in memory.
    if start.iter().take(8).any(|&byte| byte == 0) || (start.contains(&b'\r') && !start.contains(&b'\n')) {
        source = Box::new(std::io::Cursor::new(decode(&read_limited(name, source)?)));
    }
    let (mut format, mut bytes, mut has_access) = (None, Vec::new(), false);
    let mut titles: Vec<Invalid> = Vec::new();
    for number in 1.. {
        let fault = |message: String| Invalid::new(format!("{name}: line {number}"), message);
        bytes.clear();
        match source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes) {
            Ok(0) => break,
            Ok(length) if length as u64 == LONGEST_LINE => {
                return Err(fault(format!("is longer than {LONGEST_LINE} bytes")));
            }
            Ok(_) => {}
            Err(error) => return Err(fault(format!("cannot be read: {error}"))),
        }
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}'));
        if line.starts_with(['#', '=']) || line.starts_with("--") || line.bytes().all(|byte| b",;\t\" ".contains(&byte))
        {
            continue;
        }
        if format.is_none() {
            format = detect(line);
            if format.is_none() {
                let message =
                    format!("`{}` is not a lackey or din line, nor a CSV header with `address`", excerpt(line));
                titles.push(fault(message));
                // A line that starts like an access is a damaged one, not a title.
                if titles.len() > MOST_TITLE_LINES
                    || line.split_whitespace().next().is_some_and(|first| first.len() == 1)
                {
                    return Err(titles.swap_remove(0));
                }
            }
            if matches!(format, None | Some(Format::Csv(..))) {
                continue;
            }
        }
        if let Some(format) = &format {
            let (address, bytes, operations) =
                parse(format, line).map_err(|cause| fault(format!("{cause}, in `{}`", excerpt(line))))?;
            has_access |= !operations.is_empty();
            operations.iter().for_each(|&operation| visit(Access { address, bytes, operation }));
        }
    }
    let no_format = titles.into_iter().next().filter(|_| format.is_none());
    if has_access { Ok(()) } else { Err(no_format.unwrap_or(Invalid::new(name, "has no data accesses"))) }
}

fn detect(line: &str) -> Option<Format> {
    for separator in [',', ';', '\t', '|'] {
        let names: Vec<String> =
            line.split(separator).map(|title| crate::table::column_name(title).to_lowercase()).collect();
        let column = |wanted: &[&str]| names.iter().position(|name| wanted.contains(&name.as_str()));
        if let Some(address) = column(&["address", "addr", "virtual_address"]) {
            let operation = column(&["op", "operation", "type", "kind", "rw", "access"]);
            return Some(Format::Csv(
                separator,
                address,
                operation,
                column(&["size", "bytes", "length", "size_bytes"]),
            ));
        }
    }
    [Format::Lackey, Format::Din].into_iter().find(|format| parse(format, line).is_ok())
}

fn hexadecimal(text: &str) -> Result<u64, String> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    u64::from_str_radix(digits, 16).map_err(|_| format!("`{}` is not a hexadecimal number", excerpt(text)))
}

/// Spreadsheets and data frames also write 4 as `4.0` or `4E+00`.
fn whole_number(text: &str) -> Option<u64> {
    text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as u64)
}

fn size(number: Option<u64>) -> Result<u32, String> {
    let in_range = number.filter(|bytes| (1..=LARGEST_ACCESS.into()).contains(bytes));
    in_range.map(|bytes| bytes as u32).ok_or_else(|| format!("the size must be from 1 to {LARGEST_ACCESS} bytes"))
}

/// The data accesses that an operation's name stands for. An instruction fetch has none.
fn operations(name: &str) -> Result<&'static [Operation], String> {
    let is = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    match () {
        () if is(&["l", "r", "0", "read", "load"]) => Ok(&[Operation::Read]),
        () if is(&["s", "w", "1", "write", "store"]) => Ok(&[Operation::Write]),
        () if is(&["i", "2", "3", "4", "fetch"]) => Ok(&[]),
        () if is(&["m", "modify"]) => Ok(&[Operation::Read, Operation::Write]),
        () if is(&["a", "atomic"]) => Ok(&[Operation::Atomic]),
        () => Err(format!("`{}` is not an operation such as read, write or atomic", excerpt(name))),
    }
}

/// Dinero IV treats a miscellaneous access as a read. Copying back and invalidating are commands to a cache, not accesses.
fn din_operations(label: &str) -> Result<&'static [Operation], String> {
    match label {
        "m" | "M" | "3" => Ok(&[Operation::Read]),
        "c" | "C" | "4" | "v" | "V" | "5" => Ok(&[]),
        _ => operations(label),
    }
}

fn parse(format: &Format, line: &str) -> Result<(u64, u32, &'static [Operation]), String> {
    match *format {
        Format::Lackey => {
            let shape = "expected an operation, then address,size";
            let (operation, rest) = line.split_once([' ', '\t']).ok_or(shape)?;
            let (address, bytes) = rest.split_once(',').ok_or(shape)?;
            Ok((hexadecimal(address.trim())?, size(bytes.trim().parse().ok())?, operations(operation)?))
        }
        Format::Din => {
            let mut fields = line.split_whitespace();
            let (label, address) = fields.next().zip(fields.next()).ok_or("expected a label and an address")?;
            let (address, operations) = (hexadecimal(address)?, din_operations(label)?);
            // In the classic format an access is the word that holds its address, and the rest of the line is a comment.
            if label.starts_with(|c: char| c.is_ascii_digit()) || operations.is_empty() {
                return Ok((address & !3, 4, operations));
            }
            Ok((address, size(Some(fields.next().map_or(Ok(4), hexadecimal)?))?, operations))
        }
        Format::Csv(separator, address, operation, bytes) => {
            let cell = |at: usize| {
                line.split(separator).nth(at).map(|cell| cell.trim().trim_matches('"')).ok_or("a cell is missing")
            };
            let address = match cell(address)? {
                hex if hex.starts_with("0x") || hex.starts_with("0X") => hexadecimal(hex)?,
                decimal => decimal.parse().map_err(|_| "the address must be decimal, or hexadecimal after 0x")?,
            };
            let bytes = bytes.map(cell).transpose()?.map_or(Some(4), whole_number);
            Ok((address, size(bytes)?, operations(operation.map_or(Ok("read"), cell)?)?))
        }
    }
}
