//! Forests, and the prediction of any ensemble.

use dtree_core::ensemble::{self, Bootstrap, Forest};
use dtree_core::predict::EnsembleCache;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Features, copied};
use crate::runtime::{detached, to_python};
use crate::training::Trainer;
use crate::tree::{Array, Tree, predicting};

/// `draws` is the size of each tree's bootstrap sample, if there is one, and whether it is balanced.
#[pyfunction]
pub fn grow_forest(
    py: Python,
    trainer: &Trainer,
    seeds: Vec<u64>,
    draws: Option<(usize, bool)>,
    ccp_alpha: f64,
) -> PyResult<Vec<Tree>> {
    let bootstrap = draws.map(|(n_draws, balanced)| Bootstrap { n_draws, balanced });
    let forest = Forest { seeds, bootstrap, ccp_alpha };
    let trees = trainer.run(py, None, |data, targets, params, runtime| {
        ensemble::grow_forest(data, targets, params, forest, runtime)
    })?;
    Ok(trees.into_iter().map(Tree).collect())
}

/// How often the tree with this seed draws each row.
#[pyfunction]
pub fn bootstrap_counts<'py>(
    py: Python<'py>,
    n_rows: usize,
    weights: Option<PyReadonlyArray1<f64>>,
    n_draws: usize,
    seed: u64,
) -> PyResult<Array<'py, f64>> {
    let weights = weights.as_ref().map(copied).transpose()?;
    let counts = Bootstrap { n_draws, balanced: false }.counts(n_rows, weights.as_deref(), seed);
    Ok(counts.map_err(to_python)?.into_pyarray(py))
}

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Ensemble {
    trees: Vec<Py<Tree>>,
    rates: Vec<f64>,
    n_groups: usize,
    cache: EnsembleCache,
    #[pyo3(get)]
    width: usize,
}

impl Ensemble {
    fn core(&self) -> dtree_core::Result<dtree_core::predict::Ensemble<'_>> {
        dtree_core::predict::Ensemble::new(
            self.trees.iter().map(|tree| &tree.get().0).collect(),
            &self.rates,
            self.n_groups,
        )
    }
}

#[pymethods]
impl Ensemble {
    #[new]
    fn new(trees: Vec<Py<Tree>>, rates: Vec<f64>, n_groups: usize) -> PyResult<Self> {
        let mut ensemble = Self { trees, rates, n_groups, cache: EnsembleCache::default(), width: 0 };
        ensemble.width = ensemble.core().map_err(to_python)?.width();
        Ok(ensemble)
    }

    fn predict<'py>(&self, x: &Bound<'py, PyAny>, threads: usize) -> PyResult<Array<'py, f64>> {
        predicting(x, threads, self.trees.len(), |matrix, runtime| {
            self.core()?.predict(matrix, &self.cache, runtime)
        })
    }

    /// The SHAP values as rows by features by sums, and the sums' base values.
    fn shap_values<'py>(&self, x: &Bound<'py, PyAny>, threads: usize) -> PyResult<[Array<'py, f64>; 2]> {
        let features = Features::new(x)?;
        let matrix = features.matrix();
        let shap = detached(x.py(), threads, |runtime| self.core()?.shap_values(matrix, runtime))?;
        Ok([shap.values, shap.base_values].map(|values| values.into_pyarray(x.py())))
    }

    fn apply<'py>(&self, x: &Bound<'py, PyAny>, threads: usize) -> PyResult<Array<'py, i64>> {
        predicting(x, threads, self.trees.len(), |matrix, runtime| self.core()?.apply(matrix, runtime))
    }
}
