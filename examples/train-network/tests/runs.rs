//! The example runs, and prints what it promises.

#[test]
fn the_trained_scheme_gets_most_of_the_best_codewords_gain() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_train-network")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let last: f64 = text.split_whitespace().last().unwrap().parse().unwrap();
    assert!((0.6..=1.0).contains(&last), "{text}");
}
