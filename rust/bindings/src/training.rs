//! Ranked data with the settings to grow trees from it.

use std::sync::RwLock;

use dtree_core::data::Options;
use dtree_core::grow::{SplitSelector, StoppingRule, list_splits};
use dtree_core::{
    Algorithm, Dataset, GivenCut, GivenSplit, Interactions, Lookahead, NodePlace, Params, Runtime, Simd,
    Strategy,
};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Features, Targets, copied};
use crate::criterion::Scoring;
use crate::runtime::reporting;
use crate::stopping::Rules;
use crate::tree::{Array, Tree};

/// The fields of `dtree_rs._estimators.settings.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    max_depth: Option<usize>,
    min_samples_split: usize,
    min_samples_leaf: usize,
    min_weight_fraction_leaf: f64,
    min_impurity_decrease: f64,
    max_features: Option<usize>,
    max_leaf_nodes: Option<usize>,
    random_cuts: bool,
    category_penalty: f64,
    penalty_shares: Vec<f64>,
    monotonic: Vec<i8>,
    interactions: Option<GivenInteractions>,
    id3_min_gain: Option<f64>,
    c45_min_weight: Option<f64>,
    max_bins: Option<usize>,
    given: Vec<Given>,
    lookahead: usize,
    lookahead_alpha: f64,
    seed: u64,
    root_depth: usize,
    root_path: u64,
    threads: usize,
    strategy: Option<String>,
    portable: bool,
}

#[derive(FromPyObject)]
enum GivenInteractions {
    AtMost(usize),
    Groups(Vec<Vec<u32>>),
}

/// The fields of `dtree_rs._estimators.settings.GivenSplit`.
#[derive(FromPyObject)]
struct Given {
    feature: u32,
    threshold: Option<f64>,
    left_codes: Option<Vec<u32>>,
    missing_left: Option<bool>,
    branch: Option<usize>,
}

impl Given {
    fn split(&self) -> GivenSplit {
        let cut = match (self.threshold, &self.left_codes) {
            (Some(value), _) => GivenCut::Threshold { value, missing_left: self.missing_left },
            (_, Some(left)) => {
                GivenCut::Levels { left: left.clone(), missing_left: self.missing_left == Some(true) }
            }
            _ => GivenCut::Best,
        };
        GivenSplit { feature: self.feature, cut, branch: self.branch }
    }
}

/// Everything about a tree but its rows.
pub struct Recipe {
    settings: Settings,
    scoring: Scoring,
    stopping: Option<Rules>,
}

impl Recipe {
    pub fn new(settings: Settings, criterion: &Bound<PyAny>, stopping: Option<Py<PyAny>>) -> PyResult<Self> {
        let stopping = stopping.map(|adapter| Rules::new(adapter.bind(criterion.py()))).transpose()?;
        Ok(Self { settings, scoring: Scoring::new(criterion)?, stopping })
    }

    fn params(&self) -> Params<'_> {
        let settings = &self.settings;
        let id3 = settings.id3_min_gain.map(|min_gain| Algorithm::Id3 { min_gain });
        let c45 = settings.c45_min_weight.map(|min_weight| Algorithm::C45 { min_weight });
        Params {
            objective: self.scoring.objective(),
            algorithm: id3.or(c45).unwrap_or(Algorithm::Cart),
            max_depth: settings.max_depth.unwrap_or(usize::MAX),
            min_samples_split: settings.min_samples_split,
            min_samples_leaf: settings.min_samples_leaf,
            min_weight_fraction_leaf: settings.min_weight_fraction_leaf,
            min_impurity_decrease: settings.min_impurity_decrease,
            max_features: settings.max_features.unwrap_or(usize::MAX),
            max_leaf_nodes: settings.max_leaf_nodes,
            random_cuts: settings.random_cuts,
            category_penalty: settings.category_penalty,
            penalty_shares: &settings.penalty_shares,
            monotonic: settings.monotonic.clone(),
            interactions: settings.interactions.as_ref().map(|given| match given {
                GivenInteractions::AtMost(most) => Interactions::AtMost(*most),
                GivenInteractions::Groups(groups) => Interactions::Groups(groups),
            }),
            stopping: self.stopping.as_ref().map(|rules| rules as &dyn StoppingRule),
            selector: self
                .stopping
                .as_ref()
                .filter(|rules| rules.selects)
                .map(|rules| rules as &dyn SplitSelector),
            given: settings.given.iter().map(Given::split).collect(),
            lookahead: Lookahead { n_candidates: settings.lookahead, ccp_alpha: settings.lookahead_alpha },
            seed: settings.seed,
            root: NodePlace { depth: settings.root_depth, path: settings.root_path },
            strategy: settings.strategy.as_deref().map(|name| match name {
                "count" => Strategy::Count,
                "presorted" => Strategy::Presorted,
                _ => Strategy::SortInNode,
            }),
        }
    }

    pub fn run<T: Send>(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce(&Params, &Runtime) -> dtree_core::Result<T> + Send,
    ) -> PyResult<T> {
        reporting(py, self.settings.threads, progress, |runtime| {
            if self.settings.portable {
                runtime.simd = Simd::PORTABLE;
            }
            job(&self.params(), runtime)
        })
    }
}

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Trainer {
    data: RwLock<Dataset>,
    pub targets: Py<Targets>,
    recipe: Recipe,
    #[pyo3(get)]
    incomplete: Vec<usize>,
}

impl Trainer {
    /// Runs a job on the ranked data.
    pub fn run<T: Send>(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce(&Dataset, &dtree_core::Targets, &Params, &Runtime) -> dtree_core::Result<T> + Send,
    ) -> PyResult<T> {
        let targets = &self.targets.get().0;
        self.recipe.run(py, progress, |params, runtime| {
            job(&self.data.read().expect("growth does not panic"), targets, params, runtime)
        })
    }

    /// Runs a job that may change the ranked data.
    pub fn run_alone<T: Send>(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce(&mut Dataset, &Params, &Runtime) -> dtree_core::Result<T> + Send,
    ) -> PyResult<T> {
        self.recipe.run(py, progress, |params, runtime| {
            job(&mut self.data.write().expect("growth does not panic"), params, runtime)
        })
    }
}

#[pymethods]
impl Trainer {
    #[new]
    fn new(
        x: &Bound<PyAny>,
        n_levels: Vec<Option<usize>>,
        targets: Py<Targets>,
        settings: Settings,
        criterion: &Bound<PyAny>,
        stopping: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let recipe = Recipe::new(settings, criterion, stopping)?;
        let features = Features::new(x)?;
        let matrix = features.matrix();
        let data = recipe.run(x.py(), None, |params, runtime| {
            let max_bins = recipe.settings.max_bins;
            let options = Options { n_levels, max_bins, ..params.ranking(matrix.shape().1) };
            Dataset::new(matrix, &options, runtime)
        })?;
        Ok(Self { incomplete: data.incomplete(), data: RwLock::new(data), targets, recipe })
    }

    fn grow(
        &self,
        py: Python,
        rows: Option<PyReadonlyArray1<u32>>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Tree> {
        let rows = rows.as_ref().map(copied).transpose()?;
        self.run(py, progress, |data, targets, params, runtime| {
            dtree_core::grow(data, targets, rows.as_deref(), params, runtime)
        })
        .map(Tree)
    }

    fn grow_once(&self, py: Python, progress: Option<Py<PyAny>>) -> PyResult<Tree> {
        let targets = &self.targets.get().0;
        self.run_alone(py, progress, |data, params, runtime| {
            dtree_core::grow_once(data, targets, params, runtime)
        })
        .map(Tree)
    }

    /// The bytes of the splits' nodes and of their levels, and each one's split information.
    fn list_splits<'py>(&self, py: Python<'py>, every_cut: bool) -> PyResult<ListedSplits<'py>> {
        let (mut nodes, mut levels, mut information) = (Vec::new(), Vec::new(), Vec::new());
        self.run(py, None, |data, targets, params, runtime| {
            let splits = list_splits(data, targets, params, every_cut, runtime)?;
            nodes.try_reserve_exact(splits.iter().map(|split| size_of_val(&split.node)).sum())?;
            levels.try_reserve_exact(splits.iter().map(|split| size_of_val(&split.levels[..])).sum())?;
            information.try_reserve_exact(splits.len())?;
            for split in splits {
                nodes.extend_from_slice(bytemuck::bytes_of(&split.node));
                levels.extend_from_slice(bytemuck::cast_slice(&split.levels));
                information.push(split.information);
            }
            Ok(())
        })?;
        Ok((nodes.into_pyarray(py), levels.into_pyarray(py), information.into_pyarray(py)))
    }
}

type ListedSplits<'py> = (Array<'py, u8>, Array<'py, u8>, Array<'py, f64>);
