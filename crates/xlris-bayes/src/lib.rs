#![doc = include_str!("../README.md")]

mod adaptive;
mod aperture;
mod cells;
mod codewords;
mod config;
mod dispersion;
mod elements;
mod examples;
mod explain;
mod footprint;
mod hypotheses;
pub mod map;
mod pack;
mod parametric;
mod path_posterior;
mod paths;
mod random;
mod scheme;
mod source;
mod sweeps;
mod table;
mod tones;
mod track;
mod tuning;

pub use config::{BayesConfig, MAX_BUDGET};
pub use examples::Examples;
pub use explain::{Explanation, explain};
pub use hypotheses::Hypotheses;
pub use parametric::{ParametricConfig, ParametricMl};
pub use random::RandomProbes;
pub use scheme::{Bayes, Tracker};
pub use sweeps::Sweeps;
