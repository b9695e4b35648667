//! A baseline that probes orthogonal beams around a maximum-likelihood position.

use std::sync::Arc;

use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use xlris_base::simd::{ln, vectorised};
use xlris_base::{Invalid, Matrix, argmax, dot, within};
use xlris_codebook::PolarPoint;
use xlris_geometry::directions::Directions;
use xlris_link::{Geometric, Link, Probe, Result, Scheme};

use crate::config::MAX_BUDGET;
use crate::hypotheses::Hypotheses;
use crate::pack::{ComplexLanes, LANES};
use crate::paths::{
    Observations, PathModel, Priors, Regression, RegressionForm, RegressionTerm, SentProbe,
};
use crate::source::Source;
use crate::table::CellResponses;

/// Prior variances so wide that the regression is one of least squares.
const FLAT: f32 = 1e3;
/// Keeps the likelihood of a perfect fit finite.
const LEAST_UNEXPLAINED: f32 = 1e-4;
/// λ/r of an estimate that has passed infinity.
const LEAST_NEARNESS: f64 = 1e-9;
/// The estimate is refined among places this many standard deviations of its cell apart.
const REFINING_STEPS: [f64; 3] = [1.5, 0.8, 0.4];

/// How [`ParametricMl`] works.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ParametricConfig {
    /// The pilots for one user.
    pub budget: usize,
    /// Focus on the estimate, as its authors do, and not on the codeword nearest that.
    pub off_grid: bool,
    /// Estimate a direct path too. Where there is none, that only costs gain.
    pub direct_path: bool,
}

impl Default for ParametricConfig {
    fn default() -> Self {
        Self { budget: 16, off_grid: true, direct_path: false }
    }
}

/// Haghshenas, Ramezani, Magarini and Björnson, arXiv 2308.10668: two wide beams, then in each round
/// the unused one of a set of orthogonal beams that gains most at the maximum-likelihood position.
pub struct ParametricMl {
    model: PathModel,
    /// The two wide beams, then the orthogonal ones, and their excitations.
    probes: Vec<Probe>,
    excitations: Matrix,
    /// ln of each cell's share of the region.
    log_shares: Vec<f32>,
    config: ParametricConfig,
}

impl ParametricMl {
    /// About how many beams it holds at a site.
    pub fn beams(site: &Geometric) -> usize {
        2 + Directions::of_users(site.layout()).count()
    }

    /// Makes its beams for the site that `hypotheses` were made for.
    pub fn new(
        hypotheses: Arc<Hypotheses>,
        config: ParametricConfig,
    ) -> std::result::Result<Self, Invalid> {
        within("budget", config.budget, 1..=MAX_BUDGET)?;
        if !config.off_grid {
            hypotheses.site.codebook()?;
        }
        let hypotheses = hypotheses.on_whole_surface();
        let site = &hypotheses.site;
        let directions = Directions::of_users(site.layout());
        // Each wide beam covers one half of the users' directions.
        let axis = directions.longer_axis();
        let wide = [0.25, 0.75].map(|share| {
            let mut middle = directions.spans.map(|span| span.at_share(0.5));
            let mut widths = directions.spans.map(|span| span.length());
            middle[axis] = directions.spans[axis].at_share(share);
            widths[axis] /= 2.0;
            site.focus(PolarPoint::of([middle[0], middle[1], 0.0]), widths)
        });
        let narrow =
            directions.all().map(|direction| site.focus(PolarPoint::far(direction), [0.0; 2]));
        let mut probes = Vec::new();
        let mut excitations = Matrix::zeros(0, site.elements());
        for beam in wide.into_iter().chain(narrow) {
            excitations.push(&hypotheses.aperture.lit(&beam));
            probes.push(Probe::Beam(beam));
        }
        let region = hypotheses.cells().take(hypotheses.region_len());
        let log_shares = region.map(|cell| cell.share.ln()).collect();
        Ok(Self {
            model: PathModel::at_carrier(hypotheses),
            probes,
            excitations,
            log_shares,
            config,
        })
    }

    fn sound(&self, beams: &[usize], record: &mut Observations, link: &mut Link) -> Result<()> {
        let probes: Vec<Probe> = beams.iter().map(|&beam| self.probes[beam].clone()).collect();
        let send = |probe: &Probe| {
            SentProbe::new(&self.model, self.model.hypotheses.site.beam(probe), false)
        };
        let sent: Vec<SentProbe> = probes.iter().map(send).collect();
        record.add(&self.model, &sent, &link.sound(&probes)?.by_probe(1), true);
        Ok(())
    }

    /// For the first `count` places in some rows, ln p(readings) = −q·n·ln(unexplained share) + constant,
    /// at the best gain and noise. q is 1 for complex readings and ½ for amplitudes.
    fn log_likelihoods(
        &self,
        record: &Observations,
        rows: Vec<Option<CellResponses>>,
        count: usize,
    ) -> Vec<f32> {
        let mut terms = Vec::with_capacity(rows.len());
        for (row, &target) in rows.into_iter().zip(&record.readings) {
            terms.extend(row.map(|row| RegressionTerm {
                row,
                target,
                weight: 1.0,
                reference: Complex32::ZERO,
            }));
        }
        let form =
            if record.has_phase { RegressionForm::Coherent } else { RegressionForm::Amplitude };
        let offset = if self.config.direct_path { FLAT } else { 0.0 };
        let regression =
            Regression::new(form, vec![terms], Priors { gain: FLAT, offset, ..Priors::default() });
        let exponent = regression.freedom() * regression.count;
        let mut logs = Vec::with_capacity(count);
        let mut crosses = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for group in 0..count.div_ceil(LANES) {
                    let mut lanes = regression.outcome(group, &mut crosses).unexplained;
                    for share in &mut lanes {
                        *share = -exponent * ln(share.max(0.0) + LEAST_UNEXPLAINED);
                    }
                    logs.extend(lanes);
                }
            },
        );
        logs.truncate(count);
        logs
    }

    /// Most cells lie close to the surface and hold few users. At a low SNR one of those would
    /// fit the noise best, so each cell counts by its share of the region.
    fn likeliest_cell(&self, record: &Observations) -> usize {
        let mut rows = vec![None; record.first_scanned];
        for probe in &record.probes[record.first_scanned..] {
            rows.push(probe.rows(&self.model).first().cloned());
        }
        let logs = self.log_likelihoods(record, rows, self.log_shares.len());
        argmax(logs.iter().zip(&self.log_shares).map(|(likelihood, share)| likelihood + share))
    }

    /// The likeliest place near a cell, by a search along the axes of the cell's spread.
    fn refined(&self, record: &Observations, cell: usize) -> Source {
        let cell = self.model.hypotheses.cell(cell);
        let mut best = cell.source;
        for step in REFINING_STEPS {
            let mut places = vec![best];
            for (axis, row) in cell.spread.iter().enumerate() {
                for sign in [-step, step] {
                    let length = sign / row[axis].max(f64::MIN_POSITIVE).sqrt();
                    let coordinates =
                        std::array::from_fn(|i| best.coordinates[i] + length * row[i]);
                    places.push(Source { coordinates, ..best });
                }
            }
            let responses: Vec<_> = places.iter().map(|place| self.response(place)).collect();
            let mut rows = Vec::with_capacity(record.len());
            for probe in &record.probes {
                let mut lanes = ComplexLanes::default();
                for (lane, response) in responses.iter().enumerate() {
                    lanes.set(lane, dot(response, &probe.excitation));
                }
                rows.push(Some(CellResponses::from([lanes])));
            }
            best = places[argmax(self.log_likelihoods(record, rows, places.len()))];
        }
        best
    }

    fn response(&self, source: &Source) -> Vec<Complex32> {
        let aperture = &self.model.hypotheses.aperture;
        aperture.elements.response(source, aperture.len())
    }
}

impl Scheme for ParametricMl {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let hypotheses = &*self.model.hypotheses;
        let mut record = Observations::default();
        self.sound(&[0, 1][..self.config.budget.min(2)], &mut record, link)?;
        let mut unused = Vec::new();
        while record.len() < self.config.budget {
            if unused.is_empty() {
                unused.extend(2..self.probes.len());
            }
            let estimate = self.response(&hypotheses.cell(self.likeliest_cell(&record)).source);
            let gain = |&beam: &usize| dot(&estimate, self.excitations.row(beam)).norm_sqr();
            let next = unused.remove(argmax(unused.iter().map(gain)));
            self.sound(&[next], &mut record, link)?;
        }
        let source = self.refined(&record, self.likeliest_cell(&record));
        let estimate = self.response(&source);
        let aperture = &hypotheses.aperture;
        let layout = hypotheses.site.layout();
        let [sine, elevation, nearness] = source.coordinates;
        let ahead =
            Source { coordinates: [sine, elevation, nearness.max(LEAST_NEARNESS)], ..source };
        link.locate(PolarPoint::at(layout, aperture.position(&ahead)).point(layout));
        if self.config.off_grid {
            return Ok(Probe::Beam(aperture.beam(&aperture.matched(&estimate))));
        }
        let channel = aperture.channel(&estimate);
        Ok(Probe::near(
            hypotheses.codewords().best(&hypotheses.site, &channel, Complex32::ZERO, 1)[0],
        ))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.config.budget)
    }
}
