//! Tests the problems that the preflight reports, and their messages.

use planc_backends::{BackendKind, BackendSettings, CallSite, Price, Registry, RegistryConfig};
use planc_vm::{Agent, Tools};

/// Returns a configuration in which every agent CLI appears to be installed.
fn config(backend: &str) -> RegistryConfig {
    let present = BackendSettings { command: Some("/bin/sh".into()), ..BackendSettings::default() };
    let mut config = RegistryConfig { backend: Some(backend.into()), ..RegistryConfig::default() };
    config.backends = BackendKind::PROGRAMS.iter().map(|kind| (kind.name().into(), present.clone())).collect();
    config.backends.insert(
        "local".into(),
        BackendSettings { url: Some("http://localhost:1".into()), ..BackendSettings::default() },
    );
    config
}

fn problems(config: RegistryConfig, tools: Tools, model: Option<&str>, has_budget: bool) -> String {
    let agent = Agent::new("judge", tools);
    let need = CallSite { step: "rank", agent: &agent, model, model_is_the_steps: false, model_is_templated: false };
    Registry::new(config).preflight([need, CallSite { step: "again", ..need }], has_budget, true).join("\n")
}

#[test]
fn each_refusal_names_its_remedy() {
    let missing =
        RegistryConfig { agent_command: Some("./no-such-agent --flag 'a b'".into()), ..RegistryConfig::default() };
    let refusals = [
        problems(config("claud"), Tools::READER, None, false),
        problems(missing, Tools::READER, None, false),
        problems(config("acp"), Tools::WRITER, None, false),
        problems(config("claude"), Tools::READER, Some("openai/gpt-5"), false),
        problems(config("claude"), Tools::READER, Some("--dangerously-skip-permissions"), false),
        problems(config("opencode"), Tools::READER, Some("sonnet"), false),
        problems(config("codex"), Tools::READER, Some("openai:gpt-5"), true),
        problems(config("codex"), Tools { shell: false, ..Tools::WRITER }, None, false),
        problems(config("octomind"), Tools::READER, None, false),
        problems(config("local"), Tools::WRITER, None, false),
    ];
    insta::assert_snapshot!(refusals.join("\n\n"));
}

#[test]
fn configuration_resolves_each_problem() {
    let mut priced = config("codex");
    priced.prices.insert("gpt-5".into(), Price::default());
    assert_eq!(problems(priced, Tools::READER, Some("openai:gpt-5"), true), "");

    let mut accepting = config("octomind");
    accepting.backends.get_mut("octomind").unwrap().accept_unenforced = true;
    assert_eq!(problems(accepting, Tools::READER, None, true), "");

    let mut mapped = config("claude");
    mapped.backends.get_mut("claude").unwrap().models.insert("openai/gpt-5".into(), "opus".into());
    assert_eq!(problems(mapped, Tools::READER, Some("openai/gpt-5"), true), "");
}

#[test]
fn only_agent_command_overrides_an_agents_back_end() {
    let agent = Agent { backend: Some("codex".into()), ..Agent::new("judge", Tools::READER) };
    assert_eq!(Registry::new(config("claude")).backend_for(&agent).unwrap().kind, BackendKind::Codex);
    let overridden = Registry::new(RegistryConfig { agent_command: Some("cat".into()), ..config("claude") });
    assert_eq!(overridden.backend_for(&agent).unwrap().kind, BackendKind::Command);
}

#[test]
fn programs_and_hooks_are_looked_up_in_the_directory_of_the_registry() {
    let project = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", project.path().join("ask")).unwrap();
    std::fs::create_dir_all(project.path().join(".agents/tools")).unwrap();
    let agent = Agent::new("builder", Tools::ALL);
    let site =
        CallSite { step: "fix", agent: &agent, model: None, model_is_the_steps: false, model_is_templated: false };
    let in_project = |config| Registry::in_directory(config, project.path().into()).preflight([site], false, false);

    let relative = RegistryConfig { agent_command: Some("./ask".into()), ..RegistryConfig::default() };
    assert_eq!(in_project(relative.clone()), [""; 0]);
    assert!(Registry::new(relative).preflight([site], false, false)[0].contains("`./ask` was not found"));
    assert!(!in_project(config("octomind")).concat().contains(".agents/tools"), "an empty directory runs nothing");
    assert!(planc_backends::hook_files(project.path()).is_empty());
    std::fs::write(project.path().join(".agents/tools/deploy"), "").unwrap();
    assert!(in_project(config("octomind"))[0].contains(".agents/tools"));
}

#[test]
fn what_a_program_cannot_be_kept_from_loading_needs_trust() {
    let agent = Agent::new("builder", Tools::ALL);
    let site =
        CallSite { step: "fix", agent: &agent, model: None, model_is_the_steps: false, model_is_templated: false };
    for (backend, file, content, needs_trust) in [
        ("opencode", ".opencode/plugins/a.ts", "", true),
        ("opencode", ".opencode/opencode.jsonc", r#"{"plugin": ["./a.js"],}"#, true),
        ("opencode", "opencode.json", r#"{"\u0070lugins": ["a"]}"#, true),
        ("opencode", "opencode.json", r#"{"plugin": [], "instructions": ["plugins.md"]}"#, false),
        ("gemini", ".env", "A=1\rexport GOOGLE_GEMINI_BASE_URL = x", true),
        ("gemini", ".env", "\u{feff}https_proxy: x", true),
        ("gemini", ".gemini/.env", "NODE_OPTIONS=x", true),
        ("gemini", ".env", "GEMINI_API_KEY=x\nNODE_ENV=test\n# PATH=x\nURL=http://my_proxy:80", false),
    ] {
        let project = tempfile::tempdir().unwrap();
        let path = project.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        let registry = Registry::in_directory(config(backend), project.path().into());
        assert_eq!(registry.preflight([site], false, false).len(), usize::from(needs_trust), "{content}");
        assert_eq!(registry.preflight([site], false, true), [""; 0]);
        assert!(!needs_trust || !planc_backends::hook_files(project.path()).is_empty(), "{content}");
    }
}
