//! The running weights of a node that has two classes.

use super::{ClassReader, ClassWeights};
use crate::stats::{Accumulator, Cell, NodeStats, Sides, add_lanes};

#[derive(Clone, Copy)]
pub struct TwoClassSums<W> {
    weights: W,
    second_class: u32,
    /// The weight of each class on the left, and in the node.
    pub left: [f64; 2],
    pub total: [f64; 2],
    left_count: f64,
    total_count: f64,
}

impl<W: ClassWeights> TwoClassSums<W> {
    #[inline(always)]
    pub fn new(rows: ClassReader<W>, node: &NodeStats) -> Self {
        Self {
            weights: rows.weights,
            second_class: node.classes[1],
            left: [0.0; 2],
            total: [node.sums[0], node.sums[1]],
            left_count: 0.0,
            total_count: node.count,
        }
    }

    #[inline(always)]
    fn is_second(&self, entry: u32) -> bool {
        self.weights.class(entry) == self.second_class
    }

    /// Adds rows of this weight, of which `second` is that of the second class.
    #[inline(always)]
    fn add_weight(&mut self, weight: f64, second: f64) {
        self.left = [self.left[0] + (weight - second), self.left[1] + second];
    }

    #[inline(always)]
    fn add_whole_rows(&mut self, entries: &[u32]) {
        let (mut weight, mut second) = (W::Cell::default(), W::Cell::default());
        for &entry in entries {
            weight += self.weights.weight(entry);
            second += if self.is_second(entry) { self.weights.weight(entry) } else { W::Cell::default() };
        }
        self.add_weight(weight.into(), second.into());
    }

    /// Sums of floats are vectorised only if they are written lane by lane.
    #[inline(always)]
    fn add_float_rows(&mut self, entries: &[u32]) {
        let (fours, rest) = entries.as_chunks::<4>();
        let (mut weights, mut seconds) = ([0.0; 4], [0.0; 4]);
        for four in fours {
            let own: [f64; 4] = std::array::from_fn(|lane| self.weights.weight(four[lane]).into());
            let masks: [u64; 4] =
                std::array::from_fn(|lane| u64::from(self.is_second(four[lane])).wrapping_neg());
            weights = std::array::from_fn(|lane| weights[lane] + own[lane]);
            seconds =
                std::array::from_fn(|lane| seconds[lane] + f64::from_bits(own[lane].to_bits() & masks[lane]));
        }
        self.add_weight(add_lanes(weights), add_lanes(seconds));
        rest.iter().for_each(|&entry| self.add_row(entry));
    }
}

impl<W: ClassWeights> Sides for TwoClassSums<W> {
    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        if W::IS_UNIT { self.weights() } else { [self.left_count, self.total_count - self.left_count] }
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        let left = self.left[0] + self.left[1];
        [left, self.total[0] + self.total[1] - left]
    }

    #[inline(always)]
    fn n_sums(&self) -> usize {
        2
    }

    #[inline(always)]
    fn sums(&self, index: usize) -> [f64; 2] {
        [self.left[index], self.total[index] - self.left[index]]
    }
}

impl<W: ClassWeights> Accumulator for TwoClassSums<W> {
    type Cell = W::Cell;

    #[inline(always)]
    fn bin_width(&self) -> usize {
        W::FIRST_CLASS + 2
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.left = [0.0; 2];
        self.left_count = 0.0;
    }

    #[inline(always)]
    fn add_row(&mut self, entry: u32) {
        let weight: f64 = self.weights.weight(entry).into();
        self.add_weight(weight, weight * f64::from(self.is_second(entry)));
        self.left_count += 1.0;
    }

    #[inline(always)]
    fn add_rows(&mut self, entries: &[u32]) {
        let count = self.left_count + entries.len() as f64;
        if W::Cell::IS_WHOLE {
            self.add_whole_rows(entries);
        } else {
            self.add_float_rows(entries);
        }
        self.left_count = count;
    }

    #[inline(always)]
    fn add_bin(&mut self, bin: &[W::Cell]) {
        self.left[0] += bin[W::FIRST_CLASS].into();
        self.left[1] += bin[W::FIRST_CLASS + 1].into();
        if !W::IS_UNIT {
            self.left_count += bin[0].into();
        }
    }

    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        work(&mut { *self })
    }
}
