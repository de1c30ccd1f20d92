//! The routes of the inspector, a read-only web page. Its static files contain no data, so only its
//! API requests need a token.

use std::io::Write;
use std::path::Path;

use axum::http::header;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use trilith::Kind;

use super::caller::Caller;
use super::error::HttpError;
use crate::output;

/// The page never parses stored text as HTML, and this policy blocks scripts even if it did.
/// Inline styles are allowed because Cytoscape adds a style element.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; \
    style-src 'self' 'unsafe-inline'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// The path, the content type and the content of each file.
const STATIC_FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("../../../inspector/index.html")),
    ("/inspector.css", "text/css", include_str!("../../../inspector/inspector.css")),
    ("/inspector.js", "text/javascript", include_str!("../../../inspector/inspector.js")),
    (
        "/cytoscape.min.js",
        "text/javascript",
        include_str!("../../../inspector/vendor/cytoscape.min.js"),
    ),
];

pub(super) fn build_page_routes() -> Router {
    let mut router = Router::new();
    for (path, content_type, content) in STATIC_FILES {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        ];
        router = router.route(path, get((headers, content)));
    }
    router
}

pub(super) fn build_api_routes() -> Router {
    Router::new().route("/overview", post(get_overview))
}

/// Returns the store's status, its dead letters, and the entity on which the graph view starts.
async fn get_overview(Extension(caller): Extension<Caller>) -> Result<Json<Value>, HttpError> {
    caller.check_inspector()?;
    trilith::unblock(move || {
        let records = caller.resolve_agent(None)?.list(Kind::Assertion, None, 1)?;
        let assertion = records.first().and_then(|record| record.content.assertion());
        let start_entity = assertion.map(|assertion| assertion.identities()[0]);
        Ok(Json(json!({
            "status": caller.memory.status()?,
            "dead": caller.memory.outbox().list_dead_letters()?,
            "start": start_entity,
        })))
    })
    .await
}

/// Opens `url` through a private file that redirects to it, because `url` contains a token and
/// other users can see a process's arguments. Dropping the result deletes the file.
pub(super) fn open_in_browser(directory: &Path, url: &str) -> anyhow::Result<NamedTempFile> {
    let mut file =
        tempfile::Builder::new().prefix("inspector").suffix(".html").tempfile_in(directory)?;
    write!(file, r#"<meta http-equiv="refresh" content="0; url={url}">"#)?;
    if let Err(error) = open::that_detached(file.path()) {
        output::print_warning(format_args!(
            "No browser could be opened ({error}). Open the inspector's address yourself."
        ));
    }
    Ok(file)
}
