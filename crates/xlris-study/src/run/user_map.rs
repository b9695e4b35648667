//! Maps of one user: the field of its beam, and what the search believed on the way there.
//!
//! Its trial is aligned once more for this. It meets the same draws, so it ends as it does in the scores.

use std::cell::RefCell;

use xlris_base::Invalid;
use xlris_geometry::Point;
use xlris_schemes::{Probe, Watcher};

use super::rows::CaseRows;
use super::steps::Task;
use crate::case::Case;
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::figure::{MAX_PANELS, MapFigure, MapSubject};
use crate::metric::in_front;
use crate::view::{MapView, PanelValues};

/// A map's values stop here, 60 dB down.
const LEAST_SHARE: f64 = 1e-6;
/// Enough that an even belief shows little grain.
const DRAWS_A_CELL: usize = 64;
const MOST_DRAWS: usize = 1 << 19;

/// The panels of a map of one of a case's `rows`, unless it is a map of all users.
pub(super) fn panels(
    rows: &mut CaseRows,
    row: usize,
    map: &MapFigure,
) -> Result<Option<Vec<PanelValues>>> {
    let CaseRows { case, experiment, .. } = *rows;
    let mut user_map = || rows.task(row).map(|task| UserMap { case, experiment, task });
    match &map.subject {
        MapSubject::Metric(_) => Ok(None),
        MapSubject::Beam { trial } => Ok(Some(vec![user_map()?.beam(&map.view, *trial)?])),
        MapSubject::Belief { trial, after_pilots } => {
            user_map()?.beliefs(&map.view, *trial, after_pilots.as_deref()).map(Some)
        }
    }
}

/// One row's way to a map.
struct UserMap<'a> {
    case: &'a Case,
    experiment: &'a Experiment,
    task: Task<'a>,
}

impl UserMap<'_> {
    fn beam(&self, view: &MapView, trial: usize) -> Result<PanelValues> {
        let (probe, position) = self.align(trial, None)?;
        let site = self.experiment.site().geometry().expect("reading has checked the site");
        let level = position.unwrap_or(site.layout().region().uniform_point([0.5; 3]));
        let mut values = view.focus(site, &site.beam(&probe), level);
        for value in values.iter_mut().flatten() {
            *value = decibels(*value);
        }
        Ok(PanelValues {
            title: String::new(),
            values,
            user: position.map(|own| view.place_of(own)),
        })
    }

    fn beliefs(
        &self,
        view: &MapView,
        trial: usize,
        wanted: Option<&[usize]>,
    ) -> Result<Vec<PanelValues>> {
        let snapshots = BeliefSnapshots { view, wanted, pages: RefCell::default() };
        let (_, position) = self.align(trial, Some(&snapshots))?;
        let user = position.map(|own| view.place_of(in_front(own)));
        let mut panels = Vec::new();
        for (pilots, values) in snapshots.pages.into_inner() {
            let title = if pilots == 1 { "1 pilot".to_owned() } else { format!("{pilots} pilots") };
            panels.push(PanelValues { title, values, user });
        }
        if panels.is_empty() {
            let problem = format!(
                "names \"belief\", and `{}` keeps none of where a user is at this site: remove the \
                 figure, or try `learn = false`",
                self.task.name
            );
            return Err(Invalid::new("map", problem).into());
        }
        Ok(panels)
    }

    /// The beam and the place of the trial's first user, at its first step.
    fn align(&self, trial: usize, watcher: Option<&dyn Watcher>) -> Result<(Probe, Option<Point>)> {
        let plan = self.case.conditions.evaluation().plan();
        let mut batch = self.experiment.users().batch(plan, trial..trial + 1, 0);
        let stepper = self.task.stepper(self.case, self.experiment, trial..trial + 1);
        let mut alignments = stepper
            .watched_by(watcher)
            .step(&mut *batch, self.task.pilot_snr_db())
            .map_err(|cause| Error::Scheme { name: self.task.name.to_owned(), cause })?;
        Ok((alignments[0].beams.swap_remove(0), batch.position(0)))
    }
}

/// Keeps a search's belief after the `wanted` numbers of pilots, or else after each and the last.
struct BeliefSnapshots<'a> {
    view: &'a MapView,
    wanted: Option<&'a [usize]>,
    pages: RefCell<Vec<(usize, Vec<Vec<f64>>)>>,
}

impl Watcher for BeliefSnapshots<'_> {
    fn see(&self, pilots: usize, is_last: bool, draw: &dyn Fn(usize) -> Vec<Point>) {
        let mut pages = self.pages.borrow_mut();
        let last = pages.last().map(|(pilots, _)| *pilots);
        let is_due = match self.wanted {
            // A round of several pilots, or an early stop, may pass a wanted number by.
            Some(wanted) => {
                wanted.iter().any(|&count| Some(count) > last && (count <= pilots || is_last))
            }
            None => is_last || pages.len() + 1 < MAX_PANELS,
        };
        if is_due {
            let draws = draw((DRAWS_A_CELL * self.view.cells()).min(MOST_DRAWS));
            pages.push((pilots, density_db(self.view, &draws)));
        }
    }
}

/// The draws in each cell, against those in the fullest.
fn density_db(view: &MapView, draws: &[Point]) -> Vec<Vec<f64>> {
    let mut counts = vec![0.0; view.cells()];
    for cell in draws.iter().filter_map(|&draw| view.cell_of(in_front(draw))) {
        counts[cell] += 1.0;
    }
    let most = counts.iter().copied().fold(1.0, f64::max);
    view.rows_of(|cell| decibels(counts[cell] / most))
}

fn decibels(share: f64) -> f64 {
    10.0 * share.max(LEAST_SHARE).log10()
}
