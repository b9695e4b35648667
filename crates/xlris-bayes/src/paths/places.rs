//! A site's map in the search's terms: places all over the region, each with the cells of its images.

use std::collections::HashMap;

use xlris_geometry::Point;

use super::prior::{CellPrior, PriorLobe, density, mixture};
use crate::hypotheses::Hypotheses;
use crate::map::SiteMap;
use crate::source::Source;
use crate::tones::Tones;
use crate::tuning;

/// The images of a place that a scan weighs.
pub(crate) const IMAGES: usize = 6;
/// The mean squared phase along each axis between a user's image and the cell of the nearest place's.
pub(crate) const PLACE_VARIANCE: f64 = 0.15;
/// A path is an image if it lies within this many squared deviations of that.
pub(crate) const SAME_IMAGE: f64 = 12.0;
/// The samples of the region, and the most places that they are gathered into.
const SAMPLES: usize = 1 << 17;
const MOST_PLACES: usize = 1 << 15;
/// The arrivals that the prior is made of.
const MOST_ARRIVALS: usize = 256;

/// One of a place's strongest images.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PlaceImage {
    pub cell: u32,
    /// Its share of the place's power, at the strongest image's delay and at any.
    pub gated_share: f32,
    pub share: f32,
    /// The mean squared phase along each axis by which the map may misplace it.
    pub error: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct MapPlace {
    pub point: Point,
    /// Its share of the region.
    pub share: f32,
    /// Its power over that of a usual place, in the map's unit and as such.
    pub level: f32,
    pub power: f32,
    /// The strongest first.
    pub images: [PlaceImage; IMAGES],
}

#[derive(Debug)]
pub(crate) struct MapPlaces {
    pub all: Vec<MapPlace>,
    /// Each cell's share of the training users' paths that no image explains, and the sum of those.
    pub arrivals: Vec<f32>,
    pub arrivals_share: f32,
    /// Cell by cell, the number of each place that has an image there, and that image with its share of the region.
    by_cell: Vec<Vec<(u32, PlaceImage)>>,
    /// For each place, the cells of its three strongest images, each with its share times the place's squared.
    leading: Vec<[(u32, f32); 3]>,
}

impl MapPlaces {
    pub fn new(hypotheses: &Hypotheses, map: &SiteMap, tones: &Tones) -> Self {
        let index = CellIndex::new(hypotheses);
        let mut all: Vec<MapPlace> = Vec::new();
        for (point, share) in gathered(hypotheses) {
            all.push(MapPlace::new(&index, map, tones, point, share));
        }
        let usual = xlris_base::median(all.iter().map(|place| place.power)).max(f32::MIN_POSITIVE);
        for place in &mut all {
            place.level = (place.power / usual).clamp(0.1, 10.0);
        }

        let shares: Vec<f64> = map.arrivals().iter().map(|own| own.share.into()).collect();
        let mut lobes = Vec::new();
        for number in xlris_base::resample(&shares, MOST_ARRIVALS.min(4 * shares.len()), 0.5) {
            let source = hypotheses.aperture.source_at(map.arrivals()[number].source);
            lobes.push(PriorLobe { source, share: 1.0, variance: 1.0 });
        }
        let arrivals_share = shares.iter().sum::<f64>().min(1.0) as f32;
        let mut by_cell = vec![Vec::new(); hypotheses.len()];
        let mut leading = Vec::with_capacity(all.len());
        for (number, place) in (0..).zip(&all) {
            for image in place.images.iter().filter(|image| image.share > 0.0) {
                let share = place.share * image.share;
                by_cell[image.cell as usize].push((number, PlaceImage { share, ..*image }));
            }
            let images = [0, 1, 2].map(|slot| place.images[slot]);
            leading.push(images.map(|image| (image.cell, image.share * place.share.powi(2))));
        }
        // The images that may be furthest off come first.
        for images in &mut by_cell {
            images.sort_by(|a, b| b.1.error.total_cmp(&a.1.error));
        }
        Self { all, arrivals: density(hypotheses, &lobes), arrivals_share, by_cell, leading }
    }

    /// Each place's share times √Σ shareᵢ·oddsᵢ over its strongest images, from each cell's `odds`.
    pub fn promise(&self, odds: &[f32]) -> Vec<f64> {
        let of_image =
            |&(cell, share): &(u32, f32)| f64::from(share) * f64::from(odds[cell as usize]);
        self.leading.iter().map(|images| images.iter().map(of_image).sum::<f64>().sqrt()).collect()
    }

    /// Each place's share times that of its images which lie near a `source`.
    pub fn seen_at(&self, hypotheses: &Hypotheses, source: &Source) -> Vec<f64> {
        let scales = hypotheses.aperture.resolution.scales(source);
        let mut weights = vec![0.0; self.all.len()];
        for (cell, images) in hypotheses.cells().zip(&self.by_cell) {
            let distance = cell.source.squared_phase_to(source, scales) as f32;
            let is_near = |(_, image): &&(u32, PlaceImage)| distance < 2.0 + 8.0 * image.error;
            for (place, image) in images.iter().take_while(is_near) {
                weights[*place as usize] += f64::from(image.share);
            }
        }
        weights
    }

    /// Where the strongest path comes from. An image is that about as often as its squared share says.
    pub fn prior_of_first(&self, hypotheses: &Hypotheses) -> CellPrior {
        let mut strongest = vec![0.0; hypotheses.len()];
        for place in &self.all {
            let total: f32 = place.images.iter().map(|image| image.share.powi(2)).sum();
            for image in &place.images {
                strongest[image.cell as usize] +=
                    place.share * image.share.powi(2) / total.max(1e-30);
            }
        }
        let stray = tuning::STRAY_SHARE;
        let arrivals = (1.0 - stray) * self.arrivals_share.powi(2);
        CellPrior::new(mixture([
            (stray, hypotheses.shares(10.0 * tuning::OUTSIDE_SHARE)),
            (arrivals, self.arrivals.clone()),
            (1.0 - stray - arrivals + 1e-6, strongest),
        ]))
    }
}

impl MapPlace {
    fn new(index: &CellIndex, map: &SiteMap, tones: &Tones, point: Point, share: f32) -> Self {
        let aperture = &index.hypotheses.aperture;
        let powers = map.powers_at(point);
        let power = powers.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut images = [PlaceImage::default(); IMAGES];
        let mut first_length = None;
        for (slot, number) in images.iter_mut().zip(xlris_base::ranked(&powers, IMAGES)) {
            let image = &map.images()[number];
            let source = aperture.source_at(image.of(point));
            let length = source.coordinates[2].recip();
            let delay =
                (length - *first_length.get_or_insert(length)) * tones.all.taps_a_wavelength;
            let Some(cell) = index.nearest(&source) else { continue };
            let share = powers[number] / power;
            *slot = PlaceImage {
                cell,
                gated_share: share * tones.all.overlap(delay).powi(2) as f32,
                share,
                error: error_variance(index.hypotheses, &source, image.error_m) as f32,
            };
        }
        Self { point, share, level: 1.0, power, images }
    }
}

/// The mean squared phase along each axis of an image that is `error_m` off along each.
pub(crate) fn error_variance(hypotheses: &Hypotheses, source: &Source, error_m: f64) -> f64 {
    let [across, up, _] = hypotheses.aperture.resolution.scales(source);
    let angle = error_m * source.coordinates[2] / hypotheses.site.band().wavelength_m();
    angle * angle * (across * across + up * up) / 2.0
}

/// Places with their shares of the region. They lie a cell apart as the surface sees them, and so close
/// along the range that their images, which it sees from the side, lie about two cells apart.
fn gathered(hypotheses: &Hypotheses) -> Vec<(Point, f32)> {
    let aperture = &hypotheses.aperture;
    let [across, up, _] = aperture.resolution.scales(&Source::default());
    let samples: Vec<Point> = hypotheses.site.layout().region().spread_points(SAMPLES).collect();
    let mut step = tuning::CELL_PHASE;
    loop {
        let mut numbers: HashMap<([i32; 3], bool), usize> = HashMap::new();
        let mut sums: Vec<(Point, f32)> = Vec::new();
        for &point in &samples {
            let source = aperture.source_at(point);
            let [u, v, nearness] = source.coordinates;
            let phases = [u * across, v * up, nearness.ln() * across.max(up).max(3.0) / 3.0];
            let key = (phases.map(|phase| (phase / step).round() as i32), source.is_behind);
            let number = *numbers.entry(key).or_insert(sums.len());
            if number == sums.len() {
                sums.push((Point::ORIGIN, 0.0));
            }
            sums[number] = (sums[number].0 + point, sums[number].1 + 1.0);
        }
        if sums.len() <= MOST_PLACES {
            let mean = |(sum, count): (Point, f32)| {
                (sum * f64::from(count).recip(), count / SAMPLES as f32)
            };
            return sums.into_iter().map(mean).collect();
        }
        step *= (sums.len() as f64 / MOST_PLACES as f64).sqrt().max(1.1);
    }
}

/// The cells by their directions.
struct CellIndex<'a> {
    hypotheses: &'a Hypotheses,
    squares: HashMap<[i32; 2], Vec<u32>>,
}

impl<'a> CellIndex<'a> {
    fn new(hypotheses: &'a Hypotheses) -> Self {
        let mut index = Self { hypotheses, squares: HashMap::new() };
        for (number, cell) in hypotheses.cells().enumerate().filter(|(_, cell)| cell.share > 0.0) {
            // Each cell is listed in the four squares around it, so that one square has all near a source.
            for corner in [[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]] {
                index
                    .squares
                    .entry(index.square(&cell.source, corner))
                    .or_default()
                    .push(number as u32);
            }
        }
        index
    }

    fn square(&self, source: &Source, shift: [f64; 2]) -> [i32; 2] {
        let scales = self.hypotheses.aperture.resolution.scales(source);
        [0, 1].map(|axis| (source.coordinates[axis] * scales[axis] + shift[axis]).floor() as i32)
    }

    fn nearest(&self, source: &Source) -> Option<u32> {
        let scales = self.hypotheses.aperture.resolution.scales(source);
        let distance = |cell: &u32| {
            source.squared_phase_to(&self.hypotheses.cell(*cell as usize).source, scales)
        };
        let near = self.squares.get(&self.square(source, [0.0; 2]))?;
        near.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).copied()
    }
}
