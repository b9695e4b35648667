//! The near-field rainbow: true time delays point each tone of a pilot in another direction.
//!
//! The formulas and β are those of the authors' public MATLAB code. It departs from that code as
//! follows.
//!
//! - Several pilots may share a ring's directions, because 32 tones cannot cover 128 beam widths
//!   and a wide fan needs long delays.
//! - Delays lie within the hardware's range, and phases take the nearest state at the carrier.
//! - Delays and phases also undo the base station's hop.
//! - A plane of elements has the same curvature along z, and a set of pilots for each elevation.
//! - The directions and the nearest range are those of the users' region, and not ±60° and 5 m.
//!
//! Their paper's Algorithm 1 also weighs each reading by its frequency, against the path loss. Their
//! code does not, and neither does this.

use serde::{Deserialize, Serialize};
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Invalid, argmax, within};
use xlris_codebook::Beam;
use xlris_geometry::directions::{Directions, apertures_m};
use xlris_geometry::{Point, SPEED_OF_LIGHT, Span};
use xlris_link::{Geometric, Link, Probe, Result, Scheme, SchemeMemory};

const MAX_RINGS: usize = 256;

/// The settings of [`Rainbow`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RainbowConfig {
    /// For an aperture D, the rings lie at 2·D²/λ, and at D²/(2·β²·λ·s) for s = 1, 2, … as far in
    /// as the users come. Default: 1.2.
    pub beta: f64,
    /// The pilots that share one ring's directions. Default: the fewest that leave at most a beam
    /// width between two tones, within the hardware's delays.
    pub sectors: Option<usize>,
}

impl Default for RainbowConfig {
    fn default() -> Self {
        Self { beta: 1.2, sectors: None }
    }
}

/// Cui, Dai, Wang, Zhou and Ge, arXiv 2205.03543. Each pilot fans its tones out along one ring of
/// distance. The strongest tone of all tells the direction, and its pilot the ring.
#[derive(Clone, Debug)]
pub struct Rainbow {
    site: Geometric,
    fans: Vec<Fan>,
    sectors: usize,
}

/// A beam that points the frequency f at x/r = θ₁ + θ₂·f_c/f, on the ring α = (1 − x²/r²)/(2·r).
#[derive(Clone, Copy, Debug)]
struct Fan {
    by_delays: f64,
    by_phases: f64,
    ring: f64,
    elevation: f64,
}

impl Rainbow {
    /// Refuses a site without true time delays, or with too short ones.
    pub fn new(site: &Geometric, config: RainbowConfig) -> std::result::Result<Self, Invalid> {
        let has_band = site.band().bandwidth_hz() > 0.0;
        let (Some(longest_s), true) = (site.alphabet().max_delay_s(), has_band) else {
            let problem = "needs true time delays at the elements: give [scenario] `bandwidth_ghz` and \
                           `tones`, and [scenario.surface] `max_delay_ns`";
            return Err(Invalid::new("kind", problem));
        };
        let beta = within("beta", config.beta, 0.2..=10.0)?;
        let directions = Directions::of_users(site.layout());
        let beams = directions.sines.len();
        let choices: Vec<usize> = match config.sectors {
            Some(sectors) => vec![within("sectors", sectors, 1..=beams)?],
            None => (beams.div_ceil(site.band().tones())..=beams).collect(),
        };
        let needed_s = |sectors: usize| {
            let corners = extremes(&fans(site, &directions, beta, sectors));
            corners.iter().flat_map(|fan| fan.delays_s(site)).fold(0.0, f64::max)
        };
        // A narrower fan needs shorter delays.
        let too_few = choices.partition_point(|&sectors| needed_s(sectors) > longest_s);
        let Some(&sectors) = choices.get(too_few) else {
            let problem = format!(
                "needs delays of {:.2} ns, and the elements have {:.2}: raise `max_delay_ns`{}",
                (needed_s(choices[too_few - 1]) * 1e11).ceil() / 100.0,
                longest_s * 1e9,
                if config.sectors.is_some() { " or `sectors`" } else { "" }
            );
            return Err(Invalid::new("kind", problem));
        };
        Ok(Self { site: site.clone(), fans: fans(site, &directions, beta, sectors), sectors })
    }

    /// The pilots that share one ring's directions.
    pub fn sectors(&self) -> usize {
        self.sectors
    }

    /// The pilots for one user.
    pub fn pilots(&self) -> usize {
        self.fans.len()
    }

    /// Its memory. A pilot has a weight and a delay for each element, twice, and a reading for each tone.
    pub fn memory(&self) -> SchemeMemory {
        let values = self.pilots() * (4 * self.site.elements() + self.site.band().tones());
        SchemeMemory {
            trial_bytes: SchemeMemory::VALUE_BYTES * values as f64,
            ..SchemeMemory::default()
        }
    }
}

impl Scheme for Rainbow {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let band = self.site.band();
        let probes: Vec<Probe> = self.fans.iter().map(|fan| fan.probe(&self.site)).collect();
        let readings = link.sound_tones(&probes)?;
        let pilot = argmax(readings.iter().map(|tones| tones.power(tones.strongest())));
        let offset_hz = band.offset_hz(readings[pilot].strongest());
        let fan = self.fans[pilot];
        let sine =
            fan.by_delays + fan.by_phases * band.carrier_hz() / (band.carrier_hz() + offset_hz);
        Ok(Fan { by_delays: sine, by_phases: 0.0, ..fan }.probe(&self.site))
    }
}

/// For each elevation, ring and sector, the fan whose band's edges point at the sector's.
fn fans(site: &Geometric, directions: &Directions, beta: f64, sectors: usize) -> Vec<Fan> {
    let band = site.band();
    let [aperture_m, _] = apertures_m(site.layout());
    let first_m = aperture_m.powi(2) / (2.0 * beta.powi(2) * band.wavelength_m());
    let rayleigh_m = 2.0 * aperture_m.powi(2) / band.wavelength_m();
    let rings = ((first_m / directions.closest_m) as usize).min(MAX_RINGS);
    let ranges_m =
        || std::iter::once(rayleigh_m).chain((1..=rings).map(|ring| first_m / ring as f64));

    let Span { low, high } = directions.spans[0];
    let width = (high - low) / sectors as f64;
    let [at_lowest, at_highest] = [-0.5, 0.5]
        .map(|edge| band.carrier_hz() / (band.carrier_hz() + edge * band.bandwidth_hz()));
    let by_phases = width / (at_highest - at_lowest);
    let mut fans = Vec::new();
    for &elevation in &directions.elevations {
        for range_m in ranges_m() {
            for sector in 0..sectors {
                let by_delays = low + sector as f64 * width - by_phases * at_lowest;
                fans.push(Fan { by_delays, by_phases, ring: 0.5 / range_m, elevation });
            }
        }
    }
    fans
}

/// The fans at the ends of each parameter's range, among which one has the longest delays.
fn extremes(fans: &[Fan]) -> Vec<Fan> {
    let ends = [fans[0], fans[fans.len() - 1]];
    let corner = |corner: usize| Fan {
        by_delays: ends[corner & 1].by_delays,
        ring: ends[corner >> 1 & 1].ring,
        ..ends[corner >> 2]
    };
    (0..8).map(corner).collect()
}

impl Fan {
    /// How much further than the centre an element is from a user at x/r = `sine`, in metres.
    fn extra_m(&self, Point { x, z, .. }: Point, sine: f64) -> f64 {
        self.ring * (x * x + z * z) - x * sine - z * self.elevation
    }

    /// They make all ways equally long, from the base station to the direction θ₁.
    fn delays_s(&self, site: &Geometric) -> Vec<f64> {
        let layout = site.layout();
        let incoming_m =
            |element: Point| layout.base_station().map_or(0.0, |place| (element - place).norm());
        let way_m = |element: Point| incoming_m(element) + self.extra_m(element, self.by_delays);
        let ways_m: Vec<f64> = layout.array().points().map(way_m).collect();
        let longest_m = ways_m.iter().copied().fold(f64::MIN, f64::max);
        ways_m.iter().map(|way_m| (longest_m - way_m) / SPEED_OF_LIGHT).collect()
    }

    /// Its phases are those at the carrier, which points at θ₁ + θ₂.
    fn probe(&self, site: &Geometric) -> Probe {
        let layout = site.layout();
        let wavelength_m = site.band().wavelength_m();
        let mut weights = Vec::with_capacity(site.elements());
        for (element, f) in layout.array().points().zip(layout.bs_ris_channel()) {
            let extra_m = self.extra_m(element, self.by_delays + self.by_phases);
            weights.push(wrapped_phasor(extra_m / wavelength_m) * f.conj());
        }
        let longest_s = site.alphabet().max_delay_s().unwrap_or(0.0);
        let delays_s = self.delays_s(site).into_iter().map(|delay_s| delay_s.min(longest_s));
        Probe::Beam(Beam::phase_of(weights).with_delays(delays_s.collect()))
    }
}
