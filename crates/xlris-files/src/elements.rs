//! An array with a row for each user or codeword, and a value for each element, on each tone.

use num_complex::Complex64;
use xlris_geometry::Band;

use crate::arrays::{ArrayFile, squeezed};
use crate::conventions::{Conventions, ElementOrder, FirstRow, PhaseSign};
use crate::input::Input;
use crate::report::Memory;

/// The conventions that a study gives for a file.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ConventionKeys {
    pub element_order: Option<ElementOrder>,
    pub first_row: Option<FirstRow>,
    pub phase_sign: Option<PhaseSign>,
}

impl ConventionKeys {
    pub fn resolved(self) -> Conventions {
        Conventions {
            element_order: self.element_order.unwrap_or_default(),
            first_row: self.first_row.unwrap_or_default(),
            phase_sign: self.phase_sign.unwrap_or_default(),
            ..Conventions::default()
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
        let has_keys = self.element_order.is_some() || self.first_row.is_some();
        match stated {
            Some(stated) if has_keys && stated != given => {
                Err("states its own order of the elements: remove `element_order` and `first_row`"
                    .to_owned())
            }
            _ => Ok(stated.unwrap_or(given)),
        }
    }
}

pub(crate) struct ElementArray<'a> {
    file: ArrayFile<'a>,
    name: String,
    /// xlris's element at each place of a row.
    elements: Vec<usize>,
    tones: usize,
    pub height: usize,
    pub is_complex: bool,
    pub phase_sign: PhaseSign,
    /// Whether the file says which element stands at each place, as an export does.
    pub states_its_order: bool,
}

impl<'a> ElementArray<'a> {
    /// Opens the array `array`, or else `usual`, for a surface of `shape` = [columns, rows].
    /// Channels have a `band`, and codewords none.
    pub fn open(
        input: Input<'a>,
        (array, usual): (Option<&str>, &str),
        keys: ConventionKeys,
        shape: [usize; 2],
        band: Option<Band>,
        memory: &mut Memory,
        notes: &mut Vec<String>,
    ) -> Result<Self, String> {
        let mut file = ArrayFile::open(input, memory)?;
        let name = file.choose(array, usual, notes)?;
        let header = file.header(&name)?;
        let tones = band.map_or(1, Band::tones);
        if let Some(band) = band {
            check_tones(&header.shape, shape, file.reals("frequencies_hz", memory)?, band)?;
        }
        let order = keys.resolved().element_order;
        let height = match header.shape[..] {
            [users, _, ref elements @ ..] if tones > 1 => {
                let rows = height(&[&[users * tones], elements].concat(), shape, order);
                rows.map_err(|problem| format!("with its users and tones as one axis, {problem}"))?
                    / tones
            }
            _ => height(&header.shape, shape, order)?,
        };
        let columns = file.reals("element_column", memory)?;
        let stated = match columns.zip(file.reals("element_row", memory)?) {
            Some((columns, rows)) => Some(stated_elements(&columns, &rows, shape)?),
            None => None,
        };
        if file.names().iter().any(|own| own == "direct") {
            notes.push("without `direct`: only [paths] takes a direct path".to_owned());
        }
        let stated_sign = file.reals("phase_sign", memory)?.map(|values| values[0]);
        Ok(Self {
            file,
            name,
            tones,
            height,
            is_complex: header.is_complex,
            phase_sign: keys.sign(stated_sign)?,
            states_its_order: stated.is_some(),
            elements: keys.elements(stated, shape)?,
        })
    }

    /// Visits each value as it is stored, with its row and xlris's number for its element.
    /// Over a band, that counts on from one tone's elements to the next's.
    pub fn for_each_value(
        &mut self,
        mut visit: impl FnMut(usize, usize, Complex64) -> Result<(), String>,
    ) -> Result<(), String> {
        let elements = &self.elements;
        let width = self.tones * elements.len();
        self.file.for_each_value(&self.name, |position, value| {
            let place = position % elements.len();
            visit(position / width, position % width - place + elements[place], value)
        })
    }
}

/// Refuses channels that are not on the tones of `band`, by their shape or by the tones they state.
fn check_tones(
    shape: &[usize],
    [columns, rows]: [usize; 2],
    stated_hz: Option<Vec<f64>>,
    band: Band,
) -> Result<(), String> {
    /// A share of the carrier, which is above the rounding of single precision.
    const SAME: f64 = 1e-6;
    let tones = band.tones();
    let elements = columns * rows;
    let held = match *shape {
        // On one tone, axes of length one do not count.
        [1, ..] if tones == 1 && stated_hz.is_none() => 1,
        [_, held, ref rest @ ..]
            if !rest.is_empty() && rest.iter().product::<usize>() == elements =>
        {
            held
        }
        _ => 1,
    };
    if held != tones {
        let remedy = match held {
            1 => format!("save users × {tones} tones × {elements} elements, or remove `tones`"),
            _ => format!("give [scenario] `tones = {held}` and their `bandwidth_ghz`"),
        };
        return Err(format!(
            "has the shape {shape:?} and the study's `tones` is {tones}: {remedy}"
        ));
    }
    let Some(stated_hz) = stated_hz else { return Ok(()) };
    let is_same = |(stated, own): (&f64, f64)| (stated - own).abs() <= SAME * band.carrier_hz();
    if band.is_wide()
        && !(stated_hz.len() == tones && stated_hz.iter().zip(band.frequencies_hz()).all(is_same))
    {
        let own_hz: Vec<f64> = band.frequencies_hz().collect();
        let listed = |hz: &[f64]| {
            format!("{} tones from {} to {} GHz", hz.len(), hz[0] / 1e9, hz[hz.len() - 1] / 1e9)
        };
        return Err(format!(
            "has {} in `frequencies_hz`, and the study {}, evenly spaced: set `carrier_ghz` to their \
             middle, and `bandwidth_ghz` to their number times their spacing",
            listed(&stated_hz),
            listed(&own_hz)
        ));
    }
    Ok(())
}

/// The rows of an array that is count × N, or count × the surface's two axes in the file's order.
/// Axes of length one do not count.
fn height(
    shape: &[usize],
    [columns, rows]: [usize; 2],
    order: ElementOrder,
) -> Result<usize, String> {
    let elements = columns * rows;
    let (own, other, other_order) = match order {
        ElementOrder::ColumnByColumn => ([columns, rows], [rows, columns], "row-by-row"),
        ElementOrder::RowByRow => ([rows, columns], [columns, rows], "column-by-column"),
    };
    let axes = squeezed(shape);
    match axes[..] {
        [last] if last == elements => Ok(1),
        [height, last] if last == elements => Ok(height),
        [height, _, _] if axes[1..] == own => Ok(height),
        [_, _] if shape[0] == 1 && axes == own => Ok(1),
        [_, _, _] if axes[1..] == other => Err(format!(
            "has the shape {shape:?} and the surface {columns} columns and {rows} rows: set \
             `element_order = \"{other_order}\"`"
        )),
        _ => Err(format!(
            "has the shape {shape:?} and the surface {columns} × {rows} elements: save one row of \
             {elements} for each user or codeword{}",
            if axes.first() == Some(&elements) { ", by transposing it" } else { "" }
        )),
    }
}

/// The element at each place, from each place's column and row.
fn stated_elements(
    place_columns: &[f64],
    place_rows: &[f64],
    [columns, rows]: [usize; 2],
) -> Result<Vec<usize>, String> {
    let mut elements = Vec::new();
    for (&column, &row) in place_columns.iter().zip(place_rows) {
        let is_on_surface = (column as usize) < columns && (row as usize) < rows;
        elements.push(if is_on_surface {
            column as usize * rows + row as usize
        } else {
            usize::MAX
        });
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
