//! Recordings as tables of text.

use xlris_files::Orientation::{Columns, Rows};
use xlris_files::{
    LoadReport, Playback, RecordingConfig, Split, Unit, codebook_mark, named_column,
};
use xlris_sim::Recording;

use crate::{
    MEMORY_BYTES, Sweeps, assert_refused, dbm, folder_with, load, milliwatts, sweeps, table_keys,
    text_of, transposed,
};

const CLEAN: &str = "\
codeword,a=-3,a=0,a=3,a=6
-90° ; -45°,-71.5,-80.25,-66.5,-75
-90° ; 0°,-69.25,-77.5,-70.75,-74.5
0° ; -45°,-82.5,-61,-79.25,-68.5
0° ; 0°,-73,-78.75,-64.5,-81.25
90° ; 0°,-76.5,-72.25,-83,-63.5
";

fn cells() -> Vec<Vec<String>> {
    CLEAN.lines().map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

fn clean() -> Sweeps {
    let power = |cell: &String| milliwatts(cell.parse().unwrap());
    transposed(&cells())[1..].iter().map(|sweep| sweep[1..].iter().map(power).collect()).collect()
}

/// The clean table with each cell rewritten from its row, its column and its text.
fn rewritten(separator: &str, rewrite: impl Fn(usize, usize, &str) -> String) -> String {
    let mut rows = cells();
    for (row, cells) in rows.iter_mut().enumerate() {
        for (column, cell) in cells.iter_mut().enumerate() {
            *cell = rewrite(row, column, cell);
        }
    }
    text_of(&rows, separator)
}

/// The clean table from a row and a column on.
fn cut(first_row: usize, first_column: usize, separator: &str) -> String {
    let rows: Vec<_> =
        cells()[first_row..].iter().map(|row| row[first_column..].to_vec()).collect();
    text_of(&rows, separator)
}

/// `text` with more cells before and after each row.
fn widened(text: &str, before: &[&str], after: &[&str]) -> String {
    let mut widened = String::new();
    for (row, line) in text.lines().enumerate() {
        let cells = [before.get(row), Some(&line), after.get(row)];
        widened += &cells.into_iter().flatten().copied().collect::<Vec<_>>().join(",");
        widened.push('\n');
    }
    widened
}

#[test]
fn even_sweeps_train_unless_a_share_is_given() {
    let read = |config: RecordingConfig| {
        config.load(folder_with("a.csv", CLEAN).path(), &Playback::default(), MEMORY_BYTES)
    };
    let (recording, report) = read(dbm(Rows)).unwrap();
    assert_eq!(recording.training(), [clean()[0].clone(), clean()[2].clone()]);
    assert_eq!(
        report.summary,
        "Read 4 sweeps of 5 codewords from a.csv (passed over row 1 and column 1); 2 train and 2 test."
    );
    let (recording, _) =
        read(RecordingConfig { split: Some(Split::First(0.75)), ..dbm(Rows) }).unwrap();
    assert_eq!(*recording.test(), clean()[3..]);
}

#[test]
fn every_spelling_gives_the_same_sweeps() {
    let with_unit = |row, column, cell: &str| match (row, column) {
        (0, _) | (_, 0) => cell.replace(';', "/"),
        _ => format!("{cell} dBm"),
    };
    let bare = cut(1, 1, " ");
    let texts = [
        rewritten(";", |_, _, cell| cell.replace('.', ",")),
        rewritten(",", |_, _, cell| format!("\"{}\"", cell.replace('.', ","))),
        rewritten(";", with_unit),
        rewritten(",", with_unit),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , ").replace('-', "−"),
        CLEAN.replace('\n', ",,\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n") + ",,,,\n,,,,",
        format!("\u{feff}{CLEAN}"),
        format!("Chamber run 20\n\n{CLEAN}End of the run"),
        format!("Chamber run,20,,,\nsep=,\n{CLEAN}"),
        CLEAN.replace("a=-3", "reference"),
        cut(1, 0, ","),
        cut(1, 1, ","),
        cut(1, 1, "  "),
        bare.replace(' ', " dBm "),
        format!("# sweeps 2024\n{bare}# 1 2 3 4\n"),
        format!("# p1 p2 p3 p4\n{bare}"),
    ];
    for text in &texts {
        assert_eq!(sweeps(&dbm(Rows), text), Ok(clean()), "{text}");
    }
    let utf16 = format!("\u{feff}{CLEAN}");
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(sweeps(&dbm(Rows), utf16), Ok(clean()));
}

#[test]
fn labels_are_passed_over_along_either_axis() {
    let bare = cut(1, 1, ",");
    let tables = [
        CLEAN.to_owned(),
        // pandas's header and index, whole or after a row was dropped.
        widened(&format!("0,1,2,3\n{bare}"), &["", "0", "1", "2", "3", "4"], &[]),
        widened(&format!("0,1,2,3\n{bare}"), &["", "1", "2", "4", "5", "6"], &[]),
        widened(&format!("-60,-10,10,60\n{bare}"), &["", "0", "1", "2", "3", "4"], &[]),
        widened(&bare, &["1", "2", "3", "4", "5"], &[]),
        widened(&cut(0, 1, ","), &["codeword", "20", "40", "10", "30", "0"], &[]),
        widened(CLEAN, &[], &["note", "fine", "fine", "rain", "fine", "fine"]),
        widened(CLEAN, &[], &["x", "1.5", "1.5", "1.5", "1.5", "1.5"]),
        widened(CLEAN, &[], &["Remarks", "", "", "", "", ""]),
    ];
    for text in &tables {
        assert_eq!(sweeps(&dbm(Rows), text), Ok(clean()), "{text}");
        let rows: Vec<Vec<String>> =
            text.lines().map(|line| line.split(',').map(str::to_owned).collect()).collect();
        let turned = text_of(&transposed(&rows), ",");
        assert_eq!(sweeps(&dbm(Columns), &turned), Ok(clean()), "{turned}");
    }
}

#[test]
fn a_header_that_comes_again_is_no_sweep() {
    let rows = transposed(&cells());
    for header in ["0,1,2,3,4", "a,b,c,d,e"] {
        let lines: Vec<String> = rows[1..].iter().map(|row| row[1..].join(",")).collect();
        let text = [header, &lines[0], &lines[1], header, &lines[2], &lines[3]].join("\n");
        assert_eq!(sweeps(&dbm(Columns), text), Ok(clean()));
    }
}

#[test]
fn a_fault_is_named_by_its_row_and_column() {
    let first_row = "-71.5,-80.25,-66.5,-75";
    let blank_column = |blank: usize, text: &'static str| {
        rewritten(",", move |row, column, cell| {
            if row > 0 && column == blank { text } else { cell }.to_owned()
        })
    };
    let faults = [
        (CLEAN.replace("-77.5", ""), "row 3, column 3 has no reading"),
        (CLEAN.replace("-77.5", "").replace('\n', "\r\n\r"), "row 5, column 3 has no reading"),
        (CLEAN.replace("-71.5", "NaN"), "row 2, column 2 has no reading"),
        (CLEAN.replace(first_row, "n/a,n/a,n/a,n/a"), "row 2, column 2 has no reading"),
        (CLEAN.replace(first_row, ",,,"), "row 2, column 2 has no reading"),
        (CLEAN.replace(first_row, "err,err,err,err"), "row 2, column 2 is not a number"),
        (CLEAN.replace(",-68.5", ""), "row 4, column 5 has no reading"),
        (CLEAN.replace(",-72.25,-83,-63.5", ""), "row 6, column 3 has no reading"),
        (CLEAN.replace("-68.5", "-68.5,-70"), "row 4, column 6 is one reading too many"),
        (format!("\n\n{}", CLEAN.replace("-61", "overload")), "row 6, column 3 is not a number"),
        (CLEAN.replace("-64.5", "6450"), "row 5, column 4 is 6450.0"),
        (CLEAN.replace("-64.5", "3 mW"), "row 5, column 4 is `3 mW`"),
        (
            CLEAN.replace("0° ; 0°,-73", "\"0° ; 0°,-73").replace("-90° ; \"", "-90° ; "),
            "not closed",
        ),
        (blank_column(1, ""), "row 2, column 2 has no reading"),
        (blank_column(4, ""), "row 2, column 5 has no reading"),
        (blank_column(4, "NaN"), "row 2, column 5 has no reading"),
        (CLEAN.replace(',', "\t").replace("-61", "-1,234"), "row 4, column 3 is `-1,234`"),
        ("dbm\n-70.5\n-61.5\n".to_owned(), "has 1 sweep"),
        ("a,b\n-70.5,-61.5\n".to_owned(), "has one codeword"),
        ("only words\n".to_owned(), "no table of numbers"),
    ];
    for (text, message) in faults {
        assert_refused(sweeps(&dbm(Rows), &text), message);
    }
    let linear = RecordingConfig { unit: Unit::Linear, ..dbm(Rows) };
    assert_refused(sweeps(&linear, CLEAN), "row 2, column 2 is -71.5, and a linear power cannot");
    assert_refused(sweeps(&linear, "987;1,234\n2,500;640\n"), "may stand for thousands");
}

#[test]
fn a_lost_codeword_never_shifts_the_others() {
    let bare = cut(1, 1, ",");
    for lost in 0..4 {
        let mut lines: Vec<&str> = bare.lines().collect();
        lines[lost] = ",,,";
        let message = format!("row {} is empty, like readings that were lost", lost + 1);
        assert_refused(sweeps(&dbm(Rows), lines.join("\n")), &message);
    }
    assert_refused(sweeps(&dbm(Columns), widened(&bare, &[""; 5], &[])), "column 1 is empty");
    let last_is_lost = widened(&format!("0,1,2,3\n{bare}"), &[], &["4", "", "", "", "", ""]);
    assert_refused(sweeps(&dbm(Columns), last_is_lost), "row 2, column 5 has no reading");
    let spaced_sweeps = text_of(&transposed(&cells()), ",").replace('\n', "\n,,,,,\n");
    assert_eq!(sweeps(&dbm(Columns), spaced_sweeps), Ok(clean()));
}

#[test]
fn a_line_in_doubt_is_refused_with_keys_that_settle_it_both_ways() {
    let omni = format!("{CLEAN}omni,-74.5,-73.25,-72.5,-75.5\n");
    assert_refused(sweeps(&dbm(Rows), &omni), "row 7 (`omni`) is named unlike the others");
    let with_rows = |rows: &str| RecordingConfig {
        data_rows: Some(rows.to_owned().try_into().unwrap()),
        ..dbm(Rows)
    };
    assert_eq!(sweeps(&with_rows("2-6"), &omni), Ok(clean()));
    assert_eq!(sweeps(&with_rows("2-"), &omni).unwrap()[1][5], milliwatts(-73.25));

    let clock = |row: i32| f64::from(row * row) / 70.0 + 1.0;
    let text: String = (0..30)
        .map(|row| format!("{},{}.5,{}.5\n", clock(row), row * 7 % 11, row * 5 % 13))
        .collect();
    let linear =
        |label_columns| RecordingConfig { unit: Unit::Linear, label_columns, ..dbm(Columns) };
    assert_refused(sweeps(&linear(None), &text), "set `label_columns = 1` to pass over");
    assert_eq!(sweeps(&linear(Some(0)), &text).unwrap()[0], [1.0, 0.5, 0.5]);
    assert_eq!(sweeps(&linear(Some(1)), &text).unwrap()[1], [7.5, 5.5]);
}

#[test]
fn numbers_alone_never_pass_a_line_over() {
    let bare = cut(1, 1, ",");
    let temperatures = ["Temperatur", "21.5", "21.2", "21.9", "21.4", "21.5"];
    for (text, keys) in [
        (widened(&bare, &["1", "2", "4", "5", "6"], &[]), "`label_columns = 1` to pass over"),
        (format!("-60,-10,10,60\n{bare}"), "`header_rows = 1` to pass over"),
        (widened(CLEAN, &[], &temperatures), "`data_columns = \"2-5\"` to pass over"),
    ] {
        assert_refused(sweeps(&dbm(Rows), text), keys);
    }
    // Two angles, two means, three whole readings that step evenly, and places beside names without numbers.
    for (text, labels, first) in [
        ("-30,-61,-50,-55\n-20,-62,-58,-49\n", 1, [-61.0, -50.0, -55.0]),
        ("-57,-61,-50,-60\n-58,-64,-58,-52\n", 1, [-61.0, -50.0, -60.0]),
        ("-60,-50.3,-55.1\n-55,-58.4,-49.7\n-50,-58.2,-59.6\n", 0, [-60.0, -50.3, -55.1]),
        (
            "x,y,left,centre,right\n2.5,1.2,-70,-61,-75\n0.5,3.1,-60,-71,-78\n",
            2,
            [-70.0, -61.0, -75.0],
        ),
    ] {
        assert_refused(sweeps(&dbm(Columns), text), &format!("`label_columns = {labels}`"));
        let settled = RecordingConfig { label_columns: Some(labels), ..dbm(Columns) };
        assert_eq!(sweeps(&settled, text).unwrap()[0], first.map(milliwatts));
    }
}

#[test]
fn a_touchstone_file_is_named_by_its_extension_or_by_its_options() {
    let points = "5.00 -20.5 31.2 -41.5 12.7\n5.05 -21.5 -3.2 -43.5 80.7\n";
    let two_port = table_keys("a.S2P", Unit::Dbm, Rows);
    assert_refused(sweeps(&two_port, points), "is a Touchstone file");
    let renamed = format!("! bench 1\n#GHz S dB R 50\n{points}");
    assert_refused(sweeps(&dbm(Rows), renamed), "is a Touchstone file");
}

fn drive(floor: Option<f64>, text: &str) -> Result<(Recording, LoadReport), String> {
    let config = RecordingConfig { floor, split: Some(Split::First(0.5)), ..dbm(Columns) };
    let playback = Playback { is_in_time_order: true, ..Playback::default() };
    config.load(folder_with("a.csv", text).path(), &playback, MEMORY_BYTES).map_err(|it| it.problem)
}

#[test]
fn a_drive_keeps_its_outages_however_the_meter_writes_them() {
    let text =
        "b0,b1,b2\n-50,-70,-61\nnan,nan,nan\n-71,-52,-63\n-55,-68,-60\nnan,nan,nan\n-66,-51,-64\n";
    let powers = |rows: &[[f64; 3]]| rows.iter().map(|row| row.map(milliwatts).to_vec()).collect();
    let training = powers(&[[-50.0, -70.0, -61.0], [-71.0, -52.0, -63.0]]);
    let test = powers(&[[-55.0, -68.0, -60.0], [-90.0; 3], [-66.0, -51.0, -64.0]]);
    let expected = Recording::new(training, test).unwrap().with_outages(vec![1]);
    let with_units = text.replace("b2\n", "b2\n-,-,-\n");
    for (floor, text) in [(Some(-90.0), with_units), (None, text.replace("nan", "-90"))] {
        let (recording, report) = drive(floor, &text).unwrap();
        assert_eq!(recording, expected);
        assert!(report.summary.contains("2 steps with no power"), "{}", report.summary);
    }
    assert_refused(drive(Some(-90.0), &text.replace("nan", "")), "row 3 is empty");
}

#[test]
fn sweeps_in_no_order_are_no_drive() {
    let warnings = |peak: fn(usize) -> usize| {
        let sweep = |step: usize| {
            let reading = |at: usize| -50.5 - 3.0 * at.abs_diff(peak(step)).min(6) as f64;
            (0..16)
                .map(|at| {
                    format!("{:.2}", reading(at) + ((at + 3) * step * step % 19) as f64 / 7.0)
                })
                .collect()
        };
        drive(None, &text_of(&(0..96).map(sweep).collect::<Vec<_>>(), ",")).unwrap().1.warnings
    };
    assert!(warnings(|step| step / 3 % 16).is_empty());
    assert!(warnings(|_| 7).is_empty());
    assert!(warnings(|step| step * 7 % 16)[0].contains("no trajectory"));
}

#[test]
fn readings_that_are_all_in_order_are_kept() {
    let row = |row: usize| (0..9).map(|column| (9 * row + column + 5).to_string()).collect();
    let text = text_of(&(0..10).map(row).collect::<Vec<_>>(), ",");
    let read = sweeps(&RecordingConfig { unit: Unit::Linear, ..dbm(Rows) }, text).unwrap();
    assert_eq!([read.len(), read[0].len()], [9, 10]);
}

#[test]
fn noiseless_sweeps_that_peak_at_an_edge_are_kept() {
    let sweep =
        |peak: i32| (0..12).map(|at| (-50 - (at - peak) * (at - peak)).to_string()).collect();
    let text = text_of(&(0..12).map(sweep).collect::<Vec<_>>(), ",");
    let read = sweeps(&dbm(Columns), text).unwrap();
    assert_eq!([read.len(), read[0].len()], [12, 12]);
}

#[test]
fn a_recording_by_xlris_is_taken_at_its_word() {
    let mut text = format!("{},codeword 0,codeword 1,codeword 2\n", codebook_mark(None));
    for sweep in 0..6 {
        text += &format!("sweep {sweep},-20.{sweep},-80.5,-300\n");
    }
    assert_eq!(sweeps(&dbm(Columns), text).unwrap()[0], [-20.0, -80.5, -300.0].map(milliwatts));

    let mut counting = format!("{},codeword 0,codeword 1\n", codebook_mark(None));
    counting.extend((0..6).map(|sweep| format!("sweep {sweep},{sweep},-3.5\n")));
    assert_eq!(sweeps(&dbm(Columns), counting).unwrap()[5], [5.0, -3.5].map(milliwatts));
}

#[test]
fn undetected_beams_take_the_floor_and_a_sweep_of_them_is_left_out() {
    let text = "b0,b1,b2\n-70,,NaN\n,,\nnan,-inf,n/a\n,-65,-72\n";
    assert_refused(sweeps(&dbm(Columns), text), "row 2, column 2 has no reading: set `floor`");
    let (read, report) =
        load(&RecordingConfig { floor: Some(-95.0), ..dbm(Columns) }, text).unwrap();
    assert_eq!(
        read,
        [[-70.0, -95.0, -95.0].map(milliwatts), [-95.0, -65.0, -72.0].map(milliwatts)]
    );
    assert!(
        report.summary.contains("left out 1 sweep with no power; took the floor for 3 readings")
    );
}

#[test]
fn a_load_takes_little_more_memory_than_its_result_and_keeps_to_its_limit() {
    let row =
        |row: usize| (0..500).map(|at| format!("-{}.5", 60 + (at * 7 + row * 3) % 23)).collect();
    let text = text_of(&(0..200).map(row).collect::<Vec<_>>(), ",");
    let (_, report) = load(&dbm(Columns), &text).unwrap();
    assert!((400_000..410_000).contains(&report.held_bytes), "{report:?}");
    assert!((report.held_bytes..500_000).contains(&report.peak_bytes), "{report:?}");
    let tight = dbm(Columns).load(folder_with("a.csv", text).path(), &Playback::default(), 3e5);
    assert_refused(tight.map_err(|error| error.problem), "`memory_gb` is 0.0003");
}

#[test]
fn columns_are_found_by_their_names() {
    let read = |text: &str| {
        let folder = folder_with("a.csv", text);
        let column = |name| named_column(&folder.path().join("a.csv"), name);
        column("x_m").and_then(|x| Ok([x, column("z_m")?])).map_err(|error| error.problem)
    };
    assert_eq!(
        read("Panel 2\nZ m;note;X_M\n0,5;a;1\n\n-2;b;3\n"),
        Ok([vec![1.0, 3.0], vec![0.5, -2.0]])
    );
    assert_refused(read("x_m,y_m\n1,2\n"), "has no column `z_m`");
    assert_refused(read("x_m,z_m\n1,2\n3,\n"), "row 3, column 2 (`z_m`) is not a number");
}
