//! A site from above, to scale.

use std::sync::Arc;

use kuva::backend::terminal::TerminalBackend;
use kuva::plot::legend::{LegendEntry, LegendShape};
use kuva::plot::line::LinePlot;
use kuva::plot::scatter::ScatterPlot;
use kuva::render::layout::{Layout, TickFormat};
use kuva::render::plots::Plot;
use kuva::render::render::{Primitive, Scene, TextAnchor, render_multiple};

use crate::Style;
use crate::axis::tick_label;
use crate::render::{LINE_WIDTH, svg};
use crate::text::{self, FONT_FAMILY, LABEL_SIZE, TICK_SIZE, literal};

/// The share of the longer side that is left free at each edge.
const MARGIN_SHARE: f64 = 0.06;
/// The shorter side is at least this share of the longer one.
const LEAST_ASPECT: f64 = 0.4;

// Lengths in the SVG's pixels.
const LONGER_SIDE: f64 = 520.0;
const LEFT_MARGIN: f64 = 76.0;
const TOP_MARGIN: f64 = 16.0;
const BOTTOM_MARGIN: f64 = 56.0;
const LEGEND_GAP: f64 = 22.0;
const LEGEND_WIDTH: f64 = 390.0;
const DOT_SIZE: f64 = 1.6;
const SMALL_MARKER_SIZE: f64 = 2.8;
const MARKER_SIZE: f64 = 6.0;
const BAR_WIDTH: f64 = 5.0;

/// The most characters that a sketch takes, across and down.
const SKETCH_COLUMNS: f64 = 64.0;
const SKETCH_ROWS: f64 = 16.0;
/// A Braille character has 2 × 4 dots, which are about as far apart across as down.
const DOTS_ACROSS: f64 = 2.0;
const DOTS_DOWN: f64 = 4.0;
/// The scene's units to a dot.
const DOT: f64 = 8.0;

/// x and y, in metres.
type FloorPoint = (f64, f64);

/// How a feature's places are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A line through them.
    Outline,
    /// A thick line through them, which shows however short it is.
    Bar,
    /// A dot at each.
    Dots,
    /// A marker at each.
    Markers,
    /// A small marker at each, for many places.
    SmallMarkers,
}

/// One thing on a plan.
#[derive(Clone, Debug, PartialEq)]
pub struct Feature {
    /// Its entry in the legend.
    pub label: String,
    /// A word that stands for it in a sketch, and where.
    pub tag: Option<(&'static str, FloorPoint)>,
    /// How it is drawn.
    pub shape: Shape,
    /// Its look.
    pub style: Style,
    /// x and y, in metres.
    pub places: Vec<FloorPoint>,
}

/// Features on the floor, with a metre as long across as it is up. Later ones lie on top.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// What it shows.
    pub features: Vec<Feature>,
}

/// The part of the floor that is shown, in metres.
struct FloorExtent {
    left: f64,
    bottom: f64,
    width: f64,
    height: f64,
}

impl Plan {
    /// The picture as SVG.
    pub fn svg(&self) -> String {
        let FloorExtent { left, bottom, width, height } = self.view();
        let pixels_a_metre = LONGER_SIDE / width.max(height);
        let plot_right = LEFT_MARGIN + width * pixels_a_metre;
        let layout = Layout::new((left, left + width), (bottom, bottom + height))
            .with_font_family(FONT_FAMILY)
            .with_x_label("x (m)")
            .with_y_label("y (m)")
            .with_label_size(LABEL_SIZE)
            .with_tick_size(TICK_SIZE)
            .with_box_axes()
            .with_width(plot_right + LEGEND_WIDTH)
            .with_height(TOP_MARGIN + height * pixels_a_metre + BOTTOM_MARGIN)
            .with_force_margins(LEFT_MARGIN, LEGEND_WIDTH)
            .with_force_margins_y(TOP_MARGIN, BOTTOM_MARGIN)
            .with_x_axis_min(left)
            .with_x_axis_max(left + width)
            .with_y_axis_min(bottom)
            .with_y_axis_max(bottom + height)
            .with_tick_format(TickFormat::Custom(Arc::new(tick_label)))
            .with_legend_entries(self.features.iter().map(Feature::legend_entry).collect())
            .with_legend_box(false)
            .with_legend_at(plot_right + LEGEND_GAP, 2.0 * TOP_MARGIN);
        svg(render_multiple(self.features.iter().flat_map(Feature::plots).collect(), layout))
    }

    /// The same in a few lines of plain text, with its scale below.
    pub fn sketch(&self) -> String {
        let view = self.view();
        let dots_a_metre =
            (SKETCH_COLUMNS * DOTS_ACROSS / view.width).min(SKETCH_ROWS * DOTS_DOWN / view.height);
        let columns = (view.width * dots_a_metre / DOTS_ACROSS).round();
        let rows = (view.height * dots_a_metre / DOTS_DOWN).round();
        let top = view.bottom + view.height;
        let on_dot = |(x, y): FloorPoint| {
            let dots = |metres: f64| (metres * dots_a_metre).floor() * DOT;
            (dots(x - view.left), dots(top - y))
        };

        let mut scene = Scene::new(columns * DOTS_ACROSS * DOT, rows * DOTS_DOWN * DOT);
        for feature in &self.features {
            scene.elements.extend(feature.primitives(on_dot));
        }
        let coloured = TerminalBackend::new(columns as usize, rows as usize).render_scene(&scene);
        let plain = console::strip_ansi_codes(&coloured);
        let lines: Vec<&str> = plain.lines().map(str::trim_end).collect();
        format!(
            "{}\nFrom above, with x to the right and y up. Ten columns are {:.2} m.\n",
            lines.join("\n").trim_matches('\n'),
            10.0 * DOTS_ACROSS / dots_a_metre
        )
    }

    fn view(&self) -> FloorExtent {
        let mut low = [0.0f64; 2];
        let mut high = [0.0f64; 2];
        for &(x, y) in self.features.iter().flat_map(|feature| &feature.places) {
            low = [low[0].min(x), low[1].min(y)];
            high = [high[0].max(x), high[1].max(y)];
        }
        let mut longer = (high[0] - low[0]).max(high[1] - low[1]);
        if longer == 0.0 {
            longer = 1.0;
        }
        let [width, height] = [0, 1].map(|axis| {
            (high[axis] - low[axis]).max(LEAST_ASPECT * longer) + 2.0 * MARGIN_SHARE * longer
        });
        let left = (low[0] + high[0] - width) / 2.0;
        let bottom = (low[1] + high[1] - height) / 2.0;
        FloorExtent { left, bottom, width, height }
    }
}

impl Feature {
    fn plots(&self) -> Vec<Plot> {
        if self.places.is_empty() {
            return Vec::new();
        }
        let places = self.places.iter().copied();
        let colour = self.style.colour();
        let dots =
            |size| ScatterPlot::new().with_data(places.clone()).with_color(&colour).with_size(size);
        let markers = |size| Plot::Scatter(dots(size).with_marker(self.style.solid_marker()));
        match self.shape {
            Shape::Outline => vec![self.style.line(&self.places)],
            Shape::Bar => {
                let line = LinePlot::new().with_data(places.clone()).with_color(&colour);
                vec![
                    Plot::Line(line.with_stroke_width(BAR_WIDTH)),
                    Plot::Scatter(dots(BAR_WIDTH / 2.0)),
                ]
            }
            Shape::Dots => vec![Plot::Scatter(dots(DOT_SIZE))],
            Shape::Markers => vec![markers(MARKER_SIZE)],
            Shape::SmallMarkers => vec![markers(SMALL_MARKER_SIZE)],
        }
    }

    fn legend_entry(&self) -> LegendEntry {
        LegendEntry {
            label: literal(&self.label),
            color: self.style.colour(),
            shape: match self.shape {
                Shape::Outline => LegendShape::Line,
                Shape::Bar => LegendShape::Rect,
                Shape::Dots => LegendShape::CircleSize(DOT_SIZE),
                Shape::Markers | Shape::SmallMarkers => {
                    LegendShape::Marker(self.style.solid_marker())
                }
            },
            dasharray: self.style.dash(),
        }
    }

    /// Its part of a sketch. A marker is shown by its tag alone.
    fn primitives(&self, on_dot: impl Fn(FloorPoint) -> FloorPoint) -> Vec<Primitive> {
        let points: Vec<FloorPoint> = self.places.iter().map(|&place| on_dot(place)).collect();
        let colour = self.style.colour().into();
        let mut primitives = Vec::new();
        match self.shape {
            Shape::Outline if is_rectilinear(&self.places) => {
                primitives.push(Primitive::PolyLine {
                    points,
                    stroke: colour,
                    stroke_width: LINE_WIDTH,
                    stroke_dasharray: None,
                });
            }
            Shape::Outline | Shape::Bar | Shape::Dots | Shape::SmallMarkers => {
                let (cx, cy) = points.into_iter().unzip();
                primitives.push(Primitive::CircleBatch {
                    cx,
                    cy,
                    r: DOT / 2.0,
                    fill: colour,
                    fill_opacity: None,
                    stroke: None,
                    stroke_width: None,
                });
            }
            Shape::Markers => {}
        }
        if let Some((word, place)) = self.tag {
            primitives.push(text::line(word, on_dot(place), 0, TextAnchor::Middle));
        }
        primitives
    }
}

/// Whether box-drawing characters can follow a line through these places.
fn is_rectilinear(places: &[FloorPoint]) -> bool {
    places.windows(2).all(|ends| ends[0].0 == ends[1].0 || ends[0].1 == ends[1].1)
}
