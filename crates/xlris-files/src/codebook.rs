//! The `[codebook]` of a study.

use std::path::PathBuf;

use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};
use xlris_codebook::Beam;
use xlris_geometry::Surface;

use crate::arrays::is_array_file;
use crate::codebook_csv::CsvCodebook;
use crate::conventions::{ElementOrder, FirstRow, PhaseSign};
use crate::elements::{ConventionKeys, ElementArray, not_finite};
use crate::input::{FileError, Input, Origin, changed};
use crate::report::{LoadReport, Memory, clause, counted, row_bytes};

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
    /// `Minus` for phases that are delays.
    pub phase_sign: Option<PhaseSign>,
    /// The lines above the codewords of a CSV file, where it leaves that open.
    pub header_rows: Option<usize>,
    /// The columns before the elements of a CSV file, where it leaves that open.
    pub label_columns: Option<usize>,
}

/// Takes a codeword's index, xlris's number for an element, and its value.
type Visit<'a> = &'a mut dyn FnMut(usize, usize, Complex64) -> Result<(), String>;

enum Codewords<'a> {
    Array(ElementArray<'a>),
    Csv(CsvCodebook<'a>),
}

impl Codewords<'_> {
    fn for_each_value(&mut self, visit: Visit) -> Result<(), String> {
        match self {
            Self::Array(array) => array.for_each_value(visit),
            Self::Csv(table) => table.for_each_value(visit),
        }
    }
}

/// What a file's values are like.
struct Survey {
    count: usize,
    is_complex: bool,
    are_signs: bool,
    are_whole: bool,
    low: f64,
    high: f64,
}

impl CodebookConfig {
    /// Reads the codewords' phases, and refuses what would need more than `memory_limit_bytes`.
    pub fn load(
        &self,
        origin: Origin,
        surface: &Surface,
        memory_limit_bytes: f64,
    ) -> Result<(Vec<Beam>, LoadReport), FileError> {
        let input = Input { origin, name: &self.file };
        let shape = [surface.array().columns(), surface.array().rows()];
        self.read(input, shape, Memory::new(memory_limit_bytes)).map_err(|it| input.error(it))
    }

    fn read(
        &self,
        input: Input,
        shape: [usize; 2],
        mut memory: Memory,
    ) -> Result<(Vec<Beam>, LoadReport), String> {
        let Self { element_order, first_row, phase_sign, .. } = *self;
        let keys = ConventionKeys { element_order, first_row, phase_sign };
        let mut notes = Vec::new();
        let mut codewords = if is_array_file(input) {
            let names = (self.array.as_deref(), "codebook");
            Codewords::Array(ElementArray::open(
                input,
                names,
                keys,
                shape,
                None,
                &mut memory,
                &mut notes,
            )?)
        } else {
            let bounds = [self.header_rows, self.label_columns];
            Codewords::Csv(CsvCodebook::new(input, keys, shape, bounds))
        };
        let survey = Survey::of(&mut codewords)?;
        let (is_complex, sign) = match &codewords {
            Codewords::Array(array) => (array.is_complex, array.phase_sign),
            Codewords::Csv(table) => {
                (survey.is_complex || table.has_imaginary_columns, keys.sign(table.stated_sign)?)
            }
        };
        let unit =
            if is_complex { None } else { self.unit.map_or(survey.unit(), |it| Ok(Some(it)))? };

        let elements = shape[0] * shape[1];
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
        let report = memory.report(&[clause(&counted(survey.count, "codeword"), input, &notes)]);
        Ok((weights.into_iter().map(|row| Beam::from_weights(&row)).collect(), report))
    }
}

impl Survey {
    fn of(codewords: &mut Codewords) -> Result<Self, String> {
        let mut survey = Self {
            count: 0,
            is_complex: false,
            are_signs: true,
            are_whole: true,
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
        };
        codewords.for_each_value(&mut |codeword, element, value| {
            if !value.is_finite() {
                return Err(not_finite(codeword, element));
            }
            survey.count = survey.count.max(codeword + 1);
            survey.is_complex |= value.im != 0.0;
            survey.are_signs &= value.re.abs() == 1.0;
            survey.are_whole &= value.re.fract() == 0.0;
            survey.low = survey.low.min(value.re);
            survey.high = survey.high.max(value.re);
            Ok(())
        })?;
        Ok(survey)
    }

    /// What real numbers are, where no key says so. `None` is for weights.
    fn unit(&self) -> Result<Option<PhaseUnit>, String> {
        let is_one_turn =
            (self.low >= 0.0 && self.high <= 360.0) || (self.low >= -180.0 && self.high <= 180.0);
        if self.are_signs {
            Ok(None)
        } else if self.are_whole || (is_one_turn && self.high - self.low > SPAN_OF_DEGREES) {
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
