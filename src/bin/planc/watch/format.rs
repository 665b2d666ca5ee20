//! Formats the values that every view of a run shows.

use std::fmt::{self, Display, Write};

use planc_compiler::display::phrase::counted;
use planc_compiler::printable;
use planc_runtime::{Replay, Time};
use planc_tools::display::TokenCount;
use planc_vm::{Action, CommandLine, Question, QuestionKind, Request, Text, Totals, Usage, with_visible_controls};

/// Displays the known cost and tokens of a call, each preceded by a separator.
pub struct UsageSuffix(pub Usage);

impl Display for UsageSuffix {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cost) = self.0.cost {
            write!(out, " · {cost}")?;
        }
        if self.0.tokens() == 0 { Ok(()) } else { write!(out, " · {} tokens", TokenCount(self.0.tokens())) }
    }
}

/// Formats the cost of a run. An unknown cost is not shown as zero, and a fork's own is apart from what it reused.
pub fn cost(totals: &Totals) -> String {
    let paid = match (totals.usage.paid(), totals.unpriced) {
        (None, 1..) => "cost unknown".into(),
        (cost, 0) => cost.unwrap_or_default().to_string(),
        (Some(cost), unpriced) => format!("{cost} and {} of unknown cost", counted(unpriced, "call")),
    };
    match totals.usage.reused {
        Some(reused) if reused.0 > 0 => format!("{paid} (+{reused} reused)"),
        _ => paid,
    }
}

/// Formats totals, for example as `9 calls, 1 failed · $0.16 · 115.0k tokens`.
pub fn totals_text(totals: &Totals) -> String {
    let mut text = counted(totals.calls, "call");
    text.extend((totals.failed > 0).then(|| format!(", {} failed", totals.failed)));
    text.extend((totals.usage.cached > 0).then(|| format!(", {} cached", totals.usage.cached)));
    let _ = write!(text, " · {}{}", cost(totals), UsageSuffix(Usage { cost: None, ..totals.usage }));
    text.extend((totals.unmerged > 0).then(|| format!(" · {} not applied", counted(totals.unmerged, "diff"))));
    text
}

/// Formats a time in the given time zone.
pub fn local_time(time: Time, zone: &jiff::tz::TimeZone) -> impl Display {
    zone.to_datetime(time.timestamp()).strftime("%Y-%m-%d %H:%M:%S")
}

/// Quotes a word for the shell if it needs quoting.
pub fn for_shell(word: &str) -> String {
    // shlex would also quote `gate@2=Yes`, which every shell treats as a plain word.
    let plain =
        word.starts_with(char::is_alphanumeric) && word.chars().all(|c| c.is_alphanumeric() || "=@_-./".contains(c));
    if plain { word.into() } else { shlex::try_quote(word).map_or_else(|_| word.into(), Into::into) }
}

/// Returns the text of a request as the plan determines it.
pub fn request_text(request: &Request) -> String {
    match &request.action {
        Action::Call(call) => planc_vm::reply::message(call).into(),
        Action::Command(command) => {
            let env = command.env.iter().map(|(name, value)| format!("{name}={} ", for_shell(value)));
            let line = match &command.line {
                CommandLine::Shell(line) => line.to_string(),
                CommandLine::Argv(words) => words.iter().map(|word| for_shell(word)).collect::<Vec<_>>().join(" "),
                CommandLine::Tests => "the configured `test_command`".into(),
            };
            let stdin = command.stdin.as_ref().map(|stdin| format!("\n\nwith this on stdin:\n{stdin}"));
            format!("{}{line}{}", env.collect::<String>(), stdin.unwrap_or_default())
        }
        Action::Ask(question) => question_with_choices(question),
        Action::Facts { names, .. } => format!("read {}", names.join(", ")),
        Action::Open => "open a worktree".into(),
        Action::Diff => "read the worktree's diff".into(),
        Action::Merge { from } => format!("merge the worktree of `{from}`"),
        Action::Rows { .. } => "read the to-do rows".into(),
        Action::Write(write) => format!("write `{}`:\n{}", write.path, write.text),
        Action::Wait(time) => format!("wait for {}", humantime::format_duration(*time)),
        Action::Keep => "keep the worktree's diff".into(),
        Action::Save { stem, text, .. } => format!("save as `{stem}`:\n{text}"),
    }
}

/// Returns the text of a question. Only its colours are removed, because a person must see all that they approve.
pub fn question_text(question: &Question) -> String {
    let prompt = with_visible_controls(without_colours(&question.prompt).replace("\r\n", "\n").trim_end());
    match question.settings.kind {
        QuestionKind::Ask => prompt,
        QuestionKind::Approve => format!("{prompt}\n\nGo on with this?").trim_start().into(),
        QuestionKind::Pick => "Which one should be applied?".into(),
    }
}

fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c| matches!(c, '0'..='9' | ';')).strip_prefix(['m', 'K']) {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

/// Returns the text of a question, followed by its choices.
pub fn question_with_choices(question: &Question) -> String {
    format!("{}\n{}", question_text(question), choices(question))
}

/// Returns whether any label is a number, in which case numbering the labels would be misleading.
pub fn has_numbers(labels: &[Text]) -> bool {
    labels.iter().any(|label| label.parse::<u64>().is_ok())
}

/// Formats a question's choices, one per line.
pub fn choices(question: &Question) -> String {
    let lines = question.choices.iter().map(|choice| match &choice.detail {
        Some(detail) => {
            format!(
                "  {}: {}",
                choice.label,
                planc_compiler::display::phrase::shortened(&detail.replace('\n', " "), 400)
            )
        }
        None => format!("  {}", choice.label),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Appends untrusted text, escaped and prefixed with a bar so that it cannot be mistaken for planc's own output.
pub fn quote(out: &mut String, text: &str) {
    for line in printable(text).lines() {
        out.push_str(if line.is_empty() { "  │" } else { "  │ " });
        out.push_str(line);
        out.push('\n');
    }
}

/// Returns a noun for the kind of a request.
pub fn request_noun(request: &Request) -> &'static str {
    match request.action {
        Action::Call(_) => "prompt",
        Action::Command(_) => "command",
        Action::Ask(_) => "question",
        _ => "request",
    }
}

/// Returns a note if the journal's last line is incomplete. For a live run there is none, as the line is being written.
pub fn torn_line_note(replay: &Replay, live: bool) -> String {
    let tail = replay.tail();
    if !tail.torn || live {
        return String::new();
    }
    format!("note: the journal's last line, {}, is incomplete and is ignored\n", tail.lines + 1)
}
