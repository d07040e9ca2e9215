//! Gini impurity.

use super::many_classes::{ManyClassImpurity, scan_many_classes, score_class_lanes};
use super::two_classes::{Pair, TwoClassGain, scan_two_classes, score_two_class_lanes};
use super::{
    Batch, BatchCriterion, Criterion, GainScale, ROUNDING, ScanInput, ScanWork, Setup, scan_deferred,
};
use crate::Result;
use crate::scan::lanes::{LaneTable, SmallTargets};
use crate::stats::{ClassTerm, SumKind, with_class_reader};
use crate::tree::Node;

pub struct Gini {
    n_outputs: usize,
}

impl Gini {
    pub fn new(setup: Setup) -> Self {
        Self { n_outputs: setup.targets.n_outputs() }
    }
}

#[inline(always)]
fn term(share: f64) -> f64 {
    share * (1.0 - share)
}

impl BatchCriterion for Gini {
    fn impurity(&self, nodes: Batch) -> Result<Vec<f64>> {
        nodes.mean_of_terms(self.n_outputs, term)
    }
}

impl Criterion for Gini {
    fn sum_kind(&self) -> SumKind {
        if self.n_outputs == 1 { SumKind::Classes } else { SumKind::Sums }
    }

    fn with_scanner(&self, input: ScanInput, work: ScanWork) -> Result<()> {
        with_class_reader!(input.reader, rows => match input.node.classes.len() {
            2 => scan_two_classes(rows, TwoClassGini::new, input, work),
            _ => scan_many_classes(rows, Square, input, work),
        }, else scan_deferred(input, work))
    }

    fn batched(&self) -> &dyn BatchCriterion {
        self
    }

    fn defers_gains(&self) -> bool {
        self.n_outputs > 1
    }

    fn gain_scale(&self, node: &Node, _: &[f64], weight: f64) -> GainScale {
        GainScale::new(node.cost(), ROUNDING * weight)
    }

    fn gain_is_sum_of_squares(&self) -> bool {
        self.n_outputs == 1
    }

    fn scores_lanes(&self) -> bool {
        self.n_outputs == 1
    }

    fn score_lanes(&self, rows: &SmallTargets, table: LaneTable) {
        match rows.classes.len() {
            2 => score_two_class_lanes(rows, TwoClassGini::new, table),
            _ => score_class_lanes(rows, Square, table),
        }
    }

    fn has_class_sums(&self) -> bool {
        true
    }

    fn best_subset_is_prefix(&self, n_classes: usize) -> bool {
        self.n_outputs == 1 && n_classes == 2
    }

    fn class_impurity(&self, class_weights: &[f64], weight: f64) -> f64 {
        let present = class_weights.iter().filter(|class| **class != 0.0);
        present.map(|class| term(class / weight)).sum::<f64>() / self.n_outputs as f64
    }
}

#[derive(Clone, Copy)]
struct TwoClassGini {
    half_weight: f64,
}

impl TwoClassGini {
    #[inline(always)]
    fn new(total: Pair) -> Self {
        Self { half_weight: 0.5 * (total[0] + total[1]) }
    }
}

/// The gain is the first number, divided by the second and by half the node's weight.
#[inline(always)]
fn numerator_and_denominator(left: Pair, total: Pair) -> (f64, f64) {
    let cross = left[1] * total[0] - left[0] * total[1];
    let weight = left[0] + left[1];
    (cross * cross, weight * (total[0] + total[1] - weight))
}

impl TwoClassGain for TwoClassGini {
    #[inline(always)]
    fn gain(self, left: Pair, total: Pair) -> f64 {
        let (numerator, denominator) = numerator_and_denominator(left, total);
        numerator / (self.half_weight * denominator)
    }

    #[inline(always)]
    fn may_exceed(self, left: Pair, total: Pair, floor: f64) -> bool {
        let (numerator, denominator) = numerator_and_denominator(left, total);
        numerator > floor * self.half_weight * denominator
    }
}

#[derive(Clone, Copy)]
struct Square;

impl ClassTerm for Square {
    #[inline(always)]
    fn of(self, weight: f64) -> f64 {
        weight * weight
    }
}

impl ManyClassImpurity for Square {
    #[inline(always)]
    fn purity(self, terms: f64, weight: f64) -> f64 {
        terms / weight
    }

    #[inline(always)]
    fn purities_exceed(self, terms: [f64; 2], weights: [f64; 2], least: f64) -> bool {
        terms[0] * weights[1] + terms[1] * weights[0] > least * (weights[0] * weights[1])
    }
}
