//! Whether another wiring, or a late meter, explains a scheme's readings better than the study does.
//!
//! With the transmitter at x = 0 and a symmetric region, reversed columns only mirror the position,
//! and so do reversed rows at z = 0. With two states the phase's sign changes nothing. Over a band
//! the rivals are tried only where no focus moves by more than a beam width, and no probe has
//! delays.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_base::{power, ranked};
use xlris_codebook::conventions::{Conventions, FirstColumn, FirstRow, PhaseSign};
use xlris_schemes::bayes::{Explanation, Hypotheses, explain};
use xlris_schemes::{Beam, Belief, Geometric, Probe, Result, Site};

use super::cause::Cause;
use super::history::{FIRST_BEAMS, History};
use super::model::overlap;

/// Fewer readings fit anything.
const LEAST_READINGS: usize = 8;
/// A rival must make the readings e to this power likelier than the study does, and than noise
/// does. Being one of 16 accounts for 2.8 of it.
const DECISIVE: f64 = 5.0;
/// Fits of the same readings under equally good models differ by about this share of their evidence.
const SCATTER: f64 = 0.08;
/// Probes that overlap more than this with the one before are small steps from it.
const SMALL_STEP: f32 = 0.5;
/// Each key that a wiring changes must earn this much evidence, so that of wirings that explain
/// the readings alike, the simplest is named.
const EVIDENCE_A_KEY: f64 = 3.0;

/// What the model makes of a scheme's readings.
#[derive(Default)]
pub(super) struct Accounts {
    /// With the study as it is, if the probes can tell.
    pub own: Option<Belief>,
    pub rival: Option<Rival>,
    /// Whether they are decisively likelier still if each belongs to the probe before.
    pub fits_late: bool,
}

/// A wiring under which the readings are decisively likelier.
pub(super) struct Rival {
    pub cause: Cause,
    /// The probe that brings about the best beam, if the panel is wired so.
    pub probe: Probe,
}

/// Fits the readings under the study, under each other wiring, and one probe late.
pub(super) fn compare(site: &Site, history: &History) -> Result<Accounts> {
    let Site::Geometric(site) = site else { return Ok(Accounts::default()) };
    let sample = sample(history);
    let is_delayed = |(_, probe): &(usize, &Probe)| matches!(probe, Probe::Beam(beam) if beam.delays_s().is_some());
    // The fits are at the carrier, which stands for the band only while no beam splits.
    let splits = site.layout().widest_split() > 1.0 || sample.iter().any(is_delayed);
    if sample.len() < LEAST_READINGS || splits {
        return Ok(Accounts::default());
    }
    let hypotheses = Arc::new(Hypotheses::new(site)).on_whole_surface();
    let beams_of = |sample: &[(usize, &Probe)]| {
        Vec::from_iter(sample.iter().map(|(_, probe)| site.beam(probe)))
    };
    let beams = beams_of(&sample);
    let readings = history.readings(&sample, 0);
    // A fit grows with the readings and may lose its way. The study's wiring gets a second start, from
    // the strongest, so that its bad luck is not taken for a fault.
    let mut sorted = sample.clone();
    history.sort_by_power(&mut sorted);
    let again = explain(&hypotheses, &beams_of(&sorted), &history.readings(&sorted, 0))?.belief;
    let first = explain(&hypotheses, &beams, &readings)?.belief;
    let own = if again.log_evidence > first.log_evidence { again } else { first };

    let mut bar = own.log_evidence.max(0.0) * (1.0 + SCATTER) + DECISIVE;
    let mut rival = None;
    // A search by small steps uses no geometry, so no wiring harms it, and it probes too few
    // directions to tell one.
    let steps = beams.windows(2).filter(|pair| overlap(&pair[0], &pair[1]) > SMALL_STEP);
    let is_climb = history.has_free_beams() && 4 * steps.count() > 3 * beams.len();
    let wirings = if is_climb { Vec::new() } else { other_wirings(site) };
    for wiring in wirings {
        let keys = wiring.keys_from(site.wiring());
        let applied: Vec<Beam> =
            beams.iter().map(|beam| rewired(site, beam, site.wiring(), wiring)).collect();
        let Explanation { beam, belief } = explain(&hypotheses, &applied, &readings)?;
        let evidence = belief.log_evidence - EVIDENCE_A_KEY * (keys.len() - 1) as f64;
        if evidence > bar {
            bar = evidence;
            rival = Some(Rival {
                cause: Cause::Wiring(keys),
                probe: Probe::Beam(rewired(site, &site.beam(&beam), wiring, site.wiring())),
            });
        }
    }
    let late = history.readings(&sample, 1);
    let fits_late = explain(&hypotheses, &beams[..late.len()], &late)?.belief.log_evidence > bar;
    Ok(Accounts { own: if is_climb { None } else { Some(own) }, rival, fits_late })
}

/// The probes to fit, in order. Of very many, half are the strongest and half evenly spread.
fn sample<'a>(history: &'a History) -> Vec<(usize, &'a Probe)> {
    const HALF: usize = FIRST_BEAMS / 2;
    let kept: Vec<(usize, &Probe)> = history.probes().collect();
    if kept.len() <= FIRST_BEAMS {
        return kept;
    }
    let powers: Vec<f32> = kept.iter().map(|(at, _)| history.powers()[*at] as f32).collect();
    let mut chosen = ranked(&powers, HALF);
    chosen.extend((0..HALF).map(|step| step * kept.len() / HALF));
    chosen.sort_unstable();
    chosen.dedup();
    chosen.into_iter().map(|slot| kept[slot]).collect()
}

/// The wirings that set this surface differently, each by its fewest keys.
fn other_wirings(site: &Geometric) -> Vec<Conventions> {
    let mut wirings = Conventions::all();
    if !site.alphabet().can_negate() {
        wirings.retain(|wiring| wiring.phase_sign == PhaseSign::Plus);
    }
    let own = site.wiring();
    if is_symmetric(site, Conventions { first_column: FirstColumn::Right, ..Default::default() }) {
        wirings.retain(|wiring| wiring.first_column == own.first_column);
    }
    if is_symmetric(site, Conventions { first_row: FirstRow::Top, ..Default::default() }) {
        wirings.retain(|wiring| wiring.first_row == own.first_row);
    }
    wirings.sort_by_key(|wiring| wiring.keys_from(site.wiring()).len());
    let pattern = site.random_beam(&mut ChaCha8Rng::seed_from_u64(0));
    let mut seen = vec![pattern.clone()];
    let mut others = Vec::new();
    for wiring in wirings {
        let applied = rewired(site, &pattern, site.wiring(), wiring);
        if !seen.contains(&applied) {
            seen.push(applied);
            others.push(wiring);
        }
    }
    others
}

/// Whether the illumination and the users' region equal their images in a `mirror`. No reading then
/// tells the mirrored wiring from a mirrored receiver.
fn is_symmetric(site: &Geometric, mirror: Conventions) -> bool {
    /// A share of the illumination's power, and of the region's width.
    const NEGLIGIBLE: f64 = 0.01;
    let layout = site.layout();
    let [across, _, up] = layout.region().bounds();
    let span = if mirror.first_row == FirstRow::Top { up } else { across };
    let lit = site.optics().illumination(layout);
    let images = mirror.elements(layout.array().columns(), layout.array().rows());
    let differences: Vec<_> = lit.iter().zip(images).map(|(own, image)| own - lit[image]).collect();
    f64::from(power(&differences) / power(&lit)) < NEGLIGIBLE
        && (span.low + span.high).abs() <= NEGLIGIBLE * (span.high - span.low)
}

/// The beam that arises if `beam` is listed in one wiring and the list is read in another.
fn rewired(site: &Geometric, beam: &Beam, listed_in: Conventions, read_in: Conventions) -> Beam {
    let array = site.layout().array();
    site.alphabet().round(&read_in.meant_by(&listed_in.listed(beam, array), array))
}
