//! Arrays on their way to numpy and back.

use numpy::ndarray::Dimension;
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use xlris::export::{ArrayValues, NamedArray};

use crate::error::Error;

/// The values, last axis fastest. They are copied, since Python may change them while Rust works.
pub fn values<T: Element + Copy, D: Dimension>(array: &PyReadonlyArray<T, D>) -> PyResult<Vec<T>> {
    // `as_slice` takes Fortran's order too.
    if !array.is_c_contiguous() {
        return Err(Error::new_err("an array is not in C order"));
    }
    Ok(array.as_slice()?.to_vec())
}

/// Hands `values` to numpy without a copy.
pub fn shaped<'py, T: Element>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    Ok(PyArray1::from_vec(py, values).reshape(shape)?.into_any())
}

/// An export's arrays by name, without its texts and single numbers.
pub fn by_name(py: Python<'_>, arrays: Vec<NamedArray>) -> PyResult<Bound<'_, PyDict>> {
    let named = PyDict::new(py);
    for NamedArray { name, shape, content } in arrays {
        let array = match content {
            _ if shape.is_empty() => continue,
            ArrayValues::Text(_) => continue,
            ArrayValues::Complex(values) => shaped(py, values, &shape)?,
            ArrayValues::Real(values) => shaped(py, values, &shape)?,
            ArrayValues::Whole(values) => shaped(py, values, &shape)?,
        };
        named.set_item(name, array)?;
    }
    Ok(named)
}
