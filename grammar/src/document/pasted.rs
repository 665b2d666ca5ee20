//! Syntax errors that come from a chat or a web page, and that cannot be seen or are easily overlooked.

use super::Input;
use crate::{Problem, ProblemKind};

/// Puts the cause in the place of the first syntax error, and of all after it, if it has such a cause.
pub fn explain(input: Input<'_>, problems: &mut Vec<Problem>) {
    let is_syntax = |problem: &Problem| matches!(problem.kind, ProblemKind::Syntax | ProblemKind::Garbled);
    let Some(first) = problems.iter().position(is_syntax) else { return };
    let line = input.line((problems[first].span.start - input.base) as usize);
    // YAML notices a missing space after a key only on the next line.
    let above = input.line_above(line.start);
    let cause = fence(input, line.start).or_else(|| lookalike(input, line)).or_else(|| {
        lookalike(input, above).filter(|cause| cause.fix.is_some() && problems[first].kind == ProblemKind::Garbled)
    });
    if let Some(cause) = cause {
        problems.truncate(first);
        problems.push(cause);
    }
}

fn fence(input: Input<'_>, start: usize) -> Option<Problem> {
    let line = input.text[start..].split_inclusive('\n').next().filter(|line| line.starts_with("```"))?;
    let problem = Problem::new(
        ProblemKind::Garbled,
        input.span(start..start + 3),
        "a Markdown code fence is no part of this file",
    );
    let problem = problem.help("keep only what is between the fences");
    // With words around them, removing the fences would not be enough.
    let is_outermost = input.text[..start].trim().is_empty() || input.text[start + line.len()..].trim().is_empty();
    Some(if is_outermost { problem.fix(input.span(start..start + line.len()), "") } else { problem })
}

/// A character that looks like a space or a quote, where one belongs.
fn lookalike(input: Input<'_>, line: std::ops::Range<usize>) -> Option<Problem> {
    let text = &input.text[line.clone()];
    let is_structure = |c: char| c.is_ascii_alphanumeric() || " \t_-[{".contains(c);
    let after_key = text.trim_start_matches(is_structure);
    let rest = after_key.strip_prefix([':', '=']).map_or(after_key, |rest| rest.trim_start_matches(' '));
    let (found, place) = (rest.chars().next()?, input.character(line.end - rest.len()));
    let problem =
        |what: &str| Problem::new(ProblemKind::Garbled, place, format!("this is {what} (U+{:04X})", u32::from(found)));
    match found {
        '\u{200b}' | '\u{2060}' | '\u{feff}' => {
            Some(problem("an invisible character").help("remove it").fix(place, ""))
        }
        '“' | '”' | '‘' | '’' | '„' => {
            Some(problem("a typographic quote").help("write a plain `\"` at both ends"))
        }
        _ if found.is_whitespace() && !found.is_ascii() => {
            Some(problem("not a plain space").help("type a space in its place").fix(place, " "))
        }
        _ => None,
    }
}
