//! Criteria written in Python or compiled to a C function.

use dtree_core::criterion::{Batch, BatchCriterion, BatchTests, Capabilities};
use dtree_core::ndarray::{Array2, ShapeBuilder};
use dtree_core::{Error, Objective, Result};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::copied;
use crate::runtime::callback;

/// Nodes whose statistics are laid out row by row at a time.
const TILE: usize = 256;

type CompiledImpurity = unsafe extern "C" fn(*const f64, usize) -> f64;

/// The fields of `dtree_rs._plugins.scoring.Adapter`, which checks whatever the plugin returns.
#[derive(FromPyObject)]
struct Description {
    name: String,
    has_impurity: bool,
    has_gain: bool,
    has_select: bool,
    needs_tests: bool,
    has_values: bool,
    concave: bool,
    address: Option<usize>,
    widths: Vec<usize>,
}

pub struct Plugin {
    adapter: Py<PyAny>,
    description: Description,
}

/// A built-in by name, or a plugin.
pub enum Scoring {
    Builtin(Objective<'static>),
    Plugin(Plugin),
}

impl Scoring {
    pub fn new(criterion: &Bound<PyAny>) -> PyResult<Self> {
        let Ok(name) = criterion.extract::<String>() else {
            return Ok(Self::Plugin(Plugin {
                adapter: criterion.clone().unbind(),
                description: criterion.extract()?,
            }));
        };
        Ok(Self::Builtin(match &*name {
            "gini" => Objective::Gini,
            "entropy" => Objective::Entropy,
            "gain_ratio" => Objective::GainRatio,
            "squared_error" => Objective::SquaredError { l2: 0.0 },
            "absolute_error" => Objective::AbsoluteError,
            "poisson" => Objective::Poisson,
            _ => return Err(PyValueError::new_err(format!("the engine has no criterion {name}"))),
        }))
    }

    pub fn objective(&self) -> Objective<'_> {
        match self {
            Self::Builtin(objective) => *objective,
            Self::Plugin(plugin) => Objective::Custom(plugin),
        }
    }
}

/// The array owns the batch's memory, so the plugin may keep or change it.
fn to_array(py: Python, batch: Batch) -> Bound<PyArray2<f64>> {
    let shape = (batch.weights.len(), batch.columns().len());
    Array2::from_shape_vec(shape.f(), batch.sums).expect("a batch is rectangular").into_pyarray(py)
}

/// A row for each split, filled up with zeros.
pub fn padded<'py>(py: Python<'py>, child_weights: &[Vec<f64>]) -> Bound<'py, PyArray2<f64>> {
    let shape = (child_weights.len(), child_weights.iter().map(Vec::len).max().unwrap_or(0));
    Array2::from_shape_fn(shape, |(split, child)| child_weights[split].get(child).copied().unwrap_or(0.0))
        .into_pyarray(py)
}

impl Plugin {
    fn call(&self, method: &str, nodes: Batch) -> Result<Vec<f64>> {
        callback(|py| copied(&self.adapter.bind(py).call_method1(method, (to_array(py, nodes),))?.extract()?))
    }

    fn call_compiled(&self, address: usize, nodes: &Batch) -> Result<Vec<f64>> {
        // SAFETY: `dtree_rs.compiled` accepts only this signature, and the adapter keeps the code alive.
        let function = unsafe { std::mem::transmute::<usize, CompiledImpurity>(address) };
        let (len, widths) = (nodes.weights.len(), &self.description.widths);
        let (mut scores, mut sums, mut rows) = (vec![0.0; len], &nodes.sums[..], Vec::new());
        for &width in widths {
            let columns = sums.split_off(..len * width).expect("the widths add up to the batch's");
            rows.resize(TILE * width, 0.0);
            for (first, scores) in (0..).step_by(TILE).zip(scores.chunks_mut(TILE)) {
                if width == 2 {
                    let pairs = columns[first..len].iter().zip(&columns[len + first..]);
                    rows.as_chunks_mut().0.iter_mut().zip(pairs).for_each(|(row, (a, b))| *row = [*a, *b]);
                } else {
                    for (at, column) in columns.chunks_exact(len).enumerate() {
                        rows.chunks_exact_mut(width)
                            .zip(&column[first..])
                            .for_each(|(row, sum)| row[at] = *sum);
                    }
                }
                for (score, row) in scores.iter_mut().zip(rows.chunks_exact(width)) {
                    // SAFETY: `row` holds `width` numbers.
                    *score += unsafe { function(row.as_ptr(), width) };
                }
            }
        }
        if widths.len() > 1 {
            scores.iter_mut().for_each(|score| *score /= widths.len() as f64);
        }
        if scores.iter().fold(false, |any, score| any | score.is_nan()) {
            return Err(Error::Invalid(format!(
                "criterion {}: impurity returned NaN",
                self.description.name
            )));
        }
        Ok(scores)
    }
}

impl BatchCriterion for Plugin {
    fn capabilities(&self) -> Capabilities {
        let Description { has_impurity, has_gain, has_select, concave, address, .. } = self.description;
        Capabilities {
            impurity: has_impurity,
            gain: has_gain,
            select: has_select,
            tests: self.description.needs_tests,
            level_keys: self.description.has_values,
            concave,
            parallel: address.is_some(),
        }
    }

    fn impurity(&self, nodes: Batch) -> Result<Vec<f64>> {
        match self.description.address {
            Some(address) => self.call_compiled(address, &nodes),
            None => self.call("impurity", nodes),
        }
    }

    fn gain(&self, parents: Batch, children: Vec<Batch>, tests: BatchTests) -> Result<Vec<f64>> {
        callback(|py| {
            let weights =
                PyTuple::new(py, children.iter().map(|child| PyArray1::from_slice(py, &child.weights)))?;
            let children = PyTuple::new(py, children.into_iter().map(|child| to_array(py, child)))?;
            let (features, thresholds) = (tests.features.into_pyarray(py), tests.thresholds.into_pyarray(py));
            let arguments = (to_array(py, parents), children, weights, features, thresholds);
            copied(&self.adapter.bind(py).call_method1("gain", arguments)?.extract()?)
        })
    }

    fn select(&self, gains: &[f64], child_weights: &[Vec<f64>]) -> Result<Option<usize>> {
        callback(|py| {
            self.adapter
                .bind(py)
                .call_method1("select", (PyArray1::from_slice(py, gains), padded(py, child_weights)))?
                .extract()
        })
    }

    fn level_keys(&self, levels: Batch) -> Result<Vec<f64>> {
        self.call("level_keys", levels)
    }

    fn values(&self, nodes: Batch) -> Result<Vec<f64>> {
        self.call("values", nodes)
    }
}
