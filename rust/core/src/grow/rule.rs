//! A winning candidate, in terms of ranks for dividing the rows and of values for the tree.

use crate::data::{Column, Rank, Ranks, with_ranks};
use crate::split::{Candidate, Plan, Shape, split_information};
use crate::tree::{Level, Node, SPREAD, STAY};
use crate::{Algorithm, Result, memory};

/// A multiway node with more empty branches than this gives them one leaf to share.
const EMPTY_BRANCHES: usize = 64;

/// A split as a tree holds it.
pub struct Split {
    /// The node with its test and gain. Its children are not set.
    pub node: Node,
    pub levels: Vec<Level>,
    /// The entropy of the branches' weights. Only [`super::list_splits`] sets it.
    pub information: f64,
    /// How many splits the feature has at the node. Only stopping rules are told.
    pub n_candidates: f64,
}

pub enum Routing {
    /// Ranks above `at` go right, except `keep_left`.
    Threshold { at: u32, keep_left: u32 },
    /// The branch of each rank that occurs, in order of rank.
    Levels(Vec<(u32, u32)>),
}

impl Routing {
    pub fn branch(&self, rank: u32) -> u32 {
        match self {
            Self::Threshold { at, keep_left } => u32::from(rank > *at && rank != *keep_left),
            Self::Levels(branches) => branches[branches.partition_point(|branch| branch.0 < rank)].1,
        }
    }
}

pub struct Rule {
    pub split: Split,
    pub routing: Routing,
}

impl Rule {
    /// `ranks` and `rows` are the feature's ranks and the node's rows.
    pub fn new(
        plan: &Plan,
        leaf: &Node,
        candidate: &Candidate,
        ranks: &Ranks,
        rows: impl Iterator<Item = usize>,
    ) -> Self {
        let (cut, column) = (candidate.cut, &plan.data.columns[candidate.series.feature as usize]);
        let [left, right] = candidate.weights();
        let heavier = i32::from(right >= left * (1.0 - crate::split::TIE));
        let mut node = Node {
            feature: candidate.series.feature as i32,
            gain: candidate.uncharged_gain().max(0.0) / leaf.weight,
            threshold: f64::NAN,
            n_children: 2,
            missing: if plan.params.is_c45() { SPREAD } else { heavier },
            ..*leaf
        };
        let mut levels = Vec::new();
        let routing = match &candidate.series.shape {
            Shape::Threshold { missing_left } => {
                threshold(plan, &mut node, column, [cut.at, cut.next], *missing_left)
            }
            Shape::Drawn { missing_left, value } => {
                let nearer = |[below, above]: [u32; 2], rank: u32| {
                    let right = u32::from(rank > cut.at).wrapping_neg();
                    [below.max(rank & !right), above.min(rank | !right)]
                };
                let neighbours = with_ranks!(ranks, ranks => rows.map(|row| ranks[row].wide()).fold([0, u32::MAX], nearer));
                let routing = threshold(plan, &mut node, column, neighbours, *missing_left);
                if (node.below..node.above).contains(value) {
                    node.threshold = *value;
                }
                routing
            }
            Shape::Prefix(_) | Shape::Mask(_) | Shape::OneLevel(_) => {
                let branches: Vec<_> =
                    candidate.sides().into_iter().map(|(rank, right)| (rank, right.into())).collect();
                levels = list_levels(&mut node, column, &branches);
                node.unlisted = node.missing;
                Routing::Levels(branches)
            }
            Shape::Multiway(present) => {
                let id3 = matches!(plan.params.algorithm, Algorithm::Id3 { .. });
                let n_ranks = if id3 { column.n_ranks } else { column.n_values() };
                node.missing = if id3 { STAY } else { SPREAD };
                let branches: Vec<_> = if n_ranks - present.len() > EMPTY_BRANCHES {
                    (node.unlisted, node.n_children) = (present.len() as i32, present.len() as u32 + 1);
                    present.iter().map(|branch| branch.0).zip(0..).collect()
                } else {
                    node.n_children = n_ranks as u32;
                    (0..n_ranks as u32).zip(0..).collect()
                };
                levels = list_levels(&mut node, column, &branches);
                Routing::Levels(branches)
            }
        };
        Self { split: Split { node, levels, information: f64::NAN, n_candidates: f64::NAN }, routing }
    }

    /// The split alone, with its true gain even if that is negative.
    pub fn into_listed(self, candidate: &Candidate) -> Split {
        let Split { mut node, levels, .. } = self.split;
        node.gain = candidate.gain / node.weight;
        Split { information: split_information(candidate, node.weight), node, levels, ..self.split }
    }
}

/// The number of splits among which the candidate's feature chose, the limits on leaves aside.
pub fn count_candidates(
    plan: &Plan,
    candidate: &Candidate,
    ranks: &Ranks,
    rows: impl ExactSizeIterator<Item = usize>,
) -> Result<f64> {
    if plan.params.random_cuts || matches!(candidate.series.shape, Shape::Multiway(_)) {
        return Ok(1.0);
    }
    let mut distinct = memory::collected(rows.map(|row| ranks.get(row)))?;
    distinct.sort_unstable();
    distinct.dedup();
    let n_gaps = distinct.len() as f64 - 1.0;
    Ok(match candidate.series.shape {
        Shape::Threshold { missing_left: None } => n_gaps,
        Shape::Threshold { .. } => 2.0 * n_gaps - 1.0,
        _ => n_gaps.exp2() - 1.0,
    })
}

fn threshold(
    plan: &Plan,
    node: &mut Node,
    column: &Column,
    [at, next]: [u32; 2],
    missing_left: Option<bool>,
) -> Routing {
    if let Some(left) = missing_left {
        node.missing = i32::from(!left);
    }
    node.below = column.range(at)[1];
    if Some(next) == column.missing {
        node.threshold = f64::INFINITY;
    } else {
        node.above = column.range(next)[0];
        node.threshold = column.midpoint(at, next);
    }
    if plan.params.is_c45() {
        // Four steps of slack let 1.7 count as the midpoint of 1.6 and 1.8.
        let snapped =
            column.last_rank_within((0..4).fold(node.threshold, |limit, _| limit.next_up()), at, next - 1);
        (node.below, node.above) = (column.range(snapped)[1], column.range(snapped + 1)[0]);
        node.threshold = node.below;
    }
    Routing::Threshold { at, keep_left: column.missing.filter(|_| missing_left == Some(true)).unwrap_or(at) }
}

/// The branches by code. That of the missing rank goes into the node.
fn list_levels(node: &mut Node, column: &Column, branches: &[(u32, u32)]) -> Vec<Level> {
    let mut levels = Vec::with_capacity(branches.len());
    for &(rank, branch) in branches {
        if Some(rank) == column.missing {
            node.missing = branch as i32;
        } else {
            levels.push(Level { code: column.range(rank)[0] as u32, branch });
        }
    }
    node.n_levels = levels.len() as u32;
    levels
}
