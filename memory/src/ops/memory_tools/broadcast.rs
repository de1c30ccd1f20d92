//! `memory_broadcast`: the `broadcast` operation, with a case-insensitive category.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Category, Result};

use crate::api::Handle;
use crate::ops::op::{Effect, Exposure, Op};
use crate::write::Receipt;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct MemoryBroadcast {
    /// One sentence
    text: String,
    /// status, decision, schedule, directive or info (the default)
    category: Option<String>,
}

impl Op for MemoryBroadcast {
    type Response = Receipt;

    const NAME: &'static str = "memory_broadcast";
    const DESCRIPTION: &'static str = "Tell every other session one short piece of news, once. \
        Group chats get it too, so send nothing private.";
    const EFFECT: Effect = Effect::Adds;
    const EXPOSURE: Exposure = Exposure::Tool;

    fn execute(self, handle: &Handle) -> Result<Receipt> {
        let category = match self.category {
            Some(name) => name.parse()?,
            None => Category::default(),
        };
        handle.broadcast(category, &self.text)
    }
}
