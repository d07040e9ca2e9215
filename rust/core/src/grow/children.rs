//! Splits one leaf.

use std::rc::Rc;

use smallvec::SmallVec;

use super::divide::{Divider, Spans};
use super::finish::child_bounds;
use super::grower::{Grower, Offspring, Open, SpreadChild};
use super::rule::{Rule, count_candidates};
use super::spread::Spread;
use super::summary::{of_classes, summarize};
use crate::params::C45_EPSILON;
use crate::random::derive;
use crate::split::{Candidate, Histograms, Scene, UNSORTED, Workspace};
use crate::tree::Node;
use crate::{Algorithm, Result, memory};

impl<'a> Grower<'a> {
    /// Whether the limits let an impure node be split.
    pub fn may_split(&self, id: usize, depth: usize) -> bool {
        let (params, node) = (self.plan.params, &self.parts.nodes[id]);
        let heavy_enough = match params.algorithm {
            Algorithm::C45 { min_weight } => {
                let errors =
                    || node.weight - self.parts.value(id).iter().fold(0.0, |most: f64, sum| most.max(*sum));
                2.0 * min_weight - node.weight <= C45_EPSILON
                    && (self.plan.custom().is_some() || errors() >= C45_EPSILON)
            }
            _ => node.weight >= 2.0 * self.plan.min_weight_leaf(),
        };
        let least = params.min_samples_split.max(params.min_samples_leaf.saturating_mul(2));
        heavy_enough && depth < params.max_depth && node.n_samples as usize >= least
    }

    pub fn split(
        &mut self,
        space: &mut Workspace<'a>,
        divider: &mut Divider,
        mut parent: Open,
        candidate: &Candidate,
        next: &mut Offspring,
    ) -> Result<()> {
        let (plan, feature, first) = (self.plan, candidate.series.feature, self.parts.nodes.len());
        let ranks = space.dense_ranks(&parent.span, feature, &mut self.sparse_ranks)?;
        let mut rule =
            Rule::new(plan, &self.parts.nodes[parent.id], candidate, ranks, space.rows(&parent.span));
        if plan.params.stopping.is_some() {
            rule.split.n_candidates = count_candidates(plan, candidate, ranks, space.rows(&parent.span))?;
        }
        let spread = Spread::new(plan, space, &parent.span, &rule, ranks)?;
        let mut spans: Spans = match &spread {
            Some(spread) => spread.spans().collect(),
            None => divider.entries(plan.runtime, space, &parent.span, &rule, &self.sparse_ranks)?,
        };
        let is_open = self.add_children(&parent, space, &spans, spread.as_ref())?;
        let child = |parent: &Open, branch: usize, spans: &Spans| Open {
            id: first + branch,
            depth: parent.depth + 1,
            path: derive(parent.path, branch as u64),
            span: spans[branch].clone(),
            bounds: parent.bounds,
            constant: parent.constant.clone(),
            ..Open::default()
        };
        if let Some(stopping) = plan.params.stopping {
            let view = |branch: usize| {
                let own = spread.as_ref().map(|spread| spread.targets(space, branch)).transpose()?;
                self.view(&child(&parent, branch, &spans), own.as_ref().unwrap_or(space))
            };
            let children = (0..spans.len())
                .map(|branch| (!spans[branch].rows.is_empty()).then(|| view(branch)).transpose());
            let gain = rule.split.node.gain;
            rule.split.node.gain = self.units.impurity(gain);
            if stopping.reject(self.view(&parent, space)?, &rule.split, memory::try_collected(children)?)? {
                self.parts.nodes.truncate(first);
                self.parts.values.truncate(first * self.parts.width);
                return Ok(());
            }
            rule.split.node.gain = gain;
        }
        let (first_child, first_level) = (self.parts.children.len() as u32, self.parts.levels.len() as u32);
        self.parts.nodes[parent.id] = Node { first_child, first_level, ..rule.split.node };
        self.parts.children.try_reserve(spans.len())?;
        self.parts.children.extend((first..first + spans.len()).map(|id| id as u32));
        self.parts.levels.try_reserve(rule.split.levels.len())?;
        self.parts.levels.extend(&rule.split.levels);

        self.settled += spans
            .iter()
            .zip(&is_open)
            .filter(|(_, open)| !**open)
            .map(|(span, _)| span.rows.len())
            .sum::<usize>();
        if let Some(spread) = spread.map(Rc::new) {
            for branch in (0..spans.len()).filter(|&branch| is_open[branch]) {
                let open = child(&parent, branch, &spans);
                memory::push(&mut next.apart, SpreadChild { spread: Rc::clone(&spread), branch, open })?;
            }
            return Ok(());
        }
        if !is_open.contains(&true) {
            return Ok(());
        }
        if plan.data.nonzeros.is_some()
            || spans.iter().zip(&is_open).any(|(span, open)| *open && span.rows.len() > UNSORTED)
        {
            divider.lists(plan, space, &parent.span, &mut spans, &parent.constant)?;
        }
        let oldest = next.here.len();
        for branch in (0..spans.len()).filter(|&branch| is_open[branch]) {
            let mut open = child(&parent, branch, &spans);
            open.epoch =
                parent.epoch.and_then(|epoch| epoch.carried(plan, space, &self.parts.nodes[open.id]));
            if let Some(&direction) = plan.params.monotonic.get(feature as usize) {
                let answer =
                    |id: usize| self.units.answer(plan, self.parts.nodes[id].weight, self.parts.value(id));
                open.bounds = child_bounds(parent.bounds, direction, [first, first + 1].map(answer))[branch];
            }
            memory::push(&mut next.here, open)?;
        }
        match parent.histograms.take() {
            Some(histograms) if spans.len() == 2 => {
                self.bequeath(space, &parent, histograms, &spans, &mut next.here[oldest..])
            }
            _ => Ok(()),
        }
    }

    /// Appends a leaf for each branch, and tells which may be split.
    fn add_children(
        &mut self,
        parent: &Open,
        space: &Workspace<'a>,
        spans: &Spans,
        spread: Option<&Spread>,
    ) -> Result<SmallVec<[bool; 2]>> {
        let (plan, parts) = (self.plan, &mut self.parts);
        let (first, width) = (parts.nodes.len(), parts.width);
        parts.nodes.try_reserve(spans.len())?;
        parts.nodes.resize(first + spans.len(), Node::leaf(0, 0.0, 0.0));
        parts.values.try_reserve(spans.len() * width)?;
        parts.values.resize((first + spans.len()) * width, 0.0);
        let (older, sums) = parts.values.split_at_mut(first * width);
        let parent_sums = &older[parent.id * width..][..width];
        // Counts subtract exactly, so the larger of two children needs no pass over its rows.
        let by_subtraction = (spread.is_none() && spans.len() == 2 && space.has_counts())
            .then(|| usize::from(spans[1].rows.len() > spans[0].rows.len()));
        let mut is_open: SmallVec<[bool; 2]> = spans.iter().map(|_| false).collect();
        for (branch, sums) in
            sums.chunks_exact_mut(width).enumerate().filter(|(branch, _)| Some(*branch) != by_subtraction)
        {
            if spans[branch].rows.is_empty() {
                sums.copy_from_slice(parent_sums);
                continue;
            }
            let own = spread.map(|spread| plan.runtime.check().and_then(|()| spread.targets(space, branch)));
            let summary = summarize(plan, own.transpose()?.as_ref().unwrap_or(space), &spans[branch], sums)?;
            (parts.nodes[first + branch], is_open[branch]) = (summary.node, !summary.is_pure);
        }
        if let Some(branch) = by_subtraction {
            (0..width)
                .for_each(|at| sums[branch * width + at] = parent_sums[at] - sums[(1 - branch) * width + at]);
            let n_rows = spans[branch].rows.len() as u32;
            let summary = of_classes(plan, space, n_rows, &sums[branch * width..][..width]);
            (parts.nodes[first + branch], is_open[branch]) = (summary.node, !summary.is_pure);
        }
        is_open
            .iter_mut()
            .zip(first..)
            .for_each(|(open, id)| *open = *open && self.may_split(id, parent.depth + 1));
        Ok(is_open)
    }

    /// Leaves the parent's histograms, less the smaller child's rows, to the larger child.
    fn bequeath(
        &mut self,
        space: &Workspace,
        parent: &Open,
        mut histograms: Box<Histograms>,
        spans: &Spans,
        children: &mut [Open],
    ) -> Result<()> {
        let (plan, width) = (self.plan, histograms.classes.len());
        let smaller = &spans[usize::from(spans[1].rows.len() < spans[0].rows.len())];
        let (mut small, mut large) = (None, None);
        for child in children
            .iter_mut()
            .filter(|child| child.epoch.is_some() && Histograms::pay(plan, child.span.rows.len(), width))
        {
            let heir = if child.span.rows == smaller.rows { &mut small } else { &mut large };
            *heir = Some(child);
        }
        let Some(large) = large else { return Ok(()) };
        let frame = &mut self.searcher.frame;
        frame.place(histograms.classes.iter().copied(), frame.places.len());
        let scene = Scene { span: smaller, ..parent.scene(plan, space, frame) };
        match small {
            Some(small) => {
                small.histograms = Some(Box::new(Histograms::count(&scene, Some(&mut histograms))?))
            }
            None => histograms.remove(&scene)?,
        }
        large.histograms = Some(histograms);
        Ok(())
    }
}
