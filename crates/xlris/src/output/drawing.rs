//! A figure and its files.

use xlris_report::{Block, PrintSize, SCREEN_DPI, pdf, png_at};
use xlris_study::FigureConfig;

use crate::error::Result;

/// What journals ask of line art.
const PRINT_DPI: f64 = 600.0;

/// A figure with the table behind it.
pub(crate) struct Drawing {
    /// Its files' name, without an extension.
    pub name: String,
    pub caption: String,
    pub svg: String,
    pub csv: Vec<u8>,
    pub is_for_print: bool,
}

impl Drawing {
    pub fn file_names(name: &str) -> [String; 4] {
        ["svg", "png", "pdf", "csv"].map(|extension| format!("{name}.{extension}"))
    }

    pub fn files(self) -> Result<impl Iterator<Item = (String, Vec<u8>)>> {
        let png = png_at(&self.svg, if self.is_for_print { PRINT_DPI } else { SCREEN_DPI })?;
        let pdf = pdf(&self.svg)?;
        Ok(Self::file_names(&self.name).into_iter().zip([self.svg.into(), png, pdf, self.csv]))
    }

    pub fn block(&self) -> Block {
        Block::figure(&self.svg, &self.caption)
    }
}

pub(super) fn print_size(config: &FigureConfig) -> Option<PrintSize> {
    Some(PrintSize {
        width_mm: config.width_mm?,
        height_mm: config.height_mm,
        font_pt: config.font_pt(),
    })
}
