//! Recordings in .npy, .npz and .mat files.

use std::io::Write;

use npyz::Order;
use npyz::half::f16;
use xlris_files::export::{ArrayValues, Format, NamedArray};
use xlris_files::{Orientation, RecordingConfig, Unit};

use crate::{Sweeps, assert_refused, exported, npy, npz, sweeps, table_keys, transposed};

/// Two sweeps of three codewords.
const VALUES: [u8; 6] = [40, 52, 37, 61, 35, 44];
const MAT_HEADER_BYTES: usize = 128;

fn clean() -> Result<Sweeps, String> {
    Ok(VALUES.chunks(3).map(|sweep| sweep.iter().map(|&value| value.into()).collect()).collect())
}

fn config(file: &str) -> RecordingConfig {
    table_keys(file, Unit::Linear, Orientation::Columns)
}

fn mat() -> Vec<u8> {
    let power =
        NamedArray::new("power", &[2, 3], ArrayValues::Whole(VALUES.map(i64::from).to_vec()));
    exported(Format::Mat, &[power])
}

/// The same file as MATLAB saves it by default: its variable is element 15, a zlib stream.
fn compressed(mat: &[u8]) -> Vec<u8> {
    let (header, variable) = mat.split_at(MAT_HEADER_BYTES);
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(variable).unwrap();
    let stream = encoder.finish().unwrap();
    [header, &15u32.to_le_bytes(), &(stream.len() as u32).to_le_bytes(), &stream].concat()
}

#[test]
fn any_type_order_and_axes_of_length_one_give_the_same_sweeps() {
    let by_column = [0, 3, 1, 4, 2, 5].map(|position| f64::from(VALUES[position]));
    let files = [
        npy(&[2, 3], Order::C, VALUES),
        npy(&[2, 3], Order::C, VALUES.map(u64::from)),
        npy(&[2, 3], Order::C, VALUES.map(i16::from)),
        npy(&[2, 3], Order::C, VALUES.map(f16::from)),
        npy(&[1, 2, 1, 3, 1], Order::C, VALUES.map(f32::from)),
        npy(&[2, 3], Order::Fortran, by_column),
    ];
    for bytes in files {
        assert_eq!(sweeps(&config("A.NPY"), bytes), clean());
    }
    assert_eq!(sweeps(&config("a.mat"), mat()), clean());
    assert_eq!(sweeps(&config("a.mat"), compressed(&mat())), clean());
}

#[test]
fn of_several_matrices_the_study_names_one() {
    let matrix = npy(&[2, 3], Order::C, VALUES);
    let other = npy(&[2, 2], Order::C, [1, 2, 3, 4]);
    let list = npy(&[3], Order::C, [1, 2, 3]);
    assert_eq!(sweeps(&config("a.npz"), npz(&[("angles", &list), ("rssi", &matrix)])), clean());
    let two = npz(&[("places", &other), ("rssi", &matrix)]);
    assert_refused(sweeps(&config("a.npz"), &two), "set `array` to one of `places`, `rssi`");
    let named = RecordingConfig { array: Some("rssi".to_owned()), ..config("a.npz") };
    assert_eq!(sweeps(&named, two), clean());
}

#[test]
fn a_damaged_file_is_refused_or_still_right() {
    let plain = npy(&[2, 3], Order::C, VALUES.map(f64::from));
    assert_refused(sweeps(&config("a.npy"), &plain[..plain.len() - 3]), "cut short");
    assert_refused(sweeps(&config("a.npy"), plain.repeat(2)), "goes on after its array");
    for (name, good) in [("a.npz", npz(&[("sweeps", &plain)])), ("a.mat", compressed(&mat()))] {
        for position in 0..good.len() {
            let mut flipped = good.clone();
            flipped[position] ^= 1 << (position % 8);
            let read = sweeps(&config(name), flipped);
            assert!(read.is_err() || read == clean(), "{name} with byte {position} changed");
            assert!(sweeps(&config(name), &good[..position]).is_err(), "{name} cut at {position}");
        }
    }
}

#[test]
fn version_7_3_is_refused_with_the_command_that_converts_it() {
    let mut header = mat()[..MAT_HEADER_BYTES].to_vec();
    header[MAT_HEADER_BYTES - 3] = 2;
    let command = "s = load('a.mat'); save('converted.mat', '-v7', '-struct', 's')";
    assert_refused(sweeps(&config("a.mat"), &header), "is a version 7.3 file");
    assert_refused(sweeps(&config("a.mat"), &header), command);
}

#[test]
fn a_mat_export_holds_only_doubles() {
    let weights = NamedArray::new("weights", &[1, 1], ArrayValues::Complex(vec![1.0.into()]));
    let bytes = exported(Format::Mat, &[weights, NamedArray::list("labels", [3, 4])]);
    let file = matrw::load_matfile_from_u8(&bytes).unwrap();
    assert_eq!(file["labels"].numeric_type(), Some(&matrw::MatlabType::F64(vec![3.0, 4.0])));
    assert_eq!(file["weights"].numeric_type(), Some(&matrw::MatlabType::F64(vec![1.0])));
}

#[test]
fn of_three_axes_the_grid_says_which_are_the_codewords() {
    let values: Vec<u8> = (0..24).map(|position| 40 + position * 7 % 11).collect();
    let bytes = npy(&[2, 3, 4], Order::C, values.clone());
    let choices = "`grid = [3, 4]` for 2 sweeps of 12 codewords, or `grid = [1, 4]` for 6 sweeps";
    assert_refused(sweeps(&config("a.npy"), &bytes), choices);
    let rows = |width| -> Sweeps {
        values.chunks(width).map(|row| row.iter().map(|&value| value.into()).collect()).collect()
    };
    for (codewords, grid, expected) in [
        (Orientation::Columns, [3, 4], rows(12)),
        (Orientation::Columns, [1, 4], rows(4)),
        (Orientation::Rows, [2, 3], transposed(&rows(4))),
    ] {
        let keys =
            RecordingConfig { codewords: Some(codewords), grid: Some(grid), ..config("a.npy") };
        assert_eq!(sweeps(&keys, &bytes), Ok(expected));
    }
}

#[test]
fn matlabs_hidden_block_is_no_array_and_a_sparse_matrix_gets_its_remedy() {
    // After the variable's tag come its flags, its two sizes, and then its name's tag and letters.
    const CLASS: usize = MAT_HEADER_BYTES + 16;
    const NAME: usize = MAT_HEADER_BYTES + 40;
    let mut hidden = mat();
    hidden.splice(NAME + 4..NAME + 16, [0; 4]);
    hidden[MAT_HEADER_BYTES + 4] -= 8;
    assert_refused(sweeps(&config("a.mat"), &hidden), "holds no array of numbers");
    assert_eq!(sweeps(&config("a.mat"), [&mat(), &hidden[MAT_HEADER_BYTES..]].concat()), clean());

    let mut sparse = mat();
    sparse[CLASS] = 5;
    assert_refused(sweeps(&config("a.mat"), sparse), "`full(A)`");
}
