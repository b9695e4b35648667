//! A file's users into those that train and those that test.

use std::path::Path;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::FileError;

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
    fn apply<T>(self, mut users: Vec<T>) -> Result<(Vec<T>, Vec<T>), String> {
        let count = users.len();
        let (training, test) = match self {
            Self::Alternate => {
                let mut trains = false;
                users.into_iter().partition(|_| {
                    trains = !trains;
                    trains
                })
            }
            Self::First(share) => {
                let test = users.split_off((share * count as f64 + 1e-9) as usize);
                (users, test)
            }
        };
        if training.is_empty() || test.is_empty() {
            return Err(format!(
                "has {count} sweeps or users, and `split` leaves none to train or none to test: add some, or name a `test_file`"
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
        (word == "alternate")
            .then_some(self)
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(word), &self))
    }

    fn visit_f64<E: de::Error>(self, share: f64) -> Result<Self, E> {
        (share > 0.0 && share < 1.0)
            .then_some(Self::First(share))
            .ok_or_else(|| E::invalid_value(de::Unexpected::Float(share), &self))
    }
}

type Rows<T> = Vec<Vec<T>>;

pub(super) fn load_split<T>(
    directory: &Path,
    file: &Path,
    test_file: Option<&Path>,
    split: Option<Split>,
    read: impl Fn(&Path) -> Result<Rows<T>, String>,
) -> Result<(Rows<T>, Rows<T>), FileError> {
    let fault = |file: &Path, problem| FileError { path: directory.join(file), problem };
    let load = |file: &Path| read(&directory.join(file)).map_err(|problem| fault(file, problem));
    let Some(test_file) = test_file else {
        return split
            .unwrap_or_default()
            .apply(load(file)?)
            .map_err(|problem| fault(file, problem));
    };
    let (training, test) = (load(file)?, load(test_file)?);
    if training[0].len() != test[0].len() {
        return Err(fault(
            test_file,
            format!(
                "has {} codewords and the training file {}: record both with one codebook",
                test[0].len(),
                training[0].len()
            ),
        ));
    }
    Ok((training, test))
}
