//! Why a beam is not trusted.

use std::fmt;

/// The likely cause of a bad alignment. It prints as a sentence that says what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The readings are noise.
    NoSignal,
    /// The readings are the same for every beam.
    Frozen,
    /// Each reading belongs to the probe before.
    LateMeter,
    /// Powers in mW came as dBm.
    Milliwatts,
    /// The panel is wired otherwise. These lines of `[scenario.surface]` correct it.
    Wiring(Vec<&'static str>),
    /// The beam stands out, and its level keeps jumping.
    Unsteady,
    /// There is a signal, and the scheme found no focus.
    NoFocus,
    /// The checks ran out in doubt, or show no cause.
    Inconclusive,
}

impl Cause {
    /// A fixed name, for scripts.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NoSignal => "no-signal",
            Self::Frozen => "frozen",
            Self::LateMeter => "late-meter",
            Self::Milliwatts => "milliwatts",
            Self::Wiring(_) => "wiring",
            Self::Unsteady => "unsteady",
            Self::NoFocus => "no-focus",
            Self::Inconclusive => "inconclusive",
        }
    }

    /// The lines of `[scenario.surface]` that correct it, if any do.
    pub fn keys(&self) -> &[&'static str] {
        match self {
            Self::Wiring(keys) => keys,
            _ => &[],
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NoSignal => {
                "no signal, since the readings look like noise. Check that the transmitter is on \
                 and the receiver tuned. If they are, raise --repeats or the budget, and check the \
                 study's geometry."
            }
            Self::Frozen => {
                "the panel does not switch, since every beam reads alike. Check its power and its \
                 controller, that the meter is not stuck at its floor or its limit, and that no \
                 direct path drowns the panel."
            }
            Self::LateMeter => {
                "the meter answers one probe late. Add --discard 1, or have the driver wait for a \
                 fresh reading."
            }
            Self::Milliwatts => {
                "the driver sends mW as `dbm`, since every reading is at or just above 0 dBm. Send \
                 10·log10 of the power in mW."
            }
            Self::Wiring(keys) => {
                let keys = keys.join("` and `");
                return write!(
                    f,
                    "the readings fit another wiring of the panel better. Set `{keys}` in \
                     [scenario.surface]."
                );
            }
            Self::Unsteady => {
                "the beam's level keeps jumping. Keep the receiver and the room still, or add \
                 --settle-ms, --discard or --repeats."
            }
            Self::NoFocus => {
                "there is a signal, but the scheme found no focus. Check the wiring keys, the \
                 pitches, the transmitter's place and the users' region; raise the budget; or \
                 run `xlris calibrate`."
            }
            Self::Inconclusive => {
                "the checks neither show a good beam nor a fault. Raise --max-checks, or add \
                 --repeats if the readings are noisy."
            }
        })
    }
}
