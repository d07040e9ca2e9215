//! Absolute error, which needs order statistics instead of sums.
//!
//! A node's rows are put in order of target once. Each side then keeps a pointer to its median in
//! that order, which moves by about one member for each row that changes sides.

use super::Sweep;
use crate::split::packing::Packing;
use crate::split::workspace::exact_width;
use crate::split::{Scene, Span, Workspace};
use crate::{Result, memory};

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Target {
    /// Less the node's median.
    value: f64,
    weight: f64,
    weighted: f64,
    row: usize,
}

/// A node's rows in order of one output.
#[derive(Default)]
pub struct MedianOrder {
    targets: Vec<Target>,
    /// Each row's place in `targets`.
    places: Vec<u32>,
    centre: f64,
    whole: Side,
    cost: f64,
}

impl MedianOrder {
    pub fn sort(&mut self, space: &Workspace, span: &Span, output: usize, centre: f64) -> Result<()> {
        let (sample, width) = (&*space.sample, exact_width(&space.sample));
        self.targets.clear();
        self.targets.try_reserve(span.rows.len())?;
        self.targets.extend(space.rows(span).map(|row| Target {
            value: sample.values_of(row)[output] - centre,
            weight: if sample.weights.is_some() { space.exact[row * width] } else { 1.0 },
            weighted: space.exact[row * width + width - sample.n_values + output],
            row,
        }));
        self.targets.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let places = memory::at_least(&mut self.places, space.n_rows)?;
        (self.whole, self.centre) = (Side::default(), centre);
        for (place, target) in self.targets.iter().enumerate() {
            places[target.row] = place as u32;
            self.whole.add(place, target, 1.0);
        }
        self.whole.settle(
            &self.targets,
            Members { words: &memory::zeroed(self.targets.len() / 64 + 1)?, flip: !0 },
        );
        self.cost = self.whole.cost(&self.targets);
        Ok(())
    }
}

/// The places that belong to one side: the set bits of `words`, each flipped by `flip`.
#[derive(Clone, Copy)]
struct Members<'a> {
    words: &'a [u64],
    flip: u64,
}

impl Members<'_> {
    #[inline(always)]
    fn has(self, place: usize) -> bool {
        (self.words[place / 64] ^ self.flip) >> (place % 64) & 1 == 1
    }

    /// The first member after `place`, which exists.
    #[inline(always)]
    fn after(self, place: usize) -> usize {
        let mut word = place / 64;
        let mut bits = (self.words[word] ^ self.flip) & !1 << (place % 64);
        while bits == 0 {
            word += 1;
            bits = self.words[word] ^ self.flip;
        }
        word * 64 + bits.trailing_zeros() as usize
    }

    /// The last member before `place`, which exists.
    #[inline(always)]
    fn before(self, place: usize) -> usize {
        let mut word = place / 64;
        let mut bits = (self.words[word] ^ self.flip) & !(!0 << (place % 64));
        while bits == 0 {
            word -= 1;
            bits = self.words[word] ^ self.flip;
        }
        word * 64 + bits.ilog2() as usize
    }
}

#[derive(Clone, Copy, Default)]
struct Side {
    median: usize,
    /// The weight and the weighted sum of the members before `median`, and of all members.
    lower: [f64; 2],
    all: [f64; 2],
}

impl Side {
    #[inline(always)]
    fn add(&mut self, place: usize, target: &Target, sign: f64) {
        let lower = sign * f64::from(place < self.median);
        self.all = [self.all[0] + sign * target.weight, self.all[1] + sign * target.weighted];
        self.lower = [self.lower[0] + lower * target.weight, self.lower[1] + lower * target.weighted];
    }

    #[inline(always)]
    fn settle(&mut self, targets: &[Target], members: Members) {
        let half = 0.5 * self.all[0];
        while self.lower[0] > half {
            self.median = members.before(self.median);
            let target = &targets[self.median];
            self.lower = [self.lower[0] - target.weight, self.lower[1] - target.weighted];
        }
        loop {
            let (target, member) = (&targets[self.median], f64::from(members.has(self.median)));
            if self.lower[0] + member * target.weight >= half {
                return;
            }
            self.lower = [self.lower[0] + member * target.weight, self.lower[1] + member * target.weighted];
            self.median = members.after(self.median);
        }
    }

    #[inline(always)]
    fn cost(&self, targets: &[Target]) -> f64 {
        targets[self.median].value * (2.0 * self.lower[0] - self.all[0]) + (self.all[1] - 2.0 * self.lower[1])
    }

    /// The middle of the values that minimise the cost.
    fn answer(&self, targets: &[Target], members: Members) -> f64 {
        let (at, half) = (self.median, 0.5 * self.all[0]);
        let low = if self.lower[0] == half { members.before(at) } else { at };
        let high = if !members.has(at) || self.lower[0] + targets[at].weight == half {
            members.after(at)
        } else {
            at
        };
        targets[low].value.midpoint(targets[high].value)
    }
}

/// Both sides for one output.
#[derive(Default)]
pub struct Sides {
    on_left: Vec<u64>,
    sides: [Side; 2],
}

impl Sides {
    #[inline(always)]
    fn members(words: &[u64], side: usize) -> Members<'_> {
        Members { words, flip: if side == 0 { 0 } else { !0 } }
    }
}

pub struct Median<'a> {
    packing: Packing,
    orders: &'a [MedianOrder],
    outputs: &'a mut [Sides],
    count: f64,
}

impl<'a> Median<'a> {
    pub fn new(scene: &'a Scene, outputs: &'a mut Vec<Sides>) -> Result<Self> {
        let orders = &scene.frame.medians[..];
        outputs.resize_with(orders.len(), Sides::default);
        for output in outputs.iter_mut() {
            memory::at_least(&mut output.on_left, scene.span.rows.len() / 64 + 1)?;
        }
        Ok(Self { packing: scene.space.packing, orders, outputs, count: 0.0 })
    }
}

impl Sweep for Median<'_> {
    type Cell = f64;
    type Row = ();
    const ADDITIVE: bool = false;

    fn width(&self) -> usize {
        1
    }

    fn read(&self, _: u32) {}

    fn for_each_cell((): (), _: impl FnMut(usize, f64)) {
        unreachable!("medians have no bins")
    }

    fn push_bin(&mut self, _: &[f64]) {
        unreachable!("medians have no bins")
    }

    fn right_bin(&self, _: &mut [f64]) {
        unreachable!("medians have no bins")
    }

    fn swap_aside(&mut self) {
        unreachable!("only classification sets rows aside")
    }

    fn reset(&mut self) {
        self.count = 0.0;
        for (output, order) in self.outputs.iter_mut().zip(self.orders) {
            output.on_left[..=order.targets.len() / 64].fill(0);
            output.sides = [Side::default(), order.whole];
        }
    }

    #[inline(always)]
    fn push_row(&mut self, entry: u32) {
        self.count += 1.0;
        for (output, order) in self.outputs.iter_mut().zip(self.orders) {
            let place = order.places[self.packing.row(entry)] as usize;
            output.on_left[place / 64] |= 1 << (place % 64);
            for (side, sign) in [(0, 1.0), (1, -1.0)] {
                output.sides[side].add(place, &order.targets[place], sign);
                output.sides[side].settle(&order.targets, Sides::members(&output.on_left, side));
            }
        }
    }

    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        [self.count, self.orders[0].targets.len() as f64 - self.count]
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        self.outputs[0].sides.map(|side| side.all[0])
    }

    fn n_sums(&self) -> usize {
        self.orders.len()
    }

    fn sums(&self, index: usize) -> [f64; 2] {
        self.outputs[index].sides.map(|side| side.all[1])
    }

    fn answers(&self) -> [f64; 2] {
        let (output, order) = (&self.outputs[0], &self.orders[0]);
        [0, 1].map(|side| {
            order.centre + output.sides[side].answer(&order.targets, Sides::members(&output.on_left, side))
        })
    }

    #[inline(always)]
    fn may_beat(&self, floor: f64) -> bool {
        self.gain() > floor
    }

    #[inline(always)]
    fn gain(&self) -> f64 {
        let gain = |(output, order): (&Sides, &MedianOrder)| {
            order.cost - (output.sides[0].cost(&order.targets) + output.sides[1].cost(&order.targets))
        };
        self.outputs.iter().zip(self.orders).map(gain).sum::<f64>() / self.orders.len() as f64
    }
}
