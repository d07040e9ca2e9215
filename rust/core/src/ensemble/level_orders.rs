//! Trees that cut an order of a feature's levels, and store each such cut as a set of levels.
//!
//! While a tree grows, each order is one more numeric column. A stored cut lists the levels on the side that
//! missing values do not take, and keeps the places around it in `below` and `above`. From those the training
//! rows can be routed again by their own, cross-fitted places.

use crate::data::DerivedColumn;
use crate::grow::{Grown, NodeView, Split, StoppingRule, grow_listing_rows};
use crate::tree::{Level, Node};
use crate::{Dataset, Matrix, Params, Result, Runtime, Targets, Tree, memory};

/// Places in the order of one feature's levels. Each place has a level, or missing values.
pub struct LevelOrder {
    pub feature: u32,
    pub n_places: usize,
    pub of_rows: Vec<u8>,
    /// The levels in rising order, and the place of each.
    pub codes: Vec<u32>,
    pub of_levels: Vec<u8>,
    pub of_missing: u8,
}

/// The branch that a place takes at a cut.
fn branch_of(cut: &Node, place: u8) -> u32 {
    (f64::from(place) > cut.below.midpoint(cut.above)).into()
}

impl LevelOrder {
    /// The levels that a cut parts from the missing values.
    fn listed_levels<'a>(&'a self, cut: &'a Node) -> impl Iterator<Item = Level> + 'a {
        let level = |(&code, &place): (&u32, &u8)| Level { code, branch: branch_of(cut, place) };
        let unlisted = branch_of(cut, self.of_missing);
        self.codes.iter().zip(&self.of_levels).map(level).filter(move |level| level.branch != unlisted)
    }

    /// A cut as a split of the feature, whose levels are appended to `levels`.
    fn as_set(&self, cut: &Node, levels: &mut Vec<Level>) -> Result<Node> {
        let first_level = levels.len();
        levels.try_reserve(self.listed_levels(cut).count())?;
        levels.extend(self.listed_levels(cut));
        let missing = branch_of(cut, self.of_missing) as i32;
        Ok(Node {
            feature: self.feature as i32,
            threshold: f64::NAN,
            first_level: first_level as u32,
            n_levels: (levels.len() - first_level) as u32,
            missing,
            unlisted: missing,
            ..*cut
        })
    }

    /// Whether a stored split is a cut of this order. One from other training data is not.
    fn has_cut(&self, tree: &Tree, node: &Node) -> bool {
        node.feature == self.feature as i32
            && !node.below.is_nan()
            && self.listed_levels(node).eq(tree.levels[node.level_range()].iter().copied())
    }
}

/// The orders that the trees of one raw score may cut.
#[derive(Default)]
pub struct LevelOrders {
    pub orders: Vec<LevelOrder>,
    pub n_features: usize,
}

impl LevelOrders {
    fn order_of_column(&self, column: i32) -> Option<&LevelOrder> {
        self.orders.get(usize::try_from(column).ok()?.checked_sub(self.n_features)?)
    }

    /// [`grow_listing_rows`] with the orders beside the features.
    pub fn grow(
        &self,
        data: &mut Dataset,
        targets: &Targets,
        rows: &[u32],
        params: &Params,
        runtime: &Runtime,
    ) -> Result<Grown> {
        if self.orders.is_empty() {
            return grow_listing_rows(data, targets, rows, params, runtime);
        }
        let n_columns = self.n_features + self.orders.len();
        let rule = params.stopping.map(|rule| RuleOnSets { rule, orders: self });
        let mut params = Params {
            max_features: params.max_features.saturating_mul(n_columns).div_ceil(self.n_features),
            stopping: rule.as_ref().map(|rule| rule as &dyn StoppingRule),
            ..params.clone()
        };
        if !params.monotonic.is_empty() {
            params.monotonic.resize(n_columns, 0);
        }
        let columns = self.orders.iter().map(|order| DerivedColumn {
            source: order.feature,
            n_values: order.n_places,
            values: &order.of_rows,
        });
        let grown =
            data.with_derived(columns, |data| grow_listing_rows(data, targets, rows, &params, runtime))?;
        Ok(Grown { tree: self.with_sets(grown.tree)?, rows: grown.rows })
    }

    fn with_sets(&self, tree: Tree) -> Result<Tree> {
        let mut arrays = tree.into_arrays();
        for node in &mut arrays.nodes {
            if let Some(order) = self.order_of_column(node.feature) {
                *node = order.as_set(node, &mut arrays.levels)?;
            }
        }
        arrays.n_features = self.n_features;
        arrays.levels.shrink_to_fit();
        Ok(Tree::trusted(arrays))
    }

    /// Sets the leaves that are negative to those that training gives their rows.
    pub fn route(&self, tree: &Tree, matrix: Matrix, leaves: &mut Vec<i64>, runtime: &Runtime) -> Result<()> {
        let order_of = |node: &Node| self.orders.iter().find(|order| order.has_cut(tree, node));
        let orders = memory::collected(tree.nodes.iter().map(order_of))?;
        if orders.iter().all(Option::is_none) {
            *leaves = tree.apply(matrix, runtime)?;
            return Ok(());
        }
        for (row, leaf) in leaves.iter_mut().enumerate().filter(|(_, leaf)| **leaf < 0) {
            let mut id = 0;
            while let node = &tree.nodes[id]
                && !node.is_leaf()
            {
                let branch = match orders[id] {
                    Some(order) => branch_of(node, order.of_rows[row]) as i32,
                    None => tree.branch(node, matrix.get(row, node.feature as usize)),
                };
                let Some(&child) = tree.children_of(id).get(branch as usize) else { break };
                id = child as usize;
            }
            *leaf = id as i64;
        }
        runtime.check()
    }
}

/// Shows a stopping rule each cut as the tree will store it.
struct RuleOnSets<'a> {
    rule: &'a dyn StoppingRule,
    orders: &'a LevelOrders,
}

impl StoppingRule for RuleOnSets<'_> {
    fn stop(&self, node: NodeView) -> Result<bool> {
        self.rule.stop(node)
    }

    fn reject(&self, node: NodeView, split: &Split, children: Vec<Option<NodeView>>) -> Result<bool> {
        let mut split = split.clone();
        if let Some(order) = self.orders.order_of_column(split.node.feature) {
            split.node = order.as_set(&split.node, &mut split.levels)?;
        }
        self.rule.reject(node, &split, children)
    }
}
