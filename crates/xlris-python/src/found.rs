//! What a search found for each user, as columns.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use xlris_base::Complex32;
use xlris_codebook::BookId;
use xlris_files::conventions::{Conventions, PhaseSign};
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
    /// The scheme's estimate of it, tone by tone.
    pub channel: Option<Vec<Complex32>>,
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
            channel: trial.estimates[user]
                .as_ref()
                .map(|own| own.cascaded.rows().flatten().copied().collect()),
            score: None,
        }
    }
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
        let beam = if is_wired { site.wired(&user.beam) } else { site.beam(&user.beam) };
        coefficients.extend_from_slice(beam.coefficients());
        delays_ns.extend(site.delays_ns(&beam).unwrap_or_default());
        positions.extend(user.position.map_or([f64::NAN; 3], Into::into));
    }
    columns.set_item("beam", shaped(py, coefficients, &[count, elements])?)?;
    if !delays_ns.is_empty() {
        columns.set_item("delays_ns", shaped(py, delays_ns, &[count, elements])?)?;
    }
    columns.set_item("position_m", shaped(py, positions, &[count, 3])?)?;
    if users.iter().any(|user| user.channel.is_some()) {
        let shape = [count, site.band().tones(), elements];
        columns.set_item("channel", shaped(py, channels(site, users, is_wired), &shape)?)?;
    }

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

/// Each user's estimate, tone by tone.
fn channels(site: &Geometric, users: &[UserAnswer], is_wired: bool) -> Vec<Complex32> {
    let wiring = if is_wired { site.wiring() } else { Conventions::default() };
    let array = site.layout().array();
    let order = wiring.elements(array.columns(), array.rows());
    let unknown = vec![Complex32::new(f32::NAN, f32::NAN); site.band().tones() * site.elements()];
    let mut values = Vec::new();
    for user in users {
        for row in user.channel.as_ref().unwrap_or(&unknown).chunks(site.elements()) {
            values.extend(order.iter().map(|&element| match wiring.phase_sign {
                PhaseSign::Plus => row[element],
                PhaseSign::Minus => row[element].conj(),
            }));
        }
    }
    values
}
