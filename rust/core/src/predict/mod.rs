//! Prediction. [`crate::Tree::descend`] states how a row is routed; `nodes` holds its tuned twins.

mod block;
mod ensemble;
mod narrowed;
mod nodes;
mod paths;
mod shallow;
mod shap;
mod single;
mod sparse;
#[cfg(test)]
mod tests;

pub(crate) use block::Predictors;
pub use ensemble::{Ensemble, EnsembleCache};
pub use paths::Paths;
pub use shap::ShapValues;
