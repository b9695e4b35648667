//! Batch norm, fused with the shortcut and the ReLU that follow it.

use xlris_base::simd::vectorised;

use super::maps::MapShape;
use super::row::PanelRow;
use super::rows::PanelRows;
use crate::layers::{NORM_EPSILON, NORM_MOMENTUM};

/// Of each channel of a panel, over some rows.
#[derive(Clone, Copy)]
pub(super) struct Statistics {
    rows: usize,
    mean: PanelRow,
    /// Biased.
    variance: PanelRow,
}

impl Statistics {
    /// μ = mean(x), σ² = mean((x − μ)²)
    pub fn of(rows: &[PanelRow]) -> Self {
        let share = 1.0 / rows.len() as f32;
        vectorised(
            #[inline(always)]
            move || {
                let mut sum = PanelRow::ZERO;
                for x in rows {
                    sum.add(x);
                }
                let mean = PanelRow::from_fn(|c| sum[c] * share);
                let mut squares = PanelRow::ZERO;
                for x in rows {
                    squares =
                        PanelRow::from_fn(|c| squares[c] + (x[c] - mean[c]) * (x[c] - mean[c]));
                }
                Self { rows: rows.len(), mean, variance: PanelRow::from_fn(|c| squares[c] * share) }
            },
        )
    }

    /// A panel's over the whole batch, from those of all pieces: μ = Σ sᵢ·μᵢ and
    /// σ² = Σ sᵢ·(σᵢ² + (μᵢ − μ)²), with sᵢ the share of the rows that piece i has.
    pub fn of_batch(pieces: &[Self], shape: MapShape, panel: usize) -> Self {
        let rows = shape.batch * shape.positions;
        let parts = pieces[panel..].iter().step_by(shape.panels());
        vectorised(
            #[inline(always)]
            move || {
                let mut mean = PanelRow::ZERO;
                for part in parts.clone() {
                    let share = part.rows as f32 / rows as f32;
                    mean = PanelRow::from_fn(|c| mean[c] + share * part.mean[c]);
                }
                let mut variance = PanelRow::ZERO;
                for part in parts {
                    let share = part.rows as f32 / rows as f32;
                    let offset = PanelRow::from_fn(|c| part.mean[c] - mean[c]);
                    let square = PanelRow::from_fn(|c| part.variance[c] + offset[c] * offset[c]);
                    variance = PanelRow::from_fn(|c| variance[c] + share * square[c]);
                }
                Self { rows, mean, variance }
            },
        )
    }

    /// running ← (1 − m) · running + m · batch, with the batch's variance made unbiased.
    pub fn blend_into(&self, running: &mut [PanelRow]) {
        let unbiased = self.rows as f32 / (self.rows.max(2) - 1) as f32;
        let blend = |old: f32, new: f32| (1.0 - NORM_MOMENTUM) * old + NORM_MOMENTUM * new;
        running[0] = PanelRow::from_fn(|c| blend(running[0][c], self.mean[c]));
        running[1] = PanelRow::from_fn(|c| blend(running[1][c], unbiased * self.variance[c]));
    }
}

/// One panel of a batch norm: γ · (x − μ)/σ + β = scale · x + shift, with σ² the variance and ε.
#[derive(Clone, Copy)]
pub(super) struct Norm {
    mean: PanelRow,
    inverse_deviation: PanelRow,
    scale: PanelRow,
    shift: PanelRow,
}

/// Where the ReLU behind a batch norm lets the gradient through.
#[derive(Clone, Copy)]
pub(super) enum Gate<T> {
    /// There is none.
    Open,
    /// Where the norm's own output is positive.
    Own,
    /// Where these values are positive. A shortcut has joined them.
    Output(T),
}

/// Σ g and Σ g · (x − μ) over some rows, with g the gradient behind the ReLU.
#[derive(Clone, Copy)]
pub(super) struct GradientSums {
    plain: PanelRow,
    centred: PanelRow,
}

impl GradientSums {
    /// A panel's over the whole batch, from those of all pieces.
    pub fn of_batch(pieces: &[Self], shape: MapShape, panel: usize) -> Self {
        let mut sums = Self { plain: PanelRow::ZERO, centred: PanelRow::ZERO };
        for part in pieces[panel..].iter().step_by(shape.panels()) {
            sums.plain.add(&part.plain);
            sums.centred.add(&part.centred);
        }
        sums
    }
}

impl Norm {
    /// `affine` is γ over β.
    pub fn by_batch(affine: &[PanelRow], statistics: &Statistics) -> Self {
        Self::new(affine, &statistics.mean, &statistics.variance)
    }

    pub fn by_running(affine: &[PanelRow], running: &[PanelRow]) -> Self {
        Self::new(affine, &running[0], &running[1])
    }

    fn new(affine: &[PanelRow], mean: &PanelRow, variance: &PanelRow) -> Self {
        let inverse_deviation = PanelRow::from_fn(|c| (variance[c] + NORM_EPSILON).sqrt().recip());
        let scale = PanelRow::from_fn(|c| affine[0][c] * inverse_deviation[c]);
        let shift = PanelRow::from_fn(|c| affine[1][c] - mean[c] * scale[c]);
        Self { mean: *mean, inverse_deviation, scale, shift }
    }

    #[inline(always)]
    fn at(&self, x: &PanelRow, channel: usize) -> f32 {
        x[channel] * self.scale[channel] + self.shift[channel]
    }

    /// y = max(floor, scale · x + shift + shortcut), with a floor of 0 for a ReLU.
    pub fn forward(
        self,
        x: &[PanelRow],
        shortcut: Option<&[PanelRow]>,
        has_relu: bool,
    ) -> PanelRows {
        let floor = if has_relu { 0.0 } else { f32::NEG_INFINITY };
        PanelRows::from_fn(
            x.len(),
            #[inline(always)]
            move |number| {
                let x = &x[number];
                let added = shortcut.map_or(&PanelRow::ZERO, |rows| &rows[number]);
                PanelRow::from_fn(|c| {
                    let value = self.at(x, c) + added[c];
                    if value < floor { floor } else { value }
                })
            },
        )
    }

    /// Turns dy into g, the gradient behind the ReLU, and sums that.
    pub fn pass_gate(
        self,
        dy: &mut [PanelRow],
        x: &[PanelRow],
        gate: Gate<&[PanelRow]>,
    ) -> GradientSums {
        vectorised(
            #[inline(always)]
            move || {
                let mut plain = PanelRow::ZERO;
                let mut centred = PanelRow::ZERO;
                for (number, (dy, x)) in dy.iter_mut().zip(x).enumerate() {
                    let g = match gate {
                        Gate::Open => *dy,
                        Gate::Own => PanelRow::from_fn(|c| if_positive(self.at(x, c), dy[c])),
                        Gate::Output(y) => {
                            let y = &y[number];
                            PanelRow::from_fn(|c| if_positive(y[c], dy[c]))
                        }
                    };
                    plain.add(&g);
                    centred = PanelRow::from_fn(|c| centred[c] + g[c] * (x[c] - self.mean[c]));
                    *dy = g;
                }
                GradientSums { plain, centred }
            },
        )
    }

    /// dγ = Σ g · (x − μ)/σ over dβ = Σ g.
    pub fn affine_gradient(&self, sums: &GradientSums) -> [PanelRow; 2] {
        [PanelRow::from_fn(|c| sums.centred[c] * self.inverse_deviation[c]), sums.plain]
    }

    /// Turns x into dx = γ/σ · (g − mean(g) − x̂ · mean(g·x̂)) = γ/σ · (g − offset − slope · x), for
    /// x̂ = (x − μ)/σ and means over `rows` rows.
    pub fn input_gradient(
        self,
        x: &mut [PanelRow],
        g: &[PanelRow],
        sums: &GradientSums,
        rows: usize,
    ) {
        let share = 1.0 / rows as f32;
        vectorised(
            #[inline(always)]
            move || {
                let inverse = self.inverse_deviation;
                let slope =
                    PanelRow::from_fn(|c| sums.centred[c] * share * inverse[c] * inverse[c]);
                let offset = PanelRow::from_fn(|c| sums.plain[c] * share - self.mean[c] * slope[c]);
                for (x, g) in x.iter_mut().zip(g) {
                    *x =
                        PanelRow::from_fn(|c| self.scale[c] * (g[c] - offset[c] - x[c] * slope[c]));
                }
            },
        );
    }
}

#[inline(always)]
fn if_positive(y: f32, dy: f32) -> f32 {
    if y > 0.0 { dy } else { 0.0 }
}
