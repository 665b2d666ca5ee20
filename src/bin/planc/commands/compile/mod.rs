//! `planc compile`: checks plans, and fixes, describes or stores them.

mod findings;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use planc_compiler::diagnostics::fix;
use planc_compiler::display::phrase::plural;
use planc_compiler::display::{diagram, emit, summary};
use planc_compiler::{Code, Compilation, Host, Options, Source, compiled};
use planc_vm::Limits;

use self::findings::{Findings, Format};
use crate::exit::{CliError, Exit};
use crate::files;
use crate::load::{self, Opened};
use crate::project::{self, ProjectFlags};
use crate::{output, parsers};

const EXAMPLES: &str = "\
Examples:
  planc compile review.toml                   Check one plan
  planc compile . --format github             Check every plan in a directory, as CI annotations
  planc compile review.toml --fix             Apply every unambiguous fix
  planc compile review.toml --emit summary    Show its steps, its agents and its worst case
  planc compile review.toml -o review.pbc     Store it, with all that it uses, in one file";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, a directory, a plan's name, or `-` for stdin
    #[arg(value_name = "PLAN", required = true)]
    plans: Vec<PathBuf>,
    /// How to print findings: `human` on stderr, the others on stdout
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
    /// Describe the plan on stdout, or in the file that -o names
    #[arg(long, value_enum, value_name = "WHAT")]
    emit: Option<Emit>,
    /// Write the compiled plan, or the output of --emit, to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Apply every unambiguous fix to the file; a plan from stdin is printed instead
    #[arg(long)]
    fix: bool,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Suppress the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = parsers::finding_code)]
    allow: Vec<Code>,
    /// Start steps early and end votes early, where that cannot change the result
    #[arg(long)]
    optimize: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// Steps, routes, agents, commands, limits and the worst case
    Summary,
    /// The intermediate representation that every dialect is read into
    Ir,
    /// The instructions, listed under their source lines
    Bytecode,
    /// A flowchart for Markdown pages
    Mermaid,
    /// A diagram with light and dark themes
    Svg,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let plans = files::plans(&args.plans)?;
    args.validate(&plans)?;
    let options = Options { allow: args.allow.clone(), optimize: args.optimize, ..Options::default() };
    let mut findings = Findings::new(args.format, args.deny_warnings);
    let project = match args.project.try_open()? {
        Ok(project) => project,
        Err(invalid) => {
            findings.add(&invalid.findings, &invalid.sources)?;
            if args.format != Format::Human {
                findings.finish()?;
            }
            return Err(project::unusable_configuration());
        }
    };
    let mut job = Job { args: &args, host: &project, limits: project.limits(), options, findings };
    if let [only] = &plans[..] {
        // The process is about to end, and freeing a large plan takes a twentieth of the time to check it.
        std::mem::forget(job.check(only)?);
    } else {
        for plan in &plans {
            job.check(plan).map(drop).unwrap_or_else(|error| job.findings.report_error(&error));
        }
    }
    job.findings.finish()
}

impl Args {
    fn validate(&self, plans: &[PathBuf]) -> Result<(), CliError> {
        let prints_fixed = self.fix && plans.iter().any(|plan| load::is_stdin(plan));
        let prints_plan = self.output.as_deref().map_or(self.emit.is_some(), load::is_stdin);
        let refusal = match (&self.output, plans) {
            (Some(_), [_, _, ..]) => format!("-o takes one plan, but there are {}", plans.len()),
            (Some(path), [plan]) if files::is_same(path, plan) => {
                format!("-o would overwrite the plan {}", plan.display())
            }
            (Some(path), _) if self.emit.is_none() && files::has_plan_extension(path) => {
                format!("-o writes a compiled plan, so give it a name that ends in `.pbc`, not {}", path.display())
            }
            _ if prints_fixed && (prints_plan || self.format != Format::Human) => {
                "--fix prints a plan from stdin on stdout, so --emit and --format cannot print there too".into()
            }
            _ if prints_plan && self.format != Format::Human => {
                "--emit and --format would both print on stdout; name a file with -o".into()
            }
            _ => return Ok(()),
        };
        Err(CliError::usage(refusal))
    }
}

struct Job<'a> {
    args: &'a Args,
    host: &'a dyn Host,
    limits: Limits,
    options: Options,
    findings: Findings,
}

impl Job<'_> {
    fn check(&mut self, plan: &Path) -> Result<Option<Compilation>, CliError> {
        let compilation = match load::open(plan, self.host, &self.options)? {
            Opened::Text(source) if self.args.fix => self.repair(plan, source)?,
            Opened::Text(source) => planc_compiler::compile(source, self.host, &self.options),
            Opened::Compiled(loaded) => loaded.compilation().clone(),
            Opened::InvalidSource(refusal) => {
                return self.findings.add(&[refusal.finding], &refusal.sources).map(|_| None);
            }
        };
        if self.findings.add(&compilation.findings, &compilation.sources)? {
            self.deliver(&compilation)?;
        }
        Ok(Some(compilation))
    }

    fn repair(&mut self, plan: &Path, source: Source) -> Result<Compilation, CliError> {
        let fix::Fixed { compilation, repairs } = fix::plan(source, self.host, &self.options);
        let Source { path, text } = &compilation.bundle.plan;
        if load::is_stdin(plan) {
            output::untrusted(text)?;
        } else if repairs > 0 {
            files::replace(if plan.to_string_lossy() == **path { plan } else { Path::new(&**path) }, text.as_bytes())?;
        }
        if repairs > 0 {
            output::say(format_args!("fixed {repairs} {} in {path}", plural(repairs as u64, "finding")));
        }
        Ok(compilation)
    }

    fn deliver(&self, compilation: &Compilation) -> Result<(), CliError> {
        let bytes = match self.args.emit {
            Some(Emit::Summary) => (summary::full(&compilation.plans, self.limits(compilation))
                + &compilation.proof_summary()
                + &compilation.optimization_summary())
                .into_bytes(),
            Some(Emit::Mermaid) => {
                compilation.plans.analysis().root().map(diagram::mermaid).unwrap_or_default().into_bytes()
            }
            Some(Emit::Svg) => compilation
                .plans
                .analysis()
                .root()
                .map(|plan| diagram::svg(plan, None))
                .unwrap_or_default()
                .into_bytes(),
            Some(Emit::Ir) => emit::ir(compilation).into_bytes(),
            Some(Emit::Bytecode) => emit::bytecode(compilation).into_bytes(),
            None if self.args.output.is_some() => {
                compiled::write(compilation).ok_or_else(|| CliError::failed("the plan could not be encoded"))?
            }
            None => return Ok(()),
        };
        match self.args.output.as_deref().filter(|path| !load::is_stdin(path)) {
            Some(path) => files::replace(path, &bytes),
            None => output::stdout(bytes),
        }
    }

    fn limits(&self, compilation: &Compilation) -> Limits {
        compilation.plans.first().map_or(self.limits, |plan| self.limits.lowered_by(plan.limits))
    }
}
