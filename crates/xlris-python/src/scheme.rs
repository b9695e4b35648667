//! A Python function as a scheme.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pythonize::pythonize;
use xlris_base::{Invalid, within};
use xlris_schemes::{Error, Link, MAX_PILOTS, Probe, Result, Scheme, Session};
use xlris_study::{AnyValue, Recipe, Registry};

use crate::bridge::Bridge;
use crate::link::{LinkCall, PyLink, UserMemory};
use crate::probes::Probes;
use crate::site::PySite;

/// The keys that xlris reads of a function's table. One letter away from these, a key is a slip.
const READ_KEYS: [&str; 6] =
    ["budget", "first_budget", "together", "every_steps", "colour", "marker"];

type FunctionKeys = BTreeMap<String, AnyValue>;

/// Makes a kind of `builder`. That takes a case's site, a variant's own keys and whether it serves
/// its users together, and gives the function for them.
pub fn register(kind: &str, builder: Py<PyAny>, bridge: Arc<Bridge>, registry: &mut Registry) {
    let builder = Arc::new(builder);
    registry.register(kind, move |keys: &mut FunctionKeys, context| {
        let mut keys = keys.clone();
        let budget = take_pilots(&mut keys, "budget")?;
        let first_budget = take_pilots(&mut keys, "first_budget")?;
        if first_budget.is_some() && context.motion().is_none() {
            let problem = "is for the first of several steps: add a [motion], or remove it";
            return Err(Invalid::new("first_budget", problem));
        }
        let together = keys.remove("together").map_or(Some(false), |own| own.0.as_bool());
        let together = together.ok_or_else(|| Invalid::new("together", "must be true or false"))?;
        refuse_slips(&keys)?;

        let memory_limit_bytes = context.memory_limit_bytes();
        let builder = builder.clone();
        let bridge = bridge.clone();
        let recipe = Recipe::later(move |build| {
            let site = PySite::of(build.site(), memory_limit_bytes);
            let builder = builder.clone();
            let keys = keys.clone();
            let function =
                bridge.ask(move |py| builder.call1(py, (site, pythonize(py, &keys)?, together)));
            Ok(Function {
                function: Arc::new(function.ok_or_else(|| Error::other("stopped"))?),
                budget,
                first_budget: first_budget.or(budget),
                together,
                bridge: bridge.clone(),
            })
        });
        Ok(recipe.untimed().with_own_metrics())
    });
}

fn take_pilots(keys: &mut FunctionKeys, key: &str) -> std::result::Result<Option<usize>, Invalid> {
    let Some(AnyValue(value)) = keys.remove(key) else { return Ok(None) };
    match value.as_integer().map(usize::try_from) {
        Some(Ok(pilots)) => within(key, pilots, 1..=MAX_PILOTS).map(Some),
        _ => Err(Invalid::new(key, format!("is {value}: give a whole number from 1"))),
    }
}

fn refuse_slips(own_keys: &FunctionKeys) -> std::result::Result<(), Invalid> {
    for key in own_keys.keys() {
        let is_near = |known: &&str| strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 1;
        if let Some(known) = READ_KEYS.into_iter().find(is_near) {
            let problem =
                format!("is nearly `{known}`: write that, or give your own key another name");
            return Err(Invalid::new(key, problem));
        }
    }
    Ok(())
}

struct Function {
    function: Arc<Py<PyAny>>,
    budget: Option<usize>,
    first_budget: Option<usize>,
    /// Whether one call serves all users of a trial.
    together: bool,
    bridge: Arc<Bridge>,
}

impl Function {
    /// Has Python's thread call the function once for these users, and answers its requests.
    fn serve(&self, links: &mut [Link], memories: &[UserMemory]) -> Result<Vec<Probe>> {
        let (sender, requests) = mpsc::channel();
        let mut held = Vec::new();
        for (user, link) in links.iter_mut().enumerate() {
            held.push(PyLink::new(link, user, memories[user].clone(), sender.clone()));
        }
        let function = self.function.clone();
        self.bridge.send(Box::new(move |py| {
            let beams = function.bind(py).call1((held,)).and_then(|answers| {
                let answers: Vec<Probes> = answers.extract()?;
                answers.iter().map(Probes::list).collect::<PyResult<Vec<_>>>()
            });
            let _ = sender.send(LinkCall::Answer(beams.as_ref().ok().map(|beams| beams.concat())));
            beams.map(drop)
        }));

        for request in requests {
            match request {
                LinkCall::Sound { user, probes, on_each_tone, jobs, reply } => {
                    let link = &mut links[user];
                    let readings = self.bridge.nested(jobs, || match on_each_tone {
                        true => link.sound_tones(&probes),
                        false => Ok(vec![link.sound(&probes)?]),
                    });
                    let _ = reply.send(match readings {
                        Ok(readings) => Ok((readings, link.remaining())),
                        Err(cause) => Err(cause.to_string()),
                    });
                }
                LinkCall::Report(user, report) => report(&mut links[user]),
                LinkCall::Answer(Some(beams)) => return Ok(beams),
                LinkCall::Answer(None) => break,
            }
        }
        Err(Error::other("it gave no beam"))
    }
}

impl Scheme for Function {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(self.serve(std::slice::from_mut(link), &[Arc::new(PyOnceLock::new())])?.remove(0))
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        Some(Box::new(Episode { function: self, memories: Vec::new() }))
    }

    fn budget(&self) -> Option<usize> {
        self.budget
    }

    fn first_budget(&self) -> Option<usize> {
        self.first_budget
    }
}

struct Episode<'a> {
    function: &'a Function,
    /// One for each user.
    memories: Vec<UserMemory>,
}

impl Session for Episode<'_> {
    fn align(&mut self, links: &mut [Link]) -> Result<Vec<Probe>> {
        self.memories.resize_with(links.len(), || Arc::new(PyOnceLock::new()));
        let at_once = if self.function.together { links.len() } else { 1 };
        let mut beams = Vec::new();
        for (links, memories) in links.chunks_mut(at_once).zip(self.memories.chunks(at_once)) {
            beams.extend(self.function.serve(links, memories)?);
        }
        Ok(beams)
    }
}
