//! Words the findings `assertion-fails` and `assertion-unproved`.

use planc_prover::mock::{DraftExpectation, Start, TraceEntry};
use planc_prover::{Undecided, Witness};
use planc_vm::{Action, Note, Outcome, Request, Value};

use super::decide::{Doubt, Failure};
use super::model::Model;
use super::route::route;
use crate::analysis::edits::edits_directly;
use crate::analysis::reads::Read;
use crate::codegen::checks::{Check, NOT_EVALUATED, StatementId, UNDECIDED};
use crate::display::phrase::shortened;
use crate::ir::{Span, StepId};
use crate::{Code, Finding};

/// The most characters of the arguments or the input that a note shows.
const MAX_SHOWN: usize = 200;

pub(super) fn finding(model: &Model<'_>, failure: &Failure<'_>) -> Finding {
    match failure {
        Failure::Refuted(check, witness) => refuted(model, check, witness),
        Failure::Unproved(check, doubt) => unproved(model, check, *doubt),
    }
}

/// Returns the step or the plan that has a statement, and what it does where the statement must hold.
fn subject(model: &Model<'_>, StatementId { plan, step }: StatementId) -> (String, &'static str) {
    let plan = model.analysis[plan].plan;
    match step {
        Some(id) => (format!("`{}`", plan.display_name(id).value), "run"),
        None => (format!("`{}`", plan.name.value), "end as done"),
    }
}

fn refuted(model: &Model<'_>, check: &Check, witness: &Witness) -> Finding {
    let (part, trace) = (&check.part, &witness.trace);
    let origin = model.program.origins[check.failure.index()];
    let cause = trace.end.cause.as_ref().filter(|cause| cause.span == origin.span);
    let is_error = cause.is_some_and(|cause| cause.message.ends_with(NOT_EVALUATED));
    let (subject, verb) = subject(model, check.statement);
    let clause = match &part.when_undecided {
        Some((_, clause)) if cause.is_some_and(|cause| cause.message.ends_with(UNDECIDED)) => clause,
        _ if is_error => &part.when_error,
        _ => &part.when_false,
    };
    let message = format!("{subject} can {verb} although {clause}");
    let analysis = &model.analysis[check.statement.plan];
    let reads: Vec<_> = model.reads(check).collect();
    let before = &trace.entries[..witness.before_target];
    let staleness = watched_step(check, &reads).map(|id| (id, staleness(model, check, id, before)));

    let mut key_steps: Vec<_> = reads.iter().filter_map(|read| Some((analysis.id, read.producer()?))).collect();
    if let Some((_, Staleness::Edited(request))) = staleness {
        key_steps.extend(model.step(request.step));
    }
    let mut finding = Finding::error(Code::AssertionFails, part.span, &message)
        .label("this does not always hold")
        .note(format!("route: {}", route(model, check, before, &key_steps)));
    finding.notes.extend(start_notes(model, witness));
    if let Some((id, staleness)) = staleness {
        finding = explain_staleness(model, finding, &analysis.plan[id].name.value, staleness);
    }
    if is_error {
        finding = finding.note("it reads a step that has not run or a part that is missing, or its computation fails");
    }
    finding.case = Some(trace.case_json(&message.replace('`', ""), DraftExpectation::SameResult));
    finding.help("change the plan so that this run cannot happen; `planc test --explore` prints it as a test case")
}

/// Describes what the run is given, as far as that differs from the defaults.
fn start_notes(model: &Model<'_>, witness: &Witness) -> Vec<String> {
    let (start, defaults) = (&witness.trace.start, Start::new(&model.program, ""));
    let mut notes = Vec::new();
    let args = start.args.as_record().into_iter().flatten();
    let args = args.filter(|(name, value)| defaults.args.field(name) != Some(value));
    let args: Vec<_> = args.map(|(name, value)| (name.clone(), value.clone())).collect();
    if !args.is_empty() {
        notes.push(format!("args: {}", shortened(&Value::record(args).json(), MAX_SHOWN)));
    }
    if model.tested().input {
        notes.push(format!("input: {}", shortened(&Value::from(start.input.clone()).json(), MAX_SHOWN)));
    }
    let test_command =
        witness.trace.exchanges().find_map(|(request, response)| match (&request.action, &response.outcome) {
            (Action::Facts { .. }, Outcome::Done(facts)) => facts.field("TEST_COMMAND"),
            _ => None,
        });
    notes.extend(test_command.map(|command| format!("TEST_COMMAND: {}", shortened(&command.json(), MAX_SHOWN))));
    notes
}

/// Returns the step if the part is exactly `fresh(step)`.
fn watched_step(check: &Check, reads: &[&Read<'_>]) -> Option<StepId> {
    let [read] = reads else { return None };
    read.producer().filter(|_| check.part.is_fresh)
}

/// Why a step is not fresh.
#[derive(Clone, Copy)]
enum Staleness<'t> {
    NotRun,
    Failed,
    Edited(&'t Request),
    /// Another branch or item can edit at the same time.
    Shared,
}

fn staleness<'t>(model: &Model<'_>, check: &Check, id: StepId, before: &'t [TraceEntry]) -> Staleness<'t> {
    let last_end = before.iter().enumerate().rev().find_map(|(index, entry)| match entry {
        TraceEntry::Notice(notice) if model.step(notice.step) == Some((check.statement.plan, id)) => {
            matches!(notice.note, Note::StepFinished | Note::BlockFinished | Note::FailureIgnored)
                .then_some((index, notice))
        }
        _ => None,
    });
    let Some((index, end)) = last_end else { return Staleness::NotRun };
    if end.note == Note::FailureIgnored {
        return Staleness::Failed;
    }
    let request = |entry: &'t TraceEntry| match entry {
        TraceEntry::Exchange(request, _) => Some(&**request),
        TraceEntry::Notice(_) => None,
    };
    let own = before[..index].iter().filter_map(request).find(|own| own.address.starts_with(&end.address));
    let edits = |request: &&Request| {
        let is_writer = |(plan, step)| edits_directly(&model.analysis[plan], step);
        own.is_none_or(|own| own.tree == request.tree)
            && (matches!(request.action, Action::Merge { .. }) || model.step(request.step).is_some_and(is_writer))
    };
    before[index..].iter().filter_map(request).find(edits).map_or(Staleness::Shared, Staleness::Edited)
}

fn explain_staleness(model: &Model<'_>, finding: Finding, name: &str, staleness: Staleness<'_>) -> Finding {
    match staleness {
        Staleness::NotRun => finding.note(format!("`{name}` has not finished on this route")),
        Staleness::Failed => finding.note(format!("`{name}` has failed on this route")),
        Staleness::Shared => finding.note(format!("another branch or item of a block can edit the tree of `{name}`")),
        Staleness::Edited(request) => {
            let editor = &model.program.steps[request.step.index()];
            let verb = if matches!(request.action, Action::Merge { .. }) { "merges into" } else { "can edit" };
            let span = Span::new(editor.span.start, editor.span.end);
            let finding = finding.related(span, format!("`{}` {verb} the tree after `{name}` has ended", editor.name));
            match request.action {
                Action::Command(_) => {
                    finding.note(format!("if `{}` changes no file, give it `writes = false`", editor.name))
                }
                _ => finding,
            }
        }
    }
}

fn unproved(model: &Model<'_>, check: &Check, doubt: Doubt) -> Finding {
    let (subject, verb) = subject(model, check.statement);
    let (reason, advice) = match doubt {
        Doubt::Undecided(why @ Undecided::WorkLimit) => {
            (why.to_string(), "make the statement depend on fewer conditions, or test it in the `if` just before")
        }
        Doubt::Undecided(why @ Undecided::Imprecise) => (why.to_string(), SAME_WORDS),
        Doubt::Stopped => (
            "it may happen if an interrupt or a limit stops the run".into(),
            "test in the step's `if` that the steps it relies on have values",
        ),
        Doubt::Unconfirmed => ("the analysis found a possible run, but no replies that produce it".into(), SAME_WORDS),
    };
    let message = format!("planc cannot tell whether {subject} can {verb} although {}", check.part.when_false);
    Finding::error(Code::AssertionUnproved, check.part.span, message)
        .label("this is neither proved nor refuted")
        .note(reason)
        .help(format!("{advice}; or add `# planc: allow assertion-unproved` to have it checked during the run"))
}

const SAME_WORDS: &str = "write the statement with the same comparisons as the conditions that ensure it";
