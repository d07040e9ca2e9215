//! What a categorical feature with many levels pays for its search.
//!
//! On shuffled targets, the best subset of `k` levels explains about `0.64 (k - 1)` times the variance of
//! a row, where a threshold explains a few times that variance. So a split is charged about twice what
//! its search would find by chance. The charge is set against the sum of squares that the split explains
//! in the rows' statistics, and the split loses that share of its gain. Under Gini and squared error, the
//! sum of squares is the gain itself; any other criterion is charged without being called.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::sweep::Sweep;
use super::{Frame, Span, TIE, Workspace};
use crate::Sample;

/// A feature with no more levels in training is not charged.
pub const FREE_LEVELS: usize = 10;
/// The charge for one degree of freedom, in variances of a row.
const CHARGE: f64 = 1.5;
/// What a fixed split of normal noise gains in absolute error, over the mean absolute error: π / 4.
const ABSOLUTE_GAIN: f64 = std::f64::consts::FRAC_PI_4;

/// Sums over a node's rows, of a statistic `s` and the weight `w`. Those of disjoint rows add up.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Moments {
    w_s2: f64,
    w2: f64,
    w2_s: f64,
    w2_s2: f64,
}

impl Moments {
    /// Adds a row to the moments of each statistic. Values count from `origin(statistic)`.
    #[inline(always)]
    pub fn add_row(moments: &mut [Self], sample: &Sample, row: usize, origin: impl Fn(usize) -> f64) {
        let weight = sample.weight(row);
        let mut add = |statistic: usize, value: f64| {
            let own = &mut moments[statistic];
            own.w_s2 += weight * value * value;
            own.w2_s += weight * weight * value;
            own.w2_s2 += weight * weight * value * value;
        };
        if sample.n_values == 0 {
            sample.for_each_class(row, |class| add(class, 1.0));
        }
        for (statistic, value) in sample.values_of(row).iter().enumerate() {
            add(statistic, value - origin(statistic));
        }
        // All statistics share this sum, so only the first keeps it.
        moments[0].w2 += weight * weight;
    }
}

/// Statistics that are judged together: the classes of one output, or a single value.
struct Block {
    statistics: Range<usize>,
    /// The sum of squares that a fixed split of shuffled rows explains, along the direction in which the
    /// search orders the levels.
    searched: f64,
    /// The same in all other directions.
    unsearched: f64,
}

/// The noise in a node's statistics.
#[derive(Default)]
pub struct Noise {
    blocks: SmallVec<[Block; 1]>,
}

impl Noise {
    /// From a node's rows. `means(statistic)` is the node's mean of a value.
    pub fn of_rows(space: &Workspace, span: &Span, frame: &Frame, means: impl Fn(usize) -> f64) -> Self {
        let sample = &*space.sample;
        let mut moments: SmallVec<[Moments; 4]> = smallvec![Moments::default(); sample.width()];
        if sample.n_values == 0 && sample.weights.is_none() {
            for (&class, &count) in frame.classes.iter().zip(&frame.sums) {
                moments[class as usize] = Moments { w_s2: count, w2: 0.0, w2_s: count, w2_s2: count };
            }
            moments[0].w2 = frame.count;
        } else {
            space.rows(span).for_each(|row| Moments::add_row(&mut moments, sample, row, &means));
        }
        let origin = |statistic| if sample.n_values == 0 { 0.0 } else { means(statistic) };
        Self::of_moments(&moments, sample, frame, origin, sample.n_values > 0)
    }

    /// From moments about `origin`, which is the mean if they are `centred`, and otherwise zero.
    pub fn of_moments(
        moments: &[Moments],
        sample: &Sample,
        frame: &Frame,
        origin: impl Fn(usize) -> f64,
        centred: bool,
    ) -> Self {
        let variance = |statistic: usize| {
            let own = moments[frame.classes.get(statistic).map_or(statistic, |&class| class as usize)];
            let mean = if centred { 0.0 } else { frame.sums[statistic] / frame.weight };
            let squares = own.w_s2 - frame.weight * mean * mean;
            if squares <= 1e-13 * frame.weight * (origin(statistic) + mean).powi(2) {
                return 0.0;
            }
            // Under unequal weights, the first holds for levels of many rows and the second for single rows.
            let of_many = (own.w2_s2 - 2.0 * mean * own.w2_s + mean * mean * moments[0].w2) / frame.weight;
            of_many.max(squares / frame.count)
        };
        let mut blocks = SmallVec::<[Block; 1]>::new();
        for value in 0..sample.n_values {
            blocks.push(Block { statistics: value..value + 1, searched: variance(value), unsearched: 0.0 });
        }
        let mut first = 0;
        for n_classes in sample.n_classes.iter().filter(|_| sample.n_values == 0) {
            let classes = first..frame.sums.len().min(first + n_classes);
            first = classes.end;
            let share = |class: usize| frame.sums[class] / frame.weight;
            let squares: f64 = classes.clone().map(|class| share(class).powi(2)).sum();
            // What one class gains in a level, the others lose in proportion to their shares.
            let along = |class: usize| {
                let others = (squares - share(class).powi(2)) / (1.0 - share(class)).powi(2);
                variance(class) * (1.0 + others.clamp(0.0, 1.0))
            };
            let total: f64 = classes.clone().map(variance).sum();
            let searched = classes.clone().map(along).fold(0.0, f64::max).min(total);
            blocks.push(Block { statistics: classes, searched, unsearched: total - searched });
        }
        blocks.retain(|block| block.searched > 0.0);
        Self { blocks }
    }

    /// For one value of unweighted rows.
    pub fn of_variance(variance: f64) -> Self {
        Self { blocks: smallvec![Block { statistics: 0..1, searched: variance, unsearched: 0.0 }] }
    }

    /// For absolute error, which is charged against its own gain.
    pub fn of_medians(space: &Workspace, span: &Span, frame: &Frame, medians: &[f64]) -> Self {
        let sample = &*space.sample;
        let [of_single, of_many] = space.sum(span, |row| {
            let errors =
                sample.values_of(row).iter().zip(medians).map(|(value, median)| (value - median).abs());
            let cost = sample.weight(row) * errors.sum::<f64>() / medians.len() as f64;
            [cost / frame.count, cost * sample.weight(row) / frame.weight]
        });
        let searched = ABSOLUTE_GAIN * of_single.max(of_many);
        Self { blocks: smallvec![Block { statistics: 0..0, searched, unsearched: 0.0 }] }
    }
}

/// The charge on the splits of one feature at one node.
#[derive(Clone, Copy)]
pub struct Charge<'a> {
    noise: &'a Noise,
    penalty: f64,
    /// The degrees of freedom of the search.
    freedom: f64,
}

impl<'a> Charge<'a> {
    /// For the best subset of `n_levels`. A single random subset is charged as one of two levels.
    pub fn of_subsets(noise: &'a Noise, penalty: f64, n_levels: usize) -> Self {
        Self { noise, penalty, freedom: n_levels as f64 - 1.0 }
    }

    /// For the best of `n_levels`, each against the rest.
    pub fn of_one_level(noise: &'a Noise, penalty: f64, n_levels: usize) -> Self {
        Self { noise, penalty, freedom: 2.0 * (n_levels as f64).ln() }
    }

    #[inline(always)]
    fn amount(self, block: &Block) -> f64 {
        self.penalty * CHARGE * (self.freedom * block.searched + block.unsearched)
    }

    /// The share of its gain that the sweep's cut pays, or `None` if it cannot pay.
    #[inline(always)]
    pub fn share<S: Sweep>(self, sweep: &S) -> Option<f64> {
        if self.penalty == 0.0 {
            return Some(0.0);
        }
        let [left, right] = sweep.weights();
        let explained = |block| {
            if S::ADDITIVE { squares_on_left(sweep, block) * (left + right) / right } else { sweep.gain() }
        };
        let shares = self.noise.blocks.iter().map(|block| self.amount(block) / explained(block).max(0.0));
        Some(shares.fold(f64::INFINITY, f64::min)).filter(|share| *share < 1.0 - TIE)
    }

    /// Whether some subset of the levels might pay: none explains more than all of them do apart.
    /// `move_left(sweep, level)` makes that level the left side.
    #[inline(always)]
    pub fn may_be_paid<S: Sweep>(
        self,
        sweep: &mut S,
        n_levels: usize,
        move_left: impl Fn(&mut S, usize),
    ) -> bool {
        let [block] = &self.noise.blocks[..] else { return true };
        if self.penalty == 0.0 || !S::ADDITIVE {
            return true;
        }
        let mut explained = 0.0;
        (0..n_levels).any(|level| {
            move_left(sweep, level);
            explained += squares_on_left(sweep, block);
            explained > self.amount(block)
        })
    }
}

/// The left side's weight times its squared distance from the node's mean.
#[inline(always)]
fn squares_on_left<S: Sweep>(sweep: &S, block: &Block) -> f64 {
    let [left, right] = sweep.weights();
    let excess = |statistic: usize| {
        let [on_left, on_right] = sweep.sums(statistic);
        (on_left * right - on_right * left).powi(2)
    };
    block.statistics.clone().map(excess).sum::<f64>() / (left * (left + right).powi(2))
}
