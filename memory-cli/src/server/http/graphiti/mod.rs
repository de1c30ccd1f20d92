//! Graphiti's REST routes.
//!
//! Where Graphiti's server and its client scripts disagree, this follows the scripts: a message is
//! stored before the response, which is 200, a repeated message is stored once, and an ended fact is
//! found only by a query about its period.
//!
//! Invariant: these routes reach only the graph's groups, never files or conversations.

mod wire;

use axum::body::Bytes;
use axum::extract::{FromRequest, Path, Query, Request};
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Extension, Json, Router};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use trilith::{
    Agent, Entity, Error, Forget, Hit, Kind, Layer, Recall, Record, Space, When, limits, unblock,
};

use self::wire::{EpisodesParams, MessagesRequest, NodeRequest, SearchRequest};
use super::caller::Caller;
use super::error::HttpError;

const DEFAULT_FACTS: usize = 10;
const MAX_FACTS: usize = 1_000;

type JsonResult = Result<Json<Value>, HttpError>;

pub(super) fn build_routes() -> Router {
    Router::new()
        .route("/healthcheck", get(async || Json(json!({"status": "ok"}))))
        .route("/messages", post(add_messages))
        .route("/search", post(search_facts))
        .route("/get-memory", post(get_memory))
        .route("/entity-node", post(add_node))
        .route("/entity-edge/{uuid}", get(get_edge).delete(delete_edge))
        .route("/episodes/{group_id}", get(list_episodes))
        .route("/episode/{uuid}", delete(delete_episode))
        .route("/group/{group_id}", delete(delete_group))
        .route("/clear", post(refuse_clear))
}

/// Unlike [`Json`], accepts an unpaired surrogate, and rejects with a body that the scripts print.
struct JsonBody<T>(T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = HttpError;

    async fn from_request(request: Request, state: &S) -> Result<Self, HttpError> {
        let body = Bytes::from_request(request, state).await?;
        let value = trilith::text::parse_json(body.trim_ascii(), "a JSON object");
        Ok(Self(value.map_err(Error::BadCall)?))
    }
}

async fn add_messages(
    Extension(caller): Extension<Caller>,
    JsonBody(request): JsonBody<MessagesRequest>,
) -> JsonResult {
    let (agent, group) = caller.resolve_group_writer(&request.group_id)?;
    for message in &request.messages {
        limits::TEXT.check_size(message.content.len())?;
    }
    unblock(move || {
        for message in request.messages {
            match agent.graph().group(group.as_str())?.log(message.into_episode()) {
                Ok(_) | Err(Error::Forgotten { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(build_success("Messages added"))
    })
    .await
}

async fn search_facts(
    Extension(caller): Extension<Caller>,
    JsonBody(request): JsonBody<SearchRequest>,
) -> JsonResult {
    let mut groups = Vec::new();
    for group_id in request.group_ids.iter().flatten().chain(&request.group_id) {
        if !group_id.is_empty() {
            let (_, group) = caller.memory.writer_of(group_id)?;
            groups.push(group);
        }
    }
    let limit = request.max_facts.unwrap_or(DEFAULT_FACTS).min(MAX_FACTS);
    let mut recall = Recall::new(request.query).layers([Layer::Graph]).limit(limit);
    recall.groups = (!groups.is_empty()).then_some(groups);

    let agent = caller.resolve_agent(None)?;
    unblock(move || {
        let hits = agent.recall(recall)?.hits;
        let facts: Vec<_> = hits.iter().filter_map(|hit| format_hit(&agent, hit)).collect();
        Ok(Json(json!({"facts": facts})))
    })
    .await
}

fn format_hit(agent: &Agent, hit: &Hit) -> Option<Value> {
    let id = hit.id?;
    if let Ok(fact) = agent.graph().fact(id) {
        return Some(wire::format_fact(&fact));
    }
    let name = if hit.entity.is_some() { "ENTITY" } else { "EPISODE" };
    Some(wire::format_as_fact(id, name, &hit.text, hit.at.map(When::from)))
}

/// Searches one group, with the messages' contents as the query.
async fn get_memory(
    caller: Extension<Caller>,
    JsonBody(request): JsonBody<MessagesRequest>,
) -> JsonResult {
    let contents: Vec<_> = request.messages.into_iter().map(|message| message.content).collect();
    let search = SearchRequest {
        query: contents.join("\n"),
        group_ids: None,
        group_id: Some(request.group_id),
        max_facts: request.max_facts,
    };
    search_facts(caller, JsonBody(search)).await
}

async fn add_node(
    Extension(caller): Extension<Caller>,
    JsonBody(node): JsonBody<NodeRequest>,
) -> Result<(StatusCode, Json<Value>), HttpError> {
    let (agent, group) = caller.resolve_group_writer(&node.group_id)?;
    unblock(move || {
        let entity = Entity::new(node.name).id(&node.uuid).description(node.summary);
        let receipt = agent.graph().group(group.as_str())?.describe(entity)?;
        let record = find_group_record(&agent, &receipt.id.to_string(), "node")?;
        Ok((StatusCode::CREATED, Json(wire::format_node(&record, &node.uuid, &node.group_id))))
    })
    .await
}

async fn get_edge(Extension(caller): Extension<Caller>, Path(uuid): Path<String>) -> JsonResult {
    let agent = caller.resolve_agent(None)?;
    unblock(move || {
        let Record { id, content, .. } = find_group_record(&agent, &uuid, "edge")?;
        let edge = match content.kind() {
            Kind::Assertion => wire::format_fact(&agent.graph().fact(id)?),
            _ => wire::format_as_fact(id, "EPISODE", &content.text, Some(content.at.into())),
        };
        Ok(Json(edge))
    })
    .await
}

async fn list_episodes(
    Extension(caller): Extension<Caller>,
    Path(group_id): Path<String>,
    Query(params): Query<EpisodesParams>,
) -> JsonResult {
    let agent = caller.resolve_agent(None)?;
    let (_, group) = caller.memory.writer_of(&group_id)?;
    unblock(move || {
        let records = agent.graph().group(group.as_str())?.latest_episodes(params.last_n)?;
        Ok(Json(records.iter().map(|record| wire::format_episode(record, &group_id)).collect()))
    })
    .await
}

async fn delete_edge(Extension(caller): Extension<Caller>, Path(uuid): Path<String>) -> JsonResult {
    unblock(move || erase_group_record(&caller, &uuid, "edge")).await?;
    Ok(build_success("Entity Edge deleted"))
}

async fn delete_episode(
    Extension(caller): Extension<Caller>,
    Path(uuid): Path<String>,
) -> JsonResult {
    unblock(move || erase_group_record(&caller, &uuid, "node")).await?;
    Ok(build_success("Episode deleted"))
}

async fn delete_group(
    Extension(caller): Extension<Caller>,
    Path(group_id): Path<String>,
) -> JsonResult {
    let (_, group) = caller.resolve_group_writer(&group_id)?;
    unblock(move || caller.memory.forget(&Forget::Group(group.to_string()))).await?;
    Ok(build_success("Group deleted"))
}

async fn refuse_clear() -> HttpError {
    HttpError::build_forbidden("no token may clear every group; delete your own")
}

/// Returns the record `uuid` if it is in a group. `noun` names the record in the 404 response.
fn find_group_record(agent: &Agent, uuid: &str, noun: &str) -> Result<Record, HttpError> {
    if let Some(id) = wire::parse_uuid(uuid)
        && let Some(record) = agent.get(id)?
        && matches!(record.space, Space::Group(_))
    {
        return Ok(record);
    }
    Err(HttpError::new(StatusCode::NOT_FOUND, format!("{noun} {uuid} not found")))
}

fn erase_group_record(caller: &Caller, uuid: &str, noun: &str) -> Result<(), HttpError> {
    let record = find_group_record(&caller.resolve_agent(None)?, uuid, noun)?;
    let group_id = record.space.agent().map(|group| format!("openclaw-{group}"));
    let (writer, _) = caller.resolve_group_writer(&group_id.unwrap_or_default())?;
    writer.forget(record.id)?;
    Ok(())
}

fn build_success(message: &str) -> Json<Value> {
    Json(json!({"message": message, "success": true}))
}
