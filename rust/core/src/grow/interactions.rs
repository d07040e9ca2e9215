//! Which features may meet on a path from the root to a leaf.

use super::grower::OpenNode;
use crate::Dataset;

/// A constraint on the features that one path splits on.
#[derive(Clone, Copy)]
pub enum Interactions<'a> {
    /// No more than this many different ones.
    AtMost(usize),
    /// All lie within one of these groups, each of which is in rising order.
    Groups(&'a [Vec<u32>]),
}

impl Interactions<'_> {
    /// Records that the parent of a node splits on `column`, and rules out the columns that may not follow.
    pub(super) fn restrict(self, data: &Dataset, node: &mut OpenNode, column: u32) {
        let feature = data.source(column);
        if node.path_features.contains(&feature) {
            return;
        }
        node.path_features.push(feature);
        let used = &node.path_features;
        let has_path = |group: &&Vec<u32>| used.iter().all(|feature| group.binary_search(feature).is_ok());
        let open_groups: Vec<_> = match self {
            Self::AtMost(most) if used.len() < most => return,
            Self::AtMost(_) => vec![used],
            Self::Groups(groups) => groups.iter().filter(has_path).collect(),
        };
        let mut is_allowed = vec![false; data.n_features()];
        open_groups.into_iter().flatten().for_each(|&feature| is_allowed[feature as usize] = true);
        for column in 0..data.n_features() as u32 {
            if !is_allowed[data.source(column) as usize] {
                node.constant.insert(column);
            }
        }
    }

    pub(crate) fn is_valid(self, n_features: usize) -> bool {
        let is_group = |group: &Vec<u32>| {
            group.is_sorted() && group.last().is_none_or(|&last| (last as usize) < n_features)
        };
        match self {
            Self::AtMost(most) => most > 0,
            Self::Groups(groups) => groups.iter().all(is_group),
        }
    }
}
