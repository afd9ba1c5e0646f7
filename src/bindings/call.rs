//! Runs the core without the GIL, while signals and progress callbacks still reach the caller.

use std::cell::Cell;

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::memory::ensure_headroom;
use crate::watch;

pyo3::create_exception!(facepca_rs._core, InputError, PyValueError, "The data cannot give what was asked of it.");

thread_local! {
    /// Why this thread's call was stopped: Ctrl-C, or an exception in the caller's own code.
    static REASON: Cell<Option<PyErr>> = const { Cell::new(None) };
    /// A thread's first call may start the pool and make faer's buffers.
    static HAS_CALLED: Cell<bool> = const { Cell::new(false) };
}

pub fn stop_because(reason: PyErr) -> Error {
    REASON.set(Some(reason));
    Error::Stopped
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Invalid(_) | Error::NoVariance => InputError::new_err(message),
            Error::NotFinite => PyValueError::new_err(message),
            Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
            Error::NoConvergence => PyRuntimeError::new_err(message),
            Error::Stopped => REASON.take().unwrap_or_else(|| PyRuntimeError::new_err(message)),
        }
    }
}

fn poll(stage: &'static str, fraction: f64) -> bool {
    let report = |py: Python| {
        py.check_signals()?;
        py.import("facepca_rs._base.progress")?.call_method1("report", (stage, fraction)).map(drop)
    };
    Python::try_attach(report).is_some_and(|outcome| outcome.map_err(stop_because).is_ok())
}

pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    if !HAS_CALLED.get() {
        ensure_headroom()?;
        HAS_CALLED.set(true);
    }
    let outcome = py.detach(|| watch::watched(Box::new(poll), work));
    // The work may have finished just as it was told to stop; the reason must not be lost.
    REASON.take().map_or_else(|| Ok(outcome?), Err)
}
