//! Growth from histograms, for rows that are spread over many machines.
//!
//! Features are bin numbers. A node's histogram has, for each feature, a bin for each number and one
//! more for missing values; a bin is a count, a weight and the sample's sums. Histograms of disjoint
//! rows add up cell by cell.

use std::borrow::Cow;

use ndarray::ArrayView2;

use super::finish::UNBOUNDED;
use super::rule::{Rule, Split};
use super::search::first_feature;
use crate::data::{Dataset, Number};
use crate::error::ensure;
use crate::random::derive;
use crate::simd::staged;
use crate::split::{
    Features, Frame, Histograms, Moments, Noise, Plan, Scene, Scratch, Turn, Workspace, rounding, winner,
};
use crate::tree::Node;
use crate::{Error, Matrix, Objective, Params, Result, Runtime, Sample, Strategy, memory};

/// The histograms of `n_nodes` nodes. `slots` gives each row's node, or a negative number for none.
pub fn count_bins(
    matrix: Matrix,
    sample: &Sample,
    (slots, n_nodes): (&[i64], usize),
    n_bins: &[usize],
) -> Result<Vec<f64>> {
    ensure!(matrix.shape() == (slots.len(), n_bins.len()), "the rows do not match their nodes and bins");
    ensure!(slots.iter().all(|&slot| slot < n_nodes as i64), "a row's node is out of range");
    sample.check(slots.len())?;
    ensure!(sample.n_classes.len() <= 1, "histograms are for one output");
    let (width, per_node) = (2 + sample.width(), n_bins.iter().map(|bins| bins + 1).sum::<usize>());
    let mut cells: Vec<f64> = memory::zeroed(n_nodes * per_node * width)?;
    match matrix {
        Matrix::U8(view) => tally(view, sample, slots, (n_bins, width, per_node), &mut cells),
        Matrix::F32(view) => tally(view, sample, slots, (n_bins, width, per_node), &mut cells),
        _ => return Err(Error::Invalid("bin numbers must be bytes or float32".into())),
    }
    Ok(cells)
}

fn tally<T: Number>(
    matrix: ArrayView2<T>,
    sample: &Sample,
    slots: &[i64],
    (n_bins, width, per_node): (&[usize], usize, usize),
    cells: &mut [f64],
) {
    const TILE: usize = 512;
    // Each is a row, the cell that it adds to if its bin is the first, and the amount.
    let mut additions: Vec<(u32, usize, f64)> = Vec::new();
    for (first, slots) in (0..).step_by(TILE).zip(slots.chunks(TILE)) {
        additions.clear();
        for (row, &slot) in (first..).zip(slots).filter(|(_, slot)| **slot >= 0) {
            let (weight, start) = (sample.weight(row), slot as usize * per_node * width);
            let mut add = |cell: usize, amount: f64| additions.push((row as u32, start + cell, amount));
            if sample.weights.is_some() || sample.n_values > 0 {
                add(0, 1.0);
            }
            match sample.values_of(row) {
                [] => add(2 + sample.labels[row] as usize, weight),
                values => {
                    (1..).zip([1.0].iter().chain(values)).for_each(|(cell, value)| add(cell, weight * value))
                }
            }
        }
        let mut first_bin = 0;
        for (column, &bins) in matrix.columns().into_iter().zip(n_bins) {
            let read = |(row, cell, amount): (u32, usize, f64)| {
                let value = column[row as usize];
                let bin = if value.narrow().is_nan() { bins } else { bins.min(value.whole() as usize) };
                ((first_bin + bin) * width + cell, amount)
            };
            staged(&additions, read, |(cell, amount)| cells[cell] += amount);
            first_bin += bins + 1;
        }
    }
    // The weight, and without weights the count, follow from the classes.
    for bin in cells.chunks_exact_mut(width).filter(|_| sample.n_values == 0) {
        bin[1] = bin[2..].iter().sum();
        bin[0] = bin[usize::from(sample.weights.is_none())];
    }
}

/// For each node and statistic, the four sums from which a feature with many levels is charged.
pub fn count_moments(sample: &Sample, slots: &[i64], n_nodes: usize) -> Result<Vec<f64>> {
    ensure!(slots.iter().all(|&slot| slot < n_nodes as i64), "a row's node is out of range");
    sample.check(slots.len())?;
    let width = sample.width();
    let mut moments: Vec<Moments> = memory::zeroed(n_nodes * width)?;
    for (row, &slot) in slots.iter().enumerate().filter(|(_, slot)| **slot >= 0) {
        Moments::add_row(&mut moments[slot as usize * width..][..width], sample, row, |_| 0.0);
    }
    Ok(bytemuck::cast_vec(moments))
}

/// The split that the grower would make at the node `params.origin` of a tree of `total_weight`, and
/// the paths of its children. `shape` is any one row of the sample. `cost` is the node's impurity times
/// its weight where the cells cannot tell it, or else zero.
pub fn split_bins(
    mut cells: Vec<f64>,
    moments: &[f64],
    (n_bins, n_levels): (&[usize], &[Option<usize>]),
    (shape, total_weight, cost): (&Sample, f64, f64),
    params: &Params,
    runtime: &Runtime,
) -> Result<Option<(Split, [u64; 2])>> {
    let (data, width) = (Dataset::of_bins(n_bins, n_levels), 2 + shape.width());
    shape.check(1)?;
    ensure!(
        !n_bins.is_empty() && cells.len() == width * n_bins.iter().map(|bins| bins + 1).sum::<usize>(),
        "the histogram does not match its bins"
    );
    ensure!(
        !matches!(params.objective, Objective::AbsoluteError),
        "absolute error cannot be scored from histograms"
    );
    ensure!(moments.len() == 4 * shape.width(), "the moments do not match the statistics");
    let params = Params { strategy: Some(Strategy::Count), ..params.clone() };
    let mut plan = Plan::new(&data, &data.orders, shape, &[0], &params, runtime)?;
    (plan.direct, plan.envelope, plan.total_weight) = (false, None, total_weight);
    let space = Workspace::new(&plan, Cow::Borrowed(&data.orders), Cow::Borrowed(shape), vec![0])?;

    // Once rounded, each feature's bins add up exactly, though not to quite the same totals.
    let (mut rest, mut frames) = (&mut cells[..], Vec::new());
    for bins in n_bins {
        let own = rest.split_off_mut(..(bins + 1) * width).expect("the length was checked");
        let total = |cell: usize| {
            let round = rounding(own[cell..].iter().step_by(width).map(|sum| sum.abs()).sum());
            own[cell..].iter_mut().step_by(width).fold(0.0, |total, sum| {
                *sum = round(*sum);
                total + *sum
            })
        };
        let totals: Vec<f64> = (0..width).map(total).collect();
        let tolerance =
            if params.objective.is_for_classes() { 1e-14 * totals[1] } else { crate::split::TIE * cost };
        let (count, weight, sums) = (totals[0], totals[1], totals[2..].to_vec());
        let mut frame = Frame { count, weight, sums, tolerance, ceiling: f64::INFINITY, ..Frame::default() };
        if plan.charged.binary_search(&(frames.len() as u32)).is_ok() {
            frame.noise = Noise::of_moments(bytemuck::cast_slice(moments), shape, &frame, |_| 0.0, false);
        }
        frames.push(frame);
    }
    let (histograms, span, constant) = (Histograms::of_sums(cells), space.whole(), Features::default());
    let (mut scratch, (depth, path), n_features) = (Scratch::default(), params.origin, n_bins.len() as u32);
    scratch.judge.open(0, &plan, &frames[0], UNBOUNDED);
    for place in 0..n_features {
        let feature = (first_feature(&plan, depth, path) + place) % n_features;
        let (frame, histograms) = (&frames[feature as usize], Some(&histograms));
        let scene = Scene {
            plan: &plan,
            space: &space,
            span: &span,
            frame,
            histograms,
            constant: &constant,
            seed: 0,
        };
        scene.search(&[Turn { feature, place, run: 0..0 }], &mut scratch)?;
    }
    scratch.judge.flush(&plan, &space)?;
    let (contest, leaf) = (scratch.judge.contest(), Node::leaf(0, frames[0].weight, f64::NAN));
    let best = winner(&plan, contest, leaf.weight)?.filter(|best| best.gain >= -contest.tolerance);
    Ok(best.map(|best| {
        (
            Rule::new(&plan, &leaf, &best, &data.ranks[0], std::iter::empty()).split,
            [0, 1].map(|branch| derive(path, branch)),
        )
    }))
}
