//! `xlris calibrate`, and what its file does to a study.

use super::sent;
use crate::Desk;

const CALIBRATE: &str = "calibrate lab.toml --out factors.csv";
const HERE: &str = "--receiver-m 0.3,0.9,0.2";
const MOCK: &str = "-- python3 panel.py --columns 8 --rows 8 --random-elements";

/// The mock panel at 8 × 8, with `bits` bits.
fn lab(bits: u32) -> Desk {
    let desk = Desk::new();
    desk.init("mock-panel", "panel.py");
    desk.write("lab.toml", study(bits, ""));
    desk
}

fn study(bits: u32, more_keys: &str) -> String {
    let states = match bits {
        1 => "phase_states_deg = [0, 160]\nstate_amplitudes = [0.9, 0.7]",
        _ => "phase_states_deg = [0, 85, 175, 270]\nstate_amplitudes = [0.9, 0.8, 0.7, 0.8]",
    };
    format!(
        "[scenario]
         carrier_ghz = 28.0
         base_station_m = [0.0, 0.28, -0.1]
         users = {{ angle_deg = [-60, 60], range_m = [1.0, 6.0], z_m = [-0.7, 0.8] }}
         readings = 'power'
         link = {{ tx_power_dbm = 0, tx_gain_dbi = 19.7, noise_dbm = -90 }}
         [scenario.surface]
         columns = 8
         rows = 8
         row_pitch_wavelengths = 0.6
         {states}
         {more_keys}
         [evaluation]
         trials = 40
         [[scheme]]
         kind = ['bayes', 'sweep', 'far-sweep']"
    )
}

/// The mock, which dies when it has answered `probes` probes.
fn write_dying_mock(desk: &Desk, probes: usize) {
    let anchor = "        if \"probe\" in request:\n";
    let death = format!("        if request.get('probe') == {probes}: sys.exit(1)\n{anchor}");
    desk.write("dying.py", desk.read("panel.py").replace(anchor, &death));
}

/// How many probes the driver got in its last run.
fn probes_of_last_run(desk: &Desk) -> usize {
    let messages = sent(desk, "factors.log.jsonl");
    messages.iter().rev().take_while(|message| message.get("hello").is_none()).count()
}

#[test]
fn a_random_panel_is_steered_elsewhere_once_it_is_calibrated() {
    let desk = lab(2);
    let mock = format!("{MOCK} --bits 2 --dead 27");
    let (summary, remarks) = desk.ends(0, &format!("{CALIBRATE} {HERE} {mock} 0.3 0.9 0.2"));
    assert!(summary.contains("Dead elements: 27 (column 3, row 3)."), "{summary}");
    assert!(remarks.contains("512 readings") && remarks.contains("will take"), "{remarks}");
    assert!(desk.read("factors.panel.svg").contains("<path"));
    assert!(!desk.read("factors.log.jsonl").contains("phases"));

    desk.write(
        "lab.toml",
        study(2, "calibration = 'factors.csv'")
            .replace("['bayes', 'sweep', 'far-sweep']", "'bayes'\nbudget = 32"),
    );
    let (_, said) = desk.ends(0, &format!("align lab.toml --out beam.csv {mock} -1.2 1.9 -0.2"));
    let loss = said.split_once("and loses ").unwrap().1.split(' ').next().unwrap();
    assert!(loss.parse::<f64>().unwrap() < 1.0, "{said}");
    desk.assert_refused(&format!("{CALIBRATE} {HERE} {mock}"), "is an input of the study");
}

#[test]
fn the_simulated_panel_has_the_factors_and_every_codebook_undoes_them() {
    let desk = lab(2);
    let mut table = "column,row,gain,phase_deg\n".to_owned();
    for element in 0..64 {
        // Quarter turns, which the states undo almost exactly.
        let degrees = element * element * element % 7 % 4 * 90;
        table += &format!("{},{},1,{degrees}\n", element / 8, element % 8);
    }
    desk.write("factors.csv", &table);
    desk.write("calibrated.toml", study(2, "calibration = 'factors.csv'"));
    desk.ok("run lab.toml --out plain");
    desk.ok("run calibrated.toml --out calibrated");
    let [plain, calibrated] = ["plain", "calibrated"]
        .map(|folder| desk.numbers(&format!("{folder}/results.csv"), "efficiency"));
    assert_ne!(plain, calibrated);
    for (plain, calibrated) in plain.iter().zip(calibrated) {
        assert!((plain - calibrated).abs() < 0.1, "{plain} against {calibrated}");
    }

    let cases = [
        (table.replace("0,1,1,90", "0,1,-3,90"), "not dB"),
        (table.replace("0,1,1,90", "1,0,1,90"), "every element once, in order"),
        (table.lines().take(33).collect::<Vec<_>>().join("\n"), "is of 4 columns × 8 rows"),
    ];
    for (table, message) in cases {
        desk.write("factors.csv", table);
        desk.assert_refused("describe calibrated.toml", message);
    }
}

#[test]
fn a_broken_place_is_carried_on_only_if_the_receiver_has_not_moved() {
    let desk = lab(2);
    let mock = format!("{MOCK} --bits 2 0.3 0.9 0.2");
    write_dying_mock(&desk, 200);
    let dying = format!("{CALIBRATE} {HERE} {}", mock.replace("panel.py", "dying.py"));
    desk.assert_refused(&dying, "200 readings at this place are kept");
    desk.assert_refused(&dying, "200 readings at this place are kept");
    assert!(!desk.path("factors.csv").exists());
    let kept = desk.read("factors.readings.jsonl");
    desk.write("factors.readings.jsonl", format!("{kept}1.5e"));

    let resume = format!("{CALIBRATE} --receiver-unmoved");
    desk.assert_refused(&format!("{resume} --receiver-m 0.3,1,0.2 {mock}"), "taken at 0.3,0.9,0.2");
    desk.write("lab.toml", format!("seed = 5\n{}", study(2, "")));
    desk.assert_refused(&format!("{resume} {HERE} {mock}"), "of other probes");
    desk.write("lab.toml", study(2, ""));
    desk.ok(&format!("{resume} {HERE} {mock}"));
    assert_eq!(probes_of_last_run(&desk), 312);
    assert!(desk.read("factors.readings.jsonl").starts_with(&kept));

    let first = desk.read("factors.csv");
    desk.ok(&format!("{resume} {HERE} -- no-such-driver"));
    assert_eq!(desk.read("factors.csv"), first);
    desk.ok(&format!("{resume} {HERE} --probes 600 {mock}"));
    assert_eq!(probes_of_last_run(&desk), 88);
}

#[test]
fn two_states_take_a_second_place() {
    let desk = lab(1);
    let (_, refusal) = desk.ends(3, &format!("{CALIBRATE} {HERE} {MOCK} 0.3 0.9 0.2"));
    assert!(refusal.contains("add a place"), "{refusal}");
    assert!(!desk.path("factors.csv").exists());
    let summary = desk.ok(&format!("{CALIBRATE} --add --receiver-m -0.4,0.8,0 {MOCK} -0.4 0.8 0"));
    assert!(
        summary.contains("At (0.3, 0.9, 0.2) m") && summary.contains("They agree 9"),
        "{summary}"
    );
}

#[test]
fn a_fault_leaves_the_earlier_calibration_and_other_files_alone() {
    let desk = lab(2);
    let line = format!("{CALIBRATE} {HERE} {MOCK} --bits 2 0.3 0.9 0.2");
    desk.ok(&line);
    let earlier = desk.read("factors.csv");
    for fault in ["no-signal", "frozen", "late", "milliwatts"] {
        let (_, refusal) = desk.ends(3, &format!("{line} --fault {fault}"));
        assert!(refusal.contains("no calibration was written"), "{refusal}");
    }
    assert_eq!(desk.read("factors.csv"), earlier);
    for name in ["factors.readings.jsonl", "factors.panel.svg", "factors.csv"] {
        let own = desk.read(name);
        desk.write(name, "my notes");
        desk.assert_refused(&line, name);
        assert_eq!(desk.read(name), "my notes");
        desk.write(name, own);
    }
}

#[test]
fn an_edited_calibration_is_kept_with_or_without_its_stamp() {
    let desk = lab(2);
    let line = format!("{CALIBRATE} {HERE} {MOCK} --bits 2 0.3 0.9 0.2");
    desk.ok(&line);
    let written = desk.read("factors.csv");
    let edited = format!("{written}# element 4 is dead\n");
    desk.write("factors.csv", &edited);
    desk.assert_refused(&line, "factors.csv has been changed");
    std::fs::remove_file(desk.path(".factors.csv.xlris-crc32")).unwrap();
    desk.assert_refused(&line, "factors.csv exists and is not as a calibration left it");
    assert_eq!(desk.read("factors.csv"), edited);
    desk.write("factors.csv", written);
    desk.ok(&line);
}

#[test]
fn a_place_that_fails_costs_no_finished_one() {
    let desk = lab(2);
    write_dying_mock(&desk, 3);
    let here = format!("{HERE} {MOCK} --bits 2 0.3 0.9 0.2");
    let there = format!("--receiver-m -0.4,0.8,0 {MOCK} --bits 2 -0.4 0.8 0");
    let has_both = |summary: String| {
        summary.contains("At (0.3, 0.9, 0.2) m") && summary.contains("At (-0.4, 0.8, 0) m")
    };
    desk.ok(&format!("{CALIBRATE} {here}"));
    for options in [there.clone(), format!("--add {here}")] {
        desk.ends(1, &format!("{CALIBRATE} {}", options.replace("panel.py", "dying.py")));
        desk.ends(3, &format!("{CALIBRATE} {options} --fault no-signal"));
    }
    assert!(has_both(desk.ok(&format!("{CALIBRATE} --add {there}"))));

    // A forgotten --add is made up for without a reading.
    assert!(!has_both(desk.ok(&format!("{CALIBRATE} {here}"))));
    let again = format!("{CALIBRATE} --add --receiver-unmoved {HERE} -- no-such-driver");
    assert!(has_both(desk.ok(&again)));
}

#[test]
fn a_place_that_was_ended_with_fewer_probes_is_finished() {
    let desk = lab(2);
    write_dying_mock(&desk, 520);
    let dying = MOCK.replace("panel.py", "dying.py");
    desk.ends(1, &format!("{CALIBRATE} --probes 1000 {HERE} {dying} --bits 2 0.3 0.9 0.2"));
    desk.ok(&format!("{CALIBRATE} --receiver-unmoved {HERE} -- no-such-driver"));
    let there = format!("{CALIBRATE} --add --receiver-m -0.4,0.8,0 {MOCK} --bits 2 -0.4 0.8 0");
    assert!(desk.ok(&there).contains("At (0.3, 0.9, 0.2) m"));
}

#[test]
fn several_places_write_a_map_that_a_study_reads_and_that_no_later_calibration_leaves_stale() {
    let desk = lab(2);
    let study =
        |more_keys| study(2, more_keys).replace("= 8\n", "= 16\n").replace("'power'", "'complex'");
    desk.write("lab.toml", study(""));
    let calibrate = |options: &str, place: &str| {
        let mock = format!(
            "{MOCK} --columns 16 --rows 16 --bits 2 --complex --tx-dbm 10 {}",
            place.replace(',', " ")
        );
        format!("{CALIBRATE} --probes 640 {options} --receiver-m {place} {mock}")
    };
    assert!(desk.ok(&calibrate("", "0.3,1.8,-0.4")).contains("No mirror was found"));
    assert!(!desk.path("factors.site.toml").exists());
    desk.ok(&calibrate("--add", "-1.6,2.2,-0.5"));
    desk.ok(&calibrate("--add", "1.9,2.6,0.5"));
    let summary = desk.ok(&calibrate("--add", "-0.5,3.4,0.1"));
    assert!(summary.contains("map = \"factors.site.toml\""), "{summary}");
    let map: toml::Table = desk.read("factors.site.toml").parse().unwrap();
    let floor = &map["mirror"][0];
    assert!(floor["normal"][2].as_float().unwrap() < -0.99, "{summary}");
    assert!((floor["offset_m"].as_float().unwrap() - 1.2).abs() < 0.05, "{summary}");

    let keys = "[scenario]\nmap = 'factors.site.toml'";
    desk.write("lab.toml", study("").replace("[scenario]", keys));
    desk.ok("describe lab.toml");
    desk.assert_refused(&calibrate("", "0.3,1.8,-0.4"), "is an input of the study");
    desk.write("lab.toml", study(""));
    // Copied without its hidden stamp, the map is known by the readings.
    std::fs::remove_file(desk.path(".factors.site.toml.xlris-crc32")).unwrap();
    desk.ok(&calibrate("", "0.3,1.8,-0.4"));
    assert!(!desk.read("factors.site.toml").contains("[[mirror]]"));
}
