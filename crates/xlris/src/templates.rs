//! What `xlris init` writes.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use crate::output;
use crate::progress::say;
use crate::reproduce::{FIGURES, READINGS, reading_template};

pub(crate) const DEFAULT: &str = "first";
const TRACED: &str = "traced";
/// Before the name of a reading of the paper.
const READING: &str = "reading-";

/// The name and the bytes of each file that goes with that template.
const TRACED_FILES: &[(&str, &[u8])] = &[
    ("furnished-room.npz", include_bytes!("../studies/furnished-room.npz")),
    (
        "furnished-room-base-station.npz",
        include_bytes!("../studies/furnished-room-base-station.npz"),
    ),
    ("furnished-room-walks.npz", include_bytes!("../studies/furnished-room-walks.npz")),
];

/// The template of this name in `studies/`.
macro_rules! study {
    ($name:literal, $purpose:literal) => {
        ($name, $purpose, include_str!(concat!("../studies/", $name, ".toml")))
    };
}

/// Name, purpose and text.
const TEMPLATES: &[(&str, &str, &str)] = &[
    study!("first", "bayes, the sweep and the best beam, with the common keys explained"),
    study!("pilots", "efficiency against pilots, for bayes and the baselines"),
    study!("two-phase", "a linear array in the setting of Zhang, Wu and You, arXiv 2209.14798"),
    study!("learned", "the paper's networks, the joint network and bayes"),
    study!("feedback", "effective rate against the cost of feedback"),
    study!("users", "sum rate against the number of users"),
    study!("precoding", "sum rate of a surface's four users, in turns and at once"),
    study!("precoding-array", "the same for an array"),
    study!("estimation", "NMSE against pilots, beside oracle least squares"),
    study!("link", "rate against transmit power and distance, in watts and metres"),
    study!("room", "a 1-bit surface among the echoes of a room"),
    study!("cdf", "the rate's CDF for five schemes in a room"),
    study!("power", "rate against transmit power, under the bound of perfect CSI"),
    study!("position", "position error against SNR"),
    study!("maps", "a map of the efficiency, a beam's field, and the search's belief"),
    study!("band", "beam split across a band, and true time delays"),
    study!("motion", "following a user who moves, through blockages"),
    study!("impairments", "the main schemes under each impairment"),
    study!("recording", "schemes on measured sweeps of a surface, in a CSV file"),
    study!("recording-npy", "schemes on measured sweeps of an array, in a .npy file"),
    study!("drives", "tracking on measured sweeps in time order"),
    study!("traced", "a furnished room that a ray tracer went through, with its files"),
    study!("paths", "schemes on the paths that your own ray tracer has found"),
    study!("hardware", "a real surface, for `xlris align` and `xlris record`"),
    (
        "mock-surface",
        "a driver in Python for that study, to try and to copy",
        include_str!("../python/mock_surface.py"),
    ),
    study!("panel", "a 1-bit panel of four tiles before a horn, in a room"),
    (
        "mock-panel",
        "a driver that plays that panel, with a switch for each fault",
        include_str!("../python/mock_panel.py"),
    ),
    study!("command", "a scheme in another program, scored beside the built-in ones"),
    ("command-scheme", "that program, in Python", include_str!("../python/command_scheme.py")),
    (
        "matlab-driver",
        "a driver in MATLAB, for --connect: save it as xlris_driver.m",
        include_str!("../matlab/xlris_driver.m"),
    ),
    (
        "matlab-scheme",
        "a scheme in MATLAB, for `connect`: save it as xlris_scheme.m",
        include_str!("../matlab/xlris_scheme.m"),
    ),
];

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    TEMPLATES.iter().map(|(name, _, text)| (*name, *text)).chain(FIGURES)
}

pub(crate) fn names() -> PossibleValuesParser {
    static OF_READINGS: LazyLock<Vec<String>> =
        LazyLock::new(|| READINGS.iter().map(|own| format!("{READING}{}", own.name)).collect());
    let names = all().map(|(name, _)| name);
    PossibleValuesParser::new(names.chain(OF_READINGS.iter().map(String::as_str)))
}

fn text_of(name: &str) -> Result<String> {
    match READINGS.iter().find(|reading| name.strip_prefix(READING) == Some(&reading.name)) {
        Some(reading) => reading_template(reading),
        None => Ok(all().find(|(own, _)| *own == name).map_or("", |(_, text)| text).to_owned()),
    }
}

/// Writes a template into `out`, or prints it. Its data goes beside `out`, or into this folder.
pub(crate) fn init(name: &str, out: Option<&Path>) -> Result<()> {
    let text = text_of(name)?;
    // The data come first, so that a refusal leaves no study without them.
    if name == TRACED {
        for (file, bytes) in TRACED_FILES {
            let path = out.and_then(Path::parent).unwrap_or(Path::new("")).join(file);
            let remedy = "this template needs a folder without other files of its data's names";
            output::create(&path, bytes).context(remedy)?;
            // The standard output may be the study.
            eprintln!("Wrote {}", path.display());
        }
    }
    match out {
        Some(out) => {
            output::create(out, text.as_bytes())?;
            say(format!("Wrote {}\n", out.display()))?;
        }
        None => say(text)?,
    }
    Ok(())
}

pub(crate) fn listing() -> String {
    let mut listing = "Templates:\n".to_owned();
    for (name, purpose, _) in TEMPLATES {
        listing += &format!("  {name:<16}{purpose}\n");
    }
    listing += "  fig06 … fig14   the paper's figures\n";
    listing +=
        "  reading-NAME    its figures 7 to 9 under a reading of `xlris reproduce --help`\n\n";
    listing + "Example:\n  xlris init pilots --out pilots.toml"
}
