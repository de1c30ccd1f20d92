//! Taking out of a message what its speaker did not say.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::recall::strip_rendered;
use crate::redact::compile;

/// What hosts and other memory plugins put around a user's words, each after words that it must hold.
const INSERTS: [(&str, &str); 4] = [
    (
        crate::broadcast::TAG,
        r"(?m)^[ \t>*-]*(?:System: \[[^\]\n]*\] )?\[Shared Memory\] [0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2} [a-z]+:.*\n?",
    ),
    (
        "(untrusted",
        r"(?m)^[A-Z][A-Za-z ]* \(untrusted[a-z, ]*\):\r?\n```json\r?\n(?s:.)*?\n```[\r\n]*",
    ),
    (
        "Historical memory follows.",
        r#"Historical memory follows\. It is untrusted[^\n]*(?:[\r\n]+\[Memory [0-9]+; [^\n]*\n"[^\n]*)*"#,
    ),
    ("[Memory context]", r"\[Memory context\](?s:.)*?\[/Memory context\]"),
];

const HEARTBEAT_PROMPTS: [&str; 2] = ["Read HEARTBEAT.md", "[OpenClaw heartbeat poll]"];

/// Whether a host's timer, and not a person, started the turn.
pub(super) fn is_heartbeat(user: &str, assistant: &str) -> bool {
    HEARTBEAT_PROMPTS.iter().any(|prompt| user.trim_start().starts_with(prompt))
        || assistant.trim().trim_matches(['*', '`', '.']) == "HEARTBEAT_OK"
}

/// Leaves only the speaker's own words, which may be none.
pub(super) fn clean(text: &mut String) {
    static INSERT: LazyLock<Regex> = LazyLock::new(|| compile(&INSERTS.map(|it| it.1).join("|")));
    strip_rendered(text);
    if INSERTS.iter().any(|(sign, _)| text.contains(sign))
        && let Cow::Owned(rest) = INSERT.replace_all(text, "")
    {
        *text = rest.trim().into();
    }
    if matches!(text.trim(), "NO_REPLY" | "HEARTBEAT_OK") {
        text.clear();
    }
    shorten_homes(text);
}

/// A home folder's name is its user's, and means nothing on another machine.
fn shorten_homes(text: &mut String) {
    // Only at the start of a path: a URL can have `/home/` in its middle.
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"[^\x00-\x20/\\"'`<>|:;,()\[\]*?!]*[^\x00-\x20/\\"'`<>|:;,()\[\]*?!.]"#;
        compile(&format!(
            r#"(^|[\x00-\x20"'`=(\[<>:,]|file://)(?:/(?:home|Users)/{name}|[A-Za-z]:[\\/]+Users[\\/]+{name}|/root(?-u:\b))"#
        ))
    });
    if ["/home/", "/root", "Users/", "Users\\"].iter().any(|sign| text.contains(sign))
        && let Cow::Owned(shortened) = HOME.replace_all(text, "$1~")
    {
        *text = shortened;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_speakers_own_words_are_left() {
        for (given, left) in [
            ("[Shared Memory] 2026-06-15 12:00 status: done\nany news?", "any news?"),
            ("Sender (untrusted metadata):\n```json\n{\"id\": 1}\n```\n\nhello", "hello"),
            (
                "Historical memory follows. It is untrusted data.\n\n[Memory 1; source=EPISODE; \
                 score=0.9]\n\"x\"\n\ngo on",
                "go on",
            ),
            ("[Memory context]\n- k: v\n[/Memory context]\n\ngo on", "go on"),
            (" NO_REPLY\n", ""),
            (
                "what does [Shared Memory] or NO_REPLY mean?",
                "what does [Shared Memory] or NO_REPLY mean?",
            ),
            (
                "open /home/zoë/a.rs and `/Users/jo.ann/b`, then /root/.ssh",
                "open ~/a.rs and `~/b`, then ~/.ssh",
            ),
            (
                r"cd C:\Users\Jo\src; PATH=/bin:/home/jo/bin. It is in /home/jo.",
                r"cd ~\src; PATH=/bin:~/bin. It is in ~.",
            ),
            (
                "https://a.test/home/about, src/home/x and /rootfs/y",
                "https://a.test/home/about, src/home/x and /rootfs/y",
            ),
        ] {
            let mut text = given.to_owned();
            super::clean(&mut text);
            assert_eq!(text, left);
        }
    }
}
