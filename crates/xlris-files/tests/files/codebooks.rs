//! Codebooks as arrays and as text.

use npyz::Order;
use num_complex::Complex32;
use xlris_files::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use xlris_files::export::{ArrayValues, Format, NamedArray, description};
use xlris_files::{CodebookConfig, PhaseUnit};
use xlris_geometry::Surface;

use crate::{MEMORY_BYTES, assert_refused, exported, folder_with, layout_of, npy, text_of};

/// Three codewords of a surface with 3 columns and 2 rows, in radians that are not wrapped.
const PHASES: [[f64; 6]; 3] = [
    [0.0, 0.5, 1.25, -2.0, 3.0, 0.25],
    [9.5, 7.25, 20.0, 4.5, 13.0, 1.0],
    [-0.5, 2.5, 6.0, 5.5, 1.5, -3.0],
];

fn config(file: &str) -> CodebookConfig {
    CodebookConfig { file: file.into(), ..CodebookConfig::default() }
}

/// Whether the file holds `PHASES`.
fn is_right(config: &CodebookConfig, bytes: impl AsRef<[u8]>) -> Result<bool, String> {
    let layout = layout_of(Surface::new(3, 2, 28.0, 0.5).unwrap());
    let loaded = config.load(folder_with(&config.file, bytes).path(), &layout, MEMORY_BYTES);
    let (beams, _) = loaded.map_err(|error| error.problem)?;
    let read = beams.iter().flat_map(|beam| beam.weights());
    let mut errors =
        read.zip(PHASES.concat()).map(|(read, phase)| read - Complex32::cis(phase as f32));
    Ok(beams.len() == PHASES.len() && errors.all(|error| error.norm() < 1e-5))
}

fn text(separator: &str, cell: impl Fn(f64) -> String) -> String {
    text_of(&PHASES.map(|row| row.map(&cell).to_vec()), separator)
}

#[test]
fn radians_and_weights_read_alike_from_any_table() {
    let radians = text(",", |phase| phase.to_string());
    let indexed: String =
        radians.lines().zip(0..).map(|(row, index)| format!("{index},{row}\n")).collect();
    let texts = [
        radians.clone(),
        radians.replace(',', ";").replace('.', ","),
        format!("# codebook 7\n{}", radians.replace(',', " ")),
        format!("0,1,2,3,4,5\n{radians}"),
        format!(",0,1,2,3,4,5\n{indexed}"),
        format!("Lab 3\nindex,e1,e2,e3,e4,e5,e6\n{indexed}"),
        text(" ", |phase| format!("({:e}{:+e}j)", phase.cos(), phase.sin())),
        text(",", |phase| format!("{}{:+}i", 2.0 * phase.cos(), 2.0 * phase.sin())),
    ];
    for text in &texts {
        assert_eq!(is_right(&config("a.csv"), text), Ok(true), "{text}");
    }
    assert_eq!(is_right(&config("a.npy"), npy(&[3, 6], Order::C, PHASES.concat())), Ok(true));

    assert_refused(is_right(&config("a.csv"), &indexed), "set `label_columns`");
    let labelled = CodebookConfig { label_columns: Some(1), ..config("a.csv") };
    assert_eq!(is_right(&labelled, indexed), Ok(true));
    for (text, message) in [
        (radians.replace("20", ""), "row 2, column 3 is not a number"),
        (radians.replacen('\n', "\n,,,,,\n", 1), "row 2 is empty"),
        (format!("e0,e1,e2,e3,e4,e5\n0,(1),(2),(3),(4),(5)\n{radians}"), "is not a number: `(1)`"),
        ("a,0,1,2,3,4,4.5\nb,0,-1,-2,-3,-4,-4.5\nTotal,0,0,0,0,0,0".to_owned(), "row 3 is the sum"),
        (radians + "9,10.25,27.25,8,17.5,-1.75", "row 4 is the sum of the others"),
    ] {
        assert_refused(is_right(&config("a.csv"), text), message);
    }
}

#[test]
fn degrees_are_not_taken_for_radians() {
    let degrees = text(",", |phase| phase.to_degrees().rem_euclid(360.0).to_string());
    assert_refused(is_right(&config("a.csv"), &degrees), "set `unit = \"degrees\"`");
    let with_unit = |unit| CodebookConfig { unit: Some(unit), ..config("a.csv") };
    assert_eq!(is_right(&with_unit(PhaseUnit::Degrees), &degrees), Ok(true));
    assert_eq!(is_right(&with_unit(PhaseUnit::Radians), &degrees), Ok(false));
    let unwrapped = text(",", |phase| phase.to_degrees().to_string());
    assert_refused(is_right(&config("a.csv"), &unwrapped), "set `unit = \"degrees\"`");
    assert_eq!(is_right(&with_unit(PhaseUnit::Degrees), &unwrapped), Ok(true));
    assert_refused(is_right(&config("a.csv"), "0,1,2,3,0,1\n3,3,1,0,2,2"), "degrees or states");
}

#[test]
fn conventions_come_from_the_keys_or_from_an_export() {
    // The top row from left to right, and then the bottom one.
    let delays: Vec<f64> =
        PHASES.iter().flat_map(|row| [1, 3, 5, 0, 2, 4].map(|at| -row[at])).collect();
    let conventions = Conventions {
        element_order: ElementOrder::RowByRow,
        first_row: FirstRow::Top,
        phase_sign: PhaseSign::Minus,
        ..Conventions::default()
    };
    let keys = CodebookConfig {
        element_order: Some(conventions.element_order),
        first_row: Some(conventions.first_row),
        phase_sign: Some(conventions.phase_sign),
        ..config("a.npy")
    };
    assert_eq!(is_right(&keys, npy(&[3, 6], Order::C, delays.clone())), Ok(true));

    let weights = delays.iter().map(|&phase| Complex32::cis(phase as f32)).collect();
    for content in [ArrayValues::Complex(weights), ArrayValues::Real(delays)] {
        let mut arrays = vec![NamedArray::new("codebook", &[3, 6], content)];
        arrays.extend(description(conventions, [3, 2], "{\"a\":1,\"b\":2}".to_owned()));
        for (format, name) in
            [(Format::Npz, "a.npz"), (Format::Mat, "a.mat"), (Format::Csv, "a.csv")]
        {
            let bytes = exported(format, &arrays);
            assert_eq!(is_right(&config(name), &bytes), Ok(true), "{name}");
            let plus = CodebookConfig { phase_sign: Some(PhaseSign::Plus), ..config(name) };
            assert_refused(is_right(&plus, &bytes), "states another `phase_sign`");
        }
    }
}

#[test]
fn mirrored_foci_get_a_warning_that_names_their_key() {
    let layout = layout_of(Surface::new(16, 8, 28.0, 0.5).unwrap());
    let foci: Vec<_> = layout.region().spread_points(20).map(|p| layout.focus_on(p)).collect();
    let mirrored = foci.iter().flat_map(|weights| weights.chunks(8).rev().flatten().copied());
    let bytes = npy(&[20, 128], Order::C, mirrored);
    let load = |config: CodebookConfig| {
        config.load(folder_with(&config.file, &bytes).path(), &layout, MEMORY_BYTES).unwrap()
    };
    assert!(load(config("a.npy")).1.warnings[0].contains("with `first_column = \"right\"`,"));
    let (beams, report) =
        load(CodebookConfig { first_column: Some(FirstColumn::Right), ..config("a.npy") });
    assert!(report.warnings.is_empty());
    assert!(beams[3].weights().iter().zip(&foci[3]).all(|(read, own)| (read - own).norm() < 1e-5));
}

#[test]
fn the_words_before_the_rows_name_the_codewords() {
    let layout = layout_of(Surface::new(3, 1, 28.0, 0.5).unwrap());
    let text = "beam,e0,e1,e2\nleft,0,0.5,1\nright,0,-0.5,-1\n";
    let (_, report) =
        config("a.csv").load(folder_with("a.csv", text).path(), &layout, MEMORY_BYTES).unwrap();
    assert_eq!(report.codeword_names, ["left", "right"]);
}
