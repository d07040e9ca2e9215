//! The loss of every cost-complexity subtree, from one pass over held-out rows.

use super::WeakestLinks;
use super::evidence::Evidence;
use crate::{Result, Tree, memory};

/// The mean loss on the evidence of the tree pruned at each alpha. An alpha of 0 prunes nothing.
pub fn losses_by_alpha(tree: &Tree, evidence: &Evidence, alphas: &[f64]) -> Result<Vec<f64>> {
    evidence.check_loss(tree)?;
    let (links, parents) = (WeakestLinks::new(tree)?, tree.parents()?);
    // Stage 0 is the whole tree, and stage `s + 1` is subtree `s`.
    let stage = |node: usize| links.steps[node] as usize + 1;
    let mut changes: Vec<f64> = memory::zeroed(links.alphas.len() + 1)?;
    let (mut answering, mut value, mut total) = (Vec::new(), vec![0.0; tree.width], 0.0);
    evidence.route(tree, |row, ends| {
        let (weight, mut before, mut now) = (evidence.sample.weight(row), 0.0, 0);
        total += weight;
        answering.clear();
        answering.extend_from_slice(ends);
        loop {
            value.fill(0.0);
            for &(node, share) in &answering {
                value.iter_mut().zip(tree.value(node)).for_each(|(sum, value)| *sum += share * value);
            }
            let loss = weight * evidence.loss(row, &value);
            changes[now] += loss - std::mem::replace(&mut before, loss);
            let inner = answering.iter().filter(|end| end.0 > 0);
            let Some(next) = inner.map(|end| stage(parents[end.0] as usize)).min() else { break };
            now = next;
            for (node, _) in &mut answering {
                while *node > 0 && stage(parents[*node] as usize) <= now {
                    *node = parents[*node] as usize;
                }
            }
            answering.dedup_by(|later, first| {
                first.1 += if later.0 == first.0 { later.1 } else { 0.0 };
                later.0 == first.0
            });
        }
    })?;
    (1..changes.len()).for_each(|at| changes[at] += changes[at - 1]);
    memory::collected(
        alphas
            .iter()
            .map(|&alpha| changes[if alpha > 0.0 { links.step_at(alpha) + 1 } else { 0 }].max(0.0) / total),
    )
}
