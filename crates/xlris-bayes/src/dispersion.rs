//! A probe's response in every cell across a band, from the carrier's table.

use num_complex::Complex32;
use xlris_base::Matrix;
use xlris_base::simd::vectorised;

use crate::pack::{ComplexLanes, LANES, Lanes};
use crate::table::CellTable;
use crate::tones::{Comb, lagging};

/// How a [`CellTable`] changes with the frequency.
#[derive(Debug)]
pub(crate) struct Dispersion {
    /// Its profiles at each frequency.
    profiles: Vec<Matrix>,
    /// The lengths from each group's cells to the middle of each line, in wavelengths.
    lengths: Vec<Vec<Lanes>>,
}

impl Dispersion {
    pub fn new(table: &CellTable, comb: &Comb) -> Self {
        let middles = table.middles();
        let mut lengths = Vec::with_capacity(table.groups.len());
        for cells in table.cells.chunks(LANES) {
            let mut group = vec![[0.0; LANES]; middles.len()];
            for (lane, cell) in cells.iter().enumerate() {
                let own = middles.lengths(&cell.source, middles.len());
                for (line, length) in group.iter_mut().zip(own) {
                    line[lane] = length;
                }
            }
            lengths.push(group);
        }
        let profiles = (0..comb.count).map(|part| table.profiles_at(comb.ratio(part))).collect();
        Self { profiles, lengths }
    }

    /// Appends each group's response to the row of each frequency, for the window's `lines` there.
    pub fn respond(
        &self,
        table: &CellTable,
        comb: &Comb,
        lines: &[Matrix],
        rows: &mut [Vec<ComplexLanes>],
    ) {
        let count = comb.count;
        let mut products =
            vec![Complex32::ZERO; self.profiles[0].height() * lines[0].height() * count];
        for (part, (profiles, lines)) in self.profiles.iter().zip(lines).enumerate() {
            let at_part = profiles.times_transposed(lines);
            for (at_parts, product) in products.chunks_exact_mut(count).zip(at_part.values()) {
                at_parts[part] = *product;
            }
        }
        let rates = [comb.first, comb.step].map(|place| (place * comb.taps_a_wavelength) as f32);
        let mut sums = vec![ComplexLanes::default(); count];
        let products = &products[..];
        vectorised(
            #[inline(always)]
            move || {
                for (group, lengths) in table.groups.iter().zip(&self.lengths) {
                    sums.fill(ComplexLanes::default());
                    for (line, (lengths, &product)) in
                        lengths.iter().zip(&group.products).enumerate()
                    {
                        let mut wave = group.middles.get(line).times(&turns(rates[0], lengths));
                        let step = turns(rates[1], lengths);
                        let factors = &products[product as usize * count..];
                        for (sum, &factor) in sums.iter_mut().zip(factors) {
                            *sum = sum.plus(factor, &wave);
                            wave = wave.times(&step);
                        }
                    }
                    for (row, sum) in rows.iter_mut().zip(&sums) {
                        row.push(*sum);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn turns(rate: f32, lengths: &Lanes) -> ComplexLanes {
    let mut turns = ComplexLanes::default();
    for (lane, length) in lengths.iter().enumerate() {
        turns.set(lane, lagging(rate * length));
    }
    turns
}
