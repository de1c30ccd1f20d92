//! Loading model directories, with an ONNX graph that maps each token to a fixed state.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use trilith::parts::Embedder;
use trilith::{Config, LocalEmbedder};

use crate::support::Result;

const TOKENS: [(&str, [f32; 2]); 6] = [
    ("[UNK]", [0.0, 0.0]),
    ("[CLS]", [1.0, 0.0]),
    ("[SEP]", [0.0, 1.0]),
    ("kiln", [2.0, 8.0]),
    ("passage", [12.0, 1.0]),
    ("query", [2.0, 16.0]),
];

/// A length-delimited protobuf field of less than 16 KiB.
fn encode_field(number: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let header = [number << 3 | 2, content.len() as u8 | 0x80, (content.len() >> 7) as u8];
    [&header, &content[..]].concat()
}

fn encode_text(number: u8, text: &str) -> Vec<u8> {
    encode_field(number, &[text.as_bytes()])
}

fn encode_table() -> Vec<u8> {
    encode_floats(TOKENS.iter().flat_map(|(_, state)| *state))
}

fn encode_floats(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

/// `Gather(table, input_ids)`. `table_data` holds the fields that locate the table's values.
fn encode_graph(table_data: &[u8], extra_graph_fields: &[u8]) -> Vec<u8> {
    let node = [
        encode_text(1, "table"),
        encode_text(1, "input_ids"),
        encode_text(2, "states"),
        encode_text(4, "Gather"),
    ];
    let shape_and_type = [0x08, TOKENS.len() as u8, 0x08, 2, 0x10, 1];
    let graph = [
        encode_field(1, &[&node.concat()]),
        encode_field(5, &[&shape_and_type, &encode_text(8, "table"), table_data]),
        encode_field(11, &[&encode_text(1, "input_ids")]),
        encode_field(12, &[&encode_text(1, "states")]),
        extra_graph_fields.to_vec(),
    ];
    [&[0x08, 8][..], &encode_field(7, &[&graph.concat()]), &encode_field(8, &[&[0x10, 14]])]
        .concat()
}

struct ModelDirectory {
    path: PathBuf,
    _root: tempfile::TempDir,
}

impl ModelDirectory {
    fn new(name: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let directory = Self { path: root.path().join(name), _root: root };
        directory.write_file("model.onnx", encode_graph(&encode_field(9, &[&encode_table()]), &[]));
        let vocabulary: serde_json::Map<_, _> =
            TOKENS.iter().zip(0..).map(|((token, _), id)| ((*token).into(), json!(id))).collect();
        let tokenizer = json!({
            "version": "1.0", "truncation": null, "padding": null, "added_tokens": [],
            "normalizer": null, "decoder": null,
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {
                "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100, "vocab": vocabulary,
            },
        });
        directory.write_json("tokenizer.json", &tokenizer);
        directory
    }

    fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn write_json(&self, name: &str, value: &Value) {
        self.write_file(name, value.to_string());
    }

    fn load_embedder(&self) -> LocalEmbedder {
        LocalEmbedder::load(&self.path).unwrap()
    }

    fn embed_kiln(&self) -> Vec<f32> {
        self.load_embedder().embed(&["kiln"]).unwrap().remove(0).vector
    }
}

#[test]
fn pooling_follows_both_config_formats() {
    let directory = ModelDirectory::new("model");
    for (config, expected) in [
        (json!({}), vec![1.0, 3.0]),
        (json!({"pooling_mode": "cls"}), vec![1.0, 0.0]),
        (json!({"pooling_mode": ["lasttoken", "max"]}), vec![0.0, 1.0, 2.0, 8.0]),
        (json!({"pooling_mode_max_tokens": true}), vec![2.0, 8.0]),
        (json!({"pooling_mode": "weightedmean"}), vec![5.0 / 6.0, 19.0 / 6.0]),
    ] {
        directory.write_json("1_Pooling/config.json", &config);
        assert_eq!(directory.embed_kiln(), expected, "{config}");
    }
}

#[test]
fn unknown_pooling_mode_is_refused() {
    let directory = ModelDirectory::new("model");
    directory.write_json("1_Pooling/config.json", &json!({"pooling_mode": "median"}));
    let error = LocalEmbedder::load(&directory.path).err().unwrap();
    assert!(error.to_string().contains("median"));
}

#[test]
fn model_name_changes_with_pooling_or_prefix() {
    let directory = ModelDirectory::new("model");
    let mut names = std::collections::BTreeSet::new();
    for mode in ["mean", "cls", "max"] {
        directory.write_json("1_Pooling/config.json", &json!({"pooling_mode": mode}));
        names.insert(directory.load_embedder().model().to_owned());
    }
    names.insert(ModelDirectory::new("e5-base").load_embedder().model().to_owned());
    assert_eq!(names.len(), 4);
}

#[test]
fn e5_model_gets_its_prefixes() {
    let directory = ModelDirectory::new("renamed");
    directory.write_file("README.md", "---\nmodel-index:\n- name: multilingual-e5-large\n---\n");
    // The mean of [CLS], the prefix, its colon, "kiln" and [SEP].
    assert_eq!(directory.embed_kiln(), [3.0, 2.0]);
    assert_eq!(directory.load_embedder().embed_query("kiln").unwrap().vector, [1.0, 5.0]);
}

#[test]
fn configured_prefix_changes_the_stores_model() -> Result {
    let directory = ModelDirectory::new("model");
    let store = tempfile::tempdir()?;
    let get_model = |settings: &str| -> Result<Option<String>> {
        let mut config: Config = settings.parse()?;
        config.model = Some(directory.path.clone());
        Ok(trilith::Memory::builder(&store).config(config).open()?.status()?.model)
    };
    assert_ne!(get_model("")?, get_model("embedding_prefixes.document = 'passage '")?);
    Ok(())
}

#[test]
fn weights_load_from_an_external_data_file() {
    let directory = ModelDirectory::new("model");
    let encode_entry = |key: &str, value: &str| {
        let entry = [encode_field(1, &[key.as_bytes()]), encode_field(2, &[value.as_bytes()])];
        encode_field(13, &[&entry.concat()])
    };
    let entries = [("location", "model.onnx_data"), ("offset", "0"), ("length", "48")];
    let entries = entries.map(|(key, value)| encode_entry(key, value)).concat();
    let external_location = [0x70, 1];
    directory
        .write_file("model.onnx", encode_graph(&[&entries[..], &external_location].concat(), &[]));
    directory.write_file("model.onnx_data", encode_table());
    assert_eq!(directory.embed_kiln(), [1.0, 3.0]);
}

#[test]
fn dense_layer_is_applied_after_pooling() {
    let directory = ModelDirectory::new("model");
    let module = json!([{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}]);
    directory.write_json("modules.json", &module);
    let activation = "torch.nn.modules.linear.Identity";
    let config = json!({"in_features": 2, "bias": true, "activation_function": activation});
    directory.write_json("2_Dense/config.json", &config);
    let header = json!({
        "linear.weight": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]},
        "linear.bias": {"dtype": "F32", "shape": [1], "data_offsets": [8, 12]},
    })
    .to_string();
    let data = encode_floats([1.0, 10.0, 100.0]);
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat();
    directory.write_file("2_Dense/model.safetensors", file);
    assert_eq!(directory.embed_kiln(), [1.0 + 30.0 + 100.0]);
}

#[test]
fn sentence_output_of_the_graph_replaces_pooling() {
    let directory = ModelDirectory::new("model");
    let node =
        [encode_text(1, "states"), encode_text(2, "sentence_embedding"), encode_text(4, "Flatten")];
    let output = encode_field(12, &[&encode_text(1, "sentence_embedding")]);
    let fields = [encode_field(1, &[&node.concat()]), output].concat();
    directory.write_file("model.onnx", encode_graph(&encode_field(9, &[&encode_table()]), &fields));
    assert_eq!(directory.embed_kiln(), [1.0, 0.0, 2.0, 8.0, 0.0, 1.0]);
}

#[test]
fn recording_a_model_changes_only_the_top_level_value() -> Result {
    let store = tempfile::tempdir()?;
    let tables = "[embedding]\ndimensions = 8\n[embedding.endpoint]\nurl = 'u'\nmodel = 'remote'\n";
    let path = store.path().join(Config::FILE);
    std::fs::write(&path, format!("\"model\" = 'old' # mine\n{tables}"))?;
    Config::record_model(&store, Path::new("new"))?;
    assert_eq!(std::fs::read_to_string(path)?, format!("\"model\" = \"new\" # mine\n{tables}"));
    Ok(())
}
