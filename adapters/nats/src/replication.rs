//! [`Replication`]: the settings, and the loop that reconnects after a failed attempt.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use trilith::sync::Replica;
use trilith::{Memory, Name, SpacePattern};

use crate::attempt;
use crate::connection::{StreamConnection, StreamOptions};
use crate::error::{Error, ErrorCallback, Result};

const MIN_RETRY_DELAY: Duration = Duration::from_millis(100);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(5);
const DEFAULT_SPACES: [&str; 3] = ["shared", "group/*", "broadcasts"];

/// Replicates one store through a JetStream stream.
///
/// By default it syncs the spaces of the previous run. The first run syncs the shared files, the
/// graph's groups and the broadcasts.
#[must_use]
pub struct Replication {
    memory: Memory,
    client: async_nats::Client,
    stream_options: StreamOptions,
    spaces: Option<Vec<SpacePattern>>,
    conversation_agents: Vec<Name>,
    on_error: Box<ErrorCallback>,
}

impl Replication {
    /// Syncs `memory` through the servers of `client`.
    pub fn new(memory: &Memory, client: async_nats::Client) -> Self {
        let stream_options =
            StreamOptions { name: "trilith".into(), replica_count: None, max_bytes: None };
        Self {
            memory: memory.clone(),
            client,
            stream_options,
            spaces: None,
            conversation_agents: Vec::new(),
            on_error: Box::new(|error| tracing::warn!(%error, "sync failed and will be retried")),
        }
    }

    /// Sets the stream's name, which is also the prefix of its subjects. The default is `trilith`.
    pub fn stream(mut self, name: impl Into<String>) -> Self {
        self.stream_options.name = name.into();
        self
    }

    /// Sets the number of servers that store a new stream. The default is 3 in a cluster, else 1.
    pub fn replicas(mut self, replicas: usize) -> Self {
        self.stream_options.replica_count = Some(replicas);
        self
    }

    /// Sets the size limit of a new stream. By default it has none, or up to 1 GiB if the account
    /// requires one. A full stream rejects changes, which stay queued on their hosts.
    pub fn max_bytes(mut self, max_bytes: u64) -> Self {
        self.stream_options.max_bytes = Some(max_bytes);
        self
    }

    /// Syncs `spaces` instead of the default ones.
    pub fn only(mut self, spaces: impl IntoIterator<Item = SpacePattern>) -> Self {
        self.spaces = Some(spaces.into_iter().collect());
        self
    }

    /// Also syncs the conversations of `agent`, and the facts about their participants.
    pub fn conversations(mut self, agent: Name) -> Self {
        self.conversation_agents.push(agent);
        self
    }

    /// Calls `callback` with each error that will be retried. By default such errors are logged.
    pub fn on_fault(mut self, callback: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.on_error = Box::new(callback);
        self
    }

    /// Syncs until the future is dropped, and reconnects with exponential backoff after an outage.
    ///
    /// # Errors
    ///
    /// Only permanent errors: a space that cannot be synced, a store that another caller is
    /// syncing, or a store that has hashed participants with a salt other than the stream's.
    pub async fn run(self) -> Result<Infallible> {
        let replica = self.open_replica()?;
        let mut retry_delay = MIN_RETRY_DELAY;
        loop {
            let started_at = Instant::now();
            let Err(error) = self.sync_until_error(&replica).await;
            if error.is_permanent() {
                return Err(error);
            }
            (self.on_error)(&error);
            let was_stable = started_at.elapsed() > 2 * MAX_RETRY_DELAY;
            retry_delay =
                if was_stable { MIN_RETRY_DELAY } else { MAX_RETRY_DELAY.min(2 * retry_delay) };
            tokio::time::sleep(retry_delay).await;
        }
    }

    /// Applies remote events, publishes pending changes, deletes stale events, and returns.
    ///
    /// # Errors
    ///
    /// The first error of any step. No change is lost, and the next run resumes from there.
    pub async fn run_once(self) -> Result<()> {
        let connection = self.open_connection(&self.open_replica()?).await?;
        attempt::sync_once(&connection, &self.on_error).await
    }

    async fn sync_until_error(&self, replica: &Replica) -> Result<Infallible> {
        let connection = self.open_connection(replica).await?;
        attempt::sync_continuously(&connection, &self.on_error).await
    }

    async fn open_connection(&self, replica: &Replica) -> Result<StreamConnection> {
        StreamConnection::open_stream(&self.client, &self.stream_options, replica).await
    }

    fn open_replica(&self) -> trilith::Result<Replica> {
        self.stream_options.validate_name()?;
        let previous_spaces = Replica::load_synced_spaces(&self.memory)?;
        let mut spaces = match &self.spaces {
            Some(requested_spaces) => requested_spaces.clone(),
            None if previous_spaces.is_empty() => {
                DEFAULT_SPACES.into_iter().map(str::parse).collect::<Result<_, _>>()?
            }
            None => previous_spaces,
        };
        for agent in &self.conversation_agents {
            spaces.push(format!("participant/*/{agent}/*").parse()?);
            spaces.push(format!("room/*/{agent}").parse()?);
        }
        Replica::new(&self.memory, &spaces)
    }
}
