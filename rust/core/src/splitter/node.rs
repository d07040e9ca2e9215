//! The search of one node, feature by feature.

use std::ops::Range;

use super::Splitter;
use super::random::RandomBuffers;
use super::row_order::RowOrderBuffers;
use crate::criterion::{Criterion, ScanBuffers, ScanInput};
use crate::data::Column;
use crate::histogram::Histogram;
use crate::plan::Plan;
use crate::scan::{CandidateStore, Candidates, FeaturePass, KeptCandidates, Scanner, SplitKind};
use crate::stats::{AnyReader, NodeStats};
use crate::tuning::PARALLEL_SEARCH_CELLS;
use crate::workspace::{Span, Workspace};
use crate::{Result, memory};

/// A feature to search at a node.
#[derive(Clone)]
pub struct FeatureTask {
    pub feature: u32,
    /// Of tied features, the one with the lowest wins.
    pub tie_order: u32,
    /// Its stretch of the workspace's non-zeros, if it is sparse.
    pub nonzeros: Range<usize>,
}

/// Everything about one node that its search reads.
pub struct NodeContext<'a> {
    pub plan: &'a Plan<'a>,
    pub splitter: &'a dyn Splitter,
    pub space: &'a Workspace<'a>,
    pub span: &'a Span,
    pub stats: &'a NodeStats,
    pub reader: AnyReader<'a>,
    /// The bins of all counted features, if the node keeps them.
    pub histogram: Option<&'a Histogram>,
    /// For random cuts.
    pub seed: u64,
}

/// The search of one feature at one node.
pub struct FeatureSearch<'a, 'c> {
    pub scanner: &'a mut dyn Scanner,
    pub candidates: &'a mut Candidates<'c>,
    pub criterion: &'a dyn Criterion,
    pub stats: &'a NodeStats,
    pub column: &'a Column,
    pub task: &'a FeatureTask,
}

impl FeatureSearch<'_, '_> {
    #[inline(always)]
    pub fn pass(&self, kind: SplitKind) -> FeaturePass {
        FeaturePass { feature: self.task.feature, tie_order: self.task.tie_order, kind }
    }

    /// Starts a pass that offers cuts of this kind.
    #[inline(always)]
    pub fn begin(&mut self, kind: SplitKind) {
        self.candidates.begin(self.pass(kind));
    }
}

/// What the search of one feature found.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    /// It has no split here or in any node below.
    Constant,
    /// None of its splits here gains more than its charge.
    Unpaid,
    Searched,
}

impl Outcome {
    #[inline(always)]
    pub fn searched_if(varies: bool) -> Self {
        if varies { Self::Searched } else { Self::Constant }
    }
}

/// One thread's memory.
#[derive(Default)]
pub struct SearchScratch {
    pub candidates: CandidateStore,
    /// The features that turned out to be constant, and the number of those that could not pay.
    pub constant: Vec<u32>,
    pub n_unpaid: usize,
    scan: ScanBuffers,
    split: SplitBuffers,
}

/// The memory that splitters reuse.
#[derive(Default)]
pub struct SplitBuffers {
    pub(super) order: RowOrderBuffers,
    pub(super) random: RandomBuffers,
    /// For a scanner over part of the node's rows.
    pub(super) part: ScanBuffers,
}

impl NodeContext<'_> {
    #[inline(always)]
    pub fn entries(&self) -> &[u32] {
        self.space.entries_of(self.span)
    }

    pub fn scan_input<'a>(&'a self, node: &'a NodeStats, buffers: &'a mut ScanBuffers) -> ScanInput<'a> {
        ScanInput { space: self.space, node, reader: self.reader, buffers, simd: self.plan.runtime.simd }
    }

    /// Whether work on this many features is worth sharing among threads.
    pub fn is_large(&self, n_features: usize) -> bool {
        let is_dense = self.space.nonzeros.is_empty();
        let cells = if is_dense { self.span.rows.len() * n_features } else { self.span.nonzeros.len() };
        cells >= PARALLEL_SEARCH_CELLS
    }

    /// Offers the splits of these features, which are in tie order, to the current node of `scratch`.
    pub fn search(&self, tasks: &[FeatureTask], scratch: &mut SearchScratch) -> Result<()> {
        let SearchScratch { candidates, constant, n_unpaid, scan, split } = scratch;
        let plan = self.plan;
        let criterion = &*plan.criterion;
        let candidates = &mut candidates.candidates(plan.batch_scorer(self.space));
        let (unbeatable_gain, has_one_split) = (self.unbeatable_gain(), self.has_one_split());
        split.random.start_node();
        criterion.with_scanner(self.scan_input(self.stats, scan), &mut |scanner| {
            for task in tasks {
                if self.span.rows.len() > PARALLEL_SEARCH_CELLS {
                    plan.runtime.check()?;
                }
                candidates.constraints().direction = plan.direction(task.feature).into();
                let column = &plan.data.columns[task.feature as usize];
                let search =
                    &mut FeatureSearch { scanner, candidates, criterion, stats: self.stats, column, task };
                let outcome = self.splitter.search_feature(search, self, split)?;
                match outcome {
                    Outcome::Constant => memory::push(constant, task.feature)?,
                    Outcome::Unpaid => *n_unpaid += 1,
                    Outcome::Searched => {}
                }
                candidates.check()?;
                if candidates.best().top_gain >= unbeatable_gain
                    || has_one_split && outcome == Outcome::Searched
                {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Once a split leaves no impurity, later features can only tie, and they lose ties.
    fn unbeatable_gain(&self) -> f64 {
        let applies = self.plan.keep == KeptCandidates::Best && !self.plan.defers_gains;
        if applies { self.stats.max_gain - 0.5 * self.stats.tolerance } else { f64::INFINITY }
    }

    /// Two rows can be parted in only one way, and an impurity does not care which goes left.
    fn has_one_split(&self) -> bool {
        let plan = self.plan;
        plan.defers_gains
            && self.stats.count == 2.0
            && plan.keep == KeptCandidates::Best
            && plan.params.monotonic.is_empty()
            && !plan.criterion.batched().capabilities().gain
    }
}
