//! Builds a [`ParsedQuery`] from the query text.
//!
//! Terms come from the whole text, but dates and intent only from its questions. In "I was born in
//! 1990. What is the port?", 1990 is a search term and does not select the facts of that year.

use jiff::Timestamp;
use trilith_core::Clock;
use trilith_core::keyword::DocValues;
use trilith_core::text::dates::{self, DateMention, DateRange};
use trilith_core::text::{QueryTerms, Term, TermKind};
use trilith_graph::Period;

use super::date_scoring::{QueryDate, compute_day_bounds};
use super::intent::QueryIntent;

/// A pasted document has its question at the start or the end, so only this many bytes of each
/// are analyzed for dates and intent.
const HEAD_AND_TAIL_BYTES: usize = 600;
/// A query with only a date and these words requests a listing of that date.
const LISTING_WORDS: &str = "log note write record work chat ask learn save get go new everything \
    anything summarise summarize summary recap list show activity entry change";

/// The result of analyzing the query text.
pub(crate) struct ParsedQuery {
    pub(crate) terms: QueryTerms,
    /// The sentences that are questions or, if there are none, the head and the tail of the text.
    pub(crate) question_text: String,
    pub(crate) dates: Vec<QueryDate>,
    /// The terms that spell `dates`, such as "may" and "2023".
    pub(crate) date_terms: Vec<Term>,
    /// A fact is returned only if its validity overlaps one of these periods.
    pub(crate) periods: Vec<Period>,
    pub(crate) intent: QueryIntent,
}

impl ParsedQuery {
    /// Analyzes `text`, resolving relative dates against `now`. `as_of` overrides `periods`.
    pub(super) fn new(text: &str, now: Timestamp, as_of: Option<Timestamp>, clock: &Clock) -> Self {
        let question_text = extract_question_text(text);
        let words = dates::split_words(&question_text);
        let intent = QueryIntent::from_words(&words);
        let mentions = dates::find_date_mentions(&words, clock.zone().to_datetime(now).date());

        let mut date_terms = Vec::new();
        for mention in &mentions {
            let date_text = words[mention.word_range.clone()].join(" ");
            date_terms.extend(QueryTerms::from_query(&date_text).terms);
        }
        let periods = match as_of {
            Some(time) => vec![Period::at(time)],
            None => infer_periods(&mentions, &intent, now, clock),
        };
        Self {
            terms: QueryTerms::from_query(text),
            question_text,
            dates: mentions.iter().map(|mention| QueryDate::new(mention, clock)).collect(),
            date_terms,
            periods,
            intent,
        }
    }

    /// Whether the query has a date and no topic other than a speaker: "What did I log yesterday?".
    pub(crate) fn is_date_only(&self, speaker_terms: &[Term]) -> bool {
        if self.dates.is_empty() {
            return false;
        }
        let listing_terms = QueryTerms::from_query(LISTING_WORDS).terms;
        self.terms.terms.iter().zip(&self.terms.kinds).all(|(term, kind)| {
            *kind == TermKind::Framing
                || self.date_terms.contains(term)
                || listing_terms.contains(term)
                || speaker_terms.contains(term)
        })
    }

    /// Whether the record was created on one of `dates`, or mentions one.
    pub(crate) fn matches_dates(&self, doc_values: &DocValues) -> bool {
        self.dates
            .iter()
            .any(|date| date.contains_record(doc_values) || date.is_mentioned_by(doc_values))
    }

    /// Whether the record's text mentions one of `dates`.
    pub(crate) fn is_date_mentioned_by(&self, doc_values: &DocValues) -> bool {
        self.dates.iter().any(|date| date.is_mentioned_by(doc_values))
    }

    /// The record's proximity to the nearest of `dates`, from 0 to 1. Zero if there are no dates.
    pub(crate) fn compute_date_proximity(&self, doc_values: &DocValues) -> f32 {
        self.dates.iter().map(|date| date.compute_proximity(doc_values)).fold(0.0, f32::max)
    }
}

/// The periods in which a fact must be valid to answer the query.
fn infer_periods(
    mentions: &[DateMention],
    intent: &QueryIntent,
    now: Timestamp,
    clock: &Clock,
) -> Vec<Period> {
    let to_period = |days: DateRange| {
        let [first, last] = compute_day_bounds(days, clock);
        Period::between(first, last)
    };
    let mut periods: Vec<_> =
        mentions.iter().map(|mention| to_period(mention.resolved_range)).collect();
    if mentions.is_empty() && intent.is_about_any_time {
        periods.push(Period::between(Timestamp::MIN, now));
    } else if mentions.is_empty() || intent.is_about_present {
        periods.push(Period::at(now));
    }
    // "On Friday" resolves to the last Friday, but in the present tense it may mean the next one.
    if intent.is_about_present {
        let next_occurrences = mentions.iter().filter_map(|mention| mention.next_occurrence);
        periods.extend(next_occurrences.map(to_period));
    }
    if intent.is_about_future && mentions.is_empty() {
        periods.push(Period::between(now, Timestamp::MAX));
    }
    periods
}

/// Computes [`ParsedQuery::question_text`].
fn extract_question_text(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(HEAD_AND_TAIL_BYTES)];
    let tail_start = text.ceil_char_boundary(text.len().saturating_sub(HEAD_AND_TAIL_BYTES));
    let tail = &text[tail_start.max(head.len())..];
    let separator = if head.len() + tail.len() < text.len() { "\n" } else { "" };
    let head_and_tail = [head, separator, tail].concat();

    let sentences =
        head_and_tail.split_inclusive(['\n', '?', '!']).flat_map(|part| part.split_inclusive(". "));
    let questions: Vec<_> = sentences.filter(|sentence| sentence.ends_with('?')).collect();
    let questions = questions.join(" ");

    // In "I saw a film last week. What was it?", the question depends on the statement before it.
    let is_past_tense =
        dates::split_words(&questions).iter().any(|word| matches!(&**word, "did" | "was" | "were"));
    let needs_statements = is_past_tense && tail.is_empty();
    if questions.is_empty() || needs_statements { head_and_tail } else { questions }
}
