//! A request as the command line spells it.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use xlris_files::conventions::{ElementOrder, PhaseSign};

use super::request::{Request, Values, What};

/// A value, its word and its help. The first of a list is the default, where there is one.
type Choice<T> = (T, &'static str, &'static str);

const WHATS: &[Choice<What>] = &[
    (What::FarCodebook, "far-codebook", "The far-field codewords"),
    (What::NearCodebook, "near-codebook", "The near-field codewords, or the study's own"),
    (What::Channels, "channels", "The test users' channels, positions and labels"),
    (What::Dataset, "dataset", "The training users' noiseless readings and labels"),
    (What::Models, "models", "A scheme's trained networks, as safetensors"),
];
const VALUES: &[Choice<Values>] = &[
    (Values::Complex, "complex", "Each element's amplitude · exp(j·phase)"),
    (Values::Phases, "phases", "Radians from 0 up to 2π"),
    (Values::States, "states", "The hardware's integer states"),
];
const ORDERS: &[Choice<ElementOrder>] = &[
    (
        ElementOrder::ColumnByColumn,
        "column-by-column",
        "Element = column · rows + row, as everywhere in xlris",
    ),
    (ElementOrder::RowByRow, "row-by-row", "Element = row · columns + column"),
];
const SIGNS: &[Choice<PhaseSign>] = &[
    (PhaseSign::Plus, "plus", "An element multiplies by exp(+j·phase)"),
    (PhaseSign::Minus, "minus", "An element multiplies by exp(−j·phase), as a delay does"),
];

#[derive(Args)]
pub(super) struct RequestOptions {
    /// What to export
    #[arg(value_parser = one_of(WHATS))]
    pub what: What,
    /// The learned scheme whose dataset or models these are, if there are several
    #[arg(long, value_name = "NAME")]
    pub scheme: Option<String>,
    /// How a codebook's weights are written
    #[arg(long, value_parser = one_of(VALUES), default_value = VALUES[0].1)]
    values: Values,
    /// The order of the elements
    #[arg(long, value_parser = one_of(ORDERS), default_value = ORDERS[0].1)]
    element_order: ElementOrder,
    /// The controller's sign of a codebook's phases
    #[arg(long, value_parser = one_of(SIGNS), default_value = SIGNS[0].1)]
    phase_sign: PhaseSign,
}

impl RequestOptions {
    pub fn request(&self) -> Request {
        let Self { what, values, element_order, phase_sign, .. } = *self;
        Request {
            scheme: self.scheme.clone(),
            values,
            element_order,
            phase_sign,
            ..Request::of(what)
        }
    }
}

fn one_of<T: Copy + Send + Sync>(
    choices: &'static [Choice<T>],
) -> impl TypedValueParser<Value = T> {
    let words = choices.iter().map(|&(_, word, help)| PossibleValue::new(word).help(help));
    PossibleValuesParser::new(words).try_map(move |given| {
        let choice = choices.iter().find(|(_, word, _)| *word == given);
        choice.map(|&(value, ..)| value).ok_or("it is none of the choices")
    })
}
