//! A surface with its base station and its users.

use std::collections::HashMap;

use num_complex::Complex32;
use serde::{Deserialize, Serialize};

use crate::point::coordinate;
use crate::simd::vectorised;
use crate::{Frame, Grid, Invalid, Point, Surface};

/// How the two hops' path lengths combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cascade {
    /// They add, as on a real surface: the feed is a(BS).
    #[default]
    Sum,
    /// They subtract, as in the paper's equation (11): the feed is conj(a(BS)).
    Difference,
}

/// The shape of the wavefronts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    /// Spherical.
    #[default]
    Near,
    /// Plane: each response is replaced by its far limit.
    Far,
}

/// All that is known of a site's geometry.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    surface: Surface,
    base_station: Point,
    grid: Grid,
    cascade: Cascade,
    near_feed: Vec<Complex32>,
}

impl Layout {
    /// Refuses a base station or a grid point that sits on an element.
    pub fn new(
        surface: Surface,
        base_station: Point,
        grid: Grid,
        cascade: Cascade,
    ) -> Result<Self, Invalid> {
        for metres in [base_station.x, base_station.y, base_station.z] {
            coordinate("base_station_m", metres)?;
        }
        if surface.has_element_at(base_station) {
            return Err(Invalid::new(
                "base_station_m",
                "is on an element: move it off the plane y = 0",
            ));
        }
        let mut points = (0..grid.shape().points() as u32).map(|index| grid.point(index));
        if let Some(Point { x, y, z }) = points.find(|&p| surface.has_element_at(p)) {
            let key = if grid.frame() == Frame::Polar { "range_m" } else { "y_m" };
            let problem = format!(
                "puts the grid point ({x}, {y}, {z}) on an element: shift the region or its step"
            );
            return Err(Invalid::new(key, problem));
        }
        let mut layout = Self { surface, base_station, grid, cascade, near_feed: Vec::new() };
        layout.near_feed = layout.feed_from(base_station, Field::Near);
        Ok(layout)
    }

    /// The reflecting surface.
    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    /// The centre of the base station's array.
    pub fn base_station(&self) -> Point {
        self.base_station
    }

    /// The users' region.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// How the two hops combine.
    pub fn cascade(&self) -> Cascade {
        self.cascade
    }

    /// The surface's response a(p), or its far limit: N values of modulus 1.
    pub fn response(&self, p: Point, field: Field) -> Vec<Complex32> {
        match field {
            Field::Near => self.surface.spherical(p),
            Field::Far => self.surface.far_limit(p),
        }
    }

    /// The feed f of a wave from `source`: a(source), or its conjugate under [`Cascade::Difference`].
    pub fn feed_from(&self, source: Point, field: Field) -> Vec<Complex32> {
        let mut feed = self.response(source, field);
        if self.cascade == Cascade::Difference {
            feed.iter_mut().for_each(|f| *f = f.conj());
        }
        feed
    }

    /// The base station's spherical feed f: N values of modulus 1.
    pub fn feed(&self) -> &[Complex32] {
        &self.near_feed
    }

    /// The cascade c(p) = f ⊙ a(p) / √N, of length N and norm 1.
    pub fn cascade_to(&self, p: Point, field: Field) -> Vec<Complex32> {
        let mut cascade = self.response(p, field);
        let scale = (self.surface.elements() as f32).sqrt().recip();
        let far_feed = (field == Field::Far).then(|| self.feed_from(self.base_station, field));
        let feed = far_feed.as_ref().unwrap_or(&self.near_feed);
        let pairs = cascade.iter_mut().zip(feed);
        vectorised(
            #[inline(always)]
            move || pairs.for_each(move |(c, f)| *c = *c * f * scale),
        );
        cascade
    }

    /// The beam √N · conj(c(p)) that focuses on `p`: N values of modulus 1.
    pub fn focus_on(&self, p: Point) -> Vec<Complex32> {
        let mut beam = self.surface.spherical(p);
        let pairs = beam.iter_mut().zip(&self.near_feed);
        vectorised(
            #[inline(always)]
            move || pairs.for_each(|(a, f)| *a = (*a * f).conj()),
        );
        beam
    }

    /// For each grid point, the one that stands for all points with the same response.
    ///
    /// A plane cannot tell y from −y, and a single row or column cannot tell any rotation about
    /// itself. Of such points the one with the largest y is the representative.
    pub fn representatives(&self) -> Vec<u32> {
        let resolution = 1e-6 * self.surface.wavelength_m();
        let signature = |p: Point| {
            let seen = match (self.surface.columns(), self.surface.rows()) {
                (_, 1) => [p.x, p.y.hypot(p.z), 0.0],
                (1, _) => [0.0, p.x.hypot(p.y), p.z],
                _ => [p.x, p.y.abs(), p.z],
            };
            seen.map(|metres| (metres / resolution).round() as i64)
        };
        let points: Vec<Point> =
            (0..self.grid.shape().points() as u32).map(|index| self.grid.point(index)).collect();
        let mut chosen: HashMap<[i64; 3], usize> = HashMap::new();
        for (index, &p) in points.iter().enumerate() {
            let best = chosen.entry(signature(p)).or_insert(index);
            if p.y >= points[*best].y {
                *best = index;
            }
        }
        points.iter().map(|&p| chosen[&signature(p)] as u32).collect()
    }
}
