//! Selecting the records that a request to forget names.

use foldhash::HashSet;
use trilith_core::store::{Snapshot, SpaceId, StoredRecord};
use trilith_core::{Detail, Error, Kind, Name, Record, RecordId, Result, Role, Scope, Space};

use super::plan::ErasePlan;
use super::session::SessionSelector;
use super::{Forget, agent, graph};
use crate::capture::{MAX_ANSWER_DELAY_MICROS, can_answer};
use crate::files::{self, line_selection};
use crate::{pins, query};

impl ErasePlan<'_> {
    pub(super) fn add_request(&mut self, snapshot: &Snapshot<'_>, request: &Forget) -> Result<()> {
        match request {
            Forget::Record(id) => {
                let missing = || Error::NotFound { what: "record", name: id.to_string() };
                self.add_named_record(snapshot, snapshot.find_record(*id)?.ok_or_else(missing)?)
            }
            Forget::Person(identity) => self.add_person(snapshot, Some(identity), None),
            Forget::PersonWith { identity, agent } => {
                self.add_person(snapshot, Some(identity), Some(&agent.parse()?))
            }
            Forget::Session { key, agent, identity, room } => {
                let (identity, room) = (identity.as_deref(), room.as_deref());
                let selector = SessionSelector { key, agent: agent.parse()?, identity, room };
                self.add_selected_session(snapshot, &selector)
            }
            Forget::Owner => self.add_person(snapshot, None, None),
            Forget::Group(name) => match snapshot.find_space_id(&Space::Group(name.parse()?))? {
                Some(group) => self.add_matching(snapshot, group, |_| true),
                None => Ok(()),
            },
            Forget::Agent(name) => self.add_agent(snapshot, &name.parse()?),
            Forget::Before(time) => {
                let cutoff = time.period(self.file_store.store.clock().zone()).start;
                self.add_older_than(snapshot, cutoff.as_microsecond())
            }
        }
    }

    /// Adds a record that the caller named, with the records that repeat it.
    pub(crate) fn add_named_record(
        &mut self,
        snapshot: &Snapshot<'_>,
        stored: StoredRecord,
    ) -> Result<()> {
        let (content, words) = (&stored.record.content, self.selector_text.as_deref());
        if content.kind() == Kind::File {
            files::refuse_unindexed_rename(self.file_store, snapshot, &stored.record)?;
        }
        if content.kind() == Kind::Chunk || (content.kind() == Kind::File && words.is_some()) {
            return self.add_lines(snapshot, stored.record);
        }
        if let Some(words) =
            words.filter(|words| !line_selection::contains_words(&content.searchable_text(), words))
        {
            return Err(line_selection::build_no_match_error(words));
        }
        match &content.detail {
            Detail::Message { role: Role::User | Role::Person, .. } => {
                self.add_answers(snapshot, &stored)?;
                self.add_answer_of_turn(snapshot, &stored.record)?;
            }
            Detail::Assertion(_) => graph::add_fact(self, snapshot, &stored)?,
            Detail::Entity(_) => graph::add_descriptions(self, snapshot, &stored)?,
            _ => {}
        }
        self.add_record(snapshot, stored.record)
    }

    /// Adds the model's messages that directly follow `question` in its session.
    fn add_answers(&mut self, snapshot: &Snapshot<'_>, question: &StoredRecord) -> Result<()> {
        let (slot, question) = (question.slot, &question.record.content);
        let index = self.file_store.keywords.load_doc_values_index(snapshot, slot.space)?;
        let deadline = question.at.timestamp().as_microsecond() + MAX_ANSWER_DELAY_MICROS;
        let (session, position) = index.locate_in_session(slot.ordinal).unwrap_or_default();
        for ordinal in session.iter().skip(position + 1) {
            let Some(record) = snapshot.load_record(slot.space.slot(*ordinal))? else { break };
            let message = &record.content;
            if !can_answer(message, question) || message.at.timestamp().as_microsecond() > deadline
            {
                break;
            }
            self.add_record(snapshot, record)?;
        }
        Ok(())
    }

    /// Adds the answer under the turn id of `question`, which a retry can store at any later time.
    fn add_answer_of_turn(&mut self, snapshot: &Snapshot<'_>, question: &Record) -> Result<()> {
        let mut answer = question.content.clone();
        let (Some(_), Detail::Message { role: role @ Role::User, .. }) =
            (&answer.key, &mut answer.detail)
        else {
            return Ok(());
        };
        (*role, answer.fixed_id) = (Role::Assistant, None);
        let stored = snapshot.find_record(answer.id(&question.space))?;
        stored.map_or(Ok(()), |stored| self.add_record(snapshot, stored.record))
    }

    /// `identity` is `None` for the owner, and `agent` is `None` for every agent.
    fn add_person(
        &mut self,
        snapshot: &Snapshot<'_>,
        identity: Option<&str>,
        agent: Option<&Name>,
    ) -> Result<()> {
        query::for_each_person_record(&self.file_store.access, snapshot, identity, |record| {
            if agent.is_none_or(|agent| record.space.agent() == Some(agent)) {
                self.add_record(snapshot, record)?;
            }
            Ok(())
        })
    }

    fn add_agent(&mut self, snapshot: &Snapshot<'_>, agent: &Name) -> Result<()> {
        self.file_store.access.build_agent_scope(agent)?;
        let is_not_chunk = |record: &Record| record.content.kind() != Kind::Chunk;
        let is_author = |record: &Record| record.content.author.as_deref() == Some(agent.as_str());
        for (space_id, space) in snapshot.list_spaces()? {
            if space.agent() == Some(agent) {
                self.add_matching(snapshot, space_id, is_not_chunk)?;
            } else if space == Space::Broadcasts {
                self.add_matching(snapshot, space_id, is_author)?;
            }
        }
        self.replacements.push(agent::build_marker(agent));
        self.directory_space = Some(Space::Private(agent.clone()));
        Ok(())
    }

    /// Adds the messages, broadcasts and guests' notes from before `cutoff_micros`.
    fn add_older_than(&mut self, snapshot: &Snapshot<'_>, cutoff_micros: i64) -> Result<()> {
        let spaces = snapshot.list_spaces()?;
        let protected_ids = self.list_pinned_with_sources(snapshot, &spaces)?;
        let owner_pseudonyms = self.file_store.access.list_pseudonyms(None, &snapshot.load_salt()?);
        for (space_id, space) in spaces {
            let expiring_kinds: &[Kind] = match &space {
                Space::Broadcasts => &[Kind::Broadcast],
                Space::Participant { who, .. } if owner_pseudonyms.contains(who) => {
                    &[Kind::Message]
                }
                Space::Participant { .. } | Space::Room { .. } => &[Kind::Message, Kind::Episode],
                _ => continue,
            };
            let index = self.file_store.keywords.load_doc_values_index(snapshot, space_id)?;
            for (ordinal, doc_values) in index.iter_doc_values() {
                if doc_values.at < cutoff_micros
                    && expiring_kinds.contains(&doc_values.kind)
                    && let Some(record) = snapshot.load_record(space_id.slot(ordinal))?
                    && !protected_ids.contains(&record.id)
                {
                    self.add_record(snapshot, record)?;
                }
            }
        }
        Ok(())
    }

    fn add_matching(
        &mut self,
        snapshot: &Snapshot<'_>,
        space: SpaceId,
        is_selected: impl Fn(&Record) -> bool,
    ) -> Result<()> {
        snapshot.for_each_page(space, None, |page| {
            let mut records = page.into_iter().map(|stored| stored.record).filter(&is_selected);
            records.try_for_each(|record| self.add_record(snapshot, record))
        })
    }

    /// The pinned records, the facts that have replaced them, and the sources of both.
    fn list_pinned_with_sources(
        &self,
        snapshot: &Snapshot<'_>,
        spaces: &[(SpaceId, Space)],
    ) -> Result<HashSet<RecordId>> {
        let now = self.file_store.store.clock().timestamp();
        let mut unvisited = Vec::new();
        for (space_id, space) in spaces {
            unvisited.extend(pins::list_pin_targets(snapshot, *space_id)?);
            if let Some(agent) = space.agent() {
                let scope = Scope::for_job(agent, space);
                let served = pins::list_served_pins(snapshot, &scope, *space_id, now)?;
                unvisited.extend(served.iter().filter_map(|pinned| pinned.id()));
            }
        }
        let mut protected_ids = HashSet::default();
        while let Some(id) = unvisited.pop() {
            if protected_ids.insert(id)
                && let Some(stored) = snapshot.find_record(id)?
            {
                unvisited.extend(stored.record.content.sources);
            }
        }
        Ok(protected_ids)
    }
}
