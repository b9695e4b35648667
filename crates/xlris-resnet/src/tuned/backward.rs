//! The backward pass. Each parameter takes its step of Adam as soon as its gradient is known.

use std::sync::Arc;

use super::convolution::Convolution;
use super::maps::{MapShape, Maps, PieceIndex};
use super::norm::{Gate, GradientSums};
use super::parameters::CpuNetwork;
use super::pool;
use super::product::{Piece, Precision, Readers};
use super::row::PanelRow;
use super::rows::PanelRows;
use super::tape::{ConvolutionRecord, NormRecord, TapeEntry, UnitRecord};
use super::threads::{Threads, in_pool};
use crate::adam::AdamStep;
use crate::layers::Shortcut;

/// The readings need no gradient, and the first parameter is what reads them.
const FIRST_PARAMETER: usize = 0;

/// Makes one piece. It may fetch the given rows into the cache in the meantime.
type MakePiece<'a> = dyn Fn(PieceIndex, &[&[PanelRow]]) -> PanelRows + Sync + 'a;

/// The gradient of the loss by some maps. Its reader makes each piece, and so finds it in the cache.
pub(super) struct Gradient<'a> {
    shape: MapShape,
    piece: Box<MakePiece<'a>>,
}

impl<'a> Gradient<'a> {
    pub fn new(shape: MapShape, piece: impl Fn(PieceIndex) -> PanelRows + Sync + 'a) -> Self {
        Self { shape, piece: Box::new(move |place, _| piece(place)) }
    }

    fn of_maps(maps: Arc<Maps>) -> Self {
        Self::new(maps.shape, move |place| PanelRows::copied(&maps[place].rows))
    }

    fn into_maps(self, readers: Readers) -> Maps {
        Maps::new(self.shape, Threads::Pool, readers, |place| (self.piece)(place, &[]))
    }
}

pub(super) struct Backward<'a> {
    pub network: &'a mut CpuNetwork,
    pub precision: Precision,
    pub dropout: &'a [Vec<f32>],
    pub step: AdamStep,
}

impl<'a> Backward<'a> {
    /// From the gradient by the logits.
    pub fn run(&mut self, tape: Vec<TapeEntry>, mut gradient: Gradient<'a>) {
        for record in tape.into_iter().rev() {
            gradient = self.apply(record, gradient);
        }
    }

    fn apply(&mut self, record: TapeEntry, dy: Gradient<'a>) -> Gradient<'a> {
        let shape = dy.shape;
        match record {
            TapeEntry::Units { units, shortcut } => self.units(units, shortcut, dy),
            TapeEntry::Norm(norm) => {
                let (dx, _) = self.norm(norm, dy, Readers::Others);
                Gradient::of_maps(Arc::new(dx))
            }
            TapeEntry::MaxPool { window, taps } => {
                let dy = dy.into_maps(Readers::Others);
                let piece = move |place| pool::maxima_gradient(&dy, &taps, &window, place);
                Gradient::new(MapShape { positions: window.inputs(), ..shape }, piece)
            }
            TapeEntry::AveragePool { positions } => {
                let dy = dy.into_maps(Readers::Others);
                let piece = move |place| pool::average_gradient(&dy, positions, place);
                Gradient::new(MapShape { positions, ..shape }, piece)
            }
            TapeEntry::Dropout => {
                let dy = dy.into_maps(Readers::Others);
                let factors = self.dropout;
                Gradient::new(shape, move |place| dy.scaled(place, factors))
            }
            TapeEntry::Linear { convolution, bias } => {
                let dy = dy.into_maps(Readers::Both(self.precision));
                self.bias(bias, &dy);
                self.convolution(convolution, dy, None)
            }
        }
    }

    fn units(
        &mut self,
        units: Vec<UnitRecord>,
        shortcut: Shortcut<Box<UnitRecord>>,
        mut dy: Gradient<'a>,
    ) -> Gradient<'a> {
        let readers = Readers::Products(self.precision);
        let mut shortcut = Some(shortcut);
        let mut bypass = None;
        for (number, unit) in units.into_iter().enumerate().rev() {
            let (dz, behind_relu) = self.norm(unit.norm, dy, readers);
            // The shortcut joined the last unit, which comes first here.
            if let Some(shortcut) = shortcut.take() {
                bypass = self.shortcut(shortcut, Gradient::of_maps(Arc::new(behind_relu)));
            }
            let joining = if number == 0 { bypass.take() } else { None };
            dy = self.convolution(unit.convolution, dz, joining);
        }
        dy
    }

    fn shortcut(
        &mut self,
        record: Shortcut<Box<UnitRecord>>,
        dy: Gradient<'a>,
    ) -> Option<Gradient<'a>> {
        match record {
            Shortcut::None => None,
            Shortcut::Identity => Some(dy),
            Shortcut::Projection(unit) => {
                let (dz, _) = self.norm(unit.norm, dy, Readers::Products(self.precision));
                Some(self.convolution(unit.convolution, dz, None))
            }
        }
    }

    /// The gradient by the input, added to `onto`.
    fn convolution(
        &mut self,
        record: ConvolutionRecord,
        dy: Maps,
        onto: Option<Gradient<'a>>,
    ) -> Gradient<'a> {
        let ConvolutionRecord { window, weight, input } = record;
        let convolution = Convolution { window, precision: self.precision };
        let weights = &mut self.network.values[weight];
        let transposed =
            convolution.descend(weights, &input, &dy, self.step, weight != FIRST_PARAMETER);
        let piece = move |place, afterwards: &[&[PanelRow]]| {
            let mut sums = onto.as_ref().map(|onto| (onto.piece)(place, &[])).unwrap_or_default();
            convolution.add_input_gradient(&mut sums, place, &dy, &transposed, afterwards);
            sums
        };
        Gradient { shape: input.shape, piece: Box::new(piece) }
    }

    /// The gradient by the input, and the one behind the ReLU.
    fn norm(&mut self, record: NormRecord, dy: Gradient, readers: Readers) -> (Maps, Maps) {
        let NormRecord { affine, input, statistics, panels, gate } = record;
        let shape = input.shape;
        let (g, of_pieces) = Maps::with_summaries(shape, Threads::Pool, Readers::Others, |place| {
            let x = &input[place].rows[..];
            let (gate, y) = match &gate {
                Gate::Open => (Gate::Open, &[][..]),
                Gate::Own => (Gate::Own, &[][..]),
                Gate::Output(y) => (Gate::Output(&y[place].rows[..]), &y[place].rows[..]),
            };
            let mut rows = (dy.piece)(place, &[x, y]);
            let sums = panels[place.panel].pass_gate(&mut rows, x, gate);
            (rows, sums)
        });
        drop(dy);
        let mut sums = Vec::new();
        for (panel, norm) in panels.iter().enumerate() {
            sums.push(GradientSums::of_batch(&of_pieces, shape, panel));
            let block = &mut self.network.values[affine].blocks[panel];
            block.descend(&norm.affine_gradient(&sums[panel]), self.step);
            if let Some(running) = &mut self.network.running[affine] {
                statistics[panel].blend_into(&mut running.blocks[panel].values);
            }
        }
        let pieces = in_pool(input.pieces, |number, mut x| {
            let panel = shape.place(number).panel;
            let rows = shape.batch * shape.positions;
            panels[panel].input_gradient(&mut x.rows, &g.pieces[number].rows, &sums[panel], rows);
            Piece::new(x.rows, readers)
        });
        (Maps { shape, pieces }, g)
    }

    /// db = Σ dy
    fn bias(&mut self, bias: usize, dy: &Maps) {
        in_pool(&mut self.network.values[bias].blocks, |panel, block| {
            let mut sum = PanelRow::ZERO;
            for piece in dy.pieces[panel..].iter().step_by(dy.shape.panels()) {
                for row in piece.rows.iter() {
                    sum.add(row);
                }
            }
            block.descend(&[sum], self.step);
        });
    }
}
