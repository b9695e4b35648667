//! The paper's figures as studies, under a profile and a preset.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum};
use toml::{Table, Value};
use xlris_schemes::learned::Device;
use xlris_study::{Registry, Study};

const FIRST_FIGURE: u8 = 6;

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
    /// The paper's recipe of up to 120 epochs, for a GPU or a night
    Full,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum PresetOption {
    /// Lengths in element spacings, as equation (8) has them
    PaperSpacings,
    /// Lengths in metres, as Table I has them
    PaperMetres,
}

/// What the command line lays over every figure's study.
#[derive(Args, Clone, Copy)]
pub(super) struct PaperSettings {
    /// How much work to do
    #[arg(long, value_enum, default_value = "quick")]
    pub profile: Profile,
    /// Which reading of the paper's lengths
    #[arg(long, value_enum, default_value = "paper-spacings")]
    pub preset: PresetOption,
    /// Where the networks train: cpu, cpu-f32, cpu-portable, or cuda in a build with `--features cuda`
    #[arg(long, default_value = "cpu", value_parser = device_named)]
    device: Device,
}

pub(super) struct PaperFigure {
    pub number: u8,
    /// Its files' name, without an extension.
    pub name: &'static str,
    pub study: Study,
}

/// A profile or a preset as it is typed.
pub(super) fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl PaperSettings {
    /// The figures with these `numbers`, or all if there are none.
    pub fn figures(self, numbers: &[u8], registry: &Registry) -> Result<Vec<PaperFigure>> {
        let mut figures = Vec::new();
        for (number, (name, _)) in (FIRST_FIGURE..).zip(FIGURES) {
            if numbers.is_empty() || numbers.contains(&number) {
                let study = self.study(number, None, registry)?;
                figures.push(PaperFigure { number, name, study });
            }
        }
        Ok(figures)
    }

    /// The study of a figure, whose networks may start from a seed of their own.
    pub fn study(
        self,
        number: u8,
        training_seed: Option<u32>,
        registry: &Registry,
    ) -> Result<Study> {
        let (name, text) = FIGURES[usize::from(number - FIRST_FIGURE)];
        let profiles: BTreeMap<String, Table> =
            toml::from_str(include_str!("../../studies/paper/profiles.toml"))?;
        let mut study: Table = text.parse()?;
        let mut options = format!(
            "scenario.preset = {}\ntraining.device = {}\n",
            Value::from(name_of(self.preset)),
            Value::try_from(self.device)?
        );
        options.extend(training_seed.map(|seed| format!("training.seed = {seed}")));
        overlay(&mut study, &profiles[&name_of(self.profile)]);
        overlay(&mut study, &options.parse()?);
        Ok(Study::parse(&toml::to_string(&study)?, Path::new(name), registry)?)
    }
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
