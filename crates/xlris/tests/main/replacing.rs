//! No command removes or replaces what another wrote, what a user wrote, or what its study reads.

use crate::Desk;
use crate::fixtures::fixture;

const SITE: &str = "
scenario.preset = 'paper-spacings'
scenario.surface = { columns = 4, rows = 2 }
scenario.users.step_m = 20
evaluation = { snr_db = 10, trials = 3 }
training = { samples = 20, epochs = 1 }
";
const SWEEP: &str = "[[scheme]]\nkind = 'sweep'\n";
const NETWORKS: &str = "
[[scheme]]
kind = 'pnbt'
network = 'conv1d'
every = 4
[[scheme]]
kind = 'fbt'
network = 'conv1d'
[[scheme]]
kind = 'joint'
network = 'conv1d'
probes = 3
";
const FIGURE: &str = "[[figure]]\nx = 'snr_db'\ny = 'gain'\n";

fn desk_with(schemes: &str) -> Desk {
    let desk = Desk::new();
    desk.write("study.toml", format!("{SITE}{schemes}"));
    desk
}

/// Leaves a folder's manifest as the first release wrote it, without the commands.
fn forget_commands(desk: &Desk, folder: &str) {
    let path = format!("{folder}/.xlris-outputs.json");
    let mut manifest: serde_json::Value = serde_json::from_str(&desk.read(&path)).unwrap();
    for entry in manifest["files"].as_array_mut().unwrap() {
        entry.as_object_mut().unwrap().remove("command").unwrap();
    }
    desk.write(&path, manifest.to_string());
}

#[test]
fn run_replaces_only_what_it_wrote_and_leaves_no_old_figure() {
    let desk = desk_with(&format!("{SWEEP}{}", FIGURE.repeat(3)));
    desk.write("out/notes.txt", "mine");
    desk.ok("run study.toml --out out");
    desk.write("out/figure3.svg", "edited");
    let study = format!("{SITE}{SWEEP}{FIGURE}");
    desk.write("study.toml", &study);
    desk.ok("run study.toml --out out");
    let listing = desk.listing("out");
    let figures: Vec<&String> = listing.iter().filter(|name| name.starts_with("figure")).collect();
    assert_eq!(
        figures,
        ["figure1.csv", "figure1.pdf", "figure1.png", "figure1.svg", "figure3.svg"]
    );
    assert_eq!(desk.read("out/notes.txt"), "mine");

    desk.assert_refused("run study.toml --out .", "study.toml was not written by xlris");
    desk.assert_refused("run study.toml --out new/..", "study.toml was not written by xlris");
    desk.write("out/results.csv", "edited");
    desk.assert_refused("run study.toml --out out", "results.csv was not written by xlris");
    desk.assert_refused("export study.toml channels --out out/results.csv", "is no export");
    desk.assert_refused("export study.toml channels --out a/../out/results.csv", "is no export");
    assert_eq!(desk.read("out/results.csv"), "edited");
    assert_eq!(desk.read("study.toml"), study);
}

#[test]
fn a_study_replaces_its_own_results_and_no_others() {
    let desk = Desk::new();
    let study = |seed: usize| format!("seed = {seed}\n{SITE}{SWEEP}");
    desk.write("project/a/study.toml", study(1));
    desk.write("project/b/study.toml", study(2));
    desk.ok("run project/a/study.toml --out project/out");
    let before = desk.contents("project/out");
    let other = "run project/b/study.toml --out project/out";
    desk.assert_refused(other, "holds the results of another study (../a/study.toml,");
    desk.ok("run project/out/study.toml --out project/out");
    desk.assert_refused(other, "another study");
    assert!(desk.read("project/out/results.csv").as_bytes() == before["results.csv"]);

    // It is the same study after an edit, after its project has moved, and under a new name.
    std::fs::rename(desk.path("project"), desk.path("moved")).unwrap();
    desk.write("moved/a/study.toml", study(3));
    desk.ok("run moved/b/../a/study.toml --out moved/out");
    desk.write("renamed.toml", study(3));
    desk.ok("run renamed.toml --out moved/out");
    desk.write("renamed.toml", study(4));
    desk.ok("run renamed.toml --out moved/out");
    assert!(desk.read("moved/out/study.toml").contains("seed = 4"));
}

#[test]
fn results_and_models_share_a_folder_under_either_manifest() {
    for is_first_release in [false, true] {
        let desk = desk_with(NETWORKS);
        let lines = [
            "run study.toml --out out",
            "export study.toml models --scheme pnbt --out out",
            "run study.toml --out out",
            "export study.toml models --scheme joint --out out",
            "export study.toml models --scheme pnbt --out out",
        ];
        desk.ok(lines[0]);
        for (number, line) in lines.iter().enumerate().skip(1) {
            if is_first_release && number == 2 {
                forget_commands(&desk, "out");
            }
            let before = desk.listing("out");
            desk.ok(line);
            let after = desk.listing("out");
            assert!(before.iter().all(|name| after.contains(name)), "{line}: {after:?}");
        }

        let before = desk.contents("out");
        desk.assert_refused(
            "export study.toml models --scheme fbt --out out",
            "was written by `xlris export models --scheme pnbt`",
        );
        assert!(desk.contents("out") == before);
    }
}

#[test]
fn run_and_reproduce_leave_each_others_folders_alone() {
    let desk = desk_with(SWEEP);
    let reproduce = "reproduce --profile smoke --figure 10";
    desk.ok("run study.toml --out mine/paper");
    desk.assert_refused(&format!("{reproduce} --out mine"), "was written by `xlris run`");

    desk.ok(reproduce);
    let before = desk.contents("results/paper");
    let rerun = "run results/paper/fig10.toml --out results/paper";
    desk.assert_refused(rerun, "was written by `xlris reproduce`");
    forget_commands(&desk, "results/paper");
    desk.assert_refused(rerun, "was written by `xlris reproduce`");
    assert!(desk.contents("results/paper") == before);
    desk.ok(reproduce);
}

#[test]
fn a_resolved_study_reruns_in_its_own_folder_and_is_left_as_it_is() {
    let desk = desk_with(SWEEP);
    desk.ok("run study.toml --out out");
    let modified = || desk.path("out/study.toml").metadata().unwrap().modified().unwrap();
    let written = modified();
    let results = desk.read("out/results.csv");
    desk.ok("run out/study.toml --out out");
    assert_eq!(modified(), written);
    assert_eq!(desk.read("out/results.csv"), results);

    // It is still the folder's own, for its study to replace.
    desk.write("study.toml", format!("seed = 2\n{SITE}{SWEEP}"));
    desk.ok("run study.toml --out out");
    assert!(desk.read("out/study.toml").contains("seed = 2"));
}

#[test]
fn an_export_replaces_only_an_export_of_the_same_thing() {
    const WHATS: [&str; 4] = ["near-codebook", "far-codebook", "channels", "dataset"];
    let desk = desk_with(SWEEP);
    for extension in ["npz", "mat", "csv"] {
        for first in WHATS {
            let line = |what| format!("export study.toml {what} --out {first}.{extension}");
            desk.ok(&line(first));
            for second in WHATS {
                if second == first {
                    desk.ok(&line(second));
                } else {
                    desk.assert_refused(&line(second), "is an export of something else");
                }
            }
        }
    }
    desk.write("first.npz", std::fs::read(fixture("codebook.npz")).unwrap());
    desk.assert_refused("export study.toml far-codebook --out first.npz", "something else");
    desk.ok("export study.toml near-codebook --out first.npz");
}

#[test]
fn an_export_never_replaces_an_input_however_it_is_spelled() {
    let desk = desk_with(SWEEP);
    desk.ok("export study.toml near-codebook --out data/book.npz");
    desk.write("own.toml", format!("codebook.file = 'data/book.npz'\n{SITE}{SWEEP}"));
    std::fs::hard_link(desk.path("data/book.npz"), desk.path("hard.npz")).unwrap();
    let mut spellings = vec!["data/book.npz", "./new/../data/book.npz", "hard.npz"];
    #[cfg(unix)]
    std::os::unix::fs::symlink("data", desk.path("linked")).unwrap();
    if cfg!(unix) {
        spellings.push("linked/book.npz");
    }
    let before = desk.contents("data");
    for out in spellings {
        let line = format!("export own.toml near-codebook --values phases --out {out}");
        desk.assert_refused(&line, "is an input of the study");
    }
    assert!(desk.contents("data") == before);
}

#[test]
fn a_study_keeps_the_models_that_it_loads() {
    let desk = desk_with(NETWORKS);
    desk.ok("export study.toml models --scheme joint --out out");
    let saved = "[[scheme]]\nkind = 'joint'\nname = 'saved'\nnetwork = 'conv1d'\nprobes = 3";
    desk.write("both.toml", format!("{SITE}{NETWORKS}{saved}\nmodels = 'out'"));
    desk.ok("run both.toml --out out");
    desk.ok("run out/study.toml --out out");
    let line = "export both.toml models --scheme joint --out out";
    desk.assert_refused(line, "joint.safetensors is an input of the study");
}

#[test]
fn init_writes_utf8_and_replaces_nothing() {
    let desk = Desk::new();
    desk.ok("init pilots --out new/study.toml");
    desk.ok("init pilots --out new/study.toml");
    desk.assert_refused("init first --out new/study.toml", "exists");
    desk.assert_refused("init first --out other/../new/study.toml", "exists");
    assert_eq!(desk.read("new/study.toml"), desk.ok("init pilots"));
}

#[test]
fn an_edited_export_or_beam_is_kept() {
    let desk = Desk::new();
    desk.init("hardware", "lab.toml");
    desk.init("mock-surface", "surface.py");
    desk.write("study.toml", SITE);
    for line in [
        "export study.toml near-codebook --out book.csv",
        "align lab.toml --scheme bayes --out beam.csv -- python3 surface.py",
    ] {
        let name = line.split_whitespace().find(|word| word.ends_with(".csv")).unwrap();
        desk.ok(line);
        desk.ok(line);
        // Its last number gains a digit, and its layout stays.
        let edited = format!("{}1\n", desk.read(name).trim_end());
        desk.write(name, &edited);
        desk.assert_refused(line, "has been changed since xlris wrote it");
        assert_eq!(desk.read(name), edited);
        std::fs::remove_file(desk.path(name)).unwrap();
        desk.ok(line);
    }
}
