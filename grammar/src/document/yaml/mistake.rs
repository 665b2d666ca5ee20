//! Says what is wrong with YAML, in its author's terms.

use granit_parser::{ErrorKind, ScanError};

use crate::document::Input;
use crate::problem::excerpt;
use crate::{Problem, ProblemKind, Span};

const QUOTE_IT: &str = "text that holds `: ` needs quotes, or a block that begins with `|`";
const LINE_UP: &str = "the keys of one table begin in the same column, and so do the `-` of one list";

pub fn explain(input: Input<'_>, at: usize, error: &ScanError, in_brackets: bool) -> Problem {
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
        InvalidTrailingDoubleQuotedScalar | InvalidTrailingSingleQuotedScalar => (
            "this follows a closing quote".into(),
            Some(
                "look for a quote that is missing before it; text that holds quotes fits in a block that begins with `|`",
            ),
        ),
        UnknownQuotedScalarEscape | InvalidQuotedScalarHexEscape => (
            "this text holds a backslash that begins no escape".into(),
            Some("write a backslash as `\\\\`, or put the text in single quotes, which have no escapes"),
        ),
        TabNotAllowed | TabInBlockIndentation | TabInIndentation | TabAtBlockScalarStart | TabInPlainScalar => {
            ("YAML cannot be indented with tabs".into(), Some("use spaces"))
        }
        SimpleKeyExpected => ("this line has no `:` after its key".into(), Some("write `key: value`, with the space")),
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
        ExpectedFlowMappingSeparator | ExpectedFlowSequenceSeparator => (
            "expected a comma or a closing bracket".into(),
            Some("inside brackets, text that holds `{`, `[`, `,` or `: ` needs quotes"),
        ),
        _ => (
            format!("this is not valid YAML: {}", error.info()),
            in_brackets.then_some("inside brackets, text that holds `{`, `[`, `,` or `: ` needs quotes"),
        ),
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
