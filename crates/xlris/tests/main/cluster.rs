//! A study's trainings as a Slurm job array.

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
    assert!(desk.read("gathered/trials.csv") == desk.read("alone/trials.csv"));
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
    assert!(desk.ok("sbatch study.toml").contains("#SBATCH --gres=gpu:1\n"));
    assert_eq!(desk.ok("jobs study.toml").matches("to do").count(), 2);
}
