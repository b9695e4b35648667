//! A study's trainings and trials as Slurm job arrays.

use crate::{Desk, LEARNED};

#[cfg(unix)]
fn run_task(desk: &Desk, script: &str, task: usize) {
    let output = std::process::Command::new("sh")
        .args(["-c", script])
        .env("SLURM_ARRAY_TASK_ID", task.to_string())
        .current_dir(desk.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[cfg(unix)]
#[test]
fn a_job_array_trains_everything_and_names_and_paths_stay_text() {
    let desk = Desk::new();
    let path = "it's-$(touch${IFS}pwned).toml";
    desk.write(path, LEARNED.replace("every = 4", "every = 4\nname = '=cmd|`touch pwned`<b>'"));
    let script = desk.ok(&format!("sbatch {path} --threads 2"));
    assert!(script.contains("#SBATCH --array=0-1\n#SBATCH --cpus-per-task=2\n"));
    for task in 0..2 {
        assert_eq!(desk.ok(&format!("jobs {path}")).matches("to do").count(), 2 - task);
        run_task(&desk, &script, task);
    }
    let (_, progress) = desk.ends(0, &format!("run {path} --out out"));
    assert!(!progress.contains("training"), "{progress}");
    desk.assert_refused(&format!("train {path} --index 2"), "has 2 trainings");

    assert!(!desk.path("pwned").exists());
    assert!(!desk.read("out/report.html").contains("<b>"));
    assert!(!desk.read("out/figure1.svg").contains("<b>"));
    assert!(desk.table("out/results.csv")[0]["scheme"].starts_with("'="));
    assert!(desk.table("out/trials.csv")[0]["scheme"].starts_with("'="));
}

#[cfg(unix)]
#[test]
fn fewer_tasks_than_trainings_share_them() {
    let desk = Desk::new();
    desk.write("study.toml", LEARNED.replace("every = 4", "every = [4, 5]"));
    let script = desk.ok("sbatch study.toml --tasks 3");
    assert!(script.contains("#SBATCH --array=0-2\n"));
    for (task, left) in [(0, 2), (1, 1), (2, 0)] {
        run_task(&desk, &script, task);
        assert_eq!(desk.ok("jobs study.toml").matches("to do").count(), left);
    }
    desk.ok("run study.toml --out gathered");
    desk.ok("run study.toml --out alone --cache own");
    assert_same_results(&desk);
}

#[cfg(unix)]
#[test]
fn tasks_share_the_trials_of_all_cases_and_give_the_bytes_of_a_local_run() {
    let desk = Desk::new();
    desk.write("study.toml", format!("seed = [1, 2]\n{LEARNED}"));
    let script = desk.ok("sbatch study.toml --stage score --tasks 3");
    assert!(script.contains("#SBATCH --array=0-2\n"), "{script}");
    let mut scored = vec![scored_chunks(&desk).0];
    for task in 0..3 {
        run_task(&desk, &script, task);
        scored.push(scored_chunks(&desk).0);
    }
    assert!(scored[0] == 0 && scored.is_sorted_by(|a, b| a < b), "{scored:?}");
    assert_eq!(scored[3], scored_chunks(&desk).1);

    let (_, progress) = desk.ends(0, "run study.toml --out gathered");
    assert_eq!(progress.matches("400 of 400 scores came from the cache").count(), 2, "{progress}");
    desk.ok("run study.toml --out alone --cache own");
    assert_same_results(&desk);
}

#[test]
fn a_share_that_the_cache_cannot_keep_fails() {
    let desk = Desk::new();
    desk.write("study.toml", "scenario.preset = 'paper-metres'\n[[scheme]]\nkind = 'far-sweep'");
    desk.assert_refused("score study.toml --index 0 --of 2 --scores-gb 0", "cannot keep scores");
    desk.assert_refused("score study.toml --index 0 --of 2 --scores-gb 1e-6", "cannot keep scores");
    desk.assert_refused("score study.toml --index 2 --of 2", "counts from 0");
}

/// How many chunks the cache holds, and how many there are.
#[cfg(unix)]
fn scored_chunks(desk: &Desk) -> (usize, usize) {
    let (_, remark) = desk.ends(0, "jobs study.toml");
    let numbers: Vec<usize> = remark.split(' ').filter_map(|word| word.parse().ok()).collect();
    (numbers[0], numbers[1])
}

#[cfg(unix)]
fn assert_same_results(desk: &Desk) {
    for file in ["results.csv", "trials.csv"] {
        assert!(desk.read(&format!("gathered/{file}")) == desk.read(&format!("alone/{file}")));
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs Slurm, which `.ci/slurm` sets up"]
fn slurm_gives_the_bytes_of_a_local_run_though_a_task_is_killed() {
    let desk = Desk::new();
    let shell = |line: &str| {
        let mut shell = std::process::Command::new("sh");
        let output = shell.args(["-ec", line]).current_dir(desk.path("")).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    desk.write("study.toml", LEARNED.replace("trials = 100", "trials = 10000"));
    desk.write("train.sbatch", desk.ok("sbatch study.toml"));
    desk.write("score.sbatch", desk.ok("sbatch study.toml --stage score --tasks 4"));
    shell("sbatch --wait train.sbatch");
    assert_eq!(desk.ok("jobs study.toml").matches("to do").count(), 0);

    let job = shell("sbatch --parsable score.sbatch").trim().to_owned();
    while scored_chunks(&desk).0 < 4 {
        assert!(!shell(&format!("squeue --noheader --jobs {job}")).is_empty(), "it scored nothing");
    }
    shell(&format!("scancel --full --signal KILL {job}_0"));
    shell(&format!("while squeue --noheader --jobs {job} | grep -q .; do sleep 1; done"));
    let (scored, all) = scored_chunks(&desk);
    assert!(all * 3 / 4 <= scored && scored < all, "{scored} of {all}");
    let nodes =
        shell(&format!("squeue --noheader --jobs {job} --states all --format %N | sort -u"));
    assert_eq!(nodes.lines().count(), 2, "{nodes}");

    shell("sbatch --wait score.sbatch");
    let (_, progress) = desk.ends(0, "run study.toml --out gathered");
    assert!(progress.contains("40000 of 40000 scores came from the cache"), "{progress}");
    desk.ok("run study.toml --out alone --cache own");
    assert_same_results(&desk);
}

#[test]
fn an_array_fits_slurms_default_limit() {
    let desk = Desk::new();
    let seeds: Vec<usize> = (0..600).collect();
    desk.write("study.toml", format!("seed = {seeds:?}\n{LEARNED}"));
    let script = desk.ok("sbatch study.toml");
    assert!(script.contains("#SBATCH --array=0-999\n"), "{script}");
    assert!(script.contains("-lt 1200 "), "{script}");
}

#[test]
fn a_login_node_needs_no_gpu_to_ask_for_one() {
    let desk = Desk::new();
    desk.write("study.toml", LEARNED.replace("epochs = 6", "epochs = 6\ndevice = 'cuda'"));
    if !cfg!(feature = "cuda") {
        desk.assert_refused("sbatch study.toml", "give --program");
    }
    let script = desk.ok("sbatch study.toml --program for-gpu/xlris");
    assert!(script.contains("#SBATCH --gres=gpu:1\n") && script.contains("for-gpu"), "{script}");
    assert!(!desk.ok("sbatch study.toml --stage score").contains("gpu"));
    assert_eq!(desk.ok("jobs study.toml").matches("to do").count(), 2);
}
