//! The caller's own criterion, which scores cuts in batches.

use super::concave_bounds::ConcaveBounds;
use super::two_classes::{Pair, TwoClassGain, minus, scan_two_classes};
use super::{BatchCriterion, Criterion, GainScale, ScanInput, ScanWork, Selection, Setup, scan_deferred};
use crate::Result;
use crate::scan::TIE;
use crate::stats::{AnyReader, SumKind};
use crate::tree::Node;

pub struct Custom<'a> {
    batched: &'a dyn BatchCriterion,
    /// For a concave impurity of two classes. Only the cuts that they let through reach the criterion.
    bounds: Option<ConcaveBounds>,
}

impl<'a> Custom<'a> {
    pub fn new(batched: &'a dyn BatchCriterion, setup: Setup) -> Result<Self> {
        let capabilities = batched.capabilities();
        let has_two_classes = setup.targets.n_classes == [2] && setup.targets.n_values == 0;
        let is_bounded = capabilities.concave && !capabilities.gain && has_two_classes && setup.may_skip_cuts;
        Ok(Self { batched, bounds: is_bounded.then(|| ConcaveBounds::new(batched)).transpose()? })
    }
}

impl Criterion for Custom<'_> {
    fn sum_kind(&self) -> SumKind {
        if self.bounds.is_some() { SumKind::Classes } else { SumKind::Sums }
    }

    fn with_scanner(&self, input: ScanInput, work: ScanWork) -> Result<()> {
        let Some(bounds) = &self.bounds else { return scan_deferred(input, work) };
        let gain_at = |total| BoundedGain { bounds, least_parent_cost: bounds.cost(total).lower };
        match input.reader {
            AnyReader::UnitClasses(rows) => scan_two_classes(rows, gain_at, input, work),
            AnyReader::FloatClasses(rows) => scan_two_classes(rows, gain_at, input, work),
            _ => panic!("weights are not packed where gains are deferred"),
        }
    }

    fn batched(&self) -> &dyn BatchCriterion {
        self.batched
    }

    fn defers_gains(&self) -> bool {
        true
    }

    /// The tolerance is set once the node's impurity has been scored.
    fn gain_scale(&self, _: &Node, _: &[f64], _: f64) -> GainScale {
        GainScale { max_gain: f64::INFINITY, tolerance: 0.0 }
    }

    fn selection(&self) -> Selection {
        if self.batched.capabilities().select { Selection::Custom } else { Selection::Gain }
    }
}

#[derive(Clone, Copy)]
struct BoundedGain<'a> {
    bounds: &'a ConcaveBounds,
    least_parent_cost: f64,
}

impl TwoClassGain for BoundedGain<'_> {
    #[inline(always)]
    fn gain(self, left: Pair, total: Pair) -> f64 {
        let least = self.least_parent_cost
            - self.bounds.cost(left).upper
            - self.bounds.cost(minus(total, left)).upper;
        least - 2.0 * TIE * (self.least_parent_cost.abs() + least.abs())
    }

    /// The parent's cost is the same bound as in `gain`, so its error cancels.
    #[inline(always)]
    fn may_exceed(self, left: Pair, total: Pair, floor: f64) -> bool {
        self.least_parent_cost - self.bounds.cost(left).lower - self.bounds.cost(minus(total, left)).lower
            >= floor
    }
}
