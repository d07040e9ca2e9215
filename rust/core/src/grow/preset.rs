//! What each [`Algorithm`] stands for: a splitter, a rule for missing values and a few conventions.

use crate::criterion::Criterion;
use crate::data::Column;
use crate::splitter::c45::C45;
use crate::splitter::{Cart, Id3, MissingRule, Random, Splitter};
use crate::{Algorithm, Params};

pub struct Preset {
    pub missing: MissingRule,
    /// Whether deep nodes vary the feature that wins a tie.
    pub rotates_ties: bool,
    pub category_penalty: f64,
}

impl Preset {
    pub fn of(params: &Params) -> Self {
        match params.algorithm {
            Algorithm::Cart => Self {
                missing: MissingRule::Learned,
                rotates_ties: true,
                category_penalty: params.category_penalty,
            },
            Algorithm::Id3 { .. } => {
                Self { missing: MissingRule::Learned, rotates_ties: false, category_penalty: 0.0 }
            }
            Algorithm::C45 { .. } => {
                Self { missing: MissingRule::Spread, rotates_ties: false, category_penalty: 0.0 }
            }
        }
    }

    /// The splitter of a tree whose rows have this number and weight.
    pub fn splitter(
        params: &Params,
        criterion: &dyn Criterion,
        columns: &[Column],
        n_rows: usize,
        weight: f64,
    ) -> Box<dyn Splitter> {
        let cart = Cart { min_gain: params.min_impurity_decrease * weight };
        match params.algorithm {
            Algorithm::Cart if params.random_cuts => Box::new(Random(cart)),
            Algorithm::Cart => Box::new(cart),
            Algorithm::Id3 { min_gain } => Box::new(Id3 { min_gain }),
            Algorithm::C45 { min_weight } => {
                Box::new(C45::new(min_weight, criterion, params.objective.node_values(), columns, n_rows))
            }
        }
    }
}
