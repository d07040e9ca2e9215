//! An *entry* is a row's number with, where they fit, its weight and its class in the bits above.
//! A scan over entries then reads nothing else.

use crate::data::{Rank, Ranks, with_ranks};
use crate::tuning::ENTRY_BITS;
use crate::{Result, Targets, memory};

/// Where the fields of an entry lie.
#[derive(Clone, Copy, Default)]
pub struct EntryFormat {
    pub row_mask: u32,
    row_bits: u32,
    weight_mask: u32,
    class_shift: u32,
    pub has_class: bool,
}

impl EntryFormat {
    /// An entry is its row.
    pub const ROW_ONLY: Self =
        Self { row_mask: u32::MAX, row_bits: 0, weight_mask: 0, class_shift: 0, has_class: false };

    /// With `packs_weights`, small whole weights, such as a bootstrap's, are packed too.
    pub fn new(n_rows: usize, targets: &Targets, packs_weights: bool) -> Self {
        let row_bits = n_rows.next_power_of_two().ilog2();
        // The test is strict so that no entry has every bit set.
        let class_fits = |shift: u32| match targets.n_classes[..] {
            [n_classes] => (n_classes as u64) << shift < 1 << ENTRY_BITS,
            _ => false,
        };
        let weights = targets.weights.as_deref().filter(|_| packs_weights);
        // The spare bit keeps every sum of packed weights within an `i32`.
        let weight_bits = weights.and_then(bits_of_weights).filter(|bits| class_fits(row_bits + bits + 1));
        let weight_bits = weight_bits.unwrap_or(0);
        let class_shift = row_bits + weight_bits;
        Self {
            row_mask: (1 << row_bits) - 1,
            row_bits,
            weight_mask: (1 << weight_bits) - 1,
            class_shift,
            has_class: class_fits(class_shift),
        }
    }

    /// The format of a copy of some rows. Its entries hold the same fields, although more might now
    /// fit: the fields decide the layout of a bin, and the copy inherits histograms.
    pub fn for_rows(self, n_rows: usize) -> Self {
        let row_bits = n_rows.next_power_of_two().ilog2();
        let class_shift = row_bits + self.weight_mask.count_ones();
        Self { row_mask: (1 << row_bits) - 1, row_bits, class_shift, ..self }
    }

    pub fn has_weight(self) -> bool {
        self.weight_mask != 0
    }

    #[inline(always)]
    pub fn row(self, entry: u32) -> usize {
        (entry & self.row_mask) as usize
    }

    #[inline(always)]
    pub fn weight(self, entry: u32) -> u32 {
        entry >> self.row_bits & self.weight_mask
    }

    #[inline(always)]
    pub fn class(self, entry: u32) -> u32 {
        entry >> self.class_shift
    }

    #[inline(always)]
    pub fn entry(self, row: u32, targets: &Targets) -> u32 {
        if !self.has_class {
            return row;
        }
        let weight = if self.has_weight() { targets.weight(row as usize) as u32 } else { 0 };
        targets.labels[row as usize] << self.class_shift | weight << self.row_bits | row
    }
}

/// The bits that hold every weight, if all are whole and fit a byte.
fn bits_of_weights(weights: &[f64]) -> Option<u32> {
    let mut any = 1;
    for &weight in weights {
        if f64::from(weight as u8) != weight {
            return None;
        }
        any |= weight as u8;
    }
    Some(any.ilog2() + 1)
}

/// Each row's entry. It holds only the bits above the row, so that lookups in any order stay in the cache.
pub struct EntryTable {
    words: Vec<u64>,
    bits: usize,
    row_bits: u32,
}

impl EntryTable {
    /// From the entries of all rows in order.
    pub fn new(format: EntryFormat, entries: &[u32]) -> Result<Self> {
        let row_bits = format.row_bits;
        let highest = entries.iter().fold(0, |any, entry| any | entry) >> row_bits;
        let bits = ((highest | 1).ilog2() + 1).next_power_of_two() as usize;
        let word = |entries: &[u32]| {
            entries.iter().rev().fold(0, |word, entry| word << bits | u64::from(entry >> row_bits))
        };
        Ok(Self { words: memory::collected(entries.chunks(64 / bits).map(word))?, bits, row_bits })
    }

    /// Replaces each row by its entry.
    #[inline(always)]
    pub fn look_up(&self, rows: &mut [u32]) {
        let Self { ref words, bits, row_bits } = *self;
        for row in rows {
            let place = *row as usize * bits;
            let fields = words[place / 64] >> (place % 64) & !(!0 << bits);
            *row |= (fields as u32) << row_bits;
        }
    }
}

/// Some entries, with the ranks of one dense feature.
#[derive(Clone, Copy)]
pub struct RankedEntries<'a> {
    pub entries: &'a [u32],
    pub ranks: &'a Ranks,
    pub format: EntryFormat,
}

impl<'a> RankedEntries<'a> {
    #[inline(always)]
    pub fn rank(&self, entry: u32) -> u32 {
        self.ranks.get(self.format.row(entry))
    }

    #[inline(always)]
    pub fn with_entries(self, entries: &'a [u32]) -> Self {
        Self { entries, ..self }
    }

    /// Writes each entry's rank.
    pub fn gather_ranks(&self, out: &mut [u32]) {
        with_ranks!(self.ranks, ranks => {
            out.iter_mut().zip(self.entries).for_each(|(out, &entry)| *out = ranks[self.format.row(entry)].wide())
        });
    }
}
