//! The built-in networks as learners.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use xlris_base::Invalid;
use xlris_resnet::{Design, Model, Target, Trainer, check_device};
use xlris_schemes::learned::Training;

use crate::{Error, Learner, LearnerCost, LoadedModel, Result, TrainingRun};

/// A multiply-add is two operations, once forwards and twice backwards.
const TRAINING_FLOPS_A_MULTIPLY_ADD: f64 = 6.0;
/// Adam's step is bound by the memory, and takes as long as this many operations for each weight.
const STEP_FLOPS_A_WEIGHT: f64 = 100.0;
/// A GPU ends an epoch sooner than its checkpoint is written. So the training between two checkpoints
/// lasts at least this many times as long as the writing.
const TRAINING_A_SAVE: u32 = 20;

impl Learner for Design {
    /// Raise the number whenever a change to the training alters a model by more than rounding.
    fn name(&self) -> &str {
        "xlris-resnet 1"
    }

    fn needs_gains(&self) -> bool {
        matches!(self.target, Target::Gain { .. })
    }

    fn cost(&self, training: &Training) -> LearnerCost {
        let weights = self.live_weights() as f64;
        LearnerCost {
            model_bytes: size_of::<f32>() as f64 * weights,
            training_bytes: self.training_bytes(training.batch.min(training.samples)) as f64,
            sample_flops: TRAINING_FLOPS_A_MULTIPLY_ADD * self.multiply_adds() as f64
                + STEP_FLOPS_A_WEIGHT * weights / training.batch as f64,
        }
    }

    fn check_machine(&self, training: &Training) -> Result<(), Invalid> {
        check_device(training.device).map_err(|problem| Invalid::new("training.device", problem))
    }

    fn train(&self, run: &TrainingRun) -> Result<Vec<u8>> {
        let mut trainer =
            Trainer::new(*self, run.training, run.dataset, run.seed).map_err(failure)?;
        if let Some(checkpoint) = run.checkpoint() {
            // After a damaged one the training starts again, and ends with the same weights.
            let _ = trainer.resume(&checkpoint);
        }
        run.advance(trainer.history().len() as f64)?;
        let mut next_save = Instant::now();
        while !trainer.is_finished() {
            let epoch = || trainer.run_epoch(&mut |share| run.advance(share).is_ok());
            run.on_threads(epoch)?.map_err(failure)?;
            let ended = Instant::now();
            if !trainer.is_finished() && ended >= next_save {
                run.save_checkpoint(&trainer.checkpoint().map_err(failure)?)?;
                next_save = Instant::now() + TRAINING_A_SAVE * ended.elapsed();
            }
        }
        // A finished model is kept even if the run is to stop.
        let _ = run.advance((run.training.epochs - trainer.history().len()) as f64);
        trainer.into_model().and_then(|model| model.to_bytes()).map_err(failure)
    }

    fn load(&self, bytes: &[u8]) -> Result<LoadedModel, String> {
        let model = Model::from_bytes(bytes).map_err(|cause| format!("cannot be used: {cause}"))?;
        if model.design() != self {
            return Err(format!(
                "is the network {}, and this scheme needs {}: match the keys, or train it again",
                json!(model.design()),
                json!(self)
            ));
        }
        Ok(LoadedModel {
            trained_on: model.trained_on().to_owned(),
            history: model.history().to_vec(),
            predictor: Arc::new(model),
        })
    }
}

fn failure(cause: xlris_resnet::Error) -> Error {
    match cause {
        xlris_resnet::Error::Stopped => Error::Stopped,
        cause => Error::Training(cause.into()),
    }
}
