//! The one scheme of a study that a command serves.

use xlris_study::{Case, Variant};

use crate::error::{Result, refusal, refuse_unless};

/// The variant of this `name`, or the only one. Refusals say to give the name as `option`.
pub fn named_variant<'a>(case: &'a Case, name: Option<&str>, option: &str) -> Result<&'a Variant> {
    let mut names: Vec<&str> = case.variants.iter().map(|variant| variant.name.as_str()).collect();
    names.dedup();
    refuse_unless!(
        !names.is_empty(),
        "the study has no [[scheme]]: add one, such as kind = \"bayes\""
    );
    refuse_unless!(
        name.is_some() || names.len() == 1,
        "the study has several schemes: give {option} one of {}",
        names.join(", ")
    );
    let name = name.unwrap_or(names[0]);
    let named: Vec<&Variant> =
        case.variants.iter().filter(|variant| variant.name == name).collect();
    match named[..] {
        [variant] => Ok(variant),
        [] => Err(refusal(format!(
            "the study has no scheme `{name}`: give {option} one of {}",
            names.join(", ")
        ))),
        [first, ..] => Err(refusal(format!(
            "the scheme `{name}` has {} variants: give one value for {}, or a `name` to each",
            named.len(),
            first.parameters.varied_keys().join(", ")
        ))),
    }
}
