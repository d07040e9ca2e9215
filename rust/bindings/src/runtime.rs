//! Runs core jobs without the GIL, and translates their errors.

use dtree_core::{Error, ReserveAllocator, Runtime};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(dtree_rs._core, InfiniteError, PyValueError, "The column `feature` holds infinity.");

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::Infinite(feature) => Python::attach(|py| {
            let error = InfiniteError::new_err(format!("X contains infinity in column {feature}"));
            error.value(py).setattr("feature", feature).err().unwrap_or(error)
        }),
        Error::OutOfMemory => {
            // The job's buffers are free again, so later calls need not fail too.
            drop(ReserveAllocator::replenish());
            PyMemoryError::new_err(error.to_string())
        }
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Callback(cause) => {
            cause.downcast().map_or_else(|other| PyRuntimeError::new_err(other.to_string()), |error| *error)
        }
    }
}

/// Calls into Python from inside a job. An exception travels through the core unchanged.
pub fn callback<T>(call: impl for<'py> FnOnce(Python<'py>) -> PyResult<T>) -> dtree_core::Result<T> {
    // A daemon thread can still be at work when the interpreter shuts down.
    Python::try_attach(call).ok_or(Error::Interrupted)?.map_err(|error| Error::Callback(Box::new(error)))
}

/// Runs a job that other Python threads can run beside, and that Ctrl-C stops.
pub fn detached<T: Send>(
    py: Python,
    threads: usize,
    job: impl for<'a> FnOnce(&mut Runtime<'a>) -> dtree_core::Result<T> + Send,
) -> PyResult<T> {
    reporting(py, threads, None, job)
}

/// [`detached`], calling `progress` now and then with the number of rows that have reached a leaf.
pub fn reporting<T: Send>(
    py: Python,
    threads: usize,
    progress: Option<Py<PyAny>>,
    job: impl for<'a> FnOnce(&mut Runtime<'a>) -> dtree_core::Result<T> + Send,
) -> PyResult<T> {
    let poll = |rows: usize| {
        callback(|py| {
            progress.iter().try_for_each(|progress| progress.call1(py, (rows,)).map(drop))?;
            py.check_signals()
        })
    };
    ReserveAllocator::replenish().map_err(to_python)?;
    py.detach(|| job(&mut Runtime::new(threads, Some(&poll)))).map_err(to_python)
}

/// The cores that this process may use, given its affinity and any container's quota.
#[pyfunction]
pub fn usable_cores() -> usize {
    std::thread::available_parallelism().map_or(1, Into::into)
}
