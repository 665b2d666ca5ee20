//! Tests runs on a pseudo-terminal.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{Read, Write};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::questions::GATE;
use super::*;

struct Terminal {
    keyboard: File,
    shell: Child,
    /// The output since the last text that `expect` matched.
    shown: Vec<u8>,
    marks_pastes: bool,
}

impl Terminal {
    /// Runs a shell command in which `$0` is planc.
    fn with(sandbox: &Sandbox, line: &str) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let line = format!("exec <> {name} >&0 2>&0; {line}");
        let mut command = sandbox.program("setsid");
        // When a session leader opens a terminal, that becomes its controlling terminal.
        let shell =
            command.args(["sh", "-c", &line, env!("CARGO_BIN_EXE_planc")]).env("TERM", "xterm").spawn().unwrap();
        Self { keyboard: master.into(), shell, shown: Vec::new(), marks_pastes: false }
    }

    #[track_caller]
    fn expect(&mut self, text: &str) -> &mut Self {
        while !self.shown.ends_with(text.as_bytes()) {
            let mut byte = [0];
            let read = self.keyboard.read_exact(&mut byte);
            assert!(read.is_ok(), "never shown: {text}\n{}", String::from_utf8_lossy(&self.shown));
            self.shown.extend(byte);
        }
        self.note_paste_mode();
        self.shown.clear();
        self
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Reads to the end, and checks that the terminal is as it was found.
    fn exits_restored(&mut self, code: i32) {
        use rustix::termios::{LocalModes, tcgetattr};
        assert_eq!(self.exit_code(), Some(code));
        assert!(tcgetattr(&self.keyboard).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
        assert!(!self.marks_pastes);
    }

    fn note_paste_mode(&mut self) {
        let shown = String::from_utf8_lossy(&self.shown);
        if let Some((_, rest)) = shown.rsplit_once("\x1b[?2004") {
            self.marks_pastes = rest.starts_with('h');
        }
    }

    fn exit_code(&mut self) -> Option<i32> {
        // Reading ends with an error once the other side has closed the terminal.
        let _ = self.keyboard.read_to_end(&mut self.shown);
        self.note_paste_mode();
        self.shell.wait().unwrap().code()
    }
}

const PIPED: &str = "echo it | \"$0\" run plan.toml --agent-command agent";

#[test]
fn a_person_answers_although_stdin_carried_the_input() {
    let sandbox = project(GATE);
    let mut terminal = Terminal::with(&sandbox, PIPED);
    terminal.expect("Ship re: draft it?").expect("note:").press("gently\n").expect("[1 Ship, 2 Hold]:").press("\n");
    terminal.expect("\n").expect("[1 Ship, 2 Hold]:").press("sh\n").expect("re: Ship gently");
    assert_eq!(terminal.exit_code(), Some(0));
}

/// Types at the field `note`, chooses `Ship`, and returns the note as the plan got it.
fn note_after(sandbox: &Sandbox, variables: &str, type_note: impl FnOnce(&mut Terminal) -> &mut Terminal) -> String {
    let mut terminal = Terminal::with(sandbox, &format!("export {variables}; {PIPED}"));
    type_note(terminal.expect("then choose: 1 Ship, 2 Hold").expect("note: "));
    terminal.expect("[1 Ship, 2 Hold]:").press("1\r").exits_restored(0);
    sandbox.planc(&["replay", "last"]).stdout.strip_prefix("re: Ship ").unwrap().trim_end().into()
}

#[test]
fn a_text_can_be_edited_and_can_have_several_lines() {
    let (sandbox, left) = (project(GATE), "\x1b[D");
    let keys = format!("gntly{}é\x7fe\x05\x1b\rnow\r", left.repeat(4));
    assert_eq!(note_after(&sandbox, "TERM=xterm", |terminal| terminal.press(&keys)), "gently\nnow");
}

#[test]
fn the_first_line_of_a_text_keeps_its_indentation() {
    let note = note_after(&project(GATE), "TERM=xterm", |terminal| terminal.press("\x1b[200~  a\r  b\x1b[201~\r"));
    assert_eq!(note, "  a\n  b");
}

#[test]
fn a_diff_shows_its_control_characters() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', command = 'mv ../new .' }]");
    sandbox.write("../new", "one \x1b]two\x07\n");
    sandbox.git(&["init", "-q"]);
    sandbox.run_plan(&[]).exits(0);
    assert_eq!(Terminal::with(&sandbox, "\"$0\" show last --diff").expect("+one ␛]two␇").exit_code(), Some(0));
    assert!(sandbox.planc(&["show", "last", "--diff"]).stdout.contains("+one \x1b]two\x07"));
}

#[test]
fn the_second_line_of_a_paste_is_kept_and_chooses_nothing() {
    let sandbox = project(GATE);
    for (variables, paste) in [
        ("TERM=xterm", "\x1b[200~first\r\tHold\x1b[201~\r"),
        ("TERM=xterm", "first\r\tHold\r"),
        ("TERM=xterm", "first\r\n\tHold\r\n"),
        ("TERM=dumb", "first\r\tHold\r"),
    ] {
        assert_eq!(note_after(&sandbox, variables, |terminal| terminal.press(paste)), "first\n\tHold", "{paste:?}");
    }
}

#[test]
fn what_is_typed_ahead_answers_no_question() {
    let sandbox = project(&GATE.replace(", fields = [{ name = \"note\" }]", "").replace(" {{ship.fields.note}}", "!"));
    sandbox.create_marker("hang-draft");
    let mut terminal = Terminal::with(&sandbox, PIPED);
    terminal.expect("explore").press("Ship\r").expect("Ship");
    sandbox.remove_marker("hang-draft");
    terminal.expect("[1 Ship, 2 Hold]:").press("Hold\r").exits_restored(4);
}

#[test]
fn the_editor_continues_the_text_and_a_failing_one_loses_nothing() {
    let sandbox = project(GATE);
    sandbox.script("edit", r#"printf '\r\n%s\r\n' "$1" >> "$2""#);
    let variables = "VISUAL='edit \"and more\"' EDITOR=false";
    assert_eq!(note_after(&sandbox, variables, |terminal| terminal.press("begun\x07")), "begun\nand more");
    let kept = note_after(&sandbox, "VISUAL= EDITOR=false", |terminal| {
        terminal.press("begun\x07").expect("`false` ended").expect("note: begun").press("!\r")
    });
    assert_eq!(kept, "begun!");
}

#[test]
fn a_long_question_is_paged_as_plain_text_that_hides_nothing() {
    let sandbox = project(GATE);
    sandbox.script("agent", r"printf '\033]0;title\007\033[1;31m'; seq 100");
    sandbox.script("pager", r#"cat > "$HOME/paged""#);
    let mut terminal = Terminal::with(&sandbox, &format!("export PAGER=pager; {PIPED} -q"));
    terminal.expect("ship asks:\r\n  …\r\n  │ 98").expect("note:").press("\x04").exits_restored(3);
    let paged = sandbox.home_file_lines("paged");
    assert_eq!((paged.len(), &*paged[1]), (101, "  │ Ship ␛]0;title␇1"));
}

#[test]
fn ctrl_c_and_a_stop_restore_the_terminal() {
    let sandbox = project(GATE);
    let run = "exec \"$0\" run plan.toml --agent-command agent --input x";
    Terminal::with(&sandbox, run).expect("note:").press("half\x03").exits_restored(130);
    let mut terminal = Terminal::with(&sandbox, run);
    terminal.expect("note:").press("half").expect("f");
    signal(&terminal.shell, rustix::process::Signal::TERM);
    terminal.exits_restored(5);
}

#[test]
fn a_stop_ends_the_editor_and_restores_the_terminal() {
    let sandbox = project(GATE);
    sandbox.script("edit", r#"echo $$ > "$HOME/pids"; stty raw -echo; echo editing; exec sleep 600"#);
    let run = "VISUAL=edit exec \"$0\" run plan.toml --agent-command agent --input x";
    let mut terminal = Terminal::with(&sandbox, run);
    terminal.expect("note:").press("\x07").expect("editing");
    signal(&terminal.shell, rustix::process::Signal::TERM);
    terminal.exits_restored(5);
    assert!(!is_alive(&sandbox.home_file_lines("pids")[0]));
}

#[test]
fn progress_and_events_wait_until_the_question_is_answered() {
    let sandbox = project(
        r#"name = "both"
[[steps]]
name = "both"
parallel = true
run = [{ name = "slow", agent = "explore", prompt = "x" }, { name = "ship", ask = "Ship?" }]"#,
    );
    sandbox.create_marker("hang-slow");
    let mut terminal = Terminal::with(&sandbox, &format!("{PIPED} --format jsonl"));
    terminal.expect("your answer");
    sandbox.remove_marker("hang-slow");
    wait_until("the call ends", || sandbox.read(sandbox.last_journal()).contains("re: x"));
    terminal.press("1\r").expect("\x1b[?2004l").expect("re: x").expect("re: x").exits_restored(0);
}

#[test]
fn ctrl_d_leaves_the_question_for_later() {
    let sandbox = project(GATE);
    let mut terminal = Terminal::with(&sandbox, PIPED);
    assert_eq!(terminal.expect("note:").press("\x04").expect("--answer").exit_code(), Some(3));
}

#[test]
fn a_question_times_out_on_the_terminal() {
    let sandbox = project(
        &GATE.replace("fields = [{ name = \"note\" }]", "timeout_secs = 1").replace(" {{ship.fields.note}}", "!"),
    );
    Terminal::with(&sandbox, PIPED).expect("ship: timed out").exits_restored(4);
}

/// A script that imitates Claude Code's output. It requests one tool, waits, and reports that the tool was denied.
const CLAUDE: &str = r#"echo "$@" > "$HOME/flags"
echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Read","input":{"file_path":"src/lib.rs"}}]}}'
while [ -e "$HOME/hang" ]; do sleep 0.05; done
denied='"permission_denials":[{"tool_name":"Read","tool_use_id":"1","tool_input":{"file_path":"src/lib.rs"}}]'
echo '{"type":"result","subtype":"success","is_error":false,"result":"ok","session_id":"s","num_turns":1,"modelUsage":{"m":{"costUSD":0.25}},'"$denied}""#;

#[test]
fn a_back_end_gets_the_remaining_budget_and_its_name_and_tools_are_shown() {
    let sandbox = project(CHAIN);
    sandbox.script("claude", CLAUDE);
    sandbox.create_marker("hang");
    let mut terminal = Terminal::with(&sandbox, "exec \"$0\" run plan.toml --input x --max-cost 2");
    terminal.expect("on claude, the first agent found on PATH").expect("src/lib.rs");
    sandbox.remove_marker("hang");
    assert_eq!(terminal.expect("1 tool use").expect("src/lib.rs was denied").exit_code(), Some(0));
    assert!(sandbox.home_file_lines("flags")[0].contains("--max-budget-usd 1.5"));
}

#[test]
fn the_live_view_shows_what_runs_and_what_is_spent() {
    let sandbox = project(CHAIN);
    sandbox.create_marker("hang-b");
    let mut terminal =
        Terminal::with(&sandbox, "exec \"$0\" run plan.toml --agent-command agent --input x --max-cost 2");
    terminal.expect(" b ").expect("explore").expect("$0.01 of $2.00").press("\x03").expect("planc resume");
    assert_eq!(terminal.exit_code(), Some(130));
}
