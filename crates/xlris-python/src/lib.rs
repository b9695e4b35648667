//! The native half of the Python package. The Python half checks and shapes what crosses.

mod align;
mod arrays;
mod bridge;
mod calibrate;
mod document;
mod error;
mod found;
mod given;
mod link;
mod measure;
mod paths;
mod probes;
mod scheme;
mod search;
mod site;
mod study;
mod tables;

use pyo3::prelude::*;

#[pymodule]
fn _xlris(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("Error", module.py().get_type::<error::Error>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<link::PyLink>()?;
    module.add_class::<site::PySite>()?;
    module.add_class::<study::PyStudy>()
}
