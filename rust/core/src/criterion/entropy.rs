//! Entropy, in bits.

use std::marker::PhantomData;

use super::many_classes::{ManyClassImpurity, scan_many_classes, score_class_lanes};
use super::two_classes::{Pair, TwoClassGain, minus, scan_two_classes, score_two_class_lanes};
use super::{
    Batch, BatchCriterion, Criterion, GainScale, ROUNDING, ScanInput, ScanWork, Selection, Setup,
    scan_deferred,
};
use crate::Result;
use crate::scan::lanes::{LaneTable, SmallTargets};
use crate::simd::log2;
use crate::stats::{Cell, ClassReader, ClassTerm, ClassWeights, SumKind, with_class_reader};
use crate::tree::Node;
use crate::tuning::LOG_TABLE;

#[inline(always)]
pub fn x_log2_x(x: f64) -> f64 {
    if x > 0.0 { x * log2(x) } else { 0.0 }
}

#[inline(always)]
fn term(share: f64) -> f64 {
    0.0 - x_log2_x(share)
}

pub struct Entropy {
    n_outputs: usize,
    selection: Selection,
    /// `n log2 n` for the smaller whole numbers.
    table: Vec<f64>,
}

impl Entropy {
    pub fn new(setup: Setup, selection: Selection) -> Self {
        let table = (0..=setup.n_rows.min(LOG_TABLE)).map(|n| x_log2_x(n as f64)).collect();
        Self { n_outputs: setup.targets.n_outputs(), selection, table }
    }

    #[inline(always)]
    fn scan<W: ClassWeights>(&self, rows: ClassReader<W>, input: ScanInput, work: ScanWork) -> Result<()> {
        let term = WeightLogWeight::<W::Cell> { table: &self.table, cell: PhantomData };
        match input.node.classes.len() {
            2 => scan_two_classes(
                rows,
                |total| TwoClassEntropy { term, parent_cost: term.cost(total) },
                input,
                work,
            ),
            _ => scan_many_classes(rows, term, input, work),
        }
    }
}

impl BatchCriterion for Entropy {
    fn impurity(&self, nodes: Batch) -> Result<Vec<f64>> {
        nodes.mean_of_terms(self.n_outputs, term)
    }
}

impl Criterion for Entropy {
    fn sum_kind(&self) -> SumKind {
        if self.n_outputs == 1 { SumKind::Classes } else { SumKind::Sums }
    }

    fn with_scanner(&self, input: ScanInput, work: ScanWork) -> Result<()> {
        with_class_reader!(input.reader, rows => self.scan(rows, input, work), else scan_deferred(input, work))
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

    fn scores_lanes(&self) -> bool {
        self.n_outputs == 1
    }

    fn score_lanes(&self, rows: &SmallTargets, table: LaneTable) {
        let term = WeightLogWeight::<f64> { table: &[], cell: PhantomData };
        match rows.classes.len() {
            2 => score_two_class_lanes(
                rows,
                |total| TwoClassEntropy { term, parent_cost: term.cost(total) },
                table,
            ),
            _ => score_class_lanes(rows, term, table),
        }
    }

    fn has_class_sums(&self) -> bool {
        true
    }

    fn best_subset_is_prefix(&self, n_classes: usize) -> bool {
        self.n_outputs == 1 && n_classes == 2
    }

    fn selection(&self) -> Selection {
        self.selection
    }

    fn class_impurity(&self, class_weights: &[f64], weight: f64) -> f64 {
        let present = class_weights.iter().filter(|class| **class != 0.0);
        present.map(|class| term(class / weight)).sum::<f64>() / self.n_outputs as f64
    }
}

/// `w log2 w`, which is looked up where cells of type `C` are whole.
#[derive(Clone, Copy)]
struct WeightLogWeight<'a, C> {
    table: &'a [f64],
    cell: PhantomData<C>,
}

impl<C: Cell> WeightLogWeight<'_, C> {
    /// Entropy times weight.
    #[inline(always)]
    fn cost(self, classes: Pair) -> f64 {
        self.of(classes[0] + classes[1]) - (self.of(classes[0]) + self.of(classes[1]))
    }
}

impl<C: Cell> ClassTerm for WeightLogWeight<'_, C> {
    #[inline(always)]
    fn of(self, weight: f64) -> f64 {
        #[inline(never)]
        fn beyond_table(weight: f64) -> f64 {
            x_log2_x(weight)
        }
        if C::IS_WHOLE {
            self.table.get(weight as u32 as usize).copied().unwrap_or_else(|| beyond_table(weight))
        } else {
            x_log2_x(weight)
        }
    }
}

impl<C: Cell> ManyClassImpurity for WeightLogWeight<'_, C> {
    const TAKES_LOGS: bool = !C::IS_WHOLE;

    #[inline(always)]
    fn purity(self, terms: f64, weight: f64) -> f64 {
        terms - self.of(weight)
    }
}

#[derive(Clone, Copy)]
struct TwoClassEntropy<'a, C> {
    term: WeightLogWeight<'a, C>,
    parent_cost: f64,
}

impl<C: Cell> TwoClassGain for TwoClassEntropy<'_, C> {
    #[inline(always)]
    fn gain(self, left: Pair, total: Pair) -> f64 {
        self.parent_cost - (self.term.cost(left) + self.term.cost(minus(total, left)))
    }
}
