//! What a file says of the site that it was made for, against the study's.

use serde::Deserialize;
use xlris_geometry::{Cascade, Lattice, Layout, Point};

use crate::arrays::ArrayFile;
use crate::load::Load;

/// Two carriers within this share of each other are one, and so are two places within this share of
/// their distance from the surface.
const SAME: f64 = 1e-3;
/// An element this many wavelengths out of place turns a wave by 7° at most.
const SAME_PLACE_WAVELENGTHS: f64 = 0.02;
const REMEDY: &str = "give [scenario] the file's value, or make the file again";

/// The part of an export's `scenario` that its numbers depend on.
#[derive(Deserialize)]
pub(crate) struct ExportedSite {
    scenario: ExportedScenario,
    /// There if a file listed the elements.
    positions: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct ExportedScenario {
    carrier_ghz: f64,
    base_station_m: Option<[f64; 3]>,
    cascade: Option<Cascade>,
    surface: ExportedSurface,
}

#[derive(Deserialize)]
struct ExportedSurface {
    pitch_wavelengths: Option<f64>,
    row_pitch_wavelengths: Option<f64>,
    tile_gap_m: Option<f64>,
}

impl ExportedSite {
    /// `None` for a text that is no export's.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// Channels and focused codewords hold the base station's wave: they are `cascaded`. Plane waves
    /// depend only on where the elements are, in wavelengths.
    pub fn check(&self, layout: &Layout, is_cascaded: bool) -> Result<(), String> {
        let ExportedScenario { carrier_ghz, base_station_m, cascade, surface } = &self.scenario;
        let array = layout.array();
        let is_lattice = self.positions.is_none() && surface.tile_gap_m.is_none();
        if is_cascaded || !is_lattice {
            check_carrier(carrier_ghz * 1e9, layout.surface().band().carrier_hz())?;
        }
        if let (true, Some(pitch)) = (is_lattice, surface.pitch_wavelengths) {
            let row_pitch = surface.row_pitch_wavelengths.unwrap_or(pitch);
            let wavelength_m = layout.surface().wavelength_m();
            let lattice = Lattice {
                columns: array.columns(),
                rows: array.rows(),
                pitch_m: pitch * wavelength_m,
                row_pitch_m: row_pitch * wavelength_m,
            };
            if !are_in_place((0..array.elements()).map(|n| (n, lattice.element(n))), layout) {
                return Err(format!(
                    "was made for even pitches of {pitch} and {row_pitch} wavelengths, and the \
                     study's elements lie elsewhere: {REMEDY}"
                ));
            }
        }
        if !is_cascaded {
            return Ok(());
        }
        let stated = base_station_m.map(Point::from);
        let is_same = match (stated, layout.base_station()) {
            (Some(stated), Some(own)) => (stated - own).norm() <= SAME * own.norm(),
            (stated, own) => stated == own,
        };
        if !is_same {
            let key = |station: Option<Point>| match station {
                Some(Point { x, y, z }) => format!("`base_station_m = [{x}, {y}, {z}]`"),
                None => "`transmitter = \"array\"`".to_owned(),
            };
            let own = key(layout.base_station());
            return Err(format!(
                "was made for another base station, with {}, and the study has {own}: {REMEDY}",
                key(stated)
            ));
        }
        if cascade.is_some_and(|cascade| cascade != layout.cascade()) {
            return Err(format!("was made with the other `cascade`: {REMEDY}"));
        }
        Ok(())
    }
}

/// Checks all that an array file states. It has xlris's `elements` at the places of a row.
pub(crate) fn check_site(
    file: &ArrayFile,
    elements: &[usize],
    layout: &Layout,
    is_cascaded: bool,
    load: &mut Load,
) -> Result<(), String> {
    check_stated_carrier(file, layout.surface().band().carrier_hz(), load)?;
    let Some(site) = file.text("scenario").as_deref().and_then(ExportedSite::parse) else {
        return Ok(());
    };
    site.check(layout, is_cascaded)?;
    let coordinates = file.reals("element_positions", load)?.unwrap_or_default();
    let points = coordinates.chunks_exact(3).map(|xyz| Point::new(xyz[0], xyz[1], xyz[2]));
    if !are_in_place(elements.iter().copied().zip(points), layout) {
        return Err(format!("has other `element_positions` than the study's surface: {REMEDY}"));
    }
    Ok(())
}

/// Checks the array `carrier_hz`, and says whether the file has it.
pub(crate) fn check_stated_carrier(
    file: &ArrayFile,
    own_hz: f64,
    load: &mut Load,
) -> Result<bool, String> {
    /// No carrier is this low, and any in GHz or MHz is.
    const LEAST_HZ: f64 = 1e6;
    let stated = file.reals("carrier_hz", load);
    match stated.map_err(|problem| format!("`carrier_hz` {problem}"))?.as_deref() {
        None => Ok(false),
        Some(&[stated_hz]) if stated_hz >= LEAST_HZ => {
            check_carrier(stated_hz, own_hz).map(|()| true)
        }
        Some(_) => Err("has a `carrier_hz` that is not one frequency in Hz: mend it".to_owned()),
    }
}

pub(crate) fn check_carrier(stated_hz: f64, own_hz: f64) -> Result<(), String> {
    if (stated_hz - own_hz).abs() <= SAME * own_hz {
        return Ok(());
    }
    let [stated, own] = [stated_hz, own_hz].map(|hz| (hz / 1e9) as f32);
    Err(format!(
        "was made for a carrier of {stated} GHz, and the study has `carrier_ghz = {own}`: {REMEDY}"
    ))
}

fn are_in_place(mut elements: impl Iterator<Item = (usize, Point)>, layout: &Layout) -> bool {
    let tolerance_m = SAME_PLACE_WAVELENGTHS * layout.surface().wavelength_m();
    elements.all(|(n, stated)| (stated - layout.array().element(n)).norm() <= tolerance_m)
}
