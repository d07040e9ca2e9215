//! Stopping rules written in Python, reached through `dtree_rs._plugins.stopping.Adapter`.

use dtree_core::Result;
use dtree_core::grow::{NodeView, Split, StoppingRule};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::runtime::callback;

pub struct Rules(pub Py<PyAny>);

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

impl StoppingRule for Rules {
    fn stop(&self, node: NodeView) -> Result<bool> {
        callback(|py| self.0.bind(py).call_method1("stop", (node_fields(py, node)?,))?.extract())
    }

    fn reject(&self, node: NodeView, split: &Split, children: Vec<Option<NodeView>>) -> Result<bool> {
        callback(|py| {
            let children =
                children.into_iter().map(|child| child.map(|child| node_fields(py, child)).transpose());
            let arguments =
                (node_fields(py, node)?, split_fields(py, split)?, children.collect::<PyResult<Vec<_>>>()?);
            self.0.bind(py).call_method1("reject", arguments)?.extract()
        })
    }
}
