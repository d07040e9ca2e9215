//! Medians, which no sums determine.
//!
//! A node's rows are put in order of target once. Each side then keeps a pointer to its median in
//! that order, which moves by about one member for each row that changes sides.

use super::{Accumulator, NodeStats, Sides};
use crate::workspace::{EntryFormat, Span, Workspace};
use crate::{Result, memory};

#[derive(Clone, Copy)]
struct Target {
    /// Less the node's median.
    value: f64,
    weight: f64,
    weighted: f64,
    row: usize,
}

/// A node's rows in order of one output.
#[derive(Clone, Default)]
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
        let (given, width) = (&*space.targets, space.targets.quantized_width());
        self.targets.clear();
        self.targets.try_reserve(span.rows.len())?;
        self.targets.extend(space.rows(span).map(|row| Target {
            value: given.values_of(row)[output] - centre,
            weight: if given.weights.is_some() { space.quantized[row * width] } else { 1.0 },
            weighted: space.quantized[row * width + width - given.n_values + output],
            row,
        }));
        self.targets.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let places = memory::at_least(&mut self.places, space.n_rows)?;
        self.whole = Side::default();
        self.centre = centre;
        for (place, target) in self.targets.iter().enumerate() {
            places[target.row] = place as u32;
            self.whole.add(place, target, 1.0);
        }
        self.whole.find_median(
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
    fn find_median(&mut self, targets: &[Target], members: Members) {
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
pub struct MedianSides {
    on_left: Vec<u64>,
    sides: [Side; 2],
}

#[inline(always)]
fn members(on_left: &[u64], side: usize) -> Members<'_> {
    Members { words: on_left, flip: if side == 0 { 0 } else { !0 } }
}

/// Each output's median on either side of a cut.
pub struct MedianSums<'a> {
    format: EntryFormat,
    orders: &'a [MedianOrder],
    outputs: &'a mut [MedianSides],
    left_count: f64,
}

impl<'a> MedianSums<'a> {
    pub fn new(format: EntryFormat, node: &'a NodeStats, outputs: &'a mut Vec<MedianSides>) -> Result<Self> {
        outputs.resize_with(node.medians.len(), MedianSides::default);
        for output in outputs.iter_mut() {
            memory::at_least(&mut output.on_left, node.count as usize / 64 + 1)?;
        }
        let mut sums = Self { format, orders: &node.medians, outputs, left_count: 0.0 };
        sums.clear();
        Ok(sums)
    }

    /// By how much the cut lowers each output's summed absolute error.
    #[inline(always)]
    pub fn decreases(&self) -> impl Iterator<Item = f64> {
        self.outputs.iter().zip(self.orders).map(|(output, order)| {
            order.cost - (output.sides[0].cost(&order.targets) + output.sides[1].cost(&order.targets))
        })
    }
}

impl Sides for MedianSums<'_> {
    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        [self.left_count, self.orders[0].targets.len() as f64 - self.left_count]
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
            order.centre + output.sides[side].answer(&order.targets, members(&output.on_left, side))
        })
    }
}

impl Accumulator for MedianSums<'_> {
    type Cell = f64;

    fn bin_width(&self) -> usize {
        1
    }

    fn clear(&mut self) {
        self.left_count = 0.0;
        for (output, order) in self.outputs.iter_mut().zip(self.orders) {
            output.on_left[..=order.targets.len() / 64].fill(0);
            output.sides = [Side::default(), order.whole];
        }
    }

    fn add_row(&mut self, entry: u32) {
        self.left_count += 1.0;
        for (output, order) in self.outputs.iter_mut().zip(self.orders) {
            let place = order.places[self.format.row(entry)] as usize;
            output.on_left[place / 64] |= 1 << (place % 64);
            for (side, sign) in [(0, 1.0), (1, -1.0)] {
                output.sides[side].add(place, &order.targets[place], sign);
                output.sides[side].find_median(&order.targets, members(&output.on_left, side));
            }
        }
    }

    fn add_bin(&mut self, _: &[f64]) {
        panic!("rows of `SumKind::Medians` are never put in bins");
    }
}
