//! What a search found for each user, as columns.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use xlris_codebook::{Beam, BookId};
use xlris_geometry::Point;
use xlris_schemes::{Alignment, Belief, Cost, Geometric, Probe};
use xlris_sim::Score;

use crate::arrays::shaped;

/// One user's answer.
pub struct UserAnswer {
    pub beam: Probe,
    pub cost: Cost,
    pub belief: Option<Belief>,
    pub position: Option<Point>,
    /// With the SNR that the rate counts at. A measuring function has none.
    pub score: Option<(Score, f64)>,
}

impl UserAnswer {
    /// One of a trial's users, not yet scored.
    pub fn of(trial: &Alignment, user: usize) -> Self {
        Self {
            beam: trial.beams[user].clone(),
            cost: trial.cost,
            belief: trial.beliefs[user],
            position: trial.positions[user],
            score: None,
        }
    }
}

/// The fields of Python's `UserAnswer`, with a row for each user. What is not known is NaN.
pub fn columns<'py>(
    py: Python<'py>,
    site: &Geometric,
    users: &[UserAnswer],
    beam_of: fn(&Geometric, &Probe) -> Beam,
) -> PyResult<Bound<'py, PyDict>> {
    let columns = PyDict::new(py);
    let count = users.len();
    let elements = site.elements();
    let mut coefficients = Vec::with_capacity(count * elements);
    let mut delays_ns = Vec::new();
    let mut positions = Vec::new();
    for user in users {
        let beam = beam_of(site, &user.beam);
        coefficients.extend_from_slice(beam.coefficients());
        delays_ns.extend(site.delays_ns(&beam).unwrap_or_default());
        positions.extend(user.position.map_or([f64::NAN; 3], Into::into));
    }
    columns.set_item("beam", shaped(py, coefficients, &[count, elements])?)?;
    if !delays_ns.is_empty() {
        columns.set_item("delays_ns", shaped(py, delays_ns, &[count, elements])?)?;
    }
    columns.set_item("position_m", shaped(py, positions, &[count, 3])?)?;

    let whole = |name: &str, value: fn(&UserAnswer) -> i64| {
        columns.set_item(name, shaped(py, users.iter().map(value).collect(), &[count])?)
    };
    whole("index", |user| match user.beam {
        Probe::Word(BookId::Near, index) => index.into(),
        _ => -1,
    })?;
    whole("pilots", |user| user.cost.pilots as i64)?;
    whole("rounds", |user| user.cost.rounds as i64)?;

    let real = |name: &str, value: fn(&UserAnswer) -> Option<f64>| {
        let values = users.iter().map(|user| value(user).unwrap_or(f64::NAN));
        columns.set_item(name, shaped(py, values.collect(), &[count])?)
    };
    real("efficiency", |user| Some(user.score.as_ref()?.0.efficiency))?;
    real("gain", |user| user.score.as_ref()?.0.gain)?;
    real("power", |user| Some(user.score.as_ref()?.0.power))?;
    real("rate", |user| user.score.as_ref().and_then(|(score, snr_db)| score.rate(*snr_db)))?;
    real("expected_efficiency", |user| Some(user.belief?.efficiency))?;
    Ok(columns)
}
