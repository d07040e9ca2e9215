//! Squared error, of one output or the mean of several.

use super::mean::MeanScore;
use super::{Batch, BatchCriterion, Criterion, GainScale, ROUNDING, ScanInput, ScanWork, Setup, scan};
use crate::scan::lanes::{FEATURE_LANES, LaneGains, LaneTable, SmallTargets, each_lane};
use crate::scan::tiles::{GainBounds, TILE, scan_tiles};
use crate::scan::{Candidates, Score};
use crate::stats::{Sides, SumKind, SumReader, Sums, with_moment_reader};
use crate::tree::Node;
use crate::workspace::RankedEntries;
use crate::{Result, Simd};

pub struct SquaredError {
    n_outputs: usize,
    needs_counts: bool,
    l2: f64,
}

impl SquaredError {
    pub fn new(setup: Setup, l2: f64) -> Self {
        Self { n_outputs: setup.targets.n_outputs(), needs_counts: setup.needs_counts, l2 }
    }
}

impl BatchCriterion for SquaredError {
    /// Without the mean of the squares, which no split changes.
    fn impurity(&self, nodes: Batch) -> Result<Vec<f64>> {
        nodes.mean_of_terms(self.n_outputs, |mean| -mean * mean)
    }
}

impl Criterion for SquaredError {
    fn sum_kind(&self) -> SumKind {
        if self.n_outputs == 1 { SumKind::Moments { with_counts: self.needs_counts } } else { SumKind::Sums }
    }

    fn with_scanner(&self, input: ScanInput, work: ScanWork) -> Result<()> {
        let ScanInput { space, node, reader, buffers, simd } = input;
        with_moment_reader!(reader, rows => MeanScore::squared_error(node.sums[0], node.weight, self.l2).scan(rows, node, simd, work), else {
            scan(Sums::new(SumReader::new(space), node, &mut buffers.sums)?, OutputsScore::new(node.weight, self.n_outputs, node.tolerance), simd, work)
        })
    }

    fn batched(&self) -> &dyn BatchCriterion {
        self
    }

    fn defers_gains(&self) -> bool {
        false
    }

    fn gain_scale(&self, node: &Node, means: &[f64], weight: f64) -> GainScale {
        if self.l2 == 0.0 {
            return GainScale::new(node.cost(), 0.0);
        }
        GainScale {
            max_gain: f64::INFINITY,
            ..GainScale::new(node.cost(), ROUNDING * weight * means[0] * means[0])
        }
    }

    fn gain_is_sum_of_squares(&self) -> bool {
        self.n_outputs == 1 && self.l2 == 0.0
    }

    fn scores_lanes(&self) -> bool {
        true
    }

    fn score_lanes(&self, rows: &SmallTargets, table: LaneTable) {
        if self.n_outputs == 1 {
            MeanScore::squared_error(rows.totals[0], rows.total_weight, self.l2).score_lanes(rows, table);
        } else {
            OutputsScore::new(rows.total_weight, self.n_outputs, 0.0).score_lanes(rows, table);
        }
    }

    fn best_subset_is_prefix(&self, n_outputs: usize) -> bool {
        n_outputs == 1
    }

    fn l2(&self) -> f64 {
        self.l2
    }
}

/// The score of several outputs.
#[derive(Clone, Copy)]
struct OutputsScore {
    weight: f64,
    per_output: f64,
    tolerance: f64,
}

impl OutputsScore {
    fn new(weight: f64, n_outputs: usize, tolerance: f64) -> Self {
        Self { weight, per_output: weight / n_outputs as f64, tolerance }
    }

    fn score_lanes(self, rows: &SmallTargets, table: LaneTable) {
        rows.fill(
            table,
            #[inline(always)]
            move |cuts| {
                let left_weights = cuts.left_sum(0, rows.weights);
                let shares = each_lane(
                    #[inline(always)]
                    |lane| left_weights[lane] / self.weight,
                );
                let mut squares = [0.0; FEATURE_LANES];
                for (values, total) in rows.values.chunks_exact(rows.weights.len()).zip(rows.totals) {
                    let left = cuts.left_sum(0, values);
                    squares = each_lane(
                        #[inline(always)]
                        |lane| squares[lane] + (left[lane] - shares[lane] * total).powi(2),
                    );
                }
                LaneGains {
                    gains: each_lane(
                        #[inline(always)]
                        |lane| self.gain_of(squares[lane], left_weights[lane]),
                    ),
                    left_weights,
                }
            },
        );
    }

    /// From the left side's weight, and its squared excesses over the node's means.
    #[inline(always)]
    fn gain_of(self, squares: f64, left: f64) -> f64 {
        squares * self.per_output / (left * (self.weight - left))
    }

    /// Moves a tile's values of `N` outputs to the left, adds their squared excesses at each cut to
    /// `squares`, and returns `N`.
    #[inline(always)]
    fn add_outputs<const N: usize>(
        self,
        sums: &mut Sums,
        first: usize,
        tile: &[u32],
        weights: &[f64],
        squares: &mut [f64],
    ) -> usize {
        let rows = sums.rows;
        let (left, total) = sums.left_and_total();
        let means: [f64; N] = std::array::from_fn(|lane| total[first + lane] / self.weight);
        let mut running: [f64; N] = std::array::from_fn(|lane| left[first + lane]);
        for ((&entry, weight), square) in tile.iter().zip(weights).zip(squares) {
            let values = rows.values::<N>(entry, first);
            running = std::array::from_fn(|lane| running[lane] + values[lane]);
            *square += (0..N).map(|lane| (running[lane] - means[lane] * weight).powi(2)).sum::<f64>();
        }
        left[first..first + N].copy_from_slice(&running);
        N
    }
}

impl<'a> Score<Sums<'a>> for OutputsScore {
    #[inline(always)]
    fn gain(self, sums: &Sums) -> f64 {
        let left_weight = sums.weights()[0];
        let share = left_weight / self.weight;
        let excesses =
            sums.left_sums().iter().zip(sums.total_sums()).map(|(left, total)| left - share * total);
        self.gain_of(excesses.map(|excess| excess.powi(2)).sum(), left_weight)
    }

    fn scan_rows(self, sums: &mut Sums<'a>, sorted: RankedEntries, candidates: &mut Candidates, simd: Simd) {
        scan_tiles(sums, self, sorted, candidates, simd);
    }
}

impl<'a> GainBounds<Sums<'a>> for OutputsScore {
    #[inline(always)]
    fn add_tile(self, sums: &mut Sums, tile: &[u32], bounds: &mut [f64]) {
        let weights = &mut [0.0; TILE][..tile.len()];
        sums.add_weights(tile, weights);
        bounds.fill(0.0);
        let mut first = 0;
        while first < sums.n_sums() {
            first += match sums.n_sums() - first {
                2 => self.add_outputs::<2>(sums, first, tile, weights, bounds),
                3 | 5 => self.add_outputs::<3>(sums, first, tile, weights, bounds),
                _ => self.add_outputs::<4>(sums, first, tile, weights, bounds),
            };
        }
        bounds
            .iter_mut()
            .zip(weights)
            .for_each(|(bound, left)| *bound = self.gain_of(*bound, *left) + self.tolerance);
    }

    #[inline(always)]
    fn move_row(sums: &mut Sums, entry: u32, sign: f64) {
        sums.move_row(entry, sign);
    }
}
