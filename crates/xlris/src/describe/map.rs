//! A site's map on its plan.

use xlris_report::{Feature, Shape, Style};
use xlris_schemes::bayes::map::{Mirror, Reflectors, SiteMap};

/// Points of one wall that are closer than this, in metres, are drawn as one.
const DOT_M: f64 = 0.04;
const PINK: usize = 5;

/// The walls by the points where they reflect, the level mirrors by their heights, and the scatterers.
pub(super) fn features(map: &SiteMap) -> Vec<Feature> {
    let Reflectors { mirrors, scatterers } = &map.parts().reflectors;
    let is_level = |Mirror { normal: [x, y, z], .. }: &Mirror| z.abs() > x.hypot(*y);
    let feature = |label: String, shape, places| Feature {
        label,
        tag: None,
        shape,
        style: Style::nth(PINK),
        places,
    };

    let mut points = map.reflection_points();
    points.retain(|&(mirror, _)| !is_level(&mirrors[mirror]));
    let mut seen = std::collections::HashSet::new();
    points
        .retain(|(_, point)| seen.insert([point.x, point.y].map(|metres| (metres / DOT_M) as i64)));
    let mut heights_m: Vec<f64> = mirrors
        .iter()
        .filter(|own| is_level(own))
        .map(|own| own.offset_m / own.normal[2])
        .collect();
    heights_m.sort_by(f64::total_cmp);

    let mut features = Vec::new();
    if !points.is_empty() {
        let places = points.iter().map(|(_, point)| (point.x, point.y)).collect();
        features.push(feature("where the map's walls reflect".to_owned(), Shape::Dots, places));
    }
    if !heights_m.is_empty() {
        let heights: Vec<String> = heights_m.iter().map(|metres| format!("{metres:.2}")).collect();
        let label = format!("its floors and ceilings, at z = {} m", heights.join(", "));
        features.push(feature(label.replace('-', "−"), Shape::Outline, Vec::new()));
    }
    if !scatterers.is_empty() {
        let places = scatterers.iter().map(|own| (own.position_m[0], own.position_m[1])).collect();
        features.push(feature("the map's scatterers".to_owned(), Shape::SmallMarkers, places));
    }
    features
}
