//! The file that `scenario.map` names, and the arrays beside it. `docs/formats.md` has its keys.
//!
//! The arrays are in a .npz file, with lengths in metres. It has those of these that the map holds.
//!
//! - `reflector_count`: the mirrors and scatterers of the TOML file, which count from 1 in its
//!   order, the mirrors first.
//! - `routes`, images × 3: the reflectors that each image's path meets from the user on, padded
//!   with 0. The first is the line of sight.
//! - `places`, users × 3: where the training users were.
//! - `factors`, users × images: each path's power, over what its length and `loss_db` would leave.
//! - `arrivals`, paths × 4: the source of each path that no image explains, and its share of the
//!   power.
//! - `illumination`, N: the BS–RIS channel, up to one factor, in xlris's order of the elements.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xlris_base::{Complex32, Complex64, Invalid, within};
use xlris_files::export::{ArrayValues, NamedArray};
use xlris_files::{FileError, LoadReport, array_values};
use xlris_geometry::{Layout, Point, Region};
use xlris_schemes::Geometric;
use xlris_schemes::bayes::map::{
    Arrival, MOST_BOUNCES, MapParts, Mirror, Reflectors, Scatterer, Shadowing, SiteMap,
};

use crate::Result;
use crate::document::{Document, Fault, MAX_STUDY_BYTES, VisibleKeys, decode, read_text};

const FORMAT: u32 = 1;
const ARRAYS: [&str; 6] =
    ["reflector_count", "routes", "places", "factors", "arrivals", "illumination"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct MapConfig {
    /// The version of the file's format. Default: 1.
    format: Option<u32>,
    /// A .npz file beside this one, with what xlris has learned beyond the reflectors.
    arrays: Option<PathBuf>,
    /// The share of a user's power that the map is expected to miss. Default: 0.1.
    unexplained: Option<f64>,
    /// A table that says which hardware the BS–RIS channel in `arrays` belongs to. Without it, that
    /// channel is not used.
    illumination: Option<IlluminationConfig>,
    /// A table for each mirror.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    mirror: Vec<Mirror>,
    /// A table for each scatterer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scatterer: Vec<Scatterer>,
}

#[derive(Serialize, Deserialize)]
struct IlluminationConfig {
    carrier_ghz: f64,
    columns: usize,
    rows: usize,
    diagonal_m: f64,
    base_station_m: Option<[f64; 3]>,
    has_element_factors: bool,
}

impl IlluminationConfig {
    fn of(layout: &Layout, has_element_factors: bool) -> Self {
        Self {
            carrier_ghz: layout.surface().band().carrier_hz() / 1e9,
            columns: layout.array().columns(),
            rows: layout.array().rows(),
            diagonal_m: layout.array().diagonal_m(),
            base_station_m: layout.base_station().map(Into::into),
            has_element_factors,
        }
    }

    fn surface(&self) -> String {
        let Self { carrier_ghz, columns, rows, diagonal_m, .. } = self;
        format!(
            "{columns} × {rows} elements, {diagonal_m:.4} m across, at {} GHz",
            *carrier_ghz as f32
        )
    }
}

/// A map as a TOML file of its reflectors, which may name a file of arrays.
pub struct MapFile {
    path: PathBuf,
    config: MapConfig,
}

impl MapFile {
    /// Reads and checks the TOML file.
    pub fn open(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let config = parse(&text).map_err(|fault| fault.in_file(path, &text))?;
        Ok(Self { path: path.to_owned(), config })
    }

    /// Where the arrays are, if it names any.
    pub fn arrays_path(&self) -> Option<PathBuf> {
        Some(self.path.with_file_name(self.config.arrays.as_ref()?))
    }

    /// The map for a `site`. A BS–RIS channel of another surface is refused, and one of another base
    /// station is left out with a warning.
    pub fn load(&self, site: &Geometric, memory_limit_bytes: f64) -> Result<(SiteMap, LoadReport)> {
        let refusal = |problem: String| FileError { path: self.path.clone(), problem };
        let MapConfig { mirror, scatterer, .. } = &self.config;
        let mut parts = MapParts::of_mirrors(mirror.clone());
        parts.reflectors.scatterers.clone_from(scatterer);
        parts.unexplained = self.config.unexplained.unwrap_or(parts.unexplained);
        let mut lit = Vec::new();
        if let Some(path) = self.arrays_path() {
            let arrays = array_values(&path, ARRAYS, memory_limit_bytes)?;
            lit = take_arrays(&mut parts, arrays).map_err(refusal)?;
        }

        let name = self.path.file_name().unwrap_or_default().display();
        let mut report = LoadReport::default();
        if let Some(stated) = &self.config.illumination {
            let own = IlluminationConfig::of(site.layout(), false);
            if stated.surface() != own.surface() || lit.len() != site.elements() {
                return Err(refusal(format!(
                    "has {} values of a BS–RIS channel for {}, and the study has {}: remove its \
                     [illumination] table, since the rest suits any surface",
                    lit.len(),
                    stated.surface(),
                    own.surface()
                ))
                .into());
            }
            if stated.base_station_m == own.base_station_m {
                parts = parts.lit(site, lit, stated.has_element_factors);
            } else {
                report.warnings.push(format!(
                    "{name} has the BS–RIS channel of another `base_station_m`, which is left out"
                ));
            }
        }
        let map = SiteMap::new(parts, site.layout().region());
        let map = map.map_err(|invalid| refusal(invalid.to_string()))?;
        if self.config.arrays.is_none() {
            let doubts = typing_slips(&map, site.layout().region());
            report.warnings.extend(doubts.iter().map(|doubt| format!("in {name}, {doubt}")));
        }
        report.summary = format!("Read the map {name}: {map}.");
        Ok((map, report))
    }

    /// The text of the file for a map of a `layout`, and the arrays to store under `arrays_name`.
    /// Reflectors alone need no arrays.
    pub fn contents(
        parts: &MapParts,
        layout: &Layout,
        arrays_name: &str,
    ) -> (String, Vec<NamedArray>) {
        let arrays = arrays_of(parts);
        let lit = IlluminationConfig::of(layout, parts.has_element_factors);
        let config = MapConfig {
            format: Some(FORMAT),
            arrays: if arrays.is_empty() { None } else { Some(arrays_name.into()) },
            unexplained: Some(parts.unexplained),
            illumination: parts.illumination.as_ref().and(Some(lit)),
            mirror: parts.reflectors.mirrors.clone(),
            scatterer: parts.reflectors.scatterers.clone(),
        };
        let keys = toml::to_string(&config).expect("a map is a TOML table");
        let head = "# A site's map for xlris. A mirror is the plane normal . p = offset_m.\n\
                    # Any value may be changed. The arrays know the reflectors by their order.\n";
        (format!("{head}{keys}"), arrays)
    }
}

/// The reflectors that are valid, and yet seem not to be where their author meant them.
fn typing_slips(map: &SiteMap, region: &Region) -> Vec<String> {
    /// A path from so many times the users' reach is about 20 dB weaker by its length alone.
    const MOST_REACHES: f64 = 10.0;
    /// Lets through a normal such as [1, 0.2, 0].
    const UNIT_LENGTHS: RangeInclusive<f64> = 0.95..=1.05;
    let reach_m = region.spread_points(64).map(Point::norm).fold(0.0, f64::max);
    let too_far = |distance_m: f64| {
        format!("lies {distance_m:.0} m from the surface, far beyond the users: give metres")
    };
    let Reflectors { mirrors, scatterers } = &map.parts().reflectors;
    let reflections = map.reflection_points();
    let mut slips = Vec::new();
    for (index, mirror) in mirrors.iter().enumerate() {
        let length = Point::from(mirror.normal).norm();
        let distance_m = mirror.offset_m.abs() / length;
        let slip = if !UNIT_LENGTHS.contains(&length) {
            format!(
                "has a `normal` of length {length:.2}, and so lies {distance_m:.2} m from the \
                 surface's centre: give a unit vector, and that distance with its sign"
            )
        } else if distance_m > MOST_REACHES * reach_m {
            too_far(distance_m)
        } else if reflections.iter().all(|&(met, _)| met != index) {
            "reflects none of the strongest paths: check the sign of its `offset_m`, that it has the \
             users and the surface on one side, and that it is not there twice"
                .to_owned()
        } else {
            continue;
        };
        slips.push(format!("mirror {} {slip}", index + 1));
    }
    for (number, scatterer) in (1..).zip(scatterers) {
        let place = Point::from(scatterer.position_m);
        if place.y <= 0.0 {
            slips.push(format!(
                "scatterer {number} is not in front of the surface, where y is above 0"
            ));
        } else if place.norm() > MOST_REACHES * reach_m {
            slips.push(format!("scatterer {number} {}", too_far(place.norm())));
        }
    }
    slips
}

fn parse(text: &str) -> Result<MapConfig, Fault> {
    if text.len() > MAX_STUDY_BYTES {
        return Err(Fault::at(0, format!("a map may have {MAX_STUDY_BYTES} bytes: is this one?")));
    }
    let document = Document::parse(text)?;
    let root = document.root();
    if root.entries().is_empty() {
        return Err(root.fault("this map is empty: add a [[mirror]]"));
    }
    let head: MapConfig = decode(root.showing(VisibleKeys::Only(&["format"])))?;
    if let Some(format) = head.format.filter(|&format| format != FORMAT) {
        let problem =
            format!("is {format}, and this xlris reads maps of format {FORMAT}: upgrade it");
        return Err(root.blame(&Invalid::new("format", problem)));
    }
    for key in ["mirror", "scatterer"] {
        if let Some(table) = root.get(key).filter(|node| node.value().is_table()) {
            return Err(table.fault(format!("`{key}` is one table: start each with [[{key}]]")));
        }
    }
    let config: MapConfig = decode(root)?;
    if let Some(share) = config.unexplained {
        within("unexplained", share, 0.0..=1.0).map_err(|invalid| root.blame(&invalid))?;
    }
    if config.illumination.is_some() && config.arrays.is_none() {
        let problem = "tells of a channel in `arrays`, and there are none: remove this table";
        return Err(root.blame(&Invalid::new("illumination", problem)));
    }
    let tables = |key| root.get(key).and_then(|list| list.items()).unwrap_or_default();
    for (mirror, table) in config.mirror.iter().zip(tables("mirror")) {
        mirror.check().map_err(|invalid| table.blame(&invalid))?;
    }
    for (scatterer, table) in config.scatterer.iter().zip(tables("scatterer")) {
        scatterer.check().map_err(|invalid| table.blame(&invalid))?;
    }
    Ok(config)
}

/// Routes count reflectors from 1, and are padded with 0.
fn arrays_of(parts: &MapParts) -> Vec<NamedArray> {
    let table = |name, width: usize, values: Vec<f64>| {
        NamedArray::new(name, &[values.len() / width, width], ArrayValues::Real(values))
    };
    let mut arrays = Vec::new();
    if let Some(Shadowing { routes, places, factors }) = &parts.shadowing {
        let mut numbers = Vec::new();
        for route in routes {
            numbers
                .extend((0..MOST_BOUNCES).map(|at| route.get(at).map_or(0.0, |&k| k as f64 + 1.0)));
        }
        arrays.push(NamedArray::list("reflector_count", [parts.reflectors.count()]));
        arrays.push(table("routes", MOST_BOUNCES, numbers));
        arrays.push(table("places", 3, places.iter().flat_map(|&p| <[f64; 3]>::from(p)).collect()));
        arrays.push(table("factors", routes.len(), factors.iter().map(|&f| f.into()).collect()));
    }
    if !parts.arrivals.is_empty() {
        let row = |&Arrival { source, share, .. }| [source.x, source.y, source.z, share.into()];
        arrays.push(table("arrivals", 4, parts.arrivals.iter().flat_map(row).collect()));
    }
    if let Some(lit) = &parts.illumination {
        arrays.push(NamedArray::new(
            "illumination",
            &[lit.len()],
            ArrayValues::Complex(lit.clone()),
        ));
    }
    arrays
}

/// Puts the [`ARRAYS`] into `parts`, but for the illumination, which it gives.
fn take_arrays(
    parts: &mut MapParts,
    arrays: [Vec<Complex64>; ARRAYS.len()],
) -> Result<Vec<Complex32>, String> {
    if arrays.iter().all(Vec::is_empty) {
        return Err("names `arrays` that are not a map's: export the map again".to_owned());
    }
    let [count, routes, places, factors, arrivals, lit] = arrays;
    let point = |row: &[Complex64]| Point::new(row[0].re, row[1].re, row[2].re);
    if let Some(count) = count.first() {
        if count.re != parts.reflectors.count() as f64 {
            return Err(format!(
                "has {} reflectors, and its `arrays` were learned for {}: restore them, or remove \
                 `arrays` and any [illumination] table",
                parts.reflectors.count(),
                count.re
            ));
        }
        let route = |row: &[Complex64]| -> Vec<usize> {
            row.iter().filter_map(|number| (number.re as usize).checked_sub(1)).collect()
        };
        parts.shadowing = Some(Shadowing {
            routes: routes.chunks_exact(MOST_BOUNCES).map(route).collect(),
            places: places.chunks_exact(3).map(point).collect(),
            factors: factors.iter().map(|factor| factor.re as f32).collect(),
        });
    }
    let arrival = |row: &[Complex64]| Arrival::new(point(row), row[3].re as f32);
    parts.arrivals = arrivals.chunks_exact(4).map(arrival).collect();
    Ok(lit.iter().map(|value| Complex32::new(value.re as f32, value.im as f32)).collect())
}
