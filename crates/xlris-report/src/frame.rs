//! A pair of axes with its labels, and its place on the page. Lengths are in the SVG's pixels.

use kuva::render::layout::{AxisLabelOverlap, Layout};
use kuva::render::render::{Scene, TextAnchor};

use crate::axis::{DataRange, Ticks};
use crate::render::svg;
use crate::text::{self, FONT_FAMILY, LABEL_SIZE, LINE_HEIGHT, TICK_SIZE};

const POINTS_A_MM: f64 = 72.0 / 25.4;
/// Around the whole figure.
pub(crate) const PADDING: f64 = 3.0;
/// Above a plot and to its right, for half of a tick's label.
pub(crate) const TOP_MARGIN: f64 = 8.0;
pub(crate) const RIGHT_MARGIN: f64 = 14.0;
/// What the ticks and their labels take below a plot, and the ticks alone to its left.
const TICKS_BELOW: f64 = 24.0;
const TICKS_BESIDE: f64 = 12.0;
/// About the distance between two ticks.
const X_TICK_SPACING: f64 = 55.0;
const Y_TICK_SPACING: f64 = 40.0;
/// Closer than this, kuva would leave out some of their labels.
const LEAST_X_TICK_SPACING: f64 = 26.0;

/// A figure's size on paper.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrintSize {
    /// Of the whole figure.
    pub width_mm: f64,
    /// Of a chart, without a legend below it. It follows the width if it is not given.
    pub height_mm: Option<f64>,
    /// The size of the ticks' type, in points. Labels, lines and markers keep in proportion to it.
    pub font_pt: f64,
}

impl PrintSize {
    fn pixels_a_mm(self) -> f64 {
        f64::from(TICK_SIZE) / self.font_pt * POINTS_A_MM
    }

    pub(crate) fn width(self) -> f64 {
        self.width_mm * self.pixels_a_mm()
    }

    pub(crate) fn height(self) -> Option<f64> {
        Some(self.height_mm? * self.pixels_a_mm())
    }
}

/// The scene as SVG, measured in millimetres if it is for print.
pub(crate) fn sized_svg(scene: Scene, print: Option<PrintSize>) -> String {
    let Scene { width, height, .. } = scene;
    let picture = svg(scene);
    let (Some(print), Some(size), Some(rest)) =
        (print, picture.find(" width="), picture.find(" font-family="))
    else {
        return picture;
    };
    format!(
        "{} width=\"{:.2}mm\" height=\"{:.2}mm\" viewBox=\"0 0 {width:.2} {height:.2}\"{}",
        &picture[..size],
        width / print.pixels_a_mm(),
        height / print.pixels_a_mm(),
        &picture[rest..]
    )
}

/// A rectangle on the page, whose y runs downwards.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(self) -> f64 {
        self.top + self.height
    }

    pub fn grown(self, margin: f64) -> Self {
        Self {
            left: self.left - margin,
            top: self.top - margin,
            width: self.width + 2.0 * margin,
            height: self.height + 2.0 * margin,
        }
    }

    pub fn holds(self, (x, y): (f64, f64)) -> bool {
        (self.left..=self.right()).contains(&x) && (self.top..=self.bottom()).contains(&y)
    }
}

/// Two axes with their ticks.
pub(crate) struct PlotFrame {
    x_axis: DataRange,
    y_axis: DataRange,
    x_ticks: Ticks,
    y_ticks: Ticks,
}

impl PlotFrame {
    /// For a plot of about this size.
    pub fn new(x_axis: DataRange, y_axis: DataRange, (width, height): (f64, f64)) -> Self {
        let count = |length: f64, spacing: f64| ((length / spacing) as usize).clamp(3, 7);
        let mut x_ticks = x_axis.ticks(count(width, X_TICK_SPACING));
        if x_ticks.values.len() as f64 * LEAST_X_TICK_SPACING > width {
            x_ticks = x_axis.ticks(2);
        }
        Self { x_axis, y_axis, x_ticks, y_ticks: y_axis.ticks(count(height, Y_TICK_SPACING)) }
    }

    /// What the y axis takes to the left of the plot, with a `label` of these lines.
    pub fn left_margin(&self, label: &[String]) -> f64 {
        let ticks = text::widest(&self.y_ticks.labels(), TICK_SIZE);
        PADDING + LINE_HEIGHT * label.len() as f64 + ticks + TICKS_BESIDE
    }

    /// What the x axis takes below it.
    pub fn bottom_margin(label: &[String]) -> f64 {
        TICKS_BELOW + LINE_HEIGHT * label.len() as f64 + PADDING
    }

    /// kuva's layout of a plot in `area`, on a page of this size.
    pub fn layout(&self, area: Area, (page_width, page_height): (f64, f64)) -> Layout {
        let (left, right) = self.x_axis.ends();
        let (bottom, top) = self.y_axis.ends();
        let mut layout = Layout::new((left, right), (bottom, top));
        layout.log_x = self.x_axis.is_log;
        layout.log_y = self.y_axis.is_log;
        layout.x_tick_step = self.x_ticks.step;
        layout.y_tick_step = self.y_ticks.step;
        layout
            .with_font_family(FONT_FAMILY)
            .with_tick_size(TICK_SIZE)
            .with_box_axes()
            .with_width(page_width)
            .with_height(page_height)
            .with_force_margins(area.left, page_width - area.right())
            .with_force_margins_y(area.top, page_height - area.bottom())
            .with_x_axis_min(left)
            .with_x_axis_max(right)
            .with_y_axis_min(bottom)
            .with_y_axis_max(top)
            .with_x_tick_format(self.x_ticks.format())
            .with_y_tick_format(self.y_ticks.format())
            .with_x_label_overlap(AxisLabelOverlap::Thin)
    }
}

/// Writes the axes' labels below `area` and at the page's left edge.
pub(crate) fn add_labels(scene: &mut Scene, area: Area, x_label: &[String], y_label: &[String]) {
    let baseline = |line: usize| LABEL_SIZE as f64 - 1.0 + LINE_HEIGHT * line as f64;
    for (line, words) in x_label.iter().enumerate() {
        let place = (area.left + area.width / 2.0, area.bottom() + TICKS_BELOW + baseline(line));
        scene.add(text::line(words, place, LABEL_SIZE, TextAnchor::Middle));
    }
    for (line, words) in y_label.iter().enumerate() {
        scene.add(text::upright(words, (PADDING + baseline(line), area.top + area.height / 2.0)));
    }
}
