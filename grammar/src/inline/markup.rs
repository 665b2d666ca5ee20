//! Reads braces that may hold any expression. They may also be text of another language, so their problems are kept
//! with them until the compiler knows whether their first name is the plan's.

use std::ops::Range;

use super::parser;
use super::scan::{Inline, after_string, identifier};
use crate::{Expr, ExprKind, Markup, Operator, Placeholder, Problem, ProblemKind, Shape};

/// How many problems are kept for one pair of braces.
const MAX_PROBLEMS: usize = 16;

/// The words that can follow a name in an expression of planc or of Jinja.
const INFIX_WORDS: [&str; 8] = ["and", "or", "contains", "matches", "if", "is", "in", "not"];

/// A placeholder or a tag whose content has not been parsed yet.
pub struct Braced<'b> {
    pub inline: &'b Inline<'b>,
    /// The range with the braces.
    pub whole: Range<usize>,
    /// The range without braces, surrounding white space and marks for white space control.
    pub content: Range<usize>,
    pub problems: Vec<Problem>,
    /// Whether the content ends early, because one of its strings has a `{{` or a `{%`.
    is_cut: bool,
    first_name: Option<Range<usize>>,
    shape: Shape,
}

impl<'b> Braced<'b> {
    /// Finds the end of the braces that open at `at`. It never looks beyond the next ones, which keeps scanning linear.
    pub fn scan(inline: &'b Inline<'b>, at: usize, closer: &str) -> Option<Self> {
        let start = at + 2;
        let limit = next_opener(inline.text, start);
        let text = &inline.text[..limit.unwrap_or(inline.text.len())];
        let (mut end, mut depth, mut open_quote) = (start, 0_usize, None);
        while end < text.len() && (depth > 0 || !text.as_bytes()[end..].starts_with(closer.as_bytes())) {
            match text.as_bytes()[end] {
                b'"' | b'\'' if open_quote.is_none() => match after_string(text, end) {
                    Some(after) => end = after - 1,
                    None => open_quote = Some(end),
                },
                b'{' => depth += 1,
                b'}' => depth = depth.checked_sub(1)?,
                _ => {}
            }
            end += 1;
        }
        let is_cut = end == text.len();
        let whole = at..if is_cut { end } else { end + closer.len() };
        let (content, problems) = (start..end, Vec::new());
        let mut braced = Self { inline, whole, content, problems, is_cut, first_name: None, shape: Shape::Other };
        if is_cut {
            let opener = limit.filter(|_| open_quote.is_some_and(|quote| !text[quote..].contains('\n')))?;
            let problem = braced.problem(opener..opener + 2, "a string inside braces cannot open other braces");
            braced.problems.push(problem.help("to put a value into a string, join them with `+`"));
        }
        braced.remove_white_space_marks();
        Some(braced)
    }

    fn remove_white_space_marks(&mut self) {
        let Range { start, end } = self.content;
        let text = &self.inline.text[start..end];
        let at_start = text.strip_prefix(['-', '+', '~']).is_some_and(|rest| !rest.starts_with(char::is_numeric));
        let at_end = !self.is_cut && text.len() > 1 && text.ends_with(['-', '+', '~']);
        for mark in [at_start.then_some(start), at_end.then(|| end - 1)].into_iter().flatten() {
            let problem = self.problem(mark..mark + 1, "templates have no marks for white space control");
            let span = problem.span;
            self.problems.push(problem.help("a tag that is alone on its line takes the line with it").fix(span, ""));
        }
        self.content = self.inline.trimmed(start + usize::from(at_start)..end - usize::from(at_end));
    }

    pub fn problem(&self, range: Range<usize>, message: impl Into<String>) -> Problem {
        Problem::new(ProblemKind::Template, self.inline.span(range), message)
    }

    /// Parses the expression in a range, and takes the first name and the shape from it.
    pub fn expression(&mut self, range: Range<usize>) -> Expr {
        let range = self.inline.trimmed(range);
        let hole = Expr { kind: ExprKind::Hole, span: self.inline.span(range.clone()) };
        let first = first_name(self.inline.text, range.clone());
        self.first_name = if let FirstName::At(name) = &first { Some(name.clone()) } else { None };
        if self.is_cut || matches!(first, FirstName::NotAnExpression) {
            return hole;
        }
        let before = self.problems.len();
        let expr = parser::expression(self.inline, range.clone(), ProblemKind::Template, &mut self.problems);
        let is_valid = self.problems.len() == before;
        self.shape = match &self.first_name {
            Some(name) if resembles_expression(&self.inline.text[name.end..range.end], is_valid) => Shape::Expression,
            None if is_valid && has_call(&expr) => Shape::ConstantCall,
            None if is_valid => Shape::Constant,
            _ => Shape::Other,
        };
        expr
    }

    /// Returns `None` if the braces are text in every plan.
    pub fn placeholder(mut self) -> Option<Placeholder> {
        let Range { mut start, mut end } = self.content;
        let text = &self.inline.text[start..end];
        let spreads = text.starts_with("...");
        let optional = text.ends_with('?') && !text.ends_with("??");
        start += if spreads { "...".len() } else { 0 };
        end -= usize::from(optional);
        let block = ["#if ", "#unless ", "#each "].into_iter().find(|block| text.starts_with(block));
        if let Some(block) = block {
            let problem = self.problem(start..start + block.len() - 1, "conditions and loops are written as tags");
            self.problems.push(problem.help("write `{% if x %}…{% endif %}` or `{% for x in list %}…{% endfor %}`"));
            start += block.len();
        }
        let expr = self.expression(start..end.max(start));
        let is_computed = !matches!(expr.kind, ExprKind::Literal(_)) && self.shape != Shape::Other;
        (self.first_name.is_some() || is_computed).then(|| Placeholder {
            expr,
            optional,
            spreads,
            markup: self.finish(),
        })
    }

    pub fn finish(mut self) -> Markup {
        self.problems.truncate(MAX_PROBLEMS);
        Markup {
            name: self.first_name.map(|name| self.inline.name(name)),
            shape: self.shape,
            after_dollar: false,
            typed: self.inline.text[self.whole.clone()].into(),
            span: self.inline.span(self.whole),
            problems: self.problems,
        }
    }
}

/// Returns the offset of the next `{{` or `{%`.
pub fn next_opener(text: &str, from: usize) -> Option<usize> {
    let mut braces = text[from..].match_indices('{').map(|(index, _)| from + index);
    braces.find(|&at| text[at + 1..].starts_with(['{', '%']))
}

enum FirstName {
    At(Range<usize>),
    None,
    NotAnExpression,
}

/// Finds the first name that an expression reads, even if the text after that name is invalid.
fn first_name(text: &str, range: Range<usize>) -> FirstName {
    let (text, mut at, mut after_operand) = (&text[..range.end], range.start, false);
    while let Some(first) = text[at..].chars().next() {
        let word = &text[at..at + identifier(&text[at..])];
        let next = if word.is_empty() { "" } else { text[at + word.len()..].trim_start() };
        let length = match first {
            // This is the key of a table, or the name of an argument.
            _ if next.starts_with(':') || (at > range.start && next.starts_with('=') && !next.starts_with("==")) => {
                None
            }
            _ if !word.is_empty() => {
                let is_operator = (after_operand && INFIX_WORDS.contains(&word)) || (word == "not" && !next.is_empty());
                let is_field = text[range.start..at].ends_with('.');
                if !(is_operator || is_field || next.starts_with('(') || matches!(word, "true" | "false" | "null")) {
                    return FirstName::At(at..at + word.len());
                }
                after_operand = !is_operator;
                at += word.len();
                continue;
            }
            '"' | '\'' => after_string(text, at).map(|end| end - at),
            '0'..='9' => Some(text[at..].find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len() - at)),
            '.' | ',' if after_operand => Some(1),
            '(' | ')' | '[' | ']' | '!' | '-' => Some(1),
            _ if first.is_whitespace() => Some(first.len_utf8()),
            _ if at > range.start && is_in_operator(first) => Some(1),
            _ => None,
        };
        let Some(length) = length else { return FirstName::NotAnExpression };
        if !first.is_whitespace() {
            after_operand = first.is_ascii_digit() || matches!(first, '"' | '\'' | ')' | ']');
        }
        at += length;
    }
    FirstName::None
}

fn is_in_operator(character: char) -> bool {
    character == '~' || Operator::ALL.iter().any(|operator| operator.signature().name.contains(character))
}

/// Judges by the text after the first name. `{{first draft}}` and `{{ range .Items }}` are not meant as expressions.
fn resembles_expression(rest: &str, is_valid: bool) -> bool {
    let next = rest.trim_start();
    let word = &next[..identifier(next)];
    let is_juxtaposed = next.len() < rest.len() && next.starts_with(['.', '"', '\'', '$']);
    let is_statement = !is_valid && (next.starts_with([',', '=']) && !next.starts_with("==") || rest.contains(';'));
    !is_juxtaposed && !is_statement && (word.is_empty() || INFIX_WORDS.contains(&word))
}

fn has_call(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Apply(..)) || expr.operands().any(has_call)
}
