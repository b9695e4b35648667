//! The forward pass.

use std::sync::Arc;

use super::convolution::{Convolution, patches};
use super::maps::{MapShape, Maps, PieceIndex};
use super::norm::{Gate, Norm, Statistics};
use super::parameters::CpuNetwork;
use super::pool;
use super::product::{Precision, Readers};
use super::row::PanelRow;
use super::rows::PanelRows;
use super::tape::{ConvolutionRecord, NormRecord, TapeEntry, UnitRecord};
use super::threads::Threads;
use crate::layers::{ConvolutionUnit, Layer, Shortcut};

pub(super) struct Forward<'a> {
    pub network: &'a CpuNetwork,
    pub precision: Precision,
    pub threads: Threads,
    /// In training, each sample's dropout factors. Batch norm then uses the batch's statistics.
    pub training: Option<&'a [Vec<f32>]>,
}

/// What follows a batch norm, and is fused with it.
#[derive(Clone, Copy)]
struct Epilogue<'a> {
    shortcut: Option<&'a Maps>,
    has_relu: bool,
    readers: Readers,
}

impl Forward<'_> {
    /// The logits, and in training the tape.
    pub fn run(&self, inputs: &[Vec<f32>]) -> (Arc<Maps>, Vec<TapeEntry>) {
        let CpuNetwork { layers, input_window, .. } = self.network;
        let readers = self.readers(layers.layers.first());
        let mut x =
            Arc::new(patches(inputs, input_window, layers.input_channels, self.threads, readers));
        let mut tape = Vec::new();
        for (number, layer) in layers.layers.iter().enumerate() {
            let (y, record) = self.apply(layer, x, self.readers(layers.layers.get(number + 1)));
            x = y;
            if self.training.is_some() {
                tape.push(record);
            }
        }
        (x, tape)
    }

    /// What a layer reads of its input.
    fn readers(&self, layer: Option<&Layer>) -> Readers {
        match layer {
            Some(Layer::Units { shortcut: Shortcut::Identity, .. }) => {
                Readers::Both(self.precision)
            }
            Some(Layer::Units { .. } | Layer::Linear { .. }) => Readers::Products(self.precision),
            _ => Readers::Others,
        }
    }

    fn apply(&self, layer: &Layer, x: Arc<Maps>, readers: Readers) -> (Arc<Maps>, TapeEntry) {
        let maps = |shape, rows: &(dyn Fn(PieceIndex) -> PanelRows + Sync)| {
            Arc::new(Maps::new(shape, self.threads, readers, rows))
        };
        match *layer {
            Layer::Units { ref units, ref shortcut } => self.units(units, shortcut, x, readers),
            Layer::Norm { affine } => {
                let epilogue = Epilogue { shortcut: None, has_relu: false, readers };
                let (y, record) =
                    self.norm(affine, x.shape, |at| PanelRows::copied(&x[at].rows), epilogue);
                (y, TapeEntry::Norm(record))
            }
            Layer::MaxPool(window) => {
                let shape = MapShape { positions: window.outputs(), ..x.shape };
                let maxima = |place| pool::maxima(&x, &window, place);
                let (y, taps) = Maps::with_summaries(shape, self.threads, readers, maxima);
                (Arc::new(y), TapeEntry::MaxPool { window, taps })
            }
            Layer::AveragePool { positions } => {
                let shape = MapShape { positions: 1, ..x.shape };
                let y = maps(shape, &|place| pool::average(&x, place));
                (y, TapeEntry::AveragePool { positions })
            }
            Layer::Dropout => {
                let dropped = |place| match self.training {
                    Some(factors) => x.scaled(place, factors),
                    None => PanelRows::copied(&x[place].rows),
                };
                (maps(x.shape, &dropped), TapeEntry::Dropout)
            }
            Layer::Linear { window, weight, bias } => {
                let convolution = ConvolutionRecord { window, weight, input: x };
                let shape = self.output_shape(&convolution);
                let y = maps(shape, &|place| {
                    let bias = self.network.values[bias].blocks[place.panel].values[0];
                    let sums = PanelRows::filled(shape.samples(place).len(), bias);
                    self.convolve(&convolution, sums, place)
                });
                (y, TapeEntry::Linear { convolution, bias })
            }
        }
    }

    fn units(
        &self,
        units: &[ConvolutionUnit],
        shortcut: &Shortcut,
        mut x: Arc<Maps>,
        readers: Readers,
    ) -> (Arc<Maps>, TapeEntry) {
        let (bypass, shortcut) = match shortcut {
            Shortcut::None => (None, Shortcut::None),
            Shortcut::Identity => (Some(x.clone()), Shortcut::Identity),
            Shortcut::Projection(unit) => {
                let epilogue =
                    Epilogue { shortcut: None, has_relu: false, readers: Readers::Others };
                let (y, record) = self.unit(unit, x.clone(), epilogue);
                (Some(y), Shortcut::Projection(Box::new(record)))
            }
        };
        let mut records = Vec::new();
        for (number, unit) in (1..).zip(units) {
            let epilogue = if number == units.len() {
                Epilogue { shortcut: bypass.as_deref(), has_relu: true, readers }
            } else {
                let readers = Readers::Products(self.precision);
                Epilogue { shortcut: None, has_relu: true, readers }
            };
            let (y, record) = self.unit(unit, x, epilogue);
            records.push(record);
            x = y;
        }
        (x, TapeEntry::Units { units: records, shortcut })
    }

    fn unit(
        &self,
        unit: &ConvolutionUnit,
        x: Arc<Maps>,
        epilogue: Epilogue,
    ) -> (Arc<Maps>, UnitRecord) {
        let ConvolutionUnit { window, weight, affine } = *unit;
        let convolution = ConvolutionRecord { window, weight, input: x };
        let convolved = |place| self.convolve(&convolution, PanelRows::default(), place);
        let (y, norm) = self.norm(affine, self.output_shape(&convolution), convolved, epilogue);
        (y, UnitRecord { convolution, norm })
    }

    fn output_shape(&self, of: &ConvolutionRecord) -> MapShape {
        let channels = self.network.layers.parameters[of.weight].columns;
        MapShape { positions: of.window.outputs(), channels, ..of.input.shape }
    }

    /// Adds one piece of a convolution to `sums`.
    fn convolve(
        &self,
        of: &ConvolutionRecord,
        mut sums: PanelRows,
        place: PieceIndex,
    ) -> PanelRows {
        let convolution = Convolution { window: of.window, precision: self.precision };
        convolution.add_output(&mut sums, place, &of.input, &self.network.values[of.weight]);
        sums
    }

    /// Normalises the maps whose pieces `rows` makes, and takes each one's statistics at once.
    fn norm(
        &self,
        affine: usize,
        shape: MapShape,
        rows: impl Fn(PieceIndex) -> PanelRows + Sync,
        epilogue: Epilogue,
    ) -> (Arc<Maps>, NormRecord) {
        let Epilogue { shortcut, has_relu, mut readers } = epilogue;
        let finish = |panels: &[Norm], x: &[PanelRow], place: PieceIndex| {
            panels[place.panel].forward(x, shortcut.map(|maps| &maps[place].rows[..]), has_relu)
        };
        let blocks = self.network.values[affine].blocks.iter();
        if let (None, Some(running)) = (self.training, &self.network.running[affine]) {
            let panels: Vec<Norm> = blocks
                .zip(&running.blocks)
                .map(|(affine, running)| Norm::by_running(&affine.values, &running.values))
                .collect();
            let y = Maps::new(shape, self.threads, readers, |at| finish(&panels, &rows(at), at));
            let input = Maps { shape, pieces: Vec::new() };
            let record =
                NormRecord { affine, input, statistics: Vec::new(), panels, gate: Gate::Open };
            return (Arc::new(y), record);
        }

        let (input, of_pieces) = Maps::with_summaries(shape, self.threads, Readers::Others, |at| {
            let rows = rows(at);
            let statistics = Statistics::of(&rows);
            (rows, statistics)
        });
        let statistics: Vec<Statistics> = (0..shape.panels())
            .map(|panel| Statistics::of_batch(&of_pieces, shape, panel))
            .collect();
        let panels: Vec<Norm> = blocks
            .zip(&statistics)
            .map(|(affine, statistics)| Norm::by_batch(&affine.values, statistics))
            .collect();
        if let (Some(_), Readers::Products(precision)) = (shortcut, readers) {
            // The backward pass reads which of them are positive.
            readers = Readers::Both(precision);
        }
        let y = Maps::new(shape, self.threads, readers, |at| finish(&panels, &input[at].rows, at));
        let y = Arc::new(y);
        let gate = match shortcut {
            Some(_) => Gate::Output(y.clone()),
            None if has_relu => Gate::Own,
            None => Gate::Open,
        };
        (y, NormRecord { affine, input, statistics, panels, gate })
    }
}
