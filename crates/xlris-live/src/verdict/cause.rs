//! Why a beam is not trusted.

/// The likely cause of a bad alignment. It prints as a sentence that says what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The readings are noise.
    #[error(
        "no signal, since the readings look like noise. Check that the transmitter is on \
         and the receiver tuned. If they are, raise --repeats or the budget, and check the \
         study's geometry."
    )]
    NoSignal,
    /// The readings are the same for every beam.
    #[error(
        "the panel does not switch, since every beam reads alike. Check its power and its \
         controller, that the meter is not stuck at its floor or its limit, and that no \
         direct path drowns the panel."
    )]
    Frozen,
    /// Each reading belongs to the probe before.
    #[error(
        "the meter answers one probe late. Add --discard 1, or have the driver wait for a \
         fresh reading."
    )]
    LateMeter,
    /// Powers in mW came as dBm.
    #[error(
        "the driver sends mW as `dbm`, since every reading is at or just above 0 dBm. Send \
         10·log10 of the power in mW."
    )]
    Milliwatts,
    /// The panel is wired otherwise. These lines of `[scenario.surface]` correct it.
    #[error(
        "the readings fit another wiring of the panel better. Set `{}` in [scenario.surface].",
        .0.join("` and `")
    )]
    Wiring(Vec<&'static str>),
    /// The beam stands out, and its level keeps jumping.
    #[error(
        "the beam's level keeps jumping. Keep the receiver and the room still, or add \
         --settle-ms, --discard or --repeats."
    )]
    Unsteady,
    /// There is a signal, and the scheme found no focus.
    #[error(
        "there is a signal, but the scheme found no focus. Check the wiring keys, the \
         pitches, the transmitter's place and the users' region; raise the budget; or \
         run `xlris calibrate`."
    )]
    NoFocus,
    /// The checks ran out in doubt, or show no cause.
    #[error(
        "the checks neither show a good beam nor a fault. Raise --max-checks, or add \
         --repeats if the readings are noisy."
    )]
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
