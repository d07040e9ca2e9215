//! A winning candidate, in terms of values for the tree and of ranks for dividing the rows.

use crate::data::{Column, Rank, with_ranks};
use crate::plan::Plan;
use crate::scan::{Candidate, CutPosition, LevelWeight, SplitKind, TIE};
use crate::splitter::{MissingRule, RankThreshold, Splitter, split_information};
use crate::tree::{Level, Node, SPREAD, STAY};
use crate::workspace::RankedEntries;
use crate::{Result, memory};

/// A multiway node with more empty branches than this gives them one leaf to share.
const MAX_EMPTY_BRANCHES: usize = 64;

/// A split as a tree holds it.
#[derive(Clone)]
pub struct Split {
    /// The node with its test and gain. Its children are not set.
    pub node: Node,
    /// The branches of a categorical feature's levels.
    pub levels: Vec<Level>,
    /// The entropy of the branches' weights. Only [`super::list_splits`] sets it.
    pub information: f64,
    /// How many splits the feature has at the node. Only stopping rules are told.
    pub n_candidates: f64,
}

#[derive(Clone, Copy)]
pub struct RankBranch {
    pub rank: u32,
    pub branch: u32,
}

/// The twin of [`crate::tree::TreeArrays::branch`] for a training row's rank.
pub enum RankTest {
    Threshold(RankThreshold),
    /// The branch of each rank that occurs, in order of rank.
    Levels(Vec<RankBranch>),
}

impl RankTest {
    /// A level that does not occur at the node gets any branch.
    pub fn branch(&self, rank: u32) -> u32 {
        match self {
            Self::Threshold(threshold) => threshold.goes_right(rank).into(),
            Self::Levels(levels) => {
                levels.binary_search_by_key(&rank, |level| level.rank).map_or(0, |place| levels[place].branch)
            }
        }
    }
}

pub struct RankedSplit {
    pub split: Split,
    pub test: RankTest,
}

/// What turns the ranks of one feature into a node's test.
#[derive(Clone, Copy)]
pub struct SplitBuilder<'a> {
    pub column: &'a Column,
    pub splitter: &'a dyn Splitter,
    pub missing: MissingRule,
}

impl RankedSplit {
    /// `rows` are those of the leaf, with the ranks of the candidate's feature.
    pub fn of_rows(plan: &Plan, leaf: &Node, candidate: &Candidate, rows: RankedEntries) -> Self {
        let column = &plan.data.columns[candidate.pass.feature as usize];
        let mut position = candidate.cut.position;
        if let SplitKind::Drawn { .. } = candidate.pass.kind {
            position = nearest_ranks(rows, position.at);
        }
        SplitBuilder { column, splitter: &*plan.splitter, missing: plan.missing }
            .split(leaf, candidate, position)
    }

    /// The split alone, with its true gain even if that is negative.
    pub fn into_listed(self, candidate: &Candidate) -> Split {
        let mut split = self.split;
        split.node.gain = candidate.gain / split.node.weight;
        split.information = split_information(candidate, split.node.weight);
        split
    }
}

/// The ranks that occur next to a cut after the rank `at`.
fn nearest_ranks(rows: RankedEntries, at: u32) -> CutPosition {
    let nearer = |nearest: CutPosition, rank: u32| {
        let is_right = u32::from(rank > at).wrapping_neg();
        CutPosition { at: nearest.at.max(rank & !is_right), next: nearest.next.min(rank | !is_right) }
    };
    let farthest = CutPosition { at: 0, next: u32::MAX };
    with_ranks!(rows.ranks, ranks => rows.entries.iter().map(|&entry| ranks[rows.format.row(entry)].wide()).fold(farthest, nearer))
}

impl SplitBuilder<'_> {
    /// For a threshold, both ranks of `position` occur at the node.
    #[inline(always)]
    pub fn split(self, leaf: &Node, candidate: &Candidate, position: CutPosition) -> RankedSplit {
        let [left, right] = candidate.weights();
        let heavier_branch = i32::from(right >= left * (1.0 - TIE));
        let mut node = Node {
            feature: candidate.pass.feature as i32,
            gain: candidate.uncharged_gain().max(0.0) / leaf.weight,
            threshold: f64::NAN,
            n_children: 2,
            missing: if self.missing == MissingRule::Spread { SPREAD } else { heavier_branch },
            ..*leaf
        };
        let test = match &candidate.pass.kind {
            SplitKind::Threshold { missing_left } => self.set_threshold(&mut node, position, *missing_left),
            SplitKind::Drawn { missing_left, value } => {
                let test = self.set_threshold(&mut node, position, *missing_left);
                if (node.below..node.above).contains(value) {
                    node.threshold = *value;
                }
                test
            }
            SplitKind::Multiway(present) => self.set_multiway(&mut node, present),
            SplitKind::Listed(left) => {
                let with_branch =
                    |rank| RankBranch { rank, branch: left.binary_search(&rank).is_err().into() };
                RankTest::Levels((0..self.column.n_ranks as u32).map(with_branch).collect())
            }
            _ => RankTest::Levels(
                candidate
                    .level_sides()
                    .into_iter()
                    .map(|(rank, right)| RankBranch { rank, branch: right.into() })
                    .collect(),
            ),
        };
        let levels = if let RankTest::Levels(branches) = &test {
            self.list_levels(&mut node, branches)
        } else {
            Vec::new()
        };
        if matches!(candidate.pass.kind, SplitKind::Prefix(_) | SplitKind::Mask(_) | SplitKind::OneLevel(_)) {
            node.unlisted = node.missing;
        }
        RankedSplit { split: Split { node, levels, information: f64::NAN, n_candidates: f64::NAN }, test }
    }

    #[inline(always)]
    fn set_threshold(self, node: &mut Node, position: CutPosition, missing_left: Option<bool>) -> RankTest {
        if let Some(left) = missing_left {
            node.missing = i32::from(!left);
        }
        if Some(position.next) == self.column.missing {
            node.threshold = f64::INFINITY;
            node.below = self.column.range(position.at)[1];
        } else {
            let values = self.splitter.threshold(self.column, position);
            node.threshold = values.threshold;
            node.below = values.below;
            node.above = values.above;
        }
        let also_left = self.column.missing.filter(|_| missing_left == Some(true)).unwrap_or(position.at);
        RankTest::Threshold(RankThreshold { at: position.at, also_left })
    }

    fn set_multiway(self, node: &mut Node, present: &[LevelWeight]) -> RankTest {
        let n_ranks = match self.missing {
            MissingRule::Learned => {
                node.missing = STAY;
                self.column.n_ranks
            }
            MissingRule::Spread => self.column.n_values(),
        };
        if n_ranks - present.len() <= MAX_EMPTY_BRANCHES {
            node.n_children = n_ranks as u32;
            return RankTest::Levels(
                (0..n_ranks as u32).map(|rank| RankBranch { rank, branch: rank }).collect(),
            );
        }
        node.unlisted = present.len() as i32;
        node.n_children = present.len() as u32 + 1;
        RankTest::Levels(
            present.iter().zip(0..).map(|(level, branch)| RankBranch { rank: level.rank, branch }).collect(),
        )
    }

    /// The branches by code. That of the missing rank goes into the node.
    fn list_levels(self, node: &mut Node, branches: &[RankBranch]) -> Vec<Level> {
        let mut levels = Vec::with_capacity(branches.len());
        for &RankBranch { rank, branch } in branches {
            if Some(rank) == self.column.missing {
                node.missing = branch as i32;
            } else {
                levels.push(Level { code: self.column.range(rank)[0] as u32, branch });
            }
        }
        node.n_levels = levels.len() as u32;
        levels
    }
}

/// The number of splits among which the candidate's feature chose, the limits on leaves aside.
pub fn count_candidates(plan: &Plan, candidate: &Candidate, rows: RankedEntries) -> Result<f64> {
    if plan.params.random_cuts || matches!(candidate.pass.kind, SplitKind::Multiway(_)) {
        return Ok(1.0);
    }
    let mut distinct = memory::zeroed(rows.entries.len())?;
    rows.gather_ranks(&mut distinct);
    distinct.sort_unstable();
    distinct.dedup();
    let n_gaps = distinct.len() as f64 - 1.0;
    Ok(match candidate.pass.kind {
        SplitKind::Threshold { missing_left: None } => n_gaps,
        SplitKind::Threshold { .. } => 2.0 * n_gaps - 1.0,
        _ => n_gaps.exp2() - 1.0,
    })
}
