//! Growth to full depth, on both sides of every size in [`crate::tuning`].

use crate::criterion::{Batch, BatchCriterion, Capabilities};
use crate::testing::{Greedy, Problem, Shape, Weights, assert_same_tree};
use crate::{Algorithm, Lookahead, Matrix, Objective, Params, Result, Runtime, Simd, Strategy};

/// Gini impurity as a caller would write it.
struct CustomGini {
    concave: bool,
}

impl BatchCriterion for CustomGini {
    fn capabilities(&self) -> Capabilities {
        Capabilities { impurity: true, concave: self.concave, parallel: true, ..Capabilities::default() }
    }

    fn impurity(&self, nodes: Batch) -> Result<Vec<f64>> {
        let share = |sums: &[f64], node: usize| sums[node] / nodes.weights[node];
        let gini = |node| 1.0 - nodes.columns().map(|sums| share(sums, node).powi(2)).sum::<f64>();
        Ok((0..nodes.weights.len()).map(gini).collect())
    }
}

/// Each size with each kind of weight. Missing values alternate.
fn shapes(sizes: &[usize], n_classes: usize, n_outputs: usize) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for &n_rows in sizes {
        for weights in [Weights::Unit, Weights::Whole, Weights::Fractional] {
            shapes.push(Shape { n_rows, n_classes, n_outputs, weights, has_missing: shapes.len() % 2 == 1 });
        }
    }
    shapes
}

fn assert_every_path_gives(expected: &crate::Tree, problem: &Problem, params: &Params) {
    for (simd, threads) in Simd::all().into_iter().zip([1, 1, 3]) {
        let mut runtime = Runtime::new(threads, None);
        runtime.simd = simd;
        assert_same_tree(&problem.grow(params, &runtime), expected);
    }
    for strategy in [Strategy::Count, Strategy::Presorted, Strategy::SortInNode] {
        let params = Params { strategy: Some(strategy), ..params.clone() };
        assert_same_tree(&problem.grow(&params, &Runtime::default()), expected);
    }
    let (sparse, options) = (problem.sparse(), params.ranking(problem.x.ncols()));
    assert_same_tree(
        &problem.grow_from(Matrix::Sparse(&sparse), &options, params, &Runtime::default()),
        expected,
    );
}

fn check(objective: Objective, shapes: Vec<Shape>) {
    for (seed, shape) in (0..).zip(shapes) {
        println!("{shape:?}");
        let problem = Problem::new(shape, seed);
        let min_samples_leaf = if seed % 4 == 3 { 3 } else { 1 };
        let params = Params { min_samples_leaf, ..Params::new(objective) };
        let tree = problem.grow(&params, &Runtime::default());
        Greedy { problem: &problem, objective, min_samples_leaf }.check(&tree);
        assert_every_path_gives(&tree, &problem, &params);
    }
}

#[test]
fn two_classes() {
    // Whole weights fit beside the row and the class up to 256 rows.
    check(Objective::Gini, shapes(&[20, 256, 257, 1400], 2, 1));
    check(Objective::Entropy, shapes(&[90, 600], 2, 1));
}

#[test]
fn many_classes() {
    // Eight classes fit beside the row up to 512 rows, and so in the subtrees of larger sets.
    check(Objective::Gini, shapes(&[64, 512, 513, 1100], 8, 1));
    check(Objective::Entropy, shapes(&[64, 513], 8, 1));
}

#[test]
fn regression() {
    check(Objective::SquaredError { l2: 0.0 }, shapes(&[30, 280, 1400], 0, 1));
    check(Objective::Poisson, shapes(&[30, 400], 0, 1));
    check(Objective::AbsoluteError, shapes(&[12, 70], 0, 1));
}

#[test]
fn several_outputs() {
    check(Objective::Gini, shapes(&[30, 300], 3, 2));
    check(Objective::SquaredError { l2: 0.0 }, shapes(&[30, 300], 0, 2));
}

#[test]
fn custom_criteria() {
    check(Objective::Custom(&CustomGini { concave: true }), shapes(&[40, 600], 2, 1));
    check(Objective::Custom(&CustomGini { concave: false }), shapes(&[40, 513], 8, 1));
}

#[test]
fn drawn_features_random_cuts_and_fractional_rows_do_not_depend_on_the_path() {
    let gini = Params::new(Objective::Gini);
    let c45 = Params { algorithm: Algorithm::C45 { min_weight: 2.0 }, ..Params::new(Objective::GainRatio) };
    let variants = [Params { max_features: 2, ..gini.clone() }, Params { random_cuts: true, ..gini }, c45];
    for (seed, shape) in (0..).zip(shapes(&[200, 600], 8, 1)) {
        let problem = Problem::new(shape, seed);
        for params in &variants {
            assert_every_path_gives(&problem.grow(params, &Runtime::default()), &problem, params);
        }
    }
}

#[test]
fn small_nodes_split_levels_as_the_usual_search_does() {
    let regression = |l2| (Objective::SquaredError { l2 }, 0);
    for (objective, n_classes) in
        [(Objective::Gini, 2), (Objective::Entropy, 2), regression(0.0), regression(1.0)]
    {
        for (seed, shape) in (0..).zip(shapes(&[29, 90, 400, 400], n_classes, 1)) {
            let mut problem = Problem::new(shape, seed);
            let counts = [3, 7, 11, 12, 40, 2, 5];
            for mut row in problem.x.rows_mut() {
                row.iter_mut()
                    .zip(counts)
                    .for_each(|(value, count)| *value = (value.powi(2) * count as f64).floor());
            }
            // Whole targets make levels tie.
            problem
                .targets
                .values
                .iter_mut()
                .skip(seed as usize % 2 * 400)
                .for_each(|value| *value = value.round());
            for (max_features, category_penalty) in [(7, 1.0), (7, 0.0), (2, 1.0), (1, 0.3)] {
                let params = Params { max_features, category_penalty, ..Params::new(objective) };
                let mut options = params.ranking(7);
                options.n_levels = counts[..6].iter().copied().map(Some).collect();
                let usual = Params { strategy: Some(Strategy::Count), ..params.clone() };
                let expected = problem.grow_from(problem.matrix(), &options, &usual, &Runtime::default());
                for simd in Simd::all() {
                    let mut runtime = Runtime::default();
                    runtime.simd = simd;
                    let tree = problem.grow_from(problem.matrix(), &options, &params, &runtime);
                    assert_same_tree(&tree, &expected);
                    assert_eq!(tree.collapse([]).unwrap().levels, expected.collapse([]).unwrap().levels);
                }
            }
        }
    }
}

#[test]
fn lookahead_does_not_depend_on_the_path_and_beats_greedy_growth() {
    let cost = |tree: &crate::Tree| -> f64 {
        tree.nodes.iter().filter(|node| node.is_leaf()).map(|node| node.cost()).sum()
    };
    for (objective, n_classes) in [(Objective::Gini, 3), (Objective::SquaredError { l2: 0.0 }, 0)] {
        for (seed, shape) in (0..).zip(shapes(&[300], n_classes, 1)) {
            let problem = Problem::new(shape, seed);
            let greedy = Params { max_depth: 5, ..Params::new(objective) };
            let params =
                Params { lookahead: Lookahead { n_candidates: 4, ccp_alpha: 0.0 }, ..greedy.clone() };
            let tree = problem.grow(&params, &Runtime::default());
            assert!(cost(&tree) < cost(&problem.grow(&greedy, &Runtime::default())));
            assert_every_path_gives(&tree, &problem, &params);
        }
    }
}
