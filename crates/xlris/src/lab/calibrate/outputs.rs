//! What a calibration leaves: its table, its picture, the room's map and a summary.

use std::cell::LazyCell;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xlris_geometry::{Array, Layout, Point, spacing};
use xlris_live::calibration::{Calibration, PlaceReport};
use xlris_report::{Element, Panel};
use xlris_schemes::bayes::map::{MapParts, Mirror};
use xlris_study::MapFile;

use crate::output::{check_unedited, guard_inputs, replace};

/// The summary names this many dead elements. The table has them all.
const NAMED_DEAD: usize = 20;
/// Listed elements need not follow their neighbours, so a drawn cell is at most this oblong.
const MAX_CELL_ASPECT: f64 = 2.0;

pub(super) struct Outputs {
    table: PathBuf,
    picture: PathBuf,
    map: PathBuf,
}

impl Outputs {
    pub fn beside(out: &Path) -> Self {
        Self {
            table: out.to_owned(),
            picture: out.with_extension("panel.svg"),
            map: out.with_extension("site.toml"),
        }
    }

    /// Only what an earlier calibration wrote may be replaced, and not while the study reads it.
    ///
    /// A file without a stamp passes if it holds just what the `stored` readings give, in one of their fits.
    pub fn check_replaceable(
        &self,
        layout: &Layout,
        inputs: &[PathBuf],
        stored: impl Fn() -> Vec<Calibration>,
    ) -> Result<()> {
        let stored =
            LazyCell::new(|| Vec::from_iter(stored().iter().map(|fit| texts(fit, layout))));
        for (number, path) in [&self.table, &self.picture, &self.map].into_iter().enumerate() {
            guard_inputs(path, inputs)?;
            let Ok(metadata) = fs::metadata(path) else { continue };
            let holds = |texts: &[String; 3]| {
                metadata.len() == texts[number].len() as u64
                    && fs::read_to_string(path).is_ok_and(|text| text == texts[number])
            };
            ensure!(
                metadata.is_file()
                    && (metadata.len() == 0 || check_unedited(path)? || stored.iter().any(holds)),
                "{} exists and is not as a calibration left it: move it, or give another --out",
                path.display()
            );
        }
        Ok(())
    }

    pub fn write(&self, calibration: &Calibration, layout: &Layout) -> Result<()> {
        let [table, picture, map] = texts(calibration, layout);
        // An earlier calibration's mirrors must not outlive it.
        if !calibration.mirrors.is_empty() || self.map.exists() {
            replace(&self.map, |partial| Ok(fs::write(partial, map)?))?;
        }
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
        let name = |path: &Path| toml::Value::from(path.to_string_lossy().as_ref());
        text += &format!(
            "Wrote {}, and its picture {}. To use it, add to [scenario.surface], with the path \
             from the study's folder:\n\ncalibration = {}\n\n",
            self.table.display(),
            self.picture.display(),
            name(&self.table)
        );
        let Some(tilt_deg) = calibration.tilt_deg else {
            return text
                + "No mirror was found. A map of the room takes about six places (--add), near \
                and far, left and right, high and low.\n";
        };
        text += &format!(
            "The panel is tilted by {tilt_deg:.1}° against the axes of those places. In its own axes, \
             the room has these mirrors:\n"
        );
        text.extend(calibration.mirrors.iter().map(mirror_line));
        text + &format!(
            "Wrote them to {}. To use them with this calibration, add to [scenario]:\n\nmap = {}\n",
            self.map.display(),
            name(&self.map)
        )
    }
}

/// The table, the picture and the map.
fn texts(calibration: &Calibration, layout: &Layout) -> [String; 3] {
    let (map, _) =
        MapFile::contents(&MapParts::of_mirrors(calibration.mirrors.clone()), layout, "");
    [calibration.csv(), panel(calibration, layout.array()).svg(), map]
}

fn mirror_line(mirror: &Mirror) -> String {
    let Mirror { normal: [x, y, z], offset_m, loss_db, error_m } = mirror;
    format!(
        "  {offset_m:.2} ± {error_m:.2} m away towards ({x:+.2}, {y:+.2}, {z:+.2}), with a loss of \
         {loss_db:.1} dB\n"
    )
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
