//! What is known about each row besides its features.

use crate::error::ensure;
use crate::{Result, memory};

/// Targets and weights, row by row.
///
/// Classification has `labels`, and regression `values`. Under a custom criterion `values` are the
/// rows' statistics, which classification may have as well.
#[derive(Clone, Default)]
pub struct Targets {
    /// Class indices, one for each output.
    pub labels: Vec<u32>,
    /// The number of classes of each output.
    pub n_classes: Vec<usize>,
    /// Each row's values in turn.
    pub values: Vec<f64>,
    /// How many `values` each row has.
    pub n_values: usize,
    /// `None` weighs every row 1. A row of weight zero does not exist.
    pub weights: Option<Vec<f64>>,
}

impl Targets {
    /// For one output of classes.
    pub fn classes(labels: Vec<u32>, n_classes: usize) -> Self {
        Self { labels, n_classes: vec![n_classes], ..Self::default() }
    }

    /// For one output of numbers.
    pub fn values(values: Vec<f64>) -> Self {
        Self { values, n_values: 1, ..Self::default() }
    }

    pub(crate) fn check(&self, n_rows: usize) -> Result<()> {
        let outputs = self.n_classes.len();
        ensure!(outputs + self.n_values > 0, "there is no target");
        ensure!(
            self.labels.len() == n_rows * outputs && self.values.len() == n_rows * self.n_values,
            "y does not have one row for each of the {n_rows} rows of X"
        );
        for (output, &n_classes) in self.n_classes.iter().enumerate() {
            let highest = self.labels.iter().skip(output).step_by(outputs).max();
            ensure!(
                highest.is_none_or(|&label| (label as usize) < n_classes),
                "a class index is out of range"
            );
        }
        ensure!(
            self.values.iter().fold(true, |all, value| all & value.is_finite()),
            "y contains NaN or infinity"
        );
        if let Some(weights) = &self.weights {
            ensure!(weights.len() == n_rows, "there are {} weights for {n_rows} rows", weights.len());
            ensure!(
                weights.iter().fold(true, |all, w| all & (0.0..f64::INFINITY).contains(w)),
                "weights must be finite and not negative"
            );
            ensure!(weights.iter().any(|w| *w > 0.0), "all weights are zero");
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The heaviest of some rows.
    pub(crate) fn heaviest(&self, rows: impl Iterator<Item = usize>) -> usize {
        rows.max_by(|&a, &b| self.weight(a).total_cmp(&self.weight(b))).expect("a node has rows")
    }

    #[inline(always)]
    pub(crate) fn labels_of(&self, row: usize) -> &[u32] {
        &self.labels[row * self.n_classes.len()..][..self.n_classes.len()]
    }

    /// Visits a row's class of each output, numbered through all outputs.
    #[inline(always)]
    pub(crate) fn for_each_class(&self, row: usize, mut visit: impl FnMut(usize)) {
        let mut first = 0;
        for (&label, n_classes) in self.labels_of(row).iter().zip(&self.n_classes) {
            visit(first + label as usize);
            first += n_classes;
        }
    }

    #[inline(always)]
    pub(crate) fn values_of(&self, row: usize) -> &[f64] {
        &self.values[row * self.n_values..][..self.n_values]
    }

    /// The number of sums that describe a node: its values, or else its classes.
    pub(crate) fn width(&self) -> usize {
        if self.n_values > 0 { self.n_values } else { self.n_classes.iter().sum() }
    }

    pub(crate) fn n_outputs(&self) -> usize {
        self.n_classes.len().max(self.n_values)
    }

    /// The numbers that are quantized for each row: its weight, if rows have weights, and its values.
    #[inline(always)]
    pub(crate) fn quantized_width(&self) -> usize {
        usize::from(self.weights.is_some()) + self.n_values
    }

    /// A clone that fails if there is no memory for it.
    pub(crate) fn copied(&self) -> Result<Self> {
        Ok(Self {
            labels: memory::copied(&self.labels)?,
            n_classes: self.n_classes.clone(),
            values: memory::copied(&self.values)?,
            n_values: self.n_values,
            weights: self.weights.as_deref().map(memory::copied).transpose()?,
        })
    }

    pub(crate) fn select(&self, rows: &[u32]) -> Result<Self> {
        Ok(Self {
            labels: select_rows(&self.labels, self.n_classes.len(), rows)?,
            n_classes: self.n_classes.clone(),
            values: select_rows(&self.values, self.n_values, rows)?,
            n_values: self.n_values,
            weights: self.weights.as_ref().map(|weights| select_rows(weights, 1, rows)).transpose()?,
        })
    }
}

/// The given rows of a row-major table.
pub(crate) fn select_rows<T: Copy>(table: &[T], width: usize, rows: &[u32]) -> Result<Vec<T>> {
    let mut out = memory::reserved(rows.len() * width)?;
    match width {
        0 => {}
        1 => out.extend(rows.iter().map(|&row| table[row as usize])),
        _ => rows.iter().for_each(|&row| out.extend_from_slice(&table[row as usize * width..][..width])),
    }
    Ok(out)
}
