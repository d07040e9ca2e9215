//! Histograms that a large node keeps, so that only its smaller child has to be counted.

use crate::data::{Rank, Ranks};
use crate::simd::staged;
use crate::split::sweep::{Buffers, Sweep, WithSweep, with_sweep};
use crate::split::{Plan, Scene, Walk};
use crate::tuning::KEPT_HISTOGRAM_ROWS;
use crate::{Result, memory};

/// Features that are counted in one pass over the rows. Their updates overlap in the processor.
const GROUP: usize = 4;

/// The bins of every counted feature.
pub struct Histograms {
    cells: Vec<u64>,
    /// The classes that have a place in each bin.
    pub classes: Vec<u32>,
}

impl Histograms {
    /// Whether a node of `n_rows`, with bins of about `width` cells, does well to keep histograms.
    pub fn pay(plan: &Plan, n_rows: usize, width: usize) -> bool {
        let applies = plan.direct && plan.tries_every_feature() && !plan.params.random_cuts;
        applies
            && plan.n_bins > 0
            && n_rows >= KEPT_HISTOGRAM_ROWS
            && 2 * n_rows * plan.counted.len() >= plan.n_bins * width.max(4)
    }

    /// Counts the scene's rows, and takes them out of `parent`.
    pub fn count(scene: &Scene, parent: Option<&mut Self>) -> Result<Self> {
        let mut own = Self { cells: Vec::new(), classes: scene.frame.classes.clone() };
        with_sweep(scene, &mut Buffers::default(), Update { scene, own: Some(&mut own.cells), parent })?;
        Ok(own)
    }

    /// Histograms that were counted elsewhere, for a sweep that scores in batches.
    pub fn of_sums(cells: Vec<f64>) -> Self {
        Self { cells: bytemuck::cast_vec(cells), classes: Vec::new() }
    }

    /// Takes the scene's rows out.
    pub fn remove(&mut self, scene: &Scene) -> Result<()> {
        with_sweep(scene, &mut Buffers::default(), Update { scene, own: None, parent: Some(self) })
    }

    #[inline(always)]
    pub fn of<S: Sweep>(&self, first_bin: usize, n_ranks: usize, width: usize) -> &[S::Cell] {
        &bytemuck::cast_slice(&self.cells)[first_bin * width..][..n_ranks * width]
    }
}

struct Update<'a> {
    scene: &'a Scene<'a>,
    own: Option<&'a mut Vec<u64>>,
    parent: Option<&'a mut Histograms>,
}

/// One feature's ranks and its bins in the two histograms, either of which may be absent.
struct Lane<'a, R, C> {
    ranks: &'a [R],
    own: &'a mut [C],
    parent: &'a mut [C],
}

enum Group<'a, C> {
    U8(Vec<Lane<'a, u8, C>>),
    U16(Vec<Lane<'a, u16, C>>),
}

impl WithSweep for Update<'_> {
    type Output = ();

    fn call<S: Sweep>(self, sweep: S) -> Result<()> {
        let (scene, plan, width) = (self.scene, self.scene.plan, sweep.width());
        let mut own: &mut [S::Cell] = &mut [];
        if let Some(cells) = self.own {
            *cells = memory::zeroed((plan.n_bins * width * size_of::<S::Cell>()).div_ceil(8))?;
            own = bytemuck::cast_slice_mut(cells);
        }
        let mut parent: &mut [S::Cell] =
            self.parent.map_or(&mut [], |parent| bytemuck::cast_slice_mut(&mut parent.cells));
        let (mut narrow, mut wide, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for &feature in &plan.counted {
            debug_assert!(matches!(plan.walks[feature as usize], Walk::Count { .. }));
            let len = plan.data.columns[feature as usize].n_ranks * width;
            let own = own.split_off_mut(..len).unwrap_or_default();
            let parent = parent.split_off_mut(..len).unwrap_or_default();
            match &scene.space.ranks[feature as usize] {
                _ if scene.constant.has(feature) => {}
                Ranks::U8(ranks) => narrow.push(Lane { ranks, own, parent }),
                Ranks::U16(ranks) => wide.push(Lane { ranks, own, parent }),
                _ => unreachable!("only narrow ranks are counted"),
            }
            groups.extend((narrow.len() == GROUP).then(|| Group::U8(std::mem::take(&mut narrow))));
            groups.extend((wide.len() == GROUP).then(|| Group::U16(std::mem::take(&mut wide))));
        }
        groups.extend(wide.into_iter().map(|lane| Group::U16(vec![lane])));
        groups.extend(narrow.into_iter().map(|lane| Group::U8(vec![lane])));
        let each = |_: &mut (), group| {
            match group {
                Group::U8(mut lanes) => update(&sweep, scene, &mut lanes),
                Group::U16(mut lanes) => update(&sweep, scene, &mut lanes),
            }
            Ok(())
        };
        plan.runtime.map_if(scene.is_large(plan.counted.len()), groups, each).map(drop)
    }
}

fn update<S: Sweep, R: Rank>(sweep: &S, scene: &Scene, lanes: &mut [Lane<R, S::Cell>]) {
    #[inline(always)]
    fn tally<S: Sweep, R: Rank, const N: usize>(sweep: &S, scene: &Scene, lanes: &mut [Lane<R, S::Cell>; N]) {
        let (width, packing) = (sweep.width(), scene.space.packing);
        let ranks = lanes.each_ref().map(|lane| &lane.ranks[..scene.space.n_rows]);
        macro_rules! pass {
            ($add:literal, $cells:ident) => {{
                let mut cells = lanes.each_mut().map(|lane| &mut *lane.$cells);
                // SAFETY: as in `Counter::count`; each lane has a bin for every rank of its column.
                staged(
                    scene.entries(),
                    #[inline(always)]
                    |entry| {
                        let mut own = [0; N];
                        for lane in 0..N {
                            own[lane] = unsafe { ranks[lane].get_unchecked(packing.row(entry)) }.wide();
                        }
                        (own, sweep.read(entry))
                    },
                    #[inline(always)]
                    |(ranks, row)| {
                        for lane in 0..N {
                            let first = ranks[lane] as usize * width;
                            let bin = unsafe { cells[lane].get_unchecked_mut(first..first + width) };
                            S::tally::<$add>(row, bin);
                        }
                    },
                );
            }};
        }
        if lanes[0].own.is_empty() {
            pass!(false, parent)
        } else {
            pass!(true, own)
        }
        for lane in lanes {
            for (parent, own) in lane.parent.iter_mut().zip(lane.own.iter()) {
                *parent -= *own;
            }
        }
    }
    scene.plan.runtime.simd.vectorize(
        #[inline(always)]
        || match lanes.as_chunks_mut::<GROUP>() {
            ([lanes], _) => tally(sweep, scene, lanes),
            (_, rest) => rest.iter_mut().for_each(|lane| tally(sweep, scene, std::array::from_mut(lane))),
        },
    );
}
