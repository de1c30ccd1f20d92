//! Embedding through an OpenAI-compatible endpoint.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use trilith::Result;
use trilith::config::{EmbeddingPrefixes, Endpoint};
use trilith::parts::{Embedded, Embedder, Fault};

use crate::client::Client;
use crate::response::INPUT_TOO_LONG;

const TIMEOUT: Duration = Duration::from_secs(60);
/// Far longer than a recall's default deadline, after which the recall continues without a vector.
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);
/// How long recalls skip a failing service, unless its `Retry-After` is longer.
const QUERY_PAUSE: Duration = Duration::from_secs(2);
/// A text of this size fits any model, so a rejection has another cause.
const MIN_TRUNCATED_BYTES: usize = 128;
/// Models that accept the `dimensions` parameter. Many others reject a request that has it.
const RESIZABLE_MODELS: [&str; 2] = ["text-embedding-3", "gemini-embedding"];

/// An [`Embedder`] for OpenAI-compatible endpoints, which Gemini and Ollama offer too.
pub struct RemoteEmbedder {
    client: Client,
    service_model: String,
    /// `service_model` with the document prefix, which changes the vectors.
    model: String,
    prefixes: EmbeddingPrefixes,
    dimensions: usize,
    sends_dimensions: AtomicBool,
    query_pause: Mutex<Option<(Instant, Fault)>>,
}

impl RemoteEmbedder {
    /// Creates an embedder that posts to `endpoint`'s `/embeddings` and expects `dimensions` values.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](trilith::Error::Invalid) for an invalid URL.
    pub fn new(endpoint: &Endpoint, dimensions: usize) -> Result<Self> {
        let model = &endpoint.model;
        let embedder = Self {
            client: Client::new(&endpoint.url, endpoint.key_env.as_deref())?,
            service_model: model.clone(),
            model: model.clone(),
            prefixes: EmbeddingPrefixes::default(),
            dimensions,
            sends_dimensions: RESIZABLE_MODELS.iter().any(|name| model.contains(name)).into(),
            query_pause: Mutex::default(),
        };
        Ok(embedder.with_prefixes(EmbeddingPrefixes::from_model_name(model).unwrap_or_default()))
    }

    /// Puts `prefixes` before each query and text, in place of those that the model's name implies.
    #[must_use]
    pub fn with_prefixes(self, prefixes: EmbeddingPrefixes) -> Self {
        let model = match &*prefixes.document {
            "" => self.service_model.clone(),
            prefix => format!("{} with the prefix {prefix:?}", self.service_model),
        };
        Self { model, prefixes, ..self }
    }

    /// Embeds `texts`. A single text that exceeds the model's token limit is halved until it fits.
    fn embed_with_truncation(
        &self,
        prefix: &str,
        texts: &[&str],
        timeout: Duration,
    ) -> Result<Vec<Embedded>, Fault> {
        let inputs: Vec<_> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
        match (self.embed_with_dimensions(&inputs, timeout), texts) {
            (Err(fault), [text])
                if fault.reason() == Some(INPUT_TOO_LONG) && text.len() > MIN_TRUNCATED_BYTES =>
            {
                let first_half = &text[..text.floor_char_boundary(text.len() / 2)];
                self.embed_with_truncation(prefix, &[first_half], timeout)
            }
            (result, _) => result,
        }
    }

    /// Starts sending `dimensions` if the model's default length differs and the service accepts it.
    fn embed_with_dimensions(
        &self,
        inputs: &[String],
        timeout: Duration,
    ) -> Result<Vec<Embedded>, Fault> {
        let sends_dimensions = self.sends_dimensions.load(Relaxed);
        let embeddings = self.request_embeddings(inputs, sends_dimensions, timeout)?;
        if sends_dimensions || embeddings.iter().all(|item| item.vector.len() <= self.dimensions) {
            return Ok(embeddings);
        }
        match self.request_embeddings(inputs, true, timeout) {
            Ok(resized) => {
                self.sends_dimensions.store(true, Relaxed);
                Ok(resized)
            }
            // The caller reports the length mismatch, which is the actual error.
            Err(fault) if fault.is_permanent() => Ok(embeddings),
            Err(fault) => Err(fault),
        }
    }

    fn request_embeddings(
        &self,
        inputs: &[String],
        with_dimensions: bool,
        timeout: Duration,
    ) -> Result<Vec<Embedded>, Fault> {
        const MALFORMED: &str = "the reply does not hold one embedding for each text";
        let mut request =
            json!({"model": self.service_model, "input": inputs, "encoding_format": "float"});
        if with_dimensions {
            request["dimensions"] = self.dimensions.into();
        }
        let reply = self.client.post_json("/embeddings", &request.to_string(), timeout)?;
        parse_embeddings(&reply)
            .filter(|embeddings| embeddings.len() == inputs.len())
            .ok_or_else(|| Fault::transient(MALFORMED).with_reason(MALFORMED))
    }
}

fn parse_embeddings(reply: &Value) -> Option<Vec<Embedded>> {
    let mut items: Vec<_> = reply["data"].as_array()?.iter().collect();
    // A stable sort, since some services omit the index.
    items.sort_by_key(|item| item["index"].as_u64());
    let parse_item = |item: &Value| {
        let values = item["embedding"].as_array()?.iter();
        let vector: Option<Vec<_>> = values.map(|value| Some(value.as_f64()? as f32)).collect();
        vector.map(Embedded::from)
    };
    items.into_iter().map(parse_item).collect()
}

impl Embedder for RemoteEmbedder {
    fn model(&self) -> &str {
        &self.model
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        self.embed_with_truncation(&self.prefixes.document, texts, TIMEOUT)
    }

    /// Jobs back off in the outbox. Recalls have no outbox, so they back off here.
    fn embed_query(&self, query: &str) -> Result<Embedded, Fault> {
        if let Some((until, fault)) = &*self.query_pause.lock()?
            && Instant::now() < *until
        {
            return Err(fault.clone());
        }
        let result = self.embed_with_truncation(&self.prefixes.query, &[query], QUERY_TIMEOUT);
        // One query can cause a 500, which must not degrade other users' recalls.
        if let Err(fault) = &result
            && !fault.is_permanent()
            && fault.code() != Some(500)
        {
            let until = Instant::now() + QUERY_PAUSE.max(fault.min_retry_delay());
            *self.query_pause.lock()? = Some((until, remove_message(fault)));
        }
        Ok(result?.pop().unwrap_or_default())
    }
}

/// The service's message can quote one user's query, and other users receive this fault.
fn remove_message(fault: &Fault) -> Fault {
    let reason = fault.reason().unwrap_or("the service failed");
    match fault.code() {
        Some(code) => Fault::transient(format!("{reason} (status {code})")),
        None => Fault::transient(reason),
    }
}
