//! Which inputs each output of a convolution or a pool sees.

/// A map's height and width.
pub(crate) type Size = (usize, usize);

/// Neighbouring outputs that one tap joins to neighbouring inputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    /// The tap's position among the live ones.
    pub tap: usize,
    pub input: usize,
    pub output: usize,
    pub length: usize,
}

/// A kernel slid over a map. Positions are counted row by row.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub kernel: Size,
    pub inputs: usize,
    pub output: Size,
    /// The taps that meet data at some output. The others touch only padding, and have no weights.
    pub live_taps: Vec<usize>,
    /// Every pair of an input and an output, tap by tap.
    pub runs: Vec<Run>,
}

impl Window {
    pub fn new(input: Size, kernel: Size, stride: usize, padding: Size) -> Self {
        let outputs =
            |size: usize, kernel: usize, padding: usize| (size + 2 * padding - kernel) / stride + 1;
        let output = (outputs(input.0, kernel.0, padding.0), outputs(input.1, kernel.1, padding.1));
        let mut window = Self {
            kernel,
            inputs: input.0 * input.1,
            output,
            live_taps: Vec::new(),
            runs: Vec::new(),
        };
        for tap in 0..kernel.0 * kernel.1 {
            for position in 0..window.outputs() {
                let row = (position / output.1 * stride + tap / kernel.1).wrapping_sub(padding.0);
                let column =
                    (position % output.1 * stride + tap % kernel.1).wrapping_sub(padding.1);
                if row < input.0 && column < input.1 {
                    window.join(tap, row * input.1 + column, position);
                }
            }
        }
        window
    }

    /// A square kernel of odd size, padded by half of it.
    pub fn square(input: Size, kernel: usize, stride: usize) -> Self {
        Self::new(input, (kernel, kernel), stride, (kernel / 2, kernel / 2))
    }

    pub fn outputs(&self) -> usize {
        self.output.0 * self.output.1
    }

    /// The number of (input, output) pairs.
    pub fn pairs(&self) -> usize {
        self.runs.iter().map(|run| run.length).sum()
    }

    /// The input under each live tap of each output, with `inputs` standing for padding.
    pub fn sources(&self) -> Vec<u32> {
        let mut sources = vec![self.inputs as u32; self.outputs() * self.live_taps.len()];
        for run in &self.runs {
            for step in 0..run.length {
                sources[(run.output + step) * self.live_taps.len() + run.tap] =
                    (run.input + step) as u32;
            }
        }
        sources
    }

    fn join(&mut self, kernel_tap: usize, input: usize, output: usize) {
        if self.live_taps.last() != Some(&kernel_tap) {
            self.live_taps.push(kernel_tap);
        }
        let tap = self.live_taps.len() - 1;
        match self.runs.last_mut() {
            Some(run)
                if run.tap == tap
                    && run.input + run.length == input
                    && run.output + run.length == output =>
            {
                run.length += 1
            }
            _ => self.runs.push(Run { tap, input, output, length: 1 }),
        }
    }
}
