//! One array in numpy's format.

use std::io::Read;

use npyz::half::f16;
use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar};
use num_complex::{Complex32, Complex64};

use super::shape::{ArrayHeader, ValueSink, damaged, row_major_position};

/// Reads the header of an array that has `length` bytes in all.
pub fn header(reader: impl Read, length: u64) -> Result<ArrayHeader, String> {
    let parsed = parse_header(reader)?;
    let header = ArrayHeader {
        shape: parsed.shape().iter().map(|&size| size as usize).collect(),
        is_complex: matches!(kind(&parsed), Some((TypeChar::Complex, _))),
    };
    let value_bytes = kind(&parsed).map_or(1, |(_, bytes)| bytes);
    if parsed.len().saturating_mul(value_bytes) > length {
        return Err(format!(
            "is cut short: {length} bytes cannot hold the shape {:?}",
            header.shape
        ));
    }
    Ok(header)
}

pub fn for_each_value(mut reader: impl Read, visit: ValueSink) -> Result<(), String> {
    let header = parse_header(&mut reader)?;
    let kind = kind(&header);
    let name = header.dtype().descr();
    let values = NpyValues { file: NpyFile::with_header(header, &mut reader), visit };
    match kind {
        Some((TypeChar::Complex, 16)) => values.complex(|value: Complex64| value),
        Some((TypeChar::Complex, 8)) => {
            values.complex(|value: Complex32| Complex64::new(value.re.into(), value.im.into()))
        }
        Some((TypeChar::Float, 8)) => values.real(|value: f64| value),
        Some((TypeChar::Float, 4)) => values.real(|value: f32| value.into()),
        Some((TypeChar::Float, 2)) => values.real(f16::to_f64),
        Some((TypeChar::Int, 8)) => values.real(|value: i64| value as f64),
        Some((TypeChar::Int, 4)) => values.real(|value: i32| value.into()),
        Some((TypeChar::Int, 2)) => values.real(|value: i16| value.into()),
        Some((TypeChar::Int, 1)) => values.real(|value: i8| value.into()),
        Some((TypeChar::Uint, 8)) => values.real(|value: u64| value as f64),
        Some((TypeChar::Uint, 4)) => values.real(|value: u32| value.into()),
        Some((TypeChar::Uint, 2)) => values.real(|value: u16| value.into()),
        Some((TypeChar::Uint, 1)) => values.real(|value: u8| value.into()),
        Some((TypeChar::Bool, 1)) => values.real(|value: bool| value.into()),
        _ => Err(format!("holds values of type {name}: save it as float64 or complex64")),
    }?;
    // zip checks an entry's CRC only on the read that finds its end.
    if reader.read(&mut [0]).map_err(damaged)? > 0 {
        return Err(
            "goes on after its array, as when several are saved into one file: stack them, \
                    and save once"
                .into(),
        );
    }
    Ok(())
}

/// The string of an array that holds just one, of a modest length.
pub fn text(mut reader: impl Read) -> Option<String> {
    const MOST_LETTERS: u64 = 1 << 20;
    let header = parse_header(&mut reader).ok()?;
    if header.len() != 1 || !matches!(kind(&header), Some((TypeChar::UnicodeStr, ..MOST_LETTERS))) {
        return None;
    }
    NpyFile::with_header(header, reader).into_vec().ok()?.pop()
}

fn parse_header(reader: impl Read) -> Result<NpyHeader, String> {
    NpyHeader::from_reader(reader).map_err(|cause| format!("is not a numpy array: {cause}"))
}

/// The type of a value, and its size in bytes.
fn kind(header: &NpyHeader) -> Option<(TypeChar, u64)> {
    match header.dtype() {
        DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
        _ => None,
    }
}

struct NpyValues<'a, R: Read> {
    file: NpyFile<R>,
    visit: ValueSink<'a>,
}

impl<R: Read> NpyValues<'_, R> {
    fn real<T: npyz::Deserialize>(self, widen: impl Fn(T) -> f64) -> Result<(), String> {
        self.complex(|value| widen(value).into())
    }

    fn complex<T: npyz::Deserialize>(self, widen: impl Fn(T) -> Complex64) -> Result<(), String> {
        let shape: Vec<usize> = self.file.shape().iter().map(|&size| size as usize).collect();
        let order = self.file.order();
        let values = self.file.data::<T>().map_err(|cause| cause.to_string())?;
        for (stored, value) in values.enumerate() {
            let position = match order {
                Order::C => stored,
                Order::Fortran => row_major_position(&shape, stored),
            };
            (self.visit)(position, widen(value.map_err(damaged)?))?;
        }
        Ok(())
    }
}
