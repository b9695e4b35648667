//! How much of a fit's residuals one more path would explain, in each cell and at its best delay.

use num_complex::Complex32;
use xlris_base::simd::vectorised;
use xlris_base::{add_scaled, argmax, multiply, power, ranked};

use super::amplitudes::ToneAmplitudes;
use super::fit::BandFit;
use super::misfit::{BandData, Phases, weighted_mean};
use super::peaks::Peaks;
use super::tones::Tones;
use crate::pack::{ComplexLanes, LANES, Lanes};
use crate::table::CellResponses;

/// The delays that are tried within a tap. A parabola through three of them errs by 1% at most.
const STEPS_A_TAP: usize = 3;
/// Where the tones outnumber the nodes, delays are tried over this many taps beside a response's spread.
const SEARCHED_TAPS: f64 = 4.0;

/// The pilots that have rows.
pub(super) struct MatchedFilter {
    rows: Vec<CellResponses>,
    weights: Vec<f32>,
    /// Their weighted residuals, pilot by pilot, or a power meter's readings before any path is known.
    values: Vec<Complex32>,
    form: BandForm,
    has_direct: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum BandForm {
    /// X = |Σₖ Sₖ|²/E, with Sₖ(τ) = Σₘ wₖ·uₖₘ*·rₖₘ·exp(j·2π·xₘ·τ).
    Coherent,
    /// X = (Σₖ|Sₖ|)²/E, where nothing yet tells the pilots' phases.
    Drifting,
    /// A regression of the [`ToneAmplitudes`].
    Power,
}

impl MatchedFilter {
    /// With these `weights` for the pilots.
    pub fn new(data: BandData, fit: &BandFit, weights: &[f32]) -> Self {
        let tones = data.hypotheses.tones.len();
        let has_reference = fit.view.has_direct() || !fit.paths.is_empty();
        let form = match fit.view.phases {
            Phases::Drifting if !has_reference => BandForm::Drifting,
            Phases::Absent if !has_reference => BandForm::Power,
            _ => BandForm::Coherent,
        };
        let mut filter = Self {
            rows: Vec::new(),
            weights: Vec::new(),
            values: Vec::new(),
            form,
            has_direct: fit.view.has_direct(),
        };
        let values =
            if form == BandForm::Coherent { fit.beats() } else { data.record.readings.clone() };
        let mut heard = Vec::new();
        for (pilot, probe) in data.record.probes.iter().enumerate() {
            if let Some(row) = &probe.row {
                filter.rows.push(row.clone());
                filter.weights.push(weights[pilot]);
                filter.values.extend_from_slice(&values[pilot * tones..][..tones]);
                heard.push(pilot);
            }
        }
        if form == BandForm::Power {
            return filter;
        }
        let mean = weighted_mean(&filter.values, &filter.weights);
        for (values, weight) in filter.values.chunks_mut(tones).zip(&filter.weights) {
            if filter.has_direct {
                add_scaled(values, -Complex32::ONE, &mean);
            }
            for value in values {
                *value *= weight;
            }
        }
        if fit.view.phases == Phases::Absent {
            // An amplitude shows the half of a new path that is in phase with what is known.
            let slopes = fit.slopes();
            for (weight, pilot) in filter.weights.iter_mut().zip(heard) {
                *weight *=
                    (0.5 * power(&slopes[pilot * tones..][..tones]) / tones as f32).max(0.01);
            }
        }
        filter
    }

    /// Whether its paths have a delay and a phase.
    pub fn has_delays(&self) -> bool {
        self.form != BandForm::Power
    }

    /// Whether one path's phase compares with another's.
    pub fn is_coherent(&self) -> bool {
        self.form == BandForm::Coherent
    }

    /// Each group's best paths.
    pub fn peaks(&self, data: BandData) -> Vec<Peaks> {
        let tones = &data.hypotheses.tones;
        let mut peaks = vec![Peaks::default(); data.hypotheses.carrier.len() / LANES];
        if self.form == BandForm::Power {
            let amplitudes =
                ToneAmplitudes::new(tones, &self.values, &self.weights, data.noise.floor);
            vectorised(
                #[inline(always)]
                || {
                    for (group, peaks) in peaks.iter_mut().enumerate() {
                        *peaks = amplitudes.regress(&self.rows, group * tones.nodes.count);
                    }
                },
            );
            return peaks;
        }
        let gates = Gates::new(self, tones);
        let mut sizes = vec![[0.0; LANES]; gates.delays.len()];
        let mut sums = vec![ComplexLanes::default(); tones.nodes.count];
        vectorised(
            #[inline(always)]
            || {
                for (group, peaks) in peaks.iter_mut().enumerate() {
                    let first = group * tones.nodes.count;
                    self.correlate(&gates, first, &mut sums, &mut sizes);
                    *peaks = gates.peak(&sizes, self.energy(tones, first));
                }
            },
        );
        peaks
    }

    /// arg α of a path in a cell, at a delay.
    pub fn phase(&self, tones: &Tones, cell: usize, delay: f64) -> f32 {
        if self.form != BandForm::Coherent {
            return 0.0;
        }
        let first = cell / LANES * tones.nodes.count;
        let mut sum = Complex32::ZERO;
        for (row, gated) in self.rows.iter().zip(self.gated(tones, delay).chunks(tones.nodes.count))
        {
            for (response, value) in row[first..].iter().zip(gated) {
                sum += response.get(cell % LANES).conj() * value;
            }
        }
        sum.arg()
    }

    /// The residuals less a `delay`, at the nodes.
    fn gated(&self, tones: &Tones, delay: f64) -> Vec<Complex32> {
        let ramp = tones.all.ramp(-delay);
        let mut gated = Vec::with_capacity(self.rows.len() * tones.nodes.count);
        for values in self.values.chunks(tones.len()) {
            let mut values = values.to_vec();
            multiply(&mut values, &ramp, 1.0);
            gated.extend(tones.gather(&values));
        }
        gated
    }

    /// √(X·E) at each of the gates' delays, for the group whose responses start at `first`.
    #[inline(always)]
    fn correlate(
        &self,
        gates: &Gates,
        first: usize,
        sums: &mut [ComplexLanes],
        sizes: &mut [Lanes],
    ) {
        let nodes = sums.len();
        let together = if self.form == BandForm::Coherent { self.rows.len() } else { 1 };
        sizes.fill([0.0; LANES]);
        for (gated, sizes) in gates.gated.iter().zip(sizes.chunks_mut(gates.shifts.len())) {
            for (rows, gated) in self.rows.chunks(together).zip(gated.chunks(together * nodes)) {
                sums.fill(ComplexLanes::default());
                for (row, gated) in rows.iter().zip(gated.chunks(nodes)) {
                    for ((sum, response), value) in sums.iter_mut().zip(&row[first..]).zip(gated) {
                        *sum = sum.plus(value.conj(), response);
                    }
                }
                for (size, shift) in sizes.iter_mut().zip(&gates.shifts) {
                    let mut total = ComplexLanes::default();
                    for (sum, &turn) in sums.iter().zip(shift) {
                        total = total.plus(turn, sum);
                    }
                    for (lane, size) in size.iter_mut().enumerate() {
                        *size += total.get(lane).norm_sqr().sqrt();
                    }
                }
            }
        }
    }

    /// E. What is the same in all pilots does not count beside a direct path.
    #[inline(always)]
    fn energy(&self, tones: &Tones, first: usize) -> Lanes {
        /// The share that counts all the same, so that rounding leaves E above 0.
        const KEPT: f32 = 1e-3;
        let common =
            if self.has_direct { (1.0 - KEPT) / self.weights.iter().sum::<f32>() } else { 0.0 };
        let mut energy = [1e-12; LANES];
        for (node, tones) in tones.node_weights.iter().enumerate() {
            let mut sum = ComplexLanes::default();
            let mut squares = [0.0; LANES];
            for (row, &weight) in self.rows.iter().zip(&self.weights) {
                let response = &row[first + node];
                sum = sum.plus(weight.into(), response);
                for (lane, squares) in squares.iter_mut().enumerate() {
                    *squares += weight * response.get(lane).norm_sqr();
                }
            }
            for (lane, energy) in energy.iter_mut().enumerate() {
                *energy += tones.abs() * (squares[lane] - common * sum.get(lane).norm_sqr());
            }
        }
        energy
    }
}

/// The delays that are tried. The residuals are moved by a gate's delay and gathered at the nodes, where
/// a short shift more can be made. Where the nodes are the tones, one gate spans every delay.
struct Gates {
    gated: Vec<Vec<Complex32>>,
    /// The ramp over the nodes of each shift.
    shifts: Vec<Vec<Complex32>>,
    /// Each gate's delay with each shift, rising.
    delays: Vec<f32>,
}

impl Gates {
    /// Those that hold most of the residuals' power, which an FFT across the tones tells.
    fn new(filter: &MatchedFilter, tones: &Tones) -> Self {
        let count = tones.len();
        let mut profile = vec![0.0; count];
        for (taps, weight) in
            tones.to_taps(filter.values.clone()).chunks(count).zip(&filter.weights)
        {
            for (sum, tap) in profile.iter_mut().zip(taps) {
                *sum += tap.norm_sqr() / weight;
            }
        }
        let reach = 1.0 + tones.spread / 2.0;
        let around = |delay: f64| -> f32 {
            let taps = (delay - reach).ceil() as i64..=(delay + reach).floor() as i64;
            let share = |tap: i64| (1.0 - (tap as f64 - delay).abs() / (reach + 0.5)) as f32;
            taps.map(|tap| share(tap) * profile[tap.rem_euclid(count as i64) as usize]).sum()
        };
        // Delays wrap around, so they are counted from where no path is.
        let origin = argmax((0..count).map(|tap| -around(tap as f64))) as f64;
        let nodes = tones.nodes.count;
        let width =
            if nodes == count { STEPS_A_TAP * count + 1 } else { 2 * ((nodes - 1) / 4) + 1 };
        let shift = |step: usize| (step as f64 - (width - 1) as f64 / 2.0) / STEPS_A_TAP as f64;
        let centre = |gate: usize| origin + (gate * width) as f64 / STEPS_A_TAP as f64 - shift(0);
        let powers: Vec<f32> =
            (0..(STEPS_A_TAP * count).div_ceil(width)).map(|gate| around(centre(gate))).collect();
        let wanted = ((SEARCHED_TAPS + tones.spread) * STEPS_A_TAP as f64 / width as f64).ceil();
        let mut chosen = ranked(&powers, wanted as usize);
        chosen.sort_unstable();

        let mut gates = Self {
            gated: Vec::new(),
            shifts: (0..width).map(|step| tones.nodes.ramp(shift(step))).collect(),
            delays: Vec::new(),
        };
        for gate in chosen {
            gates.gated.push(filter.gated(tones, centre(gate)));
            gates.delays.extend((0..width).map(|step| (centre(gate) + shift(step)) as f32));
        }
        gates
    }

    /// The top of the parabola through the largest of the `sizes` and its neighbours.
    #[inline(always)]
    fn peak(&self, sizes: &[Lanes], energy: Lanes) -> Peaks {
        let step = (STEPS_A_TAP as f32).recip();
        let mut best = [0.0; LANES];
        let mut peaks = Peaks { energy, ..Peaks::default() };
        for (number, &delay) in self.delays.iter().enumerate() {
            let before = number.saturating_sub(1);
            let after = (number + 1).min(sizes.len() - 1);
            let is_inside =
                (self.delays[after] - self.delays[before] - 2.0 * step).abs() < step / 2.0;
            let [low, middle, high] =
                if is_inside { [before, number, after] } else { [number; 3] }.map(|at| sizes[at]);
            for lane in 0..LANES {
                let rise = 0.5 * (high[lane] - low[lane]);
                let bend = 2.0 * middle[lane] - high[lane] - low[lane];
                let shift = if bend > 2.0 * rise.abs() { rise / bend } else { 0.0 };
                let top = middle[lane] + 0.5 * rise * shift;
                peaks.delay[lane] =
                    if top > best[lane] { delay + shift * step } else { peaks.delay[lane] };
                best[lane] = if top > best[lane] { top } else { best[lane] };
            }
        }
        for lane in 0..LANES {
            peaks.amplitude[lane] = best[lane] / energy[lane];
            peaks.explained[lane] = best[lane] * peaks.amplitude[lane];
        }
        peaks
    }
}
