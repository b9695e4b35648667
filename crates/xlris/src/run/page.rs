//! What a run's `report.html` holds.

use xlris_report::Block;
use xlris_study::{Experiment, Metric, Results, Row, Study, Variant};

use super::summary::{RESULTS_FILE, has_metric, has_snr, rest_note, short_table, shows_gain};
use crate::error::Result;
use crate::output::{BARS_NOTE, command_line, site_plan, snr_note};

const SCORE_NOTE: &str = "Efficiency is the power that a scheme's beam delivers, as a share of the \
    most that any beam of this hardware could deliver. gap_db is the same as a loss in dB.";
const GAIN_NOTE: &str = "Gain is measured against the best codeword, and so reads 1 however poor \
    the codebook is.";
const LINK_NOTE: &str = "The link budget sets the noise: a user's SNR is its received power less \
    noise_dbm, with the surface's gain and the path loss in it.";
const SOURCES_NOTE: &str = "The built-in schemes are xlris's own code, written after these sources. \
    The manual's page on schemes says how far each was checked against its source, and where it \
    departs. CITATION.cff in xlris's repository says how to cite xlris.";

/// A longer table is of no use on a page, and slows a browser.
const REPORT_ROWS: usize = 2000;

pub(super) fn report(study: &Study, results: &Results, figures: Vec<Block>) -> Result<Vec<Block>> {
    let mut blocks = figures;
    blocks.push(Block::Heading("What is measured".to_owned()));
    blocks.push(Block::Text(notes(study, results)));

    let shown: Vec<&Row> = results.rows.iter().take(REPORT_ROWS).collect();
    blocks.push(Block::Heading("Results".to_owned()));
    blocks.push(Block::Table(short_table(study.figures(), results, &shown)));
    blocks.extend(rest_note(results, shown.len()).map(Block::Text));
    blocks.extend(site_section(study)?);
    blocks.extend(sources_section(study));

    let version = env!("CARGO_PKG_VERSION");
    blocks.extend([
        Block::Heading("The study".to_owned()),
        Block::Text(format!(
            "Made by xlris {version}. Every metric and interval is in {RESULTS_FILE}."
        )),
        Block::Code(command_line()),
        Block::Code(study.resolved().to_owned()),
    ]);
    Ok(blocks)
}

/// What a reader must know of the measures that these results have.
fn notes(study: &Study, results: &Results) -> String {
    let mut notes = vec![SCORE_NOTE];
    if shows_gain(study.figures(), results) {
        notes.push(GAIN_NOTE);
    }
    if has_snr(results) {
        notes.push(snr_note(results));
    }
    if has_metric(results, Metric::ReceivedDbm) {
        notes.push(LINK_NOTE);
    }
    if study.figures().iter().any(|figure| figure.config.intervals != Some(false)) {
        notes.push(BARS_NOTE);
    }
    notes.join(" ")
}

/// The publications behind the study's schemes.
fn sources_section(study: &Study) -> Vec<Block> {
    let mut lines = Vec::new();
    for Variant { name, kind, source, .. } in study.cases().iter().flat_map(|case| &case.variants) {
        let Some(source) = source else { continue };
        let scheme = if name == kind { name.clone() } else { format!("{name} ({kind})") };
        let line = format!("{scheme}: {source}.");
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    if lines.is_empty() {
        return Vec::new();
    }
    vec![
        Block::Heading("Sources".to_owned()),
        Block::Text(SOURCES_NOTE.to_owned()),
        Block::List(lines),
    ]
}

/// A plan of the first case's site. A recording without a scenario has none.
fn site_section(study: &Study) -> Result<Vec<Block>> {
    let conditions = &study.cases()[0].conditions;
    let Some(plan) = site_plan(conditions, &Experiment::open(conditions)?) else {
        return Ok(Vec::new());
    };
    let caption = match study.cases().len() {
        1 => "The site from above, to scale.",
        _ => "The site of the study's first case from above, to scale.",
    };
    Ok(vec![Block::Heading("The site".to_owned()), Block::figure(&plan.svg(), caption)])
}
