//! Stopping rules written in Python, reached through `dtree_rs._plugins.stopping.Adapter`.

use dtree_core::Result;
use dtree_core::grow::{NodeView, Split, SplitSelector, SplitView, StoppingRule};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::criterion::padded;
use crate::runtime::callback;

pub struct Rules {
    adapter: Py<PyAny>,
    /// Whether a criterion's `select` is reached through it too, and whether that needs the splits.
    pub selects: bool,
    needs_splits: bool,
}

impl Rules {
    pub fn new(adapter: &Bound<PyAny>) -> PyResult<Self> {
        let flag = |name: &str| adapter.getattr(name)?.extract::<bool>();
        Ok(Self {
            adapter: adapter.clone().unbind(),
            selects: flag("selects")?,
            needs_splits: flag("needs_splits")?,
        })
    }
}

fn node_fields(py: Python, view: NodeView) -> PyResult<Bound<PyTuple>> {
    let NodeView { key, depth, node, value, sums, rows } = view;
    let (value, sums, rows) = (value.into_pyarray(py), sums.into_pyarray(py), rows.into_pyarray(py));
    (key, depth, node.n_samples, node.weight, node.impurity, value, sums, rows).into_pyobject(py)
}

/// The arguments of `dtree_rs._model.conditions.Test`, the gain and the number of candidates.
pub fn split_fields<'py>(py: Python<'py>, split: &Split) -> PyResult<Bound<'py, PyTuple>> {
    let node = &split.node;
    let levels: Vec<_> = split.levels.iter().map(|level| (level.code, level.branch)).collect();
    let test = (
        node.feature,
        node.threshold,
        node.below,
        node.above,
        node.n_children,
        node.missing,
        node.unlisted,
        levels,
    );
    (test, node.gain, split.n_candidates).into_pyobject(py)
}

fn children_fields(py: Python, children: Vec<Option<NodeView>>) -> PyResult<Vec<Option<Bound<PyTuple>>>> {
    children.into_iter().map(|child| child.map(|child| node_fields(py, child)).transpose()).collect()
}

impl SplitSelector for Rules {
    fn needs_splits(&self) -> bool {
        self.needs_splits
    }

    fn select(
        &self,
        gains: &[f64],
        child_weights: &[Vec<f64>],
        node: NodeView,
        splits: Vec<SplitView>,
    ) -> Result<Option<usize>> {
        callback(|py| {
            let fields =
                |view: SplitView| Ok((split_fields(py, &view.split)?, children_fields(py, view.children)?));
            let splits = splits.into_iter().map(fields).collect::<PyResult<Vec<_>>>()?;
            let arguments =
                (PyArray1::from_slice(py, gains), padded(py, child_weights), node_fields(py, node)?, splits);
            self.adapter.bind(py).call_method1("select", arguments)?.extract()
        })
    }
}

impl StoppingRule for Rules {
    fn stop(&self, node: NodeView) -> Result<bool> {
        callback(|py| self.adapter.bind(py).call_method1("stop", (node_fields(py, node)?,))?.extract())
    }

    fn reject(&self, node: NodeView, split: &Split, children: Vec<Option<NodeView>>) -> Result<bool> {
        callback(|py| {
            let arguments =
                (node_fields(py, node)?, split_fields(py, split)?, children_fields(py, children)?);
            self.adapter.bind(py).call_method1("reject", arguments)?.extract()
        })
    }
}
