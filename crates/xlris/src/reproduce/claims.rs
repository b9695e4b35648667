//! What the paper claims, and the criterion of each claim.

use std::collections::BTreeMap;
use std::sync::Arc;

use xlris_study::Metric::{self, EffectiveRate, Gain, Pilots, Rate};
use xlris_study::{MeanEstimate, Results};

use super::verdict::{Comparison, Judgement, SchemeRows};

const IMPROVED: &str = "improved-pnbt";
const PROPOSED: [&str; 3] = ["fbt", "pnbt", IMPROVED];
const BASELINES: [&str; 3] = ["hierarchical [25]", "fc [23]", "conv1d [20]"];
const ABOVE_5_DB: [f64; 3] = [10.0, 15.0, 20.0];
const EVERY_SNR: [f64; 7] = [-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0];

/// Each figure's results, once for each training seed.
pub(super) type Finished = BTreeMap<u8, Vec<Arc<Results>>>;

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

/// A claim, and what a run says of it.
pub(super) struct JudgedClaim {
    pub text: &'static str,
    pub criterion: &'static str,
    pub figure: u8,
    /// The trainings behind it. It has none if its figure was not run.
    pub seeds: usize,
    pub judgement: Judgement,
}

/// Every claim, whether or not its figure is among `figures`.
pub(super) fn judge(figures: &Finished) -> Vec<JudgedClaim> {
    let mut judged = Vec::new();
    for claim in &CLAIMS {
        let Claim { text, criterion, figure, .. } = *claim;
        let each_seed = figures.get(&figure).map_or(&[][..], Vec::as_slice);
        let judgement = match claim.evidence_over(each_seed) {
            Ok(comparisons) => Judgement::of(&comparisons),
            Err(reason) => Judgement::untold(reason),
        };
        judged.push(JudgedClaim { text, criterion, figure, seeds: each_seed.len(), judgement });
    }
    judged
}

impl Claim {
    fn evidence_over(&self, each_seed: &[Arc<Results>]) -> ClaimEvidence {
        if each_seed.is_empty() {
            return Err(format!("Figure {} was not run.", self.figure));
        }
        let evidence: Vec<_> =
            each_seed.iter().map(|results| (self.evidence)(results)).collect::<Result<_, _>>()?;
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
    difference.exceeds(0.0, lead_in_words(metric, first, second))
}

fn lead_in_words(metric: Metric, first: &SchemeRows, second: &SchemeRows) -> String {
    let quantity = metric.name().replace('_', " ");
    format!("The {quantity} of {} less that of {}", first.in_words(), second.in_words())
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
        let lead = lead_in_words(Gain, &SchemeRows::of(first), &SchemeRows::of(second));
        let what = format!("{lead} at {snr} dB");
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
    const EARLIEST_EPOCH: f64 = 20.0;
    const LATEST_EPOCH: f64 = 60.0;
    const LEAST_EPOCHS: usize = 40;
    /// A loss is flat once this share of its fall is left.
    const SHARE_LEFT: f64 = 0.05;
    let mut comparisons = Vec::new();
    for epochs in results.training.chunk_by(|a, b| a.number < b.number) {
        if epochs.len() < LEAST_EPOCHS {
            return Err(format!("A network trained for only {} epochs.", epochs.len()));
        }
        let losses: Vec<f64> = epochs.iter().map(|epoch| epoch.epoch.loss).collect();
        let lowest = losses.iter().copied().fold(f64::INFINITY, f64::min);
        let fall = losses[0] - lowest;
        let falling = losses.iter().take_while(|&loss| loss - lowest > SHARE_LEFT * fall).count();
        let flat_epoch = (falling + 1) as f64;
        let what = format!(
            "The {} network of {} flattens at epoch {flat_epoch}. The number of epochs to spare",
            epochs[0].output,
            epochs[0].row.scheme.to_uppercase()
        );
        let spare = (flat_epoch - EARLIEST_EPOCH).min(LATEST_EPOCH - flat_epoch);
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
        comparisons.push(gain.exceeds(0.9, format!("Its gain at {snr} dB")));
    }
    Ok(comparisons)
}

fn rates_near_the_sweep(results: &Results) -> ClaimEvidence {
    let mut comparisons = Vec::new();
    for scheme in PROPOSED {
        for snr in EVERY_SNR {
            let rate = |scheme| SchemeRows::of(scheme).at_snr(snr).per_user(results, Rate);
            let name = SchemeRows::of(scheme).in_words();
            let what = format!("The rate of {name} less 90% of the sweep's at {snr} dB");
            comparisons.push(rate(scheme).minus(rate("sweep").times(0.9)).exceeds(0.0, what));
        }
    }
    Ok(comparisons)
}

fn rates_above_the_baselines(results: &Results) -> ClaimEvidence {
    let mut comparisons = Vec::new();
    for scheme in PROPOSED {
        for baseline in &BASELINES.map(SchemeRows::of) {
            comparisons.push(lead(results, Rate, &SchemeRows::of(scheme), baseline));
        }
    }
    Ok(comparisons)
}

fn effective_rates_above_the_sweep(results: &Results) -> ClaimEvidence {
    let others = PROPOSED.into_iter().chain(BASELINES).map(SchemeRows::of);
    let sweep = SchemeRows::of("sweep");
    Ok(others.map(|other| lead(results, EffectiveRate, &other, &sweep)).collect())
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
    let what = "The rate of improved PNBT at D = 50 less 98% of that at D = 10".to_owned();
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
        let what = format!("The saving of {} in per cent", SchemeRows::of(scheme).in_words());
        comparisons.push(percent.exceeds(least_percent, what));
    }
    Ok(comparisons)
}
