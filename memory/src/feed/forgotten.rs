//! Recognizes an item that would restore forgotten text.

use jiff::Timestamp;
use trilith_core::store::Snapshot;
use trilith_core::{Content, Kind, Pseudonym, RecordId, Result, Space};

use super::items::ImportItem;
use crate::message_fingerprint;

/// A shorter forgotten text, such as `yes`, starts or ends another one by chance.
const MIN_PART_BYTES: usize = 12;
/// Bounds the cost, since each part is hashed separately.
const MAX_PART_BYTES: usize = 8 << 10;

/// Whether the text of `item` has a tombstone, in its current form or in that of format 1.
pub(super) fn is_forgotten_item(
    snapshot: &Snapshot<'_>,
    item: &ImportItem,
    now: Timestamp,
) -> Result<bool> {
    let space = &item.space;
    let is_message = item.content.kind() == Kind::Message;
    // An earlier import may have attributed the same message to the owner.
    let owner_space = if is_message { find_owner_space(space) } else { None };
    for content in [&item.content].into_iter().chain(&item.format1_copy) {
        if has_content_tombstone(snapshot, space, content)? {
            return Ok(true);
        }
        if let Some(owner_space) = &owner_space
            && snapshot.find_record(content.id(space))?.is_none()
            && has_content_tombstone(snapshot, owner_space, content)?
        {
            return Ok(true);
        }
        if is_message
            && item.is_dated
            && message_fingerprint::is_forgotten_message(snapshot, space, content, now)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The owner's space with the same agent and profile, if `space` is a guest's.
fn find_owner_space(space: &Space) -> Option<Space> {
    match space {
        Space::Participant { agent, profile, who } if *who != Pseudonym::OWNER => {
            let (agent, profile) = (agent.clone(), profile.clone());
            Some(Space::Participant { agent, profile, who: Pseudonym::OWNER })
        }
        _ => None,
    }
}

fn has_content_tombstone(
    snapshot: &Snapshot<'_>,
    space: &Space,
    content: &Content,
) -> Result<bool> {
    content.compute_content_fingerprint(space).map_or(Ok(false), |id| snapshot.is_forgotten(id))
}

/// Whether `item` answers a forgotten message, or came only from forgotten records.
pub(super) fn has_forgotten_origin(snapshot: &Snapshot<'_>, item: &ImportItem) -> Result<bool> {
    let mut has_origin = false;
    for id in item.question_id.iter().chain(&item.content.sources) {
        if !snapshot.is_forgotten(*id)? {
            return Ok(false);
        }
        has_origin = true;
    }
    Ok(has_origin)
}

/// Whether `item` replaces the erased entry or entity `id`, and starts or ends with a forgotten text.
/// That happens when a table gets a column, or a summary gets a sentence.
pub(super) fn extends_forgotten_text(
    snapshot: &Snapshot<'_>,
    id: RecordId,
    item: &ImportItem,
) -> Result<bool> {
    if !matches!(item.content.kind(), Kind::Entry | Kind::Entity)
        || snapshot.find_erasure(id)?.is_none()
    {
        return Ok(false);
    }
    let text = &item.content.text;
    let mut candidate = Content { text: String::new(), ..item.content.clone() };
    for (offset, separator) in text.match_indices(|character: char| !character.is_alphanumeric()) {
        let end = offset + separator.len();
        for part in [&text[..offset], &text[..end], &text[end..]] {
            if !(MIN_PART_BYTES..=MAX_PART_BYTES).contains(&part.len()) {
                continue;
            }
            part.clone_into(&mut candidate.text);
            if has_content_tombstone(snapshot, &item.space, &candidate)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
