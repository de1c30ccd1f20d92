//! The HTTP server, on the loopback interface.
//!
//! | Routes | Module | Token |
//! |---|---|---|
//! | `/v1/OPERATION` | this one, from `trilith::ops` | an agent's, or the inspector's to read |
//! | `/messages`, `/search` and others | `graphiti` | the same |
//! | `/overview` | `inspector` | the inspector's |
//! | `/openapi.json`, and the inspector's page | `openapi`, `inspector` | none |
//!
//! Invariant: a route that needs no token returns no data from the store.

mod caller;
mod connections;
mod error;
mod graphiti;
mod inspector;
mod openapi;
mod session_params;
pub mod tokens;

use std::io::IsTerminal;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{self, DefaultBodyLimit, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router, middleware};
use serde_json::json;
use tokio::net::TcpListener;
use trilith::tokens::TokenStore;
use trilith::{Memory, ops};

use self::caller::{Authenticator, Caller};
use self::error::HttpError;
use self::session_params::SessionParams;
use crate::output;

/// Fits a turn of two messages of the maximum size, with their JSON escapes.
const MAX_BODY_BYTES: usize = 8 << 20;

/// Prints the server's URL, and serves until the process gets a stop signal.
pub async fn serve_http(
    memory: Memory,
    store_directory: &Path,
    port: u16,
    open_browser: bool,
    is_json_output: bool,
) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    let url = format!("http://{}", listener.local_addr()?);
    let inspector_token = tokens::generate_token()?;
    let inspector_url = format!("{url}/#{inspector_token}");
    let stop_signal = listen_for_stop_signal()?;

    // The inspector's token reads everything, so it stays out of a service's log by default.
    let may_print_token = is_json_output || std::io::stdout().is_terminal();
    let urls = json!({"url": url, "inspector": may_print_token.then_some(&inspector_url)});
    output::Printer { json: true }.print_response(&urls)?;
    let token_store = TokenStore::new(store_directory);
    if token_store.is_empty()? {
        output::print_warning(
            "No agent has a token yet. Make one with `trilith --agent NAME token`.",
        );
    }
    let _redirect_file = open_browser
        .then(|| inspector::open_in_browser(store_directory, &inspector_url))
        .transpose()?;

    let router = build_router(Authenticator::new(memory, token_store, &inspector_token));
    connections::serve_connections(listener, router, stop_signal).await;
    Ok(())
}

/// Returns a future that completes on Ctrl-C or a termination request.
pub fn listen_for_stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
    })
}

fn build_router(authenticator: Authenticator) -> Router {
    let api_routes = Router::new()
        .route("/v1/{operation}", post(run_operation))
        .merge(graphiti::build_routes())
        .merge(inspector::build_api_routes());
    let authentication =
        middleware::from_fn_with_state(Arc::new(authenticator), caller::authenticate_request);
    // `api_routes` is a fallback, so that authentication can strip `/t/TOKEN` before routing.
    let authenticated_routes = Router::new()
        .fallback_service(api_routes)
        .layer(middleware::from_fn(connections::read_body))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(authentication);
    let public_routes = inspector::build_page_routes().merge(openapi::build_routes());
    public_routes.fallback_service(authenticated_routes)
}

async fn run_operation(
    Extension(caller): Extension<Caller>,
    extract::Path(name): extract::Path<String>,
    params: Result<Query<SessionParams>, QueryRejection>,
    body: Bytes,
) -> Result<Response, HttpError> {
    let Query(params) = params?;
    let operation = ops::named(&name)
        .map_err(|error| HttpError::new(StatusCode::NOT_FOUND, error.to_string()))?;
    if !operation.is_read_only {
        caller.check_write_access()?;
    }
    trilith::unblock(move || {
        let handle = params.open_handle(&caller)?;
        let response = operation.call(&handle, &body)?;
        Ok(([(header::CONTENT_TYPE, "application/json")], response).into_response())
    })
    .await
}
