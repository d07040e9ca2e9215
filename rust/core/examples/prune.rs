//! Grows a tree on noisy data and cuts it back: `cargo run -p dtree-core --example prune`.

use dtree_core::ndarray::{Array2, Axis};
use dtree_core::prune::WeakestLinks;
use dtree_core::{Dataset, Matrix, Objective, Params, Result, Runtime, Targets, Tree, grow};

/// The full tree and the pruned one, for a class that is `x0 > 0.5` nine times in ten.
fn trees() -> Result<(Tree, Tree)> {
    let mut rng = fastrand::Rng::with_seed(0);
    let x = Array2::from_shape_simple_fn((5000, 4), || rng.f32());
    let labels = x.axis_iter(Axis(0)).map(|row| u32::from((row[0] > 0.5) ^ (rng.f32() < 0.1))).collect();

    let (params, runtime) = (Params::new(Objective::Gini), Runtime::new(2, None));
    let data = Dataset::new(Matrix::F32(x.view()), &params.ranking(x.ncols()), &runtime)?;
    let full = grow(&data, &Targets::classes(labels, 2), None, &params, &runtime)?;
    let links = WeakestLinks::new(&full)?;
    let pruned = links.subtree(&full, links.step_at(0.01))?;
    Ok((full, pruned))
}

fn main() -> Result<()> {
    let (full, pruned) = trees()?;
    let root = &pruned.nodes[0];
    println!(
        "{} nodes pruned to {}: x{} <= {:.3}",
        full.nodes.len(),
        pruned.nodes.len(),
        root.feature,
        root.threshold
    );
    Ok(())
}

#[test]
fn pruning_leaves_the_true_split() -> Result<()> {
    let (full, pruned) = trees()?;
    assert!(full.nodes.len() > 500);
    assert_eq!((pruned.nodes.len(), pruned.nodes[0].feature), (3, 0));
    assert!((pruned.nodes[0].threshold - 0.5).abs() < 0.01);
    Ok(())
}
