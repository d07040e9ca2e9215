//! Random forests and extremely randomised trees.

use crate::error::ensure;
use crate::random::derive;
use crate::{Dataset, Params, Result, Runtime, Targets, Tree, grow, memory};

/// Rows drawn with replacement, each in proportion to its weight.
#[derive(Clone, Copy)]
pub struct Bootstrap {
    /// The size of the sample.
    pub n_draws: usize,
    /// Gives the classes equal weight within each draw.
    pub balanced: bool,
}

impl Bootstrap {
    /// How often each row is drawn.
    pub fn counts(self, n_rows: usize, weights: Option<&[f64]>, seed: u64) -> Result<Vec<f64>> {
        ensure!(
            n_rows > 0 && weights.is_none_or(|weights| weights.len() == n_rows),
            "the weights do not match the rows"
        );
        let (mut rng, mut counts) =
            (fastrand::Rng::with_seed(derive(seed, u64::MAX - 1)), memory::zeroed::<f64>(n_rows)?);
        let Some(weights) = weights else {
            (0..self.n_draws).for_each(|_| counts[rng.u32(..n_rows as u32) as usize] += 1.0);
            return Ok(counts);
        };
        let mut total = 0.0;
        let ends = memory::collected(weights.iter().map(|weight| {
            total += weight;
            total
        }))?;
        for _ in 0..self.n_draws {
            let point = (1.0 - rng.f64()) * total;
            counts[ends.partition_point(|&end| end < point).min(n_rows - 1)] += 1.0;
        }
        Ok(counts)
    }

    fn draw(self, targets: &Targets, n_rows: usize, seed: u64) -> Result<Vec<f64>> {
        let mut counts = self.counts(n_rows, targets.weights.as_deref(), seed)?;
        if self.balanced {
            let mut drawn = vec![0.0; targets.n_classes.iter().sum()];
            (0..n_rows).for_each(|row| targets.for_each_class(row, |class| drawn[class] += counts[row]));
            let share = (self.n_draws * targets.n_classes.len()) as f64
                / drawn.iter().filter(|count| **count > 0.0).count() as f64;
            (0..n_rows).for_each(|row| {
                targets.for_each_class(row, |class| counts[row] *= share / drawn[class].max(1.0))
            });
        }
        Ok(counts)
    }
}

/// What tells a forest's trees apart, and how they are pruned.
pub struct Forest {
    /// One for each tree, which depends on no other.
    pub seeds: Vec<u64>,
    /// Without one, every tree sees every row.
    pub bootstrap: Option<Bootstrap>,
    /// Each tree is pruned at this cost-complexity alpha.
    pub ccp_alpha: f64,
}

/// Grows one tree for each seed.
pub fn grow_forest(
    data: &Dataset,
    targets: &Targets,
    params: &Params,
    forest: Forest,
    runtime: &Runtime,
) -> Result<Vec<Tree>> {
    let Forest { seeds, bootstrap, ccp_alpha } = forest;
    targets.check(data.n_rows)?;
    let one = |drawn: &mut Option<Targets>, seed: u64, runtime: &Runtime| {
        let targets = match bootstrap {
            Some(bootstrap) => {
                let drawn = match drawn {
                    Some(drawn) => drawn,
                    None => drawn.insert(targets.copied()?),
                };
                drawn.weights = Some(bootstrap.draw(targets, data.n_rows, seed)?);
                drawn
            }
            None => targets,
        };
        super::pruned(grow(data, targets, None, &Params { seed, ..params.clone() }, runtime)?, ccp_alpha)
    };
    let (n_trees, cells) = (seeds.len(), if params.is_serial() { 0 } else { 4 * data.cells() * seeds.len() });
    runtime.run(cells, || {
        // With enough trees for every thread, each tree stays on one.
        let each_alone = runtime.workers() > 1 && n_trees >= runtime.workers();
        runtime.map(seeds, |drawn, seed| {
            let poll = |_| runtime.check();
            let mut alone = Runtime::new(1, Some(&poll));
            alone.simd = runtime.simd;
            one(drawn, seed, if each_alone { &alone } else { runtime })
        })
    })
}
