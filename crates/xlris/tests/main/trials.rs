//! `trials.csv`: each user's own results.

use std::collections::BTreeMap;

use crate::Desk;

const SITE: &str = "
[scenario]
carrier_ghz = 28
base_station_m = [1, 2, 0]
surface = { columns = 12, rows = 4 }
users = { x_m = [-1, 1], y_m = [1, 2] }
";
const SCHEMES: &str = "
[[scheme]]
kind = 'bayes'
budget = [4, 8]
[[scheme]]
kind = ['sweep', 'far-sweep', 'oracle']
";

type Line = BTreeMap<String, String>;

fn number(line: &Line, column: &str) -> f64 {
    line[column].parse().unwrap()
}

/// Runs a study on one thread and on three, and checks its lines against `results.csv`.
fn checked_lines(tables: &str, lines_a_row: usize) -> Vec<Line> {
    let desk = Desk::new();
    desk.write("study.toml", format!("{SITE}{tables}{SCHEMES}"));
    desk.ok("run study.toml --out one --threads 1");
    desk.ok("run study.toml --out three --threads 3");
    assert!(desk.read("one/trials.csv") == desk.read("three/trials.csv"));

    let lines = desk.table("one/trials.csv");
    let results = desk.table("one/results.csv");
    assert_eq!(lines.len(), results.len() * lines_a_row);
    for (row, result) in results.iter().enumerate() {
        let own: Vec<&Line> = lines.iter().filter(|line| line["row"] == row.to_string()).collect();
        assert_eq!(own.len(), lines_a_row);
        for (column, cell) in result {
            let is_of_whole_row =
                ["trials", "told", "survey_pilots", "posterior"].contains(&&**column);
            if is_of_whole_row || column.ends_with("_ci95") {
                continue;
            }
            let is_metric = result.contains_key(&format!("{column}_ci95"));
            if !is_metric {
                assert!(own.iter().all(|line| line[column] == *cell), "{column}");
            } else if cell.is_empty() {
                assert!(own.iter().all(|line| line[column].is_empty()), "{column}");
            } else {
                let known = || own.iter().filter(|line| !line[column].is_empty());
                let mut mean =
                    known().map(|line| number(line, column)).sum::<f64>() / known().count() as f64;
                if column == "nmse_db" {
                    let energy = |line: &&Line| number(line, "channel_energy");
                    let error = |line| energy(line) * 10f64.powf(number(line, column) / 10.0);
                    mean = 10.0
                        * (known().map(error).sum::<f64>() / known().map(energy).sum::<f64>())
                            .log10();
                }
                let expected = number(result, column);
                assert!((mean - expected).abs() < 1e-6 * expected.abs().max(1.0), "{column}");
            }
        }
    }
    lines
}

#[test]
fn a_line_holds_what_its_metrics_follow_from() {
    let keys = "snr_db = [-10, 10]\ntrials = 70\noutage_below = 4\nsuccess_loss_db = 0\n";
    for line in checked_lines(&format!("[evaluation]\n{keys}"), 70) {
        assert_eq!(line["outage"] == "1", number(&line, "rate") < 4.0);
        assert!(line["received_dbm"].is_empty() && line["time_s"].is_empty());
        let scheme = line["scheme"].as_str();
        assert_eq!(line["codeword"].is_empty(), matches!(scheme, "bayes" | "far-sweep"));
        assert_eq!(line["far_codeword"].is_empty(), scheme != "far-sweep");
        if scheme == "bayes" {
            let offset = |axis| {
                number(&line, &format!("estimate_{axis}_m"))
                    - number(&line, &format!("user_{axis}_m"))
            };
            let error_m = offset("x").hypot(offset("y")).hypot(offset("z"));
            assert!((error_m - number(&line, "position_error_m")).abs() < 1e-5 * error_m.max(1.0));
        } else if line["codeword"] == line["best_codeword"] {
            assert_eq!(line["success_rate"], "1");
        } else {
            assert_ne!(scheme, "oracle");
            assert_eq!(line["success_rate"] == "1", number(&line, "loss_db") <= 1e-4);
        }
    }
}

#[test]
fn the_users_of_a_trial_share_its_pilots_and_its_sum_rate() {
    let tables = "[scenario.link]\ntx_power_dbm = [0, 10]\nnoise_dbm = -90\n\
                  [evaluation]\ntrials = 25\nuser_count = 3\n";
    for users in checked_lines(tables, 75).chunks(3) {
        let sum: f64 = users.iter().map(|user| number(user, "effective_rate")).sum();
        for (index, user) in users.iter().enumerate() {
            assert_eq!(user["user"], index.to_string());
            assert_eq!(user["pilots"], users[0]["pilots"]);
            assert!((number(user, "sum_rate") - sum).abs() < 1e-5);
            assert_eq!(user["success_rate"] == "1", number(user, "gap_db") <= 3.0001);
        }
    }
}

#[test]
fn a_moving_user_has_a_line_for_each_step() {
    let tables = "[motion]\nspeed_mps = 1\nstep_s = 0.05\nsteps = 12\n\
                  [evaluation]\nsnr_db = 10\ntrials = 5\nuser_count = 2\n";
    for episode in checked_lines(tables, 120).chunks(24) {
        let walk: Vec<&Line> = episode.iter().step_by(2).collect();
        assert_eq!(
            [&walk[11]["step"], &walk[11]["time_s"], &walk[11]["user"]],
            ["11", "0.55", "0"]
        );
        for ends in walk.windows(2) {
            let along = |column| number(ends[1], column) - number(ends[0], column);
            let moved_m = along("user_x_m").hypot(along("user_y_m"));
            assert!(moved_m > 0.0 && moved_m < 0.1, "{moved_m}");
        }
    }
}

#[test]
fn a_metric_that_some_steps_lack_is_the_mean_of_the_others() {
    let desk = Desk::new();
    let tables = "[motion]\nsteps = 4\n[evaluation]\nsnr_db = 10\ntrials = 3
        [[scheme]]\nkind = 'bayes'\nbudget = 2\nfirst_budget = 1
        [[figure]]\nx = 'user_range_m'\ny = 'position_error_m'\nbins = 1
        [[figure]]\nx = 'position_error_m'\ny = 'cdf'
        [[figure]]\nmap = 'position_error_m'";
    desk.write("study.toml", format!("{SITE}{tables}"));
    assert!(!desk.ok("run study.toml --out out").contains("is empty"));
    let lines = desk.table("out/trials.csv");
    let errors: Vec<f64> =
        lines.iter().filter_map(|line| line["position_error_m"].parse().ok()).collect();
    assert!(errors.len() < lines.len());
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    for file in ["out/results.csv", "out/figure1.csv"] {
        assert!((desk.numbers(file, "position_error_m")[0] / mean - 1.0).abs() < 1e-5, "{file}");
        assert!(desk.numbers(file, "position_error_m_ci95")[0] > 0.0);
    }
    assert_eq!(desk.table("out/figure2.csv").len(), errors.len());
}

#[test]
fn a_key_or_its_size_turns_it_off_and_no_old_one_stays() {
    let desk = Desk::new();
    let write = |keys: &str| {
        desk.write("study.toml", format!("{SITE}[evaluation]\n{keys}\n[[scheme]]\nkind = 'blind'"));
    };
    write("trials = 2");
    desk.ok("run study.toml --out out");
    assert_eq!(desk.table("out/trials.csv").len(), 14);
    write("trials = 2\ntrials_csv = false");
    desk.ok("run study.toml --out out");
    assert!(!desk.path("out/trials.csv").exists());

    write("trials = 80000");
    assert!(
        desk.ok("describe study.toml").contains("560000 lines, and past 500000 it is left out")
    );
    write("trials = 80000\ntrials_csv = true");
    assert!(!desk.ok("describe study.toml").contains("left out"));
    write("trials = 10000000\nuser_count = 100\ntrials_csv = true");
    desk.assert_refused("run study.toml", "`trials_csv` would write more than");
    write("trials_csv = [true, false]");
    desk.assert_refused("run study.toml", "`trials_csv` holds for the whole study");
}

#[test]
fn a_run_that_fails_halfway_leaves_the_earlier_files_whole() {
    let desk = Desk::new();
    desk.init("command-scheme", "scheme.py");
    desk.write("study.toml", format!("{SITE}[evaluation]\ntrials = 2\n{SCHEMES}"));
    desk.ok("run study.toml --out out");
    let before = desk.contents("out");
    // The first case's lines have been written when the second case's program fails.
    let fails_later = "import os, sys\nif os.path.exists('ran'): sys.exit(1)\nopen('ran', 'w')\n";
    desk.write("later.py", format!("{fails_later}exec(open('scheme.py').read())"));
    let scheme = "[[scheme]]\nkind = 'command'\ncommand = ['python3', 'later.py']\nbudget = 8";
    desk.write("study.toml", format!("seed = [1, 2]\n{SITE}[evaluation]\ntrials = 20\n{scheme}"));
    let error = desk.refused("run study.toml --out out --threads 1");
    assert!(error.contains("case 1 of 2: done"), "{error}");
    assert!(desk.contents("out") == before);
    let entries = std::fs::read_dir(desk.path("out")).unwrap().count();
    assert_eq!(entries, before.len() + 2, "more than the lock and the manifest is hidden there");
}
