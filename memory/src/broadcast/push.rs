//! Pushes broadcasts to the subscribed sessions of this process.
//!
//! One thread serves all subscribers, with one transaction for each round. A broadcast from this
//! process wakes the thread, and it polls for broadcasts from other processes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use trilith_core::{Error, Pseudonym, Result, Scope, Space, lock_ignoring_poison};

use super::{Broadcast, Broadcaster, inbox};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

struct Subscriber {
    listener: Pseudonym,
    on_broadcast: Box<dyn Fn(Broadcast) + Send + Sync>,
}

/// The subscribers of this process, and the channel that wakes their thread.
#[derive(Default)]
pub(crate) struct Subscribers(Mutex<SubscriberState>);

#[derive(Default)]
struct SubscriberState {
    subscribers: Vec<Arc<Subscriber>>,
    /// The push thread runs for as long as this is set.
    wake_sender: Option<SyncSender<()>>,
}

impl Subscribers {
    pub(crate) fn wake_all(&self) {
        if let Some(wake_sender) = &lock_ignoring_poison(&self.0).wake_sender {
            // If the channel is full, a wake-up is already pending.
            let _ = wake_sender.try_send(());
        }
    }
}

/// Keeps broadcasts coming until it is dropped. See [`Handle::subscribe`](crate::Handle::subscribe).
#[must_use = "dropping it ends the subscription"]
pub struct Subscription {
    broadcaster: Arc<Broadcaster>,
    /// `None` for a session that may not read broadcasts.
    subscriber: Option<Arc<Subscriber>>,
    /// Keeps the store's background work running.
    _owner: Arc<dyn Send + Sync>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let Some(subscriber) = &self.subscriber else { return };
        let mut state = lock_ignoring_poison(&self.broadcaster.subscribers.0);
        state.subscribers.retain(|other| !Arc::ptr_eq(other, subscriber));
        if state.subscribers.is_empty() {
            state.wake_sender = None;
        }
    }
}

impl Broadcaster {
    /// Subscribes the session of `scope`, and starts the push thread if it is not running.
    pub(crate) fn add_subscriber(
        self: &Arc<Self>,
        scope: &Scope,
        owner: Arc<dyn Send + Sync>,
        on_broadcast: impl Fn(Broadcast) + Send + Sync + 'static,
    ) -> Result<Subscription> {
        let subscriber = inbox::get_listener(scope).map(|listener| {
            Arc::new(Subscriber { listener, on_broadcast: Box::new(on_broadcast) })
        });
        if let Some(subscriber) = &subscriber {
            let mut state = lock_ignoring_poison(&self.subscribers.0);
            if state.wake_sender.is_none() {
                state.wake_sender = Some(self.spawn_push_thread()?);
            }
            state.subscribers.push(Arc::clone(subscriber));
        }
        self.subscribers.wake_all();
        Ok(Subscription { broadcaster: Arc::clone(self), subscriber, _owner: owner })
    }

    fn spawn_push_thread(self: &Arc<Self>) -> Result<SyncSender<()>> {
        let (wake_sender, wake_receiver) = sync_channel(1);
        let broadcaster = Arc::downgrade(self);
        std::thread::Builder::new()
            .name("trilith-broadcast".into())
            .spawn(move || run_push_loop(&broadcaster, &wake_receiver))
            .map_err(Error::io(self.store.path()))?;
        Ok(wake_sender)
    }

    /// Pushes new broadcasts, unless they still end at `pushed_end`. Returns their end ordinal.
    fn push_new_broadcasts(&self, pushed_end: Option<u32>) -> Result<Option<u32>> {
        let end_ordinal = self.store.read(|snapshot| {
            let space = snapshot.find_space_id(&Space::Broadcasts)?;
            space.map(|space| snapshot.load_next_ordinal(space)).transpose()
        })?;
        if end_ordinal == pushed_end {
            return Ok(end_ordinal);
        }
        let subscribers = lock_ignoring_poison(&self.subscribers.0).subscribers.clone();
        let listeners: Vec<_> = subscribers.iter().map(|subscriber| subscriber.listener).collect();
        for (subscriber, unseen) in subscribers.iter().zip(self.claim_broadcasts(&listeners)?) {
            // A panic in one subscriber must not stop delivery to the others.
            let deliver = || unseen.into_iter().for_each(&subscriber.on_broadcast);
            let _ = catch_unwind(AssertUnwindSafe(deliver));
        }
        Ok(end_ordinal)
    }
}

fn run_push_loop(broadcaster: &Weak<Broadcaster>, wake_receiver: &Receiver<()>) {
    let mut pushed_end = None;
    loop {
        match wake_receiver.recv_timeout(POLL_INTERVAL) {
            // A new subscriber may have a backlog, although there is no new broadcast.
            Ok(()) => pushed_end = None,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let Some(broadcaster) = broadcaster.upgrade() else { return };
        match broadcaster.push_new_broadcasts(pushed_end) {
            Ok(end_ordinal) => pushed_end = end_ordinal,
            Err(error) => tracing::warn!(%error, "broadcasts could not be pushed"),
        }
    }
}
