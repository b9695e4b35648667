//! The surface as the search sees it: its elements from the centre outwards, and what lights them.
//!
//! A large surface resolves more cells than can be held. The search then starts on a central window,
//! and widens its probes as it learns. The elements beyond a probe stay parked in one pattern, so
//! they add a constant to the readings, just as a direct path does.

use num_complex::Complex32;
use xlris_base::{dot, multiply, widen};
use xlris_codebook::{Alphabet, Beam, best_beam};
use xlris_geometry::{Layout, Point};
use xlris_link::Geometric;

use crate::elements::{Elements, Resolution};
use crate::map::SiteMap;
use crate::source::Source;

/// Positions that differ by less than this many wavelengths are the same.
const SAME_PLACE: f64 = 1e-3;

/// A site's elements in the search's order: the window line by line, then the rest by their distance.
#[derive(Clone, Debug)]
pub(crate) struct Aperture {
    pub elements: Elements,
    /// The number of elements in the window.
    pub window: usize,
    /// The window is a grid of lines of this many elements, along z or else along x. Off a grid it is 1.
    pub line_length: usize,
    /// What the window can tell apart, and what all elements can.
    pub resolution: Resolution,
    pub whole_resolution: Resolution,
    /// |f|, which is what each element counts for in a beam.
    pub weights: Vec<f32>,
    pub total_weight: f64,
    /// What the best beam brings of a path of gain 1.
    pub focused_amplitude: f64,
    pub alphabet: Alphabet,
    /// The site's number of each element.
    order: Vec<usize>,
    /// f, with a power of 1 within the window.
    illumination: Vec<Complex32>,
    /// The parked pattern, unless the window is the whole surface.
    parked: Option<Beam>,
    pub centroid: Point,
    wavelength_m: f64,
}

/// A setting of the first elements, with the others parked.
pub(crate) struct ApertureSetting {
    commands: Beam,
    /// p = (Γ − parked Γ) ⊙ f, so that a path of response a adds pᵀa to the reading.
    pub excitation: Vec<Complex32>,
}

impl Aperture {
    /// With a window of the elements whose x and z are within `half_width` wavelengths of the centroid.
    #[cfg(test)]
    pub fn new(site: &Geometric, half_width: f64) -> Self {
        Self::with_map(site, None, half_width)
    }

    /// The same, lit as the `map` says.
    pub fn with_map(site: &Geometric, map: Option<&SiteMap>, half_width: f64) -> Self {
        let layout = site.layout();
        let points = centred_points(layout);
        let mut order: Vec<usize> = (0..points.len()).collect();
        order.sort_by(|&a, &b| distance(points[a]).total_cmp(&distance(points[b])));
        let limit = half_width.max(distance(points[order[1]])) + SAME_PLACE;
        let window = order.partition_point(|&element| distance(points[element]) <= limit);
        let line_length = sort_into_lines(&mut order[..window], &points);

        let in_order: Vec<Point> = order.iter().map(|&element| points[element]).collect();
        let elements = Elements::new(&in_order, site.optics());
        let illumination = illumination(site, map, &order, window);
        let mut aperture = Self {
            resolution: elements.resolution(window),
            whole_resolution: elements.resolution(points.len()),
            elements,
            window,
            line_length,
            weights: illumination.iter().map(|f| f.norm()).collect(),
            total_weight: illumination.iter().map(|f| f64::from(f.norm())).sum(),
            focused_amplitude: 0.0,
            alphabet: site.alphabet().clone(),
            order,
            illumination,
            parked: None,
            centroid: layout.array().centroid(),
            wavelength_m: layout.surface().wavelength_m(),
        };
        aperture.focused_amplitude = aperture.mean_focused_amplitude();
        if window < points.len() {
            aperture.parked = Some(aperture.chequered(layout.array().rows()));
        }
        aperture
    }

    /// The half-width of the window that holds the `count` innermost elements, in wavelengths.
    pub fn half_width(layout: &Layout, count: usize) -> f64 {
        let mut distances: Vec<f64> = centred_points(layout).into_iter().map(distance).collect();
        distances.sort_by(f64::total_cmp);
        distances[count.min(distances.len()) - 1]
    }

    /// N.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// How many times wider the first `to` elements are than the first `from`.
    pub fn widening(&self, from: usize, to: usize) -> f64 {
        let width = |count: usize| distance(self.elements.point(count - 1));
        if from == to { 1.0 } else { width(to) / width(from) }
    }

    /// The source at a point that is given in metres.
    pub fn source_at(&self, point: Point) -> Source {
        Source::at((point - self.centroid) * self.wavelength_m.recip())
    }

    /// Where a source is, in metres.
    pub fn position(&self, source: &Source) -> Point {
        source.point() * self.wavelength_m + self.centroid
    }

    /// The setting of as many elements as `response` has, which brings most of that response.
    pub fn matched(&self, response: &[Complex32]) -> ApertureSetting {
        let mut channel = self.illuminated(response);
        for value in &mut channel {
            *value = value.conj();
        }
        let commands = self.alphabet.round(&Beam::phase_of(channel));
        ApertureSetting { excitation: self.excitation(commands.coefficients().to_vec()), commands }
    }

    /// A setting as a beam of the site.
    pub fn beam(&self, setting: &ApertureSetting) -> Beam {
        let mut weights = setting.commands.weights().to_vec();
        if let Some(parked) = &self.parked {
            weights.extend_from_slice(&parked.weights()[weights.len()..]);
        }
        let weights = self.in_site_order(&weights);
        if self.alphabet.can_switch_off() {
            Beam::from_weights(&weights)
        } else {
            Beam::phase_of(weights)
        }
    }

    /// The excitation of any beam of the site, without the parked elements at its end.
    pub fn excitation_of(&self, beam: &Beam) -> Vec<Complex32> {
        const UNCHANGED: f32 = 1e-9;
        let mut excitation = self.excitation(self.in_own_order(beam.coefficients()));
        let changed = |element: &usize| {
            excitation[*element].norm_sqr() > UNCHANGED * self.weights[*element].powi(2)
        };
        let last = (self.window..self.len()).rev().find(changed);
        excitation.truncate(last.map_or(self.window, |last| last + 1));
        excitation
    }

    /// Γ ⊙ f at all elements, whatever is parked.
    pub fn lit(&self, beam: &Beam) -> Vec<Complex32> {
        self.illuminated(&self.in_own_order(beam.coefficients()))
    }

    /// h = f ⊙ `response`, in the site's order.
    pub fn channel(&self, response: &[Complex32]) -> Vec<Complex32> {
        self.in_site_order(&self.illuminated(response))
    }

    /// The window's part of some values in the site's order.
    pub fn in_window(&self, values: &[Complex32]) -> Vec<Complex32> {
        self.order[..self.window].iter().map(|&element| values[element]).collect()
    }

    /// f ⊙ `values`, at as many elements as they have.
    pub fn illuminated(&self, values: &[Complex32]) -> Vec<Complex32> {
        let mut product = values.to_vec();
        multiply(&mut product, &self.illumination[..values.len()], 1.0);
        product
    }

    /// What the parked pattern brings of a response at all N elements.
    pub fn parked_signal(&self, response: &[Complex32]) -> Complex32 {
        let Some(parked) = &self.parked else {
            return Complex32::ZERO;
        };
        parked.response(&self.illuminated(response))
    }

    fn excitation(&self, mut coefficients: Vec<Complex32>) -> Vec<Complex32> {
        if let Some(parked) = &self.parked {
            for (coefficient, parked) in coefficients.iter_mut().zip(parked.coefficients()) {
                *coefficient -= parked;
            }
        }
        let count = coefficients.len();
        multiply(&mut coefficients, &self.illumination[..count], 1.0);
        coefficients
    }

    /// A value for each of the N elements, from the site's order into the search's.
    pub fn in_own_order<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.order.iter().map(|&element| values[element]).collect()
    }

    /// A value for each of the N elements, from the search's order into the site's.
    pub fn in_site_order<T: Copy + Default>(&self, values: &[T]) -> Vec<T> {
        let mut ordered = vec![T::default(); values.len()];
        for (&element, &value) in self.order.iter().zip(values) {
            ordered[element] = value;
        }
        ordered
    }

    /// Neighbours cancel, so at a pitch of λ/2 this pattern radiates nowhere.
    fn chequered(&self, rows: usize) -> Beam {
        let mut weights = Vec::with_capacity(self.len());
        for (&element, f) in self.order.iter().zip(&self.illumination) {
            let is_odd = (element / rows + element % rows) % 2 == 1;
            weights.push(if is_odd { -f.conj() } else { f.conj() });
        }
        self.alphabet.round(&Beam::phase_of(weights))
    }

    /// Σ|f|, times what the states keep of phases that are spread evenly.
    fn mean_focused_amplitude(&self) -> f64 {
        const PHASES: usize = 64;
        let turn =
            |step: usize| Complex32::cis(std::f32::consts::TAU * step as f32 / PHASES as f32);
        let phases: Vec<Complex32> = (0..PHASES).map(turn).collect();
        let beam = best_beam(&self.alphabet, &phases, Complex32::ZERO);
        let kept = widen(dot(beam.coefficients(), &phases)).norm() / PHASES as f64;
        kept * self.total_weight
    }
}

fn centred_points(layout: &Layout) -> Vec<Point> {
    let centroid = layout.array().centroid();
    let scale = layout.surface().wavelength_m().recip();
    layout.array().points().map(|point| (point - centroid) * scale).collect()
}

fn distance(point: Point) -> f64 {
    point.x.abs().max(point.z.abs())
}

fn illumination(
    site: &Geometric,
    map: Option<&SiteMap>,
    order: &[usize],
    window: usize,
) -> Vec<Complex32> {
    let nominal = site.optics().illumination(site.layout());
    let lit = map.and_then(SiteMap::illumination).unwrap_or(&nominal);
    let power: f64 = order[..window].iter().map(|&element| widen(lit[element]).norm_sqr()).sum();
    let scale = power.max(f64::MIN_POSITIVE).sqrt().recip().min(f32::MAX.into()) as f32;
    order.iter().map(|&element| lit[element] * scale).collect()
}

/// Sorts a flat grid into lines along its shorter side, and gives their length.
fn sort_into_lines(window: &mut [usize], points: &[Point]) -> usize {
    let place = |element: usize| {
        <[f64; 3]>::from(points[element]).map(|axis| (axis / SAME_PLACE).round() as i64)
    };
    let [columns, depths, rows] = [0, 1, 2].map(|axis| {
        let mut values: Vec<i64> = window.iter().map(|&element| place(element)[axis]).collect();
        values.sort_unstable();
        values.dedup();
        values.len()
    });
    if depths > 1 || columns * rows != window.len() {
        return 1;
    }
    window.sort_by_key(|&element| {
        let [x, _, z] = place(element);
        if rows <= columns { [x, z] } else { [z, x] }
    });
    rows.min(columns)
}
