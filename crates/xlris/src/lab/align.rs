//! `xlris align`.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use xlris_live::{AlignConfig, Cause, MOST_CHECKS, Tracking};
use xlris_study::{Observer, Study};

use super::driver::DriverOptions;
use super::track::{TrackOptions, follow};
use super::{beam_file, report};
use crate::machine::Machine;
use crate::output::guard_inputs;
use crate::progress::say;
use crate::selection::named_variant;

#[derive(Args)]
pub(crate) struct AlignOptions {
    /// The study file
    pub study: PathBuf,
    /// The scheme's name in the study, if it has several
    #[arg(long, value_name = "NAME")]
    scheme: Option<String>,
    /// The file for the beam
    #[arg(long, value_name = "BEAM.csv")]
    out: PathBuf,
    /// Start from an earlier beam, for a user who has moved a little
    #[arg(long, value_name = "BEAM.csv")]
    previous: Option<PathBuf>,
    /// The most readings that check the beam after the search; it stops once the beam is out of
    /// doubt
    #[arg(long, value_name = "N", default_value_t = MOST_CHECKS, value_parser = check_count())]
    max_checks: usize,
    /// Check with random beams even if the scheme sends only codewords, to measure the whole loss
    #[arg(long)]
    free_checks: bool,
    /// Print the verdict as one JSON object, and with --track one more for each step
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub tracking: TrackOptions,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    driver: DriverOptions,
}

fn check_count() -> RangedU64ValueParser<usize> {
    let (least, most) = AlignConfig::CHECKS.into_inner();
    RangedU64ValueParser::new().range(least as u64..=most as u64)
}

pub(crate) fn align(
    study: &Study,
    options: &AlignOptions,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    let case = study.only_case()?;
    let variant = named_variant(case, options.scheme.as_deref(), "--scheme")?;
    let has_geometry = case.conditions.scenario().is_some();
    guard_inputs(&options.out, study.inputs())?;
    beam_file::check_replaceable(&options.out, has_geometry)?;

    let (experiment, scheme) =
        options.machine.runner(observer)?.on_real_surface().scheme(case, variant)?;
    let site = experiment.site();
    let scheme = scheme.context(
        "the oracle needs the true channel, which a real surface does not tell: pick another \
         scheme",
    )?;
    let previous = options.previous.as_ref().map(|path| beam_file::read(path, site)).transpose()?;
    ensure!(
        previous.is_none() || scheme.uses_previous(),
        "the scheme `{}` cannot start from a previous beam: leave out --previous, or use bayes",
        variant.name
    );

    let log_path = options.driver.log_path(&options.out);
    let kept = format!("no beam was written; the readings so far are in {}", log_path.display());
    let mut driver = options.driver.start(site, &options.out, study.inputs(), observer)?;
    let mut config = AlignConfig::default();
    config.seed = case.conditions.seed();
    config.previous = previous;
    config.max_checks = options.max_checks;
    config.free_checks = options.free_checks;
    let failed = |cause: &dyn fmt::Display| anyhow!("{cause}\n{kept}");
    let aligned = if options.tracking.track {
        Tracking::start(scheme.as_ref(), site, &mut driver, &config)
            .map(|(tracking, verdict)| (Some(tracking), verdict))
    } else {
        xlris_live::align(scheme.as_ref(), site, &mut driver, &config)
            .map(|verdict| (None, verdict))
    };
    let (tracking, verdict) = aligned.map_err(|cause| failed(&cause))?;
    let report = if options.json { report::json } else { report::text };
    let report = report(&verdict, driver.answers_dbm(), &options.out, &log_path);
    let beam = match verdict.beam {
        Ok(beam) => beam,
        Err(cause) => {
            driver.finish().map_err(|cause| failed(&cause))?;
            say(report)?;
            return Err(Untrusted::Refused { cause, out: options.out.clone() }.into());
        }
    };
    let Some(tracking) = tracking else {
        driver.apply(&beam).map_err(|cause| failed(&cause))?;
        beam_file::write(&options.out, site, &beam)?;
        return say(report);
    };

    beam_file::write(&options.out, site, &beam)?;
    say(report)?;
    let pace = options.tracking.pace(case, variant);
    let keep = |beam: &_| beam_file::write(&options.out, site, beam);
    let ending = follow(tracking, driver, beam, pace, options.json, keep);
    let lost_steps = ending.map_err(|cause| {
        anyhow!("{cause:#}\nthe last trusted beam is in {}", options.out.display())
    })?;
    ensure!(lost_steps == 0, Untrusted::Lost { lost_steps, out: options.out.clone() });
    Ok(())
}

/// An alignment that ran to its end, and has no beam to trust there.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Untrusted {
    #[error(
        "no beam is trusted. Likely cause: {cause}\nNothing was applied or written, and the surface \
         was left at the last probe.{}",
        if out.exists() { format!(" {} is from an earlier run.", out.display()) } else { String::new() }
    )]
    Refused { cause: Cause, out: PathBuf },
    #[error(
        "tracking ended while the receiver was lost (steps since the last trusted one: {lost_steps}). \
         The beam of that step was applied, and is in {}.",
        out.display()
    )]
    Lost { lost_steps: usize, out: PathBuf },
}

impl Untrusted {
    pub const EXIT_STATUS: u8 = 3;
}
