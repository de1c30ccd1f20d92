//! Planning the erasure of some lines of a file.

use foldhash::HashMap;
use trilith_core::store::{Snapshot, StoredRecord};
use trilith_core::{Detail, Kind, Record, RecordId, Result};
use trilith_graph::contains_name;

use super::plan::ErasePlan;
use crate::files;
use crate::files::line_selection::{self, LineSelection};

impl ErasePlan<'_> {
    /// Adds some lines of a file, and the facts that came from them. Words that are named with a
    /// file are also looked for in its conflict copies and in its history.
    pub(super) fn add_lines(&mut self, snapshot: &Snapshot<'_>, record: Record) -> Result<()> {
        let (file, words) = (files::get_file_id(&record), self.selector_text.clone());
        let file_words = words.as_deref().filter(|_| record.content.kind() == Kind::File);
        let mut versions =
            vec![(file, files::load_indexed_text(self.file_store, snapshot, &record)?)];
        if file_words.is_some() {
            versions.extend(files::read_conflict_copies(self.file_store, &record)?);
        }
        let mut is_found = false;
        for (version, text) in versions {
            let selection = LineSelection::select_text(
                self.file_store,
                &text,
                &record.content,
                words.as_deref(),
            )?;
            if !selection.erased_text.is_empty() {
                is_found = true;
                self.add_cut(snapshot, version, &selection)?;
            }
            let Some(words) = file_words else { continue };
            for revision in files::find_revisions_with_words(snapshot, version, words)? {
                is_found = true;
                self.add_record(snapshot, revision)?;
            }
        }
        if let Some(words) = file_words.filter(|_| !is_found) {
            return Err(line_selection::build_no_match_error(words));
        }
        self.targets.entry(record.space.clone()).or_default();
        self.files.push(record);
        Ok(())
    }

    /// Counts the lines and passages that `cut` erases from `file`, and adds their facts.
    fn add_cut(
        &mut self,
        snapshot: &Snapshot<'_>,
        file: RecordId,
        selection: &LineSelection,
    ) -> Result<()> {
        self.line_count +=
            selection.erased_text.lines().filter(|line| !line.trim().is_empty()).count() as u64;
        let mut stays = HashMap::default();
        let mut is_retained = |name: &String| {
            *stays
                .entry(name.clone())
                .or_insert_with(|| contains_name(&selection.retained_text, name))
        };
        for StoredRecord { record, .. } in snapshot.find_derived_records(file)? {
            match &record.content.detail {
                Detail::Chunk { .. } if selection.overlaps_passage(&record.content) => {
                    *self.counts.entry(Kind::Chunk).or_default() += 1;
                }
                // A fact cites only the file, since a passage's id changes with each edit.
                Detail::Assertion(fact) if record.content.sources == [file] => {
                    let named = [&fact.subject, &fact.object]
                        .map(|name| contains_name(&selection.erased_text, name).then_some(name));
                    if !named.contains(&None)
                        || named.iter().flatten().any(|name| !is_retained(name))
                    {
                        self.add_record(snapshot, record)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
