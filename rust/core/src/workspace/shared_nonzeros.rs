//! Large nodes of a sparse tree that draws few features.
//!
//! Dividing all of a node's non-zeros at each split would cost what every feature holds. Such a node keeps
//! none. It picks those of each drawn feature out of the data set's.

use std::ops::Range;

use super::lists::ABSENT;
use super::{Span, Workspace};
use crate::data::{NonZero, SparseIndex};
use crate::{Result, memory};

/// Stands in for a workspace's own non-zeros. Rows have their numbers in the data set.
pub struct SharedNonZeros<'a> {
    pub(super) cells: &'a [NonZero],
    pub(super) index: &'a SparseIndex,
    /// Each row's entry while its node is searched, and otherwise [`ABSENT`].
    pub(super) entry_of: Vec<u32>,
}

impl<'a> SharedNonZeros<'a> {
    pub(super) fn column(&self, feature: u32) -> &'a [NonZero] {
        &self.cells[self.index.column(feature)]
    }

    /// The non-zeros of some rows in order of feature and rank. `entry_of` gives each row's entry.
    pub(super) fn of_rows(&self, rows: &[u32], entry_of: &[u32]) -> Result<Vec<NonZero>> {
        let mut places = memory::reserved(rows.iter().map(|&row| self.index.row(row).len()).sum())?;
        rows.iter().for_each(|&row| places.extend_from_slice(self.index.row(row)));
        places.sort_unstable();
        let cells = places.iter().map(|&place| self.cells[place as usize]);
        memory::collected(cells.map(|cell| NonZero { entry: entry_of[cell.entry as usize], ..cell }))
    }
}

impl Workspace<'_> {
    /// Starts or ends the search of a node.
    pub fn mark_node(&mut self, span: &Span, is_searched: bool) {
        let Some(shared) = &mut self.shared_nonzeros else { return };
        for &entry in &self.entries[span.rows.clone()] {
            shared.entry_of[self.format.row(entry)] = if is_searched { entry } else { ABSENT };
        }
        self.nonzeros.clear();
    }

    /// Where one feature's non-zeros at the node that is being searched lie in [`Self::nonzeros`].
    #[inline]
    pub fn list_nonzeros(&mut self, span: &Span, feature: u32) -> Result<Range<usize>> {
        let Some(shared) = &self.shared_nonzeros else { return Ok(self.nonzeros_of(span, feature)) };
        let (first, column) = (self.nonzeros.len(), shared.column(feature));
        self.nonzeros.try_reserve(column.len())?;
        for cells in column.chunks(64) {
            let is_here = |cell: &NonZero| u64::from(shared.entry_of[cell.entry as usize] != ABSENT);
            let mut here = cells.iter().rev().fold(0, |bits, cell| bits << 1 | is_here(cell));
            while here != 0 {
                let cell = cells[here.trailing_zeros() as usize];
                self.nonzeros.push(NonZero { entry: shared.entry_of[cell.entry as usize], ..cell });
                here &= here - 1;
            }
        }
        Ok(first..self.nonzeros.len())
    }
}
