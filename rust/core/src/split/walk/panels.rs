//! Random cuts of all the features of a panel, in two passes over the rows.

use std::hint::select_unpredictable;

use super::random::Draw;
use crate::data::PANEL;
use crate::split::sweep::Sweep;
use crate::split::{Judge, Scene, Turn};
use crate::{Result, memory};

/// The cuts that one node has drawn so far, with their left sides.
#[derive(Default)]
pub struct PanelCuts {
    /// `None` for a panel that has not been read, and within it for a constant feature.
    draws: Vec<Option<[Option<Draw>; PANEL]>>,
    /// For each panel and each cell of a bin, that cell of every feature's left side.
    cells: Vec<u64>,
    bin: Vec<u64>,
}

impl PanelCuts {
    /// Moves on to another node, whose bins have `width` cells.
    pub fn reset(&mut self, n_panels: usize, width: usize) -> Result<()> {
        self.draws.resize(n_panels, None);
        self.draws.iter_mut().for_each(|draws| *draws = None);
        memory::at_least(&mut self.bin, width)?;
        memory::at_least(&mut self.cells, n_panels * width * PANEL).map(drop)
    }

    /// Tries the cut of the feature at `place` among the panels' features, and returns whether it varies.
    #[inline(always)]
    pub fn try_cut<S: Sweep>(
        &mut self,
        sweep: &mut S,
        place: usize,
        (scene, turn): (&Scene, &Turn),
        judge: &mut Judge,
    ) -> bool {
        let (panel, lane, width) = (place / PANEL, place % PANEL, sweep.width());
        let cells =
            &mut bytemuck::cast_slice_mut(&mut self.cells).as_chunks_mut().0[panel * width..][..width];
        if self.draws[panel].is_none() {
            scene.plan.runtime.simd.vectorize(
                #[inline(always)]
                || read(sweep, scene, panel, self.draws[panel].insert([None; PANEL]), cells),
            );
        }
        let Some(draw) = self.draws[panel].as_ref().and_then(|draws| draws[lane]) else { return false };
        let bin: &mut [S::Cell] = &mut bytemuck::cast_slice_mut(&mut self.bin)[..width];
        bin.iter_mut().zip(cells).for_each(|(cell, lanes)| *cell = lanes[lane]);
        sweep.reset();
        sweep.push_bin(bin);
        draw.submit(sweep, turn, judge);
        true
    }
}

#[inline(always)]
fn read<S: Sweep>(
    sweep: &S,
    scene: &Scene,
    panel: usize,
    draws: &mut [Option<Draw>; PANEL],
    cells: &mut [[S::Cell; PANEL]],
) {
    let (space, data) = (scene.space, scene.plan.data);
    let (ranks, packing) = (&data.panels.ranks[panel][..], space.packing);
    let ranks_of = |entry: u32| &ranks[space.origin(packing.row(entry)) as usize];
    let (mut low, mut top) = ([u32::MAX; PANEL], [0; PANEL]);
    for &entry in scene.entries() {
        let ranks = ranks_of(entry);
        for lane in 0..PANEL {
            low[lane] = low[lane].min(ranks[lane]);
            top[lane] = top[lane].max(ranks[lane]);
        }
    }
    let features = &data.panels.features[panel * PANEL..];
    let is_missing = |(&feature, &top): (&u32, &u32)| data.columns[feature as usize].missing == Some(top);
    let mut below_top = [0; PANEL];
    if features.iter().zip(&top).any(is_missing) {
        for &entry in scene.entries() {
            let ranks = ranks_of(entry);
            for lane in 0..PANEL {
                below_top[lane] = below_top[lane].max(if ranks[lane] < top[lane] { ranks[lane] } else { 0 });
            }
        }
    }
    let (mut at, mut also) = ([0; PANEL], [0; PANEL]);
    for (lane, &feature) in
        features.iter().take(PANEL).enumerate().filter(|(lane, _)| low[*lane] < top[*lane])
    {
        let draw = Draw::new(scene, feature, [low[lane], top[lane]], || below_top[lane]);
        (at[lane], also[lane], draws[lane]) = (draw.at, draw.also, Some(draw));
    }
    cells.fill([0.into(); PANEL]);
    for &entry in scene.entries() {
        let ranks = *ranks_of(entry);
        S::for_each_cell(
            sweep.read(entry),
            #[inline(always)]
            |cell, amount| {
                for (lane, sum) in cells[cell].iter_mut().enumerate() {
                    let goes_left = (ranks[lane] <= at[lane]) | (ranks[lane] == also[lane]);
                    *sum += select_unpredictable(goes_left, amount, 0.into());
                }
            },
        );
    }
}
