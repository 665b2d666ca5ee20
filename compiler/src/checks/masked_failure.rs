//! Warns about a shell line whose exit code the plan relies on, although that is only the exit code of a filter.

use std::collections::BTreeSet;

use planc_vm::CommandField;

use super::analysis::decisions::decisions;
use super::analysis::interpreters::{command_start, inline_code, is_shell, program_name};
use super::analysis::shell::{Pipeline, Script};
use crate::analysis::types::Types;
use crate::analysis::{Analysis, PlanAnalysis};
use crate::diagnostics::report::Sink;
use crate::display::phrase::Written;
use crate::ir::{Access, Braces, Command, CommandLine, PlanId, StepId, StepKind};
use crate::{Code, Finding};

/// The programs that succeed whatever their input is.
const FILTERS: [&str; 17] = [
    "cat", "column", "cut", "fold", "head", "less", "more", "nl", "rev", "sed", "sort", "tac", "tail", "tee", "tr",
    "uniq", "wc",
];
/// The programs whose failure a plan is unlikely to be waiting for.
const PRINTERS: [&str; 11] = ["date", "echo", "env", "find", "grep", "ls", "printf", "pwd", "rg", "seq", "yes"];
/// The signs that a script takes care of exit codes itself.
const PRECAUTIONS: [&str; 4] = ["pipefail", "PIPESTATUS", "pipestatus", "$?"];

type Id = (PlanId, StepId);

pub(super) fn check(analysis: &Analysis<'_>, types: &Types<'_>, sink: &mut Sink<'_>) {
    let mut reads = None;
    for plan in analysis.iter() {
        for (id, step) in plan.plan.all() {
            // With `expect`, the text decides whether the command passes.
            let Some(command) = step.kind.command().filter(|command| command.expect.is_none()) else { continue };
            let Some(filter) = masking_filter(&command.line) else { continue };
            if relies_on_exit_code(plan, id, command, reads.get_or_insert_with(|| Reads::new(analysis, types))) {
                sink.add(finding(plan, id, &filter));
            }
        }
    }
}

/// What the plans read of their steps.
#[derive(Default)]
struct Reads {
    anything: BTreeSet<Id>,
    exit_code: BTreeSet<Id>,
}

impl Reads {
    fn new(analysis: &Analysis<'_>, types: &Types<'_>) -> Self {
        let is_exit_code = |name: &str| [CommandField::Pass.name(), CommandField::ExitCode.name()].contains(&name);
        let mut reads = Self::default();
        for plan in analysis.iter() {
            let shown = plan.latest_readers().flat_map(|(moment, _)| plan.flow.latest(moment).steps);
            reads.anything.extend(shown.map(|id| (plan.id, id)));
            for read in &plan.reads {
                let Some(id) = read.producer() else { continue };
                reads.anything.insert((plan.id, id));
                if matches!(read.path.first().map(|first| &first.value), Some(Access::Field(name)) if is_exit_code(name))
                {
                    reads.exit_code.insert((plan.id, id));
                }
            }
        }
        // A condition can also read the exit code through a block, a `value` step or a used plan.
        let tests = decisions(analysis, types).into_iter().flat_map(|decision| decision.tests);
        reads
            .exit_code
            .extend(tests.filter(|test| test.subject.2.is_some_and(is_exit_code)).filter_map(|test| test.step()));
        reads
    }
}

fn relies_on_exit_code(analysis: &PlanAnalysis<'_>, id: StepId, command: &Command, reads: &Reads) -> bool {
    let plan = analysis.plan;
    let is_setup = !matches!(plan[id].kind, StepKind::Command(_));
    // A command that is not run for its output is there to stop the steps after it if it fails.
    let holds_back_next = || {
        let siblings = plan[id].parent.map_or(&plan.body[..], |block| plan[block].kind.steps());
        let is_in_order = plan[id].parent.is_none_or(|block| !matches!(plan[block].kind, StepKind::Parallel(_)));
        is_in_order
            && plan.last_with_value(siblings) > Some(id)
            && !plan[id].optional
            && analysis.must_pass(id, command)
            && !reads.anything.contains(&(analysis.id, id))
    };
    is_setup
        || command.required == Some(true)
        || command.retries > 0
        || reads.exit_code.contains(&(analysis.id, id))
        || holds_back_next()
}

/// Returns a filter that hides the exit code of another program, at the end of a command or before an `&&`.
fn masking_filter(line: &CommandLine) -> Option<String> {
    let is_careless = |text: &str| !PRECAUTIONS.iter().any(|sign| text.contains(sign));
    let script = match line {
        CommandLine::Shell { line, .. } => line.to_string(),
        CommandLine::Argv { program, arguments } if is_shell(&program.value) => {
            let written: Vec<_> = arguments.iter().map(|word| Written(word).to_string()).collect();
            let words: Vec<&str> = [&*program.value].into_iter().chain(written.iter().map(String::as_str)).collect();
            words.iter().all(|word| is_careless(word)).then_some(())?;
            words.get(inline_code(&words)?.words)?.join(" ")
        }
        CommandLine::Argv { .. } | CommandLine::Tests => return None,
    };
    let pipelines = (script.contains('|') && is_careless(&script)).then(|| Script::parse(&script))?.pipelines;
    let guards = pipelines.iter().filter(|pipeline| pipeline.guards_next && !pipeline.is_nested);
    guards.chain(pipelines.last()).find_map(final_filter)
}

fn final_filter(pipeline: &Pipeline) -> Option<String> {
    let (last, before) = pipeline.commands.split_last()?;
    let can_fail =
        |words: &Vec<String>| filter(words).is_none() && program(words).is_none_or(|name| !PRINTERS.contains(&&*name));
    filter(last).filter(|_| before.iter().any(can_fail))
}

fn program(words: &[String]) -> Option<String> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    Some(program_name(words[command_start(&words)?]))
}

fn filter(words: &[String]) -> Option<String> {
    let name = program(words).filter(|name| FILTERS.contains(&&**name))?;
    let judges_input = |word: &String| match &*name {
        "sort" => matches!(&**word, "-c" | "-C") || word.starts_with("--check"),
        // Only `q` or `Q` with a number sets an exit code.
        "sed" => word.split(['q', 'Q']).skip(1).any(|rest| rest.trim_start().starts_with(char::is_numeric)),
        _ => false,
    };
    (!words.iter().any(judges_input)).then_some(name)
}

fn finding(analysis: &PlanAnalysis<'_>, id: StepId, filter: &str) -> Finding {
    let (plan, name) = (analysis.plan, &analysis.plan[id].name);
    let is_readable = plan.rules.braces == Braces::Extended && plan[id].named && plan[id].kind.steps().is_empty();
    let help = match filter {
        "tail" if is_readable => format!(
            "remove `| {filter}`, and shorten the output where you read it, as in `tail({}.output, 20)`",
            name.value
        ),
        _ => format!(r#"keep the exit code, as in `out=$(…); code=$?; printf '%s\n' "$out" | {filter} …; exit $code`"#),
    };
    let message = format!("`{}` passes even if the program before `| {filter}` fails", name.value);
    Finding::warning(Code::MaskedFailure, name.span, message)
        .label("the plan relies on the exit code of this command")
        .note("the exit code of a pipeline is that of its last program")
        .help(help)
}
