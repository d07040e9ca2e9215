//! Rows to leaves, many at a time and without branches.

use ndarray::ArrayView2;

use super::steps::{Steps, Width};
use crate::data::Number;
use crate::simd::{SLACK, staged};

/// Rows that walk down together, so that their memory reads overlap.
pub const BLOCK: usize = 256;
/// Levels walked between two checks for rows that have arrived.
pub const STRIDE: usize = 4;

/// Rows of a block, each with a step or a node.
pub struct Crowd {
    pub rows: [u32; BLOCK + SLACK],
    pub places: [u32; BLOCK + SLACK],
}

impl Crowd {
    /// Every row at the root.
    #[inline(always)]
    pub fn new() -> Self {
        let mut crowd = Self { rows: [0; _], places: [0; _] };
        crowd.rows.iter_mut().zip(0..).for_each(|(row, index)| *row = index);
        crowd
    }
}

impl<W: Width> Steps<W> {
    /// Lists each of at most [`BLOCK`] rows with the node at which it stops, in any order.
    #[inline(always)]
    pub fn route<T: Number, const MISSING: bool>(&self, rows: ArrayView2<T>, stopped: &mut Crowd) {
        assert!(rows.nrows() <= BLOCK && rows.ncols() == self.n_features && self.n_features > 0);
        let (mut walking, bits) = (Crowd::new(), self.feature_bits);
        let (mut n_walking, mut n_stopped, mut stride) = (rows.nrows(), 0, self.first_stride);
        let advance = |row: u32, at: u32| {
            // SAFETY: `at` is 0 or came from a link, `row` is in the block, and features are in range.
            let step = unsafe { self.steps.get_unchecked(at as usize) };
            let link: u64 = step.link.into();
            let value: f64 = unsafe { *rows.uget((row as usize, (link & !(!0 << bits)) as usize)) }.into();
            let right =
                (value > step.threshold.into()) | (MISSING && value.is_nan() & (link >> bits & 1 == 1));
            (link >> (bits + 1)) as u32 + u32::from(right)
        };
        while n_walking > 0 {
            for _ in 0..std::mem::replace(&mut stride, STRIDE) {
                let pairs = walking.places[..n_walking].iter_mut().zip(&walking.rows);
                pairs.for_each(|(at, &row)| *at = advance(row, *at));
            }
            let (mut kept, rows, places) = (0, walking.rows, walking.places);
            let mut rows = rows.iter();
            let read = |at: u32| (rows.next().copied().unwrap_or(0), at, self.steps[at as usize].threshold);
            staged(&places[..n_walking], read, |(row, at, threshold)| {
                (walking.rows[kept % BLOCK], walking.places[kept % BLOCK]) = (row, at);
                (stopped.rows[n_stopped % BLOCK], stopped.places[n_stopped % BLOCK]) =
                    (row, threshold.carried());
                let stops = usize::from(threshold.into().is_nan());
                (kept, n_stopped) = (kept + 1 - stops, n_stopped + stops);
            });
            n_walking = kept;
        }
    }
}
