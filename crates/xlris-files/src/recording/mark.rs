//! The first cell of a recording that xlris makes.

use xlris_codebook::Codebook;

use crate::input::InputFile;

const MARK: &str = "xlris sweeps 1 of codebook";
/// Enough for the mark, after a byte-order mark and a quote.
const MARKED_BYTES: u64 = 100;

/// The first cell of a recording that xlris makes: its format, and a checksum of three codewords if
/// they are known.
pub fn codebook_mark(book: Option<&Codebook>) -> String {
    let mut checksum = crc32fast::Hasher::new();
    if let Some(book) = book {
        for index in [0, book.len() / 3, book.len() - 1] {
            for phase in book.beam(index as u32).phases() {
                let centiradians = (phase * 100.0) as u32;
                checksum.update(&centiradians.to_le_bytes());
            }
        }
    }
    format!("{MARK} {:08x} in dBm", checksum.finalize())
}

/// The mark of a file that xlris recorded with a codebook that it knew.
pub fn stated_mark(input: InputFile) -> Option<String> {
    let start = first_cell(input);
    let unknown = codebook_mark(None);
    let mark = start[start.find(MARK)?..].get(..unknown.len())?;
    (mark != unknown).then(|| mark.to_owned())
}

pub fn is_marked(input: InputFile) -> bool {
    first_cell(input).contains(MARK)
}

fn first_cell(input: InputFile) -> String {
    String::from_utf8_lossy(&input.start(MARKED_BYTES).unwrap_or_default()).into_owned()
}
