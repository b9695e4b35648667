//! Curves with their intervals.

use kuva::plot::line::LinePlot;
use kuva::render::layout::ComputedLayout;
use kuva::render::plots::Plot;
use kuva::render::render::render_multiple;

use crate::axis::DataRange;
use crate::frame::{
    Area, PADDING, PlotFrame, PrintSize, RIGHT_MARGIN, TOP_MARGIN, add_labels, sized_svg,
};
use crate::legend::{Legend, LegendPlace};
use crate::series::{Series, Shown, bar};
use crate::text::{LABEL_SIZE, wrapped};
use crate::{Cell, Style, Table};

/// A figure draws at most as many curves as differ in greyscale. Its table holds them all.
const MAX_CURVES: usize = Style::SHAPES;

// Lengths in the SVG's pixels. A legend outside comes on top of the first two.
const SCREEN_WIDTH: f64 = 560.0;
const SCREEN_HEIGHT: f64 = 420.0;
const WIDEST_LEGEND_BESIDE: f64 = 420.0;
/// Long labels on a small page do not squeeze the plot below this.
const LEAST_PLOT_SIDE: f64 = 30.0;

/// Curves over one pair of axes.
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
    /// The ends of x, the lower first. Without them it spans the data.
    pub x_limits: Option<(f64, f64)>,
    /// The same for y.
    pub y_limits: Option<(f64, f64)>,
    /// The least and the most that y can be, where its intervals end. Either may be infinite.
    pub y_bounds: Option<(f64, f64)>,
    /// Whether each curve starts at 0 and rises in steps, as a distribution function does.
    pub is_stepped: bool,
    /// Where the legend stands.
    pub legend: LegendPlace,
    /// Its size, if it is for print.
    pub print: Option<PrintSize>,
    /// The curves.
    pub series: Vec<Series>,
}

impl Chart {
    /// Every point, under the columns `curve`, `x`, `y` and `y_ci95` named as given.
    pub fn table(&self, x: &str, y: &str) -> Table {
        let mut rows = Vec::new();
        for series in &self.series {
            for &(x, y, interval) in &series.points {
                let interval = interval.map_or(Cell::empty(), Cell::rounded);
                let label = Cell::text(&series.label);
                rows.push(vec![label, Cell::rounded(x), Cell::rounded(y), interval]);
            }
        }
        Table::new(&["curve", x, y, &format!("{y}_ci95")], rows)
    }

    /// The figure as SVG.
    pub fn svg(&self) -> String {
        let (x_axis, y_axis) = self.axes();
        let shown = |own: &Series| own.shown((x_axis, y_axis), self.is_stepped, self.y_bounds);
        let curves: Vec<Shown> = self.drawn().iter().map(shown).collect();

        let (width, height) = self.size();
        let x_label = wrapped(&self.x_label, LABEL_SIZE, 0.8 * width);
        let plot_height = height - TOP_MARGIN - PlotFrame::bottom_margin(&x_label);
        let y_label = wrapped(&self.y_label, LABEL_SIZE, plot_height + TOP_MARGIN);
        let frame = PlotFrame::new(x_axis, y_axis, (0.85 * width, plot_height));
        let left = frame.left_margin(&y_label);
        let plot = Area {
            left,
            top: TOP_MARGIN,
            width: (width - left - RIGHT_MARGIN).max(LEAST_PLOT_SIDE),
            height: plot_height.max(LEAST_PLOT_SIDE),
        };

        let layout = frame.layout(plot, (width, height));
        let page = ComputedLayout::from_layout(&layout);
        // Without any plot, kuva would draw no axes either.
        let mut plots = vec![Plot::Line(LinePlot::new())];
        plots.extend(curves.iter().flat_map(Shown::plots));
        let mut scene = render_multiple(plots, layout);
        for (number, curve) in curves.iter().enumerate() {
            scene.elements.extend(curve.style.markers(&curve.marked(number, &page, plot)));
        }
        add_labels(&mut scene, plot, &x_label, &y_label);

        let mut traces: Vec<_> = curves.iter().flat_map(|curve| curve.trace(&page, plot)).collect();
        traces.extend(curves.iter().flat_map(|curve| curve.bar_ends(&page)));
        let inside = self.legend_within(0.9 * plot.width);
        if let Some(area) = inside.area_inside(self.legend_place(), plot, &traces) {
            Legend::add_box(&mut scene, area);
            inside.add_entries(&mut scene, area);
        } else if self.legend != LegendPlace::Hidden {
            let (outside, area) = self.legend_outside();
            outside.add_entries(&mut scene, area);
            scene.width = width.max(area.right());
            scene.height = height.max(area.bottom() + PADDING);
        }
        sized_svg(scene, self.print)
    }

    fn drawn(&self) -> &[Series] {
        &self.series[..self.series.len().min(MAX_CURVES)]
    }

    fn axes(&self) -> (DataRange, DataRange) {
        let mut xs = Vec::new();
        let mut ys = Vec::new();
        for series in self.drawn() {
            for &(x, y, interval) in &series.points {
                if self.is_stepped || !series.is_level() {
                    xs.push(x);
                }
                let reach = if series.style.is_bound() { 0.0 } else { interval.unwrap_or(0.0) };
                let (below, above) = bar(y, reach, self.y_bounds);
                ys.extend([y, y + above]);
                // On a logarithmic axis, an interval that nearly reaches 0 would take all the room.
                if !self.log_y || below < 0.9 * y {
                    ys.push(y - below);
                }
            }
        }
        let x_axis = DataRange::over(xs.into_iter(), self.log_x).limited(self.x_limits);
        let y_axis = DataRange::over(ys.into_iter(), self.log_y).limited(self.y_limits);
        (x_axis, y_axis)
    }

    /// Without a legend outside.
    fn size(&self) -> (f64, f64) {
        let Some(print) = self.print else { return (SCREEN_WIDTH, SCREEN_HEIGHT) };
        let usual_height = (print.width() * SCREEN_HEIGHT / SCREEN_WIDTH).min(SCREEN_HEIGHT);
        (print.width(), print.height().unwrap_or(usual_height))
    }

    fn legend_place(&self) -> LegendPlace {
        match (self.legend, self.print) {
            (LegendPlace::Auto, None) => LegendPlace::Outside,
            (place, _) => place,
        }
    }

    fn legend_within(&self, room: f64) -> Legend {
        let entries = self.drawn().iter().map(|series| (series.label.as_str(), series.style));
        Legend::new(entries, self.series.len() - self.drawn().len(), room)
    }

    /// In print the width is given, so the legend stands below.
    fn legend_outside(&self) -> (Legend, Area) {
        let (width, height) = self.size();
        if self.print.is_none() {
            let legend = self.legend_within(WIDEST_LEGEND_BESIDE);
            let area = legend.area_at(width, TOP_MARGIN);
            return (legend, area);
        }
        let legend = self.legend_within(width).spread_over(width);
        let area = legend.area_at((width - legend.width()) / 2.0, height);
        (legend, area)
    }
}
