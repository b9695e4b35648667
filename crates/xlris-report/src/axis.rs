//! An axis's range and ticks.

use std::sync::Arc;

use kuva::render::layout::TickFormat;
use kuva::render::render_utils::{compute_tick_step, generate_ticks_log, generate_ticks_with_step};

/// The share of the data's extent that is left free at each end.
const MARGIN_SHARE: f64 = 0.04;
/// A logarithmic axis whose data span less than this ratio might show no tick.
const NARROW_RATIO: f64 = 3.0;
/// So it is widened by this factor at each end.
const NARROW_WIDENING: f64 = 2.0;
/// Data that differ by less than this share are one value.
const LEAST_SPREAD: f64 = 1e-6;
/// One value has this share of itself free on each side.
const LONE_MARGIN_SHARE: f64 = 0.1;
/// Ticks of these sizes are written without an exponent.
const PLAIN_TICKS: std::ops::Range<f64> = 1e-4..1e6;
/// A smaller tick is a 0 that rounding has moved.
const LEAST_TICK: f64 = 1e-15;
/// kuva's logarithmic axes end here.
const LEAST_ON_LOG: f64 = 1e-10;

/// The extent of the data that an axis can show.
#[derive(Clone, Copy)]
pub(crate) struct DataRange {
    low: f64,
    high: f64,
    pub is_log: bool,
    limits: Option<(f64, f64)>,
    has_only_whole_values: bool,
}

/// The ticks of an axis.
pub(crate) struct Ticks {
    pub values: Vec<f64>,
    /// Their distance, unless they are logarithmic.
    pub step: Option<f64>,
    label: fn(f64) -> String,
}

impl DataRange {
    pub fn over(values: impl Iterator<Item = f64>, is_log: bool) -> Self {
        let mut axis = Self {
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
            is_log,
            limits: None,
            has_only_whole_values: true,
        };
        for value in values {
            if axis.can_show(value) {
                axis.low = axis.low.min(value);
                axis.high = axis.high.max(value);
                axis.has_only_whole_values &= value.fract() == 0.0;
            }
        }
        if axis.low <= axis.high { axis } else { Self { low: 1.0, high: 1.0, ..axis } }
    }

    /// A linear axis with just these ends.
    pub fn between(ends: (f64, f64)) -> Self {
        let axis = Self::over([ends.0, ends.1].into_iter(), false);
        Self { has_only_whole_values: false, ..axis.limited(Some(ends)) }
    }

    /// With the given ends, if it can show them and they differ.
    pub fn limited(self, limits: Option<(f64, f64)>) -> Self {
        let suits = |&(low, high): &(f64, f64)| {
            self.can_show(low) && self.can_show(high) && high - low > LEAST_SPREAD * high.abs()
        };
        match limits.filter(suits) {
            Some(_) => Self { limits, has_only_whole_values: false, ..self },
            None => self,
        }
    }

    /// kuva draws any other value as a plunge.
    pub fn can_show(self, value: f64) -> bool {
        value.is_finite() && (value > LEAST_ON_LOG || !self.is_log)
    }

    /// About `count` of them.
    pub fn ticks(self, count: usize) -> Ticks {
        let (low, high) = self.ends();
        if self.is_log {
            let values = generate_ticks_log(low, high);
            let is_power = |value: &f64| (value.log10() - value.log10().round()).abs() < 1e-9;
            if values.len() > 1 {
                let label = if values.iter().all(is_power) { power_label } else { tick_label };
                return Ticks { values, step: None, label };
            }
        }
        let mut step = compute_tick_step(low, high, count);
        if self.has_only_whole_values && self.high > self.low {
            step = if step == 2.5 { 2.0 } else { step.max(1.0) };
        }
        let values = generate_ticks_with_step(low, high, step);
        Ticks { values, step: Some(step), label: tick_label }
    }

    /// Its limits, or else a range a little wider than the data, and never empty.
    pub fn ends(self) -> (f64, f64) {
        let Self { low, high, is_log, limits, .. } = self;
        if let Some(limits) = limits {
            return limits;
        }
        if is_log {
            let least = if high < NARROW_RATIO * low { NARROW_WIDENING } else { 1.0 };
            let factor = (high / low).powf(MARGIN_SHARE).max(least);
            return (low / factor, high * factor);
        }
        let margin = if high - low > LEAST_SPREAD * high.abs() {
            MARGIN_SHARE * (high - low)
        } else if high == 0.0 {
            1.0
        } else {
            LONE_MARGIN_SHARE * high.abs()
        };
        (low - margin, high + margin)
    }
}

impl Ticks {
    pub fn labels(&self) -> Vec<String> {
        self.values.iter().copied().map(self.label).collect()
    }

    pub fn format(&self) -> TickFormat {
        TickFormat::Custom(Arc::new(self.label))
    }
}

/// As in 10⁻³.
fn power_label(value: f64) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let exponent = (value.log10().round() as i32).to_string();
    let raise = |letter: char| letter.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    format!("10{}", exponent.chars().map(raise).collect::<String>())
}

/// To ten digits, with a true minus sign.
pub(crate) fn tick_label(value: f64) -> String {
    let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value);
    let text = if PLAIN_TICKS.contains(&rounded.abs()) {
        rounded.to_string()
    } else if rounded.abs() < LEAST_TICK {
        "0".to_owned()
    } else {
        format!("{rounded:e}")
    };
    text.replace('-', "−")
}
