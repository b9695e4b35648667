//! Sixteen vectors, laid out for their products with one probe.

use num_complex::Complex32;
use pulp::{Simd, WithSimd};

pub(crate) const LANES: usize = 16;

pub(crate) type Lanes = [f32; LANES];

/// A complex value in each lane.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ComplexLanes {
    pub re: Lanes,
    pub im: Lanes,
}

impl ComplexLanes {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Complex32 {
        Complex32::new(self.re[lane], self.im[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: Complex32) {
        self.re[lane] = value.re;
        self.im[lane] = value.im;
    }

    #[inline(always)]
    pub fn conj(&self) -> Self {
        Self { re: self.re, im: self.im.map(|value| -value) }
    }

    /// Their product, lane by lane.
    #[inline(always)]
    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for lane in 0..LANES {
            product.set(lane, self.get(lane) * other.get(lane));
        }
        product
    }

    /// These plus `factor` times the `other`s.
    #[inline(always)]
    pub fn plus(&self, factor: Complex32, other: &Self) -> Self {
        let mut sum = Self::default();
        for lane in 0..LANES {
            sum.set(lane, self.get(lane) + factor * other.get(lane));
        }
        sum
    }
}

/// Each value is two 16-bit floats, which halves the memory that a probe must read. Their error, 50 dB
/// down, is far below that of the model.
#[derive(Clone, Debug)]
pub(crate) struct Pack(Vec<[u32; LANES]>);

impl Pack {
    /// Up to [`LANES`] vectors of one length. The other lanes are zero.
    pub fn new<'a>(length: usize, vectors: impl IntoIterator<Item = &'a [Complex32]>) -> Self {
        let short = |value: f32| (value.to_bits() + 0x8000) >> 16;
        let mut values = vec![[0; LANES]; length];
        for (lane, vector) in vectors.into_iter().enumerate() {
            for (lanes, value) in values.iter_mut().zip(vector) {
                lanes[lane] = short(value.re) << 16 | short(value.im);
            }
        }
        Self(values)
    }

    /// One entry of each vector.
    #[inline(always)]
    pub fn get(&self, entry: usize) -> ComplexLanes {
        let mut values = ComplexLanes::default();
        for (lane, pair) in self.0[entry].iter().enumerate() {
            values.re[lane] = f32::from_bits(pair & 0xffff_0000);
            values.im[lane] = f32::from_bits(pair << 16);
        }
        values
    }

    /// Each vector's dot product with `other`.
    #[inline]
    pub fn dot(&self, other: &[Complex32]) -> ComplexLanes {
        pulp::Arch::new().dispatch(PackedDot(self, other.iter()))
    }

    /// The same, with the vector whose entries are at some `places` among the `values`.
    #[inline]
    pub fn dot_picked(&self, values: &[Complex32], places: &[u32]) -> ComplexLanes {
        pulp::Arch::new()
            .dispatch(PackedDot(self, places.iter().map(|&place| &values[place as usize])))
    }
}

struct PackedDot<'a, Factors>(&'a Pack, Factors);

impl<'a, Factors: Iterator<Item = &'a Complex32>> WithSimd for PackedDot<'a, Factors> {
    type Output = ComplexLanes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> ComplexLanes {
        let high = simd.splat_u32s(0xffff_0000);
        let sixteen = simd.splat_u32s(16);
        // Four sums for each vector of lanes, so that none waits for another.
        let mut sums = [[simd.splat_f32s(0.0); 4]; LANES];
        for (lanes, factor) in self.0.0.iter().zip(self.1) {
            let along = simd.splat_f32s(factor.re);
            let across = simd.splat_f32s(factor.im);
            for (part, &pair) in S::as_simd_u32s(lanes).0.iter().enumerate() {
                let re = simd.transmute_f32s_u32s(simd.and_u32s(pair, high));
                let im = simd.transmute_f32s_u32s(simd.wrapping_dyn_shl_u32s(pair, sixteen));
                let [a, b, c, d] = sums[part];
                sums[part] = [
                    simd.mul_add_e_f32s(re, along, a),
                    simd.mul_add_e_f32s(im, across, b),
                    simd.mul_add_e_f32s(re, across, c),
                    simd.mul_add_e_f32s(im, along, d),
                ];
            }
        }
        let mut products = ComplexLanes::default();
        let real_parts = S::as_mut_simd_f32s(&mut products.re).0.iter_mut();
        let parts = real_parts.zip(S::as_mut_simd_f32s(&mut products.im).0);
        for ((re, im), [a, b, c, d]) in parts.zip(sums) {
            *re = simd.sub_f32s(a, b);
            *im = simd.add_f32s(c, d);
        }
        products
    }
}

#[cfg(test)]
mod tests {
    use xlris_base::random::{Part, Purpose, Streams, complex_normals};
    use xlris_base::{Matrix, dot};

    use super::*;

    #[test]
    fn each_lane_is_its_vectors_plain_product() {
        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let vectors = Matrix::new(100, complex_normals(&mut rng, 13 * 100));
        let probe = complex_normals(&mut rng, 100);
        let products = Pack::new(100, vectors.rows()).dot(&probe);
        for (lane, vector) in vectors.rows().enumerate() {
            // The products are about 10, and 16-bit floats are good to 0.2%.
            assert!((products.get(lane) - dot(vector, &probe)).norm() < 0.06);
        }
        assert_eq!([&products.re[13..], &products.im[13..]], [[0.0; 3]; 2]);
    }
}
