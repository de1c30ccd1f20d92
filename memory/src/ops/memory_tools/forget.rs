//! `memory_forget`: erases one memory or ends one fact.
//!
//! Unlike the `forget` operation, it refuses an id that covers several notes, since a model that
//! passes a search result's id usually means only one of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Content, Error, Kind, RecordId, Result};

use super::paths::parse_record_path;
use crate::api::Handle;
use crate::erase::Forgotten;
use crate::ops::op::{Effect, Exposure, Op};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemoryForget {
    /// The id of a search result
    id: String,
    /// For a result from a file: words from one line of the note to erase
    text: Option<String>,
    /// For a fact that has stopped being true: end it now, and keep it as history
    #[serde(default)]
    keep_history: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ForgetResponse {
    Ended { ended: RecordId },
    Erased(Forgotten),
}

impl Op for MemoryForget {
    type Response = ForgetResponse;

    const NAME: &'static str = "memory_forget";
    const DESCRIPTION: &'static str = "Erase one memory for good, with all that came from it, when \
        the user asks. A result from a file can hold several notes, so give text to say which. A \
        fact that has merely changed needs only its new value remembered.";
    const EFFECT: Effect = Effect::Erases;
    const EXPOSURE: Exposure = Exposure::Tool;

    fn execute(self, handle: &Handle) -> Result<ForgetResponse> {
        let id = parse_record_path(&self.id)?;
        if self.keep_history {
            handle.graph().end(id)?;
            return Ok(ForgetResponse::Ended { ended: id });
        }
        if let Some(record) = handle.get(id)? {
            self.check_selects_one_note(&record.content)?;
        }
        let forgotten = match &self.text {
            Some(words) => handle.forget_part(id, words)?,
            None => handle.forget(id)?,
        };
        Ok(ForgetResponse::Erased(forgotten))
    }
}

impl MemoryForget {
    fn check_selects_one_note(&self, content: &Content) -> Result<()> {
        let advice = match content.kind() {
            Kind::File => "that is a whole file; give the id of a passage",
            Kind::Chunk if self.text.is_none() && count_list_items(&content.text) > 1 => {
                "that passage holds several notes; give `text` with words from the one to erase"
            }
            _ => return Ok(()),
        };
        Err(Error::BadCall(advice.into()))
    }
}

/// Counts the top-level items of Markdown lists, bulleted or numbered.
fn count_list_items(text: &str) -> usize {
    let first_words = text.lines().filter_map(|line| Some(line.split_once(' ')?.0));
    first_words.filter(|word| is_list_marker(word)).count()
}

fn is_list_marker(word: &str) -> bool {
    match word.strip_suffix(['.', ')']) {
        Some(number) => number.parse::<u32>().is_ok(),
        None => matches!(word, "-" | "*" | "+"),
    }
}
