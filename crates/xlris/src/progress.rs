//! What the user sees while work goes on.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use xlris_study::Observer;

use crate::interrupts;

const BAR_STEPS: f64 = 1e6;
/// A stage's shares add up to 1 only to within their rounding.
const WHOLE_SHARE: f64 = 0.999;
/// Off a terminal, a long stage prints a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(20);

/// Prints to standard output. A reader that has seen enough, as `head` has, is no error.
pub(crate) fn say(text: impl Display) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}

/// Prints a line to standard error. Unlike `eprintln!` it survives a terminal that has closed.
pub(crate) fn remark(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// A bar on a terminal, and plain lines elsewhere, on standard error.
#[derive(Default)]
pub(crate) struct Progress {
    stage: Mutex<Option<ProgressStage>>,
}

struct ProgressStage {
    bar: ProgressBar,
    share: f64,
    last_line: Instant,
}

impl Progress {
    /// An observer that Ctrl-C stops.
    pub fn with_interrupts() -> Arc<Self> {
        interrupts::handle();
        Arc::default()
    }

    fn stage(&self) -> MutexGuard<'_, Option<ProgressStage>> {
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
        *self.stage() = Some(ProgressStage { bar, share: 0.0, last_line: Instant::now() });
    }

    fn advance(&self, share: f64) {
        let Some(stage) = &mut *self.stage() else { return };
        stage.share += share;
        stage.bar.set_position((stage.share * BAR_STEPS) as u64);
        if stage.last_line.elapsed() > LINE_INTERVAL && !std::io::stderr().is_terminal() {
            stage.last_line = Instant::now();
            let left = HumanDuration(stage.bar.eta());
            remark(format!("{}: {:.0}%, {left} left", stage.bar.message(), 100.0 * stage.share));
        }
    }

    fn end(&self) {
        let Some(ProgressStage { bar, share, .. }) = self.stage().take() else { return };
        bar.finish_and_clear();
        if share > WHOLE_SHARE {
            remark(format!("{}: done in {:.1} s", bar.message(), bar.elapsed().as_secs_f64()));
        }
    }

    fn remark(&self, line: &str) {
        remark(line);
    }

    fn is_stopped(&self) -> bool {
        interrupts::is_stopped()
    }
}
