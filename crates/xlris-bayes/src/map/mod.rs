//! What is the same for every user of a site.

mod image;
mod site_map;

pub use image::Image;
pub use site_map::{Arrival, SiteMap};
