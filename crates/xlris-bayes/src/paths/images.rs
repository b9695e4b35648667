//! The images of a site's map in the fit: how they join it, and how they leave it if they are not there.

use num_complex::Complex64;
use xlris_base::ranked;
use xlris_geometry::Point;

use super::candidate::{LEAST_PHASE, loosen};
use super::fit::PathFit;
use super::model::PathModel;
use super::path::{Anchor, FittedPath, GainOrigin, PathGain};
use super::place_scan::{self, PlaceMatch, SurePlace};
use super::places::{PLACE_VARIANCE, SAME_IMAGE, error_variance};
use super::prior::{CellPrior, density, mixture};
use super::tie::{Tie, image_source};
use crate::source::Source;
use crate::tuning;

/// What is expected beside the paths of a fit.
pub(crate) struct Expectation<'a> {
    /// Where one more path comes from.
    pub prior: CellPrior,
    /// With a map, the places that the paths allow, and the power that is missing over theirs.
    pub matches: Vec<PlaceMatch<'a>>,
    pub missing: Option<f64>,
    /// Whether the paths' directions are far likelier without the map's reflectors, which then go unused.
    pub contradicts_map: bool,
}

impl<'a> Expectation<'a> {
    /// An image that the `fit` lacks, or an echo of any kind.
    pub fn new(model: &'a PathModel, fit: &PathFit) -> Self {
        let hypotheses = &model.hypotheses;
        let found = fit.paths.iter().filter(|path| !matches!(path.gain.origin, GainOrigin::Map(_)));
        let sources: Vec<Source> = found.map(|path| path.source).collect();
        let anywhere = CellPrior::shares_of_echo(hypotheses, &sources);
        let (Some(places), Some(map)) = (&model.places, &hypotheses.map) else {
            return Self::unmapped(anywhere, false);
        };
        let matches = place_scan::matches(model, fit).unwrap_or_default();
        let is_refuted =
            matches.is_empty() || place_scan::log_support(&matches) < tuning::STRAY_SHARE.ln();
        // A map without reflectors says nothing that an echo could contradict.
        if is_refuted && map.images().len() > 1 {
            return Self::unmapped(anywhere, true);
        }
        let lobes = place_scan::lacking_lobes(model, &matches);
        let lacking = lobes.iter().map(|lobe| lobe.share).sum::<f32>().min(1.0);
        let unexplained = map.unexplained().max(0.01) as f32;
        let prior = CellPrior::new(mixture([
            (unexplained / 2.0 + tuning::STRAY_SHARE * lacking, anywhere),
            (unexplained / 2.0, places.arrivals.clone()),
            (lacking, density(hypotheses, &lobes)),
        ]));
        let kept = (1.0 - f64::from(lacking)) * (1.0 - map.unexplained());
        let missing = if matches.is_empty() { None } else { Some((1.0 - kept) / kept.max(0.1)) };
        Self { prior, matches, missing, contradicts_map: false }
    }

    fn unmapped(shares: Vec<f32>, contradicts_map: bool) -> Self {
        Self { prior: CellPrior::new(shares), matches: Vec::new(), missing: None, contradicts_map }
    }
}

/// A `fit` with a `sure` place and the images that that fixes, unless it has them already. Where it has no
/// paths yet, the place's power counts against this `noise`.
pub(crate) fn tied(
    model: &PathModel,
    fit: &PathFit,
    sure: &SurePlace,
    noise: f64,
) -> Option<PathFit> {
    let SurePlace { place, shares, .. } = sure;
    let labels = labels(model, fit, sure);
    // The receiver's clock is unknown, so delays count from the strongest path's.
    let mut reference = (sure.images[0], fit.noise.origin, model.aperture().window);
    let mut unit = sure.power * noise;
    if let Some(strongest) = fit.paths.get(fit.strongest()) {
        reference = (labels[fit.strongest()]?, strongest.gain.delay, strongest.reach());
        let heard =
            (0..labels.len()).filter(|&path| fit.significance(path) >= tuning::SIGNIFICANCE);
        let pairs: Vec<_> = heard
            .filter_map(|path| Some((fit.paths[path].power(), shares[labels[path]?])))
            .collect();
        unit = pairs.iter().map(|pair| pair.0).sum::<f64>()
            / pairs.iter().map(|pair| pair.1).sum::<f64>().max(1e-3);
    }
    let length = |image: usize| image_source(model, image, *place).coordinates[2].recip();
    let delay =
        |image: usize| (length(image) - length(reference.0)) * model.tones.all.taps_a_wavelength;
    let is_worth_adding = |image: &usize| {
        // An image at another delay adds nothing to the beam unless it is the stronger.
        let is_near = model.tones.all.overlap(delay(*image)).powi(2).max(shares[*image]) > 0.1;
        is_near
            && 2.0 * error_of(model, *image, *place) < tuning::SURE_IMAGE
            && !labels.contains(&Some(*image))
    };
    let added: Vec<usize> = sure.images.iter().copied().filter(is_worth_adding).collect();
    if added.is_empty() && fit.paths.iter().zip(&labels).all(|(path, label)| path.image == *label) {
        return None;
    }

    let mut tied = untied(model, fit);
    for (path, label) in tied.paths.iter_mut().zip(&labels) {
        if let Some(image) = *label {
            path.anchor = image_anchor(model, image, &path.source);
            path.image = *label;
        }
    }
    tied.paths.retain(|path| path.image.is_some() || path.gain.origin == GainOrigin::Scan);
    for image in added {
        let source = image_source(model, image, *place);
        let gain = PathGain::new(
            Complex64::ZERO,
            reference.1 + delay(image),
            GainOrigin::Map(shares[image]),
        );
        let path = FittedPath::new(
            model.aperture(),
            source,
            reference.2,
            image_anchor(model, image, &source),
            gain,
        );
        tied.paths.push(FittedPath { image: Some(image), ..path });
    }
    // The places have seen the readings, so their variance is widened to serve as a prior.
    let mut covariance = sure.covariance.map(|row| row.map(|value| 4.0 * value));
    let cell_m = 0.03 * (*place - model.aperture().centroid).norm();
    for (axis, span) in model.hypotheses.site.layout().region().bounds().into_iter().enumerate() {
        covariance[axis][axis] += cell_m.min(span.length()).max(0.1 * cell_m).powi(2);
    }
    let anchor = Anchor::new((*place).into(), &covariance, sure.probability);
    tied.tie = Some(Tie { place: *place, anchor, unit });
    Some(tied)
}

/// For each path of a `fit`, the likeliest image of a `sure` place that it may be. The stronger choose first.
fn labels(model: &PathModel, fit: &PathFit, sure: &SurePlace) -> Vec<Option<usize>> {
    let mut labels = vec![None; fit.paths.len()];
    let powers: Vec<f32> =
        fit.paths.iter().map(|path| (path.power() / fit.power()) as f32).collect();
    let sources: Vec<Source> =
        sure.images.iter().map(|&image| image_source(model, image, sure.place)).collect();
    for number in ranked(&powers, powers.len()) {
        let path = &fit.paths[number];
        let scales = model.aperture().resolution.scales(&path.source);
        let covariance = fit.source_covariance(number);
        let own = path.squared_phase(&[0, 1, 2].map(|axis| covariance[axis][axis].sqrt())) / 2.0;
        let mut least = f64::MAX;
        let mut best = None;
        for (&image, source) in sure.images.iter().zip(&sources) {
            let variance = own.min(1.0) + PLACE_VARIANCE + error_of(model, image, sure.place);
            let squares = source.squared_phase_to(&path.source, scales) / variance;
            // A path keeps its image while it can.
            let cost = if path.image == Some(image) {
                f64::MIN
            } else {
                squares - 2.0 * sure.shares[image].ln()
            };
            let is_held = fit.paths.iter().enumerate().any(|(other, path)| {
                other != number && path.image == Some(image) && path.gain.origin == GainOrigin::Scan
            });
            if squares < SAME_IMAGE && cost < least && !is_held && !labels.contains(&Some(image)) {
                least = cost;
                best = Some(image);
            }
        }
        labels[number] = best;
    }
    labels
}

/// The mean squared phase along each axis by which the map may misplace an image of a `place`.
fn error_of(model: &PathModel, image: usize, place: Point) -> f64 {
    let error_m = model.hypotheses.map.as_ref().map_or(0.0, |map| map.images()[image].error_m);
    error_variance(&model.hypotheses, &image_source(model, image, place), error_m)
}

/// The prior of a path's offset from an image, which lies at `source`.
fn image_anchor(model: &PathModel, image: usize, source: &Source) -> Anchor {
    let error_m = model.hypotheses.map.as_ref().map_or(0.0, |map| map.images()[image].error_m);
    let angle = error_m * source.coordinates[2] / model.tones.band.wavelength_m();
    let mut covariance = [[0.0; 3]; 3];
    for (axis, deviation) in [angle, angle, angle * source.coordinates[2]].into_iter().enumerate() {
        covariance[axis][axis] = deviation * deviation;
    }
    let whole = model.aperture().whole_resolution;
    loosen(&mut covariance, whole.scales(source), source, LEAST_PHASE);
    Anchor::new([0.0; 3], &covariance, 1.0)
}

/// The `fit` without its tie, if the images that have been measured hold far less than the map says.
pub(crate) fn refuted(model: &PathModel, fit: &PathFit) -> Option<PathFit> {
    // With exponential powers, ln of the odds that an image has a tenth of its power is ln 10 − 9·p/v.
    let mut log_odds = f64::from(tuning::STRAY_SHARE).ln();
    for (number, path) in fit.paths.iter().enumerate() {
        if let GainOrigin::Map(share) = path.gain.origin {
            let expected = fit.tie.as_ref()?.unit * share;
            let variance = fit.gain_variance(fit.first_of(number));
            let noise = variance / (1.0 - variance / path.gain.prior_variance).max(1e-6);
            let heard = path.power() * (noise / variance).powi(2);
            let [weak, full] = [noise + 0.1 * expected, noise + expected];
            log_odds += (full / weak).ln() - heard / weak + heard / full;
        }
    }
    if log_odds < 1.0 {
        return None;
    }
    let mut untied = untied(model, fit);
    untied.paths.retain(|path| path.gain.origin == GainOrigin::Scan);
    if untied.paths.is_empty() { None } else { Some(untied) }
}

/// The same paths, each anchored where it is.
fn untied(model: &PathModel, fit: &PathFit) -> PathFit {
    let mut untied = fit.clone();
    untied.tie = None;
    for (number, path) in untied.paths.iter_mut().enumerate() {
        if path.image.take().is_some() {
            if fit.significance(number) >= tuning::SIGNIFICANCE {
                path.gain.origin = GainOrigin::Scan;
            }
            let mut covariance = fit.source_covariance(number);
            loosen(
                &mut covariance,
                model.aperture().resolution.scales(&path.source),
                &path.source,
                0.5,
            );
            path.anchor = Anchor::new(path.source.coordinates, &covariance, 1e-3);
        }
    }
    untied
}
