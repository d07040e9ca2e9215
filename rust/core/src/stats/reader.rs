//! Reads what a row adds to a bin from its entry.

use super::classes::{ClassReader, FloatWeights, PackedWeights, UnitWeights};
use super::{BinLayout, Cell, MomentReader, NodeStats, SumReader};
use crate::workspace::Workspace;

/// What each row adds to a bin.
pub trait RowReader: Copy + Sync {
    type Cell: Cell;
    /// A row's amounts, once read.
    type Row: Copy;

    fn layout(self) -> BinLayout;
    /// A row's amounts, times a `sign` of 1 or -1.
    fn read(self, entry: u32, sign: Self::Cell) -> Self::Row;
    /// Calls `add(cell, amount)` for each cell of a bin that a row adds to.
    fn for_each_cell(self, row: Self::Row, add: impl FnMut(usize, Self::Cell));
    /// Writes a whole node as one bin.
    fn write_node(self, node: &NodeStats, bin: &mut [Self::Cell]);

    /// Adds a row to one of many bins.
    #[inline(always)]
    fn add_to_bin(self, row: Self::Row, bins: &mut [Self::Cell], bin: usize) {
        let first = bin * self.layout().width;
        self.for_each_cell(
            row,
            #[inline(always)]
            |cell, amount| bins[first + cell] += amount,
        );
    }
}

/// The sums that a criterion's scan needs. The first two have fast paths for a single output.
#[derive(Clone, Copy, PartialEq)]
pub enum SumKind {
    Classes,
    /// Weighted rows come `with_counts` only if something asks for their number.
    Moments {
        with_counts: bool,
    },
    Sums,
    /// No bin can stand for its rows.
    Medians,
}

/// The [`RowReader`] that suits a kind of sums and the weights of a workspace.
#[derive(Clone, Copy)]
pub enum AnyReader<'a> {
    UnitClasses(ClassReader<'a, UnitWeights>),
    PackedClasses(ClassReader<'a, PackedWeights>),
    FloatClasses(ClassReader<'a, FloatWeights<'a>>),
    UnitMoments(MomentReader<'a, false, false>),
    WeightedMoments(MomentReader<'a, true, false>),
    CountedMoments(MomentReader<'a, true, true>),
    Sums(SumReader<'a>),
}

impl<'a> AnyReader<'a> {
    pub fn new(kind: SumKind, space: &'a Workspace, node: &'a NodeStats) -> Self {
        let (format, is_weighted) = (space.format, space.targets.weights.is_some());
        match kind {
            SumKind::Classes if format.has_weight() => {
                Self::PackedClasses(ClassReader::new(PackedWeights(format), node))
            }
            SumKind::Classes if format.has_class && !is_weighted => {
                Self::UnitClasses(ClassReader::new(UnitWeights(format), node))
            }
            SumKind::Classes => Self::FloatClasses(ClassReader::new(FloatWeights::new(space), node)),
            SumKind::Moments { .. } if !is_weighted => Self::UnitMoments(MomentReader::new(space)),
            SumKind::Moments { with_counts: false } => Self::WeightedMoments(MomentReader::new(space)),
            SumKind::Moments { with_counts: true } => Self::CountedMoments(MomentReader::new(space)),
            SumKind::Sums | SumKind::Medians => Self::Sums(SumReader::new(space)),
        }
    }

    pub fn layout(self) -> BinLayout {
        with_row_reader!(self, rows => rows.layout())
    }
}

/// Evaluates `$body` with `$rows` bound to whichever reader it is.
macro_rules! with_row_reader {
    ($reader:expr, $rows:ident => $body:expr) => {
        match $reader {
            $crate::stats::AnyReader::UnitClasses($rows) => $body,
            $crate::stats::AnyReader::PackedClasses($rows) => $body,
            $crate::stats::AnyReader::FloatClasses($rows) => $body,
            $crate::stats::AnyReader::UnitMoments($rows) => $body,
            $crate::stats::AnyReader::WeightedMoments($rows) => $body,
            $crate::stats::AnyReader::CountedMoments($rows) => $body,
            $crate::stats::AnyReader::Sums($rows) => $body,
        }
    };
}

/// The same for the readers of classes. Any other gives `$otherwise`.
macro_rules! with_class_reader {
    ($reader:expr, $rows:ident => $body:expr, else $otherwise:expr) => {
        match $reader {
            $crate::stats::AnyReader::UnitClasses($rows) => $body,
            $crate::stats::AnyReader::PackedClasses($rows) => $body,
            $crate::stats::AnyReader::FloatClasses($rows) => $body,
            _ => $otherwise,
        }
    };
}

/// The same for the readers of moments.
macro_rules! with_moment_reader {
    ($reader:expr, $rows:ident => $body:expr, else $otherwise:expr) => {
        match $reader {
            $crate::stats::AnyReader::UnitMoments($rows) => $body,
            $crate::stats::AnyReader::WeightedMoments($rows) => $body,
            $crate::stats::AnyReader::CountedMoments($rows) => $body,
            _ => $otherwise,
        }
    };
}
pub(crate) use {with_class_reader, with_moment_reader, with_row_reader};
