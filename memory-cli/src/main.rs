//! The `trilith` command. It parses arguments into [`trilith::ops`] and prints the responses.

mod args;
mod commands;
mod default_paths;
mod input;
mod output;
mod server;
mod shutdown;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let result = run_command(args::Cli::parse());
    shutdown::close_store();
    let Err(error) = result else { return ExitCode::SUCCESS };
    // A reader that stops early, as in `trilith fact list | head`, is not a failure.
    if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    output::print_warning(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}

fn run_command(cli: args::Cli) -> anyhow::Result<()> {
    shutdown::install_signal_handler(&cli.command)?;
    commands::run_command(cli)
}
