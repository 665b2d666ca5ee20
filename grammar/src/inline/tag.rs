//! Parses one tag, such as `{% if x %}`.

use std::ops::Range;

use super::markup::Braced;
use super::scan::{identifier, is_identifier};
use crate::TagKind;
use crate::typo::{Vocabulary, is_typo};

/// The kinds of block. `Case` is Liquid's. It is tracked only so that its `else` is not taken for that of an `if`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    If,
    For,
    Case,
}

/// What a tag does to the blocks around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Opens(Block),
    Continues,
    Ends(Block),
    /// An end tag that does not say what it ends, such as `{% end %}`.
    EndsInnermost,
    None,
}

impl Block {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::If => "if",
            Self::For => "for",
            Self::Case => "case",
        }
    }
}

impl Braced<'_> {
    pub fn is_keyword(&self, keyword: &str) -> bool {
        self.inline.text[self.content.clone()] == *keyword
    }

    /// Returns `None` if the tag is text in every plan.
    pub fn tag(&mut self) -> Option<(TagKind, Role)> {
        let Range { start, end } = self.content;
        let text = self.inline.text;
        let first = start..start + identifier(&text[start..end]);
        let second = self.inline.trimmed(first.end..end).start;
        let second = second..second + identifier(&text[second..end]);
        let keyword = match (&*text[first.clone()].to_ascii_lowercase(), &*text[second.clone()].to_ascii_lowercase()) {
            ("else", "if") | ("end", "if" | "for") => start..second.end,
            _ => first,
        };
        let rest = keyword.end..end;
        let word = text[keyword.clone()].split_whitespace().collect::<String>().to_ascii_lowercase();
        let meant =
            ["endif", "endfor"].into_iter().find(|end| rest.is_empty() && is_typo(&word, end, Vocabulary::Keywords));
        Some(match meant.unwrap_or(&word) {
            "if" => {
                self.require_spelling(keyword, "if");
                (TagKind::If(self.expression(rest)), Role::Opens(Block::If))
            }
            "unless" => (self.unless(rest), Role::Opens(Block::If)),
            "elif" | "elsif" | "elseif" => {
                self.require_spelling(keyword, "elif");
                (TagKind::Elif(self.expression(rest)), Role::Continues)
            }
            "else" => {
                self.require_spelling(start..end, "else");
                (TagKind::Else, Role::Continues)
            }
            "endif" | "endunless" | "fi" => {
                self.require_spelling(start..end, "endif");
                (TagKind::End, Role::Ends(Block::If))
            }
            "for" => {
                self.require_spelling(keyword, "for");
                (self.for_loop(rest)?, Role::Opens(Block::For))
            }
            "endfor" => {
                self.require_spelling(start..end, "endfor");
                (TagKind::End, Role::Ends(Block::For))
            }
            "end" if rest.is_empty() => (TagKind::End, Role::EndsInnermost),
            "case" => (self.unsupported(keyword, rest, "write `if` and `elif`"), Role::Opens(Block::Case)),
            "endcase" => (TagKind::End, Role::Ends(Block::Case)),
            "set" | "assign" => {
                let value = rest.start + text[rest].find('=')? + 1..end;
                (self.unsupported(keyword, value, "to name a value, use a `value` step"), Role::None)
            }
            "raw" if self.is_keyword("raw") => (TagKind::UnclosedRaw, Role::None),
            _ => return None,
        })
    }

    pub fn require_spelling(&mut self, written: Range<usize>, right: &str) {
        let text = &self.inline.text[written.clone()];
        if text != right {
            // Anything after the keyword may be a condition that the fix would drop.
            let is_safe =
                text.split_whitespace().nth(1).is_none_or(|word| matches!(&*word.to_ascii_lowercase(), "if" | "for"));
            let problem = self.problem(written, format!("this tag is spelled `{right}`"));
            let span = problem.span;
            self.problems.push(problem.fix(span, right).safe_if(is_safe));
        }
    }

    fn unless(&mut self, test: Range<usize>) -> TagKind {
        let expr = self.expression(test);
        let problem = self.problem(self.content.clone(), "there is no tag `unless`").help("write `if !x`");
        let (span, fix) = (problem.span, self.inline.written(expr.span).map(|test| format!("if !({test})")));
        self.problems = vec![if let Some(fix) = fix { problem.fix(span, fix) } else { problem }];
        TagKind::If(expr)
    }

    fn unsupported(&mut self, keyword: Range<usize>, read: Range<usize>, help: &str) -> TagKind {
        self.expression(read);
        let message = format!("there is no tag `{}`", &self.inline.text[keyword.clone()]);
        self.problems = vec![self.problem(keyword, message).help(help)];
        TagKind::Unsupported
    }

    fn for_loop(&mut self, rest: Range<usize>) -> Option<TagKind> {
        let text = &self.inline.text[rest.clone()];
        let (at, word) = text.match_indices(char::is_whitespace).find_map(|(at, space)| {
            let after = &text[at + space.len()..];
            let word = &after[..identifier(after)];
            (matches!(&*word.to_ascii_lowercase(), "in" | "of") && at > 0)
                .then_some((rest.start + at + space.len(), word))
        })?;
        let variable = self.inline.trimmed(rest.start..at);
        let list = self.expression(at + word.len()..rest.end);
        let name = &self.inline.text[variable.clone()];
        if !is_identifier(name) {
            let problem = self.problem(variable.clone(), "a loop needs one name for its element");
            self.problems.push(problem.help("write `for x in list`; `loop.index` is the element's position"));
        } else if matches!(name, "loop" | "true" | "false" | "null") {
            self.problems.push(self.problem(variable.clone(), format!("`{name}` cannot name the element of a loop")));
        }
        if word != "in" {
            let problem = self.problem(at..at + word.len(), "a loop is written `for x in list`");
            let span = problem.span;
            self.problems.push(problem.fix(span, "in"));
        }
        Some(TagKind::For { variable: self.inline.name(variable), list })
    }
}
