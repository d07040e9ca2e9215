//! What rows add up to: class weights, moments, custom sums and order statistics.
//!
//! A [`RowReader`] says what one row adds to a bin. An [`Accumulator`] keeps the sums on the left of a
//! cut as rows or bins move across it. Neither knows how sums are scored.

mod bins;
mod classes;
mod medians;
mod moments;
mod node;
mod noise;
mod quantile;
mod quantization;
mod reader;
mod sums;
#[cfg(test)]
mod tests;

pub use bins::{BinLayout, Cell, Cells, CellsMut};
pub use classes::{
    ClassReader, ClassSums, ClassTerm, ClassWeights, FewClasses, LANES, LeftWeights, TwoClassSums,
};
pub use medians::{MedianSides, MedianSums};
pub use moments::{MomentReader, MomentSums, Moments};
pub use node::NodeStats;
pub use noise::{Noise, NoiseBlock, NoiseMoments};
pub use quantile::{WeightedValue, lower_quantile, middle_quantile};
pub use quantization::{DECISIVE_WEIGHT, Quantization, rounding};
pub use reader::{AnyReader, RowReader, SumKind};
pub(crate) use reader::{with_class_reader, with_moment_reader, with_row_reader};
pub use sums::{PrefixSums, SumReader, Sums};

/// What a node keeps of its rows while the tree grows.
#[derive(Clone, Copy, PartialEq)]
pub enum NodeValues {
    /// Each class's weight.
    Classes,
    /// Each output's mean. If `centred`, the search counts values from it, which keeps their digits.
    Means { centred: bool },
    /// Each output's median.
    Medians,
    /// The sums of a custom criterion's row statistics, or else the class weights.
    Custom,
}

impl NodeValues {
    /// Whether a node keeps what it will answer, and not sums.
    pub fn are_answers(self) -> bool {
        matches!(self, Self::Means { .. } | Self::Medians)
    }
}

/// The two sides of a cut. Every pair is left, then right.
pub trait Sides {
    fn counts(&self) -> [f64; 2];
    fn weights(&self) -> [f64; 2];
    fn n_sums(&self) -> usize;
    /// One class's weight, or one value's weighted sum.
    fn sums(&self, index: usize) -> [f64; 2];

    /// What a monotonic constraint compares: the second class's share, or the first output.
    #[inline(always)]
    fn answers(&self) -> [f64; 2] {
        let sums = self.sums(self.n_sums().min(2) - 1);
        let weights = self.weights();
        [sums[0] / weights[0], sums[1] / weights[1]]
    }

    /// Writes the sums on the left, `stride` apart.
    fn write_left(&self, out: &mut [f64], stride: usize) {
        (0..self.n_sums()).for_each(|index| out[index * stride] = self.sums(index)[0]);
    }

    /// Appends each sum over both sides, and then their weight.
    fn append_totals(&self, out: &mut Vec<f64>) {
        let pairs = (0..self.n_sums()).map(|index| self.sums(index)).chain([self.weights()]);
        out.extend(pairs.map(|[left, right]| left + right));
    }
}

/// The sums of a node's rows, as they move from the right of a cut to its left.
pub trait Accumulator: Sides {
    /// A number in the bins that it takes.
    type Cell: Cell;

    /// The cells in one bin.
    fn bin_width(&self) -> usize;
    /// Moves every row to the right.
    fn clear(&mut self);
    fn add_row(&mut self, entry: u32);
    fn add_bin(&mut self, bin: &[Self::Cell]);

    #[inline(always)]
    fn add_rows(&mut self, entries: &[u32]) {
        entries.iter().for_each(|&entry| self.add_row(entry));
    }

    /// Runs `work` on a copy that the compiler can keep in registers, if the sums are few. They must be
    /// cleared before their next use.
    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        work(self)
    }
}

/// The sum of a vector's lanes.
#[inline(always)]
pub fn add_lanes([a, b, c, d]: [f64; 4]) -> f64 {
    (a + c) + (b + d)
}
