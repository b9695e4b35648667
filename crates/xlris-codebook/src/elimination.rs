//! The best codewords of a few channels, by a search over the grid that keeps no codebook.
//!
//! No coefficient exceeds 1, so for any part S of the elements |wᵀc| ≤ |Σₙ∈S wₙ·cₙ| + Σₙ∉S |cₙ|.
//! The elements are summed a part at a time, and a grid point drops out once that bound falls short
//! of a codeword that has been summed in full. This holds for any channel, array and states.

use num_complex::Complex32;
use xlris_base::random::{Part, Purpose, Streams, permutation};
use xlris_base::{Matrix, argmax, widen};
use xlris_geometry::Layout;

use crate::alphabet::Alphabet;
use crate::beam::Beam;

/// The elements are cut into so many parts.
const PARTS: usize = 16;
/// The bound's allowance for rounding, as a share of Σ |cₙ|.
const MARGIN: f32 = 1e-3;

/// For each channel, the rising positions among the grid `points` of those that may be its best: at
/// least one.
pub(crate) fn survivors(
    layout: &Layout,
    alphabet: &Alphabet,
    points: &[u32],
    channels: &Matrix,
) -> Vec<Vec<u32>> {
    let focus = |layout: &Layout, slot: usize| {
        alphabet.round(&Beam::unrounded(layout.focus_on(layout.grid().point(points[slot]))))
    };
    let mut races: Vec<Race> = channels.rows().map(|own| Race::new(own, points.len())).collect();
    // A random part has the whole surface's main lobe, so its leader is soon a good codeword.
    let mut rng = Streams::new(0, Purpose::Design).stream(Part::Order, 0, 0);
    let order = permutation(&mut rng, channels.width());
    // The last part would only repeat the full sums that decide between the survivors.
    for elements in order.chunks(order.len().div_ceil(PARTS).max(2)).rev().skip(1) {
        let Ok(part) = layout.of_elements(elements) else { break };
        let of_part = |channel: &[Complex32]| elements.iter().map(|&n| channel[n]).collect();
        let parts: Vec<Vec<Complex32>> = channels.rows().map(of_part).collect();
        for slot in 0..points.len() {
            let mut beam = None;
            for (race, channel) in races.iter_mut().zip(&parts) {
                if let Some(sum) = &mut race.sums[slot] {
                    *sum += beam.get_or_insert_with(|| focus(&part, slot)).response(channel);
                }
            }
        }
        for ((race, channel), summed) in races.iter_mut().zip(channels.rows()).zip(&parts) {
            race.rest -= moduli(summed);
            let leader = race.leader();
            race.eliminate(leader, focus(layout, leader).response(channel).norm());
        }
    }
    races.iter().map(Race::survivors).collect()
}

/// One channel's way through the parts.
struct Race {
    /// Σₙ∈S wₙ·cₙ of each codeword that is still in the race.
    sums: Vec<Option<Complex32>>,
    /// Σₙ∉S |cₙ|, with the margin.
    rest: f32,
    /// The largest |wᵀc| that has been summed in full.
    best: f32,
}

impl Race {
    fn new(channel: &[Complex32], codewords: usize) -> Self {
        let rest = (1.0 + MARGIN) * moduli(channel);
        Self { sums: vec![Some(Complex32::ZERO); codewords], rest, best: 0.0 }
    }

    fn leader(&self) -> usize {
        argmax(self.sums.iter().map(|sum| sum.map_or(-1.0, |sum| sum.norm_sqr())))
    }

    /// Drops the codewords that cannot match the best so far, or the `leader`'s whole `response`.
    fn eliminate(&mut self, leader: usize, response: f32) {
        self.best = self.best.max(response);
        let least = f64::from((self.best - self.rest).max(0.0)).powi(2);
        for (slot, sum) in self.sums.iter_mut().enumerate() {
            sum.take_if(|sum| slot != leader && widen(*sum).norm_sqr() < least);
        }
    }

    fn survivors(&self) -> Vec<u32> {
        (0..).zip(&self.sums).filter(|(_, sum)| sum.is_some()).map(|(slot, _)| slot).collect()
    }
}

fn moduli(values: &[Complex32]) -> f32 {
    values.iter().map(|&value| widen(value).norm()).sum::<f64>() as f32
}

#[cfg(test)]
mod tests {
    use xlris_base::random::unit_phasor;
    use xlris_geometry::{Cascade, Field, Grid, Point, Span, Surface};

    use super::*;
    use crate::codebook::Codebook;

    #[test]
    fn the_best_codeword_survives_for_any_channel_and_few_others_do_for_a_users() {
        let spans =
            [(-1.0, 1.0), (0.5, 1.5), (-0.5, 0.0)].map(|(low, high)| Span::between(low, high));
        let grid = Grid::cartesian(spans[0], spans[1], spans[2], 0.1).unwrap();
        let surface = Surface::new(23, 11, 28.0, 0.5).unwrap();
        let layout = Layout::new(surface, Point::new(-1.0, 1.5, 0.5), grid, Cascade::Sum).unwrap();
        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Order, 0, 0);
        let users =
            layout.region().spread_points(8).map(|user| layout.cascade_to(user, Field::Near));
        let mut channels = Matrix::from_rows(253, users);
        for scale in [1.0, 1e-12, 0.0] {
            channels.push(&(0..253).map(|_| unit_phasor(&mut rng) * scale).collect::<Vec<_>>());
        }
        let lossy = Alphabet::lossy(&[0.0, 100.0, 200.0], &[1.0, 0.5, 0.8]).unwrap();
        for alphabet in [Alphabet::continuous(), Alphabet::bits(1).unwrap(), lossy] {
            let book = Codebook::near(&layout, &alphabet);
            let responses = book.responses(&channels);
            let left = survivors(&layout, &alphabet, book.distinct(), &channels);
            for (user, slots) in left.iter().enumerate() {
                let best = xlris_base::strongest(responses.distinct(user)) as u32;
                assert!(slots.contains(&best), "user {user} with {alphabet:?}");
                assert!(user >= 8 || slots.len() < book.len() / 10, "{}", slots.len());
            }
        }
    }

    #[test]
    fn a_large_book_gives_the_same_labels_to_few_channels_as_to_many() {
        let grid =
            Grid::cartesian(Span::between(-1.0, 1.0), Span::between(1.0, 3.0), Span::at(0.2), 0.01);
        let layout =
            Layout::radiating(Surface::new(64, 16, 28.0, 0.5).unwrap(), grid.unwrap()).unwrap();
        let users =
            layout.region().spread_points(5).map(|user| layout.cascade_to(user, Field::Near));
        // Every codeword ties on an outage.
        let outages = Matrix::zeros(3, 1024);
        let book = Codebook::near(&layout, &Alphabet::continuous());
        let batches = [Matrix::from_rows(1024, users), outages];
        let of_few = batches.each_ref().map(|channels| book.labels(channels));
        book.expect_labels(1000);
        assert_eq!(of_few, batches.each_ref().map(|channels| book.labels(channels)));
    }
}
