//! Forests and boosting.

use dtree_core::WeightedValue;
use dtree_core::ensemble::loss::{self, Loss};
use dtree_core::ensemble::{self, Bootstrap, Forest, StepRule};
use dtree_core::predict::EnsembleCache;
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

/// The middle of the values that minimise the quantile loss.
#[pyfunction]
pub fn middle_quantile(
    values: PyReadonlyArray1<f64>,
    weights: PyReadonlyArray1<f64>,
    level: f64,
) -> PyResult<f64> {
    let mut pairs = Vec::new();
    pairs.try_reserve_exact(values.as_array().len()).map_err(|error| to_python(error.into()))?;
    pairs.extend(
        values
            .as_array()
            .iter()
            .zip(weights.as_array())
            .map(|(&value, &weight)| WeightedValue { value, weight }),
    );
    Ok(if pairs.is_empty() { f64::NAN } else { dtree_core::middle_quantile(&mut pairs, level) })
}

/// The fields of `dtree_rs._estimators.settings.Stage`.
#[derive(FromPyObject)]
struct Stage {
    learning_rate: f64,
    subsample: f64,
    second_order: bool,
    l2: f64,
    ccp_alpha: f64,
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
        let truth = &trainer.targets.get().0;
        let loss: Box<dyn Loss> = match loss {
            "squared_error" => Box::new(loss::Squared),
            "absolute_error" => Box::new(loss::Quantile::absolute_error()),
            "huber" => Box::new(loss::Huber::new(alpha)),
            "quantile" => Box::new(loss::Quantile::new(alpha)),
            "binomial" => Box::new(loss::Binomial),
            "exponential" => Box::new(loss::Exponential),
            "multinomial" => Box::new(loss::Multinomial { n_classes: truth.n_classes.iter().sum() }),
            _ => return Err(PyValueError::new_err(format!("the engine has no loss {loss}"))),
        };
        ensemble::Booster::new(loss, truth, copied(&raw)?, copied(&rows)?).map(Self).map_err(to_python)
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

    /// The trees of one more stage; and the loss of its rows, and of the other training rows before and after.
    fn step(
        &mut self,
        trainer: &Trainer,
        x: &Bound<PyAny>,
        stage: Stage,
        seed: u64,
    ) -> PyResult<(Vec<Tree>, [f64; 3])> {
        let Stage { learning_rate, subsample, second_order, l2, ccp_alpha } = stage;
        let rule = if second_order { StepRule::Newton { l2 } } else { StepRule::Gradient };
        let stage = ensemble::Stage { learning_rate, subsample, rule, ccp_alpha, seed };
        let features = Features::new(x)?;
        let matrix = features.matrix();
        let fitted = trainer.run(x.py(), None, |ranked, _, params, runtime| {
            self.0.step(ensemble::Features { ranked, matrix: matrix.reborrow() }, params, stage, runtime)
        })?;
        Ok((
            fitted.trees.into_iter().map(Tree).collect(),
            [fitted.loss, fitted.unseen_loss_before, fitted.unseen_loss],
        ))
    }

    fn mean_loss(&self, rows: PyReadonlyArray1<u32>) -> PyResult<f64> {
        Ok(self.0.scores().mean_loss(&copied(&rows)?))
    }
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
