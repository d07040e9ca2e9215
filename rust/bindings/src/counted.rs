//! Histograms that are counted on one machine and scored on another.

use dtree_core::{data, grow};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Features, Sample, copied};
use crate::runtime::{detached, to_python};
use crate::stopping::split_fields;
use crate::training::{Recipe, Settings};
use crate::tree::Array;

#[pyclass(module = "dtree_rs._core")]
pub struct Sketch(data::Sketch);

#[pymethods]
impl Sketch {
    #[new]
    fn new(size: usize) -> Self {
        Self(data::Sketch::new(size))
    }

    /// Without `counts`, each value is held by one row.
    fn add(&mut self, values: PyReadonlyArray1<f64>, counts: Option<PyReadonlyArray1<u64>>) -> PyResult<()> {
        let values = values.as_array();
        match counts {
            Some(counts) => {
                values.iter().zip(copied(&counts)?).try_for_each(|(&value, count)| self.0.add(value, count))
            }
            None => (0..values.len()).try_for_each(|row| self.0.add(values[row], 1)),
        }
        .map_err(to_python)
    }

    /// The values and counts that make another sketch take this one in.
    fn items<'py>(&mut self, py: Python<'py>) -> (Array<'py, f64>, Array<'py, u64>) {
        let missing = self.0.has_missing.then_some((f64::NAN, 1));
        let (values, counts): (Vec<_>, Vec<_>) = self.0.items().iter().copied().chain(missing).unzip();
        (values.into_pyarray(py), counts.into_pyarray(py))
    }

    fn edges<'py>(&mut self, py: Python<'py>, max_bins: usize) -> PyResult<Array<'py, f64>> {
        Ok(self.0.edges(max_bins).map_err(to_python)?.into_pyarray(py))
    }

    #[getter]
    fn has_missing(&self) -> bool {
        self.0.has_missing
    }
}

#[pyfunction]
pub fn bin_numbers<'py>(
    values: PyReadonlyArray1<'py, f64>,
    edges: PyReadonlyArray1<f64>,
) -> PyResult<Array<'py, u16>> {
    Ok(data::bin_numbers(values.as_array(), &copied(&edges)?).map_err(to_python)?.into_pyarray(values.py()))
}

#[pyfunction]
pub fn count_bins<'py>(
    x: &Bound<'py, PyAny>,
    sample: &Sample,
    slots: PyReadonlyArray1<i64>,
    n_nodes: usize,
    n_bins: Vec<usize>,
) -> PyResult<Array<'py, f64>> {
    let (features, slots) = (Features::new(x)?, copied(&slots)?);
    let matrix = features.matrix();
    Ok(detached(x.py(), 1, |_| grow::count_bins(matrix, &sample.0, (&slots, n_nodes), &n_bins))?
        .into_pyarray(x.py()))
}

#[pyfunction]
pub fn count_moments<'py>(
    sample: &Sample,
    slots: PyReadonlyArray1<'py, i64>,
    n_nodes: usize,
) -> PyResult<Array<'py, f64>> {
    let moments = grow::count_moments(&sample.0, slots.as_slice()?, n_nodes).map_err(to_python)?;
    Ok(moments.into_pyarray(slots.py()))
}

/// `layout` is each feature's number of bins, and of levels. `scales` are the tree's
/// weight and the node's cost.
#[pyfunction]
pub fn split_bins<'py>(
    cells: PyReadonlyArray1<f64>,
    moments: Vec<f64>,
    layout: (Vec<usize>, Vec<Option<usize>>),
    shape: &Sample,
    scales: (f64, f64),
    settings: Settings,
    criterion: &Bound<'py, PyAny>,
) -> PyResult<Option<(Bound<'py, PyTuple>, [u64; 2])>> {
    let (py, cells, recipe) = (criterion.py(), copied(&cells)?, Recipe::new(settings, criterion, None)?);
    let best = recipe.run(py, None, |params, runtime| {
        grow::split_bins(
            cells,
            &moments,
            (&layout.0, &layout.1),
            (&shape.0, scales.0, scales.1),
            params,
            runtime,
        )
    })?;
    best.map(|(split, paths)| Ok((split_fields(py, &split)?, paths))).transpose()
}
