//! The settings in `trilith.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trilith_core::{Error, Result, SpacePattern};

use crate::io::disk;

pub use trilith_core::{EmbeddingPrefixes, Policy};

/// A store's settings, read from the optional `trilith.toml` in its directory.
///
/// ```
/// let config: trilith::Config = r#"
///     time_zone = "Europe/Lisbon"
///
///     [access]
///     owners = ["telegram:123"]
/// "#
/// .parse()?;
/// assert_eq!(config.access.orchestrator.as_str(), "main");
/// # Ok::<(), trilith::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The user's IANA time zone. By default, the system's.
    pub time_zone: Option<String>,
    /// The directory of a local embedding model, absolute or relative to the store.
    pub model: Option<PathBuf>,
    /// An embedding model at a remote service, in place of `model`. `trilith-http` calls it.
    pub embedding: Option<EmbeddingConfig>,
    /// The prefixes for `model` or `embedding`, in place of those that the model's files or name imply.
    pub embedding_prefixes: Option<EmbeddingPrefixes>,
    /// How vectors are searched.
    pub vector_index: VectorIndex,
    /// Who may read and write what.
    pub access: Policy,
    /// Enables fact extraction, as [`Builder::extractor`](crate::Builder::extractor) also does.
    pub extraction: Option<ExtractionConfig>,
    /// The number of days after which messages and broadcasts are erased. By default, never.
    pub retention_days: Option<NonZeroU32>,
    /// The services that receive copies of records, under names of your choice. `trilith-http` calls them.
    pub sinks: BTreeMap<String, SinkConfig>,
}

/// A service that receives a copy of each record that is stored in some spaces from now on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SinkConfig {
    /// The type of the service.
    pub service: Service,
    /// The base URL of its API.
    pub url: String,
    /// The spaces whose records it receives.
    pub spaces: Vec<SpacePattern>,
    /// The environment variable that holds the API key, if one is needed.
    #[serde(default)]
    pub key_env: Option<String>,
    /// For RushDB, the environment variable that holds the salt of its participant hashes.
    #[serde(default)]
    pub salt_env: Option<String>,
    /// For RushDB, the id that the owner's hash is made from. `owner` by default.
    #[serde(default)]
    pub local_scope: Option<String>,
    /// For RushDB, whether those spaces' sessions also recall from it.
    #[serde(default)]
    pub recall: bool,
}

/// The services that `trilith-http` has a sink for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    /// RushDB.
    RushDb,
    /// memu.
    Memu,
}

/// How vectors are searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum VectorIndex {
    /// A scan of one-bit codes, whose best candidates are then rescored.
    #[default]
    Scan,
    /// An HNSW graph in memory, built in the background while the scan serves. It needs the `hnsw` feature.
    Hnsw,
}

/// An embedding model at an OpenAI-compatible service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EmbeddingConfig {
    /// The service and the model.
    pub endpoint: Endpoint,
    /// The length of the model's vectors.
    pub dimensions: usize,
}

/// The settings of extraction. With them, any process queues the jobs, and one that has an
/// [`Extractor`](crate::parts::Extractor) runs them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ExtractionConfig {
    /// Whether to extract from users' messages in captured turns, as well as from episodes.
    pub turns: bool,
    /// The chat model that the command line uses.
    pub endpoint: Option<Endpoint>,
}

/// A model at an OpenAI-compatible service. This crate only holds the settings: `trilith-http` calls it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Endpoint {
    /// The base of its API, such as `http://localhost:11434/v1`.
    pub url: String,
    /// The model's name at that service.
    pub model: String,
    /// The environment variable that holds the API key, if one is needed.
    #[serde(default)]
    pub key_env: Option<String>,
}

impl Endpoint {
    /// A model that needs no key.
    pub fn new(url: impl Into<String>, model: impl Into<String>) -> Self {
        Self { url: url.into(), model: model.into(), key_env: None }
    }

    /// Takes the API key from this environment variable.
    #[must_use]
    pub fn key_env(self, name: impl Into<String>) -> Self {
        Self { key_env: Some(name.into()), ..self }
    }
}

impl Config {
    /// The name of the file.
    pub const FILE: &str = "trilith.toml";

    /// Reads the settings of the store in `directory`, or the defaults if it has none.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] with the line, if the file has a syntax error or an unknown key.
    pub fn read(directory: impl AsRef<Path>) -> Result<Self> {
        match disk::read_text(&directory.as_ref().join(Self::FILE))? {
            Some(settings) => settings.parse(),
            None => Ok(Self::default()),
        }
    }

    /// Sets `model` in the settings of the store in `directory`. The rest of the file stays as it is.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the file is invalid, or `model` is not UTF-8.
    pub fn record_model(directory: impl AsRef<Path>, model: &Path) -> Result<()> {
        let path = directory.as_ref().join(Self::FILE);
        let old = disk::read_text(&path)?.unwrap_or_default();
        let not_text =
            || Error::invalid("model directory", model.display(), "its path must be UTF-8");
        let value = toml::Value::from(model.to_str().ok_or_else(not_text)?);
        let new = match find_model_span(&old)? {
            Some(span) => format!("{}{value}{}", &old[..span.start], &old[span.end..]),
            // At the top, where it is in no table.
            None => format!("model = {value}\n{old}"),
        };
        new.parse::<Self>()?;
        disk::replace_atomically(&path, &new)
    }
}

/// The byte range of the top-level `model` value in `settings`.
fn find_model_span(settings: &str) -> Result<Option<Range<usize>>> {
    #[derive(Deserialize)]
    struct TopLevel {
        model: Option<toml::Spanned<toml::Value>>,
    }
    let top_level: TopLevel = toml::from_str(settings)
        .map_err(|error| Error::invalid("settings", Config::FILE, error.to_string()))?;
    Ok(top_level.model.map(|model| model.span()))
}

impl std::str::FromStr for Config {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        toml::from_str(text)
            .map_err(|error| Error::invalid("settings", Self::FILE, error.to_string()))
    }
}
