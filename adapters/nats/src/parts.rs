//! Splits an event that exceeds the server's `max_payload` into several messages.
//!
//! ```text
//! sequence 7   Trilith-Part: LABEL    the first half of the event
//! sequence 8   Trilith-Part: LABEL    the second half
//! sequence 9   Trilith-Parts: LABEL   "7 8 "
//! ```
//!
//! A reader fetches the parts when it reaches their list, so it keeps no state between messages
//! and can resume at any sequence number.

use std::fmt::Write as _;

use async_nats::{HeaderMap, Message};
use trilith::sync::OutgoingEvent;

use crate::connection::{StreamConnection, find_message};
use crate::error::Result;

const PART_HEADER: &str = "Trilith-Part";
const PART_LIST_HEADER: &str = "Trilith-Parts";

/// Half of `max_payload`, because the server returns a fetched part in Base64.
pub(crate) fn get_max_part_bytes(connection: &StreamConnection) -> usize {
    connection.context.client().max_payload().clamp(2, 1 << 20) / 2
}

/// Publishes the parts of `event` and then their list, and waits for each acknowledgement.
pub(crate) async fn publish_parts(
    connection: &StreamConnection,
    subject: &str,
    event: &OutgoingEvent,
) -> Result<(), async_nats::Error> {
    let publish_message = async |header: &'static str, payload: Vec<u8>| {
        let mut headers = HeaderMap::new();
        headers.insert(header, event.build_part_label());
        let context = &connection.context;
        context.publish_with_headers(subject.to_owned(), headers, payload.into()).await?.await
    };
    let mut part_list = String::new();
    for part in event.bytes.chunks(get_max_part_bytes(connection)) {
        let acknowledgement = publish_message(PART_HEADER, part.into()).await?;
        write!(part_list, "{} ", acknowledgement.sequence)?;
    }
    publish_message(PART_LIST_HEADER, part_list.into()).await?;
    Ok(())
}

/// The label of a part or of a part list. `None` for a message that is a whole event.
pub(crate) fn get_label(headers: &HeaderMap) -> Option<&str> {
    let label = headers.get(PART_HEADER).or_else(|| headers.get(PART_LIST_HEADER))?;
    Some(label.as_str())
}

/// The bytes to pass to the store for `message`: the whole event, or only the label for a part.
pub(crate) async fn read_event(connection: &StreamConnection, message: Message) -> Result<Vec<u8>> {
    let Some(label) = get_header(&message, PART_LIST_HEADER) else {
        return Ok(get_header(&message, PART_HEADER).unwrap_or_else(|| message.payload.into()));
    };
    let part_list = String::from_utf8_lossy(&message.payload);
    let mut event = Vec::new();
    for sequence in part_list.split(' ').filter_map(|number| number.parse().ok()) {
        match find_message(&connection.stream, sequence).await? {
            Some(part) if part.subject == message.subject => event.extend(part.payload),
            // The part was deleted as stale. The label makes the store delete the list too.
            _ => return Ok(label),
        }
    }
    Ok(event)
}

fn get_header(message: &Message, name: &'static str) -> Option<Vec<u8>> {
    let value = message.headers.as_ref()?.get(name)?;
    Some(value.as_str().as_bytes().to_vec())
}
