//! A histogram of one feature, in time that follows the node's rows however many ranks there are.

use super::{Bins, GroupContent, Groups, Histogram};
use crate::data::{Rank, Ranks};
use crate::simd::{bits_of, staged};
use crate::stats::{AnyReader, BinLayout, Cell, Cells, RowReader, with_row_reader};
use crate::workspace::RankedEntries;
use crate::{Result, memory};

#[derive(Default)]
pub struct RankCounter {
    /// All zero between uses.
    histogram: Histogram,
    /// A flag for each rank seen; all zero between uses.
    seen: Vec<u8>,
    present: Vec<u32>,
}

impl RankCounter {
    /// Counts rows by their rank, which is below `n_ranks`, and hands the filled bins to `visit`.
    #[inline(always)]
    pub fn with_groups<T>(
        &mut self,
        reader: &AnyReader,
        rows: RankedEntries,
        n_ranks: usize,
        visit: impl FnOnce(&Groups) -> Result<T>,
    ) -> Result<T> {
        let n_present = self.count(reader, rows, n_ranks)?;
        let present = &self.present[..n_present];
        let bins = self.histogram.bins(0..n_ranks);
        let result =
            visit(&Groups { ranks: present, places: present, content: GroupContent::Bins(bins.cells) });
        if n_ranks * bins.layout.width <= 32 * n_present {
            self.histogram.clear(0..n_ranks);
        } else {
            present.iter().for_each(|&rank| self.histogram.clear(rank as usize..rank as usize + 1));
        }
        result
    }

    /// The filled ones among a feature's `n_ranks` bins.
    pub fn filled<'a>(&'a mut self, bins: Bins<'a>, n_ranks: usize) -> Result<Groups<'a>> {
        let n_present = list_filled(bins, memory::at_least(&mut self.present, n_ranks)?);
        let present = &self.present[..n_present];
        Ok(Groups { ranks: present, places: present, content: GroupContent::Bins(bins.cells) })
    }

    /// Fills the histogram, lists the ranks that occur, and returns their number.
    #[inline(never)]
    fn count(&mut self, reader: &AnyReader, rows: RankedEntries, n_ranks: usize) -> Result<usize> {
        self.histogram.make_room(reader.layout(), n_ranks)?;
        let present = memory::at_least(&mut self.present, n_ranks)?;
        if n_ranks <= 64 || rows.entries.len() >= 2 * n_ranks {
            let mut bits = 0;
            with_row_reader!(reader, reader => fill(&mut self.histogram, reader, &rows, &mut bits, None));
            return Ok(if n_ranks <= 64 {
                append_bits(0, bits, present, 0)
            } else {
                list_filled(self.histogram.bins(0..n_ranks), present)
            });
        }
        // Each bit of `coarse` stands for this many blocks of 64 ranks.
        let blocks_per_bit = n_ranks.div_ceil(64 * 64).next_power_of_two();
        let seen = memory::at_least(&mut self.seen, 64 * 64 * blocks_per_bit)?;
        let mut coarse = 0;
        with_row_reader!(reader, reader => fill(&mut self.histogram, reader, &rows, &mut coarse, Some(&mut *seen)));
        let blocks = seen.as_chunks_mut::<64>().0;
        let mut n_present = 0;
        while coarse != 0 {
            let first = coarse.trailing_zeros() as usize * blocks_per_bit;
            for (word, block) in (first..).zip(&mut blocks[first..first + blocks_per_bit]) {
                n_present = append_bits(word, bits_of(block), present, n_present);
                *block = [0; 64];
            }
            coarse &= coarse - 1;
        }
        Ok(n_present)
    }
}

/// Without `seen`, sets the bit of each rank modulo 64. With it, flags each rank there, and sets the bit
/// of the 64th part of `seen` that the flag lies in.
#[inline(always)]
fn fill<R: RowReader>(
    histogram: &mut Histogram,
    reader: &R,
    rows: &RankedEntries,
    bits: &mut u64,
    seen: Option<&mut [u8]>,
) {
    let (reader, rows) = (*reader, *rows);
    let cells = histogram.cells_mut(reader.layout());
    *bits = match (rows.ranks, seen) {
        (Ranks::U8(ranks), None) => add_rows(cells, reader, rows, ranks, |rank| rank),
        (Ranks::U16(ranks), None) => add_rows(cells, reader, rows, ranks, |rank| rank),
        (Ranks::U8(ranks), Some(seen)) => add_rows(cells, reader, rows, ranks, flagging(seen)),
        (Ranks::U16(ranks), Some(seen)) => add_rows(cells, reader, rows, ranks, flagging(seen)),
        _ => panic!("only narrow ranks are counted"),
    };
}

#[inline(always)]
fn flagging(seen: &mut [u8]) -> impl FnMut(usize) -> usize {
    let shift = (seen.len() / 64).ilog2();
    move |rank| {
        seen[rank] = u8::MAX;
        rank >> shift
    }
}

/// Returns a word with the bit `bit_of(rank)` set for each row.
#[inline(always)]
fn add_rows<R: RowReader, K: Rank>(
    cells: &mut [R::Cell],
    reader: R,
    rows: RankedEntries,
    ranks: &[K],
    mut bit_of: impl FnMut(usize) -> usize,
) -> u64 {
    let mut bits = 0;
    staged(
        rows.entries,
        #[inline(always)]
        |entry| (ranks[rows.format.row(entry)].wide() as usize, reader.read(entry, 1.into())),
        #[inline(always)]
        |(rank, row)| {
            reader.add_to_bin(row, cells, rank);
            bits |= 1 << (bit_of(rank) % 64);
        },
    );
    bits
}

fn list_filled(bins: Bins, present: &mut [u32]) -> usize {
    fn list<C: Cell>(layout: BinLayout, cells: &[C], present: &mut [u32]) -> usize {
        let mut n_present = 0;
        for (word, bins) in cells.chunks(64 * layout.width).enumerate() {
            let filled = bins.chunks_exact(layout.width).map(|bin| u64::from(layout.is_filled(bin)));
            let bits = filled.zip(0..).fold(0, |bits, (bit, place)| bits | bit << place);
            n_present = append_bits(word, bits, present, n_present);
        }
        n_present
    }
    match bins.cells {
        Cells::Counts(cells) => list(bins.layout, cells, present),
        Cells::Floats(cells) => list(bins.layout, cells, present),
    }
}

/// Appends the ranks whose bits are set in one word of a bitmap, and returns the new length.
#[inline(always)]
fn append_bits(word: usize, mut bits: u64, present: &mut [u32], mut len: usize) -> usize {
    while bits != 0 {
        present[len] = word as u32 * 64 + bits.trailing_zeros();
        len += 1;
        bits &= bits - 1;
    }
    len
}
