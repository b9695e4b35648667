//! What is the same for every user of a site: its mirrors, its scatterers and its BS–RIS channel.
//!
//! Each source of a map gives [`MapParts`], and [`SiteMap::new`] prepares those for the search.

mod echoes;
mod faults;
mod image;
mod learning;
mod pursuit;
mod reflectors;
mod shadowing;
mod site_map;
mod survey;
mod surveyed;

pub use image::Image;
pub use learning::{MOST_MAPPED_USERS, MappedUser};
pub use reflectors::{MOST_BOUNCES, MOST_REFLECTORS, Mirror, Reflectors, Scatterer};
pub use shadowing::Shadowing;
pub use site_map::{Arrival, MapParts, SiteMap};
pub use survey::PilotSurvey;
