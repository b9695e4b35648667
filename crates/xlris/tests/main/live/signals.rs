//! Ctrl-C, SIGTERM and a hang-up.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{PATIENCE, lab, sent, wait_for_file, write_driver};
use crate::Desk;

const ALIGN: &str = "align lab.toml --scheme sweep --out beam.csv --timeout-s 600";
const RECORD: &str = "record lab.toml --out sweeps.csv --timeout-s 600";
/// An answer within a millisecond, so that xlris never has to wait long.
const PROMPTLY: &str = "touch('began'); time.sleep(0.001)";
const STALL: &str = "touch('began'); time.sleep(600)";
/// A driver that ignores SIGTERM, with a child that does too.
const STUBBORN: &str = "signal.signal(signal.SIGTERM, signal.SIG_IGN); \
                        subprocess.Popen(['sleep', '600'])";

fn start(desk: &Desk, mut command: Command) -> Child {
    let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for_file(desk, "began");
    std::fs::remove_file(desk.path("began")).unwrap();
    child
}

fn start_driver(desk: &Desk, line: &str) -> Child {
    start(desk, desk.command(&format!("{line} -- python3 driver.py")))
}

/// The command with SIGHUP's default action, which it would lack if the tests ran under `nohup`.
fn without_nohup(desk: &Desk, xlris: &Command) -> Command {
    let script = "import os, signal, sys; signal.signal(signal.SIGHUP, signal.SIG_DFL); \
                  os.execv(sys.argv[1], sys.argv[1:])";
    started_by(desk, &["python3", "-c", script], xlris)
}

/// The command as the last arguments of a `wrapper`.
fn started_by(desk: &Desk, wrapper: &[&str], xlris: &Command) -> Command {
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(xlris.get_program()).args(xlris.get_args());
    command.current_dir(desk.path(""));
    command
}

fn send(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
}

/// Standard error closes only when the driver and its children have gone too.
fn assert_stops(desk: &Desk, child: Child) -> String {
    let start = Instant::now();
    let output = child.wait_with_output().unwrap();
    assert!(start.elapsed() < PATIENCE, "something was left running");
    assert_eq!(output.status.code(), Some(130), "{output:?}");
    assert!(!desk.path("applied").exists() && !desk.path("beam.csv").exists());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_first_signal_stops_a_fast_driver_and_no_beam_is_applied() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let desk = lab();
        write_driver(&desk, "", PROMPTLY);
        let xlris = desk.command(&format!("{ALIGN} --repeats 100 -- python3 driver.py"));
        let child = start(&desk, without_nohup(&desk, &xlris));
        send(&child, signal);
        assert_stops(&desk, child);
        assert!(sent(&desk, "beam.log.jsonl").len() < 320 * 100 / 2, "{signal}");
    }
}

#[test]
fn the_first_signal_cuts_the_settling_short() {
    for line in [ALIGN, RECORD] {
        let desk = lab();
        write_driver(
            &desk,
            "",
            "print(json.dumps({'probe': 0, 'dbm': 0}), flush=True); \
                                 time.sleep(0.1); touch('began'); continue",
        );
        let child = start_driver(&desk, &format!("{line} --settle-ms 600000"));
        send(&child, Signal::SIGINT);
        assert_stops(&desk, child);
    }
}

#[test]
fn a_stalled_driver_gets_sigterm_and_time_to_switch_off() {
    let desk = lab();
    let handler =
        "signal.signal(signal.SIGTERM, lambda *_: (time.sleep(1.5), touch('off'), exit()))";
    write_driver(&desk, handler, &format!("if probe == 3: {STALL}"));
    let child = start_driver(&desk, RECORD);
    send(&child, Signal::SIGINT);
    let remarks = assert_stops(&desk, child);
    assert!(desk.path("off").exists());
    assert!(remarks.contains("3 readings of the next: add --receiver-unmoved"), "{remarks}");
    assert!(!remarks.contains("the same command"), "{remarks}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_driver_with_a_handler_gets_sigterm_before_its_input_closes() {
    let desk = lab();
    write_driver(&desk, "signal.signal(signal.SIGTERM, lambda *_: touch('off'))", PROMPTLY);
    let child = start_driver(&desk, &format!("{ALIGN} --repeats 100"));
    send(&child, Signal::SIGINT);
    assert_stops(&desk, child);
    assert!(desk.path("off").exists());
}

#[test]
fn a_driver_without_a_handler_finishes_its_clean_up() {
    let desk = lab();
    write_driver(&desk, "atexit.register(lambda: (time.sleep(1.5), touch('off')))", PROMPTLY);
    let child = start_driver(&desk, &format!("{ALIGN} --repeats 100"));
    send(&child, Signal::SIGINT);
    assert_stops(&desk, child);
    assert!(desk.path("off").exists());
}

#[test]
fn a_stubborn_driver_and_its_child_are_killed_after_the_time_out() {
    let desk = lab();
    write_driver(&desk, STUBBORN, STALL);
    let child = start_driver(&desk, &ALIGN.replace("600", "2"));
    send(&child, Signal::SIGTERM);
    assert_stops(&desk, child);
}

#[test]
fn a_second_signal_kills_them_at_once() {
    let desk = lab();
    write_driver(&desk, STUBBORN, STALL);
    let mut child = start_driver(&desk, ALIGN);
    // Two signals in quick succession count as one.
    super::wait_until("xlris has ended", || {
        send(&child, Signal::SIGINT);
        std::thread::sleep(Duration::from_millis(200));
        child.try_wait().unwrap().is_some()
    });
    assert_stops(&desk, child);
}

#[test]
fn a_hang_up_does_not_stop_a_command_under_nohup() {
    let desk = Desk::new();
    let wait = "while not os.path.exists('go'): touch('began'); time.sleep(0.01)";
    write_driver(&desk, "", wait);
    let xlris = desk.command("record --codewords 50 --out sweeps.csv -- python3 driver.py");
    let child = start(&desk, started_by(&desk, &["nohup"], &xlris));
    send(&child, Signal::SIGHUP);
    desk.write("go", "");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(desk.table("sweeps.csv").len(), 1);
}
