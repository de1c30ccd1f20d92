//! The arguments of `fact` and `graph`.

use clap::{Args, Subcommand, ValueEnum};
use trilith::{RecordId, When};

#[derive(Args)]
pub struct TargetArgs {
    /// The group to write to [default: the agent's own]
    #[arg(long)]
    pub group: Option<String>,
    /// Write to the user's private space, which only that user's sessions read
    #[arg(long, conflicts_with = "group")]
    pub private: bool,
}

#[derive(Subcommand)]
pub enum FactCommand {
    /// Assert a fact
    Add(AddFactArgs),
    /// Record that a fact has stopped holding
    End {
        id: RecordId,
        /// When the fact stopped holding [default: now]
        #[arg(long, value_name = "TIME")]
        at: Option<When>,
    },
    /// Retract a fact that was asserted by mistake
    Retract { id: RecordId },
    /// List the facts that hold
    List {
        #[command(flatten)]
        filter: FactFilterArgs,
        /// List the facts that held at this time
        #[arg(long, value_name = "TIME")]
        as_of: Option<When>,
        /// List every interval, past and future
        #[arg(long)]
        history: bool,
    },
    /// Declare that every subject has one value of a relation at a time
    Declare {
        relation: String,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Undo a declaration, so that the values it superseded hold again
    Undeclare {
        relation: String,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// List the relations that are declared single-valued
    Declarations,
    /// List the facts that started, ended or were superseded in a period
    Changes {
        #[command(flatten)]
        filter: FactFilterArgs,
        /// The start of the period
        #[arg(long, value_name = "TIME")]
        since: When,
        /// The end of the period [default: now]
        #[arg(long, value_name = "TIME")]
        until: Option<When>,
    },
}

#[derive(Args)]
pub struct AddFactArgs {
    pub subject: String,
    pub relation: String,
    #[arg(allow_negative_numbers = true)]
    pub object: String,
    /// When the fact began to hold
    #[arg(long, value_name = "TIME")]
    pub from: Option<When>,
    /// When the fact stops holding; a year, month or day is inclusive
    #[arg(long, value_name = "TIME")]
    pub until: Option<When>,
    /// When the fact was learned [default: now]
    #[arg(long, value_name = "TIME")]
    pub learned: Option<When>,
    /// Make each new value of this subject and relation supersede the previous one
    #[arg(long)]
    pub single: bool,
    /// The fact as a sentence
    #[arg(long)]
    pub sentence: Option<String>,
    /// The id of a source episode; can be repeated
    #[arg(long, value_name = "ID")]
    pub source: Vec<RecordId>,
    #[command(flatten)]
    pub target: TargetArgs,
}

#[derive(Args)]
pub struct FactFilterArgs {
    /// Only facts with this subject
    #[arg(long)]
    pub subject: Option<String>,
    /// Only facts with this relation
    #[arg(long)]
    pub relation: Option<String>,
    /// Only facts with this object
    #[arg(long)]
    pub object: Option<String>,
    /// Only facts with this entity as subject or object
    #[arg(long)]
    pub entity: Option<String>,
    /// Use only the assertions that were recorded by this time
    #[arg(long, value_name = "TIME")]
    pub known_at: Option<When>,
}

#[derive(Subcommand)]
pub enum GraphCommand {
    /// Set fields of this group's description of an entity; omitted fields are unchanged
    Describe {
        name: String,
        description: Option<String>,
        /// A unique id, for entities that share a name
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        fields: EntityFieldArgs,
        /// Clear description, type, tags, tag:NAME, attributes or attribute:NAME
        #[arg(long, value_name = "FIELD")]
        clear: Vec<trilith::EntityField>,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Show an entity with its history and the episodes that mention it
    Show { entity: String },
    /// List the entities that have been described
    List(EntityFieldArgs),
    /// Give an entity another name
    Alias {
        alias: String,
        entity: String,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Merge two entities, under the name of the second
    Merge {
        entity: String,
        into: String,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Undo the merge or alias that made this a name for another entity
    Unmerge { entity: String },
    /// Erase this group's description of an entity and its facts about it, under every alias
    Remove {
        entity: String,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// List the facts within --hops of an entity
    Walk(WalkArgs),
    /// Find a shortest chain of facts between two entities
    Path {
        #[command(flatten)]
        walk: WalkArgs,
        /// The entity at which the path ends
        to: String,
    },
}

#[derive(Args)]
pub struct EntityFieldArgs {
    /// The entity's type
    #[arg(long = "type", value_name = "TYPE")]
    pub type_name: Option<String>,
    /// A tag; can be repeated
    #[arg(long)]
    pub tag: Vec<String>,
    /// An attribute; can be repeated. VALUE is parsed as JSON if it is valid, else as text
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_attribute)]
    pub attribute: Vec<(String, serde_json::Value)>,
}

fn parse_attribute(text: &str) -> Result<(String, serde_json::Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    // A number must round-trip: the version `1.10` stays text instead of becoming `1.1`.
    let json = value.parse::<serde_json::Value>().ok();
    let is_exact = |json: &serde_json::Value| {
        json.as_number().is_none_or(|number| number.to_string() == value)
    };
    Ok((name.into(), json.filter(is_exact).unwrap_or_else(|| value.into())))
}

#[derive(Args)]
pub struct WalkArgs {
    pub entity: String,
    /// The maximum path length [default: 1, or 6 for a path]
    #[arg(long)]
    pub hops: Option<usize>,
    /// Follow facts from subject to object (out), the reverse (in), or both
    #[arg(long, value_enum, default_value_t = Direction::Both)]
    pub direction: Direction,
    /// Follow only this relation
    #[arg(long)]
    pub relation: Option<String>,
    /// Follow the facts that held at this time
    #[arg(long, value_name = "TIME")]
    pub as_of: Option<When>,
    /// Use only the assertions that were recorded by this time
    #[arg(long, value_name = "TIME")]
    pub known_at: Option<When>,
    /// The maximum facts per entity, relation and direction [default: 25, or 1000 for a path]
    #[arg(long)]
    pub fan_out: Option<usize>,
    /// The maximum facts to follow in total [default: 100, or 50000 for a path]
    #[arg(long)]
    pub limit: Option<usize>,
    /// Print a Mermaid flowchart
    #[arg(long, conflicts_with = "json")]
    pub mermaid: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Direction {
    Out,
    In,
    Both,
}
