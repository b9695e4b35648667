//! The numeric arrays and the texts of a MATLAB file, in the layout of MathWorks' "MAT-File Format",
//! level 5.
//!
//! matrw's reader refuses scipy's header, takes a file that is cut short for a shorter one, panics on
//! damaged compression, and inflates without a limit.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;

use num_complex::Complex64;

use super::shape::{ArrayHeader, ValueSink, damaged, row_major_position};
use crate::input::InputFile;

const HEADER_BYTES: u64 = 128;
/// The header's last four bytes, from a little-endian machine.
const VERSION_7: &[u8] = b"\x00\x01IM";
const VERSION_7_3: &[u8] = b"\x00\x02IM";
const TAG_BYTES: u64 = 8;
// The types of elements.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const UTF_8: u32 = 16;
/// mxDOUBLE_CLASS to mxUINT64_CLASS.
const NUMERIC_CLASSES: RangeInclusive<u8> = 6..=15;
/// mxCHAR_CLASS.
const TEXT_CLASS: u8 = 4;
const COMPLEX_FLAG: u8 = 8;
/// Any name, any shape and an export's description are far shorter.
const MOST_ELEMENT_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Variable {
    /// Empty for a struct, a cell or a sparse array, and where MATLAB keeps the insides of objects.
    pub name: String,
    pub header: ArrayHeader,
    pub is_text: bool,
    pub is_compressed: bool,
    /// Its place in the file.
    start: u64,
    end: u64,
}

pub fn check_version(input: InputFile) -> Result<(), String> {
    let header = input.start(HEADER_BYTES)?;
    let kind = match header.get(HEADER_BYTES as usize - VERSION_7.len()..) {
        Some(VERSION_7) => return Ok(()),
        Some(VERSION_7_3) => "is a version 7.3 file",
        _ => "is no little-endian .mat file of version 6 or 7",
    };
    let name = input.name.display().to_string().replace('\'', "''");
    Err(format!(
        "{kind}: convert it in MATLAB or Octave with \
         s = load('{name}'); save('converted.mat', '-v7', '-struct', 's')"
    ))
}

/// The variables of a file that is whole, without their values.
pub fn variables(path: &Path) -> io::Result<Vec<Variable>> {
    let file_bytes = path.metadata()?.len();
    let mut variables = Vec::new();
    let mut start = HEADER_BYTES;
    while start < file_bytes {
        let (variable, mut values) = open(path, start)?;
        if variable.is_compressed && !variable.name.is_empty() {
            // zlib checks its sum at the end of the stream.
            io::copy(&mut values, &mut io::sink())?;
            if values.get_ref().limit() == 0 {
                return Err(ErrorKind::InvalidData.into());
            }
        }
        start = variable.end;
        variables.push(variable);
    }
    if start == file_bytes { Ok(variables) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

/// The variable at `start`, and a reader that stands before its values.
fn open(path: &Path, start: u64) -> io::Result<(Variable, BufReader<io::Take<impl Read>>)> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start))?;
    let mut tag = Tag::read(&mut file)?;
    let end = start + TAG_BYTES + tag.length;
    let is_compressed = tag.kind == COMPRESSED;
    let mut variable = Variable { is_compressed, start, end, ..Variable::default() };
    let mut body: Box<dyn Read> = Box::new(file.take(tag.length));
    if is_compressed {
        body = Box::new(flate2::read::ZlibDecoder::new(body));
        tag = Tag::read(&mut body)?;
    }
    // One byte more lets a reader find the end of the compressed stream.
    let mut body = BufReader::new(body.take(tag.length + 1));
    if tag.kind == MATRIX
        && let [class, flags, ..] = element(&mut body)?.1[..]
        && (class == TEXT_CLASS || NUMERIC_CLASSES.contains(&class))
    {
        let (_, sizes) = element(&mut body)?;
        let shape = sizes.as_chunks().0.iter().map(|&size| u32::from_le_bytes(size) as usize);
        let is_complex = flags & COMPLEX_FLAG != 0;
        variable.header = ArrayHeader { shape: shape.collect(), is_complex };
        variable.name = String::from_utf8_lossy(&element(&mut body)?.1).into_owned();
        variable.is_text = class == TEXT_CLASS;
    }
    Ok((variable, body))
}

impl Variable {
    pub fn text(&self, path: &Path) -> io::Result<String> {
        let (kind, bytes) = element(&mut open(path, self.start)?.1)?;
        let encoding = if kind == UTF_8 { encoding_rs::UTF_8 } else { encoding_rs::UTF_16LE };
        Ok(encoding.decode(&bytes).0.into_owned())
    }

    /// The imaginary parts follow all the real ones, so each have a reader of their own.
    pub fn for_each_value(&self, path: &Path, visit: ValueSink) -> Result<(), String> {
        let mut parts = vec![self.part(path, false).map_err(damaged)?];
        if self.header.is_complex {
            parts.push(self.part(path, true).map_err(damaged)?);
        }
        for stored in 0..self.header.count()? {
            let mut value = [0.0; 2];
            for (value, (kind, reader)) in value.iter_mut().zip(&mut parts) {
                *value = number(*kind, reader).map_err(damaged)?;
            }
            let position = row_major_position(&self.header.shape, stored);
            visit(position, Complex64::new(value[0], value[1]))?;
        }
        if parts.iter().any(|(_, reader)| reader.limit() > 0) {
            return Err(damaged(ErrorKind::InvalidData.into()));
        }
        Ok(())
    }

    /// The type of the real or the imaginary parts, and their bytes.
    fn part(&self, path: &Path, is_imaginary: bool) -> io::Result<(u32, io::Take<impl Read>)> {
        let (_, mut body) = open(path, self.start)?;
        let mut tag = Tag::read(&mut body)?;
        if is_imaginary {
            io::copy(&mut body.by_ref().take(tag.padded_length), &mut io::sink())?;
            tag = Tag::read(&mut body)?;
        }
        Ok((tag.kind, body.take(tag.length)))
    }
}

/// What stands before each element of the file. Lengths are in bytes.
struct Tag {
    kind: u32,
    length: u64,
    padded_length: u64,
}

impl Tag {
    fn read(reader: &mut impl Read) -> io::Result<Self> {
        let first = u32::from_le_bytes(bytes(reader)?);
        // An element of up to four bytes has its length in the upper half of its type.
        if first >> 16 != 0 {
            return Ok(Self {
                kind: first & 0xffff,
                length: (first >> 16).into(),
                padded_length: 4,
            });
        }
        let length = u64::from(u32::from_le_bytes(bytes(reader)?));
        Ok(Self { kind: first, length, padded_length: length.next_multiple_of(TAG_BYTES) })
    }
}

/// The type and the bytes of a short element.
fn element(reader: &mut impl Read) -> io::Result<(u32, Vec<u8>)> {
    let tag = Tag::read(reader)?;
    if tag.padded_length > MOST_ELEMENT_BYTES {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut bytes = vec![0; tag.padded_length as usize];
    reader.read_exact(&mut bytes)?;
    bytes.truncate(tag.length as usize);
    Ok((tag.kind, bytes))
}

/// One number of a type from miINT8 to miUINT64.
fn number(kind: u32, reader: &mut impl Read) -> io::Result<f64> {
    Ok(match kind {
        1 => i8::from_le_bytes(bytes(reader)?).into(),
        2 => u8::from_le_bytes(bytes(reader)?).into(),
        3 => i16::from_le_bytes(bytes(reader)?).into(),
        4 => u16::from_le_bytes(bytes(reader)?).into(),
        5 => i32::from_le_bytes(bytes(reader)?).into(),
        6 => u32::from_le_bytes(bytes(reader)?).into(),
        7 => f32::from_le_bytes(bytes(reader)?).into(),
        9 => f64::from_le_bytes(bytes(reader)?),
        12 => i64::from_le_bytes(bytes(reader)?) as f64,
        13 => u64::from_le_bytes(bytes(reader)?) as f64,
        _ => return Err(ErrorKind::InvalidData.into()),
    })
}

fn bytes<const COUNT: usize>(reader: &mut impl Read) -> io::Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}
