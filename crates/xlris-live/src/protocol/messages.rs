//! What each message holds.

use num_complex::{Complex32, Complex64};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use xlris_schemes::{BookId, Probe, ReadingKind, Site};

/// The value of `hello` and of `ready`.
pub const VERSION: u32 = 1;

/// Readings stay below these two, so that their powers fit an `f32`.
pub(super) const MAX_AMPLITUDE: f64 = 1e15;
pub(super) const MAX_DBM: f64 = 150.0;
/// Far below any receiver's noise, and above the markers that instruments give for no reading.
pub(super) const MIN_DBM: f64 = -1000.0;

/// A scheme's first message.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hello {
    pub hello: Option<f64>,
}

/// A driver's first message, or why it is not ready.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ready {
    pub ready: Option<f64>,
    pub error: Option<Value>,
}

/// A driver's answer to a probe. Each number is a `T`: one value, or a list with one for each tone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DriverAnswer<T = f64> {
    pub probe: Option<Value>,
    pub re: Option<T>,
    pub im: Option<T>,
    pub dbm: Option<T>,
    pub error: Option<Value>,
}

/// A setting of the surface: to measure, with `probe`, or to keep, with `apply`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProbeRequest {
    /// A label, which the answer repeats. xlris counts from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<Value>,
    /// Whether this is the beam that was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub apply: Option<bool>,
    /// A codeword of the near codebook.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub index: Option<u32>,
    /// A codeword of the far codebook.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub far_index: Option<u32>,
    /// Each element's phase in radians, in element order unless the site has another wiring.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phases: Option<Vec<f64>>,
    /// The same phases as the numbers of the hardware's states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<Vec<u32>>,
    /// 0 for each element that is switched off, and else 1. Only hardware that can do so gets them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amplitudes: Option<Vec<f64>>,
    /// Each element's true time delay in nanoseconds. Only hardware that has them gets them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delays_ns: Option<Vec<f64>>,
    /// Whether a scheme wants a reading on each tone, in place of their mean power.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tones: Option<bool>,
    /// The sweep of a recording that the probe belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<usize>,
}

/// What the answer to a probe holds: `re` and `im`, or `dbm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// Amplitude and phase.
    Complex(Complex64),
    /// Power alone.
    Dbm(f64),
}

/// The first message to a driver, which is told the surface's size or else the number of codewords.
pub(crate) fn hello(site: &Site) -> Value {
    let Some(geometry) = site.geometry() else {
        return json!({ "hello": VERSION, "codewords": site.shape().points() });
    };
    let array = geometry.layout().array();
    let mut hello = json!({ "hello": VERSION, "columns": array.columns(), "rows": array.rows() });
    if geometry.band().is_wide() {
        hello["carrier_hz"] = geometry.band().carrier_hz().into();
        hello["frequencies_hz"] = geometry.band().frequencies_hz().collect();
    }
    hello
}

/// What a scheme is told before each user. What is unknown is sent as `null`.
pub(crate) fn briefing(site: &Site, budget: Option<usize>, seed: u32, scenario: &Value) -> Value {
    let array = site.geometry().map(|geometry| geometry.layout().array());
    let has_codebook = site.codewords(BookId::Near).is_ok();
    let mut briefing = json!({
        "ready": VERSION,
        "columns": array.map(|array| array.columns()),
        "rows": array.map(|array| array.rows()),
        "grid": if has_codebook { [site.shape().y, site.shape().x] } else { [0, 0] },
        "budget": budget,
        "seed": seed,
        "scenario": scenario,
    });
    if let Some(geometry) = site.geometry().filter(|geometry| geometry.band().is_wide()) {
        briefing["frequencies_hz"] = geometry.band().frequencies_hz().collect();
    }
    briefing
}

/// The answer to the probe `label`: its one reading, or `as_lists` those on each tone.
pub(crate) fn answer(label: Value, readings: &[Reading], as_lists: bool) -> Value {
    let field = |part: fn(&Reading) -> f64| -> Value {
        if as_lists { readings.iter().map(part).collect() } else { part(&readings[0]).into() }
    };
    let mut answer = json!({ "probe": label });
    if readings[0].kind() == ReadingKind::Power {
        answer["dbm"] = field(Reading::dbm);
    } else {
        answer["re"] = field(|reading| reading.amplitude().re);
        answer["im"] = field(|reading| reading.amplitude().im);
    }
    answer
}

impl ProbeRequest {
    /// `probe` in each form that is known of it, so that a driver can take the one that suits it.
    pub fn setting(site: &Site, probe: &Probe) -> Self {
        let mut request = Self::default();
        match probe {
            Probe::Word(BookId::Near, index) => request.index = Some(*index),
            Probe::Word(BookId::Far, index) => request.far_index = Some(*index),
            Probe::Beam(_) => {}
        }
        if let Some(geometry) = site.geometry() {
            let beam = geometry.wired(probe);
            request.phases = Some(beam.phases());
            request.states = geometry.alphabet().states(&beam);
            if geometry.alphabet().can_switch_off() {
                let amplitude = |weight: &Complex32| f64::from(*weight != Complex32::ZERO);
                request.amplitudes = Some(beam.weights().iter().map(amplitude).collect());
            }
            request.delays_ns = geometry.delays_ns(&beam);
        }
        request
    }
}

impl Reading {
    /// Whether it has a phase.
    pub fn kind(self) -> ReadingKind {
        match self {
            Self::Complex(_) => ReadingKind::Complex,
            Self::Dbm(_) => ReadingKind::Power,
        }
    }

    /// Whether a receiver can have read it. NaN, and an instrument's marker for no reading, cannot.
    pub fn is_possible(self) -> bool {
        match self {
            Self::Complex(value) => value.norm() < MAX_AMPLITUDE,
            Self::Dbm(dbm) => (MIN_DBM..=MAX_DBM).contains(&dbm),
        }
    }

    /// y, or for a power |y| = 10^(dBm / 20), in √mW.
    pub fn amplitude(self) -> Complex64 {
        match self {
            Self::Complex(value) => value,
            Self::Dbm(dbm) => 10f64.powf(dbm / 20.0).into(),
        }
    }

    fn dbm(&self) -> f64 {
        match *self {
            Self::Complex(value) => 10.0 * value.norm_sqr().log10(),
            Self::Dbm(dbm) => dbm,
        }
    }
}

/// A whole number, also from a language that writes 7 as `7.0`.
fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let Some(number) = Option::<f64>::deserialize(deserializer)? else { return Ok(None) };
    let whole = number as u32;
    if f64::from(whole) != number {
        return Err(D::Error::custom(format!("expected a whole number from 0 to {}", u32::MAX)));
    }
    Ok(Some(whole))
}
