//! Which inputs each output of a convolution or a pool sees.

/// The extent of a map or of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub height: usize,
    pub width: usize,
}

impl Size {
    pub const POINT: Self = Self::new(1, 1);

    pub const fn new(height: usize, width: usize) -> Self {
        Self { height, width }
    }

    pub fn area(self) -> usize {
        self.height * self.width
    }
}

/// A kernel slid over a map. Positions are counted row by row.
///
/// Along each axis, output o sees the input o · stride + tap − padding. A tap is live if it meets
/// data at some output. The others touch only padding and have no weights, and taps are numbered
/// without them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub kernel: Size,
    pub input: Size,
    pub output: Size,
    stride: usize,
    /// The live taps are a rectangle of the kernel, this far from its first row and column.
    skipped: Size,
    live: Size,
    /// The padding that the live taps reach.
    padding: Size,
}

/// An input that an output sees through a live tap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pair {
    pub tap: usize,
    pub input: usize,
    pub output: usize,
}

impl Window {
    /// A square kernel of odd size, padded by half of it.
    pub fn square(input: Size, kernel: usize, stride: usize) -> Self {
        Self::new(input, Size::new(kernel, kernel), stride, Size::new(kernel / 2, kernel / 2))
    }

    /// A kernel of one row and an odd width, padded by half of it.
    pub fn along_width(input: Size, kernel: usize, stride: usize) -> Self {
        Self::new(input, Size::new(1, kernel), stride, Size::new(0, kernel / 2))
    }

    /// One output that sees the whole map.
    pub fn global(input: Size) -> Self {
        Self::new(input, input, 1, Size::new(0, 0))
    }

    /// Each output sees the input at its own position, as in a dense layer.
    pub fn pointwise(input: Size) -> Self {
        Self::square(input, 1, 1)
    }

    fn new(input: Size, kernel: Size, stride: usize, padding: Size) -> Self {
        let output = Size::new(
            (input.height + 2 * padding.height - kernel.height) / stride + 1,
            (input.width + 2 * padding.width - kernel.width) / stride + 1,
        );
        // The last output reaches furthest back into the kernel, and the first furthest ahead.
        let skipped = Size::new(
            padding.height.saturating_sub((output.height - 1) * stride),
            padding.width.saturating_sub((output.width - 1) * stride),
        );
        let live = Size::new(
            kernel.height.min(padding.height + input.height) - skipped.height,
            kernel.width.min(padding.width + input.width) - skipped.width,
        );
        let padding = Size::new(padding.height - skipped.height, padding.width - skipped.width);
        Self { kernel, input, output, stride, skipped, live, padding }
    }

    pub fn inputs(&self) -> usize {
        self.input.area()
    }

    pub fn outputs(&self) -> usize {
        self.output.area()
    }

    /// The number of live taps.
    pub fn taps(&self) -> usize {
        self.live.area()
    }

    /// Where a live tap lies in the whole kernel, counted row by row.
    pub fn place_in_kernel(&self, tap: usize) -> usize {
        let row = self.skipped.height + tap / self.live.width;
        row * self.kernel.width + self.skipped.width + tap % self.live.width
    }

    /// What one output sees, tap by tap.
    pub fn pairs_of_output(&self, output: usize) -> impl Iterator<Item = Pair> {
        let Self { input, live, padding, stride, .. } = *self;
        let top = output / self.output.width * stride;
        let left = output % self.output.width * stride;
        let rows = top.max(padding.height)..(top + live.height).min(padding.height + input.height);
        let columns = left.max(padding.width)..(left + live.width).min(padding.width + input.width);
        rows.flat_map(move |row| {
            columns.clone().map(move |column| Pair {
                tap: (row - top) * live.width + column - left,
                input: (row - padding.height) * input.width + column - padding.width,
                output,
            })
        })
    }

    /// The outputs that see one input, in their order.
    pub fn pairs_of_input(&self, input: usize) -> impl Iterator<Item = Pair> {
        let Self { output, live, stride, .. } = *self;
        let padded_row = input / self.input.width + self.padding.height;
        let padded_column = input % self.input.width + self.padding.width;
        let seeing = move |padded: usize, taps: usize, outputs: usize| {
            (padded + 1).saturating_sub(taps).div_ceil(stride)..outputs.min(padded / stride + 1)
        };
        seeing(padded_row, live.height, output.height).flat_map(move |row| {
            seeing(padded_column, live.width, output.width).map(move |column| Pair {
                tap: (padded_row - row * stride) * live.width + padded_column - column * stride,
                input,
                output: row * output.width + column,
            })
        })
    }

    /// All pairs, output by output.
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        (0..self.outputs()).flat_map(|output| self.pairs_of_output(output))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_and_outputs_name_the_same_pairs_and_every_live_tap_has_one() {
        for (height, width) in [(1, 1), (1, 2), (2, 3), (3, 5), (4, 5), (15, 20)] {
            for (kernel, stride) in [(7, 2), (3, 1), (3, 2), (3, 3), (1, 2)] {
                let window = Window::square(Size::new(height, width), kernel, stride);
                let mut by_input: Vec<Pair> =
                    (0..window.inputs()).flat_map(|input| window.pairs_of_input(input)).collect();
                by_input.sort_by_key(|pair| (pair.output, pair.tap));
                assert_eq!(by_input, window.pairs().collect::<Vec<_>>(), "{window:?}");
                for tap in 0..window.taps() {
                    assert!(by_input.iter().any(|pair| pair.tap == tap), "{window:?}");
                }
            }
        }
    }
}
