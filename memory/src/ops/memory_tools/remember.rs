//! `memory_remember`: stores a fact, a note or, if the note is shared or a guest's, an episode.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Error, Fact, Result, When};

use crate::api::Handle;
use crate::files::Written;
use crate::ops::facts::AddFact;
use crate::ops::graph::{Log, Target};
use crate::ops::op::{Effect, Exposure, Op};
use crate::write::Receipt;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemoryRemember {
    /// The note, or the fact in a sentence
    text: Option<String>,
    /// Whom or what the fact is about
    subject: Option<String>,
    /// In snake_case and the present tense
    relation: Option<String>,
    /// The other party, or the value
    object: Option<String>,
    /// When the fact began, if known: 2024, 2024-03 or 2024-03-14
    from: Option<When>,
    /// When it stopped or will stop, if known
    until: Option<When>,
    /// True if this subject has one value of this relation at a time, so that a new one ends the
    /// old
    #[serde(default)]
    single_valued: bool,
    /// Whether the other agents may read it. By default a fact is shared and a note is not
    share: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RememberResponse {
    #[serde(flatten)]
    location: Location,
    /// The arguments that apply only to a fact, if they came with a note.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ignored_arguments: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Location {
    Record(Receipt),
    File(Written),
}

impl Op for MemoryRemember {
    type Response = RememberResponse;

    const NAME: &'static str = "memory_remember";
    const DESCRIPTION: &'static str = "Save something for later sessions. Give text for a note. \
        For a fact that can change, give subject, relation and object too, as in Ines, lives_in, \
        Porto. Save only what was stated, never a guess.";
    const EFFECT: Effect = Effect::Adds;
    const EXPOSURE: Exposure = Exposure::Tool;

    fn execute(self, handle: &Handle) -> Result<RememberResponse> {
        match (&self.subject, &self.relation, &self.object, &self.text) {
            (Some(subject), Some(relation), Some(object), _) => Ok(RememberResponse {
                location: self.store_fact(handle, Fact::new(subject, relation, object))?,
                ignored_arguments: Vec::new(),
            }),
            (None, None, None, Some(text)) => Ok(RememberResponse {
                location: self.store_note(handle, text)?,
                ignored_arguments: self.list_fact_options(),
            }),
            _ => {
                let advice = "give `text`, or all of `subject`, `relation` and `object`";
                Err(Error::BadCall(advice.into()))
            }
        }
    }
}

impl MemoryRemember {
    fn store_fact(&self, handle: &Handle, mut fact: Fact) -> Result<Location> {
        fact.sentence.clone_from(&self.text);
        fact.from = self.from;
        fact.until = self.until;
        let target = if self.share == Some(false) { Target::Private } else { Target::Own };
        let receipt = AddFact::new(fact).single(self.single_valued).target(target).run(handle)?;

        // Asserting a stored fact again does not shorten it, so `until` must end it explicitly.
        if let Some(until) = self.until
            && handle.graph().fact(receipt.id).is_ok_and(|stored| stored.until != Some(until))
        {
            match handle.graph().end_at(receipt.id, until) {
                // The fact already ended before `until`.
                Err(Error::Invalid { .. }) => {}
                result => result?,
            }
        }
        Ok(Location::Record(receipt))
    }

    fn store_note(&self, handle: &Handle, text: &str) -> Result<Location> {
        let is_shared = self.share == Some(true);
        if !is_shared && handle.scope().can_write(handle.files().space()) {
            return handle.note(text).map(Location::File);
        }
        let target = if is_shared { Target::Own } else { Target::Private };
        Log::new(text.into()).target(target).run(handle).map(Location::Record)
    }

    /// Returns the names of the given arguments that apply only to a fact.
    fn list_fact_options(&self) -> Vec<String> {
        let names = [
            self.from.map(|_| "from"),
            self.until.map(|_| "until"),
            self.single_valued.then_some("singleValued"),
        ];
        names.into_iter().flatten().map(String::from).collect()
    }
}
