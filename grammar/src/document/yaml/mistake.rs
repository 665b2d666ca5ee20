//! Says what is wrong with YAML, in its author's terms.

use std::ops::Range;

use granit_parser::{ErrorKind, ScanError};

use crate::document::Input;
use crate::problem::excerpt;
use crate::{Problem, ProblemKind, Span};

const QUOTE_IT: &str = "text that holds `: ` needs quotes, or a block that begins with `|`";
const BACKSLASH: &str = "write a backslash as `\\\\`, or put the text in single quotes, which have no escapes";
const IN_BRACKETS: &str = "inside brackets, text that holds `{`, `[`, `,` or `: ` needs quotes";
const LINE_UP: &str = "the keys of one table begin in the same column, and so do the `-` of one list";

/// `unread` runs from the end of the last key or value to the error; `bracket` is the innermost open one.
pub fn explain(input: Input<'_>, unread: Range<usize>, error: &ScanError, bracket: Option<usize>) -> Problem {
    let cause = match error.kind() {
        ErrorKind::InvalidTrailingDoubleQuotedScalar => open_quote(input, unread.clone(), '"'),
        ErrorKind::InvalidTrailingSingleQuotedScalar => open_quote(input, unread.clone(), '\''),
        ErrorKind::UnknownQuotedScalarEscape => stray_backslash(input, unread.end),
        // The parser may have looked past the bracket without having announced it.
        ErrorKind::BlockEntryInFlowCollection if bracket.is_none() => (input.text.get(unread.clone()))
            .and_then(|text| open_bracket(input, unread.start + text.find(['{', '['])?, unread.end)),
        ErrorKind::MappingValueNotAllowed if bracket.is_none() => key_without_colon(input, unread.end),
        _ => bracket.and_then(|bracket| open_bracket(input, bracket, unread.end)),
    };
    cause.unwrap_or_else(|| at_error(input, unread.end, error, bracket.is_some()))
}

/// A quote on an earlier line, which the next text's opening quote has closed.
fn open_quote(input: Input<'_>, unread: Range<usize>, quote: char) -> Option<Problem> {
    let text = input.text.get(unread.clone())?;
    let (first, last) = (text.find(quote)?, text.rfind(quote)?);
    (text[first..last].contains('\n') && text[..last].trim_end_matches(' ').ends_with([':', '-'])).then(|| {
        Problem::new(ProblemKind::Garbled, input.character(unread.start + first), "this text has no closing quote")
            .related(input.character(unread.start + last), "it runs on to here, where another begins")
    })
}

/// A line with no colon, which has run together with the key under it.
fn key_without_colon(input: Input<'_>, at: usize) -> Option<Problem> {
    let (above, line) = (input.line_above(at), input.line(at));
    let column = |line: &Range<usize>| line.len() - input.text[line.clone()].trim_start_matches([' ', '-']).len();
    let key = above.start + column(&above)..above.end;
    let is_key = input.text[key.clone()].starts_with(char::is_alphabetic) && column(&above) == column(&line);
    (is_key && !input.text[key.clone()].contains(": ") && !input.text[line.start..at].contains(": "))
        .then(|| no_colon(input.span(key)))
}

pub fn no_colon(span: Span) -> Problem {
    Problem::new(ProblemKind::Garbled, span, "this has no `:` after its key").help("write `key: value`, with the space")
}

/// The parser points at the start of the text.
fn stray_backslash(input: Input<'_>, start: usize) -> Option<Problem> {
    let mut characters = input.text[start..].char_indices();
    loop {
        let (at, _) = characters.find(|(_, character)| *character == '\\')?;
        let (_, escaped) = characters.next()?;
        if !"0abtnvfre \"/\\N_LPxuU\t\r\n".contains(escaped) {
            let span = input.span(start + at..start + at + 1 + escaped.len_utf8());
            return Some(
                Problem::new(ProblemKind::Garbled, span, format!("`\\{escaped}` is no escape in YAML")).help(BACKSLASH),
            );
        }
    }
}

/// A bracket above a line that is indented as if the bracket had been closed.
fn open_bracket(input: Input<'_>, bracket: usize, at: usize) -> Option<Problem> {
    let (opening, line) = (input.line(bracket), input.line(at));
    let indent = |line: Range<usize>, marks: &[char]| line.len() - input.text[line].trim_start_matches(marks).len();
    let place = input.character(bracket);
    (opening.end < line.start && indent(line, &[' ']) <= indent(opening, &[' ', '-']))
        .then(|| Problem::new(ProblemKind::Garbled, place, "this bracket is never closed"))
}

fn at_error(input: Input<'_>, at: usize, error: &ScanError, in_brackets: bool) -> Problem {
    use ErrorKind::*;
    let line = input.line(at);
    let begins_line = input.text[line.start..at].trim().is_empty();
    let in_brackets = in_brackets || input.text[line.start..at].contains("{ ");
    let (message, help): (String, _) = match error.kind() {
        UnclosedQuotedScalar => ("this text has no closing quote".into(), None),
        InvalidQuotedScalarIndent | DocumentIndicatorInQuotedScalar => {
            ("text in quotes runs on to here".into(), Some("a closing quote is missing above"))
        }
        UnclosedFlowCollection { open, .. } => (format!("this `{open}` is never closed"), None),
        InvalidTrailingDoubleQuotedScalar | InvalidTrailingSingleQuotedScalar => {
            ("this follows a closing quote".into(), Some("text that holds quotes fits in a block that begins with `|`"))
        }
        UnknownQuotedScalarEscape | InvalidQuotedScalarHexEscape => {
            ("this text holds a backslash that begins no escape".into(), Some(BACKSLASH))
        }
        TabNotAllowed | TabInBlockIndentation | TabInIndentation | TabAtBlockScalarStart | TabInPlainScalar => {
            ("YAML cannot be indented with tabs".into(), Some("use spaces"))
        }
        SimpleKeyExpected => return no_colon(input.character(at)),
        MappingValueNotAllowed | InvalidColonPlacement => (
            "a key cannot stand here".into(),
            Some(if input.text[line.start..at].contains(": ") {
                QUOTE_IT
            } else {
                "line it up with the other keys; if it is text, it needs quotes or a block that begins with `|`"
            }),
        ),
        ExpectedBlockMappingKey
        | ExpectedBlockSequenceEntry
        | InvalidIndentation
        | InvalidBlockScalarIndent
        | BlockSequenceEntryNotAllowed
            if begins_line =>
        {
            ("this line is not indented like those around it".into(), Some(LINE_UP))
        }
        ExpectedFlowMappingSeparator | ExpectedFlowSequenceSeparator => {
            ("expected a comma or a closing bracket".into(), Some(IN_BRACKETS))
        }
        _ => (format!("this is not valid YAML: {}", error.info()), in_brackets.then_some(IN_BRACKETS)),
    };
    Problem { help: help.map(String::from), ..Problem::new(ProblemKind::Garbled, input.character(at), message) }
}

pub fn unknown_alias(name: &str, span: Span, inside_own: bool, anchors: &[String]) -> Problem {
    let shown = excerpt(name);
    if inside_own {
        return Problem::new(
            ProblemKind::UnknownAlias,
            span,
            format!("`*{shown}` stands inside the value that it names"),
        );
    }
    let problem =
        Problem::new(ProblemKind::UnknownAlias, span, format!("no anchor `&{shown}` comes before this alias"));
    match crate::nearest(name, anchors.iter().rev().take(200).map(String::as_str)) {
        Some(near) if near.alone => {
            problem.help(format!("did you mean `*{}`?", near.word)).fix(span, format!("*{}", near.word))
        }
        Some(near) => problem.help(format!("did you mean `*{}`?", near.word)),
        None => problem.help("if this is text that begins with `*`, put it in quotes"),
    }
}
