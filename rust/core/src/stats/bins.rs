//! A bin holds the sums of some rows in a few *cells*.

use std::ops::{AddAssign, Mul, SubAssign};

/// A number in a bin: a count where all weights are whole, or else a float.
pub trait Cell:
    bytemuck::Pod
    + Default
    + Send
    + Sync
    + PartialEq
    + AddAssign
    + SubAssign
    + Mul<Output = Self>
    + Into<f64>
    + From<i8>
{
    const IS_WHOLE: bool;

    fn from_f64(sum: f64) -> Self;
    /// These two panic on cells of the other type.
    fn unwrap(cells: Cells<'_>) -> &[Self];
    fn unwrap_mut(cells: CellsMut<'_>) -> &mut [Self];
}

/// Cells of either type.
#[derive(Clone, Copy)]
pub enum Cells<'a> {
    Counts(&'a [i32]),
    Floats(&'a [f64]),
}

pub enum CellsMut<'a> {
    Counts(&'a mut [i32]),
    Floats(&'a mut [f64]),
}

macro_rules! cell {
    ($type:ty, $variant:ident, $is_whole:literal) => {
        impl Cell for $type {
            const IS_WHOLE: bool = $is_whole;

            #[inline(always)]
            fn from_f64(sum: f64) -> Self {
                sum as Self
            }

            #[inline(always)]
            fn unwrap(cells: Cells<'_>) -> &[Self] {
                let Cells::$variant(cells) = cells else { panic!("the bins have another layout") };
                cells
            }

            #[inline(always)]
            fn unwrap_mut(cells: CellsMut<'_>) -> &mut [Self] {
                let CellsMut::$variant(cells) = cells else { panic!("the bins have another layout") };
                cells
            }
        }
    };
}
cell!(i32, Counts, true);
cell!(f64, Floats, false);

/// The shape of a bin. Each [`super::RowReader`] describes its own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BinLayout {
    pub width: usize,
    pub is_whole: bool,
    /// Whether the first cell is a count or a weight, and so tells whether the bin has rows.
    pub starts_with_size: bool,
}

impl BinLayout {
    #[inline(always)]
    pub fn is_filled<C: Cell>(self, bin: &[C]) -> bool {
        if self.starts_with_size {
            bin[0] != C::default()
        } else if C::IS_WHOLE {
            // Such bins hold the counts of an even number of classes.
            let pairs = bytemuck::cast_slice::<C, [u8; 8]>(bin);
            pairs.iter().fold(0, |any, pair| any | u64::from_ne_bytes(*pair)) != 0
        } else {
            bin.iter().fold(false, |any, cell| any | (*cell != C::default()))
        }
    }
}
