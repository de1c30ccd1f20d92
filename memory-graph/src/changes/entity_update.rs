//! Builds the changes that apply a partial update to an entity's description.
//!
//! The view must be that of the transaction that applies the changes, so that no concurrent update
//! is lost between the read and the write.

use trilith_core::{
    Clock, Content, Entity, EntityField, Error, Fact, Op, Profile, Result, Scope, Space,
};

use super::assertion::{build_assertion, build_claim};
use super::contents;
use crate::index::names::{self, is_same_name};
use crate::view::description::{Description, NAME_KEY, TIME_KEY};
use crate::view::{GraphView, Node, hash_former_name};

/// A validated update: the fields to set, and those to clear.
#[derive(Clone, Debug)]
pub struct EntityUpdate {
    /// The given fields as a record, which the caller may replace with its masked form.
    pub content: Content,
    /// Whether to fail, and not create the description, if the entity has none.
    pub must_exist: bool,
    is_dated: bool,
    cleared_fields: Vec<EntityField>,
}

impl EntityUpdate {
    /// Validates `entity`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a blank name, tag or type, or [`Error::TooLarge`].
    pub fn new(clock: &Clock, scope: &Scope, mut entity: Entity) -> Result<Self> {
        let is_dated = entity.at.is_some();
        let cleared_fields = std::mem::take(&mut entity.clear);
        entity.profile.history = Default::default();
        entity.profile.history.replacement_tick = Some(0);
        if !is_dated {
            entity.profile.history.field_ticks.insert(TIME_KEY.into(), 0);
        }
        let content = contents::build_entity_content(clock, scope, entity)?;
        Ok(Self { content, must_exist: false, is_dated, cleared_fields })
    }
}

/// The changes of one update.
#[derive(Debug)]
pub struct EntityChanges {
    /// Stores the updated description.
    pub description: Op,
    /// Clear fields from the descriptions of aliases, and keep a renamed entity's facts attached.
    pub related_changes: Vec<Op>,
}

impl GraphView<'_> {
    /// The changes that apply `update` to the description that `space` has of an entity.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if several entities have the name, or if a field to clear is set only in
    /// another group. [`Error::NotFound`] if it clears a field of an unknown entity.
    pub fn build_entity_changes(
        &self,
        space: &Space,
        update: EntityUpdate,
    ) -> Result<EntityChanges> {
        let EntityUpdate { content, must_exist, is_dated, cleared_fields } = update;
        let mut given = Description::from_content(space.clone(), content.clone(), 0)?;
        let target = self.find_update_target(space, &given.profile)?;
        let indexed = target.map(|node| self.find_descriptions(node)).transpose()?.flatten();
        let rows = indexed.map(|descriptions| descriptions.rows).unwrap_or_default();
        let clears_field = cleared_fields.iter().any(|field| !given.has_field(field));
        if (must_exist && rows.is_empty()) || (clears_field && target.is_none()) {
            return Err(Error::NotFound { what: "entity", name: given.profile.identity().into() });
        }
        let Some(node) = target else {
            let description = Op::put(space.clone(), content);
            return Ok(EntityChanges { description, related_changes: Vec::new() });
        };
        let descriptions = self.load_descriptions(&rows)?;
        check_cleared_fields(&cleared_fields, &given, &descriptions)?;
        if let Some(leading) = descriptions.first().filter(|_| !is_dated) {
            given.at = leading.at;
        }

        let mut related_changes = Vec::new();
        let mut stored = None;
        for mut description in descriptions.into_iter().filter(|other| other.space == *space) {
            let has_cleared_field = cleared_fields.iter().any(|field| description.has_field(field));
            description.record_field_ticks();
            description.clear_fields(&cleared_fields);
            if description.compute_entity_hash() == node.key {
                // An imported record can have an older id for the same entity. The newest comes first.
                stored.get_or_insert(description);
            } else if has_cleared_field {
                related_changes.push(self.build_put(description)?);
            }
        }

        let updated = self.apply_update(node, stored, given, &mut related_changes)?;
        Ok(EntityChanges { description: self.build_put(updated)?, related_changes })
    }

    /// Merges `given` into `stored`, and sets the name and the id. A rename may add to `related_changes`.
    fn apply_update(
        &self,
        node: Node,
        stored: Option<Description>,
        mut given: Description,
        related_changes: &mut Vec<Op>,
    ) -> Result<Description> {
        let (current_name, current_id) = self.load_name(node)?;
        let is_name_given = self.is_name_update(node, &given.profile, &current_name)?;
        let is_rename = is_name_given && !is_same_name(&given.profile.name, &current_name);
        if given.profile.id.is_none() || given.compute_entity_hash() != node.key {
            // An entity without an id is identified by its name, which a rename must not change.
            given.profile.id = current_id.or_else(|| is_rename.then(|| current_name.clone()));
        }
        if !is_name_given {
            given.profile.name.clear();
        }
        let mut updated = merge_update(stored, given);
        if !is_name_given {
            updated.profile.name.clone_from(&current_name);
            updated.profile.history.field_ticks.entry(NAME_KEY.into()).or_insert(0);
        }
        if is_rename {
            let former_name_hashes = &mut updated.profile.history.former_name_hashes;
            let hash = hash_former_name(&current_name);
            former_name_hashes.retain(|other| *other != hash);
            former_name_hashes.push(hash);
            related_changes.extend(self.build_rename_alias(node, &current_name, &updated)?);
        }
        Ok(updated)
    }

    /// The known entity that `profile` addresses: by its id, else by a name, an alias or an id.
    fn find_update_target(&self, space: &Space, profile: &Profile) -> Result<Option<Node>> {
        let Some(namespace) = self.find_namespace(space)? else { return Ok(None) };
        let own_node = self.resolve_node(namespace, names::hash_entity(profile.identity()))?;
        if profile.id.is_none()
            && self.find_descriptions(own_node)?.is_none()
            && !self.has_aliases(own_node)?
        {
            let mut named_nodes = self.resolve_name(&profile.name)?;
            named_nodes.retain(|node| node.namespace == namespace && *node != own_node);
            match named_nodes[..] {
                [] => {}
                [node] => return Ok(Some(node)),
                _ => return Err(self.build_ambiguity_error(&profile.name, &named_nodes)?),
            }
        }
        Ok(self.is_known(own_node)?.then_some(own_node))
    }

    /// Whether `profile.name` is a new name or spelling, and not only the entity's address.
    fn is_name_update(&self, node: Node, profile: &Profile, current_name: &str) -> Result<bool> {
        if profile.name.is_empty() || profile.name == current_name {
            return Ok(false);
        }
        let Some(id) = &profile.id else { return Ok(is_same_name(&profile.name, current_name)) };
        let addressed_node = Node { key: names::hash_entity(id), ..node };
        Ok(addressed_node == node
            || !is_same_name(&profile.name, &self.load_name(addressed_node)?.0))
    }

    /// Facts that use an entity's name without its id are listed as its facts. If there are any, the
    /// former name becomes an alias, so that they still are.
    fn build_rename_alias(
        &self,
        node: Node,
        former_name: &str,
        updated: &Description,
    ) -> Result<Vec<Op>> {
        let name_node = Node { key: names::hash_entity(former_name), ..node };
        if self.find_linked_entity(name_node)? != Some(node.key) {
            return Ok(Vec::new());
        }
        let (name, id) = self.load_name(name_node)?;
        let mut alias = Fact::new(name, Fact::SAME_AS, &updated.profile.name);
        alias.subject_id = id;
        alias.object_id.clone_from(&updated.profile.id);
        let Self { snapshot, scope, .. } = self;
        let claim = build_claim(snapshot, scope, alias, snapshot.clock().now())?;
        Ok(build_assertion(snapshot, scope, &updated.space, claim)?.ops)
    }

    fn build_put(&self, description: Description) -> Result<Op> {
        let mut entity = Entity::default().description(description.text);
        entity.profile = description.profile;
        let mut content =
            contents::build_entity_content(self.snapshot.clock(), self.scope, entity)?;
        content.at = description.at;
        Ok(Op::put(description.space, content))
    }
}

/// Fails if clearing a field would have no effect because only another group has set it.
fn check_cleared_fields(
    cleared_fields: &[EntityField],
    given: &Description,
    descriptions: &[Description],
) -> Result<()> {
    for field in cleared_fields.iter().filter(|field| !given.has_field(field)) {
        let owners = descriptions.iter().filter(|description| description.has_field(field));
        let spaces: Vec<_> = owners.map(|description| &description.space).collect();
        if let Some(other_space) = spaces.first().filter(|_| !spaces.contains(&&given.space)) {
            let advice = format!("it is set in `{other_space}`, and can only be cleared there");
            return Err(Error::invalid("field to clear", field, advice));
        }
    }
    Ok(())
}

/// `stored` with each field that `given` sets. Tags and attributes are added.
fn merge_update(stored: Option<Description>, given: Description) -> Description {
    let Some(mut updated) = stored else { return given };
    for field_key in given.list_field_keys() {
        // A time that was not given has a tick of its own.
        if !given.profile.history.field_ticks.contains_key(&field_key) {
            updated.profile.history.field_ticks.remove(&field_key);
            updated.profile.history.cleared_keys.remove(&field_key);
        }
    }
    updated.at = given.at;
    updated.profile.name.clone_from(&given.profile.name);
    updated.profile.id.clone_from(&given.profile.id);
    updated.add_fields(given);
    updated
}
