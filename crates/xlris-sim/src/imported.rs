//! Channels that were rendered elsewhere.

use num_complex::Complex32;
use xlris_base::random::Purpose;
use xlris_base::{Invalid, Matrix, power};
use xlris_channel::{Channel, UserCounts};

/// Cascaded channels h, a row for each user: N values, or over a band those of each tone in turn.
///
/// No path is known, so all scores are on the whole.
#[derive(Clone, Debug, PartialEq)]
pub struct ImportedChannels {
    training: Matrix,
    test: Matrix,
}

impl ImportedChannels {
    /// Both sets need a user, and every user a finite channel that is not zero.
    pub fn new(training: Matrix, test: Matrix) -> Result<Self, Invalid> {
        let is_heard = |channel: &[Complex32]| power(channel) > 0.0 && power(channel).is_finite();
        let are_alike =
            training.width() == test.width() && training.height().min(test.height()) > 0;
        if !are_alike || !training.rows().chain(test.rows()).all(is_heard) {
            let problem = "needs users to train on and to test on, each with a finite channel of \
                           one length that is not zero";
            return Err(Invalid::new("channels", problem));
        }
        Ok(Self { training, test })
    }

    /// The users that schemes may learn from.
    pub fn training(&self) -> &Matrix {
        &self.training
    }

    /// The users that schemes are scored on.
    pub fn test(&self) -> &Matrix {
        &self.test
    }

    /// How many there are.
    pub fn counts(&self) -> UserCounts {
        UserCounts { training: self.training.height(), test: self.test.height() }
    }

    pub(crate) fn channel(&self, purpose: Purpose, row: usize, elements: usize) -> Channel {
        let values = if purpose == Purpose::Test { &self.test } else { &self.training }.row(row);
        let cascaded = Matrix::new(elements, values.to_vec());
        Channel::of_tones(cascaded, vec![Complex32::ZERO; values.len() / elements])
    }
}
