//! A value over a region, in colour.

use kuva::plot::heatmap::{ColorMap, Heatmap};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;
use kuva::render::render::render_multiple;

use crate::render::{labelled, literal, svg};
use crate::{Cell, Table};

/// A value from 0 to 1 in each cell of a rectangle.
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
    /// Rows of one length, the lowest first. There is at least one cell.
    pub values: Vec<Vec<f64>>,
}

impl Map {
    /// Each cell's centre and value, under the given column names.
    pub fn table(&self, columns: [&str; 3]) -> Table {
        let centre = |(low, high): (f64, f64), cell: usize, cells: usize| {
            low + (cell as f64 + 0.5) * (high - low) / cells as f64
        };
        let cells = self.values.iter().enumerate().flat_map(|(row, values)| {
            let y = centre(self.y_range, row, self.values.len());
            values
                .iter()
                .enumerate()
                .map(move |(column, value)| [centre(self.x_range, column, values.len()), y, *value])
        });
        Table::new(
            &columns,
            cells.map(|cell| cell.map(|value| Cell::number((value * 1e6).round() / 1e6)).to_vec()),
        )
    }

    /// The picture as SVG. Every map has the same colours for the same values.
    pub fn svg(&self) -> String {
        let mut rows: Vec<Vec<f64>> = self
            .values
            .iter()
            .map(|row| row.iter().map(|value| value.clamp(0.0, 1.0)).collect())
            .collect();
        // kuva scales its colours to the data, so a row that is clipped away pins both ends.
        rows.extend_from_within(rows.len() - 1..);
        rows.push((0..rows[0].len()).map(|column| (column % 2) as f64).collect());
        let ((left, right), (bottom, top)) = (self.x_range, self.y_range);
        let heatmap = Heatmap::new()
            .with_data(rows)
            .with_color_map(ColorMap::Viridis)
            .with_cell_size(1.0)
            .with_x_range(left, right)
            .with_y_range(bottom, top + 2.0 * (top - bottom) / self.values.len() as f64);
        let plots = vec![Plot::Heatmap(heatmap)];
        let layout = labelled(Layout::auto_from_plots(&plots), &self.x_label, &self.y_label)
            .with_title(literal(&self.value_label))
            .with_title_size(14)
            .with_width(700.0)
            .with_height(400.0)
            .with_x_axis_min(left)
            .with_x_axis_max(right)
            .with_y_axis_min(bottom)
            .with_y_axis_max(top)
            .with_show_grid(false);
        // Smoothed edges would show as a mesh between the cells.
        svg(render_multiple(plots, layout)).replacen(
            "<svg ",
            "<svg shape-rendering=\"crispEdges\" ",
            1,
        )
    }
}
