//! What the user sees while work goes on.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use xlris_study::Observer;

const BAR_STEPS: f64 = 1e6;
/// Off a terminal, a long stage prints a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(20);

/// Prints to standard output. A reader that has seen enough, as `head` has, is no error.
pub(crate) fn say(text: impl std::fmt::Display) -> anyhow::Result<()> {
    match write!(std::io::stdout(), "{text}").and_then(|()| std::io::stdout().flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}

/// A bar on a terminal, and plain lines elsewhere, on standard error.
#[derive(Default)]
pub(crate) struct Progress {
    stage: Mutex<Option<Stage>>,
    is_stopped: AtomicBool,
}

struct Stage {
    title: String,
    bar: ProgressBar,
    share: f64,
    last_line: Instant,
}

impl Progress {
    /// The first Ctrl-C stops the work at its next step, and the second at once.
    pub fn with_interrupts() -> Arc<Self> {
        let progress = Arc::new(Self::default());
        let interrupted = progress.clone();
        // Without the handler a signal still ends the process, which the cache survives.
        let _ = ctrlc::set_handler(move || {
            if interrupted.is_stopped.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
        progress
    }

    fn stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Progress {
    fn begin(&self, title: &str) {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left")
            .expect("the template is valid");
        let bar =
            ProgressBar::new(BAR_STEPS as u64).with_style(style).with_message(title.to_owned());
        bar.tick();
        *self.stage() =
            Some(Stage { title: title.to_owned(), bar, share: 0.0, last_line: Instant::now() });
    }

    fn advance(&self, share: f64) {
        let Some(stage) = &mut *self.stage() else { return };
        stage.share += share;
        stage.bar.set_position((stage.share * BAR_STEPS) as u64);
        if !std::io::stderr().is_terminal() && stage.last_line.elapsed() > LINE_INTERVAL {
            stage.last_line = Instant::now();
            eprintln!(
                "{}: {:.0}%, {} left",
                stage.title,
                100.0 * stage.share,
                HumanDuration(stage.bar.eta())
            );
        }
    }

    fn end(&self) {
        let Some(Stage { title, bar, share, .. }) = self.stage().take() else { return };
        bar.finish_and_clear();
        if share > 0.999 {
            eprintln!("{title}: done in {:.1} s", bar.elapsed().as_secs_f64());
        }
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}
