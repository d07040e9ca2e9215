//! C4.5's division of a node in which the split's feature has missing values.

use super::rule::Rule;
use crate::data::Ranks;
use crate::params::C45_EPSILON;
use crate::split::{Features, Plan, Span, Workspace};
use crate::{Result, memory};

/// Every branch takes a share of each row whose value is missing. Those rows are listed once, and a
/// branch's own copy is made only when it is needed, so memory does not grow with the branches.
pub struct Spread {
    span: Span,
    known: Vec<Vec<u32>>,
    shares: Vec<f64>,
    missing: Vec<u32>,
}

impl Spread {
    /// `None` unless the node has rows to spread.
    pub fn new(
        plan: &Plan,
        space: &Workspace,
        span: &Span,
        rule: &Rule,
        ranks: &Ranks,
    ) -> Result<Option<Self>> {
        let column = &plan.data.columns[rule.split.node.feature as usize];
        let Some(missing_rank) = column.missing.filter(|_| plan.params.is_c45()) else { return Ok(None) };
        if space.rows(span).all(|row| ranks.get(row) != missing_rank) {
            return Ok(None);
        }
        let n_branches = rule.split.node.n_children as usize;
        let mut known = memory::collected((0..n_branches).map(|_| Vec::new()))?;
        let mut shares: Vec<f64> = memory::zeroed(n_branches)?;
        let mut missing = Vec::new();
        for row in space.rows(span) {
            if ranks.get(row) == missing_rank {
                memory::push(&mut missing, row as u32)?;
            } else {
                let branch = rule.routing.branch(ranks.get(row)) as usize;
                memory::push(&mut known[branch], row as u32)?;
                shares[branch] += space.sample.weight(row);
            }
        }
        let known_weight: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= known_weight);
        Ok(Some(Self { span: span.clone(), known, shares, missing }))
    }

    fn missing_in(&self, branch: usize) -> &[u32] {
        if self.shares[branch] > C45_EPSILON { &self.missing } else { &[] }
    }

    /// Each branch's stretch of its own workspace.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let n_rows = |branch: usize| self.known[branch].len() + self.missing_in(branch).len();
        (0..self.known.len()).map(move |branch| Span { rows: 0..n_rows(branch), nonzeros: 0..0 })
    }

    /// A branch's rows in rising order, and their weights.
    fn rows(&self, parent: &Workspace, branch: usize) -> Result<(Vec<u32>, Vec<f64>)> {
        let mut known = self.known[branch].iter().copied().peekable();
        let mut missing = self.missing_in(branch).iter().copied().peekable();
        let n_rows = known.len() + missing.len();
        let (mut rows, mut weights) = (memory::reserved(n_rows)?, memory::reserved(n_rows)?);
        loop {
            let earlier = known.next_if(|row| missing.peek().is_none_or(|other| row < other));
            let share = if earlier.is_some() { 1.0 } else { self.shares[branch] };
            let Some(row) = earlier.or_else(|| missing.next()) else { return Ok((rows, weights)) };
            rows.push(row);
            weights.push(parent.sample.weight(row as usize) * share);
        }
    }

    /// A branch's targets and weights, without its features.
    pub fn targets<'a>(&self, parent: &Workspace<'a>, branch: usize) -> Result<Workspace<'a>> {
        let (rows, weights) = self.rows(parent, branch)?;
        let mut child = parent.targets_of(&rows)?;
        child.reweigh(weights)?;
        Ok(child)
    }

    /// The workspace in which a branch grows. `by_row` is scratch.
    pub fn workspace<'a>(
        &self,
        plan: &Plan,
        parent: &Workspace<'a>,
        branch: usize,
        constant: &Features,
        by_row: &mut Vec<u32>,
    ) -> Result<Workspace<'a>> {
        let (rows, weights) = self.rows(parent, branch)?;
        let mut child =
            parent.subset(plan, &self.span, &rows, memory::at_least(by_row, parent.n_rows)?, constant)?;
        child.reweigh(weights)?;
        Ok(child)
    }
}
