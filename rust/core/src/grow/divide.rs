//! Hands a node's rows to its children.

use smallvec::{SmallVec, smallvec};

use super::rule::{Routing, Rule};
use crate::data::{NonZero, Rank, Ranks, with_ranks};
use crate::simd::{Marks, SLACK, partition_by};
use crate::split::{Features, Plan, Span, Workspace};
use crate::tuning::PARALLEL_PARTITION_CELLS;
use crate::{Result, Runtime, memory};

pub type Spans = SmallVec<[Span; 2]>;

/// The buffers for dividing the nodes of one workspace.
pub struct Divider {
    marks: Marks,
    /// One for each thread.
    spares: Vec<Vec<u32>>,
    spare_nonzeros: Vec<NonZero>,
    /// Each row's branch or new number.
    by_row: Vec<u32>,
}

impl Divider {
    pub fn new(plan: &Plan, space: &Workspace) -> Result<Self> {
        let spares = vec![Vec::new(); plan.runtime.workers()];
        Ok(Self {
            marks: Marks::new(space.packing.row_mask)?,
            spares,
            spare_nonzeros: Vec::new(),
            by_row: Vec::new(),
        })
    }

    /// Puts the node's entries in order of branch. [`Self::lists`] does the same for the other lists.
    pub fn entries(
        &mut self,
        runtime: &Runtime,
        space: &mut Workspace,
        span: &Span,
        rule: &Rule,
        sparse_ranks: &Ranks,
    ) -> Result<Spans> {
        let (packing, entries) = (space.packing, &mut space.entries[span.rows.clone()]);
        let ranks = match &space.ranks[rule.split.node.feature as usize] {
            Ranks::Sparse { .. } => sparse_ranks,
            ranks => ranks,
        };
        let spare = memory::at_least(&mut self.spares[0], entries.len())?;
        let stretch = |from: usize, to: usize| Span {
            rows: span.rows.start + from..span.rows.start + to,
            nonzeros: 0..0,
        };
        let n_left = match (&rule.routing, rule.split.node.n_children as usize) {
            (&Routing::Threshold { at, keep_left }, _) => {
                with_ranks!(ranks, ranks => partition(runtime, entries, spare, |entry| {
                    let rank = ranks[packing.row(entry)].wide();
                    (rank > at) & (rank != keep_left)
                }))?
            }
            (Routing::Levels(branches), n_children) => {
                let mut table: Vec<u32> = Vec::new();
                if let Some(&(last, _)) =
                    branches.last().filter(|last| (last.0 as usize) < 16 * entries.len())
                {
                    table = memory::zeroed(last as usize + 1)?;
                    branches.iter().for_each(|&(rank, branch)| table[rank as usize] = branch);
                }
                let branch = |entry| {
                    let rank = ranks.get(packing.row(entry));
                    table.get(rank as usize).copied().unwrap_or_else(|| rule.routing.branch(rank))
                };
                if n_children > 2 {
                    let by_row = memory::at_least(&mut self.by_row, space.n_rows)?;
                    entries.iter().for_each(|&entry| by_row[packing.row(entry)] = branch(entry));
                    let ends = distribute(entries, spare, n_children, |entry| by_row[packing.row(entry)]);
                    return Ok(ends.windows(2).map(|pair| stretch(pair[0], pair[1])).collect());
                }
                partition(runtime, entries, spare, |entry| branch(entry) == 1)?
            }
        };
        Ok(smallvec![stretch(0, n_left), stretch(n_left, entries.len())])
    }

    /// Divides the sorted lists and the non-zeros as the entries have been.
    pub fn lists(
        &mut self,
        plan: &Plan,
        space: &mut Workspace,
        span: &Span,
        children: &mut Spans,
        constant: &Features,
    ) -> Result<()> {
        let (len, packing, simd) = (span.rows.len(), space.packing, plan.runtime.simd);
        if space.sorted.is_empty() && span.nonzeros.is_empty() {
            return Ok(());
        }
        let n_children = children.len();
        let marked_right = children[1].rows.len() < children[0].rows.len();
        let marked = &space.entries
            [if n_children == 2 { children[usize::from(marked_right)].rows.clone() } else { 0..0 }];
        self.marks.toggle(marked);
        let (marks, by_row) = (&self.marks, &self.by_row);
        let divide = |lists: &mut [Vec<u32>], features: &[u32], spare: &mut Vec<u32>| {
            let spare = memory::at_least(spare, len + SLACK)?;
            let lists = lists
                .iter_mut()
                .zip(features)
                .filter(|(_, feature)| !constant.has(**feature))
                .map(|(list, _)| list);
            match n_children {
                2 => marks.partition(simd, lists, span.rows.clone(), spare, marked_right),
                _ => lists.for_each(|list| {
                    drop(distribute(&mut list[span.rows.clone()], spare, n_children, |entry| {
                        by_row[packing.row(entry)]
                    }))
                }),
            }
            Ok(())
        };
        if self.spares.len() > 1 && len * plan.presorted.len() >= PARALLEL_PARTITION_CELLS {
            let share = plan.presorted.len().div_ceil(self.spares.len());
            let shares =
                space.sorted.chunks_mut(share).zip(plan.presorted.chunks(share)).zip(&mut self.spares);
            plan.runtime.map(shares.collect(), |_: &mut (), ((lists, features), spare)| {
                divide(lists, features, spare)
            })?;
        } else {
            divide(&mut space.sorted, &plan.presorted, &mut self.spares[0])?;
        }
        if !span.nonzeros.is_empty() {
            let cells = &mut space.nonzeros[span.nonzeros.clone()];
            let spare = memory::at_least(&mut self.spare_nonzeros, cells.len())?;
            let ends = match n_children {
                2 => vec![
                    0,
                    partition_by(cells, spare, |cell| marks.has(cell.entry) == marked_right),
                    cells.len(),
                ],
                _ => distribute(cells, spare, n_children, |cell| by_row[packing.row(cell.entry)]),
            };
            for (child, pair) in children.iter_mut().zip(ends.windows(2)) {
                child.nonzeros = span.nonzeros.start + pair[0]..span.nonzeros.start + pair[1];
            }
        }
        self.marks.toggle(marked);
        Ok(())
    }
}

/// [`partition_by`], with a piece of a large node for each thread.
#[inline(always)]
fn partition(
    runtime: &Runtime,
    entries: &mut [u32],
    spare: &mut [u32],
    goes_right: impl Fn(u32) -> bool + Sync + Copy,
) -> Result<usize> {
    if entries.len() < PARALLEL_PARTITION_CELLS / 4 || runtime.workers() == 1 {
        return Ok(runtime.simd.partition_by(entries, spare, goes_right));
    }
    let (len, share) = (entries.len(), entries.len().div_ceil(runtime.workers()));
    let pieces = entries.chunks_mut(share).zip(spare.chunks_mut(share)).collect();
    let each = |_: &mut (), (entries, spare)| Ok(runtime.simd.partition_by(entries, spare, goes_right));
    let (mut left, mut right) = (0, 0);
    for (first, n_left) in (0..).step_by(share).zip(runtime.map(pieces, each)?) {
        let rights = &entries[first + n_left..len.min(first + share)];
        spare[right..][..rights.len()].copy_from_slice(rights);
        right += rights.len();
        entries.copy_within(first..first + n_left, left);
        left += n_left;
    }
    entries[left..].copy_from_slice(&spare[..right]);
    Ok(left)
}

/// Sorts items by branch, stably, and returns where each branch starts and the last one ends.
fn distribute<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    n_branches: usize,
    branch: impl Fn(T) -> u32,
) -> Vec<usize> {
    let mut ends = vec![0; n_branches + 2];
    items.iter().for_each(|&item| ends[branch(item) as usize + 2] += 1);
    (2..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
    for &item in items.iter() {
        let next = &mut ends[branch(item) as usize + 1];
        spare[*next] = item;
        *next += 1;
    }
    items.copy_from_slice(&spare[..items.len()]);
    ends.pop();
    ends
}
