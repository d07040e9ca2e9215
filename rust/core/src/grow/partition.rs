//! Rearranges a node's stretch of the workspace, so that each child has its own. Order within a child is kept.

use smallvec::{SmallVec, smallvec};

use super::split::{RankBranch, RankTest, RankedSplit};
use crate::data::{NonZero, Rank, Ranks, with_ranks};
use crate::plan::Plan;
use crate::simd::{Marks, SLACK, partition_by};
use crate::splitter::{RankThreshold, RowOrder};
use crate::tuning::PARALLEL_PARTITION_CELLS;
use crate::workspace::{FeatureSet, RankedEntries, Span, Workspace};
use crate::{Result, Runtime, memory};

pub type Spans = SmallVec<[Span; 2]>;

/// The buffers for dividing the nodes of one workspace.
pub struct Partitioner {
    /// The rows of the smaller child of a two-way split, while the lists are divided.
    marks: Marks,
    /// Each row's branch at a multiway split.
    branches: Vec<u32>,
    /// One for each thread.
    spares: Vec<Vec<u32>>,
    spare_nonzeros: Vec<NonZero>,
}

impl Partitioner {
    pub fn new(plan: &Plan, space: &Workspace) -> Result<Self> {
        Ok(Self {
            marks: Marks::new(space.format.row_mask)?,
            branches: Vec::new(),
            spares: vec![Vec::new(); plan.runtime.workers()],
            spare_nonzeros: Vec::new(),
        })
    }

    /// Puts the node's entries in order of branch. If the feature is sparse, `dense_ranks` are its ranks.
    pub fn divide_entries(
        &mut self,
        plan: &Plan,
        space: &mut Workspace,
        span: &Span,
        split: &RankedSplit,
        dense_ranks: &Ranks,
    ) -> Result<Spans> {
        let (runtime, format, node) = (plan.runtime, space.format, &split.split.node);
        let entries = &mut space.entries[span.rows.clone()];
        let ranks = match &space.ranks[node.feature as usize] {
            Ranks::Sparse { .. } => dense_ranks,
            ranks => ranks,
        };
        let spare = memory::at_least(&mut self.spares[0], entries.len())?;
        let stretch = |from: usize, to: usize| Span {
            rows: span.rows.start + from..span.rows.start + to,
            nonzeros: 0..0,
        };
        let n_left = match (&split.test, plan.row_orders[node.feature as usize]) {
            (&RankTest::Threshold(threshold), RowOrder::Presorted { list })
                if entries.len() > plan.unsorted_rows() =>
            {
                // Marks stay in the cache, where ranks would not.
                let sorted = RankedEntries { entries: &space.sorted[list][span.rows.clone()], ranks, format };
                let (marked, marked_right) = smaller_side(sorted, threshold);
                marked.iter().for_each(|part| self.marks.toggle(part));
                let n_left =
                    partition(runtime, entries, spare, |entry| self.marks.has(entry) == marked_right)?;
                marked.iter().for_each(|part| self.marks.toggle(part));
                n_left
            }
            (&RankTest::Threshold(threshold), _) => with_ranks!(ranks, ranks => {
                partition(runtime, entries, spare, |entry| threshold.goes_right(ranks[format.row(entry)].wide()))?
            }),
            (RankTest::Levels(levels), _) => {
                let table = branch_table(levels, entries.len())?;
                let branch = |entry| {
                    let rank = ranks.get(format.row(entry));
                    table.get(rank as usize).copied().unwrap_or_else(|| split.test.branch(rank))
                };
                if node.n_children > 2 {
                    let branches = memory::at_least(&mut self.branches, space.n_rows)?;
                    entries.iter().for_each(|&entry| branches[format.row(entry)] = branch(entry));
                    let starts = distribute(entries, spare, node.n_children as usize, |entry| {
                        branches[format.row(entry)]
                    });
                    return Ok(starts.windows(2).map(|pair| stretch(pair[0], pair[1])).collect());
                }
                partition(runtime, entries, spare, |entry| branch(entry) == 1)?
            }
        };
        Ok(smallvec![stretch(0, n_left), stretch(n_left, entries.len())])
    }

    /// Divides the sorted lists and the non-zeros as the entries have been, and completes the children's spans.
    pub fn divide_lists(
        &mut self,
        plan: &Plan,
        space: &mut Workspace,
        span: &Span,
        children: &mut Spans,
        constant: &FeatureSet,
    ) -> Result<()> {
        if space.sorted.is_empty() && span.nonzeros.is_empty() {
            return Ok(());
        }
        let marked_right = children[1].rows.len() < children[0].rows.len();
        let marked =
            if children.len() == 2 { children[usize::from(marked_right)].rows.clone() } else { 0..0 };
        self.marks.toggle(&space.entries[marked.clone()]);
        self.divide_sorted(plan, space, span, children, constant)?;
        if !span.nonzeros.is_empty() {
            let format = space.format;
            let cells = &mut space.nonzeros[span.nonzeros.clone()];
            let spare = memory::at_least(&mut self.spare_nonzeros, cells.len())?;
            let starts = match children.len() {
                2 => vec![
                    0,
                    partition_by(cells, spare, |cell| self.marks.has(cell.entry) == marked_right),
                    cells.len(),
                ],
                n_children => {
                    distribute(cells, spare, n_children, |cell| self.branches[format.row(cell.entry)])
                }
            };
            for (child, pair) in children.iter_mut().zip(starts.windows(2)) {
                child.nonzeros = span.nonzeros.start + pair[0]..span.nonzeros.start + pair[1];
            }
        }
        self.marks.toggle(&space.entries[marked]);
        Ok(())
    }

    fn divide_sorted(
        &mut self,
        plan: &Plan,
        space: &mut Workspace,
        span: &Span,
        children: &Spans,
        constant: &FeatureSet,
    ) -> Result<()> {
        let (len, format) = (span.rows.len(), space.format);
        let marked_right = children[1].rows.len() < children[0].rows.len();
        let divide = |lists: &mut [Vec<u32>], features: &[u32], spare: &mut Vec<u32>| {
            let spare = memory::at_least(spare, len + SLACK)?;
            let lists = lists
                .iter_mut()
                .zip(features)
                .filter(|(_, feature)| !constant.contains(**feature))
                .map(|(list, _)| list);
            if children.len() == 2 {
                self.marks.partition(plan.runtime.simd, lists, span.rows.clone(), spare, marked_right);
            } else {
                for list in lists {
                    distribute(&mut list[span.rows.clone()], spare, children.len(), |entry| {
                        self.branches[format.row(entry)]
                    });
                }
            }
            Ok(())
        };
        if self.spares.len() == 1 || len * plan.presorted.len() < PARALLEL_PARTITION_CELLS {
            return divide(&mut space.sorted, &plan.presorted, &mut self.spares[0]);
        }
        let share = plan.presorted.len().div_ceil(self.spares.len());
        let shares = space.sorted.chunks_mut(share).zip(plan.presorted.chunks(share)).zip(&mut self.spares);
        plan.runtime
            .for_each_if(true, shares.collect(), &|((lists, features), spare)| divide(lists, features, spare))
    }
}

/// The rows on the smaller side of a threshold, and whether that is the right one. The left side has two
/// parts where missing values go there.
fn smaller_side(sorted: RankedEntries<'_>, threshold: RankThreshold) -> ([&[u32]; 2], bool) {
    let n_low = sorted.entries.partition_point(|&entry| sorted.rank(entry) <= threshold.at);
    let (low, rest) = sorted.entries.split_at(n_low);
    let (right, missing) =
        rest.split_at(rest.partition_point(|&entry| threshold.goes_right(sorted.rank(entry))));
    if right.len() < low.len() + missing.len() { ([right, &[]], true) } else { ([low, missing], false) }
}

/// Each rank's branch, or nothing where so long a table would not pay for this many rows.
fn branch_table(levels: &[RankBranch], n_rows: usize) -> Result<Vec<u32>> {
    let Some(last) = levels.last().filter(|last| (last.rank as usize) < 16 * n_rows) else {
        return Ok(Vec::new());
    };
    let mut table = memory::zeroed(last.rank as usize + 1)?;
    levels.iter().for_each(|level| table[level.rank as usize] = level.branch);
    Ok(table)
}

/// [`partition_by`], with a piece of a large node for each thread.
#[inline(always)]
fn partition(
    runtime: &Runtime,
    entries: &mut [u32],
    spare: &mut [u32],
    goes_right: impl Fn(u32) -> bool + Sync + Copy,
) -> Result<usize> {
    let of_piece =
        |entries: &mut [u32], spare: &mut [u32]| runtime.simd.partition_by(entries, spare, goes_right);
    if entries.len() < PARALLEL_PARTITION_CELLS / 4 || runtime.workers() == 1 {
        return Ok(of_piece(entries, spare));
    }
    partition_in_parallel(runtime, entries, spare, &of_piece)
}

type PartitionPiece<'a> = &'a (dyn Fn(&mut [u32], &mut [u32]) -> usize + Sync);

fn partition_in_parallel(
    runtime: &Runtime,
    entries: &mut [u32],
    spare: &mut [u32],
    of_piece: PartitionPiece,
) -> Result<usize> {
    let len = entries.len();
    let share = len.div_ceil(runtime.workers());
    let pieces = entries.chunks_mut(share).zip(spare.chunks_mut(share)).collect();
    let left_sizes = runtime.map(pieces, |_: &mut (), (entries, spare)| Ok(of_piece(entries, spare)))?;
    let (mut n_left, mut n_right) = (0, 0);
    for (first, own_left) in (0..).step_by(share).zip(left_sizes) {
        let rights = &entries[first + own_left..len.min(first + share)];
        spare[n_right..][..rights.len()].copy_from_slice(rights);
        n_right += rights.len();
        entries.copy_within(first..first + own_left, n_left);
        n_left += own_left;
    }
    entries[n_left..].copy_from_slice(&spare[..n_right]);
    Ok(n_left)
}

/// Sorts items by branch, stably, and returns where each branch starts and the last one ends.
fn distribute<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    n_branches: usize,
    branch: impl Fn(T) -> u32,
) -> Vec<usize> {
    // Place `b + 1` holds the start of branch `b`, and moves to its end as its items are written.
    let mut starts = vec![0; n_branches + 2];
    items.iter().for_each(|&item| starts[branch(item) as usize + 2] += 1);
    (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    for &item in items.iter() {
        let next = &mut starts[branch(item) as usize + 1];
        spare[*next] = item;
        *next += 1;
    }
    items.copy_from_slice(&spare[..items.len()]);
    starts.pop();
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_divided_as_a_stable_sort_divides_them() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (len, n_branches) in [(1, 2), (40, 2), (999, 2), (5, 7), (300, 7)] {
            let items: Vec<u32> = (0..len).map(|_| rng.u32(..)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item % n_branches);
            let (mut got, spare) = (items.clone(), &mut vec![0; len]);
            let starts = distribute(&mut got, spare, n_branches as usize, |item| item % n_branches);
            assert_eq!(got, expected);
            assert!(
                (0..=n_branches).all(|branch| starts[branch as usize]
                    == got.partition_point(|item| item % n_branches < branch))
            );
            if n_branches == 2 {
                let (mut got, runtime) = (items, Runtime::new(3, None));
                let n_left = runtime
                    .run(usize::MAX, || partition(&runtime, &mut got, spare, |item| item % 2 == 1))
                    .unwrap();
                assert_eq!((n_left, got), (starts[1], expected));
            }
        }
    }
}
