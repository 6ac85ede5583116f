//! Finds the separator, the header and the rows of data among a file's lines.

use super::{Line, number};
use crate::units::Unit;
use socsweep_model::error::excerpt;
use socsweep_model::{Invalid, Result, limits};

/// The header must be among this many lines that are not empty.
const HEADER_WINDOW: usize = 200;
const SUMMARY_WORDS: [&str; 6] = ["total", "totals", "sum", "average", "mean", "grand total"];

impl Line {
    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn has_number(&self) -> bool {
        self.filled().any(|cell| number::read(cell).is_some())
    }

    fn is_units(&self) -> bool {
        let unit = |cell: &String| Unit::named(cell.trim_matches(['(', ')', '[', ']']));
        self.filled().any(|cell| unit(cell).is_some()) && self.filled().all(|cell| unit(cell).is_some() || cell == "-")
    }

    fn is_remark(&self) -> bool {
        self.cells
            .first()
            .is_some_and(|cell| cell.starts_with('#') && !number::is_missing(cell) || cell.starts_with("//"))
    }

    /// The rule under a Markdown or plain-text header.
    fn is_rule(&self) -> bool {
        self.filled().all(|cell| cell.len() > 2 && cell.chars().all(|c| "-=:+".contains(c)))
    }
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let line = move |record: csv::StringRecord| {
        let tidy = |cell: &str| {
            let cell = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
            // Quotes after a space are not seen as quotes by the reader.
            cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).to_string()
        };
        let cells = record.iter().filter(|cell| separator != b' ' || !cell.is_empty()).take(4 * limits::COLUMNS + 1);
        // The reader's position is before any empty lines that it skipped.
        let (line, byte) = record.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        let skipped = text.as_bytes()[byte.min(text.len())..].iter().take_while(|&&byte| byte == b'\n').count();
        Line { number: line + skipped, cells: cells.map(tidy).collect() }
    };
    reader.into_records().flatten().map(line).filter(|line| !line.is_rule())
}

/// The widest line of text alone that comes before the numbers, so that titles above it are passed over.
fn find_header(lines: &[Line]) -> Option<usize> {
    let window = &lines[..lines.len().min(HEADER_WINDOW)];
    let last_numbers = window.iter().rposition(Line::has_number).unwrap_or(window.len());
    let width =
        |line: &Line| if line.has_number() { 0 } else { 2 * line.filled().count() - usize::from(line.is_remark()) };
    let widest = window[..last_numbers].iter().map(width).max().filter(|&widest| widest > 0)?;
    let first = window.iter().position(|line| width(line) == widest)?;
    // In a narrow table, a title can be as wide as the header under it.
    let is_rival =
        |line: &&Line| width(line) == widest && !line.is_units() && !line.filled().any(|cell| number::is_missing(cell));
    Some(
        first
            + if widest <= 6 && last_numbers < window.len() {
                window[first + 1..].iter().take_while(is_rival).count()
            } else {
                0
            },
    )
}

/// Splits the text with the separator under which its rows best match its header.
pub fn split(text: &str) -> Result<(u8, Vec<Line>)> {
    let score = |separator: &u8| {
        let lines: Vec<Line> = lines(text, *separator).take(2 * HEADER_WINDOW).collect();
        let Some(at) = find_header(&lines) else { return (false, 0, 0) };
        let (header, body) = (&lines[at], &lines[at + 1..]);
        let matching = body.iter().filter(|line| line.cells.len() == header.cells.len()).count();
        let percent = 100 * (matching + 1) / (body.len() + 1);
        // Spaces separate only where nothing else does, and then every row must agree.
        let is_table = header.filled().count() > 1 && (*separator != b' ' || percent > 90);
        (is_table, if *separator == b' ' { percent / 2 } else { percent }, header.filled().count())
    };
    let declared = text.lines().next().and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next());
    let separator = declared.or_else(|| b" |\t;,".iter().copied().max_by_key(score)).unwrap_or(b',');
    let is_declaration = |line: &Line| declared.is_some() && line.number == 1;
    let all: Vec<Line> =
        lines(text, separator).filter(|line| !is_declaration(line)).take(limits::LISTED_VALUES + 1000).collect();
    // An unclosed quote swallows the rest of the file into one cell.
    match all
        .last()
        .filter(|line| line.cells.last().is_some_and(|cell| cell.contains('\n')) && text.matches('"').count() % 2 == 1)
    {
        Some(line) => Err(Invalid::new(format!("line {}", line.number), "a quotation mark is not closed")),
        None => Ok((separator, all)),
    }
}

/// The titles of the columns and the lines of data, each with a cell for every title.
pub fn header_and_body(mut lines: Vec<Line>, notes: &mut Vec<String>) -> Result<(Vec<String>, Vec<Line>)> {
    lines.retain(|line| line.filled().next().is_some());
    let missing =
        if lines.is_empty() { "is empty" } else { "has no header: no line of column names comes before the numbers" };
    let at = find_header(&lines).ok_or_else(|| Invalid::new("", missing))?;
    let header = lines[at].clone();
    if header.filled().count() > 2 * limits::COLUMNS {
        return Err(Invalid::new("header", format!("has more than {} columns", 2 * limits::COLUMNS)));
    }
    if at > 0 {
        notes.push(format!("took line {} as the header and skipped what is above it", header.number));
    }
    let mut titles = header.cells.clone();
    titles[0] = titles[0].trim_start_matches(['#', ' ']).into();
    let mut rest = lines.split_off(at + 1).into_iter().peekable();
    if let Some(units) = rest.next_if(Line::is_units) {
        for (title, unit) in titles.iter_mut().zip(units.cells).filter(|(_, unit)| !unit.is_empty() && unit != "-") {
            *title = format!("{title} ({})", unit.trim_matches(['(', ')', '[', ']']));
        }
    }
    let (rest, width) = (rest.collect::<Vec<Line>>(), header.filled().count());
    let last_data = rest.iter().rposition(|line| line.has_number() && line.filled().count() > 1);
    let last_title = titles.iter().rposition(|title| !title.is_empty()).unwrap_or(0);
    let mut body = Vec::new();
    for (at, mut line) in rest.into_iter().enumerate() {
        let first = line.filled().next().cloned().unwrap_or_default();
        let is_footer = width > 1
            && last_data.is_some_and(|last| at > last)
            && !line.has_number()
            && 2 * line.filled().count() <= width;
        let is_summary =
            last_data == Some(at) && SUMMARY_WORDS.contains(&first.trim_end_matches(':').to_lowercase().as_str());
        let is_remark = line.is_remark() && (!line.has_number() || line.filled().count() < width);
        if is_remark || is_footer || is_summary || line.cells == header.cells {
            notes.push(format!("skipped line {}: `{}`", line.number, excerpt(&first)));
        } else if line.cells.iter().skip(last_title + 1).any(|cell| !cell.is_empty()) {
            let message = format!(
                "has more cells than the header's {}; a number with a comma may lack its quotes",
                last_title + 1
            );
            return Err(Invalid::new(format!("line {}", line.number), message));
        } else {
            line.cells.resize(titles.len(), String::new());
            body.push(line);
        }
    }
    Ok((titles, body))
}
