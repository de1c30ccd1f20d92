//! Reads the events of one space pattern in stream order, and applies them in batches.
//!
//! The store commits the position with the events, so the consumer is ephemeral and sends no
//! acknowledgements. A gap in its delivery numbers is an error, after which reading resumes from
//! the committed position.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use futures_util::{FutureExt, StreamExt};
use tokio::time::timeout;
use trilith::SpacePattern;
use trilith::sync::{IncomingEvent, Position};

use crate::connection::StreamConnection;
use crate::error::{Error, Result};
use crate::{parts, subject};

const MAX_BATCH_EVENTS: usize = 8_192;
const MAX_BATCH_BYTES: usize = 32 << 20;
/// After this long without a message, the reader asks the server whether any was lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// How often an idle reader updates the time of last contact that `status` shows.
const STATUS_INTERVAL: Duration = Duration::from_secs(10);
const MESSAGES_LOST: &str = "some events did not arrive";

pub(crate) struct StreamReader<'a> {
    connection: &'a StreamConnection,
    pattern: &'a SpacePattern,
    consumer: PullConsumer,
    messages: pull::Stream,
    /// The store's position when the reader was opened. That event is read again, to verify that
    /// the stream has not reused its sequence number.
    start_position: Position,
    committed_sequence: u64,
    delivered_count: u64,
    pending_count: u64,
    last_commit_at: Option<Instant>,
}

impl<'a> StreamReader<'a> {
    pub(crate) async fn open_consumer(
        connection: &'a StreamConnection,
        pattern: &'a SpacePattern,
        start_position: Position,
    ) -> Result<Self> {
        if connection.stream.cached_info().state.last_sequence < start_position.sequence {
            return Err(restart_after_truncation(connection).await);
        }
        let config = pull::Config {
            name: Some(connection.context.client().new_inbox().replace('.', "-")),
            filter_subject: subject::format_subject(&connection.stream_name, pattern),
            deliver_policy: DeliverPolicy::ByStartSequence {
                start_sequence: start_position.sequence.max(1),
            },
            ack_policy: AckPolicy::None,
            inactive_threshold: Duration::from_secs(60),
            num_replicas: 1,
            memory_storage: true,
            ..pull::Config::default()
        };
        let consumer: PullConsumer = connection
            .stream
            .create_consumer(config)
            .await
            .map_err(|cause| build_delivery_error(pattern, cause))?;
        let messages = consumer
            .stream()
            .max_messages_per_batch(2 * MAX_BATCH_EVENTS)
            .max_bytes_per_batch(MAX_BATCH_BYTES)
            .expires(Duration::from_secs(10))
            .messages()
            .await
            .map_err(|cause| build_delivery_error(pattern, cause))?;
        Ok(Self {
            connection,
            pattern,
            consumer,
            messages,
            start_position,
            committed_sequence: start_position.sequence,
            delivered_count: 0,
            pending_count: 0,
            last_commit_at: None,
        })
    }

    /// Applies every event that the stream holds at the time of the call.
    pub(crate) async fn read_backlog(&mut self) -> Result<()> {
        let (sent_count, pending_count) = self.fetch_consumer_counts().await?;
        // A pending event can be deleted before its delivery, so an idle server also ends the loop.
        while self.delivered_count < sent_count + pending_count && self.read_batch().await? {}
        self.commit_events(Vec::new()).await
    }

    pub(crate) async fn read_continuously(mut self) -> Result<Infallible> {
        loop {
            let is_idle = !self.read_batch().await?;
            if is_idle && self.last_commit_at.is_none_or(|time| time.elapsed() > STATUS_INTERVAL) {
                self.commit_events(Vec::new()).await?;
            }
        }
    }

    /// Applies the messages that have arrived. Returns `false` if the server had none to send.
    async fn read_batch(&mut self) -> Result<bool> {
        let Some(mut message) = self.wait_for_message().await? else { return Ok(false) };
        let mut events = Vec::new();
        let mut byte_count = 0;
        loop {
            if let Some(event) = self.decode_message(message).await? {
                byte_count += event.bytes.len();
                events.push(event);
            }
            if events.len() >= MAX_BATCH_EVENTS || byte_count >= MAX_BATCH_BYTES {
                break;
            }
            // Tokio's cooperative budget would otherwise end every batch after 128 messages.
            match tokio::task::unconstrained(self.receive_message()).now_or_never() {
                Some(next_message) => message = next_message?,
                None => break,
            }
        }
        self.commit_events(events).await?;
        Ok(true)
    }

    /// Returns `None` after [`IDLE_TIMEOUT`] if every message that the server sent has arrived.
    async fn wait_for_message(&mut self) -> Result<Option<Message>> {
        if let Ok(message) = timeout(IDLE_TIMEOUT, self.receive_message()).await {
            return message.map(Some);
        }
        let (sent_count, pending_count) = self.fetch_consumer_counts().await?;
        self.pending_count = pending_count;
        if sent_count == self.delivered_count {
            return Ok(None);
        }
        match timeout(IDLE_TIMEOUT, self.receive_message()).await {
            Ok(message) => message.map(Some),
            Err(_) => Err(build_delivery_error(self.pattern, MESSAGES_LOST)),
        }
    }

    async fn receive_message(&mut self) -> Result<Message> {
        match self.messages.next().await {
            Some(message) => message.map_err(|cause| build_delivery_error(self.pattern, cause)),
            None => Err(build_delivery_error(self.pattern, "the connection is closed")),
        }
    }

    /// The numbers of messages that the server has sent to this consumer, and has yet to send.
    async fn fetch_consumer_counts(&mut self) -> Result<(u64, u64)> {
        let info = self
            .consumer
            .info()
            .await
            .map_err(|cause| build_delivery_error(self.pattern, cause))?;
        Ok((info.delivered.consumer_sequence, info.num_pending))
    }

    /// Returns `None` for the message at `start_position`, which has been applied already.
    async fn decode_message(&mut self, message: Message) -> Result<Option<IncomingEvent>> {
        let info = message.info().map_err(|cause| build_delivery_error(self.pattern, cause))?;
        if info.consumer_sequence != self.delivered_count + 1 {
            return Err(build_delivery_error(self.pattern, MESSAGES_LOST));
        }
        self.delivered_count = info.consumer_sequence;
        self.pending_count = info.pending;

        let position =
            Position { sequence: info.stream_sequence, fingerprint: parse_publish_time(&message) };
        if position == self.start_position {
            return Ok(None);
        }
        if position.sequence <= self.start_position.sequence {
            return Err(restart_after_truncation(self.connection).await);
        }
        let space = subject::parse_space(&self.connection.stream_name, &message.subject);
        let bytes = parts::read_event(self.connection, message.message).await?;
        Ok(Some(IncomingEvent { position, space, bytes }))
    }

    async fn commit_events(&mut self, events: Vec<IncomingEvent>) -> Result<()> {
        let pattern = self.pattern.clone();
        let pending_count = self.pending_count;
        let after = self.committed_sequence;
        self.committed_sequence = events.last().map_or(after, |event| event.position.sequence);
        self.last_commit_at = Some(Instant::now());
        self.connection
            .call_store(move |replica| {
                replica.receive_events(&pattern, after, &events, pending_count)
            })
            .await
    }
}

/// The time at which the stream stored `message`, in nanoseconds. The type of `Info::published`
/// depends on the client's features, so this parses the reply subject, in its short or long form.
fn parse_publish_time(message: &async_nats::Message) -> i64 {
    let fields: Vec<_> = message.reply.iter().flat_map(|reply| reply.split('.')).collect();
    let index = if fields.len() == 9 { 7 } else { 9 };
    fields.get(index).and_then(|nanoseconds| nanoseconds.parse().ok()).unwrap_or_default()
}

/// Resets the store's positions, and returns the error that ends this attempt.
///
/// After a power failure, a server can lose its last events and reuse their sequence numbers.
async fn restart_after_truncation(connection: &StreamConnection) -> Error {
    let identity = connection.get_stream_identity();
    match connection.call_store(move |replica| replica.restart_stream(&identity)).await {
        Ok(()) => Error::from_nats(
            "keep the end of the stream",
            "the stream will be read from its start, and the missing events published again",
        ),
        Err(error) => error,
    }
}

fn build_delivery_error(pattern: &SpacePattern, cause: impl Into<async_nats::Error>) -> Error {
    Error::from_nats(format!("deliver `{pattern}`"), cause)
}
