//! Filters and masks the hits of the host's layers, by the same rules as stored records.

use std::ops::RangeInclusive;

use trilith_core::{Candidate, Clock, Hit};

use crate::redact::Masker;

/// Drops the candidates outside `time_range`, in microseconds, and masks the others.
pub(super) fn sanitize_candidates(
    candidates: &mut Vec<Candidate>,
    time_range: &RangeInclusive<i64>,
    clock: &Clock,
    masker: &Masker,
) {
    candidates.retain(|Candidate { hit, .. }| {
        let time = hit.at.or_else(|| hit.from.map(|from| from.start(clock.zone())));
        time.is_none_or(|time| time_range.contains(&time.timestamp().as_microsecond()))
    });
    for candidate in candidates {
        mask_hit(&mut candidate.hit, masker);
    }
}

fn mask_hit(hit: &mut Hit, masker: &Masker) {
    masker.mask_value(hit.key.as_deref().unwrap_or_default(), &mut hit.text);
    masker.mask_each(&mut hit.author);
    for identifier in [&mut hit.key, &mut hit.session, &mut hit.path].into_iter().flatten() {
        masker.mask_identifier(identifier);
    }
    if let Some(entity) = &mut hit.entity {
        let profile = &mut entity.profile;
        masker.mask_each([&mut profile.name, &mut entity.description]);
        masker.mask_each(profile.id.iter_mut().chain(&mut profile.type_name));
        masker.mask_each(profile.tags.iter_mut().chain(&mut entity.aliases));
        masker.mask_attributes(&mut profile.attributes);
    }
}
