//! The rows of a subtree, arranged so that each node owns one stretch of every list.

use std::borrow::Cow;
use std::ops::Range;

use super::Plan;
use crate::data::radix::{self, Sorter};
use crate::data::{NonZero, Ranks, select_rows};
use crate::{Result, Sample, memory};

/// In a renumbering, a row that is left out.
pub const ABSENT: u32 = u32::MAX;

/// An *entry* is a row's number with, where it fits, its class in the bits above.
#[derive(Clone, Copy)]
pub struct Packing {
    pub row_mask: u32,
    shift: u32,
    pub has_class: bool,
}

impl Packing {
    fn new(n_rows: usize, sample: &Sample) -> Self {
        let shift = n_rows.next_power_of_two().ilog2();
        let has_class = matches!(sample.n_classes[..], [n_classes] if (n_classes as u64) << shift < 1 << 32);
        // The test is strict so that no entry equals `ABSENT`.
        Self { row_mask: (1 << shift) - 1, shift, has_class }
    }

    #[inline(always)]
    pub fn row(self, entry: u32) -> usize {
        (entry & self.row_mask) as usize
    }

    #[inline(always)]
    pub fn class(self, entry: u32) -> u32 {
        entry >> self.shift
    }

    #[inline(always)]
    fn entry(self, row: u32, labels: &[u32]) -> u32 {
        if self.has_class { labels[row as usize] << self.shift | row } else { row }
    }
}

/// A node's stretch of the workspace.
#[derive(Clone, Default)]
pub struct Span {
    pub rows: Range<usize>,
    pub nonzeros: Range<usize>,
}

pub struct Workspace<'a> {
    pub n_rows: usize,
    pub ranks: Cow<'a, [Ranks]>,
    pub sample: Cow<'a, Sample>,
    /// Each row's number in the data set, unless that is its number here.
    origin: Option<Vec<u32>>,
    pub packing: Packing,
    /// Within a node, in order of row.
    pub entries: Vec<u32>,
    /// Within a node, in order of one feature each.
    pub sorted: Vec<Vec<u32>>,
    /// Within a node, in order of feature and rank.
    pub nonzeros: Vec<NonZero>,
    /// For each row its weight, if rows have weights, and then its weighted values, all rounded so
    /// that their sums are exact. See [`super::Epoch`].
    pub exact: Vec<f64>,
}

impl<'a> Workspace<'a> {
    /// The workspace of a whole tree over `rows`, which are in rising order.
    pub fn new(
        plan: &Plan<'a>,
        mut orders: Cow<[Vec<u32>]>,
        sample: Cow<'a, Sample>,
        mut rows: Vec<u32>,
    ) -> Result<Self> {
        let data = plan.data;
        let packing = Packing::new(data.n_rows, &sample);
        rows.iter_mut().for_each(|row| *row = packing.entry(*row, &sample.labels));
        let mut entry_of = Cow::Borrowed(&rows[..]);
        if rows.len() < data.n_rows {
            let mut table = memory::collected((0..data.n_rows).map(|_| ABSENT))?;
            rows.iter().for_each(|&entry| table[packing.row(entry)] = entry);
            entry_of = Cow::Owned(table);
        }
        let owned = |&feature: &u32| match &mut orders {
            Cow::Owned(orders) => (feature as usize, std::mem::take(&mut orders[feature as usize])),
            Cow::Borrowed(_) => (feature as usize, Vec::new()),
        };
        let lists = plan.presorted.iter().map(owned).collect();
        let sorted =
            plan.runtime.map(lists, |sorter: &mut Sorter, (feature, mut list): (usize, Vec<u32>)| {
                if list.is_empty() && orders[feature].is_empty() {
                    let keyed = rows
                        .iter()
                        .map(|&entry| radix::pack(data.ranks[feature].get(packing.row(entry)), entry));
                    return memory::collected(sorter.sort(keyed)?.iter().map(|&item| item as u32));
                }
                if list.is_empty() {
                    list = memory::copied(&orders[feature])?;
                }
                if packing.has_class || rows.len() < data.n_rows {
                    renumber(&mut list, |row| entry_of[row as usize]);
                }
                Ok(list)
            })?;
        let nonzeros =
            renumber_nonzeros(data.nonzeros.as_deref().unwrap_or(&[]), |row| entry_of[row as usize])?;
        let exact = memory::zeroed(data.n_rows * exact_width(&sample))?;
        let ranks = Cow::Borrowed(&data.ranks[..]);
        Ok(Self {
            n_rows: data.n_rows,
            ranks,
            sample,
            origin: None,
            packing,
            entries: rows,
            sorted,
            nonzeros,
            exact,
        })
    }

    /// A compact copy of some rows of one node. `number[row]` is a row's place in `rows`, or
    /// [`ABSENT`] for the node's other rows. Sorted lists for which `is_unused` holds are not copied.
    pub fn subset(
        &self,
        span: &Span,
        rows: &[u32],
        number: &[u32],
        is_unused: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let sample = self.sample.select(rows)?;
        let packing = Packing::new(rows.len(), &sample);
        let entries =
            memory::collected((0..rows.len() as u32).map(|row| packing.entry(row, &sample.labels)))?;
        let entry_of = |entry| *entries.get(number[self.packing.row(entry)] as usize).unwrap_or(&ABSENT);
        let list = |(index, list): (usize, &Vec<u32>)| {
            let mut list = memory::copied(if is_unused(index) { &[] } else { &list[span.rows.clone()] })?;
            renumber(&mut list, entry_of);
            Ok(list)
        };
        let ranks = match &self.ranks {
            Cow::Borrowed(ranks @ [Ranks::Sparse { .. }, ..]) => Cow::Borrowed(*ranks),
            ranks => ranks.iter().map(|ranks| ranks.select(rows)).collect::<Result<_>>()?,
        };
        Ok(Self {
            n_rows: rows.len(),
            ranks,
            origin: Some(memory::collected(rows.iter().map(|&row| self.origin(row as usize)))?),
            packing,
            sorted: self.sorted.iter().enumerate().map(list).collect::<Result<_>>()?,
            nonzeros: renumber_nonzeros(&self.nonzeros[span.nonzeros.clone()], entry_of)?,
            exact: select_rows(&self.exact, exact_width(&sample), rows)?,
            sample: Cow::Owned(sample),
            entries,
        })
    }

    /// Gives the rows new weights. Their `exact` sums are then out of date.
    pub fn reweigh(&mut self, weights: Vec<f64>) -> Result<()> {
        self.sample.to_mut().weights = Some(weights);
        self.exact = memory::zeroed(self.n_rows * exact_width(&self.sample))?;
        Ok(())
    }

    pub fn whole(&self) -> Span {
        Span { rows: 0..self.entries.len(), nonzeros: 0..self.nonzeros.len() }
    }

    pub fn rows(&self, span: &Span) -> impl ExactSizeIterator<Item = usize> + Clone + use<'_> {
        let packing = self.packing;
        self.entries[span.rows.clone()].iter().map(move |&entry| packing.row(entry))
    }

    /// A row's number in the data set.
    pub fn origin(&self, row: usize) -> u32 {
        self.origin.as_ref().map_or(row as u32, |origin| origin[row])
    }

    /// Where one feature's non-zeros lie within a node's.
    pub fn run(&self, span: &Span, feature: u32) -> Range<usize> {
        let cells = &self.nonzeros[span.nonzeros.clone()];
        let first = cells.partition_point(|cell| cell.feature < feature);
        let len = cells[first..].partition_point(|cell| cell.feature == feature);
        span.nonzeros.start + first..span.nonzeros.start + first + len
    }

    /// A feature's ranks by row, valid for a node's rows. Sparse ranks are laid out in `buffer`.
    pub fn dense_ranks<'r>(&'r self, span: &Span, feature: u32, buffer: &'r mut Ranks) -> Result<&'r Ranks> {
        let (Ranks::Sparse { zero }, Ranks::U32(dense)) = (&self.ranks[feature as usize], &mut *buffer)
        else {
            return Ok(&self.ranks[feature as usize]);
        };
        let dense = memory::at_least(dense, self.n_rows)?;
        self.rows(span).for_each(|row| dense[row] = *zero);
        self.nonzeros[self.run(span, feature)]
            .iter()
            .for_each(|cell| dense[self.packing.row(cell.entry)] = cell.rank);
        Ok(buffer)
    }
}

/// The numbers that each row has in [`Workspace::exact`].
pub fn exact_width(sample: &Sample) -> usize {
    usize::from(sample.weights.is_some()) + sample.n_values
}

#[inline(always)]
fn renumber(list: &mut Vec<u32>, entry_of: impl Fn(u32) -> u32) {
    let mut kept = 0;
    for at in 0..list.len() {
        let entry = entry_of(list[at]);
        list[kept] = entry;
        kept += usize::from(entry != ABSENT);
    }
    list.truncate(kept);
}

fn renumber_nonzeros(cells: &[NonZero], entry_of: impl Fn(u32) -> u32) -> Result<Vec<NonZero>> {
    let mut cells =
        memory::collected(cells.iter().map(|cell| NonZero { entry: entry_of(cell.entry), ..*cell }))?;
    cells.retain(|cell| cell.entry != ABSENT);
    Ok(cells)
}
