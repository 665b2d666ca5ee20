//! Tells a run in the plan's own words, such as "test exits with 1 → fix → push".

use std::collections::BTreeSet;

use planc_prover::mock::TraceEntry;
use planc_vm::{self as vm, Action, Address, Exit, Note, Notice, Outcome, Part, Reply, Request, Validation, Value};

use super::model::Model;
use crate::codegen::checks::Check;
use crate::display::phrase::{number, one_line, shortened};
use crate::ir::{PlanId, StepId};

/// A route with more events than this shows only its ends and the events that matter most.
const MAX_EVENTS: usize = 10;
/// How many events a shortened route keeps at each end.
const END_EVENTS: usize = 2;
/// The most characters of a reply or an output that an event shows.
const MAX_VALUE: usize = 60;
/// The most events in a cycle that is told once, with the number of its repetitions.
const MAX_CYCLE: usize = 5;

#[derive(Clone)]
struct Event {
    text: String,
    steps: Vec<vm::StepId>,
    /// Whether something went wrong in it.
    is_setback: bool,
}

/// Describes what happens before a check. The latest event of each of the `key_steps` is never left out.
pub(super) fn route(model: &Model<'_>, check: &Check, before: &[TraceEntry], key_steps: &[(PlanId, StepId)]) -> String {
    let events = before.iter().filter_map(|entry| match entry {
        TraceEntry::Exchange(request, response) => exchange(model, request, &response.outcome),
        TraceEntry::Notice(notice) => noticed(model, notice),
    });
    let events = fold_repetitions(&events.collect::<Vec<_>>());
    let step = model.program.origins[check.failure.index()].step;
    let is_in_step = model
        .step(step)
        .is_some_and(|(plan, id)| check.statement.step.is_some() || !model.analysis[plan].plan[id].kind.has_value());
    let mut words = shorten(model, &events, key_steps);
    if words.is_empty() {
        words.push("start".into());
    }
    words.extend(is_in_step.then(|| model.program.steps[step.index()].name.to_string()));
    words.extend(check.statement.step.is_none().then(|| "done".into()));
    one_line(&words.join(" → "))
}

fn fold_repetitions(mut events: &[Event]) -> Vec<Event> {
    let mut folded = Vec::new();
    while !events.is_empty() {
        let repetitions = |length: usize| {
            let is_repeated = |cycle: &&[Event]| cycle.iter().zip(events).all(|(one, first)| one.text == first.text);
            events.chunks_exact(length).take_while(is_repeated).count()
        };
        let cycle = (1..=MAX_CYCLE).map(|length| (length, repetitions(length))).find(|&(_, count)| count > 1);
        let (length, count) = cycle.unwrap_or((1, 1));
        let cycle = &events[..length];
        let text = cycle.iter().map(|event| &*event.text).collect::<Vec<_>>().join(" → ");
        folded.push(Event {
            text: if count == 1 { text } else { format!("({text}) {} times", number(count as u64)) },
            steps: cycle.iter().flat_map(|event| event.steps.iter().copied()).collect(),
            is_setback: cycle.iter().any(|event| event.is_setback),
        });
        events = &events[length * count..];
    }
    folded
}

fn shorten(model: &Model<'_>, events: &[Event], key_steps: &[(PlanId, StepId)]) -> Vec<String> {
    let latest_first = || (0..events.len()).rev();
    let of_step =
        |&key| latest_first().find(|&index| events[index].steps.iter().any(|&step| model.step(step) == Some(key)));
    let ends = (0..END_EVENTS).chain(latest_first().take(END_EVENTS)).filter(|&index| index < events.len());
    let by_importance = ends
        .chain(key_steps.iter().filter_map(of_step))
        .chain(latest_first().filter(|&index| events[index].is_setback))
        .chain(latest_first().filter(|_| events.len() <= MAX_EVENTS));
    let mut kept = BTreeSet::new();
    for index in by_importance {
        if kept.len() < MAX_EVENTS {
            kept.insert(index);
        }
    }
    let (mut words, mut next) = (Vec::new(), 0);
    for index in kept {
        match index - next {
            0 => {}
            1 => words.push(events[next].text.clone()),
            gap => words.push(format!("… {} more …", number(gap as u64))),
        }
        words.push(events[index].text.clone());
        next = index + 1;
    }
    words
}

/// A step inside an item or a copy goes by its address, which tells them apart.
fn event(model: &Model<'_>, step: vm::StepId, address: &Address, what: &str, is_setback: bool) -> Event {
    let name = match address.is_fanned_out() {
        true => {
            let is_kept = |part: &Part<'_>| match part {
                // The fiber of a statement has a name that is not the plan's.
                Part::Name(name) => !name.starts_with('%'),
                _ => matches!(part, Part::Item(_) | Part::Copy(_)),
            };
            address.parts().filter(is_kept).collect::<Address>().to_string()
        }
        false => model.program.steps[step.index()].name.to_string(),
    };
    Event { text: format!("{name} {what}").trim_end().into(), steps: vec![step], is_setback }
}

fn exchange(model: &Model<'_>, request: &Request, outcome: &Outcome) -> Option<Event> {
    let (what, is_setback) = match (&request.action, outcome) {
        (Action::Merge { .. }, Outcome::Failed(_)) => ("fails to merge".into(), true),
        (_, Outcome::Failed(_)) => ("fails".into(), true),
        (Action::Merge { .. }, _) => ("merges".into(), false),
        (Action::Command(command), Outcome::Exit(exit)) => exited(model, request, exit, exit.passes(&command.settings)),
        (_, Outcome::Reply(reply)) => replied(model, request, reply),
        (_, Outcome::Answer(answer)) => match &answer.action {
            Some(action) => {
                let fields = answer.fields.iter().filter(|(name, _)| model.tested().fields.contains(&***name));
                let fields = fields.map(|(name, value)| format!(", {name} = {}", shown(value)));
                (format!("is answered with {action}{}", fields.collect::<String>()), false)
            }
            None => ("times out".into(), true),
        },
        (Action::Facts { .. }, Outcome::Done(facts)) => (saw(model, facts)?, false),
        (Action::Write(_), _) => (String::new(), false),
        _ => return None,
    };
    Some(event(model, request.step, &request.address, &what, is_setback))
}

/// `TEST_COMMAND` is the same in the whole run, so a note of the finding has it.
fn saw(model: &Model<'_>, facts: &Value) -> Option<String> {
    let names = model.tested().facts.iter().filter(|name| **name != "TEST_COMMAND");
    let seen: Vec<_> = names.filter_map(|name| Some(format!("{name} = {}", shown(facts.field(name)?)))).collect();
    (!seen.is_empty()).then(|| format!("sees {}", seen.join(", ")))
}

fn exited(model: &Model<'_>, request: &Request, exit: &Exit, passes: bool) -> (String, bool) {
    let is_in = |steps: &BTreeSet<_>| model.step(request.step).is_some_and(|step| steps.contains(&step));
    let ending = match exit.code {
        _ if passes => is_in(&model.tested().steps).then(|| "passes".into()),
        Some(0) => Some("exits with 0 but does not pass".into()),
        Some(code) => Some(format!("exits with {code}")),
        None => Some("is killed".into()),
    };
    let printed = is_in(&model.tested().texts).then(|| format!("prints {}", shown(&exit.output().trim().into())));
    (ending.into_iter().chain(printed).collect::<Vec<_>>().join(" and "), !passes)
}

fn replied(model: &Model<'_>, request: &Request, reply: &Reply) -> (String, bool) {
    let is_tested = |step| model.tested().texts.contains(&step);
    match &reply.validation {
        Some(Validation::Valid(value)) => (format!("replies {}", shown(&tested_fields(model, value))), false),
        Some(Validation::Invalid(_)) => ("gives an invalid reply".into(), true),
        None if model.step(request.step).is_some_and(is_tested) => {
            (format!("replies {}", shown(&reply.text.clone().into())), false)
        }
        None => (String::new(), false),
    }
}

/// Leaves out the fields of a record that no condition or statement names, unless that is all of them.
fn tested_fields(model: &Model<'_>, value: &Value) -> Value {
    let fields = value.as_record().into_iter().flatten().filter(|(name, _)| model.tested().fields.contains(&***name));
    let fields: Vec<_> = fields.map(|(name, field)| (name.clone(), field.clone())).collect();
    if fields.is_empty() { value.clone() } else { Value::record(fields) }
}

fn shown(value: &Value) -> String {
    shortened(&value.json(), MAX_VALUE)
}

fn noticed(model: &Model<'_>, notice: &Notice) -> Option<Event> {
    let name = &model.program.steps[notice.step.index()].name;
    match notice.note {
        Note::Guard { held: false } => Some(event(model, notice.step, &notice.address, "is skipped", false)),
        // The address of this notice is that of the loop's last step.
        Note::LoopExhausted => {
            Some(Event { text: format!("{name} runs out of passes"), steps: vec![notice.step], is_setback: true })
        }
        _ => None,
    }
}
