//! The `[channels]` of a study.

use std::path::PathBuf;

use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};
use xlris_base::Matrix;
use xlris_geometry::Layout;

use crate::arrays::is_array_file;
use crate::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use crate::elements::{ConventionKeys, ElementArray, RowKind, not_finite};
use crate::fit::FocusFit;
use crate::input::{FileError, InputFile, Origin};
use crate::report::{LoadReport, MemoryBudget, clause, counted};
use crate::split::Split;
use crate::trajectory::{disorder, unlikeness};
use xlris_sim::ImportedChannels;

/// A user whose ‖h‖² is below this share of the file's mean has no path: `f32` could not hold the
/// squares of its values.
const NO_PATH: f64 = 1e-25;

/// Cascaded channels h in a .npy, .npz or .mat file: users × N, or users × the surface's two axes.
///
/// Over a band, the tones are an axis before the elements or after them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelsConfig {
    /// The channels.
    pub file: PathBuf,
    /// Channels to test on. All of `file` then trains.
    pub test_file: Option<PathBuf>,
    /// The name inside a .npz or .mat file. Without it: `channels`, or the only matrix.
    pub array: Option<String>,
    /// Which users of `file` train.
    pub split: Option<Split>,
    /// The order of the elements.
    pub element_order: Option<ElementOrder>,
    /// The row of elements that is counted first.
    pub first_row: Option<FirstRow>,
    /// The column of elements that is counted first.
    pub first_column: Option<FirstColumn>,
    /// `Minus` for conjugated channels.
    pub phase_sign: Option<PhaseSign>,
}

/// One file after its first reading.
struct ChannelFile<'a> {
    input: InputFile<'a>,
    array: ElementArray<'a>,
    /// ‖h‖² of each row.
    powers: Vec<f64>,
    /// The rows that have a path.
    users: Vec<usize>,
    notes: Vec<String>,
}

impl ChannelsConfig {
    /// Reads and splits the channels, and scales them all by one factor to a mean ‖h‖² of 1.
    ///
    /// Refuses what would need more than `memory_limit_bytes`, and channels that fit `layout` far
    /// better in other conventions, unless a key or the file says which they are in.
    ///
    /// Where each row is the step after the last, it also refuses a row without a path in the file that
    /// tests, since time would skip where that is left out.
    pub fn load(
        &self,
        origin: Origin,
        layout: &Layout,
        is_in_time_order: bool,
        memory_limit_bytes: f64,
    ) -> Result<(ImportedChannels, LoadReport), FileError> {
        let mut memory = MemoryBudget::new(memory_limit_bytes);
        let mut surveys = Vec::new();
        for name in [&self.file].into_iter().chain(&self.test_file) {
            let input = InputFile { origin, name };
            surveys.push(self.survey(input, layout, &mut memory).map_err(|it| input.error(it))?);
        }
        if is_in_time_order && let Some(tested) = surveys.last() {
            tested.check_no_gap().map_err(|problem| tested.input.error(problem))?;
        }
        // The file and the rows of the training users, and then of the test users.
        let mut parts: Vec<_> = surveys.iter().map(|it| it.users.clone()).enumerate().collect();
        if let [only] = &surveys[..] {
            let divided = self.split.unwrap_or_default().divide(only.users.clone(), "user");
            let (training, test) = divided.map_err(|problem| only.input.error(problem))?;
            parts = vec![(0, training), (0, test)];
        }
        let mut sum = 0.0;
        for (file, rows) in &parts {
            sum = rows.iter().fold(sum, |sum, &row| sum + surveys[*file].powers[row]);
        }
        let count: usize = parts.iter().map(|(_, rows)| rows.len()).sum();
        let tones = layout.surface().band().tones();
        let rms = (sum / (count * tones) as f64).sqrt();

        let width = tones * layout.surface().elements();
        let mut matrices = Vec::new();
        for (file, rows) in parts {
            let survey = &mut surveys[file];
            let matrix = survey.scaled_rows(&rows, width, rms);
            matrices.push(matrix.map_err(|problem| survey.input.error(problem))?);
        }
        let mut clauses = Vec::new();
        let mut warnings = Vec::new();
        for (survey, matrix) in surveys.iter().zip(&matrices) {
            let doubt =
                self.check_fit(survey, matrix, layout).map_err(|it| survey.input.error(it))?;
            warnings.extend(doubt.map(|doubt| survey.input.warning(&doubt)));
            let what = format!("the channels of {}", counted(survey.users.len(), "user"));
            clauses.push(clause(&what, survey.input, &survey.notes));
        }
        let test = matrices.remove(1);
        let training = matrices.remove(0);
        if is_in_time_order && let Some(tested) = surveys.last() {
            let rows: Vec<_> = test.rows().map(|row| &row[..width / tones]).collect();
            warnings.extend(disorder(tested.input, &rows, |a, b| unlikeness(a, b)));
        }
        clauses.push(format!("{} train and {} test", training.height(), test.height()));
        memory.release_to(count * width * size_of::<Complex32>());
        let channels = ImportedChannels::new(training, test)
            .map_err(|invalid| surveys[0].input.error(invalid.problem))?;
        Ok((channels, LoadReport { warnings, ..memory.report(&clauses) }))
    }

    fn keys(&self) -> ConventionKeys {
        let Self { element_order, first_row, first_column, phase_sign, .. } = *self;
        ConventionKeys { element_order, first_row, first_column, phase_sign }
    }

    fn survey<'a>(
        &self,
        input: InputFile<'a>,
        layout: &Layout,
        memory: &mut MemoryBudget,
    ) -> Result<ChannelFile<'a>, String> {
        if !is_array_file(input) {
            input.refuse_touchstone()?;
            return Err("is not a .npy, .npz or .mat file, as channels must be".to_owned());
        }
        let surface = layout.surface();
        let wanted = (self.array.as_deref(), RowKind::Channels);
        let mut notes = Vec::new();
        let mut array = ElementArray::open(input, wanted, self.keys(), layout, memory, &mut notes)?;
        if !array.is_complex {
            return Err(
                "holds real values, and a channel has a phase: save it as complex".to_owned()
            );
        }
        memory.reserve_rows::<Complex32>(
            array.axes.height,
            surface.band().tones() * surface.elements(),
        )?;
        let mut powers = vec![0.0; array.axes.height];
        // A ray tracer may write NaN for a user without a path, but only for all of its elements.
        let mut has_values = vec![false; array.axes.height];
        let mut first_nan = vec![None; array.axes.height];
        array.for_each_value(|row, element, value| {
            if value.is_nan() {
                first_nan[row].get_or_insert(element);
            } else if value.norm_sqr().is_finite() {
                has_values[row] = true;
                powers[row] += value.norm_sqr();
            } else {
                return Err(not_finite(row, element % surface.elements()));
            }
            match first_nan[row] {
                Some(element) if has_values[row] => {
                    Err(not_finite(row, element % surface.elements()))
                }
                _ => Ok(()),
            }
        })?;
        let mean = powers.iter().sum::<f64>() / powers.len() as f64;
        let users: Vec<usize> =
            (0..powers.len()).filter(|&row| powers[row] > NO_PATH * mean).collect();
        if users.is_empty() {
            return Err("has no user with a path".to_owned());
        }
        if users.len() < powers.len() {
            let left_out = counted(powers.len() - users.len(), "user");
            notes.push(format!("left out {left_out} with no path"));
        }
        Ok(ChannelFile { input, array, powers, users, notes })
    }

    /// Refuses `users` that were read in the wrong way, or gives a doubt about them.
    fn check_fit(
        &self,
        survey: &ChannelFile,
        users: &Matrix,
        layout: &Layout,
    ) -> Result<Option<String>, String> {
        let ElementArray { axes, phase_sign, states_its_order, .. } = &survey.array;
        let read_in = Conventions { phase_sign: *phase_sign, ..self.keys().resolved() };
        let has_either_order = axes.has_tones_first && axes.has_tones_last && !states_its_order;
        let fit = FocusFit::of(users, read_in, has_either_order, layout);
        let Some(better) = (if *states_its_order { None } else { fit.better() }) else {
            return Ok(fit.doubt());
        };
        let finding = better.finding(fit.as_read());
        if better.has_tones_last {
            return Err(format!("{finding}: swap the axes, to users × tones × elements"));
        }
        if self.keys() != ConventionKeys::default() {
            return Ok(Some(finding));
        }
        Err(format!(
            "{finding}: add that to [channels], or `element_order = \"column-by-column\"` if the \
             file is in xlris's own conventions"
        ))
    }
}

impl ChannelFile<'_> {
    fn check_no_gap(&self) -> Result<(), String> {
        let gap = (0..self.powers.len()).find(|&row| self.users.get(row) != Some(&row));
        let Some(row) = gap else { return Ok(()) };
        Err(format!(
            "has no path in row {row}, counted from 0, and under [motion] each row is a step: give \
             it a weak channel, cut the file there, or use [paths], which keeps it as an outage"
        ))
    }

    /// h / `rms` of the file's `rows`, which are in rising order.
    fn scaled_rows(&mut self, rows: &[usize], width: usize, rms: f64) -> Result<Matrix, String> {
        let mut slots = vec![None; self.array.axes.height];
        for (slot, &row) in rows.iter().enumerate() {
            slots[row] = Some(slot);
        }
        let sign = self.array.phase_sign.factor();
        let mut values = vec![Complex32::ZERO; rows.len() * width];
        self.array.for_each_value(|row, element, value| {
            if let Some(slot) = slots[row] {
                let Complex64 { re, im } = value / rms;
                values[slot * width + element] = Complex32::new(re as f32, (sign * im) as f32);
            }
            Ok(())
        })?;
        Ok(Matrix::new(width, values))
    }
}
