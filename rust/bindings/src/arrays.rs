//! NumPy arrays as the core's inputs. The Python layer passes only aligned, native-endian arrays.

use dtree_core::Matrix;
use dtree_core::data::SparseRows;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::runtime::{detached, to_python};

/// A copy that Python code cannot change while the core reads it.
pub fn copied<T: numpy::Element + Copy>(array: &PyReadonlyArray1<T>) -> PyResult<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(array.len()).map_err(|error| PyMemoryError::new_err(error.to_string()))?;
    items.extend_from_slice(array.as_slice()?);
    Ok(items)
}

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Sparse(SparseRows);

#[pymethods]
impl Sparse {
    #[new]
    fn new(
        starts: PyReadonlyArray1<usize>,
        features: PyReadonlyArray1<u32>,
        values: PyReadonlyArray1<f64>,
        n_features: usize,
    ) -> PyResult<Self> {
        SparseRows::new(copied(&starts)?, copied(&features)?, copied(&values)?, n_features)
            .map(Self)
            .map_err(to_python)
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        Matrix::Sparse(&self.0).shape()
    }
}

pub enum Features<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    U8(PyReadonlyArray2<'py, u8>),
    Sparse(Bound<'py, Sparse>),
}

impl<'py> Features<'py> {
    pub fn new(x: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(if let Ok(array) = x.cast::<PyArray2<f64>>() {
            Self::F64(array.try_readonly()?)
        } else if let Ok(array) = x.cast::<PyArray2<f32>>() {
            Self::F32(array.try_readonly()?)
        } else if let Ok(array) = x.cast::<PyArray2<u8>>() {
            Self::U8(array.try_readonly()?)
        } else {
            Self::Sparse(x.cast()?.clone())
        })
    }

    pub fn matrix(&self) -> Matrix<'_> {
        match self {
            Self::F64(array) => Matrix::F64(array.as_array()),
            Self::F32(array) => Matrix::F32(array.as_array()),
            Self::U8(array) => Matrix::U8(array.as_array()),
            Self::Sparse(sparse) => Matrix::Sparse(&sparse.get().0),
        }
    }
}

#[pyfunction]
pub fn row_hashes<'py>(x: &Bound<'py, PyAny>, features: Vec<usize>) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let given = Features::new(x)?;
    let matrix = given.matrix();
    Ok(PyArray1::from_vec(x.py(), detached(x.py(), 1, |_| matrix.row_hashes(&features))?))
}

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Targets(pub dtree_core::Targets);

#[pymethods]
impl Targets {
    #[new]
    fn new(
        labels: Option<PyReadonlyArray1<u32>>,
        n_classes: Vec<usize>,
        values: Option<PyReadonlyArray1<f64>>,
        n_values: usize,
        weights: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Self> {
        Ok(Self(dtree_core::Targets {
            labels: labels.as_ref().map(copied).transpose()?.unwrap_or_default(),
            n_classes,
            values: values.as_ref().map(copied).transpose()?.unwrap_or_default(),
            n_values,
            weights: weights.as_ref().map(copied).transpose()?,
        }))
    }
}
