//! The `xlris` command.

/// Under the feature `allocator`, the library sets it.
#[cfg(not(feature = "allocator"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // On `cpu-portable`, candle's spinning threads would crowd out ours. It takes no other setting.
    const CANDLE_THREADS: &str = "CANDLE_NUM_THREADS";
    if std::env::var_os(CANDLE_THREADS).is_none() {
        // SAFETY: no other thread exists yet.
        #[expect(unsafe_code)]
        unsafe {
            std::env::set_var(CANDLE_THREADS, "1");
        }
    }
    xlris::main(&xlris_study::Registry::default())
}
