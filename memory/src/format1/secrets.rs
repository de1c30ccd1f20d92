//! The secret detection of format 1. Its output must never change.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::labels;
use crate::redact::{MASK, compile_regex};

/// Token formats. The capture group of each is the secret.
const PATTERNS: &[&str] = &[
    r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:[^-]|-{1,4}[^-])*-----END [A-Z ]*-----|(?:[\r\n]+[A-Za-z0-9+/=]{16,})*))",
    r"(?-u:\b)((?:sk-|[sr]k_live_|[sr]k_test_|whsec_|xai-|gsk_)[A-Za-z0-9_-]*[0-9A-Z][A-Za-z0-9_-]{15,})",
    r"(?-u:\b)((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|AIza|ya29\.|pypi-AgE)[A-Za-z0-9_-]{20,})",
    r"(?-u:\b)((?:hf_|npm_)[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16}(?-u:\b))",
    r"(?-u:\b)(eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)",
    r"[0-9]{8}:(AA[A-Za-z0-9_-]{30,})",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([A-Za-z0-9/_-]{20,})",
    r"://[^ \t\r\n/:@]*:([!-.0-~]+)@",
    r#"(?i-u:authorization)["']?[:=] *["']?(?i-u:bearer|basic|token) +([A-Za-z0-9._~+/=-]{6,})"#,
    r"curl [^\r\n]*?(?:-u|--user) +[\x22']?[^ :]+:([^ \t\r\n\x22']+)",
    r"(?i-u:bearer) +([A-Za-z0-9._~+/=-]{20,})",
];

pub(super) fn find_secrets(text: &str) -> Vec<Range<usize>> {
    static ANY_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile_regex(&PATTERNS.join("|")));
    static REGEXES: LazyLock<Vec<Regex>> =
        LazyLock::new(|| PATTERNS.iter().map(|pattern| compile_regex(pattern)).collect());
    let mut secrets = labels::find_labelled_secrets(text);
    // The patterns run separately, since their matches can overlap.
    if ANY_PATTERN.is_match(text) {
        let found = REGEXES.iter().flat_map(|regex| regex.captures_iter(text));
        secrets.extend(found.filter_map(|captures| Some(captures.get(1)?.range())));
    }
    secrets.retain(|secret| !is_placeholder(&text[secret.clone()]));
    secrets
}

fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    };
    value.is_empty()
        || value.starts_with(MASK)
        || value.starts_with("{{")
        || (value.starts_with('<') && value.ends_with('>'))
        || value.strip_prefix('$').is_some_and(is_variable)
        || ["true", "false", "null", "none"].iter().any(|word| word.eq_ignore_ascii_case(value))
}
