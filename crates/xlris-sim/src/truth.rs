//! The signals and the scores of users whose channels are known.

use std::cell::{OnceCell, RefCell};

use num_complex::Complex32;
use xlris_base::random::Streams;
use xlris_base::{Matrix, power, widen};
use xlris_channel::{Channel, Moment, Propagation, UserId};
use xlris_codebook::{
    Alphabet, BandChannel, Beam, BookId, BoundedSweep, Goal, Responses, best_band_beam, best_beam,
    best_flat_beam, best_power, mean_power,
};
use xlris_geometry::{Band, Point};
use xlris_link::{Geometric, Probe};

use crate::config::RateBasis;
use crate::perfect::PerfectBeam;
use crate::score::Score;

/// Some users' channels, with what is worked out from them when it is first needed.
pub(crate) struct Truth<'a> {
    pub site: &'a Geometric,
    /// Unless the channels were given.
    pub origin: Option<PathOrigin<'a>>,
    band: Band,
    rate_basis: RateBasis,
    /// h and c: a row of N for each of a user's K tones.
    cascaded: Matrix,
    lines_of_sight: Matrix,
    /// d: a value for each of those rows.
    direct: Vec<Complex32>,
    /// Each user's h and d at the carrier, where that is not its only tone.
    carriers: Vec<(Vec<Complex32>, Complex32)>,
    pub positions: Vec<Option<Point>>,
    /// For each [`BookId`].
    responses: [OnceCell<Responses<'a>>; 2],
    /// Each user's, where they are quicker than the near book's responses.
    sweeps: OnceCell<Option<RefCell<Vec<BoundedSweep<'a>>>>>,
    labels: OnceCell<Vec<Label>>,
    best_powers: Vec<OnceCell<f64>>,
}

/// What the users' paths can be drawn from again.
pub(crate) struct PathOrigin<'a> {
    pub propagation: &'a Propagation,
    pub streams: Streams,
    pub ids: Vec<UserId>,
    pub moment: Moment,
}

/// A user's best near codeword w*, with its mean of |w*ᵀcₖ|².
#[derive(Clone, Copy)]
pub(crate) struct Label {
    pub index: u32,
    power: f32,
}

/// The `rows` of all channels, one user below the other.
pub fn stacked(
    elements: usize,
    channels: &[Channel],
    rows: fn(&Channel) -> &[Complex32],
) -> Matrix {
    Matrix::new(elements, channels.iter().map(rows).collect::<Vec<_>>().concat())
}

/// signalₖ += dₖ, with each probe's tones side by side.
pub fn add_direct(signals: &mut [Complex32], direct: &[Complex32]) {
    match *direct {
        [Complex32::ZERO] => {}
        // On its own, one tone runs in vectors.
        [direct] => signals.iter_mut().for_each(|signal| *signal += direct),
        _ => signals.iter_mut().zip(direct.iter().cycle()).for_each(|(signal, d)| *signal += d),
    }
}

impl<'a> Truth<'a> {
    pub fn new(site: &'a Geometric, rate_basis: RateBasis, channels: &[Channel]) -> Self {
        let wide = channels.iter().filter(|user| user.tones.is_some());
        Self {
            site,
            origin: None,
            band: site.band(),
            rate_basis,
            cascaded: stacked(site.elements(), channels, Channel::cascaded_rows),
            lines_of_sight: stacked(site.elements(), channels, Channel::line_of_sight_rows),
            direct: channels.iter().flat_map(Channel::direct_values).copied().collect(),
            carriers: wide.map(|user| (user.cascaded.clone(), user.direct)).collect(),
            positions: channels.iter().map(|user| user.position).collect(),
            responses: Default::default(),
            sweeps: OnceCell::new(),
            labels: OnceCell::new(),
            best_powers: vec![OnceCell::new(); channels.len()],
        }
    }

    #[inline]
    fn responses(&self, book: BookId) -> &Responses<'a> {
        let site = self.site;
        self.responses[book as usize]
            .get_or_init(|| site.books().book(book).responses(&self.cascaded))
    }

    fn rows(&self, user: usize) -> std::ops::Range<usize> {
        user * self.band.tones()..(user + 1) * self.band.tones()
    }

    /// hₖ on each tone in turn.
    pub fn cascaded(&self, user: usize) -> &[Complex32] {
        let values = self.band.tones() * self.site.elements();
        &self.cascaded.values()[user * values..][..values]
    }

    /// The beam that a probe sets. One with every element off stands for no surface, on any hardware.
    pub fn applied(&self, probe: &Probe) -> Beam {
        match probe {
            Probe::Beam(beam) if beam.weights().iter().all(|&weight| weight == Complex32::ZERO) => {
                beam.clone()
            }
            _ => self.site.beam(probe),
        }
    }

    /// dₖ on each tone.
    pub fn direct(&self, user: usize) -> &[Complex32] {
        &self.direct[self.rows(user)]
    }

    /// dₖ + Γᵀhₖ on each tone.
    pub fn received(&self, user: usize, beam: &Beam) -> Vec<Complex32> {
        let mut signals = beam.responses_from(&self.cascaded, self.rows(user).start, self.band);
        add_direct(&mut signals, self.direct(user));
        signals
    }

    /// |Γᵀcₖ|² on each tone.
    fn line_of_sight_powers(&self, user: usize, beam: &Beam) -> Vec<f32> {
        let signals = beam.responses_from(&self.lines_of_sight, self.rows(user).start, self.band);
        signals.iter().map(Complex32::norm_sqr).collect()
    }

    pub fn label(&self, user: usize) -> Label {
        let all = self.labels.get_or_init(|| {
            let book = &self.site.books().near;
            let indices = book.band_labels(&self.lines_of_sight, self.band.tones());
            let mut labels = Vec::new();
            for (user, index) in indices.into_iter().enumerate() {
                let power = mean(&self.line_of_sight_powers(user, &book.beam(index)));
                labels.push(Label { index, power });
            }
            labels
        });
        all[user]
    }

    pub fn score(&self, user: usize, probe: &Probe) -> Score {
        let beam = self.applied(probe);
        let received = self.received(user, &beam);
        let lines_of_sight = self.line_of_sight_powers(user, &beam);
        let power = mean_power(&received);
        let mut best_power = *self.best_powers[user].get_or_init(|| self.most_power(user));
        let mut tone_powers = Vec::new();
        if self.band.is_wide() {
            // A climb may stop below the beam that is scored.
            best_power = best_power.max(power);
            for (&signal, &line_of_sight) in received.iter().zip(&lines_of_sight) {
                tone_powers.push(self.signal_power(widen(signal).norm_sqr(), line_of_sight));
            }
        }
        Score { tone_powers, ..self.score_of(user, power, best_power, mean(&lines_of_sight)) }
    }

    /// The score on each tone, against the most that any beam brings to that tone alone.
    pub fn tone_scores(&self, user: usize, probe: &Probe) -> Vec<Score> {
        let beam = self.applied(probe);
        let powers =
            self.received(user, &beam).into_iter().zip(self.line_of_sight_powers(user, &beam));
        let mut scores = Vec::new();
        for (row, (signal, line_of_sight)) in self.rows(user).zip(powers) {
            let best = best_power(self.site.alphabet(), self.cascaded.row(row), self.direct[row]);
            scores.push(self.score_of(user, widen(signal).norm_sqr(), best, line_of_sight));
        }
        scores
    }

    fn score_of(&self, user: usize, power: f64, best_power: f64, line_of_sight: f32) -> Score {
        let mut score = Score::of_powers(power, best_power);
        if self.site.codebook().is_ok() {
            score.gain = Some((line_of_sight / self.label(user).power.max(1e-20)).into());
        }
        score.focus = Some(f64::from(line_of_sight) / self.site.elements() as f64);
        score.signal_power = Some(self.signal_power(power, line_of_sight));
        score
    }

    fn signal_power(&self, power: f64, line_of_sight: f32) -> f64 {
        match self.rate_basis {
            RateBasis::Channel => power,
            RateBasis::LineOfSight => line_of_sight.into(),
        }
    }

    fn most_power(&self, user: usize) -> f64 {
        if self.band.is_wide() {
            let best = self.climbed(user, best_band_beam, Goal::Power);
            return mean_power(&self.received(user, &best));
        }
        best_power(self.site.alphabet(), self.cascaded.row(user), self.direct[user])
    }

    fn climbed(
        &self,
        user: usize,
        climb: fn(&Alphabet, BandChannel, Goal) -> Beam,
        goal: Goal,
    ) -> Beam {
        let rows = self.rows(user).map(|row| self.cascaded.row(row));
        let cascaded = Matrix::from_rows(self.site.elements(), rows);
        let channel =
            BandChannel { band: self.band, cascaded: &cascaded, direct: self.direct(user) };
        climb(self.site.alphabet(), channel, goal)
    }

    pub fn best_beam(&self, user: usize) -> Probe {
        Probe::Beam(self.climbed(user, best_band_beam, Goal::Power))
    }

    pub fn perfect_beam(&self, user: usize, which: PerfectBeam, snr_db: f64) -> Probe {
        let Some((carrier, direct)) = self.carriers.get(user) else { return self.best_beam(user) };
        let mut snr = 10f64.powf(snr_db / 10.0);
        if self.rate_basis == RateBasis::LineOfSight {
            // That rate is at unit path gain, however deep the fade.
            let powers: Vec<f32> =
                self.rows(user).map(|row| power(self.cascaded.row(row))).collect();
            snr /= f64::from(mean(&powers).max(f32::MIN_POSITIVE));
        }
        Probe::Beam(match which {
            PerfectBeam::Best => self.climbed(user, best_band_beam, Goal::Rate { snr }),
            PerfectBeam::Flat => self.climbed(user, best_flat_beam, Goal::Rate { snr }),
            PerfectBeam::Focused => best_beam(self.site.alphabet(), carrier, *direct),
        })
    }

    /// The signal Γᵀhₖ of each probe, with its tones side by side.
    pub fn signals(&self, user: usize, probes: &[Probe]) -> Vec<Complex32> {
        if !self.band.is_wide() {
            let signal = |probe: &Probe| match probe {
                Probe::Word(book, index) => self.responses(*book).get(user, *index),
                Probe::Beam(beam) => beam.response(self.cascaded.row(user)),
            };
            return probes.iter().map(signal).collect();
        }
        let rows = self.rows(user);
        let mut signals = Vec::with_capacity(probes.len() * rows.len());
        for probe in probes {
            match probe {
                Probe::Word(book, index) => {
                    let responses = self.responses(*book);
                    signals.extend(rows.clone().map(|row| responses.get(row, *index)));
                }
                Probe::Beam(beam) => {
                    signals.extend(beam.responses_from(&self.cascaded, rows.start, self.band))
                }
            }
        }
        signals
    }

    /// The same of every codeword of a book.
    pub fn sweep(&self, user: usize, book: BookId) -> Vec<Complex32> {
        self.responses(book).on_tones(user, self.band.tones())
    }

    /// The strongest reading of a near sweep under a user's own noise, if bounds are the quicker way.
    pub fn strongest(&self, user: usize, sigma: f32, unit_noise: &[Complex32]) -> Option<u32> {
        if self.band.is_wide() {
            return None;
        }
        let book = &self.site.books().near;
        let make = || book.bounded_sweeps(&self.cascaded).map(RefCell::new);
        let sweep = &mut self.sweeps.get_or_init(make).as_ref()?.borrow_mut()[user];
        Some(sweep.strongest(self.cascaded.row(user), self.direct[user], sigma, unit_noise))
    }
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}
