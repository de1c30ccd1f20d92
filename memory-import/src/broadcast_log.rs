//! Imports the `log.md` of the shared-memory skill as broadcasts.
//!
//! A model writes the file, so the formatting varies. These two lines are the same entry:
//!
//! ```text
//! [Shared Memory] 2026-02-01 09:05 status: green
//! - **2026-02-01 9:05** Status: green
//! ```

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use trilith::{Category, Error, Feed, Handle, Result};

use crate::paths::get_file_name;
use crate::run::ImportRun;

/// Captures the time, the category and the text of an entry.
#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests compile it")]
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let time =
        "[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?:Z|[+-][0-9:]{4,5})?";
    let pattern = format!(
        r"^[ \t>*+`-]*(?:\[Shared Memory\])?[ *\[]*({time})[\] *|-]*\[?([A-Za-z]+)[\]*]*:\** *(.+)$"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

/// Whether `path` is named `log.md` and has an entry, or most lines of `text` are entries.
///
/// A private journal can have the same format, and rooms read broadcasts. So the file must also
/// contain the tag, be in the skill's directory, or be imported with `is_shared`.
pub(crate) fn is_broadcast_log(path: &Path, text: &str, is_shared: bool) -> bool {
    let is_public = is_shared
        || text.contains("[Shared Memory]")
        || path.parent().map(get_file_name) == Some("shared-memory");
    let entry_count = iter_content_lines(text).filter(|(_, line)| is_entry(line)).count();
    let has_log_name = get_file_name(path).eq_ignore_ascii_case("log.md");
    is_public
        && entry_count > 0
        && (has_log_name || 2 * entry_count > iter_content_lines(text).count())
}

fn is_entry(line: &str) -> bool {
    ENTRY.captures(line).is_some_and(|captures| captures[2].parse::<Category>().is_ok())
}

/// The numbered lines of `text`, without headings, separators and blank lines.
fn iter_content_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, line)| line.contains(char::is_alphanumeric) && !line.starts_with('#'))
}

pub(crate) fn import_broadcast_log(run: &mut ImportRun<'_>, path: &Path) -> Result<()> {
    let sender = run.open_default_agent()?;
    run.run_pass("broadcasts", path, |pass| {
        // Logs are trimmed to limit their size, so a missing line is not a deletion.
        pass.is_complete = false;
        let text = trilith::text::read_text(path)?.unwrap_or_default().replace('\u{a0}', " ");
        for (number, line) in iter_content_lines(&text) {
            pass.import_item(format_args!("line {number}"), |feed| {
                submit_line(feed, &sender, line)
            })?;
        }
        Ok(())
    })
}

fn submit_line(feed: &mut Feed<'_>, sender: &Handle, line: &str) -> Result<()> {
    let Some(captures) = ENTRY.captures(line) else {
        return Err(Error::BadCall("the line is not `YYYY-MM-DD HH:MM category: fact`".into()));
    };
    let (_, [time, category_name, text]) = captures.extract();
    let (date, time_of_day) = (&time[..10], &time[11..]);
    let hour_padding = if time_of_day.find(':') == Some(1) { "0" } else { "" };
    let at = format!("{date}T{hour_padding}{time_of_day}").parse()?;
    match category_name.parse() {
        Ok(category) => feed.broadcast(sender, category, text, at),
        Err(_) => feed.broadcast(sender, Category::Info, &format!("{category_name}: {text}"), at),
    }
}
