//! Boosting's losses: the built-in ones by name, and those written in Python.

use std::sync::Mutex;

use dtree_core::Result;
use dtree_core::ensemble::TreeRows;
use dtree_core::ensemble::loss::{self, GradientPair, Link, Loss, LossBatch};
use dtree_core::tree::TreeArrays;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::runtime::callback;

/// The fields of `dtree_rs._estimators.settings.NativeLoss`.
#[derive(FromPyObject)]
struct NativeLoss {
    engine_name: String,
    alpha: f64,
    n_scores: usize,
}

/// The fields of `dtree_rs._plugins.gradients.Derivatives`.
#[derive(FromPyObject)]
struct Derivatives<'py> {
    gradient: PyReadonlyArray1<'py, f64>,
    hessian: PyReadonlyArray1<'py, f64>,
    only_hessian: Option<f64>,
}

/// Reached through `dtree_rs._plugins.gradients.Adapter`, which checks whatever the plugin returns.
struct Plugin {
    adapter: Py<PyAny>,
    link: Link,
    has_loss: bool,
    /// The Hessian of the last round, if all rows had the same.
    only_hessian: Mutex<Option<f64>>,
}

pub fn read_loss(loss: &Bound<PyAny>) -> PyResult<Box<dyn Loss>> {
    let Ok(NativeLoss { engine_name, alpha, n_scores }) = loss.extract() else {
        return Ok(Box::new(Plugin::new(loss)?));
    };
    Ok(match &*engine_name {
        "squared_error" => Box::new(loss::Squared),
        "absolute_error" => Box::new(loss::Quantile::absolute_error()),
        "huber" => Box::new(loss::Huber::new(alpha)),
        "quantile" => Box::new(loss::Quantile::new(alpha)),
        "poisson" => Box::new(loss::Poisson),
        "gamma" => Box::new(loss::Gamma),
        "log_loss" if n_scores == 1 => Box::new(loss::Binomial),
        "log_loss" => Box::new(loss::Multinomial { n_classes: n_scores }),
        "exponential" => Box::new(loss::Exponential),
        _ => return Err(PyValueError::new_err(format!("the engine has no loss {engine_name}"))),
    })
}

impl Plugin {
    fn new(adapter: &Bound<PyAny>) -> PyResult<Self> {
        let link = match &*adapter.getattr("link")?.extract::<String>()? {
            "log" => Link::Log,
            "logit" => Link::Logit,
            _ => Link::Identity,
        };
        Ok(Self {
            adapter: adapter.clone().unbind(),
            link,
            has_loss: adapter.getattr("has_loss")?.extract()?,
            only_hessian: Mutex::new(None),
        })
    }

    /// The plugin gets a copy of the scores, which it may keep or change.
    fn call<'py>(&self, py: Python<'py>, method: &str, raw: &[f64]) -> PyResult<Bound<'py, PyAny>> {
        let copy = py.import("numpy")?.call_method1("empty", (raw.len(),))?.cast_into::<PyArray1<f64>>()?;
        copy.try_readwrite()?.as_slice_mut()?.copy_from_slice(raw);
        self.adapter.bind(py).call_method1(method, (copy,))
    }
}

impl Loss for Plugin {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        if !self.has_loss {
            batch.losses.fill(f64::NAN);
            return Ok(());
        }
        callback(|py| {
            let losses: PyReadonlyArray1<f64> = self.call(py, "losses", batch.raw)?.extract()?;
            batch.losses.iter_mut().zip(losses.as_slice()?).for_each(|(out, loss)| *out = *loss);
            Ok(())
        })
    }

    fn differentiate(&self, raw: &[f64], pairs: &mut [GradientPair]) -> Result<()> {
        callback(|py| {
            let Derivatives { gradient, hessian, only_hessian } =
                self.call(py, "gradients", raw)?.extract()?;
            *self.only_hessian.lock().expect("nothing panics under it") = only_hessian;
            for ((pair, gradient), hessian) in
                pairs.iter_mut().zip(gradient.as_slice()?).zip(hessian.as_slice()?)
            {
                // Where a loss is concave, the true curvature would point the step uphill.
                *pair = GradientPair { residual: -gradient, hessian: hessian.abs() };
            }
            Ok(())
        })
    }

    fn is_parallel(&self) -> bool {
        false
    }

    fn set_steps(&self, tree: &mut TreeArrays, rows: TreeRows) -> Result<()> {
        let only_hessian = *self.only_hessian.lock().expect("nothing panics under it");
        // Under another link the Hessians are equal only at the start, and that stage is like any other.
        let (Some(hessian), Link::Identity) = (only_hessian, self.link) else {
            return rows.set_newton_steps(tree, 1.0);
        };
        // The tree holds the mean residuals already.
        tree.values.iter_mut().for_each(|value| *value /= hessian);
        Ok(())
    }

    fn limit_steps(&self, tree: &mut TreeArrays, rows: TreeRows, learning_rate: f64) -> Result<()> {
        self.link.limit_steps(tree, rows, learning_rate)
    }
}
