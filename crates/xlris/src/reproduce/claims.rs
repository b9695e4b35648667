//! What the paper claims, and the criterion of each claim.

use std::collections::BTreeMap;

use xlris_report::{Cell, Table};
use xlris_study::Metric::{self, EffectiveRate, Gain, Pilots, Rate};
use xlris_study::{MeanEstimate, Results};

use super::verdict::{ClaimVerdict, Comparison, SchemeRows, is_close, judge};

const IMPROVED: &str = "improved-pnbt";
const PROPOSED: [&str; 3] = ["fbt", "pnbt", IMPROVED];
const LEARNED_BASELINES: [&str; 2] = ["fc [23]", "conv1d [20]"];
const ABOVE_5_DB: [f64; 3] = [10.0, 15.0, 20.0];
const EVERY_SNR: [f64; 7] = [-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0];

/// Each figure's results, once for each training seed.
pub(super) type Finished = BTreeMap<u8, Vec<Results>>;

/// The comparisons that a claim needs, or why the results cannot tell.
type ClaimEvidence = Result<Vec<Comparison>, String>;

struct Claim {
    text: &'static str,
    criterion: &'static str,
    figure: u8,
    evidence: fn(&Results) -> ClaimEvidence,
}

const CLAIMS: [Claim; 14] = [
    Claim {
        text: "The loss flattens near epoch 40",
        criterion: "Each network's training loss completes 95% of its fall between epochs 20 and \
                    60, in a run of at least 40",
        figure: 6,
        evidence: flattening,
    },
    Claim {
        text: "Improved PNBT (2, 5) exceeds a gain of 0.9 above 5 dB",
        criterion: "Its gain exceeds 0.9 at 10, 15 and 20 dB",
        figure: 7,
        evidence: headline_gain,
    },
    Claim {
        text: "Improved PNBT beats the sweep above 5 dB",
        criterion: "Its gain is higher at 10, 15 and 20 dB",
        figure: 7,
        evidence: |results| gain_leads(results, IMPROVED, "sweep", &ABOVE_5_DB, 0.0),
    },
    Claim {
        text: "FBT is close to the sweep",
        criterion: "Its gain is within 0.1 of the sweep's at every SNR",
        figure: 7,
        evidence: |results| gain_leads(results, "fbt", "sweep", &EVERY_SNR, -0.1),
    },
    Claim {
        text: "FBT beats PNBT",
        criterion: "Its gain is higher, averaged over the SNRs",
        figure: 7,
        evidence: |results| {
            Ok(vec![lead(results, Gain, &SchemeRows::of("fbt"), &SchemeRows::of("pnbt"))])
        },
    },
    Claim {
        text: "Improved PNBT overtakes FBT",
        criterion: "Its gain is higher at 10, 15 and 20 dB",
        figure: 7,
        evidence: |results| gain_leads(results, IMPROVED, "fbt", &ABOVE_5_DB, 0.0),
    },
    Claim {
        text: "The proposed schemes' rate is close to the sweep's",
        criterion: "FBT, PNBT and improved PNBT each reach 90% of the sweep's rate at every SNR",
        figure: 8,
        evidence: rates_near_the_sweep,
    },
    Claim {
        text: "The proposed schemes beat the hierarchical search, [23] and [20]",
        criterion: "Each of the three has a higher rate than each baseline, averaged over the SNRs",
        figure: 8,
        evidence: rates_above_the_baselines,
    },
    Claim {
        text: "The sweep's effective rate is the lowest",
        criterion: "Every other scheme's is higher, averaged over the SNRs",
        figure: 9,
        evidence: effective_rates_above_the_sweep,
    },
    Claim {
        text: "The gain converges for K, L > 3",
        criterion: "The gain with K = L = 4 is within 0.02 of that with K = L = 6",
        figure: 10,
        evidence: shortlist_convergence,
    },
    Claim {
        text: "ResNet-50 beats ResNet-18, which beats the CNN",
        criterion: "The gains are in this order for PNBT and for improved PNBT, averaged over the \
                    SNRs",
        figure: 11,
        evidence: order_of_networks,
    },
    Claim {
        text: "PNBT's rate falls with D, while improved PNBT's barely moves",
        criterion: "From D = 10 to D = 50, PNBT's rate falls and that of improved PNBT (2, 5) \
                    keeps 98%",
        figure: 12,
        evidence: rates_against_the_interval,
    },
    Claim {
        text: "The effective rate peaks at D = 20",
        criterion: "For PNBT and for improved PNBT (2, 5), it is higher there than at each other D",
        figure: 13,
        evidence: peak_of_the_effective_rate,
    },
    Claim {
        text: "Pilots fall by 91% (FBT) and 95% (PNBT and improved PNBT)",
        criterion: "Each saving against the sweep, rounded to a whole per cent, is at least that",
        figure: 7,
        evidence: pilot_savings,
    },
];

/// A row for every claim, whether or not its figure is among `figures`.
pub(super) fn table(figures: &Finished) -> Table {
    let mut rows = Vec::new();
    for claim in &CLAIMS {
        let (measured, verdict) = claim.judged(figures);
        let seeds = figures.get(&claim.figure).map_or(0, Vec::len).to_string();
        let cells = [claim.text, &measured, verdict.name(), claim.criterion, &seeds];
        rows.push(cells.map(Cell::text).into());
    }
    Table::new(&["claim", "measured", "verdict", "criterion", "training seeds"], rows)
}

/// The verdicts alone, for the terminal.
pub(super) fn summary(figures: &Finished) -> Table {
    let mut rows = Vec::new();
    for claim in &CLAIMS {
        let (_, verdict) = claim.judged(figures);
        rows.push(vec![Cell::text(verdict.name()), Cell::text(claim.text)]);
    }
    Table::new(&["verdict", "claim"], rows)
}

/// Whether a claim that rests on this figure is close enough to need more trainings.
pub(super) fn has_close_claim(figure: u8, results: &Results) -> bool {
    let mut claims = CLAIMS.iter().filter(|claim| claim.figure == figure);
    claims.any(|claim| (claim.evidence)(results).is_ok_and(|evidence| is_close(&evidence)))
}

impl Claim {
    fn judged(&self, figures: &Finished) -> (String, ClaimVerdict) {
        let Some(each_seed) = figures.get(&self.figure) else {
            return (format!("figure {} was not run", self.figure), ClaimVerdict::Inconclusive);
        };
        match self.evidence_over(each_seed) {
            Ok(comparisons) => judge(&comparisons),
            Err(reason) => (reason, ClaimVerdict::Inconclusive),
        }
    }

    fn evidence_over(&self, each_seed: &[Results]) -> ClaimEvidence {
        let evidence: Vec<_> = each_seed.iter().map(self.evidence).collect::<Result<_, _>>()?;
        let mut comparisons = Vec::new();
        for number in 0..evidence[0].len() {
            let alike: Vec<&Comparison> = evidence.iter().map(|own| &own[number]).collect();
            comparisons.push(Comparison::over_seeds(&alike));
        }
        Ok(comparisons)
    }
}

/// That `first` is ahead of `second`, averaged over their rows.
fn lead(results: &Results, metric: Metric, first: &SchemeRows, second: &SchemeRows) -> Comparison {
    let difference = first.per_user(results, metric).minus(second.per_user(results, metric));
    difference.exceeds(0.0, format!("{} of {} − {}", metric.name(), first.label(), second.label()))
}

fn gain_leads(
    results: &Results,
    first: &'static str,
    second: &'static str,
    snrs_db: &[f64],
    threshold: f64,
) -> ClaimEvidence {
    let mut comparisons = Vec::new();
    for &snr in snrs_db {
        let gain = |scheme| SchemeRows::of(scheme).at_snr(snr).per_user(results, Gain);
        let what = format!("gain of {first} − {second} at {snr} dB");
        comparisons.push(gain(first).minus(gain(second)).exceeds(threshold, what));
    }
    Ok(comparisons)
}

/// PNBT with the sampling interval D = `every`.
fn pnbt_at(every: i64) -> SchemeRows {
    SchemeRows::of("pnbt").with("every", every)
}

/// Improved PNBT (2, 5) with the sampling interval D = `every`.
fn improved_at(every: i64) -> SchemeRows {
    SchemeRows::of(IMPROVED).with("every", every).with("top_x", 2)
}

fn flattening(results: &Results) -> ClaimEvidence {
    const CLAIMED_EPOCH: usize = 40;
    const TOLERATED_EPOCHS: f64 = 20.0;
    /// A loss is flat once this share of its fall is left.
    const SHARE_LEFT: f64 = 0.05;
    let mut comparisons = Vec::new();
    for epochs in results.training.chunk_by(|a, b| a.number < b.number) {
        if epochs.len() < CLAIMED_EPOCH {
            return Err(format!("only {} epochs ran", epochs.len()));
        }
        let losses: Vec<f64> = epochs.iter().map(|epoch| epoch.epoch.loss).collect();
        let lowest = losses.iter().copied().fold(f64::INFINITY, f64::min);
        let fall = losses[0] - lowest;
        let falling = losses.iter().take_while(|&loss| loss - lowest > SHARE_LEFT * fall).count();
        let flat_epoch = falling + 1;
        let what = format!(
            "the {} network of {} flattens at epoch {flat_epoch}; epochs to spare",
            epochs[0].output, epochs[0].row.scheme
        );
        let spare = TOLERATED_EPOCHS - flat_epoch.abs_diff(CLAIMED_EPOCH) as f64;
        // Epochs are whole, and none to spare still passes.
        let value = MeanEstimate { mean: spare, ci95: None };
        comparisons.push(Comparison { what, value, threshold: -0.5 });
    }
    Ok(comparisons)
}

fn headline_gain(results: &Results) -> ClaimEvidence {
    let mut comparisons = Vec::new();
    for snr in ABOVE_5_DB {
        let gain = SchemeRows::of(IMPROVED).at_snr(snr).per_user(results, Gain);
        comparisons.push(gain.exceeds(0.9, format!("gain at {snr} dB")));
    }
    Ok(comparisons)
}

fn rates_near_the_sweep(results: &Results) -> ClaimEvidence {
    let mut comparisons = Vec::new();
    for scheme in PROPOSED {
        for snr in EVERY_SNR {
            let rate = |scheme| SchemeRows::of(scheme).at_snr(snr).per_user(results, Rate);
            let what = format!("rate of {scheme} − 90% of the sweep's at {snr} dB");
            comparisons.push(rate(scheme).minus(rate("sweep").times(0.9)).exceeds(0.0, what));
        }
    }
    Ok(comparisons)
}

fn rates_above_the_baselines(results: &Results) -> ClaimEvidence {
    let mut baselines = vec![SchemeRows::of("hierarchical").with("block_x", 2)];
    baselines.extend(LEARNED_BASELINES.map(SchemeRows::of));
    let mut comparisons = Vec::new();
    for scheme in PROPOSED {
        for baseline in &baselines {
            comparisons.push(lead(results, Rate, &SchemeRows::of(scheme), baseline));
        }
    }
    Ok(comparisons)
}

fn effective_rates_above_the_sweep(results: &Results) -> ClaimEvidence {
    let mut others = Vec::from(PROPOSED.map(SchemeRows::of));
    others.extend(LEARNED_BASELINES.map(SchemeRows::of));
    others.extend([2, 4].map(|width| SchemeRows::of("hierarchical").with("block_x", width)));
    let sweep = SchemeRows::of("sweep");
    Ok(others.iter().map(|other| lead(results, EffectiveRate, other, &sweep)).collect())
}

fn shortlist_convergence(results: &Results) -> ClaimEvidence {
    let with_top = |top: i64| SchemeRows::of(IMPROVED).with("top_x", top).with("top_y", top);
    Ok(vec![Comparison { threshold: -0.02, ..lead(results, Gain, &with_top(4), &with_top(6)) }])
}

fn order_of_networks(results: &Results) -> ClaimEvidence {
    let mut comparisons = Vec::new();
    for scheme in ["pnbt", IMPROVED] {
        let on = |network: &str| SchemeRows::of(scheme).with("network", network);
        comparisons.push(lead(results, Gain, &on("resnet50"), &on("resnet18")));
        comparisons.push(lead(results, Gain, &on("resnet18"), &on("cnn")));
    }
    Ok(comparisons)
}

fn rates_against_the_interval(results: &Results) -> ClaimEvidence {
    let falls = lead(results, Rate, &pnbt_at(10), &pnbt_at(50));
    let dense = improved_at(10).per_user(results, Rate);
    let sparse = improved_at(50).per_user(results, Rate);
    let what = "rate of improved-pnbt at D = 50 − 98% of that at D = 10".to_owned();
    Ok(vec![falls, sparse.minus(dense.times(0.98)).exceeds(0.0, what)])
}

fn peak_of_the_effective_rate(results: &Results) -> ClaimEvidence {
    let mut comparisons = Vec::new();
    for every in [10, 30, 40, 50] {
        comparisons.push(lead(results, EffectiveRate, &pnbt_at(20), &pnbt_at(every)));
        comparisons.push(lead(results, EffectiveRate, &improved_at(20), &improved_at(every)));
    }
    Ok(comparisons)
}

fn pilot_savings(results: &Results) -> ClaimEvidence {
    let sweep = SchemeRows::of("sweep").per_user(results, Pilots);
    let mut comparisons = Vec::new();
    // The least that rounds to each claimed figure.
    for (scheme, least_percent) in [("fbt", 90.5), ("pnbt", 94.5), (IMPROVED, 94.5)] {
        let saved = sweep.clone().minus(SchemeRows::of(scheme).per_user(results, Pilots));
        let percent = saved.times(100.0 / sweep.mean());
        comparisons.push(percent.exceeds(least_percent, format!("saving of {scheme} in %")));
    }
    Ok(comparisons)
}
