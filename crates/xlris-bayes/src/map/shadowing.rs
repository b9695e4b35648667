//! How much of each route's power arrives, from place to place.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, ranked};
use xlris_geometry::{Point, Region};

use super::image::Image;
use super::reflectors::{MOST_BOUNCES, Reflectors};

/// The most routes of a map, with the line of sight.
pub(super) const MOST_ROUTES: usize = 48;

/// Samples of each route's power, over what its losses and its length would leave. A shadow is 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shadowing {
    /// The reflectors that each route meets from the user on, with the scatterers numbered after the
    /// mirrors. The first is the line of sight, which meets none.
    pub routes: Vec<Vec<usize>>,
    /// Where the samples were taken.
    pub places: Vec<Point>,
    /// For each place, a factor for each route.
    pub factors: Vec<f32>,
}

impl Shadowing {
    /// The strongest routes that reach the surface from in front, traced over the region.
    pub(super) fn traced(reflectors: &Reflectors, region: &Region) -> Self {
        const PLACES: usize = 256;
        let places: Vec<Point> = region.spread_points(PLACES).collect();
        let mut kept: Vec<TracedRoute> = Vec::new();
        for route in reflectors.routes() {
            let image = reflectors.image(&route);
            let gain = reflectors.gain(&route);
            let mut powers = vec![0.0; PLACES];
            for (power, &place) in powers.iter_mut().zip(&places) {
                if route.is_empty()
                    || (image.of(place).y > 0.0 && reflectors.trace(&route, place, |_, _| ()))
                {
                    *power = gain * image.spreading(place);
                }
            }
            // Mirrors at a right angle give one image in either order, each in a part of the region.
            let twin = kept.iter_mut().find(|other| other.image.coincides_with(&image));
            if let Some(twin) = twin {
                for (known, power) in twin.powers.iter_mut().zip(powers) {
                    *known = known.max(power);
                }
            } else if powers.iter().any(|&power| power > 0.0) {
                kept.push(TracedRoute { route, image, powers });
                if kept.len() > 4 * MOST_ROUTES {
                    keep_strongest(&mut kept, 2 * MOST_ROUTES);
                }
            }
        }
        keep_strongest(&mut kept, MOST_ROUTES);
        let mut factors = Vec::new();
        for place in 0..PLACES {
            factors.extend(kept.iter().map(|route| f32::from(route.powers[place] > 0.0)));
        }
        Self { routes: kept.into_iter().map(|traced| traced.route).collect(), places, factors }
    }

    pub(super) fn check(&self, reflectors: &Reflectors) -> Result<(), Invalid> {
        let is_route = |route: &Vec<usize>| {
            route.len() <= MOST_BOUNCES && route.iter().all(|&number| number < reflectors.count())
        };
        let has_line_of_sight = self.routes.first().is_some_and(Vec::is_empty);
        if !(has_line_of_sight
            && self.routes.len() <= MOST_ROUTES
            && self.routes.iter().all(is_route))
        {
            let problem = format!(
                "must be the line of sight and up to {} routes over the map's reflectors",
                MOST_ROUTES - 1
            );
            return Err(Invalid::new("routes", problem));
        }
        self.places.iter().try_for_each(|place| place.checked("places").map(drop))?;
        if self.places.is_empty()
            || self.factors.len() != self.places.len() * self.routes.len()
            || !self.factors.iter().all(|factor| (0.0..=1e30).contains(factor))
        {
            let problem = "needs a finite value from 0 up for each place and route";
            return Err(Invalid::new("factors", problem));
        }
        Ok(())
    }
}

struct TracedRoute {
    route: Vec<usize>,
    image: Image,
    powers: Vec<f64>,
}

/// The line of sight stays first.
fn keep_strongest(routes: &mut Vec<TracedRoute>, count: usize) {
    let total = |route: &TracedRoute| route.powers.iter().sum::<f64>();
    routes[1..].sort_by(|a, b| total(b).total_cmp(&total(a)));
    routes.truncate(count);
}

/// Each route's gain times its shadowing, in cubic cells around the samples.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct GainGrid {
    corner: [f64; 3],
    step_m: f64,
    cells: [usize; 3],
    routes: usize,
    gains: Vec<f32>,
}

impl GainGrid {
    /// A cell has the mean of the nearest samples, and a little of the mean of all, since the edge of a
    /// shadow may lie anywhere between two of them.
    pub fn new(shadowing: &Shadowing, reflectors: &Reflectors) -> Self {
        const NEIGHBOURS: usize = 6;
        const SHARE_OF_ALL: f32 = 0.03;
        let Shadowing { routes, places, factors } = shadowing;
        let mean_of = |samples: &[usize], route: usize| {
            let sum: f32 =
                samples.iter().map(|sample| factors[sample * routes.len() + route]).sum();
            sum / samples.len() as f32
        };
        let all: Vec<usize> = (0..places.len()).collect();
        let means: Vec<f32> = (0..routes.len()).map(|route| mean_of(&all, route)).collect();
        let gains: Vec<f32> = routes.iter().map(|route| reflectors.gain(route) as f32).collect();

        let mut grid = Self::around(places, routes.len());
        let [columns, depths, rows] = grid.cells;
        for cell in 0..columns * depths * rows {
            let steps = [cell / (depths * rows), cell / rows % depths, cell % rows];
            let centre = Point::from(grid.corner)
                + Point::from(steps.map(|steps| (steps as f64 + 0.5) * grid.step_m));
            let nearness: Vec<f32> = places.iter().map(|&p| -(p - centre).norm() as f32).collect();
            let nearest = ranked(&nearness, NEIGHBOURS.min(places.len()));
            for route in 0..routes.len() {
                let factor = mean_of(&nearest, route) + SHARE_OF_ALL * means[route];
                grid.gains.push(gains[route] * factor / (1.0 + SHARE_OF_ALL));
            }
        }
        grid
    }

    fn around(places: &[Point], routes: usize) -> Self {
        const MOST_CELLS: f64 = 4096.0;
        let along = |axis: usize| places.iter().map(move |&place| <[f64; 3]>::from(place)[axis]);
        let corner = [0, 1, 2].map(|axis| along(axis).fold(f64::INFINITY, f64::min));
        let sides = [0, 1, 2].map(|axis| along(axis).fold(corner[axis], f64::max) - corner[axis]);
        let cells_of = |step_m: f64| sides.map(|side| (side / step_m).floor() + 1.0);
        let mut step_m = 0.01;
        while cells_of(step_m).iter().product::<f64>() > MOST_CELLS {
            step_m *= 1.1;
        }
        let cells = cells_of(step_m).map(|cells| cells as usize);
        Self { corner, step_m, cells, routes, gains: Vec::new() }
    }

    /// Those of the nearest cell.
    pub fn at(&self, place: Point) -> &[f32] {
        let mut cell = 0;
        for (axis, metres) in <[f64; 3]>::from(place).into_iter().enumerate() {
            let steps = ((metres - self.corner[axis]) / self.step_m) as usize;
            cell = cell * self.cells[axis] + steps.min(self.cells[axis] - 1);
        }
        &self.gains[cell * self.routes..][..self.routes]
    }
}
