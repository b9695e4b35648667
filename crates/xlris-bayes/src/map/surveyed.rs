//! One user of a survey: its readings, its paths, and what they say of the BS–RIS channel.

use xlris_base::{Complex32, Matrix, add_scaled, argmax, power};

use super::pursuit::{PursuedPath, Pursuit};
use super::site_map::at_unit_power;
use crate::hypotheses::Hypotheses;

pub(super) struct SurveyedUser {
    /// A row of coefficients for each reading, unless the readings are the channel itself.
    probes: Option<Matrix>,
    /// At a power of 1 in all. Without `has_phases` only their moduli count.
    readings: Vec<Complex32>,
    has_phases: bool,
    pub paths: Vec<PursuedPath>,
    /// The variance of what the paths leave of a reading.
    noise: f32,
}

/// A user's log-likelihood about some f: its gradient and its curvature at each element.
pub(super) struct SurveyMessage {
    pub gradient: Vec<Complex32>,
    pub curvature: Vec<f32>,
}

impl SurveyedUser {
    pub fn new(mut probes: Option<Matrix>, mut readings: Vec<Complex32>, has_phases: bool) -> Self {
        // A direct path adds the same to each complex reading, and so goes with their mean.
        if let (Some(probes), true) = (&mut probes, has_phases) {
            let share = Complex32::from((readings.len() as f32).recip());
            let mean = readings.iter().sum::<Complex32>() * share;
            readings.iter_mut().for_each(|reading| *reading -= mean);
            let mut mean = vec![Complex32::ZERO; probes.width()];
            probes.rows().for_each(|probe| add_scaled(&mut mean, share, probe));
            probes.rows_mut().for_each(|probe| add_scaled(probe, -Complex32::ONE, &mean));
        }
        Self {
            probes,
            readings: at_unit_power(&readings),
            has_phases,
            paths: Vec::new(),
            noise: 0.0,
        }
    }

    /// Fits up to `most` paths under the `illumination`. A user without a path has nothing to say.
    pub fn fit(
        &mut self,
        hypotheses: &Hypotheses,
        illumination: &[Complex32],
        most: usize,
    ) -> Option<SurveyMessage> {
        /// Single precision leaves about this share of the power.
        const LEAST_REST: f32 = 1e-5;
        let probes = self.probes.take();
        let pursuit = Pursuit { hypotheses, probes: probes.as_ref(), illumination };
        let (rest, information) = if self.has_phases {
            let rest = pursuit.fit(&self.readings, &mut self.paths, most);
            self.noise =
                power(&rest).max(LEAST_REST) / Pursuit::freedom(rest.len(), self.paths.len());
            (rest, 1.0)
        } else {
            self.fit_moduli(&pursuit, most)
        };

        // With s the user's hop: the gradient conj(s) ⊙ Γᴴ·rest/σ², and the curvature |s|²·Σ|Γ|²/σ².
        let hop = pursuit.hop(&self.paths);
        let back = pursuit.back_project(&rest);
        let reach = probes.as_ref().map_or(1.0, |probes| power(probes.values()) / hop.len() as f32);
        let free_share = Pursuit::freedom(rest.len(), self.paths.len()) / rest.len() as f32;
        let precision = information * reach * free_share / self.noise;
        let message = SurveyMessage {
            gradient: hop
                .iter()
                .zip(back)
                .map(|(s, back)| (s * back).conj() / self.noise)
                .collect(),
            curvature: hop.iter().map(|s| s.norm_sqr() * precision).collect(),
        };
        self.probes = probes;
        if self.paths.is_empty() { None } else { Some(message) }
    }

    /// Each path's share of the power. In a channel what they leave is other paths, and in pilots it is
    /// taken for noise.
    pub fn shares(&self) -> Vec<f32> {
        let powers = self.paths.iter().map(|path| path.gain.norm_sqr());
        let mut total: f32 = powers.clone().sum();
        if self.probes.is_none() {
            total /= (1.0 - self.noise * self.readings.len() as f32).max(f32::EPSILON);
        }
        powers.map(|power| power / total).collect()
    }

    /// Expectation maximisation: each modulus gets the phase of the fit z so far, and shrinks by
    /// R = I₁/I₀ of 2·|y·z|/σ². It gives the rest, and the share of the information that moduli keep.
    fn fit_moduli(&mut self, pursuit: &Pursuit, most: usize) -> (Vec<Complex32>, f32) {
        const EM_STEPS: usize = 3;
        let count = self.readings.len();
        if self.paths.is_empty() {
            self.start_from_moduli(pursuit);
        }
        if self.paths.is_empty() {
            return (Vec::new(), 0.0);
        }
        let mut rest = Vec::new();
        let mut doubt = 0.0;
        for step in 0..=EM_STEPS {
            let fitted = pursuit.read(pursuit.hop(&self.paths));
            let mut completed = Vec::with_capacity(count);
            doubt = 0.0;
            for (reading, z) in self.readings.iter().zip(&fitted) {
                let x = 2.0 * reading.norm() * z.norm() / self.noise;
                // Amos's bound on R, which is within 6% of it.
                let ratio = x / (0.5 + (x * x + 2.25).sqrt());
                completed.push(Complex32::from_polar(reading.norm() * ratio, z.arg()));
                doubt += reading.norm_sqr() * (1.0 - ratio * ratio);
            }
            rest = completed.iter().zip(&fitted).map(|(y, z)| y - z).collect();
            if step < EM_STEPS {
                let rest =
                    pursuit.fit(&completed, &mut self.paths, if step == 0 { most } else { 0 });
                self.noise = (power(&rest) + doubt) / Pursuit::freedom(count, self.paths.len());
            }
        }
        (rest, (1.0 - doubt / (count as f32 * self.noise)).max(0.1))
    }

    /// One path in the cell whose powers correlate best with those that were read, with half of them,
    /// unless chance would correlate as well.
    fn start_from_moduli(&mut self, pursuit: &Pursuit) {
        let mean = (self.readings.len() as f32).recip();
        self.noise = mean / 2.0;
        let mut products = vec![0.0; pursuit.hypotheses.len()];
        let mut sums = products.clone();
        let mut squares = products.clone();
        for (probe, reading) in
            pursuit.probes.into_iter().flat_map(Matrix::rows).zip(&self.readings)
        {
            for (cell, power) in pursuit.cell_powers(probe.to_vec()).into_iter().enumerate() {
                products[cell] += power * (reading.norm_sqr() - mean);
                sums[cell] += power;
                squares[cell] += power * power;
            }
        }
        let variation: f32 = self.readings.iter().map(|y| (y.norm_sqr() - mean).powi(2)).sum();
        let correlation = |cell: usize| {
            let own_variation = squares[cell] - mean * sums[cell].powi(2);
            products[cell] / (own_variation * variation).max(f32::MIN_POSITIVE).sqrt()
        };
        let cell = argmax((0..products.len()).map(correlation));
        // A power is half a complex reading.
        if !pursuit.is_real(correlation(cell).powi(2), self.readings.len() / 2) {
            return;
        }
        let mut path =
            PursuedPath { source: pursuit.hypotheses.cell(cell).source, gain: Complex32::ONE };
        path.gain /= (2.0 * power(&pursuit.read(pursuit.hop(&[path])))).sqrt();
        self.paths = vec![path];
    }
}
