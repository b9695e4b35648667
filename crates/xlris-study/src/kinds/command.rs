//! `kind = "command"`: a scheme in another program.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_live::{ExternalScheme, ProgramConfig, check_address};
use xlris_schemes::MAX_PILOTS;

use crate::{Context, Recipe, Registry};

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
struct CommandConfig {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    command: Vec<String>,
    connect: Option<String>,
    budget: Option<usize>,
    timeout_s: f64,
}

impl Default for CommandConfig {
    fn default() -> Self {
        Self { command: Vec::new(), connect: None, budget: None, timeout_s: 60.0 }
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register_for_any_grid("command", command);
}

fn command(config: &mut CommandConfig, context: &Context) -> Result<Recipe, Invalid> {
    let mut program = match (&config.connect, config.command.is_empty()) {
        (None, _) => program_to_start(&config.command, context)?,
        (Some(address), true) => {
            check_address(address)?;
            ProgramConfig::connecting(address)
        }
        (Some(_), false) => {
            return Err(Invalid::new("connect", "and `command` both name the scheme: keep one"));
        }
    };
    let budget = config.budget;
    if let Some(budget) = budget {
        within("budget", budget, 1..=MAX_PILOTS)?;
    }
    program.timeout = Duration::from_secs_f64(within("timeout_s", config.timeout_s, 0.01..=1e6)?);
    let scenario = context.scenario().cloned();
    let recipe = Recipe::later(move |build| {
        let observer = build.observer();
        let mut program = program.clone();
        program.is_stopped = Arc::new(move || observer.is_stopped());
        Ok(ExternalScheme::new(program, budget, &scenario))
    });
    Ok(recipe.untimed())
}

fn program_to_start(command: &[String], context: &Context) -> Result<ProgramConfig, Invalid> {
    let Some(name) = command.first() else {
        return Err(Invalid::new(
            "command",
            "is missing: give the program and its arguments, as in \
             command = [\"python3\", \"scheme.py\"], or a server, as in \
             connect = \"127.0.0.1:5025\"",
        ));
    };
    let mut program = ProgramConfig::new(command);
    let directory = context.input(".");
    for word in command {
        if directory.join(word).is_file() {
            context.input(word);
        }
    }
    // Systems differ on whether a program's path counts from our folder or from its own.
    if name.contains(std::path::is_separator) {
        program.command[0] = OsString::from(directory.join(name));
    }
    program.directory = Some(directory);
    Ok(program)
}
