//! What a load read, and the memory that it took.

use crate::input::InputFile;

/// What a load read, and the memory that it took.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadReport {
    /// One sentence for the user: the counts, and all that was passed over, left out or filled in.
    pub summary: String,
    /// A sentence for each thing that the file holds and the study does not seem to expect.
    pub warnings: Vec<String>,
    /// What a codebook's file calls its codewords, if it names them.
    pub codeword_names: Vec<String>,
    /// The bytes that the result holds.
    pub held_bytes: usize,
    /// The most bytes that the load held at once, the result included.
    pub peak_bytes: usize,
}

impl LoadReport {
    /// Of a small file that gave `what`, in so many `bytes`.
    pub(crate) fn of(what: &str, input: InputFile, bytes: usize) -> Self {
        let summary = format!("Read {}.", clause(what, input, &[]));
        Self { summary, held_bytes: bytes, peak_bytes: bytes, ..Self::default() }
    }
}

/// Counts a load's large allocations, and refuses one that would pass the limit.
pub(crate) struct MemoryBudget {
    limit_bytes: f64,
    held_bytes: usize,
    peak_bytes: usize,
}

impl MemoryBudget {
    pub fn new(limit_bytes: f64) -> Self {
        Self { limit_bytes, held_bytes: 0, peak_bytes: 0 }
    }

    pub fn reserve(&mut self, bytes: usize) -> Result<(), String> {
        let needed = self.held_bytes.saturating_add(bytes);
        if needed as f64 > self.limit_bytes {
            return Err(format!(
                "needs at least {:.3} GB and `memory_gb` is {}: raise it at the top of the study, \
                 or split the file",
                (needed as f64 / 1e6).ceil() / 1e3,
                self.limit_bytes / 1e9
            ));
        }
        self.held_bytes = needed;
        self.peak_bytes = self.peak_bytes.max(needed);
        Ok(())
    }

    /// Reserves `rows` vectors of `width` values of `T`.
    pub fn reserve_rows<T>(&mut self, rows: usize, width: usize) -> Result<(), String> {
        self.reserve(rows.saturating_mul(row_bytes::<T>(width)))
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Says that all but `bytes` has been freed.
    pub fn release_to(&mut self, bytes: usize) {
        self.held_bytes = bytes;
    }

    pub fn report(&self, clauses: &[String]) -> LoadReport {
        LoadReport {
            summary: format!("Read {}.", clauses.join("; ")),
            held_bytes: self.held_bytes,
            peak_bytes: self.peak_bytes,
            ..LoadReport::default()
        }
    }
}

/// The size of a vector of `width` values.
pub(crate) fn row_bytes<T>(width: usize) -> usize {
    width.saturating_mul(size_of::<T>()).saturating_add(size_of::<Vec<T>>())
}

/// "`what` from FILE (note; note)".
pub(crate) fn clause(what: &str, input: InputFile, notes: &[String]) -> String {
    let name = input.name.display();
    if notes.is_empty() {
        format!("{what} from {name}")
    } else {
        format!("{what} from {name} ({})", notes.join("; "))
    }
}

/// "1 sweep", or "3 sweeps".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

/// A cell's text in backticks, short and on one line.
pub(crate) fn quoted(text: &str) -> String {
    const LETTERS_SHOWN: usize = 40;
    let shown: String =
        text.chars().filter(|letter| !letter.is_control()).take(LETTERS_SHOWN).collect();
    format!("`{shown}`")
}
