//! The default masking rules on the labelled set.

use trilith_benches::masking::{CREDENTIALS, ORDINARY_TEXTS, parse_examples};

/// The texts that are masked wrongly, in the held-out part or in the tuning part of `source`.
fn find_errors(source: &str, is_held_out: bool) -> Vec<String> {
    let part =
        parse_examples(source).into_iter().filter(|example| example.is_held_out == is_held_out);
    part.filter(|example| !example.is_masked_exactly()).map(|example| example.text).collect()
}

#[test]
fn masks_credentials_in_typed_forms() {
    assert_eq!(find_errors(CREDENTIALS, false), [""; 0]);
}

#[test]
fn keeps_ordinary_text() {
    assert_eq!(find_errors(ORDINARY_TEXTS, false), [""; 0]);
}

/// Only the counts are shown, so that the held-out part stays unseen.
#[test]
fn held_out_error_counts_do_not_grow() {
    let miss_count = find_errors(CREDENTIALS, true).len();
    let false_positive_count = find_errors(ORDINARY_TEXTS, true).len();
    assert!(miss_count <= 2, "{miss_count} credentials were not masked exactly");
    assert!(false_positive_count == 0, "{false_positive_count} ordinary texts were masked");
}
