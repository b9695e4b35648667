//! Where the user is, from a path's source and the region that users keep to.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_base::argmax;
use xlris_base::random::{normal, uniform};
use xlris_geometry::{Point, Region};

use super::candidate::{LEAST_PHASE, loosen};
use super::fit::PathFit;
use super::model::PathModel;
use super::path::Anchor;
use super::state::PathState;
use crate::aperture::Aperture;
use crate::source::{Covariance, Source, cholesky, product};

/// A path that misses the region by this many squared deviations does not come from there.
const OUTSIDE: f64 = 36.0;

/// The user's path with where that puts the user: the strongest path from the region, or else the
/// strongest of all, which is then an image of the user.
pub(crate) fn of_fit(state: &PathState, fit: &PathFit) -> (usize, Point) {
    /// What a path from outside counts for: an echo may be the stronger, but seldom by 10 dB.
    const ECHO: f64 = 0.1;
    let aperture = state.model.aperture();
    let region = state.model.hypotheses.site.layout().region();
    let mut order: Vec<usize> = (0..fit.paths.len()).collect();
    order.sort_by(|&a, &b| fit.paths[b].power().total_cmp(&fit.paths[a].power()));
    let strongest = &fit.paths[order[0]];
    for &path in
        order.iter().take_while(|&&path| fit.paths[path].power() >= ECHO * strongest.power())
    {
        let mut covariance = fit.source_covariance(path);
        let found = &fit.paths[path];
        // Faults and unresolved echoes bend a wave by a little more than the readings' noise does.
        loosen(
            &mut covariance,
            found.basis.scales,
            &found.source,
            LEAST_PHASE * state.missing.share().sqrt(),
        );
        if let Some(place) = in_region(aperture, region, &found.source, &covariance) {
            return (path, place);
        }
    }
    (order[0], outside(aperture, region, strongest.source))
}

/// Where a `source` with this `covariance` is: in the region if it can be.
pub(crate) fn place_of(model: &PathModel, source: &Source, covariance: &Covariance) -> Point {
    let region = model.hypotheses.site.layout().region();
    let inside = in_region(model.aperture(), region, source, covariance);
    inside.unwrap_or_else(|| outside(model.aperture(), region, *source))
}

/// Where a `source` is, but no further away than an echo comes from.
fn outside(aperture: &Aperture, region: &Region, mut source: Source) -> Point {
    let farthest = aperture.source_at(far_corner(region)).coordinates[2] / 4.0;
    source.coordinates[2] = source.coordinates[2].max(farthest);
    aperture.position(&source)
}

/// The posterior mean of a user in the `region`, whose path has been measured as coming from `source`
/// with this `covariance`. Where the region is flat, the path's elevation fixes the range.
///
/// The ranges are tried on a grid, which closes in on those that fit.
fn in_region(
    aperture: &Aperture,
    region: &Region,
    source: &Source,
    covariance: &Covariance,
) -> Option<Point> {
    const RANGES: usize = 48;
    const ZOOMS: usize = 3;
    let measured = Anchor::new(source.coordinates, covariance, 1.0);
    let dimensions = region.spans().iter().filter(|span| span.length() > 0.0).count() as f64;
    let farthest = aperture.source_at(far_corner(region)).coordinates[2].ln();
    let mut span = [farthest, farthest + 100f64.ln()];
    let mut tried = Vec::new();
    for _ in 0..ZOOMS {
        let step = (span[1] - span[0]) / (RANGES - 1) as f64;
        tried.clear();
        for number in 0..RANGES {
            let log_nearness = span[0] + step * number as f64;
            let place = at_range(aperture, region, source, covariance, log_nearness.exp());
            let seen = aperture.source_at(place).coordinates;
            // Beyond the region's edge, many ranges would stand for one place.
            let moved = (seen[2].ln() - log_nearness) / step.max(0.01);
            tried.push((
                place,
                measured.cost(seen),
                moved * moved + 2.0 * dimensions * log_nearness,
            ));
        }
        let least = tried.iter().map(|(_, cost, prior)| cost + prior).fold(f64::MAX, f64::min);
        let fits = |(_, cost, prior): &(Point, f64, f64)| cost + prior < least + 16.0;
        let first = tried.iter().position(fits)? as f64;
        let last = tried.iter().rposition(fits)? as f64;
        span = [span[0] + step * (first - 1.0), span[0] + step * (last + 1.0)];
    }
    let (_, cost, prior) =
        tried[argmax(tried.iter().map(|(_, cost, prior)| -(cost + prior) as f32))];
    let mut total = 0.0;
    let mut sum = Point::ORIGIN;
    for (place, own_cost, own_prior) in tried {
        let weight = (0.5 * (cost + prior - own_cost - own_prior)).exp();
        total += weight;
        sum = sum + place * weight;
    }
    if cost < OUTSIDE { Some(nearest_in(region, sum * total.recip())) } else { None }
}

/// The likeliest place in the region that has about this `nearness`.
fn at_range(
    aperture: &Aperture,
    region: &Region,
    source: &Source,
    covariance: &Covariance,
    nearness: f64,
) -> Point {
    let change = (nearness - source.coordinates[2]) / covariance[2][2];
    let coordinates =
        std::array::from_fn(|axis| source.coordinates[axis] + change * covariance[axis][2]);
    let mut ideal = Source { coordinates, ..*source };
    // The height is brought into the region first and at the same range, so that x/r stays as it is.
    let centroid = aperture.centroid;
    let range_m = (aperture.position(&ideal) - centroid).norm();
    let heights = region.spans()[2];
    let height = (ideal.coordinates[1] * range_m + centroid.z).clamp(heights.low, heights.high);
    ideal.coordinates[1] = ((height - centroid.z) / range_m).clamp(-1.0, 1.0);
    nearest_in(region, aperture.position(&ideal))
}

pub(crate) fn nearest_in(region: &Region, place: Point) -> Point {
    let mut coordinates = region.frame().coordinates(place);
    for (coordinate, span) in coordinates.iter_mut().zip(region.spans()) {
        *coordinate = coordinate.clamp(span.low, span.high);
    }
    region.frame().point(coordinates)
}

fn far_corner(region: &Region) -> Point {
    region.bounds().map(|span| if span.high < -span.low { span.low } else { span.high }).into()
}

/// About `count` places for a picture: from the cells until a path has been found, and then from its fit.
pub(crate) fn draws(state: &PathState, count: usize) -> Vec<Point> {
    let mut clouds = Vec::new();
    if let Some(known) = &state.known {
        let (path, _) = of_fit(state, &known.fit);
        clouds.push((known.fit.paths[path].source, known.fit.source_covariance(path), count));
    } else {
        for draw in state.scan.draws(count, 0.5) {
            let cell = state.model.hypotheses.cell(draw.cell);
            clouds.push((cell.source, cell.spread, (draw.weight * count as f32).round() as usize));
        }
    }
    // Not the link's numbers, or watching would change the search.
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    // Of variance 1 either way. Cells are filled evenly, so that they join without ripples.
    let mut deviate = || match state.known {
        Some(_) => normal(&mut rng).into(),
        None => 12f64.sqrt() * (uniform(&mut rng) - 0.5),
    };
    let mut places = Vec::new();
    for (mean, covariance, samples) in clouds {
        let root = cholesky(&covariance);
        for _ in 0..samples {
            let offset = product(&root, [deviate(), deviate(), deviate()]);
            let coordinates = [0, 1, 2].map(|axis| mean.coordinates[axis] + offset[axis]);
            // A curvature of 0 or below is no place.
            if coordinates[2] > 0.0 {
                places.push(state.model.aperture().position(&Source { coordinates, ..mean }));
            }
        }
    }
    places
}
