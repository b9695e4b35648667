//! A surface with its base station and its users.

use std::collections::HashMap;

use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, multiply, power};

use crate::array::Array;
use crate::grid::Grid;
use crate::point::Point;
use crate::region::Region;
use crate::surface::{Field, Surface};

/// How the two hops' path lengths combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cascade {
    /// They add, as on a real surface: the BS–RIS channel is a(BS).
    #[default]
    Sum,
    /// They subtract, as in the paper's equation (11): the BS–RIS channel is conj(a(BS)).
    Difference,
}

impl Cascade {
    /// Turns the response to a wave from the base station into the BS–RIS channel.
    pub fn apply(self, response: &mut [Complex32]) {
        if self == Self::Difference {
            for value in response {
                *value = value.conj();
            }
        }
    }
}

/// All that is known of a site's geometry.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    surface: Surface,
    base_station: Option<Point>,
    grid: Grid,
    cascade: Cascade,
    bs_ris_channel: Vec<Complex32>,
    calibration: Option<Vec<Complex32>>,
}

impl Layout {
    /// A reflecting surface. Refuses a base station or a grid point that sits on an element.
    pub fn new(
        surface: Surface,
        base_station: Point,
        grid: Grid,
        cascade: Cascade,
    ) -> Result<Self, Invalid> {
        const KEY: &str = "base_station_m";
        if surface.array().occupancy()(base_station.checked(KEY)?) {
            return Err(Invalid::new(KEY, "is on an element: move it off the plane y = 0"));
        }
        if cascade == Cascade::Difference && surface.band().is_wide() {
            let problem = "is \"difference\", as in the presets, which subtracts the hops' lengths and \
                           so has no band: set `cascade = \"sum\"`, or `tones = 1`";
            return Err(Invalid::new("cascade", problem));
        }
        let mut bs_ris_channel = surface.spherical(base_station);
        cascade.apply(&mut bs_ris_channel);
        let layout = Self::radiating(surface, grid)?;
        Ok(Self { base_station: Some(base_station), cascade, bs_ris_channel, ..layout })
    }

    /// An array whose elements radiate: there is no base station, and f is 1 at every element.
    pub fn radiating(surface: Surface, grid: Grid) -> Result<Self, Invalid> {
        let is_on_element = surface.array().occupancy();
        if let Some(Point { x, y, z }) = grid.points().find(|&point| is_on_element(point)) {
            let problem = format!(
                "puts the grid point ({x}, {y}, {z}) on an element: shift the region or its step"
            );
            return Err(Invalid::new(grid.region().frame().keys()[1], problem));
        }
        let bs_ris_channel = vec![Complex32::ONE; surface.elements()];
        let cascade = Cascade::Sum;
        Ok(Self { surface, base_station: None, grid, cascade, bs_ris_channel, calibration: None })
    }

    /// The same site, whose element n multiplies its wave by `factors[n]` as well.
    ///
    /// The factors' phases join the BS–RIS channel, so that whatever focuses undoes them.
    pub fn with_calibration(&self, factors: &[Complex32]) -> Result<Self, Invalid> {
        const KEY: &str = "calibration";
        let elements = self.surface.elements();
        if factors.len() != elements {
            let problem = format!(
                "has {} elements and the surface {elements}: calibrate this surface",
                factors.len()
            );
            return Err(Invalid::new(KEY, problem));
        }
        if !power(factors).is_normal() {
            return Err(Invalid::new(KEY, "needs finite gains, and one above 0"));
        }
        let mut layout = Self { calibration: Some(factors.to_vec()), ..self.uncalibrated() };
        layout.bs_ris_channel = layout.calibrated(layout.bs_ris_channel.clone());
        Ok(layout)
    }

    /// The same site as it is drawn, without a calibration.
    pub fn uncalibrated(&self) -> Self {
        let mut bs_ris_channel = vec![Complex32::ONE; self.surface.elements()];
        if let Some(base_station) = self.base_station {
            bs_ris_channel = self.surface.spherical(base_station);
            self.cascade.apply(&mut bs_ris_channel);
        }
        Self { bs_ris_channel, calibration: None, ..self.clone() }
    }

    /// The same site with only some of its `elements`, at least two, in their order.
    pub fn of_elements(&self, elements: &[usize]) -> Result<Self, Invalid> {
        let points: Vec<Point> = elements.iter().map(|&n| self.array().element(n)).collect();
        let array = Array::at(&points, 1, self.array().element_area_m2())?;
        let chosen = |values: &[Complex32]| elements.iter().map(|&n| values[n]).collect();
        Ok(Self {
            surface: self.surface.with_array(array),
            grid: self.grid.clone(),
            bs_ris_channel: chosen(&self.bs_ris_channel),
            calibration: self.calibration().map(chosen),
            ..*self
        })
    }

    /// The same site at each tone of its band. A calibration is the same on all of them.
    pub fn tones(&self) -> impl Iterator<Item = Self> {
        self.surface.tones().map(|surface| {
            let drawn = Self { surface, ..self.clone() }.uncalibrated();
            let bs_ris_channel = self.calibrated(drawn.bs_ris_channel);
            Self { bs_ris_channel, calibration: self.calibration.clone(), ..drawn }
        })
    }

    /// B·T, where the wave to `p` comes a time T later by way of one element than of another. A focus
    /// on `p` moves by that many beam widths from one edge of the band to the other.
    pub fn beam_split(&self, p: Point) -> f64 {
        let band = self.surface.band();
        if !band.is_wide() {
            return 0.0;
        }
        let mut delays_s = self.surface.delays_s(p, Field::Near);
        if let Some(base_station) = self.base_station {
            for (delay_s, way_in_s) in
                delays_s.iter_mut().zip(self.surface.delays_s(base_station, Field::Near))
            {
                *delay_s += way_in_s;
            }
        }
        let earliest_s = delays_s.iter().copied().fold(f64::INFINITY, f64::min);
        band.bandwidth_hz() * (delays_s.into_iter().fold(0.0, f64::max) - earliest_s)
    }

    /// The largest [`Self::beam_split`] over the users' region, as 64 points of it show.
    pub fn widest_split(&self) -> f64 {
        self.region().spread_points(64).map(|p| self.beam_split(p)).fold(0.0, f64::max)
    }

    /// Each element's measured factor, with its gain, if there is a calibration.
    pub fn calibration(&self) -> Option<&[Complex32]> {
        self.calibration.as_deref()
    }

    /// A `response` of the elements as they are drawn, turned by the calibration's phases.
    pub fn calibrated(&self, mut response: Vec<Complex32>) -> Vec<Complex32> {
        for (value, factor) in response.iter_mut().zip(self.calibration().unwrap_or_default()) {
            *value *= Complex32::cis(factor.arg());
        }
        response
    }

    /// The array in its band.
    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    /// Where the elements are.
    pub fn array(&self) -> &Array {
        self.surface.array()
    }

    /// Where the base station is, unless the elements radiate.
    pub fn base_station(&self) -> Option<Point> {
        self.base_station
    }

    /// Where users may be.
    pub fn region(&self) -> &Region {
        self.grid.region()
    }

    /// The cells of that region.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// How the two hops combine.
    pub fn cascade(&self) -> Cascade {
        self.cascade
    }

    /// f, the phases of the base station's line of sight and of the calibration: N values of
    /// modulus 1.
    pub fn bs_ris_channel(&self) -> &[Complex32] {
        &self.bs_ris_channel
    }

    /// The cascade c(p) = f ⊙ a(p) / √N, of length N and norm 1.
    pub fn cascade_to(&self, p: Point, field: Field) -> Vec<Complex32> {
        let mut cascade = self.surface.response(p, field);
        let scale = (self.surface.elements() as f32).sqrt().recip();
        if let (Field::Far, Some(base_station)) = (field, self.base_station) {
            let mut far_channel = self.surface.far_limit(base_station);
            self.cascade.apply(&mut far_channel);
            multiply(&mut cascade, &self.calibrated(far_channel), scale);
        } else {
            multiply(&mut cascade, &self.bs_ris_channel, scale);
        }
        cascade
    }

    /// The beam √N · conj(c(p)) that focuses on `p`: N values of modulus 1.
    pub fn focus_on(&self, p: Point) -> Vec<Complex32> {
        let mut beam = self.surface.spherical(p);
        multiply(&mut beam, &self.bs_ris_channel, 1.0);
        for weight in &mut beam {
            *weight = weight.conj();
        }
        beam
    }

    /// For each grid point, the one that stands for all points with the same response.
    ///
    /// A plane cannot tell y from −y, and a line cannot tell any rotation about itself. Of such
    /// points the one with the largest y is the representative.
    pub fn representatives(&self) -> Vec<u32> {
        let resolution_m = 1e-6 * self.surface.wavelength_m();
        let flat_axes = self.array().flat_axes();
        let signature = |p: Point| {
            let seen = match flat_axes {
                [_, true, true] => [p.x, p.y.hypot(p.z), 0.0],
                [true, true, _] => [0.0, p.x.hypot(p.y), p.z],
                [_, true, _] => [p.x, p.y.abs(), p.z],
                _ => p.into(),
            };
            seen.map(|metres| (metres / resolution_m).round() as i64)
        };
        let points: Vec<Point> = self.grid.points().collect();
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
