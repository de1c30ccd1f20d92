//! A JSON client for one service.
//!
//! Invariant: requests go only to the configured URL, and no error message contains the API key.

use std::net::IpAddr;
use std::time::Duration;

use serde_json::Value;
use trilith::parts::Fault;
use trilith::{Error, Result};
use ureq::http::{HeaderValue, Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use crate::response::parse_response;

const MAX_RESPONSE_BYTES: u64 = 64 << 20;
const KEY_UNSET: &str = "the variable that `key_env` names is not set";
const KEY_INVALID: &str = "the variable that `key_env` names holds a control character";

pub(crate) struct Client {
    agent: ureq::Agent,
    base_url: String,
    /// The `api-version` parameter that Azure requires.
    api_version: Option<String>,
    key_env: Option<String>,
    /// The name of the API key's header, and the prefix of its value.
    key_header: (&'static str, &'static str),
}

impl Client {
    pub(crate) fn new(url: &str, key_env: Option<&str>) -> Result<Self> {
        let (url, api_version) = match url.split_once("?api-version=") {
            Some((base, version)) => (base, Some(version)),
            None => (url, None),
        };
        let is_version = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        // Errors quote the URL, so it must hold no secret.
        if url.contains(['@', '?', '#']) || !api_version.is_none_or(is_version) {
            let advice = "it takes no password, and no query but `api-version`; use `key_env`";
            return Err(Error::invalid("URL", "…", advice));
        }
        let host = parse_http_host(url)
            .ok_or_else(|| Error::invalid("URL", url, "start it with http:// or https://"))?;
        let mut config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .http_status_as_error(false)
            // A redirect would send records to a URL that the user has not configured.
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)));
        if is_loopback(&host) {
            config = config.proxy(None);
        }
        Ok(Self {
            agent: config.build().new_agent(),
            base_url: url.trim_end_matches('/').into(),
            api_version: api_version.map(String::from),
            key_env: key_env.map(String::from),
            key_header: ("Authorization", "Bearer "),
        })
    }

    pub(crate) fn with_key_header(self, header: &'static str) -> Self {
        Self { key_header: (header, ""), ..self }
    }

    pub(crate) fn get_json(&self, path: &str, timeout: Duration) -> Result<Value, Fault> {
        self.send_request(Method::GET, path, (), timeout)
    }

    pub(crate) fn post_json(
        &self,
        path: &str,
        json: &str,
        timeout: Duration,
    ) -> Result<Value, Fault> {
        self.send_request(Method::POST, path, json, timeout)
    }

    fn send_request(
        &self,
        method: Method,
        path: &str,
        body: impl ureq::AsSendBody,
        timeout: Duration,
    ) -> Result<Value, Fault> {
        let url = self.build_url(path);
        let key = self.read_key()?;
        let build_fault = |cause: ureq::Error| {
            let reason = match cause {
                ureq::Error::Timeout(_) => "the request timed out",
                _ => "the connection to the service failed",
            };
            Fault::transient(format!("{url}: {cause}")).with_reason(reason)
        };
        let mut request =
            Request::builder().method(method).uri(&url).header("Content-Type", "application/json");
        if let Some(key) = &key {
            let azure_header = self.api_version.as_ref().map(|_| ("api-key", ""));
            for (name, prefix) in [self.key_header].into_iter().chain(azure_header) {
                let mut value = HeaderValue::try_from(format!("{prefix}{key}"))
                    .map_err(|_| Fault::transient(KEY_INVALID).with_reason(KEY_INVALID))?;
                value.set_sensitive(true);
                request = request.header(name, value);
            }
        }
        let request =
            self.agent.configure_request(request.body(body)?).timeout_global(Some(timeout)).build();
        let (head, body) = self.agent.run(request).map_err(build_fault)?.into_parts();
        let body =
            body.into_with_config().limit(MAX_RESPONSE_BYTES).read_to_vec().map_err(build_fault)?;
        parse_response(&url, &head, &body, key.as_deref())
    }

    fn build_url(&self, path: &str) -> String {
        match &self.api_version {
            // Azure's portal shows the URL with the operation's path.
            Some(version) => {
                let base = self.base_url.strip_suffix(path).unwrap_or(&self.base_url);
                format!("{base}{path}?api-version={version}")
            }
            None => format!("{}{path}", self.base_url),
        }
    }

    /// Reads the variable for each request, so that the client never stores the key.
    fn read_key(&self) -> Result<Option<String>, Fault> {
        let Some(name) = &self.key_env else { return Ok(None) };
        match std::env::var(name).unwrap_or_default().trim() {
            "" => Err(Fault::transient(KEY_UNSET).with_reason(KEY_UNSET)),
            key => Ok(Some(key.into())),
        }
    }
}

/// The host of `url`, or `None` unless it is a valid HTTP or HTTPS URL.
fn parse_http_host(url: &str) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    let is_http = matches!(uri.scheme_str(), Some("http" | "https"));
    uri.host().filter(|_| is_http).map(String::from)
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}
