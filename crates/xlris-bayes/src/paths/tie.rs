//! The user's place as a parameter of the fit, from which the map's images follow.

use xlris_geometry::Point;

use super::model::PathModel;
use super::path::{Anchor, FittedPath};
use crate::source::Source;

#[derive(Clone, Debug)]
pub(crate) struct Tie {
    /// p, in metres, and its prior.
    pub place: Point,
    pub anchor: Anchor,
    /// The power in the readings' unit that the map's unit stands for.
    pub unit: f64,
}

impl Tie {
    /// θ(T·p) of an image.
    pub fn source(&self, model: &PathModel, image: usize) -> Source {
        image_source(model, image, self.place)
    }

    /// Its derivatives by x, y and z.
    pub fn slopes(&self, model: &PathModel, image: usize) -> [[f64; 3]; 3] {
        image_slopes(model, image, self.place)
    }

    /// Moves the place by a `step`, for which the tied `paths` have made the linear part of their moves.
    pub fn advance(&mut self, model: &PathModel, step: [f64; 3], paths: &mut [FittedPath]) {
        let moved = self.place + Point::from(step);
        for path in paths {
            let Some(image) = path.image else { continue };
            let exact = image_source(model, image, moved).offset_from(&self.source(model, image));
            let slopes = self.slopes(model, image);
            for axis in 0..3 {
                let linear: f64 = (0..3).map(|along| slopes[along][axis] * step[along]).sum();
                path.source.coordinates[axis] += exact[axis] - linear;
            }
        }
        self.place = moved;
    }
}

/// θ(T·p) of one of the map's images.
pub(crate) fn image_source(model: &PathModel, image: usize, place: Point) -> Source {
    let map = model.hypotheses.map.as_ref();
    model.aperture().source_at(map.map_or(place, |map| map.images()[image].of(place)))
}

/// Its derivatives by x, y and z.
pub(crate) fn image_slopes(model: &PathModel, image: usize, place: Point) -> [[f64; 3]; 3] {
    const STEP_M: f64 = 1e-6;
    let here = image_source(model, image, place);
    std::array::from_fn(|axis| {
        let step = Point::from(std::array::from_fn(|i| if i == axis { STEP_M } else { 0.0 }));
        image_source(model, image, place + step).offset_from(&here).map(|change| change / STEP_M)
    })
}

/// Each image's share of the power at a `place`.
pub(crate) fn shares_at(model: &PathModel, place: Point) -> Vec<f64> {
    let powers = model.hypotheses.map.as_ref().map_or(Vec::new(), |map| map.powers_at(place));
    let total = f64::from(powers.iter().sum::<f32>()).max(f64::MIN_POSITIVE);
    powers.into_iter().map(|power| f64::from(power) / total).collect()
}
