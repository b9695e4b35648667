//! What the formats share: an array's axes, and the two orders of its values.

use num_complex::Complex64;

/// The most values in an array.
const MAX_VALUES: usize = 1 << 26;

/// Takes a value and its position, counted with the last axis fastest.
pub type ValueSink<'a> = &'a mut dyn FnMut(usize, Complex64) -> Result<(), String>;

/// What is known of an array before its values are read.
#[derive(Clone, Default)]
pub struct ArrayHeader {
    pub shape: Vec<usize>,
    pub is_complex: bool,
}

impl ArrayHeader {
    /// The number of values, which is at least 1.
    pub fn count(&self) -> Result<usize, String> {
        let shape = &self.shape;
        match shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size)) {
            0 => Err(format!("has the shape {shape:?}, which holds no values")),
            count @ ..=MAX_VALUES => Ok(count),
            _ => Err(format!(
                "has the shape {shape:?} and the limit is {MAX_VALUES} values: split it"
            )),
        }
    }
}

/// A shape without its axes of length one.
pub fn squeezed(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

/// Where a value stands with the last axis fastest, from where it stands with the first fastest.
pub fn row_major_position(shape: &[usize], mut column_major: usize) -> usize {
    let mut position = 0;
    for size in shape {
        position = position * size + column_major % size;
        column_major /= size;
    }
    position
}

pub fn damaged(cause: std::io::Error) -> String {
    format!("is cut short or damaged: {cause}")
}
