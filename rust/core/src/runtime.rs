//! Threads and interruption.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::simd::Simd;
use crate::tuning::CELLS_PER_THREAD;
use crate::{Error, Result, memory};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Asked now and then, on the thread that made the [`Runtime`], with the number of rows that have
/// reached a leaf; an error stops the job.
pub type Poll<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

/// How one job may use the machine.
pub struct Runtime<'a> {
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
        if threads < 2 || self.pooled.load(Relaxed) || !has_room_for(threads) {
            return job();
        }
        self.pooled.store(true, Relaxed);
        let mut job = Some(job);
        let outcome = rayon::ThreadPoolBuilder::new().num_threads(threads).build_scoped(
            |worker| worker.run(),
            |pool| {
                let ((sender, receiver), job) = (mpsc::channel(), job.take().expect("the job runs once"));
                pool.in_place_scope(|scope| {
                    scope.spawn(move |_| drop(sender.send(job())));
                    loop {
                        match receiver.recv_timeout(POLL_INTERVAL) {
                            Ok(result) => return result,
                            Err(mpsc::RecvTimeoutError::Timeout) => self.check()?,
                            Err(_) => return Err(Error::Interrupted),
                        }
                    }
                })
            },
        );
        self.pooled.store(false, Relaxed);
        // Where no thread can be started, as under a limit on processes, this one does the work.
        outcome.unwrap_or_else(|_| job.take().expect("the job has not run")())
    }

    /// The threads that [`Self::map`] would use here.
    pub fn workers(&self) -> usize {
        if self.pooled.load(Relaxed) { rayon::current_num_threads() } else { 1 }
    }

    /// Maps `items` in order, each worker with its own scratch: in parallel inside [`Self::run`].
    pub fn map<I: Send, S: Default, T: Send>(
        &self,
        items: Vec<I>,
        work: impl Fn(&mut S, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_if(true, items, work)
    }

    /// [`Self::map`], but on this thread alone unless the work is `large`.
    pub fn map_if<I: Send, S: Default, T: Send>(
        &self,
        large: bool,
        items: Vec<I>,
        work: impl Fn(&mut S, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |scratch: &mut S, item| {
            if large {
                self.check()?;
            }
            work(scratch, item)
        };
        if !large || self.workers() == 1 {
            let mut scratch = S::default();
            return memory::try_collected(items.into_iter().map(|item| checked(&mut scratch, item)));
        }
        // Workers take the items in order, so a caller who puts the largest first gets an even finish.
        let mut results = memory::collected(items.iter().map(|_| None))?;
        let queue = Mutex::new(items.into_iter().zip(&mut results));
        let next = || queue.lock().expect("no work is done under the lock").next();
        (0..self.workers()).into_par_iter().with_max_len(1).try_for_each(|_| {
            let mut scratch = S::default();
            std::iter::from_fn(next).try_for_each(|(item, result)| {
                let done =
                    checked(&mut scratch, item).inspect_err(|_| std::iter::from_fn(next).for_each(drop));
                done.map(|done| *result = Some(done))
            })
        })?;
        memory::collected(results.into_iter().map(|result| result.expect("every item was taken")))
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
