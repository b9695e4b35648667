//! A file of named arrays, whatever its format.

use std::io::{BufReader, Read};
use std::path::Path;

use num_complex::Complex64;
use zip::ZipArchive;

use super::mat::{self, Variable, Variables};
use super::npy;
use super::shape::{ArrayHeader, squeezed};
use crate::input::{FileError, InputFile, Origin, Reader};
use crate::report::{MemoryBudget, quoted};

/// How many of a file's names a refusal lists.
const NAMES_SHOWN: usize = 12;

pub fn is_array_file(input: InputFile) -> bool {
    ["npy", "npz", "mat"].iter().any(|extension| input.has_extension(extension))
}

/// The values of some arrays of a .npz or .mat file, last axis fastest. One that it lacks has none.
pub fn array_values<const COUNT: usize>(
    origin: Origin,
    file: &Path,
    names: [&str; COUNT],
    memory_limit_bytes: f64,
) -> Result<[Vec<Complex64>; COUNT], FileError> {
    let input = InputFile { origin, name: file };
    let read = || {
        let mut memory = MemoryBudget::new(memory_limit_bytes);
        let mut file = ArrayFile::open(input, &mut memory)?;
        let mut arrays = names.map(|_| Vec::new());
        for (values, name) in arrays.iter_mut().zip(names) {
            if file.has(name) {
                let count = file.header(name)?.count()?;
                memory.reserve(count * size_of::<Complex64>())?;
                values.resize(count, Complex64::ZERO);
                file.for_each_value(name, |position, value| {
                    values[position] = value;
                    Ok(())
                })?;
            }
        }
        Ok(arrays)
    };
    read().map_err(|problem| input.error(problem))
}

pub struct ArrayFile<'a>(ArrayFormat<'a>);

enum ArrayFormat<'a> {
    /// One array, whose name is empty.
    Npy(InputFile<'a>),
    Npz(ZipArchive<Box<dyn Reader + 'a>>),
    Mat(Variables),
}

impl<'a> ArrayFile<'a> {
    /// Only a .mat file's values are read now, and held in `memory`.
    pub fn open(input: InputFile<'a>, memory: &mut MemoryBudget) -> Result<Self, String> {
        Ok(Self(if input.has_extension("mat") {
            ArrayFormat::Mat(mat::variables(input, memory)?)
        } else if input.has_extension("npz") {
            ArrayFormat::Npz(ZipArchive::new(input.open()?.0).map_err(not_whole)?)
        } else {
            ArrayFormat::Npy(input)
        }))
    }

    pub fn names(&self) -> Vec<String> {
        match &self.0 {
            ArrayFormat::Npy(_) => vec![String::new()],
            ArrayFormat::Npz(archive) => archive
                .file_names()
                .flatten()
                .filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned()))
                .collect(),
            ArrayFormat::Mat(variables) => {
                variables.arrays.iter().map(|it| it.name.clone()).collect()
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().iter().any(|own| own == name)
    }

    /// The one string that the file holds under `name`, if it does.
    pub fn text(&mut self, name: &str) -> Option<String> {
        match &self.0 {
            ArrayFormat::Mat(variables) => variables.texts.get(name).cloned(),
            ArrayFormat::Npz(_) => npy::text(self.numpy_reader(name).ok()?.0),
            ArrayFormat::Npy(_) => None,
        }
    }

    /// The name that the key `array` gives. Without it: `usual`, the only array, or the only matrix.
    /// A name that the user did not give and may not expect is added to `notes`.
    pub fn choose(
        &mut self,
        array: Option<&str>,
        usual: &str,
        notes: &mut Vec<String>,
    ) -> Result<String, String> {
        if let ArrayFormat::Npy(_) = self.0 {
            return Ok(String::new());
        }
        let names = self.names();
        let wanted = array.unwrap_or(usual);
        if names.iter().any(|name| name == wanted) {
            return Ok(wanted.to_owned());
        }
        let mut matrices = names.clone();
        if names.len() > 1 {
            matrices.retain(|name| self.header(name).is_ok_and(|it| squeezed(&it.shape).len() > 1));
        }
        if let (None, [only]) = (array, &matrices[..]) {
            notes.push(format!("the array {}", quoted(only)));
            return Ok(only.clone());
        }
        let hidden = match self.0 {
            ArrayFormat::Mat(_) => {
                ". xlris reads nothing inside a struct or a cell, and a sparse matrix only once it is saved as `full(A)`"
            }
            _ => "",
        };
        if names.is_empty() {
            return Err(format!("holds no array of numbers: save one{hidden}"));
        }
        let shown: Vec<String> = names.iter().take(NAMES_SHOWN).map(|name| quoted(name)).collect();
        Err(format!("has no array `{wanted}`: set `array` to one of {}{hidden}", shown.join(", ")))
    }

    /// The header of an array that is neither empty nor too large.
    pub fn header(&mut self, name: &str) -> Result<ArrayHeader, String> {
        let header = if let ArrayFormat::Mat(variables) = &self.0 {
            variable(variables, name)?.header.clone()
        } else {
            let (reader, length) = self.numpy_reader(name)?;
            npy::header(reader, length)?
        };
        header.count()?;
        Ok(header)
    }

    /// Visits each value once, with its position counted with the last axis fastest.
    pub fn for_each_value(
        &mut self,
        name: &str,
        mut visit: impl FnMut(usize, Complex64) -> Result<(), String>,
    ) -> Result<(), String> {
        if let ArrayFormat::Mat(variables) = &self.0 {
            return variable(variables, name)?.for_each_value(&mut visit);
        }
        npy::for_each_value(self.numpy_reader(name)?.0, &mut visit)
    }

    /// The real parts of the array `name`, last axis fastest, if the file has it. There is at least
    /// one.
    pub fn reals(
        &mut self,
        name: &str,
        memory: &mut MemoryBudget,
    ) -> Result<Option<Vec<f64>>, String> {
        if !self.has(name) {
            return Ok(None);
        }
        let count = self.header(name)?.count()?;
        memory.reserve(count * size_of::<f64>())?;
        let mut values = vec![0.0; count];
        self.for_each_value(name, |position, value| {
            values[position] = value.re;
            Ok(())
        })?;
        Ok(Some(values))
    }

    fn numpy_reader(&mut self, name: &str) -> Result<(Box<dyn Read + '_>, u64), String> {
        match &mut self.0 {
            ArrayFormat::Npy(input) => {
                let (reader, length) = input.open()?;
                Ok((reader, length))
            }
            ArrayFormat::Npz(archive) => {
                let entry = archive.by_name(&format!("{name}.npy")).map_err(not_whole)?;
                let length = entry.size();
                Ok((Box::new(BufReader::new(entry)), length))
            }
            ArrayFormat::Mat(_) => Err("is no numpy file".to_owned()),
        }
    }
}

fn variable<'a>(variables: &'a Variables, name: &str) -> Result<&'a Variable, String> {
    let found = variables.arrays.iter().find(|variable| variable.name == name);
    found.ok_or_else(|| format!("has no array `{name}`"))
}

fn not_whole(cause: zip::result::ZipError) -> String {
    format!("is not a whole .npz file: {cause}")
}
