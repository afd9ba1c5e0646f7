//! Progress and interruption of one call, across the threads that work on it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// Short enough for Ctrl-C to feel immediate, long enough that taking Python's lock costs nothing.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Hears the stage and its finished fraction; returns whether to go on.
type Listener = Box<dyn FnMut(&'static str, f64) -> bool>;

#[derive(Default)]
pub(crate) struct Job {
    stopped: AtomicBool,
    work_done: AtomicU64,
}

/// Lives on the calling thread alone, since Python delivers signals nowhere else.
struct Reporter {
    listener: Listener,
    stage: &'static str,
    fraction: f64,
    total_work: f64,
    last_poll: Instant,
}

thread_local! {
    static JOB: RefCell<Option<Arc<Job>>> = const { RefCell::new(None) };
    static REPORTER: RefCell<Option<Reporter>> = const { RefCell::new(None) };
}

/// Runs `work`, calling `listener` on this thread about ten times a second.
pub fn watched<T>(listener: Listener, work: impl FnOnce() -> T) -> T {
    let outer = REPORTER.replace(Some(Reporter {
        listener,
        stage: "Working",
        fraction: 0.0,
        total_work: f64::INFINITY,
        last_poll: Instant::now(),
    }));
    let result = as_part_of(Some(Arc::default()), work);
    REPORTER.set(outer);
    result
}

pub(crate) fn current_job() -> Option<Arc<Job>> {
    JOB.with_borrow(Clone::clone)
}

pub(crate) fn as_part_of<T>(job: Option<Arc<Job>>, work: impl FnOnce() -> T) -> T {
    let outer = JOB.replace(job);
    let result = work();
    JOB.set(outer);
    result
}

/// Starts a stage that is over when [`advance`] has counted `total_work`.
pub(crate) fn stage(name: &'static str, total_work: f64) {
    begin(name, 0.0, total_work.max(1.0));
}

/// Reports a stage whose work cannot be counted in advance.
pub(crate) fn stage_at(name: &'static str, fraction: f64) {
    begin(name, fraction, f64::INFINITY);
}

fn begin(name: &'static str, fraction: f64, total_work: f64) {
    REPORTER.with_borrow_mut(|reporter| {
        if let (Some(reporter), Some(job)) = (reporter, current_job()) {
            job.work_done.store(0, Relaxed);
            (reporter.stage, reporter.fraction, reporter.total_work) = (name, fraction, total_work);
        }
    });
}

/// Counts finished work, and fails if the call is to stop.
pub(crate) fn advance(work: usize) -> Result<()> {
    let Some(job) = current_job() else {
        return Ok(());
    };
    let done = job.work_done.fetch_add(work as u64, Relaxed);
    // Taken out while it runs, because the listener may call into this library again.
    if let Some(mut reporter) = REPORTER.take() {
        if reporter.last_poll.elapsed() >= POLL_INTERVAL && !job.stopped.load(Relaxed) {
            let fraction = (reporter.fraction + done as f64 / reporter.total_work).min(1.0);
            job.stopped.store(!(reporter.listener)(reporter.stage, fraction), Relaxed);
            reporter.last_poll = Instant::now();
        }
        REPORTER.set(Some(reporter));
    }
    if job.stopped.load(Relaxed) { Err(Error::Stopped) } else { Ok(()) }
}

pub(crate) fn checkpoint() -> Result<()> {
    advance(0)
}
