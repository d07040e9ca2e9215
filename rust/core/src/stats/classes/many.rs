//! The running weights of a node that has many classes. A row costs the same however many there are.

use super::{ClassReader, ClassWeights, LANES};
use crate::stats::{Accumulator, NodeStats, RowReader, Sides, add_lanes};
use crate::{Result, memory};

/// A function of one class's weight. An impurity needs only its sum over the classes.
pub trait ClassTerm: Copy {
    fn of(self, weight: f64) -> f64;
}

pub struct ClassSums<'a, W, T> {
    rows: ClassReader<'a, W>,
    pub term: T,
    n_classes: usize,
    left: &'a mut [f64],
    total: &'a [f64],
    left_count: f64,
    total_count: f64,
    left_weight: f64,
    pub total_weight: f64,
    /// Each side's summed terms. Row by row they gather rounding, unless they are whole numbers.
    pub terms: [f64; 2],
    pub total_terms: f64,
}

/// One class's weight on the left before and after a row moved, and in the node.
pub struct ClassMove {
    pub before: f64,
    pub after: f64,
    pub total: f64,
}

type Lanes = [f64; LANES];

impl<'a, W: ClassWeights, T: ClassTerm> ClassSums<'a, W, T> {
    pub fn new(
        rows: ClassReader<'a, W>,
        term: T,
        node: &NodeStats,
        buffer: &'a mut Vec<f64>,
    ) -> Result<Self> {
        let buffer = memory::at_least(buffer, 2 * rows.n_places)?;
        buffer.fill(0.0);
        buffer[..node.sums.len()].copy_from_slice(&node.sums);
        let (total, left) = buffer.split_at_mut(rows.n_places);
        let total_terms = total.iter().map(|&sum| term.of(sum)).sum();
        Ok(Self {
            rows,
            term,
            n_classes: node.sums.len(),
            left,
            total,
            left_count: 0.0,
            total_count: node.count,
            left_weight: 0.0,
            total_weight: node.weight,
            terms: [0.0, total_terms],
            total_terms,
        })
    }

    /// [`Self::terms`] without their gathered rounding.
    #[inline(always)]
    pub fn fresh_terms(&self) -> [f64; 2] {
        let mut terms = [[0.0; LANES]; 2];
        for (left, total) in self.left.as_chunks().0.iter().zip(self.total.as_chunks().0) {
            add_terms(self.term, &mut terms, left, total);
        }
        [add_lanes(terms[0]), add_lanes(terms[1])]
    }

    /// Moves a row to the left or, with a `sign` of -1, back. The terms are left as they were.
    #[inline(always)]
    pub fn move_row(&mut self, entry: u32, sign: f64) -> ClassMove {
        let row = self.rows.read(entry, 1.into());
        let weight = sign * row.weight.into();
        let before = self.left[row.place];
        self.left[row.place] = before + weight;
        self.left_count += sign;
        self.left_weight += weight;
        ClassMove { before, after: before + weight, total: self.total[row.place] }
    }
}

#[inline(always)]
fn add_terms(term: impl ClassTerm, terms: &mut [Lanes; 2], left: &Lanes, total: &Lanes) {
    terms[0] = std::array::from_fn(|lane| terms[0][lane] + term.of(left[lane]));
    terms[1] = std::array::from_fn(|lane| terms[1][lane] + term.of(total[lane] - left[lane]));
}

impl<W: ClassWeights, T> Sides for ClassSums<'_, W, T> {
    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        if W::IS_UNIT { self.weights() } else { [self.left_count, self.total_count - self.left_count] }
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        [self.left_weight, self.total_weight - self.left_weight]
    }

    fn n_sums(&self) -> usize {
        self.n_classes
    }

    #[inline(always)]
    fn sums(&self, index: usize) -> [f64; 2] {
        [self.left[index], self.total[index] - self.left[index]]
    }
}

impl<W: ClassWeights, T: ClassTerm> Accumulator for ClassSums<'_, W, T> {
    type Cell = W::Cell;

    #[inline(always)]
    fn bin_width(&self) -> usize {
        W::FIRST_CLASS + self.total.len()
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.left.fill(0.0);
        self.left_count = 0.0;
        self.left_weight = 0.0;
        self.terms = [0.0, self.total_terms];
    }

    #[inline(always)]
    fn add_row(&mut self, entry: u32) {
        let ClassMove { before, after, total } = self.move_row(entry, 1.0);
        self.terms[0] += self.term.of(after) - self.term.of(before);
        self.terms[1] += self.term.of(total - after) - self.term.of(total - before);
    }

    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        let mut copy = Self { left: std::mem::take(&mut self.left), ..*self };
        work(&mut copy);
        self.left = copy.left;
    }

    #[inline(always)]
    fn add_bin(&mut self, bin: &[W::Cell]) {
        let mut terms = [[0.0; LANES]; 2];
        let mut weights = [0.0; LANES];
        let sums = self.left.as_chunks_mut::<LANES>().0.iter_mut().zip(self.total.as_chunks().0);
        for ((left, total), cells) in sums.zip(bin[W::FIRST_CLASS..].as_chunks::<LANES>().0) {
            *left = std::array::from_fn(|lane| left[lane] + cells[lane].into());
            weights = std::array::from_fn(|lane| weights[lane] + left[lane]);
            add_terms(self.term, &mut terms, left, total);
        }
        self.terms = [add_lanes(terms[0]), add_lanes(terms[1])];
        self.left_weight = add_lanes(weights);
        if !W::IS_UNIT {
            self.left_count += bin[0].into();
        }
    }
}
