//! A file's users into those that train and those that test.

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::load::counted;

/// Which of a file's users train, and which test.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Split {
    /// Even ones train and odd ones test.
    #[default]
    Alternate,
    /// This share, from the start, trains.
    First(f64),
}

impl Split {
    /// The `users` that train and those that test. Messages call one of them `noun`.
    pub(crate) fn divide<T>(self, users: Vec<T>, noun: &str) -> Result<(Vec<T>, Vec<T>), String> {
        /// Keeps a product such as 0.7 · 10 from rounding down to 6.
        const NUDGE: f64 = 1e-9;
        let count = users.len();
        let mut training = Vec::new();
        let mut test = Vec::new();
        for (number, user) in users.into_iter().enumerate() {
            let trains = match self {
                Self::Alternate => number.is_multiple_of(2),
                Self::First(share) => number < (share * count as f64 + NUDGE) as usize,
            };
            if trains { training.push(user) } else { test.push(user) }
        }
        if training.is_empty() || test.is_empty() {
            return Err(format!(
                "has {}, and `split` leaves none to train or none to test: add some, or name a \
                 `test_file`",
                counted(count, noun)
            ));
        }
        Ok((training, test))
    }
}

impl Serialize for Split {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Alternate => serializer.serialize_str("alternate"),
            Self::First(share) => serializer.serialize_f64(*share),
        }
    }
}

impl<'de> Deserialize<'de> for Split {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Self::Alternate)
    }
}

impl Visitor<'_> for Split {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("\"alternate\", or a share above 0 and below 1")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self, E> {
        if word != "alternate" {
            return Err(E::invalid_value(de::Unexpected::Str(word), &self));
        }
        Ok(Self::Alternate)
    }

    fn visit_f64<E: de::Error>(self, share: f64) -> Result<Self, E> {
        if share > 0.0 && share < 1.0 {
            Ok(Self::First(share))
        } else {
            Err(E::invalid_value(de::Unexpected::Float(share), &self))
        }
    }
}
