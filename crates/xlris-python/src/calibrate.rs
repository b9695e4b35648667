//! `xlris.calibrate`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use pyo3::prelude::*;
use serde_json::{Value, json};
use xlris_geometry::{Layout, Point};
use xlris_live::Log;
use xlris_live::calibration::{Calibration, CalibrationConfig, Calibrator, Survey};
use xlris_schemes::bayes::map::MapParts;
use xlris_schemes::{Link, Probe};
use xlris_study::{Case, MapFile, Observer};

use crate::bridge::Bridge;
use crate::measure::Measure;

/// A receiver's position, the caller's list of the readings there, and how many it holds.
#[derive(FromPyObject)]
struct GivenPlace([f64; 3], Py<PyAny>, usize);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct CalibrateCall {
    measure: Py<PyAny>,
    places: Vec<GivenPlace>,
    probes: Option<usize>,
    log: Option<PathBuf>,
}

/// Measures what the last of the places lacks, and fits them all.
pub fn run(
    call: CalibrateCall,
    case: &Case,
    bridge: &Bridge,
    observer: Arc<dyn Observer>,
) -> Result<Value> {
    let CalibrateCall { measure, places, probes, log } = call;
    let conditions = &case.conditions;
    let site = &conditions.site()?;
    let geometry = site.geometry().context("a calibration needs the study's [scenario]")?;
    let mut config = CalibrationConfig::default();
    config.probes = probes;
    config.seed = conditions.seed();
    config.is_stopped = Arc::new(move || observer.is_stopped());
    let calibrator = Calibrator::new(geometry, config.clone())?;

    let function = Arc::new(measure);
    let mut log = log.as_deref().map(Log::open).transpose()?;
    let mut surveys = Vec::new();
    let last = places.len().saturating_sub(1);
    for (place, GivenPlace(position, kept, mut count)) in places.into_iter().enumerate() {
        let receiver = Point::from(position);
        calibrator.check_receiver(receiver)?;
        if place == last {
            count = count.max(calibrator.probes());
        }
        config.probes = Some(count);
        Calibrator::new(geometry, config.clone())
            .with_context(|| format!("finish the readings at {position:?}, or delete them"))?;
        let probes: Vec<Probe> = (0..count).map(|index| calibrator.probe(index)).collect();
        let mut measure = Measure::new(function.clone(), bridge, site);
        measure.kept = Some(Arc::new(kept));
        measure.log = log.as_mut();
        let readings = Link::seeded(site, &mut measure, 0).sound(&probes)?;
        surveys.push(Survey { receiver, readings });
    }
    match calibrator.estimate(&surveys) {
        Ok(calibration) => Ok(fields(&calibration, geometry.layout())),
        Err(cause) if cause.is_distrust() => Ok(json!({ "distrust": cause.to_string() })),
        Err(cause) => Err(cause.into()),
    }
}

fn fields(calibration: &Calibration, layout: &Layout) -> Value {
    let mut places = Vec::new();
    for place in &calibration.places {
        places.push(json!({
            "receiver_m": <[f64; 3]>::from(place.receiver),
            "predicted": place.predicted,
            "uncertainty": place.uncertainty,
            "agreement": place.agreement,
            "glitches": place.glitches,
        }));
    }
    let factors: Vec<[f32; 2]> =
        calibration.factors.iter().map(|factor| [factor.re, factor.im]).collect();
    json!({
        "factors": factors,
        "dead": calibration.dead,
        "places": places,
        "is_twin_chosen_by_geometry": calibration.is_twin_chosen_by_geometry,
        "csv": calibration.csv(),
        "mirrors": calibration.mirrors,
        "map": MapFile::contents(&MapParts::of_mirrors(calibration.mirrors.clone()), layout, "").0,
    })
}
