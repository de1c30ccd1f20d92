//! Hashes names. Two names are equal if they differ only in case, spacing or Unicode form.

use std::sync::LazyLock;

use serde_json::Value;
use trilith_core::text::normalize_text;
use trilith_core::{Assertion, Digest, Fact};

/// The hash of a relation's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relation(pub(crate) i64);

impl Relation {
    /// `WORKS_AT`, `works-at` and `works at` are one relation.
    pub fn from_name(name: &str) -> Self {
        Self(hash_entity(&name.replace(['_', '-'], " ")))
    }

    /// Whether this is `same_as`, the relation that merges its two entities.
    pub fn is_same_as(self) -> bool {
        self == Self::same_as()
    }

    pub(crate) fn same_as() -> Self {
        static SAME_AS: LazyLock<Relation> = LazyLock::new(|| Relation::from_name(Fact::SAME_AS));
        *SAME_AS
    }
}

/// The hashes of a fact's three parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Triple {
    pub(crate) subject: i64,
    pub(crate) relation: Relation,
    pub(crate) object: i64,
}

impl Triple {
    pub(crate) fn from_assertion(assertion: &Assertion) -> Self {
        let [subject, object] = assertion.identities().map(hash_entity);
        Self { subject, relation: Relation::from_name(&assertion.relation), object }
    }
}

/// Whether two names or ids are equal after normalization.
pub fn is_same_name(left: &str, right: &str) -> bool {
    normalize_name(left) == normalize_name(right)
}

/// The canonical form of a name or an id.
pub(crate) fn normalize_name(name: &str) -> String {
    normalize_text(name).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn hash_entity(name: &str) -> i64 {
    Digest::from_parts(normalize_text(name).split_whitespace()).to_i64()
}

pub(crate) fn hash_tag(tag: &str) -> i64 {
    Digest::from_parts([tag]).to_i64()
}

pub(crate) fn hash_attribute(name: &str, value: &Value) -> i64 {
    // A host's features decide whether a JSON map keeps its order.
    let mut value = value.clone();
    value.sort_all_objects();
    Digest::from_parts([name, &value.to_string()]).to_i64()
}
