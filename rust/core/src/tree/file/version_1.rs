//! Version 1: four arrays, with 80 bytes for each node. It is only read.

use bytemuck::{Pod, Zeroable};

use crate::error::ensure;
use crate::tree::{Node, Tree, TreeArrays};
use crate::{Result, memory};

/// The four arrays of a tree in version 1 of the format.
pub struct Version1Tree<'a> {
    /// The nodes.
    pub nodes: &'a [u8],
    /// [`TreeArrays::children`].
    pub children: &'a [u8],
    /// [`TreeArrays::levels`].
    pub levels: &'a [u8],
    /// [`TreeArrays::values`].
    pub values: &'a [u8],
}

macro_rules! stored_node {
    ($($field:ident: $type:ty),*) => {
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        struct StoredNode { $($field: $type),* }

        impl StoredNode {
            fn node(self) -> Node {
                Node { $($field: self.$field),* }
            }
        }
    };
}
stored_node!(
    threshold: f64, below: f64, above: f64, weight: f64, impurity: f64, gain: f64, n_samples: u32, feature: i32,
    first_child: u32, n_children: u32, first_level: u32, n_levels: u32, missing: i32, unlisted: i32
);

fn items<T: Pod>(bytes: &[u8]) -> Result<impl ExactSizeIterator<Item = T>> {
    ensure!(bytes.len().is_multiple_of(size_of::<T>()), "an array of the tree is cut short");
    Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned))
}

impl Version1Tree<'_> {
    /// Reads and checks a tree whose answers have `width` numbers.
    pub fn read(self, width: usize, n_features: usize) -> Result<Tree> {
        Tree::new(TreeArrays {
            nodes: memory::collected(items(self.nodes)?.map(StoredNode::node))?,
            children: memory::collected(items(self.children)?)?,
            levels: memory::collected(items(self.levels)?)?,
            values: memory::collected(items(self.values)?)?,
            width,
            n_features,
        })
    }
}
