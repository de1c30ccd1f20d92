//! Assertions, the stored form of facts.
//!
//! ```text
//! Jan 5   Holds { from: Jan 1 }   Ana works at Acme
//! Mar 9   Ends { at: Mar 1, .. }  Ana works at Acme
//! ```
//!
//! From these two, readers derive one `KnownFact` that holds from Jan 1 until Mar 1.
//!
//! Invariant: an assertion is immutable, so a query for an earlier `known_at` is reproducible.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Digest, Moment, When};

/// A stored statement about a fact. It is never edited: later assertions end or retract it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Assertion {
    /// The fact's subject.
    pub subject: String,
    /// The fact's relation.
    pub relation: String,
    /// The fact's object.
    pub object: String,
    /// The subject's id, if it was given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_id: Option<String>,
    /// The object's id, if it was given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object_id: Option<String>,
    /// The statement about the fact.
    pub claim: Claim,
    /// Whether the subject has one value of the relation at a time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub single_valued: bool,
    /// Whether this assertion replaces the fact's custom sentence with the default one, because the
    /// caller passed a sentence that equals [`Assertion::format_default_sentence`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resets_sentence: bool,
    /// Whether the time of learning was read from the clock, and not passed by the caller.
    ///
    /// Such an assertion follows all with an earlier stamp, even if the clock was set back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub realtime: bool,
    /// The tick used for ordering in place of the stamp's, if an erasure wrote this assertion to
    /// replace an earlier one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effective_tick: Option<i64>,
}

/// The statement that an assertion makes about its fact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    /// The fact holds.
    Holds {
        /// The start of validity, if known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<Bound>,
        /// The end of validity, if known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        until: Option<Bound>,
    },
    /// The fact stopped holding.
    Ends {
        /// The end of validity.
        at: Bound,
        /// When the fact was last asserted, in microseconds. Undated claims up to that time end
        /// too.
        through: i64,
    },
    /// The earlier assertions about the times from `first` to `last` were mistakes.
    Retracts {
        /// The start of the range, in microseconds.
        first: i64,
        /// The inclusive end of the range, in microseconds.
        last: i64,
    },
    /// The earlier assertions about the times from `first` to `last` were ended by a record that is
    /// now erased.
    Superseded {
        /// The start of the value that replaced the fact. If `None`, the fact never held.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<Bound>,
        /// The start of the range, in microseconds.
        first: i64,
        /// The inclusive end of the range, in microseconds.
        last: i64,
    },
}

/// One end of a validity interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Bound {
    /// The time with the precision that the caller specified.
    pub given: When,
    /// `given` resolved in the user's zone: an interval's inclusive start, or its exclusive end.
    #[serde(with = "jiff::fmt::serde::timestamp::microsecond::required")]
    #[cfg_attr(feature = "schema", schemars(with = "i64"))]
    pub instant: Timestamp,
}

impl Assertion {
    /// Joins the subject, relation and object, as in "Ines lives in Porto".
    pub fn format_default_sentence(&self) -> String {
        format!("{} {} {}", self.subject, self.relation.replace('_', " "), self.object)
    }

    /// The identities of the subject and the object: the id if there is one, or else the name.
    pub fn identities(&self) -> [&str; 2] {
        [
            self.subject_id.as_ref().unwrap_or(&self.subject),
            self.object_id.as_ref().unwrap_or(&self.object),
        ]
    }

    /// Adds the assertion's part of a record id to `digest`.
    pub(crate) fn add_to_digest<'d>(
        &self,
        learned: Moment,
        digest: &'d mut Digest,
    ) -> &'d mut Digest {
        let encode_instant = |instant: Timestamp| instant.as_microsecond().to_le_bytes();
        let [subject, object] = self.identities();
        digest.add_part(subject).add_part(&self.relation).add_part(object);
        // These fields are absent from format 1, whose ids must not change.
        if self.single_valued {
            digest.add_part("single_valued");
        }
        if let Some(tick) = self.effective_tick {
            digest.add_part("effective_tick").add_part(tick.to_le_bytes());
        }
        match self.claim {
            Claim::Holds { from, until } => {
                match from {
                    Some(from) => digest.add_part("from").add_part(encode_instant(from.instant)),
                    // Each undated assertion is a new observation, so it gets its own id.
                    None => digest.add_part("at").add_part(encode_instant(learned.timestamp())),
                };
                const NO_END: [u8; 8] = [0xff; 8];
                digest.add_part(until.map_or(NO_END, |until| encode_instant(until.instant)))
            }
            Claim::Ends { at, through } => digest
                .add_part("ends")
                .add_part(encode_instant(at.instant))
                .add_part(through.to_le_bytes()),
            Claim::Retracts { first, last } => digest
                .add_part("retracts")
                .add_part(first.to_le_bytes())
                .add_part(last.to_le_bytes()),
            Claim::Superseded { at, first, last } => digest
                .add_part("superseded")
                .add_part(at.map_or([0xff; 8], |at| encode_instant(at.instant)))
                .add_part(first.to_le_bytes())
                .add_part(last.to_le_bytes()),
        }
    }
}
