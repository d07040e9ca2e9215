//! Nodes with more than two classes. A row costs the same however many there are.

use super::weigh::Weigh;
use super::{Cell, Entropy, Gini, Sweep, across};
use crate::split::walk::{Estimate, TILE, scan_each_row, scan_tiles};
use crate::split::{Frame, Judge};
use crate::{Result, memory};

/// Classes are padded to whole vectors of this many.
const LANES: usize = 4;
type Lanes = [f64; LANES];

/// An impurity that depends on the class weights through a sum of one term for each.
pub trait Measure: Copy + Sync {
    /// Whether terms are logarithms that are worth taking many at a time.
    const TAKES_LOGS: bool = false;
    fn term(self, weight: f64) -> f64;
    /// Minus impurity times weight, up to a multiple of the weight.
    fn purity(self, terms: f64, weight: f64) -> f64;
    #[inline(always)]
    fn add_terms(self, terms: &mut [Lanes; 2], left: &Lanes, total: &Lanes) {
        terms[0] = std::array::from_fn(|lane| terms[0][lane] + self.term(left[lane]));
        terms[1] = std::array::from_fn(|lane| terms[1][lane] + self.term(total[lane] - left[lane]));
    }
    /// Whether both sides' purities add up to more than `bar`.
    #[inline(always)]
    fn exceeds(self, terms: [f64; 2], weights: [f64; 2], bar: f64) -> bool {
        self.purity(terms[0], weights[0]) + self.purity(terms[1], weights[1]) > bar
    }
}

impl Measure for Gini {
    #[inline(always)]
    fn term(self, weight: f64) -> f64 {
        weight * weight
    }

    #[inline(always)]
    fn purity(self, terms: f64, weight: f64) -> f64 {
        terms / weight
    }

    #[inline(always)]
    fn exceeds(self, terms: [f64; 2], [left, right]: [f64; 2], bar: f64) -> bool {
        terms[0] * right + terms[1] * left > bar * (left * right)
    }
}

impl<C: Cell> Measure for Entropy<'_, C> {
    const TAKES_LOGS: bool = !C::WHOLE;
    #[inline(always)]
    fn term(self, weight: f64) -> f64 {
        Entropy::term(self, weight)
    }

    #[inline(always)]
    fn purity(self, terms: f64, weight: f64) -> f64 {
        terms - self.term(weight)
    }
}

/// A bin is the padded class weights, after a count unless every weight is 1.
pub struct ManyClasses<'a, W, M> {
    rows: W,
    measure: M,
    places: &'a [u32],
    n_classes: usize,
    left: &'a mut [f64],
    total: &'a mut [f64],
    aside: &'a mut [f64],
    /// The left side, the node and the rows set aside.
    count: [f64; 3],
    weight: [f64; 3],
    /// Each side's terms. Row by row they gather rounding, unless they are whole numbers.
    terms: [f64; 2],
    total_terms: f64,
    parent: f64,
    /// The parent's purity less any rounding that `terms` can have gathered.
    lenient: f64,
}

impl<'a, W: Weigh, M: Measure> ManyClasses<'a, W, M> {
    const FIRST: usize = !W::UNIT as usize;

    #[inline(always)]
    pub fn new(frame: &'a Frame, rows: W, measure: M, buffer: &'a mut Vec<f64>) -> Result<Self> {
        let (n_classes, padded) = (frame.classes.len(), frame.classes.len().next_multiple_of(LANES));
        let buffer = memory::at_least(buffer, 3 * padded)?;
        buffer.fill(0.0);
        buffer
            .iter_mut()
            .zip(&frame.sums[..n_classes.min(frame.sums.len())])
            .for_each(|(total, sum)| *total = *sum);
        let (total, rest) = buffer.split_at_mut(padded);
        let (left, aside) = rest.split_at_mut(padded);
        let (count, weight, places) = ([0.0, frame.count, 0.0], [0.0, frame.weight, 0.0], &frame.places[..]);
        let (terms, total_terms, parent, lenient) = Default::default();
        let mut sweep = Self {
            rows,
            measure,
            places,
            n_classes,
            left,
            total,
            aside,
            count,
            weight,
            terms,
            total_terms,
            parent,
            lenient,
        };
        sweep.rebase();
        Ok(sweep)
    }

    #[inline(always)]
    fn rebase(&mut self) {
        self.total_terms = self.total.iter().map(|&sum| self.measure.term(sum)).sum();
        self.parent = self.measure.purity(self.total_terms, self.weight[1]);
        self.lenient = self.parent - 1e-9 * self.weight[1];
        self.terms = self.fresh_terms();
    }

    #[inline(always)]
    fn fresh_terms(&self) -> [f64; 2] {
        let mut terms = [[0.0; LANES]; 2];
        for (left, total) in self.left.as_chunks().0.iter().zip(self.total.as_chunks().0) {
            self.measure.add_terms(&mut terms, left, total);
        }
        terms.map(across)
    }
}

impl<W: Weigh, M: Measure> Sweep for ManyClasses<'_, W, M> {
    type Cell = W::Cell;
    type Row = (usize, W::Cell);

    #[inline(always)]
    fn width(&self) -> usize {
        Self::FIRST + self.total.len()
    }

    #[inline(always)]
    fn read(&self, entry: u32) -> Self::Row {
        (self.places[self.rows.class(entry) as usize] as usize, self.rows.weight(entry))
    }

    #[inline(always)]
    fn for_each_cell(row: Self::Row, add: impl FnMut(usize, W::Cell)) {
        W::class_cells(row, add);
    }

    #[inline(always)]
    fn is_filled(bin: &[W::Cell]) -> bool {
        if !W::UNIT {
            return bin[0] != 0.into();
        }
        let words = bin
            .as_chunks::<LANES>()
            .0
            .iter()
            .map(|lanes| bytemuck::pod_read_unaligned::<u128>(bytemuck::cast_slice(lanes)));
        words.fold(0, |any, word| any | word) != 0
    }

    #[inline(always)]
    fn reset(&mut self) {
        self.left.fill(0.0);
        (self.count[0], self.weight[0], self.terms) = (0.0, 0.0, [0.0, self.total_terms]);
    }

    #[inline(always)]
    fn push_row(&mut self, entry: u32) {
        let (place, weight) = self.read(entry);
        let weight: f64 = weight.into();
        let (left, right) = (self.left[place], self.total[place] - self.left[place]);
        self.left[place] = left + weight;
        self.terms[0] += self.measure.term(left + weight) - self.measure.term(left);
        self.terms[1] += self.measure.term(right - weight) - self.measure.term(right);
        self.count[0] += 1.0;
        self.weight[0] += weight;
    }

    #[inline(always)]
    fn push_bin(&mut self, bin: &[W::Cell]) {
        let (mut terms, mut weight) = ([[0.0; LANES]; 2], [0.0; LANES]);
        let sums = self.left.as_chunks_mut::<LANES>().0.iter_mut().zip(self.total.as_chunks().0);
        for ((left, total), cells) in sums.zip(bin[Self::FIRST..].as_chunks::<LANES>().0) {
            *left = std::array::from_fn(|lane| left[lane] + cells[lane].into());
            weight = std::array::from_fn(|lane| weight[lane] + left[lane]);
            self.measure.add_terms(&mut terms, left, total);
        }
        (self.terms, self.weight[0]) = (terms.map(across), across(weight));
        self.count[0] = if W::UNIT { self.weight[0] } else { self.count[0] + bin[0].into() };
    }

    fn right_bin(&self, bin: &mut [W::Cell]) {
        bin[0] = W::cell(self.counts()[1]);
        bin[Self::FIRST..]
            .iter_mut()
            .enumerate()
            .for_each(|(place, cell)| *cell = W::cell(self.sums(place)[1]));
    }

    fn swap_aside(&mut self) {
        (0..self.n_classes).for_each(|place| self.total[place] += self.aside[place] - self.left[place]);
        std::mem::swap(&mut self.left, &mut self.aside);
        for sum in [&mut self.count, &mut self.weight] {
            *sum = [sum[2], sum[1] - sum[0] + sum[2], sum[0]];
        }
        self.rebase();
    }

    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        [self.count[0], self.count[1] - self.count[0]]
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        [self.weight[0], self.weight[1] - self.weight[0]]
    }

    fn n_sums(&self) -> usize {
        self.n_classes
    }

    #[inline(always)]
    fn sums(&self, index: usize) -> [f64; 2] {
        [self.left[index], self.total[index] - self.left[index]]
    }

    #[inline(always)]
    fn may_beat(&self, floor: f64) -> bool {
        // Next to a very light right side, the rounding in its terms can outweigh any allowance.
        let sliver = !W::UNIT && self.weights()[1] < 1e-4 * self.weight[1];
        sliver | self.measure.exceeds(self.terms, self.weights(), floor + self.lenient)
    }

    #[inline(always)]
    fn gain(&self) -> f64 {
        let (terms, weights) = (self.fresh_terms(), self.weights());
        self.measure.purity(terms[0], weights[0]) + self.measure.purity(terms[1], weights[1]) - self.parent
    }

    #[inline(always)]
    fn scan(&mut self, entries: &[u32], rank: &impl Fn(u32) -> u32, judge: &mut Judge) {
        if M::TAKES_LOGS {
            scan_tiles(self, entries, rank, judge)
        } else {
            scan_each_row(self, entries, rank, judge)
        }
    }
}

/// For entropy, whose sides' terms count only as their sum.
impl<W: Weigh, M: Measure> Estimate for ManyClasses<'_, W, M> {
    #[inline(always)]
    fn estimate(&mut self, tile: &[u32], bounds: &mut [f64]) {
        // For each row: its class on either side after the move and before it, and the sides' weights.
        let (mut sums, mut passed, measure) = ([0.0; 6 * TILE + LANES], self.weight[0], self.measure);
        for (&entry, sums) in tile.iter().zip(sums.as_chunks_mut().0) {
            let (place, weight) = self.read(entry);
            let (weight, left, total): (f64, _, _) = (weight.into(), self.left[place], self.total[place]);
            (self.left[place], passed) = (left + weight, passed + weight);
            *sums =
                [left + weight, total - left - weight, left, total - left, passed, self.weight[1] - passed];
        }
        (self.count[0], self.weight[0]) = (self.count[0] + tile.len() as f64, passed);
        sums[..(6 * tile.len()).next_multiple_of(LANES)].iter_mut().for_each(|sum| *sum = measure.term(*sum));
        let mut terms = self.terms[0] + self.terms[1];
        for (bound, [a, b, c, d, left, right]) in bounds.iter_mut().zip(sums.as_chunks().0) {
            terms += (a - c) + (b - d);
            *bound = terms - (left + right) - self.lenient;
        }
        self.terms = [terms, 0.0];
    }

    #[inline(always)]
    fn shift(&mut self, entries: &[u32], sign: f64) {
        for &entry in entries {
            let (place, weight) = self.read(entry);
            self.left[place] += sign * weight.into();
            self.weight[0] += sign * weight.into();
        }
        self.count[0] += sign * entries.len() as f64;
    }
}
