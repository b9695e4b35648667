//! 64 channels side by side: what every kernel works on.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use xlris_base::simd::vectorised;

/// The channels of a panel. They fill four vectors of AVX-512, and most layers have a multiple.
pub(super) const PANEL: usize = 64;

/// One sample's values in one panel, or one input's weights. Channels past the last are 0.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct PanelRow([f32; PANEL]);

impl PanelRow {
    pub const ZERO: Self = Self::splat(0.0);

    pub const fn splat(value: f32) -> Self {
        Self([value; PANEL])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut row = Self::ZERO;
        for channel in 0..PANEL {
            row[channel] = value(channel);
        }
        row
    }

    /// One panel of a longer or shorter list.
    pub fn of_panel(values: &[f32], panel: usize) -> Self {
        let width = panel_width(values.len(), panel);
        let mut row = Self::ZERO;
        row[..width].copy_from_slice(&values[panel * PANEL..][..width]);
        row
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        *self = Self::from_fn(|c| self[c] + other[c]);
    }
}

impl Deref for PanelRow {
    type Target = [f32; PANEL];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for PanelRow {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl AsRef<[f32]> for PanelRow {
    #[inline(always)]
    fn as_ref(&self) -> &[f32] {
        &self.0
    }
}

/// How many of `channels` lie in one panel.
pub(super) fn panel_width(channels: usize, panel: usize) -> usize {
    PANEL.min(channels - panel * PANEL)
}

/// sums += rows
pub(super) fn add_rows(sums: &mut [PanelRow], rows: &[PanelRow]) {
    vectorised(
        #[inline(always)]
        move || {
            for (sum, row) in sums.iter_mut().zip(rows) {
                sum.add(row);
            }
        },
    );
}
