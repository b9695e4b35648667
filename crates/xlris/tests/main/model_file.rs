//! Model files with metadata of one's choice. The targets in `fuzz/` share this file.

use std::collections::HashMap;

use safetensors::SafeTensors;

/// The weights of `model` under other metadata, with the checksum that a model's file must have.
pub fn with_metadata(model: &[u8], metadata: &str) -> Vec<u8> {
    let mut tensors = SafeTensors::deserialize(model).unwrap().tensors();
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(metadata.as_bytes());
    for (name, tensor) in &tensors {
        checksum.update(name.as_bytes());
        checksum.update(tensor.data());
    }
    let entries = HashMap::from([
        ("xlris".to_owned(), metadata.to_owned()),
        ("xlris_format".to_owned(), "model 1".to_owned()),
        ("xlris_crc32".to_owned(), format!("{:08x}", checksum.finalize())),
    ]);
    safetensors::serialize(tensors, Some(entries)).unwrap()
}
