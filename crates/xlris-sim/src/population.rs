//! The training users or the test users of a simulator.

use std::ops::Range;
use std::sync::Arc;

use xlris_base::random::{Part, Streams};
use xlris_channel::{
    Channel, Impairments, Moment, Motion, Paths, Propagation, Receiver, Trajectory, UserCounts,
    UserId,
};
use xlris_link::Geometric;

use crate::config::RateBasis;
use crate::imported::ImportedChannels;
use crate::simulation::Simulation;
use crate::truth::PathOrigin;
use crate::users::Trials;

#[derive(Clone)]
pub(crate) enum ChannelSource {
    Modelled(Arc<Propagation>),
    Imported(Arc<ImportedChannels>),
}

/// A source of channels, with the random streams that pick its users.
#[derive(Clone, Copy)]
pub(crate) struct Population<'a> {
    pub site: &'a Geometric,
    pub source: &'a ChannelSource,
    pub rate_basis: RateBasis,
    pub streams: Streams,
}

impl<'a> Population<'a> {
    /// Their law, unless their channels are given.
    pub fn propagation(self) -> Option<&'a Propagation> {
        match self.source {
            ChannelSource::Modelled(propagation) => Some(propagation),
            ChannelSource::Imported(_) => None,
        }
    }

    pub fn counts(self) -> Option<UserCounts> {
        match self.source {
            ChannelSource::Modelled(propagation) => propagation.counts(),
            ChannelSource::Imported(channels) => Some(channels.counts()),
        }
    }

    /// As [`Trials::ids`], at the first step.
    pub fn ids(self, trials: Trials, numbers: Range<usize>, steps: usize) -> Vec<UserId> {
        trials.ids(numbers, steps, self.streams, self.counts())
    }

    pub fn paths(self, id: UserId) -> Option<Paths> {
        Some(self.propagation()?.paths(self.streams, id))
    }

    pub fn channel_at(self, id: UserId, moment: Moment) -> Channel {
        match self.source {
            ChannelSource::Modelled(propagation) => {
                propagation.channel_at(self.streams, id, moment)
            }
            ChannelSource::Imported(channels) => {
                channels.channel(self.streams.purpose(), id.row, self.site.elements())
            }
        }
    }

    /// Each user's at its episode's start.
    pub fn channels(self, ids: &[UserId]) -> Vec<Channel> {
        ids.iter().map(|&id| self.channel_at(id, Moment::default())).collect()
    }

    /// The way of a drawn user. A file's user has none.
    pub fn trajectory(self, id: UserId, motion: &Motion) -> Option<Trajectory> {
        let propagation = self.propagation().filter(|own| own.counts().is_none())?;
        let start = propagation.start(self.streams, id);
        let rng = self.streams.stream(Part::Motion, id.user as u64, id.episode as u64);
        Some(Trajectory::new(*propagation.layout().region(), start, motion, rng))
    }

    /// Some users at one moment, with their receivers.
    pub fn simulation(self, ids: Vec<UserId>, moment: Moment) -> Simulation<'a> {
        let Self { site, rate_basis, streams, .. } = self;
        let ideal = Impairments::default();
        let impairments = self.propagation().map_or(&ideal, Propagation::impairments);
        let channels: Vec<Channel> = ids.iter().map(|&id| self.channel_at(id, moment)).collect();
        let receivers = ids.iter().map(|&id| Receiver::new(impairments, streams, id)).collect();
        let mut simulation = Simulation::new(site, rate_basis, &channels, receivers);
        simulation.truth.origin =
            self.propagation().map(|propagation| PathOrigin { propagation, streams, ids, moment });
        simulation
    }
}
