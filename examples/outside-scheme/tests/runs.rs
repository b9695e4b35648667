//! The example runs, and its pilots are counted for it.

#[test]
fn an_outside_kind_is_expanded_counted_and_scored() {
    let out = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_outside-scheme"));
    assert!(
        command
            .args(["run", "study.toml", "--out"])
            .arg(out.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    let table = std::fs::read_to_string(out.path().join("results.csv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    let column = |name| rows[0].iter().position(|own| *own == name).unwrap();
    assert_eq!(
        ["scheme", "row", "pilots", "rounds"].map(|name| rows[2][column(name)]),
        ["cross", "55", "160", "2"]
    );
    assert!(rows[2][column("rows_away")].parse::<f64>().unwrap() > 0.0);
    assert_eq!(rows[3][column("rows_away")], "", "`subset` records nothing");
}
