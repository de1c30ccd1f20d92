//! Indexes and searches a corpus with each system, on disk and configured as its docs advise.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tantivy::collector::TopDocs;
use tantivy::query::BooleanQuery;
use tantivy::schema::{IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::tokenizer::{Language, LowerCaser, SimpleTokenizer, Stemmer, TextAnalyzer};
use tantivy::{Index, TantivyDocument, Term, doc};
use trilith::{Memory, Recall};
use trilith_benches::program::run_command;
use trilith_benches::store::{embed_all_records, open_owner_session};
use trilith_benches::timing::measure_seconds;
use trilith_core::text::{TokenKind, tokenize};
use zeroclaw_api::memory_traits::MemoryCategory;
use zeroclaw_memory::SqliteMemory;
use zeroclaw_memory::embeddings::EmbeddingProvider;

use crate::corpus::{Corpus, Measurement, measure_disk_bytes};

pub type MeasureSystem = fn(&Corpus) -> Result<Measurement>;

pub const SYSTEMS: [(&str, MeasureSystem); 8] = [
    ("Trilith, keyword", |corpus| measure_trilith(corpus, false)),
    ("Trilith, hybrid", |corpus| measure_trilith(corpus, true)),
    ("ZeroClaw, keyword", measure_zeroclaw_keyword),
    ("ZeroClaw, hybrid", measure_zeroclaw_hybrid),
    ("LanceDB, hybrid", measure_lancedb),
    ("SQLite FTS5", measure_fts5),
    ("tantivy", measure_tantivy),
    ("Trilith behind ZeroClaw's trait", measure_zeroclaw_adapter),
];

/// The words of `query` without stop words, which would slow a plain keyword index down.
fn extract_keywords(query: &str) -> Vec<String> {
    let mut keywords = Vec::new();
    tokenize(query, |token| {
        if token.kind == TokenKind::Word {
            keywords.push(token.text.to_string());
        }
    });
    keywords
}

fn measure_trilith(corpus: &Corpus, uses_vectors: bool) -> Result<Measurement> {
    let directory = tempfile::tempdir()?;
    let open_memory = || -> Result<Memory> {
        let mut builder =
            Memory::builder(&directory).config("time_zone = 'UTC'".parse()?).background(false);
        if uses_vectors {
            builder = builder.embedder(corpus.model.clone());
        }
        Ok(builder.open()?)
    };
    let messages: Vec<_> = corpus
        .messages
        .iter()
        .enumerate()
        .map(|(index, message)| message.clone().id(index.to_string()))
        .collect();
    let (ingest_seconds, ()) = measure_seconds(|| {
        let memory = open_memory()?;
        let rejected_count = open_owner_session(&memory)?.ingest(messages)?.rejected;
        ensure!(rejected_count == 0, "{rejected_count} messages were rejected");
        embed_all_records(&memory)
    })?;

    let owner = open_owner_session(&open_memory()?)?;
    corpus.measure_searches(directory.path(), ingest_seconds, |query| {
        let mut recall = Recall::new(&query.text).limit(10);
        recall.now = query.now;
        let hits = owner.recall(recall)?.hits;
        hits.into_iter().map(|hit| Ok(hit.key.context("a hit has no key")?.parse()?)).collect()
    })
}

/// Looks up the vector of a text in the corpus.
struct PrecomputedEmbeddings(Arc<HashMap<String, Vec<f32>>>);

#[async_trait::async_trait]
impl EmbeddingProvider for PrecomputedEmbeddings {
    fn name(&self) -> &str {
        "precomputed"
    }

    fn dimensions(&self) -> usize {
        self.0.values().next().map_or(0, Vec::len)
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        texts
            .iter()
            .map(|text| self.0.get(*text).cloned().context("a text has no vector"))
            .collect()
    }
}

fn measure_zeroclaw_keyword(corpus: &Corpus) -> Result<Measurement> {
    let directory = tempfile::tempdir()?;
    let memory = SqliteMemory::new("sqlite", directory.path())?;
    measure_zeroclaw_trait(corpus, directory.path(), &memory)
}

fn measure_zeroclaw_hybrid(corpus: &Corpus) -> Result<Measurement> {
    let directory = tempfile::tempdir()?;
    let (vector_weight, keyword_weight, cache_capacity) = (0.7, 0.3, 10_000);
    let memory = SqliteMemory::with_embedder(
        "sqlite",
        directory.path(),
        Arc::new(PrecomputedEmbeddings(Arc::clone(&corpus.vectors))),
        vector_weight,
        keyword_weight,
        cache_capacity,
        None,
        Default::default(),
    )?;
    measure_zeroclaw_trait(corpus, directory.path(), &memory)
}

fn measure_zeroclaw_adapter(corpus: &Corpus) -> Result<Measurement> {
    let directory = tempfile::tempdir()?;
    let backend = trilith_zeroclaw::Backend::new(Memory::open(&directory)?, "default")?;
    measure_zeroclaw_trait(corpus, directory.path(), &backend)
}

fn measure_zeroclaw_trait(
    corpus: &Corpus,
    directory: &Path,
    memory: &dyn zeroclaw_api::memory_traits::Memory,
) -> Result<Measurement> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let (ingest_seconds, ()) = measure_seconds(|| {
        for (index, message) in corpus.messages.iter().enumerate() {
            runtime.block_on(memory.store(
                &index.to_string(),
                &message.text,
                MemoryCategory::Conversation,
                Some(&message.session),
            ))?;
        }
        Ok(())
    })?;
    corpus.measure_searches(directory, ingest_seconds, |query| {
        let entries = runtime.block_on(memory.recall(&query.text, 10, None, None, None))?;
        entries.iter().map(|entry| Ok(entry.key.parse()?)).collect()
    })
}

/// Merges the index into one segment, and reads only row ids.
fn measure_fts5(corpus: &Corpus) -> Result<Measurement> {
    let directory = tempfile::tempdir()?;
    let connection = rusqlite::Connection::open(directory.path().join("fts5.db"))?;
    let (ingest_seconds, ()) = measure_seconds(|| {
        connection.execute_batch(
            "PRAGMA mmap_size = 268435456; CREATE VIRTUAL TABLE chat USING \
            fts5(text, tokenize = 'porter unicode61'); BEGIN",
        )?;
        for message in &corpus.messages {
            connection.prepare_cached("INSERT INTO chat VALUES (?)")?.execute([&message.text])?;
        }
        Ok(connection.execute_batch("INSERT INTO chat (chat) VALUES ('optimize'); COMMIT")?)
    })?;
    let mut statement = connection
        .prepare("SELECT rowid - 1 FROM chat WHERE chat MATCH ? ORDER BY rank LIMIT 10")?;
    corpus.measure_searches(directory.path(), ingest_seconds, |query| {
        let disjunction = format!("\"{}\"", extract_keywords(&query.text).join("\" OR \""));
        let rows = statement
            .query_map([disjunction], |row| row.get::<_, u32>(0).map(|index| index as usize))?;
        Ok(rows.collect::<Result<_, _>>()?)
    })
}

/// Writes one segment, so that a document's id is the index of its message. Also loads the texts of
/// the ten hits.
fn measure_tantivy(corpus: &Corpus) -> Result<Measurement> {
    let directory = tempfile::tempdir()?;
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("english")
        .set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    let text_field = schema
        .add_text_field("text", TextOptions::default().set_indexing_options(indexing) | STORED);
    let index = Index::create_in_dir(&directory, schema.build())?;
    let mut analyzer = TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(LowerCaser)
        .filter(Stemmer::new(Language::English))
        .build();
    index.tokenizers().register("english", analyzer.clone());
    let (ingest_seconds, _) = measure_seconds(|| {
        let mut writer = index.writer_with_num_threads(1, 500_000_000)?;
        for message in &corpus.messages {
            writer.add_document(doc!(text_field => message.text.as_str()))?;
        }
        Ok(writer.commit()?)
    })?;

    let searcher = index.reader()?.searcher();
    ensure!(searcher.segment_readers().len() == 1, "the index must have one segment");
    corpus.measure_searches(directory.path(), ingest_seconds, |query| {
        let mut terms = Vec::new();
        analyzer
            .token_stream(&extract_keywords(&query.text).join(" "))
            .process(&mut |token| terms.push(Term::from_field_text(text_field, &token.text)));
        let top_docs = searcher.search(
            &BooleanQuery::new_multiterms_query(terms),
            &TopDocs::with_limit(10).order_by_score(),
        )?;
        let mut indexes = Vec::new();
        for (_, address) in top_docs {
            let document = searcher.doc::<TantivyDocument>(address)?;
            document
                .get_first(text_field)
                .and_then(|value| value.as_str())
                .context("a hit has no text")?;
            indexes.push(address.doc_id as usize);
        }
        Ok(indexes)
    })
}

/// Runs `lance.py`, which times LanceDB's Python package.
fn measure_lancedb(corpus: &Corpus) -> Result<Measurement> {
    let directory = tempfile::tempdir()?;
    let texts: Vec<_> = corpus.messages.iter().map(|message| &message.text).collect();
    let queries: Vec<_> = corpus.queries.iter().map(|query| &query.text).collect();
    let vector_bytes: Vec<u8> = texts
        .iter()
        .chain(&queries)
        .flat_map(|text| &corpus.vectors[*text])
        .flat_map(|value| value.to_le_bytes())
        .collect();
    std::fs::write(directory.path().join("vectors.f32"), vector_bytes)?;
    std::fs::write(directory.path().join("texts.json"), json!([texts, queries]).to_string())?;

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/recall/lance.py");
    let output =
        run_command(std::process::Command::new("python3").arg(script).arg(directory.path()))?;
    let (ingest_seconds, milliseconds, hit_indexes) = serde_json::from_str(&output)?;
    let disk_bytes = measure_disk_bytes(&directory.path().join("db"))?;
    Ok(Measurement { ingest_seconds, disk_bytes, milliseconds, hit_indexes })
}
