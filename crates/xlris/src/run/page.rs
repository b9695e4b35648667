//! What a run's `report.html` holds.

use xlris_report::Block;
use xlris_study::{Experiment, Metric, Results, Row, Study};

use super::summary::{RESULTS_FILE, has_metric, has_snr, rest_note, short_table};
use crate::error::Result;
use crate::output::{FOCUSED_SNR_NOTE, SNR_NOTE, command_line, has_focused_snr, site_plan};

const SCORE_NOTE: &str = "Efficiency is the power that a scheme's beam delivers, over the most \
    that any beam of this hardware could. gap_db is the same in dB, averaged over the users.";
const GAIN_NOTE: &str = "Gain is measured against the best codeword, and so reads 1 however poor \
    the codebook is.";
const LINK_NOTE: &str = "The link budget sets the noise: a user's SNR is its received power less \
    noise_dbm, with the surface's gain and the path loss in it. Bars are 95% confidence intervals.";

/// A longer table is of no use on a page, and slows a browser.
const REPORT_ROWS: usize = 2000;

pub(super) fn report(study: &Study, results: &Results, figures: Vec<Block>) -> Result<Vec<Block>> {
    let mut blocks = vec![Block::Heading("Figures".to_owned()), Block::Text(notes(results))];
    blocks.extend(figures);

    let shown: Vec<&Row> = results.rows.iter().take(REPORT_ROWS).collect();
    blocks.push(Block::Heading("Results".to_owned()));
    blocks.push(Block::Table(short_table(results, &shown)));
    blocks.extend(rest_note(results, shown.len()).map(Block::Text));
    blocks.extend(site_section(study)?);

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
fn notes(results: &Results) -> String {
    let mut notes = vec![SCORE_NOTE];
    if has_metric(results, Metric::Gain) {
        notes.push(GAIN_NOTE);
    }
    if has_snr(results) {
        notes.push(if has_focused_snr(results) { FOCUSED_SNR_NOTE } else { SNR_NOTE });
    }
    if has_metric(results, Metric::ReceivedDbm) {
        notes.push(LINK_NOTE);
    }
    notes.join(" ")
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
