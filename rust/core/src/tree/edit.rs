//! Copies of a tree in another shape.

use super::{Level, Node, Tree, TreeArrays};
use crate::error::ensure;
use crate::{Result, memory};

impl TreeArrays {
    /// A clone that fails if there is no memory for it.
    pub(crate) fn copied(&self) -> Result<Self> {
        Ok(Self {
            nodes: memory::copied(&self.nodes)?,
            children: memory::copied(&self.children)?,
            levels: memory::copied(&self.levels)?,
            values: memory::copied(&self.values)?,
            ..*self
        })
    }

    /// What can be reached from `root`, in depth-first order, with the nodes for which `is_cut`
    /// holds turned into leaves.
    pub(crate) fn in_preorder(&self, root: usize, is_cut: impl Fn(usize) -> bool) -> Result<Self> {
        let mut out = Self {
            nodes: memory::reserved(self.nodes.len())?,
            children: memory::reserved(self.children.len())?,
            levels: memory::reserved(self.levels.len())?,
            values: memory::reserved(self.values.len())?,
            ..*self
        };
        let mut stack = vec![(root, None)];
        while let Some((id, slot)) = stack.pop() {
            if let Some(slot) = slot {
                out.children[slot] = out.nodes.len() as u32;
            }
            let old = &self.nodes[id];
            out.values.extend_from_slice(self.value(id));
            if old.is_leaf() || is_cut(id) {
                out.nodes.push(Node::leaf(old.n_samples, old.weight, old.impurity));
                continue;
            }
            let node =
                Node { first_child: out.children.len() as u32, first_level: out.levels.len() as u32, ..*old };
            out.levels.extend_from_slice(&self.levels[old.level_range()]);
            out.children.resize(node.child_range().end, 0);
            let children = self.children_of(id).iter().zip(node.child_range());
            stack.extend(children.rev().map(|(&child, slot)| (child as usize, Some(slot))));
            out.nodes.push(node);
        }
        out.nodes.shrink_to_fit();
        out.values.shrink_to_fit();
        Ok(out)
    }

    /// Puts the nodes in depth-first order, in place.
    pub(crate) fn sort_depth_first(&mut self) -> Result<()> {
        let (n_nodes, width) = (self.nodes.len(), self.width);
        let mut places: Vec<u32> = memory::zeroed(n_nodes)?;
        for id in (0..n_nodes).rev() {
            places[id] = 1 + self.children_of(id).iter().map(|&child| places[child as usize]).sum::<u32>();
        }
        // Each subtree's size gives way to its root's place.
        places[0] = 0;
        for id in 0..n_nodes {
            let mut next = places[id] + 1;
            for child in &mut self.children[self.nodes[id].child_range()] {
                let size = std::mem::replace(&mut places[*child as usize], next);
                (*child, next) = (next, next + size);
            }
        }
        let mut sources: Vec<u32> = memory::zeroed(n_nodes)?;
        (0..).zip(&places).for_each(|(id, &place)| sources[place as usize] = id);
        // A subtree's nodes were made one after the other, so filling the places in turn reads memory in runs.
        for place in 0..n_nodes {
            let (source, displaced) = (sources[place] as usize, places[place]);
            if source == place {
                continue;
            }
            self.nodes.swap(place, source);
            let (front, back) = self.values.split_at_mut(source * width);
            front[place * width..][..width].swap_with_slice(&mut back[..width]);
            places[source] = displaced;
            sources[displaced as usize] = source as u32;
        }
        Ok(())
    }

    /// Appends leaves without rows, whose values are zero.
    #[inline]
    pub(crate) fn append_leaves(&mut self, n_leaves: usize) -> Result<()> {
        let len = self.nodes.len() + n_leaves;
        self.nodes.try_reserve(n_leaves)?;
        self.nodes.resize(len, Node::leaf(0, 0.0, 0.0));
        self.values.try_reserve(n_leaves * self.width)?;
        self.values.resize(len * self.width, 0.0);
        Ok(())
    }

    /// Drops the nodes from `len` on, which nothing points to.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.nodes.truncate(len);
        self.values.truncate(len * self.width);
    }

    /// Turns a leaf into `split`, whose children are the nodes from `first_child` on.
    #[inline]
    pub(crate) fn set_split(
        &mut self,
        leaf: usize,
        split: Node,
        levels: &[Level],
        first_child: usize,
    ) -> Result<()> {
        self.nodes[leaf] =
            Node { first_child: self.children.len() as u32, first_level: self.levels.len() as u32, ..split };
        self.children.try_reserve(split.n_children as usize)?;
        self.children.extend(first_child as u32..first_child as u32 + split.n_children);
        self.levels.try_reserve(levels.len())?;
        self.levels.extend_from_slice(levels);
        Ok(())
    }

    /// Makes room for about this many more nodes at once, which spares a large tree its copies.
    pub(crate) fn reserve(&mut self, n_nodes: usize) -> Result<()> {
        memory::reserve(&mut self.nodes, n_nodes)?;
        memory::reserve(&mut self.children, n_nodes)?;
        memory::reserve(&mut self.values, n_nodes * self.width)
    }

    /// Puts another tree's root in the place of a leaf, and appends the rest of it.
    pub(crate) fn graft(&mut self, leaf: usize, other: Self) -> Result<()> {
        let (shift, children, levels) =
            (self.nodes.len() as u32 - 1, self.children.len() as u32, self.levels.len() as u32);
        let moved = |node: &Node| Node {
            first_child: node.first_child + children,
            first_level: node.first_level + levels,
            ..*node
        };
        self.nodes.try_reserve(other.nodes.len())?;
        self.children.try_reserve(other.children.len())?;
        self.levels.try_reserve(other.levels.len())?;
        self.values.try_reserve(other.values.len())?;
        self.nodes[leaf] = moved(&other.nodes[0]);
        self.nodes.extend(other.nodes[1..].iter().map(moved));
        self.children.extend(other.children.iter().map(|child| child + shift));
        self.levels.extend(other.levels);
        self.values.extend(&other.values[self.width..]);
        Ok(())
    }
}

impl Tree {
    /// A copy in which each of these leaves gives way to another tree.
    pub fn graft<'a>(&self, subtrees: impl IntoIterator<Item = (usize, &'a Self)>) -> Result<Self> {
        let mut arrays = self.copied()?;
        for (leaf, subtree) in subtrees {
            let fits = self.nodes.get(leaf).is_some_and(Node::is_leaf) && subtree.width == self.width;
            ensure!(fits, "the subtree does not fit node {leaf}");
            arrays.values[leaf * self.width..][..self.width].copy_from_slice(subtree.value(0));
            arrays.graft(leaf, subtree.copied()?)?;
        }
        Self::new(arrays)
    }

    /// One node and all below it, as a tree of its own.
    pub fn subtree(&self, node: usize) -> Result<Self> {
        ensure!(node < self.nodes.len(), "there is no node {node} in a tree of {} nodes", self.nodes.len());
        Ok(Self::trusted(self.in_preorder(node, |_| false)?))
    }

    /// A copy in which the given nodes are leaves.
    pub fn collapse(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut cut: Vec<bool> = memory::zeroed(self.nodes.len())?;
        for node in nodes {
            ensure!(node < cut.len(), "there is no node {node} in a tree of {} nodes", cut.len());
            cut[node] = true;
        }
        Ok(Self::trusted(self.in_preorder(0, |node| cut[node])?))
    }
}
