//! Reading a program's line as the message that is due.

use num_complex::Complex64;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use xlris_schemes::{Beam, BookId, Probe};

use super::messages::{
    DriverAnswer, Hello, MAX_AMPLITUDE, MAX_DBM, MIN_DBM, ProbeRequest, Reading, Ready, VERSION,
};
use crate::error::{Error, Result};

/// The longest line that a program may send, with its line break.
pub const MAX_LINE_BYTES: usize = 1 << 26;

/// What a scheme asks for with one line.
#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    /// One round of probes.
    Round {
        /// What to measure.
        probes: Vec<Probe>,
        /// The label of each.
        labels: Vec<Value>,
        /// Whether they came as a list, and so are answered with one.
        is_list: bool,
        /// Whether they ask for a reading on each tone.
        wants_tones: bool,
    },
    /// The beam that it found.
    Apply(Probe),
}

/// A line that a program sent, and that is JSON. Each method reads it as the message that is due.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Line(Value);

impl Line {
    /// Takes the bytes of one line.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if bytes.len() > MAX_LINE_BYTES {
            let problem = format!("which is longer than the limit of {MAX_LINE_BYTES} bytes");
            return Err(Error::protocol(&text, &problem));
        }
        serde_json::from_str(&text).map(Self).map_err(|cause| {
            let problem =
                format!("which is not JSON ({cause}): print anything else to standard error");
            Error::protocol(&text, &problem)
        })
    }

    /// Checks a driver's first line.
    pub fn ready(&self) -> Result<()> {
        let ready: Ready = self.message(&self.0, "where it should answer {\"ready\": 1}")?;
        check_reported(ready.error)?;
        if ready.ready != Some(VERSION.into()) {
            return Err(self.refusal("where it should answer {\"ready\": 1}"));
        }
        Ok(())
    }

    /// A driver's reading of the probe `number`.
    pub fn reading(&self, number: u64) -> Result<Reading> {
        let answer: DriverAnswer = self.answer(number)?;
        self.reading_of([answer.re, answer.im, answer.dbm])
    }

    /// A driver's readings of the probe `number`: one on each of the `tones`, or one for all.
    pub fn readings(&self, number: u64, tones: usize) -> Result<Vec<Reading>> {
        if !["re", "im", "dbm"].iter().any(|key| self.0[key].is_array()) {
            return Ok(vec![self.reading(number)?]);
        }
        let answer: DriverAnswer<Vec<f64>> = self.answer(number)?;
        let lists = [&answer.re, &answer.im, &answer.dbm];
        for list in lists.into_iter().flatten() {
            if list.len() != tones {
                return Err(self.refusal(&format!(
                    "which is no reading: it lists {} values, and the study's `tones` is {tones}",
                    list.len()
                )));
            }
        }
        let on_tone = |tone: usize| lists.map(|list| Some(list.as_ref()?[tone]));
        (0..tones).map(|tone| self.reading_of(on_tone(tone))).collect()
    }

    fn answer<T: DeserializeOwned>(&self, number: u64) -> Result<DriverAnswer<T>> {
        let mut answer: DriverAnswer<T> = self.message(&self.0, "which is no reading")?;
        check_reported(answer.error.take())?;
        if answer.probe.as_ref().and_then(Value::as_f64) != Some(number as f64) {
            let problem = format!("which is out of turn: the answer must have \"probe\": {number}");
            return Err(self.refusal(&problem));
        }
        Ok(answer)
    }

    /// From an answer's `re`, `im` and `dbm`.
    fn reading_of(&self, numbers: [Option<f64>; 3]) -> Result<Reading> {
        let reading = match numbers {
            [Some(re), Some(im), _] => Some(Reading::Complex(Complex64::new(re, im))),
            [None, None, Some(dbm)] => Some(Reading::Dbm(dbm)),
            _ => None,
        };
        match reading {
            Some(reading) if reading.is_possible() => Ok(reading),
            _ => Err(self.refusal(&format!(
                "which is no reading: give the numbers `re` and `im`, below {MAX_AMPLITUDE:e}, or \
                 `dbm`, from {MIN_DBM} to {MAX_DBM}"
            ))),
        }
    }

    /// Checks a line that a driver sent when no answer was due.
    pub fn last_words(&self) -> Result<()> {
        let answer: DriverAnswer<Value> = self.message(&self.0, "where it should end")?;
        check_reported(answer.error)?;
        if answer.probe.is_some() {
            return Err(self.refusal("which is out of turn: every probe had its answer"));
        }
        Ok(())
    }

    /// Checks a scheme's first line.
    pub fn hello(&self) -> Result<()> {
        let hello: Hello = self.message(&self.0, "where it should open with {\"hello\": 1}")?;
        if hello.hello != Some(VERSION.into()) {
            return Err(self.refusal("where it should open with {\"hello\": 1}"));
        }
        Ok(())
    }

    /// What a scheme asks for.
    pub fn turn(&self) -> Result<Turn> {
        const NO_TURN: &str = "which is neither a `probe`, a list of them nor an `apply`";
        let is_list = self.0.is_array();
        let values = self.0.as_array().map_or(std::slice::from_ref(&self.0), Vec::as_slice);
        if values.is_empty() {
            return Err(self.refusal(NO_TURN));
        }
        let mut probes = Vec::new();
        let mut labels = Vec::new();
        for value in values {
            let request: ProbeRequest = self.message(value, NO_TURN)?;
            match (request.apply == Some(true), &request.probe) {
                (true, _) if !is_list => return Ok(Turn::Apply(self.probe(&request)?)),
                (false, Some(label)) => labels.push(label.clone()),
                _ => return Err(self.refusal(NO_TURN)),
            }
            probes.push(self.probe(&request)?);
        }
        let asking = values.iter().filter(|request| request["tones"] == true).count();
        if asking > 0 && asking < values.len() {
            return Err(self.refusal(
                "where only some probes ask for `tones`: ask in all of a round, or in none",
            ));
        }
        Ok(Turn::Round { probes, labels, is_list, wants_tones: asking > 0 })
    }

    fn probe(&self, request: &ProbeRequest) -> Result<Probe> {
        if let (None, Some(phases)) = (request.index, &request.phases) {
            let beam = self.beam(phases, request.amplitudes.as_deref())?;
            return Ok(Probe::Beam(match &request.delays_ns {
                Some(delays_ns) => beam.with_delays_ns(delays_ns),
                None => beam,
            }));
        }
        if request.delays_ns.is_some() || request.amplitudes.is_some() {
            return Err(self.refusal(
                "where `delays_ns` and `amplitudes` go only with `phases`, and with no `index`",
            ));
        }
        let far = request.far_index.map(|index| Probe::Word(BookId::Far, index));
        request.index.map(Probe::near).or(far).ok_or_else(|| {
            self.refusal("which has neither a codeword's `index` nor `phases` in radians")
        })
    }

    fn beam(&self, phases: &[f64], amplitudes: Option<&[f64]>) -> Result<Beam> {
        let beam =
            Beam::from_phases(phases).map_err(|cause| self.refusal(&format!("where {cause}")))?;
        let Some(amplitudes) = amplitudes else { return Ok(beam) };
        if amplitudes.len() != phases.len() {
            return Err(self.refusal(&format!(
                "which has {} `amplitudes` for {} `phases`: give one for each element",
                amplitudes.len(),
                phases.len()
            )));
        }
        if let Some(element) = amplitudes.iter().position(|&size| size != 0.0 && size != 1.0) {
            return Err(self.refusal(&format!(
                "where element {element} has the amplitude {}: an element is on or off, so give 1 \
                 or 0. What its states reflect is the study's `state_amplitudes`",
                amplitudes[element]
            )));
        }
        Ok(beam.switching_off(|element| amplitudes[element] == 0.0))
    }

    /// `value`, which is all or part of this line, as a message. A refusal starts with `problem`.
    fn message<T: DeserializeOwned>(&self, value: &Value, problem: &str) -> Result<T> {
        // serde would also take a list, as the fields in their order.
        if !value.is_object() {
            return Err(self.refusal(&format!("{problem}: a message is a JSON object")));
        }
        serde_path_to_error::deserialize(value).map_err(|cause| {
            self.refusal(&format!("{problem}: at `{}`, {}", cause.path(), cause.inner()))
        })
    }

    pub(crate) fn refusal(&self, problem: &str) -> Error {
        Error::protocol(&self.0.to_string(), problem)
    }
}

fn check_reported(error: Option<Value>) -> Result<()> {
    match error {
        Some(error) => Err(Error::Reported(error.to_string())),
        None => Ok(()),
    }
}
