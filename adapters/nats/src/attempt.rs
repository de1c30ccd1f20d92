//! One sync attempt over an open connection. An error ends the attempt, and the next attempt
//! resumes from the positions and the queue in the store.
//!
//! Invariant: the backlog is read before anything is published, so a record that another host has
//! forgotten leaves the queue before it could be sent again.

use std::convert::Infallible;

use futures_util::future::{select_all, try_join_all};

use crate::connection::StreamConnection;
use crate::error::{ErrorCallback, Result};
use crate::read::StreamReader;
use crate::{delete, publish, retract};

pub(crate) async fn sync_continuously(
    connection: &StreamConnection,
    on_error: &ErrorCallback,
) -> Result<Infallible> {
    let readers = read_backlogs(connection).await?;
    let reads = readers.into_iter().map(|reader| Box::pin(reader.read_continuously()));
    tokio::select! {
        (result, ..) = select_all(reads) => result,
        result = publish::publish_continuously(connection, on_error) => result,
        result = delete::delete_continuously(connection, on_error) => result,
        result = retract::retract_continuously(connection, on_error) => result,
    }
}

pub(crate) async fn sync_once(
    connection: &StreamConnection,
    on_error: &ErrorCallback,
) -> Result<()> {
    let mut readers = read_backlogs(connection).await?;
    retract::send_retractions(connection, on_error).await?;
    publish::publish_queued_events(connection).await?;
    // A change leaves the queue only when it is read back.
    for reader in &mut readers {
        reader.read_backlog().await?;
    }
    while delete::delete_stale_batch(connection).await? > 0 {}
    Ok(())
}

/// Opens a reader for each synced pattern, and returns the readers once their backlogs are applied.
async fn read_backlogs(connection: &StreamConnection) -> Result<Vec<StreamReader<'_>>> {
    let identity = connection.get_stream_identity();
    let positions = connection.call_store(move |replica| replica.join_stream(&identity)).await?;
    let mut reads = Vec::new();
    for (pattern, position) in connection.replica.spaces().iter().zip(positions) {
        reads.push(async move {
            let mut reader = StreamReader::open_consumer(connection, pattern, position).await?;
            reader.read_backlog().await.map(|()| reader)
        });
    }
    try_join_all(reads).await
}
