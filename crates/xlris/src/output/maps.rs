//! A study's maps, drawn.

use xlris_geometry::Span;
use xlris_report::{Map, MapPanel};
use xlris_study::{Figure, MapView, Results};

use super::drawing::{Drawing, print_size};
use super::labels::{axis_label, label_in};
use crate::error::Result;

/// The colours of a beam's field and of a belief, in dB.
const DECIBEL_LIMITS: Span = Span::between(-30.0, 0.0);

/// The map of `quantity` over a `view`, without its panels.
pub(crate) fn empty_map(view: &MapView, quantity: &str) -> Map {
    let [x, y] = view.names();
    let [across, up] = view.spans();
    Map {
        x_label: axis_label(x),
        y_label: axis_label(y),
        value_label: axis_label(quantity),
        x_range: (across.low, across.high),
        y_range: (up.low, up.high),
        ..Map::default()
    }
}

pub(super) fn draw(
    name: String,
    figure: &Figure,
    (view, quantity): (MapView, &str),
    results: &Results,
) -> Result<Drawing> {
    let config = &figure.config;
    let usual_limits = ["focus_db", "posterior_db"].contains(&quantity).then_some(DECIBEL_LIMITS);
    let mut map = Map {
        x_label: label_in(config, &config.x_label, &figure.x),
        y_label: label_in(config, &config.y_label, &figure.y),
        value_label: label_in(config, &config.colour_label, quantity),
        value_limits: config.colour_limits.or(usual_limits).map(|span| (span.low, span.high)),
        print: print_size(config),
        ..empty_map(&view, quantity)
    };
    for panel in figure.panels(results) {
        map.panels.push(MapPanel { title: panel.title, values: panel.values, ring: panel.user });
    }
    if map.panels.is_empty() {
        map.panels
            .push(MapPanel { title: format!("no scheme gives {quantity}"), ..MapPanel::default() });
    }
    let caption = figure.config.title.clone().unwrap_or_else(|| match quantity {
        "focus_db" => "The field of one user's beam. The ring is the user.".to_owned(),
        "posterior_db" => {
            "Where the search believes one user to be. The ring is the user.".to_owned()
        }
        _ => format!("Mean {quantity} by where the users are. A white cell has none."),
    });
    let csv = map.csv([&figure.x, &figure.y, quantity])?;
    Ok(Drawing { name, caption, svg: map.svg(), csv, is_for_print: map.print.is_some() })
}
