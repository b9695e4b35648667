//! A map from users at unknown places: from their noisy pilots, or from their channels.
//!
//! All users share f, and each has a few paths of its own. The two are fitted in turn, by approximate
//! message passing: each user is fitted under what the others say of f, so that none confirms itself.

use std::sync::Arc;

use xlris_base::{Complex32, Matrix, add_scaled, inner};
use xlris_link::{Link, Probe, ReadingKind, Readings, Result};

use super::faults::FaultModel;
use super::site_map::{Arrival, MapParts, at_unit_power};
use super::surveyed::{SurveyMessage, SurveyedUser};
use crate::hypotheses::Hypotheses;

const PASSES: usize = 20;
const PATHS_A_USER: usize = 6;
/// Users start with one path and gain them slowly, or they would take the echoes of f for their own.
const PASSES_A_PATH: usize = 3;

/// Learns the BS–RIS channel, with the elements' faults, from random probes of users at unknown places.
/// About four complex readings for each element serve.
pub struct PilotSurvey {
    hypotheses: Arc<Hypotheses>,
    users: Vec<SurveyedUser>,
}

impl PilotSurvey {
    /// For the site of some `hypotheses`, which have no map.
    pub fn new(hypotheses: Arc<Hypotheses>) -> Self {
        Self { hypotheses: hypotheses.on_whole_surface(), users: Vec::new() }
    }

    /// Spends so many `pilots` of one more user, in one round.
    pub fn sound(&mut self, link: &mut Link, pilots: usize) -> Result<()> {
        let site = &self.hypotheses.site;
        let mut coefficients = Matrix::zeros(0, site.elements());
        let mut probes = Vec::with_capacity(pilots);
        for _ in 0..pilots {
            let beam = site.random_beam(link.rng());
            coefficients.push(beam.coefficients());
            probes.push(Probe::Beam(beam));
        }
        let has_phases = site.tone_readings() == ReadingKind::Complex;
        let readings = if has_phases {
            strongest_delay(&link.sound_tones(&probes)?)
        } else {
            let powers = link.sound(&probes)?;
            (0..pilots).map(|probe| powers.amplitude(probe)).collect()
        };
        if readings.iter().any(|&reading| reading != readings[0]) {
            self.users.push(SurveyedUser::new(Some(coefficients), readings, has_phases));
        }
        Ok(())
    }

    /// The map of all that has been read: f, and where the users' paths came from.
    pub fn finish(mut self) -> MapParts {
        let illumination = learn_illumination(&self.hypotheses, &mut self.users);
        parts_of(&self.hypotheses, &self.users, illumination)
    }
}

impl MapParts {
    /// As a survey's, from the cascaded `channels` of training users at the carrier: a row of N for each.
    pub fn of_channels(hypotheses: Arc<Hypotheses>, channels: &Matrix) -> Self {
        const USERS_FOR_ILLUMINATION: usize = 48;
        let hypotheses = hypotheses.on_whole_surface();
        let user = |channel: &[Complex32]| SurveyedUser::new(None, channel.to_vec(), true);
        let step = channels.height().div_ceil(USERS_FOR_ILLUMINATION).max(1);
        let mut users: Vec<SurveyedUser> = channels.rows().step_by(step).map(user).collect();
        // One tone cannot tell which part of f comes with the line of sight's delay.
        if hypotheses.site.band().is_wide() {
            users.clear();
        }
        let illumination = learn_illumination(&hypotheses, &mut users);
        users = channels.rows().map(user).collect();
        for user in &mut users {
            for _ in 0..PATHS_A_USER {
                user.fit(&hypotheses, &illumination, PATHS_A_USER);
            }
        }
        parts_of(&hypotheses, &users, illumination)
    }
}

/// One reading for each probe: its tones along their principal component, by power iteration.
fn strongest_delay(probes: &[Readings]) -> Vec<Complex32> {
    let tones = |probe: &Readings| (0..probe.len()).map(|tone| probe.amplitude(tone)).collect();
    let probes: Vec<Vec<Complex32>> = probes.iter().map(tones).collect();
    let mut readings: Vec<Complex32> = probes.iter().map(|tones| tones[tones.len() / 2]).collect();
    for _ in 0..8 {
        let mut profile = vec![Complex32::ZERO; probes.first().map_or(0, Vec::len)];
        for (tones, reading) in probes.iter().zip(at_unit_power(&readings)) {
            add_scaled(&mut profile, reading.conj(), tones);
        }
        let profile = at_unit_power(&profile);
        readings = probes.iter().map(|tones| inner(&profile, tones)).collect();
    }
    readings
}

/// With gᵤ and cᵤ each user's gradient and curvature, f + Σgᵤ/Σcᵤ observes f with the variance 1/Σcᵤ.
/// Its prior turns that into a mean f with the variance w, and user u goes on under f − w ⊙ gᵤ.
fn learn_illumination(hypotheses: &Hypotheses, users: &mut [SurveyedUser]) -> Vec<Complex32> {
    let mut prior = FaultModel::new(hypotheses);
    let mut illumination = prior.nominal.clone();
    let mut variances = vec![0.0; illumination.len()];
    let mut messages: Vec<Option<SurveyMessage>> = users.iter().map(|_| None).collect();
    for pass in 0..PASSES {
        let mut gradient = vec![Complex32::ZERO; illumination.len()];
        let mut curvature = vec![0.0; illumination.len()];
        for (user, message) in users.iter_mut().zip(&mut messages) {
            let mut of_others = illumination.clone();
            for (element, own) in message.iter().flat_map(|own| own.gradient.iter().enumerate()) {
                of_others[element] -= own * variances[element];
            }
            *message = user.fit(hypotheses, &of_others, PATHS_A_USER.min(1 + pass / PASSES_A_PATH));
            if let Some(own) = message {
                add_scaled(&mut gradient, Complex32::ONE, &own.gradient);
                curvature.iter_mut().zip(&own.curvature).for_each(|(sum, own)| *sum += own);
            }
        }
        if !curvature.iter().all(|curvature: &f32| curvature.is_normal()) {
            break;
        }
        let noise: Vec<f32> = curvature.iter().map(|curvature| curvature.recip()).collect();
        let steps = illumination.iter().zip(gradient).zip(&noise);
        let observed: Vec<Complex32> = steps.map(|((f, sum), noise)| f + sum * noise).collect();
        (illumination, variances) = prior.denoise(&observed, &noise).into_iter().unzip();
    }
    illumination
}

/// Nothing tells where these users were, so each path is an arrival. The line of sight, which is the
/// only image, stands for a user's strongest path.
fn parts_of(
    hypotheses: &Hypotheses,
    users: &[SurveyedUser],
    illumination: Vec<Complex32>,
) -> MapParts {
    let mut parts = MapParts::of_mirrors(Vec::new());
    let found: Vec<&SurveyedUser> = users.iter().filter(|user| !user.paths.is_empty()).collect();
    let mut explained = 0.0;
    for user in &found {
        let shares = user.shares();
        explained += f64::from(shares.iter().copied().fold(0.0, f32::max));
        for (path, share) in user.paths.iter().zip(shares) {
            let source = hypotheses.aperture.position(&path.source);
            parts.arrivals.push(Arrival::new(source, share / found.len() as f32));
        }
    }
    parts.unexplained = 1.0 - explained / (found.len() + 1) as f64;
    parts.lit(&hypotheses.site, illumination, true)
}
