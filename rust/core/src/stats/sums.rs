//! Any sums of rows: those of a custom criterion, or of several outputs.
//!
//! A bin is a count, a weight and then the sums.

use super::{Accumulator, BinLayout, NodeStats, RowReader, Sides};
use crate::workspace::{EntryFormat, Workspace};
use crate::{Result, Targets, memory};

const COUNT: usize = 0;
const WEIGHT: usize = 1;
const FIRST_SUM: usize = 2;

#[derive(Clone, Copy)]
pub struct SumReader<'a> {
    format: EntryFormat,
    targets: &'a Targets,
    quantized: &'a [f64],
    quantized_width: usize,
    is_weighted: bool,
    n_sums: usize,
}

impl<'a> SumReader<'a> {
    pub fn new(space: &'a Workspace) -> Self {
        Self::of(space.format, &space.targets, &space.quantized)
    }

    /// `quantized` is laid out as [`Workspace::quantized`] is.
    pub fn of(format: EntryFormat, targets: &'a Targets, quantized: &'a [f64]) -> Self {
        let is_weighted = targets.weights.is_some();
        Self {
            format,
            targets,
            quantized,
            quantized_width: targets.quantized_width(),
            is_weighted,
            n_sums: targets.width(),
        }
    }

    /// The inverse of [`RowReader::write_node`].
    pub fn node_of_bin(bin: &[f64]) -> NodeStats {
        NodeStats {
            count: bin[COUNT],
            weight: bin[WEIGHT],
            sums: bin[FIRST_SUM..].to_vec(),
            ..NodeStats::default()
        }
    }

    #[inline(always)]
    fn weight(self, entry: u32) -> f64 {
        if self.is_weighted { self.quantized[self.format.row(entry) * self.quantized_width] } else { 1.0 }
    }

    /// `N` of a row's weighted values.
    #[inline(always)]
    pub fn values<const N: usize>(self, entry: u32, first: usize) -> [f64; N] {
        let first = self.format.row(entry) * self.quantized_width + usize::from(self.is_weighted) + first;
        self.quantized[first..first + N].try_into().expect("the lengths agree")
    }

    #[inline(always)]
    fn label(self, entry: u32, output: usize) -> u32 {
        if self.format.has_class {
            self.format.class(entry)
        } else {
            self.targets.labels[self.format.row(entry) * self.targets.n_classes.len() + output]
        }
    }
}

#[derive(Clone, Copy)]
pub struct SignedEntry {
    entry: u32,
    sign: f64,
}

impl RowReader for SumReader<'_> {
    type Cell = f64;
    type Row = SignedEntry;

    #[inline(always)]
    fn layout(self) -> BinLayout {
        BinLayout { width: FIRST_SUM + self.n_sums, is_whole: false, starts_with_size: true }
    }

    #[inline(always)]
    fn read(self, entry: u32, sign: f64) -> SignedEntry {
        SignedEntry { entry, sign }
    }

    #[inline(always)]
    fn for_each_cell(self, SignedEntry { entry, sign }: SignedEntry, mut add: impl FnMut(usize, f64)) {
        let row = self.format.row(entry);
        let own = &self.quantized[row * self.quantized_width..][..self.quantized_width];
        let weight = if self.is_weighted { sign * own[0] } else { sign };
        add(COUNT, sign);
        add(WEIGHT, weight);
        match &own[usize::from(self.is_weighted)..] {
            [] if self.format.has_class => add(FIRST_SUM + self.format.class(entry) as usize, weight),
            [] => self.targets.for_each_class(row, |class| add(FIRST_SUM + class, weight)),
            values => (FIRST_SUM..).zip(values).for_each(|(cell, value)| add(cell, sign * value)),
        }
    }

    fn write_node(self, node: &NodeStats, bin: &mut [f64]) {
        bin[COUNT] = node.count;
        bin[WEIGHT] = node.weight;
        bin[FIRST_SUM..].copy_from_slice(&node.sums);
    }
}

/// Room for the left side's sums after each of some rows, column by column.
pub struct PrefixSums<'a> {
    /// The places of sum `k` start at `k * stride`.
    pub sums: &'a mut [f64],
    pub stride: usize,
    pub weights: &'a mut [f64],
}

pub struct Sums<'a> {
    pub rows: SumReader<'a>,
    /// The left side and the node, each as a bin.
    left: &'a mut [f64],
    total: &'a [f64],
}

impl<'a> Sums<'a> {
    pub fn new(rows: SumReader<'a>, node: &NodeStats, buffer: &'a mut Vec<f64>) -> Result<Self> {
        let width = rows.layout().width;
        let (total, left) = memory::at_least(buffer, 2 * width)?.split_at_mut(width);
        rows.write_node(node, total);
        left.fill(0.0);
        Ok(Self { rows, left, total })
    }

    /// The sums on the left, and in the node.
    #[inline(always)]
    pub fn left_and_total(&mut self) -> (&mut [f64], &[f64]) {
        (&mut self.left[FIRST_SUM..], &self.total[FIRST_SUM..])
    }

    #[inline(always)]
    pub fn left_sums(&self) -> &[f64] {
        &self.left[FIRST_SUM..]
    }

    #[inline(always)]
    pub fn total_sums(&self) -> &[f64] {
        &self.total[FIRST_SUM..]
    }

    /// Moves a row to the left or, with a `sign` of -1, back.
    #[inline(always)]
    pub fn move_row(&mut self, entry: u32, sign: f64) {
        self.rows.add_to_bin(self.rows.read(entry, sign), self.left, 0);
    }

    /// Moves the count and weight of some rows to the left, and writes the weight after each.
    #[inline(always)]
    pub fn add_weights(&mut self, entries: &[u32], weights: &mut [f64]) {
        let rows = self.rows;
        self.left[COUNT] += entries.len() as f64;
        if rows.is_weighted {
            running_sum(entries, &mut self.left[WEIGHT], weights, |entry| rows.weight(entry));
        } else {
            let before = self.left[WEIGHT];
            self.left[WEIGHT] += entries.len() as f64;
            weights.iter_mut().zip(1_i32..).for_each(|(weight, n_rows)| *weight = before + f64::from(n_rows));
        }
    }

    /// Moves rows to the left, and writes the sums after each. Every column has a loop of its own.
    #[inline(always)]
    pub fn add_prefixes(&mut self, entries: &[u32], out: PrefixSums) {
        let rows = self.rows;
        self.add_weights(entries, out.weights);
        let mut columns = self.left[FIRST_SUM..].iter_mut().zip(out.sums.chunks_mut(out.stride));
        let mut first = 0;
        while first < rows.targets.n_values {
            first += match rows.targets.n_values - first {
                1 => add_values::<1>(rows, entries, first, &mut columns),
                2 | 4 => add_values::<2>(rows, entries, first, &mut columns),
                _ => add_values::<3>(rows, entries, first, &mut columns),
            };
        }
        let mut columns = columns.zip(&self.total[FIRST_SUM + first..]);
        for (output, &n_classes) in rows.targets.n_classes.iter().enumerate() {
            // The first class is what the others leave of the weight.
            let Some(((first_sum, first_column), _)) = columns.next() else { break };
            let first_column = &mut first_column[..entries.len()];
            first_column.copy_from_slice(out.weights);
            for (class, ((sum, column), total)) in (1..n_classes as u32).zip(&mut columns) {
                if *sum == *total {
                    // No row of this class is left to come, as deep in a tree holds for most classes.
                    column[..entries.len()].fill(*sum);
                    first_column.iter_mut().for_each(|rest| *rest -= *sum);
                    continue;
                }
                add_class(rows, entries, |entry| rows.label(entry, output) == class, sum, column);
                first_column.iter_mut().zip(column).for_each(|(rest, taken)| *rest -= *taken);
            }
            *first_sum = first_column[entries.len() - 1];
        }
    }
}

#[inline(always)]
fn running_sum(entries: &[u32], sum: &mut f64, out: &mut [f64], of: impl Fn(u32) -> f64) {
    let mut running = *sum;
    for (out, &entry) in out.iter_mut().zip(entries) {
        running += of(entry);
        *out = running;
    }
    *sum = running;
}

/// Running sums of `N` values at once, whose additions overlap. Returns `N`.
#[inline(always)]
fn add_values<'s, const N: usize>(
    rows: SumReader,
    entries: &[u32],
    first: usize,
    columns: &mut impl Iterator<Item = (&'s mut f64, &'s mut [f64])>,
) -> usize {
    let mut columns: [_; N] = std::array::from_fn(|_| {
        let (sum, out) = columns.next().expect("each value has a column");
        (*sum, sum, &mut out[..entries.len()])
    });
    for (at, &entry) in entries.iter().enumerate() {
        for ((running, _, out), value) in columns.iter_mut().zip(rows.values::<N>(entry, first)) {
            *running += value;
            out[at] = *running;
        }
    }
    columns.into_iter().for_each(|(running, sum, _)| *sum = running);
    N
}

/// The running weight of the rows that are `in_class`.
#[inline(always)]
fn add_class(
    rows: SumReader,
    entries: &[u32],
    in_class: impl Fn(u32) -> bool,
    sum: &mut f64,
    out: &mut [f64],
) {
    if rows.is_weighted {
        let mask = |entry| u64::from(in_class(entry)).wrapping_neg();
        return running_sum(entries, sum, out, |entry| {
            f64::from_bits(rows.weight(entry).to_bits() & mask(entry))
        });
    }
    let mut count = *sum as i32;
    for (out, &entry) in out.iter_mut().zip(entries) {
        count += i32::from(in_class(entry));
        *out = count.into();
    }
    *sum = count.into();
}

impl Sides for Sums<'_> {
    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        [self.left[COUNT], self.total[COUNT] - self.left[COUNT]]
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        [self.left[WEIGHT], self.total[WEIGHT] - self.left[WEIGHT]]
    }

    #[inline(always)]
    fn n_sums(&self) -> usize {
        self.left.len() - FIRST_SUM
    }

    #[inline(always)]
    fn sums(&self, index: usize) -> [f64; 2] {
        let cell = FIRST_SUM + index;
        [self.left[cell], self.total[cell] - self.left[cell]]
    }
}

impl Accumulator for Sums<'_> {
    type Cell = f64;

    #[inline(always)]
    fn bin_width(&self) -> usize {
        self.left.len()
    }

    fn clear(&mut self) {
        self.left.fill(0.0);
    }

    #[inline(always)]
    fn add_row(&mut self, entry: u32) {
        self.move_row(entry, 1.0);
    }

    #[inline(always)]
    fn add_bin(&mut self, bin: &[f64]) {
        self.left.iter_mut().zip(bin).for_each(|(sum, cell)| *sum += cell);
    }
}
