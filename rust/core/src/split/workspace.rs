//! The rows of a subtree, arranged so that each node owns one stretch of every list.

use std::borrow::Cow;
use std::ops::Range;

use super::packing::Packing;
use super::{Features, Plan};
use crate::data::radix::{self, Sorter};
use crate::data::{NonZero, Ranks, select_rows};
use crate::simd::{SLACK, staged};
use crate::{Result, Sample, memory};

/// In a renumbering, a row that is left out.
const ABSENT: u32 = u32::MAX;

/// Nodes with no more rows than this do not keep their stretch of the sorted lists in order.
pub const UNSORTED: usize = 2;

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
    /// that their sums are exact. See [`super::Epoch`]. It is empty where the entries say it all.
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
        let packing = Packing::new(data.n_rows, &sample, plan.direct && !plan.params.is_c45());
        rows.iter_mut().for_each(|row| *row = packing.entry(*row, &sample));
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
        let is_whole = rows.len() == data.n_rows && packing.has_class && !plan.presorted.is_empty();
        let lookup = is_whole.then(|| packing.lookup(&rows)).transpose()?;
        let sorted =
            plan.runtime.map(lists, |sorter: &mut Sorter, (feature, mut list): (usize, Vec<u32>)| {
                if !list.is_empty() && rows.len() == data.n_rows {
                    if let Some(entry_of) = &lookup {
                        plan.runtime.simd.vectorize(
                            #[inline(always)]
                            || {
                                for row in &mut list {
                                    *row = entry_of(*row)
                                }
                            },
                        );
                    }
                    list.extend([0; SLACK]);
                    return Ok(list);
                }
                if let Some(order) = [&list, &orders[feature]].into_iter().find(|order| !order.is_empty()) {
                    return renumbered(order, rows.len(), |row| entry_of[row as usize]);
                }
                sorted_list(&rows, packing, &data.ranks[feature], sorter)
            })?;
        let nonzeros =
            renumber_nonzeros(data.nonzeros.as_deref().unwrap_or(&[]), |row| entry_of[row as usize])?;
        let exact =
            memory::zeroed(if packing.has_weight() { 0 } else { data.n_rows * exact_width(&sample) })?;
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

    /// A compact copy of the targets and weights of some rows, which is enough to describe a leaf.
    pub fn targets_of(&self, rows: &[u32]) -> Result<Self> {
        let sample = self.sample.select(rows)?;
        let packing = self.packing.for_rows(rows.len());
        Ok(Self {
            n_rows: rows.len(),
            ranks: Cow::Borrowed(&[]),
            origin: Some(memory::collected(rows.iter().map(|&row| self.origin(row as usize)))?),
            packing,
            entries: memory::collected((0..rows.len() as u32).map(|row| packing.entry(row, &sample)))?,
            sorted: Vec::new(),
            nonzeros: Vec::new(),
            exact: select_rows(&self.exact, self.exact.len() / self.n_rows, rows)?,
            sample: Cow::Owned(sample),
        })
    }

    /// A compact copy of some rows of one node. `by_row` is scratch with a place for every row here.
    /// The sorted lists of `constant` features are not copied.
    pub fn subset(
        &self,
        plan: &Plan,
        span: &Span,
        rows: &[u32],
        by_row: &mut [u32],
        constant: &Features,
    ) -> Result<Self> {
        let mut copy = self.targets_of(rows)?;
        copy.ranks = match &self.ranks {
            Cow::Borrowed(ranks @ [Ranks::Sparse { .. }, ..]) => Cow::Borrowed(*ranks),
            ranks => Cow::Owned(memory::try_collected(ranks.iter().map(|ranks| ranks.select(rows)))?),
        };
        // Sorting a few rows costs less than picking them out of a long list.
        let sorts = rows.len() * 8 < span.rows.len();
        if !self.sorted.is_empty() && !sorts || !self.nonzeros.is_empty() {
            if rows.len() < span.rows.len() {
                self.rows(span).for_each(|row| by_row[row] = ABSENT);
            }
            rows.iter().zip(&copy.entries).for_each(|(&row, &entry)| by_row[row as usize] = entry);
        }
        let (old, by_row) = (self.packing, &*by_row);
        let entry_of = move |entry| by_row[old.row(entry)];
        let mut sorter = Sorter::default();
        let list = |(list, &feature): (&Vec<u32>, &u32)| {
            if constant.has(feature) {
                Ok(Vec::new())
            } else if sorts {
                sorted_list(&copy.entries, copy.packing, &copy.ranks[feature as usize], &mut sorter)
            } else {
                renumbered(&list[span.rows.clone()], rows.len(), entry_of)
            }
        };
        copy.sorted = memory::try_collected(self.sorted.iter().zip(&plan.presorted).map(list))?;
        copy.nonzeros = renumber_nonzeros(&self.nonzeros[span.nonzeros.clone()], entry_of)?;
        Ok(copy)
    }

    /// A copy of one node's lists that shares everything else, if that is borrowed and never changes.
    pub fn slice(&self, span: &Span, is_unused: impl Fn(usize) -> bool) -> Option<Result<Self>> {
        let (&Cow::Borrowed(ranks), &Cow::Borrowed(sample), []) =
            (&self.ranks, &self.sample, &self.exact[..])
        else {
            return None;
        };
        let list = |(index, list): (usize, &Vec<u32>)| {
            memory::copied(if is_unused(index) { &[] } else { &list[span.rows.start..span.rows.end + SLACK] })
        };
        let copy = || {
            Ok(Self {
                ranks: Cow::Borrowed(ranks),
                sample: Cow::Borrowed(sample),
                origin: None,
                entries: memory::copied(&self.entries[span.rows.clone()])?,
                sorted: self.sorted.iter().enumerate().map(list).collect::<Result<_>>()?,
                nonzeros: memory::copied(&self.nonzeros[span.nonzeros.clone()])?,
                exact: Vec::new(),
                ..*self
            })
        };
        Some(copy())
    }

    /// About how many bytes a search reads by row number, and so out of order.
    pub fn scattered_bytes(&self, plan: &Plan) -> usize {
        self.n_rows * (plan.counted.len() + 4 * plan.n_sorted_in_node) + 16 * self.exact.len()
    }

    /// Gives the rows new weights. Their `exact` sums are then out of date.
    pub fn reweigh(&mut self, weights: Vec<f64>) -> Result<()> {
        self.sample.to_mut().weights = Some(weights);
        self.exact = memory::zeroed(self.n_rows * exact_width(&self.sample))?;
        Ok(())
    }

    /// Whether the sample has classes whose weights are whole, so that they add and subtract exactly.
    pub fn has_counts(&self) -> bool {
        self.exact.is_empty()
    }

    pub fn whole(&self) -> Span {
        Span { rows: 0..self.entries.len(), nonzeros: 0..self.nonzeros.len() }
    }

    pub fn rows(&self, span: &Span) -> impl ExactSizeIterator<Item = usize> + Clone + use<'_> {
        let packing = self.packing;
        self.entries[span.rows.clone()].iter().map(move |&entry| packing.row(entry))
    }

    /// Adds up some numbers of each of a node's rows.
    #[inline(always)]
    pub fn sum<const N: usize>(&self, span: &Span, of: impl Fn(usize) -> [f64; N]) -> [f64; N] {
        let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|at| a[at] + b[at]);
        let of = |entry: u32| of(self.packing.row(entry));
        // Adding within fours first keeps the running sum from holding everything up.
        let (fours, rest) = self.entries[span.rows.clone()].as_chunks::<4>();
        let sums = fours
            .iter()
            .fold([0.0; N], |sums, &[a, b, c, d]| add(sums, add(add(of(a), of(b)), add(of(c), of(d)))));
        rest.iter().fold(sums, |sums, &entry| add(sums, of(entry)))
    }

    /// A row's number in the data set.
    #[inline(always)]
    pub fn origin(&self, row: usize) -> u32 {
        self.origin.as_ref().map_or(row as u32, |origin| origin[row])
    }

    /// The rows' numbers in the data set as they now stand, if the plan asks for them.
    pub fn order(&self, plan: &Plan) -> Result<Vec<u32>> {
        let span = if plan.keeps_order { self.whole() } else { Span::default() };
        memory::collected(self.rows(&span).map(|row| self.origin(row)))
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

/// Entries in order of rank, with slack after them.
fn sorted_list(entries: &[u32], packing: Packing, ranks: &Ranks, sorter: &mut Sorter) -> Result<Vec<u32>> {
    let keyed = entries.iter().map(|&entry| radix::pack(ranks.get(packing.row(entry)), entry));
    let mut list = memory::reserved(entries.len() + SLACK)?;
    list.extend(sorter.sort(keyed)?.iter().map(|&item| item as u32).chain([0; SLACK]));
    Ok(list)
}

/// The `len` entries of a list that are not [`ABSENT`] under a new numbering, with slack after them.
#[inline(always)]
fn renumbered(list: &[u32], len: usize, entry_of: impl Fn(u32) -> u32) -> Result<Vec<u32>> {
    let mut out = memory::reserved(len + SLACK)?;
    if len == list.len() {
        out.extend(list.iter().map(|&entry| entry_of(entry)).chain([0; SLACK]));
        return Ok(out);
    }
    out.resize(len + SLACK, 0);
    let mut kept = 0;
    staged(list, entry_of, |entry| {
        out[kept] = entry;
        kept += usize::from(entry != ABSENT);
    });
    Ok(out)
}

fn renumber_nonzeros(cells: &[NonZero], entry_of: impl Fn(u32) -> u32) -> Result<Vec<NonZero>> {
    let mut cells =
        memory::collected(cells.iter().map(|cell| NonZero { entry: entry_of(cell.entry), ..*cell }))?;
    cells.retain(|cell| cell.entry != ABSENT);
    Ok(cells)
}
