//! Users whose channels the caller holds.

use xlris_channel::{Channel, Receiver};
use xlris_link::Geometric;

use crate::config::RateBasis;
use crate::meter::Meter;
use crate::simulation::Simulation;
use crate::truth::Truth;
use crate::users::Batch;

/// Sounds and scores `channels` of a site's elements and tones, each through its own receiver.
pub fn given_batch<'a>(
    site: &'a Geometric,
    channels: &[Channel],
    receivers: Vec<Receiver>,
) -> Box<dyn Batch + 'a> {
    let meter = |receiver: Receiver| Meter::new(receiver.with_tones(site.band().tones()));
    let meters = receivers.into_iter().map(meter).collect();
    Box::new(Simulation { truth: Truth::new(site, RateBasis::Channel, channels), meters })
}
