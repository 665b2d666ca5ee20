//! Declares the keys of a test file. The reference, the JSON Schema and the reader all use these declarations.

use planc_compiler::keys::{Key, Keys, Type};

const STATUSES: &[&str] = &["done", "failed", "blocked", "waiting", "stopped"];

const ONE_REPLY: Type = Type::Either(&[Type::Text, Type::Table(&REPLY)]);
const ONE_OR_MORE_REPLIES: Type = Type::Either(&[Type::Text, Type::Table(&REPLY), Type::List(&ONE_REPLY)]);
const TEXTS: Type = Type::Either(&[Type::Text, Type::List(&Type::Text)]);

const REPLIES: Key = Key::new(
    "replies",
    Type::Map(&ONE_OR_MORE_REPLIES),
    "A reply, or a list of them, for each step name, `Title/label` or address. `\"*\"` answers everything else.",
);

pub static KEYS: Keys = Keys::new(
    "a test file",
    &[
        Key::new(
            "plan",
            Type::Name,
            "The plan's name, or its path relative to this file. The default is the plan that this file is named \
             after.",
        ),
        Key::new("cases", Type::List(&Type::Table(&CASE)), "The test cases.").required(),
    ],
);

static CASE: Keys = Keys::new(
    "a case",
    &[
        Key::new("name", Type::Name, "A description of the case. It also names the snapshot.").required(),
        Key::new("input", Type::Text, "The plan's input."),
        Key::new(
            "args",
            Type::Either(&[Type::Map(&Type::Any), Type::Text]),
            "The plan's arguments, as a table or as JSON text.",
        ),
        Key::new("max_cost", Type::Number, "The run's budget in dollars. It overrides the plan's budget."),
        Key::new("max_agents", Type::POSITIVE, "How many agents the run may start. It overrides the plan's limit."),
        Key::new(
            "concurrency",
            Type::POSITIVE,
            "How many calls and commands run at once. It overrides the plan's limit.",
        ),
        Key::new("timeout", Type::TIME, "The virtual time after which the run stops. It overrides the plan's timeout."),
        REPLIES,
        Key::new("expect", Type::Table(&EXPECT), "What must be true of the run."),
    ],
);

pub static REPLY: Keys = Keys::new(
    "a reply",
    &[
        Key::new("text", Type::Text, "The agent's reply, the command's stdout, or the diff.")
            .foreign_names(&["stdout"]),
        Key::new("json", Type::Any, "A value to reply with or print as JSON, before any `text`."),
        Key::new("error", Type::Text, "The request fails with this message."),
        Key::new(
            "exit_code",
            Type::Count(0, i32::MAX as u64),
            "The command's exit code. For an agent, any code other than 0 is a failure.",
        ),
        Key::new("output", Type::Text, "The command's combined stdout and stderr, if that differs from `text`.")
            .foreign_names(&["stderr"]),
        Key::new(
            "action",
            Type::Either(&[Type::Name, Type::COUNT]),
            "The answer to a question: the label of an option. For a pick, it is a number or `None`.",
        ),
        Key::new("fields", Type::Map(&Type::Text), "The fields of the answer, or the values of host facts."),
        Key::new("timed_out", Type::Flag, "The request times out."),
        Key::new("unanswered", Type::Flag, "The question stays unanswered, so the run waits."),
        Key::new("cost", Type::Number, "The cost of the request in dollars."),
        Key::new(
            "seconds",
            Type::Number,
            "How long the request takes, in virtual time. It times out if this exceeds the step's timeout.",
        ),
    ],
);

static EXPECT: Keys = Keys::new(
    "an expectation",
    &[
        Key::new("status", Type::Word(STATUSES), "The run's final status."),
        Key::new(
            "route",
            Type::List(&Type::Name),
            "Every call, command and question, in the order in which they start.",
        ),
        Key::new("output", Type::Any, "The result, or the message of a `stop` step."),
        Key::new("error", Type::Text, "Part of the message that says why the run is not done."),
        Key::new("calls", Type::COUNT, "The number of agent calls, including retries and re-asks."),
        Key::new("max_cost", Type::Number, "The most that the run may have cost, in dollars."),
        Key::new(
            "merged",
            Type::Either(&[Type::List(&Type::Name), Type::COUNT]),
            "The steps, items or copies whose diffs are applied, or their number.",
        ),
        Key::new("prompts", Type::Map(&Type::Table(&PROMPTS)), "Checks on the prompts of each step."),
    ],
);

static PROMPTS: Keys = Keys::new(
    "a test of prompts",
    &[
        Key::new("contains", TEXTS, "Each of these texts appears in at least one of the step's prompts."),
        Key::new("lacks", TEXTS, "None of these texts appears in any of the step's prompts."),
    ],
);
