//! A site's mirrors and scatterers, and the routes over them.
//!
//! A route lists the reflectors that a path meets from the user to the surface. The mirrors are
//! numbered from 0, and the scatterers after them. The line of sight is the empty route.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_geometry::{MAX_COORDINATE_M, Point};

use super::image::Image;

/// The most mirrors in one route.
pub const MOST_BOUNCES: usize = 3;
/// The most mirrors and scatterers of a map. Its routes grow with the cube of their number.
pub const MOST_REFLECTORS: usize = 64;

/// A flat reflector: the plane `normal` · p = `offset_m`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    /// The plane's normal `[x, y, z]`, of length 1. The opposite one needs the opposite `offset_m`.
    pub normal: [f64; 3],
    /// The plane is where `normal` · p has this value, in metres.
    pub offset_m: f64,
    /// What a path loses there. Default: 6.
    #[serde(default = "default_loss_db")]
    pub loss_db: f64,
    /// The standard deviation of the plane's position, in metres. Default: 0.1.
    #[serde(default = "default_error_m")]
    pub error_m: f64,
}

/// A point that sends every user's wave on to the surface.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scatterer {
    /// Its `[x, y, z]`, in metres.
    pub position_m: [f64; 3],
    /// How much weaker its path is than the line of sight of a user at that point.
    pub loss_db: f64,
    /// The standard deviation of its position, in metres. Default: 0.1.
    #[serde(default = "default_error_m")]
    pub error_m: f64,
}

/// About concrete's at oblique angles.
pub(super) fn default_loss_db() -> f64 {
    6.0
}

fn default_error_m() -> f64 {
    0.1
}

impl Mirror {
    /// The image of a point.
    pub fn reflect(&self, point: Point) -> Point {
        let normal = Point::from(self.normal);
        point - normal * (2.0 * self.height(point) / normal.dot(normal))
    }

    /// normal · p − offset, whose sign tells the plane's sides apart.
    pub fn height(&self, point: Point) -> f64 {
        Point::from(self.normal).dot(point) - self.offset_m
    }

    /// Refuses values that mean nothing.
    pub fn check(&self) -> Result<(), Invalid> {
        if !(1e-6..=1e6).contains(&Point::from(self.normal).norm()) {
            return Err(Invalid::new("normal", "needs a direction: give one such as [0, 0, 1]"));
        }
        within("offset_m", self.offset_m, -MAX_COORDINATE_M..=MAX_COORDINATE_M)?;
        check_loss_and_error(self.loss_db, self.error_m)
    }
}

impl Scatterer {
    /// Refuses values that mean nothing.
    pub fn check(&self) -> Result<(), Invalid> {
        Point::from(self.position_m).checked("position_m")?;
        check_loss_and_error(self.loss_db, self.error_m)
    }
}

fn check_loss_and_error(loss_db: f64, error_m: f64) -> Result<(), Invalid> {
    within("loss_db", loss_db, 0.0..=100.0)?;
    within("error_m", error_m, 0.0..=100.0).map(drop)
}

/// All that a site's paths bounce off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reflectors {
    /// Walls, floors, ceilings and the sides of furniture.
    pub mirrors: Vec<Mirror>,
    /// Poles, corners and the like.
    pub scatterers: Vec<Scatterer>,
}

impl Reflectors {
    /// How many there are of both kinds.
    pub fn count(&self) -> usize {
        self.mirrors.len() + self.scatterers.len()
    }

    /// The line of sight, each reflector, and then the longer products of mirrors.
    pub(super) fn routes(&self) -> Vec<Vec<usize>> {
        let mut routes = vec![Vec::new()];
        routes.extend((0..self.count()).map(|reflector| vec![reflector]));
        let mut next = 1;
        while let Some(route) = routes.get(next).cloned() {
            let last = route[route.len() - 1];
            if route.len() < MOST_BOUNCES && last < self.mirrors.len() {
                let others = (0..self.mirrors.len()).filter(|&mirror| mirror != last);
                routes.extend(others.map(|mirror| [&route[..], &[mirror]].concat()));
            }
            next += 1;
        }
        routes
    }

    /// Where a route's path seems to come from.
    pub(super) fn source(&self, route: &[usize], place: Point) -> Point {
        route.iter().fold(place, |point, &reflector| match self.mirrors.get(reflector) {
            Some(mirror) => mirror.reflect(point),
            None => self.scatterers[reflector - self.mirrors.len()].position_m.into(),
        })
    }

    /// A mirror's error moves an image twice as far along one axis, and is shared among all three.
    pub(super) fn image(&self, route: &[usize]) -> Image {
        let variance = |&reflector: &usize| match self.mirrors.get(reflector) {
            Some(mirror) => (2.0 * mirror.error_m).powi(2) / 3.0,
            None => self.scatterers[reflector - self.mirrors.len()].error_m.powi(2),
        };
        let shift = self.source(route, Point::ORIGIN);
        let axes = Image::LINE_OF_SIGHT.linear;
        let [x, y, z] = axes.map(|axis| self.source(route, axis) - shift);
        Image {
            linear: axes.map(|row| Point::new(row.dot(x), row.dot(y), row.dot(z))),
            shift,
            error_m: route.iter().map(variance).sum::<f64>().sqrt(),
        }
    }

    /// The share of the power that a route's losses leave.
    pub(super) fn gain(&self, route: &[usize]) -> f64 {
        let loss_db = |&reflector: &usize| match self.mirrors.get(reflector) {
            Some(mirror) => mirror.loss_db,
            None => self.scatterers[reflector - self.mirrors.len()].loss_db,
        };
        10f64.powf(-route.iter().map(loss_db).sum::<f64>() / 10.0)
    }

    /// Whether a ray from the surface, traced back to `place`, meets the route's mirrors in their
    /// order. It tells where it does `meet` each. No mirror casts a shadow: its extent is not known.
    pub(super) fn trace(
        &self,
        route: &[usize],
        place: Point,
        mut meet: impl FnMut(usize, Point),
    ) -> bool {
        let mut start = Point::ORIGIN;
        let mut source = self.source(route, place);
        for &number in route.iter().rev() {
            let Some(mirror) = self.mirrors.get(number) else { break };
            let before = mirror.height(start);
            let beyond = mirror.height(source);
            if before * beyond >= 0.0 {
                return false;
            }
            start = start + (source - start) * (before / (before - beyond));
            source = mirror.reflect(source);
            meet(number, start);
        }
        true
    }
}
