//! Recordings as people really save them.

use npyz::WriterBuilder;
use xlris_dataset::Recording;
use xlris_dataset::files::{Orientation, RecordingKeys, Split, Unit};

const CLEAN: &str = "\
codeword,a=-3,a=0,a=3,a=6
-90° ; -45°,-71.5,-80.25,-66.5,-75
-90° ; 0°,-69.25,-77.5,-70.75,-74.5
0° ; -45°,-82.5,-61,-79.25,-68.5
0° ; 0°,-73,-78.75,-64.5,-81.25
90° ; 0°,-76.5,-72.25,-83,-63.5
";

fn keys(file: &str) -> RecordingKeys {
    let (unit, codewords) = (Unit::Dbm, Orientation::Rows);
    RecordingKeys {
        file: file.into(),
        test_file: None,
        unit,
        codewords,
        grid: None,
        split: None,
        jitter_db: 0.0,
        header_rows: None,
        label_columns: None,
    }
}

fn load_with(keys: RecordingKeys, bytes: impl AsRef<[u8]>) -> Result<Recording, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(&keys.file), bytes).unwrap();
    keys.load(folder.path()).map_err(|error| error.problem)
}

fn load(bytes: impl AsRef<[u8]>) -> Result<Recording, String> {
    load_with(keys("sweeps.csv"), bytes)
}

fn cells() -> Vec<Vec<&'static str>> {
    CLEAN.lines().map(|line| line.split(',').collect()).collect()
}

/// The clean table with each cell rewritten from its row, its column and its text.
fn rewritten(separator: &str, rewrite: impl Fn(usize, usize, &str) -> Option<String>) -> String {
    let line = |(row, cells): (usize, Vec<&str>)| {
        cells
            .iter()
            .enumerate()
            .filter_map(|(column, cell)| rewrite(row, column, cell))
            .collect::<Vec<_>>()
            .join(separator)
            + "\n"
    };
    cells().into_iter().enumerate().map(line).collect()
}

#[test]
fn even_sweeps_train_and_decibels_become_milliwatts() {
    let Recording { training, test } = load(CLEAN).unwrap();
    assert_eq!((training.len(), test.len(), test[0].len()), (2, 2, 5));
    assert!(
        (training[1][0] / 10f32.powf(-6.65) - 1.0).abs() < 1e-5
            && (test[0][2] / 10f32.powf(-6.1) - 1.0).abs() < 1e-5
    );
    assert_eq!(
        load_with(RecordingKeys { split: Some(Split::First(0.75)), ..keys("a.csv") }, CLEAN)
            .unwrap()
            .test,
        test[1..]
    );
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let quoted = |cell: &str| format!("\"{cell}\"");
    let utf16 = |text: String| {
        [0xfeff]
            .into_iter()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    let texts = [
        rewritten(";", |_, column, cell| {
            Some(if column == 0 { quoted(cell) } else { cell.replace('.', ",") })
        }),
        rewritten(";", |_, _, cell| Some(cell.replace('.', ","))),
        rewritten(",", |_, _, cell| Some(quoted(&cell.replace('.', ",")))),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , ").replace('-', "−"),
        CLEAN.replace('\n', ",,\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,,,,\n"),
        format!("\u{feff}{CLEAN}"),
        format!("Chamber run 20\n\n{CLEAN}"),
        format!("Chamber run,20,,,\nsep=,\n{CLEAN}"),
        rewritten(",", |row, _, cell| (row > 0).then(|| cell.to_owned())),
        rewritten(",", |row, column, cell| (row > 0 && column > 0).then(|| cell.to_owned())),
        rewritten("  ", |row, column, cell| (row > 0 && column > 0).then(|| cell.to_owned())),
        // pandas's own index and header, then angles as labels.
        rewritten(",", |row, column, cell| {
            Some(match (row, column) {
                (0, 0) => String::new(),
                (0, _) | (_, 0) => (row + column - 1).to_string(),
                _ => cell.to_owned(),
            })
        }),
        rewritten(",", |row, column, cell| {
            Some(match (row, column) {
                (0, 0) => "angle".to_owned(),
                (0, _) | (_, 0) => (15 * (row + column) as i32 - 90).to_string(),
                _ => cell.to_owned(),
            })
        }),
        rewritten(",", |row, column, cell| {
            Some(if column == 4 {
                format!("{cell},{}", if row == 0 { "note" } else { "fine" })
            } else {
                cell.to_owned()
            })
        }),
        // An index from which a row was dropped, under a header of numbers, of names, or none.
        rewritten(",", |row, column, cell| {
            Some(match (row, column) {
                (0, 0) => String::new(),
                (0, _) => (column - 1).to_string(),
                (_, 0) => (row + row / 3).to_string(),
                _ => cell.to_owned(),
            })
        }),
        rewritten(",", |row, column, cell| {
            Some(if row > 0 && column == 0 { (7 * row % 5).to_string() } else { cell.to_owned() })
        }),
        rewritten(",", |row, column, cell| {
            (row > 0)
                .then(|| if column == 0 { (row + row / 3).to_string() } else { cell.to_owned() })
        }),
        // Uneven angles as a header, and a position after the readings.
        rewritten(",", |row, column, cell| {
            (column > 0).then(|| {
                if row == 0 { ["-60", "-10", "10", "60"][column - 1] } else { cell }.to_owned()
            })
        }),
        rewritten(",", |row, column, cell| {
            Some(if column == 4 {
                format!("{cell},{}", if row == 0 { "x" } else { "1.5" })
            } else {
                cell.to_owned()
            })
        }),
    ];
    let clean = load(CLEAN);
    for text in &texts {
        assert_eq!(load(text), clean, "{text}");
    }
    assert_eq!(load(utf16(CLEAN.replace(',', "\t"))), clean);
    let turned: String = (0..5)
        .map(|column| cells().iter().map(|row| row[column]).collect::<Vec<_>>().join(",") + "\n")
        .collect();
    assert_eq!(
        load_with(RecordingKeys { codewords: Orientation::Columns, ..keys("a.csv") }, turned),
        clean
    );
}

#[test]
fn a_fault_is_named_by_its_row_and_column() {
    let faults = [
        (CLEAN.replace("-77.5", ""), "row 3, column 3 has no reading"),
        (CLEAN.replace("-71.5", "NaN"), "row 2, column 2 has no reading"),
        (
            CLEAN.replace("-71.5,-80.25,-66.5,-75", "n/a,n/a,n/a,n/a"),
            "row 2, column 2 has no reading",
        ),
        (CLEAN.replace("-71.5,-80.25,-66.5,-75", ",,,"), "row 2, column 2 has no reading"),
        (CLEAN.replace("-71.5,-80.25,-66.5,-75", "err,err,err,err"), "row 2"),
        (CLEAN.replace(",-68.5", ""), "row 4, column 5 has no reading"),
        (CLEAN.replace("-68.5", "-68.5,-70"), "row 4, column 6 is one reading too many"),
        (format!("\n\n{}", CLEAN.replace("-61", "overload")), "row 6, column 3 is not a number"),
        (CLEAN.replace("-64.5", "6450"), "row 5, column 4 is 6450.0"),
        (
            rewritten(",", |row, column, cell| {
                Some(if row > 0 && column == 1 { String::new() } else { cell.to_owned() })
            }),
            "row 2, column 2 has no reading",
        ),
        (
            rewritten(",", |row, column, cell| {
                Some(if row > 0 && column == 4 { "NaN".to_owned() } else { cell.to_owned() })
            }),
            "row 2, column 5 has no reading",
        ),
        (CLEAN.replace(',', "\t").replace("-61", "-1,234"), "`-1,234` in row 4"),
        (
            rewritten(",", |row, column, cell| (row == 0 || column < 4).then(|| cell.to_owned())),
            "row 2, column 5 has no reading",
        ),
        (
            rewritten(",", |row, column, cell| {
                (row > 0 && column > 0).then(|| if column == 1 { "NaN" } else { cell }.to_owned())
            }),
            "row 2, column 1 has no reading",
        ),
        (format!("{CLEAN}Mean,-70,-71,-72,-73"), "row 7, column 1 says `Mean`"),
        ("only words\n".to_owned(), "no table of numbers"),
    ];
    for (text, message) in faults {
        assert!(
            load(&text).is_err_and(|problem| problem.contains(message)),
            "{text}{:?}",
            load(&text)
        );
    }
    let negative =
        load_with(RecordingKeys { unit: Unit::Linear, ..keys("a.csv") }, CLEAN).unwrap_err();
    assert!(
        negative.starts_with("row 2, column 2 is -71.5, and a linear power cannot be negative")
    );
}

#[test]
fn a_column_that_may_be_a_clock_is_asked_about() {
    let text: String = (0..30)
        .map(|row| {
            format!(
                "{},{},{}\n",
                f64::from(row * row) / 70.0 + 1.0,
                (row * 7) % 11 + 1,
                (row * 5) % 13 + 1
            )
        })
        .collect();
    let linear = |label_columns| RecordingKeys {
        unit: Unit::Linear,
        codewords: Orientation::Columns,
        label_columns,
        ..keys("a.csv")
    };
    assert!(load_with(linear(None), &text).unwrap_err().contains("set `label_columns` to 1"));
    assert_eq!(
        [0, 1].map(|labels| load_with(linear(Some(labels)), &text).unwrap().test[0].len()),
        [3, 2]
    );
}

#[test]
fn readings_that_are_all_in_order_are_kept() {
    let text: String = (0..10)
        .map(|row| (0..6).map(|column| format!("{},", 6 * row + column)).collect::<String>() + "\n")
        .collect();
    let Recording { training, test } =
        load_with(RecordingKeys { unit: Unit::Linear, ..keys("a.csv") }, text).unwrap();
    assert_eq!((training.len(), test.len(), training[0].len()), (3, 3, 10));
}

#[test]
fn numpy_files_give_the_same_table_in_either_order() {
    let value = |row: usize, column: usize| cells()[row + 1][column + 1].parse::<f64>().unwrap();
    for order in [npyz::Order::C, npyz::Order::Fortran] {
        let mut bytes = Vec::new();
        let mut writer = npyz::WriteOptions::new()
            .default_dtype()
            .shape(&[5, 4])
            .order(order)
            .writer(&mut bytes)
            .begin_nd()
            .unwrap();
        writer
            .extend((0..20).map(|at| {
                if order == npyz::Order::C { value(at / 4, at % 4) } else { value(at % 5, at / 5) }
            }))
            .unwrap();
        writer.finish().unwrap();
        assert_eq!(load_with(keys("SWEEPS.NPY"), &bytes), load(CLEAN));
        assert!(
            load_with(keys("a.npy"), &bytes[..bytes.len() - 3]).unwrap_err().contains("cut short")
        );
    }
}
