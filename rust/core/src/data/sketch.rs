//! Bins for a column that is spread over many machines.

use std::hint::select_unpredictable;

use ndarray::ArrayView1;

use super::bins::quantile_edges;
use crate::error::ensure;
use crate::{Result, memory};

/// The distinct values with the lowest hashes, and how many rows hold each.
///
/// These do not depend on how the rows are divided or ordered, and are all the values if there are few.
/// Zero, often the commonest, hashes lowest.
pub struct Sketch {
    size: usize,
    items: Vec<(f64, u64)>,
    /// No value with a higher hash can stay.
    bar: u64,
    /// Whether NaN has been added.
    pub has_missing: bool,
}

#[inline(always)]
fn hash(value: f64) -> u64 {
    let mixed = (value.to_bits() ^ value.to_bits() >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

impl Sketch {
    /// An empty sketch that keeps about `size` values.
    pub fn new(size: usize) -> Self {
        Self { size: size.max(1), items: Vec::new(), bar: u64::MAX, has_missing: false }
    }

    /// Adds a value that `count` rows hold.
    #[inline(always)]
    pub fn add(&mut self, value: f64, count: u64) -> Result<()> {
        if value.is_finite() && hash(value + 0.0) > self.bar { Ok(()) } else { self.keep(value + 0.0, count) }
    }

    fn keep(&mut self, value: f64, count: u64) -> Result<()> {
        ensure!(!value.is_infinite(), "contains infinity");
        if value.is_nan() {
            self.has_missing = true;
            return Ok(());
        }
        self.items.try_reserve(1)?;
        self.items.push((value, count));
        if self.items.len() >= 2 * self.size {
            self.items();
        }
        Ok(())
    }

    /// The values that are kept, with their counts.
    pub fn items(&mut self) -> &[(f64, u64)] {
        self.items.sort_unstable_by_key(|item| hash(item.0));
        self.items.dedup_by(|later, kept| {
            kept.1 += if later.0 == kept.0 { later.1 } else { 0 };
            later.0 == kept.0
        });
        self.items.truncate(self.size);
        self.bar = self.items.get(self.size - 1).map_or(u64::MAX, |last| hash(last.0));
        &self.items
    }

    /// The thresholds between at most `max_bins` quantile bins.
    pub fn edges(&mut self, max_bins: usize) -> Result<Vec<f64>> {
        ensure!(max_bins > 0, "there must be a bin");
        quantile_edges(memory::copied(self.items())?, max_bins)
    }
}

/// For each value the number of rising `edges` below it, or `u16::MAX` if it is missing.
pub fn bin_numbers(values: ArrayView1<f64>, edges: &[f64]) -> Result<Vec<u16>> {
    const LANES: usize = 8;
    let mut padded = memory::reserved(values.len() + LANES)?;
    padded.extend((0..values.len()).map(|row| values[row]));
    padded.resize(values.len().next_multiple_of(LANES), 0.0);
    let mut edges = memory::copied(edges)?;
    edges.resize((edges.len() + 1).next_power_of_two(), f64::INFINITY);
    let mut numbers = memory::reserved(padded.len())?;
    // Several binary searches in step overlap in the processor.
    for values in padded.as_chunks::<LANES>().0 {
        let mut below = [0; LANES];
        for step in (0..edges.len().ilog2()).rev().map(|power| 1 << power) {
            for (below, value) in below.iter_mut().zip(values) {
                *below += select_unpredictable(edges[*below + step - 1] < *value, step, 0);
            }
        }
        numbers.extend(
            below
                .iter()
                .zip(values)
                .map(|(&below, value)| if value.is_nan() { u16::MAX } else { below as u16 }),
        );
    }
    numbers.truncate(values.len());
    Ok(numbers)
}
