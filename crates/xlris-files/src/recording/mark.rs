//! The first cell of a recording that xlris makes.

use std::io::Read;

use xlris_codebook::Codebook;

use crate::input::Input;

pub const MARK: &str = "xlris sweeps 1 of codebook";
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

/// Whether a file's mark names a codebook, and another than `book`.
pub fn marks_another_codebook(input: Input, book: &Codebook) -> bool {
    let Ok((reader, _)) = input.open() else { return false };
    let mut start = Vec::new();
    if reader.take(MARKED_BYTES).read_to_end(&mut start).is_err() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    start.contains(MARK)
        && !start.contains(&codebook_mark(Some(book)))
        && !start.contains(&codebook_mark(None))
}
