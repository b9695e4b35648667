//! The `[codebook]` of a study.

use std::f64::consts::TAU;
use std::path::PathBuf;

use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};
use xlris_base::Matrix;
use xlris_codebook::Beam;
use xlris_geometry::Layout;

use crate::arrays::is_array_file;
use crate::codebook_csv::CsvCodebook;
use crate::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use crate::elements::{ConventionKeys, ElementArray, RowKind, not_finite};
use crate::fit::FocusFit;
use crate::input::{FileError, InputFile, Origin, changed};
use crate::report::{LoadReport, MemoryBudget, clause, counted, row_bytes};

/// Phases that stay within 0 to 360 or −180 to 180, and span this much, may well be degrees. It is
/// the span of two states that are half a turn apart, less an allowance for real hardware.
const SPAN_OF_DEGREES: f64 = 150.0;

/// The unit of a codebook's real numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PhaseUnit {
    /// 2π to a turn.
    Radians,
    /// 360 to a turn.
    Degrees,
}

/// The user's own codebook in a CSV, .npy, .npz or .mat file: codewords × N, as weights or phases.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodebookConfig {
    /// The codewords.
    pub file: PathBuf,
    /// The name inside a .npz or .mat file. Without it: `codebook`, or the only matrix.
    pub array: Option<String>,
    /// The codewords' index grid, last axis fastest.
    pub grid: Option<[usize; 2]>,
    /// What real numbers are. Without it: weights if all are ±1, and else radians.
    pub unit: Option<PhaseUnit>,
    /// The order of the elements.
    pub element_order: Option<ElementOrder>,
    /// The row of elements that is counted first.
    pub first_row: Option<FirstRow>,
    /// The column of elements that is counted first.
    pub first_column: Option<FirstColumn>,
    /// `Minus` for phases that are delays.
    pub phase_sign: Option<PhaseSign>,
    /// The lines above the codewords of a CSV file, where it leaves that open.
    pub header_rows: Option<usize>,
    /// The columns before the elements of a CSV file, where it leaves that open.
    pub label_columns: Option<usize>,
}

/// Takes a codeword's index, xlris's number for an element, and its value.
type WeightSink<'a> = &'a mut dyn FnMut(usize, usize, Complex64) -> Result<(), String>;

enum CodebookFile<'a> {
    Array(ElementArray<'a>),
    Csv(CsvCodebook<'a>),
}

impl CodebookFile<'_> {
    fn for_each_value(&mut self, visit: WeightSink) -> Result<(), String> {
        match self {
            Self::Array(array) => array.for_each_value(visit),
            Self::Csv(table) => table.for_each_value(visit),
        }
    }
}

/// What a file's values are like.
struct ValueSummary {
    count: usize,
    is_complex: bool,
    are_signs: bool,
    are_whole: bool,
    are_steep: bool,
    low: f64,
    high: f64,
}

impl CodebookConfig {
    /// Reads the codewords' phases, and refuses what would need more than `memory_limit_bytes`.
    pub fn load(
        &self,
        origin: Origin,
        layout: &Layout,
        memory_limit_bytes: f64,
    ) -> Result<(Vec<Beam>, LoadReport), FileError> {
        let input = InputFile { origin, name: &self.file };
        self.read(input, layout, MemoryBudget::new(memory_limit_bytes))
            .map_err(|it| input.error(it))
    }

    fn read(
        &self,
        input: InputFile,
        layout: &Layout,
        mut memory: MemoryBudget,
    ) -> Result<(Vec<Beam>, LoadReport), String> {
        let Self { element_order, first_row, first_column, phase_sign, .. } = *self;
        let keys = ConventionKeys { element_order, first_row, first_column, phase_sign };
        let mut notes = Vec::new();
        let mut codewords = if is_array_file(input) {
            let wanted = (self.array.as_deref(), RowKind::Codewords);
            CodebookFile::Array(ElementArray::open(
                input,
                wanted,
                keys,
                layout,
                &mut memory,
                &mut notes,
            )?)
        } else {
            let bounds = [self.header_rows, self.label_columns];
            CodebookFile::Csv(CsvCodebook::new(input, keys, layout, bounds))
        };
        let survey = ValueSummary::of(&mut codewords, layout, &mut memory)?;
        let (is_complex, sign) = match &codewords {
            CodebookFile::Array(array) => (array.is_complex, array.phase_sign),
            CodebookFile::Csv(table) => {
                (survey.is_complex || table.has_imaginary_columns, keys.sign(table.stated_sign)?)
            }
        };
        let unit =
            if is_complex { None } else { self.unit.map_or(survey.unit(), |it| Ok(Some(it)))? };

        let elements = layout.surface().elements();
        memory.reserve_rows::<Complex32>(survey.count, elements)?;
        let mut weights = vec![vec![Complex32::ONE; elements]; survey.count];
        codewords.for_each_value(&mut |codeword, element, value| {
            let radians = match unit {
                None => value.arg(),
                Some(PhaseUnit::Radians) => value.re,
                Some(PhaseUnit::Degrees) => value.re.to_radians(),
            };
            let is_off = unit.is_none() && value == Complex64::ZERO;
            let size = if is_off { 0.0 } else { 1.0 };
            let Complex64 { re, im } = Complex64::from_polar(size, sign.factor() * radians);
            weights.get_mut(codeword).ok_or_else(changed)?[element] =
                Complex32::new(re as f32, im as f32);
            Ok(())
        })?;
        notes.push(match unit {
            None => "weights".to_owned(),
            Some(PhaseUnit::Radians) => {
                format!("radians from {:.2} to {:.2}", survey.low, survey.high)
            }
            Some(PhaseUnit::Degrees) => "degrees".to_owned(),
        });
        memory.release_to(survey.count * row_bytes::<Complex32>(elements));
        let mut report =
            memory.report(&[clause(&counted(survey.count, "codeword"), input, &notes)]);
        let states_its_order = match codewords {
            CodebookFile::Array(array) => array.states_its_order,
            CodebookFile::Csv(table) => {
                report.codeword_names = table.names;
                table.stated_sign.is_some()
            }
        };
        if !states_its_order && keys == ConventionKeys::default() {
            report.warnings.extend(other_convention(&weights, layout).map(|it| input.warning(&it)));
        }
        Ok((weights.into_iter().map(|row| Beam::from_weights(&row)).collect(), report))
    }
}

/// A codeword focuses on the user whose channel is its conjugate. A codebook need not focus at all,
/// so a better fit is only mentioned.
fn other_convention(weights: &[Vec<Complex32>], layout: &Layout) -> Option<String> {
    const TRIED: usize = 32;
    let tried = weights.iter().step_by(weights.len().div_ceil(TRIED));
    let users = tried.map(|row| row.iter().map(Complex32::conj).collect::<Vec<_>>());
    let users = Matrix::from_rows(layout.surface().elements(), users);
    let fit = FocusFit::of(&users, Conventions::default(), false, layout);
    let finding = fit.better()?.finding(fit.as_read());
    Some(format!("{finding}: add that to [codebook] if its beams are meant for these users"))
}

impl ValueSummary {
    fn of(
        codewords: &mut CodebookFile,
        layout: &Layout,
        memory: &mut MemoryBudget,
    ) -> Result<Self, String> {
        let held_bytes = memory.held_bytes();
        let elements = layout.surface().elements();
        let mut reals: Vec<Vec<f32>> = Vec::new();
        let mut survey = Self {
            count: 0,
            is_complex: false,
            are_signs: true,
            are_whole: true,
            are_steep: false,
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
        };
        codewords.for_each_value(&mut |codeword, element, value| {
            if !value.is_finite() {
                return Err(not_finite(codeword, element));
            }
            while reals.len() <= codeword {
                memory.reserve_rows::<f32>(1, elements)?;
                reals.push(vec![0.0; elements]);
            }
            reals[codeword][element] = value.re as f32;
            survey.is_complex |= value.im != 0.0;
            survey.are_signs &= value.re.abs() == 1.0;
            survey.are_whole &= value.re.fract() == 0.0;
            survey.low = survey.low.min(value.re);
            survey.high = survey.high.max(value.re);
            Ok(())
        })?;
        survey.count = reals.len();
        survey.are_steep = reals.iter().any(|phases| is_steeper_than_any_wave(phases, layout));
        memory.release_to(held_bytes);
        Ok(survey)
    }

    /// What real numbers are, where no key says so. `None` is for weights.
    fn unit(&self) -> Result<Option<PhaseUnit>, String> {
        let is_one_turn =
            (self.low >= 0.0 && self.high <= 360.0) || (self.low >= -180.0 && self.high <= 180.0);
        if self.are_signs {
            Ok(None)
        } else if self.are_whole
            || self.are_steep
            || (is_one_turn && self.high - self.low > SPAN_OF_DEGREES)
        {
            Err(format!(
                "holds numbers from {} to {} that look like degrees or states: set \
                 `unit = \"degrees\"` or `unit = \"radians\"`, and save states as their phases",
                self.low, self.high
            ))
        } else {
            Ok(Some(PhaseUnit::Radians))
        }
    }
}

/// Between two elements d apart, the two hops together turn a phase by at most 2·2π·d/λ, and the
/// wrapping of each adds a turn. Numbers that step by more are no radians.
fn is_steeper_than_any_wave(phases: &[f32], layout: &Layout) -> bool {
    let array = layout.array();
    for step in [1, array.rows()] {
        for n in step..phases.len() {
            let turns = f64::from(phases[n] - phases[n - step]).abs() / TAU;
            let distance_m = || (array.element(n) - array.element(n - step)).norm();
            if turns > 2.0 && turns > 2.0 + 2.0 * distance_m() / layout.surface().wavelength_m() {
                return true;
            }
        }
    }
    false
}
