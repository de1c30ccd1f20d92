//! A cache of the short texts in which the rules found nothing.
//!
//! Every field of a record is masked, and speakers, sessions and relations repeat from one record to
//! the next. The cache holds only hashes, so it keeps no erased text.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

const MAX_TEXT_BYTES: usize = 64;
const SLOT_COUNT: usize = 1_024;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

thread_local! {
    /// Direct-mapped: a hash overwrites the previous one in its slot.
    static CLEAN_HASHES: [Cell<u64>; SLOT_COUNT] = const { [const { Cell::new(0) }; SLOT_COUNT] };
}

/// The result of `find_secrets` for `text`, which is not called again for a text that had none.
pub(super) fn skip_if_known_clean(
    text: &str,
    find_secrets: impl FnOnce() -> Vec<Range<usize>>,
) -> Vec<Range<usize>> {
    if text.len() > MAX_TEXT_BYTES {
        return find_secrets();
    }
    let hash = HASHER.hash_one(text);
    CLEAN_HASHES.with(|clean_hashes| {
        let slot = &clean_hashes[hash as usize % SLOT_COUNT];
        if slot.get() == hash {
            return Vec::new();
        }
        let secrets = find_secrets();
        if secrets.is_empty() {
            slot.set(hash);
        }
        secrets
    })
}
