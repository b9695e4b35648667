//! The command, as users run it. The drivers and the outside scheme need `python3`.

mod band;
mod cluster;
mod crashes;
mod figures;
mod fixtures;
mod fixtures_v2;
mod fuzzing;
mod literature;
mod live;
mod map;
mod measured;
mod model_file;
mod outputs;
mod real_sites;
mod replacing;
mod reproduction;
mod sites;
mod trials;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const LEARNED: &str = "
[scenario]
preset = 'paper-spacings'
surface = { columns = 8, rows = 4 }
users = { step_m = 10 }
[evaluation]
snr_db = [0, 10]
trials = 100
[training]
samples = 1000
epochs = 6
[[scheme]]
kind = 'improved-pnbt'
network = 'conv1d'
every = 4
[[scheme]]
kind = 'bayes'
";

/// An empty folder to work in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The rows of a CSV file, by column name.
    fn table(&self, name: &str) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    fn numbers(&self, name: &str, column: &str) -> Vec<f64> {
        self.table(name).iter().map(|row| row[column].parse().unwrap()).collect()
    }

    fn listing(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<String> = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        names
    }

    /// The bytes of each file in a folder and below it, by name.
    fn contents(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let mut contents = BTreeMap::new();
        for name in self.listing(folder) {
            let path = format!("{folder}/{name}");
            if self.path(&path).is_dir() {
                contents.extend(self.contents(&path));
            } else {
                contents.insert(name, fs::read(self.path(&path)).unwrap());
            }
        }
        contents
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xlris"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_remove("XLRIS_CACHE");
        // So that every machine is one without a GPU.
        command.env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    /// The standard output and error of a command that must end with `status`.
    fn ends(&self, status: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let out = String::from_utf8(output.stdout).unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "xlris {line}\n{error}");
        (out, error)
    }

    fn ok(&self, line: &str) -> String {
        self.ends(0, line).0
    }

    fn refused(&self, line: &str) -> String {
        self.ends(1, line).1
    }

    fn init(&self, template: &str, name: &str) {
        self.write(name, self.ok(&format!("init {template}")));
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, message: &str) {
        let error = self.refused(line);
        assert!(error.contains(message), "xlris {line}\n{error}");
    }
}

#[cfg(unix)]
impl Desk {
    /// Runs a command after the shell commands `limits`, and expects it to be refused.
    #[track_caller]
    fn assert_refused_under(&self, limits: &str, line: &str, message: &str) {
        let script = format!("{limits}; exec \"$0\" {line}");
        let output = Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_xlris")])
            .current_dir(self.0.path())
            .env_remove("XLRIS_CACHE")
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "xlris {line}\n{error}");
        assert!(error.contains(message), "xlris {line}\n{error}");
    }
}
