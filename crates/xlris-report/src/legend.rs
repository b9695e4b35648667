//! A chart's legend, with each curve's dash and marker. Lengths are in the SVG's pixels.

use kuva::render::render::{Primitive, Scene, TextAnchor};

use crate::Style;
use crate::frame::Area;
use crate::render::LINE_WIDTH;
use crate::text::{self, MIDDLE_RISE};

const FONT_SIZE: u32 = 11;
const LINE_HEIGHT: f64 = 14.0;
const DASH_LENGTH: f64 = 30.0;
/// Around the entries, and between a dash and its label.
const GAP: f64 = 5.0;
/// Between a legend and the plot's edge.
const INSET: f64 = 6.0;
/// How far from the left and from the top a legend may stand inside, the usual places first.
const INSIDE_SHARES: [(f64, f64); 9] = [
    (1.0, 1.0),
    (0.0, 0.0),
    (1.0, 0.0),
    (0.0, 1.0),
    (1.0, 0.5),
    (0.0, 0.5),
    (0.5, 1.0),
    (0.5, 0.0),
    (0.5, 0.5),
];

/// Where a chart's legend stands. One that is too large for the plot always stands outside.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LegendPlace {
    /// Outside. In print it is inside, if it hides no curve there.
    #[default]
    Auto,
    /// To the right of the plot, or in print below it.
    Outside,
    /// Inside, where it hides least.
    Inside,
    /// Inside, at these shares of the way from the left and from the top.
    At(f64, f64),
    /// Nowhere.
    Hidden,
}

pub(crate) struct Legend {
    /// Each curve's lines of text.
    entries: Vec<(Vec<String>, Option<Style>)>,
    column_width: f64,
    /// The entries in each column.
    rows: usize,
}

impl Legend {
    /// One column that is no wider than `room`. Its last entry says how many curves are `hidden`.
    pub fn new<'a>(
        curves: impl Iterator<Item = (&'a str, Style)>,
        hidden: usize,
        room: f64,
    ) -> Self {
        let fixed_width = DASH_LENGTH + 3.0 * GAP;
        let lines = |label: &str| text::wrapped(label, FONT_SIZE, room - fixed_width);
        let mut entries: Vec<_> =
            curves.map(|(label, style)| (lines(label), Some(style))).collect();
        if hidden > 0 {
            entries.push((lines(&format!("{hidden} more are in the CSV")), None));
        }
        let widest = text::widest(entries.iter().flat_map(|(lines, _)| lines), FONT_SIZE);
        Self { column_width: fixed_width + widest, rows: entries.len().max(1), entries }
    }

    /// In as many columns as fit into `room`.
    pub fn spread_over(self, room: f64) -> Self {
        let columns = ((room / self.column_width) as usize).max(1);
        Self { rows: self.entries.len().div_ceil(columns).max(1), ..self }
    }

    pub fn width(&self) -> f64 {
        self.column_width * self.entries.len().div_ceil(self.rows) as f64
    }

    pub fn height(&self) -> f64 {
        let lines = |column: &[(Vec<String>, _)]| -> usize {
            column.iter().map(|(lines, _)| lines.len().max(1)).sum()
        };
        let most_lines = self.entries.chunks(self.rows).map(lines).max().unwrap_or(0);
        LINE_HEIGHT * most_lines as f64 + GAP
    }

    pub fn area_at(&self, left: f64, top: f64) -> Area {
        Area { left, top, width: self.width(), height: self.height() }
    }

    /// Its place within a `plot` whose curves pass through `traces`, unless it belongs outside.
    pub fn area_inside(
        &self,
        place: LegendPlace,
        plot: Area,
        traces: &[(f64, f64)],
    ) -> Option<Area> {
        let room = plot.grown(-INSET);
        let spare_width = room.width - self.width();
        let spare_height = room.height - self.height();
        if spare_width < 0.0 || spare_height < 0.0 {
            return None;
        }
        let at = |(across, down): (f64, f64)| {
            self.area_at(room.left + across * spare_width, room.top + down * spare_height)
        };
        let hidden = |area: &Area| traces.iter().filter(|&&at| area.grown(GAP).holds(at)).count();
        let emptiest = || INSIDE_SHARES.into_iter().map(at).min_by_key(hidden);
        match place {
            LegendPlace::At(across, down) => Some(at((across, down))),
            LegendPlace::Inside => emptiest(),
            LegendPlace::Auto => emptiest().filter(|area| hidden(area) == 0),
            LegendPlace::Outside | LegendPlace::Hidden => None,
        }
    }

    pub fn add_box(scene: &mut Scene, area: Area) {
        scene.add(Primitive::Rect {
            x: area.left,
            y: area.top,
            width: area.width,
            height: area.height,
            fill: "#ffffff".into(),
            stroke: Some("#777777".into()),
            stroke_width: Some(0.6),
            opacity: None,
        });
    }

    pub fn add_entries(&self, scene: &mut Scene, area: Area) {
        for (number, column) in self.entries.chunks(self.rows).enumerate() {
            let left = area.left + number as f64 * self.column_width + GAP;
            let mut middle = area.top + (GAP + LINE_HEIGHT) / 2.0;
            for (lines, style) in column {
                if let Some(style) = *style {
                    scene.add(dash(style, left, middle));
                    scene.elements.extend(style.markers(&[(left + DASH_LENGTH / 2.0, middle)]));
                }
                for (line, words) in lines.iter().enumerate() {
                    let baseline = middle + MIDDLE_RISE + LINE_HEIGHT * line as f64;
                    let place = (left + DASH_LENGTH + GAP, baseline);
                    scene.add(text::line(words, place, FONT_SIZE, TextAnchor::Start));
                }
                middle += LINE_HEIGHT * lines.len().max(1) as f64;
            }
        }
    }
}

fn dash(style: Style, left: f64, middle: f64) -> Primitive {
    Primitive::Line {
        x1: left,
        y1: middle,
        x2: left + DASH_LENGTH,
        y2: middle,
        stroke: style.colour().into(),
        stroke_width: LINE_WIDTH,
        stroke_dasharray: style.dash(),
    }
}
