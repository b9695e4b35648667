//! What the commands print and write.

use crate::{Desk, LEARNED};

/// Those that read the user's own data get a stand-in of the right shape.
#[test]
fn every_template_is_a_valid_study() {
    let desk = Desk::new();
    let table = |rows: usize, columns: usize| -> String {
        let cell = |number: usize| format!("{}.{:02}", 1 + number * number % 19, number % 97);
        let row =
            |row| (0..columns).map(|column| cell(row * 67 + column)).collect::<Vec<_>>().join(",");
        (0..rows).map(|number| row(number) + "\n").collect()
    };
    desk.write("RIS_RXpower_dataset20.csv", table(61 * 31, 20));
    desk.write("drive.csv", table(200, 64));
    desk.write("paths.npz", std::fs::read(crate::fixtures::fixture("../v2/paths.npz")).unwrap());

    let help = desk.ok("init --help");
    let listed = help.split_once("Templates:\n").unwrap().1.lines();
    let names = listed.map_while(|line| line.split_whitespace().next());
    let names = names.map(|name| name.replace("NAME", "paper"));
    let mut studies = 0;
    for name in names.chain((7..=14).map(|figure| format!("fig{figure:02}"))) {
        let text = desk.ok(&format!("init {name}"));
        // The rest are Python and MATLAB.
        if !text.starts_with("\"\"\"") && !text.starts_with("function") {
            desk.write(
                "study.toml",
                text.replace("scenario1_unit1_pwr_60ghz_1-2422.npy", "drive.csv"),
            );
            desk.ok("jobs study.toml");
            studies += 1;
        }
    }
    assert!(studies >= 31, "{studies}");
}

#[test]
fn describe_says_what_a_study_means_and_writes_nothing() {
    let desk = Desk::new();
    let in_metres = desk.ok("init fig07").replace("\"paper-spacings\"", "\"paper-metres\"");
    desk.write("study.toml", in_metres);
    let described = desk.ok("describe study.toml --threads 2");
    let (fixed, time) = described.split_once("time       about ").unwrap();
    insta::assert_snapshot!(fixed);
    assert!(time.ends_with(" on 2 threads with an empty cache\n"), "{time}");
    assert_eq!(desk.listing(""), ["study.toml"]);
    assert!(desk.ok("completions bash").contains("reproduce"));
    desk.ends(2, "run");
}

#[test]
fn a_forecast_starts_no_command() {
    let desk = Desk::new();
    let command = "['python3', '-c', 'open(\"started\", \"w\")']";
    let scheme = format!("[[scheme]]\nname = 'mine'\nkind = 'command'\ncommand = {command}");
    desk.write("study.toml", format!("scenario.preset = 'paper-metres'\n{scheme}"));
    assert!(desk.ok("describe study.toml").ends_with("plus the time of `mine`\n"));
    assert_eq!(desk.listing(""), ["study.toml"]);
    desk.refused("run study.toml");
    assert!(desk.path("started").exists());
}

#[test]
fn one_thread_two_threads_and_the_resolved_study_give_the_same_bytes() {
    let desk = Desk::new();
    desk.write("study.toml", LEARNED);
    desk.ok("run study.toml --threads 1 --out one --cache first");
    desk.ok("run one/study.toml --threads 2 --out two --cache second");
    for name in ["results.csv", "training.csv", "trials.csv", "study.toml", "figure1.svg"] {
        assert_eq!(desk.read(&format!("one/{name}")), desk.read(&format!("two/{name}")));
    }
    assert_eq!(desk.table("one/training.csv").len(), 12);
    assert!(desk.contents("first") == desk.contents("second"), "the caches' files differ");
}

#[test]
fn an_export_comes_back_in_the_order_and_sign_that_it_was_written_in() {
    let desk = Desk::new();
    let site = "
scenario.preset = 'paper-metres'
scenario.surface = { columns = 8, rows = 4 }
scenario.users.step_m = 20
evaluation = { snr_db = 10, trials = 20 }
scheme = [{ kind = 'oracle' }]
";
    desk.write("own.toml", site);
    desk.write("back.toml", format!("{site}codebook.file = 'book.npz'"));
    let conventions = "--element-order row-by-row --phase-sign minus";
    desk.ok(&format!("export own.toml near-codebook {conventions} --out book.npz"));
    let focus = |name: &str| {
        desk.ok(&format!("run {name}.toml"));
        desk.numbers(&format!("results/{name}/results.csv"), "focus")[0]
    };
    assert!((focus("own") - focus("back")).abs() < 1e-4);

    let turned = desk.read("back.toml").replace("columns = 8, rows = 4", "columns = 4, rows = 8");
    desk.write("back.toml", turned);
    desk.assert_refused("run back.toml", "another shape");
}

#[test]
fn a_program_is_scored_over_the_protocol_and_held_to_its_budget() {
    let desk = Desk::new();
    desk.write(
        "in/study.toml",
        desk.ok("init command").replace("[\"subset\", \"bayes\"]", "\"subset\""),
    );
    desk.init("command-scheme", "in/scheme.py");
    desk.ok("run in/study.toml --out one --threads 1");
    desk.ok("run one/study.toml --out two --threads 2");
    assert_eq!(desk.read("one/results.csv"), desk.read("two/results.csv"));
    let gain = desk.numbers("one/results.csv", "gain")[2];
    let pilots = desk.numbers("one/results.csv", "pilots")[2];
    assert!(gain > 0.7, "{gain}");
    assert!(pilots > 64.0 && pilots <= 128.0, "{pilots}");

    let greedy = desk.read("in/scheme.py").replace("(budget + 1) // 2", "budget + 1");
    desk.write("in/scheme.py", greedy);
    desk.assert_refused("run in/study.toml --out three", "scheme `climb`: it asked for 129 pilots");
}

#[cfg(target_os = "linux")]
#[test]
fn sizes_past_the_limits_are_refused_under_a_memory_cap() {
    let desk = Desk::new();
    let refuses = |keys: &str, message: &str| {
        desk.write("study.toml", format!("[scenario]\npreset = 'paper-metres'\n{keys}"));
        desk.assert_refused_under("ulimit -v 2000000", "run study.toml", message);
    };
    refuses("surface = { columns = 100000, rows = 100000 }", "`columns`");
    refuses("users.step_m = 0.0001\n[[scheme]]\nkind = 'sweep'", "`step_m`");
    refuses("[training]\nsamples = 99999999999", "`samples`");
    refuses(&"#".repeat(1 << 20), "262144 bytes");

    let list = format!("{:?}", (1..=100).collect::<Vec<_>>());
    let lists = format!("carrier_ghz = {list}\nchannel.paths = {list}\nsurface.columns = {list}");
    refuses(&lists, "`columns`");

    let large = "surface = { columns = 256, rows = 256 }\nusers.step_m = 0.1";
    refuses(&format!("{large}\n[[scheme]]\nkind = 'hierarchical'"), "`memory_gb`");

    std::fs::File::create(desk.path("huge.csv")).unwrap().set_len(3 << 30).unwrap();
    let recording = "[recording]\nfile = 'huge.csv'\nunit = 'dbm'\ncodewords = 'rows'";
    refuses(recording, "the limit is 1073741824");
}
