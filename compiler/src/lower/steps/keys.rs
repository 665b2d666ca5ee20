//! The keys of the `steps` dialect.

use crate::keys::agent::{AGENT, EFFORT, ISOLATION, MAX_TURNS};
use crate::keys::{Key, Keys, Shape, Type};
use crate::lower::call::{ACCEPT, MODEL, SAVE, SCHEMA, SKILLS, TODO, UNTIL_QUIET, VOTES};
use crate::lower::command::{EXPECT, LINE};
use crate::lower::lowerer::{CONCURRENCY, DESCRIPTION, MAX_AGENTS};
use crate::lower::question::{FIELDS, LABEL, TIMEOUT_SECS};
use crate::lower::schemas::TYPES;

pub static PLAN: Keys = Keys::new(
    "a plan",
    &[
        Key::new("name", Type::Name, "The name of the plan in runs and reports.").required(),
        DESCRIPTION,
        Key::new("steps", Type::List(&Type::Table(&STEP)), "The steps. They run in order unless the plan has `edges`.")
            .required(),
        Key::new(
            "args",
            Type::Map(&Type::Either(&[Type::Word(&TYPES), Type::Table(&ARGUMENT)])),
            "The arguments, which steps read as `{{args.NAME}}`. Each is a type name or a table.",
        ),
        Key::new(
            "output",
            Type::Either(&[Type::Expression, Type::Map(&Type::Any)]),
            "The result of the run. A table has an expression for each field. Default: the value of the last step \
             that ran.",
        ),
        Key::new(
            "finally",
            Type::List(&Type::Table(&STEP)),
            "Steps that run whenever the plan ends or is stopped. They can read `run`, and cannot include `ask`, \
             `pick` or `stop`.",
        )
        .added(),
        Key::new(
            "ensures",
            Type::Expression,
            "What must be true whenever the plan ends as `done`. `compile` proves it. It can read `output`.",
        )
        .added(),
        Key::new(
            "untrusted",
            Type::List(&Type::Selector),
            "The values that hold text from people whom you do not trust, such as `input`, `args.title` or a step.",
        )
        .added(),
        Key::new(
            "agents",
            Type::Map(&Type::Table(&AGENT)),
            "Defines new agents and changes the settings of existing ones. It can remove tools from an \
             existing agent, but not add any.",
        ),
        Key::new("schemas", Type::Map(&Type::Schema), "JSON Schemas that steps can refer to by name."),
        Key::new("entry", Type::Name, "The step at which a graph starts."),
        Key::new(
            "edges",
            Type::List(&Type::Table(&EDGE)),
            "The edges of a graph. After a step, the run follows the first of its edges whose condition is true.",
        ),
        Key::new(
            "max_transitions",
            Type::POSITIVE,
            "The maximum number of top-level steps that a graph may run, counting every visit.",
        ),
        Key::new(
            "max_cost",
            Type::Number,
            "The budget in dollars. When it is spent, the run stops and can be resumed.",
        ),
        Key::new("timeout", Type::TIME, "The time after which the run stops. It can be resumed. Default: no limit.")
            .added(),
        CONCURRENCY,
        MAX_AGENTS,
        Key::new(
            "subagents",
            Type::Flag,
            "If `false`, agents may not start subagents, provided that the back end can prevent it.",
        ),
    ],
);

static ARGUMENT: Keys = Keys::new(
    "an argument",
    &[
        Key::new(
            "type",
            Type::Word(&TYPES),
            "The argument's JSON type. Default: `boolean` if `default` is `true` or `false`, and otherwise any.",
        ),
        Key::new("schema", Type::Schema, "A JSON Schema that the argument must match.").instead_of("type"),
        Key::new("default", Type::Any, "The value to use if none is given. An argument without a default is required."),
        Key::new("description", Type::Text, "The purpose of the argument."),
    ],
);

static EDGE: Keys = Keys::new(
    "an edge",
    &[
        Key::new("from", Type::Name, "The top-level step that has just run.").required(),
        Key::new("to", Type::Name, "The top-level step to run next, or `$end`.").required(),
        Key::new("when", CONDITION, "The condition for following this edge. The last edge of each step has none.")
            .foreign_names(&["if", "condition"]),
    ],
);

const CONDITION: Type = Type::Either(&[Type::Expression, Type::Table(&TEXT_TEST)]);

static TEXT_TEST: Keys = Keys::new(
    "a text test",
    &[
        Key::new(
            "output",
            Type::Name,
            "The step whose text is tested. Default: `from` on an edge, and the most recent step elsewhere.",
        ),
        Key::new("contains", Type::Text, "True if the step's text contains this text. Letter case matters."),
        Key::new("matches", Type::Regex, "True if this regular expression matches anywhere in the step's text."),
    ],
);

const WORKDIR: Key =
    Key::new("workdir", Type::Name, "The working directory, relative to the one in which the run started.");
const TIMEOUT: Key = Key::new(
    "timeout",
    Type::TIME,
    "The time limit for one attempt. An attempt that exceeds it fails. Default: 0, which means no limit.",
)
.foreign_names(&["timeout_secs"]);
const IDLE_TIMEOUT: Key = Key::new(
    "idle_timeout",
    Type::TIME,
    "An attempt that shows no activity for this long fails. Default: 0, which means no limit.",
)
.added();
const BACKOFF: Key = Key::new(
    "backoff",
    Type::TIME,
    "The wait before the first retry. It doubles with each further retry, up to 16 times this. Default: 0.",
)
.added();
const MAX_PARALLEL: Key = Key::new(
    "max_parallel",
    Type::POSITIVE,
    "The maximum number that run at once. It can only lower the run's concurrency.",
)
.foreign_names(&["at_once", "concurrency"]);
const MIN_SUCCESS: Key =
    Key::new("min_success", Type::POSITIVE, "The number that must run and succeed. Default: all that run.");
const ON_EXHAUSTED: Type = Type::Word(&["fail", "continue"]);
const RUN_FOREIGN_NAMES: &[&str] = &["steps", "tasks", "subtasks", "stages", "agents"];

static STEP: Keys = Keys {
    noun: "a step",
    common: &[
        Key::new("name", Type::Name, "The name by which other steps read its value.")
            .required()
            .optional_in(&["break", "stop", "wait"])
            .foreign_names(&["id", "title"]),
        Key::new(
            "if",
            CONDITION,
            "The step runs only if this is true. A skipped step keeps its previous value, or is null.",
        )
        .foreign_names(&["condition", "when"]),
        Key::new(
            "assert",
            Type::Expression,
            "What must be true whenever the step is about to run, after its `if`. `compile` proves it.",
        )
        .added(),
        Key::new("optional", Type::Flag, "If `true`, a failure of the step gives null and the run continues."),
    ],
    shapes: &[
        Shape { name: "call", noun: "an agent call", keys: CALL },
        Shape { name: "command", noun: "a command", keys: COMMAND },
        Shape {
            name: "parallel",
            noun: "a parallel block",
            keys: &[
                Key::new("parallel", Type::Flag, "Runs the block's steps in parallel.").discriminant(),
                Key::new(
                    "run",
                    Type::List(&Type::Table(&STEP)),
                    "The steps. There must be at least two or, with `match`, exactly one.",
                )
                .required()
                .foreign_names(RUN_FOREIGN_NAMES),
                Key::new(
                    "match",
                    Type::Regex,
                    "Runs the one step once for each match. Inside the block, the block's name refers to the \
                     first capture group.",
                )
                .needs(&["source"]),
                Key::new("source", Type::Name, "The step whose text `match` searches.").needs(&["match"]),
                Key::new(
                    "join",
                    Type::Word(&["text", "list"]),
                    "Whether the block's value is one text, with each part under its label, or a list. Default: \
                     `text`.",
                ),
                MIN_SUCCESS,
                MAX_PARALLEL,
            ],
        },
        Shape {
            name: "loop",
            noun: "a loop",
            keys: &[
                Key::new("loop", Type::Flag, "Repeats the block's steps.").discriminant(),
                Key::new(
                    "run",
                    Type::List(&Type::Table(&STEP)),
                    "The steps of one iteration. They can read `iteration`, which counts from 1.",
                )
                .required()
                .foreign_names(RUN_FOREIGN_NAMES),
                Key::new(
                    "exit_when",
                    CONDITION,
                    "Ends the loop when it is true. It is tested after each iteration, and is required unless \
                     the loop has a `break`.",
                )
                .foreign_names(&["until"]),
                Key::new("max_iterations", Type::COUNT, "The maximum number of iterations. Default: 10.")
                    .foreign_names(&["max"]),
                Key::new(
                    "on_exhausted",
                    ON_EXHAUSTED,
                    "Whether the loop fails or the run continues when the iterations are used up. Default: `fail`, \
                     or `continue` in a plain Octomind plan.",
                ),
            ],
        },
        Shape {
            name: "conditional",
            noun: "a conditional",
            keys: &[
                Key::new("conditional", Type::Flag, "Runs the steps that the condition selects.").discriminant(),
                Key::new("condition", CONDITION, "The condition to test.").required(),
                Key::new(
                    "on_match",
                    Type::List(&Type::Name),
                    "The names of the steps in `run` that run if the condition is true.",
                ),
                Key::new(
                    "on_no_match",
                    Type::List(&Type::Name),
                    "The names of the steps in `run` that run if the condition is false.",
                ),
                Key::new(
                    "run",
                    Type::List(&Type::Table(&STEP)),
                    "The steps to select from. The selected ones run in this order.",
                )
                .required()
                .foreign_names(RUN_FOREIGN_NAMES),
            ],
        },
        Shape {
            name: "each",
            noun: "an `each`",
            keys: &[
                Key::new(
                    "each",
                    Type::Either(&[Type::Expression, Type::COUNT, Type::List(&Type::Any)]),
                    "A list, or a number N for the items 1 to N. The items go through `run` in parallel.",
                )
                .discriminant(),
                Key::new(
                    "run",
                    Type::List(&Type::Table(&STEP)),
                    "The steps for one item, which they read as `item`. `item_index` is its position, from 0, \
                     and `prev` is the value of the previous step.",
                )
                .required()
                .foreign_names(RUN_FOREIGN_NAMES),
                Key::new(
                    "isolation",
                    ISOLATION.kind,
                    "With `worktree`, all steps of an item share one git worktree, and `diff` is its changes so far.",
                )
                .foreign_names(&["isolate"]),
                Key::new("setup", LINE, "A command to run first in each worktree, such as `npm ci`.")
                    .needs(&["isolation"]),
                Key::new(
                    "merge",
                    Type::Either(&[Type::Expression, Type::Flag]),
                    "Whether to apply an item's diff. With `\"pick\"`, a later `pick` step decides. Default: `true`.",
                )
                .needs(&["isolation"]),
                MIN_SUCCESS,
                MAX_PARALLEL,
                Key::new("as", Type::Name, "A second name for `item`, which an inner `each` does not hide.").added(),
                Key::new(
                    "label",
                    Type::Template,
                    "The name of an item in progress output, reports and patch files. Default: the item, or the \
                     field that names it.",
                )
                .added(),
                Key::new("id", Type::Expression, "The item's id, which is a text or a number, such as `item.id`.")
                    .added(),
                Key::new(
                    "after",
                    Type::Expression,
                    "The list of the ids that the item waits for. It starts when those items have succeeded and \
                     merged, and reads their values as `deps`.",
                )
                .added()
                .needs(&["id"])
                .foreign_names(&["depends_on", "needs"]),
                Key::new(
                    "retries",
                    Type::COUNT,
                    "How often an item starts again after it failed or was not merged, each time in a fresh \
                     worktree if it has one. Default: 0.",
                )
                .added(),
                Key::new("fail_fast", Type::Flag, "If `true`, no further item starts once the block cannot succeed.")
                    .added(),
            ],
        },
        Shape {
            name: "until_quiet",
            noun: "an `until_quiet`",
            keys: &[
                Key::new(
                    "until_quiet",
                    Type::Table(&UNTIL_QUIET),
                    "Repeats rounds until they find nothing new. The block's value is everything found so far.",
                )
                .discriminant(),
                Key::new("run", Type::List(&Type::Table(&STEP)), "The steps of one round, which run in parallel.")
                    .required()
                    .foreign_names(RUN_FOREIGN_NAMES),
                Key::new(
                    "on_exhausted",
                    ON_EXHAUSTED,
                    "Whether the block fails or the run continues when the rounds are used up. Default: `continue`.",
                ),
            ],
        },
        Shape {
            name: "sequence",
            noun: "a sequence",
            keys: &[Key::new(
                "run",
                Type::List(&Type::Table(&STEP)),
                "Steps that run in order, as one branch of a parallel block or under one `if`. The value is that of \
                 the last step.",
            )
            .required()
            .foreign_names(RUN_FOREIGN_NAMES)],
        },
        Shape {
            name: "ask",
            noun: "a question",
            keys: &[Key::new(
                "ask",
                Type::Either(&[Type::Template, Type::Table(&ASK)]),
                "Asks a person. Plain text is a question with the actions Approve and Stop.",
            )
            .discriminant()],
        },
        Shape {
            name: "pick",
            noun: "a pick",
            keys: &[Key::new("pick", Type::Table(&PICK), "Lets a person choose the one item whose diff is applied.")
                .discriminant()],
        },
        Shape {
            name: "use",
            noun: "a `use`",
            keys: &[
                Key::new("use", Type::Name, "Runs another plan, given by name or by a path relative to this file.")
                    .discriminant(),
                Key::new("input", Type::Template, "The input of that plan. Default: the input of this plan."),
                Key::new(
                    "args",
                    Type::Map(&Type::Any),
                    "The arguments of that plan. Strings are templates, and a lone placeholder passes its value \
                     unchanged.",
                ),
            ],
        },
        Shape {
            name: "value",
            noun: "a `value`",
            keys: &[Key::new("value", Type::Any, "An expression, or a table or list of them.").discriminant()],
        },
        Shape {
            name: "write",
            noun: "a `write`",
            keys: &[
                Key::new(
                    "write",
                    Type::Template,
                    "Writes the file at this path, which must be in the project or in `RUN_DIR`. The step's `.file` \
                     is the path.",
                )
                .added()
                .discriminant()
                .needs(&["text"]),
                Key::new("text", Type::Template, "The contents of the file.")
                    .added()
                    .foreign_names(&["content", "contents"]),
            ],
        },
        Shape {
            name: "wait",
            noun: "a `wait`",
            keys: &[Key::new("wait", Type::TIME, "Pauses for this long, while other steps can run.")
                .added()
                .discriminant()
                .foreign_names(&["sleep"])],
        },
        Shape {
            name: "break",
            noun: "a `break`",
            keys: &[Key::new(
                "break",
                Type::Either(&[Type::Expression, Type::Table(&TEXT_TEST), Type::Flag]),
                "Leaves the innermost loop if this is true.",
            )
            .discriminant()],
        },
        Shape {
            name: "stop",
            noun: "a `stop`",
            keys: &[
                Key::new("stop", Type::Template, "Ends the run with this message.").discriminant(),
                Key::new(
                    "status",
                    Type::Word(&["blocked", "failed", "done"]),
                    "The status with which the run ends. Default: `blocked`.",
                ),
            ],
        },
    ],
};

const CALL: &[Key] = &[
    Key::new("prompt", Type::Template, "The prompt for the agent.").discriminant(),
    Key::new("prompt_file", Type::Name, "The path of a file that contains the prompt, relative to this file.")
        .instead_of("prompt")
        .discriminant(),
    Key::new(
        "role",
        Type::Name,
        "The agent to call. An `agent` must be defined, and a `role` that is not gets every tool. Default: `general`.",
    )
    .aliases(&["agent"]),
    Key::new("label", Type::Template, "The name of the call in progress output and reports. Default: the step's name."),
    MODEL,
    SCHEMA,
    Key::new(
        "session",
        SESSION_KIND,
        "With `continue`, later visits reuse the agent session and send the most recent step's output \
         instead of the prompt.",
    ),
    Key::new("retries", Type::COUNT, "The number of retries after a failure. Default: 0."),
    BACKOFF,
    TIMEOUT,
    IDLE_TIMEOUT,
    Key::new(
        "count",
        Type::Count(2, u32::MAX as u64),
        "The number of copies to run. It is only allowed in a parallel block.",
    )
    .foreign_names(&["n"]),
    VOTES,
    ACCEPT,
    EFFORT,
    MAX_TURNS,
    ISOLATION,
    WORKDIR,
    SKILLS,
    Key::new("capabilities", Type::List(&Type::Name), "Capabilities for the `octomind` back end to load."),
    TODO,
    SAVE,
    Key::new(
        "cache",
        Type::List(&Type::Template),
        "Globs of the files that a read-only call depends on. Later runs reuse its reply while they and its request \
         are unchanged.",
    )
    .added(),
];

const COMMAND: &[Key] = &[
    Key::new(
        "command",
        LINE,
        "A shell command line, which is never a template, or a list of a program and its arguments, \
         which are templates.",
    )
    .discriminant(),
    Key::new("tests", Type::Flag, "Runs the configured `test_command`.").instead_of("command").discriminant(),
    Key::new("stdin", Type::Template, "The command's standard input."),
    Key::new("env", Type::Map(&Type::Template), "Environment variables to add."),
    EXPECT,
    Key::new(
        "schema",
        Type::Schema,
        "A JSON Schema for the command's standard output, which steps then read as `json`.",
    ),
    Key::new("retries", Type::COUNT, "The number of retries if the command does not pass. Default: 0.").added(),
    BACKOFF,
    TIMEOUT,
    IDLE_TIMEOUT,
    WORKDIR,
    Key::new(
        "required",
        Type::Flag,
        "Whether the step fails if the command does not pass. Default: `true`, unless the plan looks at the outcome.",
    ),
    Key::new(
        "writes",
        Type::Flag,
        "If `false`, the command changes nothing, so earlier checks stay fresh and a resume need not ask about it.",
    )
    .added(),
    Key::new("once", Type::Flag, "If `true`, `resume` asks before it runs the command a second time."),
];

const SESSION_KIND: Type = Type::Either(&[Type::Word(&["fresh", "continue"]), Type::Table(&SESSION)]);

static SESSION: Keys = Keys::new(
    "`session`",
    &[Key::new("of", Type::Name, "The step whose agent session receives the prompt.").required()],
);

static ASK: Keys = Keys::new(
    "`ask`",
    &[
        Key::new("prompt", Type::Template, "The question.").required(),
        Key::new(
            "actions",
            Type::List(&Type::Either(&[Type::Name, Type::Table(&ACTION)])),
            "The answers to choose from. Default: Approve, which continues, and Stop, which ends the run.",
        ),
        FIELDS,
        TIMEOUT_SECS,
    ],
);

static ACTION: Keys = Keys::new(
    "an action",
    &[
        LABEL,
        Key::new(
            "stop",
            Type::Flag,
            "If `true`, choosing this action ends the run as `blocked`, and so does a timeout.",
        ),
    ],
);

static PICK: Keys = Keys::new(
    "`pick`",
    &[
        Key::new("from", Type::Name, "The name of an `each` block with `merge = \"pick\"`.").required(),
        Key::new("ranking", Type::Selector, "A value with the schema `ranking`, which orders the choices."),
    ],
);
