//! The protocol over TCP, against servers of the tests' own on 127.0.0.1.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use super::{lab, sent};
use crate::Desk;

const ALIGN: &str = "align lab.toml --scheme bayes --out beam.csv";

/// The server's end of a connection.
struct Client(BufReader<TcpStream>);

impl Client {
    fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    fn send(&mut self, message: Value) {
        self.0.get_mut().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn get_ready(&mut self) {
        assert_eq!(self.receive().unwrap()["hello"], 1);
        self.send(json!({"ready": 1}));
    }
}

/// A server that takes one client only, and its address.
fn serve<T: Send + 'static>(
    play: impl FnOnce(Client) -> T + Send + 'static,
) -> (String, JoinHandle<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (address, thread::spawn(move || play(Client(BufReader::new(listener.accept().unwrap().0)))))
}

/// Passes the lines on to the mock surface, and its answers back.
fn serve_mock(desk: &Desk) -> (String, JoinHandle<()>) {
    let mock = desk.path("surface.py");
    serve(move |mut client| {
        let mut command = Command::new("python3");
        command.arg(mock).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut mock = command.spawn().unwrap();
        let mut requests = mock.stdin.take().unwrap();
        let mut answers = BufReader::new(mock.stdout.take().unwrap()).lines();
        while let Some(request) = client.receive() {
            writeln!(requests, "{request}").unwrap();
            if request.get("apply").is_none() {
                client.send(serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap());
            }
        }
        drop(requests);
        assert!(mock.wait().unwrap().success());
    })
}

#[test]
fn align_record_and_calibrate_connect_and_keep_their_log() {
    let desk = lab();
    let calibrate = "calibrate lab.toml --receiver-m -0.42,1.13,0 --out factors.csv";
    for line in [ALIGN, "record lab.toml --out sweeps.csv", calibrate] {
        let (address, server) = serve_mock(&desk);
        desk.ok(&format!("{line} --connect {address}"));
        server.join().unwrap();
    }
    assert_eq!(sent(&desk, "beam.log.jsonl").last().unwrap()["apply"], true);
    assert_eq!(desk.table("sweeps.csv").len(), 1);
    assert_eq!(desk.table("factors.csv").len(), 256);
}

#[test]
fn a_server_that_fails_is_reported_and_no_beam_is_written() {
    let desk = lab();
    let (address, server) = serve(|mut client| {
        client.get_ready();
        while client.receive().is_some() {}
    });
    let line = format!("{ALIGN} --timeout-s 0.3 --connect {address}");
    desk.assert_refused(&line, "timed out after 0.3 s");
    server.join().unwrap();
    desk.assert_refused(&line, &format!("cannot connect to {address}"));

    let (address, _) = serve(|mut client| client.get_ready());
    desk.assert_refused(&format!("{ALIGN} --connect {address}"), "probe 0: the connection closed");
    assert!(!desk.path("beam.csv").exists());

    for wrong in ["5025", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:5025 -- python3"] {
        desk.ends(2, &format!("{ALIGN} --connect {wrong}"));
    }
}

#[test]
fn a_server_that_closes_without_reading_the_beam_has_not_applied_it() {
    use xlris_live::{Driver, DriverConfig, Error, ProgramConfig};
    use xlris_schemes::{Probe, Site};

    let site = Site::of_indices(xlris_geometry::GridShape { x: 8, y: 1 });
    let (address, server) = serve(|mut client| client.get_ready());
    let program = ProgramConfig::connecting(address);
    let driver = Driver::start(&site, &program, DriverConfig::default()).unwrap();
    server.join().unwrap();
    assert!(matches!(driver.apply(&Probe::near(3)), Err(Error::Disconnected)));
}

#[cfg(unix)]
#[test]
fn ctrl_c_closes_the_connection_and_sends_nothing_more() {
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    let desk = lab();
    let (address, server) = serve(|mut client| {
        client.get_ready();
        client.receive().unwrap();
        client
    });
    let line = format!("{ALIGN} --timeout-s 600 --connect {address}");
    let mut xlris = desk.command(&line).stderr(Stdio::null()).spawn().unwrap();
    let mut client = server.join().unwrap();
    kill(Pid::from_raw(xlris.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(xlris.wait().unwrap().code(), Some(130));
    assert_eq!(client.receive(), None);
}

fn switching_study(surface_keys: &str, address: &str) -> String {
    format!(
        "[scenario]
         preset = 'paper-spacings'
         surface = {{ columns = 4, rows = 1 {surface_keys} }}
         users = {{ step_m = 10 }}
         [evaluation]
         snr_db = [0, 10]
         trials = 300
         [[scheme]]
         kind = 'command'
         connect = '{address}'
         budget = [1, 2]"
    )
}

/// Answers every user with all elements off but one. Gives the number of users.
fn serve_scheme(mut client: Client) -> usize {
    client.send(json!({"hello": 1}));
    let mut users = 0;
    while client.receive().is_some() {
        client.send(json!({"apply": true, "phases": [0, 0, 0, 0], "amplitudes": [0, 1, 0, 0]}));
        users += 1;
    }
    users
}

#[test]
fn one_connection_serves_every_thread_and_variant_and_may_switch_elements_off() {
    let desk = Desk::new();
    let (address, server) = serve(serve_scheme);
    desk.write("study.toml", switching_study(", can_switch_off = true", &address));
    desk.ok("run study.toml --threads 2 --out out");
    assert_eq!(server.join().unwrap(), 2 * 2 * 300);
    // One element of four has a sixteenth of their power.
    for focus in desk.numbers("out/results.csv", "focus") {
        assert!((focus - 1.0 / 16.0).abs() < 1e-3, "{focus}");
    }

    let (address, _) = serve(serve_scheme);
    desk.write("study.toml", switching_study("", &address));
    desk.assert_refused("run study.toml --threads 1 --out other", "which this surface cannot do");
    desk.write("study.toml", switching_study("", "5025"));
    desk.assert_refused("describe study.toml", "give HOST:PORT");
}

#[test]
fn only_hardware_that_can_switch_off_is_sent_amplitudes() {
    use xlris_live::{Driver, DriverConfig, ProgramConfig};
    use xlris_schemes::{Beam, Probe, Site};
    use xlris_sim::{Preset, Scenario, ScenarioConfig};

    let applied = |can_switch_off: bool| {
        let mut config = ScenarioConfig::of(Preset::PaperSpacings);
        config.surface.columns = Some(3);
        config.surface.rows = Some(1);
        config.surface.can_switch_off = can_switch_off;
        let site = Site::Geometric(Scenario::new(&config).unwrap().site());
        let (address, server) = serve(|mut client| {
            client.get_ready();
            client.receive().unwrap()
        });
        let beam = Beam::from_phases(&[1.0; 3]).unwrap();
        let probe = Probe::Beam(beam.switching_off(|element| can_switch_off && element == 1));
        let program = ProgramConfig::connecting(address);
        Driver::start(&site, &program, DriverConfig::default()).unwrap().apply(&probe).unwrap();
        server.join().unwrap()
    };
    assert_eq!(applied(true)["amplitudes"], json!([1.0, 0.0, 1.0]));
    assert_eq!(applied(false).get("amplitudes"), None);
}

#[test]
fn a_beam_file_says_which_elements_are_off() {
    let desk = lab();
    let on_or_off = "phase_states_deg = [0, 0]\nstate_amplitudes = [1, 0]";
    desk.write("lab.toml", desk.read("lab.toml").replace("phase_bits = 2", on_or_off));
    let set = "request.get(\"delays_ns\"))";
    let scaled =
        format!("{set}; weights[:] = [w * a for w, a in zip(weights, request['amplitudes'])]");
    desk.write("surface.py", desk.read("surface.py").replace(set, &scaled));
    desk.ok("align lab.toml --scheme sweep --out beam.csv -- python3 surface.py");
    let amplitudes = desk.numbers("beam.csv", "amplitude");
    let states = desk.numbers("beam.csv", "state");
    assert!(amplitudes.contains(&0.0) && amplitudes.contains(&1.0));
    assert!(amplitudes.iter().zip(states).all(|(amplitude, state)| amplitude + state == 1.0));
    desk.ok("align lab.toml --scheme sweep --out beam.csv -- python3 surface.py");
}

/// A MATLAB template that runs in Octave, on a port that the system picks.
struct Octave {
    process: Child,
    address: String,
}

impl Octave {
    fn start(desk: &Desk, role: &str) -> Self {
        desk.init(&format!("matlab-{role}"), &format!("xlris_{role}.m"));
        let mut command = Command::new("octave-cli");
        command.args(["--eval", &format!("xlris_{role}(0)")]).current_dir(desk.path(""));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { process, address: line.trim().strip_prefix("listening on ").unwrap().to_owned() }
    }
}

impl Drop for Octave {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
#[ignore = "needs Octave with Java"]
fn the_matlab_templates_run_in_octave() {
    let desk = lab();
    let driver = Octave::start(&desk, "driver");
    let connect = format!("--timeout-s 60 --connect {}", driver.address);
    desk.ok(&format!("{ALIGN} {connect}"));
    desk.ok(&format!("record lab.toml --out sweeps.csv {connect}"));
    desk.ok(&format!("calibrate lab.toml --receiver-m -0.42,1.13,0 --out factors.csv {connect}"));
    assert!(desk.numbers("factors.csv", "phase_deg").iter().all(|phase| phase.abs() < 20.0));

    let scheme = Octave::start(&desk, "scheme");
    let study = desk.ok("init command").replace("trials = 100", "trials = 30");
    let key = format!("connect = '{}'", scheme.address);
    desk.write("study.toml", study.replace("command = [\"python3\", \"scheme.py\"]", &key));
    desk.ok("run study.toml --out out");
    // The third row is the scheme's at 20 dB.
    assert!(desk.numbers("out/results.csv", "gain")[2] > 0.5);
}
