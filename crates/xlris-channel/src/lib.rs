#![doc = include_str!("../README.md")]

mod base_station;
mod blockage;
mod channel;
mod hops;
mod impairments;
mod link_budget;
mod model;
mod motion;
mod multipath;
mod path;
mod path_channels;
mod propagation;
mod receiver;
mod render;
mod room;
mod station_hop;
mod traced;

pub use base_station::WithArrayGain;
pub use blockage::Blockage;
pub use channel::{Channel, ChannelTones};
pub use hops::Hops;
pub use impairments::Impairments;
pub use link_budget::LinkBudget;
pub use model::{ChannelModel, Draw, Moment, UserCounts, UserId};
pub use motion::{MAX_STEPS, Motion, Trajectory};
pub use multipath::{Multipath, MultipathModel, Scattering};
pub use path::{Path, Paths};
pub use path_channels::PathChannels;
pub use propagation::Propagation;
pub use receiver::{Receiver, add_noise, noise_amplitude};
pub use render::{Hop, render};
pub use room::{Room, RoomModel};
pub use station_hop::{StationHop, UserHop};
pub use traced::{TracedModel, TracedUser};
