//! Reports a placeholder in text that a shell or an interpreter will run as code.

use super::analysis::interpreters::{command_start, inline_code, stdin_interpreter, stdin_interpreter_of_line};
use super::context::CheckContext;
use crate::analysis::scope::{Point, Resolution};
use crate::diagnostics::report::Sink;
use crate::display::phrase::Written;
use crate::ir::{Body, Braces, Command, CommandLine, Markup, Name, Shape, Template};
use crate::{Code, Finding};

const DANGER: &str = "whoever controls that text can run any command";

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for (id, step) in cx.plan.all() {
        if let Some(command) = step.kind.command() {
            let point = if step.kind.body() == Body::Empty { Point::Before(id) } else { Point::Within(id) };
            check_command(cx, command, point, sink);
        }
    }
}

fn check_command(cx: &CheckContext<'_>, command: &Command, point: Point, sink: &mut Sink<'_>) {
    let is_read = |found: &&Markup| {
        // Where a placeholder has one pair of braces, `${name}` is a shell variable.
        let is_shell_variable = found.after_dollar && cx.plan.rules.braces == Braces::Single;
        !is_shell_variable && found.shape != Shape::Other && cx.scopes.owns(found, point)
    };
    let mut report = |markup: Vec<&Markup>, message: String, label: &str, advice: &dyn Fn(&Markup) -> String| {
        for found in markup.into_iter().filter(is_read) {
            sink.add(Finding::error(Code::ShellInjection, found.span, &message).label(label).help(advice(found)));
        }
    };
    let is_element = |name: &Name| matches!(cx.scopes.resolve_name(name, point), Some(Resolution::Element(_)));
    let pass_safely = |found: &Markup| match point {
        _ if found.typed.starts_with("{%") => "choose between commands with an `if` on each step".into(),
        _ if found.typed.contains("...") || found.name.as_ref().is_some_and(is_element) => {
            r#"pass the list after the code, as in `["sh", "-c", 'rm -- "$@"', "sh", "{{...list}}"]`"#.into()
        }
        Point::Within(_) => "make this command the item's first step, which can take `env`".into(),
        _ => (cx.wording.pass_to_command)(&variable(found), &found.typed),
    };
    let runs_as_code = |runner: &str| format!("`{runner}` would run this placeholder's text as code");
    let stdin_runner = match &command.line {
        CommandLine::Shell { line, braces } => {
            let label = "this is never filled in, because the shell would run its value as code";
            report(braces.markup().collect(), "a shell line cannot hold a placeholder".into(), label, &pass_safely);
            command.stdin.as_ref().and_then(|_| stdin_interpreter_of_line(line))
        }
        CommandLine::Argv { program, arguments } => {
            let written: Vec<_> = arguments.iter().map(|word| Written(word).to_string()).collect();
            let words: Vec<&str> = [&*program.value].into_iter().chain(written.iter().map(String::as_str)).collect();
            if let Some(code) = inline_code(&words) {
                let scripts = arguments.get(code.words.start - 1..code.words.end - 1).unwrap_or_default();
                // The environment does not reach another host.
                let advice = |found: &Markup| match code.runner.ends_with("ssh") {
                    true => "pass it as the `stdin` of a remote command that reads it as data".into(),
                    false => pass_safely(found),
                };
                report(inserted(scripts), runs_as_code(&code.runner), DANGER, &advice);
            }
            if let Some(program) = command_start(&words).and_then(|start| arguments.get(start.checked_sub(1)?)) {
                let spreads = program.placeholders().filter(|found| found.spreads).map(|found| &found.markup);
                report(spreads.collect(), "the program to run cannot come from a placeholder".into(), DANGER, &|_| {
                    "name the program before the list".into()
                });
            }
            command.stdin.as_ref().and_then(|_| stdin_interpreter(&words))
        }
        CommandLine::Tests => None,
    };
    if let Some(runner) = stdin_runner {
        report(inserted(command.stdin.as_slice()), runs_as_code(&runner), DANGER, &|_| {
            format!("give `{runner}` its code as an argument or a file, and have that code read `stdin` as data")
        });
    }
}

/// Returns the placeholders of some templates. A tag inserts only the plan's own text.
fn inserted(templates: &[Template]) -> Vec<&Markup> {
    templates.iter().flat_map(Template::placeholders).map(|found| &found.markup).collect()
}

fn variable(placeholder: &Markup) -> String {
    format!("PLAN_{}", placeholder.name.as_ref().map_or("value", |name| &name.value).to_uppercase().replace('-', "_"))
}
