//! Prediction. [`crate::Tree::descend`] states how a row is routed; `nodes` holds its tuned twins.

mod block;
mod ensemble;
mod nodes;
mod paths;
mod single;

pub(crate) use block::Predictors;
pub use ensemble::Ensemble;
pub use paths::Paths;
