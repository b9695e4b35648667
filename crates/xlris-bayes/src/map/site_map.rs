//! A site's map, as the search reads it.

use std::fmt;

use serde::{Deserialize, Serialize};
use xlris_base::{Complex32, Invalid, energy, inner, within};
use xlris_geometry::{Point, Region};
use xlris_link::Geometric;

use super::image::Image;
use super::reflectors::{MOST_REFLECTORS, Mirror, Reflectors, Scatterer};
use super::shadowing::{GainGrid, Shadowing};

/// What a map is made from, and what its file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapParts {
    /// The mirrors and the scatterers.
    pub reflectors: Reflectors,
    /// The routes over them that users had. Without it they are traced.
    pub shadowing: Option<Shadowing>,
    /// See [`SiteMap::illumination`].
    #[serde(skip)]
    pub illumination: Option<Vec<Complex32>>,
    /// Whether that holds the elements' own factors: their calibration, or faults that a survey found.
    pub has_element_factors: bool,
    /// See [`SiteMap::arrivals`].
    pub arrivals: Vec<Arrival>,
    /// See [`SiteMap::unexplained`].
    pub unexplained: f64,
}

/// A path of a training user that no image explains.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Arrival {
    /// Where it seemed to come from, in metres.
    pub source: Point,
    /// Its share of that user's power, over the number of training users.
    pub share: f32,
}

impl Arrival {
    /// From its fields.
    pub fn new(source: Point, share: f32) -> Self {
        Self { source, share }
    }
}

impl MapParts {
    /// Mirrors alone. Nothing tells what they miss, so that is taken to be a tenth of the power.
    pub fn of_mirrors(mirrors: Vec<Mirror>) -> Self {
        Self {
            reflectors: Reflectors { mirrors, scatterers: Vec::new() },
            shadowing: None,
            illumination: None,
            has_element_factors: false,
            arrivals: Vec::new(),
            unexplained: 0.1,
        }
    }

    /// The same with the site's f, unless its optics say that already. The site's calibration is
    /// multiplied in, unless f `has_element_factors`.
    pub fn lit(self, site: &Geometric, mut f: Vec<Complex32>, has_element_factors: bool) -> Self {
        const SAME: f32 = 0.9999;
        let calibration = site.layout().calibration();
        if let (Some(factors), false) = (calibration, has_element_factors) {
            xlris_base::multiply(&mut f, factors, 1.0);
        }
        let f = at_unit_power(&f);
        let nominal = at_unit_power(&site.optics().illumination(site.layout()));
        let is_nominal = inner(&f, &nominal).norm_sqr() > SAME;
        Self {
            illumination: if is_nominal { None } else { Some(f) },
            has_element_factors: has_element_factors || calibration.is_some(),
            ..self
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        let Reflectors { mirrors, scatterers } = &self.reflectors;
        if self.reflectors.count() > MOST_REFLECTORS {
            let problem = format!(
                "and `scatterer` are past the limit of {MOST_REFLECTORS}: keep the largest"
            );
            return Err(Invalid::new("mirror", problem));
        }
        mirrors.iter().try_for_each(Mirror::check)?;
        scatterers.iter().try_for_each(Scatterer::check)?;
        if self.illumination.as_ref().is_some_and(|f| !energy(f).is_normal()) {
            return Err(Invalid::new("illumination", "needs finite values, and one above 0"));
        }
        for arrival in &self.arrivals {
            arrival.source.checked("arrivals")?;
            within("arrivals", arrival.share, 0.0..=1.0)?;
        }
        within("unexplained", self.unexplained, 0.0..=1.0).map(drop)
    }
}

pub(super) fn at_unit_power(values: &[Complex32]) -> Vec<Complex32> {
    let scale = energy(values).sqrt().recip() as f32;
    values.iter().map(|value| value * scale).collect()
}

/// The prior of a site's channels: h = f ⊙ Σₖ αₖ·a(Tₖ·p) + whatever it lacks, with αₖ ~ CN(0, vₖ(p)).
#[derive(Clone, Debug, PartialEq)]
pub struct SiteMap {
    parts: MapParts,
    images: Vec<Image>,
    shadowing: Shadowing,
    gains: GainGrid,
}

impl Default for SiteMap {
    /// A line of sight, and nothing else.
    fn default() -> Self {
        let everywhere =
            Shadowing { routes: vec![Vec::new()], places: vec![Point::ORIGIN], factors: vec![1.0] };
        Self::of(MapParts { unexplained: 0.0, ..MapParts::of_mirrors(Vec::new()) }, everywhere)
    }
}

impl fmt::Display for SiteMap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Reflectors { mirrors, scatterers } = &self.parts.reflectors;
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        write!(f, "{} mirror{}", mirrors.len(), plural(mirrors.len()))?;
        if !scatterers.is_empty() {
            write!(f, ", {} scatterer{}", scatterers.len(), plural(scatterers.len()))?;
        }
        if self.illumination().is_some() {
            write!(f, " and the BS–RIS channel")?;
        }
        write!(f, "; it expects to miss {:.1}% of a user's power", 100.0 * self.unexplained())
    }
}

impl SiteMap {
    /// Checks the `parts`, and prepares them for users in a `region`.
    pub fn new(parts: MapParts, region: &Region) -> Result<Self, Invalid> {
        parts.check()?;
        let traced = || Shadowing::traced(&parts.reflectors, region);
        let shadowing = parts.shadowing.clone().unwrap_or_else(traced);
        shadowing.check(&parts.reflectors)?;
        Ok(Self::of(parts, shadowing))
    }

    fn of(parts: MapParts, shadowing: Shadowing) -> Self {
        let images = shadowing.routes.iter().map(|route| parts.reflectors.image(route)).collect();
        Self { images, gains: GainGrid::new(&shadowing, &parts.reflectors), shadowing, parts }
    }

    /// What it was made from.
    pub fn parts(&self) -> &MapParts {
        &self.parts
    }

    /// Where its paths meet a mirror, with that mirror's number. They show how far each one extends.
    pub fn reflection_points(&self) -> Vec<(usize, Point)> {
        let Shadowing { routes, places, factors } = &self.shadowing;
        let mut points = Vec::new();
        for (&place, factors) in places.iter().zip(factors.chunks(routes.len())) {
            for (route, _) in routes.iter().zip(factors).filter(|(_, factor)| **factor > 0.0) {
                let mut met = Vec::new();
                if self
                    .parts
                    .reflectors
                    .trace(route, place, |mirror, point| met.push((mirror, point)))
                {
                    points.extend(met);
                }
            }
        }
        points
    }

    /// Each Tₖ. The first is the line of sight.
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// vₖ(p) for each image, in a unit that holds for the whole map.
    pub fn powers_at(&self, place: Point) -> Vec<f32> {
        let gains = self.images.iter().zip(self.gains.at(place));
        gains.map(|(image, gain)| gain * image.spreading(place) as f32).collect()
    }

    /// f at each of the N elements, up to one factor, where more is known of it than
    /// [`Optics::illumination`](xlris_link::Optics::illumination), for which it then stands. Over a
    /// band it is the part of f that comes with the line of sight's delay.
    pub fn illumination(&self) -> Option<&[Complex32]> {
        self.parts.illumination.as_deref()
    }

    /// The training users' paths that no image explains. Where their places are not known, that is all.
    pub fn arrivals(&self) -> &[Arrival] {
        &self.parts.arrivals
    }

    /// The share of a new user's power that the images are expected to miss.
    pub fn unexplained(&self) -> f64 {
        self.parts.unexplained
    }
}
