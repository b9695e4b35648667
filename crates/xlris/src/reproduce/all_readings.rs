//! `--readings`: which of the paper's claims depend on how it is read.

use std::sync::Arc;

use anyhow::Result;
use xlris_study::Study;

use super::claims::{self, Finished};
use super::page::ReadingsReport;
use super::paper::{COMPARED_FIGURES, PaperSettings};
use super::reading::READINGS;
use super::{GAINS_FILE, REPORT_FILE, Reproduction, tables};
use crate::output::draw;
use crate::progress::say;

const FOLDER: &str = "readings";
const READINGS_FILE: &str = "readings.csv";

impl Reproduction<'_> {
    pub fn all_readings(&mut self) -> Result<()> {
        let mut studies = Vec::new();
        let mut names = Vec::from([GAINS_FILE, READINGS_FILE, REPORT_FILE].map(str::to_owned));
        for reading in READINGS.iter() {
            let settings = self.options.settings.under(reading);
            studies.push((settings, settings.comparison(self.registry)?));
            names.push(study_file(settings));
        }
        let all: Vec<&Study> = studies.iter().map(|(_, study)| study).collect();
        self.forecast_time("The readings", &all)?;
        if let Some(stage) = self.options.until {
            return self.fill_cache(&all, stage);
        }

        let folder = self.open_folder(FOLDER, &names)?;
        let mut report = ReadingsReport::new(self.options.settings);
        let mut runs = Vec::new();
        let mut judged = Vec::new();
        for (settings, study) in &studies {
            let reading = settings.reading;
            eprintln!("Reading {}: {}", reading.name, reading.summary);
            let results = Arc::new(self.runner.run(study)?);
            let bayes = Arc::new(self.runner.run(&settings.bayes(self.registry)?)?);
            let finished = Finished::from(COMPARED_FIGURES.map(|own| (own, vec![results.clone()])));
            let mut claims = claims::judge(&finished);
            claims.retain(|claim| claim.seeds > 0);
            let drawing = draw(reading.name.clone(), &study.figures()[0], &results)?;
            report.add_reading(reading, &drawing, [&results, &bayes], &claims);
            runs.extend([(reading, results), (reading, bayes)]);
            judged.push((reading, claims));

            let gains = tables::gains(runs.iter().map(|(reading, results)| (*reading, &**results)));
            let files = [
                (study_file(*settings), study.resolved().into()),
                (GAINS_FILE.to_owned(), gains.csv()?),
                (READINGS_FILE.to_owned(), tables::readings(&judged).csv()?),
                (REPORT_FILE.to_owned(), report.html(&judged)?.into()),
            ];
            folder.write(None, &files)?;
        }
        let summary = tables::claims_by_reading(&judged);
        say(format!("{summary}\nOpen {}\n", self.report_path(FOLDER).display()))
    }
}

fn study_file(settings: PaperSettings) -> String {
    format!("{}.toml", settings.reading.name)
}
