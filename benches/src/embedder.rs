//! Caches the local model's output on disk, because embedding the data sets takes half an hour.
//!
//! The cache file is a sequence of entries. Like a store, it keeps only the signs of word vectors:
//!
//! ```text
//! text hash: 16 bytes | word count: u8 | text vector: f32 × dimensions | sign bits of each word
//! ```

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use trilith::parts::{Embedded, Embedder, Fault};
use trilith::{LocalEmbedder, Message};
use trilith_core::{Digest, lock_ignoring_poison};
use trilith_vector::WORD_DIMENSIONS;

use crate::environment::get_cache_directory;

type TextHash = [u8; 16];
const WORD_BYTES: usize = WORD_DIMENSIONS / 8;
const BATCH_SIZE: usize = 256;

/// Loads the model that `TRILITH_MODEL` names, or downloads the default model.
pub fn load_local_model() -> Result<LocalEmbedder> {
    if let Some(directory) = std::env::var_os("TRILITH_MODEL") {
        return Ok(LocalEmbedder::load(directory)?);
    }
    let directory = get_cache_directory()?.join("model");
    LocalEmbedder::download(&directory, |_, _| {})?;
    Ok(LocalEmbedder::load(directory)?)
}

/// An embedder that runs the model at most once for each text, across all runs. Queries are not cached.
pub struct CachedEmbedder {
    model: LocalEmbedder,
    entries: Mutex<HashMap<TextHash, Vec<u8>>>,
    file: File,
}

impl CachedEmbedder {
    /// Opens the cache of [`load_local_model`].
    pub fn open() -> Result<Arc<Self>> {
        let model = load_local_model()?;
        let path = get_cache_directory()?.join(format!("{}.vectors", model.model()));
        let mut file = File::options().create(true).read(true).append(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut entries = HashMap::new();
        let mut unparsed = &bytes[..];
        while let Some((&[hash @ .., word_count], body)) = unparsed.split_first_chunk::<17>() {
            let entry_length = 4 * model.dimensions() + WORD_BYTES * usize::from(word_count);
            let Some((entry, remainder)) = body.split_at_checked(entry_length) else { break };
            entries.insert(hash, entry.to_vec());
            unparsed = remainder;
        }
        // Discard a partial entry from an interrupted run.
        file.set_len((bytes.len() - unparsed.len()) as u64)?;
        Ok(Arc::new(Self { model, entries: Mutex::new(entries), file }))
    }

    /// Trims `text` and truncates it to the model's input limit, as a store does before embedding.
    pub fn truncate_text<'a>(&self, text: &'a str) -> &'a str {
        let text = text.trim();
        &text[..text.floor_char_boundary(self.max_input_bytes())]
    }

    /// Returns the sentence vector of each of `texts`, which are not truncated.
    pub fn embed_texts(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::new();
        for batch in texts.chunks(BATCH_SIZE) {
            let outputs = self.embed(batch).map_err(anyhow::Error::msg)?;
            vectors.extend(outputs.into_iter().map(|embedded| embedded.vector));
        }
        Ok(vectors)
    }

    /// Returns the sentence vector that a store would compute for each of `messages`.
    pub fn embed_messages(&self, messages: &[Message]) -> Result<Vec<Vec<f32>>> {
        let texts: Vec<_> =
            messages.iter().map(|message| self.truncate_text(&message.text)).collect();
        self.embed_texts(&texts)
    }
}

fn hash_text(text: &str) -> TextHash {
    Digest::from_parts([text]).to_bytes()
}

fn encode_entry(embedded: &Embedded) -> Vec<u8> {
    let mut entry: Vec<u8> = embedded.vector.iter().flat_map(|value| value.to_le_bytes()).collect();
    for (_, word_vector) in &embedded.words {
        entry.extend(word_vector[..WORD_DIMENSIONS].chunks(8).map(pack_signs));
    }
    entry
}

fn decode_entry(entry: &[u8], dimensions: usize) -> Embedded {
    let (vector_bytes, word_bytes) = entry.split_at(4 * dimensions);
    let mut words = Vec::new();
    for signs in word_bytes.chunks(WORD_BYTES) {
        words.push((String::new(), signs.iter().flat_map(|byte| unpack_signs(*byte)).collect()));
    }
    let vector =
        vector_bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
    Embedded { vector, words }
}

/// Sets bit `n` if `values[n]` is positive.
fn pack_signs(values: &[f32]) -> u8 {
    values.iter().rev().fold(0, |byte, value| byte << 1 | u8::from(*value > 0.0))
}

fn unpack_signs(byte: u8) -> [f32; 8] {
    std::array::from_fn(|bit| f32::from(byte >> bit & 1) - 0.5)
}

impl Embedder for CachedEmbedder {
    fn model(&self) -> &str {
        self.model.model()
    }

    fn dimensions(&self) -> usize {
        self.model.dimensions()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        let mut entries = lock_ignoring_poison(&self.entries);
        let uncached_texts: Vec<_> =
            texts.iter().copied().filter(|text| !entries.contains_key(&hash_text(text))).collect();
        for (text, embedded) in uncached_texts.iter().zip(self.model.embed(&uncached_texts)?) {
            let hash = hash_text(text);
            let word_count: u8 = embedded.words.len().try_into()?;
            let entry = encode_entry(&embedded);
            (&self.file).write_all(&[&hash[..], &[word_count], &entry].concat())?;
            entries.insert(hash, entry);
        }
        let decode_text = |text: &&str| decode_entry(&entries[&hash_text(text)], self.dimensions());
        Ok(texts.iter().map(decode_text).collect())
    }

    fn embed_query(&self, query: &str) -> Result<Embedded, Fault> {
        self.model.embed_query(query)
    }
}

/// The embedder modes, in the order of the weight table's columns: no embedder, sentence vectors
/// only (as a remote service returns), and sentence and word vectors.
pub const MODES: [&str; 3] = ["keyword", "sentences", "model"];

/// Creates the embedder for one of the [`MODES`].
pub fn create_embedder(mode: &str) -> Result<Option<Arc<dyn Embedder>>> {
    Ok(match mode {
        "keyword" => None,
        "sentences" => Some(Arc::new(SentenceEmbedder(CachedEmbedder::open()?))),
        _ => Some(CachedEmbedder::open()?),
    })
}

/// Discards the word vectors.
struct SentenceEmbedder(Arc<CachedEmbedder>);

impl Embedder for SentenceEmbedder {
    fn model(&self) -> &str {
        self.0.model()
    }

    fn dimensions(&self) -> usize {
        self.0.dimensions()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        Ok(self.0.embed(texts)?.into_iter().map(|embedded| embedded.vector.into()).collect())
    }
}
