//! [`Embedder`], the extension trait for embedding models.

use serde::{Deserialize, Serialize};

use crate::model::Fault;

/// Converts text to vectors, so that recall can match by semantic similarity.
///
/// Records are embedded by a background job, and queries on a pool thread under the recall
/// deadline, so an embedder can be slow, block or fail without losing data.
///
/// ```
/// # use trilith_core::{Embedded, Embedder, Fault};
/// /// Counts each vowel.
/// struct Vowels;
///
/// impl Embedder for Vowels {
///     fn model(&self) -> &str {
///         "vowels-1"
///     }
///
///     fn dimensions(&self) -> usize {
///         5
///     }
///
///     fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
///         let vowels = ['a', 'e', 'i', 'o', 'u'];
///         let count = |text: &str| vowels.map(|vowel| text.matches(vowel).count() as f32);
///         Ok(texts.iter().map(|text| count(text).to_vec().into()).collect())
///     }
/// }
///
/// assert_eq!(Vowels.embed_query("queue").unwrap().vector, [0.0, 2.0, 0.0, 0.0, 2.0]);
/// ```
pub trait Embedder: Send + Sync {
    /// A name that changes whenever the vectors would. Two models' vectors are never compared.
    fn model(&self) -> &str;

    /// The length of each vector.
    fn dimensions(&self) -> usize;

    /// Embeds each of `texts`, in order. A call has at most 64 texts.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault>;

    /// Embeds a query, for models that treat queries differently.
    fn embed_query(&self, query: &str) -> Result<Embedded, Fault> {
        self.embed(&[query])?
            .pop()
            .ok_or_else(|| Fault::transient("the embedder returned no vector"))
    }

    /// The maximum input size in bytes. A longer text is truncated to this size.
    fn max_input_bytes(&self) -> usize {
        1600
    }
}

/// A model's output for one text. A `Vec<f32>` converts into it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Embedded {
    /// The vector of the whole text. It need not be of unit length.
    pub vector: Vec<f32>,
    /// The text's content words with their contextual vectors, if the model provides them. Recall
    /// then also matches a query word by word, which finds more relevant records.
    pub words: Vec<(String, Vec<f32>)>,
}

impl From<Vec<f32>> for Embedded {
    fn from(vector: Vec<f32>) -> Self {
        Self { vector, words: Vec::new() }
    }
}

/// The texts that an asymmetric model expects before each query and each stored text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbeddingPrefixes {
    /// The prefix of a query.
    pub query: String,
    /// The prefix of a stored text.
    pub document: String,
}

impl EmbeddingPrefixes {
    /// The prefixes of the E5 models, which only their model cards state, if `name` names one.
    pub fn from_model_name(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let parts: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
        let is_e5 = parts.windows(2).any(|pair| matches!(pair, ["e5", "small" | "base" | "large"]));
        // The instruction-tuned variants use another format.
        (is_e5 && !parts.contains(&"instruct"))
            .then(|| Self { query: "query: ".into(), document: "passage: ".into() })
    }
}
