//! A site's map, as the search reads it.

use xlris_base::Complex32;
use xlris_geometry::Point;

use super::image::Image;

/// The prior of a site's channels: h = f ⊙ Σₖ αₖ·a(Tₖ·p) + whatever it lacks, with αₖ ~ CN(0, vₖ(p)).
#[derive(Clone, Debug, PartialEq)]
pub struct SiteMap {
    images: Vec<Image>,
    illumination: Option<Vec<Complex32>>,
    arrivals: Vec<Arrival>,
    unexplained: f64,
}

/// A path of a training user that no image explains.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arrival {
    /// Where it seemed to come from, in metres.
    pub source: Point,
    /// Its share of that user's power, over the number of training users.
    pub share: f32,
}

impl Default for SiteMap {
    /// A line of sight, and nothing else.
    fn default() -> Self {
        Self {
            images: vec![Image::LINE_OF_SIGHT],
            illumination: None,
            arrivals: Vec::new(),
            unexplained: 0.0,
        }
    }
}

impl SiteMap {
    /// Each Tₖ. The first is the line of sight.
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// vₖ(p) for each image, in a unit that holds for the whole map.
    pub fn powers_at(&self, place: Point) -> Vec<f32> {
        let spreading = |image: &Image| image.of(place).norm().powi(-2) as f32;
        self.images.iter().map(spreading).collect()
    }

    /// f at each of the N elements, up to one factor, where more is known of it than
    /// [`Optics::illumination`](xlris_link::Optics::illumination), for which it then stands. Over a
    /// band it is the part of f that comes with the line of sight's delay.
    pub fn illumination(&self) -> Option<&[Complex32]> {
        self.illumination.as_deref()
    }

    /// The training users' paths that no image explains.
    pub fn arrivals(&self) -> &[Arrival] {
        &self.arrivals
    }

    /// The share of a new user's power that the images are expected to miss.
    pub fn unexplained(&self) -> f64 {
        self.unexplained
    }
}
