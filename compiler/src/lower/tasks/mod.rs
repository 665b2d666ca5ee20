//! Lowers the `tasks` dialect, which is oceancode's format.

mod keys;

use std::sync::Arc;

pub use keys::PLAN;
use planc_vm::{PlanLimits, QuestionKind};

use super::lowerer::{Lowerer, Outline, hole, key_span};
use super::question::approve_or_stop;
use crate::ir::*;
use crate::keys::{Item, Table};
use crate::{Code, Finding};

const RESERVED: &[(&str, &str)] = &[("input", "the run's input")];

pub fn lower(lowerer: &mut Lowerer<'_, '_>, plan: &Table<'_>) -> Outline {
    lowerer.define_agents(plan);
    let limit = |key| plan.table("limits").and_then(|limits| limits.count::<u32>(key));
    let mut tasks = Tasks { race_n: limit("race_n").map_or(3, u64::from), latest_parallel: None, latest_ranking: None };
    let body = match plan.name("workflow") {
        Some(target) => vec![workflow(lowerer, target)],
        None => tasks.all(lowerer, plan.list("tasks")),
    };
    let rules = Rules { allows_subagents: limit("depth").is_none_or(|depth| depth > 1), ..Rules::of(Dialect::Tasks) };
    let limits = PlanLimits {
        concurrency: limit("at_once"),
        max_agents: limit("per_turn").map(u64::from),
        ..PlanLimits::default()
    };
    Outline::new(rules, body, limits)
}

fn workflow(lowerer: &mut Lowerer<'_, '_>, target: Name) -> StepId {
    let step = Step::named(Name::new("workflow".into(), target.span), target.span);
    lowerer.add(step, |_| StepKind::Use(Box::new(Use { target, plan: None, input: None, args: Vec::new() })))
}

/// The state that a task inherits from the tasks before it.
struct Tasks {
    race_n: u64,
    latest_parallel: Option<StepId>,
    /// The latest task with the schema `ranking`, if it comes after `latest_parallel`.
    latest_ranking: Option<Name>,
}

impl Tasks {
    fn all(&mut self, lowerer: &mut Lowerer<'_, '_>, items: &[Item<'_>]) -> Vec<StepId> {
        lowerer.add_all(items, |lowerer, table| self.task(lowerer, table))
    }

    fn task(&mut self, lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepId {
        let shape = table.shape_name();
        if shape == Some("task") {
            let id = call_task(lowerer, table, None);
            if table.str("schema") == Some("ranking") {
                self.latest_ranking = Some(lowerer.steps[id.index()].name.clone());
            }
            return id;
        }
        let head = head(lowerer, table, table.name("gate").filter(|_| !table.has("each")));
        let id = lowerer.add(head, |lowerer| match shape {
            Some("subtasks") => subtasks(lowerer, table),
            Some("copies") => self.copies(lowerer, table),
            Some("loop") => self.repeat(lowerer, table),
            Some("approve") => approve(table),
            Some("pick") => self.pick(lowerer, table),
            Some("tests" | "check") => check(lowerer, table),
            _ if table.has("subtasks") => {
                StepKind::Hole(lowerer.add_all(table.list("subtasks"), |lowerer, task| call_task(lowerer, task, None)))
            }
            _ => StepKind::Hole(self.all(lowerer, table.list("tasks"))),
        });
        if matches!(shape, Some("subtasks" | "copies") | None) {
            (self.latest_parallel, self.latest_ranking) = (Some(id), None);
        }
        id
    }

    fn copies(&mut self, lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepKind {
        let models = table.texts("models");
        let default = if models.is_empty() { self.race_n } else { models.len() as u64 };
        let count = table.spanned_count("n").unwrap_or(Spanned::new(default, key_span(table, "models")));
        let agent = agent(lowerer, table);
        let head = Step::unnamed(Name::new(agent.agent.name.clone(), agent.span), table.span);
        let body = vec![lowerer.add(head, |lowerer| StepKind::Call(Box::new(lowerer.call(table, agent))))];
        let worktree = isolates(table).then_some(Worktree { setup: None, merge: Merge::Pick });
        let fan = ForkOptions { join: Join::List, max_parallel: None, min_success: Some(Spanned::new(1, count.span)) };
        StepKind::Each(Box::new(Each {
            over: ItemSource::Copies { count, models },
            body,
            fan,
            items: ItemOptions::default(),
            null_ends_item: false,
            worktree,
        }))
    }

    fn repeat(&mut self, lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepKind {
        let body = self.all(lowerer, table.list("tasks"));
        let until = table.get("until").map(|until| Condition::Expr(condition(lowerer, until)));
        if body.is_empty() {
            return StepKind::Hole(body);
        }
        StepKind::Loop(Box::new(Loop { body, max: table.count("max").unwrap_or(2), until, on_exhausted: None }))
    }

    fn pick(&mut self, lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepKind {
        let span = table.text("gate").map_or(table.span, |gate| gate.span());
        if let Some(parallel) = self.latest_parallel {
            isolate_read_only_copies(lowerer, parallel);
        }
        let latest = self.latest_parallel.map(|id| &lowerer.steps[id.index()]);
        let finding = Finding::error(Code::InvalidValue, span, "a `pick` gate needs a parallel of copies before it");
        let finding = match latest {
            Some(step) if !step.named || matches!(step.kind, StepKind::Hole(_)) => return StepKind::Hole(Vec::new()),
            Some(step) if matches!(step.kind, StepKind::Each(_)) => {
                let here = |name: &Name| Name::new(name.value.clone(), span);
                let select =
                    |name| Expr { kind: ExprKind::Select(Selector { root: here(name), path: Vec::new() }), span };
                return StepKind::Pick(Box::new(Pick {
                    from: here(&step.name),
                    ranking: self.latest_ranking.as_ref().map(select),
                }));
            }
            Some(step) => {
                finding.related(step.name.span, "the latest parallel task has subtasks, which are merged automatically")
            }
            None => finding,
        };
        lowerer.report(finding.help("add a task with `type: parallel`, an `agent`, a `prompt` and `isolate: copy`"));
        StepKind::Hole(Vec::new())
    }
}

/// Gives worktrees to read-only copies. They have no reason to ask for any, but a pick chooses among worktrees.
fn isolate_read_only_copies(lowerer: &mut Lowerer<'_, '_>, parallel: StepId) {
    let reads =
        |id: &StepId| lowerer.steps[id.index()].kind.as_call().is_some_and(|call| call.agent.agent.tools.read_only());
    if lowerer.steps[parallel.index()].kind.steps().iter().all(reads)
        && let StepKind::Each(copies) = &mut lowerer.steps[parallel.index()].kind
    {
        copies.worktree = Some(Worktree { setup: None, merge: Merge::Pick });
    }
}

/// Returns the step for a task, with its condition. It is named by its `id`, or else by `default`.
fn head(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, default: Option<Name>) -> Step {
    let head = match table.name("id").or(default) {
        Some(name) => lowerer.own_name(name, RESERVED, table.span),
        None => match table.shape_name() {
            Some(kind @ ("loop" | "tests" | "check")) => lowerer.nameless(kind, table.span),
            kind => lowerer.lacking_name(kind.unwrap_or("task"), table.span),
        },
    };
    let unless = table.get("unless").map(|test| condition(lowerer, test)).map(|test| match test.kind {
        ExprKind::Hole => test,
        _ => Expr { span: test.span, kind: ExprKind::Not(Box::new(test)) },
    });
    let guard = table.get("condition").map(|test| condition(lowerer, test)).or(unless);
    Step { guard: guard.map(|guard| Box::new(Condition::Expr(guard))), ..head }
}

fn condition(lowerer: &mut Lowerer<'_, '_>, item: &Item<'_>) -> Expr {
    let test = lowerer.expression(item);
    let inner = if let ExprKind::Not(inner) = &test.kind { inner } else { &test };
    match &inner.kind {
        ExprKind::Select(Selector { path, .. }) if matches!(path[..], [Spanned { value: Access::Field(_), .. }]) => {
            test
        }
        ExprKind::Hole => hole(test.span),
        _ => {
            let finding = Finding::error(
                Code::InvalidExpression,
                test.span,
                "a condition in `tasks` must be `id.field` or `!id.field`",
            );
            lowerer.report(
                finding.help("read one field, such as `review.pass`; for full expressions, use the `steps` dialect"),
            );
            hole(test.span)
        }
    }
}

fn agent(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> AgentUse {
    match table.name("agent") {
        Some(name) => lowerer.agent(name, table),
        None => AgentUse { agent: Arc::new(planc_vm::Agent::undefined("agent")), span: key_span(table, "agent") },
    }
}

/// Returns whether the members get worktrees. An invalid `isolate` counts as yes, to avoid a follow-on error about a
/// shared tree.
fn isolates(parallel: &Table<'_>) -> bool {
    parallel.get("isolate").is_some_and(|isolate| isolate.str() != Some("none"))
}

/// Lowers a task with `type: task`, alone or in a parallel task.
fn call_task(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, parallel: Option<&Table<'_>>) -> StepId {
    let mut agent = agent(lowerer, table);
    if parallel.is_some_and(isolates) && !agent.agent.tools.read_only() {
        Arc::make_mut(&mut agent.agent).isolated = true;
    }
    let head = head(lowerer, table, table.has("agent").then(|| Name::new(agent.agent.name.clone(), agent.span)));
    lowerer.add(head, |lowerer| {
        let mut call = lowerer.call(table, agent);
        call.schema = call.schema.or_else(|| lowerer.schema_of(parallel?));
        if table.is_shape_known { StepKind::Call(Box::new(call)) } else { StepKind::Hole(Vec::new()) }
    })
}

fn subtasks(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepKind {
    let members = lowerer.add_all(table.list("subtasks"), |lowerer, task| call_task(lowerer, task, Some(table)));
    if members.is_empty() {
        return StepKind::Hole(members);
    }
    StepKind::Parallel(Box::new(Parallel {
        members,
        fan: ForkOptions { join: Join::List, max_parallel: None, min_success: None },
    }))
}

fn approve(table: &Table<'_>) -> StepKind {
    let span = key_span(table, "gate");
    let (prompt, actions) = (Template::empty(span), approve_or_stop(span));
    let kind = QuestionKind::Approve;
    StepKind::Ask(Box::new(Ask {
        kind,
        prompt,
        actions,
        fields: Vec::new(),
        timeout_secs: None,
        on_timeout: AnswerEffect::Block,
    }))
}

fn check(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepKind {
    if let (Some(each), Some(other)) = (table.field("each"), table.field("id").or(table.field("expect"))) {
        let message =
            format!("a gate with `each` cannot have `{}`, because its result is stored on each copy", other.key.name);
        let (first, second) = (each.key_span.min(other.key_span), each.key_span.max(other.key_span));
        lowerer.report(Finding::error(Code::ConflictingKeys, second, message).related(first, "the other key"));
    }
    StepKind::Command(Box::new(Command { brief: true, across: table.name("each"), ..lowerer.command(table) }))
}
