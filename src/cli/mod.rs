//! The command line: `serve`, and the commands that are clients of a server.

mod client;
mod demo;
mod ingest;
mod render;
mod serve;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::graphql::Api;

/// Leaves room for the deepest query and expression that the limits allow. Only what is used is paid for.
const STACK_BYTES: usize = 16 << 20;

/// Keeps one inventory graph true from many sources.
#[derive(Parser)]
#[command(name = "stratigraph", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(serve::Args),
    /// Replace a layer's content with what a file says
    Ingest(ingest::Args),
    /// Print the GraphQL schema
    Schema,
}

/// Runs the `stratigraph` program with this process's arguments.
pub fn main() -> ExitCode {
    exit_with(async {
        match Cli::parse().command {
            Command::Serve(args) => serve::run(args).await,
            Command::Ingest(args) => ingest::run(args).await,
            Command::Schema => print(&Api::new().sdl()).map(|()| ExitCode::SUCCESS),
        }
    })
}

fn exit_with(command: impl Future<Output = anyhow::Result<ExitCode>>) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(command));
    result.unwrap_or_else(|error| {
        eprintln!("error: {}", render::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// Writes to standard output. A reader that has seen enough, as `head` has, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
