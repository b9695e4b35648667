//! Where one case's records go: to the figures that need them, and to the caller.

use super::rows::CaseRows;
use super::tally::RowTally;
use super::user_map;
use crate::case::Case;
use crate::error::{Error, Result};
use crate::figure::Figure;
use crate::gather::{Gathered, Gatherer};
use crate::record::{Record, RecordSink};
use crate::results::RowKeys;

pub(super) struct RecordRouter<'a, 'b> {
    figures: &'a [Figure],
    sink: Option<&'a mut RecordSink<'b>>,
    /// The index of the case's first row among the study's.
    first_row: usize,
    row_gatherers: Vec<RowGatherers>,
}

/// One row's part of each figure, by the figure's number.
struct RowGatherers {
    keys: RowKeys,
    gatherers: Vec<(usize, Gatherer)>,
    gathered: Vec<(usize, Gathered)>,
}

impl<'a, 'b> RecordRouter<'a, 'b> {
    pub fn open(
        case: &Case,
        figures: &'a [Figure],
        first_row: usize,
        sink: Option<&'a mut RecordSink<'b>>,
    ) -> Self {
        let mut row_gatherers = Vec::new();
        for (_, keys) in case.rows() {
            let gatherer = |own: &Figure| Some((own.number(), own.gatherer(case, &keys)?));
            let gatherers = figures.iter().filter_map(gatherer).collect();
            row_gatherers.push(RowGatherers { keys, gatherers, gathered: Vec::new() });
        }
        Self { figures, sink, first_row, row_gatherers }
    }

    /// Whether it needs more of the case than its means.
    pub fn wants_records(&self) -> bool {
        self.sink.is_some() || self.figures.iter().any(Figure::needs_records)
    }

    /// Draws the maps of one user that show the case's `row`.
    pub fn draw_user_maps(&mut self, row: usize, rows: &mut CaseRows) -> Result<()> {
        let own = &mut self.row_gatherers[row];
        for figure in self.figures {
            if let Some(map) = figure.map_of(&own.keys)
                && let Some(panels) = user_map::panels(rows, row, map)?
            {
                own.gathered.push((figure.number(), Gathered::Panels(panels)));
            }
        }
        Ok(())
    }

    /// Takes one chunk's records of the case's rows from `first_row` on. It goes trial by trial, so
    /// that their order does not depend on the chunks' size.
    pub fn add_chunk(&mut self, first_row: usize, tallies: &[RowTally]) -> Result<()> {
        for trial in 0..tallies[0].records.len() {
            for (row, tally) in (first_row..).zip(tallies) {
                for record in &tally.records[trial] {
                    self.add(row, record)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, row: usize, record: &Record) -> Result<()> {
        for (_, gatherer) in &mut self.row_gatherers[row].gatherers {
            gatherer.add(record);
        }
        let Some(sink) = &mut self.sink else { return Ok(()) };
        sink(&Record { row: self.first_row + row, ..record.clone() }).map_err(Error::Sink)
    }

    /// What each row keeps for the figures.
    pub fn close(self) -> Vec<Vec<(usize, Gathered)>> {
        let finish = |RowGatherers { gatherers, mut gathered, .. }| {
            for (number, gatherer) in gatherers {
                gathered.extend(gatherer.finish().map(|own| (number, own)));
            }
            gathered
        };
        self.row_gatherers.into_iter().map(finish).collect()
    }
}
