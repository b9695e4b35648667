//! The `[channels]` of a study.

use std::path::{Path, PathBuf};

use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};
use xlris_base::Matrix;
use xlris_geometry::Layout;
use xlris_sim::ImportedChannels;

use crate::arrays::is_array_file;
use crate::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use crate::elements::{ConventionKeys, ElementArray, RowKind, not_finite};
use crate::fit::FocusFit;
use crate::input::FileError;
use crate::load::{Load, LoadReport, counted};
use crate::split::Split;
use crate::trajectory::{check_order, unlikeness};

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
    array: ElementArray<'a>,
    /// ‖h‖² of each row.
    powers: Vec<f64>,
    /// The rows that have a path.
    users: Vec<usize>,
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
        folder: &Path,
        layout: &Layout,
        is_in_time_order: bool,
        memory_limit_bytes: f64,
    ) -> Result<(ImportedChannels, LoadReport), FileError> {
        Load::run(folder, &self.file, memory_limit_bytes, |load| {
            self.read(load, layout, is_in_time_order)
        })
    }

    fn read<'a>(
        &'a self,
        load: &mut Load<'a>,
        layout: &Layout,
        is_in_time_order: bool,
    ) -> Result<ImportedChannels, String> {
        let trained = self.survey(load, layout)?;
        let mut second = None;
        if let Some(name) = &self.test_file {
            load.turn_to(name);
            second = Some(self.survey(load, layout)?);
        }
        let tested = second.as_ref().unwrap_or(&trained);
        if is_in_time_order {
            tested.check_no_gap()?;
        }
        let (training_rows, test_rows) = match &second {
            Some(second) => (trained.users.clone(), second.users.clone()),
            None => self.split.unwrap_or_default().divide(trained.users.clone(), "user")?,
        };
        let training_powers = training_rows.iter().map(|&row| trained.powers[row]);
        let sum: f64 = training_powers.chain(test_rows.iter().map(|&row| tested.powers[row])).sum();
        let count = training_rows.len() + test_rows.len();
        let tones = layout.surface().band().tones();
        let rms = (sum / (count * tones) as f64).sqrt();

        let elements = layout.surface().elements();
        load.turn_to(&self.file);
        let training = trained.scaled_rows(&training_rows, tones * elements, rms)?;
        self.check_fit(load, &trained.array, &training, layout)?;
        load.turn_to(self.test_file.as_ref().unwrap_or(&self.file));
        let test = tested.scaled_rows(&test_rows, tones * elements, rms)?;
        if second.is_some() {
            self.check_fit(load, &tested.array, &test, layout)?;
        }
        if is_in_time_order {
            let rows: Vec<_> = test.rows().map(|row| &row[..elements]).collect();
            check_order(load, &rows, |a, b| unlikeness(a, b));
        }
        load.has_split(training.height(), test.height());
        load.release_to(count * tones * elements * size_of::<Complex32>());
        ImportedChannels::new(training, test).map_err(|invalid| invalid.problem)
    }

    fn keys(&self) -> ConventionKeys {
        let Self { element_order, first_row, first_column, phase_sign, .. } = *self;
        ConventionKeys { element_order, first_row, first_column, phase_sign }
    }

    fn survey<'a>(&self, load: &mut Load<'a>, layout: &Layout) -> Result<ChannelFile<'a>, String> {
        if !is_array_file(load.input) {
            load.input.refuse_touchstone()?;
            return Err("is not a .npy, .npz or .mat file, as channels must be".into());
        }
        let name = self.array.as_deref();
        let array = ElementArray::open(load, name, RowKind::Channels, self.keys(), layout)?;
        if !array.is_complex {
            return Err("holds real values, and a channel has a phase: save it as complex".into());
        }
        let elements = layout.surface().elements();
        let tones = layout.surface().band().tones();
        load.reserve_rows::<Complex32>(array.axes.height, tones * elements)?;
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
                return Err(not_finite(row, element % elements));
            }
            match first_nan[row] {
                Some(element) if has_values[row] => Err(not_finite(row, element % elements)),
                _ => Ok(()),
            }
        })?;
        let mean = powers.iter().sum::<f64>() / powers.len() as f64;
        let users: Vec<usize> =
            (0..powers.len()).filter(|&row| powers[row] > NO_PATH * mean).collect();
        if users.is_empty() {
            return Err("has no user with a path".to_owned());
        }
        load.note_unheard(powers.len() - users.len(), "user", "no path", false);
        load.has_read(&format!("the channels of {}", counted(users.len(), "user")));
        Ok(ChannelFile { array, powers, users })
    }

    /// Refuses `users` that were read in the wrong way, or warns of a doubt about them.
    fn check_fit(
        &self,
        load: &mut Load,
        array: &ElementArray,
        users: &Matrix,
        layout: &Layout,
    ) -> Result<(), String> {
        let ElementArray { axes, phase_sign, states_its_order, .. } = array;
        let read_in = Conventions { phase_sign: *phase_sign, ..self.keys().resolved() };
        let has_either_order = axes.has_tones_first && axes.has_tones_last && !states_its_order;
        let fit = FocusFit::of(users, read_in, has_either_order, layout);
        let Some(better) = (if *states_its_order { None } else { fit.better() }) else {
            fit.doubt().inspect(|doubt| load.warn(doubt));
            return Ok(());
        };
        let finding = better.finding(fit.as_read());
        if better.has_tones_last {
            return Err(format!("{finding}: swap the axes, to users × tones × elements"));
        }
        if self.keys() != ConventionKeys::default() {
            load.warn(&finding);
            return Ok(());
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
    fn scaled_rows(&self, rows: &[usize], width: usize, rms: f64) -> Result<Matrix, String> {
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
