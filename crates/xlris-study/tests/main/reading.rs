//! Variants, the resolved study, and refusals.

use crate::{SMALL, parse, run};

const VARIED: &str = r#"
seed = 3
[scenario]
preset = "paper-metres"
surface = { columns = 8, rows = 2, phase_bits = [1, 2] }
users = { step_m = 10 }
readings = ["complex", "power"]

[evaluation]
snr_db = 10
trials = 5

[[scheme]]
name = "ours"
kind = "bayes"
budget = [4, 2]

[[scheme]]
kind = "hierarchical"
"#;

#[test]
fn lists_make_variants_in_the_files_order_and_the_resolved_study_reruns() {
    let (resolved, results) = (parse(VARIED).unwrap().resolved().to_owned(), run(VARIED));
    let table = results.table();
    let keys = results.rows.iter().map(|row| {
        ["scheme", "phase_bits", "readings", "budget"]
            .map(|key| row.get(key).map_or("-".to_owned(), |value| value.to_string()))
            .join(" ")
    });
    insta::assert_snapshot!(format!(
        "{}\n\n{}\n\n{resolved}",
        table.columns.join(","),
        keys.collect::<Vec<_>>().join("\n")
    ));
    assert_eq!(run(&resolved).table(), table);
    assert_eq!(parse(&resolved).unwrap().resolved(), resolved);
}

#[test]
fn a_refusal_has_its_line_and_its_remedy() {
    let scenario = |keys: &str| format!("[scenario]\npreset = 'paper-metres'\n{keys}");
    let after = |rest: &str| format!("{SMALL}{rest}");
    let scheme = |keys: &str| after(&format!("[[scheme]]\n{keys}"));
    let many = format!("{:?}", (1..=200).collect::<Vec<_>>());
    let studies = [
        String::new(),
        "[scenario\n".to_owned(),
        "format = 2".to_owned(),
        "[scenario]\ncarrier_ghz = 28".to_owned(),
        "[scenario]\npreset = 'paper-meters'".to_owned(),
        scenario("carier_ghz = 3"),
        scenario("carrier_ghz = '30'"),
        scenario("carrier_ghz = nan"),
        scenario("carrier_ghz = []"),
        scenario("base_station_m = [1, 2]"),
        scenario("base_station_m = [1, 2, 3, 4]"),
        scenario("surface = { columns = 1, rows = 1 }"),
        scenario("surface = { columns = 70000, rows = 1 }"),
        scenario("surface = { columns = 3, rows = 1 }\nbase_station_m = [0, 0, 0]"),
        scenario("surface = { columns = 2.5 }"),
        scenario("surface = { phase_bits = 0 }"),
        scenario("users = { step_m = 7 }"),
        scenario("users = { step_m = 0.01 }"),
        scenario("users = { x_m = [5, -5] }"),
        scenario("channel = { paths = 0 }"),
        scenario(
            "surface = { columns = 256, rows = 256 }\nusers = { step_m = 0.2 }\n[[scheme]]\nkind = 'hierarchical'",
        ),
        after("[evaluaton]\ntrials = 5"),
        after("[evaluation]\ntrials = -5"),
        after("[evaluation]\nsnr_db = [0,\n101]"),
        after("[impairments]\ndead_share = 1"),
        after("[training]\nsamples = 10000001"),
        after("[scheme]\nkind = 'sweep'"),
        scheme("name = 'ours'"),
        scheme("kind = 'bays'"),
        scheme("kind = 'sweep'\nbudget = 4"),
        scheme("kind = 'bayes'\nbudgte = 4"),
        scheme("kind = 'bayes'\nbudget = [4,\n0]"),
        scheme("kind = 'bayes'\nprior = 'recording'"),
        scheme(&format!("kind = 'bayes'\nbudget = {many}\nprobes_per_round = {many}")),
        scheme("kind = 'pnbt'\nevery = 61"),
        scheme("kind = 'pnbt'\nnetwork = 'resnet19'"),
        scheme("kind = 'improved-pnbt'\ntop_y = 7"),
        scheme("kind = 'pnbt'\n[training]\ndevice = 'cuda'"),
        scheme("kind = 'command'"),
        scheme("kind = 'sweep'\n[[figure]]\nx = 'snr_db'\ny = 'gian'"),
        scheme("kind = 'subset'\n[[figure]]\nx = 'snr_db'\ny = 'gain'\nwhere = { budget = 3 }"),
    ];
    let messages = studies
        .map(|text| parse(&text).err().unwrap_or_else(|| panic!("accepted:\n{text}")).to_string());
    insta::assert_snapshot!(messages.join("\n"));
}
