//! Builds the JSON of the tool's results, in ZeroClaw's shapes.

use serde_json::{Value, json};
use trilith_core::KnownEntity;

/// The length of a content preview, in characters.
const MAX_PREVIEW_CHARS: usize = 200;

/// A field of a node in a result. Actions use different names for the same value.
#[derive(Clone, Copy)]
pub(super) enum NodeField {
    Id,
    Type,
    Title,
    Name,
    Tags,
    Date,
    Content,
    ContentPreview,
    Summary,
}

/// A JSON object with these `fields` of `node`.
pub(super) fn format_node(node: &KnownEntity, fields: &[NodeField]) -> Value {
    fields.iter().map(|field| format_field(node, *field)).collect()
}

fn format_field(node: &KnownEntity, field: NodeField) -> (&'static str, Value) {
    match field {
        NodeField::Id => ("id", node.profile.identity().into()),
        NodeField::Type => ("type", get_node_type(node).into()),
        NodeField::Title => ("title", node.profile.name.as_str().into()),
        NodeField::Name => ("name", node.profile.name.as_str().into()),
        NodeField::Tags => ("tags", node.profile.tags.as_slice().into()),
        NodeField::Date => ("date", node.at.map(|at| at.timestamp().to_string()).into()),
        NodeField::Content => ("content", node.description.as_str().into()),
        NodeField::ContentPreview => ("content_preview", format_preview(&node.description).into()),
        NodeField::Summary => ("summary", format_preview(&node.description).into()),
    }
}

fn format_preview(text: &str) -> String {
    match text.char_indices().nth(MAX_PREVIEW_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

pub(super) fn get_node_type(node: &KnownEntity) -> &str {
    node.profile.type_name.as_deref().unwrap_or("entity")
}

/// An object that has `items` under `name`, and their `count`.
pub(super) fn build_counted_list(name: &str, items: Vec<Value>) -> Value {
    let mut output = json!({"count": items.len()});
    output[name] = items.into();
    output
}

/// ZeroClaw's results have no `truncated` field, so a complete result omits it.
pub(super) fn mark_truncated(output: &mut Value, is_truncated: bool) {
    if is_truncated {
        output["truncated"] = true.into();
    }
}
