//! Loads the plan that a `PLAN` argument refers to: a path, `-` for stdin, a compiled file or a name.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use planc_compiler::diagnostics::render::{self, Tally};
use planc_compiler::{Compilation, Finding, Host, InvalidSource, Options, Source, Sources, compiled};
use planc_grammar::MAX_BYTES;
use planc_runtime::config::Project;
use planc_runtime::{CompileError, CompiledPlan};

use crate::exit::CliError;
use crate::output;

/// A compiled file embeds its sources and holds their text again as bytecode.
const MAX_COMPILED_BYTES: usize = 8 * MAX_BYTES;

/// The content that a `PLAN` argument refers to.
pub enum Opened {
    Text(Source),
    Compiled(Box<CompiledPlan>),
    InvalidSource(Box<InvalidSource>),
}

/// Compiles a plan and prints its findings on stderr. It fails if any of them is an error.
pub fn plan(argument: &Path, host: &dyn Host, options: &Options) -> Result<CompiledPlan, CliError> {
    plan_with(argument, host, options, accept)
}

/// Works like [`plan`], with another function in place of [`accept`].
pub fn plan_with(
    argument: &Path,
    host: &dyn Host,
    options: &Options,
    accept: impl FnOnce(Compilation) -> Result<CompiledPlan, CliError>,
) -> Result<CompiledPlan, CliError> {
    compile(open(argument, host, options)?, argument, host, options, accept)
}

/// Works like [`plan`] for a project that may work in another directory, and makes the plan's path relative to that
/// one.
pub fn plan_in(argument: &Path, project: &Project, options: &Options) -> Result<CompiledPlan, CliError> {
    let mut opened = open(argument, project, options)?;
    if let Opened::Text(source) = &mut opened
        && argument.is_relative()
        && Path::new(&*source.path) == argument
        && let Some(name) = argument.file_name()
        && let Ok(folder) = Path::new(".").join(argument).with_file_name("").canonicalize()
        && std::env::current_dir().is_ok_and(|current| current != project.directories().directory)
    {
        source.path = project.display_path(&folder.join(name)).into();
    }
    compile(opened, argument, project, options, accept)
}

fn compile(
    opened: Opened,
    argument: &Path,
    host: &dyn Host,
    options: &Options,
    accept: impl FnOnce(Compilation) -> Result<CompiledPlan, CliError>,
) -> Result<CompiledPlan, CliError> {
    match opened {
        Opened::Text(source) => accept(planc_compiler::compile(source, host, options)),
        Opened::Compiled(loaded) => Ok(*loaded),
        Opened::InvalidSource(refusal) => {
            print_findings(std::slice::from_ref(&refusal.finding), &refusal.sources);
            Err(CliError::failed(format!("{} cannot be read as a plan", argument.display())))
        }
    }
}

/// Prints a compilation's findings on stderr, and generates its bytecode unless they hold errors.
pub fn accept(compilation: Compilation) -> Result<CompiledPlan, CliError> {
    print_findings(&compilation.findings, &compilation.sources);
    let path = compilation.bundle.plan.path.clone();
    CompiledPlan::new(compilation).map_err(|error| match &error {
        CompileError::Findings(findings) => {
            CliError::failed(format!("{path} does not compile: {}", Tally::of(&findings.list)))
        }
        CompileError::Bytecode(_) => CliError::failed(format!("{path}: {error}")),
    })
}

/// Prints the findings of a plan, a configuration or a test file on stderr.
pub fn print_findings(findings: &[Finding], sources: &Sources) {
    if !findings.is_empty() {
        output::stderr(render::human(findings, sources, output::stderr_colour()));
    }
}

pub fn is_stdin(argument: &Path) -> bool {
    argument.as_os_str() == "-"
}

/// Reads what an argument names. A bare word is tried as a plan's name first, and then as a file.
pub fn open(argument: &Path, host: &dyn Host, options: &Options) -> Result<Opened, CliError> {
    let shown = argument.to_string_lossy();
    if is_stdin(argument) {
        if io::stdin().is_terminal() {
            output::say("reading the plan from stdin; end it with Ctrl-D");
        }
        let bytes =
            read(io::stdin().lock(), 0).map_err(|error| CliError::usage(format!("cannot read stdin: {error}")))?;
        return decode("<stdin>", &bytes, options);
    }
    if is_name(&shown) {
        match host.plan("", &shown) {
            Ok(source) => return Ok(Opened::Text(source)),
            Err(error) if !argument.exists() => return Err(unknown_name(&shown, &error.to_string(), host)),
            Err(_) => {}
        }
    }
    decode(&shown, &read_file(argument)?, options)
}

fn is_name(argument: &str) -> bool {
    planc_runtime::config::is_named_plan(argument) && !argument.to_lowercase().ends_with(".pbc")
}

fn unknown_name(name: &str, why: &str, host: &dyn Host) -> CliError {
    let names = host.plan_names();
    let beside = ["toml", "yaml", "yml", "json"].map(|extension| format!("{name}.{extension}"));
    let file = beside.iter().map(String::as_str).find(|path| Path::new(path).is_file());
    match file.or_else(|| planc_compiler::nearest(name, names.iter().map(|name| &**name)).map(|near| near.word)) {
        Some(meant) => CliError::usage(format!("{why}; did you mean `{meant}`?")),
        None => CliError::usage(format!("{why}; `planc list` shows the plans that have names")),
    }
}

/// Reads a file, but no more of it than is needed to tell that it is too large.
pub fn read_file(path: &Path) -> Result<Vec<u8>, CliError> {
    if path.is_dir() {
        return Err(CliError::usage(format!("{} is a folder, not a file", path.display())));
    }
    let bytes = File::open(path).and_then(|file| read(&file, file.metadata()?.len()));
    bytes.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => CliError::usage(format!("there is no file {}", path.display())),
        _ => CliError::usage(format!("cannot read {}: {error}", path.display())),
    })
}

fn read(mut stream: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(MAX_BYTES as u64) as usize + 1);
    stream.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if compiled::is_compiled(&bytes) {
        stream.take(MAX_COMPILED_BYTES as u64).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn decode(path: &str, bytes: &[u8], options: &Options) -> Result<Opened, CliError> {
    if !compiled::is_compiled(bytes) && !path.to_lowercase().ends_with(".pbc") {
        return Ok(Source::decode(path, bytes).map_or_else(Opened::InvalidSource, Opened::Text));
    }
    let refuse = |why: &dyn std::fmt::Display| CliError::failed(format!("cannot use {path}: {why}"));
    let stored = compiled::read(bytes).map_err(|why| refuse(&why))?;
    let loaded = if options.optimize && !stored.optimize {
        accept(stored.bundle.compile(true))?
    } else {
        // Summaries and the preflight need the analyzed sources, but no code is generated again.
        CompiledPlan::from_parts(stored.bundle.compile(stored.optimize).into(), stored.program)
    };
    Ok(Opened::Compiled(Box::new(loaded)))
}
