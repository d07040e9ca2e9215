//! Any sums of row statistics: custom criteria and several outputs. Most are scored in batches.

use super::Sweep;
use crate::criterion::Criterion;
use crate::split::packing::Packing;
use crate::split::queue::{Lookup, Slots};
use crate::split::walk::{scan_each_row, scan_tiles};
use crate::split::workspace::exact_width;
use crate::split::{Judge, Scene};
use crate::{Result, Sample, memory};

/// Where a bin's sums start, after its count and its weight.
pub(super) const SUMS: usize = 2;

/// What is needed to read a row.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    packing: Packing,
    sample: &'a Sample,
    exact: &'a [f64],
    exact_width: usize,
    weighted: bool,
}

#[inline(always)]
fn run(entries: &[u32], sum: &mut f64, out: &mut [f64], of: impl Fn(u32) -> f64) {
    *sum = out.iter_mut().zip(entries).fold(*sum, |sum, (out, &entry)| {
        *out = sum + of(entry);
        *out
    });
}

impl Rows<'_> {
    #[inline(always)]
    fn weight(&self, entry: u32) -> f64 {
        if self.weighted { self.exact[self.packing.row(entry) * self.exact_width] } else { 1.0 }
    }

    /// `N` of a row's weighted values.
    #[inline(always)]
    pub(super) fn values<const N: usize>(&self, entry: u32, first: usize) -> [f64; N] {
        let first = self.packing.row(entry) * self.exact_width + usize::from(self.weighted) + first;
        self.exact[first..first + N].try_into().expect("the lengths agree")
    }
    /// Writes the running weight after each of these rows, carrying on from `left`.
    #[inline(always)]
    pub(super) fn accumulate_weights(self, entries: &[u32], left: &mut f64, out: &mut [f64]) {
        if self.weighted {
            run(entries, left, out, |entry| self.weight(entry));
        } else {
            let before = std::mem::replace(left, *left + entries.len() as f64);
            out.iter_mut().zip(1..).for_each(|(out, passed): (_, i32)| *out = before + f64::from(passed));
        }
    }

    /// The same for `N` values at once, whose additions overlap.
    #[inline(always)]
    fn accumulate_values<'s, const N: usize>(
        self,
        entries: &[u32],
        first: usize,
        columns: &mut impl Iterator<Item = (&'s mut f64, &'s mut [f64])>,
    ) -> usize {
        let mut columns: [_; N] = std::array::from_fn(|_| {
            let (sum, out) = columns.next().expect("each value has a column");
            (*sum, sum, &mut out[..entries.len()])
        });
        for (at, &entry) in entries.iter().enumerate() {
            for ((running, _, out), value) in columns.iter_mut().zip(self.values::<N>(entry, first)) {
                *running += value;
                out[at] = *running;
            }
        }
        columns.into_iter().for_each(|(running, sum, _)| *sum = running);
        N
    }

    /// The same for the weight and all sums.
    #[inline(always)]
    fn accumulate(self, entries: &[u32], left: &mut [f64], slots: Slots) {
        let Self { packing, sample, weighted, .. } = self;
        let weight = move |entry| self.weight(entry);
        self.accumulate_weights(entries, &mut left[0], slots.weights);
        let (mut columns, mut first) = (left[1..].iter_mut().zip(slots.sums.chunks_mut(slots.stride)), 0);
        while first < sample.n_values {
            first += match sample.n_values - first {
                1 => self.accumulate_values::<1>(entries, first, &mut columns),
                2 | 4 => self.accumulate_values::<2>(entries, first, &mut columns),
                _ => self.accumulate_values::<3>(entries, first, &mut columns),
            };
        }
        for (output, &n_classes) in sample.n_classes.iter().enumerate() {
            let labels = &sample.labels[output..];
            let label = |entry| {
                if packing.has_class {
                    packing.class(entry)
                } else {
                    labels[packing.row(entry) * sample.n_classes.len()]
                }
            };
            // The first class is what the others leave of the weight.
            let Some((rest_sum, rest)) = columns.next() else { break };
            let rest = &mut rest[..entries.len()];
            rest.copy_from_slice(slots.weights);
            for (class, (sum, out)) in (1..n_classes as u32).zip(&mut columns) {
                if weighted {
                    run(entries, sum, out, |entry| {
                        f64::from_bits(
                            weight(entry).to_bits() & u64::from(label(entry) == class).wrapping_neg(),
                        )
                    });
                } else {
                    let mut count = *sum as i32;
                    for (out, &entry) in out.iter_mut().zip(entries) {
                        count += i32::from(label(entry) == class);
                        *out = count.into();
                    }
                    *sum = count.into();
                }
                rest.iter_mut().zip(out).for_each(|(rest, taken)| *rest -= *taken);
            }
            *rest_sum = rest[entries.len() - 1];
        }
    }

    #[inline(always)]
    pub(super) fn for_each_cell(&self, entry: u32, mut add: impl FnMut(usize, f64)) {
        let row = self.packing.row(entry);
        let exact = &self.exact[row * self.exact_width..][..self.exact_width];
        let (weight, values) = if self.weighted { (exact[0], &exact[1..]) } else { (1.0, exact) };
        add(0, 1.0);
        add(1, weight);
        match values {
            [] if self.packing.has_class => add(SUMS + self.packing.class(entry) as usize, weight),
            [] => self.sample.for_each_class(row, |class| add(SUMS + class, weight)),
            _ => (SUMS..).zip(values).for_each(|(cell, value)| add(cell, *value)),
        }
    }
}

/// Unless `QUEUED`, the criterion is squared error, and cuts are scored at once.
pub struct Batched<'a, const QUEUED: bool> {
    pub(super) tolerance: f64,
    pub(super) rows: Rows<'a>,
    criterion: &'a dyn Criterion,
    lookup: Lookup<'a>,
    pub(super) left: &'a mut [f64],
    pub(super) total: &'a mut [f64],
    aside: &'a mut [f64],
}

impl<'a, const QUEUED: bool> Batched<'a, QUEUED> {
    pub fn new(scene: &'a Scene, buffer: &'a mut Vec<f64>) -> Result<Self> {
        let (space, frame) = (scene.space, scene.frame);
        let width = SUMS + frame.sums.len();
        let buffer = memory::at_least(buffer, 3 * width)?;
        buffer.fill(0.0);
        let (total, rest) = buffer.split_at_mut(width);
        total[..SUMS].copy_from_slice(&[frame.count, frame.weight]);
        total[SUMS..].copy_from_slice(&frame.sums);
        let (left, aside) = rest.split_at_mut(width);
        let (sample, weighted) = (&*space.sample, space.sample.weights.is_some());
        let rows = Rows {
            packing: space.packing,
            sample,
            exact: &space.exact,
            exact_width: exact_width(sample),
            weighted,
        };
        Ok(Self {
            tolerance: frame.tolerance,
            rows,
            criterion: scene.plan.criterion(),
            lookup: Lookup(space),
            left,
            total,
            aside,
        })
    }

    #[inline(always)]
    fn sides(&self, cell: usize) -> [f64; 2] {
        [self.left[cell], self.total[cell] - self.left[cell]]
    }
}

impl<'a, const QUEUED: bool> Sweep for Batched<'a, QUEUED> {
    type Cell = f64;
    type Row = (Rows<'a>, u32);
    const QUEUED: bool = QUEUED;

    #[inline(always)]
    fn width(&self) -> usize {
        self.left.len()
    }

    #[inline(always)]
    fn read(&self, entry: u32) -> Self::Row {
        (self.rows, entry)
    }

    #[inline(always)]
    fn for_each_cell((rows, entry): Self::Row, add: impl FnMut(usize, f64)) {
        rows.for_each_cell(entry, add);
    }

    fn reset(&mut self) {
        self.left.fill(0.0);
    }

    #[inline(always)]
    fn push_row(&mut self, entry: u32) {
        Self::tally::<true>(self.read(entry), self.left);
    }

    #[inline(always)]
    fn push_bin(&mut self, bin: &[f64]) {
        self.left.iter_mut().zip(bin).for_each(|(sum, cell)| *sum += cell);
    }

    fn right_bin(&self, bin: &mut [f64]) {
        bin.iter_mut().enumerate().for_each(|(cell, sum)| *sum = self.sides(cell)[1]);
    }

    fn swap_aside(&mut self) {
        (0..self.width()).for_each(|cell| self.total[cell] += self.aside[cell] - self.left[cell]);
        std::mem::swap(&mut self.left, &mut self.aside);
    }

    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        self.sides(0)
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        self.sides(1)
    }

    #[inline(always)]
    fn n_sums(&self) -> usize {
        self.left.len() - SUMS
    }

    #[inline(always)]
    fn sums(&self, index: usize) -> [f64; 2] {
        self.sides(SUMS + index)
    }

    #[inline(always)]
    fn may_beat(&self, floor: f64) -> bool {
        QUEUED || self.gain() > floor
    }

    #[inline(always)]
    fn gain(&self) -> f64 {
        if QUEUED { f64::NEG_INFINITY } else { self.squared_error_gain() }
    }

    fn criterion(&self) -> &dyn Criterion {
        self.criterion
    }

    fn ranks(&self) -> Option<Lookup<'_>> {
        Some(self.lookup)
    }

    /// Queues the cuts column by column, each in a loop of its own.
    #[inline(always)]
    fn scan(&mut self, mut entries: &[u32], rank: &impl Fn(u32) -> u32, judge: &mut Judge) {
        if !QUEUED {
            return scan_tiles(self, entries, rank, judge);
        }
        if judge.direction != 0.0 || judge.min_weight > 0.0 {
            return scan_each_row(self, entries, rank, judge);
        }
        let [left, right] = self.counts();
        let too_few = ((judge.min_count - 1.0 - left).max(0.0) as usize).min(entries.len());
        let last = ((right - judge.min_count).max(0.0) as usize).min(entries.len() - 1);
        self.push_rows(&entries[..too_few]);
        entries = entries.get(too_few..=last).unwrap_or_default();
        while entries.len() > 1 {
            let Some(slots) = judge.slots(self, entries.len() - 1, true) else { return };
            let len = slots.ranks.len();
            slots.ranks.iter_mut().zip(entries.windows(2)).for_each(|(cut, pair)| *cut = [pair[0], pair[1]]);
            self.left[0] += len as f64;
            self.rows.accumulate(&entries[..len], &mut self.left[1..], slots);
            entries = &entries[len..];
        }
    }
}
