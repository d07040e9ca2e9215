//! The running weights of a node that has many classes. A row costs the same however many there are.

use std::hint::select_unpredictable;

use super::{ClassReader, ClassWeights, LANES};
use crate::stats::{Accumulator, NodeStats, RowReader, Sides, add_lanes};
use crate::{Result, memory};

/// A function of one class's weight. An impurity needs only its sum over the classes.
pub trait ClassTerm: Copy {
    fn of(self, weight: f64) -> f64;
}

/// The most classes of a node whose sums can be copied.
const FEW_CLASSES: usize = 16;
pub type FewClasses = [f64; FEW_CLASSES];

/// Holds each class's weight on the left: a borrowed buffer, or [`FewClasses`].
pub trait LeftWeights: AsRef<[f64]> + AsMut<[f64]> + Default {}
impl LeftWeights for &mut [f64] {}
impl LeftWeights for FewClasses {}

#[derive(Clone, Copy)]
pub struct ClassSums<'a, W, T, L = &'a mut [f64]> {
    rows: ClassReader<'a, W>,
    pub term: T,
    n_classes: usize,
    left: L,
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

    /// The same sums in a form that can be copied, if the node has few classes.
    #[inline(always)]
    pub fn with_few_classes(&self) -> Option<ClassSums<'a, W, T, FewClasses>> {
        let mut left = FewClasses::default();
        left.get_mut(..self.left.len())?.copy_from_slice(self.left);
        Some(self.with_left(left))
    }
}

impl<'a, W: ClassWeights, T: ClassTerm> ClassSums<'a, W, T, FewClasses> {
    /// Moves many rows to the left, and only then works out the terms.
    #[inline(always)]
    pub fn add_block(&mut self, entries: &[u32]) {
        let mut sums = [W::Cell::default(); FEW_CLASSES];
        for &entry in entries {
            let row = self.rows.read(entry, 1.into());
            for (sum, place) in sums.iter_mut().zip(0..) {
                *sum += select_unpredictable(place == row.place as u32, row.weight, 0.into());
            }
        }
        self.left = std::array::from_fn(|place| self.left[place] + sums[place].into());
        let mut weight = W::Cell::default();
        sums.iter().for_each(|&sum| weight += sum);
        self.left_weight += weight.into();
        self.left_count += entries.len() as f64;
        self.terms = self.fresh_terms();
    }

    /// The same sums with their class weights in `buffer`, which lets the others stay in registers.
    #[inline(always)]
    pub fn with_buffer<'b>(&self, buffer: &'b mut FewClasses) -> ClassSums<'b, W, T>
    where
        'a: 'b,
    {
        *buffer = self.left;
        self.with_left(&mut buffer[..self.total.len()])
    }
}

impl<'a, W: ClassWeights, T: ClassTerm, L: LeftWeights> ClassSums<'a, W, T, L> {
    #[inline(always)]
    fn with_left<Other>(&self, left: Other) -> ClassSums<'a, W, T, Other> {
        ClassSums {
            left,
            rows: self.rows,
            term: self.term,
            n_classes: self.n_classes,
            total: self.total,
            left_count: self.left_count,
            total_count: self.total_count,
            left_weight: self.left_weight,
            total_weight: self.total_weight,
            terms: self.terms,
            total_terms: self.total_terms,
        }
    }

    /// [`Self::terms`] without their gathered rounding.
    #[inline(always)]
    pub fn fresh_terms(&self) -> [f64; 2] {
        let mut terms = [[0.0; LANES]; 2];
        for (left, total) in self.left.as_ref().as_chunks().0.iter().zip(self.total.as_chunks().0) {
            add_terms(self.term, &mut terms, left, total);
        }
        [add_lanes(terms[0]), add_lanes(terms[1])]
    }

    /// Moves a row to the left or, with a `sign` of -1, back. The terms are left as they were.
    #[inline(always)]
    pub fn move_row(&mut self, entry: u32, sign: f64) -> ClassMove {
        let row = self.rows.read(entry, 1.into());
        let weight = sign * row.weight.into();
        let left = &mut self.left.as_mut()[row.place];
        let before = std::mem::replace(left, *left + weight);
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

impl<W: ClassWeights, T, L: LeftWeights> Sides for ClassSums<'_, W, T, L> {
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
        let left = self.left.as_ref()[index];
        [left, self.total[index] - left]
    }
}

impl<W: ClassWeights, T: ClassTerm, L: LeftWeights> Accumulator for ClassSums<'_, W, T, L> {
    type Cell = W::Cell;

    #[inline(always)]
    fn bin_width(&self) -> usize {
        W::FIRST_CLASS + self.total.len()
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.left.as_mut().fill(0.0);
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
        let sums = self.left.as_mut().as_chunks_mut::<LANES>().0.iter_mut().zip(self.total.as_chunks().0);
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
