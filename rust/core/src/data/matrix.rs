//! Borrowed feature values, as the caller holds them.

use std::ops::Range;

use ndarray::ArrayView2;

use crate::error::ensure;
use crate::{Result, memory};

/// A type that dense features may have. NaN is a missing value.
pub trait Number: Copy + Send + Sync + PartialOrd + Into<f64> + bytemuck::Pod {
    /// Whether float32 holds every value of the type.
    const NARROW: bool;
    /// The nearest float32.
    fn narrow(self) -> f32;
    /// The value as a whole number.
    fn whole(self) -> u32;
}

macro_rules! number {
    ($($type:ty: $narrow:literal),*) => {$(
        impl Number for $type {
            const NARROW: bool = $narrow;
            #[inline(always)]
            fn narrow(self) -> f32 {
                self as f32
            }
            #[inline(always)]
            fn whole(self) -> u32 {
                self as u32
            }
        }
    )*};
}
number!(u8: true, f32: true, f64: false);

/// Rows by features. Categories are given as whole-number codes.
#[derive(Clone, Copy)]
pub enum Matrix<'a> {
    /// Dense bytes.
    U8(ArrayView2<'a, u8>),
    /// Dense float32.
    F32(ArrayView2<'a, f32>),
    /// Dense float64.
    F64(ArrayView2<'a, f64>),
    /// Compressed sparse rows.
    Sparse(&'a SparseRows),
}

impl Matrix<'_> {
    /// The same matrix under a shorter lifetime, which array views do not coerce to.
    pub fn reborrow(&self) -> Matrix<'_> {
        match self {
            Self::U8(view) => Matrix::U8(view.view()),
            Self::F32(view) => Matrix::F32(view.view()),
            Self::F64(view) => Matrix::F64(view.view()),
            Self::Sparse(sparse) => Matrix::Sparse(sparse),
        }
    }

    /// Rows and features.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::U8(view) => view.dim(),
            Self::F32(view) => view.dim(),
            Self::F64(view) => view.dim(),
            Self::Sparse(sparse) => (sparse.starts.len() - 1, sparse.n_features),
        }
    }

    /// The number of stored values.
    pub fn cells(&self) -> usize {
        match self {
            Self::Sparse(sparse) => sparse.values.len(),
            _ => self.shape().0.saturating_mul(self.shape().1),
        }
    }

    /// Reads one feature of the rows from `first_row` on.
    pub(crate) fn read_column(&self, feature: usize, first_row: usize, out: &mut [f64]) {
        fn read<T: Number>(view: &ArrayView2<T>, feature: usize, first_row: usize, out: &mut [f64]) {
            let column = view.slice(ndarray::s![first_row..first_row + out.len(), feature]);
            ndarray::aview_mut1(out).zip_mut_with(&column, |out, value| *out = (*value).into());
        }
        match self {
            Self::U8(view) => read(view, feature, first_row, out),
            Self::F32(view) => read(view, feature, first_row, out),
            Self::F64(view) => read(view, feature, first_row, out),
            Self::Sparse(sparse) => {
                out.iter_mut().zip(first_row..).for_each(|(out, row)| *out = sparse.get(row, feature))
            }
        }
    }

    /// A hash of each row's values of these features. Rows with equal values have equal hashes.
    pub fn row_hashes(&self, features: &[usize]) -> Result<Vec<u64>> {
        let (n_rows, n_features) = self.shape();
        ensure!(features.iter().all(|&feature| feature < n_features), "there is no such feature");
        let mut hashes: Vec<u64> = memory::zeroed(n_rows)?;
        let mut values = [0.0; 512];
        for (first_row, hashes) in (0..).step_by(values.len()).zip(hashes.chunks_mut(values.len())) {
            for &feature in features {
                self.read_column(feature, first_row, &mut values[..hashes.len()]);
                for (hash, value) in hashes.iter_mut().zip(&values) {
                    let bits = if value.is_nan() { 1 } else { (value + 0.0).to_bits() };
                    *hash = (hash.rotate_left(29) ^ bits ^ bits >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                }
            }
        }
        Ok(hashes)
    }

    /// One value.
    #[inline]
    pub fn get(&self, row: usize, feature: usize) -> f64 {
        match self {
            Self::U8(view) => view[(row, feature)].into(),
            Self::F32(view) => view[(row, feature)].into(),
            Self::F64(view) => view[(row, feature)],
            Self::Sparse(sparse) => sparse.get(row, feature),
        }
    }
}

/// A checked matrix in compressed sparse row form.
pub struct SparseRows {
    starts: Vec<usize>,
    features: Vec<u32>,
    values: Vec<f64>,
    n_features: usize,
}

impl SparseRows {
    /// Row `r` holds the `features` and `values` from `starts[r]` to `starts[r + 1]`, in order of feature.
    pub fn new(starts: Vec<usize>, features: Vec<u32>, values: Vec<f64>, n_features: usize) -> Result<Self> {
        let sparse = Self { starts, features, values, n_features };
        let framed = sparse.starts.is_sorted()
            && sparse.starts.last() == Some(&sparse.values.len())
            && sparse.features.len() == sparse.values.len();
        ensure!(framed, "the sparse matrix has a damaged row index");
        // Checks without an early exit run in vectors.
        for row in 0..sparse.starts.len() - 1 {
            let features = sparse.row(row).0;
            let valid = features.windows(2).fold(true, |rising, pair| rising & (pair[0] < pair[1]))
                && features.last().is_none_or(|&last| (last as usize) < n_features);
            ensure!(valid, "row {row} of the sparse matrix has damaged column indices");
        }
        if sparse.values.iter().fold(false, |any, value| any | value.is_infinite()) {
            let at = sparse.values.iter().position(|value| value.is_infinite()).unwrap_or(0);
            return Err(crate::Error::Infinite(sparse.features[at] as usize));
        }
        Ok(sparse)
    }

    /// Some rows with their zeros written out, in `buffer`.
    pub(crate) fn write_dense<'b>(
        &self,
        rows: Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> Result<ArrayView2<'b, f64>> {
        let shape = (rows.len(), self.n_features);
        let cells = memory::at_least(buffer, shape.0 * shape.1)?;
        cells.fill(0.0);
        for (row, cells) in rows.zip(cells.chunks_exact_mut(self.n_features)) {
            let (features, values) = self.row(row);
            features.iter().zip(values).for_each(|(&feature, &value)| cells[feature as usize] = value);
        }
        Ok(ArrayView2::from_shape(shape, cells).expect("there is a cell for each"))
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, feature: usize) -> f64 {
        let (features, values) = self.row(row);
        features.binary_search(&(feature as u32)).map_or(0.0, |at| values[at])
    }

    #[inline]
    pub(crate) fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let range = self.starts[row]..self.starts[row + 1];
        (&self.features[range.clone()], &self.values[range])
    }
}
