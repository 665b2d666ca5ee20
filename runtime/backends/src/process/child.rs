//! Supervises a running child, servicing its three pipes concurrently until it exits or has to be terminated.

use std::borrow::Cow;
use std::future::pending;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};

use crate::process::capture::{Capture, Finished, Stream, Termination};
use crate::process::marker::Marker;
use crate::process::{Background, CancelToken, os};

/// How long to keep reading after the child exits. A process that holds the pipes for longer is running in the
/// background.
const LINGER: Duration = Duration::from_millis(250);

/// What a listener wants to happen after it has seen a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    Continue,
    /// Writes these bytes to the stdin of an [interactive](crate::process::Job::interactive) child.
    Write(Vec<u8>),
    /// Terminates the child and its descendants.
    End,
}

pub type Listener<'a> = &'a mut (dyn FnMut(Stream, &str) -> Next + Send);

pub struct Running<'a, 'b> {
    /// Declared before `child` so that it is dropped first, while the process id still belongs to this child.
    tree: os::ProcessTree,
    child: Child,
    pipes: Pipes<'a, 'b>,
}

impl<'a, 'b> Running<'a, 'b> {
    pub fn new(
        mut child: Child,
        marker: Marker,
        input: Cow<'a, [u8]>,
        interactive: bool,
        listener: Option<Listener<'b>>,
    ) -> Self {
        let tree = os::ProcessTree::of(&child, marker);
        let stdin = StdinWriter { pipe: child.stdin.take(), input, written: 0, interactive };
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        Self { tree, child, pipes: Pipes { stdin, stdout, stderr, capture: Capture::default(), listener } }
    }

    pub async fn finish(
        mut self,
        timeout: Option<Duration>,
        idle_timeout: Option<Duration>,
        allows_background: bool,
        cancel: &CancelToken,
    ) -> Finished {
        let termination = tokio::select! {
            biased;
            termination = self.pipes.serve_until_interrupted(idle_timeout) => termination,
            status = self.child.wait() => status.map_or(Termination::Exited(-1), termination_of),
            () = cancel.cancelled() => Termination::Cancelled,
            () = self.tree.stopped_for_terminal() => Termination::WantedTerminal,
            limit = expiry(timeout) => Termination::TimedOut(limit),
        };
        let (termination, background) = match termination {
            Termination::Exited(_) | Termination::Signalled(_) => {
                self.after_exit(termination, allows_background, cancel).await
            }
            _ => (self.end(termination, cancel).await, None),
        };
        self.tree.release();
        Finished { termination, background, capture: self.pipes.close() }
    }

    async fn after_exit(
        &mut self,
        termination: Termination,
        allows_background: bool,
        cancel: &CancelToken,
    ) -> (Termination, Option<Background>) {
        self.pipes.stdin.pipe = None;
        let interruption = self.pipes.linger().await;
        // The descendants of a child that crashed were not meant to keep running.
        if interruption.is_none() && matches!(termination, Termination::Exited(_)) {
            self.tree.record_pipes(self.pipes.stdout.as_ref(), self.pipes.stderr.as_ref());
            let background = self.tree.background();
            if allows_background || background.is_none() {
                return (termination, background);
            }
        }
        (self.end(interruption.unwrap_or(termination), cancel).await, None)
    }

    async fn end(&mut self, termination: Termination, cancel: &CancelToken) -> Termination {
        self.tree.record_pipes(self.pipes.stdout.as_ref(), self.pipes.stderr.as_ref());
        self.pipes.stdin.pipe = None;
        // A child may write while it cleans up, and must not block on a full pipe.
        let drain = async {
            while !self.pipes.capture.overflows() {
                self.pipes.serve_until_interrupted(None).await;
            }
            (self.pipes.stdout, self.pipes.stderr) = (None, None);
            pending().await
        };
        tokio::select! {
            biased;
            () = Box::pin(self.tree.end(cancel)) => {}
            () = drain => {}
        }
        let _ = tokio::time::timeout(LINGER, self.child.wait()).await;
        self.pipes.linger().await;
        termination
    }
}

async fn expiry(timeout: Option<Duration>) -> Duration {
    let Some(limit) = timeout else { return pending().await };
    tokio::time::sleep(limit).await;
    limit
}

fn termination_of(status: ExitStatus) -> Termination {
    status.code().map_or_else(|| Termination::Signalled(os::signal_of(status)), Termination::Exited)
}

struct Pipes<'a, 'b> {
    stdin: StdinWriter<'a>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    capture: Capture,
    listener: Option<Listener<'b>>,
}

impl Pipes<'_, '_> {
    async fn serve_until_interrupted(&mut self, idle_timeout: Option<Duration>) -> Termination {
        loop {
            let interruption = tokio::select! {
                biased;
                interruption = self.serve_once() => interruption,
                limit = expiry(idle_timeout) => Some(Termination::Idle(limit)),
            };
            if let Some(interruption) = interruption {
                return interruption;
            }
        }
    }

    /// Reads the remaining output, for at most [`LINGER`].
    async fn linger(&mut self) -> Option<Termination> {
        let rest = async {
            while self.stdout.is_some() || self.stderr.is_some() {
                if let Some(interruption) = self.serve_once().await {
                    return Some(interruption);
                }
            }
            None
        };
        tokio::time::timeout(LINGER, rest).await.ok().flatten()
    }

    async fn serve_once(&mut self) -> Option<Termination> {
        let (stream, fresh) = tokio::select! {
            biased;
            () = self.stdin.write_some() => return None,
            fresh = read_some(&mut self.stdout, &mut self.capture.stdout.bytes) => (Stream::Stdout, fresh),
            fresh = read_some(&mut self.stderr, &mut self.capture.stderr.bytes) => (Stream::Stderr, fresh),
        };
        if self.capture.overflows() { Some(Termination::Overflowed) } else { self.notify_listener(stream, fresh) }
    }

    fn notify_listener(&mut self, stream: Stream, fresh: usize) -> Option<Termination> {
        let lines = self.capture.complete_lines(stream, fresh);
        let listener = self.listener.as_mut()?;
        for line in self.capture.text(stream, lines).lines() {
            match listener(stream, line) {
                Next::Continue => {}
                Next::Write(bytes) => self.stdin.input.to_mut().extend(bytes),
                Next::End => {
                    self.listener = None;
                    return Some(Termination::StoppedByListener);
                }
            }
        }
        None
    }

    fn close(mut self) -> Capture {
        self.notify_listener(Stream::Stdout, 0);
        self.notify_listener(Stream::Stderr, 0);
        discard(self.stdout);
        discard(self.stderr);
        self.capture
    }
}

/// Returns the number of bytes read. It returns zero once at the end of the stream, and never completes after that.
async fn read_some(pipe: &mut Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) -> usize {
    let Some(open) = pipe else { return pending().await };
    bytes.reserve(4096);
    let fresh = open.read_buf(bytes).await.unwrap_or(0);
    if fresh == 0 {
        *pipe = None;
    }
    fresh
}

/// Keeps draining a pipe, because a server that a command left in the background would get SIGPIPE at its next log
/// line.
fn discard(pipe: Option<impl AsyncRead + Unpin + Send + 'static>) {
    if let Some(mut pipe) = pipe {
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
    }
}

struct StdinWriter<'a> {
    pipe: Option<ChildStdin>,
    input: Cow<'a, [u8]>,
    written: usize,
    interactive: bool,
}

impl StdinWriter<'_> {
    async fn write_some(&mut self) {
        let rest = &self.input[self.written..];
        let Some(pipe) = self.pipe.as_mut().filter(|_| !rest.is_empty()) else { return pending().await };
        // A child is allowed to close its stdin without reading it.
        let count = pipe.write(rest).await.unwrap_or(0);
        self.written += count;
        if count == 0 || (self.written == self.input.len() && !self.interactive) {
            self.pipe = None;
        }
    }
}
