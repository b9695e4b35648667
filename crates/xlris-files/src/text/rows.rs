//! A text file as rows of fields.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cell::{CellValue, complex};
use crate::input::InputFile;

/// The longest line of a text file, in bytes.
const MAX_LINE_BYTES: usize = 1 << 25;

/// The start of a file that decides its separator: enough to reach past any titles.
const SAMPLED_BYTES: u64 = 1 << 18;
const SAMPLED_ROWS: usize = 20;
/// Of two that score alike, the later wins.
const SEPARATORS: [u8; 5] = [b' ', b',', b'|', b'\t', b';'];

pub struct TextRow<'a> {
    /// Counted from 1, as an editor does.
    pub line: usize,
    /// Trimmed.
    pub fields: Vec<&'a str>,
    /// Whether it starts with `# `, which `fields` lacks. `numpy.savetxt` writes its header so.
    pub is_comment: bool,
}

impl TextRow<'_> {
    pub fn place(&self, column: usize) -> String {
        format!("row {}, column {}", self.line, column + 1)
    }

    pub fn is_empty(&self) -> bool {
        self.fields.iter().all(|field| field.is_empty())
    }
}

/// Visits every row but the blank lines.
pub fn for_each_row(
    input: InputFile,
    mut visit: impl FnMut(&TextRow) -> Result<(), String>,
) -> Result<(), String> {
    input.refuse_touchstone()?;
    let separator = separator(input)?;
    // With a last line end, the reader always stands on the line after its record.
    let mut reader = csv_reader(decoded(input)?.chain(&b"\n"[..]), separator);
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).map_err(|cause| cause.to_string())? {
        let line_breaks = record.as_slice().matches('\n').count();
        let line = (reader.position().line() as usize).saturating_sub(1 + line_breaks).max(1);
        if line_breaks > 0 && record.iter().any(|field| swallows_a_row(field, separator)) {
            return Err(format!("a quote near row {line} is not closed: close it, or remove it"));
        }
        let mut fields: Vec<&str> = record.iter().map(str::trim).collect();
        if separator == b' ' {
            fields.retain(|field| !field.is_empty());
        }
        let is_comment = match fields[..] {
            [] | [""] => continue,
            ["#", ..] if separator == b' ' => {
                fields.remove(0);
                true
            }
            [first, ..] if first.starts_with("# ") => {
                fields[0] = first[1..].trim_start();
                true
            }
            _ => false,
        };
        visit(&TextRow { line, fields, is_comment })?;
    }
    Ok(())
}

/// Whether a quoted field runs on over a line with several numbers.
fn swallows_a_row(field: &str, separator: u8) -> bool {
    field.lines().skip(1).any(|line| {
        let cells = line.split(char::from(separator)).map(|field| CellValue::parse(field.trim()));
        cells.filter(|cell| cell.is_number()).count() > 1
    })
}

fn csv_reader<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

/// The separator that turns most cells into numbers. Labels may hold any of the others.
fn separator(input: InputFile) -> Result<u8, String> {
    let mut start = Vec::new();
    decoded(input)?
        .take(SAMPLED_BYTES)
        .read_to_end(&mut start)
        .map_err(|cause| cause.to_string())?;
    if start.iter().filter(|&&byte| byte == 0).count() > 1 + start.len() / 1000 {
        return Err(
            "is not text, or is UTF-16 without a byte-order mark: save it as CSV in UTF-8, \
                    or as .npy, .npz or .mat"
                .to_owned(),
        );
    }
    let start = String::from_utf8_lossy(&start);
    let has_digit = |line: &&str| line.contains(|letter: char| letter.is_ascii_digit());
    let lines = start.lines().rev().filter(|line| !line.starts_with("# ")).filter(has_digit);
    let sample = lines.take(SAMPLED_ROWS).collect::<Vec<_>>().join("\n");
    let scores = SEPARATORS.into_iter().filter_map(|it| Some((it, score(&sample, it)?)));
    Ok(scores.max_by_key(|&(_, score)| score).map_or(b',', |(separator, _)| separator))
}

/// `None` if no cell is a number.
fn score(sample: &str, separator: u8) -> Option<i64> {
    let mut numbers = 0;
    let mut words = 0;
    for record in csv_reader(sample.as_bytes(), separator).records().flatten() {
        for field in record.iter().map(str::trim) {
            match CellValue::parse(field) {
                CellValue::Number(_) => numbers += 1,
                CellValue::Text if complex(field).is_some() => numbers += 1,
                CellValue::Text => words += 1,
                CellValue::Empty | CellValue::Missing => {}
            }
        }
    }
    (numbers > 0).then_some(2 * numbers - words)
}

fn decoded(input: InputFile) -> Result<impl Read, String> {
    let text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(input.open()?.0);
    Ok(LineFeeds { text, follows_return: false, line: 1, line_bytes: 0 })
}

/// Turns every line end into a line feed, the only one that `csv` counts, and limits the lines.
struct LineFeeds<R> {
    text: R,
    follows_return: bool,
    line: usize,
    line_bytes: usize,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(buffer)?;
            let mut kept = 0;
            for position in 0..count {
                let byte = buffer[position];
                let follows_return = std::mem::replace(&mut self.follows_return, byte == b'\r');
                match byte {
                    b'\n' if follows_return => continue,
                    b'\n' | b'\r' => {
                        buffer[kept] = b'\n';
                        self.line += 1;
                        self.line_bytes = 0;
                    }
                    _ => {
                        buffer[kept] = byte;
                        self.line_bytes += 1;
                    }
                }
                kept += 1;
            }
            if self.line_bytes > MAX_LINE_BYTES {
                return Err(io::Error::other(format!(
                    "row {} is longer than the limit of {MAX_LINE_BYTES} bytes: put codewords in \
                     rows",
                    self.line
                )));
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
