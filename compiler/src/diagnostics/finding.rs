//! Defines a finding: an error or a warning about a plan, as data.

use planc_grammar::{Problem, ProblemKind, Span};

use crate::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    /// What is wrong, in the words of the plan's author.
    pub message: String,
    pub span: Span,
    /// The text that is shown under `span`.
    pub label: Option<String>,
    /// The other spans that are involved, each with its label.
    pub related: Vec<(Span, String)>,
    /// Further facts, such as a route.
    pub notes: Vec<String>,
    /// What to write instead.
    pub help: Option<String>,
    /// The edit that repairs the mistake, if exactly one edit is likely to be right.
    pub fix: Option<Fix>,
    /// A run that shows the problem, as an element of `cases` in a test file.
    pub case: Option<serde_json::Value>,
    /// How many more findings of this code and severity were counted but not kept, because there were too many.
    pub more: usize,
}

/// An edit that replaces a span with a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub span: Span,
    pub text: String,
    /// Whether the edit cannot change what the author meant. `--fix` applies only those, and the rest are suggestions.
    pub is_safe: bool,
}

impl Finding {
    pub fn new(severity: Severity, code: Code, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity,
            code,
            message: message.into(),
            span,
            label: None,
            related: Vec::new(),
            notes: Vec::new(),
            help: None,
            fix: None,
            case: None,
            more: 0,
        }
    }

    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, span, message)
    }

    pub fn warning(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, span, message)
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Labels the first few of these spans, and counts the rest in a note.
    pub fn also_at(self, spans: &[Span], label: &str) -> Self {
        let finding = spans.iter().take(3).fold(self, |finding, &place| finding.related(place, label));
        match spans.len().saturating_sub(3) {
            0 => finding,
            more => finding
                .note(format!("this also occurs in {}", crate::display::phrase::counted(more as u64, "more place"))),
        }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers an edit that `--fix` applies.
    pub fn fix(self, span: Span, text: impl Into<String>) -> Self {
        self.edit(span, text, true)
    }

    /// Offers an edit that the author has to confirm.
    pub fn suggestion(self, span: Span, text: impl Into<String>) -> Self {
        self.edit(span, text, false)
    }

    pub(crate) fn edit(self, span: Span, text: impl Into<String>, is_safe: bool) -> Self {
        Self { fix: Some(Fix { span, text: text.into(), is_safe }), ..self }
    }

    /// Suggests a word to replace the marked text. `--fix` applies it only if the text is a mere typo of that word.
    pub fn suggest(self, near: Option<crate::NearestMatch<'_>>) -> Self {
        let Some(near) = near else { return self };
        let (span, finding) = (self.span, self.help(format!("did you mean `{}`?", near.word)));
        if near.is_unique { finding.edit(span, near.word, near.is_typo) } else { finding }
    }

    /// Returns the edit that `--fix` applies.
    pub fn safe_fix(&self) -> Option<&Fix> {
        self.fix.as_ref().filter(|fix| fix.is_safe)
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

impl From<Problem> for Finding {
    fn from(problem: Problem) -> Self {
        let code = match problem.kind {
            ProblemKind::Syntax | ProblemKind::Malformed | ProblemKind::Suspicious => Code::Syntax,
            ProblemKind::TooLarge => Code::TooLarge,
            ProblemKind::DuplicateKey => Code::DuplicateKey,
            ProblemKind::UnknownAlias => Code::UnknownAlias,
            ProblemKind::YamlTag => Code::YamlTag,
            ProblemKind::Template => Code::InvalidTemplate,
            ProblemKind::Expression => Code::InvalidExpression,
        };
        Self {
            severity: if problem.kind == ProblemKind::Suspicious { Severity::Warning } else { Severity::Error },
            related: problem.related.into_iter().map(|place| (place.span, place.value)).collect(),
            help: problem.help,
            fix: problem.fix.map(|fix| Fix { span: fix.span, text: fix.value, is_safe: problem.is_fix_safe }),
            ..Self::error(code, problem.span, problem.message)
        }
    }
}
