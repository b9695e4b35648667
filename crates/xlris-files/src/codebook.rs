//! The `[codebook]` of a study.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};
use xlris_base::Matrix;
use xlris_codebook::Beam;
use xlris_geometry::Layout;

use crate::arrays::is_array_file;
use crate::codebook_csv::{CodebookNumbers, CsvCodebook};
use crate::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use crate::elements::{ConventionKeys, ElementArray, RowKind};
use crate::fit::FocusFit;
use crate::input::FileError;
use crate::load::{Load, LoadReport, counted, row_bytes};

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

impl CodebookConfig {
    /// Reads the codewords' phases, and refuses what would need more than `memory_limit_bytes`.
    pub fn load(
        &self,
        folder: &Path,
        layout: &Layout,
        memory_limit_bytes: f64,
    ) -> Result<(Vec<Beam>, LoadReport), FileError> {
        Load::run(folder, &self.file, memory_limit_bytes, |load| self.read(load, layout))
    }

    fn read(&self, load: &mut Load, layout: &Layout) -> Result<Vec<Beam>, String> {
        let Self { element_order, first_row, first_column, phase_sign, .. } = *self;
        let keys = ConventionKeys { element_order, first_row, first_column, phase_sign };
        let elements = layout.surface().elements();
        let mut numbers = CodebookNumbers { rows: Vec::new(), are_weights: false };
        let (sign, states_its_order) = if is_array_file(load.input) {
            let name = self.array.as_deref();
            let array = ElementArray::open(load, name, RowKind::Codewords, keys, layout)?;
            load.reserve_rows::<f64>(array.axes.height, elements)?;
            numbers.rows = vec![vec![0.0; elements]; array.axes.height];
            numbers.are_weights = array.is_complex;
            array
                .for_each_value(|codeword, element, value| numbers.set(codeword, element, value))?;
            (array.phase_sign, array.states_its_order)
        } else {
            let Self { header_rows, label_columns, .. } = *self;
            let table = CsvCodebook { keys, layout, header_rows, label_columns };
            let stated_sign = table.read(load, &mut numbers)?;
            (keys.sign(stated_sign)?, stated_sign.is_some())
        };
        self.settle_unit(load, &mut numbers, layout)?;

        let weight = |&radians: &f64| {
            let Complex64 { re, im } = Complex64::cis(sign.factor() * radians);
            if radians.is_nan() { Complex32::ZERO } else { Complex32::new(re as f32, im as f32) }
        };
        let weights: Vec<Vec<Complex32>> =
            numbers.rows.into_iter().map(|row| row.iter().map(weight).collect()).collect();
        load.release_to(weights.len() * row_bytes::<Complex32>(elements));
        load.has_read(&counted(weights.len(), "codeword"));
        if !states_its_order && keys == ConventionKeys::default() {
            check_fit(load, &weights, layout);
        }
        Ok(weights.into_iter().map(|row| Beam::from_weights(&row)).collect())
    }

    /// Turns real `numbers` into radians.
    fn settle_unit(
        &self,
        load: &mut Load,
        numbers: &mut CodebookNumbers,
        layout: &Layout,
    ) -> Result<(), String> {
        let values = || numbers.rows.iter().flatten().copied();
        if numbers.are_weights || (self.unit.is_none() && values().all(|it| it.abs() == 1.0)) {
            numbers.take_as_weights();
            load.note("weights");
            return Ok(());
        }
        if self.unit == Some(PhaseUnit::Degrees) {
            numbers.rows.iter_mut().flatten().for_each(|value| *value = value.to_radians());
            load.note("degrees");
            return Ok(());
        }
        let low = values().fold(f64::INFINITY, f64::min);
        let high = values().fold(f64::NEG_INFINITY, f64::max);
        let is_one_turn = (low >= 0.0 && high <= 360.0) || (low >= -180.0 && high <= 180.0);
        let is_in_doubt = values().all(|value| value.fract() == 0.0)
            || numbers.rows.iter().any(|phases| is_steeper_than_any_wave(phases, layout))
            || (is_one_turn && high - low > SPAN_OF_DEGREES);
        if is_in_doubt && self.unit.is_none() {
            return Err(format!(
                "holds numbers from {low} to {high} that look like degrees or states: set \
                 `unit = \"degrees\"` or `unit = \"radians\"`, and save states as their phases"
            ));
        }
        load.note(format!("radians from {low:.2} to {high:.2}"));
        Ok(())
    }
}

/// A codeword focuses on the user whose channel is its conjugate. A codebook need not focus at all,
/// so a better fit is only mentioned.
fn check_fit(load: &mut Load, weights: &[Vec<Complex32>], layout: &Layout) {
    const TRIED: usize = 32;
    let tried = weights.iter().step_by(weights.len().div_ceil(TRIED));
    let users = tried.map(|row| row.iter().map(Complex32::conj).collect::<Vec<_>>());
    let users = Matrix::from_rows(layout.surface().elements(), users);
    let fit = FocusFit::of(&users, Conventions::default(), false, layout);
    if let Some(better) = fit.better() {
        let finding = better.finding(fit.as_read());
        load.warn(&format!(
            "{finding}: add that to [codebook] if its beams are meant for these users"
        ));
    }
}

/// Between two elements d apart, the two hops together turn a phase by at most 2·2π·d/λ, and the
/// wrapping of each adds a turn. Numbers that step by more are no radians.
fn is_steeper_than_any_wave(phases: &[f64], layout: &Layout) -> bool {
    let array = layout.array();
    for step in [1, array.rows()] {
        for n in step..phases.len() {
            let turns = (phases[n] - phases[n - step]).abs() / TAU;
            let distance_m = || (array.element(n) - array.element(n - step)).norm();
            if turns > 2.0 && turns > 2.0 + 2.0 * distance_m() / layout.surface().wavelength_m() {
                return true;
            }
        }
    }
    false
}
