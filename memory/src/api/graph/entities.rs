//! Describing, removing and finding entities.

use trilith_core::store::Snapshot;
use trilith_core::{Entity, EntityQuery, Error, KnownEntity, Op, Result};
use trilith_graph::{EntityUpdate, GraphView};

use super::Graph;
use crate::api::Handle;
use crate::erase::{EraseMode, EraseReason, Forgotten};
use crate::write::Receipt;

impl Graph<'_> {
    /// Updates this group's description of an entity, or creates it, in one transaction.
    ///
    /// Only the fields that `entity` sets or [clears](Entity::clear) change; tags and attributes are
    /// added. Without an id, its name may be an entity's name, alias or id. With an id, a new name
    /// renames the entity.
    ///
    /// # Errors
    ///
    /// - [`Error::Denied`] or [`Error::TooLarge`].
    /// - [`Error::Invalid`] for a blank name or tag, a name that several entities have, or a field to
    ///   clear that only another group has set.
    /// - [`Error::NotFound`] if it clears a field of an unknown entity.
    ///
    /// ```
    /// # use trilith::{Entity, EntityQuery, Memory};
    /// # let directory = tempfile::tempdir()?;
    /// let piper = Memory::open(&directory)?.agent("piper")?;
    /// piper.graph().describe(Entity::new("Acme").of_type("client").tag("retail"))?;
    /// piper.graph().alias("Acme Corp", "Acme")?;
    ///
    /// assert_eq!(piper.graph().entity("ACME CORP")?.profile.name, "Acme");
    /// assert_eq!(piper.graph().entities(&EntityQuery::default().tag("retail"))?.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn describe(&self, entity: Entity) -> Result<Receipt> {
        let Handle { engine, scope } = self.handle;
        self.commit_update(EntityUpdate::new(engine.store.clock(), scope, entity)?)
    }

    /// [`Graph::describe`], but fails with [`Error::NotFound`] if the entity has no description.
    pub(crate) fn update_described_entity(&self, entity: Entity) -> Result<Receipt> {
        let Handle { engine, scope } = self.handle;
        let mut update = EntityUpdate::new(engine.store.clock(), scope, entity)?;
        update.must_exist = true;
        self.commit_update(update)
    }

    fn commit_update(&self, mut update: EntityUpdate) -> Result<Receipt> {
        let Handle { engine, scope } = self.handle;
        scope.check_write(&self.space)?;
        // Stored names are masked, so the given one must be masked before it is looked up.
        let put = Op::put(self.space.clone(), update.content.clone());
        let sanitized = engine.writer.sanitize_change(put)?;
        if let Op::Put { content, .. } = sanitized.op() {
            update.content.clone_from(content);
        }
        engine.writer.commit_changes(|tx| {
            let changes = GraphView::new(tx, scope)?.build_entity_changes(&self.space, update)?;
            let description_op = self.assign_person(tx, changes.description)?;
            let given_masked_count = sanitized.masked_count;
            // A description that adds stored fields to the given ones may exceed a limit.
            let description = if description_op == *sanitized.op() {
                sanitized.into_prepared()?
            } else {
                engine.writer.prepare_change(description_op)?
            };
            let masked = given_masked_count.max(description.masked_count);
            let id = description.apply_to(tx)?.id;
            for op in changes.related_changes {
                let op = self.assign_person(tx, op)?;
                engine.writer.apply_change(tx, op)?;
            }
            Ok(Receipt { id, masked })
        })
    }

    /// Attributes the record of `op` to the speaker, unless it includes what others have written.
    fn assign_person(&self, snapshot: &Snapshot<'_>, mut op: Op) -> Result<Op> {
        if let Some(speaker) = self.handle.scope.speaker()
            && let Op::Put { space, content, .. } = &mut op
        {
            let stored = snapshot.find_record(content.id(space))?;
            let is_sole_writer =
                stored.is_none_or(|stored| stored.record.content.person == Some(speaker));
            content.person = is_sole_writer.then_some(speaker);
        }
        Ok(op)
    }

    /// Erases this group's descriptions of an entity and its facts about it, under every alias and
    /// with their history, as [`Handle::forget`] does. [`Forgotten::unreachable`] names the other
    /// groups that still have records of it.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], [`Error::Denied`] if only other groups know the entity, or
    /// [`Error::Invalid`] for a name that several entities have.
    pub fn remove_entity(&self, name_or_id: &str) -> Result<Forgotten> {
        let Handle { engine, scope } = self.handle;
        scope.check_write(&self.space)?;
        engine.eraser.erase_records(EraseReason::Forget, EraseMode::Commit, |plan, snapshot| {
            let view = GraphView::new(snapshot, scope)?;
            plan.add_entity(snapshot, view.list_entity_records(&self.space, name_or_id)?)
        })
    }

    /// The entity with this name, alias or id. Of several with one name, the newest.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if no readable fact or description names it.
    pub fn entity(&self, name: &str) -> Result<KnownEntity> {
        let newest = self.entities(&EntityQuery::named(name))?.into_iter().next();
        newest.ok_or_else(|| Error::NotFound { what: "entity", name: name.into() })
    }

    /// Lists the readable entities that match, newest first.
    pub fn entities(&self, query: &EntityQuery) -> Result<Vec<KnownEntity>> {
        self.read_graph(|view| view.list_entities(query))
    }

    /// The known entities that `text`, such as an episode's, mentions by a name or an alias.
    pub fn mentioned_in(&self, text: &str) -> Result<Vec<KnownEntity>> {
        self.read_graph(|view| view.find_mentioned_entities(text))
    }
}
