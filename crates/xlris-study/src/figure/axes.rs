//! What a figure's `x` and `y` name, and why they may not.

use itertools::Itertools;
use xlris_base::{Invalid, within};

use super::bins::{Across, Binning, Coordinate};
use super::config::FigureConfig;
use super::map::{MapFigure, SUM_RATE_HAS_NO_PLACE, TrackMap, no_motion, no_positions};
use crate::learner::{EPOCH_COLUMNS, EpochValue};
use crate::metric::Quantity;
use crate::parameters::KeyNames;
use crate::suggestion::suggestion;
use crate::{Case, Metric};

const EPOCH: &str = "epoch";
const FREQUENCY: &str = "frequency_ghz";
const TIME: &str = "time_s";
const STEP: &str = "step";
const CDF: &str = "cdf";
/// With the default trials, each has about 200 users.
const DEFAULT_BINS: usize = 10;
const MAX_BINS: usize = 100;
const DEFAULT_TIME_BINS: usize = 250;
const MAX_TIME_BINS: usize = 2000;

/// By what x is.
#[derive(Clone, Debug)]
pub(super) enum Axes {
    Key { path: String, y: Quantity },
    Metric { x: Quantity, y: Quantity },
    Binned(Binning),
    Cdf(Quantity),
    Map(MapFigure),
    Track(TrackMap),
    Epoch { y: EpochValue },
}

impl Axes {
    pub fn new(config: &FigureConfig, cases: &[Case], names: &KeyNames) -> Result<Self, Invalid> {
        let coordinate = Coordinate::ALL.into_iter().find(|own| own.name() == config.x);
        let is_time = config.x == TIME || config.x == STEP;
        if coordinate.is_none() && !is_time && config.bins.is_some() {
            let problem = "divides the users by where they are: remove it, or give \
                           x = \"user_range_m\", \"user_distance_m\" or \"user_angle_deg\"";
            return Err(Invalid::new("bins", problem));
        }
        let is_trained = cases.iter().any(|case| case.all_jobs().next().is_some());
        if is_trained && config.x == EPOCH {
            return match EPOCH_COLUMNS.iter().find(|(name, _)| *name == config.y) {
                Some(&(_, y)) => Ok(Self::Epoch { y }),
                None => Err(undrawable("y", &config.y, &EPOCH_COLUMNS.map(|(name, _)| name))),
            };
        }
        let mut choices = Vec::new();
        for metric in Metric::ALL {
            if cases.iter().any(|case| metric.is_measured_under(&case.conditions)) {
                choices.push(metric.name());
            }
        }
        let is_other =
            is_time || coordinate.is_some() || [CDF, EPOCH, FREQUENCY].contains(&&*config.x);
        let x = if is_other { None } else { quantity("x", &config.x, cases)? };
        if config.y == CDF {
            return x.map(Self::Cdf).ok_or_else(|| undrawable("x", &config.x, &choices));
        }
        let y_choices = [&choices[..], &[CDF]].concat();
        let y = quantity("y", &config.y, cases)?;
        let y = y.ok_or_else(|| undrawable("y", &config.y, &y_choices));
        let is_key = |x: &Quantity| matches!(x, Quantity::Own(x) if !names.meanings(x).is_empty());
        if let Some(x) = x.filter(|x| !is_key(x)) {
            return Ok(Self::Metric { x, y: y? });
        }
        if is_time {
            return Ok(Self::Binned(time_binning(y?, config, cases)?));
        }
        if let Some(coordinate) = coordinate {
            return Ok(Self::Binned(binning(coordinate, y?, config, cases)?));
        }
        let most_tones = cases.iter().map(|case| case.sizes.tones).max().unwrap_or(1);
        if config.x == FREQUENCY {
            return Ok(Self::Binned(tone_binning(most_tones, y?)?));
        }
        if most_tones > 1 {
            choices.push(FREQUENCY);
        }
        if cases.iter().any(|case| case.conditions.motion().is_some()) {
            choices.extend([TIME, STEP]);
        }
        if is_trained {
            choices.push(EPOCH);
        }
        if cases.iter().all(|case| case.has_positions) {
            choices.extend(Coordinate::ALL.map(Coordinate::name));
        }
        let path = path_named(&config.x, "x", names, |path| names.is_numeric(path), &choices)?;
        Ok(Self::Key { path, y: y? })
    }
}

/// The metric that a figure's `key` names. Where a scheme records its own, any name may be one.
fn quantity(key: &str, name: &str, cases: &[Case]) -> Result<Option<Quantity>, Invalid> {
    let Some(metric) = Metric::named(name) else {
        return Ok(cases.iter().any(Case::has_own_metrics).then(|| Quantity::Own(name.to_owned())));
    };
    if cases.iter().any(|case| metric.is_measured_under(&case.conditions)) {
        return Ok(Some(Quantity::Metric(metric)));
    }
    let lack = metric.lack(&cases[0].conditions).unwrap_or_default();
    Err(Invalid::new(key, format!("names {name:?}, which this study cannot draw: {lack}")))
}

fn binning(
    coordinate: Coordinate,
    quantity: Quantity,
    config: &FigureConfig,
    cases: &[Case],
) -> Result<Binning, Invalid> {
    if !cases.iter().all(|case| case.has_positions) {
        return Err(no_positions("x", &config.x));
    }
    if quantity == Quantity::Metric(Metric::SumRate) {
        return Err(Invalid::new("y", SUM_RATE_HAS_NO_PLACE));
    }
    let is_log = config.log_x.unwrap_or(false);
    if is_log && coordinate == Coordinate::Angle {
        return Err(Invalid::new("log_x", "cannot show angles of 0 or below: remove it"));
    }
    let count = within("bins", config.bins.unwrap_or(DEFAULT_BINS), 1..=MAX_BINS)?;
    Ok(Binning { across: Across::Users { coordinate, is_log }, count, quantity })
}

fn time_binning(
    quantity: Quantity,
    config: &FigureConfig,
    cases: &[Case],
) -> Result<Binning, Invalid> {
    if cases.iter().all(|case| case.conditions.motion().is_none()) {
        return Err(no_motion("x", &config.x));
    }
    if let Some(trial) = config.trial {
        let trials = cases.iter().map(|case| case.conditions.trials()).min().unwrap_or(1);
        within("trial", trial, 0..=trials - 1)?;
    }
    let count = within("bins", config.bins.unwrap_or(DEFAULT_TIME_BINS), 1..=MAX_TIME_BINS)?;
    let across = Across::Time { is_in_seconds: config.x == TIME, trial: config.trial };
    Ok(Binning { across, count, quantity })
}

fn tone_binning(count: usize, quantity: Quantity) -> Result<Binning, Invalid> {
    if count == 1 {
        let problem = format!(
            "names {FREQUENCY:?}, and this study has no band: give [scenario] `tones` and `bandwidth_ghz`"
        );
        return Err(Invalid::new("x", problem));
    }
    if quantity == Quantity::Metric(Metric::SumRate) {
        let problem = "names \"sum_rate\", which belongs to a whole trial, and a tone's scores are each \
                       user's: take \"effective_rate\"";
        return Err(Invalid::new("y", problem));
    }
    if quantity == Quantity::Metric(Metric::NmseDb) {
        let problem = "names \"nmse_db\", which is taken over all tones together: give another `x`";
        return Err(Invalid::new("y", problem));
    }
    Ok(Binning { across: Across::Tones, count, quantity })
}

/// The path that `given`, the value of a figure's `key`, stands for. It might have named `others`.
pub(super) fn path_named(
    given: &str,
    key: &str,
    names: &KeyNames,
    suits: impl Fn(&str) -> bool,
    others: &[&str],
) -> Result<String, Invalid> {
    let mut meanings = names.meanings(given);
    meanings.retain(|path| suits(path));
    match meanings[..] {
        [path] => Ok(path.to_owned()),
        [] => {
            let suitable = names.paths().filter(|path| suits(path));
            let mut choices: Vec<&str> = suitable.map(|path| names.short(path)).sorted().collect();
            choices.extend(others);
            Err(undrawable(key, given, &choices))
        }
        _ => {
            let problem = format!("names {given:?}, which several tables have: say ");
            Err(Invalid::new(key, problem + &meanings.join(" or ")))
        }
    }
}

fn undrawable(key: &str, given: &str, choices: &[&str]) -> Invalid {
    let advice = suggestion(given, choices);
    Invalid::new(key, format!("names {given:?}, which this study cannot draw there: {advice}"))
}
