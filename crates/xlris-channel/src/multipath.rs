//! The paper's model: a line of sight on each hop, and scatterers anywhere in the users' region.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{complex_normal, uniform};
use xlris_base::{Invalid, within};
use xlris_geometry::{Field, Layout, Point, Region};

use crate::base_station::BaseStationArray;
use crate::model::{ChannelModel, Draw};
use crate::path::{Path, Paths};

/// How a hop's power is shared between its line of sight and its scattered paths.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scattering {
    /// The line of sight's gain is CN(0, 1), and each other path's CN(0, `weak_path_power`).
    Rayleigh {
        /// The mean power of each scattered path.
        weak_path_power: f64,
    },
    /// The same, with a line of sight of modulus 1 and a random phase.
    Steady {
        /// The mean power of each scattered path.
        weak_path_power: f64,
    },
    /// A steady line of sight of power K/(K + 1). The other paths share the power 1/(K + 1), and where
    /// there are none it arrives along the line of sight.
    Rician {
        /// K, in dB.
        k_factor_db: f64,
    },
}

/// The paths of each hop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multipath {
    /// Paths a hop, the line of sight included.
    pub paths: usize,
    /// The law of their gains.
    pub scattering: Scattering,
    /// The columns and rows of the base station's array. Its beam follows the line of sight, and so
    /// weakens the first hop's other paths. With path loss, it also has its gain.
    pub base_station_array: [usize; 2],
}

impl Multipath {
    /// The paper's.
    pub const PAPER: Self = Self {
        paths: 3,
        scattering: Scattering::Rayleigh { weak_path_power: 0.001 },
        base_station_array: [32, 16],
    };
}

/// Draws paths by a [`Multipath`] law.
#[derive(Clone, Debug)]
pub struct MultipathModel {
    law: Multipath,
    region: Region,
    has_path_loss: bool,
    base_station_array: Option<BaseStationArray>,
}

impl MultipathModel {
    /// With `has_path_loss`, every path of a hop is as much weaker as its line of sight in free space.
    pub fn new(
        layout: &Layout,
        law: Multipath,
        field: Field,
        has_path_loss: bool,
    ) -> Result<Self, Invalid> {
        within("channel.paths", law.paths, 1..=100)?;
        match law.scattering {
            Scattering::Rayleigh { weak_path_power } | Scattering::Steady { weak_path_power } => {
                within("weak_path_power", weak_path_power, 0.0..=1.0)?
            }
            Scattering::Rician { k_factor_db } => {
                within("k_factor_db", k_factor_db, -100.0..=100.0)?
            }
        };
        let base_station_array =
            BaseStationArray::new(layout, law.base_station_array, field, has_path_loss)?;
        Ok(Self { law, region: *layout.region(), has_path_loss, base_station_array })
    }

    fn hop(&self, line_of_sight: Path, rng: &mut ChaCha8Rng) -> Vec<Path> {
        // Every law takes the same draws, so that studies with and without fading meet the same users.
        let rayleigh = complex_normal(rng);
        let steady = Complex32::cis(rayleigh.arg());
        let scattered = self.law.paths - 1;
        let (first_gain, scattered_power) = match self.law.scattering {
            Scattering::Rayleigh { weak_path_power } => (rayleigh, weak_path_power),
            Scattering::Steady { weak_path_power } => (steady, weak_path_power),
            Scattering::Rician { k_factor_db } => {
                let diffuse = 1.0 / (1.0 + 10f64.powf(k_factor_db / 10.0));
                let mut gain = steady * (1.0 - diffuse).sqrt() as f32;
                if scattered == 0 {
                    gain += complex_normal(rng) * diffuse.sqrt() as f32;
                }
                (gain, diffuse / scattered.max(1) as f64)
            }
        };

        let mut first = Path::new(line_of_sight.source, first_gain);
        let mut scattered_gain = scattered_power.sqrt() as f32;
        if self.has_path_loss {
            first = line_of_sight.times(first_gain);
            scattered_gain *= line_of_sight.gain.re * line_of_sight.horn.peak_gain.sqrt() as f32;
        }
        let mut paths = vec![first];
        for _ in 0..scattered {
            let scatterer = self.region.uniform_point(std::array::from_fn(|_| uniform(rng)));
            paths.push(Path::new(scatterer, complex_normal(rng) * scattered_gain));
        }
        paths
    }

    /// Both hops from one antenna.
    fn scattered(&self, mut paths: Paths, draw: &mut Draw) -> Paths {
        paths.outgoing = self.hop(paths.outgoing[0], &mut draw.user_rng);
        if let [line_of_sight] = paths.incoming[..] {
            paths.incoming = self.hop(line_of_sight, &mut draw.episode_rng);
        }
        paths
    }
}

impl ChannelModel for MultipathModel {
    fn paths(&self, draw: &mut Draw) -> Paths {
        let mut paths = self.scattered(draw.line_of_sight(), draw);
        if let Some(array) = &self.base_station_array {
            array.steer(&mut paths.incoming);
        }
        paths
    }

    fn antenna_paths(&self, draw: &mut Draw, offset: Point) -> Paths {
        let mut paths = self.scattered(draw.line_of_sight(), draw);
        let Some((first, scattered)) = paths.incoming.split_first_mut() else { return paths };
        let centre = first.source;
        first.source = centre + offset;
        if self.has_path_loss {
            first.gain *= (centre.norm() / first.source.norm()) as f32;
        }
        for path in scattered {
            *path = path.by_way_of(path.source, centre, offset, draw.wavelength_m);
        }
        paths
    }

    fn has_path_loss(&self) -> bool {
        self.has_path_loss
    }
}
