//! Finds the password in `user/password` and `user:password`, which have no label.
//!
//! Paths, branches and image tags have the same form, so the user name or the text before it must
//! show that the pair is a login, unless the password has a form that none of those has.

use std::net::Ipv4Addr;
use std::ops::Range;

use super::evidence::is_dated_name;
use super::shape::{
    Shape, classify_shape, has_both_cases, has_symbol, is_hexadecimal, is_numbered_word,
};
use super::vocabulary::{
    COPULAS, LOGIN_LABELS, METADATA_NOUNS, PRIVILEGED_USERS, SERVICE_USERS, UNSPACED_LOGIN_LABELS,
};
use super::words::{ends_word, get_lookbehind, is_unspaced, read_word};

const PASSWORD_BYTES: Range<usize> = 6..64;
const MAX_UNLABELLED_BYTES: usize = 32;

pub(super) fn find_pair_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    let separators = text.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'/' | b':'));
    separators.filter_map(|(index, _)| find_password(text, index))
}

fn find_password(text: &str, separator_index: usize) -> Option<Range<usize>> {
    let is_spaced =
        text[separator_index..].starts_with("/ ") && text[..separator_index].ends_with(' ');
    let start = separator_index + 1 + usize::from(is_spaced);
    if !may_be_password(&text[start..]) {
        return None;
    }
    let before = get_lookbehind(text, separator_index - usize::from(is_spaced));
    let context =
        before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "._-@+".contains(c));
    let user = &before[context.len()..];
    let starts_token =
        context.is_empty() || context.ends_with(|c| ends_word(c) || "('|*".contains(c));
    if !user.starts_with(|c: char| c.is_ascii_alphabetic()) || !starts_token {
        return None;
    }
    let word = read_word(text, start)?;
    let password = word.text;
    let shape = classify_shape(password);
    if shape < Shape::Digits || !PASSWORD_BYTES.contains(&password.len()) {
        return None;
    }
    // Session keys such as `admin:telegram:4711` have several colons.
    if password.contains("::") || (password.contains(':') && !has_symbol(password)) {
        return None;
    }
    let is_secret = !METADATA_NOUNS.contains(user)
        && is_login(context, user, password, is_spaced)
        && !is_dated_name(text, &word);
    let is_digest = shape == Shape::Random && is_hexadecimal(password);
    (is_secret && !is_digest).then(|| word.get_full_range(text))
}

/// `context` is the text before `user`. `is_spaced` is true for `user / password`.
fn is_login(context: &str, user: &str, password: &str, is_spaced: bool) -> bool {
    let shape = classify_shape(password);
    let is_unmistakable =
        shape == Shape::Strong && has_both_cases(password) && has_password_symbol(password);
    let is_varied = shape >= Shape::Strong
        || (shape == Shape::Mixed && (has_both_cases(password) || has_symbol(password)));
    if password.contains('/') && !is_unmistakable {
        false
    } else if user.contains('@') {
        // `ana@example.com:backup2026` is a destination of scp, and `ana@host:~$ls` a prompt.
        !password.starts_with('~') && (is_varied || (is_spaced && shape == Shape::Mixed))
    } else if follows_login_label(context) {
        true
    } else if PRIVILEGED_USERS.contains(user) {
        // `admin/dashboard2` is a path.
        is_varied || password.bytes().filter(u8::is_ascii_digit).count() >= 2
    } else if is_service_user(user) || ends_with_ip_address(context) {
        is_varied
    } else {
        is_unmistakable
            && password.len() <= MAX_UNLABELLED_BYTES
            && !user.contains('.')
            && !password.contains('/')
    }
}

fn is_service_user(user: &str) -> bool {
    user.split(['_', '-'])
        .any(|part| SERVICE_USERS.contains(part) || PRIVILEGED_USERS.contains(part))
}

/// A cheap test that rejects most separators: a long word with a digit or a symbol follows.
fn may_be_password(rest: &str) -> bool {
    let bytes = rest.bytes().take(PASSWORD_BYTES.end).take_while(u8::is_ascii_graphic);
    let word = &rest[..bytes.count()];
    let has_digit = || word.contains(|c: char| c.is_ascii_digit());
    word.len() >= PASSWORD_BYTES.start
        && !word.starts_with('/')
        && (has_symbol(word) || (has_digit() && !word.contains('/')))
}

/// Whether `context` ends with `login:`, `creds are` or `credentials for the router:`.
fn follows_login_label(context: &str) -> bool {
    let context = context.trim_end_matches([' ', '*', '`', '"', '\'', '(']);
    let phrase = context.trim_end_matches([':', '：', '-', '—', '→', '>', ' ', '*']);
    if phrase.ends_with(is_unspaced) {
        return UNSPACED_LOGIN_LABELS.has_suffix_of(phrase.trim_end_matches(['是', 'は']));
    }
    let mut words = phrase.rsplit([' ', '*', '/']).peekable();
    let has_link =
        words.next_if(|word| COPULAS.contains(word)).is_some() || phrase.len() < context.len();
    let is_owner_link = |word: &&str| ["for", "to", "für", "для", "к"].contains(word);
    let mut words = words.take(if has_link { 5 } else { 1 });
    words.next().is_some_and(|word| LOGIN_LABELS.contains(word))
        || words
            .skip_while(|word| !is_owner_link(word))
            .nth(1)
            .is_some_and(|word| LOGIN_LABELS.contains(word))
}

fn ends_with_ip_address(context: &str) -> bool {
    let last_word = context.split_whitespace().rfind(|word| word.contains(char::is_alphanumeric));
    let mut numbers =
        last_word.unwrap_or_default().split(|c: char| !c.is_ascii_digit() && c != '.');
    numbers.any(|number| number.parse::<Ipv4Addr>().is_ok())
}

/// Whether `value` has a symbol other than in `repository#123`, `package@1.2.3` or `%20`.
fn has_password_symbol(value: &str) -> bool {
    let is_reference = value.split_once(['#', '@']).is_some_and(|(name, target)| {
        let is_version = target.contains('.') && !has_symbol(target);
        is_version
            || (value.contains('#')
                && is_numbered_word(&name.replace(['-', '_'], ""))
                && target.bytes().all(|byte| byte.is_ascii_digit()))
    });
    has_symbol(&value.replace("%20", "")) && !is_reference && !value.contains('=')
}
