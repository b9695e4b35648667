//! The cache's scores, as one run reads and stores them.
//!
//! A score can always be made again, so no failure here ends a run. An entry takes too little work
//! to wait for another process, so it has no lock either.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use bincode::config;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::build_id::BUILD_ID;
use super::entry::{EntryKind, on_disk};
use super::folder::{Cache, write_whole};
use crate::{Error, Result};

/// Scores take at most one part in so many of the disk that would be free without them, which
/// leaves room for a run's own files.
const DISK_PARTS: u64 = 4;
/// Room is made for one part in so many of the limit at a time, since that lists all entries.
const ROOM_PARTS: u64 = 8;

pub(crate) struct ScoreStore {
    cache: Cache,
    /// Entries that were used since then are this run's, and never make room for others.
    opened: SystemTime,
    /// The bytes that may be stored before room is made again, or why nothing more is stored.
    room: Mutex<Result<u64, String>>,
}

impl ScoreStore {
    pub fn open(cache: &Cache) -> Self {
        let mut room = Ok(0);
        if BUILD_ID.is_none() && cache.score_limit_bytes > 0 {
            room = Err("this program has no build ID: link it with -Wl,--build-id".to_owned());
        }
        Self { cache: cache.clone(), opened: SystemTime::now(), room: Mutex::new(room) }
    }

    /// The entry of `key`, if it is there and whole.
    pub fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let file = File::open(self.cache.path(key, EntryKind::Scores)).ok()?;
        let mut bytes = Vec::with_capacity(file.metadata().ok()?.len().min(1 << 20) as usize);
        (&file).take(self.cache.score_limit_bytes).read_to_end(&mut bytes).ok()?;
        let (content, sum) = bytes.split_last_chunk()?;
        if *sum != checksum(key, content) {
            return None;
        }
        let _ = file.set_modified(SystemTime::now());
        Some(bincode::serde::decode_from_slice(content, config::standard()).ok()?.0)
    }

    /// Whether there is an entry of `key`, whole or not.
    pub fn contains(&self, key: &str) -> bool {
        self.cache.path(key, EntryKind::Scores).exists()
    }

    /// Fails unless all that was written has been stored.
    pub fn check(&self) -> Result<()> {
        let has_no_room = self.cache.score_limit_bytes == 0;
        match self.refusal().or(has_no_room.then(|| "they may take 0 GB there".to_owned())) {
            Some(cause) => {
                Err(Error::io("keep scores in", &self.cache.folder)(io::Error::other(cause)))
            }
            None => Ok(()),
        }
    }

    /// Stores an entry, unless the cache is full or has failed before.
    pub fn write(&self, key: &str, entry: &impl Serialize) {
        if self.cache.score_limit_bytes == 0 || self.refusal().is_some() {
            return;
        }
        if let Err(error) = self.try_write(key, entry) {
            *self.room.lock().unwrap_or_else(PoisonError::into_inner) = Err(error.to_string());
        }
    }

    /// Why scores are no longer stored.
    pub fn refusal(&self) -> Option<String> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner).clone().err()
    }

    fn try_write(&self, key: &str, entry: &impl Serialize) -> Result<()> {
        let path = self.cache.path(key, EntryKind::Scores);
        let failure = Error::io("write", &path);
        let mut bytes = bincode::serde::encode_to_vec(entry, config::standard())
            .map_err(|cause| failure(io::Error::other(cause)))?;
        bytes.extend(checksum(key, &bytes));
        let size = on_disk(bytes.len() as u64);
        if let Ok(room) = &mut *self.room.lock().unwrap_or_else(PoisonError::into_inner) {
            if *room < size {
                *room = self.make_room(size)?;
            }
            *room -= size;
        }
        write_whole(&path, |out| out.write_all(&bytes).map_err(&failure))
    }

    /// Removes the scores that were used longest ago, and gives the room: at least `size` bytes.
    fn make_room(&self, size: u64) -> Result<u64> {
        let folder = EntryKind::Scores.folder_in(&self.cache.folder);
        let failure = Error::io("store scores in", &folder);
        fs::create_dir_all(&folder).map_err(&failure)?;
        let entries = self.cache.entries(EntryKind::Scores)?;
        let mut held: u64 = entries.iter().map(|entry| entry.bytes).sum();
        let free = fs4::available_space(&folder).map_err(&failure)?;
        let limit = self.cache.score_limit_bytes.min(held.saturating_add(free) / DISK_PARTS);
        let wanted = size.max(limit / ROOM_PARTS);
        for entry in entries {
            if size > limit || held + wanted <= limit || entry.used >= self.opened {
                break;
            }
            entry.remove()?;
            held -= entry.bytes;
        }
        if held + size > limit {
            let cause = format!("they may take {:.3} GB there", limit as f64 / 1e9);
            return Err(failure(io::Error::other(cause)));
        }
        Ok(wanted.min(limit - held))
    }
}

/// It covers the key, so that a file under another entry's name counts as damaged.
fn checksum(key: &str, content: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(content);
    hasher.finalize().to_le_bytes()
}
