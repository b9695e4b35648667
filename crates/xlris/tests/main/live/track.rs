//! `xlris align --track`.

use serde_json::Value;

use super::{lab, sent, write_driver};
use crate::Desk;

const TRACK: &str = "align lab.toml --scheme bayes --out beam.csv --track --step-ms 0";

#[test]
fn it_follows_a_receiver_that_moves_with_two_pilots_a_step() {
    let desk = lab();
    let study = desk.read("lab.toml").replace("budget = 32", "first_budget = 32\nbudget = 2");
    desk.write("lab.toml", study);
    // It goes 0.8 m, which is five beam widths.
    let (said, _) =
        desk.ends(0, &format!("{TRACK} --steps 80 --json -- python3 surface.py -0.5 1.1 3"));
    let lines: Vec<Value> = said.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), 80);
    let first_dbm = lines[0]["power_dbm"].as_f64().unwrap();
    for line in &lines[60..] {
        assert_eq!(line["pilots"], 2);
        assert!(line["power_dbm"].as_f64().unwrap() > first_dbm - 3.0, "{line}");
    }
    let place: Vec<f64> = serde_json::from_value(lines[79]["position_m"].clone()).unwrap();
    let x_m = -0.5 + 0.003 * sent(&desk, "beam.log.jsonl").len() as f64;
    assert!((place[0] / place[1] - x_m / 1.1).abs() < 0.06, "{place:?}");
    assert_eq!(sent(&desk, "beam.log.jsonl").last().unwrap()["apply"], true);

    // The file holds the last beam, and tracking can go on from it.
    desk.ends(0, &format!("{TRACK} --steps 3 --previous beam.csv -- python3 surface.py 0.32 1.1"));
}

#[test]
fn any_scheme_can_be_repeated() {
    let desk = lab_with_neighbours();
    let line = TRACK.replace("bayes", "neighbours");
    let (said, _) = desk.ends(0, &format!("{line} --steps 3 --json -- python3 surface.py"));
    assert!(said.lines().last().unwrap().contains("\"pilots\":9"), "{said}");
}

/// The steps of a `scheme` on a mock whose signal is multiplied by `factor`, a Python expression of
/// the probe's number `n`.
fn steps_under(desk: &Desk, scheme: &str, steps: usize, factor: &str) -> Vec<Value> {
    let mock = desk.read("surface.py");
    let counting = "        move_receiver()\n        globals()['n'] = request.get('probe', 0)\n";
    let mock = mock.replace("        move_receiver()\n", counting);
    desk.write("fading.py", mock.replace("received += ", &format!("received += ({factor}) * ")));
    let line = TRACK.replace("bayes", scheme);
    let line = format!("{line} --steps {steps} --json -- python3 fading.py");
    let ended = desk.command(&line).output().unwrap();
    let [out, said] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ends_lost = lines[steps - 1]["trusted"] == false;
    assert_eq!(ended.status.code(), Some(if ends_lost { 3 } else { 0 }), "{said}");
    assert_eq!(said.contains("ended while the receiver was lost"), ends_lost, "{said}");
    lines
}

fn lab_with_neighbours() -> Desk {
    let desk = lab();
    desk.write("lab.toml", desk.read("lab.toml") + "[[scheme]]\nkind = 'neighbours'\n");
    desk
}

#[test]
fn noise_is_not_trusted_and_leaves_the_beam_file() {
    let desk = lab_with_neighbours();
    for (scheme, steps) in [("sweep", 4), ("neighbours", 20)] {
        steps_under(&desk, scheme, 1, "1");
        let beam = desk.read("beam.csv");
        let lines = steps_under(&desk, scheme, steps, "n < 326");
        assert!(lines[1..].iter().all(|line| line["trusted"] == false), "{lines:?}");
        assert_eq!(desk.read("beam.csv"), beam);
        assert_eq!(sent(&desk, "beam.log.jsonl").last().unwrap()["index"], lines[0]["index"]);
    }
}

#[test]
fn a_receiver_that_fades_or_comes_back_is_trusted() {
    let desk = lab_with_neighbours();
    let dbm = |line: &Value| line["power_dbm"].as_f64().unwrap();
    let fading = steps_under(&desk, "neighbours", 40, "max(0.08, min(1, 0.99 ** (n - 326)))");
    assert!(fading.iter().all(|line| line["trusted"] == true), "{fading:?}");
    assert!(dbm(&fading[39]) < dbm(&fading[0]) - 18.0);

    let back = steps_under(&desk, "neighbours", 12, "not 326 < n < 400");
    assert!(back[1]["trusted"] == false && back[11]["trusted"] == true, "{back:?}");
    assert!(dbm(&back[11]) > dbm(&back[0]) - 1.0);
}

#[test]
fn what_needs_steps_says_how_to_get_them() {
    let desk = lab_with_neighbours();
    desk.assert_refused("describe lab.toml", "`align --track`");
    let (_, said) = desk.ends(2, &format!("{TRACK} --steps 0 -- python3 surface.py"));
    assert!(said.contains("from 1 up"), "{said}");

    let study = desk.read("lab.toml").replace("budget = 32", "first_budget = 32\nbudget = 2");
    desk.write("lab.toml", study + "[motion]\n");
    desk.ok("describe lab.toml");
    desk.ends(0, "align lab.toml --scheme bayes --out beam.csv -- python3 surface.py");
}

#[test]
fn without_a_first_beam_to_trust_it_does_not_begin() {
    let desk = lab();
    write_driver(&desk, "", "dbm = -60");
    desk.ends(3, &format!("{TRACK} -- python3 driver.py"));
    assert!(!desk.path("beam.csv").exists());
}

#[test]
fn a_driver_that_fails_on_the_way_leaves_the_last_beam() {
    let desk = lab();
    let mock = desk.read("surface.py");
    let dying = "        move_receiver()\n        if request['probe'] > 100: sys.exit(1)\n";
    desk.write("surface.py", mock.replace("        move_receiver()\n", dying));
    let (_, said) = desk.ends(1, &format!("{TRACK} -- python3 surface.py"));
    assert!(said.contains("the last trusted beam is in beam.csv"), "{said}");
    assert_eq!(desk.table("beam.csv").len(), 256);
}

#[cfg(unix)]
#[test]
fn the_beam_file_is_whole_until_a_signal_ends_it() {
    use nix::sys::signal::{Signal, kill};

    let desk = lab();
    let mut command = desk.command(&format!("{TRACK} -- python3 surface.py -0.5 1.1 0.5"));
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    super::wait_for_file(&desk, "beam.csv");
    let mut beams = std::collections::HashSet::new();
    super::wait_until("the beam has changed twice", || {
        let beam = desk.read("beam.csv");
        assert_eq!(beam.lines().count(), 257);
        beams.insert(beam);
        beams.len() > 2
    });
    kill(nix::unistd::Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(desk.table("beam.csv").len(), 256);
}
