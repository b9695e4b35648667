//! The reproduction's report.

use anyhow::Result;
use xlris_report::{Block, Page, Table};
use xlris_study::Study;

use super::paper::{PresetOption, Profile, name_of};
use crate::output::{BARS_NOTE, SNR_NOTE, command_line};

const CITATION: &str = "Liu, Pan et al., “Low-overhead Beam Training Scheme for Extremely \
                        Large-Scale RIS in Near-field”, arXiv 2211.15910.";
const CLAIMS_NOTE: &str = "Comparisons are paired differences on the same users. A claim holds if \
                           every 95% interval lies on its side, and fails if one lies wholly on \
                           the other. The weakest comparison is shown. With several training \
                           seeds its interval counts their variance too; with one it covers \
                           only the users.";

/// The report, as far as the figures have got.
pub(super) struct PaperReport {
    profile: Profile,
    preset: PresetOption,
    pub figures: Vec<Block>,
    pub pictures: Vec<Block>,
}

impl PaperReport {
    pub fn new(profile: Profile, preset: PresetOption) -> Self {
        Self { profile, preset, figures: Vec::new(), pictures: Vec::new() }
    }

    pub fn introduction(&self) -> String {
        let preset = match self.preset {
            PresetOption::PaperSpacings => {
                "The preset paper-spacings counts lengths in element spacings, as the paper's \
                 equation (8) does. It is the default because the paper's headline appears only \
                 here. Table I says metres: for that reading, add --preset paper-metres."
            }
            PresetOption::PaperMetres => {
                "The preset paper-metres counts lengths in metres, as the paper's Table I does. \
                 The paper's headline appears only with lengths in element spacings: for that \
                 reading, use --preset paper-spacings."
            }
        };
        let profile = match self.profile {
            Profile::Smoke => {
                "The smoke profile uses a toy surface and hardly trains, so its verdicts say \
                 nothing about the paper."
            }
            Profile::Quick => {
                "The quick profile has the paper's sizes, and trains for 14 epochs where the paper \
                 trains for 120."
            }
            Profile::Full => "The full profile trains by the paper's recipe.",
        };
        format!("{preset} {profile}")
    }

    /// The scenario that it shows is that of `study`.
    pub fn html(&self, study: &Study, claims: Table) -> Result<String> {
        let mut blocks = vec![
            Block::Text(CITATION.to_owned()),
            Block::Text(self.introduction()),
            heading("Claims"),
            Block::Text(CLAIMS_NOTE.to_owned()),
            Block::Cards(claims),
            heading("Figures"),
            Block::Text(format!("{SNR_NOTE} {BARS_NOTE}")),
        ];
        blocks.extend_from_slice(&self.figures);
        if !self.pictures.is_empty() {
            blocks.push(heading("Beams, and where the schemes lose"));
            blocks.extend_from_slice(&self.pictures);
        }
        blocks.extend([
            heading("What the paper leaves open, and how xlris decides it"),
            Block::List(include_str!("decisions.txt").lines().map(str::to_owned).collect()),
        ]);
        blocks.extend(scenario_blocks(study)?);
        blocks.extend([
            heading("The command"),
            Block::Code(format!("{}    # version {}", command_line(), env!("CARGO_PKG_VERSION"))),
        ]);
        let title = format!(
            "The paper, reproduced: {}, {} profile",
            name_of(self.preset),
            name_of(self.profile)
        );
        Ok(Page { title, blocks }.html()?)
    }
}

fn heading(text: &str) -> Block {
    Block::Heading(text.to_owned())
}

fn scenario_blocks(study: &Study) -> Result<[Block; 3]> {
    let conditions = &study.cases()[0].conditions;
    let mut tables = toml::Table::new();
    tables.insert("scenario".to_owned(), toml::Table::try_from(conditions.scenario())?.into());
    tables.insert("training".to_owned(), toml::Table::try_from(conditions.training())?.into());
    let users = format!(
        "{} test users, from seed {}. Each figure's whole study is the .toml file beside it.",
        conditions.trials(),
        conditions.seed()
    );
    Ok([heading("The scenario"), Block::Text(users), Block::Code(tables.to_string())])
}
