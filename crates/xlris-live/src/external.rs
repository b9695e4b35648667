//! A scheme in another program, for which we play the surface.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rand::Rng;
use serde::Serialize;
use serde_json::{Value, json};
use xlris_base::widen;
use xlris_schemes::{Link, Probe, Readings, Scheme};

use crate::error::{Error, Result};
use crate::peer::{MOMENT, Peer};
use crate::program::ProgramConfig;
use crate::protocol::{Line, Reading, Turn, answer, briefing};

/// JSON has no −∞, so a power of 0 is sent as −400 dBm.
const MIN_POWER: f64 = 1e-40;

/// The peers that wait for the next user.
type Idle = Mutex<Vec<Peer>>;

/// A server may take only one client at a time, so all schemes at an address share a connection.
static SERVERS: Mutex<BTreeMap<String, Weak<Idle>>> = Mutex::new(BTreeMap::new());

/// A scheme in another program. One copy of the program runs for each thread that uses it, and a
/// server gets one user after another.
pub struct ExternalScheme {
    program: ProgramConfig,
    budget: Option<usize>,
    scenario: Value,
    idle: Arc<Idle>,
}

impl ExternalScheme {
    /// The program is started when it is first needed, and is told `budget` and `scenario`.
    pub fn new(program: ProgramConfig, budget: Option<usize>, scenario: &impl Serialize) -> Self {
        let idle = program.connect.as_deref().map(server_at).unwrap_or_default();
        Self { program, budget, scenario: json!(scenario), idle }
    }

    /// A peer that has been told of this user, and the line of its first turn.
    fn brief(&self, waiting: Option<Peer>, link: &mut Link) -> Result<(Peer, Line)> {
        let seed = link.rng().next_u32();
        let briefing = briefing(link.site(), self.budget, seed, &self.scenario);
        if let Some(mut peer) = waiting {
            // Another scheme may have opened a server's connection.
            peer.config = self.program.clone();
            match exchange(&mut peer, &briefing) {
                // It may serve one user and end.
                Err(Error::Ended(Some(status))) if status.success() => {}
                Err(Error::Disconnected) => {}
                line => return Ok((peer, line?)),
            }
        }
        // A scheme has no RF to switch off, so it gets only a moment to end.
        let mut peer = Peer::start(&self.program, MOMENT)?;
        peer.receive()?.hello()?;
        let line = exchange(&mut peer, &briefing)?;
        Ok((peer, line))
    }
}

impl Scheme for ExternalScheme {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        let mut idle = lock(&self.idle);
        let waiting = idle.pop();
        // Other threads wait for a server, and start their own copies of a program.
        let held = self.program.connect.is_some().then_some(idle);
        let (mut peer, mut line) = self.brief(waiting, link)?;
        loop {
            match line.turn()? {
                Turn::Apply(beam) => {
                    held.unwrap_or_else(|| lock(&self.idle)).push(peer);
                    return Ok(beam);
                }
                Turn::Round { probes, labels, is_list, wants_tones } => {
                    let mut answers = answers(link, &probes, labels, wants_tones)?;
                    let reply = if is_list { answers.into() } else { answers.remove(0) };
                    line = exchange(&mut peer, &reply)?;
                }
            }
        }
    }

    fn budget(&self) -> Option<usize> {
        self.budget
    }
}

fn server_at(address: &str) -> Arc<Idle> {
    let mut servers = lock(&SERVERS);
    let server = servers.get(address).and_then(Weak::upgrade).unwrap_or_default();
    servers.insert(address.to_owned(), Arc::downgrade(&server));
    server
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn exchange(peer: &mut Peer, message: &Value) -> Result<Line> {
    peer.send(message)?;
    peer.receive()
}

/// Sounds one round.
fn answers(
    link: &mut Link,
    probes: &[Probe],
    labels: Vec<Value>,
    wants_tones: bool,
) -> xlris_schemes::Result<Vec<Value>> {
    let round =
        if wants_tones { link.sound_tones(probes)? } else { link.sound(probes)?.by_probe(1) };
    let in_dbm = |&power: &f32| Reading::Dbm(10.0 * f64::from(power).max(MIN_POWER).log10());
    let mut answers = Vec::new();
    for (label, readings) in labels.into_iter().zip(round) {
        let readings: Vec<Reading> = match readings {
            Readings::Complex(values) => {
                values.iter().map(|&y| Reading::Complex(widen(y))).collect()
            }
            Readings::Power(powers) => powers.iter().map(in_dbm).collect(),
        };
        answers.push(answer(label, &readings, wants_tones));
    }
    Ok(answers)
}
