//! Datasets on disk. They are read a sample at a time, so their size costs no memory.
//!
//! A file is the 8 bytes `XLRISDAT`, the format's version, a [`Header`], the [`Sample`]s, and a
//! CRC-32 of all that. Values are bincode with fixed-width little-endian integers, so all samples
//! have one size.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use bincode::config::{self, Config};
use serde::{Deserialize, Serialize};
use xlris_sim::Noise;

use crate::sample::Sample;

const MAGIC: [u8; 8] = *b"XLRISDAT";
const VERSION: u32 = 1;
/// A sample's label, and the lengths of its readings and gains.
const SAMPLE_HEAD_BYTES: usize = 20;

/// The limit turns a corrupt length into an error, where it would otherwise be an allocation.
fn encoding() -> impl Config {
    config::standard().with_fixed_int_encoding().with_limit::<{ 1 << 26 }>()
}

/// What a dataset holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The scenario, seed and probes that made it, as JSON.
    pub description: String,
    /// The number of samples.
    pub samples: usize,
    /// The probes in each. Over a band, each has a reading on each of the [`Noise::tones`].
    pub probes: usize,
    /// The gains in each.
    pub gains: usize,
    /// How to make a sample noisy.
    pub noise: Noise,
}

impl Header {
    /// The readings in each sample.
    pub fn readings(&self) -> usize {
        self.probes.saturating_mul(self.noise.tones())
    }

    /// The size of one sample, in bytes.
    pub fn sample_bytes(&self) -> u64 {
        (self.readings() as u64)
            .saturating_mul(8)
            .saturating_add(self.gains as u64)
            .saturating_add(SAMPLE_HEAD_BYTES as u64)
    }
}

/// Writes a dataset as its samples come.
pub struct DatasetWriter<W> {
    out: W,
    checksum: crc32fast::Hasher,
}

impl<W: Write> DatasetWriter<W> {
    /// Starts a file.
    pub fn new(out: W, header: &Header) -> io::Result<Self> {
        let mut writer = Self { out, checksum: crc32fast::Hasher::new() };
        writer.write(&encoded(&(MAGIC, VERSION, header))?)?;
        Ok(writer)
    }

    /// Appends a sample of the header's size.
    pub fn push(&mut self, sample: &Sample) -> io::Result<()> {
        self.write(&sample_bytes(sample)?)
    }

    /// Ends the file with its checksum.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.checksum.finalize().to_le_bytes())?;
        self.out.flush()
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.out.write_all(bytes)
    }
}

fn encoded(value: &impl Serialize) -> io::Result<Vec<u8>> {
    bincode::serde::encode_to_vec(value, encoding()).map_err(io::Error::other)
}

/// Into room of the right size, which is quicker than into a vector that grows.
fn sample_bytes(sample: &Sample) -> io::Result<Vec<u8>> {
    let mut bytes =
        vec![0; SAMPLE_HEAD_BYTES + size_of_val(&*sample.readings) + sample.gains.len()];
    bincode::serde::encode_into_slice(sample, &mut bytes, encoding()).map_err(io::Error::other)?;
    Ok(bytes)
}

/// A checked dataset file.
#[derive(Debug)]
pub struct Dataset {
    header: Header,
    file: Mutex<File>,
    first_sample: u64,
}

impl Dataset {
    /// Opens a file and checks all of it. A damaged one gives [`io::ErrorKind::InvalidData`].
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut reader = BufReader::new(File::open(path)?);
        let opening: ([u8; 8], u32) =
            bincode::serde::decode_from_std_read(&mut reader, encoding()).map_err(damaged)?;
        if opening != (MAGIC, VERSION) {
            return Err(damaged(format!("it is not an xlris dataset of version {VERSION}")));
        }
        let header: Header =
            bincode::serde::decode_from_std_read(&mut reader, encoding()).map_err(damaged)?;
        let first_sample = reader.stream_position()?;
        let body = header
            .sample_bytes()
            .saturating_mul(header.samples as u64)
            .saturating_add(first_sample);
        let mut file = reader.into_inner();
        if file.metadata()?.len() != body.saturating_add(4) {
            return Err(damaged("its length is not what its header says"));
        }
        file.rewind()?;
        let mut checksum = crc32fast::Hasher::new();
        let mut buffer = vec![0; 1 << 20];
        for start in (0..body).step_by(buffer.len()) {
            let part = &mut buffer[..(body - start).min(1 << 20) as usize];
            file.read_exact(part)?;
            checksum.update(part);
        }
        file.read_exact(&mut buffer[..4])?;
        if buffer[..4] != checksum.finalize().to_le_bytes() {
            return Err(damaged("its checksum does not match"));
        }
        Ok(Self { header, file: Mutex::new(file), first_sample })
    }

    /// What it holds.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Reads sample `index`.
    pub fn sample(&self, index: usize) -> io::Result<Sample> {
        if index >= self.header.samples {
            let problem = format!("the dataset has no sample {index}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        let mut bytes = vec![0; self.header.sample_bytes() as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.first_sample + index as u64 * self.header.sample_bytes()))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        let (sample, _): (Sample, _) =
            bincode::serde::decode_from_slice(&bytes, encoding()).map_err(damaged)?;
        if sample.readings.len() != self.header.readings()
            || sample.gains.len() != self.header.gains
        {
            return Err(damaged(format!("its sample {index} is not of the header's size")));
        }
        Ok(sample)
    }
}

fn damaged(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
