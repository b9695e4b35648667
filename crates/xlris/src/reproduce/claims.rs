//! What the paper claims, and the criterion of each claim.

use std::collections::BTreeMap;

use xlris_report::{Cell, Table};
use xlris_study::Metric::{self, EffectiveRate, Gain, Pilots, Rate};
use xlris_study::{Estimate, Results, Value};

use super::verdict::{PerUser, Test, judge};

const IMPROVED: &str = "improved-pnbt";
const PROPOSED: [&str; 3] = ["fbt", "pnbt", IMPROVED];
const ABOVE_5_DB: [f64; 3] = [10.0, 15.0, 20.0];
const EVERY_SNR: [f64; 7] = [-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0];

struct Claim {
    text: &'static str,
    criterion: &'static str,
    figure: u8,
    /// The error says why the results cannot tell.
    tests: fn(&Results) -> Result<Vec<Test>, String>,
}

const CLAIMS: [Claim; 14] = [
    Claim {
        text: "The loss flattens near epoch 40",
        criterion: "Each network's training loss completes 95% of its fall between epochs 20 and 60, in a run of at least 40",
        figure: 6,
        tests: flattening,
    },
    Claim {
        text: "Improved PNBT (2, 5) exceeds a gain of 0.9 above 5 dB",
        criterion: "Its gain exceeds 0.9 at 10, 15 and 20 dB",
        figure: 7,
        tests: |results| {
            Ok(ABOVE_5_DB
                .map(|snr| {
                    at(results, IMPROVED, snr, Gain).exceeds(0.9, format!("gain at {snr} dB"))
                })
                .into())
        },
    },
    Claim {
        text: "Improved PNBT beats the sweep above 5 dB",
        criterion: "Its gain is higher at 10, 15 and 20 dB",
        figure: 7,
        tests: |results| Ok(gain_leads(results, IMPROVED, "sweep", &ABOVE_5_DB, 0.0)),
    },
    Claim {
        text: "FBT is close to the sweep",
        criterion: "Its gain is within 0.1 of the sweep's at every SNR",
        figure: 7,
        tests: |results| Ok(gain_leads(results, "fbt", "sweep", &EVERY_SNR, -0.1)),
    },
    Claim {
        text: "FBT beats PNBT",
        criterion: "Its gain is higher, averaged over the SNRs",
        figure: 7,
        tests: |results| Ok(vec![lead(results, Gain, ("fbt", &[]), ("pnbt", &[]))]),
    },
    Claim {
        text: "Improved PNBT overtakes FBT",
        criterion: "Its gain is higher at 10, 15 and 20 dB",
        figure: 7,
        tests: |results| Ok(gain_leads(results, IMPROVED, "fbt", &ABOVE_5_DB, 0.0)),
    },
    Claim {
        text: "The proposed schemes' rate is close to the sweep's",
        criterion: "FBT, PNBT and improved PNBT each reach 90% of the sweep's rate at every SNR",
        figure: 8,
        tests: |results| {
            let test = |scheme, snr| {
                at(results, scheme, snr, Rate)
                    .minus(at(results, "sweep", snr, Rate).times(0.9))
                    .exceeds(0.0, format!("rate of {scheme} − 90% of the sweep's at {snr} dB"))
            };
            Ok(PROPOSED.iter().flat_map(|scheme| EVERY_SNR.map(|snr| test(scheme, snr))).collect())
        },
    },
    Claim {
        text: "The proposed schemes beat the hierarchical search, [23] and [20]",
        criterion: "Each of the three has a higher rate than each baseline, averaged over the SNRs",
        figure: 8,
        tests: |results| {
            let baselines: [Variant; 3] = [
                ("hierarchical", &[("block_x", 2.into())]),
                ("fc [23]", &[]),
                ("conv1d [20]", &[]),
            ];
            Ok(PROPOSED
                .iter()
                .flat_map(|scheme| {
                    baselines.map(|baseline| lead(results, Rate, (scheme, &[]), baseline))
                })
                .collect())
        },
    },
    Claim {
        text: "The sweep's effective rate is the lowest",
        criterion: "Every other scheme's is higher, averaged over the SNRs",
        figure: 9,
        tests: |results| {
            let others = PROPOSED
                .iter()
                .chain(&["fc [23]", "conv1d [20]"])
                .map(|scheme| lead(results, EffectiveRate, (scheme, &[]), ("sweep", &[])));
            Ok(others
                .chain([2, 4].map(|width| {
                    lead(
                        results,
                        EffectiveRate,
                        ("hierarchical", &[("block_x", width.into())]),
                        ("sweep", &[]),
                    )
                }))
                .collect())
        },
    },
    Claim {
        text: "The gain converges for K, L > 3",
        criterion: "The gain with K = L = 4 is within 0.02 of that with K = L = 6",
        figure: 10,
        tests: |results| {
            let [four, six] = [4, 6].map(|top| [("top_x", top.into()), ("top_y", top.into())]);
            Ok(vec![Test {
                threshold: -0.02,
                ..lead(results, Gain, (IMPROVED, &four), (IMPROVED, &six))
            }])
        },
    },
    Claim {
        text: "ResNet-50 beats ResNet-18, which beats the CNN",
        criterion: "The gains are in this order for PNBT and for improved PNBT, averaged over the SNRs",
        figure: 11,
        tests: |results| {
            let [deep, shallow, plain] =
                ["resnet50", "resnet18", "cnn"].map(|network| [("network", network.into())]);
            let pairs = [(&deep, &shallow), (&shallow, &plain)];
            Ok(["pnbt", IMPROVED]
                .iter()
                .flat_map(|scheme| {
                    pairs.map(|(better, worse)| {
                        lead(results, Gain, (scheme, better), (scheme, worse))
                    })
                })
                .collect())
        },
    },
    Claim {
        text: "PNBT's rate falls with D, while improved PNBT's barely moves",
        criterion: "From D = 10 to D = 50, PNBT's rate falls and that of improved PNBT (2, 5) keeps 98%",
        figure: 12,
        tests: |results| {
            let [dense, sparse] = [10, 50].map(|every| {
                PerUser::of(
                    results,
                    IMPROVED,
                    &[("every", every.into()), ("top_x", 2.into())],
                    Rate,
                )
            });
            let kept = sparse
                .minus(dense.times(0.98))
                .exceeds(0.0, "rate of improved-pnbt at D = 50 − 98% of that at D = 10".to_owned());
            Ok(vec![
                lead(
                    results,
                    Rate,
                    ("pnbt", &[("every", 10.into())]),
                    ("pnbt", &[("every", 50.into())]),
                ),
                kept,
            ])
        },
    },
    Claim {
        text: "The effective rate peaks at D = 20",
        criterion: "For PNBT and for improved PNBT (2, 5), it is higher there than at each other D",
        figure: 13,
        tests: |results| {
            let against = |every: i64| {
                let [peak, other] =
                    [20, every].map(|every| [("every", every.into()), ("top_x", 2.into())]);
                [
                    lead(results, EffectiveRate, ("pnbt", &peak[..1]), ("pnbt", &other[..1])),
                    lead(results, EffectiveRate, (IMPROVED, &peak), (IMPROVED, &other)),
                ]
            };
            Ok([10, 30, 40, 50].into_iter().flat_map(against).collect())
        },
    },
    Claim {
        text: "Pilots fall by 91% (FBT) and 95% (PNBT and improved PNBT)",
        criterion: "Each saving against the sweep, rounded to a whole per cent, is at least that",
        figure: 7,
        tests: |results| {
            let sweep = || PerUser::of(results, "sweep", &[], Pilots);
            let saving = |scheme| {
                sweep()
                    .minus(PerUser::of(results, scheme, &[], Pilots))
                    .times(100.0 / sweep().mean())
            };
            Ok(PROPOSED
                .into_iter()
                .zip([90.5, 94.5, 94.5])
                .map(|(scheme, least)| {
                    saving(scheme).exceeds(least, format!("saving of {scheme} in %"))
                })
                .collect())
        },
    },
];

/// A row for every claim, whether or not its figure is among `figures`.
pub(super) fn table(figures: &BTreeMap<u8, Results>) -> Table {
    let row = |claim: &Claim| {
        let tests = figures
            .get(&claim.figure)
            .ok_or_else(|| format!("figure {} was not run", claim.figure))
            .and_then(claim.tests);
        let (measured, verdict) =
            tests.map_or_else(|reason| (reason, "inconclusive"), |tests| judge(&tests));
        [claim.text, &measured, verdict, claim.criterion].map(Cell::text).to_vec()
    };
    Table::new(&["claim", "measured", "verdict", "criterion"], CLAIMS.iter().map(row))
}

/// A scheme's name, and the keys that pick among its rows.
type Variant<'a> = (&'a str, &'a [(&'a str, Value)]);

fn at(results: &Results, scheme: &str, snr_db: f64, metric: Metric) -> PerUser {
    PerUser::of(results, scheme, &[("snr_db", snr_db.into())], metric)
}

/// That `first` is ahead of `second`, averaged over their rows.
fn lead(results: &Results, metric: Metric, first: Variant, second: Variant) -> Test {
    let label = |(scheme, keys): Variant| {
        keys.iter().fold(scheme.to_owned(), |label, (key, value)| {
            format!("{label} {key}={}", value.to_string().trim_matches('"'))
        })
    };
    let of = |(scheme, keys): Variant| PerUser::of(results, scheme, keys, metric);
    of(first)
        .minus(of(second))
        .exceeds(0.0, format!("{} of {} − {}", metric.name(), label(first), label(second)))
}

fn gain_leads(
    results: &Results,
    first: &str,
    second: &str,
    snrs_db: &[f64],
    threshold: f64,
) -> Vec<Test> {
    let test = |&snr: &f64| {
        at(results, first, snr, Gain)
            .minus(at(results, second, snr, Gain))
            .exceeds(threshold, format!("gain of {first} − {second} at {snr} dB"))
    };
    snrs_db.iter().map(test).collect()
}

fn flattening(results: &Results) -> Result<Vec<Test>, String> {
    let mut tests = Vec::new();
    for epochs in results.training.chunk_by(|a, b| a.epoch < b.epoch) {
        let (first, losses) = (&epochs[0], epochs.iter().map(|epoch| epoch.values[0]));
        if epochs.len() < 40 {
            return Err(format!("only {} epochs ran", epochs.len()));
        }
        let lowest = losses.clone().fold(f64::INFINITY, f64::min);
        let flat =
            1 + losses.take_while(|loss| loss - lowest > 0.05 * (first.values[0] - lowest)).count();
        let what = format!(
            "the {} network of {} flattens at epoch {flat}; epochs to spare",
            first.output, first.user.scheme
        );
        tests.push(Test {
            what,
            value: Estimate { mean: 20.0 - flat.abs_diff(40) as f64, ci95: None },
            threshold: -0.5,
        });
    }
    Ok(tests)
}
