//! Builds a `KnownFact` from an `Edge` by loading its assertion records.

use foldhash::HashSet;
use jiff::Timestamp;

use trilith_core::{
    Claim, Content, Detail, KnownFact, Moment, Record, RecordId, Result, Space, When,
};

use super::{Edge, GraphView};
use crate::index::names::is_same_name;
use crate::index::{AssertionRow, Micros, build_index_mismatch_error};
use crate::timeline::{EndSource, Interval};

impl GraphView<'_> {
    /// Reads the assertion records of an edge, and builds its fact from them.
    pub fn load_fact(&self, Edge { interval, .. }: &Edge) -> Result<KnownFact> {
        let (mut record, sources) = self.load_claims(interval)?;
        self.apply_current_names(interval.first.slot, &mut record)?;
        let Record { id, space, content, .. } = record;
        let from = match find_stated_start(&content) {
            None if interval.start == interval.first.learned => {
                self.to_learned_time(&content, interval.start)
            }
            from => from,
        };
        let until = self.load_until(interval, &content)?;
        let Detail::Assertion(assertion) = content.detail else {
            return Err(build_index_mismatch_error());
        };
        Ok(KnownFact {
            id,
            subject: assertion.subject,
            relation: assertion.relation,
            object: assertion.object,
            subject_id: assertion.subject_id,
            object_id: assertion.object_id,
            sentence: content.text,
            from,
            until,
            group: if let Space::Group(group) = space { Some(group) } else { None },
            author: content.author,
            learned: content.at,
            sources: self.filter_readable(sources)?,
        })
    }

    /// A fact's first assertion, with the spelling and the sentence that were given last.
    pub fn load_stated_wording(&self, edge: &Edge) -> Result<Content> {
        Ok(self.load_claims(&edge.interval)?.0.content)
    }

    /// The first record of `interval` in its latest wording, and the sources of all its claims.
    fn load_claims(&self, interval: &Interval) -> Result<(Record, Vec<RecordId>)> {
        let mut record = self.load_record(interval.first.slot)?;
        let mut sources = record.content.sources.clone();
        if interval.repeats.is_empty() {
            return Ok((record, sources));
        }
        let mut claims: Vec<(&AssertionRow, Content)> =
            vec![(&interval.first, record.content.clone())];
        for repeat in &interval.repeats {
            let content = self.load_record(repeat.slot)?.content;
            sources.extend(&content.sources);
            claims.push((repeat, content));
        }
        claims.sort_by_key(|(row, _)| row.sort_key());
        for (_, content) in &claims {
            apply_wording(&mut record.content, content);
        }
        Ok((record, sources))
    }

    fn load_until(&self, interval: &Interval, first: &Content) -> Result<Option<When>> {
        Ok(match interval.end_source {
            None => None,
            Some(EndSource::Stated(row)) if row.slot == interval.first.slot => {
                find_stated_end(first)
            }
            Some(EndSource::Stated(row)) => find_stated_end(&self.load_record(row.slot)?.content),
            Some(EndSource::Replaced(row)) => {
                let next = self.load_record(row.slot)?.content;
                find_stated_start(&next).or_else(|| self.to_learned_time(&next, interval.end))
            }
        })
    }

    /// `time` as a `When`. It keeps the offset of `content.at` if that is the same instant.
    fn to_learned_time(&self, content: &Content, time: Micros) -> Option<When> {
        if content.at.timestamp().as_microsecond() == time {
            return Some(content.at.into());
        }
        let timestamp = Timestamp::from_microsecond(time).ok()?;
        Some(Moment::in_zone(timestamp, self.snapshot.clock().zone()).into())
    }

    fn filter_readable(&self, sources: Vec<RecordId>) -> Result<Vec<RecordId>> {
        let (mut readable, mut seen) = (Vec::new(), HashSet::default());
        for source in sources {
            if seen.insert(source)
                && self.snapshot.find_readable_record(self.scope, source)?.is_some()
            {
                readable.push(source);
            }
        }
        Ok(readable)
    }
}

/// Gives `current` the spelling of `later`, a claim of the same fact, and its sentence if it has one.
///
/// An alias is not a spelling, so it never replaces a name.
pub(crate) fn apply_wording(current: &mut Content, later: &Content) {
    let (Detail::Assertion(assertion), Some(later_assertion)) =
        (&mut current.detail, later.assertion())
    else {
        return;
    };
    let mut own_sentence =
        (current.text != assertion.format_default_sentence()).then(|| current.text.clone());
    for (name, later_name) in [
        (&mut assertion.subject, &later_assertion.subject),
        (&mut assertion.object, &later_assertion.object),
    ] {
        if name != later_name && is_same_name(name, later_name) {
            // With several matches, some may be parts of other words.
            if let Some(sentence) = &mut own_sentence
                && sentence.matches(name.as_str()).count() == 1
            {
                *sentence = sentence.replace(name.as_str(), later_name);
            }
            name.clone_from(later_name);
        }
    }
    assertion.relation.clone_from(&later_assertion.relation);
    if later.text != later_assertion.format_default_sentence() {
        own_sentence = Some(later.text.clone());
    } else if later_assertion.resets_sentence {
        own_sentence = None;
    }
    current.text = own_sentence.unwrap_or_else(|| assertion.format_default_sentence());
}

fn find_stated_start(content: &Content) -> Option<When> {
    match content.assertion()?.claim {
        Claim::Holds { from, .. } => Some(from?.given),
        _ => None,
    }
}

fn find_stated_end(content: &Content) -> Option<When> {
    match content.assertion()?.claim {
        Claim::Holds { until, .. } => Some(until?.given),
        Claim::Ends { at, .. } => Some(at.given),
        Claim::Superseded { at, .. } => Some(at?.given),
        Claim::Retracts { .. } => None,
    }
}
