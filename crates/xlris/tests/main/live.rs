//! `align` and `record` against the mock surface, and against drivers that misbehave.

use crate::Desk;

fn lab() -> Desk {
    let desk = Desk::new();
    desk.init("hardware", "lab.toml");
    desk.init("mock-surface", "surface.py");
    desk
}

/// The power of the beam that the mock was left with.
fn applied_dbm(desk: &Desk, options: &str, place: &str) -> f64 {
    let said =
        desk.ends(0, &format!("align {options} --out beam.csv -- python3 surface.py {place}")).1;
    said.split("the beam gives ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap()
}

fn sent(desk: &Desk, log: &str) -> Vec<serde_json::Value> {
    let entries = desk
        .read(log)
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap())
        .collect::<Vec<_>>();
    entries.into_iter().filter_map(|entry| entry.get("sent").cloned()).collect()
}

#[test]
fn bayes_finds_the_mocks_best_codeword_from_32_powers_and_2_bit_phases() {
    let desk = lab();
    let places = ["-0.42 1.13", "0.77 0.61", "0.05 1.9", "-0.9 0.5", "0.33 0.92"];
    let gain = |place: &&str| {
        10f64.powf(
            (applied_dbm(&desk, "lab.toml --scheme bayes", place)
                - applied_dbm(&desk, "lab.toml --scheme sweep --log sweep.log", place))
                / 10.0,
        )
    };
    let gains: Vec<f64> = places.iter().map(gain).collect();
    assert!(gains.iter().all(|gain| *gain > 0.9), "{gains:?}");

    let (beam, log) = (desk.table("beam.csv"), sent(&desk, "beam.log.jsonl"));
    assert_eq!(
        (beam.len(), log.len(), beam[18]["column"].as_str(), beam[18]["row"].as_str()),
        (256, 5 * 34, "1", "2")
    );
    let phases =
        desk.numbers("beam.csv", "phase_rad").into_iter().zip(desk.numbers("beam.csv", "state"));
    assert!(
        phases
            .into_iter()
            .all(|(phase, state)| (phase - state * std::f64::consts::FRAC_PI_2).abs() < 1e-6)
    );
    assert!(log[1]["states"].is_array() && log[33]["apply"] == true && log[33]["index"].is_u64());
}

#[test]
fn a_recording_resumes_and_then_serves_as_a_prior_and_as_training_data() {
    let desk = lab();
    // The receiver moves between sweeps, and the first run dies within the second.
    let moving = desk.read("surface.py").replace("        set_surface(request", "        globals()['RECEIVER'] = (request.get('sweep', 2) * 0.2 - 0.8, 1.1, 0.0)\n        set_surface(request");
    desk.write("surface.py", &moving);
    desk.write(
        "dying.py",
        moving.replace(
            "        set_surface(request",
            "        assert request['probe'] < 400\n        set_surface(request",
        ),
    );
    assert!(
        desk.refused("record lab.toml --sweeps 8 --out sweeps.csv -- python3 dying.py")
            .contains("are kept")
    );
    assert_eq!(desk.table("sweeps.csv").len(), 1);
    let said = desk.ok("record lab.toml --sweeps 8 --out sweeps.csv -- python3 surface.py");
    assert_eq!(
        sent(&desk, "sweeps.log.jsonl").iter().filter(|message| message["index"].is_u64()).count(),
        8 * 320 + 1
    );

    let recording = &said[said.find("[recording]").unwrap()..];
    let schemes = "[[scheme]]\nname = 'recorded'\nkind = 'bayes'\n[[scheme]]\nname = 'modelled'\nkind = 'bayes'\nbudget = 32\nprior = 'scenario'\n[[scheme]]\nkind = 'improved-pnbt'\nnetwork = 'fc'\n[training]\nsamples = 600\nepochs = 3";
    desk.write(
        "both.toml",
        format!(
            "{}{recording}{schemes}",
            desk.read("lab.toml").split("[evaluation]").next().unwrap()
        ),
    );
    let best = applied_dbm(&desk, "lab.toml --scheme sweep", "");
    for options in [
        "--scheme recorded",
        "--scheme modelled",
        "--scheme improved-pnbt",
        "--scheme recorded --previous beam.csv --repeats 2 --settle-ms 1",
    ] {
        assert!(applied_dbm(&desk, &format!("both.toml {options}"), "") > best - 1.0, "{options}");
    }
    desk.ok("run both.toml --out out");
    assert!(
        desk.table("out/results.csv")
            .iter()
            .all(|row| row["snr_db"].is_empty() && row["rate"].is_empty() && row["trials"] == "4")
    );
    desk.write("moved.toml", desk.read("both.toml").replace("[-1.0, 1.0]", "[0.0, 2.0]"));
    assert!(desk.refused("run moved.toml").contains("made with another codebook"));
    assert!(
        desk.refused(
            "align lab.toml --scheme bayes --out b.csv --log sweeps.csv -- python3 surface.py"
        )
        .contains("is no log")
    );
    desk.write("far.toml", format!("{recording}[[scheme]]\nkind = 'fbt'"));
    assert!(desk.refused("run far.toml").contains("which a recording cannot answer"));
    assert!(
        desk.refused("record --codewords 5 --out sweeps.csv -- python3 surface.py")
            .contains("no recording of this codebook")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_bad_driver_gives_a_clear_error_no_beam_no_orphan_and_keeps_its_readings() {
    let desk = lab();
    let faults = [
        ("os._exit(3)", "ended without an answer"),
        ("time.sleep(600)", "timed out"),
        ("print('warming up')", "`warming up`, which is not JSON"),
        ("print('{\"probe\": 1, \"dbm\": -60}')", "out of turn"),
        ("print('{\"probe\": 2, \"dbm\": \"low\"}')", "which is no reading"),
        ("print('{\"probe\": 2, \"dbm\": NaN}')", "not JSON"),
        ("print('{\"probe\": 2, \"re\": 1, \"im\": 0}')", "not of the kind"),
        ("print('{\"probe\": 2, \"error\": \"too hot\"}')", "too hot"),
    ];
    for (fault, message) in faults {
        let script = format!(
            "import os, subprocess, time\nopen('pids', 'w').write(f\"{{os.getpid()}} {{subprocess.Popen(['sleep', '600'], stdout=subprocess.DEVNULL).pid}}\")
input(); print('{{\"ready\": 1}}')
for probe in range(2): input(); print('{{\"probe\": %d, \"dbm\": -61.5}}' % probe)
input(); {fault}; time.sleep(600)"
        );
        desk.write("bad.py", script);
        let error = desk.refused(
            "align lab.toml --scheme bayes --timeout-s 3 --out beam.csv -- python3 -u bad.py",
        );
        assert!(
            error.contains(message) && error.contains("probe 2") && !desk.path("beam.csv").exists(),
            "{error}"
        );
        assert_eq!(desk.read("beam.log.jsonl").matches("-61.5").count(), 2);
        std::fs::remove_file(desk.path("beam.log.jsonl")).unwrap();
        // `sleep` held standard error, so it has ended by now. A zombie has no command line.
        assert!(desk.read("pids").split(' ').all(|pid| {
            std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
        }));
    }
    assert!(
        desk.refused("align lab.toml --scheme bayes --out beam.csv -- no-such-driver")
            .contains("cannot start `no-such-driver`")
    );
    assert!(
        desk.refused("align lab.toml --scheme bayes --out lab.toml -- python3 surface.py")
            .contains("is no beam file")
    );
}
