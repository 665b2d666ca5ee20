//! Sets a worker up from its flags and its configuration, and keeps it running.

use planc_process::Cancel;
use planc_project::Runner;
use planc_runtime::Store;
use planc_runtime::journal::Cluster;
use planc_temporal::{Setup, Worker};

use super::Args;
use crate::exit::{Exit, Trouble};
use crate::output::say;
use crate::running::signals::Signals;
use crate::running::{self, Surroundings};

pub fn run(args: Args) -> Result<Exit, Trouble> {
    let setup = setup(args)?;
    let backend = setup.roster.default_member().map_err(Trouble::usage)?;
    if let Some(lack) = backend.lacks() {
        return Err(Trouble::usage(format!("the back end `{}` cannot be used: {lack}", backend.name)));
    }
    let (Cluster { address, task_queue, .. }, width) = (&setup.cluster, setup.concurrency);
    let purpose = format!("polling `{task_queue}` at {address}, for {width} at once on `{}`", backend.name);
    running::runtime()?.block_on(async {
        let worker = Worker::connect(setup, say).await.map_err(Trouble::usage)?;
        let (drain, stop) = relay_signals()?;
        say(format_args!("worker {} is {purpose}", worker.name()));
        worker.serve(&drain, &stop).await.map(|()| Exit::Done).map_err(Trouble::usage)
    })
}

fn setup(args: Args) -> Result<Setup, Trouble> {
    let surroundings = Surroundings::from(args.project.open()?);
    let project = &surroundings.project;
    let runner = match (&args.backend, &args.agent_command) {
        (Some(name), _) => Runner::Named(name),
        (None, Some(_)) => Runner::Command,
        (None, None) => Runner::Configured,
    };
    project.clear_worker(runner)?;
    let models = args.model.iter().map(|(agent, model)| (agent.as_deref().map(Into::into), model.as_str().into()));
    Ok(Setup {
        cluster: args.cluster.over(Cluster::default()).unwrap_or_default(),
        roster: surroundings.roster(args.backend.as_deref(), args.agent_command),
        backends: project.backends().into_keys().collect(),
        models: models.collect(),
        default_model: project.model(),
        repositories: if args.repo.is_empty() { vec![surroundings.directory.clone()] } else { args.repo },
        folder: Store::locate()?.home().join("workers"),
        concurrency: args.concurrency.map_or(project.limits().concurrency as usize, usize::from),
        // What `planc trust` accepted is this clone's files. A call brings files of its own.
        trusted: args.project.trust,
    })
}

fn relay_signals() -> Result<(Cancel, Cancel), Trouble> {
    let mut signals =
        Signals::listen().map_err(|error| Trouble::usage(format!("cannot listen for signals: {error}")))?;
    let relayed = (Cancel::new(), Cancel::new());
    let (drain, stop) = relayed.clone();
    tokio::spawn(async move {
        signals.next().await;
        say("taking no more calls, and delivering those in hand; a second signal gives them up");
        drain.gently();
        signals.next().await;
        stop.gently();
    });
    Ok(relayed)
}
