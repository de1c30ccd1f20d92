//! Opens a store, and constructs the modules that work on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use trilith_core::keyword::KeywordIndex;
use trilith_core::store::Store;
use trilith_core::{Access, Clock, Embedder, Error, Extractor, MemoryLayer, Result, SpacePattern};
use trilith_outbox::{Handler, Notifier, Runner, SqliteOutbox};
use trilith_vector::{ScanIndex, VectorIndex, VectorSearcher};

use super::Memory;
use super::engine::Engine;
use super::store_options::build_store_options;
use crate::broadcast::{Broadcaster, Subscribers};
use crate::config::Config;
use crate::erase::{self, Eraser};
use crate::files::FileStore;
use crate::jobs::embedding::Embedding;
use crate::jobs::extraction::{ExtractionHandler, build_extraction_projection};
use crate::jobs::sinks::{SinkHandler, SinkRoutes};
use crate::jobs::{HostHandler, JobHandler, Sink, SinkSet, build_host_handlers};
use crate::maintenance::Maintenance;
use crate::recall::{Pooled, Searcher};
use crate::redact::{Masker, Redactor, SecretRules};
use crate::sync;
use crate::write::{CommitListener, RecordWriter};

/// Opens a [`Memory`] with the host's own components and settings. See [`Memory::builder`].
#[must_use]
pub struct Builder {
    directory: PathBuf,
    config: Option<Config>,
    clock: Clock,
    embedder: Option<Arc<dyn Embedder>>,
    extractor: Option<Arc<dyn Extractor>>,
    vector_index: Option<Arc<dyn VectorIndex>>,
    layers: Vec<Arc<dyn MemoryLayer>>,
    redactor: Box<dyn Redactor>,
    routes: SinkRoutes,
    sinks: BTreeMap<String, Arc<dyn Sink>>,
    job_handlers: Vec<(String, Arc<dyn JobHandler>)>,
    background: bool,
}

impl Builder {
    pub(super) fn new(directory: &Path) -> Self {
        Self {
            directory: directory.to_owned(),
            config: None,
            clock: Clock::default(),
            embedder: None,
            extractor: None,
            vector_index: None,
            layers: Vec::new(),
            redactor: Box::new(SecretRules),
            routes: SinkRoutes::default(),
            sinks: BTreeMap::new(),
            job_handlers: Vec::new(),
            background: true,
        }
    }

    /// Uses `config` in place of `trilith.toml`.
    pub fn config(self, config: Config) -> Self {
        Self { config: Some(config), ..self }
    }

    /// Calls `now` for the current time, in place of the system clock.
    pub fn clock(self, now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Clock::new(now), ..self }
    }

    /// Adds semantic search. Records that have no vector of this model are queued for embedding.
    pub fn embedder(self, embedder: Arc<dyn Embedder>) -> Self {
        Self { embedder: Some(embedder), ..self }
    }

    /// Takes the candidates of vector search from `index`, and ignores [`Config::vector_index`].
    pub fn vector_index(self, index: Arc<dyn VectorIndex>) -> Self {
        Self { vector_index: Some(index), ..self }
    }

    /// Extracts facts from each episode that is logged from now on. See [`Config::extraction`].
    pub fn extractor(self, extractor: Arc<dyn Extractor>) -> Self {
        Self { extractor: Some(extractor), ..self }
    }

    /// Adds a layer to every recall that it [serves](MemoryLayer::serves).
    pub fn layer(mut self, layer: Arc<dyn MemoryLayer>) -> Self {
        self.layers.push(layer);
        self
    }

    /// Sends `sink` a copy of every record that is stored in `spaces` from now on.
    ///
    /// `status` and `outbox` list its jobs as `sink/NAME`.
    pub fn sink(
        mut self,
        name: &str,
        spaces: impl IntoIterator<Item = SpacePattern>,
        sink: Arc<dyn Sink>,
    ) -> Self {
        self.routes.0.insert(name.into(), spaces.into_iter().collect());
        self.sinks.insert(name.into(), sink);
        self
    }

    /// Runs `handler` as durable jobs, which `status` and `outbox` list as `host/NAME`.
    ///
    /// [`Builder::open`] fails if `name` is not a valid [`Name`](crate::Name), or is given twice.
    pub fn job_handler(mut self, name: &str, handler: Arc<dyn JobHandler>) -> Self {
        self.job_handlers.push((name.into(), handler));
        self
    }

    /// Masks secrets with `redactor`, in place of [`SecretRules`].
    pub fn redactor(self, redactor: impl Redactor + 'static) -> Self {
        Self { redactor: Box::new(redactor), ..self }
    }

    /// Whether background threads run jobs and periodic maintenance, which is the default.
    ///
    /// Without them, call [`Memory::drain`].
    pub fn background(self, background: bool) -> Self {
        Self { background, ..self }
    }

    /// Opens the store, and creates it if it does not exist.
    ///
    /// # Errors
    ///
    /// [`Error::NewerFormat`] or [`Error::Damaged`], with the store untouched, and
    /// [`Error::Invalid`] for invalid settings. A configured model that cannot be loaded is not
    /// an error: recall then uses keywords only, and reports that it is degraded.
    pub fn open(mut self) -> Result<Memory> {
        self.directory =
            std::path::absolute(&self.directory).map_err(Error::io(&self.directory))?;
        let config = match self.config.take() {
            Some(config) => config,
            None => Config::read(&self.directory)?,
        };
        for (name, sink) in &config.sinks {
            self.routes.0.entry(name.clone()).or_insert_with(|| sink.spaces.clone());
        }
        let host_handlers = build_host_handlers(std::mem::take(&mut self.job_handlers))?;
        let store = Arc::new(self.open_store(&config, &host_handlers)?);
        let has_background_threads = self.background;
        let mut engine = self.build_engine(config, store, host_handlers)?;

        // A full or read-only disk must not keep the store from being read or backed up.
        if let Err(error) = engine.eraser.resume_pending() {
            tracing::warn!(%error, "an interrupted erasure could not be finished");
        }
        if has_background_threads {
            engine.runner.start_workers().map_err(Error::io(engine.store.path()))?;
            engine.maintenance_thread = Some(engine.maintenance.spawn_thread()?);
        }
        Ok(Memory::new(engine))
    }

    fn open_store(&self, config: &Config, host_handlers: &[HostHandler]) -> Result<Store> {
        let clock = match &config.time_zone {
            Some(name) => self.clock.clone().in_zone(load_time_zone(name)?),
            None => self.clock.clone(),
        };
        let mut options = build_store_options(clock, &self.directory);
        options.projections.push(Box::new(self.routes.clone()));
        if config.extraction.is_some() || self.extractor.is_some() {
            let includes_turns =
                config.extraction.as_ref().is_some_and(|extraction| extraction.turns);
            options.projections.push(build_extraction_projection(includes_turns));
        }
        options.projections.extend(host_handlers.iter().map(HostHandler::build_projection));
        Store::open(&self.directory, options)
    }

    /// The host's embedder or else the configured model, if there is either.
    fn load_embedder(&self, config: &Config) -> Result<Option<Arc<dyn Embedder>>> {
        match (&self.embedder, &config.model) {
            (Some(embedder), _) => Ok(Some(Arc::clone(embedder))),
            (None, Some(model)) => load_model(&self.directory.join(model), config).map(Some),
            (None, None) => Ok(None),
        }
    }

    /// Constructs the modules in the order of their dependencies. It starts no thread.
    fn build_engine(
        self,
        config: Config,
        store: Arc<Store>,
        host_handlers: Vec<HostHandler>,
    ) -> Result<Engine> {
        let (embedding, embedder_error) = match self.load_embedder(&config) {
            Ok(Some(embedder)) => (Some(Embedding::activate_model(&store, embedder)?), None),
            Ok(None) => (None, None),
            Err(error) => (None, Some(error.to_string())),
        };
        let access = Arc::new(Access::new(config.access));
        let keyword_index = Arc::new(KeywordIndex::default());
        let masker = Arc::new(Masker::new(self.redactor));
        let notifier = Notifier::default();
        let subscribers = Arc::new(Subscribers::default());
        let listeners = build_commit_listeners(&notifier, &subscribers, embedding.as_ref());
        let writer = Arc::new(RecordWriter::new(store.clone(), masker.clone(), listeners));

        let mut handlers = Vec::<Box<dyn Handler>>::new();
        if let Some(extractor) = self.extractor {
            let (store, writer) = (store.clone(), writer.clone());
            handlers.push(Box::new(ExtractionHandler { store, writer, extractor }));
        }
        for (name, sink) in &self.sinks {
            handlers.push(Box::new(SinkHandler::new(name, sink, &self.routes, &store)));
        }
        handlers.extend(host_handlers.into_iter().map(|handler| handler.into_executor(&store)));
        if let Some(embedding) = &embedding {
            handlers.push(Box::new(embedding.clone()));
        }
        let outbox = Arc::new(SqliteOutbox::new(store.clone()));
        let runner = Runner::new(&outbox, handlers).with_notifier(notifier);

        let broadcaster = Arc::new(Broadcaster::new(
            store.clone(),
            writer.clone(),
            keyword_index.clone(),
            subscribers,
        ));
        let file_store = Arc::new(FileStore {
            directory: self.directory,
            store: store.clone(),
            writer: writer.clone(),
            masker: masker.clone(),
            keywords: keyword_index.clone(),
            access: access.clone(),
            sync: sync::FILE_CALLBACKS,
            remove_records: erase::remove_in_transaction,
        });
        let eraser = Arc::new(Eraser::new(file_store.clone(), self.routes.clone()));
        let searcher = Searcher {
            store: store.clone(),
            keywords: keyword_index.clone(),
            vector_index: build_vector_searcher(&store, self.vector_index, config.vector_index)?,
            embedding: embedding.map(Arc::new).map(Pooled::new),
            embedder_error,
            layers: self.layers.into_iter().map(Pooled::new).collect(),
            masker: masker.clone(),
            file_store: file_store.clone(),
            broadcaster: broadcaster.clone(),
            first_passages: Default::default(),
        };
        let maintenance = Arc::new(Maintenance {
            store: store.clone(),
            file_store: file_store.clone(),
            eraser: eraser.clone(),
            retention_days: config.retention_days,
        });
        Ok(Engine {
            sinks: SinkSet { routes: self.routes, sinks: self.sinks },
            runner,
            store,
            access,
            keyword_index,
            masker,
            writer,
            outbox,
            broadcaster,
            file_store,
            eraser,
            searcher,
            maintenance,
            maintenance_thread: None,
        })
    }
}

fn build_commit_listeners(
    notifier: &Notifier,
    subscribers: &Arc<Subscribers>,
    embedding: Option<&Embedding>,
) -> Vec<CommitListener> {
    let (notifier, subscribers) = (notifier.clone(), Arc::clone(subscribers));
    let mut listeners: Vec<CommitListener> = vec![
        Box::new(move |_| notifier.wake_workers()),
        Box::new(move |effects| {
            if effects.has_broadcasts {
                subscribers.wake_all();
            }
        }),
    ];
    if let Some(embedding) = embedding {
        let encoder = Arc::clone(&embedding.encoder);
        listeners.push(Box::new(move |effects| {
            if effects.has_erasures {
                encoder.clear_cache();
            }
        }));
    }
    listeners
}

fn build_vector_searcher(
    store: &Arc<Store>,
    host_index: Option<Arc<dyn VectorIndex>>,
    configured_index: crate::config::VectorIndex,
) -> Result<VectorSearcher> {
    let index = match (host_index, configured_index) {
        (Some(index), _) => index,
        (None, crate::config::VectorIndex::Scan) => Arc::new(ScanIndex),
        #[cfg(feature = "hnsw")]
        (None, crate::config::VectorIndex::Hnsw) => Arc::new(trilith_vector::HnswIndex::default()),
        #[cfg(not(feature = "hnsw"))]
        (None, crate::config::VectorIndex::Hnsw) => {
            return Err(Error::invalid("vector index", "hnsw", "enable the `hnsw` feature"));
        }
    };
    Ok(VectorSearcher::new(store, index))
}

fn load_time_zone(name: &str) -> Result<TimeZone> {
    let advice = "use an IANA name that this system knows, such as Europe/Lisbon";
    TimeZone::get(name).map_err(|_| Error::invalid("time zone", name, advice))
}

#[cfg(feature = "local-model")]
fn load_model(directory: &Path, config: &Config) -> Result<Arc<dyn Embedder>> {
    let prefixes = config.embedding_prefixes.clone();
    Ok(Arc::new(trilith_vector::LocalEmbedder::load_with_prefixes(directory, prefixes)?))
}

#[cfg(not(feature = "local-model"))]
fn load_model(directory: &Path, _: &Config) -> Result<Arc<dyn Embedder>> {
    Err(Error::Model(format!("loading {} needs the `local-model` feature", directory.display())))
}
