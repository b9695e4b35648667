//! The keys of a survey.

use xlris_base::{Invalid, refuse_given, within};

use crate::{Context, MapSource};

const MOST: usize = 4096;
const DEFAULT_PILOTS: usize = 64;
/// With fewer, no path stands out from chance.
const LEAST_PILOTS: usize = 16;

/// Checks `survey_users` and `survey_pilots`. No users make no survey.
pub(super) fn survey_of(
    users: Option<usize>,
    pilots: &mut Option<usize>,
    context: &Context,
) -> Result<Option<MapSource>, Invalid> {
    let Some(users) = users else {
        refuse_given(&[("survey_pilots", pilots.is_some())], "needs `survey_users`: add that key")?;
        return Ok(None);
    };
    let held = context.listed_training_users().unwrap_or(MOST);
    let users = within("survey_users", users, 0..=held.min(MOST))?;
    let pilots =
        within("survey_pilots", *pilots.get_or_insert(DEFAULT_PILOTS), LEAST_PILOTS..=MOST)?;
    Ok((users > 0).then_some(MapSource::Survey { users, pilots }))
}
