//! Runs that are killed, crowded or starved give the undisturbed result, or none.
#![cfg(unix)]

use std::process::Stdio;
use std::time::Instant;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::{Desk, LEARNED};

/// A desk with the study, and the results of a run that was left alone.
fn undisturbed() -> (Desk, String) {
    let desk = Desk::new();
    desk.write("study.toml", LEARNED);
    desk.ok("run study.toml --out calm --cache calm-cache");
    let results = desk.read("calm/results.csv");
    (desk, results)
}

#[test]
fn fifty_kills_at_random_moments_change_no_result() {
    let (start, (desk, expected)) = (Instant::now(), undisturbed());
    let (duration, mut rng, mut killed) = (start.elapsed(), ChaCha8Rng::seed_from_u64(1), 0);
    while killed < 50 {
        let _ = std::fs::remove_dir_all(desk.path("xlris-cache"));
        // Several kills in a row, so that resumed runs are killed too. Early moments are as likely as late ones.
        for _ in 0..5 {
            let mut child = desk
                .command("run study.toml --out out")
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            std::thread::sleep(duration.mul_f64(0.8 * rng.random::<f64>().powi(2)));
            child.kill().unwrap();
            let status = child.wait().unwrap();
            assert!(status.success() || status.code().is_none());
            killed += usize::from(!status.success());
            assert!(
                !desk.path("out/results.csv").exists() || desk.read("out/results.csv") == expected
            );
        }
        desk.ok("run study.toml --out out");
        assert_eq!(
            (desk.read("out/results.csv"), desk.read("out/training.csv")),
            (expected.clone(), desk.read("calm/training.csv"))
        );
    }
}

#[test]
fn two_processes_share_one_cache_and_one_folder() {
    let (desk, expected) = undisturbed();
    std::thread::scope(|scope| {
        (0..2).for_each(|_| drop(scope.spawn(|| desk.ok("run study.toml --out out"))))
    });
    assert_eq!(desk.read("out/results.csv"), expected);
}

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
        let output = desk.limited("trap '' XFSZ; ulimit -f 16", line);
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains("cannot write"),
            "{line}: {output:?}"
        );
        assert_eq!(desk.read("calm/results.csv"), expected);
    }
    assert!(!desk.path("a.mat").exists() && !desk.path("a.npz").exists());
    assert!(desk.refused("run study.toml --out study.toml/out").contains("cannot write into"));
    assert!(
        desk.refused("run study.toml --cache study.toml/cache").contains("cannot make the cache")
    );
    desk.ok("run study.toml --out out");
    assert_eq!(desk.read("out/results.csv"), expected);
}
