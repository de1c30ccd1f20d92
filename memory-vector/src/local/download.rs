//! Downloading the default model. This is the only code in the library that opens a socket.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use trilith_core::{Error, Result};
use ureq::tls::{RootCerts, TlsConfig};

use super::LocalEmbedder;
use super::layout::{TOKENIZER_FILE, WEIGHTS_FILE};

const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";

/// A file of the model, with its expected size and hash.
struct PinnedFile {
    remote_path: &'static str,
    file_name: &'static str,
    size: u64,
    sha256: &'static str,
}

const FILES: [PinnedFile; 2] = [
    PinnedFile {
        remote_path: "tokenizer.json",
        file_name: TOKENIZER_FILE,
        size: 711_661,
        sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    PinnedFile {
        remote_path: "onnx/model_quantized.onnx",
        file_name: WEIGHTS_FILE,
        size: 22_972_370,
        sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
];

impl LocalEmbedder {
    /// Downloads all-MiniLM-L6-v2 (int8, 23 MB) into `directory`, skipping files that are intact.
    ///
    /// The source is huggingface.co, or the mirror in `HF_ENDPOINT`, and each file must match a
    /// SHA-256 hash in this crate. `progress` receives the completed and the total number of bytes.
    ///
    /// # Errors
    ///
    /// [`Error::Model`] if the hub is unreachable or a hash differs. No partial file remains.
    pub fn download(directory: impl AsRef<Path>, mut progress: impl FnMut(u64, u64)) -> Result<()> {
        let directory = directory.as_ref();
        let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let base_url = format!("{}/{REPOSITORY}/resolve/main", hub.trim_end_matches('/'));
        std::fs::create_dir_all(directory).map_err(Error::io(directory))?;
        let total_bytes = FILES.iter().map(|file| file.size).sum();
        let mut completed_bytes = 0;
        for file in &FILES {
            let path = directory.join(file.file_name);
            if !file.matches_file(&path) {
                let url = format!("{base_url}/{}", file.remote_path);
                let report_progress = |bytes| progress(completed_bytes + bytes, total_bytes);
                file.download_file(&url, directory, report_progress)
                    .map_err(|cause| Error::Model(format!("could not fetch {url}: {cause}")))?;
            }
            completed_bytes += file.size;
        }
        Ok(())
    }
}

impl PinnedFile {
    fn matches_file(&self, path: &Path) -> bool {
        File::open(path).and_then(|file| self.copy_verified(file, io::sink(), |_| {})).is_ok()
    }

    fn download_file(
        &self,
        url: &str,
        directory: &Path,
        progress: impl FnMut(u64),
    ) -> io::Result<()> {
        let agent = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_recv_response(Some(Duration::from_secs(60)))
            .timeout_recv_body(Some(Duration::from_secs(1800)))
            .build()
            .new_agent();
        let response = agent.get(url).call().map_err(io::Error::other)?;
        let mut temporary_file = tempfile::NamedTempFile::new_in(directory)?;
        self.copy_verified(response.into_body().into_reader(), &mut temporary_file, progress)?;
        temporary_file.as_file().sync_all()?;
        temporary_file.persist(directory.join(self.file_name))?;
        Ok(())
    }

    /// Copies `reader` into `writer`, and fails unless the content has the pinned hash.
    fn copy_verified(
        &self,
        reader: impl Read,
        mut writer: impl Write,
        mut progress: impl FnMut(u64),
    ) -> io::Result<()> {
        // One extra byte is enough to detect a longer file.
        let mut reader = reader.take(self.size + 1);
        let mut hasher = Sha256::new();
        let mut buffer = vec![0; 1 << 16];
        let mut copied_bytes = 0;
        while let length @ 1.. = reader.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
            writer.write_all(&buffer[..length])?;
            copied_bytes += length as u64;
            progress(copied_bytes);
        }
        let hash: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        if hash != self.sha256 {
            let message = format!("the file's SHA-256 is {hash}, expected {}", self.sha256);
            return Err(io::Error::other(message));
        }
        Ok(())
    }
}
