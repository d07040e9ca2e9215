//! Every tuned router against [`Tree::descend`].

use super::{Ensemble, EnsembleCache};
use crate::testing::{Problem, Shape, Weights};
use crate::{Matrix, Objective, Params, Runtime, Simd, Tree};

/// Rows whose values lie on the trees' thresholds, next to them, or far off.
fn awkward_rows(trees: &[Tree], n_rows: usize, n_features: usize) -> ndarray::Array2<f64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let splits: Vec<_> =
        trees.iter().flat_map(|tree| &tree.nodes).filter(|node| node.threshold.is_finite()).collect();
    ndarray::Array2::from_shape_fn((n_rows, n_features), |(row, feature)| {
        let own: Vec<_> = splits.iter().filter(|node| node.feature == feature as i32).collect();
        let threshold = rng.choice(own).map_or(0.5, |node| node.threshold);
        let awkward = [threshold, threshold.next_up(), threshold.next_down(), f64::NAN, 0.0, 1e300, -1e-300];
        // The first block has no value that is in doubt once rounded.
        if row < 256 || rng.bool() { rng.f64() } else { awkward[rng.usize(..awkward.len())] }
    })
}

#[test]
fn many_classes_add_up_whether_leaves_are_pure_or_not() {
    let shape = Shape { n_rows: 300, n_classes: 6, n_outputs: 1, weights: Weights::Unit, has_missing: true };
    let problem = Problem::new(shape, 0);
    let tree = problem.grow(&Params { max_depth: 8, ..Params::new(Objective::Gini) }, &Runtime::default());
    let leaves = tree.apply(problem.matrix(), &Runtime::default()).unwrap();
    let expected: Vec<f64> = leaves.iter().flat_map(|&leaf| tree.value(leaf as usize)).copied().collect();
    assert!(expected.contains(&1.0) && expected.iter().any(|share| share.fract() != 0.0));
    assert_eq!(tree.predict(problem.matrix(), &Runtime::default()).unwrap(), expected);
}

#[test]
fn sets_of_levels_route_any_code_as_a_plain_walk_does() {
    let shape = Shape { n_rows: 400, n_classes: 0, n_outputs: 1, weights: Weights::Unit, has_missing: true };
    let n_levels = [3, 31, 32, 33, 300];
    for max_depth in [4, 99] {
        let params =
            Params { max_depth, category_penalty: 0.0, ..Params::new(Objective::SquaredError { l2: 0.0 }) };
        let mut options = params.ranking(7);
        options.n_levels = n_levels.map(Some).to_vec();
        let mut problem = Problem::new(shape, 0);
        for mut row in problem.x.rows_mut() {
            row.iter_mut().zip(n_levels).for_each(|(value, count)| *value = (*value * count as f64).floor());
        }
        let tree = problem.grow_from(problem.matrix(), &options, &params, &Runtime::default());
        let strangers = [-1.0, -0.5, 31.0, 32.0, 63.0, 64.0, 511.0, 512.0, 3e9, -1e30, 1e30, 2.5, f64::NAN];
        problem
            .x
            .iter_mut()
            .step_by(11)
            .zip(strangers.iter().cycle())
            .for_each(|(value, other)| *value = *other);
        let narrow = problem.x.mapv(|value| value as f32);
        for simd in Simd::all() {
            let mut runtime = Runtime::default();
            runtime.simd = simd;
            for matrix in [problem.matrix().reborrow(), Matrix::F32(narrow.view())] {
                let mut expected = Vec::new();
                for row in 0..400 {
                    tree.descend(
                        0,
                        |feature| matrix.get(row, feature),
                        |node, _| expected.push(tree.values[node]),
                    );
                }
                assert_eq!(tree.predict(matrix, &runtime).unwrap(), expected);
                let twice = Ensemble::new(vec![&tree, &tree], &[0.5, 0.5], 1).unwrap();
                assert_eq!(twice.predict(matrix, &EnsembleCache::default(), &runtime).unwrap(), expected);
            }
        }
    }
}

#[test]
fn ensembles_add_up_what_each_tree_answers() {
    for (max_depth, n_rows) in [(0, 40), (3, 31), (3, 32), (6, 700), (99, 7), (99, 700)] {
        let shape =
            Shape { n_rows: 400, n_classes: 0, n_outputs: 1, weights: Weights::Unit, has_missing: true };
        let params = Params { max_depth, ..Params::new(Objective::SquaredError { l2: 0.0 }) };
        let trees: Vec<_> =
            (0..4).map(|seed| Problem::new(shape, seed).grow(&params, &Runtime::default())).collect();
        let rows =
            Problem { x: awkward_rows(&trees, n_rows, trees[0].n_features), targets: Default::default() };
        let rates = [0.5, 0.1, 1.0, 0.3];
        let mut expected = vec![0.0; 2 * n_rows];
        for (row, values) in rows.x.rows().into_iter().enumerate() {
            for (index, tree) in trees.iter().enumerate() {
                tree.descend(
                    0,
                    |feature| values[feature],
                    |node, _| expected[2 * row + index % 2] += rates[index] * tree.values[node],
                );
            }
        }
        let ensemble = Ensemble::new(trees.iter().collect(), &rates, 2).unwrap();
        for simd in Simd::all() {
            let mut runtime = Runtime::default();
            runtime.simd = simd;
            for matrix in [rows.matrix().reborrow(), Matrix::Sparse(&rows.sparse())] {
                assert_eq!(ensemble.predict(matrix, &EnsembleCache::default(), &runtime).unwrap(), expected);
            }
        }
    }
}
