//! A site's geometry and hardware. Arrays leave flat, for the Python half to shape.

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pythonize::pythonize;
use serde_json::json;
use xlris_base::{Complex32, Complex64, Matrix, multiply, power};
use xlris_codebook::{BandChannel, Beam, BookId, Goal, best_beam, best_flat_beam};
use xlris_geometry::{Field, Horn, Layout, Point};
use xlris_schemes::{Geometric, Probe};

use crate::arrays::values;
use crate::error::{Error, raised};
use crate::probes::beam_of;

type Complexes<'py> = PyResult<Bound<'py, PyArray1<Complex32>>>;
type Points<'py> = PyReadonlyArray2<'py, f64>;

#[pyclass(name = "Site", frozen, module = "xlris._xlris")]
pub struct PySite {
    geometry: Geometric,
    memory_limit_bytes: f64,
}

impl PySite {
    /// A recording without a scenario has none.
    pub fn of(site: &xlris_schemes::Site, memory_limit_bytes: f64) -> Option<Self> {
        Some(Self { geometry: site.geometry()?.clone(), memory_limit_bytes })
    }

    fn layout(&self) -> &Layout {
        self.geometry.layout()
    }

    /// Points × tones × N. `at_tone` gives the function that makes one point's row at a tone.
    fn on_tones<'py, Row: Fn(Point) -> Vec<Complex32>>(
        &self,
        points: Points<'py>,
        at_tone: impl Fn(Layout) -> Row + Sync,
    ) -> Complexes<'py> {
        let py = points.py();
        let points = listed(&points)?;
        let tones = self.geometry.band().tones();
        let rows = py.detach(|| {
            let mut rows = vec![Vec::new(); points.len() * tones];
            for (tone, layout) in self.layout().tones().enumerate() {
                let row_of = at_tone(layout);
                for (number, &point) in points.iter().enumerate() {
                    rows[number * tones + tone] = row_of(point);
                }
            }
            rows.concat()
        });
        Ok(PyArray1::from_vec(py, rows))
    }

    /// Γ of each probe, as the hardware applies it.
    fn applied<'py>(
        &self,
        py: Python<'py>,
        probes: impl Iterator<Item = Probe> + Send,
    ) -> Complexes<'py> {
        let site = xlris_schemes::Site::Geometric(self.geometry.clone());
        let coefficients = py.detach(|| -> xlris_schemes::Result<_> {
            let mut coefficients = Vec::new();
            for probe in probes {
                coefficients.extend(self.geometry.beam(&site.admit(&probe)?).coefficients());
            }
            Ok(coefficients)
        });
        Ok(PyArray1::from_vec(py, coefficients.map_err(raised)?))
    }
}

#[pymethods]
impl PySite {
    /// Its plain numbers, by their names in the Python half.
    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let layout = self.layout();
        let band = self.geometry.band();
        let alphabet = self.geometry.alphabet();
        let facts = json!({
            "columns": layout.array().columns(),
            "rows": layout.array().rows(),
            "elements": self.geometry.elements(),
            "wavelength_m": layout.surface().wavelength_m(),
            "carrier_hz": band.carrier_hz(),
            "offsets_hz": band.offsets_hz().collect::<Vec<_>>(),
            "rayleigh_distance_m": layout.surface().rayleigh_distance_m(),
            "base_station_m": layout.base_station().map(<[f64; 3]>::from),
            "region_m": layout.region().bounds().map(|span| [span.low, span.high]),
            "can_switch_off": alphabet.can_switch_off(),
            "max_delay_ns": alphabet.max_delay_s().map(|delay_s| delay_s * 1e9),
        });
        Ok(pythonize(py, &facts)?)
    }

    fn states<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<Complex32>>> {
        let alphabet = self.geometry.alphabet();
        let one_of_each = Beam::from_weights(&alphabet.weights()?);
        Some(PyArray1::from_slice(py, alphabet.round(&one_of_each).coefficients()))
    }

    fn positions_m<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_iter(py, self.layout().array().points().flat_map(<[f64; 3]>::from))
    }

    fn foci_m<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        self.geometry.codebook().map_err(raised)?;
        if self.geometry.has_own_codebook() {
            return Err(Error::new_err("the study's own [codebook] does not say where it focuses"));
        }
        Ok(PyArray1::from_iter(py, self.layout().grid().points().flat_map(<[f64; 3]>::from)))
    }

    fn responses<'py>(&self, points: Points<'py>, is_far: bool) -> Complexes<'py> {
        let field = if is_far { Field::Far } else { Field::Near };
        self.on_tones(points, |layout| move |point| layout.surface().response(point, field))
    }

    /// c(p) = f ⊙ a(p) over its norm, with the amplitudes that the site knows of.
    fn channels<'py>(&self, points: Points<'py>) -> Complexes<'py> {
        let optics = self.geometry.optics();
        self.on_tones(points, |layout| {
            let illumination = optics.illumination(&layout);
            move |point| {
                let surface = layout.surface();
                let mut row = surface.wave(point, Horn::ISOTROPIC, optics.field, optics.amplitudes);
                multiply(&mut row, &illumination, 1.0);
                // Under a link budget, a point behind the surface gets nothing.
                let norm = power(&row).sqrt().max(f32::MIN_POSITIVE);
                row.iter().map(|value| value / norm).collect()
            }
        })
    }

    fn focused_beams<'py>(&self, points: Points<'py>) -> Complexes<'py> {
        let focused = |point| Probe::Beam(Beam::phase_of(self.layout().focus_on(point)));
        self.applied(points.py(), listed(&points)?.into_iter().map(focused))
    }

    /// The codewords of a book, if all of them fit into the study's memory.
    fn codebook_size(&self, is_far: bool) -> PyResult<usize> {
        let book = if is_far { Ok(&self.geometry.books().far) } else { self.geometry.codebook() };
        let codewords = book.map_err(raised)?.len();
        let elements = self.geometry.elements();
        let bytes = (codewords * elements * size_of::<Complex32>()) as f64;
        if bytes > self.memory_limit_bytes {
            return Err(Error::new_err(format!(
                "`memory_gb` is {} and a codebook of {codewords} × {elements} needs {:.1} GB: raise \
                 it at the top of the study",
                self.memory_limit_bytes / 1e9,
                bytes / 1e9
            )));
        }
        Ok(codewords)
    }

    fn codewords<'py>(
        &self,
        py: Python<'py>,
        is_far: bool,
        start: u32,
        stop: u32,
    ) -> Complexes<'py> {
        let book = if is_far { BookId::Far } else { BookId::Near };
        self.applied(py, (start..stop).map(|index| Probe::Word(book, index)))
    }

    fn round<'py>(&self, weights: PyReadonlyArray2<'py, Complex64>) -> Complexes<'py> {
        let rows = values(&weights)?;
        let probes = rows.chunks(self.geometry.elements()).map(|row| Probe::Beam(beam_of(row)));
        self.applied(weights.py(), probes)
    }

    /// For one user's tones × N channel, and its direct path on each tone.
    fn best_beam<'py>(
        &self,
        channel: PyReadonlyArray2<'py, Complex32>,
        direct: PyReadonlyArray1<'py, Complex32>,
    ) -> Complexes<'py> {
        let py = channel.py();
        let cascaded = Matrix::new(self.geometry.elements(), values(&channel)?);
        let direct = values(&direct)?;
        let alphabet = self.geometry.alphabet();
        let band = self.geometry.band();
        let beam = py.detach(|| {
            if !band.is_wide() {
                return best_beam(alphabet, cascaded.values(), direct[0]);
            }
            let channel = BandChannel { band, cascaded: &cascaded, direct: &direct };
            best_flat_beam(alphabet, channel, Goal::Power)
        });
        Ok(PyArray1::from_slice(py, beam.coefficients()))
    }
}

fn listed(points: &Points) -> PyResult<Vec<Point>> {
    Ok(values(points)?.as_chunks().0.iter().map(|&point: &[f64; 3]| point.into()).collect())
}
