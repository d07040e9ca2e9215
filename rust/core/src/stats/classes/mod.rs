//! The class weights of one output.
//!
//! A bin is the weight of each of the node's classes, after a count unless every weight is 1. More than
//! two classes are padded to whole vectors.

mod many;
mod two;

pub use many::{ClassSums, ClassTerm, FewClasses, LeftWeights};
pub use two::TwoClassSums;

use super::{BinLayout, Cell, NodeStats, RowReader};
use crate::workspace::{EntryFormat, Workspace};

/// The floats in a vector.
pub const LANES: usize = 4;

/// Where a row's class and weight are found.
pub trait ClassWeights: Copy + Sync {
    type Cell: Cell;
    /// Every weight is 1, so a count needs no cell of its own.
    const IS_UNIT: bool;
    /// The cell of a bin at which the classes start.
    const FIRST_CLASS: usize = !Self::IS_UNIT as usize;

    fn class(self, entry: u32) -> u32;
    fn weight(self, entry: u32) -> Self::Cell;
}

/// Unweighted rows whose class is in their entry.
#[derive(Clone, Copy)]
pub struct UnitWeights(pub EntryFormat);

impl ClassWeights for UnitWeights {
    type Cell = i32;
    const IS_UNIT: bool = true;

    #[inline(always)]
    fn class(self, entry: u32) -> u32 {
        self.0.class(entry)
    }

    #[inline(always)]
    fn weight(self, _: u32) -> i32 {
        1
    }
}

/// Rows whose class and whole weight are in their entry.
#[derive(Clone, Copy)]
pub struct PackedWeights(pub EntryFormat);

impl ClassWeights for PackedWeights {
    type Cell = i32;
    const IS_UNIT: bool = false;

    #[inline(always)]
    fn class(self, entry: u32) -> u32 {
        self.0.class(entry)
    }

    #[inline(always)]
    fn weight(self, entry: u32) -> i32 {
        self.0.weight(entry) as i32
    }
}

/// Any other rows, unweighted ones whose class does not fit in their entry included.
#[derive(Clone, Copy)]
pub struct FloatWeights<'a> {
    format: EntryFormat,
    labels: &'a [u32],
    weights: &'a [f64],
}

impl<'a> FloatWeights<'a> {
    pub fn new(space: &'a Workspace) -> Self {
        Self { format: space.format, labels: &space.targets.labels, weights: &space.quantized }
    }
}

impl ClassWeights for FloatWeights<'_> {
    type Cell = f64;
    const IS_UNIT: bool = false;

    #[inline(always)]
    fn class(self, entry: u32) -> u32 {
        if self.format.has_class { self.format.class(entry) } else { self.labels[entry as usize] }
    }

    #[inline(always)]
    fn weight(self, entry: u32) -> f64 {
        self.weights.get(self.format.row(entry)).copied().unwrap_or(1.0)
    }
}

/// Reads rows into the places that a node has given its classes.
#[derive(Clone, Copy)]
pub struct ClassReader<'a, W> {
    pub weights: W,
    places: &'a [u32],
    n_places: usize,
}

#[derive(Clone, Copy)]
pub struct ClassRow<C> {
    pub place: usize,
    pub weight: C,
    count: C,
}

impl<'a, W: ClassWeights> ClassReader<'a, W> {
    pub fn new(weights: W, node: &'a NodeStats) -> Self {
        let n_classes = node.classes.len();
        let n_places = if n_classes == 2 { 2 } else { n_classes.next_multiple_of(LANES) };
        Self { weights, places: &node.class_places, n_places }
    }
}

impl<W: ClassWeights> RowReader for ClassReader<'_, W> {
    type Cell = W::Cell;
    type Row = ClassRow<W::Cell>;

    #[inline(always)]
    fn layout(self) -> BinLayout {
        BinLayout {
            width: W::FIRST_CLASS + self.n_places,
            is_whole: W::Cell::IS_WHOLE,
            starts_with_size: !W::IS_UNIT,
        }
    }

    #[inline(always)]
    fn read(self, entry: u32, sign: W::Cell) -> Self::Row {
        let place = self.places[self.weights.class(entry) as usize] as usize;
        ClassRow { place, weight: sign * self.weights.weight(entry), count: sign }
    }

    #[inline(always)]
    fn for_each_cell(self, row: Self::Row, mut add: impl FnMut(usize, W::Cell)) {
        if !W::IS_UNIT {
            add(0, row.count);
        }
        add(W::FIRST_CLASS + row.place, row.weight);
    }

    fn write_node(self, node: &NodeStats, bin: &mut [W::Cell]) {
        bin[0] = W::Cell::from_f64(node.count);
        for (cell, &sum) in bin[W::FIRST_CLASS..].iter_mut().zip(&node.sums) {
            *cell = W::Cell::from_f64(sum);
        }
    }
}
