//! What a line may say, and what it may not.

use num_complex::Complex64;
use serde_json::json;
use xlris_codebook::Alphabet;
use xlris_codebook::conventions::{Conventions, ElementOrder, PhaseSign};
use xlris_geometry::{Grid, Layout, Span, Surface};
use xlris_live::Result;
use xlris_live::protocol::{Line, MAX_LINE_BYTES, ProbeRequest, Reading, Turn};
use xlris_schemes::{Beam, Geometric, Probe, ReadingKind, Site};

fn line(text: &str) -> Line {
    Line::parse(text.as_bytes()).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn an_unknown_key_is_named_in_every_message() {
    let message = "unknown field `gain`";
    assert_refused(line(r#"{"ready": 1, "gain": 2}"#).ready(), message);
    assert_refused(line(r#"{"probe": 0, "dbm": 1, "gain": 2}"#).reading(0), message);
    assert_refused(line(r#"{"gain": 2}"#).last_words(), message);
    assert_refused(line(r#"{"hello": 1, "gain": 2}"#).hello(), message);
    assert_refused(line(r#"{"probe": 0, "index": 1, "gain": 2}"#).turn(), message);
    assert_refused(line(r#"[{"probe": 0, "index": 1, "gain": null}]"#).turn(), message);
    assert_refused(line(r#"{"apply": true, "index": 1, "gain": 2}"#).turn(), message);
}

#[test]
fn nulls_whole_floats_and_windows_text_are_understood() {
    line("\u{feff}{\"ready\": 1.0, \"error\": null}\r\n").ready().unwrap();
    let power = line(r#"{"probe": 7.0, "re": null, "im": null, "dbm": -61, "error": null}"#);
    assert_eq!(power.reading(7).unwrap(), Reading::Dbm(-61.0));
    let both = line(r#"{"probe": 0, "re": 1, "im": -2, "dbm": 7}"#);
    assert_eq!(both.reading(0).unwrap(), Reading::Complex(Complex64::new(1.0, -2.0)));
    let apply = line(r#"{"apply": true, "index": 17.0, "phases": null}"#);
    assert_eq!(apply.turn().unwrap(), Turn::Apply(Probe::near(17)));
}

#[test]
fn a_round_keeps_its_labels_and_its_form() {
    let list = line(r#"[{"probe": "a", "index": 3}, {"probe": 0.0, "phases": [0, 1.5]}]"#);
    let probes = vec![Probe::near(3), Probe::Beam(Beam::from_phases(&[0.0, 1.5]).unwrap())];
    let labels = vec![json!("a"), json!(0.0)];
    assert_eq!(
        list.turn().unwrap(),
        Turn::Round { probes, labels, is_list: true, wants_tones: false }
    );
    let single = line(r#"{"probe": 0, "index": 3, "apply": false}"#).turn().unwrap();
    assert!(matches!(single, Turn::Round { is_list: false, .. }));
}

#[test]
fn an_amplitude_switches_an_element_off_or_is_refused() {
    let beam = Beam::from_phases(&[1.0, 2.0]).unwrap().switching_off(|element| element == 1);
    let apply = line(r#"{"apply": true, "phases": [1, 2], "amplitudes": [1.0, 0]}"#);
    assert_eq!(apply.turn().unwrap(), Turn::Apply(Probe::Beam(beam)));
    let cases = [
        (
            r#"{"probe": 0, "phases": [1, 2], "amplitudes": [1, 0.5]}"#,
            "element 1 has the amplitude 0.5",
        ),
        (r#"{"probe": 0, "phases": [1, 2], "amplitudes": [1]}"#, "1 `amplitudes` for 2 `phases`"),
        (r#"{"probe": 0, "index": 1, "amplitudes": [1, 0]}"#, "only with `phases`"),
    ];
    for (text, message) in cases {
        assert_refused(line(text).turn(), message);
    }
}

#[test]
fn what_is_no_reading_is_refused() {
    let cases = [
        (r#"{"probe": 0}"#, "no reading"),
        (r#"{"probe": 0, "re": 1, "dbm": 0}"#, "no reading"),
        (r#"{"probe": 0, "re": 1e300, "im": 0}"#, "below 1e15"),
        (r#"{"probe": 0, "dbm": 9.91e37}"#, "from -1000 to 150"),
        (r#"{"probe": 0.5, "dbm": 0}"#, "out of turn"),
        (r#"{"dbm": 0}"#, "out of turn"),
        (r#"{"error": {"code": 5}}"#, r#"reported the error {"code":5}"#),
        ("[0, 1, 2]", "a message is a JSON object"),
    ];
    for (text, message) in cases {
        assert_refused(line(text).reading(0), message);
    }
    assert_refused(Line::parse(br#"{"probe": 0, "dbm": NaN}"#), "not JSON");
    assert_refused(Line::parse(&vec![b'1'; MAX_LINE_BYTES + 1]), "longer than the limit");
    assert_refused(line(r#"{"ready": 2}"#).ready(), "should answer");
}

#[test]
fn what_is_no_turn_is_refused() {
    let cases = [
        ("[]", "neither a `probe`"),
        (r#"{"index": 1}"#, "neither a `probe`"),
        (r#"[{"apply": true, "index": 1}]"#, "neither a `probe`"),
        (r#"{"probe": 0, "states": [1]}"#, "neither a codeword's `index` nor `phases`"),
        (r#"{"probe": 0, "index": -1}"#, "at `index`, expected a whole number"),
        (r#"{"probe": 0, "index": 1.5}"#, "at `index`, expected a whole number"),
        (r#"{"probe": 0, "phases": [0, null]}"#, "at `phases[1]`"),
    ];
    for (text, message) in cases {
        assert_refused(line(text).turn(), message);
    }
}

#[test]
fn a_refusal_passes_no_control_character_to_the_terminal() {
    let error = line(r#"{"\u001b[2J": 1}"#).ready().unwrap_err().to_string();
    assert!(error.contains("[2J") && !error.contains('\u{1b}'), "{error:?}");
}

#[test]
fn delays_go_to_a_driver_in_its_own_order_and_come_back_from_a_scheme() {
    let grid = Grid::cartesian(Span::at(0.0), Span::between(1.0, 2.0), Span::at(0.0), 1.0).unwrap();
    let layout = Layout::radiating(Surface::new(3, 2, 28.0, 0.5).unwrap(), grid).unwrap();
    let alphabet = Alphabet::bits(2).unwrap().with_delays(0.5).unwrap();
    let wiring = Conventions {
        element_order: ElementOrder::RowByRow,
        phase_sign: PhaseSign::Minus,
        ..Conventions::default()
    };
    let site =
        Site::Geometric(Geometric::new(layout, alphabet, ReadingKind::Power).with_wiring(wiring));
    let line = br#"{"apply": true, "phases": [0, 1, 2, 3, 4, 5], "delays_ns": [0, 0.1, 0.2, 0.3, 0.4, 0.5]}"#;
    let Turn::Apply(probe) = Line::parse(line).unwrap().turn().unwrap() else { panic!("no beam") };
    let sent = |probe: &Probe| {
        ProbeRequest::setting(&site, &site.admit(probe).unwrap()).delays_ns.unwrap()
    };
    assert_eq!(sent(&probe), [0.0, 0.2, 0.4, 0.1, 0.3, 0.5]);
    assert_eq!(sent(&Probe::Beam(Beam::from_phases(&[0.0; 6]).unwrap())), [0.0; 6]);

    let with_index = Line::parse(br#"{"probe": 0, "index": 0, "delays_ns": [0]}"#).unwrap();
    assert!(with_index.turn().unwrap_err().to_string().contains("only with `phases`"));
    let mixed = br#"[{"probe": 0, "index": 0, "tones": true}, {"probe": 1, "index": 0}]"#;
    assert!(Line::parse(mixed).unwrap().turn().is_err());
}
