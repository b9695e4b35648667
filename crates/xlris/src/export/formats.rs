//! Arrays into .npz, .mat and .csv files.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use matrw::{MatFile, MatVariable, MatlabType, NumericArray};
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;

use super::{Array, Content};
use crate::output::replace;

/// Written first, so that an export can be told from a file that must not be replaced.
const MARKER: &str = "xlris_export";
/// A version 7 .mat file counts an array's bytes in 32 bits, and MATLAB reads half of that.
const MAX_MAT_VALUES: usize = (1 << 28) - 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Npz,
    Mat,
    Csv,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match path
            .extension()
            .map(|extension| extension.to_string_lossy().to_lowercase())
            .as_deref()
        {
            Some("npz") => Ok(Self::Npz),
            Some("mat") => Ok(Self::Mat),
            Some("csv") => Ok(Self::Csv),
            _ => bail!(
                "cannot tell the format of {}: end its name in .npz, .mat or .csv",
                path.display()
            ),
        }
    }

    /// An earlier export may be replaced, and nothing else.
    pub fn check_replaceable(self, path: &Path) -> Result<()> {
        let Ok(file) = File::open(path) else { return Ok(()) };
        let mut start = Vec::new();
        let read = if self == Self::Csv {
            BufReader::new(file.take(1 << 26)).read_until(b'\n', &mut start)
        } else {
            file.take(256).read_to_end(&mut start)
        };
        read.with_context(|| format!("cannot write {}", path.display()))?;
        ensure!(
            start.is_empty() || String::from_utf8_lossy(&start).contains(MARKER),
            "{} exists and is no export of xlris: move it, or give another --out",
            path.display()
        );
        Ok(())
    }

    pub fn write(self, path: &Path, arrays: &[Array]) -> Result<()> {
        let marker_first = || {
            arrays
                .iter()
                .filter(|array| array.name == MARKER)
                .chain(arrays.iter().filter(|array| array.name != MARKER))
        };
        replace(path, |partial| match self {
            Self::Npz => write_npz(partial, marker_first()),
            Self::Mat => write_mat(partial, marker_first()),
            Self::Csv => write_csv(partial, arrays),
        })
    }
}

fn write_npz<'a>(path: &Path, arrays: impl Iterator<Item = &'a Array>) -> Result<()> {
    fn npy<T: AutoSerialize>(out: impl Write, shape: &[u64], values: &[T]) -> std::io::Result<()> {
        let mut writer = WriteOptions::new().default_dtype().shape(shape).writer(out).begin_nd()?;
        values.iter().try_for_each(|value| writer.push(value))?;
        writer.finish()
    }
    let mut archive = zip::ZipWriter::new(BufWriter::new(File::create(path)?));
    for Array { name, shape, content } in arrays {
        archive.start_file(
            format!("{name}.npy"),
            SimpleFileOptions::default()
                .compression_method(zip::CompressionMethod::Stored)
                .large_file(true),
        )?;
        let (mut out, shape) = (
            BufWriter::new(&mut archive),
            shape.iter().map(|&size| size as u64).collect::<Vec<_>>(),
        );
        match content {
            Content::Complex(values) => npy(&mut out, &shape, values)?,
            Content::Real(values) => npy(&mut out, &shape, values)?,
            Content::Whole(values) => npy(&mut out, &shape, values)?,
            Content::Text(text) => {
                let dtype = npyz::DType::Plain(format!("<U{}", text.len()).parse()?);
                let mut writer = WriteOptions::<str>::new()
                    .dtype(dtype)
                    .shape(&[])
                    .writer(&mut out)
                    .begin_nd()?;
                writer.push(text)?;
                writer.finish()?;
            }
        }
        out.flush()?;
    }
    Ok(archive.finish()?.flush()?)
}

fn write_mat<'a>(path: &Path, arrays: impl Iterator<Item = &'a Array>) -> Result<()> {
    let mut file = MatFile::new();
    for Array { name, shape, content } in arrays {
        let (rows, columns) =
            (shape.first().copied().unwrap_or(1), shape.get(1).copied().unwrap_or(1));
        ensure!(
            rows * columns <= MAX_MAT_VALUES,
            "`{name}` is too large for a .mat file: use .npz"
        );
        // MATLAB stores a matrix column by column.
        let order =
            || (0..columns).flat_map(|column| (0..rows).map(move |row| row * columns + column));
        let (real, imaginary) = match content {
            Content::Complex(values) => (
                MatlabType::from(order().map(|at| values[at].re).collect::<Vec<_>>()),
                Some(order().map(|at| values[at].im).collect::<Vec<_>>().into()),
            ),
            Content::Real(values) => {
                (order().map(|at| values[at]).collect::<Vec<_>>().into(), None)
            }
            Content::Whole(values) => {
                (order().map(|at| values[at]).collect::<Vec<_>>().into(), None)
            }
            Content::Text(text) => {
                file.insert(name, MatVariable::from(text.as_str()));
                continue;
            }
        };
        file.insert(
            name,
            MatVariable::NumericArray(NumericArray::new(vec![rows, columns], real, imaginary)?),
        );
    }
    let path = path.to_str().context("a .mat file's path must be UTF-8")?;
    let count = file.iter().count();
    matrw::save_matfile_v7(path, file, false)?;
    // matrw drops the errors of its writes, so a full disk shows only in the file.
    ensure!(holds_arrays(path, count).unwrap_or(false), "it was cut short: is the disk full?");
    Ok(())
}

/// After a header of 128 bytes, each array of a .mat file starts with its type and its length.
fn holds_arrays(path: &str, count: usize) -> std::io::Result<bool> {
    let (mut file, mut end, mut length) = (File::open(path)?, 128, [0; 4]);
    for _ in 0..count {
        file.seek(SeekFrom::Start(end + 4))?;
        file.read_exact(&mut length)?;
        end += 8 + u64::from(u32::from_ne_bytes(length));
    }
    Ok(end == file.metadata()?.len())
}

/// A row for each codeword or user. What holds for all of them stands in the first.
fn write_csv(path: &Path, arrays: &[Array]) -> Result<()> {
    let (main, named) = (&arrays[0], |name: &str| arrays.iter().find(|array| array.name == name));
    let wholes = |name: &str| {
        named(name).and_then(|array| {
            if let Content::Whole(values) = &array.content { Some(values) } else { None }
        })
    };
    let suffixes: Vec<String> = match (
        wholes("probes").or(wholes("far_probes")),
        wholes("element_column").zip(wholes("element_row")),
    ) {
        (Some(probes), _) => probes.iter().map(|index| format!("w{index}")).collect(),
        (None, elements) => elements
            .into_iter()
            .flat_map(|(columns, rows)| columns.iter().zip(rows))
            .map(|(column, row)| format!("c{column}_r{row}"))
            .collect(),
    };
    let prefixes: &[&str] = match main.content {
        Content::Complex(_) => &["re", "im"],
        Content::Real(_) => &["phase"],
        _ => &["state"],
    };
    let beside: Vec<(&Array, &[&str])> =
        [("labels", &["label"][..]), ("positions", &["x_m", "y_m", "z_m"])]
            .into_iter()
            .filter_map(|(name, columns)| Some((named(name)?, columns)))
            .collect();
    let constants: Vec<&Array> = arrays.iter().filter(|array| array.shape.is_empty()).collect();

    let mut writer = csv::Writer::from_path(path)?;
    let leading = ["index"]
        .into_iter()
        .chain(beside.iter().flat_map(|(_, columns)| columns.iter().copied()))
        .map(str::to_owned);
    let values = suffixes
        .iter()
        .flat_map(|suffix| prefixes.iter().map(move |prefix| format!("{prefix}_{suffix}")));
    writer.write_record(
        leading.chain(values).chain(constants.iter().map(|array| array.name.to_owned())),
    )?;
    for row in 0..main.shape[0] {
        let own = beside
            .iter()
            .map(|(array, _)| *array)
            .chain([main])
            .flat_map(|array| fields(array, row));
        let shared = constants
            .iter()
            .map(|array| if row == 0 { fields(array, 0).concat() } else { String::new() });
        writer.write_record([row.to_string()].into_iter().chain(own).chain(shared))?;
    }
    Ok(writer.flush()?)
}

fn fields(array: &Array, row: usize) -> Vec<String> {
    let width = array.shape.get(1).copied().unwrap_or(1);
    let range = row * width..(row + 1) * width;
    match &array.content {
        Content::Complex(values) => values[range]
            .iter()
            .flat_map(|value| [value.re.to_string(), value.im.to_string()])
            .collect(),
        Content::Real(values) => values[range].iter().map(f64::to_string).collect(),
        Content::Whole(values) => values[range].iter().map(i64::to_string).collect(),
        Content::Text(text) => vec![text.clone()],
    }
}
