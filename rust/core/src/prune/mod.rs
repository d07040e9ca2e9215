//! Ways to cut a grown tree back, one to a file.

mod auc;
mod collapse;
mod cross_validation;
mod error_based;
mod metric;
mod minimum_error;
mod pessimistic;
mod pruning_set;
mod reduced_error;
#[cfg(test)]
mod tests;
mod weakest_link;

pub use auc::auc_by_alpha;
pub use collapse::collapse;
pub use cross_validation::{losses_by_alpha, predictions_by_alpha};
pub use error_based::{Confidence, error_based};
pub use metric::Metric;
pub use minimum_error::minimum_error;
pub use pessimistic::pessimistic;
pub use pruning_set::PruningSet;
pub use reduced_error::reduced_error;
pub use weakest_link::WeakestLinks;
