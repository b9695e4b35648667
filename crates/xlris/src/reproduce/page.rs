//! The reproduction's reports: of one reading, and of them all.

use anyhow::Result;
use xlris_report::{Block, Cell, Page, Table};
use xlris_study::{Metric, Results, Study};

use super::claims::JudgedClaim;
use super::paper::{PaperSettings, Profile};
use super::reading::{PaperReading, READINGS};
use super::tables::{ByReading, claims_by_reading};
use super::verdict::{ClaimVerdict, SchemeRows};
use crate::output::{BARS_NOTE, Drawing, command_line, snr_note};

const CITATION: &str = "The paper is Liu, Pan et al., “Low-overhead Beam Training Scheme for \
    Extremely Large-Scale RIS in Near-field”, arXiv 2211.15910.";
const METHOD: &str = "Comparisons are paired differences on the same users. A claim holds if every \
    95% interval lies on its side, and fails if one lies wholly on the other. The weakest \
    comparison is shown, with rates in bit/s/Hz. With several training seeds its interval counts \
    their variance too; with one it covers only the users.";

/// The report of one reading, as far as the figures have got.
pub(super) struct PaperReport {
    settings: PaperSettings,
    figures: Vec<(u8, Block)>,
    snr_note: &'static str,
    beside_bayes: String,
    pub pictures: Vec<Block>,
}

impl PaperReport {
    pub fn new(settings: PaperSettings) -> Self {
        let beside_bayes = String::new();
        Self { settings, figures: Vec::new(), snr_note: "", beside_bayes, pictures: Vec::new() }
    }

    pub fn introduction(&self) -> String {
        let reading = self.settings.reading;
        let is_default = reading.name == READINGS[0].name;
        let choice = if is_default { " The sources support this reading best." } else { "" };
        format!(
            "{} {}{choice} The option --readings compares it with the others.",
            training_in_words(self.settings),
            reading.in_words()
        )
    }

    pub fn add_figure(&mut self, number: u8, drawing: &Drawing, results: &Results) {
        self.figures.push((number, drawing.block()));
        self.snr_note = snr_note(results);
    }

    pub fn compare(&mut self, paper: &Results, bayes: &Results) {
        self.beside_bayes = beside_bayes([paper, bayes]);
    }

    /// The scenario that it shows is that of `study`.
    pub fn html(&self, study: &Study, claims: &[JudgedClaim]) -> Result<String> {
        let mut blocks = vec![
            Block::Text(format!("{} {}", what_holds(claims), self.beside_bayes)),
            Block::Text(format!("{} {CITATION}", self.introduction())),
        ];
        for (number, figure) in &self.figures {
            blocks.extend([heading(format!("Figure {number}")), figure.clone()]);
            blocks.extend(verdicts(claims.iter().filter(|claim| claim.figure == *number)));
        }
        if !self.pictures.is_empty() {
            blocks.push(heading("Beams, and where the schemes lose"));
            blocks.extend_from_slice(&self.pictures);
        }
        blocks.extend([
            heading("How the claims are judged"),
            Block::Text(format!("{METHOD} {} {BARS_NOTE}", self.snr_note)),
        ]);
        blocks.extend(scenario_blocks(study)?);
        let title =
            format!("The paper, reproduced under the reading “{}”", self.settings.reading.name);
        page(title, blocks)
    }
}

/// The report of `--readings`, as far as they have got.
pub(super) struct ReadingsReport {
    settings: PaperSettings,
    sections: Vec<Block>,
}

impl ReadingsReport {
    pub fn new(settings: PaperSettings) -> Self {
        Self { settings, sections: Vec::new() }
    }

    /// `results` are those of the paper's schemes, and of `bayes`.
    pub fn add_reading(
        &mut self,
        reading: &PaperReading,
        gains: &Drawing,
        results: [&Results; 2],
        claims: &[JudgedClaim],
    ) {
        let caption =
            format!("The paper's figure 7, with its baselines too. {}", snr_note(results[0]));
        self.sections.extend([
            heading(&reading.name),
            Block::Text(format!("{} {}", reading.in_words(), beside_bayes(results))),
            Block::figure(&gains.svg, caption),
        ]);
        self.sections.extend(verdicts(claims.iter()));
    }

    pub fn html(&self, readings: &ByReading) -> Result<String> {
        let claims = &readings[0].1;
        let always = |verdict| {
            let has_it = |number: usize| {
                readings.iter().all(|(_, own)| own[number].judgement.verdict == verdict)
            };
            (0..claims.len()).filter(|&number| has_it(number)).count()
        };
        let lead = format!(
            "The paper makes {} claims about its figures 7 to 9. Of those, {} hold and {} fail under \
             every reading below. Any others depend on the reading.",
            claims.len(),
            always(ClaimVerdict::Holds),
            always(ClaimVerdict::Fails)
        );
        let mut blocks = vec![
            Block::Text(lead),
            Block::Cards(claims_by_reading(readings)),
            Block::Text(format!("{CITATION} {} {METHOD}", training_in_words(self.settings))),
            Block::Text(
                "Each reading's study is the .toml file of its name beside this page.".into(),
            ),
        ];
        blocks.extend_from_slice(&self.sections);
        page("The paper, under each reading".to_owned(), blocks)
    }
}

fn page(title: String, mut blocks: Vec<Block>) -> Result<String> {
    blocks.extend([
        heading("What else the paper leaves open, and how xlris decides it"),
        Block::List(include_str!("decisions.txt").lines().map(str::to_owned).collect()),
        heading("The command"),
        Block::Code(format!("{}    # version {}", command_line(), env!("CARGO_PKG_VERSION"))),
    ]);
    Ok(Page { title, blocks }.html()?)
}

fn heading(text: impl Into<String>) -> Block {
    Block::Heading(text.into())
}

fn training_in_words(settings: PaperSettings) -> String {
    let profile = match settings.profile {
        Profile::Smoke => {
            "The smoke profile uses a toy surface and hardly trains, so its verdicts say nothing \
             about the paper."
        }
        Profile::Quick => {
            "The quick profile has the paper's sizes, and trains for 14 epochs where the paper \
             trains for 120."
        }
        Profile::Full => "The full profile trains by the paper's schedule.",
    };
    match settings.batch {
        Some(batch) => format!("{profile} A batch has {batch} samples."),
        None => profile.to_owned(),
    }
}

fn what_holds(claims: &[JudgedClaim]) -> String {
    let with = |verdict| {
        claims.iter().filter(move |claim| claim.seeds > 0 && claim.judgement.verdict == verdict)
    };
    let mut words = format!(
        "Of the paper's {} claims, this run confirms {}, contradicts {}, and cannot decide {}.",
        claims.len(),
        with(ClaimVerdict::Holds).count(),
        with(ClaimVerdict::Fails).count(),
        with(ClaimVerdict::Inconclusive).count()
    );
    if claims.iter().any(|claim| claim.seeds == 0) {
        words += " The figures of the others have not been run.";
    }
    let holding: Vec<String> =
        with(ClaimVerdict::Holds).map(|own| format!("“{}”", own.text)).collect();
    if !holding.is_empty() {
        words += &format!(" It confirms {}.", holding.join("; "));
    }
    words
}

fn beside_bayes([paper, bayes]: [&Results; 2]) -> String {
    let snr_db = bayes.rows[0].number("snr_db").expect("its study has an SNR");
    let score = |scheme, results| {
        let mean = |metric| SchemeRows::of(scheme).at_snr(snr_db).per_user(results, metric).mean();
        format!("{:.2} from {:.0} pilots", mean(Metric::Gain), mean(Metric::Pilots))
    };
    format!(
        "At {snr_db} dB the paper's best scheme, improved PNBT, has a gain of {}, and the exhaustive \
         sweep {}. On the same users and codewords, xlris's own search, bayes, has {}. It needs \
         feedback after each pilot, and no training.",
        score("improved-pnbt", paper),
        score("sweep", paper),
        score("bayes", bayes)
    )
}

fn verdicts<'a>(claims: impl Iterator<Item = &'a JudgedClaim>) -> Option<Block> {
    let mut rows = Vec::new();
    for JudgedClaim { text, criterion, seeds, judgement, .. } in claims {
        let mut measured = judgement.measured.clone();
        if *seeds > 1 {
            measured += &format!(" This is over {seeds} training seeds.");
        } else if judgement.is_close() {
            measured += " This is close, and rests on one training seed.";
        }
        rows.push([text, judgement.verdict.name(), &measured, criterion].map(Cell::text).into());
    }
    let table = Table::new(&["claim", "verdict", "measured", "criterion"], rows);
    (!table.rows.is_empty()).then_some(Block::Cards(table))
}

fn scenario_blocks(study: &Study) -> Result<[Block; 3]> {
    let conditions = &study.cases()[0].conditions;
    let mut tables: toml::Table = study.resolved().parse()?;
    tables.retain(|name, _| ["scenario", "training"].contains(&name));
    let users = format!(
        "There are {} test users, from seed {}. Each figure's whole study is the .toml file beside it.",
        conditions.trials(),
        conditions.seed()
    );
    Ok([heading("The scenario"), Block::Text(users), Block::Code(tables.to_string())])
}
