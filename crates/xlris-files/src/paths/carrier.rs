//! The carrier that lines of sight reveal, where a file does not state it.

use std::f64::consts::PI;

use xlris_channel::{Path, TracedUser};
use xlris_geometry::{Point, SPEED_OF_LIGHT};

use crate::load::Load;

/// A path whose source lies within this share of its length from the user is its line of sight.
const SAME_PLACE: f64 = 0.01;
/// The lowest estimates that are taken: any loss on the way raises one.
const LOWEST_SHARE: f64 = 0.3;
/// Estimates that spread by more than this share follow no law of free space.
const WIDEST_SPREAD: f64 = 0.05;
/// An estimate is never trusted to less than this share.
const LEAST_ERROR: f64 = 0.01;
/// The mean cosine from which phases are those of a carrier.
const IN_PHASE: f64 = 0.9;

/// A line of sight of length L has the gain g = c/(4π·f·L) · exp(−j·2π·f·L/c).
///
/// So |g| gives f, unless an antenna or a scale is in it, and the phase tells whether it is. Gains
/// whose phases are those of the study's carrier pass. Those that have both the size and the phases
/// of another are refused, and those with only its size give a warning.
pub fn check_carrier(
    load: &mut Load,
    users: &[&TracedUser],
    wavelength_m: f64,
) -> Result<(), String> {
    let mut sights: Vec<(f64, &Path)> = Vec::new();
    for path in users.iter().copied().filter_map(line_of_sight) {
        let friis = 4.0 * PI * path.source.norm() * f64::from(path.gain.norm());
        sights.push((SPEED_OF_LIGHT / friis, path));
    }
    if sights.len() < 2 {
        return Ok(());
    }
    sights.sort_by(|a, b| a.0.total_cmp(&b.0));
    sights.truncate(((LOWEST_SHARE * sights.len() as f64) as usize).max(2));
    let revealed_hz = sights[sights.len() / 2].0;
    let spread = sights[sights.len() - 1].0 / sights[sights.len() / 4].0 - 1.0;
    let own_hz = SPEED_OF_LIGHT / wavelength_m;

    // A path's gain has had the study's carrier taken out. Doubling the phase forgives a sign.
    let has_phases_of = |carrier_hz: f64| {
        let phase = |path: &Path| {
            f64::from(path.gain.arg()) + 2.0 * PI * (carrier_hz - own_hz) * path.delay_s()
        };
        let cosines = sights.iter().map(|(_, path)| (2.0 * phase(path)).cos());
        cosines.sum::<f64>() > IN_PHASE * sights.len() as f64
    };
    let is_same = (revealed_hz / own_hz - 1.0).abs() <= LEAST_ERROR + 2.0 * spread;
    if spread > WIDEST_SPREAD || is_same || has_phases_of(own_hz) {
        return Ok(());
    }
    let finding = format!(
        "has lines of sight as strong as at a carrier of {:.3} GHz, and the study has \
         `carrier_ghz = {}`",
        revealed_hz / 1e9,
        (own_hz / 1e9) as f32
    );
    if has_phases_of(revealed_hz) {
        return Err(format!("{finding}: give [scenario] the carrier of the trace, or trace again"));
    }
    load.warn(&format!("{finding}: check that, and save the trace's carrier as `carrier_hz`"));
    Ok(())
}

/// Where the user's position is not known, the strongest path may be it.
fn line_of_sight(user: &TracedUser) -> Option<&Path> {
    let paths = user.outgoing.iter();
    let paths =
        paths.filter(|path| user.position.is_none_or(|position| comes_from(path, position)));
    paths.max_by(|a, b| a.gain.norm().total_cmp(&b.gain.norm()))
}

pub fn comes_from(path: &Path, place: Point) -> bool {
    (path.source - place).norm() <= SAME_PLACE * place.norm()
}
