//! Generates and hashes the tokens of `serve`. [`TokenStore`] keeps the hashes.

use std::fmt::{self, Write as _};

use anyhow::Result;
use serde::Serialize;
use trilith::Name;
use trilith::tokens::TokenStore;

use crate::output::TextOutput;

#[derive(Serialize)]
pub struct IssuedToken {
    token: String,
}

impl TextOutput for IssuedToken {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "{}", self.token)
    }
}

/// Returns 256 random bits, as hex.
pub fn generate_token() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
    Ok(blake3::Hash::from_bytes(bytes).to_string())
}

pub fn hash_token(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_string()
}

/// Generates a token for `holder` that also acts for `other_agents`, and revokes its previous one.
pub fn issue_token(
    tokens: &TokenStore,
    holder: &Name,
    other_agents: &[Name],
) -> Result<IssuedToken> {
    let token = generate_token()?;
    tokens.replace_token(&hash_token(&token), holder, other_agents)?;
    Ok(IssuedToken { token })
}
