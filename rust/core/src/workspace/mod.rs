//! The rows of a subtree, arranged so that each node owns one stretch of every list.

mod copy;
mod entries;
mod feature_set;
mod lists;
mod shared_nonzeros;

use std::borrow::Cow;
use std::ops::Range;

pub use entries::{EntryFormat, RankedEntries};
pub use feature_set::FeatureSet;
pub use lists::Presorted;

use self::shared_nonzeros::SharedNonZeros;
use crate::data::{NonZero, Ranks};
use crate::{Dataset, Result, Runtime, Targets, memory};

/// A node's stretch of the workspace.
#[derive(Clone, Default)]
pub struct Span {
    pub rows: Range<usize>,
    pub nonzeros: Range<usize>,
}

/// Rows are numbered from 0 to `n_rows` within a workspace.
pub struct Workspace<'a> {
    pub n_rows: usize,
    pub ranks: Cow<'a, [Ranks]>,
    pub targets: Cow<'a, Targets>,
    /// Each row's number in the data set, unless that is its number here.
    dataset_rows: Option<Vec<u32>>,
    pub format: EntryFormat,
    /// Within a node, in order of row.
    pub entries: Vec<u32>,
    /// For each presorted feature, the entries in order of its rank within a node.
    pub sorted: Vec<Vec<u32>>,
    /// Within a node, in order of feature and rank.
    pub nonzeros: Vec<NonZero>,
    /// If this is set, `nonzeros` holds only those that the current search has listed.
    shared_nonzeros: Option<SharedNonZeros<'a>>,
    /// For each row its weight, if rows have weights, and then its weighted values, as
    /// [`crate::stats::Quantization`] rounded them. It is empty where the entries say it all.
    pub quantized: Vec<f64>,
}

impl<'a> Workspace<'a> {
    /// The workspace of a whole tree over `rows`, which are in rising order.
    pub fn new(
        data: &'a Dataset,
        targets: Cow<'a, Targets>,
        rows: Vec<u32>,
        format: EntryFormat,
        presorted: Presorted,
        shares_nonzeros: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        let mut entries = rows;
        entries.iter_mut().for_each(|row| *row = format.entry(*row, &targets));
        let entry_of = lists::entries_by_row(&entries, format, data.n_rows)?;
        let sorted = presorted.into_lists(data, &entries, &entry_of, format, runtime)?;
        let cells = data.nonzeros.as_deref().unwrap_or_default();
        let (nonzeros, shared_nonzeros) = match data.sparse_index.as_ref().filter(|_| shares_nonzeros) {
            Some(index) => (
                Vec::new(),
                Some(SharedNonZeros { cells, index, entry_of: memory::filled(lists::ABSENT, data.n_rows)? }),
            ),
            None => (lists::renumbered_nonzeros(cells, |row| entry_of[row as usize])?, None),
        };
        let quantized_width = if format.has_weight() { 0 } else { targets.quantized_width() };
        Ok(Self {
            n_rows: data.n_rows,
            ranks: Cow::Borrowed(&data.ranks),
            targets,
            dataset_rows: None,
            format,
            entries,
            sorted,
            nonzeros,
            shared_nonzeros,
            quantized: memory::zeroed(data.n_rows * quantized_width)?,
        })
    }

    /// Gives the rows new weights, which are yet to be quantized.
    pub fn reweigh(&mut self, weights: Vec<f64>) -> Result<()> {
        self.targets.to_mut().weights = Some(weights);
        self.quantized = memory::zeroed(self.n_rows * self.targets.quantized_width())?;
        Ok(())
    }

    /// Whether the targets are classes whose weights are whole, so that they add and subtract exactly.
    pub fn has_whole_counts(&self) -> bool {
        self.quantized.is_empty()
    }

    pub fn shares_nonzeros(&self) -> bool {
        self.shared_nonzeros.is_some()
    }

    /// The span of the workspace's root.
    pub fn whole(&self) -> Span {
        Span { rows: 0..self.entries.len(), nonzeros: 0..self.nonzeros.len() }
    }

    #[inline(always)]
    pub fn entries_of(&self, span: &Span) -> &[u32] {
        &self.entries[span.rows.clone()]
    }

    pub fn rows(&self, span: &Span) -> impl ExactSizeIterator<Item = usize> + Clone + use<'_> {
        let format = self.format;
        self.entries_of(span).iter().map(move |&entry| format.row(entry))
    }

    /// Adds up `N` numbers of each of a node's rows.
    #[inline(always)]
    pub fn sum<const N: usize>(&self, span: &Span, of_row: impl Fn(usize) -> [f64; N]) -> [f64; N] {
        let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|at| a[at] + b[at]);
        let format = self.format;
        let of = |entry: u32| of_row(format.row(entry));
        // Adding within fours first keeps the running sum from holding everything up.
        let (fours, rest) = self.entries_of(span).as_chunks::<4>();
        let mut sums = [0.0; N];
        for &[a, b, c, d] in fours {
            sums = add(sums, add(add(of(a), of(b)), add(of(c), of(d))));
        }
        rest.iter().fold(sums, |sums, &entry| add(sums, of(entry)))
    }

    #[inline(always)]
    pub fn dataset_row(&self, row: usize) -> u32 {
        self.dataset_rows.as_ref().map_or(row as u32, |rows| rows[row])
    }

    /// A node's rows, by their numbers in the data set.
    pub fn dataset_rows(&self, span: &Span) -> Result<Vec<u32>> {
        memory::collected(self.rows(span).map(|row| self.dataset_row(row)))
    }

    /// Where one feature's non-zeros lie within a node's.
    fn nonzeros_of(&self, span: &Span, feature: u32) -> Range<usize> {
        let cells = &self.nonzeros[span.nonzeros.clone()];
        let first = cells.partition_point(|cell| cell.feature < feature);
        let len = cells[first..].iter().take_while(|cell| cell.feature == feature).count();
        span.nonzeros.start + first..span.nonzeros.start + first + len
    }

    /// A feature's ranks by row, valid for a node's rows. Sparse ranks are laid out in `buffer`.
    pub fn dense_ranks<'r>(&'r self, span: &Span, feature: u32, buffer: &'r mut Ranks) -> Result<&'r Ranks> {
        let own = &self.ranks[feature as usize];
        let (Ranks::Sparse { zero }, Ranks::U32(dense)) = (own, &mut *buffer) else { return Ok(own) };
        let dense = memory::at_least(dense, self.n_rows)?;
        self.rows(span).for_each(|row| dense[row] = *zero);
        let cells = match &self.shared_nonzeros {
            Some(shared) => shared.column(feature),
            None => &self.nonzeros[self.nonzeros_of(span, feature)],
        };
        for cell in cells {
            dense[self.format.row(cell.entry)] = cell.rank;
        }
        Ok(buffer)
    }
}
