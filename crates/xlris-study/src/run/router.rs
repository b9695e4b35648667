//! Where one case's records go: to the figures that need them, and to the caller.

use super::rows::CaseRows;
use super::tally::RowTally;
use super::user_map;
use crate::case::Case;
use crate::error::{Error, Result};
use crate::experiment::Experiment;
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
        experiment: &Experiment,
        figures: &'a [Figure],
        first_row: usize,
        sink: Option<&'a mut RecordSink<'b>>,
    ) -> Self {
        let empty = |(_, keys)| RowGatherers { keys, gatherers: Vec::new(), gathered: Vec::new() };
        let mut row_gatherers: Vec<RowGatherers> = case.rows().map(empty).collect();
        for figure in figures {
            let Some(gatherer) = figure.gatherer(case, experiment) else { continue };
            for row in row_gatherers.iter_mut().filter(|row| figure.shows(&row.keys)) {
                row.gatherers.push((figure.number(), gatherer.clone()));
            }
        }
        Self { figures, sink, first_row, row_gatherers }
    }

    /// Draws the maps of one user that show the case's `row`.
    pub fn draw_user_maps(&mut self, row: usize, rows: &mut CaseRows) -> Result<()> {
        let own = &mut self.row_gatherers[row];
        for figure in self.figures.iter().filter(|figure| figure.shows(&own.keys)) {
            if let Some(map) = figure.map_config()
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
        for trial in 0..tallies[0].scores.len() {
            for (row, tally) in (first_row..).zip(tallies) {
                for (_, gatherer) in &mut self.row_gatherers[row].gatherers {
                    gatherer.add(&tally.scores[trial]);
                }
                let Some(sink) = &mut self.sink else { continue };
                for record in &tally.scores[trial].records {
                    sink(&Record { row: self.first_row + row, ..record.clone() })
                        .map_err(Error::Sink)?;
                }
            }
        }
        Ok(())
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
