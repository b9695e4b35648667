//! What may be wrong with a set-up that runs all the same.

use xlris_live::{Driver, cascade_warning};
use xlris_schemes::Site;

use crate::progress::remark;

pub(crate) fn warn_of_difference(site: &Site) {
    if let Some(warning) = cascade_warning(site) {
        remark(format!("note: {warning}"));
    }
}

pub(super) fn warn_of_constant_readings(driver: &Driver) {
    if let Some(count) = driver.constant_readings() {
        remark(format!(
            "warning: all {count} readings were the same, so they say nothing of the beam: check \
             that the surface switches and that the receiver hears it"
        ));
    }
}
