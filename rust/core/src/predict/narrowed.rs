//! Float64 rows as float32, which trees route twice as fast.
//!
//! A value that float32 cannot hold becomes whichever of its two neighbours has an odd last bit. It then
//! compares with a threshold as before, unless it is odd and next to it. The router then goes back to it.

use ndarray::{Array2, ArrayView2};

use crate::{Result, Simd, memory};

/// What a router must expect of some float32 values.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub struct Values<'a> {
    pub has_missing: bool,
    /// The rows as they were given, if any value had to be rounded.
    pub unrounded: Option<ArrayView2<'a, f64>>,
}

#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub struct Narrowed {
    pub rows: Array2<f32>,
    pub are_rounded: bool,
}

#[inline(always)]
fn round_to_odd(value: f64) -> (f32, bool) {
    let nearest = value as f32;
    let is_too_large = f64::from(nearest).abs() > value.abs();
    let is_rounded = is_too_large | (f64::from(nearest).abs() < value.abs());
    (f32::from_bits((nearest.to_bits() - u32::from(is_too_large)) | u32::from(is_rounded)), is_rounded)
}

impl Narrowed {
    pub fn new(rows: ArrayView2<f64>, simd: Simd) -> Result<Self> {
        let mut narrow =
            Array2::from_shape_vec(rows.dim(), memory::zeroed(rows.len())?).expect("the length fits");
        let are_rounded = simd.vectorize(
            #[inline(always)]
            || {
                ndarray::Zip::from(&mut narrow).and(rows).fold(false, |any, narrow, &value| {
                    let (rounded, is_rounded) = round_to_odd(value);
                    *narrow = rounded;
                    any | is_rounded
                })
            },
        );
        Ok(Self { rows: narrow, are_rounded })
    }
}
