//! The masking of each field of each kind of record.
//!
//! A record's id is a hash of its fields, and other records, tombstones and hosts refer to it. So
//! if masking changes a key, a session, or any hashed field of a replicated record, the record
//! keeps its original id in `fixed_id`.

use trilith_core::{Assertion, Claim, Content, Detail, Kind, Profile, Space};

use super::Origin;
use crate::markers::{self, strip_rendered};
use crate::redact::Masker;

/// Masks the secrets in `content`, and returns how many there were.
pub(super) fn mask_content(
    masker: &Masker,
    space: &Space,
    content: &mut Content,
    origin: Origin,
) -> usize {
    // A chunk must match its file's lines, and a replicated record the other store's copy.
    if origin == Origin::Local && content.kind() != Kind::Chunk {
        strip_rendered(&mut content.text);
    }
    let mut original_id = (origin == Origin::Replicated).then(|| content.id(space));
    let mut masked_count = mask_text_fields(masker, content, origin);

    if list_identifiers(content).any(|identifier| masker.finds_credential(identifier)) {
        original_id.get_or_insert_with(|| content.id(space));
        for identifier in list_identifiers(content) {
            masked_count += masker.mask_identifier(identifier);
        }
    }
    if original_id.is_some_and(|id| id != content.id(space)) {
        content.fixed_id = original_id;
    }
    masked_count
}

fn mask_text_fields(masker: &Masker, content: &mut Content, origin: Origin) -> usize {
    let Content { text, key, author, detail, at: _, person: _, sources: _, fixed_id: _ } = content;
    let author_count = author.as_mut().map_or(0, |author| masker.mask_in_place(author));
    let detail_count = match detail {
        Detail::Message { session: _, role: _, person: _ }
        | Detail::Episode
        | Detail::File
        | Detail::Pin
        | Detail::Revision { path: _ } => masker.mask_in_place(text),
        Detail::Chunk { headings, path: _, lines: _ } => {
            masker.mask_each(headings.iter_mut().chain([text]))
        }
        Detail::Assertion(assertion) => mask_assertion(masker, assertion, text, origin),
        Detail::SingleValued => masker.mask_each(key.iter_mut().chain([text])),
        Detail::Entity(profile) => mask_entity(masker, profile, key, text),
        Detail::Entry { category, attributes, retired: _ } => {
            masker.mask_value(key.as_deref().unwrap_or_default(), text)
                + masker.mask_each(category.iter_mut())
                + masker.mask_attributes(attributes)
        }
        Detail::Broadcast { category: _, sender: _ } => {
            // Some rules need the line breaks, and some the joined line.
            let multi_line_count = masker.mask_in_place(text);
            *text = markers::collapse_line_breaks(text);
            multi_line_count + masker.mask_in_place(text)
        }
        // The text is a sink's hash of a person, and masking could give two people the same one.
        Detail::Address => 0,
    };
    author_count + detail_count
}

/// The fields that a caller chose in order to find the record again.
///
/// A file's path is not among them, since the file system holds it anyway.
fn list_identifiers(content: &mut Content) -> impl Iterator<Item = &mut String> {
    let key = content.key.as_mut();
    let identifiers = match &mut content.detail {
        Detail::Message { session, .. } => [key, Some(session)],
        Detail::Episode
        | Detail::Entry { .. }
        | Detail::Assertion(_)
        | Detail::Broadcast { .. }
        | Detail::Revision { .. } => [key, None],
        Detail::File
        | Detail::Chunk { .. }
        | Detail::SingleValued
        | Detail::Entity(_)
        | Detail::Pin
        | Detail::Address => [None, None],
    };
    identifiers.into_iter().flatten()
}

fn mask_assertion(
    masker: &Masker,
    assertion: &mut Assertion,
    sentence: &mut String,
    origin: Origin,
) -> usize {
    // A local end or retraction repeats a stored fact's names, and must keep matching them.
    if origin == Origin::Local && !matches!(assertion.claim, Claim::Holds { .. }) {
        return 0;
    }
    let has_own_sentence = *sentence != assertion.format_default_sentence();
    let stated_object = has_own_sentence.then(|| assertion.object.clone());

    let Assertion { subject, relation, object, subject_id, object_id, .. } = assertion;
    let mut masked_count = masker.mask_each([&mut *subject, &mut *relation]);
    masked_count += masker.mask_value(relation, object);
    masked_count += masker.mask_after(&format!("{subject} {relation} "), object);
    for id in subject_id.iter_mut().chain(object_id) {
        masked_count += masker.mask_identifier(id);
    }
    match stated_object {
        Some(stated_object) => {
            if stated_object != assertion.object {
                *sentence = sentence.replace(&stated_object, &assertion.object);
            }
            masked_count += masker.mask_in_place(sentence);
        }
        None if masked_count > 0 => *sentence = assertion.format_default_sentence(),
        None => {}
    }
    masked_count
}

fn mask_entity(
    masker: &Masker,
    profile: &mut Profile,
    key: &mut Option<String>,
    description: &mut String,
) -> usize {
    let mut masked_count = masker.mask_in_place(&mut profile.name);
    masked_count += profile.id.as_mut().map_or(0, |id| masker.mask_identifier(id));
    if masked_count > 0 || key.as_deref().is_some_and(|key| masker.finds_credential(key)) {
        *key = Some(trilith_graph::contents::compute_entity_key(profile));
    }
    masked_count += masker.mask_each(profile.tags.iter_mut().chain(&mut profile.type_name));
    masked_count += masker.mask_attributes(&mut profile.attributes);
    masked_count += masker.mask_in_place(description);
    if !description.trim().contains(' ') {
        masked_count += masker.mask_after(&format!("{} is ", profile.name), description);
    }
    masked_count
}
