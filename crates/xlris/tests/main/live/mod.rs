//! `align` and `record` against the mock surface, and against drivers that misbehave.

mod align;
mod calibrate;
mod connect;
mod record;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod terminal;
mod track;
mod verdict;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Desk;

/// Far beyond anything that a test waits for, and far below the drivers' stalls of 600 s.
const PATIENCE: Duration = Duration::from_secs(60);

/// A desk with the template's study and the mock surface.
fn lab() -> Desk {
    let desk = Desk::new();
    desk.init("hardware", "lab.toml");
    desk.init("mock-surface", "surface.py");
    desk
}

/// Writes `driver.py`, which runs a line of Python first, and another before each answer.
fn write_driver(desk: &Desk, first: &str, before_answer: &str) {
    let script = format!(
        "import atexit, json, os, signal, subprocess, sys, time
def touch(name): open(name, 'w').close()
{first}
input()
print('{{\"ready\": 1}}', flush=True)
for request in map(json.loads, sys.stdin):
    if 'apply' in request: touch('applied'); continue
    probe = request['probe']
    index = request.get('index', 0)
    dbm = -60 - index % 7 - 30 * (index >= 7)
    {before_answer}
    print(json.dumps({{'probe': probe, 'dbm': dbm}}), flush=True)"
    );
    desk.write("driver.py", script);
}

/// The power of the beam that the mock was left with.
fn applied_dbm(desk: &Desk, options: &str, place: &str) -> f64 {
    let line = format!("align {options} --out beam.csv -- python3 surface.py {place}");
    let (_, said) = desk.ends(0, &line);
    let (_, rest) = said.split_once("the beam gives ").unwrap();
    rest.split(' ').next().unwrap().parse().unwrap()
}

/// The messages of a log that went to the driver.
fn sent(desk: &Desk, log: &str) -> Vec<Value> {
    let entries = desk.read(log);
    let entries = entries.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries.filter_map(|entry| entry.get("sent").cloned()).collect()
}

fn wait_until(what: &str, mut is_true: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_true() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn wait_for_file(desk: &Desk, name: &str) {
    wait_until(&format!("{name} exists"), || desk.path(name).exists());
}
