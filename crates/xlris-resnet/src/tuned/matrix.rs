//! A parameter, cut into blocks of at most 64 × 64.

use super::bf16::pair_rows;
use super::product::Precision;
use super::row::{PANEL, PanelRow, panel_width};
use super::rows::PanelRows;
use crate::adam::AdamStep;
use crate::layers::{Parameter, ParameterKind};
use xlris_base::simd::vectorised;

/// The moments of a silent unit decay into subnormal numbers, which many CPUs handle slowly. Below
/// this they are 0.
const LEAST_MOMENT: f32 = 1e-30;

#[derive(Default)]
pub(super) struct WeightBlock {
    pub values: Vec<PanelRow>,
    /// Adam's m, only in training.
    pub first_moments: Vec<PanelRow>,
    /// Adam's v, likewise.
    pub second_moments: Vec<PanelRow>,
    /// The values in bfloat16, only where products take those.
    pairs: PanelRows,
}

impl WeightBlock {
    /// The values as the right factor of a product.
    pub fn factor(&self, precision: Precision) -> &[PanelRow] {
        match precision {
            Precision::Single => &self.values,
            Precision::Bf16(_) => &self.pairs,
        }
    }

    /// Call it after each change of the values.
    pub fn round(&mut self, precision: Precision) {
        if let Precision::Bf16(_) = precision {
            // The new pairs take the old ones' memory.
            self.pairs = PanelRows::default();
            self.pairs = pair_rows(&self.values);
        }
    }

    /// One step of Adam.
    pub fn descend(&mut self, gradient: &[PanelRow], step: AdamStep) {
        let weights = self.values.iter_mut().zip(gradient);
        let moments = self.first_moments.iter_mut().zip(&mut self.second_moments);
        vectorised(
            #[inline(always)]
            move || {
                for ((w, g), (m, v)) in weights.zip(moments) {
                    descend_row(w, g, m, v, step);
                }
            },
        );
    }
}

#[inline(always)]
fn descend_row(w: &mut PanelRow, g: &PanelRow, m: &mut PanelRow, v: &mut PanelRow, step: AdamStep) {
    let flushed = |moment: f32| if moment.abs() < LEAST_MOMENT { 0.0 } else { moment };
    for c in 0..PANEL {
        m[c] = flushed(step.beta1 * m[c] + (1.0 - step.beta1) * g[c]);
        v[c] = flushed(AdamStep::BETA2 * v[c] + (1.0 - AdamStep::BETA2) * g[c] * g[c]);
        w[c] -= step.rate * m[c] / (v[c].sqrt() * step.root_correction + AdamStep::EPSILON);
    }
}

/// Where a block lies in a matrix of (taps · inputs) × outputs.
#[derive(Clone, Copy)]
pub(super) struct BlockPlace {
    pub output_panel: usize,
    pub tap: usize,
    pub input_panel: usize,
}

/// How a matrix is cut. A bias or a batch norm's matrix has one block for each panel of outputs.
#[derive(Clone, Copy)]
pub(super) struct Cuts {
    taps: usize,
    inputs: usize,
    outputs: usize,
}

impl Cuts {
    pub fn of(parameter: &Parameter) -> Self {
        let inputs = match parameter.kind {
            ParameterKind::Weight { inputs, .. } => inputs,
            _ => parameter.rows,
        };
        Self { taps: parameter.rows / inputs, inputs, outputs: parameter.columns }
    }

    fn input_panels(self) -> usize {
        self.inputs.div_ceil(PANEL)
    }

    pub fn block(self, place: BlockPlace) -> usize {
        (place.output_panel * self.taps + place.tap) * self.input_panels() + place.input_panel
    }

    pub fn place(self, block: usize) -> BlockPlace {
        BlockPlace {
            output_panel: block / self.input_panels() / self.taps,
            tap: block / self.input_panels() % self.taps,
            input_panel: block % self.input_panels(),
        }
    }

    /// Where each row of a block starts among the matrix's values, if it had all outputs.
    fn starts(self, place: BlockPlace) -> impl Iterator<Item = usize> {
        let first = place.tap * self.inputs + place.input_panel * PANEL;
        let count = panel_width(self.inputs, place.input_panel);
        (first..first + count).map(move |row| row * self.outputs)
    }
}

pub(super) struct BlockMatrix {
    pub cuts: Cuts,
    pub blocks: Vec<WeightBlock>,
}

impl BlockMatrix {
    /// From its values, row by row.
    pub fn new(parameter: &Parameter, values: &[f32]) -> Self {
        let cuts = Cuts::of(parameter);
        let count = cuts.outputs.div_ceil(PANEL) * cuts.taps * cuts.input_panels();
        let mut matrix =
            Self { cuts, blocks: (0..count).map(|_| WeightBlock::default()).collect() };
        matrix.write(|block| &mut block.values, values);
        matrix
    }

    /// Sets one part of each block from a whole matrix.
    pub fn write(&mut self, part: fn(&mut WeightBlock) -> &mut Vec<PanelRow>, values: &[f32]) {
        let cuts = self.cuts;
        for (number, block) in self.blocks.iter_mut().enumerate() {
            let place = cuts.place(number);
            let row =
                |start| PanelRow::of_panel(&values[start..][..cuts.outputs], place.output_panel);
            *part(block) = cuts.starts(place).map(row).collect();
        }
    }

    /// One part of each block, as a whole matrix.
    pub fn read(&self, part: fn(&WeightBlock) -> &Vec<PanelRow>) -> Vec<f32> {
        let cuts = self.cuts;
        let mut values = vec![0.0; cuts.taps * cuts.inputs * cuts.outputs];
        for (number, block) in self.blocks.iter().enumerate() {
            let place = cuts.place(number);
            let width = panel_width(cuts.outputs, place.output_panel);
            for (start, row) in cuts.starts(place).zip(part(block)) {
                let start = start + place.output_panel * PANEL;
                values[start..][..width].copy_from_slice(&row[..width]);
            }
        }
        values
    }
}
