//! Matrices in numpy's .npy and .npz files.

use std::io::{BufReader, Read};
use std::path::Path;

use npyz::{DType, NpyFile, Order, TypeChar};
use num_complex::{Complex32, Complex64};

use super::{MAX_FILE_BYTES, open};

/// A matrix, row by row. Axes after the first are flattened, the last fastest.
pub(super) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<Complex64>,
    pub is_complex: bool,
}

impl Array {
    pub fn width(&self) -> usize {
        self.values.len() / self.shape[0]
    }
}

pub(super) fn is_numpy(path: &Path) -> bool {
    has_extension(path, "npy") || has_extension(path, "npz")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Reads a .npy file, or from a .npz file the array `name` or else its only one.
pub(super) fn read(path: &Path, name: &str) -> Result<Array, String> {
    let array = if has_extension(path, "npz") {
        from_archive(path, name, true)
    } else {
        parse(BufReader::new(open(path)?))
    }?;
    if array.shape.len() < 2 {
        return Err(format!("has the shape {:?}: save a matrix", array.shape));
    }
    Ok(array)
}

/// The real values of the array `name`, if the file is an archive that has it. There is at least one.
pub(super) fn beside(path: &Path, name: &str) -> Option<Vec<f64>> {
    Some(from_archive(path, name, false).ok()?.values.iter().map(|value| value.re).collect())
}

fn from_archive(path: &Path, name: &str, or_only: bool) -> Result<Array, String> {
    let file = BufReader::new(open(path)?);
    let unreadable = |cause| format!("is not a whole .npz file: {cause}");
    let mut archive = zip::ZipArchive::new(file).map_err(unreadable)?;
    let only = (or_only && archive.len() == 1).then_some(0);
    let Some(index) = archive.index_for_name(&format!("{name}.npy")).or(only) else {
        return Err(format!("has no array `{name}`: save it under that name, or alone"));
    };
    parse(BufReader::new(archive.by_index(index).map_err(unreadable)?))
}

fn parse(reader: impl Read) -> Result<Array, String> {
    let file = NpyFile::new(reader.take(MAX_FILE_BYTES))
        .map_err(|cause| format!("is not a numpy array: {cause}"))?;
    let (shape, order) =
        (file.shape().iter().map(|&size| size as usize).collect::<Vec<_>>(), file.order());
    let count = shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
    if count == 0 {
        return Err(format!(
            "has the shape {shape:?}: save a matrix with at least one row and one column"
        ));
    }
    if count as u64 > MAX_FILE_BYTES / 16 {
        return Err(format!(
            "has the shape {shape:?} and the limit is {} values: split it",
            MAX_FILE_BYTES / 16
        ));
    }
    let kind = match file.dtype() {
        DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
        _ => None,
    };
    let real = |value: f64| Complex64::from(value);
    let mut values = match kind {
        Some((TypeChar::Complex, 16)) => collect(file, |value: Complex64| value),
        Some((TypeChar::Complex, 8)) => {
            collect(file, |value: Complex32| Complex64::new(value.re.into(), value.im.into()))
        }
        Some((TypeChar::Float, 8)) => collect(file, real),
        Some((TypeChar::Float, 4)) => collect(file, |value: f32| real(value.into())),
        Some((TypeChar::Int, 8)) => collect(file, |value: i64| real(value as f64)),
        Some((TypeChar::Int, 4)) => collect(file, |value: i32| real(value.into())),
        Some((TypeChar::Int, 2)) => collect(file, |value: i16| real(value.into())),
        Some((TypeChar::Int, 1)) => collect(file, |value: i8| real(value.into())),
        _ => Err(format!(
            "holds values of type {}: save it as float64 or complex64",
            file.dtype().descr()
        )),
    }?;
    if order == Order::Fortran {
        values = (0..count).map(|position| values[fortran_position(&shape, position)]).collect();
    }
    Ok(Array { shape, values, is_complex: matches!(kind, Some((TypeChar::Complex, _))) })
}

/// Grows with the data that is really there, whatever the header promises.
fn collect<T: npyz::Deserialize>(
    file: NpyFile<impl Read>,
    widen: impl Fn(T) -> Complex64,
) -> Result<Vec<Complex64>, String> {
    let values = file.data::<T>().map_err(|cause| cause.to_string())?;
    values
        .map(|value| value.map(&widen).map_err(|cause| format!("is cut short or damaged: {cause}")))
        .collect()
}

fn fortran_position(shape: &[usize], mut position: usize) -> usize {
    shape.iter().rev().fold(0, |fortran, size| {
        let index = position % size;
        position /= size;
        fortran * size + index
    })
}
