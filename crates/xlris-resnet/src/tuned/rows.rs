//! Lists of rows whose memory is used again while it is still in the cache.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use xlris_base::simd::vectorised;

use super::row::{PANEL, PanelRow};

/// What a thread keeps room for: a piece or a block, and its pairs.
const CAPACITIES: [usize; 2] = [PANEL / 2, PANEL];
/// Of each capacity. Together they are about the size of a core's own cache.
const MOST_SPARES: usize = 48;

thread_local! {
    static SPARES: RefCell<[Vec<Vec<PanelRow>>; CAPACITIES.len()]> = RefCell::default();
}

#[derive(Default)]
pub(super) struct PanelRows(Vec<PanelRow>);

impl PanelRows {
    pub fn with_capacity(count: usize) -> Self {
        let fits = |&capacity: &usize| capacity / 2 < count && count <= capacity;
        let Some(size) = CAPACITIES.iter().position(fits) else {
            return Self(Vec::with_capacity(count));
        };
        let spare = SPARES.with_borrow_mut(|spares| spares[size].pop());
        Self(spare.unwrap_or_else(|| Vec::with_capacity(CAPACITIES[size])))
    }

    /// As `(0..count).map(row).collect()`, which would stay out of line and so keep narrow vectors.
    #[inline(always)]
    pub fn from_fn(count: usize, row: impl Fn(usize) -> PanelRow) -> Self {
        let mut rows = Self::with_capacity(count);
        let list = &mut rows.0;
        vectorised(
            #[inline(always)]
            move || {
                for number in 0..count {
                    // With its room made first, a row stays in the registers.
                    let room = list.push_mut(PanelRow::ZERO);
                    *room = row(number);
                }
            },
        );
        rows
    }

    pub fn filled(count: usize, row: PanelRow) -> Self {
        Self::from_fn(
            count,
            #[inline(always)]
            move |_| row,
        )
    }

    pub fn copied(rows: &[PanelRow]) -> Self {
        let mut copy = Self::with_capacity(rows.len());
        copy.extend_from_slice(rows);
        copy
    }

    /// The transpose of a matrix of at most 64 rows, of `width` values each.
    pub fn transposed(values: &[f32], width: usize) -> Self {
        let mut result = Self::filled(width, PanelRow::ZERO);
        let mut between = Self::filled(width, PanelRow::ZERO);
        let mut values = values;
        if values.len() < PANEL * width {
            bytemuck::cast_slice_mut(&mut between)[..values.len()].copy_from_slice(values);
            values = bytemuck::cast_slice(&between);
        }
        // A shuffle moves the top two bits of each index to the bottom, and the row has six.
        shuffle(&mut result, values);
        shuffle(&mut between, bytemuck::cast_slice(&result));
        shuffle(&mut result, bytemuck::cast_slice(&between));
        result
    }
}

/// One value from each quarter in turn.
fn shuffle(result: &mut [PanelRow], values: &[f32]) {
    let fours: &mut [[f32; 4]] = bytemuck::cast_slice_mut(result);
    let quarter = |number: usize| &values[number * fours.len()..][..fours.len()];
    let quarters = quarter(0).iter().zip(quarter(1)).zip(quarter(2).iter().zip(quarter(3)));
    vectorised(
        #[inline(always)]
        move || {
            for (four, ((&a, &b), (&c, &d))) in fours.iter_mut().zip(quarters) {
                *four = [a, b, c, d];
            }
        },
    );
}

impl Drop for PanelRows {
    fn drop(&mut self) {
        let Some(size) = CAPACITIES.iter().position(|&size| size == self.capacity()) else {
            return;
        };
        self.clear();
        // A thread that is ending has no spares any more.
        let _ = SPARES.try_with(|spares| {
            let spares = &mut spares.borrow_mut()[size];
            if spares.len() < MOST_SPARES {
                spares.push(std::mem::take(&mut self.0));
            }
        });
    }
}

impl Deref for PanelRows {
    type Target = Vec<PanelRow>;

    #[inline(always)]
    fn deref(&self) -> &Vec<PanelRow> {
        &self.0
    }
}

impl DerefMut for PanelRows {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<PanelRow> {
        &mut self.0
    }
}
