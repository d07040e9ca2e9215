//! Every node that each row passes.

use super::Tree;
use crate::{Matrix, Result, Runtime, memory};

/// A compressed sparse matrix of rows by nodes.
pub struct Paths {
    pub starts: Vec<i64>,
    /// Each row's nodes, in rising order.
    pub nodes: Vec<i64>,
    /// How much of the row passes each: 1, unless it is spread over branches.
    pub shares: Vec<f64>,
}

impl Tree {
    pub fn paths(&self, matrix: Matrix, runtime: &Runtime) -> Result<Paths> {
        let (ends, parents, depths) = (self.apply(matrix, runtime)?, self.parents()?, self.depths()?);
        let len = ends.iter().map(|&end| depths[end as usize] as usize + 1).sum();
        let mut paths = Paths {
            starts: memory::reserved(ends.len() + 1)?,
            nodes: memory::reserved(len)?,
            shares: memory::reserved(len)?,
        };
        paths.starts.push(0);
        let spreads = self.nodes.iter().any(|node| node.missing == super::SPREAD);
        let mut passed = Vec::new();
        for (row, &end) in ends.iter().enumerate() {
            let mut climb = |end: usize, share: f64| {
                passed.extend(super::ancestry(&parents, end).map(|node| (node as i64, share)));
            };
            if spreads {
                self.descend(0, |feature| matrix.get(row, feature), climb)
            } else {
                climb(end as usize, 1.0)
            }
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
