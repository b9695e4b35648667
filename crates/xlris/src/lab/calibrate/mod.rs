//! `xlris calibrate`.

mod outputs;
mod readings_file;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use xlris_geometry::Point;
use xlris_live::Driver;
use xlris_live::calibration::{CalibrationConfig, CalibrationError, Calibrator};
use xlris_schemes::{Geometric, Site, Sounder};
use xlris_study::{Observer, Study};

use self::outputs::Outputs;
use self::readings_file::{PlaceHeader, ReadingsFile};
use super::driver::{DriverOptions, with_kept};
use super::forecast::count_down;
use crate::output::guard_inputs;
use crate::progress::{remark, say};

#[derive(Args)]
pub(crate) struct CalibrateOptions {
    /// The study file
    pub study: PathBuf,
    /// Where the receiver is, in metres from the panel's centre; about 1 m away is best
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    receiver_m: [f64; 3],
    /// The file for the calibration
    #[arg(long, value_name = "CALIBRATION.csv")]
    out: PathBuf,
    /// The random probes to read at this place [default: 8 for each element]
    #[arg(long, value_name = "N")]
    probes: Option<usize>,
    /// Add this place to the earlier ones of the same --out; about six places also give a map of
    /// the walls
    #[arg(long)]
    add: bool,
    /// Carry on with the last place's readings, as the receiver has not moved since
    #[arg(long)]
    receiver_unmoved: bool,
    #[command(flatten)]
    driver: DriverOptions,
}

pub(crate) fn calibrate(
    study: &Study,
    options: &CalibrateOptions,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    let conditions = &study.only_case()?.conditions;
    let site = conditions.site()?;
    let panel = site.geometry().context(
        "a calibration needs the panel's geometry and the base station's place: add a [scenario]",
    )?;
    let site = Site::Geometric(panel.clone());
    let receiver = Point::from(options.receiver_m);
    let mut config = CalibrationConfig::default();
    config.probes = options.probes;
    config.seed = conditions.seed();
    let watched = observer.clone();
    config.is_stopped = Arc::new(move || watched.is_stopped());
    let calibrator = Calibrator::new(panel, config)?;
    calibrator.check_receiver(receiver)?;

    let outputs = Outputs::beside(&options.out);
    let path = options.out.with_extension("readings.jsonl");
    guard_inputs(&path, study.inputs())?;
    let layout = panel.layout();
    if !path.exists() {
        // A refusal then leaves no empty file of readings behind.
        outputs.check_replaceable(layout, study.inputs(), Vec::new)?;
    }
    let mut file = ReadingsFile::open(&path)?;
    let stored = file.surveys(false);
    // Earlier releases wrote the mean of any number of places.
    let fits =
        || [calibrator.estimate(&stored), calibrator.mean(&stored)].into_iter().flatten().collect();
    let check_outputs = || outputs.check_replaceable(layout, study.inputs(), fits);
    check_outputs()?;
    let place = PlaceHeader {
        receiver_m: options.receiver_m,
        probes: calibrator.probes(),
        checksum: checksum(&calibrator, panel),
        is_added: options.add,
    };
    begin_or_resume(&mut file, place, options.receiver_unmoved)?;

    if file.readings() < calibrator.probes() {
        let driver = options.driver.start(&site, &options.out, study.inputs(), observer)?;
        measure(&mut file, &calibrator, driver, observer.as_ref())
            .map_err(|cause| with_kept(cause, &what_is_kept(&file), observer.as_ref()))?;
    }

    remark("fitting the readings");
    let calibration = calibrator.estimate(&file.surveys(true));
    match &calibration {
        Ok(_) => file.judge(false)?,
        Err(cause) if cause.is_distrust() => file.judge(is_fault_of(cause, receiver))?,
        Err(_) => {}
    }
    let written = calibration.map_err(anyhow::Error::from).and_then(|calibration| {
        // Either file may have been edited while the panel was measured.
        check_outputs()?;
        outputs.write(&calibration, layout)?;
        Ok(calibration)
    });
    if written.is_err() {
        remark(format!(
            "note: the readings are kept in {}. --receiver-unmoved fits them again, after more \
             --probes if you like, and --add measures another place",
            path.display()
        ));
    }
    say(outputs.summary(&written.context("no calibration was written")?))
}

/// Whether the readings at a place are refused whatever other places there are.
fn is_fault_of(cause: &CalibrationError, place: Point) -> bool {
    use CalibrationError::{Uncertain, Unpredicted};
    matches!(cause, Unpredicted(refused) | Uncertain(refused) if refused.receiver == place)
}

/// The readings of a place must be of one place, and only the user knows whether the receiver is
/// still there.
fn begin_or_resume(
    file: &mut ReadingsFile,
    mut place: PlaceHeader,
    is_receiver_unmoved: bool,
) -> Result<()> {
    const OTHER_PROBES: &str = "the earlier readings are of other probes, as the study's elements, \
        states, wiring or seed have changed: restore them, or leave out --add and --receiver-unmoved";
    let readings = file.readings();
    let last = file.last_place().cloned();
    ensure!(
        last.is_some() || !place.is_added,
        "there is no earlier place for this --out: leave out --add"
    );
    if is_receiver_unmoved && let Some(last) = last {
        ensure!(last.checksum == place.checksum, OTHER_PROBES);
        let [x, y, z] = last.receiver_m;
        ensure!(
            last.is_at(&place),
            "the last readings were taken at {x},{y},{z}: give that --receiver-m, or leave out \
             --receiver-unmoved"
        );
        place.is_added |= last.is_added;
        // A place that was whole stays so, even if the further probes are broken off.
        place.probes = place.probes.min(last.probes);
        ensure!(has_same_probes(file, &place), OTHER_PROBES);
        remark(format!("note: carrying on from the {readings} readings at this place"));
        return file.resume(place);
    }

    let is_last_dropped = file.begin(place.clone());
    ensure!(has_same_probes(file, &place), OTHER_PROBES);
    if is_last_dropped {
        remark(format!(
            "note: the last place was broken off or refused, and its {readings} readings are not \
             used, as there is no --receiver-unmoved"
        ));
    }
    if !place.is_added && file.earlier_places().next().is_some() {
        remark(
            "note: the earlier places are not used, as there is no --add. To use them after all, \
             run this again with --add and --receiver-unmoved",
        );
    }
    Ok(())
}

/// Whether the places that `place` is added to were read with its probes.
fn has_same_probes(file: &ReadingsFile, place: &PlaceHeader) -> bool {
    !place.is_added || file.earlier_places().all(|earlier| earlier.checksum == place.checksum)
}

/// Reads the probes that the last place lacks, and ends the driver.
fn measure(
    file: &mut ReadingsFile,
    calibrator: &Calibrator,
    mut driver: Driver,
    observer: &dyn Observer,
) -> Result<()> {
    driver.log_no_settings();
    count_down(observer, "measuring", calibrator.probes() - file.readings(), None, || {
        file.add(&driver.sound(&[calibrator.probe(file.readings())])?.over_band(1))
    })?;
    file.journal.sync()?;
    Ok(driver.finish()?)
}

fn what_is_kept(file: &ReadingsFile) -> String {
    match file.readings() {
        0 => "nothing was read at this place".to_owned(),
        count => format!(
            "{count} readings at this place are kept: add --receiver-unmoved to carry on from \
             them, or they are measured again"
        ),
    }
}

/// Of what the driver is sent for the first probe. The geometry is left out, so that it can be
/// corrected and the readings fitted again.
fn checksum(calibrator: &Calibrator, panel: &Geometric) -> u32 {
    let beam = panel.wired(&calibrator.probe(0));
    let centiradians = || beam.phases().iter().map(|phase| (100.0 * phase) as u32).collect();
    let mut checksum = crc32fast::Hasher::new();
    for number in panel.alphabet().states(&beam).unwrap_or_else(centiradians) {
        checksum.update(&number.to_le_bytes());
    }
    checksum.finalize()
}

fn parse_point(text: &str) -> Result<[f64; 3], &'static str> {
    let numbers: Result<Vec<f64>, _> = text.split(',').map(|part| part.trim().parse()).collect();
    let point = numbers.ok().and_then(|numbers| numbers.try_into().ok());
    point.ok_or("give three numbers of metres, as in -0.3,1.0,0.2")
}
