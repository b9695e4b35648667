//! Recordings with one reading a row.

use xlris_files::Orientation::{Columns, Rows};
use xlris_files::{RecordingConfig, TextColumn};

use crate::{Sweeps, assert_refused, dbm, load, milliwatts, sweeps};

const SWEEPS: usize = 4;
const CODEWORDS: usize = 6;
const FLOOR_DBM: f64 = -99.0;

fn reading(sweep: usize, codeword: usize) -> f64 {
    -60.5 - ((7 * sweep + 5 * codeword) % 13) as f64
}

fn clean() -> Sweeps {
    let sweep =
        |sweep| (0..CODEWORDS).map(|codeword| milliwatts(reading(sweep, codeword))).collect();
    (0..SWEEPS).map(sweep).collect()
}

/// A header, and a row for each step of each sweep, which sets `codeword(sweep, step)`.
fn log(codeword: impl Fn(usize, usize) -> usize) -> Vec<String> {
    let mut lines = vec!["sweep,beam,dbm".to_owned()];
    for sweep in 0..SWEEPS {
        for step in 0..CODEWORDS {
            let codeword = codeword(sweep, step);
            lines.push(format!("{sweep},{codeword},{}", reading(sweep, codeword)));
        }
    }
    lines
}

fn by_name() -> RecordingConfig {
    RecordingConfig {
        codewords: None,
        codeword_column: Some(TextColumn::Name("beam".to_owned())),
        reading_column: Some(TextColumn::Name("dBm".to_owned())),
        ..dbm(Rows)
    }
}

#[test]
fn a_sweep_ends_where_a_codeword_comes_again() {
    let by_index = RecordingConfig {
        codeword_column: Some(TextColumn::Index(1)),
        reading_column: Some(TextColumn::Index(2)),
        ..by_name()
    };
    let rising = log(|_, step| step);
    let shuffled = log(|sweep, step| (5 * step + sweep) % CODEWORDS);
    let mut appended = rising.clone();
    appended.insert(1 + CODEWORDS, rising[0].clone());
    for lines in [&rising, &shuffled, &appended] {
        assert_eq!(sweeps(&by_name(), lines.join("\n")), Ok(clean()));
        assert_eq!(sweeps(&by_index, lines.join("\n")), Ok(clean()));
    }
    assert_eq!(sweeps(&by_index, rising[1..].join("\n")), Ok(clean()));
    let named: Vec<String> = rising.iter().map(|line| line.replacen(',', ",tx ", 1)).collect();
    assert_eq!(sweeps(&by_index, named.join("\n")), Ok(clean()));
}

#[test]
fn a_last_sweep_that_is_cut_short_is_left_out_and_said() {
    let text = log(|_, step| step).join("\n") + "\n4,0,-70\n4,1,-71\n4,2,-";
    let (read, report) = load(&by_name(), text).unwrap();
    assert_eq!(read, clean());
    assert!(report.summary.contains("left out a last sweep that is cut short after 3 readings"));
}

#[test]
fn a_lost_row_takes_the_floor_and_never_the_next_sweeps_reading() {
    let with_floor = RecordingConfig { floor: Some(FLOOR_DBM), ..by_name() };
    for lost in 0..SWEEPS * CODEWORDS - 1 {
        let mut lines = log(|_, step| step);
        lines.remove(1 + lost);
        let message = format!("has no reading of codeword {}: set `floor`", lost % CODEWORDS);
        assert_refused(sweeps(&by_name(), lines.join("\n")), &message);
        let mut expected = clean();
        expected[lost / CODEWORDS][lost % CODEWORDS] = milliwatts(FLOOR_DBM);
        assert_eq!(sweeps(&with_floor, lines.join("\n")), Ok(expected));
    }
    let mut never = log(|_, step| step);
    never.retain(|line| !line.contains(",3,"));
    assert_refused(sweeps(&by_name(), never.join("\n")), "has no reading of codeword 3");
}

#[test]
fn a_log_is_not_taken_for_a_table() {
    let lines = log(|_, step| step);
    let with_snr: Vec<String> =
        lines.iter().map(|line| line.to_owned() + &line[line.len() - 6..]).collect();
    for codewords in [Rows, Columns] {
        assert_refused(sweeps(&dbm(codewords), lines.join("\n")), "takes `codeword_column`");
    }
    assert_refused(sweeps(&dbm(Columns), with_snr[1..].join("\n")), "takes `codeword_column`");
    let both = RecordingConfig { codewords: Some(Rows), ..by_name() };
    assert_refused(sweeps(&both, lines.join("\n")), "needs either `codewords`");
}
