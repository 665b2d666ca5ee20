//! Says what is wrong with a TOML statement, in its author's terms.

use std::ops::Range;

use toml_parser::lexer::{Token, TokenKind};
use toml_parser::{Expected, ParseError};

use super::Lost;
use super::values::place;
use crate::document::Input;
use crate::problem::excerpt;
use crate::{Problem, ProblemKind};

pub fn explain(input: Input<'_>, error: &ParseError, tokens: &[Token]) -> (Problem, Lost) {
    let at = place(error);
    if error.description().starts_with("carriage return") {
        let at = input.text[..input.text.ceil_char_boundary(at + 1)].rfind('\r').unwrap_or(at);
        let problem =
            Problem::new(ProblemKind::Garbled, input.character(at), "this line ends in a carriage return alone");
        return (problem.help("TOML needs LF or CRLF at the end of a line"), Lost::ForGood);
    }
    let string = tokens.iter().rfind(|token| token.kind().encoding().is_some() && token.span().start() <= at);
    if let Some(explained) = string.and_then(|string| in_string(input, error, string)) {
        return explained;
    }
    let start =
        tokens.iter().find(|token| token.kind() != TokenKind::Whitespace).map_or(at, |token| token.span().start());
    let line = input.line(start);
    let whole = start..start + input.text[start..line.end].trim_end().len();
    let is_header = input.text[start..].starts_with('[');
    let marked = match error.unexpected().filter(|span| !span.is_empty()) {
        Some(span) => span.start()..span.end(),
        None => error.context().filter(|span| !span.is_empty()).map_or(whole.clone(), |span| span.start()..span.end()),
    };
    let equals = tokens.iter().find(|token| token.kind() == TokenKind::Equals).map(|token| token.span().end());
    if let Some(problem) = two_quotes(input, input.line_above(start)).filter(|_| equals.is_none() && !is_header) {
        return (problem, Lost::ForGood);
    }
    let problem = match (error.description(), equals) {
        (_, None) if is_header => garbled(input, whole, "this header is not valid TOML")
            .help("a header is `[name]`, or `[[name]]` for each of several, alone on its line"),
        ("key with no value", _) | (_, None) => {
            garbled(input, whole, "this line is neither `key = value` nor a `[header]`")
        }
        ("unclosed array", _) => garbled(input, marked, "this `[` is never closed"),
        ("unclosed inline table", _) => garbled(input, marked, "this `{` is never closed"),
        (_, Some(equals)) if equals <= at && at <= line.end => match bare_value(input, equals..line.end) {
            Some(problem) => problem,
            None => general(input, error, marked),
        },
        _ => general(input, error, marked),
    };
    let contained = equals.is_some_and(|equals| equals <= at) && input.line(at) == line;
    let closed = !error.description().starts_with("unclosed");
    (
        problem,
        if contained && closed {
            Lost::No
        } else if contained {
            Lost::Perhaps
        } else {
            Lost::UntilHeader
        },
    )
}

/// A long string whose closing quotes stand where another's opening quotes would: after `key =`.
pub fn runaway(input: Input<'_>, tokens: &[Token]) -> Option<Problem> {
    let is_long = |token: &&Token| matches!(token.kind(), TokenKind::MlBasicString | TokenKind::MlLiteralString);
    let span = tokens.iter().find(is_long)?.span();
    let (quote, rest) = input.text[span.start()..span.end()].split_at(3);
    let key = rest.strip_suffix(quote)?.trim_end_matches(' ').strip_suffix('=')?.rsplit_once('\n')?.1;
    crate::is_identifier(key.trim()).then(|| {
        garbled(input, span.start()..span.start() + 3, format!("this `{quote}` is never closed"))
            .related(input.span(span.end() - 3..span.end()), "its text runs on to here, where another begins")
    })
}

/// `key = ""` above a line of prose.
fn two_quotes(input: Input<'_>, line: Range<usize>) -> Option<Problem> {
    let (_, value) = input.text[line.clone()].split_once('=')?;
    let quote = ["\"", "'"].into_iter().find(|quote| value.trim() == quote.repeat(2))?;
    let problem = garbled(input, line.end - 2..line.end, "this text is empty, but the next line seems to belong to it");
    Some(problem.help(format!("text of several lines begins with `{}`", quote.repeat(3))))
}

/// A mistake in a string, or right after one.
fn in_string(input: Input<'_>, error: &ParseError, string: &Token) -> Option<(Problem, Lost)> {
    let (at, range) = (place(error), string.span().start()..string.span().end());
    let written = &input.text[range.clone()];
    let long = matches!(string.kind(), TokenKind::MlBasicString | TokenKind::MlLiteralString);
    let quote = &written[..if long { 3 } else { 1 }];
    let opening = range.start..range.start + quote.len();
    let expects_quote = matches!(error.expected(), Some([Expected::Literal(wanted)]) if *wanted == quote);
    if (expects_quote && at <= range.end) || !written[quote.len()..].ends_with(quote) {
        return Some(if long {
            (garbled(input, opening, format!("this `{quote}` is never closed")), Lost::ForGood)
        } else {
            let help = format!("end it with `{quote}`; text of several lines goes between `{quote}{quote}{quote}`");
            let line = range.start..input.line(range.start).end;
            (garbled(input, line, "this text has no closing quote").help(help), Lost::Perhaps)
        });
    }
    if at < range.end {
        let backslash =
            input.text[range.start..input.text.floor_char_boundary(at)].rfind('\\').map(|found| range.start + found);
        let problem = match backslash.filter(|&found| at - found < 10 && quote.starts_with('"')) {
            Some(found) if !input.text[at..].starts_with(char::is_control) => {
                let end = input.text.ceil_char_boundary(found + 2);
                garbled(input, found..end, format!("`{}` is no escape in TOML", &input.text[found..end]))
                    .help("write a backslash as `\\\\`, or put the text in single quotes, which have no escapes")
            }
            _ if input.text[at..].starts_with(char::is_control) => {
                Problem::new(ProblemKind::Garbled, input.character(at), "text in TOML cannot hold a control character")
            }
            _ => return None,
        };
        return Some((problem, Lost::No));
    }
    let rest = input.text[range.end..input.line(range.end).end].trim_start();
    if !rest.is_empty() && !rest.starts_with([',', ']', '}', '#', '=', '.']) && !error.description().contains("comma")
        || long && written.contains('\n') && error.description() == "unexpected key or value"
    {
        let closing = range.end - quote.len()..range.end;
        let problem = garbled(input, closing, "the text ends at this quote, but its line goes on");
        return Some(if long {
            (problem.related(input.span(opening), "the text begins here"), Lost::ForGood)
        } else {
            (problem.help("write a quote inside text as `\\\"`, or put the text between `\"\"\"`"), Lost::No)
        });
    }
    None
}

/// A value that is missing, or is text without quotes.
fn bare_value(input: Input<'_>, after_equals: Range<usize>) -> Option<Problem> {
    let rest = &input.text[after_equals.clone()];
    let start = after_equals.end - rest.trim_start().len();
    let value = rest.split(" #").next().unwrap_or_default().trim();
    if value.is_empty() {
        return Some(garbled(input, after_equals.start - 1..after_equals.start, "a value is missing after `=`"));
    }
    let (range, lower) = (start..start + value.len(), value.to_lowercase());
    let (message, written) = if matches!(lower.as_str(), "true" | "false") {
        ("TOML writes this in lower case", lower)
    } else if value.starts_with(|c: char| c.is_alphabetic() || matches!(c, '$' | '!')) || value.starts_with("{{") {
        ("text in TOML needs quotes", serde_json::Value::from(value).to_string())
    } else {
        return None;
    };
    let problem = garbled(input, range.clone(), message).help(format!("write `{}`", excerpt(&written)));
    let clear = !value.contains(['"', '\'']) && !matches!(value, "yes" | "no" | "on" | "off" | "null" | "None");
    Some(if clear { problem.fix(input.span(range), written) } else { Problem { help: None, ..problem } })
}

fn general(input: Input<'_>, error: &ParseError, marked: Range<usize>) -> Problem {
    match error.description() {
        "string values must be quoted" => garbled(input, marked, "this is neither a number nor text in quotes"),
        missing if missing.starts_with("missing comma") => {
            Problem::new(ProblemKind::Garbled, input.character(place(error)), "a comma is missing before this")
        }
        other => garbled(input, marked, format!("this is not valid TOML: {other}")),
    }
}

fn garbled(input: Input<'_>, range: Range<usize>, message: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::Garbled, input.span(range), message)
}
