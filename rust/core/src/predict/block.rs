//! Checks rows block by block, and sends each block down trees.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{ArrayView2, s};

use super::narrowed::Narrowed;
use super::nodes::{BLOCK, PredictorNodes, RowBlock, Threshold};
use super::sparse::SparseBlocks;
use crate::data::{Matrix, Number};
use crate::error::ensure;
use crate::tuning::DENSE_ROUTING_RATIO;
use crate::{Error, Result, Runtime, Tree, memory};

/// Rows that go through one tree of an ensemble before the next, while it is in the cache.
const ENSEMBLE_ROWS: usize = 16 * BLOCK;

/// Fewer rows go down a tree one by one.
const ROUTED_TOGETHER: usize = 8;

/// Whether blocks of these rows reach the trees as dense arrays.
pub fn is_routed_dense(matrix: Matrix) -> bool {
    let (n_rows, n_features) = matrix.shape();
    n_rows.saturating_mul(n_features) <= matrix.cells().saturating_mul(DENSE_ROUTING_RATIO)
}

/// The size of a prediction.
pub struct Shape {
    pub n_features: usize,
    pub n_trees: usize,
    /// The items of output for each row.
    pub width: usize,
}

/// A tree's compact nodes for each type of threshold, made when first needed.
#[derive(Debug, Default)]
pub struct Predictors {
    narrow: OnceLock<Option<PredictorNodes<f32>>>,
    wide: OnceLock<Option<PredictorNodes<f64>>>,
    /// For each node, the place of its one value that is not 0, if that is 1.
    pub(super) hot_places: OnceLock<Vec<Option<u16>>>,
}

/// A block of rows that has been checked and can be sent down any number of trees.
pub struct CheckedRows<'a> {
    matrix: Matrix<'a>,
    rows: Range<usize>,
    has_missing: bool,
    sparse_blocks: SparseBlocks,
    /// Whether there are enough trees to pay for a float32 copy, and that copy once a tree needs it.
    narrows: bool,
    narrowed: OnceCell<Narrowed>,
    runtime: &'a Runtime<'a>,
}

impl<'a> CheckedRows<'a> {
    /// The output for each row of `matrix`, which `work` fills block by block.
    pub fn map<T: Send + bytemuck::Zeroable>(
        matrix: Matrix<'a>,
        shape: Shape,
        runtime: &'a Runtime<'a>,
        work: impl Fn(&CheckedRows, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let Shape { n_features, n_trees, width } = shape;
        check_width(matrix, n_features)?;
        let n_rows = matrix.shape().0;
        let mut out = memory::zeroed(n_rows.saturating_mul(width))?;
        let block_rows = if n_trees == 1 {
            BLOCK
        } else {
            (ENSEMBLE_ROWS * 32 / n_features.max(32)).max(1).next_multiple_of(BLOCK)
        };
        let fill = |first: usize, out: &mut [T]| {
            let mut dense = Vec::new();
            for (first, out) in (first..).step_by(block_rows).zip(out.chunks_mut(block_rows * width)) {
                let rows = first..first + out.len() / width;
                let block = match matrix {
                    Matrix::Sparse(sparse) if is_routed_dense(matrix) => {
                        let view = sparse.write_dense(rows.clone(), &mut dense)?;
                        CheckedRows::new(Matrix::F64(view), 0..rows.len(), n_trees, runtime)?
                    }
                    _ => CheckedRows::new(matrix.reborrow(), rows, n_trees, runtime)?,
                };
                work(&block, out)?;
            }
            Ok(())
        };
        if n_rows <= BLOCK {
            fill(0, &mut out)?;
        } else {
            let chunk = (32 / n_trees).max(1) * block_rows;
            let chunks = out.chunks_mut(chunk * width).enumerate().collect();
            let each = |_: &mut (), (index, out): (usize, &mut [T])| fill(index * chunk, out);
            runtime.run(n_rows * n_trees * 4, || runtime.map(chunks, each))?;
        }
        Ok(out)
    }

    fn new(matrix: Matrix<'a>, rows: Range<usize>, n_trees: usize, runtime: &'a Runtime<'a>) -> Result<Self> {
        let has_missing = has_missing_in(matrix, rows.clone(), runtime)?;
        let sparse_blocks = match matrix {
            Matrix::Sparse(sparse) if rows.len() >= ROUTED_TOGETHER => {
                SparseBlocks::new(sparse, rows.clone(), matrix.shape().1, n_trees)?
            }
            _ => SparseBlocks::default(),
        };
        let narrows = runtime.simd.has_avx2() && 4 * n_trees >= matrix.shape().1.max(8);
        Ok(Self { matrix, rows, has_missing, sparse_blocks, narrows, narrowed: OnceCell::new(), runtime })
    }

    pub fn matrix(&self) -> Matrix<'a> {
        self.matrix
    }

    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    pub fn first_row(&self) -> usize {
        self.rows.start
    }

    /// Calls `visit(index in the block, node, share)` for each node that answers for a row.
    /// Only a row that is spread over branches has more than one.
    #[inline(always)]
    pub fn visit(&self, tree: &Tree, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        let descend = |row: usize, from: usize, visit: &mut dyn FnMut(usize, usize, f64)| {
            let value = |feature| self.matrix.get(row, feature);
            tree.descend(from, value, |node, share| visit(row - self.rows.start, node, share));
        };
        if self.rows.len() < ROUTED_TOGETHER {
            self.rows.clone().for_each(|row| descend(row, 0, &mut visit));
            return Ok(());
        }
        let mut stopped = RowBlock::new();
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

    /// [`Self::route`], or `None` if the vector router cannot answer.
    #[cfg(target_arch = "x86_64")]
    fn route_avx2(&self, tree: &Tree, rows: Range<usize>, stopped: &mut RowBlock) -> Result<Option<bool>> {
        let (view, unrounded) = match &self.matrix {
            Matrix::F32(view) => (view.slice(s![rows, ..]), None),
            Matrix::F64(view) if self.narrows && nodes_of(tree, &tree.predictors.narrow)?.is_some() => {
                if self.narrowed.get().is_none() {
                    drop(
                        self.narrowed
                            .set(Narrowed::new(view.slice(s![self.rows.clone(), ..]), self.runtime.simd)?),
                    );
                }
                let narrowed = self.narrowed.get().expect("it has been set");
                (
                    narrowed.rows.slice(s![rows.start - self.rows.start..rows.end - self.rows.start, ..]),
                    narrowed.are_rounded.then(|| view.slice(s![rows, ..])),
                )
            }
            _ => return Ok(None),
        };
        let values = super::narrowed::Values { has_missing: self.has_missing, unrounded };
        let nodes = nodes_of(tree, &tree.predictors.narrow)?;
        Ok(nodes
            .filter(|nodes| nodes.route_avx2(view, values, self.runtime.simd, stopped))
            .map(PredictorNodes::is_complete))
    }

    /// Takes the rows as far as compact nodes go, and tells whether that is always to a leaf.
    fn route(&self, tree: &Tree, rows: Range<usize>, stopped: &mut RowBlock) -> Result<bool> {
        macro_rules! route {
            ($nodes:expr, $view:expr) => {{
                let rows = $view.slice(s![rows, ..]);
                self.runtime.simd.vectorize(
                    #[inline(always)]
                    || $nodes.route(rows, self.has_missing, stopped),
                );
                Ok($nodes.is_complete())
            }};
        }
        if let Matrix::Sparse(matrix) = self.matrix {
            return self.sparse_blocks.route(tree, matrix, rows, stopped);
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(is_complete) = self.route_avx2(tree, rows.clone(), stopped)? {
            return Ok(is_complete);
        }
        if let Matrix::F32(view) = self.matrix
            && let Some(nodes) = nodes_of(tree, &tree.predictors.narrow)?
        {
            return route!(nodes, view);
        }
        match (self.matrix, nodes_of(tree, &tree.predictors.wide)?) {
            (Matrix::U8(view), Some(nodes)) => route!(nodes, view),
            (Matrix::F32(view), Some(nodes)) => route!(nodes, view),
            (Matrix::F64(view), Some(nodes)) => route!(nodes, view),
            _ => Ok(false),
        }
    }
}

fn nodes_of<'a, F: Threshold>(
    tree: &Tree,
    cell: &'a OnceLock<Option<PredictorNodes<F>>>,
) -> Result<Option<&'a PredictorNodes<F>>> {
    if cell.get().is_none() {
        drop(cell.set(PredictorNodes::new(tree)?));
    }
    Ok(cell.get().and_then(Option::as_ref))
}

fn check_width(matrix: Matrix, n_features: usize) -> Result<()> {
    let given = matrix.shape().1;
    ensure!(given == n_features, "X has {given} features, but the model expects {n_features}");
    Ok(())
}

/// The checks of [`CheckedRows`], for all rows at once.
pub fn check_rows(matrix: Matrix, n_features: usize, runtime: &Runtime) -> Result<()> {
    check_width(matrix, n_features)?;
    has_missing_in(matrix, 0..matrix.shape().0, runtime).map(drop)
}

fn has_missing_in(matrix: Matrix, rows: Range<usize>, runtime: &Runtime) -> Result<bool> {
    match matrix {
        Matrix::F32(view) => has_missing(view.slice(s![rows, ..]), runtime),
        Matrix::F64(view) => has_missing(view.slice(s![rows, ..]), runtime),
        Matrix::U8(_) | Matrix::Sparse(_) => Ok(false),
    }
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
