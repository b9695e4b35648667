//! What the forward pass leaves for the backward one.

use std::sync::Arc;

use super::maps::Maps;
use super::norm::{Gate, Norm, Statistics};
use super::rows::PanelRows;
use crate::layers::Shortcut;
use crate::window::Window;

/// One for each layer. Numbers are positions among the parameters.
pub(super) enum TapeEntry {
    Units { units: Vec<UnitRecord>, shortcut: Shortcut<Box<UnitRecord>> },
    Norm(NormRecord),
    MaxPool { window: Window, taps: Vec<PanelRows> },
    AveragePool { positions: usize },
    Dropout,
    Linear { convolution: ConvolutionRecord, bias: usize },
}

pub(super) struct UnitRecord {
    pub convolution: ConvolutionRecord,
    pub norm: NormRecord,
}

pub(super) struct ConvolutionRecord {
    pub window: Window,
    pub weight: usize,
    pub input: Arc<Maps>,
}

pub(super) struct NormRecord {
    pub affine: usize,
    pub input: Maps,
    /// The batch's, for each panel.
    pub statistics: Vec<Statistics>,
    pub panels: Vec<Norm>,
    pub gate: Gate<Arc<Maps>>,
}
