//! The query string of `/v1/OPERATION`, which selects the agent and the session.
//!
//! Invariant: omitting or misspelling a session's parameter never widens its scope.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use trilith::{Handle, Session};

use super::caller::Caller;
use super::error::HttpError;

/// The doc comments of the fields are the parameters' descriptions in the OpenAPI document.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SessionParams {
    /// One of the agents that the token acts for. By default, the token's holder.
    agent: Option<String>,
    /// The session's key, `http` by default. Requires `user`, `room` or `owner=true`.
    session: Option<String>,
    /// The identity of the user in a direct session or, with `room`, of the speaker.
    user: Option<String>,
    /// The name of the room that the session is in.
    room: Option<String>,
    /// Whether to act as the owner's local session. Excludes `user` and `room`.
    #[serde(default)]
    owner: bool,
    /// The agent's profile. Requires `user`, `room` or `owner=true`.
    profile: Option<String>,
}

impl SessionParams {
    pub(super) fn open_handle(self, caller: &Caller) -> Result<Handle, HttpError> {
        let agent = caller.resolve_agent(self.agent.as_deref())?;
        let key = self.session.as_deref().unwrap_or("http");
        let reject = |detail: &str| Err(HttpError::new(StatusCode::BAD_REQUEST, detail));
        // Decoding replaces invalid UTF-8, which would give different people one identity.
        let is_lossy = |identifier: &String| identifier.contains(char::REPLACEMENT_CHARACTER);
        if [&self.user, &self.room, &self.session].into_iter().flatten().any(is_lossy) {
            return reject("`user`, `room` and `session` must be percent-encoded UTF-8");
        }
        let session = match (self.owner, self.room, self.user) {
            (true, None, None) => Session::local(key),
            (true, ..) => return reject("`owner=true` cannot be combined with `user` or `room`"),
            (false, Some(room), Some(user)) => Session::room(key, room).speaker(user),
            (false, Some(room), None) => Session::room(key, room),
            (false, None, Some(user)) => Session::direct(key, user),
            (false, None, None) if self.session.is_some() || self.profile.is_some() => {
                return reject("`session` and `profile` need `user`, `room` or `owner=true`");
            }
            (false, None, None) => return Ok(Handle::clone(&agent)),
        };
        let handle = agent.session(match self.profile {
            Some(profile) => session.profile(profile),
            None => session,
        });
        handle.scope().check_profile()?;
        Ok(handle)
    }
}
