//! Every node that each row passes.

use crate::tree::{SPREAD, Tree, ancestry};
use crate::{Matrix, Result, Runtime, memory};

/// A compressed sparse matrix of rows by nodes.
pub struct Paths {
    /// Where each row's nodes start, and where the last row's end.
    pub starts: Vec<i64>,
    /// Each row's nodes, in rising order.
    pub nodes: Vec<i64>,
    /// How much of the row passes each: 1, unless it is spread over branches.
    pub shares: Vec<f64>,
}

impl Tree {
    /// The nodes that each row passes.
    pub fn paths(&self, matrix: Matrix, runtime: &Runtime) -> Result<Paths> {
        let (ends, parents, depths) = (self.apply(matrix, runtime)?, self.parents()?, self.depths()?);
        let len = ends.iter().map(|&end| depths[end as usize] as usize + 1).sum();
        let mut paths = Paths {
            starts: memory::reserved(ends.len() + 1)?,
            nodes: memory::reserved(len)?,
            shares: memory::reserved(len)?,
        };
        paths.starts.push(0);
        let spreads = self.nodes.iter().any(|node| node.missing == SPREAD);
        let (mut passed, mut next_check) = (Vec::new(), 0);
        for (row, &end) in ends.iter().enumerate() {
            if paths.nodes.len() >= next_check {
                runtime.check()?;
                next_check = paths.nodes.len() + 100_000;
            }
            if !spreads {
                let first = paths.nodes.len();
                paths.nodes.extend(ancestry(&parents, end as usize).map(|node| node as i64));
                paths.nodes[first..].reverse();
                paths.shares.resize(paths.nodes.len(), 1.0);
                paths.starts.push(paths.nodes.len() as i64);
                continue;
            }
            let climb = |end: usize, share: f64| {
                passed.extend(ancestry(&parents, end).map(|node| (node as i64, share)))
            };
            self.descend(0, |feature| matrix.get(row, feature), climb);
            passed.sort_unstable_by_key(|step| step.0);
            paths.nodes.try_reserve(passed.len())?;
            paths.shares.try_reserve(passed.len())?;
            for visits in passed.chunk_by(|a, b| a.0 == b.0) {
                paths.nodes.push(visits[0].0);
                paths.shares.push(visits.iter().map(|visit| visit.1).sum());
            }
            paths.starts.push(paths.nodes.len() as i64);
            passed.clear();
        }
        Ok(paths)
    }
}
