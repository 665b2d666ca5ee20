//! Explains each finding, for `planc explain` and the manual. The text for a check is beside that check, and the texts
//! for the findings of parsing and lowering are in this folder. Tests compile both examples in each text.

use crate::Code;

const ERROR: &str = "error";
const WARNING: &str = "warning";

/// The documentation of one code.
#[derive(Clone, Copy, Debug)]
pub struct Explanation {
    pub code: Code,
    /// Either "error" or "warning", or a phrase that says when each applies.
    pub severity: &'static str,
    /// Markdown: a summary, the details, a plan that gives the finding and one that does not.
    pub text: &'static str,
}

impl Code {
    pub fn explanation(self) -> Explanation {
        use Code::*;
        let (severity, text) = match self {
            Syntax => (ERROR, include_str!("syntax.md")),
            NotAPlan => (ERROR, include_str!("not_a_plan.md")),
            TooLarge => (ERROR, include_str!("too_large.md")),
            UnknownKey => (ERROR, include_str!("unknown_key.md")),
            MissingKey => (ERROR, include_str!("missing_key.md")),
            DuplicateKey => (ERROR, include_str!("duplicate_key.md")),
            ConflictingKeys => (ERROR, include_str!("conflicting_keys.md")),
            WrongType => (ERROR, include_str!("wrong_type.md")),
            InvalidValue => (ERROR, include_str!("invalid_value.md")),
            AliasConflict => (ERROR, include_str!("alias_conflict.md")),
            UnknownAlias => (ERROR, include_str!("unknown_alias.md")),
            YamlTag => (ERROR, include_str!("yaml_tag.md")),
            DuplicateName => (ERROR, include_str!("../../checks/duplicate_name.md")),
            ReservedName => (ERROR, include_str!("reserved_name.md")),
            UnknownName => ("error, or a warning in a filter", include_str!("../../checks/unknown_name.md")),
            UnknownAgent => (ERROR, include_str!("unknown_agent.md")),
            UnknownStep => (ERROR, include_str!("../../checks/unknown_step.md")),
            UnknownSkill => (WARNING, include_str!("../../checks/unknown_skill.md")),
            LiteralPlaceholder => (WARNING, include_str!("../../checks/literal_placeholder.md")),
            ForwardReference => (ERROR, include_str!("../../checks/forward_reference.md")),
            UnavailableOnRoute => (ERROR, include_str!("../../checks/unavailable_on_route.md")),
            EmptyOnFirstPass => (WARNING, include_str!("../../checks/empty_on_first_pass.md")),
            InvalidTemplate => (ERROR, include_str!("../../checks/invalid_template.md")),
            InvalidExpression => (ERROR, include_str!("invalid_expression.md")),
            InvalidRegex => (ERROR, include_str!("invalid_regex.md")),
            InvalidSchema => (ERROR, include_str!("invalid_schema.md")),
            OpenSchema => (WARNING, include_str!("../../checks/open_schema.md")),
            UnknownField => (ERROR, include_str!("../../checks/unknown_field.md")),
            UnguaranteedField => (WARNING, include_str!("../../checks/unguaranteed_field.md")),
            TypeMismatch => (ERROR, include_str!("../../checks/type_mismatch.md")),
            UnreachableStep => {
                ("error, or a warning in a block or after a `stop`", include_str!("../../checks/unreachable_step.md"))
            }
            MissingDefaultEdge => (ERROR, include_str!("../../checks/missing_default_edge.md")),
            DeadEdge => {
                ("error after an edge without `when`, otherwise a warning", include_str!("../../checks/dead_edge.md"))
            }
            NoWayOut => (ERROR, include_str!("../../checks/no_way_out.md")),
            BoundTooLow => (ERROR, include_str!("../../checks/bound_too_low.md")),
            RecursiveUse => (ERROR, include_str!("recursive_use.md")),
            ConstantCondition => (WARNING, include_str!("../../checks/constant_condition.md")),
            ListAsArgument => (WARNING, include_str!("../../checks/list_as_argument.md")),
            StaleCheck => (WARNING, include_str!("../../checks/stale_check.md")),
            FailsOpen => (WARNING, include_str!("../../checks/fails_open.md")),
            MaskedFailure => (WARNING, include_str!("../../checks/masked_failure.md")),
            UntrimmedOutput => (WARNING, include_str!("../../checks/untrimmed_output.md")),
            LooseSentinel => (WARNING, include_str!("../../checks/loose_sentinel.md")),
            UnpromptedSentinel => (WARNING, include_str!("../../checks/unprompted_sentinel.md")),
            ObserverCanWrite => (WARNING, include_str!("../../checks/observer_can_write.md")),
            EvenVotes => (WARNING, include_str!("../../checks/even_votes.md")),
            UnusedOutput => (WARNING, include_str!("../../checks/unused_output.md")),
            UnreadAnswer => (ERROR, include_str!("../../checks/unread_answer.md")),
            MissingOnExhausted => (WARNING, include_str!("../../checks/missing_on_exhausted.md")),
            SharedTree => ("error in `tasks`, otherwise a warning", include_str!("../../checks/shared_tree.md")),
            NeverPicked => (WARNING, include_str!("../../checks/never_picked.md")),
            ReadOnlyTodo => (ERROR, include_str!("../../checks/read_only_todo.md")),
            MisplacedCache => (ERROR, include_str!("../../checks/misplaced_cache.md")),
            MisplacedSave => (ERROR, include_str!("../../checks/misplaced_save.md")),
            MisplacedBreak => (ERROR, include_str!("misplaced_break.md")),
            NoEffect => ("error for most limits of a used plan, otherwise a warning", include_str!("no_effect.md")),
            UnhandledTimeout => (WARNING, include_str!("unhandled_timeout.md")),
            AssertionFails => (ERROR, include_str!("../../proofs/assertion_fails.md")),
            AssertionUnproved => (ERROR, include_str!("../../proofs/assertion_unproved.md")),
            Secret => (ERROR, include_str!("../../checks/secret.md")),
            ShellInjection => (ERROR, include_str!("../../checks/shell_injection.md")),
            UntrustedFlow => (WARNING, include_str!("../../checks/untrusted_flow.md")),
            UnknownCode => (WARNING, include_str!("unknown_code.md")),
        };
        Explanation { code: self, severity, text }
    }
}

impl Explanation {
    /// Returns the first paragraph on one line.
    pub fn summary(&self) -> String {
        self.text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Returns sentences that give the severity and say whether the finding can be allowed.
    pub fn severity_note(&self) -> String {
        match self.code.can_be_allowed() {
            true => format!("Severity: {}. Allow it with `# planc: allow {}`.", self.severity, self.code.name()),
            false => format!("Severity: {}. It cannot be allowed, because the plan cannot run with it.", self.severity),
        }
    }
}

/// Returns the page of the manual that lists every finding.
pub fn manual() -> String {
    let all = || Code::ALL.iter().map(|code| code.explanation());
    let mut page = String::from(include_str!("introduction.md"));
    page += "\n| code | severity | when |\n|---|---|---|\n";
    for found in all() {
        page += &format!("| [`{0}`](#{0}) | {1} | {2} |\n", found.code.name(), found.severity, found.summary());
    }
    for found in all() {
        page += &format!("\n## {}\n\n{}\n\n{}", found.code.name(), found.severity_note(), found.text);
    }
    page
}
