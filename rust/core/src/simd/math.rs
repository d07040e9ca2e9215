//! Logarithms and powers without branches or calls, so that the compiler can take several at once.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const MANTISSA: u64 = (1 << 52) - 1;
/// A small whole number written into this one's low bits is added to it.
const INTEGERS: f64 = (1_u64 << 52) as f64;

/// The base-2 logarithm of a positive, normal number, to within a few units of the last place. It is
/// exact for powers of two, and the same on every platform.
#[inline(always)]
pub fn log2(x: f64) -> f64 {
    // x = 2^exponent * m, with m between √½ and √2.
    let bits = x.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(bits >> 52 | INTEGERS.to_bits()) - (INTEGERS + 1023.0);
    let m = f64::from_bits((bits & MANTISSA) + FRAC_1_SQRT_2.to_bits());
    // ln m = 2 artanh s = 2 (s + s³/3 + s⁵/5 + ...), and s² < 0.03.
    let s = (m - 1.0) / (m + 1.0);
    let z = s * s;
    let (z2, pair) = (z * z, |odd: f64| 2.0 * LOG2_E / odd + z * (2.0 * LOG2_E / (odd + 2.0)));
    let tail = (pair(9.0) + z2 * pair(13.0)) + z2 * z2 * pair(17.0);
    exponent + s * ((pair(1.0) + z2 * pair(5.0)) + z2 * z2 * tail)
}

/// The natural logarithm, by way of [`log2`].
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    LN_2 * log2(x)
}

/// `e` to a power of at most 709, as exact as [`log2`]. Below -708 it is zero.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // ln 2 in two parts, the first short enough for exact products.
    const HIGH: f64 = f64::from_bits(LN_2.to_bits() >> 32 << 32);
    const LOW: f64 = (LN_2 - HIGH) + 2.319_046_813_846_299_6e-17;
    // x = k ln 2 + r, with r within ±0.35.
    let shifted = x * LOG2_E + (1.5 * INTEGERS + 1023.0);
    let k = shifted - (1.5 * INTEGERS + 1023.0);
    let r = (x - k * HIGH) - k * LOW;
    let (r2, mut factorial, mut pairs) = (r * r, 1.0, [0.0; 6]);
    for (pair, n) in pairs.iter_mut().zip([2.0, 4.0, 6.0, 8.0, 10.0, 12.0]) {
        *pair = 1.0 / (factorial * n) + r * (1.0 / (factorial * n * (n + 1.0)));
        factorial *= n * (n + 1.0);
    }
    let tail = pairs.iter().rev().fold(0.0, |tail, pair| (tail + pair) * r2);
    if x < -708.0 { 0.0 } else { (1.0 + (r + tail)) * f64::from_bits(shifted.to_bits() << 52) }
}

/// The largest absolute value of finite numbers, rounded up in its lower half.
#[inline(always)]
pub fn largest_magnitude(numbers: impl Iterator<Item = f64>) -> f64 {
    // The upper bits of a float that is not negative sort as it does, and integers reduce in vectors.
    let upper = |number: f64| ((number.abs().to_bits() + u64::from(u32::MAX)) >> 32) as i32;
    f64::from_bits((numbers.map(upper).fold(0, i32::max) as u64) << 32).min(f64::MAX)
}

#[cfg(test)]
mod tests {
    use super::{exp, log2};

    #[test]
    fn powers_agree_with_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for x in (0..100_000).map(|step| (rng.f64() - 0.5) * [1416.0, 4.0, 1e-9][step % 3]) {
            assert!((exp(x) - x.exp()).abs() <= 2.0 * f64::EPSILON * x.exp(), "{x}");
        }
        assert_eq!([0.0, -800.0, -1e300].map(exp), [1.0, 0.0, 0.0]);
    }

    #[test]
    fn logarithms_agree_with_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let anywhere = f64::from_bits(rng.u64(f64::MIN_POSITIVE.to_bits()..f64::MAX.to_bits()));
            for x in [anywhere, 0.5 + rng.f64(), 1.0 + (rng.f64() - 0.5) * 1e-9] {
                assert!((log2(x) - x.log2()).abs() <= 4.0 * f64::EPSILON * x.log2().abs(), "{x}");
            }
        }
        (-1022..1024).for_each(|power| assert_eq!(log2(2.0_f64.powi(power)), f64::from(power)));
    }
}
