//! What a band does to a site's beams.

use xlris_schemes::Geometric;

/// Enough for a median to a few percent.
const SAMPLED_USERS: usize = 255;

pub(super) fn describe(site: &Geometric) -> String {
    let band = site.band();
    if !band.is_wide() {
        return String::new();
    }
    let layout = site.layout();
    let users = layout.region().spread_points(SAMPLED_USERS);
    let mut splits: Vec<f64> = users.map(|user| layout.beam_split(user)).collect();
    splits.sort_by(f64::total_cmp);
    let widest = splits[splits.len() - 1];
    let held = match site.alphabet().max_delay_s() {
        Some(max_delay_s) => format!("up to {:.2} ns at each element", max_delay_s * 1e9),
        None => "none".to_owned(),
    };
    let needed_ns = widest / band.bandwidth_hz() * 1e9;
    format!(
        "band       {} tones, {:.2} MHz apart; across them a focus moves by {:.1} beam widths for the \
         median user, and by up to {widest:.1}\n\
         delays     {held}; {needed_ns:.2} ns would hold every user's focus still\n",
        band.tones(),
        band.spacing_hz() / 1e6,
        splits[splits.len() / 2]
    )
}
