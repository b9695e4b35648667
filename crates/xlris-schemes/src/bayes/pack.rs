//! Sixteen folded vectors, laid out for their products with one probe.

use num_complex::Complex32;

pub(super) const LANES: usize = 16;

pub(super) type Lanes = [f32; LANES];

/// Each value is two 16-bit floats, which halves the memory that a probe must read. Their error, 50 dB
/// down, is far below that of the model.
#[derive(Clone, Debug)]
pub(super) struct Pack(Vec<[u32; LANES]>);

impl Pack {
    /// Up to [`LANES`] vectors of one length. The other lanes are zero.
    pub fn new<'a>(length: usize, vectors: impl IntoIterator<Item = &'a [Complex32]>) -> Self {
        let short = |value: f32| (value.to_bits() + 0x8000) >> 16;
        let mut values = vec![[0; LANES]; length];
        for (lane, vector) in vectors.into_iter().enumerate() {
            values
                .iter_mut()
                .zip(vector)
                .for_each(|(lanes, value)| lanes[lane] = short(value.re) << 16 | short(value.im));
        }
        Self(values)
    }

    /// The real and the imaginary part of each vector's dot product with `other`. Call it within `vectorised`.
    #[inline(always)]
    pub fn dot(&self, other: &[Complex32]) -> (Lanes, Lanes) {
        // Four sums, so that none waits for another.
        let mut sums = [[0.0f32; LANES]; 4];
        for (lanes, factor) in self.0.iter().zip(other) {
            for lane in 0..LANES {
                let (re, im) =
                    (f32::from_bits(lanes[lane] & 0xffff_0000), f32::from_bits(lanes[lane] << 16));
                sums[0][lane] = re.mul_add(factor.re, sums[0][lane]);
                sums[1][lane] = im.mul_add(factor.im, sums[1][lane]);
                sums[2][lane] = re.mul_add(factor.im, sums[2][lane]);
                sums[3][lane] = im.mul_add(factor.re, sums[3][lane]);
            }
        }
        let (mut re, mut im) = (sums[0], sums[2]);
        for lane in 0..LANES {
            re[lane] -= sums[1][lane];
            im[lane] += sums[3][lane];
        }
        (re, im)
    }
}
