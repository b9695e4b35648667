//! One curve, and the way that it takes across a plot.

use kuva::plot::scatter::ScatterPlot;
use kuva::render::layout::ComputedLayout;
use kuva::render::plots::Plot;

use crate::Style;
use crate::axis::DataRange;
use crate::frame::Area;

/// A longer curve has markers and intervals only here and there.
const MOST_MARKED_POINTS: usize = 16;
/// In the SVG's pixels: between the markers of a long curve, and between the places of a trace.
const MARKER_SPACING: f64 = 55.0;
const TRACE_STEP: f64 = 2.0;
/// A segment that runs far off the plot is traced more coarsely.
const MOST_TRACE_STEPS: f64 = 2000.0;
/// Curves that coincide have their markers in different places, by this irrational share of a spacing.
const MARKER_SHIFT: f64 = 0.382;

/// One curve.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its entry in the legend.
    pub label: String,
    /// Its look. A [bound](Style::bound) of one point is a level across the plot.
    pub style: Style,
    /// x, y and half the width of y's interval, by rising x.
    pub points: Vec<(f64, f64, Option<f64>)>,
}

/// What the axes show of a curve.
pub(crate) struct Shown {
    pub style: Style,
    corners: Vec<(f64, f64)>,
    /// x and y, with the interval's reach below and above.
    bars: Vec<((f64, f64), (f64, f64))>,
    /// Whether the corners are the curve's points. Steps and levels hold all along their line.
    joins_points: bool,
}

impl Series {
    pub(crate) fn is_level(&self) -> bool {
        self.style.is_bound() && self.points.len() == 1
    }

    /// With `is_stepped`, y starts at 0 and holds from one point to the next.
    pub(crate) fn shown(
        &self,
        (x_axis, y_axis): (DataRange, DataRange),
        is_stepped: bool,
        y_bounds: Option<(f64, f64)>,
    ) -> Shown {
        let mut points = self.points.clone();
        points.retain(|&(x, y, _)| x_axis.can_show(x) && y_axis.can_show(y));
        let mut shown = Shown {
            style: self.style,
            corners: points.iter().map(|&(x, y, _)| (x, y)).collect(),
            bars: Vec::new(),
            joins_points: true,
        };
        let (left, right) = x_axis.ends();
        let (bottom, _) = y_axis.ends();
        if is_stepped {
            shown.corners = self.steps(x_axis, y_axis);
            shown.joins_points = false;
        } else if (points.is_empty() || self.is_level())
            && let Some(&(_, y, _)) = self.points.first()
            && y_axis.can_show(y)
        {
            shown.corners = vec![(left, y), (right, y)];
            shown.joins_points = false;
        } else if !self.style.is_bound() {
            let step = points.len().div_ceil(MOST_MARKED_POINTS).max(1);
            for &(x, y, interval) in points.iter().step_by(step) {
                let Some(reach) = interval.filter(|&reach| reach > 0.0) else { continue };
                let (below, above) = bar(y, reach, y_bounds);
                let below = if y_axis.can_show(y - below) { below } else { (y - bottom).max(0.0) };
                shown.bars.push(((x, y), (below, above)));
            }
        }
        shown
    }

    /// The corners of the steps between the x axis's ends.
    fn steps(&self, x_axis: DataRange, y_axis: DataRange) -> Vec<(f64, f64)> {
        let (left, right) = x_axis.ends();
        let (bottom, _) = y_axis.ends();
        let mut corners = Vec::new();
        let mut level = if y_axis.is_log { bottom } else { 0.0 };
        for &(x, y, _) in self.points.iter().filter(|&&(_, y, _)| y_axis.can_show(y)) {
            if x > right {
                corners.push((right, level));
                break;
            }
            if x >= left {
                corners.extend([(x, level), (x, y)]);
            } else {
                corners = vec![(left, y)];
            }
            level = y;
        }
        // Steps that all lie to the left leave a level.
        if corners == [(left, level)] {
            corners.push((right, level));
        }
        corners
    }
}

/// How far an interval of this `reach` runs below and above y. It ends at the `bounds` that hold y.
pub(crate) fn bar(y: f64, reach: f64, bounds: Option<(f64, f64)>) -> (f64, f64) {
    match bounds {
        Some((low, high)) if (low..=high).contains(&y) => (reach.min(y - low), reach.min(high - y)),
        _ => (reach, reach),
    }
}

impl Shown {
    /// The line and the intervals.
    pub fn plots(&self) -> Vec<Plot> {
        let mut plots = vec![self.style.line(&self.corners)];
        if !self.bars.is_empty() {
            let bars = ScatterPlot::new()
                .with_data(self.bars.iter().map(|&(place, _)| place))
                .with_y_err_asymmetric(self.bars.iter().map(|&(_, reach)| reach))
                .with_color(self.style.colour())
                .with_size(0.0);
            plots.push(Plot::Scatter(bars));
        }
        plots
    }

    /// Evenly spaced places on the page along the line, as far as it lies in the `plot`.
    pub fn trace(&self, page: &ComputedLayout, plot: Area) -> Vec<(f64, f64)> {
        let corners = self.corners_on(page);
        let mut trace = Vec::from_iter(corners.first().copied());
        let mut ahead = TRACE_STEP;
        for ends in corners.windows(2) {
            let across = ends[1].0 - ends[0].0;
            let down = ends[1].1 - ends[0].1;
            let length = across.hypot(down);
            while ahead < length {
                trace
                    .push((ends[0].0 + across * ahead / length, ends[0].1 + down * ahead / length));
                ahead += TRACE_STEP.max(length / MOST_TRACE_STEPS);
            }
            ahead -= length;
        }
        trace.retain(|&place| plot.grown(1.0).holds(place));
        trace
    }

    /// The ends of its intervals, on the page.
    pub fn bar_ends(&self, page: &ComputedLayout) -> Vec<(f64, f64)> {
        let mut ends = Vec::new();
        for &((x, y), (below, above)) in &self.bars {
            ends.extend([y - below, y + above].map(|end| (page.map_x(x), page.map_y(end))));
        }
        ends
    }

    /// Where the markers of a chart's curve `number` stand.
    pub fn marked(&self, number: usize, page: &ComputedLayout, plot: Area) -> Vec<(f64, f64)> {
        let (places, step) = if self.joins_points {
            let mut corners = self.corners_on(page);
            corners.retain(|&place| plot.grown(1.0).holds(place));
            if corners.len() <= MOST_MARKED_POINTS {
                return corners;
            }
            let step = (corners.len() as f64 * MARKER_SPACING / plot.width).ceil();
            (corners, step)
        } else {
            (self.trace(page, plot), MARKER_SPACING / TRACE_STEP)
        };
        let step = (step as usize).min(places.len()).max(1);
        let first = ((number + 1) as f64 * MARKER_SHIFT).fract() * step as f64;
        places.into_iter().skip(first as usize).step_by(step).collect()
    }

    fn corners_on(&self, page: &ComputedLayout) -> Vec<(f64, f64)> {
        self.corners.iter().map(|&(x, y)| (page.map_x(x), page.map_y(y))).collect()
    }
}
