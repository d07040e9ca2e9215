//! Forests and boosting.

use dtree_core::ensemble::{self, Bootstrap, Loss, Stage};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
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
    let forest = (seeds, draws.map(|(n_draws, balanced)| Bootstrap { n_draws, balanced }), ccp_alpha);
    let trees = trainer.run(py, None, |data, sample, params, runtime| {
        ensemble::grow_forest(data, sample, params, forest, runtime)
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

#[pyclass(module = "dtree_rs._core")]
pub struct Booster(ensemble::Booster);

#[pymethods]
impl Booster {
    #[new]
    fn new(
        trainer: &Trainer,
        loss: &str,
        alpha: f64,
        raw: PyReadonlyArray1<f64>,
        rows: PyReadonlyArray1<u32>,
    ) -> PyResult<Self> {
        let loss = match loss {
            "squared_error" => Loss::Squared,
            "absolute_error" => Loss::Absolute,
            "huber" => Loss::Huber(alpha),
            "quantile" => Loss::Quantile(alpha),
            "binomial" => Loss::Binomial,
            "exponential" => Loss::Exponential,
            "multinomial" => Loss::Multinomial,
            _ => return Err(PyValueError::new_err(format!("the engine has no loss {loss}"))),
        };
        ensemble::Booster::new(loss, &trainer.sample.get().0, copied(&raw)?, copied(&rows)?)
            .map(Self)
            .map_err(to_python)
    }

    fn resume(
        &mut self,
        trees: Vec<PyRef<Tree>>,
        learning_rate: f64,
        x: &Bound<PyAny>,
        threads: usize,
    ) -> PyResult<()> {
        let (features, trees) = (Features::new(x)?, Vec::from_iter(trees.iter().map(|tree| &tree.0)));
        let matrix = features.matrix();
        detached(x.py(), threads, |runtime| self.0.resume(&trees, learning_rate, matrix, runtime))
    }

    /// `stage` is the learning rate, the subsample, the L2 penalty if it is of second order, and `ccp_alpha`.
    fn step(
        &mut self,
        trainer: &Trainer,
        x: &Bound<PyAny>,
        stage: (f64, f64, Option<f64>, f64),
        seed: u64,
    ) -> PyResult<(Vec<Tree>, [f64; 3])> {
        let (learning_rate, subsample, second_order, ccp_alpha) = stage;
        let (stage, features) =
            (Stage { learning_rate, subsample, second_order, ccp_alpha, seed }, Features::new(x)?);
        let matrix = features.matrix();
        let (trees, losses) = trainer.run(x.py(), None, |data, _, params, runtime| {
            self.0.step((data, matrix), params, stage, runtime)
        })?;
        Ok((trees.into_iter().map(Tree).collect(), losses))
    }

    fn mean_loss(&self, rows: PyReadonlyArray1<u32>) -> PyResult<f64> {
        Ok(self.0.mean_loss(&copied(&rows)?))
    }
}

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Ensemble {
    trees: Vec<Py<Tree>>,
    rates: Vec<f64>,
    n_groups: usize,
    #[pyo3(get)]
    width: usize,
}

impl Ensemble {
    fn core(&self) -> dtree_core::Result<dtree_core::tree::Ensemble<'_>> {
        dtree_core::tree::Ensemble::new(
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
        let mut ensemble = Self { trees, rates, n_groups, width: 0 };
        ensemble.width = ensemble.core().map_err(to_python)?.width();
        Ok(ensemble)
    }

    fn predict<'py>(&self, x: &Bound<'py, PyAny>, threads: usize) -> PyResult<Array<'py, f64>> {
        predicting(x, (threads, self.trees.len()), |matrix, runtime| self.core()?.predict(matrix, runtime))
    }

    fn apply<'py>(&self, x: &Bound<'py, PyAny>, threads: usize) -> PyResult<Array<'py, i64>> {
        predicting(x, (threads, self.trees.len()), |matrix, runtime| self.core()?.apply(matrix, runtime))
    }
}
