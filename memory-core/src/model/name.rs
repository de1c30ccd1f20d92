//! [`Name`], the validated name of an agent, a graph group or a profile.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::Error;

/// The name of an agent, a graph group or a profile.
///
/// Up to 64 bytes of letters, digits and `-_.:@`, starting with a letter or digit. Names are
/// case-insensitive, because they become directory names, and some file systems ignore case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<str>);

impl Name {
    pub(crate) fn new_unchecked(name: &'static str) -> Self {
        Self(name.into())
    }

    /// The name, in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name: String = text.to_lowercase().nfc().collect();
        let is_valid = name.len() <= 64
            && name.starts_with(char::is_alphanumeric)
            && !name.ends_with(['.', ':', '@'])
            && name.chars().all(|c| c.is_alphanumeric() || "-_.:@".contains(c));
        if !is_valid {
            let advice = "use up to 64 letters and digits, with `-_.:@` between them";
            return Err(Error::invalid("name", text, advice));
        }
        Ok(Self(name.into()))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

super::serde_as_text!(Name);
