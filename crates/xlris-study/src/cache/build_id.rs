//! What tells this program, on this machine, from any other that might compute other bits.

use std::hint::black_box;
use std::sync::LazyLock;

use findshlibs::{Avma, Segment, SharedLibrary, TargetSharedLibrary};
use xlris_base::{Complex32, Matrix};

use super::folder::digest;

/// A digest of the build and of its arithmetic, unless the linker has given the build no ID.
pub(crate) static BUILD_ID: LazyLock<Option<String>> = LazyLock::new(|| {
    let vectors = format!("{:?}", pulp::Arch::new());
    let samples = arithmetic_samples();
    Some(digest([&linker_id()?[..], vectors.as_bytes(), bytemuck::cast_slice(&samples)]))
});

/// The ID of the executable or the library that holds this code. It is read from memory, so it is
/// the Python package's and not Python's, and holds after an upgrade has replaced the file.
fn linker_id() -> Option<Vec<u8>> {
    let own_code = Avma(linker_id as *const () as usize);
    let mut id = None;
    TargetSharedLibrary::each(|library| {
        if library.segments().any(|segment| segment.contains_avma(library, own_code)) {
            id = library.id().map(|id| id.as_bytes().to_vec());
        }
    });
    id
}

/// Results that the build does not fix: those of the system's mathematical library, and of a matrix
/// product, whose blocks may follow the CPU's caches.
fn arithmetic_samples() -> Vec<f64> {
    const LENGTH: usize = 4096;
    let mut samples = Vec::new();
    let mut entries = Vec::new();
    for step in 1..=LENGTH {
        let x = black_box(step as f64 / 100.0);
        samples.extend([x.sin(), x.cos(), x.exp(), x.ln(), x.ln_1p(), x.log10()]);
        samples.extend([x.powf(0.3), x.atan2(3.0), x.hypot(3.0)]);
        let x = x as f32;
        let singles = [x.sin(), x.cos(), x.exp(), x.ln(), x.log10(), x.powf(0.3), x.atan2(3.0)];
        samples.extend(singles.map(f64::from));
        entries.extend([Complex32::cis(x); 4]);
    }
    let matrix = Matrix::new(LENGTH, entries);
    let product = matrix.times_transposed(&matrix);
    samples.extend(product.values().iter().map(|value| f64::from(value.re)));
    samples
}
