//! Boosting, one stage at a time.

use dtree_core::WeightedValue;
use dtree_core::ensemble::{self, StepRule};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::arrays::{Features, Targets, copied};
use crate::loss::read_loss;
use crate::runtime::{detached, to_python};
use crate::training::Trainer;
use crate::tree::Tree;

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
    /// `originals` and `seed` deal the rows to the folds from which levels are ordered.
    #[new]
    fn new(
        trainer: &Trainer,
        loss: &Bound<PyAny>,
        raw: PyReadonlyArray1<f64>,
        rows: PyReadonlyArray1<u32>,
        originals: PyReadonlyArray1<u32>,
        seed: u64,
    ) -> PyResult<Self> {
        let py = loss.py();
        let (loss, raw, rows) = (read_loss(loss)?, copied(&raw)?, copied(&rows)?);
        let originals = copied(&originals)?;
        trainer.run(py, None, |data, truth, params, runtime| {
            let mut booster = ensemble::Booster::new(loss, truth, raw, rows)?;
            booster.order_levels(data, params, &originals, seed, runtime)?;
            Ok(Self(booster))
        })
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
        let fitted = trainer.run_alone(x.py(), None, |ranked, params, runtime| {
            self.0.step(ensemble::Features { ranked, matrix: matrix.reborrow() }, params, stage, runtime)
        })?;
        Ok((
            fitted.trees.into_iter().map(Tree).collect(),
            [fitted.loss, fitted.unseen_loss_before, fitted.unseen_loss],
        ))
    }

    fn mean_loss(&mut self, py: Python, rows: PyReadonlyArray1<u32>) -> PyResult<f64> {
        let rows = copied(&rows)?;
        detached(py, 1, |runtime| self.0.mean_loss(&rows, runtime))
    }
}

#[pyclass(module = "dtree_rs._core")]
pub struct ValidationSet(ensemble::ValidationSet);

#[pymethods]
impl ValidationSet {
    #[new]
    fn new(loss: &Bound<PyAny>, truth: &Targets, raw: PyReadonlyArray1<f64>) -> PyResult<Self> {
        ensemble::ValidationSet::new(read_loss(loss)?, &truth.0, copied(&raw)?).map(Self).map_err(to_python)
    }

    /// Returns the mean loss after this stage.
    fn add_stage(
        &mut self,
        trees: Vec<PyRef<Tree>>,
        learning_rate: f64,
        x: &Bound<PyAny>,
        threads: usize,
    ) -> PyResult<f64> {
        let (features, trees) = (Features::new(x)?, Vec::from_iter(trees.iter().map(|tree| &tree.0)));
        let matrix = features.matrix();
        detached(x.py(), threads, |runtime| self.0.add_stage(&trees, learning_rate, matrix, runtime))
    }
}
