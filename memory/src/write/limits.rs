//! The limits on each field of each kind of record.

use std::collections::BTreeMap;

use serde_json::Value;
use trilith_core::limits::{self, Limit};
use trilith_core::{Assertion, Content, Detail, Profile, Result};

use super::Origin;
use crate::redact::MASK;

/// Refuses a field that is over its limit. It runs before masking, so the refusal is quick.
pub(super) fn check_sizes(content: &Content, origin: Origin) -> Result<()> {
    let check = |limit: Limit, field: &'static str, value: &str| {
        limit.with_field_name(field).check_size(measure_input(value, limit, origin))
    };
    let check_label = |field, value: &str| check(limits::LABEL, field, value);
    let check_optional_label =
        |field, value: &Option<String>| check_label(field, value.as_deref().unwrap_or_default());
    let check_attributes = |attributes: &BTreeMap<String, Value>| {
        if attributes.is_empty() {
            return Ok(());
        }
        let json = serde_json::to_string(attributes).unwrap_or_default();
        check(limits::TEXT, "text with its attributes", &(json + &content.text))
    };

    let Content { text, key, author, detail, at: _, person: _, sources: _, fixed_id: _ } = content;
    check(limits::TEXT, "text", text)?;
    check_optional_label("key", key)?;
    check_optional_label("speaker", author)?;
    match detail {
        Detail::Message { session, role: _, person: _ } => check_label("session", session),
        Detail::Chunk { path, headings, lines: _ } => {
            check_label("path", path)?;
            check_label("heading path", &headings.concat())
        }
        Detail::Revision { path } => check_label("path", path),
        Detail::Assertion(assertion) => {
            let Assertion { subject, relation, object, subject_id, object_id, .. } = &**assertion;
            check_label("subject", subject)?;
            check_label("relation", relation)?;
            check_label("object", object)?;
            check_optional_label("subject's id", subject_id)?;
            check_optional_label("object's id", object_id)
        }
        Detail::Entity(profile) => {
            let Profile { name, id, type_name, tags, attributes, .. } = &**profile;
            check_label("name", name)?;
            check_optional_label("id", id)?;
            check_optional_label("type", type_name)?;
            tags.iter().try_for_each(|tag| check_label("tag", tag))?;
            check(limits::TEXT, "list of tags", &tags.concat())?;
            attributes.keys().try_for_each(|name| check_label("attribute name", name))?;
            check_attributes(attributes)
        }
        Detail::Entry { category, attributes, retired: _ } => {
            check_optional_label("category", category)?;
            check_attributes(attributes)
        }
        Detail::Broadcast { category: _, sender: _ } => check(limits::BROADCAST, "broadcast", text),
        Detail::File | Detail::Episode | Detail::SingleValued | Detail::Pin | Detail::Address => {
            Ok(())
        }
    }
}

/// The size that `value` had when a caller gave it, as far as that can be told.
///
/// A store lengthens values within the limit by masking them, or by adding a prefix or a suffix to
/// a key. Those values must still reach other stores.
fn measure_input(value: &str, limit: Limit, origin: Origin) -> usize {
    const MAX_KEY_AFFIX_BYTES: usize = 64;
    if origin == Origin::Local || value.len() <= limit.bytes {
        return value.len();
    }
    let added_bytes = value.matches(MASK).count() * MASK.len() + MAX_KEY_AFFIX_BYTES;
    if value.len() <= limit.bytes + added_bytes { limit.bytes } else { value.len() }
}

/// Refuses a blank field that the kind requires. It runs after recalled blocks have been removed.
pub(super) fn check_required_fields(content: &Content) -> Result<()> {
    let key = content.key.as_deref();
    match &content.detail {
        Detail::Message { session, .. } => {
            limits::check_not_blank("session", session)?;
            key.map_or(Ok(()), |key| limits::check_not_blank("id", key))
        }
        Detail::Episode => {
            limits::check_not_blank("episode", &content.text)?;
            key.map_or(Ok(()), |key| limits::check_not_blank("key", key))
        }
        Detail::Broadcast { .. } => limits::check_not_blank("broadcast", &content.text),
        Detail::Assertion(assertion) => {
            let [subject, object] = assertion.identities();
            limits::check_not_blank("subject", subject)?;
            limits::check_not_blank("relation", &assertion.relation)?;
            limits::check_not_blank("object", object)
        }
        Detail::Entity(profile) => limits::check_not_blank("name", profile.identity()),
        Detail::Entry { .. } | Detail::File | Detail::Pin | Detail::Address => {
            limits::check_not_blank("key", key.unwrap_or_default())
        }
        Detail::SingleValued => limits::check_not_blank("relation", key.unwrap_or_default()),
        Detail::Chunk { .. } | Detail::Revision { .. } => Ok(()),
    }
}
