//! Half the Poisson deviance. A node that would predict zero is ruled out, since its deviance on any
//! positive target is infinite.

use std::f64::consts::LN_2;

use super::mean::MeanScore;
use super::{
    Batch, BatchCriterion, Criterion, GainScale, ROUNDING, ScanInput, ScanWork, Setup, scan_deferred,
};
use crate::Result;
use crate::error::ensure;
use crate::scan::lanes::{LaneGains, LaneTable, SmallTargets, each_lane};
use crate::simd::log2;
use crate::stats::{SumKind, with_moment_reader};
use crate::tree::Node;

pub struct Poisson {
    n_outputs: usize,
}

impl Poisson {
    pub fn new(setup: Setup) -> Result<Self> {
        ensure!(setup.targets.values.iter().all(|value| *value >= 0.0), "Poisson regression needs y >= 0");
        Ok(Self { n_outputs: setup.targets.n_outputs() })
    }
}

#[inline(always)]
fn gain(sums: [f64; 2], weights: [f64; 2], mean: f64, ln: impl Fn(f64) -> f64) -> f64 {
    let gain = sums[0] * ln(sums[0] / (mean * weights[0])) + sums[1] * ln(sums[1] / (mean * weights[1]));
    if (sums[0] > 0.0) & (sums[1] > 0.0) { gain } else { f64::NEG_INFINITY }
}

impl BatchCriterion for Poisson {
    /// Without the terms that no split changes.
    fn impurity(&self, nodes: Batch) -> Result<Vec<f64>> {
        nodes
            .mean_of_terms(self.n_outputs, |mean| if mean <= 0.0 { f64::INFINITY } else { -mean * mean.ln() })
    }
}

impl Criterion for Poisson {
    fn sum_kind(&self) -> SumKind {
        if self.n_outputs == 1 { SumKind::Moments { with_counts: true } } else { SumKind::Sums }
    }

    fn with_scanner(&self, input: ScanInput, work: ScanWork) -> Result<()> {
        let node = input.node;
        with_moment_reader!(
            input.reader,
            rows => MeanScore::at_most_over_mean(node, |sums, weights, mean| gain(sums, weights, mean, f64::ln)).scan(rows, node, input.simd, work),
            else scan_deferred(input, work)
        )
    }

    fn batched(&self) -> &dyn BatchCriterion {
        self
    }

    fn defers_gains(&self) -> bool {
        self.n_outputs > 1
    }

    fn gain_scale(&self, node: &Node, means: &[f64], weight: f64) -> GainScale {
        let terms = means.iter().filter(|mean| **mean > 0.0).map(|mean| mean * (1.0 + mean.ln().abs()));
        GainScale::new(node.cost(), ROUNDING * weight * terms.sum::<f64>())
    }

    fn scores_lanes(&self) -> bool {
        self.n_outputs == 1
    }

    fn score_lanes(&self, rows: &SmallTargets, table: LaneTable) {
        let (total, weight) = (rows.totals[0], rows.total_weight);
        rows.fill(
            table,
            #[inline(always)]
            move |cuts| {
                let (left_weights, sums) = cuts.left_sums(rows.weights, rows.values);
                let gains = each_lane(
                    #[inline(always)]
                    |lane| {
                        let weights = [left_weights[lane], weight - left_weights[lane]];
                        gain(
                            [sums[lane], total - sums[lane]],
                            weights,
                            total / weight,
                            #[inline(always)]
                            |x| LN_2 * log2(x),
                        )
                    },
                );
                LaneGains { gains, left_weights }
            },
        );
    }

    fn best_subset_is_prefix(&self, n_outputs: usize) -> bool {
        n_outputs == 1
    }

    fn rules_out_cuts(&self) -> bool {
        true
    }

    fn row_loss(&self) -> Option<fn(f64, f64) -> f64> {
        Some(|value, mean| if value > 0.0 { value * (value / mean).ln() - (value - mean) } else { mean })
    }
}
