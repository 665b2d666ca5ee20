//! Tests `cache`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use super::{AGENT, json_lines, project};
use crate::sandbox::Sandbox;

const AUDIT: &str = r#"name = "audit"
args = { files = "array" }

[[steps]]
name = "files"
each = "args.files"
run  = [{ name = "check", agent = "explore", prompt = "Audit {{item}}", cache = ["src/{{item}}", "Cargo.toml"] }]
"#;

fn plan_with(keys: &str) -> String {
    let head = "name = 'one'\nargs.topic = { type = 'string', default = 'it' }";
    format!("{head}\n[[steps]]\nname = 'check'\nagent = 'explore'\nprompt = 'Audit {{{{args.topic}}}}'\n{keys}\n")
}

/// Creates a project with the file `src/a.rs` and a plan of one call that has these keys.
fn one_call(keys: &str) -> Sandbox {
    let sandbox = project(&plan_with(keys));
    sandbox.write("src/a.rs", "a");
    sandbox
}

impl Sandbox {
    /// Runs the plan, and returns how many calls it made.
    #[track_caller]
    fn calls_made(&self, flags: &[&str]) -> usize {
        self.run_plan(flags).exits(0);
        self.new_calls().len()
    }

    /// Asserts that the plan's one call is made again, and is then cached.
    #[track_caller]
    fn misses_once(&self, flags: &[&str]) {
        assert_eq!([self.calls_made(flags), self.calls_made(flags)], [1, 0]);
    }

    fn entries(&self) -> Vec<PathBuf> {
        let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        list(self.state().join("replies")).flat_map(list).collect()
    }
}

#[test]
fn an_audit_of_300_files_with_5_changed_makes_5_calls() {
    let sandbox = project(AUDIT);
    let mut files = Vec::from_iter((0..300).map(|number| format!("{number}.rs")));
    for file in &files {
        sandbox.write(format!("src/{file}"), "fine");
    }
    sandbox.write("Cargo.toml", "");
    let audit = |files: &[String]| {
        let args = serde_json::json!({ "files": files }).to_string();
        sandbox.run_plan(&["--args", &args, "--max-cost", "10", "--format", "jsonl"]).exits(0)
    };
    let result = |stdout: &str| json_lines(stdout).into_iter().find(|event| event["type"] == "result").unwrap();
    let first = result(&audit(&files).stdout);
    assert_eq!(sandbox.new_calls().len(), 300);

    for number in [3, 50, 51, 200, 299] {
        sandbox.write(format!("src/{number}.rs"), "edit");
    }
    let run = audit(&files).says("5 calls, 295 cached · $0.05").says("✓ files[0]/check (0.rs)  cached");
    let second = result(&run.stdout);
    assert_eq!(sandbox.new_calls().len(), 5);
    assert_eq!((&second["calls"], &second["cached_calls"]), (&5.into(), &295.into()));
    assert_eq!(second["output"], first["output"]);
    let is_hit = |event: &&serde_json::Value| event["type"] == "cached" && event["run"] == first["run"];
    assert_eq!(json_lines(&run.stdout).iter().filter(is_hit).count(), 295);

    sandbox.write("src/new.rs", "");
    files.insert(0, "new.rs".into());
    audit(&files);
    assert_eq!(sandbox.new_calls(), ["files[0]/check"]);
}

#[test]
fn a_hit_is_shown_and_replays_without_the_cache() {
    let sandbox = one_call("cache = ['src']");
    sandbox.misses_once(&[]);
    let live = sandbox.run_plan(&["--format", "jsonl"]).exits(0);
    fs::remove_dir_all(sandbox.state().join("replies")).unwrap();
    assert_eq!(sandbox.planc(&["replay", "last", "--format", "jsonl"]).exits(0).stdout, live.stdout);
    insta::assert_snapshot!(sandbox.redact(&sandbox.planc(&["show", "last"]).exits(0).stdout));
    sandbox.planc(&["show", "last", "--html", "report.html"]).exits(0);
    assert!(sandbox.read("report.html").contains(r#""verdict":"cached""#));
}

#[test]
fn a_file_that_changes_appears_vanishes_or_moves_is_a_miss() {
    let sandbox = one_call("cache = ['src/**/*.{rs,toml}']");
    let path = |name| sandbox.project().join(name);
    sandbox.misses_once(&[]);
    sandbox.write("src/notes.md", "");
    sandbox.write("src/a.rs", "a");
    assert_eq!(sandbox.calls_made(&[]), 0);
    let modified = fs::metadata(path("src/a.rs")).unwrap().modified().unwrap();
    fs::File::open(sandbox.write("src/a.rs", "b")).unwrap().set_modified(modified).unwrap();
    sandbox.misses_once(&[]);
    sandbox.write("src/.deep/er/b.toml", "");
    sandbox.misses_once(&[]);
    fs::rename(path("src/a.rs"), path("src/c.rs")).unwrap();
    sandbox.misses_once(&[]);
    fs::remove_file(path("src/c.rs")).unwrap();
    sandbox.misses_once(&[]);
}

#[test]
fn whatever_reaches_the_agent_is_in_the_key() {
    let sandbox = one_call("cache = []");
    sandbox.misses_once(&[]);
    sandbox.misses_once(&["--arg", "topic=more"]);
    sandbox.misses_once(&["--model", "other"]);
    sandbox.script("agent", &format!("{AGENT}\n# edited"));
    sandbox.misses_once(&[]);
    let skill = |body| format!("---\nname: style\ndescription: Style\n---\n{body}\n");
    sandbox.write(".claude/skills/style/SKILL.md", skill("Be brief."));
    for keys in ["effort = 'high'", "workdir = 'src'", "[agents.explore]\nsystem = 'Hi'", "skills = ['style']"] {
        sandbox.write("plan.toml", plan_with(&format!("cache = []\n{keys}")));
        sandbox.misses_once(&[]);
    }
    sandbox.write(".claude/skills/style/SKILL.md", skill("Be long."));
    sandbox.misses_once(&[]);
    sandbox.write(".claude/skills/style/rules.txt", "One rule");
    sandbox.misses_once(&[]);
    sandbox.write(sandbox.home().join(".config/planc/config.toml"), "[[pipe]]\nname = 'up'\ncommand = 'tr a-z A-Z'");
    sandbox.misses_once(&[]);

    sandbox.git(&["init"]);
    sandbox.write("plan.toml", plan_with("cache = []").replace("Audit", "<context>src/a.rs</context>"));
    sandbox.misses_once(&[]);
    sandbox.write("src/a.rs", "quoted");
    sandbox.misses_once(&[]);
}

#[test]
fn the_instructions_that_a_program_finds_by_itself_are_in_the_key() {
    let sandbox = one_call("cache = ['src/**/*.rs']");
    sandbox.write("src/deep/er/b.rs", "b");
    sandbox.misses_once(&[]);
    let project = sandbox.project().to_str().unwrap().replace(|character: char| !character.is_alphanumeric(), "-");
    for (file, text) in [
        ("AGENTS.md", "Use tabs."),
        ("CLAUDE.md", "See @docs/style.md."),
        ("docs/style.md", "See @more.md and @~/personal.md"),
        ("docs/more.md", "See @style.md"),
        ("../home/personal.md", "Be brief."),
        ("src/deep/CLAUDE.md", "Use spaces."),
        ("src/deep/CLAUDE.md", "Use two spaces."),
        (".claude/rules/rust/errors.md", "Never panic."),
        ("../home/.codex/config.toml", "project_doc_fallback_filenames = ['TEAM.md']"),
        ("src/TEAM.md", "Ask first."),
        ("opencode.json", r#"{"instructions": ["docs/*/guide.md"]}"#),
        ("docs/api/guide.md", "Keep it stable."),
        (&format!("../home/.claude/projects/{project}/memory/MEMORY.md"), "The user likes lists."),
    ] {
        sandbox.write(file, text);
        assert_eq!([sandbox.calls_made(&[]), sandbox.calls_made(&[])], [1, 0], "{file}");
    }
    for unrelated in ["docs/other.md", "tests/CLAUDE.md"] {
        sandbox.write(unrelated, "Hello");
    }
    assert_eq!(sandbox.calls_made(&[]), 0);
}

#[test]
fn the_files_and_variables_on_the_command_line_are_in_the_key() {
    let sandbox = one_call("cache = []");
    let run = |command| sandbox.planc(&["run", "plan.toml", "--agent-command", command]).exits(0);
    for (command, script) in [
        ("sh -e ask.sh", "ask.sh"),
        ("cd src && sh other.sh", "src/other.sh"),
        ("cat > last-prompt; MODE=1 sh 'my tools/ask.sh' 2>>errors", "my tools/ask.sh"),
        (r#"sh -c 'date >> log' && sh "$HOME"/ask.sh"#, "../home/ask.sh"),
    ] {
        for reply in ["one", "two"] {
            sandbox.write(script, format!("echo {reply}"));
            assert_eq!(run(command).stdout.trim(), reply);
            assert_eq!(run(command).says("1 cached").stdout.trim(), reply);
        }
    }
    for reply in ["one", "two"] {
        let mut command = sandbox.command(&["run", "plan.toml", "--agent-command", "echo ${LLM:-none}"]);
        assert_eq!(command.env("LLM", reply).output().unwrap().stdout.trim_ascii(), reply.as_bytes());
    }
    run("tee -a log").says("`log`, which its back end may read, changed during the call");
}

#[test]
fn a_file_beside_the_plan_that_the_prompt_names_is_in_the_key() {
    let sandbox = one_call("");
    let plan = |prompt| plan_with("cache = []").replace("Audit", prompt);
    sandbox.write("plan.toml", plan("Follow `{{PLAN_DIR}}/rules.md`. Audit"));
    for rules in ["Use tabs.", "Use spaces."] {
        sandbox.write("rules.md", rules);
        sandbox.misses_once(&[]);
    }
    sandbox.write("src/a.rs", "unrelated");
    assert_eq!(sandbox.calls_made(&[]), 0);
    sandbox.write("plan.toml", plan("Follow the rules in {{PLAN_DIR}}. Audit"));
    sandbox.run_plan(&[]).exits(0).says("is not cached: its prompt names a `PLAN_DIR`");
}

#[test]
fn the_reply_of_a_fallback_model_is_not_stored() {
    let sandbox = one_call("cache = []\n[agents.explore]\nmodel = 'large'\nfallback_model = 'small'");
    sandbox.script("agent", r#"if [ -e "$HOME/busy-$PLANC_MODEL" ]; then exit 75; fi; echo "$PLANC_MODEL""#);
    sandbox.create_marker("busy-large");
    assert_eq!(sandbox.run_plan(&[]).exits(0).stdout.trim(), "small");
    sandbox.remove_marker("busy-large");
    assert_eq!(sandbox.run_plan(&[]).exits(0).stdout.trim(), "large");
    sandbox.create_marker("busy-large");
    assert_eq!(sandbox.run_plan(&[]).exits(0).stdout.trim(), "large");
}

#[test]
fn another_project_shares_nothing() {
    let sandbox = one_call("cache = []");
    let other = sandbox.write(sandbox.home().join("other/plan.toml"), sandbox.read("plan.toml"));
    sandbox.misses_once(&[]);
    let mut run = sandbox.command(&["run", "plan.toml", "--agent-command", "agent"]);
    assert!(run.current_dir(other.parent().unwrap()).output().unwrap().status.success());
    assert_eq!(sandbox.new_calls().len(), 1);
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 1 cached reply");
    assert_eq!(sandbox.entries().len(), 1);
}

#[test]
fn the_value_of_a_placeholder_is_no_pattern() {
    for name in ["[id]/page.tsx", "*/page.tsx", "{i,d}/page.tsx", "[[...slug]]/page.tsx", "\\i/page.tsx", "[/page.tsx"]
    {
        let (sandbox, input) = (one_call("cache = ['src/{{input}}']"), ["--input", name]);
        sandbox.write("src/i/page.tsx", "");
        sandbox.write(format!("src/{name}"), "");
        sandbox.misses_once(&input);
        sandbox.write("src/i/page.tsx", "edit");
        assert_eq!(sandbox.calls_made(&input), 0, "{name}");
        sandbox.write(format!("src/{name}"), "edit");
        assert_eq!(sandbox.calls_made(&input), 1, "{name}");
    }
}

#[test]
fn files_that_cannot_be_watched_are_never_cached() {
    let sandbox = one_call("");
    let outside = sandbox.write(sandbox.home().join("outside/b.rs"), "");
    symlink(&outside, sandbox.write("links/keep", "").with_file_name("b.rs")).unwrap();
    symlink(outside.parent().unwrap(), sandbox.project().join("linked")).unwrap();
    for (glob, warning) in [
        ("src/*.py", "`src/*.py` matches no file"),
        ("src/[a.rs", "is not a valid glob"),
        ("../home/outside/b.rs", "is outside the run's working directory"),
        ("{{input}}", "is outside the run's working directory"),
        ("links", "b.rs` is a symbolic link"),
        ("linked/b.rs", "linked` is a symbolic link"),
        ("**/a.rs", "linked` is a symbolic link"),
    ] {
        sandbox.write("plan.toml", plan_with(&format!("cache = ['src/a.rs', '{glob}']")));
        sandbox.run_plan(&["--input", outside.to_str().unwrap()]).exits(0).says("check is not cached").says(warning);
        assert!(sandbox.entries().is_empty(), "{glob}");
    }
}

#[test]
fn a_file_that_changes_during_the_call_keeps_the_reply_out() {
    for edit in ["echo b > src/a.rs", "touch src/new.rs", "mv src/a.rs kept; cp kept src/a.rs"] {
        let sandbox = one_call("cache = ['src']");
        sandbox.script("agent", &format!("{edit}\n{AGENT}"));
        sandbox.run_plan(&[]).exits(0).says("changed during the call");
        assert!(sandbox.entries().is_empty(), "{edit}");
    }
}

#[test]
fn a_worktree_is_compared_by_its_own_files() {
    let sandbox = project(
        r#"name = "trees"
[[steps]]
name = "all"
each = 1
isolation = "worktree"
merge = false
run = [
  { name = "edit", command = "cp $HOME/text src/a.rs" },
  { name = "check", agent = "explore", prompt = "Audit", cache = ["src"] },
]"#,
    );
    sandbox.write("src/a.rs", "a");
    sandbox.write("src/CLAUDE.md", "See @a.rs");
    for args in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        sandbox.git(args);
    }
    for text in ["one", "two"] {
        sandbox.write(sandbox.home().join("text"), text);
        sandbox.misses_once(&[]);
    }
}

/// An agent whose replies all differ.
const COUNTING: &str = r#"echo "$PLANC_CALL" >> "$HOME/calls"; echo "reply $$""#;

#[test]
fn calls_that_ask_the_same_each_keep_their_own_reply() {
    let call = "name = 'ask', agent = 'explore', prompt = 'Name a color', cache = []";
    for block in [
        format!("parallel = true\nrun = [{{ {call}, count = 3 }}, {{ name = 'one', value = 1 }}]"),
        format!("each = 3\nrun = [{{ {call} }}]"),
        format!("loop = true\nexit_when = 'iteration == 3'\nrun = [{{ {call} }}]"),
    ] {
        let sandbox = project(&format!("name = 'same'\n[[steps]]\nname = 'all'\n{block}"));
        sandbox.script("agent", COUNTING);
        let first = sandbox.run_plan(&["--concurrency", "1"]).exits(0);
        assert_eq!(sandbox.new_calls().len(), 3, "{block}");
        assert_eq!(sandbox.run_plan(&[]).exits(0).stdout, first.stdout);
        assert!(sandbox.new_calls().is_empty(), "{block}");

        fs::remove_dir_all(sandbox.state().join("replies")).unwrap();
        if block.starts_with("loop") {
            sandbox.run_plan(&["--max-agents", "1"]).exits(5);
            sandbox.resume(&["--max-agents", "3"]).exits(0);
            assert_eq!(sandbox.new_calls().len(), 3);
        }
    }
}

#[test]
fn only_a_real_reply_that_fits_its_schema_is_stored() {
    let sandbox = one_call("cache = ['src']\nschema = { type = 'integer' }");
    sandbox.write("replies.toml", "[replies]\ncheck = '1'");
    let scripted = || sandbox.planc(&["run", "plan.toml", "--replies", "replies.toml"]).exits(0).stdout;
    scripted();
    sandbox.planc(&["run", "plan.toml", "--simulate"]).exits(0);
    for agent in ["exit 1", "echo words"] {
        sandbox.script("agent", agent);
        sandbox.run_plan(&[]).exits(1);
    }
    assert!(sandbox.entries().is_empty());

    sandbox.script("agent", r#"echo x >> "$HOME/calls"; case $PLANC_CALL in *~2) echo 7;; *) echo words;; esac"#);
    assert_eq!([sandbox.calls_made(&[]), sandbox.calls_made(&[])], [2, 0]);
    assert_eq!((sandbox.run_plan(&[]).exits(0).stdout.trim(), scripted().trim()), ("7", "1"));
}

#[test]
fn no_cache_neither_reads_nor_writes() {
    let sandbox = one_call("cache = ['src']");
    assert_eq!((sandbox.calls_made(&["--no-cache"]), sandbox.entries().len()), (1, 0));
    sandbox.misses_once(&[]);
    sandbox.run_plan(&["--no-cache", "--max-agents", "0"]).exits(5);
    sandbox.resume(&["--max-agents", "1"]).exits(0);
    assert_eq!(sandbox.new_calls().len(), 1);
}

#[test]
fn entries_are_private_and_checked_and_can_be_pruned() {
    let (sandbox, token) = (one_call("cache = ['src']"), "q8Zr41mKd0Lw7Tn3Vb6Yc2");
    sandbox.script("agent", &format!("{AGENT}\necho $MY_TOKEN"));
    let mut run = sandbox.command(&["run", "plan.toml", "--agent-command", "agent"]);
    assert!(run.env("MY_TOKEN", token).output().unwrap().status.success());
    let entry = sandbox.entries().remove(0);
    let content = fs::read_to_string(&entry).unwrap();
    assert!(content.contains("[MY_TOKEN]") && !content.contains(token));
    let modes = entry.ancestors().take(3).map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!(Vec::from_iter(modes), [0o600, 0o700, 0o700]);

    sandbox.new_calls();
    for damaged in ["", &content[..content.len() - 3], &content.replace("Audit", "Other")] {
        fs::write(&entry, damaged).unwrap();
        sandbox.misses_once(&[]);
    }
    sandbox.planc(&["runs", "--prune", "--older-than", "1d"]).exits(0);
    sandbox.planc(&["runs", "--prune", "--dry-run"]).exits(0).says("would delete 1 cached reply");
    assert_eq!(sandbox.entries().len(), 1);
    sandbox.planc(&["runs", "--prune"]).exits(0);
    assert!(sandbox.entries().is_empty());
}

#[test]
fn a_call_that_a_reply_cannot_stand_in_for_is_an_error() {
    let plans = [
        plan_with("cache = []").replace("explore", "general"),
        plan_with("cache = []\nvotes = 3\naccept = 'pass'\nschema = 'verdict'"),
        plan_with("cache = []\nsession = 'continue'"),
        plan_with("cache = []\n[[steps]]\nname = 'more'\nagent = 'explore'\nprompt = 'Go'\nsession = { of = 'check' }"),
        plan_with("cache = ['', '/etc/hosts', '!target', '{{inptu}}']"),
    ];
    let findings = plans.map(|plan| {
        let output = project(&plan).planc(&["compile", "plan.toml"]).exits(1);
        output.stdout + &output.stderr
    });
    insta::assert_snapshot!(findings.join("\n"));
}
