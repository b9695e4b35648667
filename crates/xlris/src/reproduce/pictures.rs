//! Maps of the users' region: what a beam covers, and where each scheme loses.

use anyhow::Result;
use xlris_base::Matrix;
use xlris_codebook::BookId;
use xlris_geometry::{Field, Point};
use xlris_report::{Map, MapPanel};
use xlris_study::{Experiment, MapView, Metric, Results, Row, Study};

use crate::output::{Drawing, empty_map};

/// Close enough to be deep in the near field under both presets.
const USER: Point = Point::new(-6.5, 8.5, 0.0);
const LOSS_SNR_DB: f64 = 10.0;

/// Cells along the region's longer side.
const BEAM_CELLS: usize = 125;
const LOSS_CELLS: usize = 10;
/// With fewer users than this, some of those cells might have none, and the map is coarser.
const LEAST_USERS: usize = 1200;
const COARSE_LOSS_CELLS: usize = 4;

struct BeamPicture {
    name: &'static str,
    book: BookId,
    caption: &'static str,
}

const BEAMS: [BeamPicture; 2] = [
    BeamPicture {
        name: "beam-far",
        book: BookId::Far,
        caption: "The best far-field codeword has no focus, and smears its power outwards. Users \
                  at z = 0 fall midway between two far beams, which alone costs 3.7 dB.",
    },
    BeamPicture {
        name: "beam-focused",
        book: BookId::Near,
        caption: "The best near-field codeword gathers its power around the user, and around the \
                  user's mirror image behind the surface.",
    },
];

pub(super) fn names(study: &Study) -> Vec<String> {
    let mut names: Vec<String> = BEAMS.iter().map(|picture| picture.name.to_owned()).collect();
    names.extend(study.cases()[0].variants.iter().map(|variant| loss_name(&variant.name)));
    names
}

fn loss_name(scheme: &str) -> String {
    format!("map-{scheme}")
}

pub(super) fn draw(study: &Study, results: &Results) -> Result<Vec<Drawing>> {
    let experiment = Experiment::open(&study.cases()[0].conditions)?;
    let site = experiment.site().geometric()?;
    let layout = site.layout();
    let books = site.books();
    let user = Matrix::new(layout.surface().elements(), layout.cascade_to(USER, Field::Near));

    let region = MapView::of(layout.region().bounds());
    let mut drawings = Vec::new();
    for picture in &BEAMS {
        let book = books.book(picture.book);
        let beam = book.beam(book.labels(&user)[0]);
        let caption = format!(
            "A beam for a user at ({}, {}), with the surface at the origin. {}",
            USER.x, USER.y, picture.caption
        );
        let view = region.divided(BEAM_CELLS);
        let values = view.focus(site, &beam, USER);
        drawings.push(drawing(&view, picture.name.to_owned(), caption, "focus", values)?);
    }
    for row in results.rows.iter().filter(|row| row.number("snr_db") == Some(LOSS_SNR_DB)) {
        let caption = format!(
            "Mean gain of {} at {LOSS_SNR_DB} dB, by where the user is. Dark is where it loses.",
            row.scheme
        );
        let is_crowded = row.outcome.trials >= LEAST_USERS;
        let view = region.divided(if is_crowded { LOSS_CELLS } else { COARSE_LOSS_CELLS });
        let values = mean_gains(&view, row);
        drawings.push(drawing(&view, loss_name(&row.scheme), caption, "gain", values)?);
    }
    Ok(drawings)
}

fn drawing(
    view: &MapView,
    name: String,
    caption: String,
    quantity: &str,
    values: Vec<Vec<f64>>,
) -> Result<Drawing> {
    let map = Map {
        value_limits: Some((0.0, 1.0)),
        panels: vec![MapPanel { title: name.clone(), values, ring: None }],
        ..empty_map(view, quantity)
    };
    let csv = map.csv(["x_m", "y_m", quantity])?;
    Ok(Drawing { name, caption, svg: map.svg(), csv, is_for_print: false })
}

fn mean_gains(view: &MapView, row: &Row) -> Vec<Vec<f64>> {
    let mut sums = vec![(0.0, 0.0); view.cells()];
    for (&position, gain) in row.outcome.positions.iter().zip(row.outcome.each_trial(Metric::Gain))
    {
        if let Some(cell) = view.cell_of(position) {
            sums[cell].0 += gain;
            sums[cell].1 += 1.0;
        }
    }
    view.rows_of(|cell| sums[cell].0 / sums[cell].1)
}
