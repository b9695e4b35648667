use xlris_schemes::bayes::*;
use crate::Recipe;
pub(super) fn register(registry: &mut crate::Registry) {
    registry.register("bayes", |s: &mut BayesSettings, _| { let s = *s; Ok(Recipe::later(move |w| Ok(Bayes::new(w.shared(Hypotheses::new)?, s)?))) });
}
