//! Codewords are matched by their names.

use xlris_files::Orientation::Columns;
use xlris_files::{Playback, RecordingConfig, TextColumn, codebook_mark};

use crate::{MEMORY_BYTES, assert_refused, dbm, folder_with, load, milliwatts};

/// Two sweeps under a `header`, whose codewords read −50.5, −53.5 and so on in the file's order.
fn table(header: &str) -> String {
    let readings = (0..header.split(',').count()).map(|place| format!("-{}.5", 50 + 3 * place));
    let row = readings.collect::<Vec<_>>().join(",");
    format!("{header}\n{row}\n{row}\n")
}

fn places(sweep: &[f32]) -> Vec<usize> {
    sweep.iter().map(|power| ((-50.5 - 10.0 * power.log10()) / 3.0).round() as usize).collect()
}

/// The place in the test file of each codeword, and the warnings.
fn tested(
    keys: RecordingConfig,
    training: &str,
    test: &str,
) -> Result<(Vec<usize>, Vec<String>), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.csv"), training).unwrap();
    std::fs::write(folder.path().join("b.csv"), test).unwrap();
    let config = RecordingConfig { test_file: Some("b.csv".into()), ..keys };
    let loaded = config.load(folder.path(), &Playback::default(), MEMORY_BYTES);
    let (recording, report) = loaded.map_err(|error| error.problem)?;
    Ok((places(&recording.test()[0]), report.warnings))
}

#[test]
fn a_test_file_follows_the_training_files_names() {
    let tables = |training, test| tested(dbm(Columns), &table(training), &table(test));
    assert_eq!(tables("left,mid,right", "Right,Left,Mid"), Ok((vec![1, 2, 0], vec![])));
    assert_eq!(tables("b0,b1,b2", "beam_3,beam_2,beam_1"), Ok((vec![2, 1, 0], vec![])));
    assert_refused(tables("az-20,az-10,az10", "az-10,az10,az20"), "names do not pair off");
    assert_refused(tables("l\u{fffd},m\u{fffd},r\u{fffd}", "r°,l°,m°"), "save both as UTF-8");
    let named = table("b2,b0,b1");
    let (_, bare) = named.split_once('\n').unwrap();
    assert_refused(tested(dbm(Columns), &named, bare), "give both the same names");
    assert_refused(tested(dbm(Columns), bare, &named), "give both the same names");
    let (places, warnings) = tables("left,mid,right", "links,mitte,rechts").unwrap();
    assert!(places == [0, 1, 2] && warnings[0].contains("matched by their places"));

    let keys = RecordingConfig {
        codewords: None,
        codeword_column: Some(TextColumn::Index(0)),
        reading_column: Some(TextColumn::Index(1)),
        ..dbm(Columns)
    };
    let log = |[a, b, c]: [&str; 3]| format!("{a},-50.5\n{b},-53.5\n{c},-56.5\n");
    let logs = |training, test| tested(keys.clone(), &log(training), &log(test));
    assert_eq!(logs(["l", "m", "r"], ["r", "m", "l"]), Ok((vec![2, 1, 0], vec![])));
    assert_refused(logs(["-30", "-10", "10"], ["-10", "10", "30"]), "names do not pair off");
}

#[test]
fn two_recordings_of_different_codebooks_are_refused() {
    let recording = |mark: &str| format!("{mark},codeword 0,codeword 1\nsweep 0,-50.5,-53.5\n");
    let marked = |checksum| recording(&codebook_mark(None).replace("00000000", checksum));
    assert!(tested(dbm(Columns), &marked("0000000a"), &marked("00000000")).is_ok());
    let refusal = tested(dbm(Columns), &marked("0000000a"), &marked("0000000b"));
    assert_refused(refusal, "another codebook than the training file");
}

#[test]
fn names_that_count_give_the_indices_and_a_hole_in_them_is_named() {
    let (sweeps, report) = load(&dbm(Columns), table("b0,b1,b10,b2,b3,b4,b5,b6,b7,b8,b9")).unwrap();
    assert_eq!(places(&sweeps[0]), [0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 2]);
    assert!(report.summary.contains("in order by their names") && report.warnings.is_empty());
    let (_, report) = load(&dbm(Columns), table("b0,b1,b3,b4")).unwrap();
    assert!(report.warnings[0].contains("no codeword with the number 2"));
    // Angles are no indices.
    let (sweeps, _) = load(&dbm(Columns), table("az30,az20,az0")).unwrap();
    assert_eq!(places(&sweeps[0]), [0, 1, 2]);
}

#[test]
fn a_recording_follows_the_codebooks_names() {
    let playback = Playback { codeword_names: vec!["b".into(), "a".into()], ..Playback::default() };
    let text = table("a,b");
    let (recording, _) =
        dbm(Columns).load(folder_with("a.csv", text).path(), &playback, MEMORY_BYTES).unwrap();
    assert_eq!(recording.test()[0], [-53.5, -50.5].map(milliwatts));
}
