//! Puts a node's rows in the order of one feature, in whichever way is cheapest.

use super::{FeatureTask, NodeContext, Outcome};
use crate::data::radix::{self, Sorter};
use crate::data::{Rank, Ranks, with_ranks};
use crate::histogram::{Bins, Groups, RankCounter, RowGrouper, SparseGrouper};
use crate::workspace::RankedEntries;
use crate::{Result, memory};

/// How a feature's rows are put in order, throughout one tree.
#[derive(Clone, Copy, PartialEq)]
pub enum RowOrder {
    /// By a histogram, in which it has the bins from this one on.
    Histogram {
        first_bin: usize,
    },
    /// By a histogram of its own, which has too many bins for a node to keep.
    CountedInNode,
    /// By this one of the workspace's sorted lists.
    Presorted {
        list: usize,
    },
    SortedInNode,
    /// By its non-zeros, which are kept sorted.
    Sparse,
    /// Not at all: random cuts read it at this place of the data set's row-major ranks.
    RowMajor {
        place: usize,
    },
}

/// A node's rows in the order of one feature.
pub enum OrderedRows<'a> {
    /// One bin for each rank. Most are filled, and none holds missing values.
    Bins(Bins<'a>),
    Groups(&'a Groups<'a>),
    Sorted(RankedEntries<'a>),
}

#[derive(Default)]
pub struct RowOrderBuffers {
    ordering: OrderingBuffers,
    grouper: RowGrouper,
}

#[derive(Default)]
struct OrderingBuffers {
    counter: RankCounter,
    sparse: SparseGrouper,
    dense_ranks: Ranks,
    sorter: Sorter,
    sorted: Vec<u32>,
}

impl RowOrderBuffers {
    #[inline(always)]
    pub fn with_rows(
        &mut self,
        node: &NodeContext,
        task: &FeatureTask,
        visit: impl FnOnce(OrderedRows) -> Result<Outcome>,
    ) -> Result<Outcome> {
        self.ordering.with_rows(node, task, true, visit)
    }

    /// Calls `visit` with the rows as groups, if there are several.
    pub fn with_groups(
        &mut self,
        node: &NodeContext,
        task: &FeatureTask,
        visit: &mut dyn FnMut(&Groups) -> Result<Outcome>,
    ) -> Result<Outcome> {
        self.ordering.with_rows(node, task, false, |rows| {
            let groups = match rows {
                OrderedRows::Groups(groups) => *groups,
                OrderedRows::Sorted(sorted) => self.grouper.groups(sorted)?,
                OrderedRows::Bins(_) => unreachable!("bins were not asked for"),
            };
            if groups.len() < 2 { Ok(Outcome::Constant) } else { visit(&groups) }
        })
    }
}

impl OrderingBuffers {
    #[inline(always)]
    fn with_rows(
        &mut self,
        node: &NodeContext,
        task: &FeatureTask,
        takes_bins: bool,
        visit: impl FnOnce(OrderedRows) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let (space, entries, feature) = (node.space, node.entries(), task.feature as usize);
        let (column, has_bins) = (&node.plan.data.columns[feature], node.plan.has_bins());
        let ranks = match &space.ranks[feature] {
            Ranks::Sparse { zero } if has_bins => {
                let nonzeros = &space.nonzeros[task.nonzeros.clone()];
                return visit(OrderedRows::Groups(&self.sparse.groups(
                    node.reader,
                    node.stats,
                    nonzeros,
                    *zero,
                )?));
            }
            Ranks::Sparse { .. } => space.dense_ranks(node.span, task.feature, &mut self.dense_ranks)?,
            ranks => ranks,
        };
        let rows = RankedEntries { entries, ranks, format: space.format };
        let bins_are_cheap =
            || column.n_ranks.min(entries.len()) * node.reader.layout().width <= 32 * entries.len();
        let sorted = match (node.plan.row_orders[feature], node.histogram) {
            (RowOrder::Histogram { first_bin }, Some(histogram)) => {
                let bins = histogram.bins(first_bin..first_bin + column.n_ranks);
                let are_mostly_filled = bins.layout.width <= 4 && entries.len() >= column.n_ranks;
                if takes_bins && are_mostly_filled && column.missing.is_none() {
                    return visit(OrderedRows::Bins(bins));
                }
                return visit(OrderedRows::Groups(&self.counter.filled(bins, column.n_ranks)?));
            }
            (RowOrder::Histogram { .. }, None) | (RowOrder::CountedInNode, _)
                if has_bins && bins_are_cheap() =>
            {
                return self.counter.with_groups(&node.reader, rows, column.n_ranks, |groups| {
                    visit(OrderedRows::Groups(groups))
                });
            }
            (RowOrder::Presorted { list }, _) if entries.len() > node.plan.unsorted_rows() => {
                &space.sorted[list][node.span.rows.clone()]
            }
            _ => sort(rows, &mut self.sorter, &mut self.sorted)?,
        };
        visit(OrderedRows::Sorted(rows.with_entries(sorted)))
    }
}

fn sort<'a>(rows: RankedEntries, sorter: &mut Sorter, buffer: &'a mut Vec<u32>) -> Result<&'a [u32]> {
    let items = with_ranks!(rows.ranks, ranks => {
        sorter.sort(rows.entries.iter().map(|&entry| radix::pack(ranks[rows.format.row(entry)].wide(), entry)))?
    });
    let sorted = memory::at_least(buffer, rows.entries.len())?;
    sorted.iter_mut().zip(items).for_each(|(entry, item)| *entry = radix::payload(*item));
    Ok(sorted)
}
