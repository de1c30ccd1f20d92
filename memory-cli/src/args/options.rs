//! The arguments of the commands that have many options.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use trilith::When;

#[derive(Args)]
pub struct ImportArgs {
    /// A file or directory, or - for an export on standard input
    pub path: PathBuf,
    /// Keep running, and import each change to the source
    #[arg(long, conflicts_with = "dry_run")]
    pub watch: bool,
    /// Report the changes without storing them
    #[arg(long)]
    pub dry_run: bool,
    /// Attribute transcript messages without a sender to the owner; --user attributes them to a user
    #[arg(long, conflicts_with = "user")]
    pub owner: bool,
    /// Mount a directory of Markdown in the shared space
    #[arg(long)]
    pub shared: bool,
    /// In a SQLite file, the column with the text
    #[arg(long, value_name = "NAME")]
    pub content_column: Option<String>,
    /// In a SQLite file, the column with the memory type
    #[arg(long, value_name = "NAME")]
    pub type_column: Option<String>,
    /// In a SQLite file, the column with the timestamp
    #[arg(long, value_name = "NAME")]
    pub time_column: Option<String>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("selector"))]
pub struct ForgetArgs {
    /// A record's id, or a path such as MEMORY.md or shared/user.md. Without --agent or --user, an id
    /// can be in any space
    #[arg(group = "selector")]
    pub id: Option<String>,
    /// In a passage or a file, erase only the notes or lines that contain these whole words
    #[arg(long, requires = "id", value_name = "WORDS")]
    pub text: Option<String>,
    /// Erase the turns of this session of the owner, of a room or of --user, in every profile
    #[arg(long, group = "selector", value_name = "KEY")]
    pub session: Option<String>,
    /// The room of --session, if its key is not unique
    #[arg(long, requires = "session", value_name = "NAME")]
    pub room: Option<String>,
    /// Erase all of the owner's conversations, with every agent
    #[arg(long, group = "selector", conflicts_with = "user")]
    pub owner: bool,
    /// Erase this agent's files, group, conversations and broadcasts
    #[arg(long, group = "selector", conflicts_with = "user", value_name = "ID")]
    pub whole_agent: Option<String>,
    /// Erase all messages and broadcasts from before this time
    #[arg(long, group = "selector", conflicts_with = "user", value_name = "TIME")]
    pub before: Option<When>,
    /// Report the records without erasing them
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Subcommand)]
pub enum OutboxAction {
    /// Run one failing or dead job now, or all
    Retry { id: Option<i64> },
    /// Delete one isolated or dead job, or all dead jobs. The records stay
    Drop { id: Option<i64> },
}

#[derive(Args)]
pub struct InitArgs {
    /// Skip the download. Without a model, recall uses keywords only
    #[arg(long)]
    pub no_model: bool,
    /// Use the model.onnx and tokenizer.json in this directory
    #[arg(long, value_name = "DIR", conflicts_with = "no_model")]
    pub model: Option<PathBuf>,
}

#[derive(Args)]
pub struct RecallArgs {
    /// The query, or - for one query per line from standard input
    #[arg(allow_hyphen_values = true)]
    pub query: String,
    /// The maximum number of hits
    #[arg(long, default_value_t = 10, value_name = "K")]
    pub limit: usize,
    /// Use this as the current time
    #[arg(long, value_name = "TIME")]
    pub now: Option<When>,
    /// Return the facts that held at this time
    #[arg(long, value_name = "TIME")]
    pub as_of: Option<When>,
    /// Exclude records from before this time
    #[arg(long, value_name = "TIME")]
    pub since: Option<When>,
    /// Exclude records from after this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<When>,
    /// Search only these layers
    #[arg(long, value_delimiter = ',', value_parser = ["private", "shared", "graph", "conversation", "broadcast"])]
    pub layer: Vec<String>,
    /// Search only these groups of the graph
    #[arg(long, value_delimiter = ',')]
    pub group: Vec<trilith::Name>,
    /// Boost the facts near this entity in the graph
    #[arg(long, value_name = "ENTITY")]
    pub around: Option<String>,
    /// Show the signals behind each score
    #[arg(long)]
    pub explain: bool,
    /// Print the block that would go into a prompt
    #[arg(long, conflicts_with_all = ["explain", "json"])]
    pub render: bool,
}

#[derive(Args)]
pub struct SyncArgs {
    /// The servers, such as `nats://localhost:4222`. To log in, set `NATS_USER` and
    /// `NATS_PASSWORD`, or `NATS_TOKEN`
    #[arg(value_name = "URL", value_delimiter = ',', required_unless_present = "off")]
    pub servers: Vec<String>,
    /// The name of the JetStream stream
    #[arg(long, default_value = "trilith", value_name = "NAME")]
    pub stream: String,
    /// Sync these spaces [default: those of the last run, or shared,group/*,broadcasts]
    #[arg(long, value_delimiter = ',', value_name = "SPACES")]
    pub only: Vec<trilith::SpacePattern>,
    /// Also sync these agents' conversations
    #[arg(long, value_delimiter = ',', value_name = "AGENTS")]
    pub conversations: Vec<trilith::Name>,
    /// Replicate a new stream on this many servers [default: 3 in a cluster]
    #[arg(long, value_name = "N")]
    pub replicas: Option<usize>,
    /// The size limit of a new stream [default: none, or up to 1 GiB if the account requires one]
    #[arg(long, value_name = "BYTES")]
    pub max_bytes: Option<u64>,
    /// Apply remote events, publish pending changes, then exit
    #[arg(long)]
    pub once: bool,
    /// Stop queueing this store's changes. Its records are kept
    #[arg(long, conflicts_with_all = ["servers", "once"])]
    pub off: bool,
    /// A NATS credentials file
    #[arg(long, env = "NATS_CREDS", value_name = "FILE")]
    pub creds: Option<PathBuf>,
    /// The CA certificate with which to verify the servers
    #[arg(long, env = "NATS_CA", value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// This host's client certificate
    #[arg(long, env = "NATS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert
    #[arg(long, env = "NATS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}
