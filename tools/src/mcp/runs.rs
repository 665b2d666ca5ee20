//! The actions `run`, `resume`, `status` and `stop`.

use std::time::{Duration, Instant};

use planc_compiler::display::phrase::one_line;
use planc_runtime::journal::State;
use planc_runtime::{
    PendingRun, Replay, Resumption, Run, RunId, RunOutcome, RunScope, RunSummary, Session, StopRequest, block_on,
};
use planc_vm::{Halt, Status};

use super::background::BackgroundRuns;
use super::client::{Client, Event};
use super::error::{ToolError, ToolResult};
use super::progress::Progress;
use super::tool::DEFAULT_WAIT;
use crate::display::envelope;

/// The number of runs that `status` lists.
const MAX_LISTED: usize = 10;

/// How often `status` checks whether a run has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Checks a run, asks the user for approval, and drives the run until it ends or the call is cancelled.
pub fn launch(pending: PendingRun<'_>, client: &Client, wait: Duration) -> ToolResult {
    block_on(async {
        let checked = pending.preflight().await?;
        client.approve(checked.pending()).await?;
        let run = checked.begin().await?;
        client.send(Event::Started { id: run.id().clone(), wait });
        let (handle, watcher) = (run.handle(), client.clone());
        tokio::spawn(async move {
            watcher.cancelled().await;
            handle.stop(Halt::Requested);
        });
        let mut progress = Progress::new(client, run.id().clone());
        report(&run.drive(client, &mut progress).await?)
    })
}

pub fn resume(session: &Session, id: &str, client: &Client, wait: Duration) -> ToolResult {
    match session.prepare_resume(session.lock(&find(session, id)?.1)?, &mut ())? {
        Resumption::Finished(outcome) => report(&outcome),
        Resumption::Pending(pending) => launch(*pending, client, wait),
    }
}

pub fn stop(session: &Session, id: &str, client: &Client, background: &BackgroundRuns) -> ToolResult {
    let (id, run) = find(session, id)?;
    if run.is_live() {
        if !background.contains(&id) {
            return Err(ToolError::NotInBackground(id));
        }
        run.request_stop(StopRequest::Now)?;
    }
    status(session, id.as_str(), client, background, DEFAULT_WAIT)
}

/// Reports on one run once it has ended or `wait` has passed, and meanwhile shows the user its questions. A run that
/// has failed does not make this call fail.
pub fn status(session: &Session, id: &str, client: &Client, background: &BackgroundRuns, wait: Duration) -> ToolResult {
    let ((id, run), began) = (find(session, id)?, Instant::now());
    while run.is_live() && !client.is_cancelled() {
        for form in background.take_forms(&id) {
            client.send(Event::Ask(form));
        }
        if began.elapsed() >= wait {
            break;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    let mut replay = Replay::open(&run.journal)?;
    replay.play(&mut ())?;
    if replay.state(&run) == State::Running {
        let calls = replay.machine.totals().calls;
        return Ok(format!("Run {id} is still running; calls finished so far: {calls}.\n{}", how_to_follow(&id)));
    }
    report(&RunOutcome::from_replay(&run, &replay)).or_else(|incomplete| Ok(incomplete.to_string()))
}

/// Tells the model how to get the result of a run that has not ended.
pub fn how_to_follow(id: &RunId) -> String {
    let call = format!(r#"{{"action": "status", "run": "{id}", "wait": {}}}"#, DEFAULT_WAIT.as_secs());
    format!("Do not start it again. Call {call} until it has ended, which also shows the user its questions.\n")
}

pub fn list_latest(session: &Session) -> ToolResult {
    let line = |(id, run): (RunId, RunSummary)| format!("{id}  {}  {}\n", run.state.word(), one_line(&run.plan));
    let lines: String = own_runs(session)?.take(MAX_LISTED).map(line).collect();
    Ok(if lines.is_empty() { "There is no run in this project yet.".into() } else { lines })
}

/// Returns the runs of the server's project, newest first. The client must not see any that may be another project's.
fn own_runs(session: &Session) -> Result<impl Iterator<Item = (RunId, RunSummary)>, ToolError> {
    Ok(session.runs(RunScope::Project)?.filter(|(_, run)| run.directory.is_some()))
}

fn find(session: &Session, name: &str) -> Result<(RunId, Run), ToolError> {
    let mut ids = own_runs(session)?.map(|(id, _)| id).filter(|id| name == "last" || id.as_str().starts_with(name));
    let found = ids.next().filter(|_| name == "last" || ids.next().is_none());
    let id = found.ok_or_else(|| ToolError::UnknownRun(one_line(name)))?;
    let run = session.store()?.run(&id);
    Ok((id, run))
}

/// Returns the run's envelope, as an error if the run failed or stopped early.
fn report(outcome: &RunOutcome) -> ToolResult {
    let mut text = envelope(outcome);
    for name in &outcome.redacted {
        text += &format!("`[{name}]` stands for the value of that variable, which is a credential.\n");
    }
    match &outcome.end.status {
        Status::Done | Status::Blocked => Ok(text),
        Status::Waiting(_) => Ok(format!(
            "{text}The run waits for the user's answer, which you must not give for them. `resume` asks them again \
            if this client can; or they can type `planc resume {}` in a terminal.\n",
            outcome.id
        )),
        Status::Failed | Status::Stopped(_) if outcome.end.cleanup_command.is_some() => {
            Err(ToolError::RunIncomplete(format!(
                "{text}The plan's `finally` may have undone what the plan set up, so `resume` is refused. The user \
                can type `planc resume {}` with `--from STEP` or `--force` in a terminal.\n",
                outcome.id
            )))
        }
        Status::Failed | Status::Stopped(_) => {
            Err(ToolError::RunIncomplete(format!("{text}Finished calls are kept: `resume` continues from here.\n")))
        }
    }
}
