//! `xlris reproduce`: the paper's figures from ordinary study files, and a verdict on each claim.

mod claims;
mod page;
mod paper;
mod pictures;
mod verdict;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
pub(crate) use paper::FIGURES;
use xlris_study::{Job, Observer, Registry, Runner, Study, Timing};

use self::claims::Finished;
use self::page::PaperReport;
use self::paper::{PaperFigure, PaperSettings, name_of};
use crate::machine::Machine;
use crate::output::{Author, Drawing, Folder, draw};
use crate::progress::say;
use crate::time_forecast;

/// The pictures go with this figure, whose users they show.
const PICTURED_FIGURE: u8 = 7;
const CLAIMS_FILE: &str = "claims.csv";
const REPORT_FILE: &str = "report.html";

#[derive(Args)]
pub(crate) struct ReproduceOptions {
    #[command(flatten)]
    reading: PaperSettings,
    /// Trainings behind a claim whose margin is under 0.05; they come after the last figure
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=100))]
    seeds: u32,
    /// Only these figures, from 6 to 14
    #[arg(long, value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u8).range(6..=14))]
    figure: Vec<u8>,
    /// Results go into DIR/PRESET
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Stop once this is in the cache
    #[arg(long, value_enum)]
    until: Option<LastStage>,
    #[command(flatten)]
    machine: Machine,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LastStage {
    /// The labelled samples
    Dataset,
    /// The trained networks
    Training,
}

pub(crate) fn reproduce(
    options: &ReproduceOptions,
    registry: &Registry,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    let PaperSettings { profile, preset, .. } = options.reading;
    let figures = options.reading.figures(&options.figure, registry)?;
    let mut runner = options.machine.runner(observer)?.keeping_trials();
    let mut report = PaperReport::new(profile, preset);
    eprintln!("{}", report.introduction());
    if options.until != Some(LastStage::Dataset) {
        let studies: Vec<&Study> = figures.iter().map(|figure| &figure.study).collect();
        forecast_time("The figures", &studies, options, &runner, observer)?;
    }
    if let Some(stage) = options.until {
        for figure in &figures {
            let jobs = figure.study.jobs();
            match stage {
                LastStage::Dataset => {
                    jobs.iter().try_for_each(|job| runner.dataset(job).map(drop))?
                }
                LastStage::Training => runner.train(&jobs)?,
            }
        }
        return say(format!("The cache is {}\n", options.machine.cache.display()));
    }

    let out = options.out.join(name_of(preset));
    let series = format!("xlris {} {}", env!("CARGO_PKG_VERSION"), name_of(profile));
    let author = Author::in_series("reproduce", &series);
    let folder = Folder::open(&out, &file_names(&figures), author, &[])?;
    let mut finished = Finished::new();
    for PaperFigure { number, name, study } in &figures {
        eprintln!("Figure {number}");
        let results = runner.run(study)?;
        let mut drawing = draw((*name).to_owned(), &study.figures()[0], &results)?;
        drawing.caption = format!("Figure {number}. {}", drawing.caption);
        report.figures.push(drawing.block());
        let mut files = Vec::from_iter(drawing.files()?);
        files.push((format!("{name}.toml"), study.resolved().into()));
        if *number == PICTURED_FIGURE {
            for picture in pictures::draw(study, &results)? {
                report.pictures.push(picture.block());
                files.extend(picture.files()?);
            }
        }
        finished.insert(*number, vec![results]);

        // Each figure can be opened while the next is still training.
        files.extend(verdict_files(&report, study, &finished)?);
        folder.write(None, &files)?;
    }
    let mut repeats = Vec::new();
    for PaperFigure { number, .. } in &figures {
        if claims::has_close_claim(*number, &finished[number][0]) {
            // The figures themselves have seed 1.
            for seed in 2..=options.seeds {
                let study = options.reading.study(*number, Some(seed), registry)?;
                repeats.push((*number, seed, study));
            }
        }
    }
    let studies: Vec<&Study> = repeats.iter().map(|(_, _, study)| study).collect();
    forecast_time("The close claims", &studies, options, &runner, observer)?;
    for (number, seed, study) in &repeats {
        eprintln!("Figure {number} has a close claim: training seed {seed} of {}", options.seeds);
        let results = runner.run(study)?;
        finished.entry(*number).or_default().push(results);
        folder.write(None, &verdict_files(&report, &figures[0].study, &finished)?)?;
    }
    say(format!("{}\nOpen {}\n", claims::summary(&finished), out.join(REPORT_FILE).display()))
}

fn verdict_files(
    report: &PaperReport,
    study: &Study,
    finished: &Finished,
) -> Result<[(String, Vec<u8>); 2]> {
    let claims = claims::table(finished);
    Ok([
        (CLAIMS_FILE.to_owned(), claims.csv()?),
        (REPORT_FILE.to_owned(), report.html(study, claims)?.into()),
    ])
}

/// Says how long `studies` will take, if a network is still to be trained.
fn forecast_time(
    what: &str,
    studies: &[&Study],
    options: &ReproduceOptions,
    runner: &Runner,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    let mut jobs: Vec<Job> = studies.iter().flat_map(|study| study.jobs()).collect();
    jobs.retain(|job| !runner.is_trained(job));
    if jobs.is_empty() {
        return Ok(());
    }
    let threads = options.machine.threads();
    match Timing::sample(studies, observer.clone()) {
        Ok(timing) => {
            let mut seconds = timing.training_seconds(&jobs, threads);
            if options.until.is_none() {
                seconds += timing.scoring_seconds(threads);
            }
            eprintln!("{what} will take {}.", time_forecast::in_words(seconds, threads));
        }
        Err(cause) if observer.is_stopped() => return Err(cause.into()),
        Err(cause) => eprintln!("{what} will take an unknown time: {cause}."),
    }
    Ok(())
}

fn file_names(figures: &[PaperFigure]) -> Vec<String> {
    let mut names = vec![CLAIMS_FILE.to_owned(), REPORT_FILE.to_owned()];
    for figure in figures {
        names.extend(Drawing::file_names(figure.name));
        names.push(format!("{}.toml", figure.name));
        if figure.number == PICTURED_FIGURE {
            for picture in pictures::names(&figure.study) {
                names.extend(Drawing::file_names(&picture));
            }
        }
    }
    names
}
