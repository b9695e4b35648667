//! A value over a region, in colour. Lengths are in the SVG's pixels.

use std::fmt::Write;

use kuva::plot::heatmap::ColorMap;
use kuva::render::axis::add_axes_and_grid;
use kuva::render::layout::ComputedLayout;
use kuva::render::render::{PathData, Primitive, Scene, TextAnchor};

use crate::axis::DataRange;
use crate::frame::{Area, PADDING, PlotFrame, PrintSize, TOP_MARGIN, add_labels, sized_svg};
use crate::text::{self, FONT_FAMILY, LABEL_SIZE, LINE_HEIGHT, MIDDLE_RISE, TICK_SIZE, wrapped};
use crate::{Cell, Table};

/// The cells of one colour make one path, which keeps a fine map small.
const COLOURS: usize = 48;
/// Cells overlap by this much, or viewers would show a mesh between them.
const OVERLAP: f64 = 0.35;
/// A panel is to scale while its height over its width lies between these.
const ASPECTS: (f64, f64) = (0.3, 1.5);
const TITLE_SIZE: u32 = 11;
const TITLE_LINE: f64 = 14.0;
const PANEL_GAP: f64 = 16.0;
/// On a screen, for one panel and for more.
const WIDTHS: [f64; 2] = [640.0, 960.0];
/// Panels stand side by side while each has this much of the figure's width.
const LEAST_COLUMN: f64 = 170.0;
const BAR_WIDTH: f64 = 10.0;
const TALLEST_BAR: f64 = 320.0;
const MARK_RADIUS: f64 = 5.0;

/// Panels over one rectangle, which share their axes and their colours.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map {
    /// With its unit.
    pub x_label: String,
    /// With its unit.
    pub y_label: String,
    /// What the colours mean.
    pub value_label: String,
    /// The left and the right edge.
    pub x_range: (f64, f64),
    /// The lower and the upper edge.
    pub y_range: (f64, f64),
    /// The values of the darkest and of the lightest colour. Without them these span the data.
    pub value_limits: Option<(f64, f64)>,
    /// Its width, if it is for print. The height follows from the panels.
    pub print: Option<PrintSize>,
    /// Row by row.
    pub panels: Vec<MapPanel>,
}

/// One picture of a [`Map`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapPanel {
    /// What tells it from the others.
    pub title: String,
    /// Rows of one length, the lowest first. A NaN stays white.
    pub values: Vec<Vec<f64>>,
    /// Where a ring is drawn.
    pub ring: Option<(f64, f64)>,
}

impl Map {
    /// Each cell's panel, centre and value, under the column `panel` and those given.
    pub fn csv(&self, columns: [&str; 3]) -> Result<Vec<u8>, crate::Error> {
        let header = ["panel", columns[0], columns[1], columns[2]].map(str::to_owned);
        let rows = self.panels.iter().flat_map(|panel| {
            panel.values.iter().enumerate().flat_map(move |(row, values)| {
                let y = centre(self.y_range, row, panel.values.len());
                values.iter().enumerate().map(move |(column, &value)| {
                    let x = centre(self.x_range, column, values.len());
                    let value = if value.is_nan() { Cell::empty() } else { Cell::rounded(value) };
                    [Cell::text(&panel.title), Cell::rounded(x), Cell::rounded(y), value]
                })
            })
        });
        Table::csv_of(&header, rows)
    }

    /// The picture as SVG.
    pub fn svg(&self) -> String {
        let count = self.panels.len().max(1);
        let width = self.print.map_or(WIDTHS[usize::from(count > 1)], PrintSize::width);
        let rows = count.div_ceil(((width / LEAST_COLUMN) as usize).clamp(1, count));
        let rows = rows.max(((count as f64).sqrt() - 0.5) as usize);
        let columns = count.div_ceil(rows);
        let x_axis = DataRange::between(self.x_range);
        let y_axis = DataRange::between(self.y_range);
        let length = |(low, high): (f64, f64)| high - low;
        let aspect = (length(y_axis.ends()) / length(x_axis.ends())).clamp(ASPECTS.0, ASPECTS.1);

        // The margins depend on the panels' size, so they are worked out from a guess at it.
        let guess = 0.65 * width / columns as f64;
        let guessed_height = guess * aspect * rows as f64;
        let frame = PlotFrame::new(x_axis, y_axis, (guess, guess * aspect));
        let x_label = wrapped(&self.x_label, LABEL_SIZE, 0.7 * width);
        let y_label = wrapped(&self.y_label, LABEL_SIZE, guessed_height + 2.0 * LINE_HEIGHT);
        let bar = ColourBar::new(self, guessed_height);
        let left = frame.left_margin(&y_label);
        let pitch = ((width - left - bar.width()) / columns as f64).max(2.0 * PANEL_GAP);
        let panel_width = pitch - PANEL_GAP;
        let title = |panel: &MapPanel| wrapped(&panel.title, TITLE_SIZE, pitch - PADDING);
        let title_lines = self.panels.iter().map(|panel| title(panel).len()).max().unwrap_or(0);
        let headroom = TOP_MARGIN + TITLE_LINE * title_lines as f64;
        let row_pitch = headroom + panel_width * aspect;
        let all = Area {
            left,
            top: headroom,
            width: pitch * columns as f64 - PANEL_GAP,
            height: row_pitch * rows as f64 - headroom,
        };

        let mut scene = Scene::new(width, all.bottom() + PlotFrame::bottom_margin(&x_label));
        scene.font_family = Some(FONT_FAMILY.to_owned());
        for (number, panel) in self.panels.iter().enumerate() {
            let area = Area {
                left: left + pitch * (number % columns) as f64,
                top: headroom + row_pitch * (number / columns) as f64,
                width: panel_width,
                height: panel_width * aspect,
            };
            add_cells(&mut scene, &panel.values, area, bar.limits);
            let mut layout = frame.layout(area, (width, scene.height)).with_show_grid(false);
            layout.suppress_x_ticks = number + columns < count;
            layout.suppress_y_ticks = number % columns > 0;
            let page = ComputedLayout::from_layout(&layout);
            add_axes_and_grid(&mut scene, &page, &layout);
            add_title(&mut scene, &title(panel), area);
            let ring = panel.ring.map(|(x, y)| (page.map_x(x), page.map_y(y)));
            if let Some(place) = ring.filter(|&place| area.holds(place)) {
                add_ring(&mut scene, place);
            }
        }
        add_labels(&mut scene, all, &x_label, &y_label);
        bar.add(&mut scene, all);
        sized_svg(scene, self.print)
    }
}

/// The scale of the colours, to the right of the panels.
struct ColourBar {
    limits: (f64, f64),
    ticks: Vec<(f64, String)>,
    label: Vec<String>,
}

impl ColourBar {
    fn new(map: &Map, height: f64) -> Self {
        let values = map.panels.iter().flat_map(|panel| &panel.values).flatten().copied();
        let finite = values.filter(|value| value.is_finite());
        let spanned = finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let axis = DataRange::between(map.value_limits.unwrap_or(spanned));
        let ticks = axis.ticks(if height < TALLEST_BAR / 2.0 { 3 } else { 5 });
        Self {
            limits: axis.ends(),
            ticks: ticks.values.iter().copied().zip(ticks.labels()).collect(),
            label: wrapped(&map.value_label, LABEL_SIZE, height + LINE_HEIGHT),
        }
    }

    fn label_offset(&self) -> f64 {
        let labels = self.ticks.iter().map(|(_, label)| label);
        BAR_WIDTH + 2.0 * PADDING + text::widest(labels, TICK_SIZE)
    }

    fn width(&self) -> f64 {
        self.label_offset() + LINE_HEIGHT * self.label.len() as f64 + 2.0 * PADDING
    }

    fn add(&self, scene: &mut Scene, panels: Area) {
        let height = panels.height.min(TALLEST_BAR);
        let middle = panels.top + panels.height / 2.0;
        let left = panels.right() + PANEL_GAP;
        let area = Area { left, top: middle - height / 2.0, width: BAR_WIDTH, height };
        let shades: Vec<Vec<f64>> =
            (0..COLOURS).map(|shade| vec![centre(self.limits, shade, COLOURS)]).collect();
        add_cells(scene, &shades, area, self.limits);
        let (low, high) = self.limits;
        for (value, label) in &self.ticks {
            let y = area.bottom() - height * (value - low) / (high - low);
            let place = (area.right() + PADDING, y + MIDDLE_RISE);
            scene.add(text::line(label, place, TICK_SIZE, TextAnchor::Start));
        }
        for (line, words) in (1..).zip(&self.label) {
            let x = left + self.label_offset() + LINE_HEIGHT * f64::from(line) - PADDING;
            scene.add(text::upright(words, (x, middle)));
        }
    }
}

/// Viridis grows lighter throughout, so it reads in grey too.
fn add_cells(scene: &mut Scene, values: &[Vec<f64>], area: Area, (low, high): (f64, f64)) {
    let shade_of = |value: &f64| {
        let shade = ((value - low) / (high - low) * COLOURS as f64) as usize;
        if value.is_nan() { None } else { Some(shade.min(COLOURS - 1)) }
    };
    let mut paths = vec![String::new(); COLOURS];
    let height = area.height / values.len() as f64;
    for (row, cells) in values.iter().enumerate() {
        let bottom = area.bottom() - height * row as f64;
        let mut left = area.left;
        for run in cells.chunk_by(|a, b| shade_of(a) == shade_of(b)) {
            let width = area.width * run.len() as f64 / cells.len() as f64;
            if let Some(shade) = shade_of(&run[0]) {
                let sides = format!("h{width:.2}v-{height:.2}h-{width:.2}z");
                let _ = write!(paths[shade], "M{left:.2} {bottom:.2}{sides}");
            }
            left += width;
        }
    }
    for (shade, path) in paths.into_iter().enumerate().filter(|(_, path)| !path.is_empty()) {
        let colour = ColorMap::Viridis.map(shade as f64 / (COLOURS - 1) as f64);
        scene.add(Primitive::Path(Box::new(PathData {
            d: path,
            fill: Some((&colour).into()),
            stroke: colour.into(),
            stroke_width: OVERLAP,
            opacity: None,
            stroke_dasharray: None,
        })));
    }
}

fn add_title(scene: &mut Scene, lines: &[String], area: Area) {
    for (line, words) in lines.iter().rev().enumerate() {
        let baseline = area.top - MIDDLE_RISE - TITLE_LINE * line as f64;
        let place = (area.left + area.width / 2.0, baseline);
        scene.add(text::line(words, place, TITLE_SIZE, TextAnchor::Middle));
    }
}

/// White within black, which shows on any colour.
fn add_ring(scene: &mut Scene, (cx, cy): (f64, f64)) {
    for (colour, stroke_width) in [("#000000", 2.2), ("#ffffff", 1.1)] {
        scene.add(Primitive::Circle {
            cx,
            cy,
            r: MARK_RADIUS,
            fill: "none".into(),
            fill_opacity: None,
            stroke: Some(colour.into()),
            stroke_width: Some(stroke_width),
        });
    }
}

fn centre((low, high): (f64, f64), cell: usize, cells: usize) -> f64 {
    low + (cell as f64 + 0.5) * (high - low) / cells as f64
}
