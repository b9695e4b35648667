//! One user's search over a band: the paths that have been found, and a scan of the cells for one more.

use std::borrow::Cow;

use xlris_base::argmax;
use xlris_geometry::Point;
use xlris_link::Readings;

use super::fit::BandFit;
use super::flat::Combiner;
use super::hypotheses::BandHypotheses;
use super::misfit::{BandData, Phases};
use super::noise::{Leftover, ToneNoise};
use super::record::{BandProbe, BandRecord};
use super::scan::BandScan;
use crate::lessons::Lessons;
use crate::places::scatter;
use crate::prior::CellPrior;
use crate::tuning::TUNING;

/// Echoes at other delays add little to a beam, so few are worth their time.
const MOST_PATHS: usize = 8;
/// A search is brought up to date whenever its pilots have grown by this share, or by the second while
/// less than the third of the power is at stake.
const STALE_SHARE: f64 = 1.0 / 16.0;
const QUIET_STALE_SHARE: f64 = 1.0 / 4.0;
const QUIET_LOSS: f64 = 0.01;
/// A fit that leaves this share of its power unexplained is challenged by others.
const DOUBTFUL_SHARE: f64 = 0.03;
/// That is done after each of the first pilots, and then whenever they have grown by half.
const EARLY_PILOTS: usize = 8;
/// One that leaves this share may have the base station in the wrong place.
const PUZZLING_SHARE: f64 = 0.2;

/// A fit that has paths, and what is made of it.
pub(super) struct KnownBandPaths {
    pub fit: BandFit,
    /// The mean squared phase of each path along each coordinate, over the whole surface.
    pub phase_variances: Vec<[f64; 3]>,
    /// The power that the fit lacks at its strongest path's delay, over its own.
    pub unexplained: f64,
    /// ln of how much likelier the readings are under it than without any path.
    pub log_evidence: f64,
}

impl KnownBandPaths {
    /// The strongest path from the region, or else the strongest of all.
    pub fn users_path(&self, hypotheses: &BandHypotheses) -> usize {
        /// What a path from outside counts for: an echo is seldom the stronger by 10 dB.
        const OUTSIDE: f32 = 0.1;
        argmax(self.fit.paths.iter().map(|path| {
            path.gain.norm_sqr()
                * if path.cell < hypotheses.carrier.region_len() { 1.0 } else { OUTSIDE }
        }))
    }

    /// The share of the power that one path's uncertainty costs.
    pub fn loss_of(&self, path: usize) -> f64 {
        let share = f64::from(self.fit.paths[path].gain.norm_sqr() / self.fit.power());
        let of_gain =
            if path == self.fit.strongest() { 0.0 } else { self.fit.significance(path).recip() };
        share * (self.phase_variances[path].iter().sum::<f64>() + of_gain)
    }

    /// That of all paths.
    pub fn loss(&self) -> f64 {
        (0..self.fit.paths.len()).map(|path| self.loss_of(path)).sum()
    }
}

pub(super) struct BandSearch<'a> {
    pub hypotheses: &'a BandHypotheses,
    pub record: BandRecord,
    /// The prior of the first path.
    prior: Cow<'a, CellPrior>,
    lessons: Option<&'a Lessons>,
    pub known: Option<KnownBandPaths>,
    pub scan: BandScan,
    /// σ², once there are readings.
    pub noise_power: f32,
    leftover: Leftover,
    /// Whether its likeliest fit leaves much that is no noise.
    pub is_puzzled: bool,
    /// If the band has proved flat.
    pub combiner: Option<Combiner>,
    /// The pilots that all this rests on, and those at the last challenge.
    used: usize,
    challenged: usize,
}

impl<'a> BandSearch<'a> {
    pub fn new(
        hypotheses: &'a BandHypotheses,
        prior: Cow<'a, CellPrior>,
        lessons: Option<&'a Lessons>,
    ) -> Self {
        Self {
            hypotheses,
            record: BandRecord::default(),
            scan: BandScan::of_prior(&prior),
            prior,
            lessons,
            known: None,
            noise_power: 1.0,
            leftover: Leftover::default(),
            combiner: None,
            is_puzzled: false,
            used: 0,
            challenged: 0,
        }
    }

    /// Takes in one round.
    pub fn observe(&mut self, probes: &[BandProbe], readings: &[Readings]) {
        self.record.add(self.hypotheses, probes, readings);
        let is_quiet = self
            .known
            .as_ref()
            .is_some_and(|known| known.loss() + self.missing(known) < QUIET_LOSS);
        let stale = if is_quiet { QUIET_STALE_SHARE } else { STALE_SHARE };
        if (self.record.len() - self.used) as f64 > stale * self.used as f64 {
            self.update();
        }
    }

    /// The search that the same `readings` lead to under other hypotheses of the site.
    pub fn under(&self, hypotheses: &'a BandHypotheses, readings: &[Readings]) -> Self {
        let mut probes: Vec<BandProbe> = self
            .record
            .probes
            .iter()
            .map(|probe| probe.moved(self.hypotheses, hypotheses))
            .collect();
        BandProbe::add_rows(&mut probes, hypotheses);
        let mut search = Self::new(hypotheses, self.prior.clone(), self.lessons);
        search.observe(&probes, readings);
        search
    }

    /// ln of how much likelier the readings are under its model than without any path.
    pub fn log_evidence(&self) -> f64 {
        self.known.as_ref().map_or(self.scan.log_odds.into(), |known| known.log_evidence)
    }

    /// The share of the best beam's power that is lost to paths which the fit lacks. One at another delay
    /// costs only if it is the stronger.
    pub fn missing(&self, known: &KnownBandPaths) -> f64 {
        let rival = f64::from(self.scan.power() / known.fit.power()).powi(2);
        let lacking = known.unexplained.max(rival);
        lacking / (1.0 + lacking)
    }

    /// About `count` samples of where the user is, for a picture.
    pub fn places(&self, count: usize) -> Vec<Point> {
        let Some(known) = &self.known else {
            return scatter(
                self.hypotheses.aperture(),
                self.scan.clouds(self.hypotheses, count),
                false,
            );
        };
        let path = known.users_path(self.hypotheses);
        let mut covariance = [[0.0; 3]; 3];
        for (axis, &variance) in known.fit.place_variances(path).iter().enumerate() {
            covariance[axis][axis] = variance;
        }
        scatter(
            self.hypotheses.aperture(),
            vec![(known.fit.paths[path].source, covariance, count)],
            true,
        )
    }

    /// Brings the fit and the scan up to date, and takes on the paths that the scan is sure of.
    pub fn update(&mut self) {
        let pilots = self.record.len();
        if pilots == self.used || !self.record.varies() {
            return;
        }
        self.used = pilots;
        let noise = ToneNoise::new(&self.hypotheses.tones, &self.record, &self.leftover);
        self.combiner = Combiner::of(&self.hypotheses.tones, &self.record, &noise);
        let data = BandData { hypotheses: self.hypotheses, record: &self.record, noise: &noise };
        let mut best =
            self.known.take().and_then(|known| self.grown(data, settled(data, known.fit)?));

        let is_due = pilots <= EARLY_PILOTS || 2 * pilots >= 3 * self.challenged;
        if best.as_ref().is_none_or(|best| is_due && is_doubtful(data, &best.fit)) {
            self.challenged = pilots;
            let rival =
                best.as_ref().and_then(|best| self.grown(data, other_view(data, &best.fit)?));
            for rival in [rival, self.afresh(data)].into_iter().flatten() {
                if best.as_ref().is_none_or(|best| rival.log_evidence > best.log_evidence) {
                    best = Some(rival);
                }
            }
        }
        let Some(ScanResult { fit, scan, is_sure, log_evidence }) = best else {
            self.scan = BandScan::of_prior(&self.prior);
            return;
        };
        self.scan = scan;
        self.is_puzzled = excess_share(data, &fit) > PUZZLING_SHARE;
        self.noise_power = noise.floor / fit.view.freedom();
        self.leftover = Leftover {
            residuals: fit.misfit.residuals.clone(),
            variance: fit.misfit.variances.iter().copied().fold(0.0, f32::max),
            direct: fit.view.direct.clone(),
        };
        if is_sure {
            self.known = Some(known(data, fit, log_evidence));
        }
    }

    /// The search from no path at all, under each view of the readings until one leaves only noise.
    fn afresh(&self, data: BandData) -> Option<ScanResult> {
        let mut best: Option<ScanResult> = None;
        for empty in empty_fits(data) {
            let Some((scan, fit)) = BandScan::new(data, &empty, &self.prior) else { continue };
            let log_evidence = fit.log_evidence().max(empty.log_evidence());
            let is_sure = scan.is_sure(self.hypotheses);
            if best.as_ref().is_none_or(|best| log_evidence > best.log_evidence) {
                let is_enough = !is_doubtful(data, &fit);
                best = Some(ScanResult { fit, scan, is_sure, log_evidence });
                if is_enough {
                    break;
                }
            }
        }
        match best? {
            first if first.is_sure => self.grown(data, first.fit),
            unsure => Some(unsure),
        }
    }

    /// A fit with each further path that the scan is sure of and the readings bear out.
    fn grown(&self, data: BandData, mut fit: BandFit) -> Option<ScanResult> {
        for attempt in 1.. {
            let prior = self.prior_of_echo(&fit);
            let Some((scan, larger)) = BandScan::new(data, &fit, &prior) else {
                return Some(ScanResult::sure(fit, BandScan::of_prior(&prior)));
            };
            let is_better = attempt < MOST_PATHS && larger.log_evidence() > fit.log_evidence();
            if !is_better || fit.paths.len() == MOST_PATHS || !scan.is_sure(self.hypotheses) {
                return Some(ScanResult::sure(fit, scan));
            }
            fit = settled(data, larger)?;
        }
        None
    }

    fn prior_of_echo(&self, fit: &BandFit) -> CellPrior {
        let carrier = &self.hypotheses.carrier;
        let sources: Vec<_> = fit.paths.iter().map(|path| path.source).collect();
        let prior = CellPrior::of_echo(carrier, &sources);
        let Some(lessons) = self.lessons else {
            return prior;
        };
        let directions =
            sources.iter().map(|source| [0, 1].map(|axis| source.coordinates[axis] as f32));
        lessons.of_echo(carrier, prior, &directions.collect::<Vec<_>>())
    }
}

/// A sure fit with the scan for one more path, or the scan for a first path with its likeliest fit.
struct ScanResult {
    fit: BandFit,
    scan: BandScan,
    is_sure: bool,
    log_evidence: f64,
}

impl ScanResult {
    fn sure(fit: BandFit, scan: BandScan) -> Self {
        Self { log_evidence: fit.log_evidence(), fit, scan, is_sure: true }
    }
}

/// Climbs, and drops the paths that the readings do not need.
fn settled(data: BandData, mut fit: BandFit) -> Option<BandFit> {
    const STEPS: usize = 3;
    while !fit.paths.is_empty() {
        fit.improve(data, STEPS)?;
        let weakest = argmax((0..fit.paths.len()).map(|path| -fit.significance(path) as f32));
        if fit.significance(weakest) >= TUNING.significance {
            return Some(fit);
        }
        fit.paths.remove(weakest);
    }
    None
}

/// The same paths under the view of the readings that suits them better than their own, if one does.
fn other_view(data: BandData, fit: &BandFit) -> Option<BandFit> {
    let mut rivals = vec![fit.with_direct_toggled(data)];
    if data.record.has_phase {
        let mut rival = fit.clone();
        rival.view.phases =
            if fit.view.phases == Phases::Stable { Phases::Drifting } else { Phases::Stable };
        rivals.push(rival);
    }
    let rivals = rivals.into_iter().filter_map(|rival| settled(data, rival));
    let best = rivals.max_by(|a, b| a.log_evidence().total_cmp(&b.log_evidence()))?;
    if best.log_evidence() > fit.log_evidence() { Some(best) } else { None }
}

/// A fit without paths for each view that the pilots so far can tell from the others, the usual first.
fn empty_fits(data: BandData<'_>) -> impl Iterator<Item = BandFit> {
    let views: &[(usize, Phases, bool)] = if data.record.has_phase {
        &[
            (1, Phases::Stable, false),
            (2, Phases::Stable, true),
            (2, Phases::Drifting, false),
            (3, Phases::Drifting, true),
        ]
    } else {
        &[(1, Phases::Absent, false), (2, Phases::Absent, true)]
    };
    let told = views.iter().filter(move |(pilots, ..)| *pilots <= data.record.len());
    told.map(move |&(_, phases, has_direct)| BandFit::empty(data, phases, has_direct))
}

fn is_doubtful(data: BandData, fit: &BandFit) -> bool {
    excess_share(data, fit) > DOUBTFUL_SHARE
}

/// What a fit leaves at any delay beyond what noise does, over its own power.
fn excess_share(data: BandData, fit: &BandFit) -> f64 {
    /// Noise alone seldom raises a tap's variance by this factor.
    const CHANCE: f32 = 2.5;
    let excess =
        fit.misfit.variances.iter().map(|variance| (variance - CHANCE * data.noise.floor).max(0.0));
    fit.share_of_excess(data, excess.sum())
}

fn known(data: BandData, fit: BandFit, log_evidence: f64) -> KnownBandPaths {
    let aperture = data.hypotheses.aperture();
    let whole = aperture.elements.resolution(aperture.len());
    let mut phase_variances = Vec::with_capacity(fit.paths.len());
    for (number, path) in fit.paths.iter().enumerate() {
        let scales = whole.scales(&path.source);
        phase_variances.push(std::array::from_fn(|axis| {
            fit.place_variances(number)[axis] * scales[axis].powi(2)
        }));
    }
    let around = fit.surroundings(data, fit.strongest());
    let without = empty_fits(data).map(|empty| empty.log_evidence()).fold(f64::MIN, f64::max);
    KnownBandPaths {
        phase_variances,
        unexplained: fit.share_of_excess(data, (around.variance - data.noise.floor) * around.taps),
        log_evidence: log_evidence - without,
        fit,
    }
}
