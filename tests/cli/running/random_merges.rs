//! Checks on random repositories that whatever anyone wrote is in the tree or in a named diff, and that a merge which
//! is reported as done has applied its whole change.
//!
//! Every edit writes a token that occurs nowhere else, and logs what it did as a [`Claim`]. The user's edits and the
//! kill are triggered by planc's own calls to git, so they fall inside snapshots and merges.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// The outer repository ignores `build/` and `*.log`, and `lib` is a submodule.
const FILES: [&str; 6] = ["a", "src/b", "src/c", "build/tracked", "lib/d", "lib/e.log"];
const MODES: [u32; 4] = [0o644, 0o600, 0o755, 0o640];

#[derive(Clone, Debug)]
enum Edit {
    Insert {
        file: &'static str,
        line: u32,
    },
    Create {
        place: &'static str,
        mode: u32,
        is_empty: bool,
    },
    /// Creates enough files for a kill to fall between them.
    CreateMany,
    Move {
        file: &'static str,
        place: &'static str,
        with_git: bool,
    },
    Delete {
        file: &'static str,
    },
}

#[derive(Clone, Copy, Debug)]
enum Kill {
    AtGitCall(u32),
    WhileMerging,
}

#[derive(Clone, Debug)]
struct Scenario {
    /// The mode of each of [`FILES`], whether it is empty, and whether it has an uncommitted edit.
    files: [(u32, bool, bool); 6],
    items: Vec<Vec<Edit>>,
    /// The files to which the user appends, each at a call to git.
    saves: Vec<(u32, &'static str)>,
    kill: Kill,
    forks: bool,
}

fn scenarios() -> impl Strategy<Value = Scenario> {
    let (file, place, mode) =
        (|| select(&FILES[..]), || select(&["", "new/", "build/", "lib/"][..]), || select(&MODES[..]));
    let edit = prop_oneof![
        4 => (file(), 1..8_u32).prop_map(|(file, line)| Edit::Insert { file, line: line * 4 }),
        2 => (place(), mode(), any::<bool>())
            .prop_map(|(place, mode, is_empty)| Edit::Create { place, mode, is_empty }),
        1 => Just(Edit::CreateMany),
        3 => (file(), place(), any::<bool>()).prop_map(|(file, place, with_git)| Edit::Move { file, place, with_git }),
        1 => file().prop_map(|file| Edit::Delete { file }),
    ];
    (
        prop::array::uniform6((mode(), prop::bool::weighted(0.2), prop::bool::weighted(0.3))),
        prop::collection::vec(prop::collection::vec(edit, 1..4), 2..4),
        prop::collection::vec((10..70_u32, file()), 0..4),
        prop_oneof![(5..55_u32).prop_map(Kill::AtGitCall), Just(Kill::WhileMerging)],
        any::<bool>(),
    )
        .prop_map(|(files, items, saves, kill, forks)| Scenario { files, items, saves, kill, forks })
}

/// A line of an author's log, which says what must hold once that author's work is in the tree.
enum Claim<'a> {
    Token(&'a str),
    Exists { path: &'a str, mode: Option<u32> },
    Gone(&'a str),
}

impl<'a> Claim<'a> {
    fn parse(line: &'a str) -> Self {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["token", token] => Self::Token(token),
            ["exists", path, mode] => Self::Exists { path, mode: mode.parse().ok() },
            ["gone", path] => Self::Gone(path),
            _ => panic!("{line}"),
        }
    }
}

impl Edit {
    /// Returns a script that makes the edit and prints its claims. `name` is unique.
    fn script(&self, name: &str, modes: &BTreeMap<&str, u32>) -> String {
        let token = format!("{name}.");
        match *self {
            Self::Insert { file, line } => format!(
                "if [ -f {file} ]; then text=$(head -n {line} {file}; echo {token}; tail -n +{} {file})
                echo \"$text\" >{file}; echo token {token}; fi",
                line + 1
            ),
            Self::Create { place, mode, is_empty } => {
                // Only the outer repository ignores this extension.
                let path = format!("{place}{name}{}", if place == "lib/" { ".log" } else { "" });
                let fill = if is_empty { String::new() } else { format!("echo {token} >{path}; echo token {token}") };
                let add = if place == "build/" { format!("real-git add -f {path}") } else { String::new() };
                format!(
                    "mkdir -p ./{place}; : >{path}; chmod {mode:o} {path}; echo exists {path} {mode}\n{fill}\n{add}"
                )
            }
            Self::CreateMany => format!("for n in $(seq 100); do echo $n >{name}-$n; echo exists {name}-$n -; done"),
            Self::Move { file, place, with_git } => {
                // Without git, a file is recognized at an ignored path only by its content, so it needs enough of that.
                let lines = if !with_git && place == "build/" { 32 } else { 0 };
                let program = if with_git { "real-git mv" } else { "mv" };
                format!(
                    "if [ -f {file} ] && [ $(wc -l <{file}) -ge {lines} ]; then
                    mkdir -p ./{place}; {program} {file} {place}{name}
                    echo gone {file}; echo exists {place}{name} {}; fi",
                    modes[file]
                )
            }
            Self::Delete { file } => {
                format!("if [ -f {file} ]; then cat {file} >>\"$HOME/deleted\"; rm {file}; echo gone {file}; fi")
            }
        }
    }
}

impl Scenario {
    fn create(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        let plan = format!(
            "name = 'p'\n[[steps]]\nname = 'items'\neach = '{}'\nisolation = 'worktree'\nmax_parallel = 2
            run = [{{ name = 'edit', agent = 'builder', prompt = '{{{{item}}}}' }}]",
            self.items.len()
        );
        sandbox.write("../plan.toml", plan);
        self.create_repository(&sandbox);
        let modes = FILES.into_iter().zip(self.files.map(|(mode, ..)| mode)).collect();
        for (item, edits) in (1..).zip(&self.items) {
            let scripts =
                edits.iter().enumerate().map(|(step, edit)| edit.script(&format!("item{item}-{step}"), &modes));
            sandbox.write(sandbox.home().join(format!("script-{item}")), scripts.collect::<Vec<_>>().join("\n"));
        }
        sandbox.script("agent", r#"read -r item; sh -e "$HOME/script-$item" >"$HOME/claims-$item" && echo ok"#);
        self.wrap_git(&sandbox);
        sandbox
    }

    fn create_repository(&self, sandbox: &Sandbox) {
        sandbox.write("lib/README", "");
        for (name, (mode, is_empty, _)) in FILES.into_iter().zip(self.files) {
            let lines = (1..=32).filter(|_| !is_empty).map(|line| format!("{name} {line}\n"));
            fs::set_permissions(sandbox.write(name, lines.collect::<String>()), PermissionsExt::from_mode(mode))
                .unwrap();
        }
        sandbox.write(".gitignore", "build/\n*.log\n");
        for folder in ["lib", "."] {
            for command in [&["init", "-q"][..], &["add", "-f", "."], &["commit", "-qm", "Begin"]] {
                sandbox.git(&[&["-C", folder], command].concat());
            }
        }
        let mut claims = String::new();
        for (number, name) in FILES.into_iter().enumerate().filter(|(number, _)| self.files[*number].2) {
            sandbox.write(name, format!("{}uncommitted{number}.\n", sandbox.read(name)));
            claims += &format!("token uncommitted{number}.\n");
        }
        sandbox.write(sandbox.home().join("claims-user"), claims);
    }

    /// Replaces git with a script that counts its calls, and saves a file or kills planc when their number is reached.
    fn wrap_git(&self, sandbox: &Sandbox) {
        fs::rename(sandbox.bin().join("git"), sandbox.bin().join("link")).unwrap();
        sandbox.script(
            "real-git",
            &format!("exec '{}' \"$@\"", sandbox.bin().join("link").read_link().unwrap().display()),
        );
        let saves = self.saves.iter().enumerate().map(|(number, (call, file))| {
            let (path, token) = (sandbox.project().join(file), format!("user{number}."));
            let save = format!("[ -f \"$f\" ] && echo {token} >>\"$f\" && grep -qF {token} \"$f\"");
            (*call, format!("f='{}'; {save} && echo token {token} >>\"$HOME/claims-user\"", path.display()))
        });
        let kill = if let Kill::AtGitCall(call) = self.kill { Some((call, "kill -9 $PPID".to_owned())) } else { None };
        let mut script = String::from("printf x >>\"$HOME/count\"; read -r calls <\"$HOME/count\"\n");
        for (number, (call, action)) in saves.chain(kill).enumerate() {
            let once = format!("\"$HOME/event-{number}\"");
            script += &format!("if [ ${{#calls}} -ge {call} -a ! -e {once} ] && mkdir {once}; then {action}; fi\n");
        }
        sandbox.script("git", &format!("{script}exec real-git \"$@\""));
    }

    /// Runs the plan until it ends by itself, and returns what planc printed on stderr and whether it was killed.
    fn run(&self, sandbox: &Sandbox) -> (String, bool) {
        let mut command = sandbox.command(&["run", "../plan.toml", "--agent-command", "agent"]);
        let log = sandbox.home().join("stderr");
        let mut child = command.stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        while matches!(self.kill, Kill::WhileMerging) && child.try_wait().unwrap().is_none() {
            if sandbox.runs().iter().any(|run| run.join("trees/.state/merge").exists()) {
                child.kill().unwrap();
            }
            std::thread::sleep(Duration::from_micros(300));
        }
        let (mut code, mut said) = (child.wait().unwrap().code().unwrap_or(-1), sandbox.read(log));
        let was_killed = code == -1;
        if was_killed {
            let ran = sandbox.resume(if self.forks { &["--plan", "../plan.toml"] } else { &[] });
            (code, said) = (ran.code, said + &ran.stderr);
        }
        assert!(code == 0 || code == 1 && said.contains("it conflicts with other changes"), "exit {code}:\n{said}");
        (said, was_killed)
    }
}

/// Returns the content and the mode of each file outside `.git`.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, (String, u32)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".git"));
    let files = paths.flat_map(|path| match path.metadata().unwrap() {
        found if found.is_dir() => files_in(&path),
        found => [(path.clone(), (fs::read_to_string(path).unwrap(), found.permissions().mode() & 0o777))].into(),
    });
    files.collect()
}

fn check(scenario: &Scenario) {
    let sandbox = scenario.create();
    let (said, was_killed) = scenario.run(&sandbox);
    let tree = files_in(&sandbox.project());
    let patches = said.lines().filter_map(|line| line.strip_prefix("unmerged diff: "));
    let kept: String = patches.map(|patch| sandbox.read(patch)).collect();
    let deleted = sandbox.home_file_lines("deleted");
    assert!(!tree.keys().any(|path| path.to_str().unwrap().contains(".planc-")), "a draft is left:\n{said}");

    // A merge that is taken back after a kill leaves alone what the user has edited since it was written.
    let may_stay = |text: &str| was_killed && text.contains("user");
    let items = (0..scenario.items.len())
        .map(|item| ((item + 1).to_string(), said.contains(&format!("✓ items[{item}]:merge"))));
    for (author, is_merged) in items.chain([("user".into(), true)]) {
        for line in sandbox.home_file_lines(&format!("claims-{author}")) {
            let file = |path: &str| tree.get(&sandbox.project().join(path));
            let holds = match (Claim::parse(&line), is_merged) {
                (Claim::Token(token), _) if deleted.iter().any(|line| line == token) => true,
                // Two moves of one file each carry its tokens, but no file may have a token twice.
                (Claim::Token(token), true) => {
                    tree.values().map(|(text, _)| text.matches(token).count()).max() == Some(1)
                }
                (Claim::Token(token), false) => {
                    kept.contains(token) && !tree.values().any(|(text, _)| text.contains(token) && !may_stay(text))
                }
                (Claim::Exists { path, mode }, true) => {
                    file(path).is_some_and(|file| mode.is_none_or(|it| it == file.1))
                }
                (Claim::Exists { path, .. }, false) => {
                    kept.contains(path) && file(path).is_none_or(|(text, _)| may_stay(text))
                }
                (Claim::Gone(path), true) => file(path).is_none_or(|(text, _)| text.starts_with("user")),
                (Claim::Gone(path), false) => kept.contains(path),
            };
            assert!(holds, "`{line}` of author {author} does not hold:\n{said}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()),
        // The kill makes a case depend on timing, so a smaller one need not fail in the same way.
        max_shrink_iters: 0,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_work_is_lost_to_a_merge_a_save_or_a_kill(scenario in scenarios()) {
        check(&scenario);
    }
}
