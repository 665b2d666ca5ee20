//! The `planc` command line.

mod cli;
mod cluster;
mod commands;
mod exit;
mod files;
mod load;
mod output;
mod parsers;
mod project;
mod running;
mod session;
mod watch;
mod workflow_commands;

fn main() -> std::process::ExitCode {
    watch::run_if_line_editor();
    exit::finish(cli::run())
}
