//! A file of named arrays, whatever its format.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use num_complex::Complex64;
use zip::ZipArchive;

use super::mat::{self, Variable};
use super::npy;
use super::shape::{ArrayHeader, damaged, squeezed};
use crate::input::{FileError, InputFile};
use crate::load::{Load, quoted};

/// How many of a file's names a refusal lists.
const NAMES_SHOWN: usize = 12;

pub fn is_array_file(input: InputFile) -> bool {
    ["npy", "npz", "mat"].contains(&input.extension().as_str())
}

/// The values of some arrays of a .npz or .mat file, last axis fastest. One that it lacks has none.
pub fn array_values<const COUNT: usize>(
    path: &Path,
    names: [&str; COUNT],
    memory_limit_bytes: f64,
) -> Result<[Vec<Complex64>; COUNT], FileError> {
    let (arrays, _) = Load::run(Path::new(""), path, memory_limit_bytes, |load| {
        let file = ArrayFile::open(load.input)?;
        let mut arrays = names.map(|_| Vec::new());
        for (values, name) in arrays.iter_mut().zip(names) {
            *values = file.values(name, load, |value| value)?.unwrap_or_default();
        }
        Ok(arrays)
    })?;
    Ok(arrays)
}

pub struct ArrayFile<'a> {
    input: InputFile<'a>,
    /// Those of a .mat file's texts are not among them. A .npy file's one array has an empty name.
    names: Vec<String>,
    archive: Option<ZipArchive<Arc<File>>>,
    variables: Vec<Variable>,
}

impl<'a> ArrayFile<'a> {
    pub fn open(input: InputFile<'a>) -> Result<Self, String> {
        let mut file = Self { input, names: Vec::new(), archive: None, variables: Vec::new() };
        match input.extension().as_str() {
            "mat" => {
                mat::check_version(input)?;
                file.variables = mat::variables(&input.path()).map_err(damaged)?;
                let numeric = file.variables.iter().filter(|it| !it.is_text && !it.name.is_empty());
                file.names = numeric.map(|variable| variable.name.clone()).collect();
            }
            "npz" => {
                let archive = ZipArchive::new(Arc::new(input.open()?.0)).map_err(not_whole)?;
                for entry in archive.file_names().flatten() {
                    file.names.extend(entry.strip_suffix(".npy").map(str::to_owned));
                }
                file.archive = Some(archive);
            }
            _ => file.names.push(String::new()),
        }
        Ok(file)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    /// The one string that the file holds under `name`, if it does.
    pub fn text(&self, name: &str) -> Option<String> {
        if let Some(variable) = self.variable(name) {
            return variable.text(&self.input.path()).ok();
        }
        self.archive.as_ref()?;
        self.read_numpy(name, |reader, _| Ok(npy::text(reader))).ok()?
    }

    /// The name that the key `array` gives. Without it: `usual`, the only array, or the only matrix.
    pub fn choose(
        &self,
        array: Option<&str>,
        usual: &str,
        load: &mut Load,
    ) -> Result<String, String> {
        let wanted = array.unwrap_or(usual);
        if self.input.extension() == "npy" {
            return Ok(String::new());
        } else if self.has(wanted) {
            return Ok(wanted.to_owned());
        }
        let mut matrices = self.names.clone();
        if matrices.len() > 1 {
            matrices.retain(|name| self.header(name).is_ok_and(|it| squeezed(&it.shape).len() > 1));
        }
        if let (None, [only]) = (array, &matrices[..]) {
            load.note(format!("the array {}", quoted(only)));
            return Ok(only.clone());
        }
        let hidden = match self.archive {
            Some(_) => "",
            None => {
                ". xlris reads nothing inside a struct or a cell, and a sparse matrix only once it \
                 is saved as `full(A)`"
            }
        };
        if self.names.is_empty() {
            return Err(format!("holds no array of numbers: save one{hidden}"));
        }
        let shown: Vec<_> = self.names.iter().take(NAMES_SHOWN).map(|name| quoted(name)).collect();
        Err(format!("has no array `{wanted}`: set `array` to one of {}{hidden}", shown.join(", ")))
    }

    /// The header of an array that is neither empty nor too large.
    pub fn header(&self, name: &str) -> Result<ArrayHeader, String> {
        let header = match self.variable(name) {
            Some(variable) => variable.header.clone(),
            None => self.read_numpy(name, |reader, length| npy::header(reader, length))?,
        };
        header.count()?;
        Ok(header)
    }

    /// Visits each value once, with its position counted with the last axis fastest.
    pub fn for_each_value(
        &self,
        name: &str,
        mut visit: impl FnMut(usize, Complex64) -> Result<(), String>,
    ) -> Result<(), String> {
        match self.variable(name) {
            Some(variable) => variable.for_each_value(&self.input.path(), &mut visit),
            None => self.read_numpy(name, |reader, _| npy::for_each_value(reader, &mut visit)),
        }
    }

    /// The array `name`, last axis fastest, if the file has it. There is at least one value.
    pub fn values<T: Clone + Default>(
        &self,
        name: &str,
        load: &mut Load,
        convert: fn(Complex64) -> T,
    ) -> Result<Option<Vec<T>>, String> {
        if !self.has(name) {
            return Ok(None);
        }
        let count = self.header(name)?.count()?;
        load.reserve(count * size_of::<T>())?;
        let mut values = vec![T::default(); count];
        self.for_each_value(name, |position, value| {
            values[position] = convert(value);
            Ok(())
        })?;
        Ok(Some(values))
    }

    /// The real parts of [`Self::values`].
    pub fn reals(&self, name: &str, load: &mut Load) -> Result<Option<Vec<f64>>, String> {
        self.values(name, load, |value| value.re)
    }

    fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// Hands `read` an array in numpy's format, and its length in bytes.
    fn read_numpy<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T, String>,
    ) -> Result<T, String> {
        let Some(mut archive) = self.archive.clone() else {
            let (file, length) = self.input.open()?;
            return read(&mut BufReader::new(file), length);
        };
        let entry = archive.by_name(&format!("{name}.npy")).map_err(not_whole)?;
        let length = entry.size();
        read(&mut BufReader::new(entry), length)
    }
}

fn not_whole(cause: zip::result::ZipError) -> String {
    format!("is not a whole .npz file: {cause}")
}
