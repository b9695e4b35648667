//! Maps of one user: the field of its beam, and what the search believed on the way there.
//!
//! Its trial is aligned once more for this. It meets the same draws, so it ends as it does in the scores.

use std::cell::RefCell;

use xlris_base::Invalid;
use xlris_geometry::Point;
use xlris_schemes::{Probe, Watcher};

use super::task::Task;
use crate::figure::{MAX_PANELS, MapFigure, MapSubject};
use crate::metric::in_front;
use crate::{MapView, PanelValues, Result};

/// A map's values stop here, 60 dB down.
const LEAST_SHARE: f64 = 1e-6;
/// Enough that an even belief shows little grain.
const DRAWS_A_CELL: usize = 64;
const MOST_DRAWS: usize = 1 << 19;

/// The panels of one row in a map of one user. A map of all users has none.
pub(super) fn panels(task: &Task, map: &MapFigure) -> Result<Vec<PanelValues>> {
    match &map.subject {
        MapSubject::Metric(_) => Ok(Vec::new()),
        MapSubject::Beam { trial } => Ok(vec![beam(task, &map.view, *trial)?]),
        MapSubject::Belief { trial, after_pilots } => {
            beliefs(task, &map.view, *trial, after_pilots.as_deref())
        }
    }
}

fn beam(task: &Task, view: &MapView, trial: usize) -> Result<PanelValues> {
    let (probe, position) = align(task, trial, None)?;
    let site = task.experiment.site().geometry().expect("reading has checked the site");
    let level = position.unwrap_or(site.layout().region().uniform_point([0.5; 3]));
    let mut values = view.focus(site, &site.beam(&probe), level);
    for value in values.iter_mut().flatten() {
        *value = decibels(*value);
    }
    Ok(PanelValues { title: String::new(), values, user: position.map(|own| view.place_of(own)) })
}

fn beliefs(
    task: &Task,
    view: &MapView,
    trial: usize,
    wanted: Option<&[usize]>,
) -> Result<Vec<PanelValues>> {
    let snapshots = BeliefSnapshots { view, wanted, pages: RefCell::default() };
    let (_, position) = align(task, trial, Some(&snapshots))?;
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
            task.variant.name
        );
        return Err(Invalid::new("map", problem).into());
    }
    Ok(panels)
}

/// The beam and the place of the trial's first user, at its first step.
fn align(
    task: &Task,
    trial: usize,
    watcher: Option<&dyn Watcher>,
) -> Result<(Probe, Option<Point>)> {
    let mut batch = task.batch(&(trial..trial + 1));
    let mut stepper = task.stepper(trial..trial + 1).watched_by(watcher);
    let mut alignments =
        stepper.step(&mut *batch, task.snr_db).map_err(|cause| task.variant.failure(cause))?;
    Ok((alignments[0].beams.swap_remove(0), batch.position(0)))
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
