//! Reduces a derived JSON Schema to the subset that OpenAI's and Gemini's function calling share.
//!
//! ```text
//! Option<usize>   {"type": ["integer", "null"], "format": "uint", "minimum": 0}
//! becomes         {"type": "integer"}
//! ```
//!
//! Invariant: every subschema has one `type`, by which `tool_arguments` converts a model's value.
//! An enum with data has none, so it cannot be a tool's argument.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

pub(super) fn build_tool_schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    let derived_schema = settings.into_generator().into_root_schema_for::<T>();

    let mut schema = simplify_schema(derived_schema.as_value());
    // The model gets `Op::DESCRIPTION`, and not the doc comment of the request type.
    schema.retain(|keyword, _| keyword != "description");
    schema.entry("properties").or_insert(json!({}));
    schema.entry("required").or_insert(json!([]));
    schema.into()
}

fn simplify_schema(schema: &Value) -> Map<String, Value> {
    // An optional enum is `anyOf` the enum and `null`.
    let mut simplified = match schema["anyOf"].as_array().map(Vec::as_slice) {
        Some([inner, null]) if null["type"] == "null" => simplify_schema(inner),
        _ => Map::new(),
    };
    // An enum with documented variants is `oneOf` their names.
    if let Some(names) = list_variant_names(schema) {
        simplified.insert("type".into(), "string".into());
        simplified.insert("enum".into(), names.into());
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        if let Some(value) = simplify_keyword(keyword, value) {
            simplified.insert(keyword.clone(), value);
        }
    }
    simplified
}

/// Returns the value to keep for `keyword`, or `None` to drop the keyword.
fn simplify_keyword(keyword: &str, value: &Value) -> Option<Value> {
    match (keyword, value) {
        ("type", Value::Array(types)) => types.iter().find(|name| *name != "null").cloned(),
        ("enum", Value::Array(names)) => {
            Some(names.iter().filter(|name| !name.is_null()).cloned().collect())
        }
        ("description", Value::String(text)) => Some(text.replace('\n', " ").into()),
        ("items", _) => Some(simplify_schema(value).into()),
        ("properties", Value::Object(properties)) => {
            let mut simplified = Map::new();
            for (name, property) in properties {
                simplified.insert(name.clone(), simplify_schema(property).into());
            }
            Some(simplified.into())
        }
        // Every unsigned integer has this bound.
        ("minimum", _) if *value == 0 => None,
        ("type" | "required" | "minimum" | "maximum", _) => Some(value.clone()),
        _ => None,
    }
}

/// Returns the names in the `oneOf` of `schema`, if every variant is a unit variant.
fn list_variant_names(schema: &Value) -> Option<Vec<Value>> {
    let mut names = Vec::new();
    for variant in schema["oneOf"].as_array()? {
        match variant.get("const") {
            Some(name) => names.push(name.clone()),
            None => names.extend_from_slice(variant["enum"].as_array()?),
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use trilith_core::Direction;

    use super::*;

    #[test]
    fn flattens_optional_enum_to_string() {
        #[derive(JsonSchema)]
        #[expect(dead_code, reason = "only the schema is used")]
        struct Request {
            /// Which facts
            /// to follow
            direction: Option<Direction>,
        }
        let expected = json!({
            "type": "string", "enum": ["out", "in", "both"], "description": "Which facts to follow",
        });
        assert_eq!(build_tool_schema::<Request>()["properties"]["direction"], expected);
    }
}
