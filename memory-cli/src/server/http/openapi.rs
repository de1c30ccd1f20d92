//! The OpenAPI 3.1 document at `/openapi.json`, generated from the registry of `trilith::ops`.
//!
//! Invariant: this module names no operation, so a new operation needs no change here.

use axum::routing::get;
use axum::{Json, Router};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};
use trilith::ops::{self, Callers, Operation};

use super::error::{ERROR_STATUSES, ErrorBody};
use super::session_params::SessionParams;

const DESCRIPTION: &str = "Memory for AI agents. The token selects the agent, and the query \
    parameters select the session. A request without `user`, `room` or `owner` acts as the agent, \
    outside any session. The routes for Graphiti's clients are not described here.";

pub(super) fn build_routes() -> Router {
    Router::new().route("/openapi.json", get(async || Json(build_document())))
}

fn build_document() -> Value {
    let mut builder = DocumentBuilder::new();
    let mut paths = Map::new();
    for operation in ops::list_operations() {
        let path_item = json!({"post": builder.describe_operation(operation)});
        paths.insert(format!("/v1/{}", operation.name), path_item);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Trilith",
            "version": env!("CARGO_PKG_VERSION"),
            "description": DESCRIPTION,
        },
        "security": [{"bearerToken": []}],
        "paths": paths,
        "components": builder.into_components(),
    })
}

/// Collects the components that operations refer to.
///
/// There are two generators because a field with a default is optional in a request, but always
/// present in a response.
struct DocumentBuilder {
    request_generator: SchemaGenerator,
    response_generator: SchemaGenerator,
    parameters: Map<String, Value>,
}

impl DocumentBuilder {
    fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        let settings = settings.with_transform(RecursiveTransform(remove_rust_sections));
        Self {
            request_generator: settings.clone().for_deserialize().into_generator(),
            response_generator: settings.for_serialize().into_generator(),
            parameters: describe_session_parameters(),
        }
    }

    fn describe_operation(&mut self, operation: &Operation) -> Value {
        let request_schema = operation.build_request_schema(&mut self.request_generator);
        let response_schema = operation.build_response_schema(&mut self.response_generator);

        let mut responses = Map::new();
        responses.insert("200".into(), describe_body("The operation succeeded.", &response_schema));
        for (status, _) in ERROR_STATUSES {
            let reference = build_reference("responses", status.as_str());
            responses.insert(status.as_str().into(), reference);
        }
        let mut parameters = Vec::new();
        for name in self.parameters.keys() {
            if name == "agent" || operation.callers != Callers::AgentOnly {
                parameters.push(build_reference("parameters", name));
            }
        }
        json!({
            "operationId": operation.name,
            "description": operation.description,
            "x-read-only": operation.is_read_only,
            "parameters": parameters,
            "requestBody": {
                "required": true,
                "content": {"application/json": {"schema": request_schema}},
            },
            "responses": responses,
        })
    }

    fn into_components(mut self) -> Value {
        let error_schema = self.response_generator.subschema_for::<ErrorBody>();
        let mut error_responses = Map::new();
        for (status, cause) in ERROR_STATUSES {
            error_responses.insert(status.as_str().into(), describe_body(cause, &error_schema));
        }
        // A type that occurs on both sides keeps its request schema, which requires fewer fields.
        let mut schemas = self.response_generator.take_definitions(true);
        schemas.extend(self.request_generator.take_definitions(true));
        json!({
            "schemas": schemas,
            "parameters": self.parameters,
            "responses": error_responses,
            "securitySchemes": {
                "bearerToken": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "A token from `trilith --agent NAME token`.",
                },
            },
        })
    }
}

/// Returns one query parameter for each field of [`SessionParams`], by name.
fn describe_session_parameters() -> Map<String, Value> {
    let schema = schemars::schema_for!(SessionParams).to_value();
    let mut parameters = Map::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        // The type of an `Option` is `[TYPE, "null"]`, but a query string has no null.
        let type_name = field["type"].get(0).unwrap_or(&field["type"]);
        let parameter = json!({
            "name": name,
            "in": "query",
            "description": field["description"],
            "schema": {"type": type_name},
        });
        parameters.insert(name.clone(), parameter);
    }
    parameters
}

fn describe_body(description: &str, schema: &Schema) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

fn build_reference(section: &str, name: &str) -> Value {
    json!({"$ref": format!("#/components/{section}/{name}")})
}

/// Truncates a description, which is a doc comment, before its first heading or Rust example.
fn remove_rust_sections(schema: &mut Schema) {
    let Some(Value::String(description)) = schema.get_mut("description") else { return };
    for marker in ["\n\n#", "\n\n```"] {
        if let Some(index) = description.find(marker) {
            description.truncate(index);
        }
    }
}
