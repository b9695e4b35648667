//! Arrays into MATLAB's version 7 file.

use std::io;
use std::path::Path;

use matrw::{MatFile, MatVariable, MatlabType, NumericArray};

use super::array::{ArrayValues, NamedArray};
use crate::arrays::mat::variables;
use crate::arrays::row_major_position;

/// The format counts an array's bytes in 32 bits, and MATLAB reads half of that. The rest is room
/// for the array's name and shape.
const MAX_DOUBLES: usize = (1 << 28) - 1024;

pub fn write(path: &Path, arrays: &[&NamedArray]) -> io::Result<()> {
    let mut file = MatFile::new();
    for array in arrays {
        file.insert(array.name, variable(array)?);
    }
    let path = path.to_str().ok_or_else(|| io::Error::other("a .mat file's path must be UTF-8"))?;
    matrw::save_matfile_v7(path, file, false).map_err(|it| io::Error::other(it.to_string()))?;
    // matrw drops the errors of its writes, so a full disk shows only in the file.
    if !names(path.as_ref()).is_ok_and(|names| names.len() == arrays.len()) {
        return Err(io::Error::other("it was cut short: is the disk full?"));
    }
    Ok(())
}

/// Every number becomes a double, since MATLAB rounds any arithmetic on integers.
fn variable(array: &NamedArray) -> io::Result<MatVariable> {
    let [rows, columns] = array.matrix_shape();
    let unfit = |problem| io::Error::other(format!("`{}` {problem}", array.name));
    let parts = if matches!(array.content, ArrayValues::Complex(_)) { 2 } else { 1 };
    if parts * rows * columns > MAX_DOUBLES {
        return Err(unfit("is too large for a .mat file: use .npz"));
    }
    let shape = if array.shape.len() > 2 { array.shape.clone() } else { vec![rows, columns] };
    let column_by_column = |value: &dyn Fn(usize) -> f64| {
        let values = (0..rows * columns).map(|stored| value(row_major_position(&shape, stored)));
        values.collect::<Vec<f64>>()
    };
    let (mut real, mut imaginary) = match &array.content {
        ArrayValues::Complex(values) => (
            column_by_column(&|at| values[at].re.into()),
            Some(column_by_column(&|at| values[at].im.into())),
        ),
        ArrayValues::Real(values) => (column_by_column(&|at| values[at]), None),
        ArrayValues::Whole(values) => (column_by_column(&|at| values[at] as f64), None),
        ArrayValues::Text(text) => return Ok(MatVariable::from(text.as_str())),
    };
    if let Some(imaginary) = &mut imaginary {
        store_alike(&mut real, imaginary);
    }
    let numbers = NumericArray::new(shape, MatlabType::F64(real), imaginary.map(MatlabType::F64));
    numbers.map(MatVariable::NumericArray).map_err(|_| unfit("does not fill its shape"))
}

/// matrw packs a part of whole numbers into integers, and takes both parts to be of one size. So
/// where only one is whole, its first value moves to the next double, far below single precision.
fn store_alike(real: &mut [f64], imaginary: &mut [f64]) {
    let is_whole = |part: &[f64]| part.iter().all(|value| value.fract() == 0.0);
    let whole = match (is_whole(real), is_whole(imaginary)) {
        (true, false) => real,
        (false, true) => imaginary,
        _ => return,
    };
    whole[0] = whole[0].next_up();
}

/// The names of the arrays of a file that [`write()`] wrote, if it is whole.
pub fn names(path: &Path) -> io::Result<Vec<String>> {
    let variables = variables(path)?;
    if variables.iter().any(|variable| variable.is_compressed || variable.name.is_empty()) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok(variables.into_iter().map(|variable| variable.name).collect())
}
