//! Deletes stale events, whose text has been replaced or erased. The server overwrites their bytes.

use std::convert::Infallible;
use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::stream::{DeleteMessageErrorKind, Stream};
use futures_util::future::join_all;
use tokio::time::sleep;

use crate::connection::{StreamConnection, find_message};
use crate::error::{Error, ErrorCallback, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_BATCH_EVENTS: u32 = 32;

pub(crate) async fn delete_continuously(
    connection: &StreamConnection,
    on_error: &ErrorCallback,
) -> Result<Infallible> {
    let mut retry_delay = MIN_RETRY_DELAY;
    loop {
        match delete_stale_batch(connection).await {
            Ok(0) => sleep(POLL_INTERVAL).await,
            Ok(_) => retry_delay = MIN_RETRY_DELAY,
            Err(error) => {
                on_error(&error);
                sleep(retry_delay).await;
                retry_delay = MAX_RETRY_DELAY.min(2 * retry_delay);
            }
        }
    }
}

/// Deletes up to [`MAX_BATCH_EVENTS`] stale events, and returns their number.
pub(crate) async fn delete_stale_batch(connection: &StreamConnection) -> Result<usize> {
    let stale_events =
        connection.call_store(|replica| replica.list_stale_events(MAX_BATCH_EVENTS)).await?;
    let deletions: Vec<_> =
        stale_events.iter().map(|event| delete_event(&connection.stream, event.sequence)).collect();

    let mut deleted_events = Vec::new();
    let mut first_error = None;
    for (event, result) in stale_events.iter().zip(join_all(deletions).await) {
        match result {
            Ok(()) => deleted_events.push(*event),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if !deleted_events.is_empty() {
        connection
            .call_store(move |replica| replica.record_deleted_events(&deleted_events))
            .await?;
    }
    first_error.map_or(Ok(stale_events.len()), Err)
}

/// Succeeds if the event is already deleted, which is common because every host deletes it.
pub(crate) async fn delete_event(stream: &Stream, sequence: u64) -> Result<()> {
    let Err(error) = stream.delete_message(sequence).await else { return Ok(()) };
    let is_not_found = matches!(error.kind(), DeleteMessageErrorKind::JetStream(cause)
        if cause.error_code() == ErrorCode::SEQUENCE_NOT_FOUND);
    // Servers report a missing message with several error codes on deletion, but with one on a read.
    if is_not_found || matches!(find_message(stream, sequence).await, Ok(None)) {
        return Ok(());
    }
    Err(Error::from_nats(format!("delete event {sequence}"), error))
}
