//! The list of commands. Each one has its arguments and its implementation in a file under `commands/`.

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands;
use crate::exit::{CliError, Exit};

/// Check, run, replay and test plans that direct AI agents
#[derive(Parser)]
#[command(name = "planc", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the chosen command's arguments are built, so each summary must be written here.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Check plans for mistakes, without running anything
    #[command(visible_alias = "check")]
    Compile(commands::compile::Args),
    /// Explain a finding's code, with examples
    Explain(commands::explain::Args),
    /// Run a plan
    Run(commands::run::Args),
    /// Replay a run from its journal, without calling an agent or changing a file
    Replay(commands::replay::Args),
    /// Continue or fork a run, without repeating finished work
    Resume(commands::resume::Args),
    /// List runs, or delete old ones
    Runs(commands::runs::Args),
    /// Show a run: its calls, their prompts and replies, or its progress
    Show(commands::show::Args),
    /// Compare the failures, times and costs of steps over many runs
    Stats(commands::stats::Args),
    /// Stop a live run so that it can be resumed, and wait until it has stopped
    Stop(commands::stop::Args),
    /// Merge a diff that a run has kept into your files
    Apply(commands::apply::Args),
    /// Take back what a run changed in your files, and keep your own edits
    Undo(commands::undo::Args),
    /// List the plans that can be run by name
    List(commands::list::Args),
    /// Create a plan and its test, or copy an existing plan
    New(commands::new::Args),
    /// Serve plans to an agent, as an MCP tool
    Mcp(commands::mcp::Args),
    /// Test plans on scripted replies, without running an agent or a command
    Test(commands::test::Args),
    /// Print the JSON Schema of plans, test files or the configuration
    Schema(commands::schema::Args),
    /// Show which back ends are found, and what each can enforce and report
    Doctor(commands::doctor::Args),
    /// Approve this project's pipes, back ends, MCP servers, libraries, agent overrides and hooks
    Trust(commands::trust::Args),
    /// Run the language server: findings as you type, completion, hover and rename
    Lsp(commands::lsp::Args),
    /// Answer calls for runs on other machines
    Worker(commands::worker::Args),
    /// Print a shell completion script
    Completions(commands::completions::Args),
}

pub fn run() -> Result<Exit, CliError> {
    match Cli::parse().command {
        Command::Compile(args) => commands::compile::run(args),
        Command::Explain(args) => commands::explain::run(args),
        Command::Run(args) => commands::run::run(args),
        Command::Replay(args) => commands::replay::run(args),
        Command::Resume(args) => commands::resume::run(args),
        Command::Runs(args) => commands::runs::run(args),
        Command::Show(args) => commands::show::run(args),
        Command::Stats(args) => commands::stats::run(args),
        Command::Apply(args) => commands::apply::run(args),
        Command::List(args) => commands::list::run(args),
        Command::New(args) => commands::new::run(args),
        Command::Mcp(args) => commands::mcp::run(args),
        Command::Stop(args) => commands::stop::run(args),
        Command::Undo(args) => commands::undo::run(args),
        Command::Test(args) => commands::test::run(args),
        Command::Schema(args) => commands::schema::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Trust(args) => commands::trust::run(args),
        Command::Lsp(args) => commands::lsp::run(args),
        Command::Worker(args) => commands::worker::run(args),
        Command::Completions(args) => commands::completions::run(args, Cli::command()),
    }
}

#[test]
fn each_command_has_examples_that_parse() {
    let mut faults = Vec::new();
    let (listed, mut built) = (Cli::command(), Cli::command());
    built.build();
    for (entry, command) in listed.get_subcommands().zip(built.get_subcommands()) {
        // A doc comment on a struct of flags would replace the summary.
        assert_eq!(entry.get_about(), command.get_about());
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
        let examples: Vec<_> = examples.map_while(|line| line.strip_prefix("  ")).collect();
        faults.extend(examples.is_empty().then(|| format!("`{}` has no example", command.get_name())));
        for example in examples {
            // Two spaces separate the explanation, and pipes and redirections are not arguments.
            let line = example.split("  ").next().unwrap_or_default();
            let Some(start) = line.rfind("planc ") else { continue };
            let words = shlex::split(&line[start..]).unwrap_or_default();
            let own = words.iter().take_while(|word| !word.starts_with(['|', '<', '>', '&']));
            faults.extend(Cli::try_parse_from(own).err().map(|error| format!("{example}\n{error}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
