//! Pruners against a search of every pruned subtree.

use super::{PruningSet, WeakestLinks, collapse, reduced_error};
use crate::testing::{Problem, Shape, Weights};
use crate::{Objective, Params, Runtime, Tree};

fn problem(seed: u64) -> Problem {
    Problem::new(
        Shape { n_rows: 150, n_classes: 3, n_outputs: 1, weights: Weights::Unit, has_missing: true },
        seed,
    )
}

fn grown(problem: &Problem) -> Tree {
    problem.grow(&Params { max_depth: 4, ..Params::new(Objective::Gini) }, &Runtime::default())
}

/// The leaves of every tree that pruning below `node` can leave.
fn prunings(tree: &Tree, node: usize) -> Vec<Vec<usize>> {
    let mut all = vec![vec![node]];
    if let [left, right] = *tree.children_of(node) {
        let rights = prunings(tree, right as usize);
        for left in prunings(tree, left as usize) {
            all.extend(rights.iter().map(|right| [&left[..], right].concat()));
        }
    }
    all
}

/// A tree's errors on some rows, and its nodes.
fn errors_and_size(tree: &Tree, problem: &Problem) -> (usize, usize) {
    let shares = tree.predict(problem.matrix(), &Runtime::default()).unwrap();
    let likeliest = |shares: &[f64]| {
        (0..3).fold(0, |best, class| if shares[class] > shares[best] { class } else { best })
    };
    let wrong = shares
        .chunks(3)
        .zip(&problem.targets.labels)
        .filter(|(shares, label)| likeliest(shares) != **label as usize);
    (wrong.count(), tree.nodes.len())
}

#[test]
fn cost_complexity_pruning_finds_the_least_penalised_cost() {
    for seed in 0..5 {
        let tree = grown(&problem(seed));
        let links = WeakestLinks::new(&tree).unwrap();
        for alpha in [0.001, 0.005, 0.01, 0.02, 0.1] {
            let cost = |tree: &Tree, leaf: usize| tree.nodes[leaf].cost() / tree.nodes[0].weight + alpha;
            let costs = prunings(&tree, 0)
                .into_iter()
                .map(|leaves| leaves.iter().map(|&leaf| cost(&tree, leaf)).sum());
            let pruned = links.subtree(&tree, links.step_at(alpha)).unwrap();
            let got: f64 = (0..pruned.nodes.len())
                .filter(|&id| pruned.nodes[id].is_leaf())
                .map(|id| cost(&pruned, id))
                .sum();
            assert!((got - costs.fold(f64::INFINITY, f64::min)).abs() < 1e-12);
        }
    }
}

#[test]
fn pruning_by_errors_finds_the_smallest_tree_with_the_fewest() {
    let runtime = Runtime::default();
    for seed in 0..3 {
        let (training, held_out) = (problem(seed), problem(seed + 100));
        let tree = grown(&training);
        let best = |rows: &Problem| {
            prunings(&tree, 0)
                .into_iter()
                .map(|leaves| errors_and_size(&tree.collapse(leaves).unwrap(), rows))
                .min()
                .unwrap()
        };
        let on_held_out = PruningSet::new(held_out.matrix(), &held_out.targets, None, &runtime).unwrap();
        assert_eq!(errors_and_size(&reduced_error(&tree, &on_held_out).unwrap(), &held_out), best(&held_out));
        let on_training = PruningSet::new(training.matrix(), &training.targets, None, &runtime).unwrap();
        assert_eq!(errors_and_size(&collapse(&tree, &on_training).unwrap(), &training), best(&training));
    }
}
