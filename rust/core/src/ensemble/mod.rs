//! Many trees from one ranking of the data.

mod boosting;
mod forest;
mod loss;
mod ties;

pub use boosting::{Booster, Stage};
pub use forest::{Bootstrap, grow_forest};
pub use loss::Loss;

use crate::prune::WeakestLinks;
use crate::{Result, Tree};

fn pruned(tree: Tree, alpha: f64) -> Result<Tree> {
    if alpha == 0.0 {
        return Ok(tree);
    }
    let links = WeakestLinks::new(&tree)?;
    links.subtree(&tree, links.step_at(alpha))
}
