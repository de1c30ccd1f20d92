//! The error responses of every route.

use axum::Json;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use trilith::Error;

/// The statuses with which `/v1/OPERATION` can fail, and their causes, for the OpenAPI document.
pub(super) const ERROR_STATUSES: [(StatusCode, &str); 10] = [
    (StatusCode::BAD_REQUEST, "The query string is invalid."),
    (StatusCode::UNAUTHORIZED, "The token is missing, unknown or revoked."),
    (StatusCode::FORBIDDEN, "The token or the session may not do this."),
    (StatusCode::NOT_FOUND, "The item does not exist, or the session may not read it."),
    (StatusCode::REQUEST_TIMEOUT, "The request body did not arrive in time."),
    (StatusCode::CONFLICT, "The key is stored with other text, or the record was forgotten."),
    (StatusCode::PAYLOAD_TOO_LARGE, "The request body or one of its fields exceeds its limit."),
    (StatusCode::UNPROCESSABLE_ENTITY, "The request is malformed or has an invalid value."),
    (StatusCode::INTERNAL_SERVER_ERROR, "The store failed."),
    (StatusCode::SERVICE_UNAVAILABLE, "Another process holds the write lock. Retry the request."),
];

pub(super) struct HttpError {
    status: StatusCode,
    detail: String,
}

/// The body of an error response.
// Graphiti's clients read `detail`. Its log script prints `message`, and reports success without it.
#[derive(Serialize, JsonSchema)]
pub(super) struct ErrorBody {
    /// The cause of the error.
    detail: String,
    /// `detail`, with the prefix `error: `.
    message: String,
    /// Always `false`.
    success: bool,
}

impl HttpError {
    pub(super) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub(super) fn build_forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid { .. } | Error::BadCall(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::TooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Denied { .. } | Error::Refused(_) => StatusCode::FORBIDDEN,
            Error::NotFound { .. } => StatusCode::NOT_FOUND,
            Error::KeyReused { .. } | Error::Forgotten { .. } => StatusCode::CONFLICT,
            Error::Busy => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

impl From<BytesRejection> for HttpError {
    fn from(rejection: BytesRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for HttpError {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let message = format!("error: {}", self.detail);
        let body = ErrorBody { detail: self.detail, message, success: false };
        (self.status, Json(body)).into_response()
    }
}
