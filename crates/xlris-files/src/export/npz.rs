//! Arrays into numpy's archive.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::array::{ArrayValues, NamedArray};

pub fn write(path: &Path, arrays: &[&NamedArray]) -> io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(File::create(path)?));
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for NamedArray { name, shape, content } in arrays {
        archive.start_file(format!("{name}.npy"), options)?;
        let mut out = BufWriter::new(&mut archive);
        match content {
            ArrayValues::Complex(values) => write_numbers(&mut out, shape, values)?,
            ArrayValues::Real(values) => write_numbers(&mut out, shape, values)?,
            ArrayValues::Whole(values) => write_numbers(&mut out, shape, values)?,
            ArrayValues::Text(text) => write_text(&mut out, text)?,
        }
        out.flush()?;
    }
    archive.finish()?.flush()
}

/// The names of an archive's arrays.
pub fn names(path: &Path) -> io::Result<Vec<String>> {
    let archive = ZipArchive::new(File::open(path)?)?;
    let entries = archive.file_names().flatten();
    Ok(entries.map(|entry| entry.trim_end_matches(".npy").to_owned()).collect())
}

fn write_numbers<T: AutoSerialize>(
    out: impl Write,
    shape: &[usize],
    values: &[T],
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(out).begin_nd()?;
    for value in values {
        writer.push(value)?;
    }
    writer.finish()
}

fn write_text(out: impl Write, text: &str) -> io::Result<()> {
    let dtype = DType::Plain(format!("<U{}", text.len()).parse().map_err(io::Error::other)?);
    let mut writer = WriteOptions::<str>::new().dtype(dtype).shape(&[]).writer(out).begin_nd()?;
    writer.push(text)?;
    writer.finish()
}
