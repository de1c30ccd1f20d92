//! Finds the secrets that have a known format: keys, services' tokens, URLs, headers and commands.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;

use super::compile_regex;
use super::shape::{count_digit_transitions, is_placeholder};

struct Format {
    /// Every match contains one of these, in any letter case. `pattern` is compiled when one occurs.
    literals: &'static [&'static str],
    /// A regex whose first group is the secret.
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
}

const fn build_format(literals: &'static [&'static str], pattern: &'static str) -> Format {
    Format { literals, pattern, is_secret: |_| true }
}

const FORMATS: [Format; 19] = [
    build_format(
        &["-----BEGIN"],
        r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:[^-]|-{1,4}[^-])*-----END [A-Z ]*-----|(?:[\r\n]+[A-Za-z0-9+/=]{16,})*))",
    ),
    // Identifiers have these prefixes too.
    Format {
        literals: &[
            "sk-", "k_live_", "k_test_", "whsec_", "xai-", "gsk_", "pplx-", "tvly-", "nvapi-",
        ],
        pattern: r"(?-u:\b)((?:sk-|[sr]k_live_|[sr]k_test_|whsec_|xai-|gsk_|pplx-|tvly-|nvapi-)[A-Za-z0-9_-]{16,})",
        is_secret: has_generated_part,
    },
    Format {
        literals: &[
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "xapp-",
            "AIza",
            "ya29.",
            "pypi-AgE",
            "GOCSPX-",
            "tskey-",
        ],
        pattern: r"(?-u:\b)((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|AIza|ya29\.|pypi-AgE|GOCSPX-|tskey-)[A-Za-z0-9_-]{20,})",
        is_secret: |token| has_generated_part(token) || count_words(token) < 3,
    },
    build_format(
        &["hf_", "npm_", "shpat_", "shpss_", "dop_v1_", "lin_api_", "ntn_", "r8_", "AKIA", "ASIA"],
        r"(?-u:\b)((?:hf_|npm_|shpat_|shpss_|dop_v1_|lin_api_|ntn_|r8_)[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16}(?-u:\b))",
    ),
    build_format(
        &["SG.", "hvs.", "AGE-SECRET"],
        r"(?-u:\b)(SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}|hvs\.[A-Za-z0-9_-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{20,})",
    ),
    build_format(
        &[".eyJ"],
        r"(?-u:\b)(eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)",
    ),
    build_format(&[":AA"], r"[0-9]{8}:(AA[A-Za-z0-9_-]{30,})"),
    build_format(
        &["hooks.slack", "/webhooks"],
        r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([A-Za-z0-9/_-]{20,})",
    ),
    build_format(&["://"], r"://[^ \t\r\n/:@]*:([!-.0-~]+)@"),
    build_format(
        &["authorization"],
        r#"(?i-u:authorization)["']?[:=] *["']?(?i-u:bearer|basic|token) +([A-Za-z0-9._~+/=-]{6,})"#,
    ),
    Format {
        literals: &["bearer "],
        pattern: r"(?i-u:bearer) +([A-Za-z0-9._~+/=-]{20,})",
        is_secret: |token| {
            has_generated_part(token) || token.contains(|c: char| c.is_ascii_digit())
        },
    },
    build_format(&["curl "], r"curl [^\r\n]*?(?:-u|--user) +[\x22']?[^ :]+:([^ \t\r\n\x22']+)"),
    build_format(
        &["mysql", "mariadb"],
        r"(?-u:\b)(?:mysql|mariadb)[a-z]* (?:[^\r\n|;&]*? )??-p[\x22']?([^ \t\r\n\x22'`,.)][^ \t\r\n\x22'`]{2,})",
    ),
    build_format(&["sshpass"], r"sshpass +-p *[\x22']?([^ \t\r\n\x22'`]+)"),
    build_format(
        &["r login ", "n login ", "z login "],
        r"(?:docker|podman|az) login (?:[^\r\n|;&]*? )??-p +[\x22']?([^ \t\r\n\x22'`]+)",
    ),
    build_format(&["redis-cli"], r"redis-cli (?:[^\r\n|;&]*? )??-a +[\x22']?([^ \t\r\n\x22'`]+)"),
    build_format(&["identified "], r"(?i-u:identified (?:with [a-z0-9_]+ )?by) +'([^'\r\n]+)'"),
    build_format(&["chpasswd"], r":([^ \t\r\n\x22':|]+)[\x22']? *\| *(?:sudo )?chpasswd"),
    build_format(
        &["SecureString"],
        r"ConvertTo-SecureString +(?:-String +)?[\x22']([^\x22'\r\n]+)",
    ),
];

pub(super) fn find_formatted_secrets(text: &str) -> Vec<Range<usize>> {
    static REGEXES: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; _];
    let mut secrets = Vec::new();
    // Each regex runs separately: one format's match can span another's, and an alternation can be quadratic.
    for (index, is_possible) in find_possible_formats(text).into_iter().enumerate() {
        if !is_possible {
            continue;
        }
        let Format { pattern, is_secret, .. } = FORMATS[index];
        let matches = REGEXES[index].get_or_init(|| compile_regex(pattern)).captures_iter(text);
        let values = matches.filter_map(|captures| captures.get(1));
        let values =
            values.filter(|value| is_secret(value.as_str()) && !is_placeholder(value.as_str()));
        secrets.extend(values.map(|value| value.range()));
    }
    secrets
}

/// For each format, whether `text` has one of its literals.
#[expect(clippy::expect_used, reason = "the literals are constants, and the tests build them")]
fn find_possible_formats(text: &str) -> [bool; FORMATS.len()] {
    static PREFILTER: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let (literals, format_indexes): (Vec<&str>, _) = (FORMATS.iter().enumerate())
            .flat_map(|(index, format)| {
                format.literals.iter().map(move |literal| (*literal, index))
            })
            .unzip();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        (builder.build(literals).expect("valid literals"), format_indexes)
    });
    let (automaton, format_indexes) = &*PREFILTER;
    let mut is_possible = [false; FORMATS.len()];
    for found in automaton.find_overlapping_iter(text) {
        is_possible[format_indexes[found.pattern()]] = true;
    }
    is_possible
}

/// The lower-case words among the components of `token`.
fn count_words(token: &str) -> usize {
    let is_word =
        |part: &&str| part.len() >= 3 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    token.split(['-', '_']).filter(is_word).count()
}

/// Whether a generator made part of `token`. `sk-learn-pipeline-v2-20260101` has only words and numbers.
fn has_generated_part(token: &str) -> bool {
    let is_generated = |part: &&str| {
        // Part numbers are in upper case.
        part.contains(char::is_lowercase)
            && (count_digit_transitions(part) >= 2
                || (part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit())))
    };
    let is_camel_case = |part: &str| {
        let mut words = part.split(|c: char| c.is_ascii_uppercase()).skip(1).peekable();
        words.peek().is_some()
            && words.all(|word| word.len() >= 2 && count_digit_transitions(word) <= 1)
    };
    let parts = || token.split(['-', '_']).filter(|part| !is_camel_case(part));
    let generated_length: usize = parts().filter(is_generated).map(str::len).sum();
    parts().any(|part| part.len() >= 20) || (generated_length >= 12 && count_words(token) < 2)
}
