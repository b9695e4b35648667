//! What each message holds.

use num_complex::{Complex32, Complex64};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use xlris_schemes::{BookId, Probe, ReadingKind, Site};

/// The value of `hello` and of `ready`.
pub const VERSION: u32 = 1;

/// Readings stay below these two, so that their powers fit an `f32`.
pub(super) const MAX_AMPLITUDE: f64 = 1e15;
pub(super) const MAX_DBM: f64 = 150.0;
/// Far below any receiver's noise, and above the markers that instruments give for no reading.
pub(super) const MIN_DBM: f64 = -1000.0;

/// The first message. A driver is told the surface's size, or else the number of codewords.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Hello {
    /// [`VERSION`].
    #[serde(deserialize_with = "whole")]
    pub hello: Option<u32>,
    /// Elements along x.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<usize>,
    /// Elements along z.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<usize>,
    /// The size of the controller's own codebook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub codewords: Option<usize>,
    /// Over a band: the carrier, at which the phases hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carrier_hz: Option<f64>,
    /// Over a band: the tones to read, from the lowest up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequencies_hz: Option<Vec<f64>>,
}

/// A driver's answer to [`Hello`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ready {
    /// [`VERSION`].
    #[serde(deserialize_with = "whole")]
    pub ready: Option<u32>,
    /// Why it is not ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Value>,
}

/// What a scheme is told before each user. What is unknown is sent as `null`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Briefing<'a> {
    /// [`VERSION`].
    pub ready: u32,
    /// Elements along x.
    pub columns: Option<usize>,
    /// Elements along z.
    pub rows: Option<usize>,
    /// The near codebook's indices as a matrix, last axis fastest.
    pub grid: [usize; 2],
    /// The most pilots that it may spend.
    pub budget: Option<usize>,
    /// The tones, from the lowest up. Only a band has the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequencies_hz: Option<Vec<f64>>,
    /// For its random numbers.
    pub seed: u32,
    /// The study's `[scenario]`.
    pub scenario: &'a Value,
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

/// The answer to a probe: `re` and `im`, or `dbm`, or `error`.
///
/// Each number is a `T`: one value, or a list with one for each tone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Answer<T = f64> {
    /// The request's label.
    pub probe: Option<Value>,
    /// The reading's real part, in any linear unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub re: Option<T>,
    /// Its imaginary part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub im: Option<T>,
    /// Its power.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dbm: Option<T>,
    /// Why there is no reading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Value>,
}

/// What an [`Answer`] holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// Amplitude and phase.
    Complex(Complex64),
    /// Power alone.
    Dbm(f64),
}

impl Hello {
    pub(crate) fn of(site: &Site) -> Self {
        let mut hello = Self { hello: Some(VERSION), ..Self::default() };
        if let Some(geometry) = site.geometry() {
            hello.columns = Some(geometry.layout().array().columns());
            hello.rows = Some(geometry.layout().array().rows());
            hello.frequencies_hz = frequencies_hz(site);
            if hello.frequencies_hz.is_some() {
                hello.carrier_hz = Some(geometry.band().carrier_hz());
            }
        } else {
            hello.codewords = Some(site.shape().points());
        }
        hello
    }
}

/// The tones of a site that has more than one.
pub(crate) fn frequencies_hz(site: &Site) -> Option<Vec<f64>> {
    let band = site.geometry()?.band();
    if band.is_wide() { Some(band.frequencies_hz().collect()) } else { None }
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

impl Answer {
    pub(crate) fn new(label: Value, reading: Reading) -> Self {
        let answer = Self { probe: Some(label), ..Self::default() };
        match reading {
            Reading::Complex(value) => Self { re: Some(value.re), im: Some(value.im), ..answer },
            Reading::Dbm(dbm) => Self { dbm: Some(dbm), ..answer },
        }
    }
}

impl Answer<Vec<f64>> {
    pub(crate) fn of_tones(label: Value, tones: impl Iterator<Item = Reading>) -> Self {
        let mut answer = Self { probe: Some(label), ..Self::default() };
        for reading in tones {
            match reading {
                Reading::Complex(value) => {
                    answer.re.get_or_insert_default().push(value.re);
                    answer.im.get_or_insert_default().push(value.im);
                }
                Reading::Dbm(dbm) => answer.dbm.get_or_insert_default().push(dbm),
            }
        }
        answer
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
