//! Recognizing input that was stored or forgotten in format 1.
//!
//! Ids and tombstones are hashes of the text after cleaning and masking, and those rules have
//! changed. The submodules keep the earlier rules, so that the same input gives the same hashes.
//!
//! Invariant: their output is only compared, and is never written without the current masking.

mod labels;
mod policy;
mod secrets;

use jiff::Timestamp;
use trilith_core::store::{ApplyOutcome, Snapshot, Tx};
use trilith_core::{Content, Kind, Result, Space};

use crate::redact::{self, MASK};
use crate::{markers, message_fingerprint};

/// Whether the store was migrated from format 1, or has received changes from another store.
pub(crate) fn may_have_hashes(snapshot: &Snapshot<'_>) -> Result<bool> {
    Ok(snapshot.connection().prepare_cached("SELECT 1 FROM format1_hashes")?.exists([])?)
}

/// Must precede changes of any version from another store, since that store may have been migrated.
pub(crate) fn mark_possible_hashes(tx: &mut Tx<'_>) -> Result<()> {
    tx.connection()
        .prepare_cached("INSERT OR IGNORE INTO format1_hashes VALUES (1)")?
        .execute([])?;
    Ok(())
}

/// The record that format 1 made of `raw_text`, if its text is not that of `current`.
///
/// `current` is the record that the current rules make of the same input.
pub(crate) fn build_copy(current: &Content, mut raw_text: String) -> Option<Content> {
    let text = match current.kind() {
        Kind::Message => {
            policy::clean_message(&mut raw_text);
            mask_text(&raw_text)
        }
        Kind::Broadcast => mask_text(&markers::collapse_line_breaks(&mask_text(&raw_text))),
        Kind::Entry => {
            policy::strip_rendered(&mut raw_text);
            let label = format!("{}: ", current.key.as_deref().unwrap_or_default());
            let masked_text = mask_text(&format!("{label}{raw_text}"));
            masked_text.strip_prefix(&label).unwrap_or(MASK).into()
        }
        Kind::Episode | Kind::Entity | Kind::Assertion => {
            policy::strip_rendered(&mut raw_text);
            mask_text(&raw_text)
        }
        _ => return None,
    };
    (text != current.text).then(|| Content { text, ..current.clone() })
}

fn mask_text(text: &str) -> String {
    redact::mask_ranges(text, secrets::find_secrets(text)).0.into_owned()
}

/// The stored form of `copy`. An import of an export can have masked its text further.
pub(crate) fn find_stored(
    snapshot: &Snapshot<'_>,
    space: &Space,
    copy: &Content,
) -> Result<Option<Content>> {
    let stored = snapshot.find_record(copy.id(space))?.map(|stored| stored.record.content);
    // Without a key, the id covers the text.
    Ok(stored.filter(|stored| copy.key.is_none() || stored.text == copy.text))
}

/// `Unchanged` if the message `copy` is stored, `Forgotten` if it was forgotten, or else `None`.
///
/// `is_dated` is true if the input had its own time.
pub(crate) fn find_message_outcome(
    snapshot: &Snapshot<'_>,
    space: &Space,
    copy: &Content,
    is_dated: bool,
    now: Timestamp,
) -> Result<Option<ApplyOutcome>> {
    // A key can be reused after an erasure, so only the id that covers the text identifies it.
    let rekeyed_copy = copy.with_content_key();
    let identifying_copy = rekeyed_copy.as_ref().unwrap_or(copy);
    if find_stored(snapshot, space, copy)?.is_some()
        || snapshot.find_record(identifying_copy.id(space))?.is_some()
    {
        return Ok(Some(ApplyOutcome::Unchanged));
    }
    let is_forgotten = snapshot.is_forgotten(identifying_copy.id(space))?
        || (is_dated && message_fingerprint::is_forgotten_message(snapshot, space, copy, now)?);
    Ok(is_forgotten.then_some(ApplyOutcome::Forgotten))
}
