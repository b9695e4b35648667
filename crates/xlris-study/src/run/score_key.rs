//! The names of scores in the cache: hashes of all that they depend on.
//!
//! Every key of a study counts unless it is named here, so a new one can never be overlooked.
//!
//! A name also holds the build, the machine's arithmetic, the digests of data files and models, the
//! SNR and the trials' numbers. It cannot hold what a closure has captured or what another program
//! does, so an outside kind is cached only once it is declared repeatable.

use serde_json::json;

use super::builder::SchemeBuilder;
use crate::cache::{BUILD_ID, digest};
use crate::parameters::{SCHEME, SNR_DB, TRIALS};
use crate::{Case, Result};

/// A row has one of the SNRs, and a kind that looks at `memory_gb` has that among its own inputs.
const IDLE_KEYS: [&str; 4] = [SNR_DB, "evaluation.trials_csv", "memory_gb", "directory"];
/// The same holds for this table, which otherwise counts by the models that it gives.
const IDLE_TABLE: &str = "training.";

/// For each of a case's rows, what its chunks' keys are made from, unless it may not be cached.
pub(super) fn of_rows(builder: &mut SchemeBuilder) -> Result<Vec<Option<String>>> {
    let case = builder.case;
    let case_key = of_case(case);
    let mut keys = Vec::with_capacity(case.row_count());
    for variant in &case.variants {
        let mut variant_key = None;
        if let (Some(case_key), Some(inputs)) = (&case_key, &variant.score_inputs) {
            let mut parts = vec![case_key.clone(), json!(inputs).to_string()];
            for (path, value) in variant.parameters.iter() {
                // That path holds the scheme's name.
                if path != SCHEME {
                    parts.push(format!("{path} = {value}"));
                }
            }
            for job in case.jobs(variant) {
                parts.push(builder.network(&job)?.digest);
            }
            variant_key = Some(digest(parts.iter().map(String::as_bytes)));
        }
        for snr_db in case.conditions.snrs() {
            keys.push(variant_key.as_ref().map(|key| format!("{key} {snr_db:?}")));
        }
    }
    Ok(keys)
}

fn of_case(case: &Case) -> Option<String> {
    let data = &case.conditions.data;
    let mut parts = vec![BUILD_ID.clone()?, json!(case.conditions.fingerprint()).to_string()];
    parts.extend(data.users.iter().map(|file| file.test_digest.clone()));
    for (path, value) in case.parameters.iter() {
        // The trials are spread over a list of users, but a drawn user is the same among any number.
        let is_idle_count = path == TRIALS && data.counts().is_none();
        if !(is_idle_count || IDLE_KEYS.contains(&path) || path.starts_with(IDLE_TABLE)) {
            parts.push(format!("{path} = {value}"));
        }
    }
    Some(digest(parts.iter().map(String::as_bytes)))
}
