//! The search of one node: each feature goes to the walk that suits it.

use std::ops::Range;

use smallvec::SmallVec;

use super::contest::{Mode, Series};
use super::sweep::{self, Sweep, WithSweep};
use super::walk::{self, Counter, Groups, RowGroups};
use super::{Frame, Histograms, Judge, Plan, Shape, Span, UNSORTED, Walk, Workspace};
use crate::data::radix::{self, Sorter};
use crate::data::{Column, Rank, Ranks, with_ranks};
use crate::tuning::PARALLEL_SEARCH_CELLS;
use crate::{Algorithm, Result, memory};

/// A set of features.
#[derive(Clone, Default)]
pub struct Features(SmallVec<[u64; 2]>);

impl Features {
    #[inline(always)]
    pub fn has(&self, feature: u32) -> bool {
        self.0.get(feature as usize / 64).is_some_and(|word| word >> (feature % 64) & 1 == 1)
    }

    pub fn insert(&mut self, feature: u32) {
        self.0.resize(self.0.len().max(feature as usize / 64 + 1), 0);
        self.0[feature as usize / 64] |= 1 << (feature % 64);
    }
}

/// A feature to search, with its place in the tie order and, if it is sparse, its non-zeros.
#[derive(Clone)]
pub struct Turn {
    pub feature: u32,
    pub place: u32,
    pub run: Range<usize>,
}

impl Turn {
    #[inline(always)]
    pub(super) fn series(&self, shape: Shape) -> Series {
        Series { feature: self.feature, turn: self.place, shape }
    }
}

/// Everything about one node that its search reads.
pub struct Scene<'a> {
    pub plan: &'a Plan<'a>,
    pub space: &'a Workspace<'a>,
    pub span: &'a Span,
    pub frame: &'a Frame,
    pub histograms: Option<&'a Histograms>,
    /// Features that have one value throughout the node.
    pub constant: &'a Features,
    pub seed: u64,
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
    fn of(varies: bool) -> Self {
        if varies { Self::Searched } else { Self::Constant }
    }
}

/// One worker's memory.
#[derive(Default)]
pub struct Scratch {
    pub judge: Judge,
    /// The features that the search found to be constant.
    pub constant: Vec<u32>,
    pub n_unpaid: usize,
    sweep: sweep::Buffers,
    counter: Counter,
    walk: Buffers,
}

#[derive(Default)]
struct Buffers {
    sorter: Sorter,
    cuts: walk::PanelCuts,
    entries: Vec<u32>,
    cells: Vec<u64>,
    ranks: Ranks,
}

impl Scene<'_> {
    #[inline(always)]
    pub(super) fn entries(&self) -> &[u32] {
        &self.space.entries[self.span.rows.clone()]
    }

    #[inline(always)]
    pub(super) fn column(&self, turn: &Turn) -> &Column {
        &self.plan.data.columns[turn.feature as usize]
    }

    /// Whether work on this many features is worth sharing among threads.
    pub fn is_large(&self, n_features: usize) -> bool {
        let cells = if self.space.nonzeros.is_empty() {
            self.span.rows.len() * n_features
        } else {
            self.span.nonzeros.len()
        };
        cells >= PARALLEL_SEARCH_CELLS
    }

    /// Enters the cuts of these features, whose places rise, in the judge's current contest.
    pub fn search(&self, turns: &[Turn], scratch: &mut Scratch) -> Result<()> {
        let Scratch { judge, constant, n_unpaid, sweep, counter, walk } = scratch;
        sweep::with_sweep(
            self,
            sweep,
            Search { scene: self, turns, judge, constant, n_unpaid, counter, buffers: walk },
        )
    }
}

struct Search<'a> {
    scene: &'a Scene<'a>,
    turns: &'a [Turn],
    judge: &'a mut Judge,
    constant: &'a mut Vec<u32>,
    n_unpaid: &'a mut usize,
    counter: &'a mut Counter,
    buffers: &'a mut Buffers,
}

impl WithSweep for Search<'_> {
    type Output = ();

    #[inline(never)]
    fn call<S: Sweep>(mut self, mut sweep: S) -> Result<()> {
        let (scene, plan) = (self.scene, self.scene.plan);
        // Once a split leaves no impurity, later features can only tie, and they lose ties.
        let enough = if plan.mode == Mode::Overall {
            scene.frame.ceiling - 0.5 * scene.frame.tolerance
        } else {
            f64::INFINITY
        };
        // Two rows can be parted in only one way, and an impurity does not care which goes left.
        let one_way = S::QUEUED
            && scene.frame.count == 2.0
            && plan.mode == Mode::Overall
            && plan.params.monotonic.is_empty()
            && !plan.criterion().traits().gain;
        if plan.params.random_cuts {
            self.buffers.cuts.reset(plan.data.panels.ranks.len(), sweep.width())?;
        }
        for turn in self.turns {
            if scene.span.rows.len() > PARALLEL_SEARCH_CELLS {
                plan.runtime.check()?;
            }
            self.judge.direction =
                plan.params.monotonic.get(turn.feature as usize).map_or(0.0, |&sign| sign.into());
            let outcome = self.feature(&mut sweep, turn)?;
            match outcome {
                Outcome::Constant => memory::push(self.constant, turn.feature)?,
                Outcome::Unpaid => *self.n_unpaid += 1,
                Outcome::Searched => {}
            }
            if S::QUEUED {
                self.judge.check()?;
                if outcome == Outcome::Searched && one_way {
                    break;
                }
            } else if self.judge.contest().top >= enough {
                break;
            }
        }
        Ok(())
    }
}

impl Search<'_> {
    #[inline(always)]
    fn feature<S: Sweep>(&mut self, sweep: &mut S, turn: &Turn) -> Result<Outcome> {
        let Self { scene, judge, counter, buffers, .. } = self;
        let (plan, space, column, entries) = (scene.plan, scene.space, scene.column(turn), scene.entries());
        let (simd, walk, at) = (plan.runtime.simd, plan.walks[turn.feature as usize], (*scene, turn));
        if S::ADDITIVE
            && let Walk::Panel { place } = walk
        {
            return Ok(Outcome::of(buffers.cuts.try_cut(sweep, place, at, judge)));
        }
        let ranks = match &space.ranks[turn.feature as usize] {
            Ranks::Sparse { zero } if S::ADDITIVE => {
                let run = (&space.nonzeros[turn.run.clone()], *zero);
                let groups = walk::sparse_bins(sweep, run, &mut buffers.entries, &mut buffers.cells)?;
                return split_groups(sweep, &groups, at, judge);
            }
            Ranks::Sparse { .. } => space.dense_ranks(scene.span, turn.feature, &mut buffers.ranks)?,
            ranks => ranks,
        };
        if plan.params.random_cuts && !column.is_categorical() {
            let buffer = memory::at_least(&mut buffers.entries, entries.len())?;
            return Ok(with_ranks!(ranks, ranks => simd.vectorize(
                #[inline(always)]
                || Outcome::of(walk::random_cut_of_rows(sweep, ranks, at, buffer, judge))
            )));
        }
        let bins_are_cheap = || column.n_ranks.min(entries.len()) * sweep.width() <= 32 * entries.len();
        let sorted = match (walk, scene.histograms) {
            (Walk::Count { first_bin }, Some(histograms)) => {
                let cells = histograms.of::<S>(first_bin, column.n_ranks, sweep.width());
                let is_plain = !column.is_categorical() && column.missing.is_none() && !plan.params.is_c45();
                if is_plain && sweep.width() <= 4 && entries.len() >= column.n_ranks {
                    return Ok(simd.vectorize(
                        #[inline(always)]
                        || Outcome::of(walk::thresholds_of_bins(sweep, cells, turn, judge)),
                    ));
                }
                return simd.vectorize(
                    #[inline(always)]
                    || split_groups(sweep, &counter.groups::<S>(cells, sweep.width())?, at, judge),
                );
            }
            (Walk::Count { .. }, _) if S::ADDITIVE && bins_are_cheap() => {
                return match ranks {
                    Ranks::U8(ranks) => count(sweep, ranks, at, counter, judge),
                    Ranks::U16(ranks) => count(sweep, ranks, at, counter, judge),
                    _ => unreachable!("only narrow ranks are counted"),
                };
            }
            (Walk::Presorted { list }, _) if entries.len() > UNSORTED => {
                &space.sorted[list][scene.span.rows.clone()]
            }
            _ => {
                let packing = space.packing;
                let items = with_ranks!(ranks, ranks => {
                    buffers.sorter.sort(entries.iter().map(|&entry| radix::pack(ranks[packing.row(entry)].wide(), entry)))?
                });
                let sorted = memory::at_least(&mut buffers.entries, entries.len())?;
                sorted.iter_mut().zip(items).for_each(|(entry, item)| *entry = *item as u32);
                sorted
            }
        };
        let packing = space.packing;
        let rank = move |entry| ranks.get(packing.row(entry));
        if column.is_categorical() || plan.params.is_c45() {
            return split_groups(sweep, &RowGroups::new(sorted, rank)?, at, judge);
        }
        // Knowing that a feature is constant only saves time, unless features are being drawn.
        let unlikely = column.mostly_distinct && plan.tries_every_feature() && sorted.len() > 2;
        let varies = unlikely || rank(sorted[0]) != rank(sorted[sorted.len() - 1]);
        if varies {
            simd.vectorize(
                #[inline(always)]
                || walk::thresholds_of_rows(sweep, sorted, &rank, (turn, column.missing), judge),
            );
        }
        Ok(Outcome::of(varies))
    }
}

#[inline(always)]
fn count<S: Sweep, R: Rank>(
    sweep: &mut S,
    ranks: &[R],
    at: (&Scene, &Turn),
    counter: &mut Counter,
    judge: &mut Judge,
) -> Result<Outcome> {
    let (scene, turn) = at;
    let (rows, ranks) = ((scene.entries(), scene.space.packing), (ranks, scene.column(turn).n_ranks));
    scene.plan.runtime.simd.vectorize(
        #[inline(always)]
        || {
            counter.count(
                sweep,
                rows,
                ranks,
                #[inline(always)]
                |sweep, groups| split_groups(sweep, groups, at, judge),
            )
        },
    )
}

/// Tries the splits that the algorithm allows among groups.
#[inline(always)]
fn split_groups<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    at: (&Scene, &Turn),
    judge: &mut Judge,
) -> Result<Outcome> {
    let (scene, turn) = at;
    let (column, params) = (scene.column(turn), scene.plan.params);
    if groups.ranks().len() < 2 {
        return Ok(Outcome::Constant);
    }
    match (params.algorithm, column.is_categorical()) {
        (Algorithm::Cart, true) => return walk::subsets(sweep, groups, at, judge),
        (Algorithm::Cart, false) if params.random_cuts => {
            walk::random_cut_of_groups(sweep, groups, at, judge)
        }
        (_, true) => walk::multiway(sweep, groups, at, judge)?,
        (Algorithm::C45 { min_weight }, false) => {
            walk::c45_thresholds(sweep, groups, (scene, turn, min_weight), judge)
        }
        (_, false) => walk::thresholds(sweep, groups, (turn, column.missing), judge),
    }
    Ok(Outcome::Searched)
}
