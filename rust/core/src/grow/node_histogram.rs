//! The histogram that a large node keeps, so that only its smaller child has to be counted.

use super::grower::{Grower, OpenNode};
use crate::Result;
use crate::histogram::{Bins, Histogram, NodeRows};
use crate::plan::Plan;
use crate::stats::{AnyReader, NodeStats, SumKind};
use crate::tuning::{KEPT_HISTOGRAM_RATIO, KEPT_HISTOGRAM_ROWS};
use crate::workspace::{FeatureSet, Span, Workspace};

#[derive(Clone)]
pub struct NodeHistogram {
    /// The bins of every counted feature.
    pub bins: Histogram,
    /// The classes that have a place in each bin.
    pub classes: Vec<u32>,
}

fn node_rows<'a>(
    plan: &'a Plan,
    space: &'a Workspace,
    span: &Span,
    constant: &'a FeatureSet,
    stats: &'a NodeStats,
) -> NodeRows<'a> {
    let reader = AnyReader::new(plan.sum_kind, space, stats);
    NodeRows { space, entries: space.entries_of(span), reader, features: &plan.counted, constant }
}

impl NodeHistogram {
    /// Whether a node of `n_rows`, with bins of about `width` cells, does well to keep one.
    pub fn pays(plan: &Plan, n_rows: usize, width: usize) -> bool {
        let most_ratio = if plan.sum_kind == SumKind::Classes { 1 } else { KEPT_HISTOGRAM_RATIO };
        n_rows >= KEPT_HISTOGRAM_ROWS
            && plan.n_bins > 0
            && plan.children_inherit()
            && plan.params.max_features.saturating_mul(most_ratio) >= plan.data.n_features()
            && !plan.params.random_cuts
            && 2 * n_rows * plan.counted.len() >= plan.n_bins * width.max(4)
    }

    pub fn new(
        plan: &Plan,
        space: &Workspace,
        span: &Span,
        constant: &FeatureSet,
        stats: &NodeStats,
    ) -> Result<Box<Self>> {
        let bins = Histogram::of_rows(node_rows(plan, space, span, constant, stats), plan.runtime)?;
        Ok(Box::new(Self { bins, classes: stats.classes.clone() }))
    }

    /// The bins of the feature that has the fewest, among those that hold the node's rows.
    pub fn any_feature(&self, plan: &Plan, constant: &FeatureSet) -> Option<Bins<'_>> {
        let mut end = 0;
        let stretches = plan.counted.iter().filter_map(|counted| {
            end += counted.n_ranks;
            (!constant.contains(counted.feature)).then_some(end - counted.n_ranks..end)
        });
        stretches.min_by_key(|bins| bins.len()).map(|bins| self.bins.bins(bins))
    }
}

impl Grower<'_> {
    /// Leaves the parent's histogram, less the rows of the `smaller` child, to the larger child.
    pub fn subtract_histograms(
        &mut self,
        space: &Workspace,
        parent: OpenNode,
        smaller: &Span,
        children: &mut [OpenNode],
    ) -> Result<()> {
        let plan = self.plan;
        let Some(mut histogram) = parent.histogram else { return Ok(()) };
        let (mut small, mut large) = (None, None);
        for child in children {
            // A child that is quantized afresh has other sums.
            if child.quantization.is_some()
                && NodeHistogram::pays(plan, child.span.rows.len(), histogram.classes.len())
            {
                let slot = if child.span.rows == smaller.rows { &mut small } else { &mut large };
                *slot = Some(child);
            }
        }
        let Some(large) = large else { return Ok(()) };
        let stats = &mut self.searcher.stats;
        let n_classes = if space.targets.n_values == 0 { self.arrays.width } else { 0 };
        stats.place_classes(histogram.classes.iter().copied(), n_classes);
        match small {
            Some(small) => {
                let own = NodeHistogram::new(plan, space, smaller, &parent.constant, stats)?;
                histogram.bins.subtract(&own.bins);
                small.histogram = Some(own);
            }
            None => histogram
                .bins
                .remove_rows(node_rows(plan, space, smaller, &parent.constant, stats), plan.runtime)?,
        }
        large.histogram = Some(histogram);
        Ok(())
    }
}
