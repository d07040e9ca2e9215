//! Squared error of several outputs, which needs no batches.

use super::Sweep;
use super::batch::{Batched, SUMS};
use crate::split::walk::{Estimate, TILE};

impl<const QUEUED: bool> Batched<'_, QUEUED> {
    /// Turns the outputs' summed squared excesses over their means into a gain.
    #[inline(always)]
    fn scale(&self) -> impl Fn(f64, f64) -> f64 + use<QUEUED> {
        let (total, per_output) = (self.total[1], self.total[1] / self.n_sums() as f64);
        move |squares, left| squares * per_output / (left * (total - left))
    }

    #[inline(always)]
    pub(super) fn squared_error_gain(&self) -> f64 {
        let (share, sums) = (self.left[1] / self.total[1], self.left[SUMS..].iter().zip(&self.total[SUMS..]));
        self.scale()(sums.map(|(left, total)| (left - share * total).powi(2)).sum(), self.left[1])
    }

    /// Moves a tile's values of `N` outputs to the left, and adds their squared excesses at each cut.
    #[inline(always)]
    fn add_squares<const N: usize>(
        &mut self,
        first: usize,
        tile: &[u32],
        weights: &[f64],
        squares: &mut [f64],
    ) -> usize {
        let (rows, cells) = (self.rows, SUMS + first..SUMS + first + N);
        let (totals, left) = (&self.total[cells.clone()], &mut self.left[cells]);
        let means: [f64; N] = std::array::from_fn(|lane| totals[lane] / self.total[1]);
        let mut sums: [f64; N] = std::array::from_fn(|lane| left[lane]);
        for ((&entry, weight), square) in tile.iter().zip(weights).zip(squares) {
            let values = rows.values::<N>(entry, first);
            sums = std::array::from_fn(|lane| sums[lane] + values[lane]);
            *square += (0..N).map(|lane| (sums[lane] - means[lane] * weight).powi(2)).sum::<f64>();
        }
        left.copy_from_slice(&sums);
        N
    }
}

impl<const QUEUED: bool> Estimate for Batched<'_, QUEUED> {
    #[inline(always)]
    fn estimate(&mut self, tile: &[u32], bounds: &mut [f64]) {
        let (mut weights, mut first) = ([0.0; TILE], 0);
        let weights = &mut weights[..tile.len()];
        self.rows.accumulate_weights(tile, &mut self.left[1], weights);
        self.left[0] += tile.len() as f64;
        bounds.fill(0.0);
        while first < self.n_sums() {
            first += match self.n_sums() - first {
                2 => self.add_squares::<2>(first, tile, weights, bounds),
                3 | 5 => self.add_squares::<3>(first, tile, weights, bounds),
                _ => self.add_squares::<4>(first, tile, weights, bounds),
            };
        }
        let (scale, tolerance) = (self.scale(), self.tolerance);
        bounds.iter_mut().zip(weights).for_each(|(bound, left)| *bound = scale(*bound, *left) + tolerance);
    }

    #[inline(always)]
    fn shift(&mut self, entries: &[u32], sign: f64) {
        entries.iter().for_each(|&entry| {
            self.rows.for_each_cell(entry, |cell, amount| self.left[cell] += sign * amount)
        });
    }
}
