//! Runs calls to the embedder and to the host's layers under a deadline.
//!
//! A thread cannot be cancelled, so a call that hangs keeps its thread. Each component therefore
//! has its own bounded pool: a hung component blocks at most `MAX_THREADS` threads, and never
//! starves another component.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use trilith_core::{Fault, lock_ignoring_poison};

const MAX_THREADS: usize = 8;
const MAX_QUEUED_CALLS: usize = 256;

type Task = Box<dyn FnOnce() + Send>;

/// A component with its thread pool. Threads start on demand, and exit when the pool is dropped.
pub(crate) struct Pooled<C: ?Sized> {
    component: Arc<C>,
    task_sender: SyncSender<Task>,
    task_receiver: Arc<Mutex<Receiver<Task>>>,
    thread_count: AtomicUsize,
    /// Each queued or running call holds a clone, so the strong count tracks the active calls.
    call_counter: Arc<()>,
}

/// A call that has been started. [`PendingCall::wait_for_result`] returns its result.
pub(super) struct PendingCall<T> {
    /// An error if the call could not be queued.
    result_receiver: Result<Receiver<Result<T, Fault>>, Fault>,
    deadline: Instant,
}

impl<C: Send + Sync + ?Sized + 'static> Pooled<C> {
    pub(crate) fn new(component: Arc<C>) -> Self {
        let (task_sender, task_receiver) = sync_channel(MAX_QUEUED_CALLS);
        Self {
            component,
            task_sender,
            task_receiver: Arc::new(Mutex::new(task_receiver)),
            thread_count: AtomicUsize::new(0),
            call_counter: Arc::default(),
        }
    }

    /// Queues `call` without blocking. A call that is still queued at `deadline` never runs.
    pub(super) fn start_call<T: Send + 'static>(
        &self,
        deadline: Instant,
        call: impl FnOnce(&C) -> Result<T, Fault> + Send + 'static,
    ) -> PendingCall<T> {
        let (result_sender, result_receiver) = sync_channel(1);
        let component = Arc::clone(&self.component);
        let call_guard = Arc::clone(&self.call_counter);
        let task = move || {
            if Instant::now() >= deadline {
                return;
            }
            let result = catch_unwind(AssertUnwindSafe(|| call(&component)))
                .unwrap_or_else(|_| Err(Fault::permanent("the call panicked")));
            drop((component, call_guard));
            // Sending fails if the caller has stopped waiting.
            let _ = result_sender.send(result);
        };
        let result_receiver = self.enqueue_task(Box::new(task)).map(|()| result_receiver);
        PendingCall { result_receiver, deadline }
    }

    fn enqueue_task(&self, task: Task) -> Result<(), Fault> {
        self.spawn_thread_if_needed()?;
        self.task_sender.try_send(task).map_err(|_| {
            Fault::transient(format!("too many calls waiting: the limit is {MAX_QUEUED_CALLS}"))
        })
    }

    fn spawn_thread_if_needed(&self) -> Result<(), Fault> {
        let active_call_count = Arc::strong_count(&self.call_counter) - 1;
        let target_count = active_call_count.min(MAX_THREADS);
        let increment = |count| (count < target_count).then_some(count + 1);
        if self.thread_count.fetch_update(SeqCst, SeqCst, increment).is_err() {
            return Ok(());
        }
        let task_receiver = Arc::clone(&self.task_receiver);
        let thread = std::thread::Builder::new().name("trilith-recall".into());
        if let Err(error) = thread.spawn(move || run_tasks(&task_receiver)) {
            self.thread_count.fetch_sub(1, SeqCst);
            return Err(error.into());
        }
        Ok(())
    }
}

/// Runs tasks until the pool is dropped.
fn run_tasks(task_receiver: &Mutex<Receiver<Task>>) {
    loop {
        // Not `while let`, which would hold the lock while the task runs.
        let Ok(task) = lock_ignoring_poison(task_receiver).recv() else { return };
        task();
    }
}

impl<C: ?Sized> Deref for Pooled<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.component
    }
}

impl<T> PendingCall<T> {
    /// Blocks until the call returns or the deadline passes.
    pub(super) fn wait_for_result(self) -> Result<T, Fault> {
        let timeout = self.deadline.saturating_duration_since(Instant::now());
        let received = self.result_receiver?.recv_timeout(timeout);
        received.map_err(|_| Fault::transient("the call missed the deadline"))?
    }
}
