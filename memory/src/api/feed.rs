//! Starting a [`Feed`], and giving it items through handles.

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Category, Entity, Fact, Op, RecordId, Result, Space, When, limits};
use trilith_graph::contents;

use super::{Entries, Entry, Episode, Files, Graph, Handle, Memory};
use crate::capture::Turn;
use crate::feed::Feed;
use crate::{broadcast, files, pins};

impl Memory {
    /// Starts a pass over the source named `source`.
    pub fn feed(&self, source: &str) -> Result<Feed<'_>> {
        Feed::start_pass(&self.engine.store, &self.engine.writer, &self.engine.eraser, source)
    }
}

impl Feed<'_> {
    /// Adds a past turn, as [`Handle::capture`] would, but sends no broadcast.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if the session keeps no turns.
    pub fn turn(&mut self, session: &Handle, turn: Turn) -> Result<()> {
        let (space, is_dated) = (session.scope.require_conversation()?, turn.at.is_some());
        if self.is_first_write() && !session.engine.sinks.is_empty() {
            let Handle { engine, scope } = session;
            engine
                .writer
                .commit_changes(|tx| engine.sinks.store_addresses(&engine.writer, tx, scope))?;
        }
        let mut question_id = None;
        for (message, raw_text) in session.to_capturer().build_turn_messages(turn)? {
            let op = Op::put(space.clone(), message);
            // An answer to forgotten words could repeat them.
            let Some(stored) = self.put_op(op, raw_text, 0, is_dated, question_id)? else { break };
            question_id = Some(stored.id(space));
        }
        Ok(())
    }

    /// Adds an entry, and pins it if `pinned` is set.
    pub fn entry(&mut self, entries: &Entries<'_>, entry: Entry, pinned: bool) -> Result<()> {
        let is_dated = entry.at.is_some();
        let key = entry.key.clone();
        let counts_before = self.counts;
        let stored = self.put_content(&entries.space, entries.build_content(entry), is_dated);
        match stored.inspect_err(|_| self.keep_entry(entries, &key))? {
            Some(stored) if pinned => {
                let pin = pins::build_pin_content(stored.id(&entries.space), stored.at);
                self.put_secondary_record(&entries.space, pin, counts_before)
            }
            _ => Ok(()),
        }
    }

    /// Keeps the stored entry with `key`, for when the source still has it but it is unreadable.
    pub fn keep_entry(&mut self, entries: &Entries<'_>, key: &str) {
        self.keep_stored_entry(&entries.space, entries.compute_id(key));
    }

    /// Whether this or an earlier pass over the source has imported an entry with `key`.
    pub fn has_entry(&self, entries: &Entries<'_>, key: &str) -> bool {
        self.has_imported(entries.compute_id(key))
    }

    /// Adds an episode, and returns its id unless it has been forgotten.
    pub fn episode(&mut self, graph: &Graph<'_>, episode: Episode) -> Result<Option<RecordId>> {
        let is_dated = episode.at.is_some();
        let stored =
            self.put_content(&graph.space, graph.build_episode_content(episode)?, is_dated)?;
        Ok(stored.map(|content| content.id(&graph.space)))
    }

    /// Adds a description of an entity.
    pub fn entity(&mut self, graph: &Graph<'_>, entity: Entity) -> Result<()> {
        let Handle { engine, scope } = graph.handle;
        scope.check_write(&graph.space)?;
        let is_dated = entity.at.is_some();
        let content = contents::build_entity_content(engine.store.clock(), scope, entity)?;
        self.put_content(&graph.space, content, is_dated).map(drop)
    }

    /// Adds a fact. `ended` is when it stopped holding, and when that was learned.
    ///
    /// Without `from` or `learned`, `fact` counts as a new fact on each pass.
    pub fn fact(
        &mut self,
        graph: &Graph<'_>,
        fact: Fact,
        ended: Option<(When, When)>,
    ) -> Result<()> {
        let Handle { engine, scope } = graph.handle;
        let space = &graph.space;
        scope.check_write(space)?;
        let clock = engine.store.clock();
        let counts_before = self.counts;
        let content = contents::build_fact_content(clock, scope, fact, clock.now())?;
        let stored = self.put_content(space, content, false)?;
        if let (Some(claim), Some((ended_at, learned_at))) = (stored, ended)
            && let Some(end) = contents::build_end_content(
                clock,
                space,
                &claim,
                ended_at,
                learned_at.start(clock.zone()),
            )
        {
            self.put_secondary_record(space, end, counts_before)?;
        }
        Ok(())
    }

    /// Adds a past broadcast. Sessions get it only if it is less than a day old.
    pub fn broadcast(
        &mut self,
        sender: &Handle,
        category: Category,
        text: &str,
        at: When,
    ) -> Result<()> {
        let at = at.start(sender.engine.store.clock().zone());
        let content = broadcast::build_broadcast(&sender.scope, category, text, at)?;
        self.put_content(&Space::Broadcasts, content, true).map(drop)
    }

    /// Adds a Markdown file that exists only in the source. It is cited as `@imported/` and its path.
    pub fn file(
        &mut self,
        files: &Files<'_>,
        path: &str,
        text: &str,
        at: Option<When>,
    ) -> Result<()> {
        let (engine, space) = (&files.handle.engine, files.space());
        files.handle.scope.check_write(space)?;
        limits::FILE.check_size(text.len())?;
        limits::LABEL.check_required_text("path", path)?;
        let path = [files::IMPORTED_PREFIX, path].concat();
        let at = engine.store.clock().resolve_or_now(at);
        let (text, masked) = engine.store.read(|snapshot| {
            files::compute_visible_text(&engine.file_store, snapshot, space, &path, None, text)
        })?;
        let op = files::build_imported_put(&engine.file_store, space, &path, &text, at);
        self.put_op(op, String::new(), masked, false, None).map(drop)
    }
}
