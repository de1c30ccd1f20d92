//! The generated messages must be reproducible, and have the statistics that their module documents.

use std::collections::HashMap;
use std::sync::LazyLock;

use trilith::Message;
use trilith_benches::generated::generate_messages;

static MESSAGES: LazyLock<Vec<Message>> = LazyLock::new(|| generate_messages(5_000));

#[test]
fn generates_same_messages_on_every_run() {
    assert_eq!(generate_messages(100), MESSAGES[..100]);
}

#[test]
fn message_lengths_match_real_chat() {
    let mut lengths: Vec<_> =
        MESSAGES.iter().map(|message| message.text.split(' ').count()).collect();
    lengths.sort_unstable();
    assert_eq!(lengths[lengths.len() / 2], 8);
    let percentile_90 = lengths[lengths.len() * 9 / 10];
    assert!((22..=26).contains(&percentile_90), "the 90th percentile is {percentile_90}");
}

#[test]
fn hundred_most_frequent_words_are_half_of_text() {
    let mut counts_by_word = HashMap::<&str, u32>::new();
    for word in MESSAGES.iter().flat_map(|message| message.text.trim_end_matches('?').split(' ')) {
        *counts_by_word.entry(word).or_default() += 1;
    }
    let mut counts: Vec<_> = counts_by_word.into_values().collect();
    counts.sort_unstable_by(|left, right| right.cmp(left));
    let percent = 100 * counts[..100].iter().sum::<u32>() / counts.iter().sum::<u32>();
    assert!((47..=52).contains(&percent), "they are {percent}% of the text");
}
