//! Publishes the store's queued changes.
//!
//! If the stream rejects a change, for example because the user may not publish to its subject,
//! that space is skipped for the rest of the pass over the queue. The other spaces continue.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use async_nats::jetstream::context::PublishAckFuture;
use futures_util::future::join_all;
use tokio::time::sleep;
use trilith::Space;
use trilith::sync::OutgoingEvent;

use crate::connection::StreamConnection;
use crate::error::{Error, ErrorCallback, Result};
use crate::{parts, subject};

/// The queue is polled, because other processes add to it and cannot notify this one.
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_BATCH_EVENTS: u32 = 1_024;

/// One pass over the queue.
#[derive(Default)]
struct QueuePass {
    last_queue_index: i64,
    /// The spaces with a rejected change, which are skipped until the next pass.
    failed_spaces: HashSet<Space>,
}

impl QueuePass {
    /// Publishes the next batch, and returns one error for each space that newly failed.
    /// Returns `None` at the end of the queue.
    async fn publish_batch(&mut self, connection: &StreamConnection) -> Result<Option<Vec<Error>>> {
        let after = self.last_queue_index;
        let batch = connection
            .call_store(move |replica| replica.list_outgoing_events(after, MAX_BATCH_EVENTS))
            .await?;
        let Some(last_event) = batch.last() else { return Ok(None) };
        self.last_queue_index = last_event.queue_index;

        let max_part_bytes = parts::get_max_part_bytes(connection);
        let mut acknowledgements = Vec::new();
        for event in batch.into_iter().filter(|event| !self.failed_spaces.contains(&event.space)) {
            let space = event.space.clone();
            let publication = publish_event(connection, event, max_part_bytes).await;
            acknowledgements.push(async move { (space, wait_for_ack(publication).await) });
        }

        let mut errors = Vec::new();
        for (space, result) in join_all(acknowledgements).await {
            if let Err(cause) = result
                && self.failed_spaces.insert(space.clone())
            {
                errors.push(Error::from_nats(format!("accept a change to `{space}`"), cause));
            }
        }
        Ok(Some(errors))
    }
}

/// A published event's pending acknowledgement. `None` if it has been acknowledged already.
type Publication = Result<Option<PublishAckFuture>, async_nats::Error>;

async fn publish_event(
    connection: &StreamConnection,
    event: OutgoingEvent,
    max_part_bytes: usize,
) -> Publication {
    let subject = subject::format_subject(&connection.stream_name, &event.space);
    if event.bytes.len() > max_part_bytes {
        parts::publish_parts(connection, &subject, &event).await?;
        return Ok(None);
    }
    Ok(Some(connection.context.publish(subject, event.bytes.into()).await?))
}

async fn wait_for_ack(publication: Publication) -> Result<(), async_nats::Error> {
    if let Some(acknowledgement) = publication? {
        acknowledgement.await?;
    }
    Ok(())
}

/// Makes one pass over the queue, and returns its first error.
pub(crate) async fn publish_queued_events(connection: &StreamConnection) -> Result<()> {
    let mut pass = QueuePass::default();
    let mut first_error = None;
    while let Some(errors) = pass.publish_batch(connection).await? {
        first_error = first_error.or(errors.into_iter().next());
    }
    first_error.map_or(Ok(()), Err)
}

/// Follows the end of the queue. After a rejection, starts a new pass with exponential backoff.
pub(crate) async fn publish_continuously(
    connection: &StreamConnection,
    on_error: &ErrorCallback,
) -> Result<Infallible> {
    let mut pass = QueuePass::default();
    let mut retry_delay = MIN_RETRY_DELAY;
    let mut retry_at = None;
    loop {
        if let Some(errors) = pass.publish_batch(connection).await? {
            errors.iter().for_each(on_error);
            continue;
        }
        if pass.failed_spaces.is_empty() {
            retry_delay = MIN_RETRY_DELAY;
        } else if *retry_at.get_or_insert(Instant::now() + retry_delay) <= Instant::now() {
            pass = QueuePass::default();
            retry_delay = MAX_RETRY_DELAY.min(2 * retry_delay);
            retry_at = None;
            continue;
        }
        sleep(POLL_INTERVAL).await;
    }
}
