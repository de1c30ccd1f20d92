//! A BERT-style sentence model, run in process by rten.
//!
//! ```text
//! text ── tokenizer ── ONNX graph ──▶ token states ── pooling ── dense layers ──▶ text vector
//!                                          └── sum over each word's tokens ──▶ word vectors
//! ```

mod dense;
#[cfg(feature = "download")]
mod download;
mod layout;
mod pooling;

use std::cmp::Reverse;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use rten::{Model, ModelOptions, NodeId};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, NdTensorView};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};
use trilith_core::text::{has_content_words, strip_possessive};
use trilith_core::{Embedded, Embedder, EmbeddingPrefixes, Error, Fault, Result};
use unicode_segmentation::UnicodeSegmentation;

use self::dense::DenseLayer;
use self::layout::{ModelConfig, ModelFiles, TOKENIZER_FILE};
use self::pooling::sum_states;

/// The limit for one run of the model, padding included.
const MAX_BATCH_TOKENS: usize = 768;
/// The output of a graph that was exported with its pooling and dense layers.
const SENTENCE_OUTPUT: &str = "sentence_embedding";
const POSITION_INPUT: &str = "position_ids";

/// An [`Embedder`] that needs no service: an ONNX sentence model.
pub struct LocalEmbedder {
    name: String,
    dimensions: usize,
    config: ModelConfig,
    tokenizer: Tokenizer,
    model: Model,
    /// The graph's output for the whole text, which replaces pooling and `dense_layers`.
    sentence_output: Option<NodeId>,
    dense_layers: Vec<DenseLayer>,
}

/// A tokenized text.
struct Input<'a> {
    tokens: Vec<u32>,
    /// The number of leading tokens that pooling excludes.
    prompt_length: usize,
    /// The first occurrence of each content word, with the range of its tokens.
    words: Vec<(&'a str, Range<usize>)>,
}

impl LocalEmbedder {
    /// Loads the `tokenizer.json` in `directory`, and the `model.onnx` or `model_quantized.onnx` there
    /// or in `onnx/`. Pooling, dense layers and prompts follow sentence-transformers' files.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if a file is missing, or [`Error::Model`] if it cannot be used.
    pub fn load(directory: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_prefixes(directory, None)
    }

    /// [`LocalEmbedder::load`], with `prefixes` in place of those that the model's files imply.
    ///
    /// # Errors
    ///
    /// Those of [`LocalEmbedder::load`].
    pub fn load_with_prefixes(
        directory: impl AsRef<Path>,
        prefixes: Option<EmbeddingPrefixes>,
    ) -> Result<Self> {
        let directory = directory.as_ref();
        let build_error = |cause: &dyn Display| build_model_error(directory, cause);
        let config = ModelConfig::from_directory(directory, prefixes)?;
        let (tokenizer, model, mut hasher) = load_tokenizer_and_graph(directory, &config)?;

        let sentence_output = model.find_node(SENTENCE_OUTPUT);
        let sentence_output = sentence_output.filter(|id| model.output_ids().contains(id));
        let mut dense_layers = Vec::new();
        if sentence_output.is_some() {
            hasher.update(SENTENCE_OUTPUT.as_bytes());
        } else {
            for module in &config.output_modules {
                dense_layers.push(DenseLayer::from_module(module, &mut hasher)?);
            }
        }
        // Stores of format 1 hold this graph's vectors with every position set to zero.
        if model.find_node(POSITION_INPUT).is_some_and(|id| model.input_ids().contains(&id)) {
            hasher.update(POSITION_INPUT.as_bytes());
        }
        let name = format!("local-{}", &hasher.finalize().to_hex()[..12]);
        let mut embedder =
            Self { name, dimensions: 0, config, tokenizer, model, sentence_output, dense_layers };
        let sample = embedder.embed_query("a").map_err(|fault| build_error(&fault))?;
        embedder.dimensions = sample.vector.len();
        Ok(embedder)
    }

    fn tokenize_text(&self, text: &str, mut options: EncodeOptions) -> Result<Vec<u32>, Fault> {
        let mut truncation = TruncationParams::default();
        truncation.max_length = self.config.max_tokens;
        options.truncation = truncation.into();
        options.padding = Override::Off;
        // A "[SEP]" in the input is ordinary text.
        options.encode_special_tokens = true;
        let encodings = self.tokenizer.encode(text, &options).wait().map_err(Fault::permanent)?;
        Ok(encodings.first().map(|encoding| encoding.ids().to_vec()).unwrap_or_default())
    }

    fn prepare_input<'a>(&self, prefix: &str, text: &'a str) -> Result<Input<'a>, Fault> {
        let tokens = self.tokenize_text(&[prefix, text].concat(), EncodeOptions::default())?;
        let words = self.locate_words(text, &tokens)?;
        let mut prompt_length = 0;
        if !self.config.pools_prompt && !prefix.is_empty() {
            let prefix_tokens = self.tokenize_text(prefix, EncodeOptions::default())?;
            // Without the closing special token.
            prompt_length = prefix_tokens.len().saturating_sub(1);
        }
        Ok(Input { tokens, prompt_length, words })
    }

    /// The tokenizer returns no offsets, so this searches `tokens` for each word's own tokens.
    fn locate_words<'a>(
        &self,
        text: &'a str,
        tokens: &[u32],
    ) -> Result<Vec<(&'a str, Range<usize>)>, Fault> {
        let mut words = Vec::new();
        let mut visited_words = foldhash::HashSet::default();
        let mut search_start = 0;
        for word in text.unicode_words().map(strip_possessive) {
            if !has_content_words(word) || !visited_words.insert(word.to_lowercase()) {
                continue;
            }
            let word_tokens = self.tokenize_text(word, EncodeOptions::no_specials())?;
            if word_tokens.is_empty() {
                continue;
            }
            let is_match = |index: &usize| tokens[*index..].starts_with(&word_tokens);
            if let Some(start) = (search_start..tokens.len()).find(is_match) {
                search_start = start + word_tokens.len();
                words.push((word, start..search_start));
            }
        }
        Ok(words)
    }

    /// Builds the graph's input `id`, with one row for each text, padded to the longest.
    fn build_tensor(&self, id: NodeId, batch: &[&Input<'_>]) -> Option<NdTensor<i32, 2>> {
        let compute_value: fn(Option<&u32>, usize) -> i32 =
            match self.model.node_info(id)?.name()? {
                "input_ids" => |token, _| token.map_or(0, |token| token.cast_signed()),
                "attention_mask" => |token, _| token.is_some().into(),
                POSITION_INPUT => |_, position| position as i32,
                _ => |_, _| 0,
            };
        let max_length = batch.iter().map(|input| input.tokens.len()).max().unwrap_or(0);
        Some(NdTensor::from_fn([batch.len(), max_length], |[row, position]| {
            compute_value(batch[row].tokens.get(position), position)
        }))
    }

    fn embed_batch(&self, batch: &[&Input<'_>]) -> Result<Vec<Embedded>, Fault> {
        let build_input = |id: &NodeId| Some((*id, self.build_tensor(*id, batch)?.into()));
        let inputs = self.model.input_ids().iter().filter_map(build_input).collect();
        let token_output =
            self.model.output_ids().iter().copied().find(|id| Some(*id) != self.sentence_output);
        let output_ids: Vec<_> = token_output.into_iter().chain(self.sentence_output).collect();
        let mut outputs = self.model.run(inputs, &output_ids, None).map_err(Fault::permanent)?;

        let sentence_vectors = self.sentence_output.and_then(|_| outputs.pop());
        let sentence_vectors = sentence_vectors.map(NdTensor::<f32, 2>::try_from).transpose();
        let sentence_vectors = sentence_vectors.map_err(Fault::permanent)?;
        let token_states = outputs.pop().map(NdTensor::<f32, 3>::try_from).transpose();
        let token_states = token_states.map_err(Fault::permanent)?;
        let mut embeddings = vec![Embedded::default(); batch.len()];
        let token_states = token_states.iter().flat_map(|states| states.axis_iter(0));
        for ((embedded, input), states) in embeddings.iter_mut().zip(batch).zip(token_states) {
            *embedded = self.pool_states(input, states)?;
        }
        let sentence_vectors = sentence_vectors.iter().flat_map(|vectors| vectors.axis_iter(0));
        for (embedded, vector) in embeddings.iter_mut().zip(sentence_vectors) {
            embedded.vector = vector.to_vec();
        }
        Ok(embeddings)
    }

    fn pool_states(
        &self,
        input: &Input<'_>,
        states: NdTensorView<'_, f32, 2>,
    ) -> Result<Embedded, Fault> {
        let tokens = input.prompt_length..input.tokens.len();
        let modes = self.config.pooling_modes.iter();
        let mut vector: Vec<_> =
            modes.flat_map(|mode| mode.pool_states(states, tokens.clone())).collect();
        for layer in &self.dense_layers {
            vector = layer.transform_vector(&vector)?;
        }
        let words = input.words.iter();
        let words =
            words.map(|(word, tokens)| ((*word).into(), sum_states(states, tokens.clone())));
        Ok(Embedded { vector, words: words.collect() })
    }
}

/// Loads both in parallel, because they take equally long. Also returns the hash of the files.
fn load_tokenizer_and_graph(
    directory: &Path,
    config: &ModelConfig,
) -> Result<(Tokenizer, Model, blake3::Hasher)> {
    let build_error = |cause: &dyn Display| build_model_error(directory, cause);
    let tokenizer_path = directory.join(TOKENIZER_FILE);
    let json = std::fs::read_to_string(&tokenizer_path).map_err(Error::io(&tokenizer_path))?;
    let load_tokenizer = || tokenizers::from_str(&json).map_err(|error| build_error(&error));
    std::thread::scope(|scope| {
        let tokenizer_thread = std::thread::Builder::new()
            .spawn_scoped(scope, load_tokenizer)
            .map_err(Error::io(&tokenizer_path))?;
        let files = ModelFiles::from_directory(directory)?;
        let hasher = config.hash_model(&files, &json);
        let mut options = ModelOptions::with_all_ops();
        for (file_name, data) in files.external_data {
            options.external_data(&file_name, data);
        }
        let model = options.prepack_weights(true).load(files.graph);
        let tokenizer =
            tokenizer_thread.join().map_err(|_| build_error(&"`tokenizer.json` is damaged"))??;
        Ok((tokenizer, model.map_err(|error| build_error(&error))?, hasher))
    })
}

fn build_model_error(directory: &Path, cause: &dyn Display) -> Error {
    Error::Model(format!("{}: {cause}", directory.display()))
}

impl Embedder for LocalEmbedder {
    fn model(&self) -> &str {
        &self.name
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        let mut inputs = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            inputs.push((index, self.prepare_input(&self.config.prefixes.document, text)?));
        }
        // A batch holds texts of similar length, because padding costs as much as text.
        let count_tokens = |(_, input): &(usize, Input<'_>)| input.tokens.len().max(1);
        inputs.sort_by_key(|entry| Reverse(count_tokens(entry)));
        let mut embeddings = vec![Embedded::default(); texts.len()];
        let mut remaining = &inputs[..];
        while let Some(max_length) = remaining.first().map(count_tokens) {
            let max_padding = max_length / 8 + 1;
            let similar_count =
                remaining.partition_point(|entry| count_tokens(entry) + max_padding >= max_length);
            let batch_size = similar_count.min(MAX_BATCH_TOKENS / max_length).max(1);
            let batch: Vec<_> = remaining[..batch_size].iter().map(|(_, input)| input).collect();
            for ((index, _), embedded) in remaining.iter().zip(self.embed_batch(&batch)?) {
                embeddings[*index] = embedded;
            }
            remaining = &remaining[batch_size..];
        }
        Ok(embeddings)
    }

    fn embed_query(&self, query: &str) -> Result<Embedded, Fault> {
        let input = self.prepare_input(&self.config.prefixes.query, query)?;
        Ok(self.embed_batch(&[&input])?.pop().unwrap_or_default())
    }
}
