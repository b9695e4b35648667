//! Reading the files of one table of a study, and keeping what to say of them.

use std::path::Path;

use crate::input::{FileError, InputFile};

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

/// A load that is under way.
pub(crate) struct Load<'a> {
    /// The file at hand. Problems, notes and warnings are about it.
    pub input: InputFile<'a>,
    pub report: LoadReport,
    limit_bytes: f64,
    /// The parts of the summary, and the notes that the next one will carry.
    clauses: Vec<String>,
    notes: Vec<String>,
}

impl<'a> Load<'a> {
    /// Has `read` start at the file `name` in `folder`, and take at most `limit_bytes`.
    pub fn run<T>(
        folder: &'a Path,
        name: &'a Path,
        limit_bytes: f64,
        read: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<(T, LoadReport), FileError> {
        let mut load = Self {
            input: InputFile { folder, name },
            report: LoadReport::default(),
            limit_bytes,
            clauses: Vec::new(),
            notes: Vec::new(),
        };
        let content = read(&mut load);
        let content = content.map_err(|problem| FileError { path: load.input.path(), problem })?;
        load.report.summary = format!("Read {}.", load.clauses.join("; "));
        Ok((content, load.report))
    }

    /// Makes another file of the folder the one at hand.
    pub fn turn_to(&mut self, name: &'a Path) {
        self.input.name = name;
    }

    /// Tells of a `problem` that does not stop the load.
    pub fn warn(&mut self, problem: &str) {
        self.report.warnings.push(format!("{} {problem}", self.input.name.display()));
    }

    /// Tells what was chosen, passed over, left out or filled in.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Notes the `count` users or sweeps that have `nothing`. Along a trajectory they stay, as steps.
    pub fn note_unheard(&mut self, count: usize, noun: &str, nothing: &str, are_steps: bool) {
        if count > 0 && are_steps {
            self.note(format!("{} with {nothing}", counted(count, "step")));
        } else if count > 0 {
            self.note(format!("left out {} with {nothing}", counted(count, noun)));
        }
    }

    /// Adds "`what` from FILE (note; note)" to the summary.
    pub fn has_read(&mut self, what: &str) {
        let mut clause = format!("{what} from {}", self.input.name.display());
        if !self.notes.is_empty() {
            clause += &format!(" ({})", std::mem::take(&mut self.notes).join("; "));
        }
        self.clauses.push(clause);
    }

    /// Adds to the summary how many users train and test.
    pub fn has_split(&mut self, training: usize, test: usize) {
        self.clauses.push(format!("{training} train and {test} test"));
    }

    /// Counts a large allocation, and refuses one that would pass the limit.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), String> {
        let needed = self.report.held_bytes.saturating_add(bytes);
        if needed as f64 > self.limit_bytes {
            return Err(format!(
                "needs at least {:.3} GB and `memory_gb` is {}: raise it at the top of the study, \
                 or split the file",
                (needed as f64 / 1e6).ceil() / 1e3,
                self.limit_bytes / 1e9
            ));
        }
        self.report.held_bytes = needed;
        self.report.peak_bytes = self.report.peak_bytes.max(needed);
        Ok(())
    }

    /// Reserves `rows` vectors of `width` values of `T`.
    pub fn reserve_rows<T>(&mut self, rows: usize, width: usize) -> Result<(), String> {
        self.reserve(rows.saturating_mul(row_bytes::<T>(width)))
    }

    /// Says that all but `bytes` has been freed.
    pub fn release_to(&mut self, bytes: usize) {
        self.report.held_bytes = bytes;
    }
}

/// The size of a vector of `width` values.
pub(crate) fn row_bytes<T>(width: usize) -> usize {
    width.saturating_mul(size_of::<T>()).saturating_add(size_of::<Vec<T>>())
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
