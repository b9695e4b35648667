//! One user's belief from step to step.

use num_complex::Complex32;
use xlris_codebook::Beam;
use xlris_geometry::Point;
use xlris_link::{Belief, Link, Probe, ReadingKind, Readings, Result};

use super::aim;
use super::cloud::Cloud;
use super::levels::SignalLevels;
use super::stage::{Focus, StillInterval};
use super::waves::Waves;
use crate::config::BayesConfig;
use crate::source::Source;

/// After this many pilots the samples are drawn anew, since the posterior has grown narrower than they are.
const STAGE_PILOTS: usize = 4;

pub(super) struct Follower {
    cloud: Cloud,
    pub levels: SignalLevels,
    /// The source that its search was sure of, if any.
    pub found: Option<Source>,
}

impl Follower {
    /// From what a search has `heard`, where it puts the user, and what it has reported.
    pub fn new(
        waves: &Waves,
        heard: &[(Probe, Readings)],
        place_m: Point,
        link: &mut Link,
    ) -> Self {
        let belief = link.belief();
        let is_sure = belief.is_some_and(|belief| belief.fits_model);
        let place = place_m * waves.wavelength_m().recip();
        let loss = 1.0 - belief.map_or(0.0, |belief| belief.efficiency);
        let phase = loss.clamp(0.02, 1.0).sqrt();
        let mut cloud =
            Cloud::new(waves, place, phase, if is_sure { 0.99 } else { 0.3 }, link.rng());

        let channels = waves.channels(&Source::at(place));
        let mut readings: Vec<Complex32> = Vec::new();
        let mut signals: Vec<Complex32> = Vec::new();
        for (probe, tones) in heard {
            readings.extend(waves.select(tones));
            signals.extend(Waves::signals(&waves.site.beam(probe), &channels));
        }
        // The tones of a band have an unknown delay between them.
        let is_narrow = !waves.site.band().is_wide();
        let has_phase =
            is_narrow && heard.iter().all(|(_, tones)| tones.kind() == ReadingKind::Complex);
        let guessed = SignalLevels::guessed(&readings, has_phase, waves.focused_amplitude);
        if !is_sure {
            return Self { cloud, levels: guessed, found: None };
        }
        let (levels, direct) = guessed.fitted(&readings, &signals, is_narrow);
        for particle in &mut cloud.particles {
            particle.direct = Complex32::cis(direct.arg());
        }
        Self { cloud, levels, found: Some(Source::at(place)) }
    }

    /// Whether its search has found what an `older` follower lacks, whose posterior has this `focus`:
    /// any path where that one has none, or a stronger one elsewhere.
    pub fn outdoes(&self, older: &Self, focus: &Focus, waves: &Waves) -> bool {
        const STRONGER: f64 = 1.2;
        let Some(source) = &self.found else { return false };
        let is_elsewhere = waves.resolution.squared_distance(source, &focus.source) > 2.0;
        let is_stronger = self.levels.amplitude > STRONGER * older.levels.amplitude;
        is_elsewhere && (is_stronger || !focus.is_in_sight())
    }

    /// Moves the belief a step on, and spends up to `pilots` on it, and at least one.
    pub fn step(
        &mut self,
        waves: &Waves,
        config: &BayesConfig,
        pilots: usize,
        link: &mut Link,
    ) -> Result<Focus> {
        self.cloud.advance(waves, link.rng());
        let mut left = pilots.max(1);
        loop {
            let mut stage = StillInterval::open(&mut self.cloud, waves, &self.levels, link.rng());
            let end = left.saturating_sub(STAGE_PILOTS.max(config.probes_per_round));
            let focus = loop {
                let count = config.probes_per_round.min(left - end);
                let beams = aim::next_round(&stage, waves, &self.levels, count, link.rng());
                stage.observe(&self.cloud, waves, &mut self.levels, &sound(beams, link)?);
                left -= count;
                if left > end && config.stop_at.is_none() {
                    continue;
                }
                let focus = stage.focus(&self.cloud, waves, link.rng());
                if config.stop_at.is_some_and(|enough| focus.clear * focus.efficiency >= enough) {
                    left = 0;
                }
                if left <= end {
                    break focus;
                }
            };
            stage.close(&mut self.cloud, &mut self.levels, focus.is_in_sight());
            if left == 0 {
                return Ok(focus);
            }
            self.cloud.renew(waves, link.rng());
        }
    }
}

fn sound(beams: Vec<Beam>, link: &mut Link) -> Result<Vec<(Beam, Readings)>> {
    let probes: Vec<Probe> = beams.iter().cloned().map(Probe::Beam).collect();
    Ok(beams.into_iter().zip(link.sound_tones(&probes)?).collect())
}

impl Focus {
    pub fn belief(&self, waves: &Waves) -> Belief {
        Belief::new(self.efficiency, self.is_in_sight(), self.log_evidence)
            .at(Some(self.source.point() * waves.wavelength_m()))
    }
}
