//! The `planc` command line.

mod cli;
mod exit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    exit::finish(cli::run())
}
