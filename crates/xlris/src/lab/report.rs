//! A verdict, for a person and for a script.

use std::path::Path;

use serde_json::json;
use xlris_live::{BeamLoss, Verdict};
use xlris_schemes::{BookId, Probe};

/// `is_dbm` tells whether the driver answered in dBm, and not in a unit of its own.
pub(super) fn text(verdict: &Verdict, is_dbm: bool, out: &Path, log: &Path) -> String {
    let Verdict { cost, checks, margin_db, random_readings, .. } = verdict;
    let [out, log] = [out, log].map(Path::display);
    let spent = format!("pilots: {}, rounds: {}, checks: {checks}", cost.pilots, cost.rounds);
    let name = codeword(verdict).map_or("a beam".to_owned(), |index| format!("codeword {index}"));
    let mut text = match verdict.beam {
        Ok(_) => format!("Applied {name} ({spent}). It is in {out}, and every exchange in {log}\n"),
        Err(_) => format!("Found no beam to trust ({spent}). Every exchange is in {log}\n"),
    };
    let unit = if is_dbm { "dBm" } else { "dB, in the driver's unit" };
    text += &format!("  power     {:.1} {unit}\n", verdict.power_db);
    text += &format!("  loss      {}\n", loss(verdict.loss));
    text += &format!("  margin    {margin_db:.0} dB over random beams ({random_readings} read)");
    if let Some(expected) = verdict.expected_margin_db {
        text += &format!("; this surface should give {expected:.0} dB");
    }
    text += &match verdict.position {
        Some(at) => format!("\n  position  x = {:.2}, y = {:.2}, z = {:.2} m\n", at.x, at.y, at.z),
        None => "\n  position  unknown\n".to_owned(),
    };
    if verdict.beam.is_err() {
        return text;
    }
    if let Some(belief) = verdict.belief {
        text += &format!("  expected  {:.2} of the best beam's power\n", belief.efficiency);
    }
    if verdict.is_replaced {
        text += "This beam read stronger than the scheme's answer, and took its place.\n";
    }
    if verdict.searches > 1 {
        text += "The first search's beam failed its checks. This is the second's.\n";
    }
    if let Some(warning) = &verdict.warning {
        text += &format!("The beam passed its checks, but {warning}\n");
    }
    text
}

/// The same as one line of JSON.
pub(super) fn json(verdict: &Verdict, is_dbm: bool, out: &Path, log: &Path) -> String {
    let mut object = verdict.figures(is_dbm);
    object["trusted"] = json!(verdict.beam.is_ok());
    object["index"] = json!(codeword(verdict));
    object["out"] = json!(verdict.beam.is_ok().then(|| out.to_string_lossy()));
    object["log"] = json!(log.to_string_lossy());
    format!("{object}\n")
}

fn codeword(verdict: &Verdict) -> Option<u32> {
    match verdict.beam {
        Ok(Probe::Word(BookId::Near, index)) => Some(index),
        _ => None,
    }
}

fn loss(loss: Option<BeamLoss>) -> String {
    match loss {
        Some(BeamLoss { median_db, low_db, high_db: Some(high_db), .. }) => format!(
            "{median_db:.1} dB below the best beam (90% interval: {low_db:.1} to {high_db:.1} dB)"
        ),
        Some(BeamLoss { low_db, .. }) => {
            format!(
                "{low_db:.1} dB or more; codewords cannot show all of it, and --free-checks can"
            )
        }
        None => "unknown".to_owned(),
    }
}
