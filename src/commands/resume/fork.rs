//! `resume --plan` and `resume --from`: a new run that reuses an older one's outcomes.

use std::collections::BTreeMap;

use planc_compiler::phrase::{counted, listed};
use planc_compiler::{Needs, Options};
use planc_runtime::journal::{Header, Journal, Parent};
use planc_runtime::{Beginning, Driver, Fate, Forecast, History, Past, Replay, Reuse, Run, Store, StoreError};
use planc_testing::{Simulation, Start};
use planc_vm::{Action, Request, printable};

use super::{Args, end_survivors, enter, keep_simulation_apart};
use crate::commands::replay::torn_note;
use crate::exit::{Exit, Trouble};
use crate::load::{self, Loaded};
use crate::output;
use crate::running::{self, Cast, Given, Launch, Surroundings};
use crate::watch::Watch;

pub fn run(args: &Args, run: &Run) -> Result<Exit, Trouble> {
    let Args { conduct, given, .. } = args;
    let mut old = Replay::open(&run.journal)?;
    if run.is_live() {
        return Err(StoreError::Busy(old.header().id.to_string()).into());
    }
    let (mut history, mut cast) = (History::default(), Cast::default());
    old.play(&mut (&mut history, &mut cast.past))?;
    output::stderr(torn_note(&old, false));
    let (header, settings) = (old.header(), conduct.over(old.settings.clone()));
    keep_simulation_apart(&old.settings, &settings, true)?;
    let Loaded { compilation, program } = match &args.plan {
        Some(plan) => {
            let options = Options { optimize: header.optimize, ..Options::default() };
            load::plan(plan, Surroundings::here(&settings, conduct.project.trust)?.host(), &options)?
        }
        None => Loaded { compilation: old.compilation.clone(), program: old.program.clone() },
    };
    let needs = Needs::of(&compilation.plans);
    let (input, arguments) =
        (given.input(&needs, Some(&header.input))?, given.args(&program, Given::inherited(&old, &program))?);
    let surroundings = enter(header, &settings, conduct)?;
    let mut start = Start { input, args: arguments, limits: surroundings.limits(&program, &settings) };
    cast.stand_in = running::stand_in(&settings, &program, &mut start)?;
    let reuse = Reuse::new(header.id.clone(), history, &old.program, args.from.as_deref()).map_err(Trouble::usage)?;
    let mut guesses = Simulation::new(&program, start.clone());
    let beginning = Beginning {
        program: program.clone(),
        bundle: compilation.bundle.clone(),
        optimize: compilation.options.optimize,
        directory: surroundings.directory.clone(),
        input: start.input,
        args: start.args,
        limits: start.limits,
        settings: settings.clone(),
        parent: Some(Parent {
            id: header.id.clone(),
            journal: run.journal.clone(),
            from: args.from.as_deref().map(Into::into),
        }),
    };
    let forecast = describe(header, &reuse.forecast(&beginning, |request| guesses.respond(request).outcome));
    if conduct.dry_run {
        return output::stdout(forecast).map(|()| Exit::Done);
    }
    let launch = Launch::prepare(conduct, &surroundings, (&needs, &program), &settings, Some(run))?;
    output::stderr(forecast);
    end_survivors(&old)?;
    cast.past.fork(std::iter::once(run.clone()).chain(lineage(header)));
    let watch = Watch::new(conduct.view, &program, beginning.limits, true);
    launch.go(Driver::begin(&Store::locate()?, beginning)?.reusing(Some(reuse)), cast, watch, &compilation)
}

/// The runs that a run descends from, the nearest first, as far as they still exist.
pub fn lineage(header: &Header) -> Vec<Run> {
    let (mut runs, mut parent) = (Vec::new(), header.parent.clone());
    while let Some(run) = parent.map(|parent| Run::of_journal(parent.journal)).filter(|run| !runs.contains(run)) {
        parent = Journal::open(&run.journal).ok().and_then(|journal| journal.header.parent);
        runs.push(run);
    }
    runs
}

/// What a forked run that is resumed can still take from its parent.
pub fn reuse_of(header: &Header, past: &mut Past) -> Option<Reuse> {
    let parent = header.parent.as_ref()?;
    let mut history = History::default();
    let played = Replay::open(&parent.journal).and_then(|mut old| old.play(&mut (&mut history, past)).map(|()| old));
    let old =
        played.inspect_err(|why| output::say(format_args!("note: nothing more of run {} is reused: {why}", parent.id)));
    Reuse::new(parent.id.clone(), history, &old.ok()?.program, parent.from.as_deref()).ok()
}

/// What is reused, what runs again and why, and which writers' outcomes are dropped.
fn describe(old: &Header, forecast: &Forecast) -> String {
    // What planc does for a step follows from the step.
    let is_own = |request: &Request| matches!(request.action, Action::Call(_) | Action::Command(_) | Action::Ask(_));
    let (mut groups, mut order) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (request, fate) in forecast.fates.iter().filter(|(request, _)| is_own(request)) {
        let title = match fate {
            Fate::Reused => "reused".into(),
            Fate::ReusedIfSame => "reused if the request comes out the same".into(),
            Fate::Runs(why) => format!("runs, because {why}"),
            Fate::Unreached => "no longer reached".into(),
        };
        order.extend((!groups.contains_key(&title)).then(|| title.clone()));
        groups.entry(title).or_default().push(&request.address);
    }
    let reused = groups.get("reused").map_or(0, Vec::len) as u64;
    let mut text = format!("a new run from {}, which reuses {}\n", old.id, counted(reused, "outcome"));
    const MOST_REASONS: usize = 40;
    text.extend(order.iter().take(MOST_REASONS).map(|title| format!("  {title}: {}\n", listed(&groups[title], "and"))));
    let rest: usize = order.iter().skip(MOST_REASONS).map(|title| groups[title].len()).sum();
    text.extend((rest > 0).then(|| format!("  and {rest} more, for other reasons\n")));
    if !forecast.dropped_writers.is_empty() {
        let writers = listed(forecast.dropped_writers.iter().map(|request| &request.address), "and");
        text += &format!("  dropped, although what they wrote is not undone: {writers}\n");
    }
    printable(&text).into()
}
