//! How fine the near codebook's grid is, and whether that is fine enough.

use anyhow::Result;
use xlris_base::Matrix;
use xlris_base::random::{Part, Purpose, Streams, permutation};
use xlris_codebook::{Alphabet, Beam, Codebook};
use xlris_geometry::{Field, Layout, Point};
use xlris_sim::UsersConfig;

/// Below this mean focus, a grid alone costs more than 1 dB.
const LOW_FOCUS: f64 = 0.8;
/// Enough for a mean focus to about 0.03.
const SAMPLED_USERS: usize = 128;
/// The weights of the codebook that is searched, which take about a second.
const MOST_WEIGHTS: usize = 1 << 25;
/// Fewer elements would take a side lobe for the best codeword.
const LEAST_ELEMENTS: usize = 64;

pub(super) fn describe(layout: &Layout, users: &UsersConfig) -> Result<String> {
    let mut steps = Vec::new();
    for (key, axis) in layout.region().frame().keys().into_iter().zip(layout.grid().axes()) {
        if axis.span.length() > 0.0 {
            steps.push(format!("{} in `{key}`", three_digits(axis.step())));
        }
    }
    if steps.is_empty() {
        return Ok(String::new());
    }
    let steps = steps.join(", ");
    let focus = mean_focus(layout)?;
    let mut text =
        format!("grid       steps of {steps}; the best codeword's mean focus is {focus:.2}\n");
    if focus < LOW_FOCUS && users.step_m.or(users.step_deg).is_some() {
        text += &format!(
            "warning    this grid is coarser than the beam: even the best codeword loses {:.1} dB, \
             which `gain` hides. Give a smaller step, or none unless a preset sets it\n",
            -10.0 * focus.log10()
        );
    }
    Ok(text)
}

fn three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

/// The mean of |w*ᵀc|²/N over the region: on the line of sight, before any rounding to states.
fn mean_focus(layout: &Layout) -> Result<f64> {
    let users: Vec<Point> = layout.region().spread_points(SAMPLED_USERS).collect();
    let searched = thinned(layout)?;
    let channels: Vec<_> =
        users.iter().map(|&user| searched.cascade_to(user, Field::Near)).collect();
    let channels = Matrix::from_rows(searched.surface().elements(), channels.iter());
    let labels = Codebook::near(&searched, &Alphabet::continuous()).labels(&channels);

    let mut sum = 0.0;
    for (&user, label) in users.iter().zip(labels) {
        let beam = Beam::phase_of(layout.focus_on(layout.grid().point(label)));
        sum += f64::from(beam.response(&layout.cascade_to(user, Field::Near)).norm_sqr());
    }
    Ok(sum / (SAMPLED_USERS * layout.surface().elements()) as f64)
}

/// The layout with as many of its elements as can be searched quickly. A random part of a surface
/// has the same main lobe, and so nearly the same best codeword.
fn thinned(layout: &Layout) -> Result<Layout> {
    let array = layout.array();
    let kept = (MOST_WEIGHTS / layout.grid().shape().points()).max(LEAST_ELEMENTS);
    if kept >= array.elements() {
        return Ok(layout.clone());
    }
    let mut rng = Streams::new(0, Purpose::Test).stream(Part::Order, 0, 0);
    let order = permutation(&mut rng, array.elements());
    Ok(layout.of_elements(&order[..kept])?)
}
