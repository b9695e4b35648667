//! What a calibration leaves: its table, its picture and a summary.

use std::cell::LazyCell;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xlris_geometry::{Array, Point, spacing};
use xlris_live::calibration::{Calibration, PlaceReport};
use xlris_report::{Element, Panel};

use crate::output::{check_unedited, guard_inputs, replace};

/// The summary names this many dead elements. The table has them all.
const NAMED_DEAD: usize = 20;
/// Listed elements need not follow their neighbours, so a drawn cell is at most this oblong.
const MAX_CELL_ASPECT: f64 = 2.0;

pub(super) struct Outputs {
    table: PathBuf,
    picture: PathBuf,
}

impl Outputs {
    pub fn beside(out: &Path) -> Self {
        Self { table: out.to_owned(), picture: out.with_extension("panel.svg") }
    }

    /// Only what an earlier calibration wrote may be replaced, and not while the study reads it.
    ///
    /// A file without a stamp passes if it holds just what the `stored` readings give.
    pub fn check_replaceable(
        &self,
        array: &Array,
        inputs: &[PathBuf],
        stored: impl Fn() -> Option<Calibration>,
    ) -> Result<()> {
        let stored = LazyCell::new(|| Some(texts(&stored()?, array)));
        for (number, path) in [&self.table, &self.picture].into_iter().enumerate() {
            guard_inputs(path, inputs)?;
            let Ok(metadata) = fs::metadata(path) else { continue };
            let holds = |texts: &[String; 2]| {
                metadata.len() == texts[number].len() as u64
                    && fs::read_to_string(path).is_ok_and(|text| text == texts[number])
            };
            ensure!(
                metadata.is_file()
                    && (metadata.len() == 0
                        || check_unedited(path)?
                        || stored.as_ref().is_some_and(holds)),
                "{} exists and is not as a calibration left it: move it, or give another --out",
                path.display()
            );
        }
        Ok(())
    }

    pub fn write(&self, calibration: &Calibration, array: &Array) -> Result<()> {
        let [table, picture] = texts(calibration, array);
        replace(&self.table, |partial| Ok(fs::write(partial, table)?))?;
        replace(&self.picture, |partial| Ok(fs::write(partial, picture)?))
    }

    pub fn summary(&self, calibration: &Calibration) -> String {
        let mut text: String = calibration.places.iter().map(place_line).collect();
        if calibration.is_twin_chosen_by_geometry {
            text += "The opposite phases fit as well. These are the closer to the study's \
                     geometry, which a second place (--add) would confirm.\n";
        }
        text += &dead_line(calibration);
        let name = toml::Value::from(self.table.to_string_lossy().as_ref());
        text + &format!(
            "Wrote {}, and its picture {}. To use it, add to [scenario.surface], with the path \
             from the study's folder:\n\ncalibration = {name}\n",
            self.table.display(),
            self.picture.display()
        )
    }
}

/// The table and the picture.
fn texts(calibration: &Calibration, array: &Array) -> [String; 2] {
    [calibration.csv(), panel(calibration, array).svg()]
}

fn place_line(place: &PlaceReport) -> String {
    let Point { x, y, z } = place.receiver;
    let mut line = format!(
        "At ({x}, {y}, {z}) m the fit predicts {:.1}% of the variation in readings that it did not \
         see. Noise leaves errors of about {:.1}% of the factors' power.",
        100.0 * place.predicted,
        100.0 * place.uncertainty
    );
    if let Some(agreement) = place.agreement {
        line += &format!(" They agree {:.1}% with the first place's.", 100.0 * agreement);
    }
    if place.glitches > 0 {
        line += &format!(" Glitches left out: {}.", place.glitches);
    }
    line + "\n"
}

fn dead_line(calibration: &Calibration) -> String {
    let Calibration { dead, rows, .. } = calibration;
    if dead.is_empty() {
        return "No element was found dead.\n".to_owned();
    }
    let mut names = Vec::new();
    for element in dead.iter().take(NAMED_DEAD) {
        names.push(format!("{element} (column {}, row {})", element / rows, element % rows));
    }
    if dead.len() > NAMED_DEAD {
        names.push(format!("and {} more, which have the gain 0", dead.len() - NAMED_DEAD));
    }
    format!("Dead elements: {}.\n", names.join(", "))
}

fn panel(calibration: &Calibration, array: &Array) -> Panel {
    let mut elements = Vec::new();
    for (Point { x, z, .. }, factor) in array.points().zip(&calibration.factors) {
        let phase_deg = factor.arg().to_degrees().into();
        elements.push(Element { x, z, phase_deg, gain: factor.norm().into() });
    }
    // The first element's neighbours give the pitches, also where there are tiles.
    let step = |neighbour: usize| array.element(neighbour % array.elements()) - array.element(0);
    let nearest = spacing(array).nearest_m;
    let pitches = [step(array.rows()).x, step(1).z];
    let cell = pitches.map(|pitch| pitch.abs().clamp(nearest, MAX_CELL_ASPECT * nearest));
    Panel { elements, cell }
}
