//! A node's rows, grouped by their rank in one feature.

use std::ops::Range;

use crate::stats::{Accumulator, Cell, Cells};
use crate::workspace::RankedEntries;
use crate::{Result, memory};

#[derive(Clone, Copy)]
pub struct Groups<'a> {
    /// The ranks that occur, in order.
    pub ranks: &'a [u32],
    /// Where each group lies in `content`.
    pub places: &'a [u32],
    pub content: GroupContent<'a>,
}

#[derive(Clone, Copy)]
pub enum GroupContent<'a> {
    Bins(Cells<'a>),
    /// Place `p` holds `entries[starts[p]..starts[p + 1]]`.
    Rows {
        entries: &'a [u32],
        starts: &'a [u32],
    },
}

impl Groups<'_> {
    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    pub fn slice(&self, groups: Range<usize>) -> Self {
        Self { ranks: &self.ranks[groups.clone()], places: &self.places[groups], content: self.content }
    }

    #[inline(always)]
    pub fn has_missing(&self, missing: Option<u32>) -> bool {
        self.ranks.last() == missing.as_ref()
    }

    /// The groups that have a value, and then the group of the rank `missing` if it occurs.
    pub fn split_off_missing(&self, missing: Option<u32>) -> (Self, Self) {
        let n_known = self.len() - usize::from(self.has_missing(missing));
        (self.slice(0..n_known), self.slice(n_known..self.len()))
    }
}

impl GroupContent<'_> {
    /// Moves the group at a place to the left of a cut.
    #[inline(always)]
    pub fn add_to<S: Accumulator>(&self, place: u32, sums: &mut S) {
        let place = place as usize;
        match *self {
            Self::Bins(cells) => {
                sums.add_bin(&S::Cell::unwrap(cells)[place * sums.bin_width()..][..sums.bin_width()])
            }
            Self::Rows { entries, starts } => entries[starts[place] as usize..starts[place + 1] as usize]
                .iter()
                .for_each(|&entry| sums.add_row(entry)),
        }
    }
}

/// The numbers from 0 to `len`, kept in `buffer`.
pub(super) fn counting_up(buffer: &mut Vec<u32>, len: usize) -> Result<&[u32]> {
    buffer.try_reserve(len.saturating_sub(buffer.len()))?;
    buffer.extend(buffer.len() as u32..len as u32);
    Ok(&buffer[..len])
}

/// Groups rows that are in order of rank.
#[derive(Default)]
pub struct RowGrouper {
    ranks: Vec<u32>,
    starts: Vec<u32>,
    places: Vec<u32>,
}

impl RowGrouper {
    pub fn groups<'a>(&'a mut self, sorted: RankedEntries<'a>) -> Result<Groups<'a>> {
        let n_rows = sorted.entries.len();
        let ranks = memory::at_least(&mut self.ranks, n_rows)?;
        let starts = memory::at_least(&mut self.starts, n_rows + 1)?;
        sorted.gather_ranks(ranks);
        let mut n_groups = 1;
        let mut last = ranks[0];
        starts[0] = 0;
        for place in 1..n_rows {
            let rank = ranks[place];
            ranks[n_groups] = rank;
            starts[n_groups] = place as u32;
            n_groups += usize::from(rank != last);
            last = rank;
        }
        starts[n_groups] = n_rows as u32;
        Ok(Groups {
            ranks: &ranks[..n_groups],
            places: counting_up(&mut self.places, n_groups)?,
            content: GroupContent::Rows { entries: sorted.entries, starts },
        })
    }
}
