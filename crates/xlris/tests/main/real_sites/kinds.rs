//! Every kind of scheme, and `record`, at every kind of site.

use xlris_study::Metric::Efficiency;

use super::{OVERSIZED, PLAIN, desk, sites};
use crate::Desk;

/// All that are registered, as the refusal of another lists them.
fn kinds(desk: &Desk) -> Vec<String> {
    let refusal = desk.parse(&format!("{PLAIN}scheme = [{{ kind = '?' }}]")).err().unwrap();
    let (_, choices) = refusal.split_once("choices are ").unwrap();
    choices.split(", ").map(str::to_owned).collect()
}

fn scheme_table(kind: &str) -> String {
    let keys = match kind {
        "fbt" | "joint" => "network = 'conv1d'",
        "pnbt" | "improved-pnbt" => "network = 'conv1d'\nevery = 4",
        "command" => "command = ['python3', 'scheme.py']\nbudget = 4",
        _ => "",
    };
    format!("[[scheme]]\nkind = '{kind}'\n{keys}\n")
}

#[test]
fn every_kind_runs_at_every_site_or_is_refused_before_the_run() {
    let desk = desk();
    desk.init("command-scheme", "scheme.py");
    let mut kinds = kinds(&desk);
    // A kind may need a table that no site here has.
    kinds.retain(|kind| desk.parse(&format!("{PLAIN}{}", scheme_table(kind))).is_ok());
    // Without a direct path it has no power.
    kinds.retain(|kind| kind != "no-surface");
    assert!(kinds.len() >= 20, "{kinds:?}");
    for (name, mut head) in sites() {
        if !head.contains("link") {
            head += "evaluation.snr_db = 30\n";
        }
        let mut text = format!("{head}{}", scheme_table("perfect"));
        for kind in &kinds {
            match desk.parse(&format!("{head}{}", scheme_table(kind))) {
                // That program asks for codewords by their index.
                Ok(_) if name == OVERSIZED && kind == "command" => {}
                Ok(_) => text += &scheme_table(kind),
                Err(error) if name == OVERSIZED => assert!(error.contains("`step_m`"), "{error}"),
                Err(error) if kind == "least-squares" || kind == "oracle-ls" => {
                    assert!(head.contains("'power'"), "{error}")
                }
                Err(error) => panic!("{name}, {kind}: {error}"),
            }
        }
        let efficiencies = desk.means(&text, Efficiency);
        assert!(efficiencies[0] > 0.9999, "{name}: {efficiencies:?}");
        let is_possible = |efficiency: &f64| *efficiency > 0.0 && *efficiency < 1.0001;
        assert!(efficiencies.iter().all(is_possible), "{name}: {efficiencies:?}");
    }
}

#[test]
fn what_record_prints_reads_its_recording_from_any_folder() {
    let desk = desk();
    desk.write(
        "driver.py",
        "import json, sys
input()
print(json.dumps({'ready': 1}), flush=True)
for request in map(json.loads, sys.stdin):
    if 'probe' in request:
        print(json.dumps({'probe': request['probe'], 'dbm': -request['index']}), flush=True)
",
    );
    for (number, (name, head)) in sites().into_iter().enumerate() {
        desk.write("study.toml", head);
        let line = format!("record study.toml --sweeps 2 --out {number}.csv -- python3 driver.py");
        if name == OVERSIZED {
            desk.assert_refused(&line, "`step_m`");
            assert!(!desk.path(&format!("{number}.csv")).exists());
            continue;
        }
        let said = desk.ok(&line);
        let (_, tables) = said.split_once(":\n\n").unwrap();
        let text = format!("{tables}{}", scheme_table("sweep"));
        assert_eq!(Desk::new().means(&text, Efficiency), [1.0], "{name}");
    }
}
