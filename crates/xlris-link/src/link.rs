//! A scheme's only way to the sounder.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_codebook::BookId;
use xlris_geometry::Point;

use crate::belief::Belief;
use crate::cost::{Cost, Rounds, probe_hash};
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::probe::Probe;
use crate::readings::Readings;
use crate::site::Site;
use crate::sounder::{SoundError, Sounder};
use crate::watcher::Watcher;

/// The budget of a scheme that states none. It stops one that would never end.
pub const MAX_PILOTS: usize = 10_000_000;
/// The most probes of a lazy round that are held at a time.
pub const PROBES_AT_ONCE: usize = 16;
/// A link keeps its beams for the bound on the position until they hold more weights than this.
const MOST_KEPT_WEIGHTS: usize = 1 << 20;

/// What a scheme has measured of its own work for one user, by name.
pub type OwnMetrics = BTreeMap<String, f64>;

/// One user's connection. It counts pilots and rounds, enforces the budget, rounds each beam to the
/// hardware's states and hands out the scheme's random numbers.
pub struct Link<'a> {
    site: &'a Site,
    sounder: &'a mut dyn Sounder,
    rng: ChaCha8Rng,
    budget: usize,
    cost: Cost,
    step: usize,
    previous: Option<Probe>,
    rounds: Option<Rounds>,
    belief: Option<Belief>,
    position: Option<Point>,
    estimate: Option<Arc<Estimate>>,
    own_metrics: OwnMetrics,
    watcher: Option<&'a dyn Watcher>,
    /// Each probe with its readings on all tones, while a scheme listens in on another.
    heard: Option<Vec<(Probe, Readings)>>,
    /// All that has been sent, until a sweep, a lazy round or its size makes that too much to hold.
    sent: Option<Vec<Probe>>,
    position_bound_m: Option<f64>,
}

impl<'a> Link<'a> {
    /// The link of a user who has the surface alone.
    pub fn new(site: &'a Site, sounder: &'a mut dyn Sounder, rng: ChaCha8Rng) -> Self {
        Self {
            site,
            sounder,
            rng,
            budget: MAX_PILOTS,
            cost: Cost::default(),
            step: 0,
            previous: None,
            rounds: None,
            belief: None,
            position: None,
            estimate: None,
            own_metrics: OwnMetrics::new(),
            watcher: None,
            heard: None,
            sent: Some(Vec::new()),
            position_bound_m: None,
        }
    }

    /// As [`Self::new`], with random numbers from a seed.
    pub fn seeded(site: &'a Site, sounder: &'a mut dyn Sounder, seed: u64) -> Self {
        Self::new(site, sounder, ChaCha8Rng::seed_from_u64(seed))
    }

    /// Refuses any probe beyond `budget`, where there is one.
    pub fn with_budget(self, budget: Option<usize>) -> Self {
        Self { budget: budget.unwrap_or(MAX_PILOTS), ..self }
    }

    /// Tells the scheme the beam that served this user a moment ago, if one did.
    pub fn with_previous(self, previous: Option<Probe>) -> Self {
        Self { previous, ..self }
    }

    /// The beam that served this user a moment ago, if one did.
    pub fn previous(&self) -> Option<&Probe> {
        self.previous.as_ref()
    }

    /// Hides the last beam from a scheme that this one calls, or offers it another.
    pub fn set_previous(&mut self, previous: Option<Probe>) {
        self.previous = previous;
    }

    /// Keeps the probes that are sounded from now on, with their readings on all tones.
    pub fn listen(&mut self) {
        self.heard = Some(Vec::new());
    }

    /// What has been kept since [`Self::listen`]. No more is kept after this.
    pub fn take_heard(&mut self) -> Vec<(Probe, Readings)> {
        self.heard.take().unwrap_or_default()
    }

    /// For a later step of an episode.
    pub fn at_step(self, step: usize) -> Self {
        Self { step, ..self }
    }

    /// The step of its episode that this link serves, from 0.
    pub fn step(&self) -> usize {
        self.step
    }

    /// For a user who may share the surface.
    pub(crate) fn sharing(self, is_shared: bool) -> Self {
        Self { rounds: if is_shared { Some(Rounds::default()) } else { None }, ..self }
    }

    /// Each round's probes, if the surface is shared.
    pub(crate) fn rounds(&self) -> Option<&Rounds> {
        self.rounds.as_ref()
    }

    /// What is known of the hardware.
    pub fn site(&self) -> &'a Site {
        self.site
    }

    /// The scheme's random numbers for this user.
    pub fn rng(&mut self) -> &mut ChaCha8Rng {
        &mut self.rng
    }

    /// The pilots that are left.
    pub fn remaining(&self) -> usize {
        self.budget - self.cost.pilots
    }

    /// What this user's alignment has cost so far.
    pub fn cost(&self) -> Cost {
        self.cost
    }

    /// Tells the caller what the scheme believes of this user and of its answer.
    pub fn report(&mut self, belief: Belief) {
        self.belief = Some(belief);
    }

    /// Tells the caller where a scheme that has no [`Belief`] takes this user to be.
    pub fn locate(&mut self, position: Point) {
        self.position = Some(position);
    }

    /// Tells the caller the scheme's estimate of this user's channel.
    pub fn estimate(&mut self, estimate: Estimate) {
        self.estimate = Some(Arc::new(estimate));
    }

    /// The estimate that the scheme gave last, if it gave one.
    pub fn estimated(&self) -> Option<Arc<Estimate>> {
        self.estimate.clone()
    }

    /// Tells the caller a metric of the scheme's own, which a study makes a column. A later value
    /// replaces an earlier one, and NaN stands for none.
    pub fn record(&mut self, name: &str, value: f64) {
        self.own_metrics.insert(name.to_owned(), value);
    }

    /// What the scheme has [recorded](Self::record).
    pub fn own_metrics(&self) -> &OwnMetrics {
        &self.own_metrics
    }

    /// Where the scheme takes this user to be, by its belief or by [`Self::locate`].
    pub fn position(&self) -> Option<Point> {
        self.belief.and_then(|belief| belief.position).or(self.position)
    }

    /// Ends the alignment, and forgets its probes. It gives their bound on the position, if the scheme
    /// has placed its user and the sounder knows the truth.
    pub(crate) fn close(&mut self) -> Option<f64> {
        if let (Some(sent), Some(_)) = (self.sent.take(), self.position()) {
            self.position_bound_m = self.sounder.position_bound_m(&sent);
        }
        self.position_bound_m
    }

    /// Has a watcher see what the scheme [shows](Self::show).
    pub fn watched_by(self, watcher: Option<&'a dyn Watcher>) -> Self {
        Self { watcher, ..self }
    }

    /// Offers the belief so far to a [`Watcher`]. Without one, `draw` is never called.
    pub fn show(&self, is_last: bool, draw: &dyn Fn(usize) -> Vec<Point>) {
        if let Some(watcher) = self.watcher {
            watcher.see(self.cost.pilots, is_last, draw);
        }
    }

    /// What the scheme reported last, if it did.
    pub fn belief(&self) -> Option<Belief> {
        self.belief
    }

    /// Spends one round, and one pilot on each probe. No probes cost nothing.
    ///
    /// Over a band, a probe's reading is the mean power of its tones.
    pub fn sound(&mut self, probes: &[Probe]) -> Result<Readings> {
        if probes.is_empty() {
            return Ok(Readings::of(self.site.readings(), Vec::new()));
        }
        Ok(self.round(probes)?.over_band(probes.len()))
    }

    /// As [`Self::sound`] and at the same cost, with each probe's readings on all of the site's tones.
    pub fn sound_tones(&mut self, probes: &[Probe]) -> Result<Vec<Readings>> {
        if probes.is_empty() {
            return Ok(Vec::new());
        }
        let readings = self.round(probes)?;
        let tones = self.site.tones();
        if readings.len() != probes.len() * tones {
            return Err(failure(format!(
                "the scheme needs a reading on each of {tones} tones, and the sounder gave 1 for a \
                 probe: have it give all, or take a scheme that reads the mean power"
            ))
            .into());
        }
        Ok(readings.by_probe(tones))
    }

    fn round(&mut self, probes: &[Probe]) -> Result<Readings> {
        let admitted: Vec<Probe> =
            probes.iter().map(|probe| self.site.admit(probe)).collect::<Result<_>>()?;
        let tones = self.site.tones();
        let readings = self.spend(admitted.iter().map(probe_hash), |sounder| {
            checked(sounder.sound(&admitted)?, probes.len(), tones)
        })?;
        let elements = self.site.geometry().map_or(0, |site| site.elements());
        self.sent.take_if(|sent| (sent.len() + probes.len()) * elements > MOST_KEPT_WEIGHTS);
        if let Some(sent) = &mut self.sent {
            sent.extend_from_slice(&admitted);
        }
        if let Some(heard) = &mut self.heard
            && readings.len() == probes.len() * tones
        {
            heard.extend(admitted.into_iter().zip(readings.by_probe(tones)));
        }
        Ok(readings)
    }

    /// As [`Self::sound`], for a round whose probes are too many to hold. It gives their powers.
    pub fn sound_lazily(
        &mut self,
        probes: impl ExactSizeIterator<Item = Probe>,
    ) -> Result<Vec<f32>> {
        let parts = self.sound_in_parts(probes, Self::sound)?;
        Ok(parts.iter().flat_map(|part| (0..part.len()).map(|probe| part.power(probe))).collect())
    }

    /// As [`Self::sound_tones`], for a round whose probes are too many to hold.
    pub fn sound_tones_lazily(
        &mut self,
        probes: impl ExactSizeIterator<Item = Probe>,
    ) -> Result<Vec<Readings>> {
        Ok(self.sound_in_parts(probes, Self::sound_tones)?.into_iter().flatten().collect())
    }

    /// The parts are one round, since the scheme sees no reading before the last.
    fn sound_in_parts<T>(
        &mut self,
        mut probes: impl ExactSizeIterator<Item = Probe>,
        sound: fn(&mut Self, &[Probe]) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.check_budget(probes.len())?;
        self.sent = None;
        let mut parts = Vec::new();
        while probes.len() > 0 {
            let part: Vec<Probe> = probes.by_ref().take(PROBES_AT_ONCE).collect();
            if probes.len() > 0 {
                self.sounder.hold_feedback();
            }
            parts.push(sound(self, &part)?);
        }
        let later_parts = parts.len().saturating_sub(1);
        self.cost.rounds -= later_parts;
        if let Some(rounds) = &mut self.rounds
            && later_parts > 0
        {
            let whole = rounds.split_off(rounds.len() - parts.len()).concat();
            rounds.push(whole);
        }
        Ok(parts)
    }

    fn check_budget(&self, count: usize) -> Result<()> {
        if count > self.remaining() {
            return Err(Error::OverBudget { asked: self.cost.pilots + count, budget: self.budget });
        }
        Ok(())
    }

    /// Spends one round on every codeword of a book, in the order of their indices.
    pub fn sweep(&mut self, book: BookId) -> Result<Readings> {
        let tones = self.site.tones();
        self.spend_on_book(book, |sounder, count| swept(sounder, book, count, tones))
    }

    /// The index of the strongest reading of a [`Self::sweep`], which a simulator finds more quickly.
    pub fn strongest_in_sweep(&mut self, book: BookId) -> Result<u32> {
        let tones = self.site.tones();
        self.spend_on_book(book, |sounder, count| match sounder.strongest_in_sweep(book, count) {
            Some(index) => Ok(index),
            None => Ok(swept(sounder, book, count, tones)?.strongest() as u32),
        })
    }

    fn spend_on_book<T>(
        &mut self,
        book: BookId,
        sweep: impl FnOnce(&mut dyn Sounder, usize) -> std::result::Result<T, SoundError>,
    ) -> Result<T> {
        let count = self.site.codewords(book)?;
        let hashes = (0..count as u32).map(|index| probe_hash(&Probe::Word(book, index)));
        self.sent = None;
        self.spend(hashes, |sounder| sweep(sounder, count))
    }

    fn spend<T>(
        &mut self,
        hashes: impl ExactSizeIterator<Item = u64>,
        sound: impl FnOnce(&mut dyn Sounder) -> std::result::Result<T, SoundError>,
    ) -> Result<T> {
        let count = hashes.len();
        self.check_budget(count)?;
        let readings = sound(self.sounder)?;
        self.cost.pilots += count;
        self.cost.rounds += 1;
        if let Some(rounds) = &mut self.rounds {
            rounds.push(hashes.collect());
        }
        Ok(readings)
    }
}

/// One reading for each codeword of a book.
fn swept(
    sounder: &mut dyn Sounder,
    book: BookId,
    count: usize,
    tones: usize,
) -> std::result::Result<Readings, SoundError> {
    Ok(checked(sounder.sweep(book, count)?, count, tones)?.over_band(count))
}

/// A sounder's answer, if it has a possible reading for each probe, or for each tone of each.
fn checked(
    readings: Readings,
    probes: usize,
    tones: usize,
) -> std::result::Result<Readings, SoundError> {
    let given = readings.len();
    if given != probes && given != probes * tones {
        let on_tones = if tones > 1 { format!(" on {tones} tones") } else { String::new() };
        return Err(failure(format!(
            "the sounder gave {given} readings for {probes} probes{on_tones}"
        )));
    }
    let Some(position) = readings.first_impossible() else { return Ok(readings) };
    let place = match given / probes {
        1 => format!("probe {position}"),
        tones => format!("tone {} of probe {}", position % tones, position / tones),
    };
    Err(failure(format!(
        "the sounder gave the power {} for {place} of a round: readings are finite and linear, and \
         never in dB",
        readings.power(position)
    )))
}

fn failure(cause: String) -> SoundError {
    SoundError::Failed(cause.into())
}
