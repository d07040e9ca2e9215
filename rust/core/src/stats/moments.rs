//! The weight and the weighted sum of one output.
//!
//! A bin is those two. If `COUNTED`, it has a count before them and padding after.

use super::{Accumulator, BinLayout, NodeStats, RowReader, Sides, add_lanes};
use crate::workspace::{EntryFormat, Workspace};

#[derive(Clone, Copy)]
pub struct MomentReader<'a, const WEIGHTED: bool, const COUNTED: bool> {
    format: EntryFormat,
    quantized: &'a [f64],
}

#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    pub weight: f64,
    pub sum: f64,
}

impl Moments {
    #[inline(always)]
    pub fn of_bin(bin: &[f64]) -> Self {
        let first = usize::from(bin.len() > 2);
        Self { count: bin[0], weight: bin[first], sum: bin[first + 1] }
    }
}

impl<'a, const WEIGHTED: bool, const COUNTED: bool> MomentReader<'a, WEIGHTED, COUNTED> {
    const WIDTH: usize = if COUNTED { 4 } else { 2 };

    pub fn new(space: &'a Workspace) -> Self {
        Self { format: space.format, quantized: &space.quantized }
    }

    #[inline(always)]
    fn moments(self, entry: u32) -> Moments {
        let row = self.format.row(entry);
        let [weight, sum] =
            if WEIGHTED { self.quantized.as_chunks().0[row] } else { [1.0, self.quantized[row]] };
        Moments { count: 1.0, weight, sum }
    }
}

impl<const WEIGHTED: bool, const COUNTED: bool> RowReader for MomentReader<'_, WEIGHTED, COUNTED> {
    type Cell = f64;
    type Row = Moments;

    #[inline(always)]
    fn layout(self) -> BinLayout {
        BinLayout { width: Self::WIDTH, is_whole: false, starts_with_size: true }
    }

    #[inline(always)]
    fn read(self, entry: u32, sign: f64) -> Moments {
        let row = self.moments(entry);
        Moments { count: sign, weight: sign * row.weight, sum: sign * row.sum }
    }

    #[inline(always)]
    fn for_each_cell(self, row: Moments, mut add: impl FnMut(usize, f64)) {
        if COUNTED {
            add(0, row.count);
        }
        add(usize::from(COUNTED), row.weight);
        add(usize::from(COUNTED) + 1, row.sum);
    }

    fn write_node(self, node: &NodeStats, bin: &mut [f64]) {
        let moments = Moments { count: node.count, weight: node.weight, sum: node.sums[0] };
        self.for_each_cell(moments, |cell, amount| bin[cell] = amount);
    }

    /// In one vector addition.
    #[inline(always)]
    fn add_to_bin(self, row: Moments, bins: &mut [f64], bin: usize) {
        #[inline(always)]
        fn add<const N: usize>(bin: &mut [f64; N], row: [f64; N]) {
            *bin = std::array::from_fn(|cell| bin[cell] + row[cell]);
        }
        if COUNTED {
            add(&mut bins.as_chunks_mut().0[bin], [row.count, row.weight, row.sum, 0.0]);
        } else {
            add(&mut bins.as_chunks_mut().0[bin], [row.weight, row.sum]);
        }
    }
}

#[derive(Clone, Copy)]
pub struct MomentSums<'a, const WEIGHTED: bool, const COUNTED: bool> {
    rows: MomentReader<'a, WEIGHTED, COUNTED>,
    pub left: Moments,
    pub total: Moments,
    /// What was subtracted from each value.
    centre: f64,
    /// What is added to a side's weight when it answers.
    l2: f64,
}

impl<'a, const WEIGHTED: bool, const COUNTED: bool> MomentSums<'a, WEIGHTED, COUNTED> {
    #[inline(always)]
    pub fn new(rows: MomentReader<'a, WEIGHTED, COUNTED>, node: &NodeStats, l2: f64) -> Self {
        let total = Moments { count: node.count, weight: node.weight, sum: node.sums[0] };
        Self { rows, left: Moments::default(), total, centre: node.centre, l2 }
    }

    #[inline(always)]
    pub fn weight_of(&self, entry: u32) -> f64 {
        self.rows.moments(entry).weight
    }

    /// Moves a multiple of four rows to the left, and gives their summed distances from `mean`.
    #[inline(always)]
    pub fn add_block(&mut self, entries: &[u32], mean: f64) -> f64 {
        let (mut weights, mut sums, mut distances) = ([0.0; 4], [0.0; 4], [0.0; 4]);
        for four in entries.as_chunks::<4>().0 {
            let rows: [_; 4] = std::array::from_fn(|lane| self.rows.moments(four[lane]));
            let distance = |lane: usize| (rows[lane].sum - mean * rows[lane].weight).abs();
            weights = std::array::from_fn(|lane| weights[lane] + rows[lane].weight);
            sums = std::array::from_fn(|lane| sums[lane] + rows[lane].sum);
            distances = std::array::from_fn(|lane| distances[lane] + distance(lane));
        }
        let count = entries.len() as f64;
        let weight = if WEIGHTED { add_lanes(weights) } else { count };
        self.add(Moments { count, weight, sum: add_lanes(sums) });
        add_lanes(distances)
    }

    #[inline(always)]
    fn add(&mut self, more: Moments) {
        if COUNTED {
            self.left.count += more.count;
        }
        self.left.weight += more.weight;
        self.left.sum += more.sum;
    }
}

impl<const WEIGHTED: bool, const COUNTED: bool> Sides for MomentSums<'_, WEIGHTED, COUNTED> {
    /// Weighted rows that are not counted tell only whether a side has any.
    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        let [left, right] = self.weights();
        match (COUNTED, WEIGHTED) {
            (true, _) => [self.left.count, self.total.count - self.left.count],
            (false, false) => [left, right],
            (false, true) => [f64::from(left > 0.0), f64::from(right > 0.0)],
        }
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        [self.left.weight, self.total.weight - self.left.weight]
    }

    fn n_sums(&self) -> usize {
        1
    }

    #[inline(always)]
    fn sums(&self, _: usize) -> [f64; 2] {
        [self.left.sum, self.total.sum - self.left.sum]
    }

    #[inline(always)]
    fn answers(&self) -> [f64; 2] {
        let answer = |side: usize| self.centre + self.sums(0)[side] / (self.weights()[side] + self.l2);
        [answer(0), answer(1)]
    }
}

impl<const WEIGHTED: bool, const COUNTED: bool> Accumulator for MomentSums<'_, WEIGHTED, COUNTED> {
    type Cell = f64;

    #[inline(always)]
    fn bin_width(&self) -> usize {
        self.rows.layout().width
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.left = Moments::default();
    }

    #[inline(always)]
    fn add_row(&mut self, entry: u32) {
        self.add(self.rows.moments(entry));
    }

    #[inline(always)]
    fn add_bin(&mut self, bin: &[f64]) {
        self.add(Moments::of_bin(&bin[..MomentReader::<WEIGHTED, COUNTED>::WIDTH]));
    }

    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        work(&mut { *self })
    }
}
