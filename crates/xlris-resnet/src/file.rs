//! Named tensors and their metadata in one safetensors file, with a version and a checksum.
//!
//! A model's `xlris_format` is `model 1`, and a checkpoint's is `checkpoint 1`. The metadata
//! `xlris` is JSON. `xlris_crc32` is the CRC-32, in hexadecimal, of that JSON and then of each
//! tensor's name and bytes, in the order of the names.

use std::collections::{BTreeMap, HashMap};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::metadata::Metadata;
use crate::{Error, Result};

const FORMAT_KEY: &str = "xlris_format";
const CHECKSUM_KEY: &str = "xlris_crc32";
const METADATA_KEY: &str = "xlris";
/// A safetensors file opens with the length of its JSON header, in this many bytes.
const LENGTH_BYTES: usize = 8;

struct StoredTensor {
    shape: Vec<usize>,
    values: Vec<f32>,
}

/// A file's tensors, by name.
#[derive(Default)]
pub(crate) struct Tensors(BTreeMap<String, StoredTensor>);

impl Tensors {
    pub fn insert(&mut self, name: String, shape: Vec<usize>, values: Vec<f32>) {
        self.0.insert(name, StoredTensor { shape, values });
    }

    /// Takes out a tensor that must have `shape`.
    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        match self.0.remove(name) {
            Some(tensor) if tensor.shape == shape => Ok(tensor.values),
            _ => Err(damaged(format!("it has no `{name}` of the shape {shape:?}"))),
        }
    }

    fn checksum(&self, metadata: &str) -> String {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(metadata.as_bytes());
        for (name, tensor) in &self.0 {
            hasher.update(name.as_bytes());
            hasher.update(bytemuck::cast_slice(&tensor.values));
        }
        format!("{:08x}", hasher.finalize())
    }
}

/// Equal contents give equal bytes.
pub(crate) fn encode(format: &str, metadata: &Metadata, tensors: &Tensors) -> Result<Vec<u8>> {
    let metadata = serde_json::to_string(metadata).map_err(damaged)?;
    let entries = HashMap::from([
        (FORMAT_KEY.to_owned(), format.to_owned()),
        (CHECKSUM_KEY.to_owned(), tensors.checksum(&metadata)),
        (METADATA_KEY.to_owned(), metadata),
    ]);
    let mut views = Vec::new();
    for (name, tensor) in &tensors.0 {
        let bytes = bytemuck::cast_slice(&tensor.values);
        let view = TensorView::new(Dtype::F32, tensor.shape.clone(), bytes).map_err(damaged)?;
        views.push((name, view));
    }
    let mut bytes = safetensors::serialize(views, Some(entries)).map_err(damaged)?;
    sort_header(&mut bytes)?;
    Ok(bytes)
}

/// safetensors writes the entries in a `HashMap`'s order, which changes from run to run.
fn sort_header(file: &mut [u8]) -> Result<()> {
    let (length, _) = SafeTensors::read_metadata(file).map_err(damaged)?;
    let header = &mut file[LENGTH_BYTES..][..length];
    let mut json: serde_json::Value = serde_json::from_slice(header).map_err(damaged)?;
    json.sort_all_objects();
    // It is the same text in another order, so it fills the same bytes.
    serde_json::to_writer(header, &json).map_err(damaged)
}

pub(crate) fn decode(format: &str, bytes: &[u8]) -> Result<(Metadata, Tensors)> {
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let entries = header.metadata().clone().unwrap_or_default();
    let entry = |key: &str| entries.get(key).ok_or_else(|| damaged(format!("it has no `{key}`")));
    let found = entry(FORMAT_KEY)?;
    if found != format {
        return Err(damaged(format!("its format is `{found}` and not `{format}`")));
    }

    let mut tensors = Tensors::default();
    for (name, view) in SafeTensors::deserialize(bytes).map_err(damaged)?.iter() {
        if view.dtype() != Dtype::F32 {
            return Err(damaged(format!("`{name}` is not f32")));
        }
        let (words, _) = view.data().as_chunks();
        let values = words.iter().map(|&word| f32::from_le_bytes(word)).collect();
        tensors.insert(name.to_owned(), view.shape().to_vec(), values);
    }
    let metadata = entry(METADATA_KEY)?;
    if *entry(CHECKSUM_KEY)? != tensors.checksum(metadata) {
        return Err(damaged("its checksum does not match"));
    }
    let metadata: Metadata = serde_json::from_str(metadata).map_err(damaged)?;
    metadata.design.check().map_err(damaged)?;
    Ok((metadata, tensors))
}

fn damaged(cause: impl ToString) -> Error {
    Error::Damaged(cause.to_string())
}
