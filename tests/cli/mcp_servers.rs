//! Tests how MCP servers are defined, trusted and given to agents.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const SERVERS: &str = "[mcp_servers.docs]\ncommand = 'cat'\nread_only = true\n[mcp_servers.github]\ncommand = 'cat'\n";
const STEP: &str = "[[steps]]\nname = 'a'\nagent = 'clerk'\nprompt = 'Go'\n";

fn sandbox(user_config: &str, plan_agents: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.home().join(".config/planc/config.toml"), user_config);
    sandbox.write("p.toml", format!("name = 'p'\n{plan_agents}\n{STEP}"));
    sandbox.script("claude", r#"echo '{"type": "result", "subtype": "success", "result": "Done"}'"#);
    sandbox
}

#[test]
fn an_agent_file_gets_only_the_mcp_tools_that_it_allows() {
    for (front_matter, expected) in [
        ("tools: Read", json!([])),
        ("tools: Read, mcp__unknown__x", json!([])),
        ("tools: mcp__docs__getPage", json!(["docs__getPage"])),
        ("tools: [Read, mcp__docs, 'mcp__github__*']", json!(["docs", "github"])),
        ("tools: Read, mcp__github__get_*", json!([])),
        ("mcp: [docs, github]\npermissionMode: plan", json!(["docs"])),
        ("mcp: [docs, github]\ndisallowedTools: mcp__github__merge", json!(["docs"])),
        ("mcp: [docs, github]\ndisallowedTools: Bash, mcp__*", json!([])),
        ("mcp: [docs, github]\nallowedTools: Read, mcp__docs", json!(["docs"])),
        ("mcp: [docs, github]\npermission:\n  github_*: ask", json!(["docs"])),
        ("mcp: [docs, github]\nhooks:\n  PreToolUse:\n    - matcher: Bash|mcp__docs__.*", json!(["github"])),
        ("mcp: [docs]\nhooks:\n  PreToolUse:\n    - hooks: []", json!([])),
    ] {
        let sandbox = sandbox(SERVERS, "");
        sandbox.write(".claude/agents/clerk.md", format!("---\n{front_matter}\n---\nHelp."));
        sandbox.planc(&["run", "p.toml"]).exits(0);
        let run = sandbox.runs().remove(0);
        let header: Value =
            serde_json::from_str(sandbox.read(run.join("journal.jsonl")).lines().next().unwrap()).unwrap();
        assert_eq!(header["run"]["bundle"]["agents"]["clerk"]["mcp"], expected, "{front_matter}");
    }
}

#[test]
fn an_agent_is_read_only_only_if_all_of_its_servers_are() {
    for (servers, is_read_only) in [("'docs'", true), ("'docs', 'github__get_issue'", false), ("'unknown'", false)] {
        let sandbox = sandbox(SERVERS, &format!("agents.clerk = {{ tools = ['read'], mcp = [{servers}] }}"));
        let compiled = sandbox.planc(&["compile", "p.toml", "--emit", "summary"]).exits(0);
        let summary = compiled.stdout + &compiled.stderr;
        assert_eq!((summary.contains("read-only"), summary.contains("that write")), (is_read_only, !is_read_only));
    }
    let sandbox = sandbox(SERVERS, "agents.explore.mcp = ['docs']");
    sandbox.planc(&["compile", "p.toml"]).exits(1).says("cannot add a tool");
}

#[test]
fn the_preflight_names_what_keeps_a_server_from_an_agent() {
    for (config, entry, backend, reason) in [
        ("", "docs", "claude", "which is not defined"),
        (SERVERS, "docs__a,Bash", "claude", "cannot name a tool"),
        (SERVERS, "docs", "openai", "no way to give it an MCP server"),
        ("mcp_servers.docs.command = 'absent'", "docs", "claude", "`absent` was not found"),
        ("mcp_servers.docs = { command = 'cat', key_env = 'DOCS_KEY' }", "docs", "claude", "DOCS_KEY is not set"),
        ("mcp_servers.docs.read_only = true", "docs", "claude", "either `command` or `url`"),
        ("mcp_servers.my_docs.command = 'cat'", "docs", "claude", "only letters, digits and `-`"),
    ] {
        let sandbox = sandbox(config, &format!("agents.clerk = {{ tools = [], mcp = ['{entry}'] }}"));
        sandbox.planc(&["run", "p.toml", "--backend", backend]).exits(2).says(reason);
    }
}

#[test]
fn a_projects_server_needs_trust_and_a_compiled_reader_never_gets_one_that_writes() {
    let sandbox = sandbox("", "agents.clerk = { tools = ['read'], mcp = ['docs'] }");
    sandbox.write("planc.toml", SERVERS);
    sandbox.planc(&["run", "p.toml"]).exits(2).says("the MCP server `docs`");
    sandbox.planc(&["trust"]).exits(0);
    sandbox.planc(&["run", "p.toml"]).exits(0);

    sandbox.planc(&["compile", "p.toml", "-o", "p.pbc"]).exits(0);
    sandbox.write("planc.toml", SERVERS.replace("true", "false"));
    sandbox.planc(&["run", "p.toml"]).exits(2).says("not trusted");
    sandbox.planc(&["run", "p.pbc", "--trust"]).exits(2).says("was read-only when");
}
