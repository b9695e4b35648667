//! The paper's figures as studies, under a profile and a reading.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
use toml::{Table, Value};
use xlris_schemes::learned::Device;
use xlris_study::{Registry, Study};

use super::reading::{PaperReading, READINGS};

const FIRST_FIGURE: u8 = 6;
/// The figures that compare the schemes, and so depend most on the reading.
pub(super) const COMPARED_FIGURES: [u8; 3] = [7, 8, 9];

/// The name and the study of each figure, in order.
pub(crate) const FIGURES: [(&str, &str); 9] = [
    ("fig06", include_str!("../../studies/paper/fig06.toml")),
    ("fig07", include_str!("../../studies/paper/fig07.toml")),
    ("fig08", include_str!("../../studies/paper/fig08.toml")),
    ("fig09", include_str!("../../studies/paper/fig09.toml")),
    ("fig10", include_str!("../../studies/paper/fig10.toml")),
    ("fig11", include_str!("../../studies/paper/fig11.toml")),
    ("fig12", include_str!("../../studies/paper/fig12.toml")),
    ("fig13", include_str!("../../studies/paper/fig13.toml")),
    ("fig14", include_str!("../../studies/paper/fig14.toml")),
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Profile {
    /// A small surface and grid, to check that everything runs
    Smoke,
    /// The paper's sizes with 14 epochs, for a laptop
    Quick,
    /// The paper's recipe of up to 120 epochs, which takes hours on two cores
    Full,
}

/// What the command line lays over every figure's study.
#[derive(Args, Clone, Copy)]
pub(super) struct PaperSettings {
    /// How much work to do
    #[arg(long, value_enum, default_value = "quick")]
    pub profile: Profile,
    /// How to read what the paper leaves open
    #[arg(long, visible_alias = "preset", value_name = "NAME", value_parser = PaperReading::parser())]
    #[arg(default_value = READINGS[0].name.as_str())]
    pub reading: &'static PaperReading,
    /// The samples of a training step; 9 gives the paper's 2,000 batches an epoch [default: 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..=65_536))]
    pub batch: Option<u32>,
    /// Where the networks train: cpu, cpu-f32, or cuda for an NVIDIA GPU
    #[arg(long, default_value = "cpu", value_parser = device_named)]
    pub device: Device,
}

pub(super) struct PaperFigure {
    pub number: u8,
    /// Its files' name, without an extension.
    pub name: &'static str,
    pub study: Study,
}

impl Profile {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

impl PaperSettings {
    pub fn under(self, reading: &'static PaperReading) -> Self {
        Self { reading, ..self }
    }

    pub fn figures(self, registry: &Registry) -> Result<Vec<PaperFigure>> {
        let mut figures = Vec::new();
        for (number, (name, _)) in (FIRST_FIGURE..).zip(FIGURES) {
            figures.push(PaperFigure { number, name, study: self.figure(number, None, registry)? });
        }
        Ok(figures)
    }

    /// The study of a figure, whose networks may start from a seed of their own.
    pub fn figure(self, number: u8, seed: Option<u32>, registry: &Registry) -> Result<Study> {
        let mut study = figure_table(number)?;
        if let Some(seed) = seed {
            overlay(&mut study, &format!("training.seed = {seed}").parse()?);
        }
        self.checked(study, registry)
    }

    /// One study for all the [`COMPARED_FIGURES`].
    pub fn comparison(self, registry: &Registry) -> Result<Study> {
        self.checked(comparison_table()?, registry)
    }

    /// xlris's own search, on the users of the figures.
    pub fn bayes(self, registry: &Registry) -> Result<Study> {
        self.checked(include_str!("../../studies/paper/bayes.toml").parse()?, registry)
    }

    /// What the files of one run have in common.
    pub fn series(self) -> String {
        format!("xlris {} {} {:?}", env!("CARGO_PKG_VERSION"), self.profile.name(), self.batch)
    }

    fn checked(self, study: Table, registry: &Registry) -> Result<Study> {
        Ok(Study::parse(&self.text(study)?, Path::new(&self.reading.name), registry)?)
    }

    fn text(self, mut study: Table) -> Result<String> {
        let profiles: BTreeMap<String, Table> =
            toml::from_str(include_str!("../../studies/paper/profiles.toml"))?;
        let mut options = format!("training.device = {}\n", Value::try_from(self.device)?);
        options.extend(self.batch.map(|batch| format!("training.batch = {batch}")));
        overlay(&mut study, &self.reading.study);
        overlay(&mut study, &profiles[&self.profile.name()]);
        overlay(&mut study, &options.parse()?);
        Ok(toml::to_string(&study)?)
    }
}

/// The study that `--readings` runs for a reading.
pub(crate) fn reading_template(reading: &'static PaperReading) -> Result<String> {
    let settings =
        PaperSettings { profile: Profile::Quick, reading, batch: None, device: Device::Cpu };
    let study = settings.text(comparison_table()?)?;
    Ok(format!("# The paper's figures 7 to 9, with {}.\n{study}", reading.summary))
}

fn figure_table(number: u8) -> Result<Table> {
    Ok(FIGURES[usize::from(number - FIRST_FIGURE)].1.parse()?)
}

/// Figure 8 has every scheme of the other two.
fn comparison_table() -> Result<Table> {
    let mut figures = Vec::new();
    for number in COMPARED_FIGURES {
        figures.push(figure_table(number)?["figure"][0].clone());
    }
    figures[0]["title"] = "Gain of the paper's schemes and of its baselines.".into();
    let mut study = figure_table(8)?;
    study.insert("figure".to_owned(), figures.into());
    Ok(study)
}

/// Puts the values of `top` into `base`, table by table.
fn overlay(base: &mut Table, top: &Table) {
    for (key, value) in top {
        if let (Some(Value::Table(inner)), Value::Table(value)) = (base.get_mut(key), value) {
            overlay(inner, value);
        } else {
            base.insert(key.clone(), value.clone());
        }
    }
}

fn device_named(name: &str) -> Result<Device, toml::de::Error> {
    toml::Value::from(name).try_into()
}
