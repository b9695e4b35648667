//! An array with a row for each user or codeword, and a value for each element, on each tone.

use num_complex::Complex64;
use xlris_geometry::{Band, Layout};

use crate::arrays::{ArrayFile, squeezed};
use crate::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use crate::load::{Load, counted};
use crate::stated::{check_carrier, check_site};

/// The conventions that a study gives for a file.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ConventionKeys {
    pub element_order: Option<ElementOrder>,
    pub first_row: Option<FirstRow>,
    pub first_column: Option<FirstColumn>,
    pub phase_sign: Option<PhaseSign>,
}

impl ConventionKeys {
    pub fn resolved(self) -> Conventions {
        Conventions {
            element_order: self.element_order.unwrap_or_default(),
            first_row: self.first_row.unwrap_or_default(),
            first_column: self.first_column.unwrap_or_default(),
            phase_sign: self.phase_sign.unwrap_or_default(),
        }
    }

    /// The sign that a file states, or else the key's.
    pub fn sign(self, stated: Option<f64>) -> Result<PhaseSign, String> {
        let stated = stated.map(|sign| if sign < 0.0 { PhaseSign::Minus } else { PhaseSign::Plus });
        match (stated, self.phase_sign) {
            (Some(stated), Some(given)) if stated != given => {
                Err("states another `phase_sign` than the study: remove that key".to_owned())
            }
            _ => Ok(stated.or(self.phase_sign).unwrap_or_default()),
        }
    }

    /// The element at each place, as a file states it or else as the keys do.
    pub fn elements(
        self,
        stated: Option<Vec<usize>>,
        [columns, rows]: [usize; 2],
    ) -> Result<Vec<usize>, String> {
        let given = self.resolved().elements(columns, rows);
        let has_keys = Self { phase_sign: None, ..self } != Self::default();
        match stated {
            Some(stated) if has_keys && stated != given => Err("states its own order of the \
                elements: remove `element_order`, `first_row` and `first_column`"
                .into()),
            _ => Ok(stated.unwrap_or(given)),
        }
    }
}

/// What the rows of an array are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RowKind {
    /// With values on each tone of the band.
    Channels,
    Codewords,
}

pub(crate) struct ElementArray<'a> {
    file: ArrayFile<'a>,
    name: String,
    /// xlris's element at each place of a row.
    elements: Vec<usize>,
    tones: usize,
    pub axes: ArrayAxes,
    pub is_complex: bool,
    pub phase_sign: PhaseSign,
    /// Whether the file says which element stands at each place, as an export does.
    pub states_its_order: bool,
}

/// How an array's axes are read.
pub(crate) struct ArrayAxes {
    pub height: usize,
    /// Whether the shape lets the tones come before the elements, and after them. Before wins.
    pub has_tones_first: bool,
    pub has_tones_last: bool,
}

impl<'a> ElementArray<'a> {
    /// Opens the array `array`, or else the usual one for its `kind`, and checks what the file states.
    pub fn open(
        load: &mut Load<'a>,
        array: Option<&str>,
        kind: RowKind,
        keys: ConventionKeys,
        layout: &Layout,
    ) -> Result<Self, String> {
        let are_channels = kind == RowKind::Channels;
        let file = ArrayFile::open(load.input)?;
        let name = file.choose(array, if are_channels { "channels" } else { "codebook" }, load)?;
        let header = file.header(&name)?;
        let band = layout.surface().band();
        let tones = are_channels.then_some(band.tones());
        let shape = [layout.array().columns(), layout.array().rows()];
        let axes = axes(&header.shape, shape, keys.resolved().element_order, tones)?;
        if are_channels && let Some(stated_hz) = file.reals("frequencies_hz", load)? {
            check_frequencies(&stated_hz, band)?;
        }
        let columns = file.reals("element_column", load)?;
        let stated = match columns.zip(file.reals("element_row", load)?) {
            Some((columns, rows)) => Some(stated_elements(&columns, &rows, shape)?),
            None => None,
        };
        let states_its_order = stated.is_some();
        let elements = keys.elements(stated, shape)?;
        let is_cascaded = are_channels || file.has("positions");
        check_site(&file, &elements, layout, is_cascaded, load)?;
        if file.has("direct") {
            load.note("without `direct`: only [paths] takes a direct path");
        }
        let stated_sign = file.reals("phase_sign", load)?.map(|values| values[0]);
        Ok(Self {
            file,
            name,
            elements,
            tones: tones.unwrap_or(1),
            axes,
            is_complex: header.is_complex,
            phase_sign: keys.sign(stated_sign)?,
            states_its_order,
        })
    }

    /// Visits each value as it is stored, with its row and xlris's number for its element.
    /// Over a band, that counts on from one tone's elements to the next's.
    pub fn for_each_value(
        &self,
        mut visit: impl FnMut(usize, usize, Complex64) -> Result<(), String>,
    ) -> Result<(), String> {
        let count = self.elements.len();
        let width = self.tones * count;
        self.file.for_each_value(&self.name, |position, value| {
            let within = position % width;
            let (tone, place) = if self.axes.has_tones_first {
                (within / count, within % count)
            } else {
                (within % self.tones, within / self.tones)
            };
            visit(position / width, tone * count + self.elements[place], value)
        })
    }
}

fn check_frequencies(stated_hz: &[f64], band: Band) -> Result<(), String> {
    /// A share of the carrier, which is above the rounding of single precision.
    const SAME: f64 = 1e-6;
    let own_hz: Vec<f64> = band.frequencies_hz().collect();
    let is_same = |(stated, own): (&f64, &f64)| (stated - own).abs() <= SAME * band.carrier_hz();
    // One tone may have been cut from a band, whose list then came along.
    if (stated_hz.len() == own_hz.len() && stated_hz.iter().zip(&own_hz).all(is_same))
        || (!band.is_wide() && stated_hz.iter().any(|&hz| check_carrier(hz, own_hz[0]).is_ok()))
    {
        return Ok(());
    }
    let listed = |hz: &[f64]| {
        format!(
            "{} from {} to {} GHz",
            counted(hz.len(), "tone"),
            hz[0] / 1e9,
            hz[hz.len() - 1] / 1e9
        )
    };
    Err(format!(
        "has {} in `frequencies_hz`, and the study {}, evenly spaced: set `carrier_ghz` to their \
         middle, and `bandwidth_ghz` to their number times their spacing",
        listed(stated_hz),
        listed(&own_hz)
    ))
}

/// A row holds N values, or the surface's two axes in the file's `order`. Channels have their `tones`
/// before those or after them. Axes of length one do not count.
fn axes(
    shape: &[usize],
    [columns, rows]: [usize; 2],
    order: ElementOrder,
    tones: Option<usize>,
) -> Result<ArrayAxes, String> {
    let elements = columns * rows;
    let (own, other, other_order) = match order {
        ElementOrder::ColumnByColumn => ([columns, rows], [rows, columns], "row-by-row"),
        ElementOrder::RowByRow => ([rows, columns], [columns, rows], "column-by-column"),
    };
    let all = squeezed(shape);
    let with = |tones: usize, surface: [usize; 2]| {
        let forms = [&[elements][..], &surface];
        let is_row = |row: &[usize], parts: [&[usize]; 2]| row == squeezed(&parts.concat());
        let many = all.split_first().map(|(&height, row)| (height, row));
        let one = (all.len() <= 1 || shape[0] == 1).then_some((1, &all[..]));
        let mut readings = many.into_iter().chain(one).map(|(height, row)| ArrayAxes {
            height,
            has_tones_first: forms.iter().any(|form| is_row(row, [&[tones], form])),
            has_tones_last: forms.iter().any(|form| is_row(row, [form, &[tones]])),
        });
        readings.find(|axes| axes.has_tones_first || axes.has_tones_last)
    };
    let own_tones = tones.unwrap_or(1);
    if let Some(axes) = with(own_tones, own) {
        return Ok(axes);
    }
    if with(own_tones, other).is_some() {
        return Err(format!(
            "has the shape {shape:?} and the surface {columns} columns and {rows} rows: set \
             `element_order = \"{other_order}\"`"
        ));
    }
    let held =
        [1].iter().chain(&all).find(|&&held| with(held, own).or(with(held, other)).is_some());
    let problem = match (tones, held) {
        (Some(tones), Some(1)) => format!(
            "the study's `tones` is {tones}: save users × {tones} tones × {elements} elements, or \
             remove `tones`"
        ),
        (Some(tones), Some(held)) => format!(
            "the study's `tones` is {tones}: give [scenario] `tones = {held}` and their `bandwidth_ghz`"
        ),
        _ => format!(
            "the surface {columns} × {rows} elements: save one row of {elements} for each user or \
             codeword{}",
            if all.first() == Some(&elements) { ", by transposing it" } else { "" }
        ),
    };
    Err(format!("has the shape {shape:?} and {problem}"))
}

/// The element at each place, from each place's column and row.
fn stated_elements(
    place_columns: &[f64],
    place_rows: &[f64],
    [columns, rows]: [usize; 2],
) -> Result<Vec<usize>, String> {
    let mut elements = Vec::new();
    for (&column, &row) in place_columns.iter().zip(place_rows) {
        let [column, row] = [column as usize, row as usize];
        let is_on_surface = column < columns && row < rows;
        elements.push(if is_on_surface { column * rows + row } else { usize::MAX });
    }
    let mut sorted = elements.clone();
    sorted.sort_unstable();
    if !sorted.into_iter().eq(0..columns * rows) {
        return Err(format!("was exported for another shape than {columns} × {rows} elements"));
    }
    Ok(elements)
}

pub(crate) fn not_finite(row: usize, element: usize) -> String {
    format!("row {row}, element {element} (counted from 0) is not finite")
}
