//! Authenticates a request, and decides which agents its token acts for.
//!
//! Invariant: a handler gets an [`Agent`] only through [`Caller`], which checks the token's agents.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::Response;
use trilith::tokens::TokenStore;
use trilith::{Agent, Memory, Name};

use super::error::HttpError;
use super::tokens::hash_token;

pub(super) struct Authenticator {
    memory: Memory,
    token_store: TokenStore,
    /// A hash, because `blake3::Hash` compares in constant time.
    inspector_token_hash: blake3::Hash,
}

/// The sender of an authenticated request.
#[derive(Clone)]
pub(super) struct Caller {
    pub(super) memory: Memory,
    role: Role,
}

#[derive(Clone)]
enum Role {
    /// Reads as any agent, and never writes.
    Inspector,
    /// Acts for these agents. The first is the token's holder.
    Agents(Vec<Name>),
}

impl Authenticator {
    pub(super) fn new(memory: Memory, token_store: TokenStore, inspector_token: &str) -> Self {
        Self { memory, token_store, inspector_token_hash: blake3::hash(inspector_token.as_bytes()) }
    }

    fn find_role(&self, token: Option<&str>) -> Result<Option<Role>, HttpError> {
        let Some(token) = token else { return Ok(None) };
        if blake3::hash(token.as_bytes()) == self.inspector_token_hash {
            return Ok(Some(Role::Inspector));
        }
        // The token's file is read on each request, so that revocation is immediate.
        let agents = self.token_store.find_agents(&hash_token(token))?;
        Ok((!agents.is_empty()).then_some(Role::Agents(agents)))
    }
}

/// Takes the token from `/t/TOKEN/…` or the `Authorization` header, and attaches the [`Caller`].
pub(super) async fn authenticate_request(
    State(authenticator): State<Arc<Authenticator>>,
    mut request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let path_parts = split_path_token(request.uri());
    let path_token = path_parts.map(|(token, _)| token);
    let token = path_token.or_else(|| get_bearer_token(request.headers()));
    let Some(role) = authenticator.find_role(token)? else {
        let advice = "give a token from `trilith token`, as a bearer header or after /t/ at the \
            start of the path";
        return Err(HttpError::new(StatusCode::UNAUTHORIZED, advice));
    };
    // A base URL that ends in a slash produces two slashes after the token.
    if let Some((_, route)) = path_parts
        && let Ok(uri) = format!("/{}", route.trim_start_matches('/')).parse()
    {
        *request.uri_mut() = uri;
    }
    request.extensions_mut().insert(Caller { memory: authenticator.memory.clone(), role });
    Ok(next.run(request).await)
}

/// Splits `/t/TOKEN/ROUTE?QUERY` into `TOKEN` and `ROUTE?QUERY`.
fn split_path_token(uri: &Uri) -> Option<(&str, &str)> {
    uri.path_and_query()?.as_str().strip_prefix("/t/")?.split_once('/')
}

fn get_bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Caller {
    /// Returns the agent called `name` or, by default, the token's holder.
    pub(super) fn resolve_agent(&self, name: Option<&str>) -> Result<Agent, HttpError> {
        let Role::Agents(agents) = &self.role else {
            return Ok(self.memory.agent(name.unwrap_or("main"))?);
        };
        let holder = agents.first().map(Name::as_str);
        let agent = self.memory.agent(name.or(holder).unwrap_or_default())?;
        let name = agent.scope().agent();
        if !agents.contains(name) {
            let detail = format!("this token does not act for agent `{name}`");
            return Err(HttpError::build_forbidden(detail));
        }
        Ok(agent)
    }

    /// Returns the agent that writes the group with Graphiti's id `group_id`, and the group's name.
    pub(super) fn resolve_group_writer(&self, group_id: &str) -> Result<(Agent, Name), HttpError> {
        self.check_write_access()?;
        let (writer, group) = self.memory.writer_of(group_id)?;
        let writer = writer.scope().agent();
        if *writer == group {
            return Ok((self.resolve_agent(Some(writer.as_str()))?, group));
        }
        // An agent that has the name of a `user-*` group also writes that group.
        for name in [&group, writer] {
            if let Ok(agent) = self.resolve_agent(Some(name.as_str())) {
                return Ok((agent, group.clone()));
            }
        }
        Err(HttpError::build_forbidden(format!(
            "only the orchestrator, `{writer}`, writes group `{group}`; `access.orchestrator` in \
            trilith.toml names it"
        )))
    }

    pub(super) fn check_write_access(&self) -> Result<(), HttpError> {
        match self.role {
            Role::Agents(_) => Ok(()),
            Role::Inspector => {
                Err(HttpError::build_forbidden("the inspector's token is read-only"))
            }
        }
    }

    pub(super) fn check_inspector(&self) -> Result<(), HttpError> {
        match self.role {
            Role::Agents(_) => {
                Err(HttpError::build_forbidden("this route needs the inspector's token"))
            }
            Role::Inspector => Ok(()),
        }
    }
}
