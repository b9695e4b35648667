//! The verdict of `xlris align` on the realistic mock. `bench/panel.py` measures it in full.

use serde_json::Value;

use super::sent;
use crate::Desk;

fn room() -> Desk {
    let desk = Desk::new();
    desk.init("panel", "panel.toml");
    desk.init("mock-panel", "panel.py");
    desk
}

/// The verdict of a run that must end with `status`, and all that went to standard error.
fn align(desk: &Desk, status: i32, options: &str, mock: &str) -> (Value, String) {
    let line =
        format!("align panel.toml --json --out beam.csv {options} -- python3 panel.py {mock}");
    let (out, said) = desk.ends(status, &line);
    (serde_json::from_str(&out).unwrap(), said)
}

fn loss_db(said: &str) -> f64 {
    let (_, rest) = said.split_once(" loses ").unwrap();
    rest.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn forty_eight_probes_come_within_1_db_even_with_a_glitch() {
    let desk = room();
    for mock in ["1.1 1.6 0.5", "-2.0 3.0 -0.3 --fault glitch"] {
        let (verdict, said) = align(&desk, 0, "", mock);
        assert!(loss_db(&said) < 1.0, "{said}");
        assert!(verdict["trusted"] == true && verdict["cause"].is_null(), "{verdict}");
        assert_eq!([&verdict["pilots"], &verdict["searches"]], [48, 1]);
        let interval_db = [0, 1].map(|end| verdict["loss_interval_db"][end].as_f64().unwrap());
        assert!(interval_db[0] < 1.0 && interval_db[1] < 6.03, "{verdict}");
        let (_, rest) = said.split_once("gives ").unwrap();
        let true_dbm: f64 = rest.split(' ').next().unwrap().parse().unwrap();
        assert!((verdict["power_dbm"].as_f64().unwrap() - true_dbm).abs() < 1.0, "{verdict}");
    }
}

#[test]
fn a_fault_is_named_and_nothing_is_applied_or_written() {
    let desk = room();
    let faults = [
        ("no-signal", "no-signal", "transmitter"),
        ("frozen", "frozen", "does not switch"),
        ("late", "late-meter", "--discard 1"),
        ("milliwatts", "milliwatts", "sends mW"),
    ];
    for (fault, cause, advice) in faults {
        let (verdict, said) = align(&desk, 3, "", &format!("1.1 1.6 0.5 --fault {fault}"));
        assert!(verdict["trusted"] == false && verdict["cause"] == cause, "{verdict}");
        assert!(said.contains(advice) && said.contains("left at the last probe"), "{said}");
    }
    assert!(!desk.path("beam.csv").exists());
    assert!(sent(&desk, "beam.log.jsonl").iter().all(|message| message["apply"].is_null()));

    let (verdict, _) = align(&desk, 3, "--max-checks 9", "--fault no-signal");
    assert_eq!([&verdict["checks"], &verdict["expected_efficiency"]], [&9.into(), &Value::Null]);
    desk.ends(2, "align panel.toml --max-checks 5 --out beam.csv -- python3 panel.py");

    let (_, said) = align(&desk, 0, "--discard 1", "1.1 1.6 0.5 --fault late");
    assert!(loss_db(&said) < 1.0, "{said}");
}

#[test]
fn the_key_that_is_named_corrects_the_driver_and_the_beam_file() {
    let desk = room();
    let mock = "1.1 1.6 0.5 --fault swapped";
    let line = format!("align panel.toml --json --out first.csv -- python3 panel.py {mock}");
    let verdict: Value =
        serde_json::from_slice(&desk.command(&line).output().unwrap().stdout).unwrap();
    assert_eq!(verdict["keys"], serde_json::json!(["element_order = \"row-by-row\""]));

    let plain = desk.read("panel.toml");
    let keyed = format!("[scenario.surface]\n{}", verdict["keys"][0].as_str().unwrap());
    desk.write("panel.toml", plain.replace("[scenario.surface]", &keyed));
    align(&desk, 0, "", mock);
    let (verdict, said) = align(&desk, 0, "--previous beam.csv", mock);
    assert!(loss_db(&said) < 1.0 && verdict["cause"].is_null(), "{verdict} {said}");
    // In whole dB every beam near the last one reads alike, and the search must still learn.
    assert!(verdict["expected_efficiency"].as_f64().is_some_and(|own| own > 0.8), "{verdict}");
    let beam = desk.table("beam.csv");
    assert_eq!([&beam[1]["column"], &beam[1]["row"]], ["1", "0"]);
    let applied = sent(&desk, "beam.log.jsonl").pop().unwrap();
    let states: Vec<f64> = serde_json::from_value(applied["states"].clone()).unwrap();
    assert_eq!(desk.numbers("beam.csv", "state"), states);

    desk.write("panel.toml", plain);
    let line = "align panel.toml --previous beam.csv --out beam.csv -- python3 panel.py";
    desk.assert_refused(line, "another wiring");
}

#[test]
fn both_mocks_serve_their_own_codewords_and_record_says_how_long_it_takes() {
    let desk = room();
    desk.init("mock-surface", "surface.py");
    // The receivers are at 0° and at −20°, and the codewords just under 3° apart.
    for (mock, best) in [("panel.py 0 3 0", 20), ("surface.py", 13)] {
        let line = format!("record --codewords 41 --sweeps 2 --out {best}.csv -- python3 {mock}");
        let (out, said) = desk.ends(0, &line);
        assert!(said.contains("82 readings at ") && said.contains("will take about"), "{said}");
        let (_, recording) = out.split_once("\n\n").unwrap();
        desk.write("own.toml", format!("{recording}[[scheme]]\nkind = 'sweep'"));
        let out = desk.ok(&format!("align own.toml --json --out index.csv -- python3 {mock}"));
        let verdict: Value = serde_json::from_str(&out).unwrap();
        assert_eq!(verdict["index"], best, "{verdict}");
    }
}
