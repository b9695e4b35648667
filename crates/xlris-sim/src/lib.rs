#![doc = include_str!("../README.md")]

mod config;
mod given;
mod imported;
mod meter;
mod moving;
mod noise;
mod perfect;
mod replay;
mod scenario;
mod score;
mod simulation;
mod simulator;
mod stepper;
mod truth;
mod users;

pub use config::{
    ChannelConfig, Fading, Preset, RateBasis, ScenarioConfig, SurfaceConfig, Transmitter,
    UsersConfig,
};
pub use given::given_batch;
pub use imported::ImportedChannels;
pub use meter::add_direct;
pub use noise::Noise;
pub use perfect::PerfectBeam;
pub use replay::{Recording, Replay};
pub use scenario::Scenario;
pub use score::Score;
pub use simulator::{Simulator, User};
pub use stepper::{Aligner, Stepper};
pub use truth::stacked;
pub use users::{Batch, TrainingUsers, Trials, Users};
pub use xlris_channel::{Impairments, Motion};
