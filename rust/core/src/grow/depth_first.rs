//! Growth without a limit on leaves. Subtrees move to compact workspaces, and to other threads.

use std::cmp::Reverse;
use std::rc::Rc;

use super::children::Children;
use super::grower::{Grower, OpenNode};
use super::partition::Partitioner;
use crate::tuning::{BATCHED_CELLS, CACHE_BYTES, SUBTREE_ROWS};
use crate::workspace::Workspace;
use crate::{Result, memory};

/// The listed rows of a subtree, and where they start among those of its parent workspace.
struct SubtreeRows {
    first: usize,
    rows: Vec<u32>,
}

impl SubtreeRows {
    fn write_to(self, listed: &mut [u32]) {
        listed.iter_mut().skip(self.first).zip(self.rows).for_each(|(place, row)| *place = row);
    }
}

impl<'a> Grower<'a> {
    /// Returns [`Self::listed_rows`].
    pub fn grow_depth_first(&mut self, mut space: Workspace<'a>, mut children: Children) -> Result<Vec<u32>> {
        // Children that share rows with their siblings wait here, each with its parent's workspace.
        let mut waiting = Vec::new();
        let mut scratch = Vec::new();
        loop {
            let subtrees = self.grow_in_place(&mut space, &mut children)?;
            let mut listed = self.listed_rows(&space)?;
            self.grow_subtrees(&space, subtrees, &mut listed)?;
            // The largest child comes last, so that its parent's workspace is freed before it grows.
            children
                .spread
                .sort_unstable_by_key(|child| Reverse((child.node.span.rows.len(), child.node.id)));
            let parent = Rc::new(space);
            waiting.try_reserve(children.spread.len())?;
            waiting.extend(children.spread.drain(..).map(|child| (Rc::clone(&parent), child)));
            drop(parent);
            let Some((parent, child)) = waiting.pop() else { return Ok(listed) };
            space = child.rows.workspace(self.plan, &parent, &child.node.constant, &mut scratch)?;
            children.open.push(OpenNode { span: space.whole(), ..child.node });
        }
    }

    /// Splits the open nodes and their descendants, and returns those that do better in a workspace of their own.
    fn grow_in_place(&mut self, space: &mut Workspace<'a>, children: &mut Children) -> Result<Vec<OpenNode>> {
        let plan = self.plan;
        let mut partitioner = Partitioner::new(plan, space)?;
        let copies_subtrees =
            self.exceeds_cache(space) || self.shares_subtrees(space) || space.shares_nonzeros();
        let (mut subtrees, mut together, mut decisions) = (Vec::new(), Vec::new(), Vec::new());
        while !children.open.is_empty() {
            let mut cells = 0;
            while let Some(node) = children.open.pop() {
                let n_rows = node.span.rows.len();
                if self.is_small(space, &node) && !self.looks_ahead(&node) {
                    self.grow_small_subtree(space, &node, &mut together)?;
                    if together.is_empty() { continue } else { break }
                }
                if copies_subtrees && self.is_worth_a_copy(space, &node) {
                    subtrees.push(node);
                    continue;
                }
                cells += n_rows * plan.data.n_features();
                together.push(node);
                if !plan.defers_gains || cells >= BATCHED_CELLS {
                    break;
                }
            }
            self.decide(space, &mut together, &mut decisions)?;
            for mut decision in decisions.drain(..) {
                if self.looks_ahead(&decision.node) {
                    self.look_ahead(space, &mut decision)?;
                }
                self.split(space, &mut partitioner, decision, children)?;
            }
        }
        Ok(subtrees)
    }

    fn is_worth_a_copy(&self, space: &Workspace, node: &OpenNode) -> bool {
        let (params, n_rows) = (self.plan.params, node.span.rows.len());
        if space.shares_nonzeros() {
            // All its rows then hold fewer non-zeros than the features that it draws do.
            return n_rows * self.plan.data.n_features() <= space.entries.len() * params.max_features;
        }
        n_rows >= SUBTREE_ROWS && node.place.depth + 2 < params.max_depth && n_rows * 8 <= space.entries.len()
    }

    /// Whether what a search looks up by row is too much for the cache.
    fn exceeds_cache(&self, space: &Workspace) -> bool {
        let rank_bytes = self.plan.counted.len() + 4 * self.plan.n_sorted_in_node;
        space.n_rows * rank_bytes + 16 * space.quantized.len() > CACHE_BYTES
    }

    /// Whether subtrees go to other threads: until there are several times as many as threads.
    fn shares_subtrees(&self, space: &Workspace) -> bool {
        let workers = self.plan.runtime.workers();
        workers > 1 && space.entries.len() * 2 * workers > self.plan.n_rows
    }

    fn grow_subtrees(
        &mut self,
        space: &Workspace<'a>,
        mut roots: Vec<OpenNode>,
        listed: &mut [u32],
    ) -> Result<()> {
        roots.sort_by_key(|root| Reverse(root.span.rows.len()));
        if self.shares_subtrees(space) && !roots.is_empty() {
            return self.grow_subtrees_in_parallel(space, roots, listed);
        }
        let mut scratch = Vec::new();
        let n_nodes_before = self.arrays.nodes.len();
        let all_rows: usize = roots.iter().map(|root| root.span.rows.len()).sum();
        for (index, root) in roots.into_iter().enumerate() {
            let n_rows = root.span.rows.len();
            self.grow_subtree(space, root, &mut scratch)?.write_to(listed);
            if index == 0 && space.entries.len() == self.plan.n_rows {
                // The first subtree tells about how many nodes the others will have.
                let rows_ahead = (all_rows - n_rows) * 9 / 8;
                self.arrays.reserve((self.arrays.nodes.len() - n_nodes_before) * rows_ahead / n_rows)?;
            }
        }
        Ok(())
    }

    fn grow_subtrees_in_parallel(
        &mut self,
        space: &Workspace<'a>,
        roots: Vec<OpenNode>,
        listed: &mut [u32],
    ) -> Result<()> {
        let grown = self.plan.runtime.map(roots, |scratch: &mut Vec<u32>, root: OpenNode| {
            let (id, mut grower) = (root.id, self.for_subtree(root.id)?);
            let rows = grower.grow_subtree(space, OpenNode { id: 0, ..root }, scratch)?;
            Ok((id, grower.arrays, rows))
        })?;
        self.arrays.reserve(grown.iter().map(|(_, subtree, _)| subtree.nodes.len()).sum())?;
        for (id, subtree, rows) in grown {
            self.arrays.graft(id, subtree)?;
            rows.write_to(listed);
        }
        Ok(())
    }

    /// Copies a node's rows to a compact workspace, and grows its subtree there. Each copy is at most an
    /// eighth of the one before, which bounds the recursion.
    fn grow_subtree(
        &mut self,
        space: &Workspace<'a>,
        root: OpenNode,
        scratch: &mut Vec<u32>,
    ) -> Result<SubtreeRows> {
        let presorted = &self.plan.presorted;
        let shared = if self.exceeds_cache(space) {
            None
        } else {
            space.copy_lists(&root.span, presorted, &root.constant)?
        };
        let own = match shared {
            Some(own) => own,
            None => {
                let rows = memory::collected(space.rows(&root.span).map(|row| row as u32))?;
                space.copy_rows(&root.span, &rows, presorted, &root.constant, scratch)?
            }
        };
        let first = root.span.rows.start;
        let root = OpenNode { span: own.whole(), ..root };
        Ok(SubtreeRows { first, rows: self.grow_depth_first(own, Children::of(root))? })
    }
}
