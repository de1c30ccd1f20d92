//! The text output of `fact`, `graph` and `knowledge`.

use std::fmt::{self, Write as _};

use trilith::ops::{Changes, Entities, EntityDetails, Facts};
use trilith::{KnownEntity, KnownFact, Subgraph, ToolResult, Unmerged};

use super::{TextOutput, format_interval, write_each};

fn format_triple(fact: &KnownFact) -> String {
    format!("{} {} {}", fact.subject, fact.relation, fact.object)
}

impl TextOutput for KnownFact {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        let group = self.group.as_ref().map_or("private", |group| group.as_str());
        let period = match (self.from, self.until) {
            (None, None) => String::new(),
            (from, until) => format!(", {}", format_interval(from, until)),
        };
        writeln!(out, "{}  {}  ({group}{period})", self.id, format_triple(self))
    }
}

impl TextOutput for Unmerged {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        for merge in &self.remaining_merges {
            write!(out, "still merged by: ")?;
            merge.write_text(out)?;
        }
        Ok(())
    }
}

impl TextOutput for Facts {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        write_each(out, &self.facts)
    }
}

impl TextOutput for trilith::ops::SingleValuedRelations {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        for declaration in &self.relations {
            let group = declaration.group.as_ref().map_or("private", |group| group.as_str());
            writeln!(out, "{}  ({group})", declaration.relation.escape_debug())?;
        }
        Ok(())
    }
}

impl TextOutput for Changes {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        for change in &self.changes {
            let description = match (&change.before, &change.after) {
                (Some(old), Some(new)) => format!("{} -> {}", format_triple(old), new.object),
                (Some(old), None) => format!("{} (ended)", format_triple(old)),
                (None, Some(new)) => format!("{} (began)", format_triple(new)),
                (None, None) => continue,
            };
            writeln!(out, "{}  {description}", change.at)?;
        }
        Ok(())
    }
}

impl TextOutput for KnownEntity {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        match &self.profile.id {
            Some(id) => writeln!(out, "{id}  {}", self.summary())?,
            None => writeln!(out, "{}", self.summary())?,
        }
        for alias in &self.aliases {
            writeln!(out, "  also: {alias}")?;
        }
        Ok(())
    }
}

impl TextOutput for Entities {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        write_each(out, &self.entities)
    }
}

impl TextOutput for EntityDetails {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        self.entity.write_text(out)?;
        write_each(out, &self.facts)?;
        for episode in &self.episodes {
            let date = episode.content.at.local().date();
            let author = episode.content.author.as_deref().unwrap_or("-");
            writeln!(out, "{}  {date} {author}: {}", episode.id, episode.content.text)?;
        }
        if self.truncated {
            writeln!(out, "Older episodes were left out.")?;
        }
        Ok(())
    }
}

impl TextOutput for Subgraph {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        write_each(out, self.links.iter().map(|link| &link.fact))?;
        match (self.links.is_empty(), self.truncated) {
            (true, true) => writeln!(
                out,
                "Nothing found, but the search was truncated: raise --hops, --fan-out or --limit."
            ),
            (true, false) => writeln!(out, "Nothing found."),
            (false, true) => writeln!(out, "Some facts were left out: raise --fan-out or --limit."),
            (false, false) => Ok(()),
        }
    }
}

/// A tool's result is JSON with or without `--json`, because scripts parse it.
impl TextOutput for ToolResult {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "{}", serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
