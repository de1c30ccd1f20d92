//! Maps spaces to subjects: `group/piper` in the stream `trilith` is `trilith.group.piper`.

use std::fmt::Display;

use trilith::Space;

/// A name can contain `.` but not `%`, so this escape is unambiguous.
const ESCAPED_DOT: &str = "%2E";

/// The subject of a space, or the filter of a pattern.
pub(crate) fn format_subject(stream: &str, spaces: &impl Display) -> String {
    format!("{stream}.{}", spaces.to_string().replace('.', ESCAPED_DOT).replace('/', "."))
}

/// The space of `subject`. A non-canonical spelling gives `None`, since it could bypass a permission.
pub(crate) fn parse_space(stream: &str, subject: &str) -> Option<Space> {
    let name = subject
        .strip_prefix(stream)?
        .strip_prefix('.')?
        .replace('.', "/")
        .replace(ESCAPED_DOT, ".");
    name.parse().ok().filter(|space| format_subject(stream, space) == subject)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_trips_name_with_dot() -> trilith::Result<()> {
        let group: Space = "group/ops.eu".parse()?;
        assert_eq!(format_subject("team", &group), "team.group.ops%2Eeu");
        assert_eq!(parse_space("team", "team.group.ops%2Eeu"), Some(group));
        Ok(())
    }

    #[test]
    fn rejects_non_canonical_subject() {
        assert_eq!(parse_space("team", "team.group.OPS%2Eeu"), None);
        assert_eq!(parse_space("team", "team.group.ops.eu"), None);
    }
}
