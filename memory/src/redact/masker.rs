//! Applying a [`Redactor`] to texts, named values, identifiers and JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use trilith_core::Digest;

use super::{MASK, Redactor, SecretRules};

/// Masks the secrets that a store's redactor finds. Methods that change a value return the number of secrets.
pub(crate) struct Masker {
    redactor: Box<dyn Redactor>,
}

impl Masker {
    pub(crate) fn new(redactor: Box<dyn Redactor>) -> Self {
        Self { redactor }
    }

    pub(crate) fn find_secrets(&self, text: &str) -> Vec<Range<usize>> {
        self.redactor.find_secrets(text)
    }

    /// Returns `text` with its secrets masked, and the number of masks.
    pub(crate) fn mask_text<'a>(&self, text: &'a str) -> (Cow<'a, str>, usize) {
        super::mask_ranges(text, self.find_secrets(text))
    }

    pub(crate) fn mask_in_place(&self, text: &mut String) -> usize {
        let (masked_text, masked_count) = self.mask_text(text);
        if let Cow::Owned(masked_text) = masked_text {
            *text = masked_text;
        }
        masked_count
    }

    pub(crate) fn mask_each<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) -> usize {
        texts.into_iter().map(|text| self.mask_in_place(text)).sum()
    }

    /// Masks `value` with `name` before it, since often only the name shows that it is a secret.
    pub(crate) fn mask_value(&self, name: &str, value: &mut String) -> usize {
        self.mask_after(&format!("{name}: "), value)
    }

    /// Masks `value` as if `label` came before it. Secrets within `label` are ignored.
    pub(crate) fn mask_after(&self, label: &str, value: &mut String) -> usize {
        let to_value_offset = |offset: usize| offset.saturating_sub(label.len());
        let secrets = self
            .find_secrets(&format!("{label}{value}"))
            .into_iter()
            .map(|secret| to_value_offset(secret.start)..to_value_offset(secret.end))
            .filter(|secret| !secret.is_empty())
            .collect();
        let (masked_value, masked_count) = super::mask_ranges(value, secrets);
        if let Cow::Owned(masked_value) = masked_value {
            *value = masked_value;
        }
        masked_count
    }

    /// Whether the built-in rules find a secret in `identifier`.
    ///
    /// A host's redactor may flag any UUID or phone number, and identifiers are made of those.
    pub(crate) fn finds_credential(&self, identifier: &str) -> bool {
        !SecretRules.find_secrets(identifier).is_empty()
    }

    /// Masks a credential in a key, and appends a short hash so that distinct keys stay distinct.
    pub(crate) fn mask_identifier(&self, identifier: &mut String) -> usize {
        if identifier.contains(MASK) || !self.finds_credential(identifier) {
            return 0;
        }
        let hash = u32::from_le_bytes(Digest::from_parts([&identifier]).to_bytes());
        let masked_count = self.mask_in_place(identifier);
        if masked_count > 0 {
            identifier.push_str(&format!(" {hash:08x}"));
        }
        masked_count
    }

    /// `identifier` in the form in which it is stored.
    pub(crate) fn to_stored_identifier(&self, identifier: &str) -> String {
        let mut stored = identifier.to_owned();
        self.mask_identifier(&mut stored);
        stored
    }

    /// Masks the names and the values of `attributes`, at any depth.
    pub(crate) fn mask_attributes(&self, attributes: &mut BTreeMap<String, Value>) -> usize {
        self.mask_members(attributes)
    }

    fn mask_members<M>(&self, members: &mut M) -> usize
    where
        M: Default + IntoIterator<Item = (String, Value)> + Extend<(String, Value)>,
    {
        let mut masked_count = 0;
        for (mut name, mut value) in std::mem::take(members) {
            masked_count += self.mask_json(&name, &mut value) + self.mask_identifier(&mut name);
            members.extend([(name, value)]);
        }
        masked_count
    }

    fn mask_json(&self, name: &str, value: &mut Value) -> usize {
        // Under any other label, such as `token`, a number is a lifetime or a length.
        const NUMERIC_SECRET_NAMES: [&str; 3] = ["password", "passcode", "secret"];
        let names_numeric_secret = || {
            let name = name.to_lowercase();
            NUMERIC_SECRET_NAMES.iter().any(|suffix| name.ends_with(suffix))
        };
        match value {
            Value::String(text) => self.mask_value(name, text),
            Value::Number(number) if names_numeric_secret() => {
                let mut text = number.to_string();
                let masked_count = self.mask_value(name, &mut text);
                if masked_count > 0 {
                    *value = text.into();
                }
                masked_count
            }
            Value::Array(items) => items.iter_mut().map(|item| self.mask_json(name, item)).sum(),
            Value::Object(members) => self.mask_members(members),
            Value::Number(_) | Value::Bool(_) | Value::Null => 0,
        }
    }
}
