//! A scheme, or an oracle, on a batch of users whose truth is known.

use std::ops::Range;

use xlris_link::{Alignment, Cadence, Episodes, Probe, Result, Scheme, Site, Watcher};

use crate::perfect::PerfectBeam;
use crate::users::Batch;

/// Who finds the beams: a scheme, or the scorer, which knows the channel and spends no pilots.
#[derive(Clone, Copy, Debug)]
pub enum Aligner<S> {
    /// A scheme, which knows only its readings.
    Scheme(S),
    /// Each user's best near codeword.
    BestCodeword,
    /// The best beam that the hardware has.
    BestBeam(PerfectBeam),
}

impl<S> Aligner<S> {
    /// The same answer, with the scheme in another form.
    pub fn map<'a, T>(&'a self, convert: impl FnOnce(&'a S) -> T) -> Aligner<T> {
        match self {
            Self::Scheme(scheme) => Aligner::Scheme(convert(scheme)),
            Self::BestCodeword => Aligner::BestCodeword,
            Self::BestBeam(which) => Aligner::BestBeam(*which),
        }
    }
}

/// Takes the [`Episodes`] of a [`Batch`] through their steps.
pub struct Stepper<'a> {
    answer: Aligner<Episodes<'a>>,
    /// The scorer's, where it answers.
    cadence: Cadence,
    users: usize,
    user_count: usize,
}

impl<'a> Stepper<'a> {
    /// For the `episodes` of a seed, each with `user_count` users.
    pub fn start(
        answer: Aligner<&'a dyn Scheme>,
        site: &'a Site,
        seed: u64,
        episodes: Range<usize>,
        user_count: usize,
    ) -> Self {
        let users = episodes.len() * user_count;
        let answer =
            answer.map(|&scheme| Episodes::start(scheme, site, seed, episodes, user_count));
        Self { answer, cadence: Cadence::every(1), users, user_count }
    }

    /// Aligns only at every so many steps.
    pub fn every(self, steps: usize) -> Self {
        Self { cadence: Cadence::every(steps), ..self.with(|episodes| episodes.every(steps)) }
    }

    /// Has a watcher see the search for the first user.
    pub fn watched_by(self, watcher: Option<&'a dyn Watcher>) -> Self {
        self.with(|episodes| episodes.watched_by(watcher))
    }

    fn with(mut self, change: impl FnOnce(Episodes<'a>) -> Episodes<'a>) -> Self {
        if let Aligner::Scheme(episodes) = self.answer {
            self.answer = Aligner::Scheme(change(episodes));
        }
        self
    }

    /// Each episode's beams and cost at the next step, from step 0 on. The batch then scores that step.
    pub fn step(&mut self, batch: &mut dyn Batch, snr_db: f64) -> Result<Vec<Alignment>> {
        let which = match &mut self.answer {
            Aligner::Scheme(episodes) => {
                batch.go_to(episodes.next_step());
                return episodes.step(&mut batch.sounders(snr_db));
            }
            Aligner::BestCodeword => None,
            Aligner::BestBeam(which) => Some(*which),
        };
        batch.go_to(self.cadence.step());
        let best = |user| match which {
            Some(which) => batch.perfect_beam(user, which, snr_db),
            None => Probe::near(batch.best_codeword(user)),
        };
        self.cadence.advance(|| {
            let beams: Vec<Probe> = (0..self.users).map(best).collect();
            let episodes = beams.chunks(self.user_count);
            Ok(episodes.map(|beams| Alignment::for_free(beams.to_vec())).collect())
        })
    }
}
