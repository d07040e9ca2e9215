//! Histograms that are counted on one machine and scored on another.

use dtree_core::data;
use dtree_core::grow::{self, BinnedNode, RowNodes};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Features, Targets, copied};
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
    targets: &Targets,
    slots: PyReadonlyArray1<i64>,
    n_nodes: usize,
    n_bins: Vec<usize>,
) -> PyResult<Array<'py, f64>> {
    let (features, slots) = (Features::new(x)?, copied(&slots)?);
    let matrix = features.matrix();
    Ok(detached(x.py(), 1, |_| {
        grow::count_bins(matrix, &targets.0, RowNodes { nodes: &slots, n_nodes }, &n_bins)
    })?
    .into_pyarray(x.py()))
}

#[pyfunction]
pub fn count_moments<'py>(
    targets: &Targets,
    slots: PyReadonlyArray1<'py, i64>,
    n_nodes: usize,
) -> PyResult<Array<'py, f64>> {
    let moments =
        grow::count_moments(&targets.0, RowNodes { nodes: slots.as_slice()?, n_nodes }).map_err(to_python)?;
    Ok(moments.into_pyarray(slots.py()))
}

/// The fields of `dtree_rs.spark._tasks.CountedNode`.
#[derive(FromPyObject)]
pub struct CountedNode<'py> {
    cells: PyReadonlyArray1<'py, f64>,
    moments: PyReadonlyArray1<'py, f64>,
    n_bins: Vec<usize>,
    n_levels: Vec<Option<usize>>,
    targets: Py<Targets>,
    total_weight: f64,
    cost: f64,
}

/// The node's split, the branch of each of its feature's bins, and the paths of its children.
#[pyfunction]
pub fn split_bins<'py>(
    node: CountedNode,
    settings: Settings,
    criterion: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyTuple>>> {
    let py = criterion.py();
    let binned = BinnedNode {
        cells: copied(&node.cells)?,
        moments: &copied(&node.moments)?,
        n_bins: &node.n_bins,
        n_levels: &node.n_levels,
        targets: &node.targets.get().0,
        total_weight: node.total_weight,
        cost: node.cost,
    };
    let best = Recipe::new(settings, criterion, None)?
        .run(py, None, |params, runtime| grow::split_bins(binned, params, runtime))?;
    best.map(|best| {
        (split_fields(py, &best.split)?, best.branches, best.children.map(|child| child.path))
            .into_pyobject(py)
    })
    .transpose()
}
