//! Writes the definitions of an agent's MCP servers in the form that each program reads.
//!
//! A credential never goes into an argument or a file. Each program takes it from its own environment, except that
//! ACP carries it on stdin.

use serde_json::{Map, Value, json};

use crate::adapter::Turn;
use crate::mcp::{GrantedServer, Transport};

/// Returns the table of servers by name.
fn by_name(turn: &Turn<'_>, define: impl Fn(&GrantedServer<'_>) -> Value) -> Map<String, Value> {
    turn.servers.iter().map(|server| (server.name.to_owned(), define(server))).collect()
}

/// Returns the headers for a server. `credential` gives the text that stands for a variable with its value.
fn headers(server: &GrantedServer<'_>, credential: impl Fn(&str, &str) -> String) -> Map<String, Value> {
    let header =
        |(name, value): &(&str, String)| ("Authorization".into(), format!("Bearer {}", credential(name, value)).into());
    server.key.iter().map(header).collect()
}

pub fn for_claude(turn: &Turn<'_>) -> Value {
    let servers = by_name(turn, |server| match &server.transport {
        Transport::Stdio { program, args, env } => json!({"command": program, "args": args, "env": env}),
        Transport::Http { url } => {
            json!({"type": "http", "url": url, "headers": headers(server, |name, _| format!("${{{name}}}"))})
        }
    });
    json!({"mcpServers": servers})
}

pub fn for_opencode(turn: &Turn<'_>) -> Map<String, Value> {
    by_name(turn, |server| match &server.transport {
        Transport::Stdio { program, args, env } => {
            let command = Vec::from_iter([program].into_iter().chain(*args));
            json!({"type": "local", "enabled": true, "command": command, "environment": env})
        }
        Transport::Http { url } => {
            let headers = headers(server, |name, _| format!("{{env:{name}}}"));
            json!({"type": "remote", "enabled": true, "url": url, "headers": headers})
        }
    })
}

pub fn for_acp(turn: &Turn<'_>) -> Value {
    let define = |server: &GrantedServer<'_>| match &server.transport {
        Transport::Stdio { program, args, env } => {
            let variables = env.iter().map(|(name, value)| (name.as_str(), value));
            let variables = variables.chain(server.key.iter().map(|(name, value)| (*name, value)));
            let env = Vec::from_iter(variables.map(|(name, value)| json!({"name": name, "value": value})));
            json!({"name": server.name, "command": program, "args": args, "env": env})
        }
        Transport::Http { url } => {
            let headers = headers(server, |_, value| value.into());
            let headers = Vec::from_iter(headers.iter().map(|(name, value)| json!({"name": name, "value": value})));
            json!({"type": "http", "name": server.name, "url": url, "headers": headers})
        }
    };
    turn.servers.iter().map(define).collect()
}

pub struct CodexServer<'a> {
    /// The values for `-c`, by key.
    pub settings: Vec<(String, Value)>,
    /// The variables that Codex must be given in order to pass them on.
    pub credentials: Vec<(&'a str, &'a str)>,
}

pub fn for_codex<'a>(server: &'a GrantedServer<'_>) -> CodexServer<'a> {
    let mut settings = Vec::new();
    let mut set = |key: &str, value: Value| settings.push((format!("mcp_servers.{}.{key}", server.name), value));
    let mut credentials = Vec::from_iter(server.key.iter().map(|(name, value)| (*name, value.as_str())));
    match &server.transport {
        Transport::Stdio { program, args, env } => {
            set("command", json!(program));
            set("args", json!(args));
            for (name, value) in *env {
                if crate::credentials::may_hold_credential(name, value) {
                    credentials.push((name, value));
                } else {
                    set(&format!("env.{name}"), json!(value));
                }
            }
            set("env_vars", credentials.iter().map(|(name, _)| *name).collect());
        }
        Transport::Http { url } => {
            set("url", json!(url));
            if let Some((name, _)) = server.key {
                set("bearer_token_env_var", json!(name));
            }
        }
    }
    if let Some(tools) = &server.tools {
        set("enabled_tools", json!(tools));
    }
    set("enabled", json!(true));
    set("required", json!(true));
    set("default_tools_approval_mode", json!("approve"));
    CodexServer { settings, credentials }
}
