//! Groups the names that resolve to nothing by their spelling, so that one mistake is reported once.

use super::declarations::occurrences;
use super::target_errors::unsuitability;
use crate::analysis::reads::{Form, Read};
use crate::analysis::scope::Resolution;
use crate::analysis::targets::TargetRole;
use crate::checks::context::CheckContext;
use crate::diagnostics::work_budget::WorkBudget;
use crate::ir::{END, Name, Span, StepId, StepKind};
use crate::{Map, NearestMatch, nearest};

/// How many spellings are traced back to a step. Each takes a pass over the plan.
const MAX_TRACED: usize = 20;

pub struct UnresolvedNames<'a> {
    spellings: Map<&'a str, Spelling>,
    /// The targets and `source` settings that name no step. One entry may stand for all uses of its spelling.
    pub missing_targets: Vec<MissingTarget<'a>>,
}

#[derive(Default)]
struct Spelling {
    uses: Vec<Span>,
    /// Whether a single cause already accounts for all the uses.
    is_explained: bool,
}

pub struct MissingTarget<'a> {
    pub name: &'a Name,
    /// `None` stands for the `source` of a parallel.
    pub role: Option<TargetRole>,
    pub cause: MissingCause<'a>,
}

pub enum MissingCause<'a> {
    /// The name is `$end`, which only an edge's `to` accepts.
    MisplacedEnd,
    /// The name is a word such as `done`, where `$end` is probably meant.
    MeantEnd,
    Typo(NearestMatch<'a>),
    /// No step has a similar name.
    Undefined,
}

impl<'a> UnresolvedNames<'a> {
    pub fn new(cx: &CheckContext<'a>, lowering_failed: bool) -> Self {
        let mut names = Self { spellings: Map::default(), missing_targets: Vec::new() };
        names.collect_spellings(cx);
        if !names.spellings.is_empty() {
            names.trace_spellings(cx, lowering_failed);
            names.collect_missing_targets(cx);
        }
        names
    }

    /// Returns whether this name is accounted for by a lowering error or a missing target.
    pub fn is_explained(&self, name: &Name) -> bool {
        self.spellings.get(&*name.value).is_some_and(|spelling| spelling.is_explained)
    }

    /// Returns the other places that have this name.
    pub fn other_uses(&self, name: &Name) -> Vec<Span> {
        let uses = self.spellings.get(&*name.value).into_iter().flat_map(|spelling| &spelling.uses);
        uses.copied().filter(|&span| span != name.span).collect()
    }

    fn collect_spellings(&mut self, cx: &CheckContext<'a>) {
        let reads = cx.reads.iter().filter(|read| may_name_step(cx, read)).map(|read| read.name);
        for name in reads.chain(cx.targets.iter().map(|target| target.name)) {
            if cx.scopes.step(&name.value).is_none() {
                self.spellings.entry(&name.value).or_default().uses.push(name.span);
            }
        }
        for spelling in self.spellings.values_mut() {
            spelling.uses.sort_unstable();
            spelling.uses.dedup();
        }
    }

    fn trace_spellings(&mut self, cx: &CheckContext<'a>, lowering_failed: bool) {
        let may_lack_steps = lowering_failed || !cx.plan.unknown_keys.is_empty();
        let budget = WorkBudget::default();
        for (&word, spelling) in self.spellings.iter_mut().take(MAX_TRACED) {
            if !budget.spend(2 * cx.plan.steps.len() + cx.text().len() / 100) {
                break;
            }
            spelling.is_explained = (may_lack_steps && may_name_lost_step(cx, word))
                || (lowering_failed && may_name_step_with_unknown_agent(cx, word))
                || spelling.uses.iter().all(|&span| follows_unknown_key(cx, span));
        }
    }

    fn collect_missing_targets(&mut self, cx: &CheckContext<'a>) {
        let budget = WorkBudget::default();
        let targets = cx.targets.iter().map(|target| (target.name, Some(target.role)));
        let sources = cx.reads.iter().filter(|read| matches!(read.form, Form::Source) && read.resolution.is_none());
        for (name, role) in targets.chain(sources.map(|read| (read.name, None))) {
            let Some(spelling) = self.spellings.get_mut(&*name.value).filter(|spelling| !spelling.is_explained) else {
                continue;
            };
            let cause = missing_cause(cx, name, role, &budget);
            spelling.is_explained = matches!(cause, MissingCause::Undefined);
            self.missing_targets.push(MissingTarget { name, role, cause });
        }
    }
}

fn missing_cause<'a>(
    cx: &CheckContext<'a>,
    name: &'a Name,
    role: Option<TargetRole>,
    budget: &WorkBudget,
) -> MissingCause<'a> {
    if &*name.value == END {
        return MissingCause::MisplacedEnd;
    }
    let can_search = budget.spend(WorkBudget::MESSAGE + cx.plan.steps.len());
    match can_search.then(|| nearest(&name.value, valid_targets(cx, name, role))).flatten() {
        Some(similar) => MissingCause::Typo(similar),
        None if role == Some(TargetRole::To)
            && ["end", "done", "exit", "stop"].contains(&&*name.value.to_lowercase()) =>
        {
            MissingCause::MeantEnd
        }
        None => MissingCause::Undefined,
    }
}

/// Returns the names that would be valid in the place of a missing target.
pub fn valid_targets<'a>(
    cx: &CheckContext<'a>,
    name: &Name,
    role: Option<TargetRole>,
) -> impl Iterator<Item = &'a str> {
    let plan = cx.plan;
    let is_valid = move |id: StepId| match role {
        Some(role) => unsuitability(cx, role, id).is_none(),
        None => ![id].into_iter().chain(plan.ancestors(id)).any(|id| plan[id].span.touches(name.span.start)),
    };
    let steps = plan.all().filter(move |&(id, step)| step.named && is_valid(id));
    steps.map(|(_, step)| &*step.name.value).chain((role == Some(TargetRole::To)).then_some(END))
}

fn may_name_step(cx: &CheckContext<'_>, read: &Read<'_>) -> bool {
    match (read.resolution, read.form) {
        (Some(resolution), _) => matches!(resolution, Resolution::Step(_)),
        (None, Form::Placeholder(placeholder)) => !cx.is_foreign(placeholder),
        // An unresolved name in a filter is a field of the element.
        (None, Form::Filter { .. }) => false,
        (None, _) => true,
    }
}

fn similar_step(cx: &CheckContext<'_>, word: &str) -> Option<StepId> {
    cx.scopes.step(nearest(word, cx.plan.steps.iter().map(|step| &*step.name.value))?.word)
}

/// Returns whether a word may be the name of a step that could not be lowered, or whose name could not be read.
fn may_name_lost_step(cx: &CheckContext<'_>, word: &str) -> bool {
    let text = cx.text();
    let is_value_of_name_key = |at: usize| {
        let before = text[..at].trim_end_matches(['"', '\'']).trim_end();
        let key = before.strip_suffix(['=', ':']).map(|key| key.trim_end().trim_end_matches(['"', '\'']));
        key.and_then(|key| key.rsplit(|c: char| !c.is_alphanumeric()).next()).is_some_and(|key| {
            nearest(key, ["name", "title"]).is_some() || key == "as" || (key.len() <= 3 && key.contains(['i', 'd']))
        })
    };
    let has_nameless_step = cx.plan.body.is_empty() || cx.plan.steps.iter().any(|step| step.lacks_name);
    let is_plan_name = |at: usize| cx.plan.name.span.start == cx.plan.span.start + at as u32;
    occurrences(text, word).any(|at| is_value_of_name_key(at) && !is_plan_name(at))
        || (has_nameless_step && similar_step(cx, word).is_none())
}

/// A task without an `id` is named after its agent, so a typo in the agent's name also changes the task's name.
fn may_name_step_with_unknown_agent(cx: &CheckContext<'_>, word: &str) -> bool {
    let has_unknown_agent = |id: StepId| {
        let step = &cx.plan[id];
        let StepKind::Call(call) = &step.kind else { return false };
        // Lowering either substitutes the agent that was clearly meant, or leaves the agent undefined.
        let agent = &call.agent.agent;
        call.agent.span == step.name.span && (*agent.name == *word || (!agent.defined && agent.name == step.name.value))
    };
    similar_step(cx, word).is_some_and(has_unknown_agent)
}

/// Returns whether a span is in the value of an unknown key, whose meaning lowering could only guess.
fn follows_unknown_key(cx: &CheckContext<'_>, span: Span) -> bool {
    let keys = &cx.plan.unknown_keys;
    keys[..keys.partition_point(|key| key.span.end <= span.start)].last().is_some_and(|key| {
        let between = cx.sources.text(Span::new(key.span.end, span.start));
        between.is_some_and(|between| between.len() < 200 && !between.contains(['\n', ',']))
    })
}
