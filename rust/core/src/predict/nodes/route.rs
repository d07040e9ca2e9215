//! Rows to leaves, many at a time and without branches.

use ndarray::ArrayView2;

use super::{PredictorNodes, Subset, Threshold};
use crate::data::Number;
use crate::simd::{SLACK, staged};

/// Rows that walk down together, so that their memory reads overlap.
pub const BLOCK: usize = 256;
/// Levels walked between two checks for rows that have arrived.
pub const STRIDE: usize = 4;

/// Rows of a block, each with the place that it has reached.
pub struct RowBlock {
    pub rows: [u32; BLOCK + SLACK],
    pub places: [u32; BLOCK + SLACK],
}

impl RowBlock {
    /// Every row at the root.
    #[inline(always)]
    pub fn new() -> Self {
        let mut block = Self { rows: [0; _], places: [0; _] };
        block.rows.iter_mut().zip(0..).for_each(|(row, index)| *row = index);
        block
    }
}

impl<F: Threshold> PredictorNodes<F> {
    /// Lists each of at most [`BLOCK`] rows with the node at which it stops, in any order.
    #[inline(always)]
    pub fn route<T: Number>(&self, rows: ArrayView2<T>, has_missing: bool, stopped: &mut RowBlock) {
        assert!(rows.ncols() == self.n_features && self.n_features > 0);
        // SAFETY: a walk asks only for the rows that it is given, and for the tree's features.
        let value = |row: usize, feature: usize| unsafe { *rows.uget((row, feature)) }.into();
        match (has_missing, self.subsets.len() > 1) {
            (false, false) => self.walk::<false, false>(rows.nrows(), value, stopped),
            (true, false) => self.walk::<true, false>(rows.nrows(), value, stopped),
            _ => self.walk::<true, true>(rows.nrows(), value, stopped),
        }
    }

    /// `subset` is that of one of the nodes.
    #[inline(always)]
    fn sends_right(&self, subset: Subset, code: f64) -> bool {
        let (first, last_bit) = subset.extent();
        // A saturating conversion would branch, and be mispredicted.
        let bounded = if code > -1.0 { code } else { -1.0 };
        let bounded = if bounded < f64::from(i32::MAX) { bounded } else { i32::MAX.into() };
        // SAFETY: the code now fits the type, and the bit lies within the subset's words.
        unsafe {
            let bit = (bounded.to_int_unchecked::<i32>() as u32).min(last_bit);
            self.subsets.get_unchecked(first + bit as usize / 32) >> (bit % 32) & 1 == 1
        }
    }

    #[inline(always)]
    fn walk<const MISSING: bool, const SUBSETS: bool>(
        &self,
        n_rows: usize,
        value: impl Fn(usize, usize) -> f64,
        stopped: &mut RowBlock,
    ) {
        assert!(n_rows <= BLOCK);
        let (mut walking, bits) = (RowBlock::new(), self.feature_bits);
        let (mut n_walking, mut n_stopped, mut stride) = (n_rows, 0, self.first_stride);
        let advance = |row: u32, at: u32| {
            // SAFETY: `at` is 0 or came from a link.
            let node = unsafe { self.nodes.get_unchecked(at as usize) };
            let link: u64 = node.link.into();
            let value = value(row as usize, (link & !(!0 << bits)) as usize);
            let in_subset = SUBSETS && !value.is_nan() & self.sends_right(node.threshold.subset(), value);
            let right = (value > node.threshold.into())
                | in_subset
                | (MISSING && value.is_nan() & (link >> bits & 1 == 1));
            (link >> (bits + 1)) as u32 + u32::from(right)
        };
        while n_walking > 0 {
            for _ in 0..std::mem::replace(&mut stride, STRIDE) {
                let pairs = walking.places[..n_walking].iter_mut().zip(&walking.rows);
                pairs.for_each(|(at, &row)| *at = advance(row, *at));
            }
            let (mut kept, rows, places) = (0, walking.rows, walking.places);
            let mut rows = rows.iter();
            let read = |at: u32| (rows.next().copied().unwrap_or(0), at, self.nodes[at as usize].threshold);
            staged(&places[..n_walking], read, |(row, at, threshold)| {
                (walking.rows[kept % BLOCK], walking.places[kept % BLOCK]) = (row, at);
                (stopped.rows[n_stopped % BLOCK], stopped.places[n_stopped % BLOCK]) =
                    (row, threshold.carried());
                let stops = usize::from(threshold.into().is_nan() & !(SUBSETS && threshold.subset().0 != 0));
                (kept, n_stopped) = (kept + 1 - stops, n_stopped + stops);
            });
            n_walking = kept;
        }
    }
}
