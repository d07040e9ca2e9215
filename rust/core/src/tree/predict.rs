//! Prediction.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{ArrayView2, s};

use super::route::{BLOCK, Crowd};
use super::steps::{Steps, Width};
use super::{SPREAD, Tree};
use crate::data::{Matrix, Number};
use crate::error::ensure;
use crate::{Error, Result, Runtime, memory};

/// Rows that go through one tree of an ensemble before the next, while it is in the cache.
const ENSEMBLE_ROWS: usize = 16 * BLOCK;

/// A block of rows that has been checked and can be sent down any number of trees.
pub struct Prediction<'a> {
    matrix: Matrix<'a>,
    rows: Range<usize>,
    has_missing: bool,
    runtime: &'a Runtime<'a>,
}

impl<'a> Prediction<'a> {
    /// Fills `width` items of `out` for each row of `matrix`, by calling `work` on blocks of rows.
    /// `n_trees` is the number of trees that `work` uses.
    pub fn map<T: Send + bytemuck::Zeroable>(
        matrix: Matrix<'a>,
        (n_features, n_trees, width): (usize, usize, usize),
        runtime: &'a Runtime<'a>,
        work: impl Fn(&Self, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let (n_rows, given) = matrix.shape();
        ensure!(given == n_features, "X has {given} features, but the model expects {n_features}");
        let mut out = memory::zeroed(n_rows.saturating_mul(width))?;
        let step = if n_trees == 1 { BLOCK } else { (ENSEMBLE_ROWS * 32 / n_features.max(32)).max(BLOCK) };
        let fill = |first: usize, out: &mut [T]| {
            out.chunks_mut(step * width).enumerate().try_for_each(|(block, out)| {
                let first = first + block * step;
                work(&Self::new(matrix, first..first + out.len() / width, runtime)?, out)
            })
        };
        if n_rows <= BLOCK {
            fill(0, &mut out)?;
        } else {
            let chunk = (32 / n_trees).max(1) * step;
            let chunks = out.chunks_mut(chunk * width).enumerate().collect();
            let each = |_: &mut (), (index, out): (usize, &mut [T])| fill(index * chunk, out);
            runtime.run(n_rows * n_trees * 4, || runtime.map(chunks, each))?;
        }
        Ok(out)
    }

    fn new(matrix: Matrix<'a>, rows: Range<usize>, runtime: &'a Runtime<'a>) -> Result<Self> {
        let has_missing = match matrix {
            Matrix::F32(view) => has_missing(view.slice(s![rows.clone(), ..]), runtime)?,
            Matrix::F64(view) => has_missing(view.slice(s![rows.clone(), ..]), runtime)?,
            Matrix::U8(_) | Matrix::Sparse(_) => false,
        };
        Ok(Self { matrix, rows, has_missing, runtime })
    }

    /// Calls `visit(index in the block, node, share)` for each node that answers for a row.
    /// Only a row that is spread over branches has more than one.
    #[inline(always)]
    pub fn visit(&self, tree: &Tree, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        let descend = |row: usize, from: usize, visit: &mut dyn FnMut(usize, usize, f64)| {
            let value = |feature| self.matrix.get(row, feature);
            tree.descend(from, value, |node, share| visit(row - self.rows.start, node, share));
        };
        if self.rows.len() < 8 {
            self.rows.clone().for_each(|row| descend(row, 0, &mut visit));
            return Ok(());
        }
        let mut stopped = Crowd::new();
        for first in self.rows.clone().step_by(BLOCK) {
            let rows = first..self.rows.end.min(first + BLOCK);
            let is_complete = self.route(tree, rows.clone(), &mut stopped)?;
            let stops = stopped.rows[..rows.len()]
                .iter()
                .zip(&stopped.places)
                .map(|(&row, &node)| (first + row as usize, node as usize));
            if is_complete {
                stops.for_each(|(row, node)| visit(row - self.rows.start, node, 1.0));
            } else {
                stops.for_each(|(row, node)| descend(row, node, &mut visit));
            }
        }
        Ok(())
    }

    /// Takes the rows as far as steps go, and tells whether that is always to a leaf.
    fn route(&self, tree: &Tree, rows: Range<usize>, stopped: &mut Crowd) -> Result<bool> {
        macro_rules! route {
            ($steps:expr, $view:expr) => {{
                let rows = $view.slice(s![rows, ..]);
                self.runtime.simd.vectorize(
                    #[inline(always)]
                    || $steps.route(rows, self.has_missing, stopped),
                );
                Ok($steps.is_complete)
            }};
        }
        if let Matrix::F32(view) = self.matrix
            && let Some(steps) = steps_of(tree, &tree.narrow)?
        {
            #[cfg(target_arch = "x86_64")]
            if let (crate::Simd::Avx2(_), rows) = (self.runtime.simd, view.slice(s![rows.clone(), ..]))
                && super::route_avx2::suits(rows)
            {
                let route = if self.has_missing {
                    super::route_avx2::route::<true>
                } else {
                    super::route_avx2::route::<false>
                };
                // SAFETY: the token proves that the processor has these instructions.
                unsafe { route(steps, rows, stopped) };
                return Ok(steps.is_complete);
            }
            return route!(steps, view);
        }
        match (self.matrix, steps_of(tree, &tree.wide)?) {
            (Matrix::U8(view), Some(steps)) => route!(steps, view),
            (Matrix::F32(view), Some(steps)) => route!(steps, view),
            (Matrix::F64(view), Some(steps)) => route!(steps, view),
            (Matrix::Sparse(matrix), Some(steps)) => {
                steps.route_sparse(matrix, rows, stopped);
                Ok(steps.is_complete)
            }
            (_, None) => Ok(false),
        }
    }
}

fn steps_of<'a, W: Width>(tree: &Tree, cell: &'a OnceLock<Option<Steps<W>>>) -> Result<Option<&'a Steps<W>>> {
    if cell.get().is_none() {
        drop(cell.set(Steps::new(tree)?));
    }
    Ok(cell.get().and_then(Option::as_ref))
}

/// Whether any value is missing. Fails on infinity.
fn has_missing<T: Number>(rows: ArrayView2<T>, runtime: &Runtime) -> Result<bool> {
    let special = |any: bool, value: &T| {
        any | !if T::NARROW { value.narrow().is_finite() } else { (*value).into().is_finite() }
    };
    let any_special = runtime.simd.vectorize(
        #[inline(always)]
        || match rows.as_slice_memory_order() {
            Some(values) => values.iter().fold(false, special),
            None => rows.fold(false, special),
        },
    );
    let infinite = |value: &T| (*value).into().is_infinite();
    if any_special && rows.fold(false, |any, value| any | infinite(value)) {
        let feature = rows.columns().into_iter().position(|column| column.iter().any(infinite));
        return Err(Error::Infinite(feature.unwrap_or(0)));
    }
    Ok(any_special)
}

impl Tree {
    /// Walks one row down from `start`, and calls `visit(node, share)` wherever it ends.
    #[inline]
    pub fn descend(&self, start: usize, value: impl Fn(usize) -> f64, mut visit: impl FnMut(usize, f64)) {
        let mut others = Vec::new();
        let mut next = Some((start, 1.0));
        while let Some((id, share)) = next {
            let node = &self.nodes[id];
            let branch =
                if node.is_leaf() { super::STAY } else { self.branch(node, value(node.feature as usize)) };
            if branch >= 0 {
                next = Some((self.children[node.first_child as usize + branch as usize] as usize, share));
                continue;
            }
            if branch == SPREAD {
                let children = self
                    .children_of(id)
                    .iter()
                    .map(|&child| (child as usize, self.nodes[child as usize].weight));
                let total: f64 = children.clone().map(|(_, weight)| weight).sum();
                let carrying = children.rev().filter(|(_, weight)| *weight > 0.0);
                others.extend(carrying.map(|(child, weight)| (child, share * weight / total)));
            } else {
                visit(id, share);
            }
            next = others.pop();
        }
    }

    /// The node that answers for each row; of several, the one with the largest share.
    pub fn apply(&self, matrix: Matrix, runtime: &Runtime) -> Result<Vec<i64>> {
        let (matrix, runtime) = (matrix.reborrow(), runtime);
        Prediction::map(matrix, (self.n_features, 1, 1), runtime, |block, out| {
            let mut heaviest = [0.0; BLOCK];
            block.visit(self, |index, node, share| {
                if share == 1.0 {
                    out[index] = node as i64;
                } else if share >= heaviest[index] {
                    (heaviest[index], out[index]) = (share, node as i64);
                }
            })
        })
    }

    /// Each row's `width` class shares or values.
    pub fn predict(&self, matrix: Matrix, runtime: &Runtime) -> Result<Vec<f64>> {
        Prediction::map(matrix.reborrow(), (self.n_features, 1, self.width), runtime, |block, out| {
            self.add_to(block, 1.0, out, self.width)
        })
    }

    /// Adds this tree's answers for a block, times `rate`, to rows of `out` that are `stride` apart.
    pub(super) fn add_to(&self, block: &Prediction, rate: f64, out: &mut [f64], stride: usize) -> Result<()> {
        let mut add = |width: usize, index: usize, node: usize, share: f64| {
            let (sums, values) = (&mut out[index * stride..][..width], &self.values[node * width..][..width]);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += rate * share * value);
        };
        match self.width {
            1 => block.visit(self, |index, node, share| add(1, index, node, share)),
            2 => block.visit(self, |index, node, share| add(2, index, node, share)),
            width => block.visit(self, |index, node, share| add(width, index, node, share)),
        }
    }
}
