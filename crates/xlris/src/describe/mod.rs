//! `xlris describe`.

mod band;
mod grid;
mod map;
mod picture;

use std::path::Path;

use anyhow::Result;
use indicatif::DecimalBytes;
use xlris_base::{median, widen};
use xlris_codebook::best_power;
use xlris_geometry::{Cascade, GridShape, Layout, Point};
use xlris_schemes::learned::Training;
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
    let picture = match out {
        Some(out) => picture::write(study, out)?,
        None => picture::sketch(study)?,
    };
    Ok(picture + &describe_sites(study)? + &describe_work(study, threads))
}

/// The first site in full, and what differs from it at the others.
fn describe_sites(study: &Study) -> Result<String> {
    let mut text = String::new();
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
            text += &format!("{}{}\n\n", heading(case), lines.join("\n"));
        }
        if first_site.is_empty() {
            first_site = site;
        }
    }
    Ok(text)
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
        text += &describe_layout(geometry.layout());
        text += &band::describe(geometry);
    }
    let GridShape { x, y } = site.shape();
    text += &match site.codewords(BookId::Near) {
        Ok(count) => {
            let distinct = site.distinct().len();
            format!("codewords  {count} ({y} × {x}), of which {distinct} are distinct\n")
        }
        Err(reason) => format!("codewords  none, and so no `gain`: {reason}\n"),
    };
    if let (Some(geometry), Some(scenario)) = (site.geometry(), case.conditions.scenario())
        && case.conditions.has_codebook()
        && !geometry.has_own_codebook()
    {
        text += &grid::describe(geometry.layout(), &scenario.users)?;
    }
    if let (Some(geometry), Some(simulator)) = (site.geometry(), experiment.simulator()) {
        text.extend(describe_link(geometry, simulator));
        text.extend(describe_hop(case, geometry, simulator));
    }
    for report in case.conditions.load_reports() {
        text += &format!("file       {}\n", report.summary);
    }
    Ok(text)
}

/// What the median user receives under a link budget, with its best beam and with a random one.
fn describe_link(site: &Geometric, simulator: &Simulator) -> Option<String> {
    let budget = simulator.link_budget()?;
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
    let [best_db, random_db] = [best_powers, random_powers].map(|it| 10.0 * f64::log10(median(it)));
    Some(format!(
        "link       the median user gets {:.0} dBm from its best beam: an SNR of {best_db:.0} dB, \
         and {random_db:.0} dB unfocused\n",
        budget.noise_dbm + best_db
    ))
}

/// How many users the surface can tell apart, where the base station has several antennas.
fn describe_hop(case: &Case, site: &Geometric, simulator: &Simulator) -> Option<String> {
    let antennas = case.conditions.scenario()?.channel.antennas();
    let evaluation = case.conditions.evaluation();
    let is_quick = antennas * site.elements() * site.band().tones() <= QUICK_HOP_VALUES;
    if antennas == 1 || !(is_quick || evaluation.is_at_once()) {
        return None;
    }
    let (station, _) = simulator.test_hops(Trials::of_one_user(1), 0)?;
    let rank = station.rank();
    let mut line = format!(
        "hop        from {antennas} antennas it has rank {rank}, within 20 dB of its strongest mode"
    );
    if evaluation.is_at_once() && rank < evaluation.user_count {
        line += &format!(", which cannot keep {} users apart", evaluation.user_count);
    }
    Some(line + "\n")
}

fn describe_layout(layout: &Layout) -> String {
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
    let paths = match layout.cascade() {
        Cascade::Sum => "add, as on a real surface",
        Cascade::Difference => "subtract, as in the paper and on no real surface",
    };
    let station = match layout.base_station() {
        Some(Point { x, y, z }) => format!("at ({x}, {y}, {z}) m; the two path lengths {paths}"),
        None => "none: the elements radiate".to_owned(),
    };
    format!(
        "surface    {} × {} = {} elements, {arrangement}, at a wavelength of {:.2} mm\n\
         station    {station}\n\
         users      {:.1}% lie inside the Rayleigh distance of {:.1} m\n",
        array.columns(),
        array.rows(),
        array.elements(),
        surface.wavelength_m() * 1e3,
        100.0 * near_share(layout),
        surface.rayleigh_distance_m()
    )
}

/// The share of the region that lies within the Rayleigh distance.
fn near_share(layout: &Layout) -> f64 {
    let rayleigh_m = layout.surface().rayleigh_distance_m();
    let users = layout.region().spread_points(SAMPLED_USERS);
    users.filter(|user| user.norm() < rayleigh_m).count() as f64 / SAMPLED_USERS as f64
}

fn describe_work(study: &Study, threads: usize) -> String {
    let first = &study.cases()[0];
    let mut text = format!(
        "results    rows: {}, trials in each: {}, scheme variants: {}, cases: {}\n",
        study.cases().iter().map(Case::row_count).sum::<usize>(),
        first.conditions.trials(),
        first.variants.len(),
        study.cases().len()
    );
    text.extend(crate::run::trials_note(study).map(|note| format!("trials     {note}")));
    let Training { samples, epochs, .. } = first.conditions.training();
    let training = match study.jobs().len() {
        0 => "none".to_owned(),
        count => format!("{count} networks, on {samples} samples for up to {epochs} epochs"),
    };
    let forecast = study.forecast(threads);
    let memory = DecimalBytes(forecast.memory_bytes as u64);
    let cache = DecimalBytes(forecast.disk_bytes as u64);
    text + &format!("training   {training}\nmemory     about {memory}\ncache      about {cache}\n")
}
