//! Defines the codes of findings. They are stable, because comments and scripts refer to them.

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    Syntax "syntax",
    NotAPlan "not-a-plan",
    TooLarge "too-large",
    UnknownKey "unknown-key",
    MissingKey "missing-key",
    DuplicateKey "duplicate-key",
    ConflictingKeys "conflicting-keys",
    WrongType "wrong-type",
    InvalidValue "invalid-value",
    AliasConflict "alias-conflict",
    UnknownAlias "unknown-alias",
    YamlTag "yaml-tag",
    DuplicateName "duplicate-name",
    ReservedName "reserved-name",
    UnknownName "unknown-name",
    UnknownAgent "unknown-agent",
    UnknownStep "unknown-step",
    UnknownSkill "unknown-skill",
    LiteralPlaceholder "literal-placeholder",
    ForwardReference "forward-reference",
    UnavailableOnRoute "unavailable-on-route",
    EmptyOnFirstPass "empty-on-first-pass",
    InvalidTemplate "invalid-template",
    InvalidExpression "invalid-expression",
    InvalidRegex "invalid-regex",
    InvalidSchema "invalid-schema",
    OpenSchema "open-schema",
    UnknownField "unknown-field",
    UnguaranteedField "unguaranteed-field",
    TypeMismatch "type-mismatch",
    UnreachableStep "unreachable-step",
    MissingDefaultEdge "missing-default-edge",
    DeadEdge "dead-edge",
    NoWayOut "no-way-out",
    BoundTooLow "bound-too-low",
    RecursiveUse "recursive-use",
    ConstantCondition "constant-condition",
    StaleCheck "stale-check",
    FailsOpen "fails-open",
    MaskedFailure "masked-failure",
    UntrimmedOutput "untrimmed-output",
    ListAsArgument "list-as-argument",
    LooseSentinel "loose-sentinel",
    UnpromptedSentinel "unprompted-sentinel",
    ObserverCanWrite "observer-can-write",
    EvenVotes "even-votes",
    UnusedOutput "unused-output",
    UnreadAnswer "unread-answer",
    MissingOnExhausted "missing-on-exhausted",
    SharedTree "shared-tree",
    NeverPicked "never-picked",
    ReadOnlyTodo "read-only-todo",
    MisplacedSave "misplaced-save",
    MisplacedCache "misplaced-cache",
    MisplacedBreak "misplaced-break",
    NoEffect "no-effect",
    UnhandledTimeout "unhandled-timeout",
    AssertionFails "assertion-fails",
    AssertionUnproved "assertion-unproved",
    Secret "secret",
    ShellInjection "shell-injection",
    UntrustedFlow "untrusted-flow",
    UnknownCode "unknown-code",
}

impl Code {
    /// Returns whether the code says that an `assert` or an `ensures` is not proved.
    pub fn is_assertion(self) -> bool {
        matches!(self, Self::AssertionFails | Self::AssertionUnproved)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }
}
