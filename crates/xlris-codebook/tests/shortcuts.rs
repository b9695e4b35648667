//! The fast products give what the plain ones give, on seeded random layouts.

use xlris_codebook::{Alphabet, Codebook, Complex32, Folding, Matrix, dot, power};
use xlris_geometry::{Cascade, Field, Grid, Layout, Point, Span, Surface};

/// Numbers in 0 … 1 that depend on `seed` alone.
fn shares(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed;
    move || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    }
}

fn layouts() -> impl Iterator<Item = Layout> {
    (0..40).map(|seed| {
        let mut share = shares(seed);
        let (columns, rows) = (2 + (30.0 * share()) as usize, 1 + (12.0 * share()) as usize);
        let heights = [Span::at(0.0), Span::at(0.0), Span::at(1.5), Span::between(-1.0, 1.0)]
            [seed as usize % 4];
        let grid =
            Grid::cartesian(Span::between(-6.0, 6.0), Span::between(-2.0, 8.0), heights, 1.0)
                .unwrap();
        let surface = Surface::new(columns, rows, 0.5 + 30.0 * share() * share(), 0.5).unwrap();
        let cascade = if share() < 0.5 { Cascade::Sum } else { Cascade::Difference };
        Layout::new(surface, Point::new(3.0, 2.0, share()), grid, cascade).unwrap()
    })
}

/// Users of the region, then channels that are nothing like theirs.
fn channels(layout: &Layout) -> Matrix {
    let (mut share, elements) = (shares(7), layout.surface().elements());
    let users = layout.grid().spread_points(20).map(|point| layout.cascade_to(point, Field::Near));
    let noise = (0..5).map(|_| {
        (0..elements)
            .map(|_| Complex32::from_polar((elements as f32).powf(-0.5), 7.0 * share() as f32))
            .collect()
    });
    Matrix::from_rows(elements, users.chain(noise))
}

#[test]
fn responses_and_labels_are_those_of_plain_products() {
    for (layout, alphabet) in layouts().flat_map(|layout| {
        [Alphabet::continuous(), Alphabet::bits(1).unwrap()]
            .map(|alphabet| (layout.clone(), alphabet))
    }) {
        let (book, channels) = (Codebook::near(&layout, &alphabet), channels(&layout));
        let (responses, labels) = (book.responses(&channels), book.labels(&channels));
        for (user, channel) in channels.rows().enumerate() {
            let plain: Vec<Complex32> =
                book.distinct().iter().map(|&index| book.beam(index).response(channel)).collect();
            assert!(plain.iter().zip(responses.row(user)).all(|(a, b)| (a - b).norm() < 1e-4));
            assert!(plain.iter().all(|response| response.norm() <= plain[book.slot(labels[user])].norm() + 1e-5));
        }
    }
}

#[test]
fn folding_keeps_a_users_power_and_its_response_to_any_beam() {
    let mut shortened = 0;
    for layout in layouts() {
        let (folding, channels) = (Folding::fit(&layout, 1e-3), channels(&layout));
        shortened += usize::from(folding.len() < layout.surface().elements());
        let (beam, mut kept) = (channels.row(24), 0.0);
        for channel in channels.rows().take(20) {
            let (folded, again) =
                (folding.channel(channel), folding.unfold(&folding.channel(channel)));
            assert!((dot(&folding.beam(beam), &folded) - dot(beam, &again)).norm() < 1e-4);
            assert!(power(&folded) < 1.0001);
            kept += power(&folded) / 20.0;
        }
        assert!(kept > 0.98, "{kept}");
    }
    assert!(shortened > 20);
}
