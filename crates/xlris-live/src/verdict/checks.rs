//! The readings after the scheme's own: which are taken, and when they are enough.

use rand::rngs::ChaCha8Rng;
use xlris_base::{argmax, median};
use xlris_schemes::{Link, Probe, Result, Site, Sounder};

use super::history::History;
use super::model::References;
use super::posterior::{CheckAmplitudes, LossPosterior, Requirement};

/// The most readings that [`align`](crate::align) takes beyond the scheme's, unless it is told otherwise.
pub const MOST_CHECKS: usize = 24;

/// The random beams between the beam's first two readings, and between later ones.
const FIRST_RANDOMS: usize = 4;
const LATER_RANDOMS: usize = 2;
/// The shortest test.
pub(super) const LEAST_CHECKS: usize = FIRST_RANDOMS + 2;
/// The test ends once the other outcome has less than this probability.
pub(super) const DOUBT: f64 = 0.05;
/// Beside a direct path, poor beams gather near 6 dB down, and a reading tells half as much of the
/// scatter. So the requirements are stricter until this many random beams have been read.
const RANDOMS_BESIDE_DIRECT: usize = 8;
/// Below this probability, random beams are read twice, since noise may be what spoils the beam.
const WORTH_A_REPEAT: f64 = 0.8;
/// 1.8 dB: the least ratio that rounding to whole dB cannot make.
const STRONGER: f64 = 1.5;
/// 3 dB, with room for a meter's whole dB: within this ratio, the level has held.
const SAME_LEVEL: f64 = 2.05;
/// The pilots that may challenge an answer. The first may be a glitch.
const MOST_CHALLENGERS: usize = 2;

/// The end of one beam's test.
pub(crate) struct TestResult {
    pub beam: Probe,
    pub is_passed: bool,
    /// That the beam meets its requirements. It is 1 before there is a posterior.
    pub probability: f64,
    /// The 5%, 50% and 95% points of its loss.
    pub loss_db: Option<[f64; 3]>,
    /// The powers of the beam, and of the random beams.
    pub own: Vec<f64>,
    pub randoms: Vec<f64>,
}

impl TestResult {
    /// The median of the beam's readings.
    pub fn power(&self) -> f64 {
        median(self.own.iter().copied())
    }

    /// That over the mean of the random beams' readings.
    pub fn margin(&self) -> f64 {
        self.power() * self.randoms.len() as f64 / self.randoms.iter().sum::<f64>()
    }
}

/// A surface that is being checked.
pub(crate) struct Checks<'a> {
    site: &'a Site,
    pub(super) history: History<'a>,
    rng: ChaCha8Rng,
    limit: usize,
    /// Whether they may be random beams even if only codewords have been sent.
    are_free: bool,
    /// Each check, with its position in the history.
    pub taken: Vec<(usize, Probe)>,
}

impl<'a> Checks<'a> {
    pub fn new(
        site: &'a Site,
        sounder: &'a mut dyn Sounder,
        rng: ChaCha8Rng,
        limit: usize,
        are_free: bool,
    ) -> Self {
        Self { site, history: History::new(sounder), rng, limit, are_free, taken: Vec::new() }
    }

    /// A driver that has been sent only codewords may take nothing else.
    pub fn keep_to_codewords(&self, beam: &Probe) -> bool {
        !self.are_free && !self.history.has_free_beams() && matches!(beam, Probe::Word(..))
    }

    /// The readings that the limit still allows.
    pub fn left(&self) -> usize {
        self.limit - self.taken.len()
    }

    /// The power of one more check.
    pub fn read(&mut self, probe: &Probe) -> Result<f64> {
        let position = self.history.powers().len();
        // A link checks the probe and the reading, as it did the scheme's.
        Link::seeded(self.site, &mut self.history, 0).sound(std::slice::from_ref(probe))?;
        self.taken.push((position, probe.clone()));
        Ok(self.history.powers()[position])
    }

    /// Reads the `answer`, a `rival` and the pilots that were stronger. Gives the answer, or else a
    /// beam that reads clearly above it, with its power.
    pub fn choose(&mut self, answer: &Probe, rival: Option<&Probe>) -> Result<(Probe, f64)> {
        let mut power = self.read(answer)?;
        let mut challengers: Vec<Probe> = rival.into_iter().cloned().collect();
        challengers.extend(self.pilots_above(STRONGER * power).take(MOST_CHALLENGERS).cloned());
        for challenger in challengers {
            // Two readings, and the rest of a test.
            if self.left() <= LEAST_CHECKS {
                break;
            }
            let challenge = self.read(&challenger)?;
            if challenge > STRONGER * power {
                // The level may have risen since the answer was read.
                power = self.read(answer)?;
                if challenge > STRONGER * power {
                    return Ok((challenger, challenge));
                }
            }
        }
        Ok((answer.clone(), power))
    }

    /// The pilots that read above `power` and have not been checked, from the strongest down.
    fn pilots_above(&self, power: f64) -> impl Iterator<Item = &Probe> {
        let powers = self.history.powers();
        let mut pilots: Vec<_> =
            self.history.probes().filter(|(position, _)| powers[*position] > power).collect();
        self.history.sort_by_power(&mut pilots);
        let is_new = |pilot: &&Probe| self.taken.iter().all(|(_, check)| check != *pilot);
        pilots.into_iter().map(|(_, pilot)| pilot).filter(is_new)
    }

    /// Reads random beams and the `beam` in turn, after a first reading of its `power`, for as long
    /// as it is in doubt. It must be beyond chance, and over 6 dB down with no more probability than
    /// `risk`. The surface is left at the beam.
    pub fn test(&mut self, beam: Probe, power: f64, risk: f64) -> Result<TestResult> {
        let mut references =
            References::new(self.site, &beam, self.keep_to_codewords(&beam), &mut self.rng)?;
        let limits_loss = risk < 1.0;
        let mut result = TestResult {
            beam,
            is_passed: false,
            probability: 1.0,
            loss_db: None,
            own: vec![power],
            randoms: Vec::new(),
        };
        let mut amplitudes = CheckAmplitudes::default();
        // The beams behind `amplitudes.randoms`.
        let mut counted: Vec<Probe> = Vec::new();
        while !result.is_passed && result.probability > DOUBT && self.left() > 1 {
            let mut round = Vec::new();
            if result.probability < WORTH_A_REPEAT {
                round.extend(counted.get(amplitudes.repeats.len()).cloned());
            }
            let repeats = round.len();
            let count = FIRST_RANDOMS.saturating_sub(counted.len()).max(LATER_RANDOMS);
            while round.len() < count.min(self.left() - 1) {
                round.push(references.draw(self.site, &mut self.rng)?);
            }

            let before = result.own[result.own.len() - 1];
            let powers = round.iter().map(|probe| self.read(probe)).collect::<Result<Vec<_>>>()?;
            let after = self.read(&result.beam)?;
            result.own.push(after);
            result.randoms.extend(&powers);
            amplitudes.steps.push((after / before).ln() / 2.0);
            if !is_same_level(before, after) {
                continue;
            }
            // A codeword that was only meant for comparison may prove the better beam.
            let best = argmax(powers.iter().map(|&power| power as f32));
            let enough = STRONGER * (before * after).sqrt();
            if matches!(round[best], Probe::Word(..))
                && powers[best] > enough
                && self.left() > 2 * LEAST_CHECKS
            {
                let again = self.read(&round[best])?;
                if again > after {
                    return self.test(round.swap_remove(best), again, risk);
                }
            }
            let relative = |power: &f64| (power / (before * after).sqrt()).sqrt();
            amplitudes.repeats.extend(powers[..repeats].iter().map(relative));
            amplitudes.randoms.extend(powers[repeats..].iter().map(relative));
            counted.extend(round.drain(repeats..));

            if let Some(posterior) = LossPosterior::new(&amplitudes, references.benchmark) {
                result.loss_db = posterior.loss_db([DOUBT, 0.5, 1.0 - DOUBT]);
                let meets = |limits_loss, is_early| {
                    posterior.probability(Requirement { limits_loss, is_early })
                };
                let is_early = counted.len() < RANDOMS_BESIDE_DIRECT;
                result.probability = meets(limits_loss, false);
                // A risk below the usual one buys more checks, and refuses nothing once they are spent.
                let risk = if self.left() > 1 { risk } else { risk.max(DOUBT) };
                result.is_passed =
                    meets(false, is_early) > 1.0 - DOUBT && meets(true, is_early) >= 1.0 - risk;
            }
        }
        Ok(result)
    }
}

/// Whether two powers of one beam lie within 3 dB.
pub(crate) fn is_same_level(a: f64, b: f64) -> bool {
    a < SAME_LEVEL * b && b < SAME_LEVEL * a
}
