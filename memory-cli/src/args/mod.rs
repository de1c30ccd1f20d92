//! The command line's grammar. The doc comments in this module are the text of `--help`.

mod graph;
mod options;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use trilith::{Category, When};

pub use self::graph::*;
pub use self::options::*;

/// Memory for AI agents: private notes, shared files and a temporal graph.
///
/// A TIME is a year, a month, a day or an instant: 2024, 2024-03, 2024-03-14 or
/// 2024-03-14T09:30+01:00. A TEXT of - is read from standard input.
#[derive(Parser)]
#[command(name = "trilith", version)]
pub struct Cli {
    /// The store's directory [default: this git repository's store, or else a personal one]
    #[arg(long, global = true, env = "TRILITH_STORE", value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// Use the store of the repository that contains this directory
    #[arg(long, global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// The agent to act as [default: main]
    #[arg(long, global = true, value_name = "ID")]
    pub agent: Option<String>,
    /// Act as this user's direct session [default: the owner's local session]
    #[arg(long, global = true, value_name = "ID")]
    pub user: Option<String>,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Create the store, and download the default embedding model (23 MB)
    Init(InitArgs),
    /// Append to the agent's private daily note
    Note {
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Log an episode, which every agent can find
    Log {
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// When the episode happened [default: now]
        #[arg(long, value_name = "TIME")]
        at: Option<When>,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Store conversations from JSON lines of {id?, session, speaker, at, text}
    Ingest {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Index edited files, and run pending jobs until none is due
    Index {
        /// Confirm that the files reported as missing or empty were deleted or emptied on purpose
        #[arg(long)]
        prune: bool,
    },
    /// Search every space that the agent may read
    #[command(visible_alias = "search")]
    Recall(RecallArgs),
    /// Print the memories that are relevant to a task, as a block for a prompt
    Context {
        #[arg(allow_hyphen_values = true)]
        task: String,
    },
    /// Serve the model's tools over MCP, on standard input and output
    Mcp {
        /// Omit the `knowledge` tool
        #[arg(long)]
        no_knowledge: bool,
    },
    /// Serve the operations, Graphiti's routes and the inspector over HTTP, on loopback
    Serve {
        /// The TCP port; 0 selects a free one
        #[arg(long, default_value_t = 8001)]
        port: u16,
        /// Open the inspector in a browser
        #[arg(long)]
        open: bool,
    },
    /// Issue the agent's token for `serve`, and revoke its previous one
    Token {
        /// Let the token also act as these agents, as a gateway needs to
        #[arg(long, value_delimiter = ',', value_name = "IDS")]
        also: Vec<String>,
        /// Revoke the agent's token without issuing a new one
        #[arg(long, conflicts_with = "also")]
        revoke: bool,
    },
    /// Serve the OpenClaw plugin, on standard input and output
    #[command(hide = true)]
    Pipe,
    /// Put a record or a file first in every recall. A passage pins its whole file
    Pin {
        /// A record's id, or a path such as MEMORY.md or shared/user.md
        #[arg(value_name = "ID|PATH")]
        id_or_path: String,
        /// Remove the pin
        #[arg(long)]
        undo: bool,
    },
    /// Assert, end and list facts
    #[command(subcommand)]
    Fact(FactCommand),
    /// Describe, merge and walk entities
    #[command(subcommand)]
    Graph(GraphCommand),
    /// Call the `knowledge` tool once
    Knowledge {
        /// The tool's arguments, such as `{"action":"graph_stats"}`
        #[arg(value_name = "JSON")]
        arguments: String,
    },
    /// Show record counts, pending jobs and sync lag
    Status,
    /// Send a message that every other session receives once
    Broadcast {
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// status, decision, schedule, directive or info
        #[arg(long, default_value_t, value_name = "C")]
        category: Category,
        /// The sending session, which does not receive the message
        #[arg(long, value_name = "KEY")]
        session: Option<String>,
    },
    /// Print a session's unread broadcasts, and mark them as read
    Inbox {
        /// The receiving session
        #[arg(long, value_name = "KEY")]
        session: String,
    },
    /// Erase a record, a session, a user (--user) or an agent, and the records derived from it
    Forget(ForgetArgs),
    /// List failing jobs and dead letters, and retry or drop them
    Outbox {
        #[command(subcommand)]
        action: Option<OutboxAction>,
    },
    /// Compare the indexes with the records, and rebuild those that differ
    Check {
        /// Only compare, and fail if an index differs
        #[arg(long)]
        dry_run: bool,
    },
    /// Share the graph, the shared files and broadcasts with other machines, through NATS
    Sync(SyncArgs),
    /// Copy the store to a new directory; the store can be in use
    Backup {
        #[arg(value_name = "DIR")]
        output_directory: PathBuf,
    },
    /// Write all records, or one user's (--user), as JSON lines
    Export {
        /// A new file [default: standard output]
        file: Option<PathBuf>,
    },
    /// Import from OpenClaw, ZeroClaw, Graphiti, SQLite, Markdown or an export. Idempotent
    Import(ImportArgs),
    /// Remove a mounted directory, or the `@NAME` passages of an imported export, from the index
    Unmount {
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    /// Add a section about memory to each agent's AGENTS.md
    Setup {
        /// OpenClaw's directory, a project's directory, or one file
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Remove the section
        #[arg(long)]
        remove: bool,
        /// Also create the shared files user.md, roster.md and systems.md
        #[arg(long, conflicts_with = "remove")]
        starters: bool,
    },
}
