//! A model's directory, as the model hub and sentence-transformers lay it out.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::Value;
use trilith_core::{EmbeddingPrefixes, Error, Result};

use super::pooling::{PoolingMode, parse_pooling_modes};

pub(super) const WEIGHTS_FILE: &str = "model.onnx";
pub(super) const TOKENIZER_FILE: &str = "tokenizer.json";
/// The input length that most sentence models are trained with.
const MAX_TOKENS: usize = 256;

/// A model's settings, from sentence-transformers' files.
pub(super) struct ModelConfig {
    pub(super) pooling_modes: Vec<PoolingMode>,
    /// Whether pooling includes the tokens of the prefix.
    pub(super) pools_prompt: bool,
    /// The modules after pooling.
    pub(super) output_modules: Vec<Module>,
    pub(super) prefixes: EmbeddingPrefixes,
    pub(super) max_tokens: usize,
}

/// An entry of `modules.json`.
pub(super) struct Module {
    pub(super) class_name: String,
    pub(super) directory: PathBuf,
}

/// An ONNX graph, and the files that hold its weights, by name.
pub(super) struct ModelFiles {
    pub(super) graph: Vec<u8>,
    pub(super) external_data: Vec<(String, Vec<u8>)>,
}

impl ModelConfig {
    pub(super) fn from_directory(
        directory: &Path,
        prefixes: Option<EmbeddingPrefixes>,
    ) -> Result<Self> {
        let mut modules = read_modules(directory)?;
        let pooling_directory = match modules.iter().find(|module| module.class_name == "Pooling") {
            Some(module) => module.directory.clone(),
            None => directory.join("1_Pooling"),
        };
        let pooling = read_json(&pooling_directory.join("config.json"))?;
        let pooling_modes = parse_pooling_modes(&pooling)
            .map_err(|cause| Error::Model(format!("{}: {cause}", pooling_directory.display())))?;
        // Every vector is normalized when it is stored.
        modules.pop_if(|module| module.class_name == "Normalize");
        modules
            .retain(|module| !matches!(&*module.class_name, "Transformer" | "Pooling" | "Dropout"));
        let trained_length =
            read_json(&directory.join("sentence_bert_config.json"))?["max_seq_length"].as_u64();
        Ok(Self {
            pooling_modes,
            pools_prompt: pooling["include_prompt"] != false,
            output_modules: modules,
            prefixes: prefixes.map_or_else(|| read_prefixes(directory), Ok)?,
            max_tokens: trained_length
                .map_or(MAX_TOKENS, |tokens| tokens.clamp(8, MAX_TOKENS as u64) as usize),
        })
    }

    /// Hashes every input that determines a stored vector. The hash is the model's name, so moving
    /// the directory keeps the vectors, and any other change causes re-embedding.
    pub(super) fn hash_model(&self, files: &ModelFiles, tokenizer: &str) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&files.graph).update(tokenizer.as_bytes());
        // Existing stores hold names with one byte for mean or CLS pooling.
        match self.pooling_modes[..] {
            [PoolingMode::Mean] => hasher.update(&[0]),
            [PoolingMode::Cls] => hasher.update(&[1]),
            ref modes => hasher.update(format!("{modes:?}").as_bytes()),
        };
        hasher.update(self.prefixes.document.as_bytes());
        if !self.pools_prompt && !self.prefixes.document.is_empty() {
            hasher.update(b"include_prompt=false");
        }
        for (_, data) in &files.external_data {
            hasher.update(data);
        }
        hasher
    }
}

fn read_modules(directory: &Path) -> Result<Vec<Module>> {
    let entries = read_json(&directory.join("modules.json"))?;
    let parse_entry = |entry: &Value| {
        let class_path = entry["type"].as_str().unwrap_or_default();
        Module {
            class_name: class_path.rsplit('.').next().unwrap_or_default().into(),
            directory: directory.join(entry["path"].as_str().unwrap_or_default()),
        }
    };
    Ok(entries.as_array().into_iter().flatten().map(parse_entry).collect())
}

/// The prompts that the model's files state, or else those that its name implies.
fn read_prefixes(directory: &Path) -> Result<EmbeddingPrefixes> {
    let config = read_json(&directory.join("config_sentence_transformers.json"))?;
    let find_prompt = |names: &[&str]| {
        let mut prompts = names.iter().filter_map(|name| config["prompts"][name].as_str());
        prompts.find(|prompt| !prompt.is_empty()).unwrap_or_default().to_owned()
    };
    let stated = EmbeddingPrefixes {
        query: find_prompt(&["query"]),
        document: find_prompt(&["document", "passage", "corpus"]),
    };
    if stated != EmbeddingPrefixes::default() {
        return Ok(stated);
    }
    let names = list_model_names(directory);
    Ok(names.iter().find_map(|name| EmbeddingPrefixes::from_model_name(name)).unwrap_or_default())
}

/// Possible names of the model: from `config.json`, the model card's metadata and the path.
fn list_model_names(directory: &Path) -> Vec<String> {
    const MAX_CARD_LINES: usize = 200;
    let config = read_json(&directory.join("config.json")).unwrap_or_default();
    let mut names: Vec<_> =
        config["_name_or_path"].as_str().map(String::from).into_iter().collect();
    if let Ok(card) = std::fs::File::open(directory.join("README.md")) {
        let lines = BufReader::new(card).lines().map_while(Result::ok).take(MAX_CARD_LINES);
        names.extend(
            lines.filter(|line| line.starts_with("- name:") || line.starts_with("base_model:")),
        );
    }
    // The hub's cache keeps a model in `models--OWNER--NAME/snapshots/REVISION`.
    let is_snapshot = directory.parent().is_some_and(|parent| parent.ends_with("snapshots"));
    let directory_name = directory.iter().rev().nth(if is_snapshot { 2 } else { 0 });
    names.extend(directory_name.map(|name| name.to_string_lossy().into_owned()));
    names
}

/// Returns null if there is no such file.
pub(super) fn read_json(path: &Path) -> Result<Value> {
    if !path.exists() {
        return Ok(Value::Null);
    }
    let text = std::fs::read_to_string(path).map_err(Error::io(path))?;
    text.parse().map_err(|error| Error::Model(format!("{}: {error}", path.display())))
}

impl ModelFiles {
    pub(super) fn from_directory(directory: &Path) -> Result<Self> {
        let names =
            [WEIGHTS_FILE, "model_quantized.onnx", "onnx/model_quantized.onnx", "onnx/model.onnx"];
        let path = names.iter().map(|name| directory.join(name)).find(|path| path.exists());
        let path = path.unwrap_or_else(|| directory.join(WEIGHTS_FILE));
        let graph = std::fs::read(&path).map_err(Error::io(&path))?;

        let graph_directory = path.parent().unwrap_or(directory);
        let mut external_data = Vec::new();
        for entry in graph_directory.read_dir().map_err(Error::io(graph_directory))? {
            let entry = entry.map_err(Error::io(graph_directory))?;
            let file_name = entry.file_name().to_string_lossy().into_owned();
            if is_external_data_file(&file_name, &graph) {
                let data = std::fs::read(entry.path()).map_err(Error::io(&entry.path()))?;
                external_data.push((file_name, data));
            }
        }
        external_data.sort();
        Ok(Self { graph, external_data })
    }
}

/// Whether `file_name` has an extension that rten accepts for weights, and `graph` mentions it.
fn is_external_data_file(file_name: &str, graph: &[u8]) -> bool {
    let extension = file_name.rsplit_once('.').map_or("", |(_, extension)| extension);
    (extension.starts_with("data") || extension.starts_with("onnx_data"))
        && graph.windows(file_name.len()).any(|window| window == file_name.as_bytes())
}
