//! A `[[figure]]` as the file gives it, and the keys that say how it looks.

use serde::Deserialize;
use toml::Table;
use xlris_base::{Invalid, refuse_given, within};
use xlris_geometry::Span;

/// From a narrow column to a page's height, in millimetres.
const SIDES_MM: std::ops::RangeInclusive<f64> = 40.0..=250.0;
const FONTS_PT: std::ops::RangeInclusive<f64> = 4.0..=24.0;
const USUAL_FONT_PT: f64 = 8.0;
const MOST_LIMIT: f64 = 1e12;
/// No logarithmic axis starts below this.
const LEAST_LOG_LIMIT: f64 = 1e-9;
/// Limits lie this far apart at least, as a share of their size or of 10⁻⁶.
const LEAST_SPREAD: f64 = 1e-5;
const MAX_LABEL_LETTERS: usize = 200;
/// The keys that only curves take.
const CURVE_KEYS: &[&str] = &[
    "x",
    "y",
    "percentile",
    "log_x",
    "log_y",
    "legend",
    "legend_pilots",
    "intervals",
    "height_mm",
];
/// The keys of the frame that every figure but a track has.
const FRAME_KEYS: &[&str] = &[
    "bins",
    "x_label",
    "y_label",
    "colour_label",
    "x_limits",
    "y_limits",
    "colour_limits",
    "width_mm",
    "font_pt",
];

/// A `[[figure]]`, as its study gives it.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct FigureConfig {
    /// A numeric key, a metric, a user's place, `"frequency_ghz"` over a band, `"time_s"` or
    /// `"step"` with motion, or `"epoch"`.
    #[serde(default)]
    pub(super) x: String,
    /// A metric, or `"cdf"`. Against `"epoch"`, a column of `training.csv` such as `"loss"`.
    #[serde(default)]
    pub(super) y: String,
    /// In place of `x` and `y`: a metric, `"beam"`, `"belief"` or `"track"`.
    pub(super) map: Option<String>,
    /// The rows of results to draw, such as `{ snr_db = 10 }`. A row without that key is drawn too.
    #[serde(default, rename = "where")]
    pub filter: Table,
    /// Draws this percentile of the users, from 0 to 100, in place of their mean.
    pub percentile: Option<f64>,
    /// The number of points against a user's place or the time, or of cells along a map's longer
    /// side.
    pub(super) bins: Option<usize>,
    /// The trial whose first user a map shows, or whose episode is drawn against the time. Default:
    /// 0 for a map.
    pub(super) trial: Option<usize>,
    /// The pilots after which `"belief"` is drawn, such as `[0, 4, 8]`. Default: 0 to 22, and the
    /// last.
    pub(super) after_pilots: Option<Vec<usize>>,
    /// The caption in `report.html`.
    pub title: Option<String>,
    /// Whether x is logarithmic. Values of 0 are then left out. Default: true only for `pilots`.
    pub(super) log_x: Option<bool>,
    /// The same for y. Default: true only for `pilots`.
    pub log_y: Option<bool>,
    /// The label of x, as plain text such as `"SNR γ (dB)"`.
    pub x_label: Option<String>,
    /// The same for y.
    pub y_label: Option<String>,
    /// The same for a map's colours.
    pub colour_label: Option<String>,
    /// The ends of x, as `[low, high]`.
    pub x_limits: Option<Span>,
    /// The same for y.
    pub y_limits: Option<Span>,
    /// The same for a map's colours. Default: the data's range, or −30 to 0 dB.
    pub colour_limits: Option<Span>,
    /// Where the legend stands: `"inside"`, `"top-left"`, `"top-right"`, `"bottom-left"`,
    /// `"bottom-right"`, `"outside"` or `"none"`.
    pub legend: Option<LegendConfig>,
    /// Whether the legend gives each curve's pilots. Default: true where they differ and no axis
    /// shows them.
    pub legend_pilots: Option<bool>,
    /// Whether bars show the 95% intervals. The CSV has them either way. Default: true.
    pub intervals: Option<bool>,
    /// The width on paper, from 40 to 250: 89 for an IEEE column, and 181 for its page.
    pub width_mm: Option<f64>,
    /// The height on paper, from 40 to 250. A map takes none. Default: three quarters of the width,
    /// and at most 99.
    pub height_mm: Option<f64>,
    /// With `width_mm`, the size of the ticks' type in points, from 4 to 24. Labels, lines and
    /// markers keep in proportion. Default: 8.
    font_pt: Option<f64>,
}

/// Where a figure's legend stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LegendConfig {
    /// Beside the plot, or below one of a given width.
    Outside,
    /// Where it hides least of the curves.
    Inside,
    /// In that corner.
    TopLeft,
    /// In that corner.
    TopRight,
    /// In that corner.
    BottomLeft,
    /// In that corner.
    BottomRight,
    /// Nowhere.
    None,
}

impl FigureConfig {
    /// Refuses those of the `given` keys that this sort of figure would ignore.
    pub(super) fn check_sort(&self, given: &[&str]) -> Result<(), Invalid> {
        let refuse =
            |keys: &[&str], problem: &str| match keys.iter().find(|key| given.contains(key)) {
                Some(key) => Err(Invalid::new(key, problem)),
                None => Ok(()),
            };
        let map = self.map.as_deref();
        if map.is_some() {
            refuse(
                CURVE_KEYS,
                "belongs to curves, and this figure is a `map`: remove one of the two",
            )?;
        } else {
            let missing = [("x", self.x.is_empty()), ("y", self.y.is_empty())];
            refuse_given(&missing, "is missing from this table: give `x` and `y`, or `map`")?;
            refuse(&["colour_label", "colour_limits"], "belongs to a `map`: remove it")?;
        }
        if !matches!(map, Some("beam" | "belief" | "track"))
            && !matches!(&*self.x, "time_s" | "step")
        {
            let problem = "picks the user of map = \"beam\", \"belief\" or \"track\", or the episode of \
                           x = \"time_s\": remove it";
            refuse(&["trial"], problem)?;
        }
        if map != Some("belief") {
            refuse(&["after_pilots"], "picks the panels of map = \"belief\": remove it")?;
        }
        if map == Some("track") {
            let problem = "does not apply to a track, which is drawn on the site's plan: remove it";
            refuse(FRAME_KEYS, problem)?;
        }
        if self.width_mm.is_none() {
            refuse(
                &["height_mm", "font_pt"],
                "needs a `width_mm` beside it, such as 89 for a column",
            )?;
        }
        Ok(())
    }

    /// The size of its type on paper, in points.
    pub fn font_pt(&self) -> f64 {
        self.font_pt.unwrap_or(USUAL_FONT_PT)
    }

    /// Refuses labels, limits and sizes that could not be drawn.
    pub(super) fn check_look(&self, is_log_x: bool) -> Result<(), Invalid> {
        let least_mm =
            SIDES_MM.start() * within("font_pt", self.font_pt(), FONTS_PT)? / USUAL_FONT_PT;
        for (key, mm) in [("width_mm", self.width_mm), ("height_mm", self.height_mm)] {
            if let Some(mm) = mm
                && within(key, mm, SIDES_MM)? < least_mm
            {
                let problem =
                    format!("needs a figure of {least_mm} mm each way: take a smaller type");
                return Err(Invalid::new("font_pt", problem));
            }
        }
        let is_long = |label: &Option<String>| {
            label.as_ref().is_some_and(|label| label.chars().count() > MAX_LABEL_LETTERS)
        };
        let labels = [
            ("x_label", is_long(&self.x_label)),
            ("y_label", is_long(&self.y_label)),
            ("colour_label", is_long(&self.colour_label)),
        ];
        refuse_given(&labels, &format!("has more than {MAX_LABEL_LETTERS} letters: shorten it"))?;
        check_limits("x_limits", self.x_limits, is_log_x)?;
        check_limits("y_limits", self.y_limits, self.log_y == Some(true))?;
        check_limits("colour_limits", self.colour_limits, false)
    }
}

fn check_limits(key: &str, limits: Option<Span>, is_log: bool) -> Result<(), Invalid> {
    let Some(span) = limits else { return Ok(()) };
    for end in [span.low, span.high] {
        within(key, end, -MOST_LIMIT..=MOST_LIMIT)?;
    }
    if span.length() < LEAST_SPREAD * span.high.abs().max(1e-6) {
        let problem = "needs two ends that differ, the lower first, such as [0, 10]";
        return Err(Invalid::new(key, problem));
    }
    if is_log && span.low < LEAST_LOG_LIMIT {
        let problem = format!(
            "starts at {}, and this axis is logarithmic: start at {LEAST_LOG_LIMIT:e} or above",
            span.low
        );
        return Err(Invalid::new(key, problem));
    }
    Ok(())
}
