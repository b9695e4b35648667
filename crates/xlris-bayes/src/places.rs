//! Samples of a search's posterior of where the user is, for a picture.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{normal, uniform};
use xlris_geometry::Point;

use crate::answer::users_path;
use crate::aperture::Aperture;
use crate::hypotheses::Hypotheses;
use crate::scan::Scan;
use crate::search::PathSearch;
use crate::source::{Covariance, Source, product};

/// About `count` places: from the cells until a path has been found, and then from its fit.
pub(crate) fn draws(search: &PathSearch, count: usize) -> Vec<Point> {
    let aperture = &search.hypotheses.aperture;
    let Some(known) = &search.known else {
        return scatter(aperture, cell_clouds(search.hypotheses, &search.scan, count), false);
    };
    let path = users_path(known);
    scatter(
        aperture,
        vec![(known.fit.paths[path].source(), known.fit.place_covariance(path), count)],
        true,
    )
}

/// The cells that about `count` samples of a scan fall in.
pub(crate) fn cell_clouds(hypotheses: &Hypotheses, scan: &Scan, count: usize) -> Vec<SourceSpread> {
    let mut clouds = Vec::new();
    for draw in scan.draws(count, 0.5) {
        let cell = hypotheses.cell(draw.cell);
        clouds.push((cell.source, cell.spread, (draw.weight * count as f32).round() as usize));
    }
    clouds
}

/// A source, the covariance about it, and the places to draw there.
pub(crate) type SourceSpread = (Source, Covariance, usize);

/// Places in some `clouds`, which are a fit's or else cells.
pub(crate) fn scatter(aperture: &Aperture, clouds: Vec<SourceSpread>, is_fit: bool) -> Vec<Point> {
    // Not the link's numbers, or watching would change the search.
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    // Of variance 1 either way. Cells are filled evenly, so that they join without ripples.
    let mut deviate =
        || if is_fit { normal(&mut rng).into() } else { 12f64.sqrt() * (uniform(&mut rng) - 0.5) };
    let mut places = Vec::new();
    for (mean, covariance, samples) in clouds {
        let root = cholesky(&covariance);
        for _ in 0..samples {
            let offset = product(&root, [deviate(), deviate(), deviate()]);
            let coordinates = [0, 1, 2].map(|axis| mean.coordinates[axis] + offset[axis]);
            // A curvature of 0 or below is no place.
            if coordinates[2] > 0.0 {
                places.push(aperture.position(&Source { coordinates, ..mean }));
            }
        }
    }
    places
}

/// The lower triangle L with L·Lᵀ = C. A direction without variance gets a column of 0.
fn cholesky(covariance: &Covariance) -> Covariance {
    let mut root = [[0.0; 3]; 3];
    for column in 0..3 {
        for row in column..3 {
            let known: f64 = (0..column).map(|k| root[row][k] * root[column][k]).sum();
            let rest = covariance[row][column] - known;
            if row == column {
                root[row][column] = rest.max(0.0).sqrt();
            } else if root[column][column] > 0.0 {
                root[row][column] = rest / root[column][column];
            }
        }
    }
    root
}
