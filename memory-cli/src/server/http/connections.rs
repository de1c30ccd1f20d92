//! Accepts HTTP connections, and bounds how long a client can keep one without making progress.
//!
//! A connection either waits for its client (to send a request or read a response) or runs a
//! handler. Only waiting times out or is evicted, so a request that was read gets its response.

use std::io::ErrorKind;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::error::HttpError;

/// The longest wait for a request's headers, or for the client to read a response.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than `CLIENT_TIMEOUT`, so that the client gets a 408 before the connection closes.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// How long unread input is discarded before closing.
const LINGER_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the server stays at its connection limit before it evicts the waiting connections.
const EVICTION_DELAY: Duration = Duration::from_millis(250);
const MAX_CONNECTIONS: usize = 512;
const MIN_CONNECTIONS: usize = 4;

/// Whether a connection is running a handler. Each update restarts `CLIENT_TIMEOUT`.
#[derive(Clone)]
struct HandlerState(watch::Sender<bool>);

/// A command from the accept loop to every open connection.
#[derive(Clone, Copy)]
enum Signal {
    EvictIfWaiting,
    Shutdown,
}

/// Serves `router` until `stop` completes, and then until every running handler has responded.
pub(super) async fn serve_connections(
    listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let (signals, _) = watch::channel(Signal::EvictIfWaiting);
    let mut connections = JoinSet::new();
    tokio::select! {
        () = accept_connections(listener, &router, &signals, &mut connections) => {}
        () = stop => {}
    }
    signals.send_replace(Signal::Shutdown);
    while connections.join_next().await.is_some() {}
}

async fn accept_connections(
    listener: TcpListener,
    router: &Router,
    signals: &watch::Sender<Signal>,
    connections: &mut JoinSet<()>,
) {
    let mut connection_limit = MAX_CONNECTIONS;
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= connection_limit {
            if timeout(EVICTION_DELAY, connections.join_next()).await.is_err() {
                signals.send_replace(Signal::EvictIfWaiting);
            }
            continue;
        }
        match listener.accept().await {
            Ok((stream, _)) => {
                connections.spawn(serve_connection(stream, router.clone(), signals.subscribe()));
            }
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset
                ) => {}
            // The process is out of file descriptors. Leave half of them to the store.
            Err(_) => {
                connection_limit = (connections.len() / 2).max(MIN_CONNECTIONS);
                sleep(EVICTION_DELAY).await;
            }
        }
    }
}

async fn serve_connection(
    mut stream: TcpStream,
    router: Router,
    mut signals: watch::Receiver<Signal>,
) {
    let _ = stream.set_nodelay(true);
    let (state, mut is_handling) = watch::channel(false);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        let state = state.clone();
        state.send_replace(false);
        request.extensions_mut().insert(HandlerState(state.clone()));
        let response = router.call(request);
        async move {
            let response = response.await;
            state.send_replace(false);
            response
        }
    });
    {
        let mut builder = http1::Builder::new();
        builder.half_close(true).header_read_timeout(None);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        let mut wait_timeout = CLIENT_TIMEOUT;
        loop {
            tokio::select! {
                biased;
                _ = connection.as_mut() => break,
                Ok(()) = is_handling.changed() => {}
                Ok(()) = signals.changed() => match *signals.borrow() {
                    Signal::Shutdown => {
                        connection.as_mut().graceful_shutdown();
                        wait_timeout = LINGER_TIMEOUT;
                    }
                    Signal::EvictIfWaiting if !*is_handling.borrow() => return,
                    Signal::EvictIfWaiting => {}
                },
                () = sleep(wait_timeout) => if !*is_handling.borrow() {
                    return;
                },
            }
        }
    }
    // Closing a socket that has unread input resets it, and the client can lose an early response,
    // such as a 413 that was sent while it was still uploading.
    let mut sink = tokio::io::sink();
    tokio::select! {
        _ = timeout(LINGER_TIMEOUT, tokio::io::copy(&mut stream, &mut sink)) => {}
        _ = signals.changed() => {}
    }
}

/// Reads the whole body within `BODY_TIMEOUT`, and then exempts the connection from timeouts.
pub(super) async fn read_body(request: Request, next: Next) -> Result<Response, HttpError> {
    let (parts, body) = request.into_parts();
    let read = Bytes::from_request(Request::from_parts(parts.clone(), body), &());
    let Ok(result) = timeout(BODY_TIMEOUT, read).await else {
        let detail = format!("the body did not arrive within {} seconds", BODY_TIMEOUT.as_secs());
        return Err(HttpError::new(StatusCode::REQUEST_TIMEOUT, detail));
    };
    let bytes = result?;
    if let Some(HandlerState(state)) = parts.extensions.get() {
        state.send_replace(true);
    }
    Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await)
}
