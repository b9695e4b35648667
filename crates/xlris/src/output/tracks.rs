//! One user's true and estimated track, on the plan of its site.

use xlris_geometry::Point;
use xlris_report::{Cell, Feature, Shape, Style, Table};
use xlris_study::{Conditions, Experiment, Figure, Record, Results, Row};

use super::drawing::Drawing;
use super::plan::{from_above, site_plan};
use super::styles::styles;
use crate::error::{Result, refusal};

const COLUMNS: [&str; 7] =
    ["label", "step", "user_x_m", "user_y_m", "blocked", "estimate_x_m", "estimate_y_m"];
// Numbers in the row of styles.
const BLACK: usize = 0;
const OLIVE: usize = 9;
/// An estimate further out than this many times the site's reach would shrink the site to a speck.
const MOST_REACH: f64 = 1.3;

pub(crate) fn draw_track(
    name: String,
    figure: &Figure,
    conditions: &Conditions,
    results: &Results,
) -> Result<Drawing> {
    let tracks = figure.tracks(results);
    let mut plan = site_plan(conditions, &Experiment::open(conditions)?)
        .ok_or_else(|| refusal("a track needs a site"))?;
    // The rows differ in where the user is only by the time that their pilots take.
    let truth = tracks.first().map_or(&[][..], |(.., waypoints)| waypoints);
    let true_places = |is_shown: fn(&&Record) -> bool| -> Vec<(f64, f64)> {
        truth.iter().filter(is_shown).filter_map(|own| own.position).map(from_above).collect()
    };
    let way = true_places(|_| true);
    let site = plan
        .features
        .iter()
        .filter(|feature| feature.tag.is_none_or(|(tag, _)| tag != "near field"));
    let places = site.flat_map(|feature| &feature.places).chain(&way);
    let reach_m = places.map(|(x, y)| x.hypot(*y)).fold(0.0, f64::max);
    // A boundary beyond the site would take most of the picture.
    plan.features
        .retain(|feature| feature.places.iter().all(|(x, y)| x.hypot(*y) <= MOST_REACH * reach_m));

    let mut add = |label: String, shape: Shape, style: Style, places: Vec<(f64, f64)>| {
        if !places.is_empty() {
            plan.features.push(Feature { label, tag: None, shape, style, places });
        }
    };
    add("true track".to_owned(), Shape::Outline, Style::nth(BLACK), way.clone());
    add(
        "its start".to_owned(),
        Shape::Markers,
        Style::nth(BLACK),
        true_places(|own| own.step == 0),
    );
    add("blocked".to_owned(), Shape::Dots, Style::nth(OLIVE), true_places(|own| own.is_blocked));
    let schemes: Vec<_> = tracks.iter().map(|(row, ..)| (&*row.scheme, row.style())).collect();
    for ((_, label, waypoints), style) in tracks.iter().zip(styles(results, &schemes)) {
        let mut places: Vec<_> =
            waypoints.iter().filter_map(|own| own.estimate).map(from_above).collect();
        let count = places.len();
        places.retain(|(x, y)| x.hypot(*y) <= MOST_REACH * reach_m);
        let label = match count - places.len() {
            0 => label.clone(),
            off => format!("{label}, {off} off the plan"),
        };
        add(label, Shape::SmallMarkers, style, places);
    }

    let caption = figure.config.title.clone().unwrap_or_else(|| {
        "One user's track, and where each scheme believed it to be. A surface tells a direction far \
         better than a range."
            .to_owned()
    });
    let csv = table(&tracks).csv()?;
    Ok(Drawing { name, caption, svg: plan.svg(), csv, is_for_print: false })
}

fn table(tracks: &[(&Row, String, &[Record])]) -> Table {
    let cells = |place: Option<Point>| match place {
        Some(place) => [place.x, place.y].map(|metres| Cell::single(metres as f32)),
        None => [Cell::empty(), Cell::empty()],
    };
    let mut rows = Vec::new();
    for (_, label, waypoints) in tracks {
        for waypoint in *waypoints {
            let mut row = vec![Cell::text(label), Cell::number(waypoint.step as f64)];
            row.extend(cells(waypoint.position));
            row.push(Cell::number(waypoint.is_blocked.into()));
            row.extend(cells(waypoint.estimate));
            rows.push(row);
        }
    }
    Table::new(&COLUMNS, rows)
}
