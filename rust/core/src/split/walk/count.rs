//! A histogram of one feature, in time that follows the node's rows however many ranks there are.

use super::groups::BinGroups;
use crate::data::Rank;
use crate::simd::{bits_of, staged};
use crate::split::packing::Packing;
use crate::split::sweep::Sweep;
use crate::{Result, memory};

#[derive(Default)]
pub struct Counter {
    /// All zero between uses.
    cells: Vec<u64>,
    /// A flag for each rank seen; all zero between uses.
    seen: Vec<u8>,
    ranks: Vec<u32>,
}

impl Counter {
    /// Counts `entries` by rank and hands the filled bins to `visit`.
    #[inline(always)]
    pub fn count<S: Sweep, R: Rank, T>(
        &mut self,
        sweep: &mut S,
        (entries, packing): (&[u32], Packing),
        (ranks, n_ranks): (&[R], usize),
        visit: impl FnOnce(&mut S, &BinGroups<S::Cell, true>) -> Result<T>,
    ) -> Result<T> {
        let width = sweep.width();
        let cells: &mut [S::Cell] =
            bytemuck::cast_slice_mut(memory::at_least(&mut self.cells, n_ranks * width)?);
        let present = memory::at_least(&mut self.ranks, n_ranks + 1)?;
        // SAFETY: entries name rows of the workspace whose ranks these are, and a column's ranks are
        // below its `n_ranks`. Neither comes from outside the crate.
        let read = |entry: u32| {
            (unsafe { ranks.get_unchecked(packing.row(entry)) }.wide() as usize, sweep.read(entry))
        };
        let mut tally = |(rank, row): (usize, S::Row)| {
            debug_assert!(rank < n_ranks);
            S::tally::<true>(row, unsafe { cells.get_unchecked_mut(rank * width..rank * width + width) });
            rank
        };
        let mut n_present = 0;
        if n_ranks <= 64 {
            let mut bits = 0;
            staged(
                entries,
                read,
                #[inline(always)]
                |row| bits |= 1 << (tally(row) % 64),
            );
            list(0, bits, present, &mut n_present);
        } else if entries.len() >= 2 * n_ranks {
            staged(
                entries,
                read,
                #[inline(always)]
                |row| _ = tally(row),
            );
            n_present = filled::<S>(&cells[..n_ranks * width], width, present);
        } else {
            // Each bit of `coarse` stands for `span` blocks of 64 ranks.
            let span = n_ranks.div_ceil(64 * 64).next_power_of_two();
            let seen = memory::at_least(&mut self.seen, 64 * 64 * span)?;
            let mut coarse = 0_u64;
            let mark = |row| {
                let rank = tally(row);
                seen[rank] = u8::MAX;
                coarse |= 1 << ((rank / 64) >> span.ilog2());
            };
            staged(entries, read, mark);
            let blocks = seen.as_chunks_mut::<64>().0;
            while coarse != 0 {
                let first = coarse.trailing_zeros() as usize * span;
                for (word, block) in (first..).zip(&mut blocks[first..first + span]) {
                    list(word, bits_of(&std::mem::replace(block, [0; 64])), present, &mut n_present);
                }
                coarse &= coarse - 1;
            }
        }
        let result = visit(sweep, &BinGroups { ranks: &present[..n_present], cells });
        if n_ranks * width <= 32 * n_present {
            cells[..n_ranks * width].fill(0.into());
        } else {
            present[..n_present]
                .iter()
                .for_each(|&rank| cells[rank as usize * width..][..width].fill(0.into()));
        }
        result
    }

    /// The filled bins of a histogram that has been counted already.
    #[inline(always)]
    pub fn groups<'a, S: Sweep>(
        &'a mut self,
        cells: &'a [S::Cell],
        width: usize,
    ) -> Result<BinGroups<'a, S::Cell, true>> {
        let present = memory::at_least(&mut self.ranks, cells.len() / width + 1)?;
        let n_present = filled::<S>(cells, width, present);
        Ok(BinGroups { ranks: &present[..n_present], cells })
    }
}

#[inline(always)]
fn filled<S: Sweep>(cells: &[S::Cell], width: usize, present: &mut [u32]) -> usize {
    let mut n_present = 0;
    for (word, bins) in cells.chunks(64 * width).enumerate() {
        let bits = bins
            .chunks_exact(width)
            .zip(0..)
            .fold(0, |bits, (bin, at)| bits | u64::from(S::is_filled(bin)) << at);
        list(word, bits, present, &mut n_present);
    }
    n_present
}

/// Appends the ranks whose bits are set in one word of a bitmap.
#[inline(always)]
fn list(word: usize, mut bits: u64, present: &mut [u32], n_present: &mut usize) {
    while bits != 0 {
        present[*n_present] = word as u32 * 64 + bits.trailing_zeros();
        (*n_present, bits) = (*n_present + 1, bits & (bits - 1));
    }
}
