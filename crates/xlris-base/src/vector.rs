//! Products and sums of complex vectors of one length.

use num_complex::{Complex32, Complex64};
use pulp::{Simd, WithSimd};

use crate::simd::vectorised;

/// aᵀb = Σ aₙ·bₙ.
pub fn dot(a: &[Complex32], b: &[Complex32]) -> Complex32 {
    pulp::Arch::new().dispatch(Dot::<false> { a, b })
}

/// aᴴb = Σ conj(aₙ)·bₙ.
pub fn inner(a: &[Complex32], b: &[Complex32]) -> Complex32 {
    pulp::Arch::new().dispatch(Dot::<true> { a, b })
}

/// ‖a‖².
pub fn power(a: &[Complex32]) -> f32 {
    inner(a, a).re
}

/// ‖a‖² in double precision, because path losses square to less than `f32` holds.
pub fn energy(a: &[Complex32]) -> f64 {
    a.iter().map(|&value| widen(value).norm_sqr()).sum()
}

/// sumₙ += gain · valuesₙ.
pub fn add_scaled(sum: &mut [Complex32], gain: Complex32, values: &[Complex32]) {
    pulp::Arch::new().dispatch(AddScaled { sum, gain, values });
}

/// valuesₙ *= factorsₙ · scale.
pub fn multiply(values: &mut [Complex32], factors: &[Complex32], scale: f32) {
    assert_eq!(values.len(), factors.len(), "a product needs vectors of one length");
    let pairs = values.iter_mut().zip(factors);
    vectorised(
        #[inline(always)]
        move || {
            let scale = scale;
            for (value, factor) in pairs {
                *value = *value * factor * scale;
            }
        },
    );
}

/// The same value in double precision.
pub fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

/// The same value in single precision.
pub fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

struct AddScaled<'a> {
    sum: &'a mut [Complex32],
    gain: Complex32,
    values: &'a [Complex32],
}

impl WithSimd for AddScaled<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        assert_eq!(self.sum.len(), self.values.len(), "a sum needs vectors of one length");
        let (sums, sums_tail) = S::as_mut_simd_c32s(self.sum);
        let (values, values_tail) = S::as_simd_c32s(self.values);
        let gain = simd.splat_c32s(self.gain);
        for (sum, &value) in sums.iter_mut().zip(values) {
            *sum = simd.mul_add_c32s(gain, value, *sum);
        }
        for (sum, value) in sums_tail.iter_mut().zip(values_tail) {
            *sum += self.gain * value;
        }
    }
}

/// Sums in an order that the length alone decides, so that a result never depends on an address.
struct Dot<'a, const CONJUGATE: bool> {
    a: &'a [Complex32],
    b: &'a [Complex32],
}

impl<const CONJUGATE: bool> WithSimd for Dot<'_, CONJUGATE> {
    type Output = Complex32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Complex32 {
        assert_eq!(self.a.len(), self.b.len(), "a product needs vectors of one length");
        let (a, a_tail) = S::as_simd_c32s(self.a);
        let (b, b_tail) = S::as_simd_c32s(self.b);
        // Four sums, so that none waits for another.
        let (a_fours, a_rest) = a.as_chunks::<4>();
        let (b_fours, b_rest) = b.as_chunks::<4>();
        let mut sums = [simd.splat_c32s(Complex32::ZERO); 4];
        for (a, b) in a_fours.iter().zip(b_fours) {
            for lane in 0..4 {
                sums[lane] = Self::accumulate(simd, a[lane], b[lane], sums[lane]);
            }
        }
        for (&a, &b) in a_rest.iter().zip(b_rest) {
            sums[0] = Self::accumulate(simd, a, b, sums[0]);
        }
        let lower = simd.add_c32s(sums[0], sums[1]);
        let upper = simd.add_c32s(sums[2], sums[3]);
        let mut sum = simd.reduce_sum_c32s(simd.add_c32s(lower, upper));
        for (a, b) in a_tail.iter().zip(b_tail) {
            sum += if CONJUGATE { a.conj() * b } else { a * b };
        }
        sum
    }
}

impl<const CONJUGATE: bool> Dot<'_, CONJUGATE> {
    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, a: S::c32s, b: S::c32s, sum: S::c32s) -> S::c32s {
        if CONJUGATE { simd.conj_mul_add_c32s(a, b, sum) } else { simd.mul_add_c32s(a, b, sum) }
    }
}
