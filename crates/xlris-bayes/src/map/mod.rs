//! What is the same for every user of a site: its mirrors, its scatterers and its BS–RIS channel.
//!
//! Each source of a map gives [`MapParts`], and [`SiteMap::new`] prepares those for the search.

mod echoes;
mod image;
mod learning;
mod reflectors;
mod shadowing;
mod site_map;

pub use image::Image;
pub use learning::{MOST_MAPPED_USERS, MappedUser};
pub use reflectors::{MOST_BOUNCES, MOST_REFLECTORS, Mirror, Reflectors, Scatterer};
pub use shadowing::Shadowing;
pub use site_map::{Arrival, MapParts, SiteMap};
