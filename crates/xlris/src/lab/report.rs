//! A verdict, for a person and for a script.

use std::path::Path;

use serde_json::{Value, json};
use xlris_live::{BeamLoss, Verdict};
use xlris_schemes::{BookId, Probe};

pub(super) struct VerdictReport<'a> {
    pub verdict: &'a Verdict,
    /// Whether the driver answered in dBm, and not in a unit of its own.
    pub is_dbm: bool,
    pub out: &'a Path,
    pub log: &'a Path,
}

impl VerdictReport<'_> {
    pub fn text(&self) -> String {
        let verdict = self.verdict;
        let cost = verdict.cost;
        let spent =
            format!("pilots: {}, rounds: {}, checks: {}", cost.pilots, cost.rounds, verdict.checks);
        let log = self.log.display();
        let mut lines = vec![match &verdict.beam {
            Ok(beam) => format!(
                "Applied {} ({spent}). It is in {}, and every exchange in {log}",
                name(beam),
                self.out.display()
            ),
            Err(_) => format!("Found no beam to trust ({spent}). Every exchange is in {log}"),
        }];
        let unit = if self.is_dbm { "dBm" } else { "dB, in the driver's unit" };
        lines.push(format!("  power     {:.1} {unit}", verdict.power_db));
        lines.push(format!("  loss      {}", self.loss()));
        lines.push(format!("  margin    {}", self.margin()));
        lines.push(match verdict.position {
            Some(at) => format!("  position  x = {:.2}, y = {:.2}, z = {:.2} m", at.x, at.y, at.z),
            None => "  position  unknown".to_owned(),
        });
        if verdict.beam.is_ok() {
            lines.extend(self.notes());
        }
        lines.join("\n") + "\n"
    }

    pub fn json(&self) -> Value {
        let verdict = self.verdict;
        let beam = verdict.beam.as_ref().ok();
        let index = match beam {
            Some(Probe::Word(BookId::Near, index)) => Some(index),
            _ => None,
        };
        let mut object = verdict.figures(self.is_dbm);
        object["trusted"] = json!(beam.is_some());
        object["index"] = json!(index);
        object["out"] = json!(beam.map(|_| self.out.to_string_lossy()));
        object["log"] = json!(self.log.to_string_lossy());
        object
    }

    fn loss(&self) -> String {
        match self.verdict.loss {
            Some(BeamLoss { median_db, low_db, high_db: Some(high_db), .. }) => format!(
                "{median_db:.1} dB below the best beam (90% interval: {low_db:.1} to {high_db:.1} dB)"
            ),
            Some(BeamLoss { low_db, .. }) => format!(
                "{low_db:.1} dB or more; codewords cannot show all of it, and --free-checks can"
            ),
            None => "unknown".to_owned(),
        }
    }

    fn margin(&self) -> String {
        let Verdict { margin_db, random_readings, expected_margin_db, .. } = self.verdict;
        let measured = format!("{margin_db:.0} dB over random beams ({random_readings} read)");
        match expected_margin_db {
            Some(expected) => format!("{measured}; this surface should give {expected:.0} dB"),
            None => measured,
        }
    }

    fn notes(&self) -> Vec<String> {
        let verdict = self.verdict;
        let mut notes = Vec::new();
        if let Some(belief) = verdict.belief {
            notes.push(format!("  expected  {:.2} of the best beam's power", belief.efficiency));
        }
        if verdict.is_replaced {
            notes.push(
                "This beam read stronger than the scheme's answer, and took its place.".into(),
            );
        }
        if verdict.searches > 1 {
            notes.push("The first search's beam failed its checks. This is the second's.".into());
        }
        if let Some(warning) = &verdict.warning {
            notes.push(format!("The beam passed its checks, but {warning}"));
        }
        notes
    }
}

fn name(beam: &Probe) -> String {
    match beam {
        Probe::Word(BookId::Near, index) => format!("codeword {index}"),
        _ => "a beam".to_owned(),
    }
}
