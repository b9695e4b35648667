#![doc = include_str!("../README.md")]

mod config;
mod estimates;
mod imported;
mod known_paths;
mod linear;
mod meter;
mod moving;
mod noise;
mod perfect;
mod population;
mod precoder;
mod replay;
mod scenario;
mod score;
mod serving;
mod shared_setting;
mod simulation;
mod simulator;
mod stepper;
mod truth;
mod users;

pub use config::{
    ChannelConfig, Fading, Preset, RateBasis, ScenarioConfig, SurfaceConfig, Transmitter,
    UsersConfig,
};
pub use estimates::EstimateError;
pub use imported::ImportedChannels;
pub use noise::Noise;
pub use perfect::PerfectBeam;
pub use precoder::Precoder;
pub use replay::{Recording, Replay};
pub use scenario::Scenario;
pub use score::Score;
pub use serving::Downlink;
pub use simulation::given_batch;
pub use simulator::{Simulator, User};
pub use stepper::{Aligner, Oracle, Stepper};
pub use truth::{add_direct, stacked};
pub use users::{Batch, TrainingUsers, Trials, Users};
pub use xlris_channel::{Impairments, Motion};
