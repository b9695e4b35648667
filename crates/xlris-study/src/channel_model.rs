//! A `[channel_model]`: a law of propagation that another crate has registered.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Table;
use xlris_base::Invalid;
use xlris_channel::ChannelModel;
use xlris_files::MAX_FILE_BYTES;
use xlris_geometry::Layout;
use xlris_sim::{Scenario, ScenarioConfig};

use crate::cache::digest;

/// The table's name in a study.
pub(crate) const CHANNEL_MODEL: &str = "channel_model";

/// What a channel model may look at while it is made.
pub struct ChannelModelContext<'a> {
    scenario: &'a Scenario,
    directory: &'a Path,
    /// Each file that was read, with its digest.
    files: RefCell<Vec<(PathBuf, String)>>,
}

impl ChannelModelContext<'_> {
    /// The nominal geometry.
    pub fn layout(&self) -> &Layout {
        self.scenario.layout()
    }

    /// The `[scenario]`, with its preset's values written out.
    pub fn scenario(&self) -> &ScenarioConfig {
        self.scenario.config()
    }

    /// The bytes of the file that the model's `key` names, from the study's folder.
    ///
    /// The file becomes one of [`Study::inputs`](crate::Study::inputs), and its digest enters the
    /// fingerprint, so that no cache outlives a change to it.
    pub fn read(&self, key: &str, file: impl AsRef<Path>) -> Result<Vec<u8>, Invalid> {
        let path = self.directory.join(file);
        let refusal = |problem: String| {
            Invalid::new(key, format!("names {}, which {problem}", path.display()))
        };
        let unreadable = |cause| refusal(format!("cannot be read: {cause}"));
        let metadata = std::fs::metadata(&path).map_err(unreadable)?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(refusal(format!("is not a file of at most {MAX_FILE_BYTES} bytes")));
        }
        let bytes = std::fs::read(&path).map_err(unreadable)?;
        self.files.borrow_mut().push((path, digest([&bytes[..]])));
        Ok(bytes)
    }
}

/// A model, and its keys with the defaults that it filled in.
type Made = (Arc<dyn ChannelModel>, Table);
type MakeModel = dyn FnOnce(&ChannelModelContext) -> Result<Made, Invalid>;

/// A model whose keys have been decoded, and which waits for its scenario.
pub(crate) struct PendingModel {
    pub kind: String,
    pub make: Box<MakeModel>,
}

/// The channel model of one case.
#[derive(Clone)]
pub(crate) struct OutsideModel {
    pub kind: String,
    pub model: Arc<dyn ChannelModel>,
    /// The table as the resolved study has it.
    pub keys: Table,
    /// Each file that it read, with its digest.
    pub files: Vec<(PathBuf, String)>,
}

impl PendingModel {
    pub fn finish(self, scenario: &Scenario, directory: &Path) -> Result<OutsideModel, Invalid> {
        let context = ChannelModelContext { scenario, directory, files: RefCell::default() };
        let (model, mut keys) = (self.make)(&context)?;
        if model.counts().is_some_and(|counts| counts.training == 0 || counts.test == 0) {
            return Err(Invalid::new(CHANNEL_MODEL, "needs users to train on and to test on"));
        }
        keys.insert("kind".to_owned(), self.kind.as_str().into());
        let files = context.files.into_inner();
        Ok(OutsideModel { kind: self.kind, model, keys, files })
    }
}
