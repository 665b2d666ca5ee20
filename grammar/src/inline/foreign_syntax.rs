//! Recognizes the forms that Jinja, Liquid and GitHub Actions have and planc lacks, and rewrites them.

use std::ops::Range;

use super::help::functions_help;
use super::scan::{Inline, after_string, identifier};
use super::token::{Token, TokenKind};
use crate::problem::excerpt;
use crate::{ArgumentForm, Function, MAX_DEPTH, Problem, ProblemKind, Span};

/// The place in an expression at which the next token begins.
pub struct ForeignSyntax<'h> {
    pub inline: &'h Inline<'h>,
    /// The text up to the end of the expression.
    pub text: &'h str,
    pub at: usize,
    pub kind: ProblemKind,
}

/// An expression in planc's syntax, as it would be written in the file.
struct Rewritten {
    text: String,
    /// Whether it needs parentheses before a path or beside an operator.
    has_operator: bool,
}

impl Rewritten {
    fn operand(text: String) -> Self {
        Self { text, has_operator: false }
    }

    fn grouped(self) -> String {
        if self.has_operator { format!("({})", self.text) } else { self.text }
    }
}

impl ForeignSyntax<'_> {
    /// `word` is the identifier that begins here, if there is one.
    pub fn find(&self, tokens: &[Token], word: &str) -> Option<Problem> {
        if !tokens.last().is_some_and(|last| last.kind.ends_operand()) {
            return self.call(tokens, word);
        }
        let (rest, in_template) = (&self.text[self.at..], self.kind == ProblemKind::Template);
        let is_ternary = || rest.starts_with("? ") && rest.contains(':');
        match word {
            "" if rest.starts_with('|') && !rest.starts_with("||") => self.filters(tokens),
            "is" => self.test(tokens),
            "in" | "not" => self.membership(tokens),
            _ if in_template && (word == "if" || is_ternary()) => Some(
                self.problem(self.at..self.at + word.len().max(1), "an expression cannot choose between two values")
                    .help("write `{% if test %}…{% else %}…{% endif %}`, or `list[?test]` to leave out elements"),
            ),
            _ => None,
        }
    }

    fn problem(&self, range: Range<usize>, message: impl Into<String>) -> Problem {
        Problem::new(self.kind, self.inline.span(range), message)
    }

    fn written(&self, range: Range<usize>) -> Option<&str> {
        self.inline.written(self.inline.span(self.inline.trimmed(range)))
    }

    fn skip_spaces(&self, from: usize) -> usize {
        self.text.len() - self.text[from..].trim_start().len()
    }

    /// Returns the identifier that follows `from`, after any white space.
    fn word_after(&self, from: usize) -> Range<usize> {
        let start = self.skip_spaces(from);
        start..start + identifier(&self.text[start..])
    }

    /// Returns the first offset of a character in `stops` that is outside strings and brackets, or else the end.
    fn find_outside_brackets(&self, mut at: usize, stops: &[u8]) -> usize {
        let mut depth = 0_usize;
        while let Some(&byte) = self.text.as_bytes().get(at) {
            match byte {
                _ if depth == 0 && stops.contains(&byte) => return at,
                b'"' | b'\'' => at = after_string(self.text, at).unwrap_or(self.text.len()) - 1,
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            at += 1;
        }
        self.text.len()
    }

    /// Returns the problem whose fix replaces everything from `start` to `end`.
    fn replacing(&self, start: Span, end: usize, message: &str, rewritten: Rewritten, is_first: bool) -> Problem {
        let span = start.to(self.inline.span(self.at..end));
        let is_whole = is_first && self.text[end..].trim().is_empty();
        let text = if is_whole { rewritten.text } else { rewritten.grouped() };
        Problem::new(self.kind, span, message).help(format!("write `{}`", excerpt(&text))).fix(span, text)
    }

    /// Rewrites `x | length` and `x | join: ", "`, and a chain of such filters.
    fn filters(&self, tokens: &[Token]) -> Option<Problem> {
        const MESSAGE: &str = "planc has functions instead of filters";
        let (start, span) = last_operand(tokens)?;
        let (mut value, mut end) = (Rewritten::operand(self.inline.written(span)?.into()), self.at);
        for _ in 0..MAX_DEPTH {
            let bar = self.skip_spaces(end);
            if !self.text[bar..].starts_with('|') || self.text[bar..].starts_with("||") {
                break;
            }
            let name = self.word_after(bar + 1);
            let after = self.skip_spaces(name.end);
            let argument;
            (argument, end) = match self.text.as_bytes().get(after) {
                Some(b'(') => {
                    let close = self.find_outside_brackets(after + 1, b")");
                    (after + 1..close, self.text.len().min(close + 1))
                }
                Some(b':') => {
                    let argument = self.inline.trimmed(after + 1..self.find_outside_brackets(after + 1, b"|)]"));
                    (argument.clone(), argument.end)
                }
                _ => (name.end..name.end, name.end),
            };
            let Some(filtered) = self.filter(value, &self.text[name.clone()], argument) else {
                // Outside a template, a `|` is more likely to be a misspelled `||`.
                let problem = self.problem(bar..name.end, MESSAGE).help(functions_help());
                return (self.kind == ProblemKind::Template && !name.is_empty()).then_some(problem);
            };
            value = filtered;
        }
        Some(self.replacing(span, end, MESSAGE, value, start == 0))
    }

    fn filter(&self, value: Rewritten, name: &str, argument: Range<usize>) -> Option<Rewritten> {
        let argument = self.inline.trimmed(argument);
        let given = &self.text[argument.clone()];
        let field = given.strip_prefix("attribute=").unwrap_or(given).trim_matches(['"', '\'']);
        if name == "map" && !field.is_empty() && identifier(field) == field.len() {
            // Without `attribute=`, Jinja's parentheses name another filter.
            let is_field = given.starts_with("attribute=") || self.text[..argument.start].trim_end().ends_with(':');
            return is_field.then(|| Rewritten::operand(format!("{}[*].{field}", value.grouped())));
        }
        if self.find_outside_brackets(argument.start, b",=") < argument.end {
            return None;
        }
        let is_compound = self.find_outside_brackets(argument.start, b" ") < argument.end;
        let written = if given.is_empty() { "" } else { self.written(argument)? };
        Some(match (name, written) {
            ("first", "") => Rewritten::operand(value.grouped() + "[0]"),
            ("last", "") => Rewritten::operand(value.grouped() + "[-1]"),
            ("tojson" | "to_json" | "json" | "jsonify" | "safe" | "list", "") => value,
            ("default" | "d", default) if !default.is_empty() => {
                let default = Rewritten { text: default.into(), has_operator: is_compound }.grouped();
                Rewritten { text: format!("{} ?? {default}", value.text), has_operator: true }
            }
            _ => {
                let arguments = if written.is_empty() { vec![&*value.text] } else { vec![&*value.text, written] };
                let function = Function::ALL.iter().find(|function| {
                    let signature = function.signature();
                    (signature.name == name || signature.foreign_names.contains(&name))
                        && signature.parameters.len() == arguments.len()
                        && signature.parameters[0].form == ArgumentForm::Expression
                })?;
                Rewritten::operand(format!("{function}({})", arguments.join(", ")))
            }
        })
    }

    /// Rewrites `x is defined` and `x is not none`.
    fn test(&self, tokens: &[Token]) -> Option<Problem> {
        let (start, span) = last_operand(tokens)?;
        let first = self.word_after(self.at + "is".len());
        let is_negated = &self.text[first.clone()] == "not";
        let word = if is_negated { self.word_after(first.end) } else { first };
        let is_present = match &self.text[word.clone()] {
            "defined" => !is_negated,
            "undefined" | "none" | "None" | "null" => is_negated,
            _ => return None,
        };
        let text = format!("{}has({})", if is_present { "" } else { "!" }, self.inline.written(span)?);
        Some(self.replacing(span, word.end, "expressions have no `is`", Rewritten::operand(text), start == 0))
    }

    /// Rewrites `x in list` and `x not in list`.
    fn membership(&self, tokens: &[Token]) -> Option<Problem> {
        const MESSAGE: &str = "expressions spell `x in list` as `list contains x`";
        let (start, span) = last_operand(tokens)?;
        let first = self.word_after(self.at);
        let is_negated = &self.text[first.clone()] == "not";
        let word = Some(if is_negated { self.word_after(first.end) } else { first });
        let word = word.filter(|word| &self.text[word.clone()] == "in")?;
        let from = self.skip_spaces(word.end);
        let end = self.find_outside_brackets(from, b" \t\n)],|&");
        let is_single = start == 0 || matches!(tokens[start - 1].kind, TokenKind::Punctuation('(' | '?'));
        let text = format!("{} contains {}", self.written(from..end)?, self.inline.written(span)?);
        let text = if is_negated { format!("!({text})") } else { text };
        let problem = self.replacing(span, end, MESSAGE, Rewritten { text, has_operator: !is_negated }, start == 0);
        // An operator on either side may belong to an operand.
        (from < end).then(|| problem.safe_if(is_single && self.text[end..].trim_matches([' ', ')', ']']).is_empty()))
    }

    /// Rewrites `contains(x, y)` and `toJSON(x)`.
    fn call(&self, tokens: &[Token], word: &str) -> Option<Problem> {
        let open = self.at + word.len();
        if !matches!(word, "contains" | "toJSON" | "toJson") || !self.text[open..].starts_with('(') {
            return None;
        }
        let close = Some(self.find_outside_brackets(open + 1, b")")).filter(|&close| close < self.text.len())?;
        let comma = self.find_outside_brackets(open + 1, b",)");
        let (message, text) = match (word, comma < close) {
            ("contains", true) => (
                "`contains` goes between two values",
                format!("{} contains {}", self.written(open + 1..comma)?, self.written(comma + 1..close)?),
            ),
            ("contains", false) | (_, true) => return None,
            _ => ("a value is inserted as JSON without a function", self.written(open + 1..close)?.into()),
        };
        let rewritten = Rewritten { has_operator: text.contains(' '), text };
        Some(self.replacing(self.inline.span(self.at..open), close + 1, message, rewritten, tokens.is_empty()))
    }
}

/// Returns the index of the first token of the operand that ends the tokens, and the operand's span. Returns `None` if
/// it follows another operand, as a word of a sentence does.
fn last_operand(tokens: &[Token]) -> Option<(usize, Span)> {
    let kind_before = |index: usize| Some(&tokens.get(index.checked_sub(1)?)?.kind);
    let (mut start, mut depth) = (tokens.len(), 0_usize);
    loop {
        start = start.checked_sub(1)?;
        match tokens[start].kind {
            TokenKind::Punctuation(')' | ']') => depth += 1,
            TokenKind::Punctuation('(' | '[') => depth = depth.checked_sub(1)?,
            _ => {}
        }
        let continues = matches!(tokens[start].kind, TokenKind::Punctuation('[' | '.'))
            || matches!(kind_before(start), Some(TokenKind::Punctuation('.') | TokenKind::Function(_)));
        if depth == 0 && !continues {
            let span = tokens[start].span.to(tokens.last()?.span);
            return (!kind_before(start).is_some_and(TokenKind::ends_operand)).then_some((start, span));
        }
    }
}
