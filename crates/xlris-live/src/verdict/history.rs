//! A sounder that remembers what passed through it.

use num_complex::Complex32;
use xlris_base::argmax;
use xlris_schemes::{BookId, Probe, ReadingKind, Readings, SoundError, Sounder};

/// A beam takes 8 to 16 bytes an element, so of a long search only the first and the strongest stay.
pub(super) const FIRST_BEAMS: usize = 128;
const STRONGEST_BEAMS: usize = 8;

pub(super) struct History<'a> {
    sounder: &'a mut dyn Sounder,
    probes: Vec<Option<Probe>>,
    amplitudes: Vec<Complex32>,
    powers: Vec<f64>,
    kind: ReadingKind,
    /// The positions of the later beams that are kept for their strength.
    strongest: Vec<usize>,
    has_free_beams: bool,
}

impl<'a> History<'a> {
    pub fn new(sounder: &'a mut dyn Sounder) -> Self {
        Self {
            sounder,
            probes: Vec::new(),
            amplitudes: Vec::new(),
            powers: Vec::new(),
            kind: ReadingKind::Complex,
            strongest: Vec::new(),
            has_free_beams: false,
        }
    }

    /// |y|² of every reading, in order.
    pub fn powers(&self) -> &[f64] {
        &self.powers
    }

    /// The readings of some `probes`, as far as they have come if each is `lag` probes late.
    pub fn readings(&self, probes: &[(usize, &Probe)], lag: usize) -> Readings {
        let read = probes.iter().filter_map(|(position, _)| self.amplitudes.get(position + lag));
        Readings::of(self.kind, read.copied().collect())
    }

    /// From the strongest down.
    pub fn sort_by_power(&self, probes: &mut [(usize, &Probe)]) {
        probes.sort_by(|a, b| self.powers[b.0].total_cmp(&self.powers[a.0]));
    }

    /// Each probe that is kept, with its position.
    pub fn probes(&self) -> impl Iterator<Item = (usize, &Probe)> {
        let positions = self.probes.iter().enumerate();
        positions.filter_map(|(position, probe)| Some((position, probe.as_ref()?)))
    }

    /// Whether any probe was no codeword.
    pub fn has_free_beams(&self) -> bool {
        self.has_free_beams
    }

    fn add(&mut self, probes: impl Iterator<Item = Probe>, readings: &Readings) {
        if readings.kind() == ReadingKind::Power {
            self.kind = ReadingKind::Power;
        }
        for (position, probe) in (0..readings.len()).zip(probes) {
            let is_free = matches!(probe, Probe::Beam(_));
            self.has_free_beams |= is_free;
            self.probes.push(Some(probe));
            self.amplitudes.push(readings.amplitude(position));
            // Ratios of powers stay finite if none is 0.
            self.powers.push(readings.power(position).max(f32::MIN_POSITIVE).into());
            if is_free && self.probes.len() > FIRST_BEAMS {
                self.keep_last_if_strong();
            }
        }
    }

    fn keep_last_if_strong(&mut self) {
        self.strongest.push(self.probes.len() - 1);
        if self.strongest.len() > STRONGEST_BEAMS {
            let weakest = argmax(self.strongest.iter().map(|&kept| -self.powers[kept] as f32));
            self.probes[self.strongest.remove(weakest)] = None;
        }
    }
}

impl Sounder for History<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let readings = self.sounder.sound(probes)?;
        self.add(probes.iter().cloned(), &readings.clone().over_band(probes.len()));
        Ok(readings)
    }

    fn sweep(&mut self, book: BookId, count: usize) -> Result<Readings, SoundError> {
        let readings = self.sounder.sweep(book, count)?;
        self.add(
            (0..count as u32).map(|index| Probe::Word(book, index)),
            &readings.clone().over_band(count),
        );
        Ok(readings)
    }
}
