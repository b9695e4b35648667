//! Arrays into one table, with a row for each codeword or user.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::array::{ArrayValues, NamedArray};

/// The arrays with a row for each of the main one's, and the names of their columns.
const BESIDE: [(&str, &[&str]); 3] = [
    ("labels", &["label"]),
    ("positions", &["x_m", "y_m", "z_m"]),
    ("direct", &["direct_re", "direct_im"]),
];

/// Room for two names for each element.
const MAX_HEADER_BYTES: u64 = 1 << 26;

/// What holds for all rows stands in the first.
pub fn write(path: &Path, arrays: &[NamedArray]) -> io::Result<()> {
    let main = arrays.first().ok_or_else(|| io::Error::other("there is no array to write"))?;
    let tones = tone_suffixes(arrays);
    let mut header = vec!["index".to_owned()];
    let mut by_row = Vec::new();
    for (name, columns) in BESIDE {
        if let Some(array) = arrays.iter().find(|array| array.name == name) {
            let suffixes = if name == "direct" { &tones[..] } else { &[String::new()] };
            for suffix in suffixes {
                header.extend(columns.iter().map(|column| format!("{column}{suffix}")));
            }
            by_row.push(array);
        }
    }
    header.extend(value_names(main, arrays, &tones));
    by_row.push(main);
    let constants: Vec<&NamedArray> =
        arrays.iter().filter(|array| array.shape.is_empty()).collect();
    header.extend(constants.iter().map(|array| array.name.to_owned()));

    let mut writer = csv::Writer::from_path(path)?;
    writer.write_record(&header)?;
    for row in 0..main.matrix_shape()[0] {
        let mut record = vec![row.to_string()];
        record.extend(by_row.iter().flat_map(|array| fields(array, row)));
        if row == 0 {
            record.extend(constants.iter().flat_map(|array| fields(array, 0)));
        }
        record.resize(header.len(), String::new());
        writer.write_record(record)?;
    }
    writer.flush()
}

/// The array that each column of a table's header tells of, or else the column's own name.
pub fn names(path: &Path) -> io::Result<Vec<String>> {
    let mut reader = csv::Reader::from_reader(File::open(path)?.take(MAX_HEADER_BYTES));
    Ok(reader.headers()?.iter().map(|column| array_of(column).to_owned()).collect())
}

fn array_of(column: &str) -> &str {
    match BESIDE.iter().find(|(_, columns)| columns.contains(&column)) {
        Some((name, _)) => name,
        None if column.starts_with("re_w") => "readings",
        None => column,
    }
}

/// `_t0`, `_t1` and so on over a band, and else one that is empty.
fn tone_suffixes(arrays: &[NamedArray]) -> Vec<String> {
    match arrays.iter().find(|array| array.name == "frequencies_hz") {
        Some(tones) => (0..tones.matrix_shape()[0]).map(|tone| format!("_t{tone}")).collect(),
        None => vec![String::new()],
    }
}

/// `re_c3_r0` for an element's value, and `re_w40` for a codeword's reading, each with its tone.
fn value_names(main: &NamedArray, arrays: &[NamedArray], tones: &[String]) -> Vec<String> {
    let indices = |name: &str| match arrays.iter().find(|array| array.name == name) {
        Some(NamedArray { content: ArrayValues::Whole(values), .. }) => &values[..],
        _ => &[],
    };
    let probes = [indices("probes"), indices("far_probes")].concat();
    let mut places = Vec::new();
    if probes.is_empty() {
        for tone in tones {
            let elements = indices("element_column").iter().zip(indices("element_row"));
            places.extend(elements.map(|(column, row)| format!("c{column}_r{row}{tone}")));
        }
    }
    for index in probes {
        places.extend(tones.iter().map(|tone| format!("w{index}{tone}")));
    }
    let parts: &[&str] = match main.content {
        ArrayValues::Complex(_) => &["re", "im"],
        ArrayValues::Real(_) => &["phase"],
        ArrayValues::Whole(_) | ArrayValues::Text(_) => &["state"],
    };
    places
        .iter()
        .flat_map(|place| parts.iter().map(move |part| format!("{part}_{place}")))
        .collect()
}

fn fields(array: &NamedArray, row: usize) -> Vec<String> {
    let [_, width] = array.matrix_shape();
    let range = row * width..(row + 1) * width;
    match &array.content {
        ArrayValues::Complex(values) => {
            let parts = values[range].iter().flat_map(|value| [value.re, value.im]);
            parts.map(|part| part.to_string()).collect()
        }
        ArrayValues::Real(values) => values[range].iter().map(f64::to_string).collect(),
        ArrayValues::Whole(values) => values[range].iter().map(i64::to_string).collect(),
        ArrayValues::Text(text) => vec![text.clone()],
    }
}
