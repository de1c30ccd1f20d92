//! The labelled data sets of the quality benchmarks, converted to one format.
//!
//! Invariant: labels appear only in a [`Question`], never in the contents of a store.

mod locomo;
mod longmemeval;
mod mixed;
mod scifact;

use std::collections::HashSet;

use anyhow::{Result, bail};
use trilith::{Hit, Message, When};

pub use self::mixed::GraphData;

/// The names that [`load_dataset`] accepts.
pub const DATASET_NAMES: [&str; 4] = ["locomo", "longmemeval", "scifact", "mixed"];

/// The contents of one store, and the questions about them.
#[derive(Default)]
pub struct Case {
    /// The conversations. Each message has a key.
    pub messages: Vec<Message>,
    /// The path of each file within the store, and its text.
    pub files: Vec<(String, String)>,
    /// The episodes and facts.
    pub graph: GraphData,
    /// The questions.
    pub questions: Vec<Question>,
}

/// A question with its labels.
pub struct Question {
    /// The query text.
    pub text: String,
    /// The time at which the question is asked.
    pub now: Option<When>,
    /// The category in the data set, which is used only in reports.
    pub category: String,
    /// The records that contain the answer.
    pub evidence: Evidence,
    /// The keys of the sessions that contain the answer.
    pub sessions: HashSet<String>,
}

/// The identifiers of the records that answer a question.
pub enum Evidence {
    /// The key of each record.
    Keys(HashSet<String>),
    /// A substring of each record's text.
    Snippets(HashSet<String>),
}

impl Evidence {
    /// The keys or the snippets.
    pub fn identifiers(&self) -> &HashSet<String> {
        let (Self::Keys(identifiers) | Self::Snippets(identifiers)) = self;
        identifiers
    }

    /// An identifier for `hit`, which is in [`Evidence::identifiers`] if `hit` is evidence.
    pub fn get_hit_identifier<'a>(&'a self, hit: &'a Hit) -> &'a String {
        let identifier = match self {
            Self::Keys(_) => hit.key.as_ref(),
            Self::Snippets(snippets) => {
                snippets.iter().filter(|snippet| hit.text.contains(*snippet)).min()
            }
        };
        identifier.unwrap_or(&hit.text)
    }

    /// Whether `hit` is one of the records.
    pub fn contains_hit(&self, hit: &Hit) -> bool {
        self.identifiers().contains(self.get_hit_identifier(hit))
    }
}

/// Loads one of the [`DATASET_NAMES`]. All but `mixed` need `TRILITH_DATA`.
pub fn load_dataset(name: &str) -> Result<Vec<Case>> {
    match name {
        "locomo" => locomo::load_cases(),
        "longmemeval" => longmemeval::load_cases(),
        "scifact" => Ok(vec![scifact::load_case()?]),
        "mixed" => mixed::load_cases(),
        _ => bail!("the data set must be one of {DATASET_NAMES:?}, not `{name}`"),
    }
}
