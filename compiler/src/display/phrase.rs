//! Formats parts of a plan, numbers and lists for findings, summaries and diagrams.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use planc_grammar::Precedence;

use crate::ir::{
    Access, CommandLine, Condition, Dialect, Expr, ExprKind, Operator, Plan, Selector, Step, StepKind, Template,
};

/// Displays a part of the IR in the plan's own syntax.
pub struct Written<'a, T: ?Sized>(pub &'a T);

/// Returns whether an operand needs parentheses inside `outer`, which is an operator or `!`.
fn needs_parentheses(operand: &Expr, outer: &Expr) -> bool {
    match (&operand.kind, &outer.kind) {
        (ExprKind::Binary(inner, ..), ExprKind::Binary(outer, _, right)) => match outer.precedence() {
            level if inner.precedence() != level => inner.precedence() < level,
            Precedence::Or | Precedence::And | Precedence::Default => false,
            Precedence::Comparison => true,
            Precedence::Sum | Precedence::Product => std::ptr::eq(operand, &**right),
        },
        (kind, _) => matches!(kind, ExprKind::Binary(..)),
    }
}

impl Display for Written<'_, Expr> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let operand = |inner: &Expr| {
            if needs_parentheses(inner, self.0) { format!("({})", Written(inner)) } else { Written(inner).to_string() }
        };
        match &self.0.kind {
            ExprKind::Literal(json) => match json.as_str() {
                Some(text) => out.write_str(&quoted(text)),
                None => write!(out, "{}", planc_vm::Value::from(json).json()),
            },
            ExprKind::Select(selector) => Written(selector).fmt(out),
            ExprKind::Path(base, selector) => {
                match base.kind {
                    ExprKind::Apply(..) => Written(&**base).fmt(out)?,
                    _ => write!(out, "({})", Written(&**base))?,
                }
                selector.path.iter().try_for_each(|access| Written(&access.value).fmt(out))
            }
            ExprKind::Not(inner) => write!(out, "!{}", operand(inner)),
            ExprKind::Binary(operator, left, right) => {
                write!(out, "{} {operator} {}", operand(left), operand(right))
            }
            ExprKind::Apply(function, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|argument| Written(argument).to_string()).collect();
                write!(out, "{function}({})", arguments.join(", "))
            }
            ExprKind::Hole => out.write_str("…"),
        }
    }
}

impl Display for Written<'_, Access> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Access::Field(name) if planc_grammar::is_identifier(name) => write!(out, ".{name}"),
            Access::Field(name) => write!(out, "[{}]", quoted(name)),
            Access::FromEnd(position) => write!(out, "[-{position}]"),
            Access::Index(index) => write!(out, "[{index}]"),
            Access::Every => out.write_str("[*]"),
            Access::Filter(test) => write!(out, "[?{}]", Written(&**test)),
        }
    }
}

impl Display for Written<'_, Selector> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.root.value)?;
        self.0.path.iter().try_for_each(|access| Written(&access.value).fmt(out))
    }
}

impl Display for Written<'_, Template> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.parts.iter().try_for_each(|part| out.write_str(part.as_text()))
    }
}

impl Display for Written<'_, Condition> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let test = match self.0 {
            Condition::Expr(expr) => return Written(expr).fmt(out),
            Condition::Text(test) => test,
        };
        test.output.iter().try_for_each(|name| write!(out, "{} ", name.value))?;
        let tests = [(Operator::Contains, &test.contains), (Operator::Matches, &test.matches)];
        let tests = tests.iter().filter_map(|(word, text)| Some(format!("{word} {}", quoted(&text.as_ref()?.value))));
        out.write_str(&tests.collect::<Vec<_>>().join(" or "))
    }
}

impl Display for Written<'_, CommandLine> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let word = |word: &str| {
            let plain = !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "'\"".contains(c));
            if plain { word.to_owned() } else { quoted(word) }
        };
        match self.0 {
            CommandLine::Shell { line, .. } => out.write_str(line.trim()),
            CommandLine::Argv { program, arguments } => {
                out.write_str(&word(&program.value))?;
                arguments.iter().try_for_each(|argument| write!(out, " {}", word(&Written(argument).to_string())))
            }
            CommandLine::Tests => out.write_str("the configured test_command"),
        }
    }
}

/// Says what a step is, if its name is only its kind and a number, such as `stop-3`.
pub(crate) fn unnamed_step(step: &Step) -> Option<String> {
    let title = match &step.kind {
        _ if step.named => return None,
        StepKind::Stop(_) => {
            step.guard.as_ref().map_or("stop".into(), |guard| format!("stop if {}", Written(&**guard)))
        }
        StepKind::Break(condition) => format!("break if {}", Written(&**condition)),
        StepKind::Wait(seconds) => format!("wait {}", time(*seconds)),
        StepKind::Command(command) if matches!(command.line, CommandLine::Tests) => "tests".into(),
        StepKind::Command(command) => format!("check {}", Written(&command.line)),
        StepKind::Loop(_) => "loop".into(),
        _ => return None,
    };
    Some(shortened(&title, 60))
}

/// Formats text as a string literal of the expression language.
pub(crate) fn quoted(text: &str) -> String {
    if text.contains(['\'', '\n']) { planc_vm::Value::from(text).json() } else { format!("'{text}'") }
}

/// Formats a selector as a placeholder of the plan's dialect.
pub(crate) fn placeholder(plan: &Plan, selector: impl Display) -> String {
    let (open, close) = plan.rules.braces.pair();
    format!("{open}{selector}{close}")
}

/// Formats a length of time, such as `1m 30s`.
pub(crate) fn time(seconds: u64) -> String {
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

/// Returns the word that the plan's dialect uses for a step.
pub(crate) fn step_word(plan: &Plan) -> &'static str {
    match plan.dialect {
        Dialect::Steps => "step",
        Dialect::Phases => "phase",
        Dialect::Tasks => "task",
    }
}

/// Formats a number with thousands separators. `u64::MAX` stands for a count that overflowed.
pub fn number(number: u64) -> String {
    match number {
        u64::MAX => "over 10^19".into(),
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// Formats a count with its noun, as in `1 step` or `2 steps`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {}", number(count), plural(count, noun))
}

/// Returns the form of a noun that follows this count.
pub fn plural(count: u64, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{noun}{}", if count == 1 { "" } else { ending })
}

/// Formats words as "`a`, `b` and `c`". A long list is truncated.
pub fn listed<W: Display>(words: impl IntoIterator<Item = W>, conjunction: &str) -> String {
    let mut words = words.into_iter();
    let mut shown: Vec<String> = words.by_ref().take(8).map(|word| format!("`{word}`")).collect();
    shown.extend(Some(words.count()).filter(|&more| more > 0).map(|more| format!("{more} more")));
    match shown.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} {conjunction} {last}", first.join(", ")),
        _ => shown.concat(),
    }
}

/// Formats at most `most` items and counts the others, as in `a, b and 3 more`.
pub fn first_few<T: Display>(items: impl ExactSizeIterator<Item = T>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {} more", number(more as u64)) } else { shown }
}

/// Joins names with arrows. A long route is shortened to its two ends.
pub(crate) fn route(names: &[&str]) -> String {
    match names.len() {
        0..=10 => names.join(" → "),
        count => format!("{} → … {} more … → {}", names[..4].join(" → "), count - 8, names[count - 4..].join(" → ")),
    }
}

/// Escapes a text for a terminal and puts it on one line.
pub fn one_line(text: &str) -> String {
    crate::printable(text).replace('\n', " ⏎ ").replace('\t', " ")
}

/// Truncates a text to at most `max_chars` characters.
pub fn shortened(text: &str, max_chars: usize) -> String {
    match text.chars().nth(max_chars) {
        Some(_) => text.chars().take(max_chars - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}
