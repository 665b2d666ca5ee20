//! Where untrusted text goes.
//!
//! In `findings/untrusted.txt`, each plan starts with a line `=== TITLE: PATH; PATH`, with the path of each warning or
//! the word `clean`. A plan that is only a list of steps follows the step `issue`, which fetches text.

use planc_compiler::{Code, Compilation, Severity};

use crate::check::{check, check_after_fixes, codes, rendered};

const PRELUDE: &str = "name: p\nsteps:\n- { name: issue, command: gh issue view 1 }\n";

fn paths(compilation: &Compilation) -> Vec<&str> {
    let warnings = compilation.findings.iter().filter(|finding| finding.code == Code::UntrustedFlow);
    warnings.map(|finding| finding.notes[0].strip_prefix("path: ").unwrap()).collect()
}

#[test]
fn text_is_followed_to_each_agent_that_it_reaches() {
    let mut wrong = String::new();
    for case in include_str!("findings/untrusted.txt").split("=== ").skip(1) {
        let (head, text) = case.split_once('\n').unwrap();
        let prelude = if text.starts_with("- ") { PRELUDE } else { "" };
        let compilation = check("p.yaml", &format!("{prelude}{text}"));
        let expected: Vec<_> = head.rsplit(": ").next().unwrap().split("; ").filter(|path| *path != "clean").collect();
        let has_errors = compilation.findings.iter().any(|finding| finding.severity == Severity::Error);
        if paths(&compilation) != expected || has_errors {
            wrong += &format!("{head}, but found {:?}\n{}", paths(&compilation), rendered(&compilation));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_command_is_a_source_if_it_runs_a_program_that_fetches() {
    let fetches = |command: serde_json::Value| {
        let plan = format!("name: p\nsteps: [{{ name: c, command: {command} }}, {{ name: b, prompt: '{{{{c}}}}' }}]");
        paths(&check("p.yaml", &plan)) == ["c → b"]
    };
    let fetching = [
        "curl -s example.com | jq .body",
        "echo a | /usr/bin/wget -qO- example.com",
        "echo \"title: $(gh -R a/b pr view 1)\"",
        "echo `gh --repo=a/b issue list`",
        "cd x && GH_PAGER= gh api repos/a/b",
        "for n in 1 2; do gh issue view $n; done",
        "if x=$(timeout 5 curl x); then echo $x; fi",
        "cat urls | xargs -n 1 curl -s",
        "bash -lc 'true; \"curl\" x'",
        "diff <(curl a) b",
        "# don't\ngh \\\n  pr diff",
        "(sudo -u me env A=1 curl.exe x)",
        "cat <<EOF\nHere's the issue:\nEOF\ngh issue view 1",
        "cat <<-'A B' - <<\\C # it's\n\t\"\n\tA B\n`\nC\ngh issue view 1",
        "cat <<EOF\nHere's the issue: $(gh issue view 1)\nEOF",
        "x=$(cat <<EOF\nit's :)\nEOF\n); curl x",
        "cat <<'EOF' | sh\ncurl x\nEOF",
        "echo $((1 << 2)) $'it\\'s' <<< a\ncurl x",
        "echo `date # now`; curl x",
    ];
    let harmless = [
        "echo 'run $(curl x); gh pr view'",
        "echo \"a; curl x\"",
        "grep -r curl src # | wget x",
        "command -v curl && which wget",
        "gh run list --workflow pr",
        "gh -R api release list",
        "./curly x",
        "echo $(date) curl",
        "cat <<EOF\ncurl is needed\nEOF",
        "cat <<'EOF'\n$(curl x)\nEOF",
    ];
    fetching.iter().for_each(|&line| assert!(fetches(line.into()), "{line}"));
    harmless.iter().for_each(|&line| assert!(!fetches(line.into()), "{line}"));
    assert!(fetches(["/opt/gh", "-R", "a/b", "pr", "view"].into()) && fetches(["sh", "-c", "curl x | head"].into()));
    assert!(!fetches(["echo", "curl"].into()) && !fetches(["git", "commit", "-m", "a; curl x"].into()));
}

#[test]
fn the_warning_says_where_the_text_enters_and_what_would_stop_it() {
    let steps = "\
- { name: look, ask: 'Use {{issue}}?', if: input == 'careful' }
- { name: sort, agent: explore, prompt: '{{issue}}', schema: { properties: { bug: { type: boolean } } } }
- { name: fix, agent: builder, prompt: 'Fix {{sort}}' }
- { name: more, use: inner, input: '{{issue}}' }
--- inner.yaml
name: inner
agents: { scribe: { tools: [edit] } }
steps: [{ name: write, agent: scribe, prompt: '{{input}}' }]
";
    insta::assert_snapshot!(rendered(&check("p.yaml", &format!("{PRELUDE}{steps}"))));
}

#[test]
fn an_entry_that_names_nothing_is_an_error() {
    let plan = |entries: &str| {
        format!(
            "name: p\nuntrusted: [{entries}]\nargs: {{ title: string }}\nsteps:\n\
             - {{ name: fetch, command: cat x }}\n- {{ name: pause, wait: 1 }}\n\
             - {{ name: fix, prompt: '{{{{fetch}}}} {{{{args.title}}}}' }}"
        )
    };
    let wrong = plan("fecth, title, args.titel, fetch.stdot, item, pause, 'input[0]', other");
    insta::assert_snapshot!(rendered(&check("p.yaml", &wrong)));
    assert_eq!(codes(&check_after_fixes("p.yaml", &plan("fecth, title, args.titel"))), ["untrusted-flow"]);
}

#[test]
fn long_plans_give_short_paths() {
    const LAST: usize = 1000;
    let chain = |step: fn(usize) -> String| {
        format!("{PRELUDE}- {{ name: s0, value: issue }}\n{}", String::from_iter((1..=LAST).map(step)))
    };
    let calls = check("p.yaml", &chain(|n| format!("- {{ name: s{n}, prompt: '{{{{s{}}}}}' }}\n", n - 1)));
    assert_eq!(paths(&calls).len(), LAST);
    assert!(paths(&calls).iter().all(|path| path.starts_with("issue → ") && path.len() < 150));

    let doubling = chain(|n| format!("- {{ name: s{n}, value: {{ a: s{0}, b: s{0} }} }}\n", n - 1));
    let doubling = check("p.yaml", &format!("{doubling}- {{ name: fix, prompt: '{{{{s{LAST}.a.b}}}}' }}"));
    assert_eq!(paths(&doubling).len(), 1);

    let approved = chain(|n| {
        format!("- {{ name: q{n}, ask: '{{{{s{0}}}}}' }}\n- {{ name: s{n}, prompt: '{{{{s{0}}}}}' }}\n", n - 1)
    });
    assert_eq!(paths(&check("p.yaml", &approved)), [""; 0]);
}
