//! The `xlris` command.

/// Under the feature `allocator`, the library sets it.
#[cfg(not(feature = "allocator"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    xlris::main(&xlris_study::Registry::default())
}
