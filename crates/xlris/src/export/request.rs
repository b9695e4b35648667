//! What to export, and in which conventions.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use serde::de::DeserializeOwned;
use xlris_files::conventions::{ElementOrder, PhaseSign};

/// What to export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum What {
    /// The far-field codewords.
    FarCodebook,
    /// The near-field codewords, or the study's own.
    NearCodebook,
    /// The test users' channels, positions and labels.
    Channels,
    /// The same of the training users. With motion they are trajectories.
    #[value(skip)]
    TrainingChannels,
    /// Each trial's BS–RIS matrix, and its users' own hops.
    Hops,
    /// The training users' noiseless readings and labels.
    Dataset,
    /// A scheme's trained networks, as safetensors.
    Models,
    /// The map of the site that a scheme uses.
    Map,
}

/// How a codebook's weights are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Values {
    /// What each element multiplies by: its state's amplitude times exp(j·phase).
    #[default]
    Complex,
    /// Radians from 0 up to 2π.
    Phases,
    /// The hardware's integer states.
    States,
}

/// What to export, and in which conventions.
#[derive(Clone, Debug, Args)]
pub struct Request {
    /// What to export.
    pub what: What,
    /// The scheme whose dataset, models or map these are, if there are several.
    #[arg(long, value_name = "NAME")]
    pub scheme: Option<String>,
    /// How a codebook's weights are written.
    #[arg(long, default_value = "complex")]
    pub values: Values,
    /// The order of the elements. xlris itself counts column · rows + row.
    #[arg(long, default_value = "column-by-column")]
    #[arg(value_parser = one_of::<ElementOrder>(["column-by-column", "row-by-row"]))]
    pub element_order: ElementOrder,
    /// Whether the controller's elements multiply by exp(+j·phase) or, as a delay does, by exp(−j·phase).
    #[arg(long, default_value = "plus", value_parser = one_of::<PhaseSign>(["plus", "minus"]))]
    pub phase_sign: PhaseSign,
    /// Whether channels come with their `line_of_sight`.
    #[arg(skip)]
    pub with_lines_of_sight: bool,
}

impl Request {
    /// In xlris's own conventions.
    pub fn of(what: What) -> Self {
        Self {
            what,
            scheme: None,
            values: Values::default(),
            element_order: ElementOrder::default(),
            phase_sign: PhaseSign::default(),
            with_lines_of_sight: false,
        }
    }
}

/// Takes the `words` that a study has for the values of `T`.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    words: [&'static str; 2],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(words).try_map(|word| toml::Value::from(word).try_into::<T>())
}
