//! Makes masking idempotent.
//!
//! Replacing one secret changes the context of the words around it, so the rules can find another in
//! the result. The write path masks stored text again, and must then find nothing.

use std::ops::Range;

use super::MASK;

/// Real text is stable after one pass. The limit keeps the cost linear for any other.
const MAX_EXTRA_PASSES: usize = 6;

/// The ranges that `find_secrets` returns for `text`, and then for each masked version of it.
pub(super) fn find_until_stable(
    text: &str,
    find_secrets: impl Fn(&str) -> Vec<Range<usize>>,
) -> Vec<Range<usize>> {
    let mut secrets = merge_overlapping(find_secrets(text));
    if secrets.is_empty() {
        return secrets;
    }
    for _ in 0..MAX_EXTRA_PASSES {
        let (masked_text, _) = super::mask_ranges(text, secrets.clone());
        let further_secrets = find_secrets(&masked_text);
        if further_secrets.is_empty() {
            break;
        }
        let replacements = locate_replacements(text, &secrets);
        let to_original = |index: usize, is_end: bool| {
            let count = replacements.partition_point(|replacement| replacement.start < index);
            let Some(previous) = count.checked_sub(1) else { return index };
            match index.checked_sub(replacements[previous].end) {
                Some(distance) => secrets[previous].end + distance,
                None if is_end => secrets[previous].end,
                None => secrets[previous].start,
            }
        };
        let mapped = further_secrets
            .iter()
            .map(|secret| to_original(secret.start, false)..to_original(secret.end, true));
        secrets = merge_overlapping(mapped.chain(secrets.iter().cloned()).collect());
    }
    secrets
}

fn merge_overlapping(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, previous| {
        let overlaps = next.start < previous.end;
        if overlaps {
            previous.end = previous.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// For each of `secrets`, the range in the masked text of its mask and the line breaks that it keeps.
fn locate_replacements(text: &str, secrets: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut original_end, mut masked_end) = (0, 0);
    let locate = |secret: &Range<usize>| {
        let start = masked_end + secret.start - original_end;
        masked_end = start + MASK.len() + text[secret.clone()].matches('\n').count();
        original_end = secret.end;
        start..masked_end
    };
    secrets.iter().map(locate).collect()
}
