//! A batch's maps, cut into pieces that fit the cache.
//!
//! A piece is the work of one thread at a time. The cuts depend on the shape alone, and sums over
//! pieces run in their order, so no result depends on the number of threads.

use std::ops::{Index, Range};

use super::product::{Piece, Readers};
use super::row::{PANEL, PanelRow, panel_width};
use super::rows::PanelRows;
use super::threads::Threads;

/// The samples of a piece.
const GROUP: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct MapShape {
    pub batch: usize,
    pub positions: usize,
    pub channels: usize,
}

/// Where a piece lies. Pieces are ordered by these three in turn, so that a thread tends to keep
/// its samples from layer to layer.
#[derive(Clone, Copy)]
pub(super) struct PieceIndex {
    pub group: usize,
    pub position: usize,
    pub panel: usize,
}

impl MapShape {
    pub fn groups(self) -> usize {
        self.batch.div_ceil(GROUP)
    }

    pub fn panels(self) -> usize {
        self.channels.div_ceil(PANEL)
    }

    pub fn pieces(self) -> usize {
        self.groups() * self.positions * self.panels()
    }

    pub fn place(self, piece: usize) -> PieceIndex {
        PieceIndex {
            group: piece / self.panels() / self.positions,
            position: piece / self.panels() % self.positions,
            panel: piece % self.panels(),
        }
    }

    pub fn piece(self, place: PieceIndex) -> usize {
        (place.group * self.positions + place.position) * self.panels() + place.panel
    }

    pub fn samples(self, place: PieceIndex) -> Range<usize> {
        place.group * GROUP..self.batch.min((place.group + 1) * GROUP)
    }

    /// The channels of a piece.
    pub fn width(self, place: PieceIndex) -> usize {
        panel_width(self.channels, place.panel)
    }

    pub fn zeros(self, place: PieceIndex) -> PanelRows {
        PanelRows::filled(self.samples(place).len(), PanelRow::ZERO)
    }
}

pub(super) struct Maps {
    pub shape: MapShape,
    pub pieces: Vec<Piece>,
}

impl Maps {
    /// From the rows of each piece.
    pub fn new(
        shape: MapShape,
        threads: Threads,
        readers: Readers,
        rows: impl Fn(PieceIndex) -> PanelRows + Sync,
    ) -> Self {
        Self::with_summaries(shape, threads, readers, |place| (rows(place), ())).0
    }

    /// Also keeps what else `work` finds out about each piece while that is in the cache.
    pub fn with_summaries<T: Send>(
        shape: MapShape,
        threads: Threads,
        readers: Readers,
        work: impl Fn(PieceIndex) -> (PanelRows, T) + Sync,
    ) -> (Self, Vec<T>) {
        let made = threads.map(shape.pieces(), |piece| {
            let place = shape.place(piece);
            let (rows, summary) = work(place);
            (Piece::new(rows, readers), summary)
        });
        let (pieces, summaries) = made.into_iter().unzip();
        (Self { shape, pieces }, summaries)
    }

    /// One piece, times each sample's own factor for each channel.
    pub fn scaled(&self, place: PieceIndex, factors: &[Vec<f32>]) -> PanelRows {
        let mut rows = PanelRows::copied(&self[place].rows);
        for (row, factors) in rows.iter_mut().zip(&factors[self.shape.samples(place)]) {
            let factors = PanelRow::of_panel(factors, place.panel);
            *row = PanelRow::from_fn(|c| row[c] * factors[c]);
        }
        rows
    }

    /// One sample's values, position by position.
    pub fn of_sample(&self, sample: usize) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.shape.positions * self.shape.channels);
        for position in 0..self.shape.positions {
            for panel in 0..self.shape.panels() {
                let place = PieceIndex { group: sample / GROUP, position, panel };
                values.extend(&self[place].rows[sample % GROUP][..self.shape.width(place)]);
            }
        }
        values
    }
}

impl Index<PieceIndex> for Maps {
    type Output = Piece;

    fn index(&self, place: PieceIndex) -> &Piece {
        &self.pieces[self.shape.piece(place)]
    }
}
