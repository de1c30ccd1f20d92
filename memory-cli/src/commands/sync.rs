//! `sync`.

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use trilith::Memory;
use trilith::sync::Replica;
use trilith_nats::Replication;
use trilith_nats::async_nats::{Client, ConnectOptions, Event, ServerAddr, rustls};

use super::context::CommandContext;
use super::servers::block_on;
use crate::args::SyncArgs;
use crate::output;

impl CommandContext {
    pub(super) fn run_sync(&self, args: SyncArgs) -> Result<()> {
        if args.off {
            return Ok(Replica::new(&self.open_store()?, &[])?.leave_stream()?);
        }
        let run_once = args.once;
        let (memory, _watcher) =
            if run_once { (self.open_store()?, None) } else { self.open_watched_store()? };
        memory.rescan()?;
        block_on(async {
            let client = connect_client(&args).await?;
            let replication = build_replication(&memory, client, args);
            if run_once {
                replication.run_once().await?;
                return self.printer.print_response(&memory.status()?.sync.unwrap_or_default());
            }
            let Err(error) = replication.run().await;
            Err(error.into())
        })
    }
}

fn build_replication(memory: &Memory, client: Client, args: SyncArgs) -> Replication {
    let mut replication = Replication::new(memory, client)
        .stream(args.stream)
        .on_fault(|error| output::print_warning(error));
    for agent in args.conversations {
        replication = replication.conversations(agent);
    }
    if let Some(replica_count) = args.replicas {
        replication = replication.replicas(replica_count);
    }
    if let Some(max_bytes) = args.max_bytes {
        replication = replication.max_bytes(max_bytes);
    }
    if !args.only.is_empty() {
        replication = replication.only(args.only);
    }
    replication
}

async fn connect_client(args: &SyncArgs) -> Result<Client> {
    let servers: Result<Vec<ServerAddr>, _> = args.servers.iter().map(|url| url.parse()).collect();
    let servers = servers.context("invalid server URL")?;
    // rustls panics if a build has two providers and no default. An error means that one is set.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();

    let mut options = ConnectOptions::new().name("trilith").event_callback(async |event| {
        if let Event::ServerError(_) | Event::ClientError(_) = event {
            output::print_warning(format_args!("NATS: {event}"));
        }
    });
    options = match servers.iter().find_map(parse_url_login).or_else(read_environment_login) {
        Some((user, Some(password))) => options.user_and_password(user, password),
        Some((token, None)) => options.token(token),
        None => options,
    };
    if let Some(path) = &args.creds {
        options =
            options.credentials_file(path).await.with_context(|| path.display().to_string())?;
    }
    if let Some(path) = &args.tls_ca {
        options = options.add_root_certificates(path.clone()).require_tls(true);
    }
    if let (Some(certificate), Some(key)) = (&args.tls_cert, &args.tls_key) {
        options =
            options.add_client_certificate(certificate.clone(), key.clone()).require_tls(true);
    }
    if !args.once {
        options = options.retry_on_initial_connect();
    }
    options.connect(servers).await.context("NATS could not be reached")
}

/// A user name with its password, or a token without one.
type Login = (String, Option<String>);

fn parse_url_login(server: &ServerAddr) -> Option<Login> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(server.username()?), server.password().map(decode)))
}

/// Reads the variables of the `nats` command. Unlike a URL, they are not visible in `ps`.
fn read_environment_login() -> Option<Login> {
    match std::env::var("NATS_USER") {
        Ok(user) => Some((user, std::env::var("NATS_PASSWORD").ok())),
        Err(_) => Some((std::env::var("NATS_TOKEN").ok()?, None)),
    }
}
