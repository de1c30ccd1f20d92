//! Reading a call's arguments.
//!
//! Optional arguments are [normalized](crate::tool_arguments) as for every tool. Required ones are
//! read as ZeroClaw reads them: an empty string passes, and a value of the wrong type is missing.

use serde_json::Value;
use trilith_core::When;

use super::{ActionError, ActionResult, Knowledge};
use crate::tool_arguments::NormalizedArguments;

pub(super) const NODE_TYPES: [&str; 8] =
    ["pattern", "decision", "lesson", "expert", "technology", "client", "contact", "interaction"];

pub(super) const RELATIONS: [&str; 8] = [
    "uses",
    "replaces",
    "extends",
    "authored_by",
    "applies_to",
    "manages_client",
    "contact_of",
    "interacted_with",
];

const MAX_LIMIT: u64 = 100;

#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    pub(super) action: &'a str,
    pub(super) raw: &'a Value,
    pub(super) normalized: &'a NormalizedArguments,
}

impl<'a> Arguments<'a> {
    /// An optional argument, unless it is omitted or blank.
    pub(super) fn get_text(self, name: &str) -> Option<&'a str> {
        self.normalized.values.get(name)?.as_str()
    }

    /// An argument that may be blank.
    pub(super) fn get_required_text(self, name: &str) -> Option<&'a str> {
        match self.raw.get(name) {
            Some(value) => value.as_str(),
            // The model may have spelled the name differently, as in `nodeId`.
            None => self.get_text(name),
        }
    }

    /// An argument without which the call itself fails.
    pub(super) fn require_or_fail(self, name: &str) -> ActionResult<&'a str> {
        self.get_required_text(name)
            .ok_or_else(|| ActionError::BadCall(self.format_missing_message(name)))
    }

    /// An argument whose absence is reported to the model.
    pub(super) fn require_or_report(self, name: &str) -> ActionResult<&'a str> {
        self.get_required_text(name)
            .ok_or_else(|| ActionError::Reported(self.format_missing_message(name)))
    }

    pub(super) fn format_missing_message(self, name: &str) -> String {
        format!("missing '{name}' for {}", self.action)
    }

    /// Fails on a mistyped or unknown argument. Only the actions that ZeroClaw lacks call it.
    pub(super) fn check_for_write(self) -> ActionResult<()> {
        self.normalized.check_types()?;
        Ok(self.normalized.check_unknown_names(&Knowledge::schema())?)
    }

    pub(super) fn get_filter(self, name: &str) -> Option<&'a Value> {
        self.normalized.values.get("filters")?.get(name)
    }

    pub(super) fn get_list(self, name: &str) -> Vec<String> {
        collect_strings(self.normalized.values.get(name))
    }

    pub(super) fn get_limit(self, default: usize) -> usize {
        let limit = self.normalized.values.get("limit").and_then(Value::as_u64);
        limit.map_or(default, |limit| limit.clamp(1, MAX_LIMIT) as usize)
    }

    pub(super) fn parse_date(self) -> ActionResult<Option<When>> {
        Ok(self.get_text("date").map(str::parse).transpose()?)
    }
}

pub(super) fn collect_strings(list: Option<&Value>) -> Vec<String> {
    let items = list.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str).map(String::from).collect()
}

/// Returns `value` if it is in `allowed`. `label` names the argument in the error.
pub(super) fn check_enum_value<'a>(
    label: &str,
    allowed: &[&str],
    value: &'a str,
) -> ActionResult<&'a str> {
    if !allowed.contains(&value) {
        return Err(ActionError::BadCall(format!("unknown {label}: {value}")));
    }
    Ok(value)
}
