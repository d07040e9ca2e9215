//! Growth from histograms, for rows that are spread over many machines.
//!
//! Features are bin numbers. A node's histogram has, for each feature, a bin for each number and one
//! more for missing values; a bin is a count, a weight and the sample's sums. Histograms of disjoint
//! rows add up cell by cell.

use std::borrow::Cow;

use super::finish::UNBOUNDED;
use super::rule::{Rule, Split};
use super::search::first_feature;
use crate::data::Dataset;
use crate::error::ensure;
use crate::random::derive;
use crate::split::{Features, Frame, Histograms, Plan, Scene, Scratch, Turn, Workspace, rounding, winner};
use crate::tree::Node;
use crate::{Matrix, Objective, Params, Result, Runtime, Sample, Strategy, memory};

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
    let (width, per_node) = (2 + sample.width(), n_bins.iter().map(|bins| bins + 1).sum::<usize>());
    let mut cells: Vec<f64> = memory::zeroed(n_nodes * per_node * width)?;
    let mut places = vec![0; n_bins.len()];
    for (row, &slot) in slots.iter().enumerate().filter(|(_, slot)| **slot >= 0) {
        let (weight, mut first) = (sample.weight(row), slot as usize * per_node);
        for (feature, (place, &bins)) in places.iter_mut().zip(n_bins).enumerate() {
            let value = matrix.get(row, feature);
            *place = (first + if value.is_nan() { bins } else { bins.min(value as usize) }) * width;
            first += bins + 1;
        }
        let mut add =
            |cell: usize, amount: f64| places.iter().for_each(|place| cells[place + cell] += amount);
        add(0, 1.0);
        add(1, weight);
        match sample.values_of(row) {
            [] => sample.for_each_class(row, |class| add(2 + class, weight)),
            values => (2..).zip(values).for_each(|(cell, value)| add(cell, weight * value)),
        }
    }
    Ok(cells)
}

/// The split that the grower would make at the node `params.origin` of a tree of `total_weight`, and
/// the paths of its children. `shape` is any one row of the sample.
pub fn split_bins(
    mut cells: Vec<f64>,
    (n_bins, categorical): (&[usize], &[bool]),
    (shape, total_weight): (&Sample, f64),
    params: &Params,
    runtime: &Runtime,
) -> Result<Option<(Split, [u64; 2])>> {
    let (data, width) = (Dataset::of_bins(n_bins, categorical), 2 + shape.width());
    shape.check(1)?;
    ensure!(
        !n_bins.is_empty() && cells.len() == width * n_bins.iter().map(|bins| bins + 1).sum::<usize>(),
        "the histogram does not match its bins"
    );
    ensure!(
        !matches!(params.objective, Objective::AbsoluteError),
        "absolute error cannot be scored from histograms"
    );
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
        let tolerance = if params.objective.is_for_classes() { 1e-14 * totals[1] } else { 0.0 };
        let (count, weight, sums) = (totals[0], totals[1], totals[2..].to_vec());
        frames.push(Frame { count, weight, sums, tolerance, ceiling: f64::INFINITY, ..Frame::default() });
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
