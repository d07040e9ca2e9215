//! Rows to leaves, many at a time and without branches.

use ndarray::ArrayView2;

use super::Parts;
use crate::data::Number;
use crate::simd::staged;
use crate::{Result, memory};

/// Rows that walk down together, so that their memory reads overlap.
pub const BLOCK: usize = 128;
/// Levels walked between two checks for rows that have arrived.
const STRIDE: usize = 4;

/// A node cut down to what routing reads. Siblings are adjacent, and a leaf leads to itself.
#[derive(Clone, Copy, Debug)]
struct Step {
    threshold: f64,
    /// The feature times two, plus one if missing values go right.
    test: u32,
    left: u32,
}

/// The fast form of a tree's numeric two-way splits. A row stops at any other node.
#[derive(Debug)]
pub struct Router {
    /// Every `left`, and `left + 1` unless the threshold is infinite and missing values go left, is an
    /// index into `steps`; every feature is below `n_features`.
    steps: Vec<Step>,
    /// The node that each step stands for.
    nodes: Vec<u32>,
    n_features: usize,
    /// Whether rows stop at leaves only.
    pub is_complete: bool,
    /// The levels that nearly all training rows passed, before which no check is worth making.
    first_stride: usize,
}

impl Router {
    pub fn new(tree: &Parts) -> Result<Self> {
        let mut steps = memory::reserved(tree.nodes.len())?;
        let mut nodes: Vec<u32> = memory::reserved(tree.nodes.len())?;
        nodes.push(0);
        while let Some(&id) = nodes.get(steps.len()) {
            let node = &tree.nodes[id as usize];
            steps.push(if node.is_leaf() || node.threshold.is_nan() || node.missing < 0 {
                Step { threshold: f64::INFINITY, test: 0, left: steps.len() as u32 }
            } else {
                nodes.extend_from_slice(tree.children_of(id as usize));
                let test = node.feature as u32 * 2 + node.missing as u32;
                Step { threshold: node.threshold, test, left: nodes.len() as u32 - 2 }
            });
        }
        let (mut level, mut first_stride) = (0..1, 0);
        loop {
            let inner = level.clone().filter(|&at| steps[at].left as usize != at);
            if inner.clone().map(|at| tree.nodes[nodes[at] as usize].weight).sum::<f64>()
                <= 0.8 * tree.nodes[0].weight
            {
                break;
            }
            (level, first_stride) = (level.end..level.end + 2 * inner.count(), first_stride + 1);
        }
        let is_complete = nodes.len() == tree.nodes.len();
        Ok(Self { steps, nodes, n_features: tree.n_features, is_complete, first_stride })
    }

    /// Writes the node at which each of at most [`BLOCK`] rows stops.
    #[inline(always)]
    pub fn route<T: Number, const MISSING: bool>(&self, rows: ArrayView2<T>, out: &mut [u32]) {
        assert!(rows.dim() == (out.len(), self.n_features) && out.len() <= BLOCK && self.n_features > 0);
        let mut walking: [(u32, u32); BLOCK] = std::array::from_fn(|row| (row as u32, 0));
        let (mut n_walking, mut stride) = (out.len(), self.first_stride);
        let advance = |row: u32, at: u32| {
            // SAFETY: `at` is 0 or came from a step, `row` is below `out.len()`, and features are in range.
            let (step, value) = unsafe {
                let step = self.steps.get_unchecked(at as usize);
                (step, (*rows.uget((row as usize, step.test as usize / 2))).into())
            };
            let right = (value > step.threshold) | (MISSING && value.is_nan() & (step.test & 1 == 1));
            step.left + u32::from(right)
        };
        while n_walking > 0 {
            for _ in 0..std::mem::replace(&mut stride, STRIDE) {
                walking[..n_walking].iter_mut().for_each(|(row, at)| *at = advance(*row, *at));
            }
            let (mut kept, walked) = (0, walking);
            let read = |(row, at): (u32, u32)| (row, at, self.steps[at as usize].left != at);
            staged(&walked[..n_walking], read, |(row, at, goes_on)| {
                out[row as usize] = at;
                walking[kept % BLOCK] = (row, at);
                kept += usize::from(goes_on);
            });
            n_walking = kept;
        }
        out.iter_mut().for_each(|at| *at = self.nodes[*at as usize]);
    }
}
