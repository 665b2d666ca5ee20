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
    Explain(commands::explain::Args),
    Run(commands::run::Args),
    Replay(commands::replay::Args),
    Resume(commands::resume::Args),
    Runs(commands::runs::Args),
    Show(commands::show::Args),
    Stop(commands::stop::Args),
    List(commands::list::Args),
    New(commands::new::Args),
    Mcp(commands::mcp::Args),
    Test(commands::test::Args),
    Schema(commands::schema::Args),
    Doctor(commands::doctor::Args),
    Trust(commands::trust::Args),
    Lsp(commands::lsp::Args),
    Worker(commands::worker::Args),
    Completions(commands::completions::Args),
}

pub fn run() -> Result<Exit, Trouble> {
    match Cli::parse().command {
        Command::Compile(args) => commands::compile::run(args),
        Command::Explain(args) => commands::explain::run(args),
        Command::Run(args) => commands::run::run(args),
        Command::Replay(args) => commands::replay::run(args),
        Command::Resume(args) => commands::resume::run(args),
        Command::Runs(args) => commands::runs::run(args),
        Command::Show(args) => commands::show::run(args),
        Command::List(args) => commands::list::run(args),
        Command::New(args) => commands::new::run(args),
        Command::Mcp(args) => commands::mcp::run(args),
        Command::Stop(args) => commands::stop::run(args),
        Command::Test(args) => commands::test::run(args),
        Command::Schema(args) => commands::schema::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Trust(args) => commands::trust::run(args),
        Command::Lsp(args) => commands::lsp::run(args),
        Command::Worker(args) => commands::worker::run(args),
        Command::Completions(args) => commands::completions::run(args),
    }
}

#[test]
fn each_command_has_examples_that_parse() {
    use clap::CommandFactory;

    let mut faults = Vec::new();
    for command in Cli::command().get_subcommands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
        let examples: Vec<_> = examples.map_while(|line| line.strip_prefix("  ")).collect();
        faults.extend(examples.is_empty().then(|| format!("`{}` has no example", command.get_name())));
        for example in examples {
            // Two spaces set the explanation apart, and the shell keeps pipes and redirections to itself.
            let line = example.split("  ").next().unwrap_or_default();
            let Some(start) = line.rfind("planc ") else { continue };
            let words = shlex::split(&line[start..]).unwrap_or_default();
            let own = words.iter().take_while(|word| !word.starts_with(['|', '<', '>', '&']));
            faults.extend(Cli::try_parse_from(own).err().map(|error| format!("{example}\n{error}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
