//! Writes a store as JSON lines.
//!
//! ```text
//! {"store":{"format":2,"fingerprint":"…","salt":[…]}}
//! {"change":{"version":1,"stamp":{…},"op":{"erase":{…}}}}
//! {"change":{"version":1,"stamp":{…},"op":{"put":{…}}}}
//! {"file":{"change":{…},"text":"# Roster…"}}
//! {"end":{}}
//! ```

use std::io::{BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use trilith_core::store::{FORMAT, Snapshot};
use trilith_core::{Change, Error, Pseudonym, Record, Result, Salt};

use super::{Maintenance, backup, staging};
use crate::files::{self, FileStore, Skipped};
use crate::query;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ExportLine {
    Store {
        format: u32,
        fingerprint: Pseudonym,
        /// Left out of one person's export, since with it they could test who else is in the store.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        salt: Option<Salt>,
    },
    Change(Change),
    File {
        change: Change,
        text: String,
        /// The file in hexadecimal, if it is not valid Unicode and `text` has therefore lost bytes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bytes: Option<String>,
    },
    End {},
}

/// What an export holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// The number of records and files.
    pub record_count: u64,
    /// The Markdown files with secrets, which the export holds unmasked, as the files do.
    pub files_with_secrets: Vec<String>,
    /// What it lacks: symbolic links, and files with unusable names.
    pub warnings: Vec<Skipped>,
}

impl Maintenance {
    pub(crate) fn export_with_report(
        &self,
        identity: Option<&str>,
        output: impl Write,
    ) -> Result<ExportReport> {
        self.write_export(identity, output, Path::new("the output"))
    }

    pub(crate) fn export_to_file(
        &self,
        identity: Option<&str>,
        path: impl AsRef<Path>,
    ) -> Result<ExportReport> {
        let path = staging::resolve_output_path(path.as_ref())?;
        if files::is_markdown(&path) {
            backup::refuse_indexed_output(&self.store, &self.file_store.directory, &path)?;
        }
        staging::create_file_atomically(&path, |file| self.write_export(identity, file, &path))
    }

    fn write_export(
        &self,
        identity: Option<&str>,
        output: impl Write,
        output_name: &Path,
    ) -> Result<ExportReport> {
        let file_store = &*self.file_store;
        // An export has no journal, so it would keep what an interrupted forget has yet to erase.
        self.eraser.resume_pending()?;
        let mut report = ExportReport::default();
        if identity.is_none() {
            // Before the rescan, which would take a missing file for a deleted one.
            report.warnings = require_exportable_files(file_store)?;
            self.file_store.rescan_all()?;
        }
        let mut exporter =
            Exporter { file_store, output: BufWriter::new(output), output_name, report };
        file_store.store.read(|snapshot| exporter.write_snapshot(snapshot, identity))?;
        if identity.is_none() {
            // A directory can also be lost during the export.
            require_exportable_files(file_store)?;
        }
        exporter.write_line(&ExportLine::End {})?;
        exporter.output.flush().map_err(Error::io(output_name))?;
        Ok(exporter.report)
    }
}

/// Fails if the files cannot be exported whole, and otherwise returns the warnings about them.
fn require_exportable_files(file_store: &FileStore) -> Result<Vec<Skipped>> {
    let audit = files::audit_files(&file_store.store, &file_store.directory)?;
    files::refuse_incomplete("export", &[audit.unavailable, audit.oversized].concat())?;
    Ok(audit.ignored)
}

struct Exporter<'a, W: Write> {
    file_store: &'a FileStore,
    output: BufWriter<W>,
    output_name: &'a Path,
    report: ExportReport,
}

impl<W: Write> Exporter<'_, W> {
    fn write_snapshot(&mut self, snapshot: &Snapshot<'_>, identity: Option<&str>) -> Result<()> {
        let salt = snapshot.load_salt()?;
        let (fingerprint, salt) = (salt.compute_fingerprint(), identity.is_none().then_some(salt));
        self.write_line(&ExportLine::Store { format: FORMAT, fingerprint, salt })?;
        if identity.is_some() {
            return query::for_each_person_record(
                &self.file_store.access,
                snapshot,
                identity,
                |record| self.write_record(snapshot, record),
            );
        }
        snapshot.for_each_erasure(|change| self.write_line(&ExportLine::Change(change)))?;
        for (space, _) in snapshot.list_spaces()? {
            snapshot.for_each_page(space, None, |page| {
                page.into_iter().try_for_each(|stored| self.write_record(snapshot, stored.record))
            })?;
        }
        Ok(())
    }

    fn write_record(&mut self, snapshot: &Snapshot<'_>, record: Record) -> Result<()> {
        let Some(change) = snapshot.build_put_change(record)? else { return Ok(()) };
        self.report.record_count += 1;
        let Some((path, file)) = files::read_stored_file(self.file_store, &change)? else {
            return self.write_line(&ExportLine::Change(change));
        };
        if self.file_store.masker.mask_text(&file.text).1 > 0 {
            self.report.files_with_secrets.push(path.display().to_string());
        }
        let bytes = file.malformed_bytes.as_deref().map(encode_hex);
        self.write_line(&ExportLine::File { change, text: file.text, bytes })
    }

    fn write_line(&mut self, line: &ExportLine) -> Result<()> {
        let written = serde_json::to_writer(&mut self.output, line).map_err(std::io::Error::from);
        written.and_then(|()| self.output.write_all(b"\n")).map_err(Error::io(self.output_name))
    }
}

fn encode_hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

pub(super) fn decode_hex(hex: &str) -> Result<Vec<u8>> {
    let decode_pair = |pair: &[u8]| {
        let decode_digit = |index: usize| char::from(*pair.get(index)?).to_digit(16);
        u8::try_from(decode_digit(0)? << 4 | decode_digit(1)?).ok()
    };
    let bytes: Option<Vec<u8>> = hex.as_bytes().chunks(2).map(decode_pair).collect();
    bytes.ok_or_else(|| Error::invalid("field", "bytes", "it must be pairs of hexadecimal digits"))
}
