//! A document's file as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The largest study file, or file of a map, in bytes.
pub const MAX_STUDY_BYTES: usize = 1 << 18;

/// The whole text, or of a file past the limit enough to see that it is.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    // UTF-16 takes two bytes a letter, after its mark.
    let most_bytes = 2 * MAX_STUDY_BYTES as u64 + 4;
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
