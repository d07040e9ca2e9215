//! A tree as the four byte strings of a saved model. All numbers are little-endian.
//!
//! This layout changes only with the format's version, whatever becomes of [`Node`].

use bytemuck::{Pod, Zeroable};

use super::{Node, Tree, TreeArrays};
use crate::error::ensure;
use crate::{Result, memory};

/// A tree's arrays as bytes.
pub struct StoredTree<B> {
    /// The nodes, in the layout of the format's version.
    pub nodes: B,
    /// [`TreeArrays::children`].
    pub children: B,
    /// [`TreeArrays::levels`].
    pub levels: B,
    /// [`TreeArrays::values`].
    pub values: B,
}

macro_rules! stored_node {
    ($($field:ident: $type:ty),*) => {
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        struct StoredNode { $($field: $type),* }

        impl StoredNode {
            fn of(node: &Node) -> Self {
                Self { $($field: node.$field),* }
            }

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

impl Tree {
    /// The bytes that [`Self::from_stored`] reads.
    pub fn to_stored(&self) -> Result<StoredTree<Vec<u8>>> {
        let mut nodes = memory::reserved(self.nodes.len() * size_of::<StoredNode>())?;
        self.nodes.iter().for_each(|node| nodes.extend_from_slice(bytemuck::bytes_of(&StoredNode::of(node))));
        Ok(StoredTree {
            nodes,
            children: memory::copied(bytemuck::cast_slice(&self.children))?,
            levels: memory::copied(bytemuck::cast_slice(&self.levels))?,
            values: memory::copied(bytemuck::cast_slice(&self.values))?,
        })
    }

    /// Reads and checks a tree whose answers have `width` numbers.
    pub fn from_stored(stored: StoredTree<&[u8]>, width: usize, n_features: usize) -> Result<Self> {
        Self::new(TreeArrays {
            nodes: memory::collected(items(stored.nodes)?.map(StoredNode::node))?,
            children: memory::collected(items(stored.children)?)?,
            levels: memory::collected(items(stored.levels)?)?,
            values: memory::collected(items(stored.values)?)?,
            width,
            n_features,
        })
    }
}
