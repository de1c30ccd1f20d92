//! JSON Schemas of the types that serialize as strings, for which none can be derived.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::{Moment, Name, Pseudonym, RecordId, Space, When};

macro_rules! impl_json_schema {
    ($type:ident, $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

impl_json_schema!(RecordId, {
    "type": "string",
    "pattern": "^[0-9a-fA-F]{32}$",
    "description": "The id of a record: 32 hex digits.",
});
impl_json_schema!(Name, {
    "type": "string",
    "description": "The case-insensitive name of an agent, a graph group or a profile.",
});
impl_json_schema!(Pseudonym, {
    "type": "string",
    "description": "The salted hash of a user or a room: 32 hex digits, or `owner`.",
});
impl_json_schema!(Space, {
    "type": "string",
    "description": "A unit of access, such as `shared`, `private/piper` or `group/piper`.",
});
impl_json_schema!(Moment, {
    "type": "string",
    "format": "date-time",
    "description": "An instant with its UTC offset.",
});
impl_json_schema!(When, {
    "type": "string",
    "description": "A year, month, day or instant: `2024`, `2024-03`, `2024-03-14`, \
        `2024-03-14T09:30+01:00` or Unix time. A time without an offset is in the store's time zone.",
});
