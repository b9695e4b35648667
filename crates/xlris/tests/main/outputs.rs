//! What the commands print and write.

use crate::{Desk, LEARNED};

#[test]
fn the_smoke_profile_draws_everything_and_a_second_run_trains_nothing() {
    let desk = Desk::new();
    desk.ok("reproduce --profile smoke");
    let claims = desk.table("results/paper-spacings/claims.csv");
    assert!(
        claims
            .iter()
            .all(|claim| ["holds", "fails", "inconclusive"].contains(&claim["verdict"].as_str())
                && !claim["measured"].contains("not run"))
    );
    let texts: Vec<&str> = claims.iter().map(|claim| claim["claim"].as_str()).collect();
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        desk.listing("results/paper-spacings").join(" "),
        texts.join("\n")
    ));
    assert!(!desk.ends(0, "reproduce --profile smoke --figure 8").1.contains("training 2"));
    assert_eq!(desk.table("results/paper-spacings/claims.csv").len(), claims.len());

    desk.ok("reproduce --profile smoke --figure 10 --preset paper-metres --cache alone");
    assert_eq!(
        desk.listing("alone").iter().filter(|name| name.ends_with(".safetensors")).count(),
        2
    );
}

#[test]
fn every_template_is_a_valid_study() {
    let desk = Desk::new();
    for template in [
        "first",
        "pilots",
        "learned",
        "feedback",
        "users",
        "impairments",
        "hardware",
        "command",
        "fig06",
        "fig14",
    ] {
        desk.init(template, "study.toml");
        assert!(desk.ok("describe study.toml").contains("Rayleigh distance"), "{template}");
    }
    desk.write(
        "study.toml",
        desk.ok("init fig07").replace("\"paper-spacings\"", "\"paper-metres\""),
    );
    insta::assert_snapshot!(desk.ok("describe study.toml --threads 2"));
    assert!(desk.ok("completions bash").contains("reproduce"));
    desk.ends(2, "run");
}

#[test]
fn one_thread_two_threads_and_the_resolved_study_give_the_same_bytes() {
    let desk = Desk::new();
    desk.write("study.toml", LEARNED);
    desk.ok("run study.toml --threads 1 --out one --cache first");
    desk.ok("run one/study.toml --threads 2 --out two --cache second");
    for name in ["results.csv", "training.csv", "study.toml", "figure1.svg"] {
        assert_eq!(desk.read(&format!("one/{name}")), desk.read(&format!("two/{name}")));
    }
    assert_eq!(desk.table("one/training.csv").len(), 12);
}

#[test]
fn run_replaces_only_what_it_wrote_and_leaves_no_old_figure() {
    let desk = Desk::new();
    let study = |figures: usize| {
        format!(
            "scenario = {{ preset = 'paper-metres', users = {{ step_m = 20 }} }}\nevaluation.trials = 3\nscheme = [{{ kind = 'sweep' }}]\n{}",
            "[[figure]]\nx = 'snr_db'\ny = 'gain'\n".repeat(figures)
        )
    };
    desk.write("study.toml", study(3));
    desk.write("out/notes.txt", "mine");
    desk.ok("run study.toml --out out");
    desk.write("out/figure3.svg", "edited");
    desk.write("study.toml", study(1));
    desk.ok("run study.toml --out out");
    assert_eq!(
        desk.listing("out").join(" "),
        "figure1.csv figure1.png figure1.svg figure3.svg notes.txt report.html results.csv study.toml training.csv"
    );

    assert!(desk.refused("run study.toml --out .").contains("study.toml was not written by xlris"));
    desk.write("out/results.csv", "edited");
    assert!(
        desk.refused("run study.toml --out out").contains("results.csv was not written by xlris")
    );
    assert!(
        desk.refused("export study.toml channels --out out/results.csv").contains("is no export")
    );
    assert_eq!(
        (desk.read("out/results.csv"), desk.read("study.toml")),
        ("edited".to_owned(), study(1))
    );
}

#[cfg(unix)]
#[test]
fn a_job_array_trains_everything_and_names_and_paths_stay_text() {
    let desk = Desk::new();
    let path = "it's-$(touch${IFS}pwned).toml";
    desk.write(path, LEARNED.replace("every = 4", "every = 4\nname = '=cmd|`touch pwned`<b>'"));
    let script = desk.ok(&format!("sbatch {path}"));
    assert!(script.contains("#SBATCH --array=0-1\n"));
    for index in ["0", "1"] {
        assert!(desk.ok(&format!("jobs {path}")).contains("to do"));
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &script])
                .env("SLURM_ARRAY_TASK_ID", index)
                .current_dir(desk.path(""))
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    assert!(!desk.ends(0, &format!("run {path} --out out")).1.contains("training"));
    assert!(desk.refused(&format!("train {path} --index 2")).contains("has 2 trainings"));
    assert!(
        !desk.path("pwned").exists()
            && !desk.read("out/report.html").contains("<b>")
            && !desk.read("out/figure1.svg").contains("<b>")
    );
    assert!(desk.table("out/results.csv")[0]["scheme"].starts_with("'="));
}

#[test]
fn an_export_comes_back_in_the_order_and_sign_that_it_was_written_in() {
    let desk = Desk::new();
    let site = "scenario = { preset = 'paper-metres', surface = { columns = 8, rows = 4 }, users = { step_m = 20 } }\nevaluation = { snr_db = 10, trials = 20 }\nscheme = [{ kind = 'oracle' }]\n";
    desk.write("own.toml", site);
    desk.write("back.toml", format!("{site}codebook.file = 'book.npz'"));
    desk.ok("export own.toml near-codebook --element-order row-by-row --phase-sign minus --out book.npz");
    let [own, back] = ["own", "back"].map(|name| {
        desk.ok(&format!("run {name}.toml"));
        desk.numbers(&format!("results/{name}/results.csv"), "focus")[0]
    });
    assert!((own - back).abs() < 1e-4);
    desk.write(
        "back.toml",
        desk.read("back.toml").replace("columns = 8, rows = 4", "columns = 4, rows = 8"),
    );
    assert!(desk.refused("run back.toml").contains("another shape"));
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
    let (gains, pilots) =
        (desk.numbers("one/results.csv", "gain"), desk.numbers("one/results.csv", "pilots"));
    assert!(gains[2] > 0.7 && pilots[2] > 64.0 && pilots[2] <= 128.0, "{gains:?} {pilots:?}");
    desk.write(
        "in/scheme.py",
        desk.read("in/scheme.py").replace("(budget + 1) // 2", "budget + 1"),
    );
    assert!(
        desk.refused("run in/study.toml --out three")
            .contains("scheme `climb`: it asked for 129 pilots")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn sizes_past_the_limits_are_refused_under_a_memory_cap() {
    let desk = Desk::new();
    let list = format!("{:?}", (1..=100).collect::<Vec<_>>());
    let studies = [
        ("surface = { columns = 100000, rows = 100000 }".to_owned(), "`columns`"),
        ("users.step_m = 0.0001".to_owned(), "`step_m`"),
        ("[training]\nsamples = 99999999999".to_owned(), "`samples`"),
        (format!("carrier_ghz = {list}\nchannel.paths = {list}\nsurface.columns = {list}"), "`columns`"),
        ("surface = { columns = 256, rows = 256 }\nusers.step_m = 0.1\n[[scheme]]\nkind = 'hierarchical'".to_owned(), "`memory_gb`"),
        ("#".repeat(1 << 20), "262144 bytes"),
        ("[recording]\nfile = 'huge.csv'\nunit = 'dbm'\ncodewords = 'rows'".to_owned(), "the limit is 1073741824"),
    ];
    std::fs::File::create(desk.path("huge.csv")).unwrap().set_len(3 << 30).unwrap();
    for (keys, message) in studies {
        desk.write("study.toml", format!("[scenario]\npreset = 'paper-metres'\n{keys}"));
        let output = desk.limited("ulimit -v 2000000", "run study.toml");
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains(message),
            "{output:?}"
        );
    }
}
