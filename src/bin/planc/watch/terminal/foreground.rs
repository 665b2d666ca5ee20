//! Runs a child process on the terminal, and restores the terminal however the child ends.

use std::fs::File;
use std::io;
use std::process::ExitStatus;

use tokio::process::{Child, Command};

const DEVICES: [&str; 2] = if cfg!(windows) { ["CONIN$", "CONOUT$"] } else { ["/dev/tty"; 2] };

/// The terminal that controls this process, whatever its standard streams are connected to.
pub struct Tty {
    input: File,
    pub output: File,
}

impl Tty {
    /// Returns `None` without a terminal, and in a background job, which would be suspended with all its calls.
    pub fn open() -> Option<Self> {
        let [input, output] = DEVICES.map(|device| File::options().read(true).write(true).open(device).ok());
        Some(Self { input: input?, output: output? }).filter(Self::is_foreground)
    }

    /// Runs a program on the terminal, with `stdin` in place of the keyboard if it is given. Dropping the future ends
    /// the program.
    pub async fn run(&self, command: &mut Command, stdin: Option<File>) -> io::Result<ExitStatus> {
        let stdin = stdin.map_or_else(|| self.input.try_clone(), Ok)?;
        command.stdin(stdin).stdout(self.output.try_clone()?).stderr(self.output.try_clone()?).kill_on_drop(true);
        // What was typed or pasted before a prompt appeared must not answer it.
        self.discard_input();
        ForegroundChild::start(self, command)?.child.wait().await
    }

    #[cfg(unix)]
    fn is_foreground(&self) -> bool {
        rustix::termios::tcgetpgrp(&self.output).is_ok_and(|foreground| foreground == rustix::process::getpgrp())
    }

    #[cfg(not(unix))]
    fn is_foreground(&self) -> bool {
        true
    }

    fn discard_input(&self) {
        #[cfg(unix)]
        let _ = rustix::termios::tcflush(&self.input, rustix::termios::QueueSelector::IFlush);
    }
}

/// A child that uses the terminal, and the modes that the terminal had before.
struct ForegroundChild<'a> {
    child: Child,
    #[cfg_attr(not(unix), expect(dead_code))]
    tty: &'a Tty,
    #[cfg(unix)]
    modes: rustix::termios::Termios,
}

impl<'a> ForegroundChild<'a> {
    fn start(tty: &'a Tty, command: &mut Command) -> io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            modes: rustix::termios::tcgetattr(&tty.input)?,
            child: command.spawn()?,
            tty,
        })
    }
}

#[cfg(unix)]
impl ForegroundChild<'_> {
    /// Asks the child to end, so that an editor or a pager can leave its screen, and kills it after a second.
    fn end_child(&mut self) {
        use rustix::process::{Pid, Signal, kill_process};
        let Some(pid) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return };
        for signal in [Signal::TERM, Signal::KILL] {
            let _ = kill_process(pid, signal);
            for _ in 0..200 {
                if !matches!(self.child.try_wait(), Ok(None)) {
                    return;
                }
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        }
    }
}

#[cfg(unix)]
impl Drop for ForegroundChild<'_> {
    fn drop(&mut self) {
        use std::io::Write;

        use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
        const BRACKETED_PASTE_OFF: &[u8] = b"\x1b[?2004l";

        self.end_child();
        if !self.tty.is_foreground() {
            return;
        }
        if tcgetattr(&self.tty.input).is_ok_and(|modes| modes.local_modes != self.modes.local_modes) {
            let _ = (&self.tty.output).write_all(BRACKETED_PASTE_OFF);
        }
        let _ = tcsetattr(&self.tty.input, OptionalActions::Now, &self.modes);
        // The rest of an answer must not reach the shell.
        self.tty.discard_input();
    }
}
