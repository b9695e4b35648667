//! A recording as text. The first byte picks the study's keys, and the rest is the file.
#![no_main]

const KEYS: [&str; 8] = [
    "unit = 'dbm', codewords = 'rows'",
    "unit = 'dbm', codewords = 'columns'",
    "unit = 'linear', codewords = 'rows'",
    "unit = 'dbm', codewords = 'columns', floor = -120",
    "unit = 'dbm', codewords = 'rows', header_rows = 1, label_columns = 1",
    "unit = 'dbm', codewords = 'columns', header_rows = 0, label_columns = 0",
    "unit = 'dbm', codeword_column = 'codeword', reading_column = 'dbm'",
    "unit = 'dbm', codeword_column = 1, reading_column = 2, floor = -120",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, file)) = data.split_first() else { return };
    xlris_fuzz::write("table.csv", file);
    let keys = KEYS[usize::from(choice) % KEYS.len()];
    xlris_fuzz::read_study(&format!("recording = {{ file = 'table.csv', {keys} }}"));
});
