//! The small dense systems of the bounds and the precoders, in double precision.

use faer::linalg::solvers::Llt;
use faer::{Mat, Side};
use num_complex::Complex64;
use xlris_base::{Matrix, widen};

/// Every system is loaded with at least this share of its trace, so that none is singular.
const LEAST_LOAD: f64 = 1e-13;

pub(crate) fn widened(matrix: &Matrix) -> Mat<Complex64> {
    Mat::from_fn(matrix.height(), matrix.width(), |row, column| widen(matrix.row(row)[column]))
}

pub(crate) fn trace(matrix: &Mat<Complex64>) -> f64 {
    (0..matrix.nrows()).map(|index| matrix[(index, index)].re).sum()
}

/// The Cholesky factor of A + `load`·I, for a finite Hermitian A without negative eigenvalues.
pub(crate) fn cholesky(mut gram: Mat<Complex64>, load: f64) -> Llt<Complex64> {
    let load = load.max(LEAST_LOAD * trace(&gram)).max(1e-100);
    for index in 0..gram.nrows() {
        gram[(index, index)] += load;
    }
    gram.llt(Side::Lower).expect("a loaded Gram matrix is positive definite")
}
