//! Classifying a service's response: a result, a rejected input, or a transient error.

use std::time::Duration;

use serde_json::Value;
use trilith::jiff::{Timestamp, fmt::rfc2822};
use trilith::parts::Fault;
use ureq::http::StatusCode;
use ureq::http::response::Parts;

/// The reason of a fault that a shorter input avoids.
pub(crate) const INPUT_TOO_LONG: &str = "the input exceeds the service's size limit";
const KEY_REFUSED: &str = "the service refused the API key or the account";

/// The limit on `Retry-After`. A longer value is more likely an error than a request.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3_600);
const MAX_MESSAGE_BYTES: usize = 200;

/// Gemini and xAI answer 400, not 401, when the key or the account is at fault.
const ACCOUNT_PHRASES: [&str; 6] =
    ["api key", "api_key", "api-key", "authorization header", "credit balance", "billing"];
const ACCOUNT_STATUSES: [&str; 3] = ["FAILED_PRECONDITION", "PERMISSION_DENIED", "UNAUTHENTICATED"];
const LENGTH_PHRASES: [&str; 5] =
    ["too large", "too long", "context length", "context size", "too many tokens"];

/// Returns the JSON body of a successful response. `key` is removed from any error message.
pub(crate) fn parse_response(
    url: &str,
    head: &Parts,
    body: &[u8],
    key: Option<&str>,
) -> Result<Value, Fault> {
    let reply = serde_json::from_slice(body).ok().or(body.is_empty().then_some(Value::Null));
    // Gemini wraps its error object in an array.
    let envelope = reply.as_ref().map_or(&Value::Null, |reply| reply.get(0).unwrap_or(reply));
    if head.status.is_success() && !reports_error(envelope) {
        // A proxy's login page must not count as a delivery.
        const NOT_JSON: &str = "the reply is not JSON";
        return reply
            .ok_or_else(|| Fault::transient(format!("{url}: {NOT_JSON}")).with_reason(NOT_JSON));
    }
    let retry_after = head.headers.get("Retry-After").and_then(|value| value.to_str().ok());
    let delay = retry_after.and_then(parse_retry_after).unwrap_or_default();
    Err(build_fault(url, head.status, envelope, key).retry_after(delay.min(MAX_RETRY_AFTER)))
}

/// Gateways send 200 before the upstream answers, and report its failure in the body.
fn reports_error(envelope: &Value) -> bool {
    let has_error = match &envelope["error"] {
        Value::Object(fields) => !fields.is_empty(),
        Value::String(message) => !message.is_empty(),
        other => *other == true,
    };
    has_error || envelope["success"] == false
}

fn build_fault(url: &str, status: StatusCode, envelope: &Value, key: Option<&str>) -> Fault {
    let error = &envelope["error"];
    let details = [&error["message"], error, &envelope["message"], &envelope["detail"]];
    let detail = details.into_iter().find_map(Value::as_str).unwrap_or_default();
    let lowercase_detail = detail.to_lowercase();
    let mentions =
        |phrases: &[&str]| phrases.iter().any(|phrase| lowercase_detail.contains(phrase));
    let is_account_error =
        mentions(&ACCOUNT_PHRASES) || ACCOUNT_STATUSES.iter().any(|name| error["status"] == *name);

    let code = status.as_u16();
    let reason = match code {
        401..=403 => KEY_REFUSED,
        200..=299 | 400 if is_account_error => KEY_REFUSED,
        413 => INPUT_TOO_LONG,
        // llama.cpp answers 500 for an input that exceeds its batch size.
        200..=299 | 400 | 422 | 500 if mentions(&LENGTH_PHRASES) => INPUT_TOO_LONG,
        200..=299 => "the service reported an error in a successful response",
        300..=399 => "the service redirects to another URL",
        400 | 409 | 422 => "the service rejected the input",
        404 => "the service does not know the URL or the model",
        429 => "the service's rate limit or quota is exceeded",
        503 => "the service is unavailable",
        _ => "the service returned an error",
    };
    // A service that refuses a key can quote a part of it.
    let message = if reason == KEY_REFUSED && code < 401 {
        format!("{url}: {status} ({KEY_REFUSED})")
    } else if reason == KEY_REFUSED || detail.is_empty() {
        format!("{url}: {status}")
    } else {
        let detail = key.map_or_else(|| detail.into(), |key| detail.replace(key, "…"));
        format!("{url}: {status} ({})", &detail[..detail.floor_char_boundary(MAX_MESSAGE_BYTES)])
    };
    let is_about_input = matches!(code, 400 | 409 | 413 | 422) && reason != KEY_REFUSED;
    let fault = if is_about_input { Fault::permanent(message) } else { Fault::transient(message) };
    fault.with_code(code).with_reason(reason)
}

/// `Retry-After` is a number of seconds or a date.
fn parse_retry_after(header: &str) -> Option<Duration> {
    let parse_date = || {
        Timestamp::now().duration_until(rfc2822::parse(header).ok()?.timestamp()).try_into().ok()
    };
    header.trim().parse().ok().map(Duration::from_secs).or_else(parse_date)
}
