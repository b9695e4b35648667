//! The `xlris` command.

/// Training frees and takes large buffers at every step, and this allocator keeps them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // xlris runs one network on each of its own threads, and candle's pool would spin beside them.
    // SAFETY: no other thread exists yet.
    #[expect(unsafe_code)]
    unsafe {
        std::env::set_var("CANDLE_NUM_THREADS", "1");
    }
    xlris::main(&xlris_study::Registry::default())
}
