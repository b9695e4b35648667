//! Sounding and scoring of users whose channels are known.

use std::cell::OnceCell;

use num_complex::Complex32;
use xlris_channel::{Receiver, noise_amplitude};
use xlris_codebook::{
    BookId, Codebooks, Matrix, Probe, ReadingKind, Readings, SoundError, Sounder,
};
use xlris_geometry::Point;

use crate::{Batch, Score};

/// One vector of N for each user, with its product with each codebook made when first needed.
pub(crate) struct Vectors<'a> {
    books: &'a Codebooks,
    rows: Matrix,
    responses: [OnceCell<Matrix>; 2],
}

impl<'a> Vectors<'a> {
    pub fn new(books: &'a Codebooks, rows: Matrix) -> Self {
        Self { books, rows, responses: Default::default() }
    }

    #[inline]
    fn responses(&self, id: BookId, user: usize) -> &[Complex32] {
        self.responses[id as usize]
            .get_or_init(|| self.books.book(id).responses(&self.rows))
            .row(user)
    }

    #[inline]
    fn response(&self, user: usize, probe: &Probe) -> Complex32 {
        match probe {
            Probe::Word(id, index) => self.responses(*id, user)[self.books.book(*id).slot(*index)],
            Probe::Beam(beam) => beam.response(self.rows.row(user)),
        }
    }
}

pub(crate) struct Simulation<'a> {
    pub cascaded: Vectors<'a>,
    pub strongest: Matrix,
    pub direct: Vec<Complex32>,
    pub positions: Vec<Point>,
    pub receivers: Vec<Receiver>,
    pub kind: ReadingKind,
    pub labels: OnceCell<Vec<(u32, f32)>>,
}

impl Simulation<'_> {
    fn array_gain(&self, user: usize, probe: &Probe) -> f32 {
        self.cascaded.books.beam(probe).response(self.strongest.row(user)).norm_sqr()
    }

    /// The user's best codeword, and its |wᵀc|².
    fn label(&self, user: usize) -> (u32, f32) {
        let with_gain = |(user, label)| (label, self.array_gain(user, &Probe::near(label)));
        self.labels.get_or_init(|| {
            self.cascaded
                .books
                .near
                .labels(&self.strongest)
                .into_iter()
                .enumerate()
                .map(with_gain)
                .collect()
        })[user]
    }
}

impl Batch for Simulation<'_> {
    fn sounders(&mut self, snr_db: f64) -> Vec<Box<dyn Sounder + '_>> {
        let (cascaded, kind, sigma) = (&self.cascaded, self.kind, noise_amplitude(snr_db));
        let users = self.receivers.iter_mut().zip(&self.direct).enumerate();
        users
            .map(|(user, (receiver, &direct))| {
                Box::new(Simulator { cascaded, user, direct, receiver, kind, sigma, slot: 0 }) as _
            })
            .collect()
    }

    fn score(&self, user: usize, probe: &Probe) -> Score {
        let array_gain = self.array_gain(user, probe);
        Score { gain: array_gain / self.label(user).1.max(1e-20), array_gain: Some(array_gain) }
    }

    fn best(&self, user: usize) -> u32 {
        self.label(user).0
    }

    fn position(&self, user: usize) -> Option<Point> {
        self.positions.get(user).copied()
    }
}

struct Simulator<'a, 'b> {
    cascaded: &'a Vectors<'b>,
    user: usize,
    direct: Complex32,
    receiver: &'a mut Receiver,
    kind: ReadingKind,
    sigma: f32,
    slot: usize,
}

impl Simulator<'_, '_> {
    fn read(&mut self, mut signals: Vec<Complex32>) -> Readings {
        let direct = self.direct;
        if direct != Complex32::ZERO {
            signals.iter_mut().for_each(|signal| *signal += direct);
        }
        self.receiver.read(self.slot, self.sigma, &mut signals);
        self.slot += signals.len();
        Readings::of(self.kind, signals)
    }
}

impl Sounder for Simulator<'_, '_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        Ok(self.read(probes.iter().map(|probe| self.cascaded.response(self.user, probe)).collect()))
    }

    fn sweep(&mut self, book: BookId, _: usize) -> Result<Readings, SoundError> {
        Ok(self
            .read(self.cascaded.books.book(book).spread(self.cascaded.responses(book, self.user))))
    }
}
