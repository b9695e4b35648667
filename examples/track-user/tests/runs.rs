//! The example runs, and prints what it promises.

#[test]
fn the_tracker_keeps_its_user() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_track-user")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let last: f64 = text.split_whitespace().last().unwrap().parse().unwrap();
    assert!((0.9..=1.0).contains(&last), "{text}");
}
