//! Normalizes a model's arguments against a tool's JSON Schema. Every tool uses these rules:
//!
//! - `null`, and a blank string or an empty list for an optional argument, mean "omitted".
//! - A value of another JSON type is converted if the conversion is unambiguous: `"5"`, `"true"`, `8080` for a
//!   string, or a list or object encoded as a string.
//! - Names match regardless of case, `_` and `-`, so `max_results` is `maxResults`.
//! - An unknown argument is ignored, unless ignoring it could change what a write does.

use serde_json::{Map, Number, Value};
use trilith_core::{Error, Result};

/// Gemini CLI adds this scheduling flag to every call. It is not addressed to the tool.
const HOST_ARGUMENT: &str = "wait_for_previous";
/// Undeclared options that restrict a write. Ignoring one would erase or share unintentionally.
const RESTRICTING_ARGUMENTS: [&str; 4] = ["dryrun", "preview", "private", "visibility"];

/// The arguments of one call, under their declared names and with their declared types.
#[derive(Debug, Default)]
pub(crate) struct NormalizedArguments {
    pub(crate) values: Map<String, Value>,
    /// The arguments that the schema does not declare.
    pub(crate) unknown_names: Vec<String>,
    /// One message for each argument that cannot be converted to its declared type.
    type_errors: Vec<String>,
}

impl NormalizedArguments {
    pub(crate) fn new(schema: &Value, arguments: Value) -> Self {
        let mut normalized = Self::default();
        match decode_json_string(arguments) {
            Value::Object(fields) => normalized.values = normalized.convert_fields(schema, fields),
            Value::Null => {}
            _ => normalized.type_errors.push("the arguments must be a JSON object".into()),
        }
        normalized
    }

    /// Fails if an argument cannot be converted to its declared type.
    pub(crate) fn check_types(&self) -> Result<()> {
        if self.type_errors.is_empty() {
            return Ok(());
        }
        Err(Error::BadCall(self.type_errors.join("; ")))
    }

    /// For a write: fails if an unknown argument restricts the write, or is a variant of the name
    /// of an omitted argument, as `shared` is of `share`.
    pub(crate) fn check_unknown_names(&self, schema: &Value) -> Result<()> {
        for unknown_name in &self.unknown_names {
            let folded_name = fold_name(unknown_name);
            let is_variant = |name: &str| {
                let declared_name = fold_name(name);
                declared_name.starts_with(&folded_name) || folded_name.starts_with(&declared_name)
            };
            let mut omitted_names =
                list_declared_names(schema).filter(|name| !self.values.contains_key(*name));
            if RESTRICTING_ARGUMENTS.contains(&folded_name.as_str())
                || omitted_names.any(is_variant)
            {
                let declared_names = Vec::from_iter(list_declared_names(schema)).join(", ");
                return Err(Error::BadCall(format!(
                    "unknown argument `{unknown_name}`; nothing was changed. \
                     The arguments are: {declared_names}"
                )));
            }
        }
        Ok(())
    }

    fn convert_fields(&mut self, schema: &Value, fields: Map<String, Value>) -> Map<String, Value> {
        let mut converted_fields = Map::new();
        for (given_name, value) in fields {
            let folded_name = fold_name(&given_name);
            let Some(name) =
                list_declared_names(schema).find(|name| fold_name(name) == folded_name)
            else {
                if given_name != HOST_ARGUMENT && !is_empty_value(&value) {
                    self.unknown_names.push(given_name);
                }
                continue;
            };
            let mut required_names = schema["required"].as_array().into_iter().flatten();
            let is_required = required_names.any(|required_name| required_name == name);
            if value.is_null() || (is_empty_value(&value) && !is_required) {
                continue;
            }
            let field_schema = &schema["properties"][name];
            let Some(value) = self.convert_value(field_schema, value) else {
                let type_name = field_schema["type"].as_str().unwrap_or_default();
                let constraint = if type_name == "integer" { " and not be negative" } else { "" };
                self.type_errors.push(format!("`{name}` must have type {type_name}{constraint}"));
                continue;
            };
            // Of two spellings of one argument, the declared spelling takes precedence.
            let is_first_or_exact = given_name == name || !converted_fields.contains_key(name);
            if is_first_or_exact && (is_required || !is_empty_value(&value)) {
                converted_fields.insert(name.into(), value);
            }
        }
        converted_fields
    }

    fn convert_value(&mut self, schema: &Value, value: Value) -> Option<Value> {
        match schema["type"].as_str()? {
            "string" => convert_to_string(value).map(Value::from),
            "number" => convert_to_number(&value).map(Value::from),
            "integer" => convert_to_integer(&value).map(Value::from),
            "boolean" => convert_to_boolean(value).map(Value::from),
            "array" => convert_to_string_list(&value).map(Value::from),
            _ => match decode_json_string(value) {
                Value::Object(fields) => Some(self.convert_fields(schema, fields).into()),
                _ => None,
            },
        }
    }
}

fn list_declared_names(schema: &Value) -> impl Iterator<Item = &str> {
    schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}

fn fold_name(name: &str) -> String {
    name.replace(['_', '-'], "").to_ascii_lowercase()
}

fn is_empty_value(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// Parses a string that contains JSON. Returns any other value unchanged.
fn decode_json_string(value: Value) -> Value {
    value.as_str().and_then(|text| text.parse().ok()).unwrap_or(value)
}

fn convert_to_string(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn convert_to_number(value: &Value) -> Option<Number> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::String(text) => Number::from_f64(text.trim().parse().ok()?),
        _ => None,
    }
}

/// Every integer argument is a count or an offset, so a negative value is invalid.
fn convert_to_integer(value: &Value) -> Option<u32> {
    let number = convert_to_number(value)?.as_f64()?;
    // The cast saturates, and each tool clamps to a far lower maximum.
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u32)
}

fn convert_to_boolean(value: Value) -> Option<bool> {
    match convert_to_string(value)?.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// Accepts a list, a list encoded as a string, or comma-separated text. As in ZeroClaw, items that
/// are not strings are dropped.
fn convert_to_string_list(value: &Value) -> Option<Vec<String>> {
    let decoded_value = decode_json_string(value.clone());
    let items: Vec<&str> = match decoded_value.as_array() {
        Some(items) => items.iter().filter_map(Value::as_str).collect(),
        None => value.as_str()?.split(',').collect(),
    };
    let trimmed_items = items.into_iter().map(str::trim);
    Some(trimmed_items.filter(|item| !item.is_empty()).map(String::from).collect())
}
