//! Users served at once, in two stages: analogue beams from training, and a precoder from one more pilot.

use faer::Mat;
use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use xlris_base::random::complex_normal;
use xlris_base::{Matrix, energy, multiply, widen};
use xlris_channel::{StationHop, UserHop, noise_amplitude};
use xlris_codebook::{Beam, mean_power};
use xlris_link::{Alignment, Estimate};

use crate::linear::{trace, widened};
use crate::precoder::Precoder;
use crate::shared_setting::{BelievedTone, shared_setting, through_surface};
use crate::truth::Truth;

/// Dividing an estimate by f would blow its errors up where f fades, so |f|² counts as at least this
/// share of its mean.
const DEEPEST_FADE: f32 = 0.01;

/// The users of one trial after their training, and how they are to be served.
pub struct Downlink<'a> {
    pub(crate) precoder: Precoder,
    pub(crate) snr_db: f64,
    pub(crate) alignment: &'a Alignment,
    /// Where its users start in their batch.
    pub(crate) first_user: usize,
    /// Whether the surface is set for the true channels.
    pub(crate) knows_channels: bool,
    /// The noise of the last pilots.
    pub(crate) rng: ChaCha8Rng,
}

impl Downlink<'_> {
    /// For each tone, each user's SINR. Estimates are in the readings' `unit`.
    pub(crate) fn sinrs(mut self, truth: &Truth, unit: f32) -> Option<Vec<Vec<f64>>> {
        let beams: Vec<Beam> =
            self.alignment.beams.iter().map(|probe| truth.applied(probe)).collect();
        if truth.site.layout().base_station().is_none() {
            return Some(self.by_array(truth, &beams));
        }
        let origin = truth.origin.as_ref()?;
        let ids = &origin.ids[self.first_user..][..beams.len()];
        let (station, users) = origin.propagation.hops_of(origin.streams, ids);
        let setting = self.setting(truth, &beams, &station, &users, unit);

        let mut sinrs = Vec::new();
        for (tone, offset_hz) in truth.site.band().offsets_hz().enumerate() {
            let antennas = &station.matrices[tone];
            let outgoing = users.iter().map(|user| user.outgoing.row(tone));
            let outgoing = Matrix::from_rows(antennas.width(), outgoing);
            let direct = users.iter().map(|user| user.direct.row(tone));
            let direct = Matrix::from_rows(antennas.height(), direct);
            let reflected =
                through_surface(&outgoing, &setting.coefficients_at(offset_hz), antennas);
            sinrs.push(self.precode(widened(&reflected) + widened(&direct), None));
        }
        Some(sinrs)
    }

    /// Each RF chain holds one user's beam, and all together send what one beam alone would.
    fn by_array(&mut self, truth: &Truth, beams: &[Beam]) -> Vec<Vec<f64>> {
        let users = beams.len();
        let received =
            |user| beams.iter().map(|beam| truth.received(self.first_user + user, beam)).collect();
        let signals: Vec<Vec<Vec<Complex32>>> = (0..users).map(received).collect();
        let mut sinrs = Vec::new();
        for (tone, offset_hz) in truth.site.band().offsets_hz().enumerate() {
            let chains = beams.iter().map(|beam| beam.coefficients_at(offset_hz));
            let chains = widened(&Matrix::from_rows(truth.site.elements(), chains));
            let overlap = chains.conjugate() * chains.transpose();
            let of_one_beam = (trace(&overlap) / users as f64).max(1.0);
            let overlap = Mat::from_fn(users, users, |i, j| overlap[(i, j)] / of_one_beam);
            let channels =
                Mat::from_fn(users, users, |user, chain| widen(signals[user][chain][tone]));
            sinrs.push(self.precode(channels, Some(&overlap)));
        }
        sinrs
    }

    /// Each user's pilot reaches each port with the noise of any pilot.
    fn precode(&mut self, channels: Mat<Complex64>, overlap: Option<&Mat<Complex64>>) -> Vec<f64> {
        let sigma = f64::from(noise_amplitude(self.snr_db));
        let (users, ports) = channels.shape();
        let channels = Mat::from_fn(users, ports, |i, j| channels[(i, j)] / sigma);
        let measured = Mat::from_fn(users, ports, |i, j| {
            channels[(i, j)] + widen(complex_normal(&mut self.rng))
        });
        self.precoder.sinrs(&channels, &measured, overlap)
    }

    /// The surface's one setting. Its delays are the mean of the users' own.
    fn setting(
        &self,
        truth: &Truth,
        beams: &[Beam],
        station: &StationHop,
        users: &[UserHop],
        unit: f32,
    ) -> Beam {
        if beams.iter().all(|beam| energy(beam.weights()) == 0.0) {
            return beams[0].clone();
        }
        let elements = truth.site.elements();
        let mut delays_s = vec![0.0; elements];
        for own in beams.iter().filter_map(Beam::delays_s) {
            delays_s.iter_mut().zip(own).for_each(|(mean, own)| *mean += own / beams.len() as f64);
        }
        let mut believed = Vec::new();
        for (user, beam) in beams.iter().enumerate() {
            let in_batch = self.first_user + user;
            believed.push(match &self.alignment.estimates[user] {
                _ if self.knows_channels => {
                    (users[user].outgoing.clone(), truth.direct(in_batch).to_vec())
                }
                Some(estimate) => without_port(estimate, unit, &station.port),
                None => without_port(&implied_estimate(truth, in_batch, beam), 1.0, &station.port),
            });
        }

        let level = (noise_amplitude(self.snr_db) * (beams.len() as f32).sqrt()).recip();
        let mut tones = Vec::new();
        for (tone, offset_hz) in truth.site.band().offsets_hz().enumerate() {
            let mut outgoing =
                Matrix::from_rows(elements, believed.iter().map(|(own, _)| own.row(tone)));
            let delays = xlris_geometry::delay_phasors(&delays_s, offset_hz);
            outgoing.rows_mut().for_each(|row| multiply(row, &delays, level));
            let station = &station.matrices[tone];
            let direct =
                if station.height() == 1 { believed[0].1[tone] * level } else { Complex32::ZERO };
            tones.push(BelievedTone { outgoing, station, direct });
        }
        shared_setting(truth.site.alphabet(), &tones, beams).with_delays(delays_s)
    }
}

/// A beam without an estimate stands for the channel that it matches, at the strength that it finds.
fn implied_estimate(truth: &Truth, user: usize, beam: &Beam) -> Estimate {
    let elements = truth.site.elements();
    let strength = mean_power(&truth.received(user, beam)).sqrt() as f32 / elements as f32;
    let on_tones =
        truth.site.band().offsets_hz().flat_map(|offset_hz| beam.coefficients_at(offset_hz));
    Estimate::new(Matrix::new(elements, on_tones.map(|own| own.conj() * strength).collect()), false)
}

/// ĝ = ĥ ⊘ f and d̂, in the channel's unit.
fn without_port(estimate: &Estimate, unit: f32, port: &Matrix) -> (Matrix, Vec<Complex32>) {
    let floor = (DEEPEST_FADE * mean_power(port.values()) as f32).max(f32::MIN_POSITIVE);
    let pairs = estimate.cascaded.values().iter().zip(port.values());
    let outgoing = pairs.map(|(h, f)| h / unit * f.conj() / f.norm_sqr().max(floor)).collect();
    (Matrix::new(port.width(), outgoing), estimate.direct.iter().map(|d| d / unit).collect())
}
