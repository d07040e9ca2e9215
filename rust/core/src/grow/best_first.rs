//! Growth that always makes the split that gains most, up to a number of leaves.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::children::Children;
use super::grower::{Decision, Grower};
use super::partition::Partitioner;
use crate::Result;
use crate::scan::TIE;
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// The bits of a gain that is not negative, which sort as it does.
    gain: u64,
    id: Reverse<usize>,
}

/// The leaves that wait to be split.
#[derive(Default)]
struct Frontier(BTreeMap<Priority, Decision>);

impl Frontier {
    fn push(&mut self, decision: Decision) {
        self.0.insert(
            Priority { gain: decision.winner.gain.max(0.0).to_bits(), id: Reverse(decision.node.id) },
            decision,
        );
    }

    /// Of the leaves whose gain is tied with the highest, the oldest.
    fn pop(&mut self) -> Option<Decision> {
        let oldest_up_to =
            |gain: u64| self.0.range(..=Priority { gain, id: Reverse(0) }).next_back().map(|(key, _)| *key);
        let highest = oldest_up_to(u64::MAX)?;
        let least_tied = (f64::from_bits(highest.gain) * (1.0 - TIE)).to_bits();
        let oldest_of_each_gain =
            std::iter::successors(Some(highest), |key| oldest_up_to(key.gain.checked_sub(1)?));
        let oldest = oldest_of_each_gain.take_while(|key| key.gain >= least_tied).max_by_key(|key| key.id)?;
        self.0.remove(&oldest)
    }
}

impl<'a> Grower<'a> {
    /// Returns [`Self::listed_rows`].
    pub fn grow_best_first(
        &mut self,
        mut space: Workspace<'a>,
        mut children: Children,
        max_leaves: usize,
    ) -> Result<Vec<u32>> {
        let mut partitioner = Partitioner::new(self.plan, &space)?;
        let mut frontier = Frontier::default();
        let mut decisions = Vec::new();
        while self.arrays.nodes.len().div_ceil(2) < max_leaves {
            self.decide(&mut space, &mut children.open, &mut decisions)?;
            decisions.drain(..).for_each(|decision| frontier.push(decision));
            let Some(decision) = frontier.pop() else { break };
            self.split(&mut space, &mut partitioner, decision, &mut children)?;
        }
        self.listed_rows(&space)
    }
}
