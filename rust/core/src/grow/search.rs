//! Chooses the features that a node tries, and shares them among threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;

use super::grower::Open;
use crate::data::PANEL;
use crate::random::derive;
use crate::split::{Contest, Epoch, Frame, Histograms, Plan, Scene, Scratch, Turn, Workspace};
use crate::tree::Parts;
use crate::{Algorithm, Result, memory};

/// Down to this depth the first column wins a tie. Below, the order starts at a column that the
/// node's path picks, so that ties do not inflate the first column's importance.
const FIXED_ORDER_DEPTH: usize = 3;

/// The feature that wins a tie at this node.
pub fn first_feature(plan: &Plan, depth: usize, path: u64) -> u32 {
    let rotates = depth > FIXED_ORDER_DEPTH && plan.params.algorithm == Algorithm::Cart;
    if rotates { (((path >> 32) * plan.data.n_features() as u64) >> 32) as u32 } else { 0 }
}

pub struct Searcher {
    pub frame: Frame,
    /// One for each thread. The first holds the contests of the wave.
    workers: Vec<Scratch>,
    turns: Vec<Turn>,
    /// All features in order, except while a node draws from them.
    deck: Vec<u32>,
    swaps: Vec<u32>,
}

impl Searcher {
    pub fn new(plan: &Plan) -> Result<Self> {
        let deck =
            memory::collected(0..if plan.tries_every_feature() { 0 } else { plan.data.n_features() as u32 })?;
        let workers = (0..plan.runtime.workers()).map(|_| Scratch::default()).collect();
        Ok(Self { frame: Frame::default(), workers, turns: Vec::new(), deck, swaps: Vec::new() })
    }

    /// Searches a node as number `slot` of a wave.
    pub fn search(
        &mut self,
        plan: &Plan,
        parts: &Parts,
        space: &mut Workspace,
        open: &mut Open,
        slot: usize,
    ) -> Result<()> {
        let (node, sums) = (&parts.nodes[open.id], parts.value(open.id));
        let epoch = *open.epoch.get_or_insert_with(|| Epoch::start(plan, space, &open.span, node, sums));
        let n_classes = if space.sample.n_values == 0 { sums.len() } else { 0 };
        match &open.histograms {
            Some(histograms) => self.frame.place(histograms.classes.iter().copied(), n_classes),
            None => self.frame.place(
                (0..n_classes as u32).filter(|&class| !plan.direct || sums[class as usize] > 0.0),
                n_classes,
            ),
        }
        self.frame.describe(plan, space, &open.span, node, sums, epoch)?;
        if plan.charged.iter().any(|&feature| !open.constant.has(feature)) {
            self.frame.measure_noise(plan, space, &open.span, node, sums);
        }
        let has_grandchildren = open.depth + 1 < plan.params.max_depth;
        if open.histograms.is_none()
            && has_grandchildren
            && Histograms::pay(plan, open.span.rows.len(), self.frame.sums.len())
        {
            open.histograms = Some(Box::new(Histograms::count(&open.scene(plan, space, &self.frame), None)?));
        }
        self.workers[0].judge.open(slot, plan, &self.frame, open.bounds);
        if plan.tries_every_feature() {
            self.list_all(plan, space, open)?;
            return self.try_turns(plan, space, open).map(drop);
        }
        let mut rng = Rng::with_seed(derive(plan.params.seed, open.path));
        let mut wanted = plan.params.max_features;
        // Constant features count as drawn, but the draw goes on until one offers a split.
        loop {
            self.draw(&mut rng, wanted, space, open);
            wanted = 1;
            if !self.turns.is_empty() && self.try_turns(plan, space, open)?
                || self.swaps.len() == self.deck.len()
            {
                break;
            }
        }
        while let Some(other) = self.swaps.pop() {
            self.deck.swap(self.swaps.len(), other as usize);
        }
        Ok(())
    }

    fn list_all(&mut self, plan: &Plan, space: &Workspace, open: &Open) -> Result<()> {
        let n_features = plan.data.n_features() as u32;
        let first = first_feature(plan, open.depth, open.path);
        self.turns.clear();
        if plan.data.nonzeros.is_none() {
            let features = (first..n_features).chain(0..first).filter(|&feature| !open.constant.has(feature));
            self.turns.extend(features.zip(0..).map(|(feature, place)| Turn { feature, place, run: 0..0 }));
            return Ok(());
        }
        let mut end = open.span.nonzeros.start;
        self.turns.try_reserve(open.span.nonzeros.len().min(n_features as usize))?;
        for run in space.nonzeros[open.span.nonzeros.clone()].chunk_by(|a, b| a.feature == b.feature) {
            end += run.len();
            let place = (run[0].feature + (n_features - first)) % n_features;
            self.turns.push(Turn { feature: run[0].feature, place, run: end - run.len()..end });
        }
        let before_first = self.turns.partition_point(|turn| turn.feature < first);
        self.turns.rotate_left(before_first);
        Ok(())
    }

    /// Takes more steps of a Fisher-Yates shuffle, and lists the features that may vary.
    fn draw(&mut self, rng: &mut Rng, wanted: usize, space: &Workspace, open: &Open) {
        self.turns.clear();
        for place in self.swaps.len()..self.deck.len().min(self.swaps.len() + wanted) {
            let other = rng.u32(place as u32..self.deck.len() as u32);
            self.deck.swap(place, other as usize);
            self.swaps.push(other);
            let feature = self.deck[place];
            let run = space.run(&open.span, feature);
            if !open.constant.has(feature) && (space.nonzeros.is_empty() || !run.is_empty()) {
                self.turns.push(Turn { feature, place: place as u32, run });
            }
        }
    }

    /// Searches the listed features, and returns whether any of them offers a split.
    fn try_turns(&mut self, plan: &Plan, space: &Workspace, open: &mut Open) -> Result<bool> {
        let (scene, turns) = (open.scene(plan, space, &self.frame), &self.turns);
        if self.workers.len() > 1 && scene.is_large(turns.len()) {
            self.workers[1..]
                .iter_mut()
                .for_each(|helper| helper.judge.open(0, plan, &self.frame, open.bounds));
            // A panel's features are read together.
            let least = if plan.data.panels.features.is_empty() { 1 } else { PANEL };
            let (next, step) =
                (AtomicUsize::new(0), turns.len().div_ceil(32 * self.workers.len()).next_multiple_of(least));
            plan.runtime.map(self.workers.iter_mut().collect(), |_: &mut (), worker: &mut Scratch| {
                while let Some(turns) = turns.chunks(step.max(1)).nth(next.fetch_add(1, Relaxed)) {
                    scene.search(turns, worker)?;
                }
                worker.judge.flush(plan, space)
            })?;
            let (main, helpers) = self.workers.split_at_mut(1);
            for helper in helpers {
                main[0].judge.contest().merge(helper.judge.contest());
                main[0].constant.append(&mut helper.constant);
                main[0].n_unpaid += std::mem::take(&mut helper.n_unpaid);
            }
        } else {
            scene.search(turns, &mut self.workers[0])?;
        }
        let n_unpaid = std::mem::take(&mut self.workers[0].n_unpaid);
        let found = &mut self.workers[0].constant;
        let offers = found.len() + n_unpaid < turns.len();
        if plan.data.nonzeros.is_none() {
            found.iter().for_each(|&feature| open.constant.insert(feature));
        }
        found.clear();
        Ok(offers)
    }

    /// The contests of the wave, with every cut scored.
    pub fn contests(&mut self, plan: &Plan, space: &Workspace) -> Result<&mut [Contest]> {
        self.workers[0].judge.flush(plan, space)?;
        Ok(&mut self.workers[0].judge.contests)
    }
}

impl Open {
    pub fn scene<'a>(&'a self, plan: &'a Plan, space: &'a Workspace, frame: &'a Frame) -> Scene<'a> {
        let (span, histograms, constant) = (&self.span, self.histograms.as_deref(), &self.constant);
        Scene { plan, space, span, frame, histograms, constant, seed: derive(!plan.params.seed, self.path) }
    }
}
