//! Named tensors and a JSON note in one safetensors file, with a version and a checksum.

use std::collections::{BTreeMap, HashMap};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Each tensor's shape and values, by name.
pub(crate) type Tensors = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

pub(crate) fn encode(format: &str, note: &impl Serialize, tensors: &Tensors) -> Result<Vec<u8>> {
    let note = serde_json::to_string(note).map_err(damaged)?;
    let metadata = [
        ("xlris_format", format.to_owned()),
        ("xlris_crc32", checksum(&note, tensors)),
        ("xlris", note),
    ];
    let mut views = Vec::new();
    for (name, (shape, values)) in tensors {
        views.push((
            name,
            TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values))
                .map_err(damaged)?,
        ));
    }
    safetensors::serialize(
        views,
        Some(HashMap::from(metadata.map(|(key, value)| (key.to_owned(), value)))),
    )
    .map_err(damaged)
}

pub(crate) fn decode<T: DeserializeOwned>(format: &str, bytes: &[u8]) -> Result<(T, Tensors)> {
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let entry = |key: &str| {
        header
            .metadata()
            .as_ref()
            .and_then(|entries| entries.get(key))
            .ok_or_else(|| damaged(format!("it has no `{key}`")))
    };
    if entry("xlris_format")? != format {
        return Err(damaged(format!(
            "its format is `{}` and not `{format}`",
            entry("xlris_format")?
        )));
    }
    let mut tensors = Tensors::new();
    for (name, view) in SafeTensors::deserialize(bytes).map_err(damaged)?.iter() {
        if view.dtype() != Dtype::F32 {
            return Err(damaged(format!("`{name}` is not f32")));
        }
        let values =
            view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        tensors.insert(name.to_owned(), (view.shape().to_vec(), values));
    }
    if *entry("xlris_crc32")? != checksum(entry("xlris")?, &tensors) {
        return Err(damaged("its checksum does not match"));
    }
    Ok((serde_json::from_str(entry("xlris")?).map_err(damaged)?, tensors))
}

/// Takes out a tensor that must hold `count` values.
pub(crate) fn take(tensors: &mut Tensors, name: &str, count: usize) -> Result<Vec<f32>> {
    let values =
        tensors.remove(name).map(|(_, values)| values).filter(|values| values.len() == count);
    values.ok_or_else(|| damaged(format!("it has no `{name}` of {count} values")))
}

fn checksum(note: &str, tensors: &Tensors) -> String {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(note.as_bytes());
    for (name, (_, values)) in tensors {
        hasher.update(name.as_bytes());
        hasher.update(bytemuck::cast_slice(values));
    }
    format!("{:08x}", hasher.finalize())
}

fn damaged(cause: impl ToString) -> Error {
    Error::Damaged(cause.to_string())
}
