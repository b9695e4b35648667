//! The numeric variables of a MATLAB file.
//!
//! matrw's reader of whole files refuses scipy's header, takes a file that is cut short for a
//! shorter one, panics on damaged compression, and inflates without a limit. So its parser of
//! numeric arrays is handed one whole, inflated variable at a time.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::RangeInclusive;

use binrw::BinReaderExt;
use matrw::parser::v7::types::numeric_array::NumericArray7;
use matrw::parser::v7::types::subelements::array_numeric_data::array_data_value;
use num_complex::Complex64;

use self::array_data_value::ArrayDataValueVar as Values;
use super::shape::{ArrayHeader, row_major_position};
use crate::input::{InputFile, MAX_FILE_BYTES};
use crate::report::MemoryBudget;

// The layout is that of MathWorks' "MAT-File Format", level 5.
const HEADER_BYTES: usize = 128;
/// The header's last four bytes, from a little-endian machine.
const VERSION_7: &[u8] = b"\x00\x01IM";
const VERSION_7_3: &[u8] = b"\x00\x02IM";
/// A variable starts with its type and its length, in 32 bits each.
const TAG_BYTES: usize = 8;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// After a variable's tag stand the tag of its flags, and then its class.
const CLASS_OFFSET: usize = 8;
/// mxDOUBLE_CLASS to mxUINT64_CLASS.
const NUMERIC_CLASSES: RangeInclusive<u8> = 6..=15;
/// mxCHAR_CLASS.
const TEXT_CLASS: u8 = 4;
/// Where a variable of two axes has the letters of a long name.
const NAME_OFFSET: usize = 48;
/// An export's description is far shorter.
const MOST_TEXT_BYTES: u32 = 1 << 20;
/// While matrw parses a variable there are its bytes, its values and a copy of them.
const COPIES: usize = 3;

/// A numeric array, with its first axis fastest.
pub struct Variable {
    pub name: String,
    pub header: ArrayHeader,
    real: Vec<f64>,
    /// Empty for a real array.
    imaginary: Vec<f64>,
}

impl Variable {
    /// Visits each value with its position, counted with the last axis fastest.
    pub fn for_each_value(
        &self,
        visit: &mut dyn FnMut(usize, Complex64) -> Result<(), String>,
    ) -> Result<(), String> {
        for (stored, &real) in self.real.iter().enumerate() {
            let imaginary = self.imaginary.get(stored).copied().unwrap_or_default();
            visit(row_major_position(&self.header.shape, stored), Complex64::new(real, imaginary))?;
        }
        Ok(())
    }
}

/// A file's full numeric arrays, and an export's description. Structs, cells and sparse arrays are passed over.
#[derive(Default)]
pub struct Variables {
    pub arrays: Vec<Variable>,
    pub texts: HashMap<String, String>,
}

pub fn variables(input: InputFile, memory: &mut MemoryBudget) -> Result<Variables, String> {
    let (mut reader, file_bytes) = input.open()?;
    let mut header = [0; HEADER_BYTES];
    let version = reader.read_exact(&mut header).map(|()| &header[HEADER_BYTES - 4..]);
    if !matches!(version, Ok(VERSION_7)) {
        let kind = match version {
            Ok(VERSION_7_3) => "is a version 7.3 file",
            _ => "is no little-endian .mat file of version 6 or 7",
        };
        let name = input.name.display().to_string().replace('\'', "''");
        return Err(format!(
            "{kind}: convert it in MATLAB or Octave with \
             s = load('{name}'); save('converted.mat', '-v7', '-struct', 's')"
        ));
    }
    let mut variables = Variables::default();
    let mut position = HEADER_BYTES as u64;
    while position < file_bytes {
        let (kind, length) = read_tag(&mut reader)?;
        position += TAG_BYTES as u64 + u64::from(length);
        if position > file_bytes {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
        }
        let mut body = reader.by_ref().take(length.into());
        if kind == COMPRESSED {
            let mut inflated = flate2::bufread::ZlibDecoder::new(&mut body);
            let tag = read_tag(&mut inflated)?;
            read_variable(tag, inflated, &mut variables, memory)?;
        } else {
            read_variable((kind, length), &mut body, &mut variables, memory)?;
        }
        reader.seek(io::SeekFrom::Start(position)).map_err(damaged)?;
    }
    Ok(variables)
}

fn read_tag(reader: &mut impl Read) -> Result<(u32, u32), String> {
    let mut bytes = [0; TAG_BYTES];
    reader.read_exact(&mut bytes).map_err(damaged)?;
    let tag = u64::from_le_bytes(bytes);
    Ok((tag as u32, (tag >> 32) as u32))
}

fn read_variable(
    (kind, length): (u32, u32),
    mut body: impl Read,
    variables: &mut Variables,
    memory: &mut MemoryBudget,
) -> Result<(), String> {
    let mut start = [0; CLASS_OFFSET + 1];
    body.read_exact(&mut start).map_err(damaged)?;
    let is_text = start[CLASS_OFFSET] == TEXT_CLASS && length <= MOST_TEXT_BYTES;
    if kind != MATRIX || !(is_text || NUMERIC_CLASSES.contains(&start[CLASS_OFFSET])) {
        return Ok(());
    }
    if u64::from(length) > MAX_FILE_BYTES {
        return Err(format!("has an array of {length} bytes and the limit is {MAX_FILE_BYTES}"));
    }
    let held_bytes = memory.held_bytes();
    memory.reserve(COPIES * length as usize)?;
    let mut bytes = [&kind.to_le_bytes()[..], &length.to_le_bytes(), &start].concat();
    bytes.reserve(length as usize);
    // Reading past the variable's end makes zlib check its sum.
    body.take(length.into()).read_to_end(&mut bytes).map_err(damaged)?;
    memory.release_to(held_bytes);
    if is_text {
        // matrw would print a panic for any other text that is not Unicode.
        let is_wanted = bytes.get(NAME_OFFSET..).is_some_and(|name| name.starts_with(b"scenario"));
        if is_wanted
            && let Some((name, _, Values::ArrayValueUTF8(text) | Values::ArrayValueUTF16(text), _)) =
                parse(bytes)
        {
            memory.reserve(text.len())?;
            variables.texts.insert(name, text.into_iter().collect());
        }
        return Ok(());
    }
    let variable =
        parse(bytes).and_then(numeric).ok_or_else(|| damaged(io::ErrorKind::InvalidData.into()))?;
    // MATLAB keeps the insides of function handles and objects in an array without a name.
    if !variable.name.is_empty() {
        memory.reserve((variable.real.len() + variable.imaginary.len()) * size_of::<f64>())?;
        variables.arrays.push(variable);
    }
    Ok(())
}

/// A variable's name, its shape, and its real and imaginary values.
type Parts = (String, Vec<usize>, Values, Option<Values>);

fn parse(bytes: Vec<u8>) -> Option<Parts> {
    // matrw panics on a name or a text that is not Unicode.
    let parse = || io::Cursor::new(bytes).read_le().ok().map(NumericArray7::value);
    std::panic::catch_unwind(parse).ok()?
}

fn numeric((name, shape, real, imaginary): Parts) -> Option<Variable> {
    let count = shape.iter().try_fold(1, |count: usize, &size| count.checked_mul(size))?;
    let header = ArrayHeader { shape, is_complex: imaginary.is_some() };
    let real = widened(real);
    let imaginary = imaginary.map(widened).unwrap_or_default();
    let is_whole = real.len() == count && (!header.is_complex || imaginary.len() == count);
    is_whole.then_some(Variable { name, header, real, imaginary })
}

fn widened(values: Values) -> Vec<f64> {
    fn each<T>(values: Vec<T>, widen: fn(T) -> f64) -> Vec<f64> {
        values.into_iter().map(widen).collect()
    }
    match values {
        Values::ArrayValueF64(values) => values,
        Values::ArrayValueF32(values) => each(values, f64::from),
        Values::ArrayValueI64(values) => each(values, |value| value as f64),
        Values::ArrayValueI32(values) => each(values, f64::from),
        Values::ArrayValueI16(values) => each(values, f64::from),
        Values::ArrayValueI8(values) => each(values, f64::from),
        Values::ArrayValueU64(values) => each(values, |value| value as f64),
        Values::ArrayValueU32(values) => each(values, f64::from),
        Values::ArrayValueU16(values) => each(values, f64::from),
        Values::ArrayValueU8(values) => each(values, f64::from),
        Values::ArrayValueBOOL(values) => each(values, f64::from),
        Values::ArrayValueUTF8(_) | Values::ArrayValueUTF16(_) => Vec::new(),
    }
}

fn damaged(cause: io::Error) -> String {
    format!("is cut short or damaged: {cause}")
}
