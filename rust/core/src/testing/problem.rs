//! Seeded training sets with every kind of column.

use std::borrow::Cow;

use fastrand::Rng;
use ndarray::Array2;

use crate::data::{Options, SparseRows};
use crate::stats::{NodeStats, Quantization};
use crate::tree::Node;
use crate::workspace::{EntryFormat, Presorted, Workspace};
use crate::{Dataset, Matrix, Params, Runtime, Targets, Tree, grow};

/// How the rows of a problem are weighted.
#[derive(Clone, Copy, Debug)]
pub enum Weights {
    Unit,
    /// From 0 to 3, like a bootstrap's.
    Whole,
    Fractional,
}

/// What kind of problem to make.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub n_rows: usize,
    /// Zero for regression.
    pub n_classes: usize,
    pub n_outputs: usize,
    pub weights: Weights,
    pub has_missing: bool,
}

pub struct Problem {
    pub x: Array2<f64>,
    pub targets: Targets,
}

/// The distinct values of each feature, on both sides of the sizes in [`crate::tuning`].
const N_VALUES: [u32; 7] = [3, 16, 17, 25, 81, 257, 1 << 20];

impl Problem {
    pub fn new(shape: Shape, seed: u64) -> Self {
        let Shape { n_rows, n_classes, n_outputs, .. } = shape;
        let mut rng = Rng::with_seed(seed);
        let mut x = Array2::from_shape_fn((n_rows, N_VALUES.len()), |(_, feature)| {
            f64::from(rng.u32(..N_VALUES[feature])) / f64::from(N_VALUES[feature])
        });
        let mut values = Vec::new();
        for row in x.rows() {
            values.extend((0..n_outputs).map(|output| row[output] + row[2] * row[6] + rng.f64()));
        }
        if shape.has_missing {
            x.mapv_inplace(|value| if rng.f64() < 0.1 { f64::NAN } else { value });
        }
        let mut targets = if n_classes == 0 {
            Targets { values, n_values: n_outputs, ..Targets::default() }
        } else {
            let label = |target: &f64| (target * n_classes as f64) as u32 % n_classes as u32;
            let labels = values.iter().map(label).collect();
            Targets { labels, n_classes: vec![n_classes; n_outputs], ..Targets::default() }
        };
        targets.weights = match shape.weights {
            Weights::Unit => None,
            Weights::Whole => Some((0..n_rows).map(|row| rng.u8(u8::from(row == 0)..4).into()).collect()),
            Weights::Fractional => Some((0..n_rows).map(|_| 0.05 + rng.f64()).collect()),
        };
        Self { x, targets }
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::F64(self.x.view())
    }

    /// The same values in compressed rows.
    pub fn sparse(&self) -> SparseRows {
        let (mut starts, mut features, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in self.x.rows() {
            for (feature, &value) in (0..).zip(row).filter(|(_, value)| **value != 0.0) {
                features.push(feature);
                values.push(value);
            }
            starts.push(values.len());
        }
        SparseRows::new(starts, features, values, self.x.ncols()).unwrap()
    }

    /// Calls `work` with the rows that have weight, quantized, and their sums.
    pub fn with_root(&self, packs_weights: bool, work: impl FnOnce(&Workspace, &NodeStats)) {
        let (targets, runtime) = (&self.targets, Runtime::default());
        let data = Dataset::new(self.matrix(), &Options::default(), &runtime).unwrap();
        let rows: Vec<u32> =
            (0..data.n_rows as u32).filter(|&row| targets.weight(row as usize) > 0.0).collect();
        let mut class_weights = vec![0.0; targets.n_classes.iter().sum()];
        (0..data.n_rows)
            .for_each(|row| targets.for_each_class(row, |class| class_weights[class] += targets.weight(row)));
        let leaf = Node::leaf(rows.len() as u32, (0..data.n_rows).map(|row| targets.weight(row)).sum(), 1.0);
        let format = EntryFormat::new(data.n_rows, targets, packs_weights);
        let presorted = Presorted { features: &[], orders: Cow::Borrowed(&data.orders) };
        let mut space =
            Workspace::new(&data, Cow::Borrowed(targets), rows, format, presorted, false, &runtime).unwrap();
        let span = space.whole();
        let mut node = NodeStats {
            centre: Quantization::new(&mut space, &span, &leaf, &[1.5], false).centre,
            ..NodeStats::default()
        };
        node.place_classes(0..class_weights.len() as u32, class_weights.len());
        node.add_up(&space, &span, leaf.weight, &class_weights);
        work(&space, &node);
    }

    pub fn grow(&self, params: &Params, runtime: &Runtime) -> Tree {
        self.grow_from(self.matrix(), &params.ranking(self.x.ncols()), params, runtime)
    }

    pub fn grow_from(&self, matrix: Matrix, options: &Options, params: &Params, runtime: &Runtime) -> Tree {
        let data = Dataset::new(matrix, options, runtime).unwrap();
        grow(&data, &self.targets, None, params, runtime).unwrap()
    }
}
