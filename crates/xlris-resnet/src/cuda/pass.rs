//! A network's calls for one size of batch. Each layer leaves the calls for its gradients on a tape.

use super::memory::{Address, GpuMatrix, NONE, Packed};
use super::network::GpuNetwork;
use super::recorder::{Branch, GpuProduct, Graph, PADDING, Recorder, record};
use crate::Result;
use crate::layers::{ConvolutionUnit, Layer, Shortcut};
use crate::window::Window;

/// A batch norm's sums take this many rows in one block.
const ROWS_A_SLICE: usize = 256;
/// Each block adds up the sums of all slices, so more would cost more than they save.
const MOST_SLICES: usize = 128;

pub(super) struct Pass {
    pub graph: Graph,
    /// The inputs, and in training also the targets, the dropout factors and Adam's constants.
    pub feed: Packed,
    /// The logits, or in training the sum of the losses at each place in the batch.
    pub output: Packed,
    /// All else that the graph points to.
    _memory: Vec<Packed>,
}

/// (samples · positions) × channels.
#[derive(Clone, Copy)]
struct GpuMaps {
    value: GpuMatrix,
    /// [`NONE`] where no parameter comes before, or nothing trains.
    gradient: Address,
    /// Whether a later reader's part of the gradient is there already.
    adds: bool,
}

/// A window for the kernels. A slot is one tap of one output.
struct SlotTables {
    /// The input of each slot.
    sources: Address,
    /// Where each input's slots start among the `readers`.
    starts: Address,
    readers: Address,
}

struct PassBuilder<'a> {
    gpu: &'a Recorder,
    network: &'a GpuNetwork,
    samples: usize,
    trains: bool,
    memory: Vec<Packed>,
    tape: Vec<Box<dyn FnOnce() -> Result<()> + 'a>>,
}

impl Pass {
    pub fn record(network: &GpuNetwork, samples: usize, trains: bool) -> Result<Self> {
        let GpuNetwork { stream, layers, .. } = network;
        let rows = samples * layers.input_size.area();
        let columns = layers.input_channels;
        let classes = layers.size.area() * layers.channels;
        let dropped = layers.dropout.map_or(0, |dropout| dropout.features);
        let feed =
            Packed::zeros(stream, [rows * columns, samples * classes, samples * dropped, 3])?;
        let [inputs, targets, factors, step] = [0, 1, 2, 3].map(|list| feed.address(list));

        let (graph, (output, memory)) = record(|gpu| {
            let mut builder =
                PassBuilder { gpu, network, samples, trains, memory: Vec::new(), tape: Vec::new() };
            let value = GpuMatrix { address: inputs, rows, columns };
            let mut x = GpuMaps { value, gradient: NONE, adds: false };
            for layer in &layers.layers {
                x = builder.apply(layer, x, factors)?;
            }
            if !trains {
                let logits =
                    builder.memory.iter().position(|own| own.address(0) == x.value.address);
                let logits = builder.memory.remove(logits.expect("a layer has made them"));
                return Ok((logits, builder.memory));
            }
            let losses = Packed::zeros(stream, [samples])?;
            let arguments = [x.value.address, targets, losses.address(0), x.gradient];
            gpu.for_columns("cross_entropy", [classes, samples, 1], &arguments)?;
            for gradients in builder.tape.into_iter().rev() {
                gradients()?;
            }
            gpu.wait(Branch::Main, Branch::Side)?;
            let GpuNetwork { gradients, first_moments, second_moments, values, .. } = network;
            let [g, m, v, w] =
                [gradients, first_moments, second_moments, values].map(|all| all.address(0));
            gpu.for_each("adam", values.len(), &[step, g, m, v, w])?;
            Ok((losses, builder.memory))
        })?;
        Ok(Self { graph, feed, output, _memory: memory })
    }
}

impl<'a> PassBuilder<'a> {
    fn apply(&mut self, layer: &Layer, x: GpuMaps, dropout_factors: Address) -> Result<GpuMaps> {
        match *layer {
            Layer::Units { ref units, ref shortcut } => self.units(units, shortcut, x),
            Layer::Norm { affine } => self.norm(x, affine, None, false),
            Layer::MaxPool(window) => self.max_pool(x, window),
            Layer::AveragePool { positions: 1 } => Ok(x),
            Layer::AveragePool { positions } => self.average(x, positions),
            Layer::Dropout if self.trains => self.dropout(x, dropout_factors),
            Layer::Dropout => Ok(x),
            Layer::Linear { window, weight, bias } => {
                let y = self.convolve(x, window, weight)?;
                self.add_bias(y, bias)
            }
        }
    }

    fn units(
        &mut self,
        units: &[ConvolutionUnit],
        shortcut: &Shortcut,
        mut x: GpuMaps,
    ) -> Result<GpuMaps> {
        // Of the input's two readers, the first gives its gradient last.
        let for_first_reader = GpuMaps { adds: true, ..x };
        let bypass = match shortcut {
            Shortcut::None => None,
            Shortcut::Identity => Some(std::mem::replace(&mut x, for_first_reader)),
            Shortcut::Projection(unit) => {
                let y = self.convolve(for_first_reader, unit.window, unit.weight)?;
                Some(self.norm(y, unit.affine, None, false)?)
            }
        };
        for (number, unit) in (1..).zip(units) {
            let y = self.convolve(x, unit.window, unit.weight)?;
            let joining = if number == units.len() { bypass } else { None };
            x = self.norm(y, unit.affine, joining, true)?;
        }
        Ok(x)
    }

    /// y = patches · W,  dW = patchesᵀ · dy,  dpatches = dy · Wᵀ
    fn convolve(&mut self, x: GpuMaps, window: Window, weight: usize) -> Result<GpuMaps> {
        let Self { gpu, network, .. } = *self;
        let is_pointwise = window.taps() == 1 && window.outputs() == window.inputs();
        let patches = if is_pointwise { x } else { self.patches(x, window)? };
        let (rows, columns) = network.layers.parameters[weight].shape();
        let w = GpuMatrix { address: network.values.address(weight), rows, columns };
        let y = self.maps(window.outputs(), columns, true)?;

        let workspaces = [0, 1].map(|branch| network.workspaces.address(branch));
        let in_tf32 = network.in_tf32 && self.trains;
        let multiply = move |branch, [a, b, c]: [GpuMatrix; 3], transposes, adds| {
            gpu.multiply(GpuProduct { a, b, c, transposes, adds }, branch, workspaces, in_tf32)
        };
        multiply(Branch::Main, [patches.value, w, y.value], [false, false], false)?;
        self.backwards(y, move || {
            let [dy, dpatches] = [y, patches].map(|maps| maps.value.at(maps.gradient));
            let dw = w.at(network.gradients.address(weight));
            gpu.wait(Branch::Side, Branch::Main)?;
            if patches.gradient != NONE {
                multiply(Branch::Main, [dy, w, dpatches], [false, true], patches.adds)?;
            }
            multiply(Branch::Side, [patches.value, dy, dw], [true, false], false)
        });
        Ok(y)
    }

    /// (samples · outputs) × (taps · channels).
    fn patches(&mut self, x: GpuMaps, window: Window) -> Result<GpuMaps> {
        let gpu = self.gpu;
        let channels = x.value.columns;
        let inputs = window.inputs();
        let slots = window.outputs() * window.taps();
        let SlotTables { sources, starts, readers } = self.slot_tables(window)?;
        let y = self.maps(window.outputs(), window.taps() * channels, x.gradient != NONE)?;
        let arguments = [channels, inputs, slots, sources, x.value.address, y.value.address];
        gpu.for_each("gather", y.value.len(), &arguments)?;
        let arguments =
            [channels, inputs, slots, starts, readers, y.gradient, x.gradient, x.adds.into()];
        self.backwards(x, move || gpu.for_each("gather_gradient", x.value.len(), &arguments));
        Ok(y)
    }

    fn add_bias(&mut self, y: GpuMaps, bias: usize) -> Result<GpuMaps> {
        let Self { gpu, network, .. } = *self;
        let GpuMatrix { address, rows, columns } = y.value;
        gpu.for_each("add_bias", y.value.len(), &[columns, network.values.address(bias), address])?;
        let arguments = [y.gradient, network.gradients.address(bias)];
        self.backwards(y, move || gpu.for_columns("bias_gradient", [rows, columns, 1], &arguments));
        Ok(y)
    }

    fn norm(
        &mut self,
        x: GpuMaps,
        affine: usize,
        shortcut: Option<GpuMaps>,
        has_relu: bool,
    ) -> Result<GpuMaps> {
        let Self { gpu, network, .. } = *self;
        let GpuMatrix { address: input, rows, columns } = x.value;
        let slices = rows.div_ceil(ROWS_A_SLICE).min(MOST_SLICES);
        let shape = [rows, columns, slices];
        let y = self.maps(rows / self.samples, columns, true)?;
        let parts = self.allocate(2 * slices * columns)?;
        let of_batch = if self.trains { self.allocate(2 * columns)? } else { NONE };
        let [values, running, gradients] =
            [&network.values, &network.running, &network.gradients].map(|all| all.address(affine));
        let (bypass, dbypass) = shortcut.map_or((NONE, NONE), |s| (s.value.address, s.gradient));
        let output = y.value.address;

        if self.trains && slices > 1 {
            gpu.for_columns("norm_parts", shape, &[parts, input])?;
        }
        let arguments = [parts, input, values, running, of_batch, bypass, has_relu.into(), output];
        gpu.for_columns("normalise", shape, &arguments)?;
        self.backwards(y, move || {
            let gate = if has_relu { output } else { NONE };
            let terms = [parts, input, of_batch, gate, y.gradient];
            if slices > 1 {
                gpu.for_columns("norm_gradient_parts", shape, &terms)?;
            }
            let arguments = [&terms[..], &[values, gradients, dbypass, x.gradient]].concat();
            gpu.for_columns("norm_gradient", shape, &arguments)
        });
        Ok(y)
    }

    fn max_pool(&mut self, x: GpuMaps, window: Window) -> Result<GpuMaps> {
        let gpu = self.gpu;
        let sizes = [x.value.columns, window.inputs(), window.outputs(), window.taps()];
        let SlotTables { sources, starts, readers } = self.slot_tables(window)?;
        let y = self.maps(window.outputs(), x.value.columns, true)?;
        let winners = self.allocate(y.value.len())?;
        let arguments = [sizes, [sources, x.value.address, y.value.address, winners]].concat();
        gpu.for_each("max_pool", y.value.len(), &arguments)?;
        let arguments = [&sizes[..], &[starts, readers, winners, y.gradient, x.gradient]].concat();
        self.backwards(x, move || gpu.for_each("max_pool_gradient", x.value.len(), &arguments));
        Ok(y)
    }

    fn average(&mut self, x: GpuMaps, positions: usize) -> Result<GpuMaps> {
        let gpu = self.gpu;
        let channels = x.value.columns;
        let y = self.maps(1, channels, true)?;
        let arguments = [channels, positions, x.value.address, y.value.address];
        gpu.for_each("average", y.value.len(), &arguments)?;
        let arguments = [channels, positions, y.gradient, x.gradient];
        self.backwards(x, move || gpu.for_each("average_gradient", x.value.len(), &arguments));
        Ok(y)
    }

    fn dropout(&mut self, x: GpuMaps, factors: Address) -> Result<GpuMaps> {
        let gpu = self.gpu;
        let count = x.value.len();
        let y = self.maps(1, x.value.columns, true)?;
        gpu.for_each("multiply", count, &[factors, x.value.address, y.value.address])?;
        let arguments = [factors, y.gradient, x.gradient];
        self.backwards(x, move || gpu.for_each("multiply", count, &arguments));
        Ok(y)
    }

    /// Puts `calls` on the tape, if the maps have a gradient.
    fn backwards(&mut self, maps: GpuMaps, calls: impl FnOnce() -> Result<()> + 'a) {
        if maps.gradient != NONE {
            self.tape.push(Box::new(calls));
        }
    }

    fn maps(&mut self, positions: usize, columns: usize, has_gradient: bool) -> Result<GpuMaps> {
        let rows = self.samples * positions;
        let value = GpuMatrix { address: self.allocate(rows * columns)?, rows, columns };
        let gradient = if self.trains && has_gradient { self.allocate(value.len())? } else { NONE };
        Ok(GpuMaps { value, gradient, adds: false })
    }

    fn slot_tables(&mut self, window: Window) -> Result<SlotTables> {
        let mut sources = vec![PADDING; window.outputs() * window.taps()];
        let mut starts = vec![0];
        let mut readers = Vec::new();
        for input in 0..window.inputs() {
            for pair in window.pairs_of_input(input) {
                let slot = pair.output * window.taps() + pair.tap;
                sources[slot] = input as u32;
                readers.push(slot as u32);
            }
            starts.push(readers.len() as u32);
        }
        // Only their bits are copied.
        let lists = [sources, starts, readers].map(|list| bytemuck::cast_slice(&list).to_vec());
        let tables = Packed::of(&self.network.stream, &lists)?;
        let [sources, starts, readers] = [0, 1, 2].map(|list| tables.address(list));
        self.memory.push(tables);
        Ok(SlotTables { sources, starts, readers })
    }

    fn allocate(&mut self, values: usize) -> Result<Address> {
        let buffer = Packed::zeros(&self.network.stream, [values])?;
        let address = buffer.address(0);
        self.memory.push(buffer);
        Ok(address)
    }
}
