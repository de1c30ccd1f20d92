//! The bearer tokens of `trilith serve`. They are in the library so that forgetting an agent
//! revokes its token.
//!
//! A token is a file in `tokens/`, named by the token's hash. The file lists the agents that the
//! token acts for, one per line, starting with its holder. Writers hold `tokens.lock`. Files are
//! replaced atomically, so readers need no lock.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use trilith_core::store::build_private_file_options;
use trilith_core::{Error, Name, Result};

use crate::io::disk;

/// No writer holds `tokens.lock` for this long unless its process is suspended.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(2);

/// The token files of one store.
#[derive(Debug)]
pub struct TokenStore {
    directory: PathBuf,
}

struct TokenFile {
    path: PathBuf,
    agents: Vec<Name>,
}

impl TokenStore {
    /// The tokens of the store in `store_directory`.
    pub fn new(store_directory: &Path) -> Self {
        Self { directory: store_directory.join("tokens") }
    }

    /// Returns the agents that the token acts for, its holder first, or none if it is not valid.
    pub fn find_agents(&self, token_hash: &str) -> Result<Vec<Name>> {
        read_agents(&self.directory.join(token_hash))
    }

    /// Whether no agent has a token.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.list_files()?.is_empty())
    }

    /// Stores a token for `holder` that also acts for `other_agents`, and revokes its previous one.
    pub fn replace_token(
        &self,
        token_hash: &str,
        holder: &Name,
        other_agents: &[Name],
    ) -> Result<()> {
        let _lock = self.acquire_lock()?;
        let previous_files = self.list_files()?;
        // Written first, so that a failure leaves the previous token valid.
        write_agents(&self.directory.join(token_hash), [holder].into_iter().chain(other_agents))?;
        remove_files_of_holder(&previous_files, holder)?;
        Ok(())
    }

    /// Revokes the token of `holder`, and returns whether it had one.
    pub fn revoke_token(&self, holder: &Name) -> Result<bool> {
        let _lock = self.acquire_lock()?;
        remove_files_of_holder(&self.list_files()?, holder)
    }

    /// Revokes the token of `agent`, and removes `agent` from the tokens of gateways.
    pub(crate) fn remove_agent(&self, agent: &Name) -> Result<()> {
        if self.is_empty()? {
            return Ok(());
        }
        let _lock = self.acquire_lock()?;
        let files = self.list_files()?;
        remove_files_of_holder(&files, agent)?;
        for file in &files {
            if file.agents.first() != Some(agent) && file.agents.contains(agent) {
                write_agents(&file.path, file.agents.iter().filter(|name| *name != agent))?;
            }
        }
        Ok(())
    }

    fn acquire_lock(&self) -> Result<File> {
        let path = self.directory.with_extension("lock");
        let file = build_private_file_options().open(&path).map_err(Error::io(&path))?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(LOCK_RETRY_INTERVAL);
                }
                Err(TryLockError::WouldBlock) => return Err(Error::Busy),
                Err(TryLockError::Error(error)) => return Err(Error::io(&path)(error)),
            }
        }
    }

    fn list_files(&self) -> Result<Vec<TokenFile>> {
        let entries = match self.directory.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::io(&self.directory))?,
        };
        let mut files = Vec::new();
        for entry in entries {
            let entry = entry.map_err(Error::io(&self.directory))?;
            if entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_hexdigit) {
                files.push(TokenFile { agents: read_agents(&entry.path())?, path: entry.path() });
            }
        }
        Ok(files)
    }
}

/// A missing or malformed file acts for no agent.
fn read_agents(path: &Path) -> Result<Vec<Name>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes.map_err(Error::io(path))?,
    };
    let agents: Result<_> = String::from_utf8_lossy(&bytes).lines().map(str::parse).collect();
    Ok(agents.unwrap_or_default())
}

fn write_agents<'a>(path: &Path, agents: impl Iterator<Item = &'a Name>) -> Result<()> {
    disk::replace_atomically(path, agents.map(|agent| format!("{agent}\n")).collect::<String>())
}

fn remove_files_of_holder(files: &[TokenFile], holder: &Name) -> Result<bool> {
    let mut was_removed = false;
    for file in files.iter().filter(|file| file.agents.first() == Some(holder)) {
        was_removed |= disk::remove_if_present(&file.path)?;
    }
    Ok(was_removed)
}
