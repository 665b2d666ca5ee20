//! Turns signals into a clean stop.

use planc_runtime::{LiveMessage, RunHandle};
use planc_vm::Halt;

/// Stops the run on the first signal, with a grace period for its child processes. A second signal kills them.
pub fn relay(handle: RunHandle) {
    let Ok(mut signals) = Signals::listen() else { return };
    tokio::spawn(async move {
        let why = signals.next().await;
        handle.stop(why.clone());
        if why == Halt::Interrupted {
            handle.notify(LiveMessage::Info("stopping; press Ctrl-C again to kill what is still running".into()));
        }
        handle.kill(signals.next().await);
    });
}

/// Makes exceeding `ulimit -f` an ordinary write error instead of a fatal signal.
pub fn survive_size_limit() {
    // The handler outlives the runtime that installs it.
    #[cfg(unix)]
    if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_io().build() {
        let _inside = runtime.enter();
        let _ = tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into());
    }
}

#[cfg(unix)]
pub struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
    hangup: Option<tokio::signal::unix::Signal>,
}

#[cfg(unix)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // Installing a handler would undo `nohup`.
        let hangup = (!is_hangup_ignored()).then(|| signal(SignalKind::hangup())).transpose()?;
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())?, hangup })
    }

    pub async fn next(&mut self) -> Halt {
        // Only a first signal can be a hang-up. A closing terminal sends several, which must not kill the clean-up.
        let mut hangup = self.hangup.take();
        tokio::select! {
            _ = self.interrupt.recv() => Halt::Interrupted,
            _ = self.terminate.recv() => Halt::Requested,
            Some(()) = async { hangup.as_mut()?.recv().await } => Halt::Interrupted,
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "no safe wrapper reads how a signal is handled")]
fn is_hangup_ignored() -> bool {
    // SAFETY: All zeros are a valid `sigaction`, and without a new action the call only writes the current one to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn next(&mut self) -> Halt {
        self.0.recv().await;
        Halt::Interrupted
    }
}
