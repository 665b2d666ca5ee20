//! Declares the keys of the configuration files.

use planc_compiler::keys::agent::AGENT;
use planc_compiler::keys::{Key, Keys, Type};

/// The keys of a configuration file.
pub static CONFIGURATION: Keys = Keys::new(
    "the configuration",
    &[
        Key::new(
            "backend",
            Type::Name,
            "The back end for agents that do not specify one. Default: the first agent CLI on `PATH`.",
        ),
        Key::new("model", Type::Name, "The model for agents that do not specify one."),
        Key::new("test_command", Type::Name, "The shell command that `tests = true` and a `tests` gate run."),
        Key::new(
            "concurrency",
            Type::POSITIVE,
            "The maximum number of calls and commands that run at the same time. Default: 8.",
        ),
        Key::new("max_agents", Type::POSITIVE, "The maximum number of agent starts in a run. Default: 1000."),
        Key::new(
            "save_dir",
            Type::Name,
            "The directory that `save` writes to. A project cannot choose one outside itself.",
        ),
        Key::new(
            "agents",
            Type::Map(&Type::Table(&AGENT)),
            "Defines new agents, or overrides the settings of existing ones.",
        ),
        Key::new("taps", Type::Map(&Type::Name), "The model for each role, in Octomind's syntax."),
        Key::new(
            "backends",
            Type::Map(&Type::Table(&BACKEND)),
            "Defines new back ends, or overrides the settings of existing ones.",
        ),
        Key::new(
            "prices",
            Type::Map(&Type::Table(&PRICE)),
            "The price of each model, for back ends that report only tokens.",
        ),
        Key::new("mcp_servers", Type::Map(&Type::Table(&MCP_SERVER)), "Defines the MCP servers that agents can name."),
        Key::new(
            "libraries",
            Type::Map(&Type::Table(&LIBRARY)),
            "Folders of shared plans, agents and skills. `NAME/PLAN` is a plan of the library `NAME`.",
        ),
        Key::new("pipe", Type::List(&Type::Table(&PIPE)), "Commands that filter each prompt, in this order."),
        Key::new("mcp", Type::Table(&MCP), "Settings for `planc mcp`. Allowed only in the user configuration."),
    ],
);

const KINDS: &[&str] = &["claude", "codex", "gemini", "opencode", "octomind", "hotl", "acp", "openai", "command"];

static BACKEND: Keys = Keys::new(
    "a back end",
    &[
        Key::new(
            "kind",
            Type::Word(KINDS),
            "The adapter. Default: the table's name if that is a kind, else `openai` if `url` is set, else `command`.",
        )
        .foreign_names(&["type"]),
        Key::new(
            "command",
            Type::Name,
            "The program and its leading arguments. For the kind `command`, a shell command.",
        ),
        Key::new("args", Type::List(&Type::Text), "Additional arguments. Allowed only in the user configuration."),
        Key::new("env", Type::Map(&Type::Text), "Environment variables to add."),
        Key::new("url", Type::Name, "For `openai`: the server's URL, up to and including `/v1`.")
            .foreign_names(&["base_url"]),
        Key::new("key_env", Type::Name, "The name of the environment variable that holds the API key.")
            .foreign_names(&["key", "api_key", "api_key_env"]),
        Key::new("model", Type::Name, "The model for calls that do not specify one."),
        Key::new("models", Type::Map(&Type::Name), "Maps the model names in plans to their names on this back end."),
        Key::new(
            "accept_unenforced",
            Type::Flag,
            "Runs agents even if the back end cannot enforce their `tools`. Allowed only in the user configuration.",
        ),
    ],
);

static MCP_SERVER: Keys = Keys::new(
    "an MCP server",
    &[
        Key::new("command", Type::Name, "The program of a server that communicates over stdio."),
        Key::new("args", Type::List(&Type::Text), "The program's arguments."),
        Key::new("env", Type::Map(&Type::Text), "Environment variables to add for the program."),
        Key::new("url", Type::Name, "Instead of `command`: the URL of a server that uses streamable HTTP."),
        Key::new(
            "key_env",
            Type::Name,
            "The environment variable with the server's credential. A program inherits it, and a URL gets it as a \
             bearer token.",
        )
        .foreign_names(&["bearer_token_env_var"]),
        Key::new("read_only", Type::Flag, "Whether none of the server's tools can change anything. Default: `false`."),
    ],
);

static LIBRARY: Keys = Keys::new(
    "a library",
    &[Key::new("path", Type::Name, "The library's folder, relative to this file or beginning with `~/`.").required()],
);

static MCP: Keys = Keys::new(
    "the MCP settings",
    &[Key::new(
        "allow",
        Type::List(&Type::Name),
        "The plans that run without approval: names of built-in plans, hashes of other plans, or `*` for all.",
    )],
);

static PRICE: Keys = Keys::new(
    "a price",
    &[
        Key::new("input", Type::Number, "Dollars per million input tokens.").required(),
        Key::new("output", Type::Number, "Dollars per million output tokens.").required(),
        Key::new("cached_input", Type::Number, "Dollars per million cached input tokens. Default: `input`."),
    ],
);

pub static PIPE: Keys = Keys::new(
    "a pipe",
    &[
        Key::new("name", Type::Name, "The name of the pipe in messages.").required(),
        Key::new(
            "command",
            Type::Name,
            "A shell command that runs in the project root. It reads the prompt on stdin and prints the replacement. \
             If it fails, the call is refused.",
        )
        .required(),
        Key::new(
            "when",
            Type::Word(&["first", "any"]),
            "With `first`, the pipe filters only the first prompt of an agent session. Default: `any`.",
        ),
        Key::new(
            "roles",
            Type::List(&Type::Name),
            "The agents that the pipe applies to. `developer` also matches `developer:brief`. Default: all.",
        )
        .foreign_names(&["agents"]),
        Key::new("match", Type::Regex, "The pipe filters only prompts that match this pattern."),
    ],
);

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_of_back_end_can_be_configured() {
        assert_eq!(
            planc_backends::BackendKind::all().map(planc_backends::BackendKind::name).collect::<Vec<_>>(),
            super::KINDS
        );
    }
}
