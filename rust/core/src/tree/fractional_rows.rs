//! Divides weighted rows among branches, where some go down every branch in part.

use std::rc::Rc;

use super::SPREAD;
use crate::{Result, memory};

/// A smaller share or weight counts as none.
const NEGLIGIBLE: f64 = 1e-6;

/// A row with the weight that it has at some node.
#[derive(Clone, Copy)]
pub struct WeightedRow {
    pub row: u32,
    pub weight: f64,
}

/// The rows of one branch. Those that are spread over all branches are listed once for all of them, so
/// memory does not grow with the branches.
pub struct BranchRows {
    known: Vec<WeightedRow>,
    spread: Rc<Vec<WeightedRow>>,
    /// This branch's share of each spread row.
    share: f64,
}

/// `branch_of(row)` is a branch or [`SPREAD`]. A row with any other answer is dropped.
pub fn divide_rows(
    rows: impl Iterator<Item = WeightedRow>,
    n_branches: usize,
    branch_of: impl Fn(usize) -> i32,
) -> Result<Vec<BranchRows>> {
    let mut branches = memory::collected((0..n_branches).map(|_| Vec::new()))?;
    let mut spread = Vec::new();
    for row in rows {
        match branch_of(row.row as usize) {
            SPREAD => memory::push(&mut spread, row)?,
            ..0 => {}
            branch => memory::push(&mut branches[branch as usize], row)?,
        }
    }
    let weight = |rows: &Vec<WeightedRow>| rows.iter().map(|row| row.weight).sum::<f64>();
    let known_weight: f64 = if spread.is_empty() { 0.0 } else { branches.iter().map(weight).sum() };
    let spread = Rc::new(spread);
    memory::collected(branches.into_iter().map(|known| {
        let share =
            if known_weight < NEGLIGIBLE { 1.0 / n_branches as f64 } else { weight(&known) / known_weight };
        BranchRows { known, spread: Rc::clone(&spread), share }
    }))
}

impl BranchRows {
    /// Rows that are all known.
    pub fn whole(rows: Vec<WeightedRow>) -> Self {
        Self { known: rows, spread: Rc::default(), share: 0.0 }
    }

    /// Whether any row of the parent went down several branches.
    pub fn has_spread_rows(&self) -> bool {
        !self.spread.is_empty()
    }

    fn shares(&self) -> impl ExactSizeIterator<Item = WeightedRow> {
        let spread = if self.share > NEGLIGIBLE { &self.spread[..] } else { &[] };
        spread.iter().map(|row| WeightedRow { weight: row.weight * self.share, ..*row })
    }

    pub fn len(&self) -> usize {
        self.known.len() + self.shares().len()
    }

    /// The known rows, and then the others.
    pub fn into_rows(mut self) -> Result<Vec<WeightedRow>> {
        let mut rows = std::mem::take(&mut self.known);
        rows.try_reserve(self.shares().len())?;
        rows.extend(self.shares());
        Ok(rows)
    }

    /// The rows in rising order, as the parent's were.
    pub fn in_rising_order(&self) -> Result<Vec<WeightedRow>> {
        let mut rows = memory::reserved(self.len())?;
        let mut known = self.known.iter().copied().peekable();
        for share in self.shares() {
            rows.extend(std::iter::from_fn(|| known.next_if(|row| row.row < share.row)));
            rows.push(share);
        }
        rows.extend(known);
        Ok(rows)
    }
}
