//! What a figure's `map` names, and the part of the site that it shows.

use xlris_base::{Invalid, within};
use xlris_geometry::{Point, Span};

use super::config::FigureConfig;
use super::view::{MapView, span_of};
use crate::experiment::LastSite;
use crate::metric::Quantity;
use crate::suggestion::suggestion;
use crate::{Case, Experiment, Metric, Variant};

/// More would be too small to read.
pub(crate) const MAX_PANELS: usize = 24;
/// Cells along a map's longer side.
const MAX_CELLS: usize = 300;
const BEAM_CELLS: usize = 160;
const BELIEF_CELLS: usize = 64;
const METRIC_CELLS: std::ops::RangeInclusive<usize> = 4..=40;
/// By default a square map has a cell for so many users, so that few stay empty.
const USERS_A_CELL: usize = 8;
/// Around the region, where a beam or a belief goes on.
const MARGIN_SHARE: f64 = 0.05;

/// What a map's colours show.
#[derive(Clone, Debug)]
pub(crate) enum MapSubject {
    /// The mean over the users in each cell.
    Metric(Quantity),
    /// The beam of this trial's first user.
    Beam { trial: usize },
    /// Where the search believes that user to be, after these pilots or else after each.
    Belief { trial: usize, after_pilots: Option<Vec<usize>> },
}

#[derive(Clone, Debug)]
pub(crate) struct MapFigure {
    pub subject: MapSubject,
    pub view: MapView,
    /// At most so many.
    pub panels: usize,
}

impl MapFigure {
    /// The map of `name` over the `rows` that the figure's `where` leaves.
    pub(super) fn new(
        name: &str,
        config: &FigureConfig,
        rows: &[(&Case, &Variant)],
    ) -> Result<Self, Invalid> {
        let subject = subject(name, config, rows)?;
        let (most_rows, panels) = match &subject {
            MapSubject::Belief { after_pilots, .. } => {
                (1, after_pilots.as_ref().map_or(MAX_PANELS, Vec::len))
            }
            _ => (MAX_PANELS, rows.len()),
        };
        if !(1..=most_rows).contains(&rows.len()) {
            let problem = format!(
                "would show {} rows of results, and has room for {most_rows}: pick some with \
                 `where`, such as {{ scheme = \"bayes\", snr_db = 10 }}",
                rows.len()
            );
            return Err(Invalid::new("map", problem));
        }

        let last_site = LastSite::default();
        let mut corners = Vec::new();
        for rows in rows.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            let (case, variant) = rows[0];
            check(&subject, case, variant)?;
            corners
                .extend(corners_of(&Experiment::sharing(&case.conditions, &last_site)?, &subject)?);
        }
        let view = MapView::of(bounds(&corners));
        let (view, cells) = match subject {
            MapSubject::Metric(_) => {
                let users = rows.iter().map(|(case, _)| case.records_a_row()).min().unwrap_or(0);
                let cells = (users / USERS_A_CELL).isqrt();
                (view, cells.clamp(*METRIC_CELLS.start(), *METRIC_CELLS.end()))
            }
            MapSubject::Beam { .. } => (view.padded(MARGIN_SHARE, true), BEAM_CELLS),
            MapSubject::Belief { .. } => (view.padded(MARGIN_SHARE, false), BELIEF_CELLS),
        };
        let cells = within("bins", config.bins.unwrap_or(cells), 1..=MAX_CELLS)?;
        let view = view.limited([config.x_limits, config.y_limits]).divided(cells);
        Ok(Self { subject, view, panels })
    }

    /// The column of its values.
    pub fn quantity(&self) -> &str {
        match &self.subject {
            MapSubject::Metric(quantity) => quantity.name(),
            MapSubject::Beam { .. } => "focus_db",
            MapSubject::Belief { .. } => "posterior_db",
        }
    }
}

/// Whose track is shown.
#[derive(Clone, Copy, Debug)]
pub(super) struct TrackMap {
    /// Among the study's cases.
    pub case: usize,
    pub trial: usize,
}

impl TrackMap {
    /// Over those `rows` of the `cases` that the figure's `where` leaves.
    pub fn new(
        config: &FigureConfig,
        cases: &[Case],
        rows: &[(&Case, &Variant)],
    ) -> Result<Self, Invalid> {
        let is_left = |case: &&Case| rows.iter().any(|(own, _)| std::ptr::eq(*own, *case));
        let left: Vec<_> = cases.iter().enumerate().filter(|(_, case)| is_left(case)).collect();
        let (&[(number, case)], ..=MAX_PANELS) = (&left[..], rows.len()) else {
            let problem = format!(
                "would show {} rows of {} cases, and a track has room for {MAX_PANELS} of one: \
                 pick them with `where`, such as {{ speed_mps = 15 }}",
                rows.len(),
                left.len()
            );
            return Err(Invalid::new("map", problem));
        };
        if case.conditions.motion().is_none() {
            return Err(no_motion("map", "track"));
        }
        if !case.has_positions {
            return Err(no_positions("map", "track"));
        }
        let trial = within("trial", config.trial.unwrap_or(0), 0..=case.conditions.trials() - 1)?;
        Ok(Self { case: number, trial })
    }
}

fn subject(
    name: &str,
    config: &FigureConfig,
    rows: &[(&Case, &Variant)],
) -> Result<MapSubject, Invalid> {
    let trial = config.trial.unwrap_or(0);
    if name == "beam" {
        return Ok(MapSubject::Beam { trial });
    }
    if name == "belief" {
        let after_pilots = config.after_pilots.clone();
        if let (Some(counts), Some((_, variant))) = (&after_pilots, rows.first()) {
            check_pilots(counts, variant)?;
        }
        return Ok(MapSubject::Belief { trial, after_pilots });
    }
    match Metric::named(name) {
        Some(Metric::SumRate) => Err(Invalid::new("map", SUM_RATE_HAS_NO_PLACE)),
        Some(metric) => Ok(MapSubject::Metric(Quantity::Metric(metric))),
        None if rows.iter().any(|(case, _)| case.has_own_metrics()) => {
            Ok(MapSubject::Metric(Quantity::Own(name.to_owned())))
        }
        None => {
            let mut choices = vec!["beam", "belief", "track"];
            choices.extend(Metric::ALL.iter().map(|metric| metric.name()));
            Err(Invalid::new("map", format!("names {name:?}: {}", suggestion(name, &choices))))
        }
    }
}

pub(super) const SUM_RATE_HAS_NO_PLACE: &str =
    "names \"sum_rate\", which belongs to a whole trial and has no place: take \"effective_rate\"";

/// Refuses a `key` that names `name`, which needs the users' positions.
pub(super) fn no_positions(key: &str, name: &str) -> Invalid {
    let problem = format!(
        "names {name:?}, and nothing says where this study's users are: a [recording] and \
         [channels] hold no positions, and [paths] only with an array `positions`"
    );
    Invalid::new(key, problem)
}

pub(super) fn no_motion(key: &str, name: &str) -> Invalid {
    Invalid::new(key, format!("names {name:?}, and this study's users stand still: add a [motion]"))
}

fn check_pilots(counts: &[usize], variant: &Variant) -> Result<(), Invalid> {
    const KEY: &str = "after_pilots";
    if !(1..=MAX_PANELS).contains(&counts.len()) || !counts.is_sorted_by(|a, b| a < b) {
        let problem = format!("needs 1 to {MAX_PANELS} rising numbers, such as [0, 2, 4, 8]");
        return Err(Invalid::new(KEY, problem));
    }
    let keys = &variant.parameters;
    if let Some(budget) = keys.get("first_budget").or(keys.get("budget")) {
        let budget = budget.as_integer().map_or(usize::MAX, |budget| budget as usize);
        within(KEY, counts[counts.len() - 1], 0..=budget)?;
    }
    Ok(())
}

fn check(subject: &MapSubject, case: &Case, variant: &Variant) -> Result<(), Invalid> {
    match subject {
        MapSubject::Metric(quantity) => {
            let name = quantity.name();
            if let Some(lack) = Metric::named(name).and_then(|own| own.lack(&case.conditions)) {
                let problem = format!("names {name:?}, which this study cannot draw: {lack}");
                return Err(Invalid::new("map", problem));
            }
            if !case.has_positions {
                return Err(no_positions("map", name));
            }
        }
        MapSubject::Beam { trial } | MapSubject::Belief { trial, .. } => {
            within("trial", *trial, 0..=case.conditions.trials() - 1)?;
        }
    }
    let searches_places = variant.kind == "bayes" && variant.parameters.get("prior").is_none();
    if matches!(subject, MapSubject::Belief { .. }) && !searches_places {
        let problem = format!(
            "names \"belief\", and `{}` has none of where a user is: pick a `bayes` without a \
             `prior` in `where`",
            variant.name
        );
        return Err(Invalid::new("map", problem));
    }
    Ok(())
}

/// Two opposite corners of the box around a file's test users, or else around the region.
fn corners_of(experiment: &Experiment, subject: &MapSubject) -> Result<[Point; 2], Invalid> {
    let Some(site) = experiment.site().geometry() else {
        let problem = "needs a site, and a recording alone has none: add its [scenario]";
        return Err(Invalid::new("map", problem));
    };
    let listed = experiment.listed_positions();
    let mut spans = listed.map_or(site.layout().region().bounds(), |users| bounds(&users));
    if matches!(subject, MapSubject::Belief { .. }) {
        // A belief's front and back are shown as one, as `position_error_m` counts them.
        let Span { low, high } = spans[1];
        spans[1] = Span::between(low.max(-high).max(0.0), high.max(-low));
    }
    Ok([spans.map(|span| span.low).into(), spans.map(|span| span.high).into()])
}

fn bounds(points: &[Point]) -> [Span; 3] {
    [0, 1, 2].map(|axis| span_of(points.iter().map(|&point| <[f64; 3]>::from(point)[axis])))
}
