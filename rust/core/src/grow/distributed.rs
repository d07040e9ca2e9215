//! Growth from histograms, for rows that are spread over many machines.
//!
//! Features are bin numbers. A node's histogram has, for each feature, a bin for each number and one
//! more for missing values; a bin is a count, a weight and the targets' sums. Histograms of disjoint
//! rows add up cell by cell.

use ndarray::ArrayView2;

use super::Preset;
use super::searcher::first_feature;
use super::split::{Split, SplitBuilder};
use crate::criterion::Setup;
use crate::data::{Column, Number};
use crate::error::ensure;
use crate::histogram::{Histogram, RankCounter};
use crate::params::NodePlace;
use crate::plan::constraints;
use crate::scan::prefixes::Deferred;
use crate::scan::{BatchScorer, Bounds, CandidateStore, ScannerOf, TIE};
use crate::simd::staged;
use crate::splitter::{FeatureSearch, FeatureTask, best_subset, thresholds_of_groups};
use crate::stats::{NodeStats, NodeValues, Noise, NoiseMoments, RowReader, SumReader, Sums, rounding};
use crate::tree::Node;
use crate::workspace::EntryFormat;
use crate::{Algorithm, Error, Matrix, Params, Result, Runtime, Targets, memory};

/// Rows that are read together, feature by feature.
const TILE: usize = 512;

/// Which of several nodes each row is in.
#[derive(Clone, Copy)]
pub struct RowNodes<'a> {
    /// For each row its node, or a negative number for none.
    pub nodes: &'a [i64],
    /// The number of nodes.
    pub n_nodes: usize,
}

impl RowNodes<'_> {
    fn check(self, targets: &Targets) -> Result<()> {
        ensure!(self.nodes.iter().all(|&node| node < self.n_nodes as i64), "a row's node is out of range");
        targets.check(self.nodes.len())
    }
}

/// Each node's histogram, given each feature's number of bins.
pub fn count_bins(matrix: Matrix, targets: &Targets, rows: RowNodes, n_bins: &[usize]) -> Result<Vec<f64>> {
    ensure!(matrix.shape() == (rows.nodes.len(), n_bins.len()), "the rows do not match their nodes and bins");
    rows.check(targets)?;
    let mut weighted = memory::reserved(rows.nodes.len() * targets.quantized_width())?;
    for row in 0..rows.nodes.len() {
        weighted.extend(targets.weights.as_ref().map(|weights| weights[row]));
        weighted.extend(targets.values_of(row).iter().map(|value| targets.weight(row) * value));
    }
    let reader = SumReader::of(EntryFormat::ROW_ONLY, targets, &weighted);
    let mut histogram = Histogram::zeroed(reader.layout(), rows.n_nodes * bins_per_node(n_bins))?;
    let cells = histogram.cells_mut(reader.layout());
    match matrix {
        Matrix::U8(view) => add_rows(cells, reader, view, rows, n_bins),
        Matrix::F32(view) => add_rows(cells, reader, view, rows, n_bins),
        _ => return Err(Error::Invalid("bin numbers must be bytes or float32".into())),
    }
    Ok(histogram.into_floats())
}

fn bins_per_node(n_bins: &[usize]) -> usize {
    n_bins.iter().map(|bins| bins + 1).sum()
}

/// What a row adds to one cell of its node's first bin.
#[derive(Clone, Copy)]
struct Addition {
    row: usize,
    cell: usize,
    amount: f64,
}

fn add_rows<T: Number>(
    cells: &mut [f64],
    reader: SumReader,
    matrix: ArrayView2<T>,
    rows: RowNodes,
    n_bins: &[usize],
) {
    let width = reader.layout().width;
    let cells_per_node = bins_per_node(n_bins) * width;
    let mut additions = Vec::new();
    for (first, nodes) in (0..).step_by(TILE).zip(rows.nodes.chunks(TILE)) {
        additions.clear();
        for (row, &node) in (first..).zip(nodes).filter(|(_, node)| **node >= 0) {
            let add = |cell, amount| {
                additions.push(Addition { row, cell: node as usize * cells_per_node + cell, amount })
            };
            reader.for_each_cell(reader.read(row as u32, 1.0), add);
        }
        let mut first_bin = 0;
        for (column, &missing_bin) in matrix.columns().into_iter().zip(n_bins) {
            let read = |addition: Addition| {
                let value = column[addition.row];
                let bin = if value.narrow().is_nan() {
                    missing_bin
                } else {
                    missing_bin.min(value.whole() as usize)
                };
                ((first_bin + bin) * width + addition.cell, addition.amount)
            };
            staged(&additions, read, |(cell, amount)| cells[cell] += amount);
            first_bin += missing_bin + 1;
        }
    }
}

/// For each node and statistic, the four sums from which a feature with many levels is charged.
pub fn count_moments(targets: &Targets, rows: RowNodes) -> Result<Vec<f64>> {
    rows.check(targets)?;
    let width = targets.width();
    let mut moments: Vec<NoiseMoments> = memory::zeroed(rows.n_nodes * width)?;
    for (row, &node) in rows.nodes.iter().enumerate().filter(|(_, node)| **node >= 0) {
        NoiseMoments::add_row(&mut moments[node as usize * width..][..width], targets, row, |_| 0.0);
    }
    Ok(bytemuck::cast_vec(moments))
}

/// A node whose rows have been counted elsewhere. It lies at [`Params::root`].
pub struct BinnedNode<'a> {
    /// From [`count_bins`], added over all machines.
    pub cells: Vec<f64>,
    /// From [`count_moments`], likewise.
    pub moments: &'a [f64],
    /// Each feature's number of bins.
    pub n_bins: &'a [usize],
    /// For each feature that holds categories, its number of levels.
    pub n_levels: &'a [Option<usize>],
    /// Targets of the same kind as those counted. Their rows are not used.
    pub targets: &'a Targets,
    /// The weight of the whole tree.
    pub total_weight: f64,
    /// The node's impurity times its weight where the cells cannot tell it, or else zero.
    pub cost: f64,
}

/// The split of a [`BinnedNode`].
pub struct BinnedSplit {
    /// Its threshold is in bin numbers.
    pub split: Split,
    /// The branch of each of its feature's bins.
    pub branches: Vec<u32>,
    /// Where its children lie.
    pub children: [NodePlace; 2],
}

/// The split that the grower would make.
pub fn split_bins(mut node: BinnedNode, params: &Params, runtime: &Runtime) -> Result<Option<BinnedSplit>> {
    let reader = SumReader::of(EntryFormat::ROW_ONLY, node.targets, &[]);
    let (n_features, width) = (node.n_bins.len(), reader.layout().width);
    ensure!(
        n_features > 0 && node.cells.len() == width * bins_per_node(node.n_bins),
        "the histogram does not match its bins"
    );
    ensure!(node.moments.len() == 4 * node.targets.width(), "the moments do not match the statistics");
    ensure!(
        params.objective.node_values() != NodeValues::Medians,
        "absolute error cannot be scored from histograms"
    );
    ensure!(
        params.algorithm == Algorithm::Cart && !params.random_cuts,
        "histograms serve only exact two-way splits"
    );
    let criterion = &*params.objective.criterion(Setup {
        targets: node.targets,
        n_rows: 0,
        needs_counts: true,
        may_skip_cuts: false,
    })?;
    let level_count = |feature: usize| node.n_levels.get(feature).copied().flatten();
    let columns: Vec<_> =
        (0..n_features).map(|feature| Column::of_bins(node.n_bins[feature], level_count(feature))).collect();
    let preset = Preset::of(params);
    let splitter = &*Preset::splitter(params, criterion, &columns, 0, node.total_weight);
    let stats = node.round_and_describe(width, &columns, preset.category_penalty);
    let tolerance = if params.objective.node_values() == NodeValues::Classes {
        1e-14 * stats[0].weight
    } else {
        TIE * node.cost
    };
    let histogram = Histogram::from_floats(reader.layout(), node.cells);

    let mut store = CandidateStore::default();
    store.open(
        0,
        splitter.keep(criterion),
        tolerance,
        constraints(params, node.total_weight, Bounds::default()),
    );
    let candidates = &mut store.candidates(Some(BatchScorer {
        criterion: criterion.batched(),
        columns: &columns,
        space: None,
    }));
    let (mut counter, mut buffer) = (RankCounter::default(), Vec::new());
    let first_bins: Vec<_> =
        node.n_bins.iter().scan(0, |next, bins| Some(std::mem::replace(next, *next + bins + 1))).collect();
    for tie_order in 0..n_features {
        let feature = (first_feature(params.root, n_features) as usize + tie_order) % n_features;
        let (column, stats) = (&columns[feature], &stats[feature]);
        let groups = counter.filled(
            histogram.bins(first_bins[feature]..first_bins[feature] + column.n_ranks),
            column.n_ranks,
        )?;
        let scanner = &mut ScannerOf {
            sums: Sums::new(reader, stats, &mut buffer)?,
            score: Deferred,
            simd: runtime.simd,
        };
        let task = &FeatureTask { feature: feature as u32, tie_order: tie_order as u32, nonzeros: 0..0 };
        let search = &mut FeatureSearch { scanner, candidates, criterion, stats, column, task };
        if !column.is_categorical() {
            thresholds_of_groups(search, &groups);
        } else if groups.len() > 1 {
            best_subset(search, &groups, column.penalty(preset.category_penalty))?;
        }
    }
    candidates.flush()?;

    let leaf = Node::leaf(0, stats[0].weight, f64::NAN);
    let winner = splitter.select(store.best(), criterion, leaf.weight)?;
    Ok(winner.filter(|winner| winner.gain >= -store.best().tolerance).map(|winner| {
        let column = &columns[winner.pass.feature as usize];
        let ranked = SplitBuilder { column, splitter, missing: preset.missing }.split(
            &leaf,
            &winner,
            winner.cut.position,
        );
        let branches = (0..column.n_ranks as u32).map(|rank| ranked.test.branch(rank)).collect();
        BinnedSplit {
            split: ranked.split,
            branches,
            children: [0, 1].map(|branch| params.root.child(branch)),
        }
    }))
}

impl BinnedNode<'_> {
    /// Once rounded, each feature's bins add up exactly, though not to quite the same totals. So each
    /// feature has its own description of the node.
    fn round_and_describe(
        &mut self,
        width: usize,
        columns: &[Column],
        category_penalty: f64,
    ) -> Vec<NodeStats> {
        let mut rest = &mut self.cells[..];
        let describe = |column: &Column| {
            let cells = rest.split_off_mut(..column.n_ranks * width).expect("the length was checked");
            let round_and_add = |cell: usize| {
                let round = rounding(cells[cell..].iter().step_by(width).map(|sum| sum.abs()).sum());
                cells[cell..].iter_mut().step_by(width).for_each(|sum| *sum = round(*sum));
                cells[cell..].iter().step_by(width).sum()
            };
            let mut stats = SumReader::node_of_bin(&(0..width).map(round_and_add).collect::<Vec<f64>>());
            if column.penalty(category_penalty) > 0.0 {
                stats.noise =
                    Noise::of_moments(bytemuck::cast_slice(self.moments), self.targets, &stats, None);
            }
            stats
        };
        columns.iter().map(describe).collect()
    }
}
