//! The list of commands. Each has its arguments and its work in a file under `commands/`.

use clap::{Parser, Subcommand};

use crate::commands;
use crate::exit::{Exit, Trouble};

/// Check, run, replay and test plans that direct AI agents
#[derive(Parser)]
#[command(name = "planc", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(visible_alias = "check")]
    Compile(commands::compile::Args),
}

pub fn run() -> Result<Exit, Trouble> {
    match Cli::parse().command {
        Command::Compile(args) => commands::compile::run(args),
    }
}
