//! What a row or a column is taken for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Readings,
    PassedOver,
    /// With the reason, worded to follow the line's number.
    Doubtful(&'static str),
}

impl Verdict {
    pub fn certain(is_readings: bool) -> Self {
        if is_readings { Self::Readings } else { Self::PassedOver }
    }

    pub fn is_readings(self) -> bool {
        self == Self::Readings
    }

    pub fn is_passed_over(self) -> bool {
        self == Self::PassedOver
    }

    /// Readings, or in doubt.
    pub fn is_kept(self) -> bool {
        self != Self::PassedOver
    }
}

/// The lines whose verdict passes `test`.
pub fn lines_that(verdicts: &[Verdict], test: fn(Verdict) -> bool) -> Vec<usize> {
    (0..verdicts.len()).filter(|&line| test(verdicts[line])).collect()
}
