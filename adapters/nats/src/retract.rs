//! Sends the tombstones of spaces that are no longer synced, to the streams that hold their records.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use async_nats::jetstream::stream::Stream;
use futures_util::future::join_all;
use trilith::sync::{Replica, Retraction};

use crate::connection::{StreamConnection, find_message, format_identity};
use crate::error::{Error, ErrorCallback, Result};
use crate::{delete, parts, subject};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_secs(60);
const BATCH_SIZE: usize = 256;

/// Sends every queued retraction, and returns whether all were accepted. A failure is only
/// reported, since an old stream may be deleted or a space denied, and the other spaces must sync.
pub(crate) async fn send_retractions(
    connection: &StreamConnection,
    on_error: &ErrorCallback,
) -> Result<bool> {
    let mut is_complete = true;
    for identity in connection.call_store(Replica::list_retraction_streams).await? {
        match send_to_stream(connection, identity).await {
            Ok(()) => {}
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) => {
                is_complete = false;
                on_error(&error);
            }
        }
    }
    Ok(is_complete)
}

pub(crate) async fn retract_continuously(
    connection: &StreamConnection,
    on_error: &ErrorCallback,
) -> Result<Infallible> {
    loop {
        let is_complete = send_retractions(connection, on_error).await?;
        tokio::time::sleep(if is_complete { POLL_INTERVAL } else { RETRY_INTERVAL }).await;
    }
}

async fn send_to_stream(connection: &StreamConnection, identity: String) -> Result<()> {
    let name = identity.split(' ').next().unwrap_or_default();
    let stream = connection.context.get_stream(name).await;
    let stream = stream
        .map_err(|cause| Error::from_nats(format!("open the earlier stream `{name}`"), cause))?;
    // A stream that was created again has other events under the old sequence numbers.
    let has_same_events = format_identity(&stream) == identity;
    let stream_identity = identity.clone();
    let retractions =
        connection.call_store(move |replica| replica.list_retractions(&stream_identity)).await?;
    let mut failed_spaces = HashSet::new();
    let mut first_error = None;
    for batch in retractions.chunks(BATCH_SIZE) {
        let batch: Vec<_> =
            batch.iter().filter(|retraction| !failed_spaces.contains(&retraction.space)).collect();
        let sends: Vec<_> = batch
            .iter()
            .map(|retraction| send_retraction(connection, &stream, retraction, has_same_events))
            .collect();
        let mut accepted = Vec::new();
        for (retraction, result) in batch.into_iter().zip(join_all(sends).await) {
            match result {
                Ok(()) => accepted.push(retraction.clone()),
                Err(error) => {
                    failed_spaces.insert(retraction.space.clone());
                    first_error.get_or_insert(error);
                }
            }
        }
        let stream_identity = identity.clone();
        connection
            .call_store(move |replica| replica.confirm_retractions(&stream_identity, &accepted))
            .await?;
    }
    first_error.map_or(Ok(()), Err)
}

async fn send_retraction(
    connection: &StreamConnection,
    stream: &Stream,
    retraction: &Retraction,
    has_same_events: bool,
) -> Result<()> {
    let subject = subject::format_subject(&stream.cached_info().config.name, &retraction.space);
    connection
        .publish_and_wait(&subject, retraction.bytes.clone())
        .await
        .map_err(|cause| Error::from_nats(format!("publish a tombstone to {subject}"), cause))?;
    if has_same_events {
        for sequence in &retraction.stale_sequences {
            delete_if_superseded(stream, *sequence, retraction).await?;
        }
    }
    Ok(())
}

/// Reads the event before deleting it, because a server that lost events reuses their numbers.
async fn delete_if_superseded(
    stream: &Stream,
    sequence: u64,
    retraction: &Retraction,
) -> Result<()> {
    let Some(message) = find_message(stream, sequence).await? else { return Ok(()) };
    let label = parts::get_label(&message.headers);
    if retraction.supersedes(label.map_or(&message.payload[..], str::as_bytes)) {
        delete::delete_event(stream, sequence).await?;
    }
    Ok(())
}
