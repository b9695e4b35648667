//! A study's codebooks, channels and datasets as named arrays.

use std::ops::Range;

use num_complex::Complex32;
use xlris_base::Matrix;
use xlris_channel::Channel;
use xlris_codebook::{Beam, BookId, Codebook};
use xlris_files::conventions::{Conventions, PhaseSign};
use xlris_files::export::{ArrayValues, NamedArray, description};
use xlris_geometry::Point;
use xlris_schemes::Geometric;
use xlris_schemes::learned::Words;
use xlris_sim::{Simulator, Users};
use xlris_study::{Case, Experiment, Observer, Study};

use super::request::{Request, Values, What};
use crate::error::{Result, refusal, refuse_unless};
use crate::selection::named_variant;

/// The paper's D, for the dataset of a study that has no network.
const DEFAULT_EVERY: usize = 20;
/// The users between two looks at whether to stop, each tone of a band counting as one.
const CHUNK_USERS: usize = 64;
/// A complex value in single precision, and again as a .mat file's two doubles.
const BYTES_PER_VALUE: f64 = 24.0;

/// The main array, with a row for each codeword or user, then the others.
pub fn arrays(
    study: &Study,
    request: &Request,
    observer: &dyn Observer,
) -> Result<Vec<NamedArray>> {
    let case = study.only_case()?;
    let experiment = Experiment::open(&case.conditions)?;
    let is_codebook = matches!(request.what, What::FarCodebook | What::NearCodebook);
    let is_plain = request.values == Values::Complex && request.phase_sign == PhaseSign::Plus;
    refuse_unless!(is_codebook || is_plain, "--values and --phase-sign apply to codebooks only");
    let [columns, rows] = match experiment.site().geometry() {
        Some(site) => [site.layout().array().columns(), site.layout().array().rows()],
        None => [0, 0],
    };
    let Request { element_order, phase_sign, .. } = *request;
    let conventions = Conventions { element_order, phase_sign, ..Conventions::default() };
    let elements = conventions.elements(columns, rows);
    let exporter = Exporter { case, experiment: &experiment, request, elements, observer };
    let mut arrays = match request.what {
        What::FarCodebook => exporter.codebook(BookId::Far)?,
        What::NearCodebook => exporter.codebook(BookId::Near)?,
        What::Channels => exporter.test_channels()?,
        What::TrainingChannels => exporter.training_channels()?,
        What::Hops => exporter.hops()?,
        What::Dataset => exporter.dataset()?,
        What::Models | What::Map => {
            return Err(refusal("models and maps are files, and no arrays"));
        }
    };
    if !is_codebook {
        let unit = if case.conditions.link_budget().is_some() { "sqrt(mW)" } else { "relative" };
        arrays.push(NamedArray::new("signal_unit", &[], ArrayValues::Text(unit.to_owned())));
        arrays.extend(exporter.frequencies());
    }
    arrays.extend(exporter.element_positions());
    let mut scenario = serde_json::json!(case.conditions.fingerprint());
    scenario["seed"] = case.conditions.seed().into();
    scenario["impairments"] = serde_json::json!(case.conditions.impairments());
    arrays.extend(description(conventions, [columns, rows], scenario.to_string()));
    Ok(arrays)
}

fn complex(name: &'static str, shape: &[usize], values: Vec<Complex32>) -> NamedArray {
    NamedArray::new(name, shape, ArrayValues::Complex(values))
}

/// The coordinates are one more axis, after `axes`.
fn points(
    name: &'static str,
    axes: &[usize],
    points: impl IntoIterator<Item = Point>,
) -> NamedArray {
    let coordinates = points.into_iter().flat_map(<[f64; 3]>::from).collect();
    NamedArray::new(name, &[axes, &[3]].concat(), ArrayValues::Real(coordinates))
}

struct Exporter<'a> {
    case: &'a Case,
    experiment: &'a Experiment,
    request: &'a Request,
    /// xlris's element at each place of a row.
    elements: Vec<usize>,
    observer: &'a dyn Observer,
}

impl Exporter<'_> {
    fn codebook(&self, id: BookId) -> Result<Vec<NamedArray>> {
        let site = self.experiment.site().geometry();
        let site = site.ok_or_else(|| {
            refusal("a recording does not say what its codewords are: add a [scenario]")
        })?;
        let book = if id == BookId::Near { site.codebook()? } else { &site.books().far };
        let surface = self.case.conditions.scenario().map(|scenario| &scenario.surface);
        let has_table = surface.is_some_and(|surface| surface.phase_states_deg.is_some());
        let has_amplitudes = surface.is_some_and(|surface| surface.state_amplitudes.is_some());
        let has_states = !site.alphabet().is_continuous();
        refuse_unless!(
            !(has_table && self.request.phase_sign == PhaseSign::Minus),
            "`phase_states_deg` already says what each state does: negate its entries, and leave \
             out --phase-sign"
        );
        refuse_unless!(
            !(has_amplitudes && self.request.phase_sign == PhaseSign::Minus),
            "`state_amplitudes` belong to the states as the study numbers them: list their phases in \
             `phase_states_deg`, and leave out --phase-sign"
        );
        refuse_unless!(
            has_states || self.request.values != Values::States,
            "the surface has no states: give it `phase_bits` or `phase_states_deg`"
        );
        let shape = self.fitting(vec![book.len(), book.elements()])?;
        if self.request.values == Values::Phases && site.alphabet().can_switch_off() {
            refuse_unless!(
                !(0..book.len() as u32).any(|index| book.beam(index).has_elements_off()),
                "some codewords switch elements off, which no phase says: use --values complex or \
                 --values states"
            );
        }
        let values = self.values(site, book, self.request.values);
        let mut arrays = vec![NamedArray::new("codebook", &shape, values)];
        if has_states {
            arrays.push(NamedArray::new("states", &shape, self.values(site, book, Values::States)));
        }
        if id == BookId::Near && !site.has_own_codebook() {
            arrays.push(points("positions", &[book.len()], site.layout().grid().points()));
        }
        Ok(arrays)
    }

    fn values(&self, site: &Geometric, book: &Codebook, values: Values) -> ArrayValues {
        let beams = (0..book.len() as u32).map(|index| book.beam(index));
        match values {
            Values::Complex => {
                let mut coefficients = Vec::with_capacity(book.len() * book.elements());
                coefficients.extend(beams.flat_map(|beam| self.coefficients(&beam)));
                ArrayValues::Complex(coefficients)
            }
            Values::Phases => {
                ArrayValues::Real(beams.flat_map(|it| self.in_conventions(&it).phases()).collect())
            }
            Values::States => {
                let states =
                    beams.filter_map(|it| site.alphabet().states(&self.in_conventions(&it)));
                ArrayValues::Whole(states.flatten().map(i64::from).collect())
            }
        }
    }

    /// The values of the elements in the export's order, for each tone's row of them.
    fn in_order(&self, rows: &[Complex32]) -> impl Iterator<Item = Complex32> {
        let rows = rows.chunks_exact(self.elements.len());
        rows.flat_map(|row| self.elements.iter().map(|&element| row[element]))
    }

    /// Γ, with the states' amplitudes, so that its product with a channel is the reading.
    fn coefficients(&self, beam: &Beam) -> Vec<Complex32> {
        if beam.coefficients() == beam.weights() {
            return self.in_conventions(beam).weights().to_vec();
        }
        self.in_order(beam.coefficients()).collect()
    }

    /// The tones of a band, from the lowest up.
    fn frequencies(&self) -> Option<NamedArray> {
        let band = self.experiment.site().geometry()?.band();
        let frequencies_hz = ArrayValues::Real(band.frequencies_hz().collect());
        band.is_wide().then(|| NamedArray::new("frequencies_hz", &[band.tones()], frequencies_hz))
    }

    /// A `shape` with the tones as its axis `place`, where there is a band.
    fn with_tones(&self, shape: &[usize], place: usize) -> Vec<usize> {
        let mut shape = shape.to_vec();
        let tones = self.experiment.site().tones();
        if tones > 1 {
            shape.insert(place, tones);
        }
        shape
    }

    /// Where the element of each place is, unless its column and row on a lattice say so.
    fn element_positions(&self) -> Option<NamedArray> {
        let array = self.experiment.site().geometry()?.layout().array();
        if array.lattice().is_some() {
            return None;
        }
        let places = self.elements.iter().map(|&element| array.element(element));
        Some(points("element_positions", &[array.elements()], places))
    }

    /// What turns a signal into its exported unit. Under a link budget the simulator counts in the
    /// noise's amplitude, and an export in √mW.
    fn signal_scale(&self) -> f32 {
        match self.case.conditions.link_budget() {
            Some(budget) => 10f64.powf(budget.noise_dbm / 20.0) as f32,
            None => 1.0,
        }
    }

    fn in_conventions(&self, beam: &Beam) -> Beam {
        let weights = self.in_order(beam.weights());
        let phases = Beam::phase_of(match self.request.phase_sign {
            PhaseSign::Plus => weights.collect(),
            PhaseSign::Minus => weights.map(|weight| weight.conj()).collect(),
        });
        phases.switching_off(|place| beam.weights()[self.elements[place]].norm_sqr() == 0.0)
    }

    fn simulator(&self) -> Result<&Simulator> {
        self.experiment.simulator().ok_or_else(|| refusal("a recording has no channels"))
    }

    fn test_channels(&self) -> Result<Vec<NamedArray>> {
        let simulator = self.simulator()?;
        let trials = self.case.conditions.evaluation().plan();
        let users = trials.episodes * trials.user_count;
        self.channels(&[users], |numbers| simulator.test_channels(trials, numbers))
    }

    /// `samples` of them, which with motion are the steps of fewer users.
    fn training_channels(&self) -> Result<Vec<NamedArray>> {
        let simulator = self.simulator()?;
        let conditions = &self.case.conditions;
        let steps = conditions.steps();
        let samples = simulator.training_users(conditions.training().samples);
        let users = samples / steps;
        refuse_unless!(
            users > 0,
            "a trajectory has {steps} steps, and `samples` or the file's training rows are only {samples}"
        );
        let axes = if conditions.motion().is_some() { vec![users, steps] } else { vec![users] };
        self.channels(&axes, |numbers| simulator.training_trajectories(users, numbers))
    }

    /// The arrays of the users whom `channels_of` gives. Their `axes` are the users, and any steps.
    fn channels(
        &self,
        axes: &[usize],
        channels_of: impl Fn(Range<usize>) -> Vec<Channel>,
    ) -> Result<Vec<NamedArray>> {
        let site = self.experiment.site().geometric()?;
        let shape =
            self.fitting(self.with_tones(&[axes, &[site.elements()]].concat(), axes.len()))?;
        let scale = self.signal_scale();
        let mut values = Vec::new();
        let mut on_sight = Vec::new();
        let mut direct = Vec::new();
        let mut positions = Vec::new();
        let mut labels = Vec::new();
        self.in_chunks(axes[0], |chunk| {
            let channels = channels_of(chunk);
            for channel in &channels {
                values.extend(self.in_order(channel.cascaded_rows()).map(|value| value * scale));
                if self.request.with_lines_of_sight {
                    on_sight.extend(self.in_order(channel.line_of_sight_rows()));
                }
                direct.extend(channel.direct_values().iter().map(|signal| signal * scale));
                positions.extend(channel.position);
            }
            if let Ok(book) = site.codebook() {
                let rows = channels.iter().flat_map(|channel| channel.line_of_sight_rows());
                let lines_of_sight = Matrix::new(site.elements(), rows.copied().collect());
                labels.extend(book.band_labels(&lines_of_sight, site.band().tones()));
            }
        })?;
        let mut arrays = vec![complex("channels", &shape, values)];
        if self.request.with_lines_of_sight {
            arrays.push(complex("line_of_sight", &shape, on_sight));
        }
        if direct.iter().any(|&signal| signal != Complex32::ZERO) {
            arrays.push(complex("direct", &self.with_tones(axes, axes.len()), direct));
        }
        if positions.len() == axes.iter().product::<usize>() {
            arrays.push(points("positions", axes, positions));
        }
        if !labels.is_empty() {
            let labels = ArrayValues::Whole(labels.into_iter().map(i64::from).collect());
            arrays.push(NamedArray::new("labels", axes, labels));
        }
        Ok(arrays)
    }

    fn hops(&self) -> Result<Vec<NamedArray>> {
        let conditions = &self.case.conditions;
        let no_hop = || {
            refusal("an array, [channels] and a [recording] have no BS–RIS hop: export `channels`")
        };
        let simulator = self.experiment.simulator().ok_or_else(no_hop)?;
        let antennas = conditions.scenario().ok_or_else(no_hop)?.channel.antennas();
        let trials = conditions.evaluation().plan();
        let users = trials.episodes * trials.user_count;
        let elements = self.elements.len();
        let matrices_shape =
            self.fitting(self.with_tones(&[trials.episodes, elements, antennas], 1))?;
        let outgoing_shape = self.fitting(self.with_tones(&[users, elements], 1))?;
        let scale = self.signal_scale();
        let mut matrices = Vec::new();
        let mut outgoing = Vec::new();
        let mut direct = Vec::new();
        self.in_chunks(trials.episodes, |chunk| {
            for (station, users) in chunk.filter_map(|trial| simulator.test_hops(trials, trial)) {
                for matrix in &station.matrices {
                    for &element in &self.elements {
                        matrices.extend(matrix.rows().map(|antenna| antenna[element]));
                    }
                }
                for user in users {
                    outgoing.extend(self.in_order(user.outgoing.values()).map(|it| it * scale));
                    direct.extend(user.direct.values().iter().map(|signal| signal * scale));
                }
            }
        })?;
        if matrices.is_empty() {
            return Err(no_hop());
        }
        Ok(vec![
            complex("bs_ris", &matrices_shape, matrices),
            complex("ris_user", &outgoing_shape, outgoing),
            complex("direct", &self.with_tones(&[users, antennas], 1), direct),
        ])
    }

    fn dataset(&self) -> Result<Vec<NamedArray>> {
        if let Err(reason) = self.experiment.site().codewords(BookId::Near) {
            return Err(refusal(format!(
                "a dataset's labels need the near codebook, and there is none: {reason}"
            )));
        }
        let users = self.experiment.users();
        let scale = self.signal_scale();
        let words = self.probed_words()?;
        let samples = users.training_users(self.case.conditions.training().samples);
        let shape = self.fitting(self.with_tones(&[samples, words.indices.len()], 2))?;
        let labeller = xlris_dataset::Labeller::new(users, &words, samples, false)
            .by_sweeps(self.case.conditions.labelling_sweeps());
        let mut readings = Vec::new();
        let mut labels = Vec::new();
        self.in_chunks(samples, |chunk| {
            for sample in labeller.samples(chunk) {
                readings.extend(sample.readings.iter().map(|reading| reading * scale));
                labels.push(sample.label as usize);
            }
        })?;
        let probes = if words.book == BookId::Far { "far_probes" } else { "probes" };
        Ok(vec![
            complex("readings", &shape, readings),
            NamedArray::list("labels", labels),
            NamedArray::list(probes, words.indices.iter().map(|&index| index as usize)),
        ])
    }

    /// The codewords that the requested scheme probes, or the first learned one.
    fn probed_words(&self) -> Result<Words> {
        let case = self.case;
        let site = self.experiment.site();
        let mut job = case.variants.iter().find_map(|variant| case.jobs(variant).next());
        if let Some(name) = &self.request.scheme {
            job = case.jobs(named_variant(case, Some(name), "--scheme")?).next();
            refuse_unless!(
                job.is_some(),
                "the scheme `{name}` trains no network, so it has no dataset"
            );
        }
        match job {
            Some(job) => Ok(job.words(site)?),
            None => Ok(Words::every(site, DEFAULT_EVERY.min(site.shape().points()))?),
        }
    }

    /// The shape, if an array of it and its copies fit into the study's memory.
    fn fitting(&self, shape: Vec<usize>) -> Result<Vec<usize>> {
        let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
        let sizes = sizes.join(" × ");
        let needed_gb =
            shape.iter().map(|&size| size as f64).product::<f64>() * BYTES_PER_VALUE / 1e9;
        let limit_gb = self.case.conditions.memory_limit_bytes() / 1e9;
        refuse_unless!(
            needed_gb <= limit_gb,
            "`memory_gb` is {limit_gb} and an array of {sizes} needs about \
             {needed_gb:.1} GB: raise it at the top of the study, or export less"
        );
        Ok(shape)
    }

    fn in_chunks(&self, users: usize, mut work: impl FnMut(Range<usize>)) -> Result<()> {
        self.observer.begin("labelling users");
        let size = CHUNK_USERS.div_ceil(self.experiment.site().tones());
        for first in (0..users).step_by(size) {
            if self.observer.is_stopped() {
                break;
            }
            let chunk = first..users.min(first + size);
            self.observer.advance(chunk.len() as f64 / users as f64);
            work(chunk);
        }
        self.observer.end();
        if self.observer.is_stopped() {
            return Err(xlris_study::Error::Stopped.into());
        }
        Ok(())
    }
}
