//! `xlris reproduce`, on the toy surface of its smoke profile.

use std::collections::BTreeSet;

use crate::Desk;

#[test]
fn the_smoke_profile_draws_everything_and_a_second_run_trains_nothing() {
    let desk = Desk::new();
    desk.ok("reproduce --profile smoke --preset paper-spacings");
    let claims = desk.table("results/paper-spacings/claims.csv");
    assert!(claims.iter().all(|claim| !claim["measured"].contains("not run")));
    // After two epochs the networks are far below the sweep, and only a shortlist lifts them.
    for (text, verdict) in [
        ("The loss flattens near epoch 40", "inconclusive"),
        ("Improved PNBT (2, 5) exceeds a gain of 0.9 above 5 dB", "fails"),
        ("Improved PNBT beats the sweep above 5 dB", "fails"),
        ("FBT is close to the sweep", "fails"),
        ("Improved PNBT overtakes FBT", "holds"),
        ("The sweep's effective rate is the lowest", "fails"),
    ] {
        let claim = claims.iter().find(|claim| claim["claim"] == text).unwrap();
        assert_eq!(claim["verdict"], verdict, "{claim:?}");
    }
    let report = desk.read("results/paper-spacings/report.html");
    assert!(report.contains("rests on one training seed") && report.contains("from 16 pilots"));
    let texts: Vec<&str> = claims.iter().map(|claim| claim["claim"].as_str()).collect();
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        desk.listing("results/paper-spacings").join(" "),
        texts.join("\n")
    ));
    assert!(
        !desk
            .ends(0, "reproduce --profile smoke --reading paper-spacings --figure 8")
            .1
            .contains("training 2")
    );
    assert_eq!(desk.table("results/paper-spacings/claims.csv"), claims);
}

#[test]
fn only_a_close_claim_trains_three_times() {
    let desk = Desk::new();
    let models = || desk.listing("alone").iter().filter(|it| it.ends_with(".safetensors")).count();
    let command = "reproduce --profile smoke --preset paper-metres --seeds 3 --cache alone";
    assert!(desk.ends(1, &format!("{command} --figure 10 --device cuda")).1.contains("cuda"));
    // Networks that have hardly trained gain much from a longer shortlist, and are all as poor.
    desk.ok(&format!("{command} --figure 10"));
    assert_eq!(models(), 2);
    desk.ok(&format!("{command} --figure 7"));
    assert_eq!(models(), 3 * 4);
    let claims = desk.table("results/paper-metres/claims.csv");
    let close = claims.iter().find(|claim| claim["claim"] == "FBT beats PNBT").unwrap();
    assert_eq!(close["training seeds"], "3");
}

#[test]
fn each_reading_gets_its_own_verdicts_and_runs_as_a_study() {
    let desk = Desk::new();
    desk.ok("reproduce --profile smoke --readings");
    let verdicts = desk.table("results/readings/readings.csv");
    assert_eq!(verdicts.len(), 8 * 9);
    let headline = verdicts.iter().filter(|row| row["claim"].contains("exceeds a gain of 0.9"));
    let margins: BTreeSet<&String> = headline.map(|row| &row["margin"]).collect();
    // Two readings differ only in the surface's shape, which the toy surface replaces.
    assert_eq!(margins.len(), 7, "{margins:?}");

    desk.ok("run results/readings/wei-dai.toml --out own");
    let mut gains = desk.table("results/readings/gains.csv");
    gains.retain(|row| row["reading"] == "wei-dai" && row["scheme"] != "bayes");
    let own = desk.numbers("own/results.csv", "gain");
    assert_eq!(own.len(), gains.len());
    for (own, row) in own.iter().zip(&gains) {
        assert!((own - row["gain"].parse::<f64>().unwrap()).abs() < 1e-5, "{row:?}");
    }
}
