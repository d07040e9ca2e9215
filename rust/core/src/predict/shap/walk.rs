//! One walk of a tree for a block of rows, with rows in the vector lanes.
//!
//! Each branch replaces its feature's factor in the product on the way down. On the way up it credits the
//! feature with the sum of its leaves times the change in `(s - c) / q`, so that the changes along a path add
//! up to the last. A row meets a branch in one of three ways:
//!
//! - It *passes*, as it has every earlier branch of the feature: `s` stays 1.
//! - It *fails* for the first time: `s` becomes 0.
//! - It is *neutral*: it has failed before, or is spread so that `s` equals `c`. The factor then shrinks by
//!   the branch's share, and the credit stays as it is.

use std::array::from_fn;
use std::hint::select_unpredictable as select;
use std::ops::{Index, Range};

use super::quadrature::{MAX_POINTS, Points};
use crate::tree::{Node, SPREAD, STAY};
use crate::{Matrix, Result, Runtime, Tree};

pub const LANES: usize = 8;

/// A number for each of some rows. It fills one cache line.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Lanes([f64; LANES]);

impl Lanes {
    #[inline(always)]
    fn of(lane: impl FnMut(usize) -> f64) -> Self {
        Self(from_fn(lane))
    }
}

impl Index<usize> for Lanes {
    type Output = f64;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f64 {
        &self.0[lane]
    }
}

type PerPoint = [f64; MAX_POINTS];

const PASSES: f64 = 2.0;
const FAILS: f64 = 1.0;
const NEUTRAL: f64 = 0.0;

const NODES_PER_CHECK: usize = 4096;

pub fn children_weight(tree: &Tree, id: usize) -> f64 {
    tree.children_of(id).iter().map(|&child| tree.nodes[child as usize].weight).sum()
}

/// A child's share of its parent, whose children weigh `total`.
#[inline(always)]
pub fn branch_share(tree: &Tree, parent: usize, child: usize, total: f64) -> f64 {
    if total > 0.0 {
        tree.nodes[child].weight / total
    } else {
        1.0 / f64::from(tree.nodes[parent].n_children)
    }
}

/// A node on the current path, and the branch that leads to it.
#[derive(Clone, Copy)]
struct PathNode {
    id: usize,
    feature: usize,
    /// The depth of the last branch of the same feature above, or 0.
    earlier: usize,
    cover: f64,
    /// For a row that passes: 1 / q, and (s - c) / q.
    inverse_factor: PerPoint,
    credit: PerPoint,
    /// The node's own branches. Rows that stay at it take one more, of no weight, to a leaf with its value.
    n_branches: usize,
    next_branch: usize,
    children_weight: f64,
}

/// The SHAP values of a block of rows, and the memory to find them.
#[derive(Default)]
pub struct ShapBlock {
    rows: Range<usize>,
    n_vectors: usize,
    width: usize,
    /// By feature: its values, whether they have been read, and the depth of its last branch on the path.
    columns: Vec<Lanes>,
    is_read: Vec<bool>,
    last_depths: Vec<usize>,
    /// By feature and column.
    values: Vec<Lanes>,

    path: Vec<PathNode>,
    /// By depth: each row's branch at the node, and how it met the branch that leads there.
    branches: Vec<Lanes>,
    states: Vec<Lanes>,
    /// By depth, vector and point: the product of the factors.
    products: Vec<Lanes>,
    /// By depth and column: the sum of value times product over the leaves so far, if any was not zero.
    sums: Vec<Lanes>,
    has_sum: Vec<bool>,
}

/// What stays the same throughout one walk.
#[derive(Clone, Copy)]
struct Walk<'a> {
    tree: &'a Tree,
    matrix: Matrix<'a>,
    first_column: usize,
    n_points: usize,
    places: PerPoint,
    /// The points' weights times the tree's rate.
    weights: PerPoint,
    /// (s - c) / q for a row that has failed.
    failed_credit: PerPoint,
    /// The vectors that one depth has in the products.
    stride: usize,
}

fn reset<T: Copy>(buffer: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    buffer.clear();
    extend_to(buffer, len, value)
}

#[inline(always)]
fn extend_to<T: Copy>(buffer: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    if buffer.len() < len {
        buffer.try_reserve(len - buffer.len())?;
        buffer.resize(len, value);
    }
    Ok(())
}

impl ShapBlock {
    pub fn start(&mut self, rows: Range<usize>, n_features: usize, width: usize) -> Result<()> {
        self.n_vectors = rows.len().div_ceil(LANES);
        self.rows = rows;
        self.width = width;
        extend_to(&mut self.columns, n_features * self.n_vectors, Lanes([0.0; LANES]))?;
        reset(&mut self.is_read, n_features, false)?;
        reset(&mut self.last_depths, n_features, 0)?;
        reset(&mut self.values, n_features * width * self.n_vectors, Lanes([0.0; LANES]))?;
        reset(&mut self.states, self.n_vectors, Lanes([PASSES; LANES]))
    }

    /// Writes the values as rows by features by columns.
    pub fn write(&self, out: &mut [f64]) {
        let row_len = out.len() / self.rows.len();
        for (cell, values) in self.values.chunks_exact(self.n_vectors).enumerate() {
            out[cell..]
                .iter_mut()
                .step_by(row_len)
                .zip(bytemuck::cast_slice::<_, f64>(values))
                .for_each(|(out, value)| *out = *value);
        }
    }

    /// Adds these points' part of a tree's values, times `rate`, to the columns from `first_column` on.
    pub fn add_tree(
        &mut self,
        tree: &Tree,
        rate: f64,
        first_column: usize,
        points: &Points,
        matrix: Matrix,
        runtime: &Runtime,
    ) -> Result<()> {
        let walk = &Walk {
            tree,
            matrix: matrix.reborrow(),
            first_column,
            n_points: points.len,
            places: points.places,
            weights: points.weights.map(|weight| rate * weight),
            failed_credit: points.places.map(|place| -1.0 / (1.0 - place)),
            stride: self.n_vectors * points.len,
        };
        reset(&mut self.products, walk.stride, Lanes([1.0; LANES]))?;
        self.path.clear();
        self.path.push(PathNode {
            id: 0,
            feature: 0,
            earlier: 0,
            cover: 1.0,
            inverse_factor: [1.0; MAX_POINTS],
            credit: [0.0; MAX_POINTS],
            n_branches: 0,
            next_branch: 0,
            children_weight: 0.0,
        });
        runtime.simd.vectorize_widest(
            #[inline(always)]
            || self.walk(walk, runtime),
        )
    }

    #[inline(always)]
    fn walk(&mut self, walk: &Walk, runtime: &Runtime) -> Result<()> {
        self.open(walk)?;
        for step in 0.. {
            if step % NODES_PER_CHECK == 0 {
                runtime.check()?;
            }
            let last = self.path.last().expect("the root stays");
            if last.next_branch < last.n_branches {
                self.descend(walk)?;
            } else if self.path.len() > 1 {
                self.ascend(walk);
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Finds each row's branch at the inner node that ends the path.
    #[inline(always)]
    fn open(&mut self, walk: &Walk) -> Result<()> {
        let (tree, depth, n_vectors) = (walk.tree, self.path.len() - 1, self.n_vectors);
        let node = &tree.nodes[self.path[depth].id];
        let feature = node.feature as usize;
        extend_to(&mut self.branches, (depth + 1) * n_vectors, Lanes([0.0; LANES]))?;
        extend_to(&mut self.states, (depth + 2) * n_vectors, Lanes([0.0; LANES]))?;
        extend_to(&mut self.products, (depth + 2) * walk.stride, Lanes([0.0; LANES]))?;
        extend_to(&mut self.sums, (depth + 1) * tree.width * walk.stride, Lanes([0.0; LANES]))?;
        extend_to(&mut self.has_sum, (depth + 1) * tree.width, false)?;
        self.has_sum[depth * tree.width..][..tree.width].fill(false);

        let column = bytemuck::cast_slice_mut(&mut self.columns[feature * n_vectors..][..n_vectors]);
        if !std::mem::replace(&mut self.is_read[feature], true) {
            walk.matrix.read_column(feature, self.rows.start, &mut column[..self.rows.len()]);
        }
        let branches = bytemuck::cast_slice_mut(&mut self.branches[depth * n_vectors..][..n_vectors]);
        route(tree, node, column, branches);
        let may_stay = node.missing == STAY || node.threshold.is_nan() && node.unlisted == STAY;
        let last = &mut self.path[depth];
        last.n_branches = node.n_children as usize + usize::from(may_stay && branches.contains(&STAY.into()));
        last.children_weight = children_weight(tree, last.id);
        Ok(())
    }

    /// Takes the next branch of the node that ends the path.
    #[inline(always)]
    fn descend(&mut self, walk: &Walk) -> Result<()> {
        let (tree, depth, n_vectors) = (walk.tree, self.path.len() - 1, self.n_vectors);
        let parent = &mut self.path[depth];
        let (id, branch) = (parent.id, parent.next_branch);
        parent.next_branch += 1;
        let child = tree.children_of(id).get(branch).map(|&child| child as usize);
        let share = child.map_or(0.0, |child| branch_share(tree, id, child, parent.children_weight));
        let taken = if child.is_some() { branch as f64 } else { STAY.into() };

        let feature = tree.nodes[id].feature as usize;
        let earlier = std::mem::replace(&mut self.last_depths[feature], depth + 1);
        let before = &self.path[earlier];
        let cover = before.cover * share;
        let of_failing: PerPoint = from_fn(|point| cover * (1.0 - walk.places[point]));
        let of_passing: PerPoint = from_fn(|point| of_failing[point] + walk.places[point]);
        let if_passes: PerPoint = from_fn(|point| of_passing[point] * before.inverse_factor[point]);
        let if_fails: PerPoint = from_fn(|point| of_failing[point] * before.inverse_factor[point]);

        let (upper_states, states) = self.states.split_at_mut((depth + 1) * n_vectors);
        let (upper_products, products) = self.products.split_at_mut((depth + 1) * walk.stride);
        for vector in 0..n_vectors {
            let (branches, was) =
                (self.branches[depth * n_vectors + vector], upper_states[earlier * n_vectors + vector]);
            let state: Lanes = Lanes::of(|lane| {
                let is_neutral = (was[lane] != PASSES) | (branches[lane] == SPREAD.into());
                select(is_neutral, NEUTRAL, select(branches[lane] == taken, PASSES, FAILS))
            });
            states[vector] = state;
            let above = &upper_products[depth * walk.stride + vector * walk.n_points..][..walk.n_points];
            let pairs = products[vector * walk.n_points..].iter_mut().zip(above);
            for ((product, above), (&passes, &fails)) in pairs.zip(if_passes.iter().zip(&if_fails)) {
                let ratio = by_state(state, passes, fails, share);
                *product = Lanes::of(|lane| above[lane] * ratio[lane]);
            }
        }

        let inverse_factor = of_passing.map(f64::recip);
        self.path.try_reserve(1)?;
        self.path.push(PathNode {
            id: child.unwrap_or(id),
            feature,
            earlier,
            cover,
            inverse_factor,
            credit: inverse_factor.map(|inverse| (1.0 - cover) * inverse),
            n_branches: 0,
            next_branch: 0,
            children_weight: 0.0,
        });
        if child.is_some_and(|child| !tree.nodes[child].is_leaf()) { self.open(walk) } else { Ok(()) }
    }

    /// Credits the last branch's feature with the leaves below it, and adds them to the node above.
    #[inline(always)]
    fn ascend(&mut self, walk: &Walk) {
        let (width, depth, n_vectors) = (walk.tree.width, self.path.len() - 1, self.n_vectors);
        let (last, before) = (&self.path[depth], &self.path[self.path[depth].earlier]);
        self.last_depths[last.feature] = last.earlier;
        let if_passes: PerPoint =
            from_fn(|point| walk.weights[point] * (last.credit[point] - before.credit[point]));
        let if_fails: PerPoint =
            from_fn(|point| walk.weights[point] * (walk.failed_credit[point] - before.credit[point]));
        let states = &self.states[depth * n_vectors..][..n_vectors];
        let (upper_sums, own_sums) = self.sums.split_at_mut(depth * width * walk.stride);
        for (column, &value) in walk.tree.value(last.id).iter().enumerate() {
            let (below, scale) = match last.n_branches {
                0 if value != 0.0 => (&self.products[depth * walk.stride..], value),
                1.. if self.has_sum[depth * width + column] => (&own_sums[column * walk.stride..], 1.0),
                _ => continue,
            };
            let place = (depth - 1) * width + column;
            let is_first = !std::mem::replace(&mut self.has_sum[place], true);
            let above = &mut upper_sums[place * walk.stride..][..walk.stride];
            let values =
                &mut self.values[(last.feature * self.width + walk.first_column + column) * n_vectors..];
            for (vector, (&state, values)) in states.iter().zip(values).enumerate() {
                let mut total = *values;
                let first = vector * walk.n_points;
                let pairs = above[first..][..walk.n_points].iter_mut().zip(&below[first..]);
                for ((above, below), (&passes, &fails)) in pairs.zip(if_passes.iter().zip(&if_fails)) {
                    let sum: Lanes = Lanes::of(|lane| scale * below[lane]);
                    let credit = by_state(state, passes, fails, 0.0);
                    total = Lanes::of(|lane| total[lane] + credit[lane] * sum[lane]);
                    *above = if is_first { sum } else { Lanes::of(|lane| above[lane] + sum[lane]) };
                }
                *values = total;
            }
        }
        self.path.pop();
    }
}

#[inline(always)]
fn by_state(state: Lanes, passes: f64, fails: f64, neutral: f64) -> Lanes {
    Lanes::of(|lane| select(state[lane] == PASSES, passes, select(state[lane] == FAILS, fails, neutral)))
}

/// [`crate::tree::TreeArrays::branch`] for many values, with thresholds in vectors.
#[inline(always)]
fn route(tree: &Tree, node: &Node, values: &[f64], branches: &mut [f64]) {
    let pairs = branches.iter_mut().zip(values);
    if node.threshold.is_nan() {
        return pairs.for_each(|(branch, &value)| *branch = tree.branch(node, value).into());
    }
    let (threshold, missing) = (node.threshold, f64::from(node.missing));
    for (branch, &value) in pairs {
        *branch = select(value.is_nan(), missing, select(value > threshold, 1.0, 0.0));
    }
}
