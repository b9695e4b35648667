//! Maps of the users' region: what a beam covers, and where each scheme loses.

use anyhow::{Context, Result};
use xlris_codebook::{BookId, Matrix};
use xlris_geometry::{Field, Layout, Point};
use xlris_report::Map;
use xlris_study::{Metric, Results, Row, Study, World};

use crate::output::{Drawing, axis_label};

/// Close enough to be deep in the near field under both presets.
const USER: Point = Point::new(-6.5, 8.5, 0.0);
const BEAM_CELLS: (usize, usize) = (125, 75);
const LOSS_CELLS: (usize, usize) = (10, 6);
const LOSS_SNR_DB: f64 = 10.0;

const BEAMS: [(&str, BookId, &str); 2] = [
    (
        "beam-far",
        BookId::Far,
        "The best far-field codeword has no focus, and smears its power outwards. Users at z = 0 fall midway between two far beams, which alone costs 3.7 dB.",
    ),
    (
        "beam-focused",
        BookId::Near,
        "The best near-field codeword gathers its power around the user, and around the user's mirror image behind the surface.",
    ),
];

pub(super) fn names(study: &Study) -> Vec<String> {
    let losses = study.cases()[0].variants.iter().map(|variant| format!("map-{}", variant.name));
    BEAMS.iter().map(|(name, ..)| (*name).to_owned()).chain(losses).collect()
}

pub(super) fn draw(study: &Study, results: &Results) -> Result<Vec<Drawing>> {
    let world = World::open(&study.cases()[0].setting)?;
    let (layout, books) = world
        .site()
        .layout()
        .zip(world.site().books())
        .context("the paper's scenario has a geometry")?;
    let user = Matrix::new(layout.surface().elements(), layout.cascade_to(USER, Field::Near));
    let beams = BEAMS.map(|(_, book, text)| {
        let beam = books.book(book).beam(books.book(book).labels(&user)[0]);
        let focus = |column: usize, row: usize| {
            let shares = [
                (column as f64 + 0.5) / BEAM_CELLS.0 as f64,
                (row as f64 + 0.5) / BEAM_CELLS.1 as f64,
                0.0,
            ];
            f64::from(
                beam.response(&layout.cascade_to(layout.grid().uniform_point(shares), Field::Near))
                    .norm_sqr(),
            ) / layout.surface().elements() as f64
        };
        let values = (0..BEAM_CELLS.1)
            .map(|row| (0..BEAM_CELLS.0).map(|column| focus(column, row)).collect())
            .collect();
        (
            format!(
                "A beam for a user at ({}, {}), with the surface at the origin. {text}",
                USER.x, USER.y
            ),
            "focus",
            values,
        )
    });
    let rows = results.rows.iter().filter(|row| row.number("snr_db") == Some(LOSS_SNR_DB));
    let losses = rows.map(|row| (format!("Mean gain of {} at {LOSS_SNR_DB} dB, by where the user is. Dark is where it loses.", row.scheme), "gain", mean_gains(layout, row)));
    let drawing = |(name, (caption, value, values)): (String, (String, &str, _))| {
        let [x_range, y_range] =
            [0, 1].map(|axis| layout.grid().axes()[axis].span).map(|span| (span.low, span.high));
        let map = Map {
            x_label: axis_label("x_m"),
            y_label: axis_label("y_m"),
            value_label: format!("{name}: {}", axis_label(value)),
            x_range,
            y_range,
            values,
        };
        Drawing { name, caption, svg: map.svg(), table: map.table(["x_m", "y_m", value]) }
    };
    Ok(names(study).into_iter().zip(beams.into_iter().chain(losses)).map(drawing).collect())
}

/// Coarser where there are few users, so that no cell is left without any.
fn mean_gains(layout: &Layout, row: &Row) -> Vec<Vec<f64>> {
    let (columns, rows) =
        if row.outcome.trials >= 20 * LOSS_CELLS.0 * LOSS_CELLS.1 { LOSS_CELLS } else { (4, 2) };
    let cell = |axis: usize, coordinate: f64, cells: usize| {
        let span = layout.grid().axes()[axis].span;
        (((coordinate - span.low) / (span.high - span.low) * cells as f64) as usize).min(cells - 1)
    };
    let mut sums = vec![vec![(0.0, 0.0); columns]; rows];
    for (position, gain) in row.outcome.positions.iter().zip(row.outcome.each_trial(Metric::Gain)) {
        let (sum, count) = &mut sums[cell(1, position.y, rows)][cell(0, position.x, columns)];
        (*sum, *count) = (*sum + gain, *count + 1.0);
    }
    sums.iter()
        .map(|row| row.iter().map(|(sum, count)| sum / f64::max(*count, 1.0)).collect())
        .collect()
}
