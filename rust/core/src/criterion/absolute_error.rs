//! Absolute error, of one output or the mean of several.

use super::{BatchCriterion, Capabilities, Criterion, GainScale, ScanInput, ScanWork, scan};
use crate::Result;
use crate::scan::Score;
use crate::stats::{MedianSums, Sides, SumKind};
use crate::tree::Node;

#[derive(Clone, Copy)]
pub struct AbsoluteError;

impl BatchCriterion for AbsoluteError {
    /// No sums determine it.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }
}

impl Criterion for AbsoluteError {
    fn sum_kind(&self) -> SumKind {
        SumKind::Medians
    }

    fn with_scanner(&self, input: ScanInput, work: ScanWork) -> Result<()> {
        scan(
            MedianSums::new(input.space.format, input.node, &mut input.buffers.medians)?,
            Self,
            input.simd,
            work,
        )
    }

    fn batched(&self) -> &dyn BatchCriterion {
        self
    }

    fn defers_gains(&self) -> bool {
        false
    }

    fn gain_scale(&self, node: &Node, _: &[f64], _: f64) -> GainScale {
        GainScale::new(node.cost(), 0.0)
    }

    fn row_loss(&self) -> Option<fn(f64, f64) -> f64> {
        Some(|value, median| (value - median).abs())
    }
}

impl Score<MedianSums<'_>> for AbsoluteError {
    #[inline(always)]
    fn gain(self, sums: &MedianSums) -> f64 {
        sums.decreases().sum::<f64>() / sums.n_sums() as f64
    }
}
