//! The posterior over the places of a site's map, from the paths that are known and from what they leave.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::uniform;
use xlris_base::{add_scaled, argmax, log_sum, ranked, resample};
use xlris_geometry::Point;

use super::fit::PathFit;
use super::joint::{self, Features, ImageGains};
use super::model::PathModel;
use super::places::{IMAGES, MapPlace, PLACE_VARIANCE, PlaceImage, SAME_IMAGE};
use super::prior::{CellPrior, PriorLobe};
use super::regression::RegressionForm;
use super::scan::Scan;
use super::tie::{image_slopes, image_source, shares_at};
use crate::source::{Covariance, Source, add_outer};
use crate::tuning;

/// The places whose evidence is worked out, of all that the map has. More gain nothing.
const PICKS: usize = 512;
/// The most images in a fit, and the least share of the power that one is worth.
const MOST_IMAGES: usize = 20;
const LEAST_IMAGE_SHARE: f64 = 0.003;
/// An image joins the fit once so much of the posterior agrees on where it is.
const SURE_MASS: f64 = 0.42;

/// One place that the known paths allow.
#[derive(Clone, Copy)]
pub(crate) struct PlaceMatch<'a> {
    place: &'a MapPlace,
    /// ln of its probability before the residuals.
    log_prior: f32,
    /// A bit for each of its images that is among the known paths.
    found: u8,
}

impl PlaceMatch<'_> {
    fn lacking(&self) -> impl Iterator<Item = &PlaceImage> {
        let images = self.place.images.iter().enumerate();
        images.filter(|(slot, _)| self.found >> slot & 1 == 0).map(|(_, image)| image)
    }

    /// The images that it lacks at this `level`, as far as the map places them well.
    fn features(&self, level: f32) -> Features {
        std::array::from_fn(|slot| {
            let image = &self.place.images[slot];
            let power = level * image.gated_share / (1.0 + 2.0 * image.error);
            (image.cell, if self.found >> slot & 1 == 0 { power } else { 0.0 })
        })
    }
}

pub(crate) struct PlaceScan<'a> {
    matches: Vec<PlaceMatch<'a>>,
    /// Each place's probability, and the geometric mean of its power over the noise's.
    weights: Vec<f64>,
    levels: Vec<f32>,
    /// The number of the scan's model whose readings it has weighed, if one has a phase.
    pub model: Option<usize>,
    /// ln of how much likelier the readings are with the images than without.
    pub log_odds: f32,
    /// The probability of this account against the scan's own, of one path from any cell.
    pub share: f32,
}

/// One channel that the lacking images may make.
pub(crate) struct PlaceDraw {
    pub weight: f32,
    /// Each image's cell, its gain's mean and a draw of that gain's error.
    images: Vec<(usize, [Complex32; 2])>,
    pub noise: f32,
}

impl PlaceDraw {
    /// The source of its first image, which the map expects to be the strongest.
    pub fn strongest(&self, model: &PathModel) -> Source {
        model.hypotheses.cell(self.images[0].0).source
    }

    /// Each draw's response at `count` elements in each part of the band, with this `share` of its errors.
    pub fn waves(
        draws: &[Self],
        model: &PathModel,
        count: usize,
        share: f32,
    ) -> Vec<Vec<Vec<Complex32>>> {
        let gain = |[mean, error]: [Complex32; 2]| mean + error * share.sqrt();
        let mut terms = Vec::new();
        for (number, draw) in draws.iter().enumerate() {
            let total: f32 = draw.images.iter().map(|(_, own)| gain(*own).norm_sqr()).sum();
            for &(cell, own) in &draw.images {
                if gain(own).norm_sqr() > 0.03 * total {
                    terms.push((cell, number, gain(own)));
                }
            }
        }
        // Many draws have an image in the same cell, whose waves are worked out once.
        terms.sort_by_key(|&(cell, ..)| cell);
        let mut sums =
            vec![vec![vec![Complex32::ZERO; count]; model.tones.parts.count]; draws.len()];
        for same in terms.chunk_by(|a, b| a.0 == b.0) {
            let waves =
                model.waves(&model.hypotheses.cell(same[0].0).source, count, &model.tones.parts);
            for &(_, number, gain) in same {
                for (sum, wave) in sums[number].iter_mut().zip(&waves) {
                    add_scaled(sum, gain, wave);
                }
            }
        }
        sums
    }
}

impl<'a> PlaceScan<'a> {
    /// Before any path is known. The `scan` for a first path, from its `prior`, says which places to weigh.
    pub fn of_first(model: &'a PathModel, prior: &CellPrior, scan: &Scan) -> Option<Self> {
        let places = model.places.as_ref()?;
        let pairs = scan.weights.as_flattened().iter().zip(&prior.shares);
        let odds: Vec<f32> = pairs.map(|(weight, share)| weight / (share + 1e-12)).collect();
        let matches = pick(&places.all, &places.promise(&odds));
        let strong = tuning::STRONG_PATH_POWER;
        // The scan expects an ever weaker path while it finds none.
        let gains = scan.models.iter().map(|(own, _)| own.regression.priors.gain);
        let scales = [gains.fold(tuning::PATH_POWER, f32::min), strong, 4.0 * strong];
        let places = Self::new(matches, scan, |place| place.level, &scales);
        if places.model.is_some() { Some(places) } else { None }
    }

    /// Beside the paths of a `fit`, which allow these `matches`.
    pub fn of_next(matches: &[PlaceMatch<'a>], fit: &PathFit, scan: &Scan) -> Self {
        let snr = fit.power() as f32 / scan.noise() / (1.0 - lacking_share(matches)).max(0.1);
        Self::new(matches.to_vec(), scan, |_| snr, &[0.4, 1.2, 3.6])
    }

    fn new(
        matches: Vec<PlaceMatch<'a>>,
        scan: &Scan,
        level: impl Fn(&MapPlace) -> f32,
        scales: &[f32],
    ) -> Self {
        let mut logs: Vec<f32> = matches.iter().map(|own| own.log_prior).collect();
        let mut levels: Vec<f32> = matches.iter().map(|own| level(own.place)).collect();
        let before = log_sum(&logs);
        let model = scan.models.iter().position(|(own, _)| {
            own.regression.form == RegressionForm::Coherent && own.is_at_own_delay
        });
        let mut share = 0.0;
        let mut log_odds = 0.0;
        if let Some((own, _)) = model.map(|number| &scan.models[number]) {
            let features: Vec<Features> =
                matches.iter().zip(&levels).map(|(own, level)| own.features(*level)).collect();
            let odds = joint::log_odds(&own.regression, &features, scales);
            let mut of_place = Vec::with_capacity(scales.len());
            for (number, (log, level)) in logs.iter_mut().zip(&mut levels).enumerate() {
                of_place.clear();
                of_place.extend(odds.iter().map(|odds| odds[number]));
                let total = log_sum(&of_place);
                *log += total - (scales.len() as f32).ln();
                for (odds, scale) in of_place.iter().zip(scales) {
                    *level *= scale.powf((odds - total).exp());
                }
            }
            let without: Vec<f32> = scan.models.iter().map(|(own, _)| own.log_without()).collect();
            log_odds = log_sum(&logs) - before + own.log_without() - log_sum(&without);
            let stray = tuning::STRAY_SHARE;
            share = 1.0 / (1.0 + stray / (1.0 - stray) * (scan.log_odds - log_odds).exp());
        }
        Self { matches, weights: normalised(&logs), levels, model, log_odds, share }
    }

    /// `count` systematic samples of the posterior, each with gains of its own. `scan` is the one that it
    /// was made with.
    pub fn draws(&self, scan: &Scan, count: usize, rng: &mut ChaCha8Rng) -> Vec<PlaceDraw> {
        let Some(model) = self.model else { return Vec::new() };
        let numbers = resample(&self.weights, count, uniform(rng));
        let places: Vec<Features> = numbers
            .iter()
            .map(|&number| self.matches[number].features(self.levels[number]))
            .collect();
        let posteriors = joint::gains(&scan.models[model].0.regression, &places, rng);
        let mut draws = Vec::with_capacity(count);
        for (features, posterior) in places.iter().zip(posteriors) {
            if let Some(ImageGains { gains, noise }) = posterior {
                let images = features.iter().map(|(cell, _)| *cell as usize).zip(gains).collect();
                draws.push(PlaceDraw { weight: (count as f32).recip(), images, noise });
            }
        }
        draws
    }

    /// The likeliest place.
    pub fn mode(&self) -> Point {
        self.matches[argmax(self.weights.iter().map(|&weight| weight as f32))].place.point
    }

    /// The posterior's heaviest mode, with the images that most of the posterior puts where that does.
    pub fn sure_place(&self, model: &PathModel) -> Option<SurePlace> {
        let mode = self.mode();
        let shares = shares_at(model, mode);
        let mut is_kept: Vec<bool> = self.weights.iter().map(|&weight| weight > 1e-5).collect();
        let mut images = Vec::new();
        for image in
            ranked(&shares.iter().map(|&share| share as f32).collect::<Vec<_>>(), MOST_IMAGES)
        {
            let scales = model.aperture().resolution.scales(&image_source(model, image, mode));
            let slopes = image_slopes(model, image, mode);
            let levers =
                [0, 1, 2].map(|axis| Point::from(slopes.map(|by| by[axis] * scales[axis])));
            let mut agrees = is_kept.clone();
            let mut mass = 0.0;
            for ((own, weight), agrees) in self.matches.iter().zip(&self.weights).zip(&mut agrees) {
                let apart = || {
                    levers
                        .iter()
                        .map(|lever| lever.dot(own.place.point - mode).powi(2))
                        .sum::<f64>()
                };
                *agrees = *agrees && apart() < 2.0 * tuning::SURE_IMAGE;
                mass += if *agrees { *weight } else { 0.0 };
            }
            if mass > SURE_MASS && shares[image] > LEAST_IMAGE_SHARE {
                is_kept = agrees;
                images.push(image);
            } else if images.is_empty() {
                return None;
            }
        }

        let mut sure = SurePlace {
            place: mode,
            covariance: [[0.0; 3]; 3],
            images,
            shares,
            probability: 0.0,
            power: 0.0,
        };
        let kept = || (0..self.matches.len()).filter(|&number| is_kept[number]);
        let total: f64 = kept().map(|number| self.weights[number]).sum();
        for number in kept() {
            let weight = self.weights[number] / total;
            let place = self.matches[number].place;
            sure.place = sure.place + (place.point - mode) * weight;
            sure.probability += f64::from(place.share);
            sure.power += weight * f64::from(self.levels[number]);
            add_outer(&mut sure.covariance, weight, (place.point - mode).into());
        }
        add_outer(&mut sure.covariance, -1.0, (sure.place - mode).into());
        Some(sure)
    }
}

/// A mode of the posterior over the places.
pub(crate) struct SurePlace {
    pub place: Point,
    pub covariance: Covariance,
    /// The images that it fixes, the strongest first, and every image's share of the power.
    pub images: Vec<usize>,
    pub shares: Vec<f64>,
    /// Its share of the region, and its images' power over the noise's.
    pub probability: f64,
    pub power: f64,
}

/// Importance samples of the `places` by their `weights`, each with the prior that it stands for.
fn pick<'a>(places: &'a [MapPlace], weights: &[f64]) -> Vec<PlaceMatch<'a>> {
    let step = weights.iter().sum::<f64>() / PICKS as f64;
    let mut numbers = resample(weights, PICKS, 0.5);
    numbers.dedup();
    let picked = |number: usize| {
        let place = &places[number];
        let share = f64::from(place.share) * (step / weights[number]).max(1.0);
        PlaceMatch { place, log_prior: share.ln() as f32, found: 0 }
    };
    numbers.into_iter().map(picked).collect()
}

/// The places whose images lie where the paths of a `fit` do.
pub(crate) fn matches<'a>(model: &'a PathModel, fit: &PathFit) -> Option<Vec<PlaceMatch<'a>>> {
    let hypotheses = &model.hypotheses;
    let places = model.places.as_ref()?;
    let stray: f64 = f64::from(tuning::STRAY_SHARE).max(hypotheses.map.as_ref()?.unexplained());
    let strongest = &fit.paths[fit.strongest()].source;
    let mut matches = pick(&places.all, &places.seen_at(hypotheses, strongest));
    let sources: Vec<[Source; IMAGES]> = matches
        .iter()
        .map(|own| own.place.images.map(|image| hypotheses.cell(image.cell as usize).source))
        .collect();

    for (number, path) in fit.paths.iter().enumerate() {
        let scales = hypotheses.aperture.resolution.scales(&path.source);
        let covariance = fit.source_covariance(number);
        let variances = [0, 1, 2].map(|axis| covariance[axis][axis] * scales[axis].powi(2));
        let is_heard = fit.significance(number) >= tuning::SIGNIFICANCE;
        for (PlaceMatch { place, log_prior, found }, sources) in matches.iter_mut().zip(&sources) {
            let mut sum = 0.0;
            for (slot, (image, source)) in place.images.iter().zip(sources).enumerate() {
                let variances = variances.map(|own| own + PLACE_VARIANCE + f64::from(image.error));
                let own = likeness(source.offset_from(&path.source), scales, variances);
                sum += f64::from(image.share) * own;
                *found |= u8::from(own > 1.0 && image.share > 0.0) << slot;
            }
            // An image says nothing of the place if it is not heard, or is none of the place's strongest.
            if is_heard && (sum > 1.0 || path.image.is_none()) {
                *log_prior += (stray + (1.0 - stray) * sum).ln() as f32;
            }
        }
    }
    let highest = matches.iter().map(|own| own.log_prior).fold(f32::MIN, f32::max);
    matches.retain(|own| own.log_prior > highest - 12.0);
    if matches.is_empty() { None } else { Some(matches) }
}

/// The Gaussian density of a path's `offset` from an image, over that of a path from anywhere. The
/// `variances` are of the phases, which are the offsets times the `scales`.
fn likeness(offset: [f64; 3], scales: [f64; 3], variances: [f64; 3]) -> f64 {
    let mut squares = 0.0;
    for axis in 0..3 {
        squares += (offset[axis] * scales[axis]).powi(2) / variances[axis];
        if squares >= 2.0 * SAME_IMAGE {
            return 0.0;
        }
    }
    let widths =
        |axis: usize| 2.0 * scales[axis] / (std::f64::consts::TAU * variances[axis]).sqrt();
    widths(0).max(1.0) * widths(1).max(1.0) * (-0.5 * squares).exp()
}

/// ln of how much likelier the known paths' directions are under the map than from anywhere.
pub(crate) fn log_support(matches: &[PlaceMatch]) -> f32 {
    log_sum(&matches.iter().map(|own| own.log_prior).collect::<Vec<_>>())
}

/// The share of the power in the images that the known paths lack.
pub(crate) fn lacking_share(matches: &[PlaceMatch]) -> f32 {
    let weights = normalised(&matches.iter().map(|own| own.log_prior).collect::<Vec<_>>());
    let lacking = |own: &PlaceMatch| own.lacking().map(|image| image.share).sum::<f32>();
    matches.iter().zip(weights).map(|(own, weight)| weight as f32 * lacking(own)).sum()
}

/// Samples of where those images lie.
pub(crate) fn lacking_lobes(model: &PathModel, matches: &[PlaceMatch]) -> Vec<PriorLobe> {
    const COUNT: usize = 96;
    let weights = normalised(&matches.iter().map(|own| own.log_prior).collect::<Vec<_>>());
    let mut images: Vec<&PlaceImage> = Vec::new();
    let mut shares = Vec::new();
    for (own, weight) in matches.iter().zip(weights) {
        images.extend(own.lacking());
        shares.extend(own.lacking().map(|image| weight * f64::from(image.share)));
    }
    let share = shares.iter().sum::<f64>() / COUNT as f64;
    let mut lobes = Vec::new();
    for same in resample(&shares, COUNT, 0.5).chunk_by(|a, b| a == b) {
        let image = images[same[0]];
        // Few draws of one image stand for a whole stretch of it.
        let variance = PLACE_VARIANCE + f64::from(image.error) + 0.5 / same.len() as f64;
        let source = model.hypotheses.cell(image.cell as usize).source;
        lobes.push(PriorLobe { source, share: (share * same.len() as f64) as f32, variance });
    }
    lobes
}

fn normalised(logs: &[f32]) -> Vec<f64> {
    let total = log_sum(logs);
    logs.iter().map(|log| f64::from(log - total).exp()).collect()
}
