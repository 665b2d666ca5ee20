//! Warns about a `git push` after tests that had to pass, if an agent has edited the files between the two.
//!
//! No condition ties such tests to a later command, and they may only show that the work starts from a sound state. The
//! check is therefore limited to a push, and to steps that follow each other with nothing between that could test.

use super::analysis::interpreters::program_name;
use super::analysis::shell::Script;
use super::analysis::stale_checks::stale_check_finding;
use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::display::phrase::Written;
use crate::ir::{CommandLine, StepId, StepKind};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    if !cx.analysis.is_routed() {
        check_sequence(cx, &cx.plan.body, sink);
    }
    for step in &cx.plan.steps {
        if matches!(step.kind, StepKind::Sequence(_) | StepKind::Loop(_) | StepKind::Each(_)) {
            check_sequence(cx, step.kind.steps(), sink);
        }
    }
}

fn check_sequence(cx: &CheckContext<'_>, steps: &[StepId], sink: &mut Sink<'_>) {
    let mut tests = None;
    let mut editor = None;
    for &id in steps {
        let step = &cx.plan[id];
        match &step.kind {
            StepKind::Command(command) if matches!(command.line, CommandLine::Tests) => {
                let is_required = step.guard.is_none() && !step.optional && cx.analysis.must_pass(id, command);
                // Where a statement asks `fresh` of the tests, its proof finds the same mistake.
                let counts = is_required && command.workdir.is_none() && !cx.analysis.watched.contains(&id);
                (tests, editor) = (counts.then_some(id), None);
            }
            _ if tests.is_none() => {}
            StepKind::Call(call) => {
                let edits = call.agent.agent.known_to_write() && call.workdir.is_none() && step.guard.is_none();
                editor = editor.or(edits.then_some(id));
            }
            StepKind::Command(command) => match git_subcommands(&command.line).filter(|_| command.workdir.is_none()) {
                Some(names) if names.iter().any(|name| name == "push") => {
                    if let Some((tests, editor)) = tests.take().zip(editor) {
                        let [tests, editor, push] = [tests, editor, id].map(|id| &cx.plan[id].name);
                        let finding = stale_check_finding(tests, editor, "can edit", push);
                        sink.add(finding.related(tests.span, "the run continues only if this passes"));
                    }
                }
                Some(_) => {}
                None => tests = None,
            },
            StepKind::Value(_) | StepKind::Wait(_) | StepKind::Stop(_) | StepKind::Write(_) => {}
            _ => tests = None,
        }
    }
}

/// Returns the subcommands of a line that only stages, commits and pushes.
fn git_subcommands(line: &CommandLine) -> Option<Vec<String>> {
    let subcommand = |words: &[String]| match words {
        [git, name, ..] if program_name(git) == "git" && matches!(&**name, "add" | "commit" | "push") => {
            Some(name.clone())
        }
        _ => None,
    };
    match line {
        CommandLine::Shell { line, .. } => Script::parse(line).commands().map(subcommand).collect(),
        CommandLine::Argv { program, arguments } => {
            Some(vec![subcommand(&[program.value.to_string(), Written(arguments.first()?).to_string()])?])
        }
        CommandLine::Tests => None,
    }
}
