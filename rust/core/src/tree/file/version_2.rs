//! Version 2: the number of nodes, and then each node with only the fields that it needs. Nothing is rounded.
//!
//! | field | type | present |
//! |---|---|---|
//! | flags, rows | `u8`, `u32` | always |
//! | weight | `u32` if [`WHOLE_WEIGHT`], or else `f64` | unless [`WEIGHT_IS_ROWS`] |
//! | impurity | `f64` | unless [`NO_IMPURITY`] |
//! | the one value that is 1; or all values | `u32`; `f64`s | if [`ONE_HOT`]; otherwise |
//! | feature, gain, below, above | `i32`, three `f64`s | if [`SPLIT`] |
//! | threshold | `f64` | if [`SPLIT`], unless [`MIDPOINT`] |
//! | missing, unlisted, number of children, number of levels; the levels | `i32`s, `u32`s; see [`write_levels`] | if [`GENERAL_TEST`] |
//! | children | `u32`s | if [`SPLIT`] |

use bytemuck::Pod;

use crate::error::ensure;
use crate::tree::{Level, Node, STAY, Tree, TreeArrays, one_hot};
use crate::{Error, Result, memory};

const WEIGHT_IS_ROWS: u8 = 1;
const NO_IMPURITY: u8 = 2;
/// All values are 0, but for one that is 1.
const ONE_HOT: u8 = 4;
const SPLIT: u8 = 8;
const MIDPOINT: u8 = 16;
/// Without this flag a split has two children and no levels, and [`MISSING_RIGHT`] places missing values.
const GENERAL_TEST: u8 = 32;
const MISSING_RIGHT: u8 = 64;
const WHOLE_WEIGHT: u8 = 128;

/// The bytes of a node that has every field, without its values, levels and children.
const MOST_NODE_BYTES: usize = 73;
const LEAST_NODE_BYTES: usize = 9;

fn are_identical(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits()
}

#[inline(always)]
fn write<T: Pod>(out: &mut Vec<u8>, item: T) {
    out.extend_from_slice(bytemuck::bytes_of(&item));
}

/// Each level is one LEB128 number: the codes that were skipped before it, times the branches, plus its branch.
#[inline(always)]
fn write_levels(levels: &[Level], n_branches: u32, out: &mut Vec<u8>) {
    let mut next_code = 0;
    for level in levels {
        let number = (u64::from(level.code) - next_code) * u64::from(n_branches) + u64::from(level.branch);
        leb128::write::unsigned(out, number).expect("a vector takes every byte");
        next_code = u64::from(level.code) + 1;
    }
}

/// The flag that shortens a node's weight, if any does. The root's flag comes first, since nodes that are
/// laid out alike are written and read faster.
#[inline(always)]
fn weight_flag(node: &Node, of_root: u8) -> u8 {
    if of_root == WEIGHT_IS_ROWS && are_identical(node.weight, node.n_samples.into()) {
        WEIGHT_IS_ROWS
    } else if of_root != 0 && are_identical(node.weight, (node.weight as u32).into()) {
        WHOLE_WEIGHT
    } else {
        0
    }
}

/// All flags but that of the weight.
#[inline(always)]
fn flags_of(node: &Node, is_one_hot: bool) -> u8 {
    let flag = |flag: u8, is_set: bool| flag * u8::from(is_set);
    let of_any = flag(NO_IMPURITY, are_identical(node.impurity, 0.0)) | flag(ONE_HOT, is_one_hot);
    if node.is_leaf() {
        return of_any;
    }
    let is_plain = node.n_children == 2 && node.n_levels == 0 && node.missing >= 0 && node.unlisted == STAY;
    of_any
        | SPLIT
        | flag(MIDPOINT, node.threshold == node.below.midpoint(node.above) && node.threshold != 0.0)
        | flag(GENERAL_TEST, !is_plain)
        | flag(MISSING_RIGHT, is_plain && node.missing == 1)
}

impl Tree {
    /// The bytes that [`Self::from_bytes`] reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let of_lists =
            size_of_val(&self.values[..]) + size_of_val(&self.levels[..]) + size_of_val(&self.children[..]);
        let mut out = Vec::new();
        out.try_reserve_exact(4 + self.nodes.len() * MOST_NODE_BYTES + of_lists)?;
        write(&mut out, self.nodes.len() as u32);
        let root_flag = weight_flag(&self.nodes[0], WEIGHT_IS_ROWS);
        for (id, node) in self.nodes.iter().enumerate() {
            // The root has all its values, so that the bytes bound their number.
            let hot = one_hot(self.value(id)).filter(|_| id > 0);
            let flags = weight_flag(node, root_flag) | flags_of(node, hot.is_some());
            write(&mut out, flags);
            write(&mut out, node.n_samples);
            if flags & WHOLE_WEIGHT != 0 {
                write(&mut out, node.weight as u32);
            } else if flags & WEIGHT_IS_ROWS == 0 {
                write(&mut out, node.weight);
            }
            if flags & NO_IMPURITY == 0 {
                write(&mut out, node.impurity);
            }
            match (hot, self.value(id)) {
                (Some(place), _) => write(&mut out, place as u32),
                (None, &[value]) => write(&mut out, value),
                (None, &[first, second]) => write(&mut out, [first, second]),
                (None, values) => out.extend_from_slice(bytemuck::cast_slice(values)),
            }
            if flags & SPLIT != 0 {
                self.write_split(node, flags, &mut out);
            }
        }
        Ok(out)
    }

    #[inline(always)]
    fn write_split(&self, node: &Node, flags: u8, out: &mut Vec<u8>) {
        write(out, node.feature);
        write(out, [node.gain, node.below, node.above]);
        if flags & MIDPOINT == 0 {
            write(out, node.threshold);
        }
        if flags & GENERAL_TEST != 0 {
            write(out, [node.missing, node.unlisted]);
            write(out, [node.n_children, node.n_levels]);
            write_levels(&self.levels[node.level_range()], node.n_children, out);
        }
        match self.children[node.child_range()] {
            [left, right] => write(out, [left, right]),
            ref children => out.extend_from_slice(bytemuck::cast_slice(children)),
        }
    }

    /// Reads and checks a tree whose answers have `width` numbers.
    pub fn from_bytes(bytes: &[u8], width: usize, n_features: usize) -> Result<Self> {
        let mut input = Input(bytes);
        let n_nodes = input.read::<u32>()? as usize;
        ensure!(
            n_nodes <= bytes.len() / LEAST_NODE_BYTES && (1..=bytes.len() / 8).contains(&width),
            "the tree is cut short"
        );
        let mut tree = TreeArrays {
            nodes: memory::reserved(n_nodes)?,
            children: memory::reserved(n_nodes)?,
            levels: Vec::new(),
            values: memory::zeroed(n_nodes * width)?,
            width,
            n_features,
        };
        for id in 0..n_nodes {
            let flags: u8 = input.read()?;
            let n_samples: u32 = input.read()?;
            let weight = match flags & (WEIGHT_IS_ROWS | WHOLE_WEIGHT) {
                0 => input.read()?,
                WHOLE_WEIGHT => input.read::<u32>()?.into(),
                _ => n_samples.into(),
            };
            let impurity = if flags & NO_IMPURITY == 0 { input.read()? } else { 0.0 };
            let values = &mut tree.values[id * width..][..width];
            if flags & ONE_HOT == 0 {
                values.iter_mut().try_for_each(|value| input.read().map(|read| *value = read))?;
            } else {
                *values.get_mut(input.read::<u32>()? as usize).ok_or_else(damaged)? = 1.0;
            }
            tree.nodes.push(Node::leaf(n_samples, weight, impurity));
            if flags & SPLIT != 0 {
                input.read_split(id, flags, &mut tree)?;
            }
        }
        ensure!(input.0.is_empty(), "the tree is followed by other bytes");
        Self::new(tree)
    }
}

#[cold]
fn damaged() -> Error {
    Error::Invalid("a node of the tree is cut short or damaged".into())
}

/// The bytes that are yet to be read.
struct Input<'a>(&'a [u8]);

impl Input<'_> {
    #[inline(always)]
    fn read<T: Pod>(&mut self) -> Result<T> {
        self.0.split_off(..size_of::<T>()).map(bytemuck::pod_read_unaligned).ok_or_else(damaged)
    }

    #[inline(always)]
    fn read_levels(&mut self, node: &Node, levels: &mut Vec<Level>) -> Result<()> {
        let (n_branches, mut next_code) = (u64::from(node.n_children.max(1)), 0_u64);
        for _ in 0..node.n_levels {
            let number = leb128::read::unsigned(&mut self.0).map_err(|_| damaged())?;
            let code = u32::try_from(next_code.saturating_add(number / n_branches)).map_err(|_| damaged())?;
            memory::push(levels, Level { code, branch: (number % n_branches) as u32 })?;
            next_code = u64::from(code) + 1;
        }
        Ok(())
    }

    /// Turns a leaf into a split, and appends its levels and children to the tree.
    #[inline(always)]
    fn read_split(&mut self, id: usize, flags: u8, tree: &mut TreeArrays) -> Result<()> {
        let node = &mut tree.nodes[id];
        node.feature = self.read()?;
        [node.gain, node.below, node.above] = self.read()?;
        node.threshold = if flags & MIDPOINT == 0 { self.read()? } else { node.below.midpoint(node.above) };
        node.missing = i32::from(flags & MISSING_RIGHT != 0);
        node.n_children = 2;
        node.first_child = tree.children.len() as u32;
        node.first_level = tree.levels.len() as u32;
        if flags & GENERAL_TEST != 0 {
            [node.missing, node.unlisted] = self.read()?;
            [node.n_children, node.n_levels] = self.read()?;
            self.read_levels(node, &mut tree.levels)?;
        }
        if node.child_range().end > tree.children.capacity() {
            return Err(damaged());
        }
        (0..node.n_children).try_for_each(|_| self.read().map(|child| tree.children.push(child)))
    }
}
