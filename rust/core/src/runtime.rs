//! Threads and interruption.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::simd::Simd;
use crate::tuning::CELLS_PER_THREAD;
use crate::{Error, Result, memory};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Asked now and then, on the thread that made the [`Runtime`], with the number of rows that have
/// reached a leaf; an error stops the job.
pub type Poll<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

/// How one job may use the machine.
pub struct Runtime<'a> {
    /// The instructions that kernels use.
    pub simd: Simd,
    threads: usize,
    poll: Option<Poll<'a>>,
    owner: ThreadId,
    polled: Mutex<Instant>,
    stopped: AtomicBool,
    pooled: AtomicBool,
    settled: AtomicUsize,
}

impl<'a> Runtime<'a> {
    /// For a job on up to `threads` threads.
    pub fn new(threads: usize, poll: Option<Poll<'a>>) -> Self {
        Self {
            simd: Simd::best(),
            threads,
            poll,
            owner: thread::current().id(),
            polled: Mutex::new(Instant::now()),
            stopped: AtomicBool::new(false),
            pooled: AtomicBool::new(false),
            settled: AtomicUsize::new(0),
        }
    }

    /// Records that more rows have reached a leaf.
    pub(crate) fn advance(&self, rows: usize) {
        self.settled.fetch_add(rows, Relaxed);
    }

    /// Fails once the job has been interrupted, or memory has run out.
    pub fn check(&self) -> Result<()> {
        crate::reserve::check()?;
        if self.stopped.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        let Some(poll) = self.poll else { return Ok(()) };
        if thread::current().id() != self.owner {
            return Ok(());
        }
        let mut polled = self.polled.lock().expect("only the owner locks it");
        if polled.elapsed() < POLL_INTERVAL {
            return Ok(());
        }
        *polled = Instant::now();
        poll(self.settled.load(Relaxed)).inspect_err(|_| self.stopped.store(true, Relaxed))
    }

    /// Runs `job`, which touches about `cells` cells, on as many threads as pay for themselves.
    ///
    /// The pool lives only as long as the job, so a forked child inherits no dead workers.
    pub fn run<T: Send>(&self, cells: usize, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let threads = self.threads.min(cells / CELLS_PER_THREAD);
        let mut job = Some(job);
        let mut result = None;
        self.run_on(threads, &mut || result = job.take().map(|job| job()))?;
        result.unwrap_or(Err(Error::Interrupted))
    }

    fn run_on(&self, threads: usize, job: &mut (dyn FnMut() + Send)) -> Result<()> {
        if threads >= 2 && !self.pooled.load(Relaxed) && has_room_for(threads) {
            self.pooled.store(true, Relaxed);
            let builder = rayon_core::ThreadPoolBuilder::new().num_threads(threads);
            let outcome = builder.build_scoped(|worker| worker.run(), |pool| self.poll_while(pool, job));
            self.pooled.store(false, Relaxed);
            if let Ok(outcome) = outcome {
                return outcome;
            }
        }
        // Also where no thread can be started, as under a limit on processes, this one does the work.
        job();
        Ok(())
    }

    fn poll_while(&self, pool: &rayon_core::ThreadPool, job: &mut (dyn FnMut() + Send)) -> Result<()> {
        let (running, finished) = mpsc::channel::<()>();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                job();
                drop(running);
            });
            while finished.recv_timeout(POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.check()?;
            }
            Ok(())
        })
    }

    /// The threads that [`Self::map`] would use here.
    pub fn workers(&self) -> usize {
        if self.pooled.load(Relaxed) { rayon_core::current_num_threads() } else { 1 }
    }

    /// Maps `items` in order, each worker with its own scratch: in parallel inside [`Self::run`].
    pub fn map<I: Send, S: Default, T: Send>(
        &self,
        items: Vec<I>,
        work: impl Fn(&mut S, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if self.workers() == 1 {
            let mut scratch = S::default();
            return memory::try_collected(
                items.into_iter().map(|item| self.check().and_then(|()| work(&mut scratch, item))),
            );
        }
        // Workers take the items in order, so a caller who puts the largest first gets an even finish.
        let mut results = memory::collected(items.iter().map(|_| None))?;
        let queue = Mutex::new(items.into_iter().zip(&mut results));
        let next = || queue.lock().expect("no work is done under the lock").next();
        self.on_each_worker(&|| {
            let mut scratch = S::default();
            while let Some((item, result)) = next() {
                let done = self.check().and_then(|()| work(&mut scratch, item));
                *result = Some(done.inspect_err(|_| std::iter::from_fn(next).for_each(drop))?);
            }
            Ok(())
        })?;
        memory::collected(results.into_iter().map(|result| result.expect("every item was taken")))
    }

    /// Calls `work` on each item: as [`Self::map`] does if the work `is_large`, and otherwise on this thread.
    pub(crate) fn for_each_if<I: Send>(
        &self,
        is_large: bool,
        items: Vec<I>,
        work: &(dyn Fn(I) -> Result<()> + Sync),
    ) -> Result<()> {
        if is_large {
            self.map(items, |_: &mut (), item| work(item)).map(drop)
        } else {
            items.into_iter().try_for_each(work)
        }
    }

    fn on_each_worker(&self, work: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        let first_error = Mutex::new(Ok(()));
        let run = |_: &rayon_core::Scope| {
            if let Err(error) = work() {
                let mut first = first_error.lock().expect("no work is done under the lock");
                if first.is_ok() {
                    *first = Err(error);
                }
            }
        };
        rayon_core::scope(|scope| (0..self.workers()).for_each(|_| scope.spawn(run)));
        first_error.into_inner().expect("no work is done under the lock")
    }
}

/// The C library aborts the process if a new thread finds no memory for its own variables.
fn has_room_for(threads: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let has_room = probe.try_reserve_exact((64 + 4 * threads) << 20).is_ok();
    std::hint::black_box(probe);
    has_room
}

impl Default for Runtime<'_> {
    /// One thread, never interrupted.
    fn default() -> Self {
        Self::new(1, None)
    }
}
