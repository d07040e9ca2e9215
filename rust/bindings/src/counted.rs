//! Histograms that are counted on one machine and scored on another.

use dtree_core::grow;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Features, Sample, copied};
use crate::runtime::{detached, to_python};
use crate::stopping::split_fields;
use crate::training::{Recipe, Settings};
use crate::tree::Array;

#[pyfunction]
pub fn bin_edges(
    values: PyReadonlyArray1<f64>,
    counts: PyReadonlyArray1<u32>,
    max_bins: usize,
) -> PyResult<Vec<f64>> {
    dtree_core::data::bin_edges(&copied(&values)?, &copied(&counts)?, max_bins).map_err(to_python)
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

/// `layout` is each feature's number of bins, and whether they are categories.
#[pyfunction]
pub fn split_bins<'py>(
    cells: PyReadonlyArray1<f64>,
    layout: (Vec<usize>, Vec<bool>),
    shape: &Sample,
    total_weight: f64,
    settings: Settings,
    criterion: &Bound<'py, PyAny>,
) -> PyResult<Option<(Bound<'py, PyTuple>, [u64; 2])>> {
    let (py, cells, recipe) = (criterion.py(), copied(&cells)?, Recipe::new(settings, criterion, None)?);
    let best = recipe.run(py, None, |params, runtime| {
        grow::split_bins(cells, (&layout.0, &layout.1), (&shape.0, total_weight), params, runtime)
    })?;
    best.map(|(split, paths)| Ok((split_fields(py, &split)?, paths))).transpose()
}
