//! Tests `write`, `RUN_DIR` and `PLAN_DIR`.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::waits::transcript;
use super::*;

fn writing(path: &str) -> String {
    format!(
        "name = 't'\noutput = 'out.file'\n[[steps]]\nname = 'out'\nwrite = '{path}'\ntext = 'Text for {{{{input}}}}'"
    )
}

fn repository(plan: &str) -> Sandbox {
    let sandbox = project(plan);
    sandbox.write(sandbox.home().join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com");
    sandbox.write(".gitignore", "ignored/\n");
    sandbox.git(&["init"]);
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["commit", "-m", "Start"]);
    sandbox
}

fn run_dir(sandbox: &Sandbox) -> PathBuf {
    sandbox.last_journal().with_file_name("files")
}

#[test]
fn a_write_creates_folders_and_replaces_a_file_with_its_mode() {
    let sandbox = project(&writing("docs/new/{{input}}.md"));
    assert_eq!(sandbox.run_plan(&["--input", "a"]).exits(0).stdout, "docs/new/a.md\n");
    assert_eq!(sandbox.read("docs/new/a.md"), "Text for a");

    let old = sandbox.write("docs/new/b.md", "old");
    std::fs::set_permissions(&old, std::fs::Permissions::from_mode(0o750)).unwrap();
    sandbox.run_plan(&["--input", "b"]).exits(0);
    assert_eq!(
        (sandbox.read(&old), old.metadata().unwrap().permissions().mode() & 0o777),
        ("Text for b".into(), 0o750)
    );
    assert_eq!(std::fs::read_dir(old.parent().unwrap()).unwrap().count(), 2);
}

#[test]
fn a_placeholder_cannot_lead_outside_or_to_a_protected_file() {
    let sandbox = repository(&writing("{{input}}"));
    sandbox.write("planc.toml", "");
    for (link, target) in
        [("out", sandbox.home()), ("meta", ".git".into()), ("conf", "planc.toml".into()), ("lost", "../gone".into())]
    {
        symlink(target, sandbox.project().join(link)).unwrap();
    }
    let before = sandbox.git(&["status", "--porcelain", "--ignored"]);
    let outside = sandbox.home().join("x").display().to_string();
    let beside = format!("{}-other/x", sandbox.project().display());
    let hidden = sandbox.project().join(".env").display().to_string();
    let refused = [
        (&["../x", "a/../../x", "a/../x", "..\\x"][..], "contains `..`"),
        (&[&outside, &beside, "out/x", "out/new/x", "~/x"], "is outside"),
        (&[".git/config", ".GIT/config", "a/.git", "meta/config", ".g\u{200c}it/config", ".git./x"], "inside `.git`"),
        (
            &[".env", "a/.b/c", "planc.toml", "a/PLANC.Toml", "planc.toml. ", "planc.toml::$DATA", "conf", &hidden],
            "spells out",
        ),
        (&["lost", "lost/x"], "points nowhere"),
        (&["a/", ".", "a/."], "does not name a file"),
        (&["a\nb"], "control character"),
        (&["plan.toml/x"], "not a directory"),
    ];
    for (paths, why) in refused {
        for path in paths {
            sandbox.run_plan(&["--input", path]).exits(1).says(why);
        }
    }
    assert_eq!((sandbox.git(&["status", "--porcelain", "--ignored"]), sandbox.read("planc.toml")), (before, "".into()));
    assert!(!sandbox.home().join("x").exists());

    sandbox.run_plan(&["--input", &sandbox.project().join("./inside.md").display().to_string()]).exits(0);
    assert!(sandbox.project().join("inside.md").exists());
}

#[test]
fn only_a_name_that_the_plan_spells_out_may_be_hidden() {
    let cases = [
        (".github/{{input}}", "notes.md", true),
        (".github/{{input}}", "a/.github/b", false),
        ("{{input}}/.keep", "a", true),
        ("{{input}}.md", "a/", false),
        ("{{input}}.toml", "planc", false),
        ("{{PLAN_DIR}}/{{input}}", "beside.md", true),
        ("{{RUN_DIR}}/{{input}}", "a/b.md", true),
        ("{{RUN_DIR}}/{{input}}", "../journal.jsonl", false),
        ("{{RUN_DIR}}{{input}}", "-other/x", false),
    ];
    let sandbox = project("");
    for (path, input, is_allowed) in cases {
        sandbox.write(".planc/plans/own.toml", writing(path));
        let ran = sandbox.planc(&["run", ".planc/plans/own.toml", &format!("--input={input}")]);
        assert_eq!(ran.stderr.contains("cannot write"), !is_allowed, "{path} {input}: {}", ran.stderr);
        let ran = ran.exits(i32::from(!is_allowed));
        assert!(!is_allowed || sandbox.read(ran.stdout.trim()) == format!("Text for {input}"));
    }
}

#[test]
fn a_write_takes_effect_once_wherever_the_run_is_killed() {
    let sandbox = project(&writing("report.md"));
    sandbox.run_plan(&["--input", "a"]).exits(0);
    let journal = sandbox.last_journal();
    let lines = sandbox.read(&journal);
    let started: String = lines.split_inclusive('\n').take_while(|line| !line.starts_with("{\"finish")).collect();
    let mark = std::fs::read_dir(journal.with_file_name("saves")).unwrap().next().unwrap().unwrap();
    let draft = sandbox.project().join(format!(".{}.part", mark.file_name().display()));
    for (has_draft, has_mark, expected) in
        [(false, true, "edited"), (true, true, "Text for a"), (true, false, "Text for a")]
    {
        sandbox.write(&journal, &started);
        sandbox.write("report.md", "edited");
        if has_draft {
            sandbox.write(&draft, "Text");
        }
        if !has_mark {
            std::fs::remove_file(mark.path()).unwrap();
        }
        sandbox.resume(&[]).exits(0);
        assert_eq!((sandbox.read("report.md").as_str(), draft.exists()), (expected, false));
    }
}

#[test]
fn a_write_is_shown_and_undone_even_if_git_ignores_the_file() {
    for path in ["report.md", "ignored/report.md"] {
        let sandbox = repository(&writing(path));
        sandbox.run_plan(&["--input", "a"]).exits(0);
        assert!(sandbox.planc(&["show", "last", "--diff"]).exits(0).stdout.contains("+Text for a"));
        sandbox.planc(&["undo", "last"]).exits(0);
        assert!(!sandbox.project().join(path).exists());
    }
}

#[test]
fn undo_restores_an_ignored_file_that_a_write_replaced() {
    let sandbox = repository(&writing("ignored/report.md"));
    sandbox.write("ignored/report.md", "old");
    sandbox.run_plan(&["--input", "a"]).exits(0);
    sandbox.planc(&["undo", "last"]).exits(0);
    assert_eq!(sandbox.read("ignored/report.md"), "old");
}

#[test]
fn a_write_lands_on_the_runs_own_branch() {
    for path in ["report.md", "{{PLAN_DIR}}/report.md"] {
        let sandbox = repository(&writing(path));
        sandbox.run_plan(&["--input", "a", "--branch", "work"]).exits(0);
        assert_eq!(sandbox.git(&["show", "work:report.md"]), "Text for a");
        assert!(!sandbox.project().join("report.md").exists());
    }
}

#[test]
fn a_write_in_an_item_goes_to_its_worktree() {
    let sandbox = repository(
        r#"name = 't'
        [[steps]]
        name = 'all'
        each = '2'
        isolation = 'worktree'
        merge = 'item == 1'
        run = [{ name = 'out', write = '{{item}}.md', text = 'a' }, { name = 'log', write = '{{RUN_DIR}}/{{item}}', text = 'b' }]"#,
    );
    sandbox.run_plan(&[]).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? 1.md\n");
    assert_eq!(sandbox.read(run_dir(&sandbox).join("2")), "b");
}

#[test]
fn a_write_waits_for_another_writer_in_its_tree() {
    let sandbox = project(
        "name = 't'
        [[steps]]
        name = 'both'
        parallel = true
        run = [
            { name = 'work', agent = 'builder', prompt = 'Go' },
            { name = 'out', write = 'report.md', text = 'a' },
        ]",
    );
    sandbox.run_plan(&[]).exits(0);
    let journal = sandbox.read(sandbox.last_journal());
    let steps = json_lines(&journal)
        .into_iter()
        .filter_map(|line| line["start"]["address"].as_str().or(line["finish"]["address"].as_str()).map(String::from));
    assert_eq!(Vec::from_iter(steps), ["both/work", "both/work", "both/out:write", "both/out:write"]);
}

#[test]
fn nothing_is_written_in_a_simulation_or_a_test() {
    let sandbox = project(
        "name = 't'
        steps = [
            { name = 'a', agent = 'explore', prompt = 'Read {{PLAN_DIR}}/guide.md' },
            { name = 'out', write = 'docs/{{a}}', text = 'The text' },
            { name = 'log', write = '{{RUN_DIR}}/log', text = '{{out.file}}' },
        ]",
    );
    sandbox.planc(&["run", "plan.toml", "--simulate"]).exits(0);
    insta::assert_snapshot!(transcript(&sandbox, "{ a = 'a.md' }"));
    assert!(transcript(&sandbox, "{ a = '../a.md' }").contains("it contains `..`"));
    assert!(!sandbox.project().join("docs").exists() && !run_dir(&sandbox).exists());
}

const PASSING_FILES: &str = r#"name = 't'
steps = [
    { name = 'notes', write = '{{RUN_DIR}}/notes.md', text = 'Notes' },
    { name = 'list', command = 'ls "$PLANC_RUN_DIR"/*' },
    { name = 'a', agent = 'explore', prompt = 'Read {{list}} or {{notes.file}}.' },
    { name = 'b', agent = 'explore', prompt = 'Check {{a}}' },
]"#;

#[test]
fn a_fork_gets_a_copy_of_run_dir_and_pays_for_nothing_again() {
    let sandbox = project(PASSING_FILES);
    let expected = |start: &str| {
        let notes = run_dir(&sandbox).join("notes.md");
        assert_eq!(sandbox.read(&notes), "Notes");
        format!("re: {start} re: Read {0} or {0}.\n", notes.display())
    };
    let ran = sandbox.run_plan(&[]).exits(0);
    assert_eq!(ran.stdout, expected("Check"));
    assert_eq!(sandbox.planc(&["replay", "last"]).exits(0).stdout, ran.stdout);
    sandbox.planc(&["replay", "last", "--plan", "plan.toml"]).exits(0);
    let first = run_dir(&sandbox);
    assert!(!sandbox.read(sandbox.last_journal()).contains(first.to_str().unwrap()));
    assert_eq!(sandbox.new_calls(), ["a", "b"]);

    sandbox.write("edited.toml", PASSING_FILES.replace("Check", "Judge"));
    let forked = sandbox.resume(&["--plan", "edited.toml"]).exits(0);
    assert_eq!((forked.stdout, sandbox.new_calls()), (expected("Judge"), vec!["b".into()]));
    assert_ne!(run_dir(&sandbox), first);

    let second = run_dir(&sandbox);
    assert!(sandbox.planc(&["show", "last"]).stdout.contains(second.to_str().unwrap()));
    sandbox.planc(&["runs", "--prune"]).exits(0);
    assert!(!first.exists() && !second.exists());
}

#[test]
fn a_path_that_only_a_script_knows_is_named_too() {
    let sandbox = project(
        "name = 't'\nsteps = [{ name = 'a', command = 'where' }, { name = 'b', command = ['ls', '-d', '{{a}}'] }]",
    );
    sandbox.script("where", "echo $PLANC_RUN_DIR");
    let ran = sandbox.run_plan(&[]).exits(0);
    assert_eq!(ran.stdout.trim(), run_dir(&sandbox).to_str().unwrap());
    assert_eq!(sandbox.planc(&["replay", "last"]).exits(0).stdout, ran.stdout);
    assert!(!sandbox.read(sandbox.last_journal()).contains(ran.stdout.trim()));
}

#[test]
fn text_that_looks_like_a_name_stays_text() {
    let text = "<RUN_DIR>/a <PLAN_DIR> <_RUN_DIR> <<PLAN_DIR=x>";
    let sandbox = project(
        "name = 't'
        output = 'a'
        steps = [
            { name = 'a', agent = 'explore', prompt = '{{input}} {{args.more}}' },
            { name = 'out', write = '{{RUN_DIR}}/out', text = '{{a}}' },
        ]",
    );
    let ran = sandbox.run_plan(&["--input", text, "--arg", &format!("more={text}")]).exits(0);
    assert_eq!(ran.stdout, format!("re: {text} {text}\n"));
    assert_eq!(sandbox.read(run_dir(&sandbox).join("out")), ran.stdout.trim_end());

    sandbox.write("plan.toml", "name = 't'\nsteps = [{ name = 'a', agent = 'explore', prompt = 'Use <RUN_DIR>' }]");
    assert_eq!(sandbox.run_plan(&[]).exits(0).stdout, "re: Use <RUN_DIR>\n");
}

#[test]
fn a_name_that_is_put_together_from_parts_stays_text() {
    let parts = "{{join(split(input, 'x'), '')}} <{{args.tag}}> {{'<' + args.tag + '>'}} \
                 {% for part in split(input, 'x') %}{{part}}{% endfor %}";
    for more in ["", ", { name = 'out', write = '{{RUN_DIR}}/out', text = '{{PLAN_DIR}}' }"] {
        let call = format!("{{ name = 'a', agent = 'explore', prompt = \"{parts}\" }}");
        let sandbox = project(&format!("name = 't'\noutput = 'a'\nsteps = [{call}{more}]"));
        let ran = sandbox.run_plan(&["--input", "<RxUN_xDIR>", "--arg", "tag=RUN_DIR"]).exits(0);
        assert_eq!(ran.stdout, "re: <RUN_DIR> <RUN_DIR> <RUN_DIR> <RUN_DIR>\n");
    }
}

#[test]
fn a_name_that_json_spells_with_escapes_stays_text() {
    let sandbox = project(
        "name = 't'\nsteps = [{ name = 'a', command = 'cat a.json' }, { name = 'b', command = ['echo', '{{a.json}}'] }]",
    );
    sandbox.write("a.json", r#""\u003cRUN_DIR\u003e""#);
    assert_eq!(sandbox.run_plan(&[]).exits(0).stdout, "<RUN_DIR>\n");
}

#[test]
fn each_plan_has_its_own_plan_dir() {
    let own = r#"{ name = 'own', command = ['sh', '-c', 'echo $0 $PLANC_PLAN_DIR $1', '{{PLAN_DIR}}', '{{input}}'] }"#;
    let sandbox = project("");
    sandbox.write("lib/inner.toml", format!("name = 'inner'\nsteps = [{own}]"));
    let used = "{ name = 'used', use = '../lib/inner.toml', input = '{{own}}' }";
    sandbox.write("plans/outer.toml", format!("name = 'outer'\nsteps = [{own}, {used}]"));
    let ran = sandbox.planc(&["run", "plans/outer.toml", "--input", "x"]).exits(0);
    assert_eq!(sandbox.redact(&ran.stdout), "/project/lib /project/lib /project/plans /project/plans x\n");
    assert!(sandbox.read(sandbox.last_journal()).contains("<PLAN_DIR=inner> <PLAN_DIR> <PLAN_DIR> x"));
}

#[test]
fn a_question_shows_the_path() {
    let sandbox =
        project("name = 't'\nsteps = [{ name = 'q', ask = { prompt = 'See {{RUN_DIR}}', actions = ['Go'] } }]");
    let ran = sandbox.run_plan(&[]).exits(3);
    let shown = format!("See {}", run_dir(&sandbox).display());
    assert!(ran.stderr.contains(&shown) && sandbox.planc(&["show", "last"]).stdout.contains(&shown));
}

#[test]
fn a_reader_that_could_not_read_run_dir_is_refused() {
    let sandbox = project("name = 't'\nsteps = [{ name = 'a', agent = 'explore', prompt = 'Read {{RUN_DIR}}' }]");
    sandbox.script("hotl", "exit 1");
    sandbox
        .planc(&["run", "plan.toml", "--backend", "hotl"])
        .exits(2)
        .says("cannot let agent `explore` read `RUN_DIR`");
}

#[test]
fn a_path_that_no_value_could_make_valid_does_not_compile() {
    let sandbox = project("");
    for path in ["../{{input}}", "/etc/x", ".git/hooks/{{input}}", ".{{input}}", "{{input}}/"] {
        sandbox.write("plan.toml", writing(path));
        let compiled = sandbox.planc(&["compile", "plan.toml"]).exits(1);
        assert!((compiled.stdout + &compiled.stderr).contains("this path cannot be written"), "{path}");
    }
}
