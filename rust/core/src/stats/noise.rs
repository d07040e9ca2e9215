//! How much of a node's statistics a split would explain by chance.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::NodeStats;
use crate::Targets;
use crate::workspace::{Span, Workspace};

/// What a fixed split of normal noise gains in absolute error, over the mean absolute error.
const ABSOLUTE_GAIN: f64 = std::f64::consts::FRAC_PI_4;

/// Sums over a node's rows, of a statistic `s` and the weight `w`. Those of disjoint rows add up.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct NoiseMoments {
    pub w_s2: f64,
    /// All statistics share this sum, so only the first keeps it.
    pub w2: f64,
    pub w2_s: f64,
    pub w2_s2: f64,
}

impl NoiseMoments {
    /// Adds a row to the moments of each statistic. Values count from `origin(statistic)`.
    #[inline(always)]
    pub fn add_row(moments: &mut [Self], targets: &Targets, row: usize, origin: impl Fn(usize) -> f64) {
        let weight = targets.weight(row);
        let mut add = |statistic: usize, value: f64| {
            let own = &mut moments[statistic];
            own.w_s2 += weight * value * value;
            own.w2_s += weight * weight * value;
            own.w2_s2 += weight * weight * value * value;
        };
        if targets.n_values == 0 {
            targets.for_each_class(row, |class| add(class, 1.0));
        }
        for (statistic, value) in targets.values_of(row).iter().enumerate() {
            add(statistic, value - origin(statistic));
        }
        moments[0].w2 += weight * weight;
    }
}

/// Statistics that are judged together: the classes of one output, or a single value.
#[derive(Clone)]
pub struct NoiseBlock {
    /// Empty for absolute error, whose noise is in the units of its own gain.
    pub statistics: Range<usize>,
    /// The sum of squares that a fixed split of shuffled rows explains, along the direction in which the
    /// search orders the levels.
    pub searched: f64,
    /// The same in all other directions.
    pub unsearched: f64,
}

#[derive(Clone, Default)]
pub struct Noise {
    pub blocks: SmallVec<[NoiseBlock; 1]>,
}

impl Noise {
    /// From a node's rows. `mean(statistic)` is the node's mean of a value.
    pub fn of_rows(space: &Workspace, span: &Span, node: &NodeStats, mean: impl Fn(usize) -> f64) -> Self {
        let targets = &*space.targets;
        let mut moments: SmallVec<[NoiseMoments; 4]> = smallvec![NoiseMoments::default(); targets.width()];
        if targets.n_values == 0 && targets.weights.is_none() {
            for (&class, &count) in node.classes.iter().zip(&node.sums) {
                moments[class as usize] = NoiseMoments { w_s2: count, w2: 0.0, w2_s: count, w2_s2: count };
            }
            moments[0].w2 = node.count;
        } else if let ([first, second], 0, true) =
            (&mut moments[..], targets.n_values, space.format.has_weight())
            && node.classes.len() == 2
        {
            let format = space.format;
            let mut squares = [0; 2];
            for &entry in space.entries_of(span) {
                let square = u64::from(format.weight(entry).pow(2));
                squares = [squares[0] + square, squares[1] + square * u64::from(format.class(entry))];
            }
            let [all, of_second] = squares.map(|sum| sum as f64);
            let of_first = all - of_second;
            *first = NoiseMoments { w_s2: node.sums[0], w2: all, w2_s: of_first, w2_s2: of_first };
            *second = NoiseMoments { w_s2: node.sums[1], w2: 0.0, w2_s: of_second, w2_s2: of_second };
        } else {
            space.rows(span).for_each(|row| NoiseMoments::add_row(&mut moments, targets, row, &mean));
        }
        let centre: &dyn Fn(usize) -> f64 = &mean;
        Self::of_moments(&moments, targets, node, (targets.n_values > 0).then_some(centre))
    }

    /// From moments about each statistic's mean, which `centre` then gives, or else about zero.
    pub fn of_moments(
        moments: &[NoiseMoments],
        targets: &Targets,
        node: &NodeStats,
        centre: Option<&dyn Fn(usize) -> f64>,
    ) -> Self {
        let variance = |statistic: usize| {
            let own = moments[node.classes.get(statistic).map_or(statistic, |&class| class as usize)];
            let offset = if centre.is_some() { 0.0 } else { node.sums[statistic] / node.weight };
            let mean = centre.map_or(offset, |centre| centre(statistic));
            let squares = own.w_s2 - node.weight * offset * offset;
            if squares <= 1e-13 * node.weight * mean.powi(2) {
                return 0.0;
            }
            // Under unequal weights, the first holds for levels of many rows and the second for single rows.
            let of_many =
                (own.w2_s2 - 2.0 * offset * own.w2_s + offset * offset * moments[0].w2) / node.weight;
            of_many.max(squares / node.count)
        };
        let mut blocks = SmallVec::<[NoiseBlock; 1]>::new();
        for value in 0..targets.n_values {
            blocks.push(NoiseBlock {
                statistics: value..value + 1,
                searched: variance(value),
                unsearched: 0.0,
            });
        }
        let mut first = 0;
        for n_classes in targets.n_classes.iter().filter(|_| targets.n_values == 0) {
            let classes = first..node.sums.len().min(first + n_classes);
            first = classes.end;
            blocks.push(block_of_classes(classes, node, variance));
        }
        blocks.retain(|block| block.searched > 0.0);
        Self { blocks }
    }

    /// For one value of unweighted rows.
    pub fn of_variance(variance: f64) -> Self {
        Self { blocks: smallvec![NoiseBlock { statistics: 0..1, searched: variance, unsearched: 0.0 }] }
    }

    /// For absolute error.
    pub fn of_medians(space: &Workspace, span: &Span, node: &NodeStats, medians: &[f64]) -> Self {
        let targets = &*space.targets;
        let [of_single, of_many] = space.sum(span, |row| {
            let errors =
                targets.values_of(row).iter().zip(medians).map(|(value, median)| (value - median).abs());
            let cost = targets.weight(row) * errors.sum::<f64>() / medians.len() as f64;
            [cost / node.count, cost * targets.weight(row) / node.weight]
        });
        let searched = ABSOLUTE_GAIN * of_single.max(of_many);
        Self { blocks: smallvec![NoiseBlock { statistics: 0..0, searched, unsearched: 0.0 }] }
    }
}

fn block_of_classes(classes: Range<usize>, node: &NodeStats, variance: impl Fn(usize) -> f64) -> NoiseBlock {
    let share = |class: usize| node.sums[class] / node.weight;
    let squares: f64 = classes.clone().map(|class| share(class).powi(2)).sum();
    // What one class gains in a level, the others lose in proportion to their shares.
    let along = |class: usize| {
        let others = (squares - share(class).powi(2)) / (1.0 - share(class)).powi(2);
        variance(class) * (1.0 + others.clamp(0.0, 1.0))
    };
    let total: f64 = classes.clone().map(&variance).sum();
    let searched = classes.clone().map(along).fold(0.0, f64::max).min(total);
    NoiseBlock { statistics: classes, searched, unsearched: total - searched }
}
