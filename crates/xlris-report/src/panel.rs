//! A panel's elements where they are, coloured by their phase and by their gain.

// Lengths in the SVG's pixels.
const SIDE: f64 = 380.0;
const MARGIN: f64 = 30.0;
const TOP: f64 = 44.0;
/// Below the elements: the bar of colours, its labels and the note.
const BOTTOM: f64 = 96.0;
const BAR_HEIGHT: f64 = 12.0;
const BAR_STEPS: u32 = 72;
/// A dead element's cross stays visible on a panel of thousands.
const LEAST_CROSS: f64 = 3.0;
const GAIN_RANGE_DB: f64 = 12.0;
const NOTE: &str =
    "x runs to the right and z upwards, as seen from behind. A cross is a dead element.";

/// One element of a [`Panel`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    /// Where it is across the panel, in any unit.
    pub x: f64,
    /// Where it is up the panel.
    pub z: f64,
    /// From −180 to 180.
    pub phase_deg: f64,
    /// As a ratio of amplitudes, and 0 if it is dead.
    pub gain: f64,
}

/// One or more elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    /// In any order.
    pub elements: Vec<Element>,
    /// The width and the height of one, in the unit of their positions.
    pub cell: [f64; 2],
}

/// One of the two views: a value from −1 to 1 for each element, and its colour.
struct ElementView {
    title: &'static str,
    labels: [&'static str; 3],
    value: fn(&Element) -> f64,
    colour: fn(f64) -> String,
}

const VIEWS: [ElementView; 2] = [
    ElementView {
        title: "Phase",
        labels: ["−180°", "0°", "180°"],
        value: |element| element.phase_deg / 180.0,
        // The hue goes once round, as a phase does.
        colour: |value| format!("hsl({:.0},60%,58%)", 180.0 * (value + 1.0)),
    },
    ElementView {
        title: "Gain",
        labels: ["−12 dB", "0 dB", "12 dB"],
        value: |element| 20.0 * element.gain.log10() / GAIN_RANGE_DB,
        colour: |value| format!("hsl(215,45%,{:.0}%)", 52.0 + 44.0 * value.clamp(-1.0, 1.0)),
    },
];

impl Panel {
    /// The phases beside the gains.
    pub fn svg(&self) -> String {
        let [left, right] = self.extent(|element| element.x, self.cell[0]);
        let [bottom, top] = self.extent(|element| element.z, self.cell[1]);
        let scale = SIDE / (right - left).max(top - bottom);
        let foot = TOP + scale * (top - bottom);
        let width = 2.0 * SIDE + 4.0 * MARGIN;
        let height = foot + BOTTOM;
        let mut svg = format!(
            "<svg id=\"xlris-panel\" xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" \
             height=\"{height:.0}\" font-family=\"DejaVu Sans, Verdana, sans-serif\" \
             font-size=\"13\" text-anchor=\"middle\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        );
        for (number, view) in VIEWS.iter().enumerate() {
            let centre = (number as f64 + 0.5) * width / 2.0;
            svg += &text(centre, TOP - 16.0, view.title);
            for element in &self.elements {
                let x = centre + scale * (element.x - (left + right) / 2.0);
                let y = TOP + scale * (top - element.z);
                let size = self.cell.map(|length| scale * length);
                svg += &if element.gain > 0.0 {
                    rectangle([x, y], size, &(view.colour)((view.value)(element)))
                } else {
                    cross([x, y], size)
                };
            }
            svg += &colour_bar(view, centre, foot + 24.0);
        }
        svg + &text(width / 2.0, height - 14.0, NOTE) + "</svg>\n"
    }

    /// The outer edges along one axis.
    fn extent(&self, along: fn(&Element) -> f64, cell: f64) -> [f64; 2] {
        let places = || self.elements.iter().map(along);
        let low = places().fold(f64::INFINITY, f64::min);
        let high = places().fold(f64::NEG_INFINITY, f64::max);
        [low - cell / 2.0, high + cell / 2.0]
    }
}

fn colour_bar(view: &ElementView, centre: f64, y: f64) -> String {
    let step = SIDE / f64::from(BAR_STEPS);
    let mut bar = String::new();
    for number in 0..BAR_STEPS {
        let value = f64::from(2 * number + 1) / f64::from(BAR_STEPS) - 1.0;
        let x = centre + value * SIDE / 2.0;
        bar += &rectangle([x, y], [step, BAR_HEIGHT], &(view.colour)(value));
    }
    for (side, label) in [-0.5, 0.0, 0.5].into_iter().zip(view.labels) {
        bar += &text(centre + side * SIDE, y + 2.0 * BAR_HEIGHT, label);
    }
    bar
}

fn rectangle([x, y]: [f64; 2], [width, height]: [f64; 2], colour: &str) -> String {
    // Smoothed edges would show as a mesh between the cells.
    format!(
        "<rect x=\"{:.2}\" y=\"{:.2}\" width=\"{width:.2}\" height=\"{height:.2}\" \
         fill=\"{colour}\" shape-rendering=\"crispEdges\"/>\n",
        x - width / 2.0,
        y - height / 2.0
    )
}

fn cross([x, y]: [f64; 2], [width, height]: [f64; 2]) -> String {
    let arm = (0.35 * width.min(height)).max(LEAST_CROSS);
    let [left, right] = [x - arm, x + arm];
    let [top, bottom] = [y - arm, y + arm];
    format!(
        "<path d=\"M{left:.2} {top:.2}L{right:.2} {bottom:.2}M{left:.2} {bottom:.2}L{right:.2} \
         {top:.2}\" stroke=\"black\" stroke-width=\"1.6\"/>\n"
    )
}

fn text(x: f64, y: f64, words: &str) -> String {
    format!("<text x=\"{x:.0}\" y=\"{y:.0}\">{words}</text>\n")
}
