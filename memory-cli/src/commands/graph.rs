//! `fact`, `graph` and `knowledge`.

use anyhow::{Result, bail};
use trilith::ops::{self, KnowledgeCall, Op};
use trilith::{Direction, Entity, EntityQuery, Fact, FactQuery, Subgraph, ToolResult, Walk};

use super::context::CommandContext;
use crate::args::{
    self, AddFactArgs, FactCommand, FactFilterArgs, GraphCommand, TargetArgs, WalkArgs,
};

impl CommandContext {
    pub(super) fn run_fact(&self, command: FactCommand) -> Result<()> {
        match command {
            FactCommand::Add(args) => self.run_and_print(build_add_fact(args)),
            FactCommand::End { id, at } => self.run_and_print(ops::EndFact::new(id).at(at)),
            FactCommand::Retract { id } => self.run_and_print(ops::RetractFact::new(id)),
            FactCommand::List { filter, as_of, history } => {
                let mut query = FactQuery::from(filter);
                query.as_of = as_of;
                query.history = history;
                self.run_and_print(query)
            }
            FactCommand::Declare { relation, target } => {
                self.run_and_print(ops::DeclareSingleValued::new(relation).target(target.into()))
            }
            FactCommand::Undeclare { relation, target } => {
                self.run_and_print(ops::UndeclareSingleValued::new(relation).target(target.into()))
            }
            FactCommand::Declarations => self.run_and_print(ops::ListSingleValued::new()),
            FactCommand::Changes { filter, since, until } => {
                self.run_and_print(ops::ListChanges::new(since).facts(filter.into()).until(until))
            }
        }
    }

    pub(super) fn run_graph(&self, command: GraphCommand) -> Result<()> {
        match command {
            GraphCommand::Describe { name, description, id, fields, clear, target } => {
                let mut entity = Entity::new(name).description(description.unwrap_or_default());
                entity.clear = clear;
                entity.profile.id = id;
                entity.profile.type_name = fields.type_name;
                entity.profile.tags = fields.tag;
                entity.profile.attributes.extend(fields.attribute);
                self.run_and_print(ops::Describe::new(entity).target(target.into()))
            }
            GraphCommand::Show { entity } => self.run_and_print(ops::ShowEntity::new(entity)),
            GraphCommand::List(fields) => {
                let mut query = EntityQuery::default();
                query.type_name = fields.type_name;
                query.tags = fields.tag;
                query.attributes.extend(fields.attribute);
                self.run_and_print(query)
            }
            GraphCommand::Alias { alias, entity, target } => {
                self.run_and_print(ops::Alias::new(alias, entity).target(target.into()))
            }
            GraphCommand::Merge { entity, into, target } => {
                self.run_and_print(ops::Merge::new(entity, into).target(target.into()))
            }
            GraphCommand::Unmerge { entity } => self.run_and_print(ops::Unmerge::new(entity)),
            GraphCommand::Remove { entity, target } => {
                self.run_and_print(ops::RemoveEntity::new(entity).target(target.into()))
            }
            GraphCommand::Walk(walk) => {
                let as_mermaid = walk.mermaid;
                self.print_subgraph(&self.run_operation(build_walk(walk))?, as_mermaid)
            }
            GraphCommand::Path { walk, to } => {
                let as_mermaid = walk.mermaid;
                let request = ops::FindPath::new(build_walk(walk), to);
                self.print_subgraph(&self.run_operation(request)?, as_mermaid)
            }
        }
    }

    fn print_subgraph(&self, subgraph: &Subgraph, as_mermaid: bool) -> Result<()> {
        if as_mermaid {
            self.printer.print_response(&subgraph.to_mermaid().trim_end().to_owned())
        } else {
            self.printer.print_response(subgraph)
        }
    }

    pub(super) fn run_knowledge(&self, arguments: &str) -> Result<()> {
        let result = match serde_json::from_str(arguments) {
            Ok(arguments) => {
                KnowledgeCall(arguments).run(&self.open_session(&self.open_with_model()?)?)?
            }
            Err(error) => ToolResult::failure(format!("the arguments are not JSON: {error}")),
        };
        self.printer.print_response(&result)?;
        match result.error {
            Some(message) => bail!(message),
            None => Ok(()),
        }
    }
}

fn build_add_fact(args: AddFactArgs) -> ops::AddFact {
    let mut fact = Fact::new(args.subject, args.relation, args.object);
    fact.from = args.from;
    fact.until = args.until;
    fact.learned = args.learned;
    fact.sentence = args.sentence;
    fact.sources = args.source;
    ops::AddFact::new(fact).single(args.single).target(args.target.into())
}

fn build_walk(args: WalkArgs) -> Walk {
    let direction = match args.direction {
        args::Direction::Out => Direction::Out,
        args::Direction::In => Direction::In,
        args::Direction::Both => Direction::Both,
    };
    let mut walk = Walk::from(args.entity).direction(direction);
    walk.hops = args.hops;
    walk.fan_out = args.fan_out;
    walk.limit = args.limit;
    walk.relation = args.relation;
    walk.as_of = args.as_of;
    walk.known_at = args.known_at;
    walk
}

impl From<TargetArgs> for ops::Target {
    fn from(args: TargetArgs) -> Self {
        match args.group {
            Some(group) => Self::Group(group),
            None if args.private => Self::Private,
            None => Self::Own,
        }
    }
}

impl From<FactFilterArgs> for FactQuery {
    fn from(args: FactFilterArgs) -> Self {
        let mut query = Self::default();
        query.subject = args.subject;
        query.relation = args.relation;
        query.object = args.object;
        query.entity = args.entity;
        query.known_at = args.known_at;
        query
    }
}
