//! The pruners that judge a tree on rows.

use dtree_core::Error;
use dtree_core::prune::{self, Metric};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Features, Targets, copied};
use crate::criterion::Scoring;
use crate::runtime::detached;
use crate::tree::{Array, Tree};

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct PruningSet {
    x: Py<PyAny>,
    targets: Py<Targets>,
    rows: Option<Vec<u32>>,
}

impl PruningSet {
    fn run<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&prune::PruningSet) -> dtree_core::Result<T> + Send,
    ) -> PyResult<T> {
        let features = Features::new(self.x.bind(py))?;
        let (matrix, targets) = (features.matrix(), &self.targets.get().0);
        detached(py, 1, |runtime| {
            job(&prune::PruningSet::new(matrix.reborrow(), targets, self.rows.as_deref(), runtime)?)
        })
    }
}

#[pymethods]
impl PruningSet {
    #[new]
    fn new(x: Py<PyAny>, targets: Py<Targets>, rows: Option<PyReadonlyArray1<u32>>) -> PyResult<Self> {
        Ok(Self { x, targets, rows: rows.as_ref().map(copied).transpose()? })
    }

    fn collapse(&self, py: Python, tree: &Tree) -> PyResult<Tree> {
        self.run(py, |pruning_set| prune::collapse(&tree.0, pruning_set)).map(Tree)
    }

    fn reduced_error(&self, py: Python, tree: &Tree) -> PyResult<Tree> {
        self.run(py, |pruning_set| prune::reduced_error(&tree.0, pruning_set)).map(Tree)
    }

    fn pessimistic(&self, py: Python, tree: &Tree) -> PyResult<Tree> {
        self.run(py, |pruning_set| prune::pessimistic(&tree.0, pruning_set)).map(Tree)
    }

    fn minimum_error(&self, py: Python, tree: &Tree, m: Option<f64>) -> PyResult<Tree> {
        self.run(py, |pruning_set| prune::minimum_error(&tree.0, pruning_set, m)).map(Tree)
    }

    /// `raising` is the criterion that grew the tree, or `None` to raise no subtree.
    fn error_based(
        &self,
        py: Python,
        tree: &Tree,
        level: f64,
        z: f64,
        raising: Option<&Bound<PyAny>>,
    ) -> PyResult<Tree> {
        let (confidence, scoring) = (prune::Confidence { level, z }, raising.map(Scoring::new).transpose()?);
        self.run(py, |pruning_set| {
            prune::error_based(&tree.0, pruning_set, confidence, scoring.as_ref().map(Scoring::objective))
        })
        .map(Tree)
    }

    /// RawScores the tree pruned at each alpha by a loss, by "auc", or by its "predictions" of each class.
    fn score_by_alpha<'py>(
        &self,
        py: Python<'py>,
        tree: &Tree,
        measure: &str,
        alphas: PyReadonlyArray1<f64>,
    ) -> PyResult<Array<'py, f64>> {
        let (tree, alphas) = (&tree.0, copied(&alphas)?);
        let scores = self.run(py, |pruning_set| {
            let metric = match measure {
                "auc" => return prune::auc_by_alpha(tree, pruning_set, &alphas),
                "predictions" => return prune::predictions_by_alpha(tree, pruning_set, &alphas),
                "error_rate" => Metric::ErrorRate,
                "brier" => Metric::Brier,
                "log_loss" => Metric::LogLoss,
                "squared_error" => Metric::SquaredError,
                "absolute_error" => Metric::AbsoluteError,
                "poisson" => Metric::PoissonDeviance,
                _ => return Err(Error::Invalid(format!("the engine has no measure {measure}"))),
            };
            prune::losses_by_alpha(tree, pruning_set, metric, &alphas)
        })?;
        Ok(scores.into_pyarray(py))
    }
}
