//! A fitted tree.

use dtree_core::prune::WeakestLinks;
use dtree_core::tree::{Node, TreeArrays, Version1Tree};
use dtree_core::{Matrix, Runtime, ndarray};
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{Features, copied};
use crate::runtime::{detached, to_python};

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Runs a prediction. For a few rows, giving up the GIL would cost more than the work.
pub fn predicting<'py, T: numpy::Element + Send>(
    x: &Bound<'py, PyAny>,
    threads: usize,
    n_trees: usize,
    job: impl FnOnce(Matrix, &Runtime) -> dtree_core::Result<Vec<T>> + Send,
) -> PyResult<Array<'py, T>> {
    let features = Features::new(x)?;
    let matrix = features.matrix();
    let answers = if matrix.shape().0 * n_trees <= 256 {
        job(matrix, &Runtime::default()).map_err(to_python)?
    } else {
        detached(x.py(), threads, |runtime| job(matrix, runtime))?
    };
    Ok(answers.into_pyarray(x.py()))
}

fn from_bytes<T: bytemuck::Pod>(bytes: &[u8]) -> PyResult<Vec<T>> {
    if !bytes.len().is_multiple_of(size_of::<T>()) {
        return Err(PyValueError::new_err("an array of the tree is cut short"));
    }
    let mut items = bytemuck::try_zeroed_vec(bytes.len() / size_of::<T>())
        .map_err(|()| to_python(dtree_core::Error::OutOfMemory))?;
    bytemuck::cast_slice_mut(&mut items).copy_from_slice(bytes);
    Ok(items)
}

/// A name, a NumPy type and an offset.
type Field<'py> = (&'static str, Bound<'py, numpy::PyArrayDescr>, usize);

/// The fields of a node in memory, and its size.
#[pyfunction]
pub fn node_fields(py: Python) -> (Vec<Field>, usize) {
    fn type_of<'py, T: numpy::Element>(py: Python<'py>, _: T) -> Bound<'py, numpy::PyArrayDescr> {
        numpy::dtype::<T>(py)
    }
    let node = Node::leaf(0, 0.0, 0.0);
    macro_rules! fields {
        ($($name:ident)*) => { vec![$((stringify!($name), type_of(py, node.$name), std::mem::offset_of!(Node, $name))),*] };
    }
    let fields = fields!(
        threshold below above weight impurity gain n_samples feature first_child n_children first_level n_levels missing unlisted
    );
    (fields, size_of::<Node>())
}

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Tree(pub dtree_core::Tree);

#[pymethods]
impl Tree {
    /// From arrays that are laid out as [`Self::buffers`] are.
    #[new]
    fn new(
        nodes: &[u8],
        children: &[u8],
        levels: &[u8],
        values: &[u8],
        width: usize,
        n_features: usize,
    ) -> PyResult<Self> {
        let (nodes, children, levels, values) =
            (from_bytes(nodes)?, from_bytes(children)?, from_bytes(levels)?, from_bytes(values)?);
        dtree_core::Tree::new(TreeArrays { nodes, children, levels, values, width, n_features })
            .map(Self)
            .map_err(to_python)
    }

    /// From the four arrays that version 1 of the format has for a tree.
    #[staticmethod]
    fn from_version_1(arrays: [Bound<PyBytes>; 4], width: usize, n_features: usize) -> PyResult<Self> {
        let [nodes, children, levels, values] = arrays.each_ref().map(|array| array.as_bytes());
        Version1Tree { nodes, children, levels, values }.read(width, n_features).map(Self).map_err(to_python)
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], width: usize, n_features: usize) -> PyResult<Self> {
        dtree_core::Tree::from_bytes(bytes, width, n_features).map(Self).map_err(to_python)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = self.0.to_bytes().map_err(to_python)?;
        PyBytes::new_with(py, bytes.len(), |copy| {
            copy.copy_from_slice(&bytes);
            Ok(())
        })
    }

    /// Read-only views of the bytes of the nodes, children, levels and values.
    fn buffers<'py>(this: &Bound<'py, Self>) -> [Array<'py, u8>; 4] {
        let tree = &this.get().0;
        let (nodes, children) = (bytemuck::cast_slice(&tree.nodes), bytemuck::cast_slice(&tree.children));
        [nodes, children, bytemuck::cast_slice(&tree.levels), bytemuck::cast_slice(&tree.values)].map(
            |bytes: &[u8]| {
                // SAFETY: the array keeps `this` alive, and a frozen tree never moves or changes its arrays.
                let array =
                    unsafe { PyArray1::borrow_from_array(&ndarray::aview1(bytes), this.clone().into_any()) };
                array.readwrite().make_nonwriteable();
                array
            },
        )
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width
    }

    fn apply<'py>(&self, x: &Bound<'py, PyAny>, threads: usize) -> PyResult<Array<'py, i64>> {
        predicting(x, threads, 1, |matrix, runtime| self.0.apply(matrix, runtime))
    }

    fn predict<'py>(&self, x: &Bound<'py, PyAny>, threads: usize) -> PyResult<Array<'py, f64>> {
        predicting(x, threads, 1, |matrix, runtime| self.0.predict(matrix, runtime))
    }

    /// For each row, where its nodes start; the nodes that it passes; and its share in each.
    fn paths<'py>(
        &self,
        x: &Bound<'py, PyAny>,
    ) -> PyResult<(Array<'py, i64>, Array<'py, i64>, Array<'py, f64>)> {
        let (py, features) = (x.py(), Features::new(x)?);
        let matrix = features.matrix();
        let paths = detached(py, 1, |runtime| self.0.paths(matrix, runtime))?;
        Ok((paths.starts.into_pyarray(py), paths.nodes.into_pyarray(py), paths.shares.into_pyarray(py)))
    }

    fn depths<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(self.0.depths().map_err(to_python)?.into_pyarray(py))
    }

    fn parents<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(self.0.parents().map_err(to_python)?.into_pyarray(py))
    }

    fn importances<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, f64>> {
        Ok(self.0.importances().map_err(to_python)?.into_pyarray(py))
    }

    fn collapse(&self, py: Python, nodes: PyReadonlyArray1<usize>) -> PyResult<Self> {
        let nodes = copied(&nodes)?;
        detached(py, 1, |_| self.0.collapse(nodes)).map(Self)
    }

    fn subtree(&self, node: usize) -> PyResult<Self> {
        self.0.subtree(node).map(Self).map_err(to_python)
    }

    fn graft(&self, subtrees: Vec<(usize, PyRef<Self>)>) -> PyResult<Self> {
        self.0.graft(subtrees.iter().map(|(leaf, subtree)| (*leaf, &subtree.0))).map(Self).map_err(to_python)
    }

    /// The alphas, impurities and leaf counts of the cost-complexity sequence.
    fn weakest_links<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Array<'py, f64>, Array<'py, f64>, Array<'py, u32>)> {
        let links = detached(py, 1, |_| WeakestLinks::new(&self.0))?;
        Ok((
            links.alphas.into_pyarray(py),
            links.impurities.into_pyarray(py),
            links.n_leaves.into_pyarray(py),
        ))
    }

    /// For each node, the first subtree of that sequence in which it is a leaf or gone.
    fn last_steps<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(detached(py, 1, |_| WeakestLinks::new(&self.0))?.steps.into_pyarray(py))
    }

    /// The subtree of that sequence which is best at each alpha.
    fn steps_at<'py>(&self, py: Python<'py>, alphas: PyReadonlyArray1<f64>) -> PyResult<Array<'py, usize>> {
        let (alphas, links) = (copied(&alphas)?, detached(py, 1, |_| WeakestLinks::new(&self.0))?);
        Ok(Vec::from_iter(alphas.into_iter().map(|alpha| links.step_at(alpha))).into_pyarray(py))
    }

    fn prune_at(&self, py: Python, alpha: f64) -> PyResult<Self> {
        detached(py, 1, |_| {
            WeakestLinks::new(&self.0).and_then(|links| links.subtree(&self.0, links.step_at(alpha)))
        })
        .map(Self)
    }
}
