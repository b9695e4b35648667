//! What to export, and in which conventions.

use xlris_files::conventions::{ElementOrder, PhaseSign};

/// What to export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum What {
    /// The far-field codewords.
    FarCodebook,
    /// The near-field codewords, or the study's own.
    NearCodebook,
    /// The test users' channels, positions and labels.
    Channels,
    /// The training users' noiseless readings and labels.
    Dataset,
    /// A scheme's trained networks, as safetensors.
    Models,
}

/// How a codebook's weights are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
#[derive(Clone, Debug)]
pub struct Request {
    /// What to export.
    pub what: What,
    /// The learned scheme whose dataset or models these are, if there are several.
    pub scheme: Option<String>,
    /// How a codebook's weights are written.
    pub values: Values,
    /// The order of the elements.
    pub element_order: ElementOrder,
    /// The controller's sign of a codebook's phases.
    pub phase_sign: PhaseSign,
    /// Whether channels come with their `line_of_sight`.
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
