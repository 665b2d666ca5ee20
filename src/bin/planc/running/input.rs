//! Reads the input and the arguments of a run from flags and stdin.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use planc_runtime::{CheckedInput, CompiledPlan, InputError, Replay};
use planc_vm::{Fields, MAX_TEXT, Program, Value};

use crate::exit::CliError;
use crate::{load, output};

#[derive(Clone, Default, clap::Args)]
pub struct InputFlags {
    /// The plan's input [default: stdin if the plan reads input, or for `resume` the run's own]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub input: Option<String>,
    /// Set one of the plan's arguments
    #[arg(long, value_name = "NAME=VALUE")]
    pub arg: Vec<String>,
    /// Set the plan's arguments from a JSON object, or from @FILE that contains one
    #[arg(long, value_name = "JSON|@FILE")]
    pub args: Option<String>,
}

impl InputFlags {
    pub fn is_empty(&self) -> bool {
        self.input.is_none() && self.arg.is_empty() && self.args.is_none()
    }

    /// Returns the input for a plan. What the flags do not give comes from the `parent` of a fork, or else from stdin.
    pub fn read(&self, plan: &CompiledPlan, parent: Option<&Replay>) -> Result<CheckedInput, CliError> {
        let inherited_args = parent.map(|parent| parent.args_for(plan.program())).unwrap_or_default();
        let args = read_args(self, plan.program(), inherited_args)?;
        let needs = plan.needs();
        let inherited = parent.map(|parent| &*parent.header().input);
        let wants_stdin = inherited.map_or(needs.takes_input, |inherited| needs.input && inherited.is_empty());
        let text = match &self.input {
            Some(text) => text.clone(),
            None if wants_stdin && !io::stdin().is_terminal() => read_stdin()?,
            None => inherited.unwrap_or_default().into(),
        };
        if !needs.takes_input && self.input.is_some() {
            output::say("warning: the plan does not read its input");
        }
        CheckedInput::new(plan, &text, args).map_err(|error| match error {
            InputError::Missing => CliError::usage(format!("{error}; give `--input TEXT`, or pipe it to stdin")),
            InputError::Args(_) => CliError::usage(error),
        })
    }
}

/// Returns the checked arguments. Each `--arg` overrides `--args`, which replaces the inherited arguments.
pub fn read_args(flags: &InputFlags, program: &Program, inherited: Fields) -> Result<Value, CliError> {
    let json = match flags.args.as_deref().map(|args| args.strip_prefix('@').ok_or(args)) {
        Some(Ok(path)) => Some(decode(load::read_file(Path::new(path))?, path)?),
        Some(Err(json)) => Some(json.into()),
        None => (!inherited.is_empty()).then(|| Value::Record(inherited.into()).json()),
    };
    planc_vm::reply::parse_args(&program.args, json.as_deref(), &flags.arg).map_err(CliError::usage)
}

fn read_stdin() -> Result<String, CliError> {
    let mut bytes = Vec::new();
    let read = io::stdin().lock().take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| CliError::usage(format!("cannot read stdin: {error}")))? > MAX_TEXT {
        return Err(CliError::usage(format!("the input is larger than the limit of {} MiB", MAX_TEXT >> 20)));
    }
    Ok(decode(bytes, "the input")?.replace("\r\n", "\n"))
}

fn decode(bytes: Vec<u8>, what: &str) -> Result<String, CliError> {
    let text = String::from_utf8(bytes).map_err(|_| CliError::usage(format!("{what} is not UTF-8 text")))?;
    Ok(text.strip_prefix('\u{feff}').map(Into::into).unwrap_or(text))
}
