//! Lowers a command step.

use planc_grammar::{self as grammar, Braces};

use super::lowerer::{Lowerer, key_span};
use crate::ir::{Command, CommandLine, Name, Template};
use crate::keys::{Item, Key, Table, Type};
use crate::{Code, Finding};

/// A shell command line, or a list of a program and its arguments.
pub const LINE: Type = Type::Either(&[Type::Name, Type::List(&Type::Template)]);
pub const EXPECT: Key =
    Key::new("expect", Type::Text, "Text that must appear in the last 4 KiB of output for the command to pass.");

impl Command {
    /// Returns a command with default settings.
    pub(super) fn new(line: CommandLine) -> Self {
        Self {
            line,
            stdin: None,
            env: Vec::new(),
            expect: None,
            schema: None,
            retries: 0,
            backoff_secs: None,
            timeout_secs: None,
            idle_timeout_secs: None,
            writes: None,
            workdir: None,
            required: None,
            once: false,
            brief: false,
            across: None,
        }
    }
}

impl Lowerer<'_, '_> {
    /// Lowers a command. Without a `command` key, it runs the configured `test_command`.
    pub fn command(&mut self, table: &Table<'_>) -> Command {
        let line = table.get("command").map_or(CommandLine::Tests, |line| self.command_line(line));
        if table.flag("once") == Some(true) && table.count("retries").is_some_and(|retries: u32| retries > 0) {
            let message = "`retries` cannot be used with `once = true`";
            self.report(
                Finding::error(Code::ConflictingKeys, key_span(table, "retries"), message)
                    .related(key_span(table, "once"), "this says that the command is not safe to repeat"),
            );
        }
        Command {
            stdin: self.template_of(table, "stdin"),
            env: table.map("env").iter().map(|(name, value)| self.variable(name, value)).collect(),
            expect: table.shared("expect"),
            schema: self.schema_of(table),
            retries: table.count("retries").unwrap_or(0),
            backoff_secs: self.backoff(table),
            timeout_secs: table.seconds("timeout"),
            idle_timeout_secs: table.seconds("idle_timeout"),
            writes: table.flag("writes"),
            workdir: table.shared("workdir"),
            required: table.flag("required"),
            once: table.flag("once").unwrap_or(false),
            ..Command::new(line)
        }
    }

    pub fn command_line(&mut self, item: &Item<'_>) -> CommandLine {
        if let Some(text) = item.text() {
            // Braces that do not parse may be shell syntax, so the problems are discarded.
            let braces =
                self.counted(text.span(), |this| grammar::template(text, this.braces_in_commands(), &mut Vec::new()));
            let braces = braces.unwrap_or_default();
            return CommandLine::Shell { line: text.as_str().into(), braces };
        }
        let words = item.list().unwrap_or_default();
        let program = words.first().and_then(Item::name).unwrap_or(Name::new("".into(), item.span()));
        let templated = words.first().and_then(Item::text).and_then(|text| {
            let braces = if self.braces() == Braces::Extended { Braces::Extended } else { Braces::Double };
            grammar::template(text, braces, &mut Vec::new()).markup().next().map(|first| first.span)
        });
        if let Some(span) = templated {
            let finding =
                Finding::error(Code::ShellInjection, span, "the program to run cannot come from a placeholder");
            self.report(finding.help("name the program here, and pass the value as an argument"));
        } else if program.value.trim().is_empty() && !item.is_hole() && !words.first().is_some_and(Item::is_hole) {
            self.report(Finding::error(Code::InvalidValue, item.span(), "a command must begin with a program"));
        }
        CommandLine::Argv { program, arguments: words.iter().skip(1).map(|word| self.template(word)).collect() }
    }

    fn braces_in_commands(&self) -> Braces {
        if self.braces() == Braces::Strict { Braces::Double } else { self.braces() }
    }

    fn variable(&mut self, name: &Name, value: &Item<'_>) -> (Name, Template) {
        if name.value.is_empty() || name.value.contains(['=', '\0']) {
            self.report(Finding::error(
                Code::InvalidValue,
                name.span,
                "this is not a valid name for an environment variable",
            ));
        }
        (name.clone(), self.template(value))
    }
}
