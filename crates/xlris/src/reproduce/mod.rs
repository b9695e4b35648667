//! `xlris reproduce`: the paper's figures from ordinary study files, and a verdict on each claim.

mod all_readings;
mod claims;
mod page;
mod paper;
mod pictures;
mod reading;
mod tables;
mod verdict;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
pub(crate) use paper::{FIGURES, reading_template};
pub(crate) use reading::READINGS;
use xlris_schemes::learned::Device;
use xlris_study::{Job, Observer, Registry, Runner, Study, Timing};

use self::claims::Finished;
use self::page::PaperReport;
use self::paper::{PaperFigure, PaperSettings, Profile};
use crate::machine::Machine;
use crate::output::{Author, Drawing, Folder, draw};
use crate::progress::say;
use crate::time_forecast;

/// The pictures and `bayes` go with this figure, whose users they share.
const HEADLINE_FIGURE: u8 = 7;
const FULL_SEEDS: u32 = 3;
const CLAIMS_FILE: &str = "claims.csv";
const GAINS_FILE: &str = "gains.csv";
const REPORT_FILE: &str = "report.html";

#[derive(Args)]
pub(crate) struct ReproduceOptions {
    #[command(flatten)]
    settings: PaperSettings,
    /// Judge the claims of figures 7 to 9 under every reading, into DIR/readings
    #[arg(long, conflicts_with_all = ["reading", "figure", "seeds"])]
    readings: bool,
    /// Trainings behind a claim whose margin is under 0.05; they come after the last figure
    /// [default: 1, or 3 with `--profile full`]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100))]
    seeds: Option<u32>,
    /// Only these figures, from 6 to 14, beside any that the folder already has
    #[arg(long, value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u8).range(6..=14))]
    figure: Vec<u8>,
    /// Results go into DIR/READING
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
    let runner = options.machine.runner(observer)?.keeping_trials();
    let mut work = Reproduction { options, registry, observer, runner };
    if options.readings { work.all_readings() } else { work.one_reading() }
}

/// What one command works with.
struct Reproduction<'a> {
    options: &'a ReproduceOptions,
    registry: &'a Registry,
    observer: &'a Arc<dyn Observer>,
    runner: Runner,
}

impl Reproduction<'_> {
    fn one_reading(&mut self) -> Result<()> {
        let settings = self.options.settings;
        let mut figures = settings.figures(self.registry)?;
        let named = &self.options.figure;
        figures.retain(|own| named.is_empty() || named.contains(&own.number) || self.is_drawn(own));
        let mut report = PaperReport::new(settings);
        eprintln!("{}", report.introduction());
        let studies: Vec<&Study> = figures.iter().map(|figure| &figure.study).collect();
        self.forecast_time("The figures", &studies)?;
        if let Some(stage) = self.options.until {
            return self.fill_cache(&studies, stage);
        }

        let folder = self.open_folder(&settings.reading.name, &file_names(&figures))?;
        let mut finished = Finished::new();
        for PaperFigure { number, name, study } in &figures {
            eprintln!("Figure {number}");
            let results = self.runner.run(study)?;
            let drawing = draw((*name).to_owned(), &study.figures()[0], &results)?;
            report.add_figure(*number, &drawing, &results);
            let mut files = Vec::from_iter(drawing.files()?);
            files.push((format!("{name}.toml"), study.resolved().into()));
            if *number == HEADLINE_FIGURE {
                let bayes = self.runner.run(&settings.bayes(self.registry)?)?;
                report.compare(&results, &bayes);
                files.push((
                    GAINS_FILE.to_owned(),
                    tables::gains([&results, &bayes].map(|own| (settings.reading, own))).csv()?,
                ));
                for picture in pictures::draw(study, &results)? {
                    report.pictures.push(picture.block());
                    files.extend(picture.files()?);
                }
            }
            finished.insert(*number, vec![Arc::new(results)]);

            // Each figure can be opened while the next is still training.
            files.extend(verdict_files(&report, study, &finished)?);
            folder.write(None, &files)?;
        }

        let repeats = self.repeats(&finished)?;
        let studies: Vec<&Study> = repeats.iter().map(|(_, study)| study).collect();
        self.forecast_time("The close claims", &studies)?;
        for (number, study) in &repeats {
            let each_seed = finished.entry(*number).or_default();
            eprintln!("Figure {number} has a close claim: training seed {}", each_seed.len() + 1);
            each_seed.push(Arc::new(self.runner.run(study)?));
            folder.write(None, &verdict_files(&report, &figures[0].study, &finished)?)?;
        }
        let summary = tables::summary(&claims::judge(&finished));
        say(format!("{summary}\nOpen {}\n", self.report_path(&settings.reading.name).display()))
    }

    /// Whether an earlier run has left this figure in the folder, so that the report can keep it.
    fn is_drawn(&self, figure: &PaperFigure) -> bool {
        let folder = self.options.out.join(&self.options.settings.reading.name);
        let stored = std::fs::read_to_string(folder.join(format!("{}.toml", figure.name)));
        stored.is_ok_and(|text| text == figure.study.resolved())
            && figure.study.jobs().iter().all(|job| self.runner.is_trained(job))
    }

    /// Each figure that has a close claim, once for each further training seed.
    fn repeats(&self, finished: &Finished) -> Result<Vec<(u8, Study)>> {
        let ReproduceOptions { settings, seeds, .. } = *self.options;
        let seeds = seeds.unwrap_or(if settings.profile == Profile::Full { FULL_SEEDS } else { 1 });
        let claims = claims::judge(finished);
        let mut repeats = Vec::new();
        for &number in finished.keys() {
            if claims.iter().any(|claim| claim.figure == number && claim.judgement.is_close()) {
                // The figures themselves have seed 1.
                for seed in 2..=seeds {
                    repeats.push((number, settings.figure(number, Some(seed), self.registry)?));
                }
            }
        }
        Ok(repeats)
    }

    fn fill_cache(&mut self, studies: &[&Study], stage: LastStage) -> Result<()> {
        for study in studies {
            let jobs = study.jobs();
            match stage {
                LastStage::Dataset => {
                    jobs.iter().try_for_each(|job| self.runner.dataset(job).map(drop))?
                }
                LastStage::Training => self.runner.train(&jobs)?,
            }
        }
        say(format!("The cache is {}\n", self.options.machine.cache.display()))
    }

    fn open_folder(&self, name: &str, files: &[String]) -> Result<Folder> {
        let author = Author::in_series("reproduce", &self.options.settings.series());
        Ok(Folder::open(&self.options.out.join(name), files, author, &[])?)
    }

    fn report_path(&self, folder: &str) -> PathBuf {
        self.options.out.join(folder).join(REPORT_FILE)
    }

    /// Says how long `studies` will take, if the CPU still has a network to train.
    fn forecast_time(&self, what: &str, studies: &[&Study]) -> Result<()> {
        let mut jobs: Vec<Job> = studies.iter().flat_map(|study| study.jobs()).collect();
        jobs.retain(|job| !self.runner.is_trained(job));
        let on_gpu = self.options.settings.device == Device::Cuda;
        if jobs.is_empty() || on_gpu || self.options.until == Some(LastStage::Dataset) {
            return Ok(());
        }
        let threads = self.options.machine.threads();
        match Timing::sample(studies, self.observer.clone()) {
            Ok(timing) => {
                let mut seconds = timing.training_seconds(&jobs, threads);
                if self.options.until.is_none() {
                    seconds += timing.scoring_seconds(threads);
                }
                eprintln!("{what} will take {}.", time_forecast::in_words(seconds, threads));
            }
            Err(cause) if self.observer.is_stopped() => return Err(cause.into()),
            Err(cause) => eprintln!("{what} will take an unknown time: {cause}."),
        }
        Ok(())
    }
}

fn verdict_files(
    report: &PaperReport,
    study: &Study,
    finished: &Finished,
) -> Result<[(String, Vec<u8>); 2]> {
    let claims = claims::judge(finished);
    Ok([
        (CLAIMS_FILE.to_owned(), tables::claims(&claims).csv()?),
        (REPORT_FILE.to_owned(), report.html(study, &claims)?.into()),
    ])
}

fn file_names(figures: &[PaperFigure]) -> Vec<String> {
    let mut names = vec![CLAIMS_FILE.to_owned(), REPORT_FILE.to_owned()];
    for figure in figures {
        names.extend(Drawing::file_names(figure.name));
        names.push(format!("{}.toml", figure.name));
        if figure.number == HEADLINE_FIGURE {
            names.push(GAINS_FILE.to_owned());
            for picture in pictures::names(&figure.study) {
                names.extend(Drawing::file_names(&picture));
            }
        }
    }
    names
}
