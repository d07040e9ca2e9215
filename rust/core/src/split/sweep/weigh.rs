//! Reads a row's class, weight and value from its entry.

use super::Cell;
use crate::split::Workspace;
use crate::split::packing::Packing;

pub trait Weigh: Copy + Sync {
    /// The type of a class's weight.
    type Cell: Cell;
    /// Every weight is 1, so a count needs no cell of its own.
    const UNIT: bool;

    fn class(self, entry: u32) -> u32;
    /// The weight of a row that has a class.
    fn weight(self, entry: u32) -> Self::Cell;
    /// The weight and the weighted value of a row that has one value.
    fn weighted_value(self, entry: u32) -> [f64; 2];
    /// The inverse of `Into<f64>`.
    fn cell(sum: f64) -> Self::Cell;

    /// The cells that a weight adds to, at a place in a bin of class weights.
    #[inline(always)]
    fn class_cells((place, weight): (usize, Self::Cell), mut add: impl FnMut(usize, Self::Cell)) {
        if !Self::UNIT {
            add(0, 1.into());
        }
        add(usize::from(!Self::UNIT) + place, weight);
    }
}

#[derive(Clone, Copy)]
pub struct Unit<'a> {
    packing: Packing,
    exact: &'a [f64],
}

impl<'a> Unit<'a> {
    pub fn new(space: &'a Workspace) -> Self {
        Self { packing: space.packing, exact: &space.exact }
    }
}

impl Weigh for Unit<'_> {
    type Cell = i32;
    const UNIT: bool = true;

    #[inline(always)]
    fn class(self, entry: u32) -> u32 {
        self.packing.class(entry)
    }

    #[inline(always)]
    fn weight(self, _: u32) -> i32 {
        1
    }

    #[inline(always)]
    fn weighted_value(self, entry: u32) -> [f64; 2] {
        [1.0, self.exact[self.packing.row(entry)]]
    }

    #[inline(always)]
    fn cell(sum: f64) -> i32 {
        sum as i32
    }
}

/// Classes whose whole weights are in their entries.
#[derive(Clone, Copy)]
pub struct Whole(pub Packing);

impl Weigh for Whole {
    type Cell = i32;
    const UNIT: bool = false;

    #[inline(always)]
    fn class(self, entry: u32) -> u32 {
        self.0.class(entry)
    }

    #[inline(always)]
    fn weight(self, entry: u32) -> i32 {
        self.0.weight(entry) as i32
    }

    fn weighted_value(self, _: u32) -> [f64; 2] {
        unreachable!("only entries with a class have a weight")
    }

    #[inline(always)]
    fn cell(sum: f64) -> i32 {
        sum as i32
    }
}

/// Also serves unweighted rows whose class does not fit in their entry.
#[derive(Clone, Copy)]
pub struct Weighted<'a> {
    packing: Packing,
    labels: &'a [u32],
    exact: &'a [f64],
}

impl<'a> Weighted<'a> {
    pub fn new(space: &'a Workspace) -> Self {
        Self { packing: space.packing, labels: &space.sample.labels, exact: &space.exact }
    }
}

impl Weigh for Weighted<'_> {
    type Cell = f64;
    const UNIT: bool = false;

    #[inline(always)]
    fn class(self, entry: u32) -> u32 {
        if self.packing.has_class { self.packing.class(entry) } else { self.labels[entry as usize] }
    }

    #[inline(always)]
    fn weight(self, entry: u32) -> f64 {
        self.exact.get(self.packing.row(entry)).copied().unwrap_or(1.0)
    }

    #[inline(always)]
    fn weighted_value(self, entry: u32) -> [f64; 2] {
        self.exact.as_chunks().0[self.packing.row(entry)]
    }

    #[inline(always)]
    fn cell(sum: f64) -> f64 {
        sum
    }
}
