//! `xlris run`.

mod caption;
mod page;
mod summary;

use std::path::Path;

use xlris_report::{Page, missing_letters};
use xlris_study::{FigureConfig, Record, RecordSink, Results, Runner, Study, USUAL_RECORDS};

use self::caption::caption;
use self::page::report;
use self::summary::RESULTS_FILE;
use crate::error::{Result, refuse_unless};

pub(crate) use self::summary::summary;
use crate::output::{Drawing, Folder, TrialsCsv, csv, draw, draw_track};

const STUDY_FILE: &str = "study.toml";
const TRAINING_FILE: &str = "training.csv";
const REPORT_FILE: &str = "report.html";
const TRIALS_FILE: &str = "trials.csv";

/// Runs a study, and writes its tables, figures and report into the folder `out`.
pub fn run_into(study: &Study, title: &str, runner: &mut Runner, out: &Path) -> Result<Results> {
    run_and_write(study, title, runner, out, None)
}

/// The same, and hands each user's record to `sink`, as [`Runner::run_recording`] does.
pub fn run_into_recording(
    study: &Study,
    title: &str,
    runner: &mut Runner,
    out: &Path,
    sink: &mut RecordSink,
) -> Result<Results> {
    run_and_write(study, title, runner, out, Some(sink))
}

fn run_and_write(
    study: &Study,
    title: &str,
    runner: &mut Runner,
    out: &Path,
    mut sink: Option<&mut RecordSink>,
) -> Result<Results> {
    refuse_unless!(
        !study.cases()[0].variants.is_empty(),
        "the study has no [[scheme]]: add one, such as kind = \"sweep\""
    );
    let figure_names: Vec<String> =
        (1..=study.figures().len()).map(|number| format!("figure{number}")).collect();
    let mut names: Vec<String> =
        figure_names.iter().flat_map(|name| Drawing::file_names(name)).collect();
    names.extend([STUDY_FILE, TRAINING_FILE, REPORT_FILE, RESULTS_FILE].map(str::to_owned));
    if study.writes_trials() {
        names.push(TRIALS_FILE.to_owned());
    }
    let folder = Folder::for_results(out, &names, study, title)?;

    // `trials.csv` grows in a file that is no part of the folder yet.
    let cannot_write = |cause| folder.cannot_write(cause);
    let trials = study.writes_trials().then(|| TrialsCsv::new(study, &folder));
    let mut trials = trials.transpose().map_err(cannot_write)?;
    let results = if trials.is_none() && sink.is_none() {
        runner.run(study)?
    } else {
        runner.run_recording(study, &mut |record: &Record| {
            if let Some(trials) = &mut trials {
                trials.add(record).map_err(cannot_write)?;
            }
            sink.as_mut().map_or(Ok(()), |sink| sink(record))
        })?
    };
    let trials = trials.map(TrialsCsv::finish).transpose().map_err(cannot_write)?;

    let mut files = Vec::new();
    let mut figures = Vec::new();
    for (name, figure) in figure_names.into_iter().zip(study.figures()) {
        let mut drawing = match figure.tracked_case() {
            Some(case) => draw_track(name, figure, &study.cases()[case].conditions, &results)?,
            None => draw(name, figure, &results)?,
        };
        drawing.caption = caption(figures.len() + 1, &drawing.caption, figure, &results);
        figures.push(drawing.block());
        files.extend(drawing.files()?);
    }
    let page = Page { title: title.to_owned(), blocks: report(study, &results, figures)? };
    files.extend([
        (STUDY_FILE.to_owned(), study.resolved().into()),
        (TRAINING_FILE.to_owned(), csv(&results.training_columns(), &results.training)?),
        (REPORT_FILE.to_owned(), page.html()?.into()),
        (RESULTS_FILE.to_owned(), csv(&results.columns(), &results.rows)?),
    ]);
    folder.write(trials.map(|file| (TRIALS_FILE, file)), &files)?;
    Ok(results)
}

/// A line that says so, if `trials.csv` is left out for its size.
pub(crate) fn trials_note(study: &Study) -> Option<String> {
    if study.writes_trials() || study.asks_for_trials().is_some() {
        return None;
    }
    Some(format!(
        "{TRIALS_FILE} would have {} lines, and past {USUAL_RECORDS} it is left out: ask for it \
         with `trials_csv = true` in [evaluation]\n",
        study.record_count()
    ))
}

/// A line for each recording, set of channels and codebook that a study has read.
pub(crate) fn files_read(study: &Study) -> String {
    let mut lines = Vec::new();
    for report in study.cases().iter().flat_map(|case| case.conditions.load_reports()) {
        let line = format!("{}\n", report.summary);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.concat()
}

/// What is amiss with a run's figures. Only a run tells which metrics its schemes give.
pub fn figure_warnings(study: &Study, results: &Results) -> Vec<String> {
    let mut warnings = Vec::new();
    for (number, figure) in (1..).zip(study.figures()) {
        let mut texts: Vec<String> = Vec::new();
        texts.extend(figure.curves(results).into_iter().map(|curve| curve.label));
        texts.extend(figure.panels(results).into_iter().map(|panel| panel.title));
        texts.extend(figure.tracks(results).into_iter().map(|(_, label, _)| label));
        if texts.is_empty() {
            let metrics = figure.metrics().join("` with `");
            let drawn =
                if metrics.is_empty() { "what it draws".into() } else { format!("`{metrics}`") };
            warnings.push(format!("figure{number} is empty: none of its schemes gives {drawn}"));
        }
        let FigureConfig { x_label, y_label, colour_label, .. } = &figure.config;
        texts.extend([x_label, y_label, colour_label].into_iter().flatten().cloned());
        texts.extend([figure.x.clone(), figure.y.clone()]);
        let missing = missing_letters(&texts.concat());
        if !missing.is_empty() {
            warnings.push(format!(
                "figure{number} cannot show {missing:?}, which its font, DejaVu Sans, lacks: take \
                 other letters for its labels and its schemes' names"
            ));
        }
    }
    warnings
}
