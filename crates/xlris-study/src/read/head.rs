//! A study without its schemes and figures, as one case sees it.

use serde::Deserialize;

use crate::Registry;
use crate::channel_model::{CHANNEL_MODEL, PendingModel};
use crate::config::CaseConfig;
use crate::document::{Fault, Node, VisibleKeys, decode};

const KIND: &[&str] = &["kind"];

pub(super) struct Head {
    pub config: CaseConfig,
    pub model: Option<PendingModel>,
}

#[derive(Deserialize)]
struct KindConfig {
    kind: String,
}

impl Head {
    pub fn decode(table: Node, registry: &Registry) -> Result<Self, Fault> {
        let config =
            decode(table.showing(VisibleKeys::AllBut(&["scheme", "figure", CHANNEL_MODEL])));
        let model = table.get(CHANNEL_MODEL).map(|node| decode_model(node, registry)).transpose();
        match (config, model) {
            (Ok(config), Ok(model)) => Ok(Self { config, model }),
            // Of two lists, the first in the file runs slowest.
            (Err(own), Err(models)) if models.offset < own.offset => Err(models),
            (Err(fault), _) | (_, Err(fault)) => Err(fault),
        }
    }
}

fn decode_model(table: Node, registry: &Registry) -> Result<PendingModel, Fault> {
    let decoded = decode(table.showing(VisibleKeys::Only(KIND))).and_then(|KindConfig { kind }| {
        let decode_keys = registry.channel_model(&kind).map_err(|invalid| table.blame(&invalid))?;
        decode_keys(table.showing(VisibleKeys::AllBut(KIND)))
    });
    decoded.map_err(|mut fault| {
        if let Some(keys) = &mut fault.list {
            keys.insert(0, CHANNEL_MODEL.to_owned());
        }
        fault
    })
}
