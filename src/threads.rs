//! A private thread pool. Callers cut their work by its shape alone, so that the thread count
//! never changes a result.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::watch;

/// Waking a sleeping thread takes longer than a small task does, so idle ones spin this long first.
/// That nearly halves the time of one `predict`.
const SPIN: Duration = Duration::from_micros(300);
const MOST_THREADS: usize = 1024;

static CHOSEN_COUNT: AtomicUsize = AtomicUsize::new(0);
static POOL: Mutex<Option<Arc<Pool>>> = Mutex::new(None);

struct Pool {
    process: u32,
    default_count: usize,
    /// The caller works too, so there is one fewer than the thread count.
    helpers: Option<rayon::ThreadPool>,
    helper_count: usize,
    busy: AtomicUsize,
}

/// The number of threads that a call may use.
pub fn count() -> usize {
    match CHOSEN_COUNT.load(SeqCst) {
        0 => pool(0).map_or(1, |pool| pool.default_count),
        chosen => chosen,
    }
}

/// Sets the thread count; 0 restores the default.
pub fn set_count(count: usize) {
    CHOSEN_COUNT.store(count.min(MOST_THREADS), SeqCst);
}

fn default_count() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // joblib and Dask limit their workers through OMP_NUM_THREADS, whose value may be a list.
    let asked = ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"].iter().find_map(|name| {
        let count: usize = std::env::var(name).ok()?.split(',').next()?.trim().parse().ok()?;
        (count > 0).then_some(count)
    });
    asked.map_or(cores, |asked| asked.min(cores))
}

/// This process's pool, with at least `helper_count` helpers if the system grants them.
fn pool(helper_count: usize) -> Option<Arc<Pool>> {
    // A fork can copy the lock in its held state, so never wait for it without end.
    let mut slot = (0..1000).find_map(|_| POOL.try_lock().map_err(|_| std::thread::yield_now()).ok())?;
    let process = std::process::id();
    // A forked child has the parent's pool without its threads: even dropping it could block.
    std::mem::forget(slot.take_if(|pool| pool.process != process));
    if slot.as_ref().is_none_or(|pool| pool.helper_count < helper_count) {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(helper_count);
        let builder = builder.thread_name(|index| format!("facepca-{index}"));
        *slot = Some(Arc::new(Pool {
            process,
            default_count: default_count(),
            helpers: (helper_count > 0).then(|| builder.build().ok()).flatten(),
            helper_count,
            busy: AtomicUsize::new(0),
        }));
    }
    slot.clone()
}

impl Pool {
    /// Claims idle helpers only, so that a short call never queues behind another thread's long one.
    fn claim(&self, wanted: usize, allowed: usize) -> usize {
        let share = |busy: usize| wanted.min(allowed.saturating_sub(busy));
        share(self.busy.update(SeqCst, SeqCst, |busy| busy + share(busy)))
    }
}

/// Runs `run` on each task, in parallel, and returns the first error.
pub(crate) fn for_each<T: Send>(
    tasks: impl IntoIterator<Item = T, IntoIter: Send>,
    run: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    for_each_with(tasks, |(), task| run(task))
}

/// As [`for_each`], with scratch space that each thread keeps between its tasks.
pub(crate) fn for_each_with<T: Send, Scratch: Default>(
    tasks: impl IntoIterator<Item = T, IntoIter: Send>,
    run: impl Fn(&mut Scratch, T) -> Result<()> + Sync,
) -> Result<()> {
    let tasks = tasks.into_iter();
    let task_count = tasks.size_hint().1.unwrap_or(usize::MAX);
    let queue = Mutex::new((tasks, Ok(())));
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || {
        let (tasks, outcome) = &mut *lock();
        outcome.as_ref().ok().and_then(|()| tasks.next())
    };
    let work = || {
        let mut scratch = Scratch::default();
        while let Some(task) = next() {
            if let Err(error) = watch::checkpoint().and_then(|()| run(&mut scratch, task)) {
                let outcome = &mut lock().1;
                *outcome = std::mem::replace(outcome, Ok(())).and(Err(error));
            }
        }
    };
    run_on_threads(task_count, &work, work);
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).1
}

/// Runs `own` on this thread, and meanwhile `other` on an idle one, which is then free to help with `own`.
pub(crate) fn join<A, B: Send>(own: impl FnOnce() -> A, other: impl Fn() -> B + Sync) -> (A, B) {
    let early = Mutex::new(None);
    let own = run_on_threads(2, &|| *early.lock().unwrap_or_else(PoisonError::into_inner) = Some(other()), own);
    (own, early.into_inner().unwrap_or_else(PoisonError::into_inner).unwrap_or_else(other))
}

/// Runs `own` on this thread, and `help` on each idle helper, up to `most` threads in all.
fn run_on_threads<T>(most: usize, help: &(dyn Fn() + Sync), own: impl FnOnce() -> T) -> T {
    let allowed = if most > 1 { count() - 1 } else { 0 };
    let pool = (allowed > 0).then(|| pool(allowed)).flatten();
    let Some((pool, helpers)) = pool.as_ref().and_then(|pool| Some((pool, pool.helpers.as_ref()?))) else {
        return own();
    };
    let claimed = pool.claim(most - 1, allowed);
    // Each helper holds a sender; the channel closes when the last has returned or panicked.
    let (working, all_done) = std::sync::mpsc::channel::<()>();
    helpers.in_place_scope(|scope| {
        for _ in 0..claimed {
            let (job, working) = (watch::current_job(), working.clone());
            scope.spawn(move |_| {
                watch::as_part_of(job, help);
                pool.busy.fetch_sub(1, SeqCst);
                drop(working);
                stay_awake();
            });
        }
        drop(working);
        let outcome = own();
        wait_for(&all_done);
        outcome
    })
}

/// Queues a job that keeps this helper looking for work for a moment, as the next stage is near.
fn stay_awake() {
    thread_local!(static LAST_WORK: Cell<Option<Instant>> = const { Cell::new(None) });
    if LAST_WORK.replace(Some(Instant::now())).is_none() {
        rayon::spawn(|| {
            while LAST_WORK.get().is_some_and(|last| last.elapsed() < SPIN) {
                rayon::yield_now();
                std::thread::yield_now();
            }
            LAST_WORK.set(None);
        });
    }
}

fn wait_for(all_done: &std::sync::mpsc::Receiver<()>) {
    use std::sync::mpsc::{RecvTimeoutError, TryRecvError};
    let start = Instant::now();
    while start.elapsed() < SPIN && all_done.try_recv() == Err(TryRecvError::Empty) {
        std::hint::spin_loop();
    }
    while all_done.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
        // The helpers see the outcome through the job.
        let _ = watch::checkpoint();
    }
}

/// Runs a long library call that cannot be interrupted on a thread of its own. If the caller is
/// stopped it returns at once, and the thread's result is thrown away when it arrives.
pub(crate) fn abandonable<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (working, done) = std::sync::mpsc::channel::<()>();
    let thread = std::thread::Builder::new().spawn(move || {
        let _working = working;
        work()
    });
    let thread = thread.map_err(|_| crate::error::Error::OutOfMemory { bytes: 2e6 })?;
    while done.recv_timeout(Duration::from_millis(50)) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
        watch::checkpoint()?;
    }
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
