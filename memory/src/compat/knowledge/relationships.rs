//! The actions that change a relationship: `relate` and `unrelate`. Each writes in one transaction.

use trilith_core::store::Snapshot;
use trilith_core::{Fact, KnownEntity, Op, Space};
use trilith_graph::{Edge, GraphView, Relation, changes};

use super::arguments::{Arguments, RELATIONS, check_enum_value};
use super::{ActionError, ActionResult, Knowledge};

/// The relationship that a call names, with its current edges.
struct Relationship<'r> {
    source: KnownEntity,
    relation: &'r str,
    target: KnownEntity,
    /// One for each space that asserts it.
    edges: Vec<Edge>,
}

impl Knowledge<'_> {
    pub(super) fn run_relate(&self, arguments: Arguments<'_>) -> ActionResult {
        let scope = &self.handle.scope;
        self.commit_action(|snapshot| {
            let view = GraphView::new(snapshot, scope)?;
            let Relationship { source, relation, target, edges } =
                self.find_relationship(&view, arguments)?;
            let date = arguments.parse_date()?;
            if source.private != target.private {
                return Err(ActionError::Reported(
                    "relate failed: a private node cannot be related to a shared one".into(),
                ));
            }
            let mut ops = Vec::new();
            if date.is_some() || edges.is_empty() {
                let graph = self.handle.graph();
                let graph = if source.private { graph.private()? } else { graph };
                let mut fact = Fact::new(source.profile.name, relation, target.profile.name);
                fact.subject_id = source.profile.id;
                fact.object_id = target.profile.id;
                fact.from = date;
                let claim = changes::build_claim(snapshot, scope, fact, snapshot.clock().now())?;
                ops = changes::build_assertion(snapshot, scope, &graph.space, claim)?.ops;
            }
            Ok((ops, "relationship created".into()))
        })
    }

    pub(super) fn run_unrelate(&self, arguments: Arguments<'_>) -> ActionResult {
        arguments.check_for_write()?;
        let scope = &self.handle.scope;
        self.commit_action(|snapshot| {
            let view = GraphView::new(snapshot, scope)?;
            let edges = self.find_relationship(&view, arguments)?.edges;
            let mut ops = Vec::new();
            let mut foreign_spaces = Vec::<Space>::new();
            for edge in &edges {
                let record = view.load_record(edge.slot())?;
                if scope.can_write(&record.space) {
                    let date = arguments.parse_date()?;
                    ops.extend(changes::build_end(snapshot, scope, record.id, date)?);
                } else {
                    foreign_spaces.push(record.space);
                }
            }
            let output = match foreign_spaces.first() {
                None if edges.is_empty() => {
                    return Err(ActionError::Reported(
                        "unrelate failed: no such relationship".into(),
                    ));
                }
                None => "relationship ended".into(),
                Some(space) => {
                    if foreign_spaces.len() == edges.len() {
                        scope.check_write(space)?;
                    }
                    format!("relationship ended in your group, but `{space}` still asserts it")
                }
            };
            Ok((ops, output))
        })
    }

    /// Applies the changes that `build` returns in the transaction that `build` reads.
    fn commit_action(
        &self,
        build: impl FnOnce(&Snapshot<'_>) -> ActionResult<(Vec<Op>, String)>,
    ) -> ActionResult {
        let writer = self.handle.writer();
        writer.commit_changes(|tx| {
            let (ops, output) = match build(tx) {
                Ok(built) => built,
                Err(failure) => return Ok(Err(failure)),
            };
            for op in ops {
                writer.apply_change(tx, op)?;
            }
            Ok(Ok(output.into()))
        })?
    }

    fn find_relationship<'r>(
        &self,
        view: &GraphView<'_>,
        arguments: Arguments<'r>,
    ) -> ActionResult<Relationship<'r>> {
        let from_id = arguments.require_or_fail("from_id")?;
        let to_id = arguments.require_or_fail("to_id")?;
        let relation =
            check_enum_value("relation", &RELATIONS, arguments.require_or_fail("relation")?)?;
        let find_node = |role: &str, id: &str| {
            let action = arguments.action;
            let message = format!("{action} failed: {role} node not found: {id}");
            view.find_descriptions_by_id(id)?.ok_or(ActionError::Reported(message))
        };
        let source = find_node("source", from_id)?;
        let target = find_node("target", to_id)?;
        let edges = view.find_edges_between(
            source.node,
            Relation::from_name(relation),
            target.node,
            self.get_current_period(),
        )?;
        let source = view.load_described_entity(&source)?;
        let target = view.load_described_entity(&target)?;
        Ok(Relationship { source, relation, target, edges })
    }
}
