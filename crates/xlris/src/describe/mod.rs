//! `xlris describe`.

mod band;
mod grid;
mod map;
mod picture;

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use indicatif::DecimalBytes;
use xlris_base::widen;
use xlris_codebook::best_power;
use xlris_geometry::{Cascade, Layout, Point};
use xlris_schemes::{BookId, Geometric};
use xlris_sim::{Simulator, Trials};
use xlris_study::{Case, Experiment, Study};

const SITES_SHOWN: usize = 8;
/// Enough for a share to a tenth of a percent.
const SAMPLED_USERS: usize = 1 << 14;
/// Enough for a median power to about 1 dB.
const LINK_USERS: usize = 101;
/// A BS–RIS matrix of up to so many values is looked at even where no precoder uses it.
const QUICK_HOP_VALUES: usize = 1 << 22;

/// Says what a study means. Its first site is drawn into the file `out`, or else in the text.
pub(crate) fn describe(study: &Study, out: Option<&Path>, threads: usize) -> Result<String> {
    let mut text = match out {
        Some(out) => picture::write(study, out)?,
        None => picture::sketch(study)?,
    };
    describe_sites(&mut text, study)?;
    describe_work(&mut text, study)?;
    describe_cost(&mut text, study, threads)?;
    Ok(text)
}

/// The first site in full, and what differs from it at the others.
fn describe_sites(text: &mut String, study: &Study) -> Result<()> {
    let mut described = Vec::new();
    let mut first_site = String::new();
    for case in study.cases() {
        let fingerprint = case.conditions.fingerprint();
        if described.len() == SITES_SHOWN || described.contains(&fingerprint) {
            continue;
        }
        described.push(fingerprint);
        let site = describe_site(case)?;
        let mut lines: Vec<&str> = site.lines().collect();
        lines.retain(|line| !first_site.lines().any(|said| said == *line));
        if !lines.is_empty() {
            writeln!(text, "{}{}\n", heading(case), lines.join("\n"))?;
        }
        if first_site.is_empty() {
            first_site = site;
        }
    }
    Ok(())
}

fn heading(case: &Case) -> String {
    let varied = case.parameters.varied();
    if varied.is_empty() {
        return String::new();
    }
    let keys: Vec<String> = varied.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    format!("With {}:\n", keys.join(", "))
}

fn describe_site(case: &Case) -> Result<String> {
    let mut text = String::new();
    let experiment = Experiment::open(&case.conditions)?;
    let site = experiment.site();
    if let Some(geometry) = site.geometry() {
        describe_layout(&mut text, geometry.layout())?;
        band::describe(&mut text, geometry)?;
    }
    let shape = site.shape();
    match site.codewords(BookId::Near) {
        Ok(count) => writeln!(
            text,
            "codewords  {count} ({} × {}), of which {} are distinct",
            shape.y,
            shape.x,
            site.distinct().len()
        )?,
        Err(reason) => writeln!(text, "codewords  none, and so no `gain`: {reason}")?,
    }
    if let (Some(geometry), Some(scenario)) = (site.geometry(), case.conditions.scenario())
        && case.conditions.has_codebook()
        && !geometry.has_own_codebook()
    {
        grid::describe(&mut text, geometry.layout(), &scenario.users)?;
    }
    if let (Some(geometry), Some(simulator)) = (site.geometry(), experiment.simulator()) {
        describe_link(&mut text, geometry, simulator)?;
        describe_hop(&mut text, case, simulator)?;
    }
    for report in case.conditions.load_reports() {
        writeln!(text, "file       {}", report.summary)?;
    }
    Ok(text)
}

/// What the median user receives under a link budget, with its best beam and with a random one.
fn describe_link(text: &mut String, site: &Geometric, simulator: &Simulator) -> Result<()> {
    let Some(budget) = simulator.link_budget() else { return Ok(()) };
    let mut best_powers = Vec::new();
    let mut random_powers = Vec::new();
    for user in 0..LINK_USERS {
        for channel in simulator.test_channels(Trials::of_one_user(LINK_USERS), user..user + 1) {
            best_powers.push(best_power(site.alphabet(), &channel.cascaded, channel.direct));
            // Under random phases the powers add: |d|² + ‖h‖².
            let parts = channel.cascaded.iter().chain([&channel.direct]);
            random_powers.push(parts.map(|&part| widen(part).norm_sqr()).sum());
        }
    }
    // Channels are in units of the noise.
    let best_db = median_db(best_powers);
    writeln!(
        text,
        "link       the median user gets {:.0} dBm from its best beam: an SNR of {best_db:.0} dB, \
         and {:.0} dB unfocused",
        budget.noise_dbm + best_db,
        median_db(random_powers)
    )?;
    Ok(())
}

/// How many users the surface can tell apart, where the base station has several antennas.
fn describe_hop(text: &mut String, case: &Case, simulator: &Simulator) -> Result<()> {
    let antennas = case.conditions.scenario().map_or(1, |scenario| scenario.channel.antennas());
    let evaluation = case.conditions.evaluation();
    let site = simulator.site().geometric()?;
    let is_quick = antennas * site.elements() * site.band().tones() <= QUICK_HOP_VALUES;
    if antennas == 1 || !(is_quick || evaluation.is_at_once()) {
        return Ok(());
    }
    let Some((station, _)) = simulator.test_hops(Trials::of_one_user(1), 0) else { return Ok(()) };
    let rank = station.rank();
    write!(
        text,
        "hop        from {antennas} antennas it has rank {rank}, within 20 dB of its strongest mode"
    )?;
    if evaluation.is_at_once() && rank < evaluation.user_count {
        write!(text, ", which cannot keep {} users apart", evaluation.user_count)?;
    }
    Ok(writeln!(text)?)
}

fn median_db(powers: Vec<f64>) -> f64 {
    10.0 * xlris_base::median(powers).log10()
}

fn describe_layout(text: &mut String, layout: &Layout) -> Result<()> {
    let surface = layout.surface();
    let array = layout.array();
    let arrangement = match array.lattice() {
        Some(lattice) if lattice.pitch_m == lattice.row_pitch_m => {
            format!("{:.2} mm apart", lattice.pitch_m * 1e3)
        }
        Some(lattice) => {
            format!("{:.2} mm by {:.2} mm apart", lattice.pitch_m * 1e3, lattice.row_pitch_m * 1e3)
        }
        None => format!("on no lattice, {:.0} mm across the diagonal", array.diagonal_m() * 1e3),
    };
    writeln!(
        text,
        "surface    {} × {} = {} elements, {arrangement}, at a wavelength of {:.2} mm",
        array.columns(),
        array.rows(),
        array.elements(),
        surface.wavelength_m() * 1e3
    )?;
    let paths = match layout.cascade() {
        Cascade::Sum => "add, as on a real surface",
        Cascade::Difference => "subtract, as in the paper and on no real surface",
    };
    match layout.base_station() {
        Some(Point { x, y, z }) => {
            writeln!(text, "station    at ({x}, {y}, {z}) m; the two path lengths {paths}")?
        }
        None => writeln!(text, "station    none: the elements radiate")?,
    }
    writeln!(
        text,
        "users      {:.1}% lie inside the Rayleigh distance of {:.1} m",
        100.0 * near_share(layout),
        surface.rayleigh_distance_m()
    )?;
    Ok(())
}

/// The share of the region that lies within the Rayleigh distance.
fn near_share(layout: &Layout) -> f64 {
    let rayleigh_m = layout.surface().rayleigh_distance_m();
    let users = layout.region().spread_points(SAMPLED_USERS);
    users.filter(|user| user.norm() < rayleigh_m).count() as f64 / SAMPLED_USERS as f64
}

fn describe_work(text: &mut String, study: &Study) -> Result<()> {
    let first = &study.cases()[0];
    writeln!(
        text,
        "results    rows: {}, trials in each: {}, scheme variants: {}, cases: {}",
        study.cases().iter().map(Case::row_count).sum::<usize>(),
        first.conditions.trials(),
        first.variants.len(),
        study.cases().len()
    )?;
    let note = crate::run::trials_note(study);
    if !note.is_empty() {
        write!(text, "trials     {note}")?;
    }
    let training = first.conditions.training();
    match study.jobs().len() {
        0 => writeln!(text, "training   none")?,
        networks => writeln!(
            text,
            "training   {networks} networks, on {} samples for up to {} epochs",
            training.samples, training.epochs
        )?,
    }
    Ok(())
}

fn describe_cost(text: &mut String, study: &Study, threads: usize) -> Result<()> {
    let forecast = study.forecast(threads);
    writeln!(text, "memory     about {}", DecimalBytes(forecast.memory_bytes as u64))?;
    writeln!(text, "cache      about {}", DecimalBytes(forecast.disk_bytes as u64))?;
    Ok(())
}
