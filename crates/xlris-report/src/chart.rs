//! Curves with their intervals.

use kuva::plot::legend::{LegendEntry, LegendShape};
use kuva::plot::line::{LinePlot, LineStyle};
use kuva::plot::scatter::ScatterPlot;
use kuva::render::layout::{Layout, TickFormat};
use kuva::render::plots::Plot;
use kuva::render::render::{Primitive, Scene, render_multiple};

use crate::render::{labelled, literal, svg};
use crate::{Cell, Style, Table};

/// A figure draws this many curves at most. Its table holds them all.
const MAX_CURVES: usize = 36;
/// A longer curve marks only some of its points.
const MAX_MARKERS: usize = 16;
const MAX_LABEL_LETTERS: usize = 70;
const PLOT_SIZE: (f64, f64) = (470.0, 360.0);
/// Left, top and bottom.
const MARGINS: (f64, f64, f64) = (76.0, 16.0, 56.0);
const LEGEND_LINE: f64 = 18.0;

/// One curve.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its entry in the legend.
    pub label: String,
    /// Its look.
    pub style: Style,
    /// x, y and half the width of y's interval, by rising x.
    pub points: Vec<(f64, f64, Option<f64>)>,
}

/// Curves over one pair of axes, with the legend beside them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chart {
    /// With its unit.
    pub x_label: String,
    /// With its unit.
    pub y_label: String,
    /// Whether x is logarithmic. A curve that lies wholly at x = 0 is then drawn as a level.
    pub log_x: bool,
    /// Whether y is logarithmic.
    pub log_y: bool,
    /// The curves.
    pub series: Vec<Series>,
}

impl Chart {
    /// Every point, under the columns `curve`, `x`, `y` and `y_ci95` named as given.
    pub fn table(&self, x: &str, y: &str) -> Table {
        let row = |label: &str, &(x, y, interval): &(f64, f64, Option<f64>)| {
            let cell = |value: f64| Cell::number(format!("{value:.6e}").parse().unwrap_or(value));
            vec![Cell::text(label), cell(x), cell(y), interval.map_or(Cell::empty(), cell)]
        };
        Table::new(
            &["curve", x, y, &format!("{y}_ci95")],
            self.series
                .iter()
                .flat_map(|series| series.points.iter().map(|point| row(&series.label, point))),
        )
    }

    /// The figure as SVG.
    pub fn svg(&self) -> String {
        let shown = &self.series[..self.series.len().min(MAX_CURVES)];
        // kuva draws what an axis cannot hold as a plunge.
        let fits = |value: f64, is_log: bool| value.is_finite() && (value > 0.0 || !is_log);
        let points = || shown.iter().flat_map(|series| &series.points);
        let xs = extent(points().map(|point| point.0).filter(|&x| fits(x, self.log_x)));
        let ends = points().flat_map(|&(_, y, interval)| {
            [-1.0, 1.0].map(|sign| y + sign * interval.unwrap_or(0.0))
        });
        let (x_range, y_range) = (
            padded(xs, self.log_x),
            padded(extent(ends.filter(|&y| fits(y, self.log_y))), self.log_y),
        );

        let mut plots = Vec::new();
        for Series { style, points, .. } in shown {
            let mut drawn: Vec<_> = points
                .iter()
                .copied()
                .filter(|point| fits(point.0, self.log_x) && fits(point.1, self.log_y))
                .collect();
            if let ([], [(_, y, interval), ..]) = (&drawn[..], &points[..])
                && fits(*y, self.log_y)
            {
                drawn = vec![(xs.0, *y, *interval), (xs.1, *y, *interval)];
            }
            let places = || drawn.iter().map(|point| (point.0, point.1));
            let line = LinePlot::new()
                .with_data(places())
                .with_color(style.colour())
                .with_stroke_width(1.6)
                .with_line_style(style.dash().map_or(LineStyle::Solid, LineStyle::Custom));
            let intervals = drawn.iter().map(|point| {
                point.2.filter(|interval| fits(point.1 - interval, self.log_y)).unwrap_or(0.0)
            });
            plots.push(Plot::Line(if intervals.clone().any(|interval| interval > 0.0) {
                line.with_y_err(intervals)
            } else {
                line
            }));
            let marked = places().step_by(drawn.len().div_ceil(MAX_MARKERS).max(1));
            plots.push(Plot::Scatter(
                ScatterPlot::new()
                    .with_data(marked)
                    .with_color(style.colour())
                    .with_marker(style.marker())
                    .with_size(4.0),
            ));
        }

        let mut labels: Vec<String> = shown.iter().map(|series| shortened(&series.label)).collect();
        let hidden = self.series.len() - shown.len();
        labels
            .last_mut()
            .into_iter()
            .filter(|_| hidden > 0)
            .for_each(|last| *last += &format!("; {hidden} more are in the CSV"));
        let entry = |(series, label): (&Series, &String)| LegendEntry {
            label: label.clone(),
            color: series.style.colour().to_owned(),
            shape: LegendShape::Marker(series.style.marker()),
            dasharray: None,
        };
        let legend_width =
            75.0 + 6.8 * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) as f64;
        let (left, top, bottom) = MARGINS;
        let mut layout = labelled(Layout::new(x_range, y_range), &self.x_label, &self.y_label)
            .with_width(left + PLOT_SIZE.0 + legend_width)
            .with_height(top + PLOT_SIZE.1.max(LEGEND_LINE * (labels.len() + 1) as f64) + bottom)
            .with_force_margins(left, legend_width)
            .with_force_margins_y(top, bottom)
            .with_x_axis_min(x_range.0)
            .with_x_axis_max(x_range.1)
            .with_y_axis_min(y_range.0)
            .with_y_axis_max(y_range.1)
            .with_ticks(7)
            .with_tick_format(TickFormat::Custom(std::sync::Arc::new(tick)))
            .with_legend_entries(shown.iter().zip(&labels).map(entry).collect())
            .with_legend_entry_limit(MAX_CURVES)
            .with_legend_box(false)
            .with_legend_at(left + PLOT_SIZE.0 + 22.0, top + 8.0);
        (layout.log_x, layout.log_y) = (self.log_x, self.log_y);
        if !self.log_x && xs.1 - xs.0 < 7.0 && points().all(|point| point.0.fract() == 0.0) {
            layout = layout.with_x_tick_step(1.0);
        }
        let mut scene = render_multiple(plots, layout);
        add_dashes_to_legend(&mut scene, shown, left + PLOT_SIZE.0);
        svg(scene)
    }
}

/// kuva's legend shows a marker or a dash. In greyscale a reader needs both.
fn add_dashes_to_legend(scene: &mut Scene, series: &[Series], plot_right: f64) {
    let labels = scene.elements.iter_mut().filter_map(|element| match element {
        Primitive::Text { x, y, .. } if *x > plot_right + 22.0 => Some((x, *y)),
        _ => None,
    });
    let swatch = |((x, y), series): ((&mut f64, f64), &Series)| {
        *x += 8.0;
        Primitive::Line {
            x1: *x - 40.0,
            y1: y - 4.2,
            x2: *x - 6.0,
            y2: y - 4.2,
            stroke: series.style.colour().into(),
            stroke_width: 1.6,
            stroke_dasharray: series.style.dash(),
        }
    };
    let swatches: Vec<Primitive> = labels.zip(series).map(swatch).collect();
    scene.elements.extend(swatches);
}

fn shortened(label: &str) -> String {
    let kept: String = label.chars().take(MAX_LABEL_LETTERS).collect();
    literal(&kept) + if kept.len() < label.len() { "…" } else { "" }
}

fn tick(value: f64) -> String {
    let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value);
    let is_plain = (1e-4..1e6).contains(&rounded.abs());
    let text = if is_plain {
        rounded.to_string()
    } else if rounded.abs() < 1e-15 {
        "0".to_owned()
    } else {
        format!("{rounded:e}")
    };
    text.replace('-', "−")
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or((1.0, 1.0))
}

/// A little wider than the data, and never empty.
fn padded((low, high): (f64, f64), is_log: bool) -> (f64, f64) {
    if is_log {
        let factor = (high / low).powf(0.04).max(if high < 3.0 * low { 2.0 } else { 1.0 });
        return (low / factor, high * factor);
    }
    let margin = if high - low > 1e-6 * high.abs() {
        0.04 * (high - low)
    } else if high == 0.0 {
        1.0
    } else {
        0.1 * high.abs()
    };
    (low - margin, high + margin)
}
