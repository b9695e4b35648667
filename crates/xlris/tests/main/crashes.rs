//! Runs that are killed, crowded or starved give the undisturbed result, or none.

use crate::{Desk, LEARNED};

/// A desk with the study, and the results of a run that was left alone.
fn undisturbed() -> (Desk, String) {
    let desk = Desk::new();
    desk.write("study.toml", LEARNED);
    desk.ok("run study.toml --out calm --cache calm-cache");
    let results = desk.read("calm/results.csv");
    (desk, results)
}

/// Only Unix tells a killed process from one that failed.
#[cfg(unix)]
#[test]
fn fifty_kills_at_random_moments_change_no_result() {
    use std::process::Stdio;

    use rand::{RngExt, SeedableRng};

    /// So that resumed runs are killed too.
    const KILLS_IN_A_ROW: usize = 5;
    let start = std::time::Instant::now();
    let (desk, expected) = undisturbed();
    let duration = start.elapsed();
    let mut rng = rand::rngs::ChaCha8Rng::seed_from_u64(1);
    let mut killed = 0;
    while killed < 50 {
        let _ = std::fs::remove_dir_all(desk.path("xlris-cache"));
        for _ in 0..KILLS_IN_A_ROW {
            let mut command = desk.command("run study.toml --out out");
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            // A resumed run is shorter, so early moments are drawn more often.
            std::thread::sleep(duration.mul_f64(0.8 * rng.random::<f64>().powi(2)));
            child.kill().unwrap();
            let status = child.wait().unwrap();
            assert!(status.success() || status.code().is_none());
            killed += usize::from(!status.success());
            if desk.path("out/results.csv").exists() {
                assert_eq!(desk.read("out/results.csv"), expected);
                assert_eq!(desk.listing("out"), desk.listing("calm"));
            }
            if desk.path("out/trials.csv").exists() {
                assert!(desk.read("out/trials.csv") == desk.read("calm/trials.csv"));
            }
        }
        desk.ok("run study.toml --out out");
        assert_eq!(desk.read("out/results.csv"), expected);
        assert_eq!(desk.read("out/training.csv"), desk.read("calm/training.csv"));
    }
}

#[test]
fn two_processes_share_one_cache_and_one_folder() {
    let (desk, expected) = undisturbed();
    std::thread::scope(|scope| {
        scope.spawn(|| desk.ok("run study.toml --out out"));
        scope.spawn(|| desk.ok("run study.toml --out out"));
    });
    assert_eq!(desk.read("out/results.csv"), expected);
}

#[cfg(unix)]
#[test]
fn a_full_disk_or_a_folder_that_cannot_be_made_is_an_error_and_loses_nothing() {
    let (desk, expected) = undisturbed();
    // Past a limit on a file's size, writes fail as they do on a full disk.
    for line in [
        "run study.toml --out calm",
        "run study.toml --out calm --cache calm-cache",
        "export study.toml channels --out a.mat",
        "export study.toml channels --out a.npz",
    ] {
        desk.assert_refused_under("trap '' XFSZ; ulimit -f 16", line, "cannot write");
        assert_eq!(desk.read("calm/results.csv"), expected);
    }
    assert!(!desk.path("a.mat").exists());
    assert!(!desk.path("a.npz").exists());
    desk.assert_refused("run study.toml --out study.toml/out", "cannot write into");
    desk.assert_refused("run study.toml --cache study.toml/cache", "cannot make the cache");
    desk.ok("run study.toml --out out");
    assert_eq!(desk.read("out/results.csv"), expected);
}

#[test]
fn a_rerun_says_what_came_from_the_cache_and_trimming_spares_models_and_other_files() {
    let (desk, expected) = undisturbed();
    let rerun = |options: &str| {
        let (_, remarks) =
            desk.ends(0, &format!("run study.toml --out out --cache calm-cache {options}"));
        assert_eq!(desk.read("out/results.csv"), expected);
        assert!(desk.read("out/trials.csv") == desk.read("calm/trials.csv"));
        remarks
    };
    assert!(rerun("").contains("400 of 400 scores came from the cache"));
    assert!(!rerun("--scores-gb 0").contains("cache"));

    desk.write("calm-cache/mine.dataset", "mine");
    let files = |options: &str| -> Vec<String> {
        let table = desk.ok(&format!("cache --cache calm-cache {options}"));
        table.lines().skip(2).map(|line| line.split_whitespace().nth(1).unwrap().into()).collect()
    };
    assert_eq!(files("--trim 1"), ["8", "1", "0", "2"]);
    assert_eq!(files("--trim 0"), ["0", "0", "0", "2"]);
    let remarks = rerun("");
    assert!(!remarks.contains("cache") && !remarks.contains("training"), "{remarks}");
    assert_eq!(files("--trim 0 --models"), ["0"; 4]);
    assert_eq!(desk.read("calm-cache/mine.dataset"), "mine");
}

#[test]
fn the_next_command_clears_what_a_kill_left_but_nothing_of_a_live_one() {
    let desk = Desk::new();
    desk.write(
        "study.toml",
        LEARNED.split("[training]").next().unwrap().to_owned() + "[[scheme]]\nkind = 'sweep'",
    );
    desk.write("out/.xlris-staging-killed/trials.csv", "half");
    desk.write("out/.xlris-staging-live/trials.csv", "half");
    let live_lock = std::fs::File::create(desk.path("out/.xlris-lock")).unwrap();
    live_lock.lock().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| desk.ok("run study.toml --out out"));
        std::thread::sleep(std::time::Duration::from_millis(500));
        let finished = std::fs::remove_dir_all(desk.path("out/.xlris-staging-live"));
        drop(live_lock);
        finished.unwrap();
    });
    assert!(!desk.path("out/.xlris-staging-killed").exists());

    desk.write(".a.npz.xlris-partial", "half");
    desk.ok("export study.toml channels --out a.npz");
    assert!(!desk.path(".a.npz.xlris-partial").exists());
}
