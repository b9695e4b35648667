//! Where a path comes from.

use xlris_geometry::Point;

/// A symmetric matrix over a source's three coordinates.
pub(crate) type Covariance = [[f64; 3]; 3];

/// The centre of a spherical wave, in the coordinates that its phase over a surface is nearly linear in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Source {
    /// θ = (u, v, κ) = (x/r, z/r, λ/r).
    pub coordinates: [f64; 3],
    /// Whether y is below 0. Only elements that are not in one plane can tell.
    pub is_behind: bool,
}

impl Source {
    /// The source at a point that is given in wavelengths.
    pub fn at(point: Point) -> Self {
        let nearness = point.norm().max(f64::MIN_POSITIVE).recip();
        let coordinates = [point.x * nearness, point.z * nearness, nearness];
        Self { coordinates, is_behind: point.y < 0.0 }
    }

    /// The unit vector towards it.
    pub fn direction(&self) -> Point {
        let [u, v, _] = self.coordinates;
        let depth = (1.0 - u * u - v * v).max(0.0).sqrt();
        Point::new(u, if self.is_behind { -depth } else { depth }, v)
    }

    /// Where it is, in wavelengths.
    pub fn point(&self) -> Point {
        self.direction() * self.coordinates[2].recip()
    }

    /// The mean squared phase to a source that is close, where a unit of each coordinate makes `scales`.
    pub fn squared_phase_to(&self, other: &Self, scales: [f64; 3]) -> f64 {
        let phases = self.offset_from(other).into_iter().zip(scales);
        phases.map(|(offset, scale)| (offset * scale).powi(2)).sum()
    }

    /// Its coordinates less another's.
    pub fn offset_from(&self, other: &Self) -> [f64; 3] {
        std::array::from_fn(|axis| self.coordinates[axis] - other.coordinates[axis])
    }
}

/// sum += weight · offset · offsetᵀ.
pub(crate) fn add_outer<const N: usize>(sum: &mut [[f64; N]; N], weight: f64, offset: [f64; N]) {
    for row in 0..N {
        for column in 0..N {
            sum[row][column] += weight * offset[row] * offset[column];
        }
    }
}

/// The inverse of a positive definite matrix by its cofactors, and its determinant.
pub(crate) fn inverse(matrix: &Covariance) -> (Covariance, f64) {
    let entry = |row: usize, column: usize| matrix[row % 3][column % 3];
    let cofactor = |row: usize, column: usize| {
        entry(row + 1, column + 1) * entry(row + 2, column + 2)
            - entry(row + 1, column + 2) * entry(row + 2, column + 1)
    };
    let determinant: f64 = (0..3).map(|column| matrix[0][column] * cofactor(0, column)).sum();
    let inverse = std::array::from_fn(|row| {
        std::array::from_fn(|column| cofactor(row, column) / determinant)
    });
    (inverse, determinant)
}

/// matrix · vector.
pub(crate) fn product(matrix: &Covariance, vector: [f64; 3]) -> [f64; 3] {
    matrix.map(|row| scalar_product(row, vector))
}

/// aᵀb.
pub(crate) fn scalar_product(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The lower triangle L with L·Lᵀ = C. A direction without variance gets a column of 0.
pub(crate) fn cholesky(covariance: &Covariance) -> Covariance {
    let mut root = [[0.0; 3]; 3];
    for column in 0..3 {
        for row in column..3 {
            let known: f64 = (0..column).map(|k| root[row][k] * root[column][k]).sum();
            let rest = covariance[row][column] - known;
            if row == column {
                root[row][column] = rest.max(0.0).sqrt();
            } else if root[column][column] > 0.0 {
                root[row][column] = rest / root[column][column];
            }
        }
    }
    root
}
