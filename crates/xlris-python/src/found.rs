//! What a search found for each user, as columns.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use xlris_base::Complex32;
use xlris_codebook::BookId;
use xlris_files::conventions::{Conventions, PhaseSign};
use xlris_schemes::{Found, Geometric, Probe};
use xlris_sim::Score;

use crate::arrays::shaped;

/// One user's answer.
pub struct UserAnswer {
    pub found: Found,
    /// With the SNR that the rate counts at. A measuring function has none.
    pub score: Option<(Score, f64)>,
    /// The unit of the scheme's readings and estimates, in that of the channels.
    pub reading_scale: f32,
}

/// The fields of Python's `Found`, with a row for each user. What is not known is NaN.
///
/// With `is_wired`, beams and channels are in the controller's order and sign.
pub fn columns<'py>(
    py: Python<'py>,
    site: &Geometric,
    users: &[UserAnswer],
    is_wired: bool,
) -> PyResult<Bound<'py, PyDict>> {
    let columns = PyDict::new(py);
    let count = users.len();
    let elements = site.elements();
    let mut coefficients = Vec::with_capacity(count * elements);
    let mut delays_ns = Vec::new();
    let mut positions = Vec::new();
    for user in users {
        let beam =
            if is_wired { site.wired(&user.found.beam) } else { site.beam(&user.found.beam) };
        coefficients.extend_from_slice(beam.coefficients());
        delays_ns.extend(site.delays_ns(&beam).unwrap_or_default());
        positions.extend(user.found.position.map_or([f64::NAN; 3], Into::into));
    }
    columns.set_item("beam", shaped(py, coefficients, &[count, elements])?)?;
    if !delays_ns.is_empty() {
        columns.set_item("delays_ns", shaped(py, delays_ns, &[count, elements])?)?;
    }
    columns.set_item("position_m", shaped(py, positions, &[count, 3])?)?;
    if users.iter().any(|user| user.found.estimate.is_some()) {
        let shape = [count, site.band().tones(), elements];
        columns.set_item("channel", shaped(py, channels(site, users, is_wired), &shape)?)?;
    }

    let whole = |name: &str, value: fn(&UserAnswer) -> i64| {
        columns.set_item(name, shaped(py, users.iter().map(value).collect(), &[count])?)
    };
    whole("index", |user| match user.found.beam {
        Probe::Word(BookId::Near, index) => index.into(),
        _ => -1,
    })?;
    whole("pilots", |user| user.found.cost.pilots as i64)?;
    whole("rounds", |user| user.found.cost.rounds as i64)?;

    let real = |name: &str, value: fn(&UserAnswer) -> Option<f64>| {
        let values = users.iter().map(|user| value(user).unwrap_or(f64::NAN));
        columns.set_item(name, shaped(py, values.collect(), &[count])?)
    };
    real("efficiency", |user| Some(user.score.as_ref()?.0.efficiency))?;
    real("gain", |user| user.score.as_ref()?.0.gain)?;
    real("power", |user| Some(user.score.as_ref()?.0.power))?;
    real("rate", |user| user.score.as_ref().and_then(|(score, snr_db)| score.rate(*snr_db)))?;
    real("expected_efficiency", |user| Some(user.found.belief?.efficiency))?;
    Ok(columns)
}

/// Each user's estimate, tone by tone.
fn channels(site: &Geometric, users: &[UserAnswer], is_wired: bool) -> Vec<Complex32> {
    let wiring = if is_wired { site.wiring() } else { Conventions::default() };
    let array = site.layout().array();
    let order = wiring.elements(array.columns(), array.rows());
    let mut values = Vec::new();
    for user in users {
        let Some(estimate) = &user.found.estimate else {
            let count = site.band().tones() * site.elements();
            values.extend(std::iter::repeat_n(Complex32::new(f32::NAN, f32::NAN), count));
            continue;
        };
        for row in estimate.cascaded.rows() {
            values.extend(order.iter().map(|&element| match wiring.phase_sign {
                PhaseSign::Plus => row[element] / user.reading_scale,
                PhaseSign::Minus => row[element].conj() / user.reading_scale,
            }));
        }
    }
    values
}
