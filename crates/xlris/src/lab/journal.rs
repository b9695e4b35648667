//! A file of lines under a title, which one command at a time adds its readings to.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::output::{make_folder_of, open_to_lock};

/// Of a file that may be of any kind, no more is read than the title's length and this.
const SPARE_BYTES: u64 = 256;

pub(super) struct Journal {
    /// Locked, and so never renamed. Windows lets no other handle use a locked file, and can
    /// neither lock nor shorten one that is open only to append.
    file: File,
    path: PathBuf,
    title: String,
    /// What the file began with when it was opened.
    pub first_line: String,
    /// The bytes of the lines that count. Whatever follows them is written over.
    length: u64,
}

impl Journal {
    /// Opens or makes the file for `xlris COMMAND`, and keeps every other out of it.
    pub fn open(path: &Path, command: &str, title: String) -> Result<Self> {
        let name = path.display();
        let file = make_folder_of(path)
            .and_then(|_| open_to_lock(path))
            .with_context(|| format!("cannot write {name}"))?;
        ensure!(file.metadata()?.is_file(), "{name} is no file: give another --out");
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(
                "another `xlris {command}` is adding to {name}: wait for it, or give another --out"
            ),
            Err(cause) => bail!("cannot lock {name}: {cause}; write onto a local disk"),
        }
        let mut line = Vec::new();
        BufReader::new((&file).take(title.len() as u64 + SPARE_BYTES))
            .read_until(b'\n', &mut line)
            .with_context(|| format!("cannot read {name}"))?;
        let first_line = String::from_utf8_lossy(&line).into_owned();
        Ok(Self { file, path: path.to_owned(), title, first_line, length: 0 })
    }

    /// Whether it holds something, and not under its title.
    pub fn is_foreign(&self) -> bool {
        !self.first_line.is_empty() && self.first_line != self.title
    }

    /// Visits each whole line below the title. Says whether a last one lacks its end, as a torn write does.
    pub fn read(&mut self, mut visit: impl FnMut(&str) -> Result<()>) -> Result<bool> {
        if self.first_line != self.title {
            return Ok(false);
        }
        let name = self.path.display();
        let mut reader = BufReader::new(&self.file);
        self.length = reader.seek(SeekFrom::Start(self.title.len() as u64))?;
        let mut line = Vec::new();
        for number in 2.. {
            line.clear();
            reader.read_until(b'\n', &mut line).with_context(|| format!("cannot read {name}"))?;
            if !line.ends_with(b"\n") {
                break;
            }
            visit(String::from_utf8_lossy(&line).trim_end()).with_context(|| {
                format!("line {number} of {name} is damaged, so mend it or move the file")
            })?;
            self.length += line.len() as u64;
        }
        Ok(!line.is_empty())
    }

    /// Writes whole lines after those that count, or else after the title.
    pub fn append(&mut self, lines: &str) -> Result<()> {
        let text = if self.length == 0 { &(self.title.clone() + lines) } else { lines };
        let mut write = || {
            self.file.set_len(self.length)?;
            self.file.seek(SeekFrom::Start(self.length))?;
            self.file.write_all(text.as_bytes())
        };
        if let Err(cause) = write() {
            // A full disk leaves no part of a line behind.
            let _ = self.file.set_len(self.length);
            bail!("cannot write {}: {cause}", self.path.display());
        }
        self.length += text.len() as u64;
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
