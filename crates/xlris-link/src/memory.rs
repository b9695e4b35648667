//! The memory that a scheme says it takes.

use xlris_base::Complex32;

use crate::link::PROBES_AT_ONCE;
use crate::readings::Readings;
use crate::site::Geometric;

/// About the memory that a scheme takes, for a study's forecast and its `memory_gb`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SchemeMemory {
    /// What it holds once it is built, without the models that are trained for it.
    pub bytes: f64,
    /// What it holds in common with other schemes at its site, or only while it is being built. The
    /// largest among those schemes counts.
    pub shared_bytes: f64,
    /// What it holds on each thread while it aligns a trial's users.
    pub trial_bytes: f64,
}

impl SchemeMemory {
    /// A complex value in single precision, such as one weight of a beam.
    pub const VALUE_BYTES: f64 = size_of::<Complex32>() as f64;

    /// Of a scheme that holds so many `beams` for a surface of `elements`, and little else.
    pub fn of_beams(beams: usize, elements: usize) -> Self {
        Self { bytes: Self::VALUE_BYTES * beams as f64 * elements as f64, ..Self::default() }
    }

    /// Of one that sends `pilots` beams which are made as they are needed, and holds their readings.
    pub fn of_lazy_round(site: &Geometric, pilots: usize) -> Self {
        // The scheme's commands, and the hardware's with their coefficients.
        let beams = 3 * PROBES_AT_ONCE * site.elements();
        // Each reading has its noise beside it.
        let readings =
            2 * pilots * (site.band().tones() * size_of::<Complex32>() + size_of::<Readings>());
        Self { trial_bytes: Self::VALUE_BYTES * beams as f64 + readings as f64, ..Self::default() }
    }
}
