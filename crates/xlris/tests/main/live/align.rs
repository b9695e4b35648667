//! `xlris align`.

use std::f64::consts::FRAC_PI_2;

use super::{applied_dbm, lab, sent, write_driver};
use crate::Desk;

#[test]
fn bayes_finds_the_mocks_best_codeword_from_32_powers_and_2_bit_phases() {
    let desk = lab();
    let places = ["-0.42 1.13", "0.77 0.61", "0.05 1.9", "-0.9 0.5", "0.33 0.92"];
    for place in places {
        let found = applied_dbm(&desk, "lab.toml --scheme bayes", place);
        let best = applied_dbm(&desk, "lab.toml --scheme sweep --log sweep.log", place);
        let gain = 10f64.powf((found - best) / 10.0);
        assert!(gain > 0.9, "{gain} at {place}");
    }

    let beam = desk.table("beam.csv");
    assert_eq!(beam.len(), 256);
    assert_eq!([&beam[18]["column"], &beam[18]["row"]], ["1", "2"]);
    let states = desk.numbers("beam.csv", "state");
    for (phase, state) in desk.numbers("beam.csv", "phase_rad").into_iter().zip(states) {
        assert!((phase - state * FRAC_PI_2).abs() < 1e-6);
    }
    // Each alignment sends `hello`, 32 probes, at least 6 checks and `apply`.
    let log = sent(&desk, "beam.log.jsonl");
    assert!((40..46).contains(&(log.len() / places.len())), "{}", log.len());
    assert!(log[1]["states"].is_array() && log.last().unwrap()["apply"] == true);
}

#[test]
fn a_bad_driver_gives_a_clear_error_no_beam_no_orphan_and_keeps_its_readings() {
    let desk = lab();
    let answer = |fields: &str| format!("print('{{\"probe\": {fields}}}', flush=True)");
    let faults = [
        ("os._exit(3)".to_owned(), "ended without an answer"),
        ("time.sleep(600)".to_owned(), "timed out"),
        ("print('warming up', flush=True)".to_owned(), "`warming up`, which is not JSON"),
        (answer(r#"1, "dbm": -60"#), "out of turn"),
        (answer(r#"2, "dbm": "low""#), "which is no reading: at `dbm`"),
        (answer(r#"2, "dbm": -60, "rssi": 3"#), "unknown field `rssi`"),
        (answer(r#"2, "re": 1, "im": 0"#), "not of the kind"),
        (answer(r#"2, "error": "too hot""#), "too hot"),
    ];
    // The helper holds standard error, so a command that leaves it running never ends here.
    let helper = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], \
                  stdout=subprocess.DEVNULL)";
    for (fault, message) in faults {
        write_driver(&desk, helper, &format!("if probe == 2: {fault}"));
        let start = std::time::Instant::now();
        let error = desk.refused(
            "align lab.toml --scheme sweep --timeout-s 3 --out beam.csv -- python3 driver.py",
        );
        assert!(start.elapsed() < super::PATIENCE, "the helper outlived {fault}");
        assert!(error.contains(message) && error.contains("probe 2"), "{error}");
        assert!(!desk.path("beam.csv").exists() && !desk.path("applied").exists());
        let log = desk.read("beam.log.jsonl");
        assert!(log.contains(r#"{"dbm":-60,"probe":0}"#) && log.contains(r#""dbm":-61,"probe":1"#));
        std::fs::remove_file(desk.path("beam.log.jsonl")).unwrap();
    }
    let error = desk.refused("align lab.toml --scheme bayes --out beam.csv -- no-such-driver");
    assert!(error.contains("cannot start `no-such-driver`"), "{error}");
}

#[test]
fn an_error_after_apply_and_a_failure_at_the_end_leave_no_beam_file() {
    let desk = lab();
    let endings = [
        (r#"atexit.register(print, '{"error": "stuck"}')"#, "stuck"),
        (r#"atexit.register(print, '{"applied": true}')"#, "unknown field `applied`"),
        ("atexit.register(os._exit, 4)", "failed at the end"),
    ];
    for (ending, message) in endings {
        write_driver(&desk, ending, "pass");
        let error =
            desk.refused("align lab.toml --scheme sweep --out beam.csv -- python3 driver.py");
        assert!(error.contains(message) && !desk.path("beam.csv").exists(), "{error}");
    }
}

#[test]
fn an_unknown_key_from_a_scheme_is_named() {
    let desk = Desk::new();
    desk.init("command", "study.toml");
    let scheme = desk.ok("init command-scheme");
    desk.write("scheme.py", scheme.replace(r#""index": index"#, r#""index": index, "gains": []"#));
    let error = desk.refused("run study.toml");
    assert!(error.contains("`climb`") && error.contains("unknown field `gains`"), "{error}");
}

/// Runs `align` with `options`, which must be refused with `message` and leave `file` as it is.
fn assert_spared(desk: &Desk, options: &str, file: &str, message: &str) {
    let before = desk.read(file);
    let error = desk.refused(&format!("align {options} -- python3 driver.py"));
    assert!(error.contains(message), "{options}: {error}");
    assert_eq!(desk.read(file), before, "{options}");
}

#[test]
fn out_and_log_spare_the_studys_inputs_and_files_of_other_kinds() {
    let desk = lab();
    write_driver(&desk, "", "pass");
    let spared = |options: &str, file: &str, message: &str| {
        assert_spared(&desk, &format!("lab.toml --scheme sweep {options}"), file, message);
    };
    spared("--out lab.toml", "lab.toml", "is an input of the study");
    spared("--out beam.csv --log new/../lab.toml", "lab.toml", "is an input of the study");
    let not_beams = [
        "index\n3\n",
        "element,column,row,phase_rad,remark\n0,0,0,1.5,1\n",
        "element,column,row,phase_rad\n0,0,0,1.5\n0,0,0,2.5\n",
        "element,column,row,phase_rad\n0,0,0,1.5\nmeasured on Monday\n",
    ];
    for text in not_beams {
        desk.write("mine.csv", text);
        spared("--out mine.csv", "mine.csv", "is no beam file");
    }
    for text in ["the key \"xlris_log\" starts a log\n", "{\"about\": \"xlris_log\"}\n"] {
        desk.write("mine.txt", text);
        spared("--out beam.csv --log mine.txt", "mine.txt", "is no log");
    }
    let error = desk
        .refused("align lab.toml --scheme sweep --out both --log new/../both -- python3 driver.py");
    assert!(error.contains("name one file"), "{error}");
    assert!(!desk.path("applied").exists());
}

#[test]
fn without_a_geometry_out_replaces_one_index_and_no_list_of_them() {
    let desk = Desk::new();
    write_driver(&desk, "", "pass");
    let said = desk.ok("record --codewords 5 --sweeps 2 --out sweeps.csv -- python3 driver.py");
    let (_, recording) = said.split_once("\n\n").unwrap();
    desk.write("bare.toml", format!("{recording}[[scheme]]\nkind = 'gaussian'\nbudget = 3"));
    for text in ["index\n1\n2\n", "index\n0.5\n", "index\nDAX\n", "index\n"] {
        desk.write("mine.csv", text);
        assert_spared(&desk, "bare.toml --out mine.csv", "mine.csv", "is no beam file");
    }
    desk.write("beam.csv", "index\n3\n");
    desk.ok("align bare.toml --previous beam.csv --out beam.csv -- python3 driver.py");
    assert_eq!(desk.read("beam.csv"), "index\n0\n");
}

#[test]
fn a_driver_gets_the_users_own_thread_settings() {
    let desk = lab();
    let setup =
        "import os; open('threads', 'w').write(os.environ.get('RAYON_NUM_THREADS', 'unset'))";
    write_driver(&desk, setup, "");
    let line = "record lab.toml --out sweeps.csv -- python3 driver.py";
    desk.command(line).env("RAYON_NUM_THREADS", "8").output().unwrap();
    assert_eq!(desk.read("threads"), "8");
    desk.command(line).env_remove("RAYON_NUM_THREADS").output().unwrap();
    assert_eq!(desk.read("threads"), "unset");
}
