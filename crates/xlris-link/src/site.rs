//! What a scheme may know before it starts: never a channel, a user's position or the noise power.

use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use xlris_base::random::unit_phasors;
use xlris_base::{Complex32, Invalid};
use xlris_codebook::conventions::Conventions;
use xlris_codebook::{Alphabet, Beam, BookId, Codebook, Codebooks, PolarPoint, best_beam};
use xlris_geometry::{Band, GridShape, Layout};

use crate::error::{Error, Result};
use crate::optics::Optics;
use crate::probe::Probe;
use crate::readings::ReadingKind;

/// The hardware as schemes see it. It is cheap to clone.
#[derive(Clone, Debug)]
pub enum Site {
    /// A surface of known geometry, which takes any beam.
    Geometric(Geometric),
    /// A surface that answers only for its codewords, with a power: a recording, or a closed controller.
    Indexed(Indexed),
}

/// A surface of known geometry, with its states, its codebooks and its receiver. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Geometric {
    hardware: Arc<Hardware>,
    optics: Optics,
    wiring: Conventions,
}

#[derive(Debug)]
struct Hardware {
    layout: Layout,
    alphabet: Alphabet,
    readings: ReadingKind,
    books: Codebooks,
    near: NearBook,
}

#[derive(Debug)]
enum NearBook {
    /// It focuses on the layout's grid.
    Focused,
    /// It is the user's own, with its indices in this shape.
    Own(GridShape),
    /// It may not be used, for this reason.
    Refused(Invalid),
}

/// Codewords that are known by their indices.
#[derive(Clone, Debug)]
pub struct Indexed {
    shape: GridShape,
    geometry: Option<Geometric>,
}

impl Geometric {
    /// With the paper's two codebooks.
    pub fn new(layout: Layout, alphabet: Alphabet, readings: ReadingKind) -> Self {
        let books = Codebooks::new(&layout, &alphabet);
        let hardware = Hardware { layout, alphabet, readings, books, near: NearBook::Focused };
        Self {
            hardware: Arc::new(hardware),
            optics: Optics::default(),
            wiring: Conventions::default(),
        }
    }

    /// The same hardware, where waves are known to differ from the paper's.
    pub fn with_optics(&self, optics: Optics) -> Self {
        Self { optics, ..self.clone() }
    }

    /// The same hardware, whose controller takes its lists in these conventions.
    pub fn with_wiring(&self, wiring: Conventions) -> Self {
        Self { wiring, ..self.clone() }
    }

    /// The same hardware with the user's own `beams`, laid out as `shape`, for its near codebook.
    pub fn with_codebook(
        &self,
        beams: Arc<[Beam]>,
        shape: GridShape,
    ) -> std::result::Result<Self, Invalid> {
        let book = Codebook::given(beams, self.alphabet())?;
        if book.elements() != self.elements() || shape.x.checked_mul(shape.y) != Some(book.len()) {
            let problem = format!(
                "has {} codewords of {} weights, where {} × {} of {} are needed",
                book.len(),
                book.elements(),
                shape.y,
                shape.x,
                self.elements()
            );
            return Err(Invalid::new("codebook", problem));
        }
        Ok(self.with_near_book(book, NearBook::Own(shape)))
    }

    /// The same hardware with no near codebook. Whatever needs one is refused with `reason`.
    pub fn without_codebook(&self, reason: Invalid) -> Self {
        let book = Codebook::near(self.layout(), self.alphabet());
        self.with_near_book(book, NearBook::Refused(reason))
    }

    fn with_near_book(&self, book: Codebook, near: NearBook) -> Self {
        let far = Codebook::calibrated_far(self.layout(), self.alphabet());
        let hardware = Hardware {
            layout: self.layout().clone(),
            alphabet: self.alphabet().clone(),
            readings: self.tone_readings(),
            books: Codebooks { near: book, far },
            near,
        };
        Self { hardware: Arc::new(hardware), ..self.clone() }
    }

    /// What is known of the waves beyond their geometry.
    pub fn optics(&self) -> Optics {
        self.optics
    }

    /// The conventions of the controller's lists. Schemes and simulators have no use for them.
    pub fn wiring(&self) -> Conventions {
        self.wiring
    }

    /// The nominal geometry.
    pub fn layout(&self) -> &Layout {
        &self.hardware.layout
    }

    /// N.
    pub fn elements(&self) -> usize {
        self.layout().surface().elements()
    }

    /// The states that an element can take.
    pub fn alphabet(&self) -> &Alphabet {
        &self.hardware.alphabet
    }

    /// The carrier and its tones.
    pub fn band(&self) -> Band {
        self.layout().surface().band()
    }

    /// What a probe's one reading is: over a band the tones' mean power, whatever the receiver.
    pub fn readings(&self) -> ReadingKind {
        if self.band().is_wide() { ReadingKind::Power } else { self.tone_readings() }
    }

    /// What the receiver reports on each tone.
    pub fn tone_readings(&self) -> ReadingKind {
        self.hardware.readings
    }

    /// The near and the far codebook.
    pub fn books(&self) -> &Codebooks {
        &self.hardware.books
    }

    /// The near codebook, or why it may not be used.
    pub fn codebook(&self) -> std::result::Result<&Codebook, Invalid> {
        match &self.hardware.near {
            NearBook::Refused(reason) => Err(reason.clone()),
            _ => Ok(&self.hardware.books.near),
        }
    }

    /// Whether the near codebook is the user's own, and not the one that focuses on the grid.
    pub fn has_own_codebook(&self) -> bool {
        matches!(self.hardware.near, NearBook::Own(_))
    }

    /// The near codebook's indices as a matrix.
    pub fn shape(&self) -> GridShape {
        match self.hardware.near {
            NearBook::Own(shape) => shape,
            _ => self.layout().grid().shape(),
        }
    }

    /// The beam that the hardware applies for a probe that the site admits.
    pub fn beam(&self, probe: &Probe) -> Beam {
        match probe {
            Probe::Word(book, index) => self.books().book(*book).beam(*index),
            Probe::Beam(beam) => self.alphabet().round(beam),
        }
    }

    /// A beam of uniform phases, rounded to the hardware's states.
    pub fn random_beam(&self, rng: &mut ChaCha8Rng) -> Beam {
        let phases = unit_phasors(rng, self.elements());
        self.alphabet().round(&Beam::phase_of(phases))
    }

    /// The beam that focuses on `point`, made to diverge over `widths` in x/r and z/r.
    pub fn focus(&self, point: PolarPoint, widths: [f64; 2]) -> Beam {
        point.beam(self.layout(), self.alphabet(), widths)
    }

    /// The best beam that the hardware has for one path from `point`, with f the `illumination`.
    pub fn best_probe(&self, point: PolarPoint, illumination: &[Complex32]) -> Probe {
        let channel = point.channel(self.layout(), illumination);
        Probe::Beam(best_beam(self.alphabet(), &channel, Complex32::ZERO))
    }

    /// [`Self::beam`] as the list that the controller must be given, in its [`Self::wiring`].
    pub fn wired(&self, probe: &Probe) -> Beam {
        self.alphabet().round(&self.wiring.listed(&self.beam(probe), self.layout().array()))
    }

    /// A beam's delays in nanoseconds, if the hardware has any. A flat beam has zeros, which undo the
    /// delays of the beam before it.
    pub fn delays_ns(&self, beam: &Beam) -> Option<Vec<f64>> {
        let max_delay_s = self.alphabet().max_delay_s()?;
        // To the femtosecond and downwards, so that none passes a controller's limit by rounding.
        let nanoseconds = |delay_s: &f64| (delay_s.min(max_delay_s) * 1e15 + 1e-3).floor() / 1e6;
        Some(match beam.delays_s() {
            Some(delays_s) => delays_s.iter().map(nanoseconds).collect(),
            None => vec![0.0; self.elements()],
        })
    }

    fn admit(&self, beam: &Beam) -> Result<Probe> {
        let phases = beam.weights().len();
        if phases != self.elements() {
            return Err(Error::BadProbe(format!(
                "a beam has {phases} phases and the surface {} elements",
                self.elements()
            )));
        }
        if !self.alphabet().can_switch_off() && beam.has_elements_off() {
            return Err(Error::BadProbe(
                "a beam switches elements off, which this surface cannot do: if it can, give it \
                 `can_switch_off = true`"
                    .to_owned(),
            ));
        }
        if let Some(delays_s) = beam.delays_s() {
            self.check_delays(delays_s).map_err(Error::BadProbe)?;
        }
        Ok(Probe::Beam(self.alphabet().round(beam)))
    }

    fn check_delays(&self, delays_s: &[f64]) -> std::result::Result<(), String> {
        /// What a change of unit may add to the greatest delay.
        const ROUNDING: f64 = 1.0 + 1e-6;
        let Some(max_delay_s) = self.alphabet().max_delay_s() else {
            return Err(
                "a beam has true time delays, which this surface has not: if it has, give it \
                        `max_delay_ns`"
                    .to_owned(),
            );
        };
        if delays_s.len() != self.elements() {
            return Err(format!(
                "a beam has {} delays and the surface {} elements",
                delays_s.len(),
                self.elements()
            ));
        }
        match delays_s.iter().position(|delay_s| !(0.0..=max_delay_s * ROUNDING).contains(delay_s))
        {
            None => Ok(()),
            Some(element) => Err(format!(
                "a beam delays element {element} by {} ns, and `max_delay_ns` allows 0 to {}",
                (delays_s[element] * 1e9) as f32,
                (max_delay_s * 1e9) as f32
            )),
        }
    }
}

impl Site {
    /// A surface of known geometry that takes any beam, with the paper's two codebooks.
    pub fn new(layout: Layout, alphabet: Alphabet, readings: ReadingKind) -> Self {
        Self::Geometric(Geometric::new(layout, alphabet, readings))
    }

    /// A surface known only by its codewords' indices, with a power meter.
    pub fn of_indices(shape: GridShape) -> Self {
        Self::Indexed(Indexed { shape, geometry: None })
    }

    /// A surface of known geometry, of which only the near codewords' powers were recorded.
    pub fn recorded(geometry: Geometric) -> Self {
        Self::Indexed(Indexed { shape: geometry.shape(), geometry: Some(geometry) })
    }

    /// The site, for a scheme that makes beams of its own.
    pub fn geometric(&self) -> std::result::Result<&Geometric, Invalid> {
        match self {
            Self::Geometric(site) => Ok(site),
            Self::Indexed(_) => Err(Invalid::new(
                "kind",
                "needs beams outside the recorded codebook, which a recording cannot answer: run it \
                 on a [scenario] alone, or pick a scheme that probes only codewords",
            )),
        }
    }

    /// The geometry behind the codewords, if it is known, even where only codewords can be probed.
    pub fn geometry(&self) -> Option<&Geometric> {
        match self {
            Self::Geometric(site) => Some(site),
            Self::Indexed(site) => site.geometry.as_ref(),
        }
    }

    /// The near codebook's indices as a matrix.
    pub fn shape(&self) -> GridShape {
        match self {
            Self::Geometric(site) => site.shape(),
            Self::Indexed(site) => site.shape,
        }
    }

    /// What a probe's one reading is: over a band the tones' mean power, whatever the receiver.
    pub fn readings(&self) -> ReadingKind {
        match self {
            Self::Geometric(site) => site.readings(),
            Self::Indexed(_) => ReadingKind::Power,
        }
    }

    /// What the receiver reports on each tone.
    pub fn tone_readings(&self) -> ReadingKind {
        match self {
            Self::Geometric(site) => site.tone_readings(),
            Self::Indexed(_) => ReadingKind::Power,
        }
    }

    /// K, the tones that one pilot is read on. A recording has one.
    pub fn tones(&self) -> usize {
        match self {
            Self::Geometric(site) => site.band().tones(),
            Self::Indexed(_) => 1,
        }
    }

    /// The indices of the near codebook's distinct codewords, rising. In a recording all are.
    pub fn distinct(&self) -> Vec<u32> {
        match self {
            Self::Geometric(site) => site.books().near.distinct().to_vec(),
            Self::Indexed(site) => (0..site.shape.points() as u32).collect(),
        }
    }

    /// The number of a book's codewords, if they can be probed.
    #[inline]
    pub fn codewords(&self, book: BookId) -> std::result::Result<usize, Invalid> {
        match (self, book) {
            (Self::Geometric(site), BookId::Near) => Ok(site.codebook()?.len()),
            (Self::Indexed(site), BookId::Near) => Ok(site.shape.points()),
            (_, BookId::Far) => Ok(self.geometric()?.books().far.len()),
        }
    }

    /// The probe as the hardware applies it, or why it cannot.
    #[inline]
    pub fn admit(&self, probe: &Probe) -> Result<Probe> {
        match (self, probe) {
            (Self::Geometric(site), Probe::Beam(beam)) => site.admit(beam),
            (Self::Indexed(_), Probe::Beam(_) | Probe::Word(BookId::Far, _)) => {
                Err(Error::BadProbe(
                    "only the recorded codewords can be probed here, by their index".to_owned(),
                ))
            }
            (_, &Probe::Word(book, index)) => {
                let count = self.codewords(book)?;
                if index as usize >= count {
                    let last = count.saturating_sub(1);
                    return Err(Error::BadProbe(format!(
                        "there is no codeword {index}: indices run from 0 to {last}"
                    )));
                }
                Ok(Probe::Word(book, index))
            }
        }
    }
}
