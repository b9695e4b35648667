//! The cascaded channel from the base station over the surface to a user.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use xlris_geometry::simd::vectorised;
use xlris_geometry::{Field, Invalid, Layout, Point, Surface, within};

use crate::Impairments;
use crate::random::{Part, Streams, complex_normal, uniform, unit_phasor};

/// The law of the two strongest paths' gains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fading {
    /// CN(0, 1).
    #[default]
    Rayleigh,
    /// Modulus 1 with a random phase.
    None,
}

/// The paths of each hop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Multipath {
    /// Spherical or plane wavefronts.
    pub field: Field,
    /// Paths a hop, the line of sight included.
    pub paths: usize,
    /// The mean power of each scattered path against the line of sight's.
    pub weak_path_power: f64,
    /// The law of the line of sight's gain.
    pub fading: Fading,
}

impl Default for Multipath {
    fn default() -> Self {
        Self { field: Field::Near, paths: 3, weak_path_power: 0.001, fading: Fading::Rayleigh }
    }
}

/// One path of a hop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Path {
    /// Where the surface sees it: the base station, the user or a scatterer.
    pub point: Point,
    /// Its complex gain α.
    pub gain: Complex32,
}

/// The paths of one user in one trial, each hop's line of sight first.
#[derive(Clone, Debug, PartialEq)]
pub struct Paths {
    /// From the base station to the surface. All users of a trial share them.
    pub incoming: Vec<Path>,
    /// From the surface to the user.
    pub outgoing: Vec<Path>,
}

/// One user's channel. A pilot under the beam φ arrives as φᵀ·`cascaded` + `direct`.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// h = Σₗ Σₘ αₗ·αₘ·(wᴴtₗ)·fₗ ⊙ a(pₘ) / √N, of length N.
    pub cascaded: Vec<Complex32>,
    /// The line of sight c(p) without its gain, of length N. Beams are scored on it.
    pub strongest: Vec<Complex32>,
    /// What reaches the receiver without touching the surface.
    pub direct: Complex32,
    /// Where the user is.
    pub user: Point,
}

/// The first hop's strongest path.
#[derive(Clone, Debug)]
struct LineOfSight {
    /// √M·w, at the base station.
    combiner: Vec<Complex32>,
    /// f, at the surface.
    feed: Vec<Complex32>,
}

/// Draws channels for a layout.
#[derive(Clone, Debug)]
pub struct ChannelModel {
    layout: Layout,
    multipath: Multipath,
    impairments: Impairments,
    antennas: Surface,
    /// That of a base station that stands where it should.
    nominal: LineOfSight,
}

impl ChannelModel {
    /// Checks the parameters once.
    pub fn new(
        layout: Layout,
        multipath: Multipath,
        impairments: Impairments,
    ) -> Result<Self, Invalid> {
        within("paths", multipath.paths, 1..=100)?;
        within("weak_path_power", multipath.weak_path_power, 0.0..=1.0)?;
        impairments.check()?;
        let antennas = layout.surface().base_station_array();
        let nominal = LineOfSight { combiner: Vec::new(), feed: Vec::new() };
        let model = Self { layout, multipath, impairments, antennas, nominal };
        Ok(Self { nominal: model.line_of_sight(model.layout.base_station()), ..model })
    }

    fn line_of_sight(&self, base_station: Point) -> LineOfSight {
        LineOfSight {
            combiner: self.arrival(base_station, Point::default()),
            feed: self.layout.feed_from(base_station, self.multipath.field),
        }
    }

    /// The nominal geometry.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// How the hardware departs from the nominal.
    pub fn impairments(&self) -> &Impairments {
        &self.impairments
    }

    /// The same model on ideal hardware, which is all that training may know.
    pub fn ideal(&self) -> Self {
        Self { impairments: Impairments::default(), ..self.clone() }
    }

    /// The paths of user `user` of trial `trial`.
    pub fn paths(&self, streams: Streams, trial: u64, user: u64) -> Paths {
        let mut base_station = self.layout.base_station();
        if self.impairments.base_station_error_m > 0.0 {
            let direction = unit_phasor(&mut streams.stream(Part::SurfaceFaults, 1, trial));
            base_station.x += self.impairments.base_station_error_m * f64::from(direction.re);
            base_station.y += self.impairments.base_station_error_m * f64::from(direction.im);
        }
        let mut user_rng = streams.stream(Part::UserHop, user, trial);
        let mut position = self.anywhere(&mut user_rng);
        if self.impairments.height_error_m > 0.0 {
            let share = uniform(&mut streams.stream(Part::UserFaults, 2 * user, trial));
            position.z += self.impairments.height_error_m * (2.0 * share - 1.0);
        }
        Paths {
            incoming: self.hop(base_station, &mut streams.stream(Part::BaseStationHop, 0, trial)),
            outgoing: self.hop(position, &mut user_rng),
        }
    }

    /// The channel of user `user` of trial `trial`.
    pub fn channel(&self, streams: Streams, trial: u64, user: u64) -> Channel {
        let Paths { incoming, outgoing } = self.paths(streams, trial, user);
        let (field, elements) = (self.multipath.field, self.layout.surface().elements());

        let moved = (incoming[0].point != self.layout.base_station())
            .then(|| self.line_of_sight(incoming[0].point));
        let LineOfSight { combiner, feed: direct_feed } = moved.as_ref().unwrap_or(&self.nominal);
        let mut feed = vec![Complex32::ZERO; elements];
        add_scaled(&mut feed, incoming[0].gain, direct_feed);
        for path in &incoming[1..] {
            let arrival = self.arrival(incoming[0].point, path.point);
            let leak = combiner.iter().zip(&arrival).map(|(w, t)| w.conj() * t).sum::<Complex32>()
                / arrival.len() as f32;
            add_scaled(&mut feed, path.gain * leak, &self.layout.feed_from(path.point, field));
        }

        let mut strongest = self.layout.response(outgoing[0].point, field);
        let mut cascaded = vec![Complex32::ZERO; elements];
        add_scaled(&mut cascaded, outgoing[0].gain, &strongest);
        for path in &outgoing[1..] {
            add_scaled(&mut cascaded, path.gain, &self.layout.response(path.point, field));
        }

        let root = (elements as f32).sqrt();
        multiply(&mut cascaded, &feed, root.recip());
        multiply(&mut strongest, direct_feed, root.recip());
        let mut faults = streams.stream(Part::SurfaceFaults, 0, trial);
        if let Some(factors) = self.impairments.element_factors(elements, &mut faults) {
            multiply(&mut cascaded, &factors, 1.0);
            multiply(&mut strongest, &factors, 1.0);
        }

        let direct = self.impairments.direct_path_db.map_or(Complex32::ZERO, |db| {
            let focused = (incoming[0].gain * outgoing[0].gain).norm() * root;
            unit_phasor(&mut streams.stream(Part::UserFaults, 2 * user + 1, trial))
                * focused
                * 10f32.powf(db as f32 / 20.0)
        });
        Channel { cascaded, strongest, direct, user: outgoing[0].point }
    }

    fn anywhere(&self, rng: &mut ChaCha8Rng) -> Point {
        self.layout.grid().uniform_point(std::array::from_fn(|_| uniform(rng)))
    }

    fn hop(&self, line_of_sight: Point, rng: &mut ChaCha8Rng) -> Vec<Path> {
        // Both laws take the same draw, so that studies with and without fading meet the same users.
        let rayleigh = complex_normal(rng);
        let gain = match self.multipath.fading {
            Fading::Rayleigh => rayleigh,
            Fading::None => Complex32::cis(rayleigh.arg()),
        };
        let weak = self.multipath.weak_path_power.sqrt() as f32;
        let scattered = (1..self.multipath.paths)
            .map(|_| Path { point: self.anywhere(rng), gain: complex_normal(rng) * weak });
        std::iter::once(Path { point: line_of_sight, gain }).chain(scattered).collect()
    }

    /// √M·t: the base station array's response to a wave from `source`.
    fn arrival(&self, base_station: Point, source: Point) -> Vec<Complex32> {
        match self.multipath.field {
            Field::Near => self.antennas.spherical(source - base_station),
            Field::Far => self.antennas.far_limit(source - base_station),
        }
    }
}

fn add_scaled(sum: &mut [Complex32], gain: Complex32, values: &[Complex32]) {
    vectorised(
        #[inline(always)]
        move || sum.iter_mut().zip(values).for_each(move |(sum, value)| *sum += gain * value),
    );
}

fn multiply(values: &mut [Complex32], factors: &[Complex32], scale: f32) {
    vectorised(
        #[inline(always)]
        move || {
            values
                .iter_mut()
                .zip(factors)
                .for_each(move |(value, factor)| *value = *value * factor * scale)
        },
    );
}
