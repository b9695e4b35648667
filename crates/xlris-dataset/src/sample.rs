//! What a network learns from.

use num_complex::Complex32;
use serde::{Deserialize, Serialize};

/// One training user. Its fields are those of the dataset format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// The index of the best near codeword.
    pub label: u32,
    /// The noiseless signal under each probe, with its tones side by side over a band.
    pub readings: Vec<Complex32>,
    /// Each distinct near codeword's gain in 255ths, or nothing.
    pub gains: Vec<u8>,
}
