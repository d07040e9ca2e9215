//! An *entry* is a row's number with, where they fit, its weight and its class in the bits above.
//! A scan over entries then reads nothing else.

use crate::tuning::ENTRY_BITS;
use crate::{Result, Sample, memory};

#[derive(Clone, Copy)]
pub struct Packing {
    pub row_mask: u32,
    row_bits: u32,
    weight_mask: u32,
    class_shift: u32,
    pub has_class: bool,
}

impl Packing {
    /// With `weighs`, small whole weights, such as a bootstrap's, are packed too.
    pub fn new(n_rows: usize, sample: &Sample, weighs: bool) -> Self {
        let row_bits = n_rows.next_power_of_two().ilog2();
        // The test is strict so that no entry has every bit set.
        let fits = |shift: u32| matches!(sample.n_classes[..], [n_classes] if (n_classes as u64) << shift < 1 << ENTRY_BITS);
        let whole = |bits: u32, &weight: &f64| {
            (f64::from(weight as u8) == weight).then_some(bits | u32::from(weight as u8))
        };
        let bits =
            sample.weights.as_ref().filter(|_| weighs).and_then(|weights| weights.iter().try_fold(1, whole));
        // Sums of packed weights must fit an `i32`, which the room for two classes ensures.
        let weight_bits =
            bits.map(|bits| bits.ilog2() + 1).filter(|bits| fits(row_bits + bits + 1)).unwrap_or(0);
        let class_shift = row_bits + weight_bits;
        Self {
            row_mask: (1 << row_bits) - 1,
            row_bits,
            weight_mask: (1 << weight_bits) - 1,
            class_shift,
            has_class: fits(class_shift),
        }
    }

    /// The packing of a copy of some rows. Its entries hold the same fields, although more might now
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

    /// Gives a row's entry, from the entries of all rows in order. Its table holds only the bits above
    /// the row, so that lookups in any order stay in the cache.
    pub fn lookup(self, entries: &[u32]) -> Result<impl Fn(u32) -> u32 + Sync + use<>> {
        let highest = entries.iter().fold(0, |any, entry| any | entry) >> self.row_bits;
        let bits = ((highest | 1).ilog2() + 1).next_power_of_two() as usize;
        let word = |entries: &[u32]| {
            entries.iter().rev().fold(0, |word, entry| word << bits | u64::from(entry >> self.row_bits))
        };
        let words = memory::collected(entries.chunks(64 / bits).map(word))?;
        Ok(move |row: u32| {
            let place = row as usize * bits;
            ((words[place / 64] >> (place % 64) & !(!0 << bits)) as u32) << self.row_bits | row
        })
    }

    #[inline(always)]
    pub fn entry(self, row: u32, sample: &Sample) -> u32 {
        if !self.has_class {
            return row;
        }
        let weight = if self.has_weight() { sample.weight(row as usize) as u32 } else { 0 };
        sample.labels[row as usize] << self.class_shift | weight << self.row_bits | row
    }
}
