//! Many trees from one ranking of the data.

mod boosting;
mod cross_fitting;
mod forest;
mod level_orders;
pub mod loss;
mod monotonic_steps;
mod scores;
mod stage;
mod ties;
mod validation;

pub use boosting::{Booster, Features};
pub use forest::{Bootstrap, Forest, grow_forest};
pub use scores::{RawScores, TreeRows};
pub use stage::{FittedStage, Stage, StepRule};
pub use validation::ValidationSet;

use crate::prune::WeakestLinks;
use crate::{Result, Tree};

fn pruned(tree: Tree, alpha: f64) -> Result<Tree> {
    if alpha == 0.0 {
        return Ok(tree);
    }
    let links = WeakestLinks::new(&tree)?;
    links.subtree(&tree, links.step_at(alpha))
}
