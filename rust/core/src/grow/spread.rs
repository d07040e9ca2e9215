//! The children of a split under [`MissingRule::Spread`], where some rows have no value.

use super::split::RankedSplit;
use crate::plan::Plan;
use crate::splitter::MissingRule;
use crate::tree::{BranchRows, SPREAD, WeightedRow, divide_rows};
use crate::workspace::{FeatureSet, RankedEntries, Span, Workspace};
use crate::{Result, memory};

/// One child's rows, within its parent's span.
pub struct SpreadRows {
    parent_span: Span,
    rows: BranchRows,
}

/// Each branch's rows, or nothing unless the node has rows to spread.
pub fn spread_rows(
    plan: &Plan,
    space: &Workspace,
    span: &Span,
    split: &RankedSplit,
    rows: RankedEntries,
) -> Result<Vec<SpreadRows>> {
    let missing = spread_rank(plan, split);
    if missing.is_none() || rows.entries.iter().all(|&entry| Some(rows.rank(entry)) != missing) {
        return Ok(Vec::new());
    }
    branch_rows(plan, space, span, split, rows)
}

/// The rank of the values that go down every branch.
fn spread_rank(plan: &Plan, split: &RankedSplit) -> Option<u32> {
    plan.data.columns[split.split.node.feature as usize]
        .missing
        .filter(|_| plan.missing == MissingRule::Spread)
}

/// Each branch's rows, which leaves the workspace as it is.
pub fn branch_rows(
    plan: &Plan,
    space: &Workspace,
    span: &Span,
    split: &RankedSplit,
    rows: RankedEntries,
) -> Result<Vec<SpreadRows>> {
    let (node, missing) = (&split.split.node, spread_rank(plan, split));
    let weighted =
        space.rows(span).map(|row| WeightedRow { row: row as u32, weight: space.targets.weight(row) });
    let branches = divide_rows(weighted, node.n_children as usize, |row| {
        let rank = rows.ranks.get(row);
        if Some(rank) == missing { SPREAD } else { split.test.branch(rank) as i32 }
    })?;
    memory::collected(branches.into_iter().map(|rows| SpreadRows { parent_span: span.clone(), rows }))
}

impl SpreadRows {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Copies the rows in rising order, and gives them their weights in this branch.
    fn copy<'a>(&self, copy_rows: impl FnOnce(&[u32]) -> Result<Workspace<'a>>) -> Result<Workspace<'a>> {
        let weighted = self.rows.in_rising_order()?;
        let mut child = copy_rows(&memory::collected(weighted.iter().map(|one| one.row))?)?;
        child.reweigh(memory::collected(weighted.iter().map(|one| one.weight))?)?;
        Ok(child)
    }

    /// The child's targets and weights, without its features.
    pub fn targets<'a>(&self, parent: &Workspace<'a>) -> Result<Workspace<'a>> {
        self.copy(|rows| parent.copy_targets(rows))
    }

    /// The workspace in which the child grows.
    pub fn workspace<'a>(
        &self,
        plan: &Plan,
        parent: &Workspace<'a>,
        constant: &FeatureSet,
        scratch: &mut Vec<u32>,
    ) -> Result<Workspace<'a>> {
        self.copy(|rows| parent.copy_rows(&self.parent_span, rows, &plan.presorted, constant, scratch))
    }
}
