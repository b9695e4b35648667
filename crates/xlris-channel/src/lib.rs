#![doc = include_str!("../README.md")]

mod impairments;
mod multipath;
pub mod random;
mod receiver;

pub use impairments::Impairments;
pub use multipath::{Channel, ChannelModel, Fading, Multipath, Path, Paths};
pub use receiver::{Receiver, noise_amplitude};
