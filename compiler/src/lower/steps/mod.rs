//! Lowers the `steps` dialect, which is Octomind's format with planc's additions.

mod blocks;
mod condition;
mod graph;
mod items;
mod keys;
mod octomind;
mod write;

pub use keys::PLAN;
use planc_grammar::{Node, Value};
use planc_vm::{Money, PlanLimits, QuestionKind, StopStatus};

use self::condition::condition;
use super::lowerer::{Lowerer, Outline, hole, limits, output_of};
use super::question::approve_or_stop;
use crate::ir::*;
use crate::keys::{Item, Table};
use crate::{Code, Finding};

const RESERVED: &[(&str, &str)] = &[("input", "the run's input"), (END, "the end of a graph")];

pub fn lower(lowerer: &mut Lowerer<'_, '_>, plan: &Table<'_>) -> Outline {
    lowerer.define_agents(plan);
    lowerer.define_schemas(plan);
    let body = lowerer.add_all(plan.list("steps"), step);
    let finally = finally(lowerer, plan);
    blocks::check_placement(lowerer);
    let rules = Rules { allows_subagents: plan.flag("subagents").unwrap_or(true), ..Rules::of(Dialect::Steps) };
    Outline {
        rules: if octomind::is_plain(plan) { rules.for_plain_octomind() } else { rules },
        body,
        graph: graph::lower(lowerer, plan),
        args: lowerer.arguments(plan),
        output: plan.get("output").map(|item| output(lowerer, item)),
        finally,
        ensures: plan.get("ensures").map(|ensures| lowerer.expression(ensures)),
        untrusted: plan.list("untrusted").iter().filter_map(|source| untrusted(lowerer, source)).collect(),
        limits: PlanLimits {
            timeout_secs: plan.seconds("timeout"),
            max_cost: plan.get("max_cost").and_then(|cost| budget(lowerer, cost)),
            ..limits(plan)
        },
    }
}

/// Lowers the list `finally` to a sequence that no step can read.
fn finally(lowerer: &mut Lowerer<'_, '_>, plan: &Table<'_>) -> Option<StepId> {
    let field = plan.field("finally")?;
    let items = field.item.list().filter(|items| !items.is_empty())?;
    let head = Step::unnamed(Name::new("finally".into(), field.key_span), field.key_span.to(field.item.span()));
    let id = lowerer.add(head, |lowerer| StepKind::Sequence(lowerer.add_all(items, step)));
    // The requests inside a step of the same name would have the addresses of those in the list.
    let namesakes = lowerer.steps.iter().filter(|step| step.named && &*step.name.value == "finally");
    for span in Vec::from_iter(namesakes.map(|step| step.name.span)) {
        let message = "`finally` is a reserved name: it refers to the plan's `finally` list";
        lowerer.report(Finding::error(Code::ReservedName, span, message).help("choose another name"));
    }
    Some(id)
}

fn output(lowerer: &mut Lowerer<'_, '_>, item: &Item<'_>) -> Spanned<Data> {
    match item.node().filter(|node| node.table().is_some()) {
        Some(table) => Spanned::new(data(lowerer, table, expression), table.span),
        None => output_of(lowerer.expression(item)),
    }
}

fn untrusted(lowerer: &mut Lowerer<'_, '_>, item: &Item<'_>) -> Option<Selector> {
    if let ExprKind::Select(selector) = lowerer.selector(item).kind { Some(selector) } else { None }
}

fn budget(lowerer: &mut Lowerer<'_, '_>, item: &Item<'_>) -> Option<Money> {
    let dollars = item.number()?;
    if dollars == 0.0 {
        let finding = Finding::error(Code::InvalidValue, item.span(), "`max_cost` must be greater than 0");
        lowerer.report(finding.help("to run without a budget, remove `max_cost`"));
        return None;
    }
    Money::from_dollars(dollars).max(Some(Money(1)))
}

fn step(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepId {
    let shape = table.shape_name();
    let head = match table.name("name") {
        Some(name) => lowerer.own_name(name, RESERVED, table.span),
        None => match shape {
            Some(kind @ ("break" | "stop" | "wait")) => lowerer.nameless(kind, table.span),
            _ => lowerer.lacking_name(shape.unwrap_or("step"), table.span),
        },
    };
    let name = head.name.span;
    let head = Step {
        guard: table.get("if").map(|guard| Box::new(condition(lowerer, guard))),
        assertion: table.get("assert").map(|assertion| Box::new(lowerer.expression(assertion))),
        optional: table.flag("optional").unwrap_or(false),
        copies: table.spanned_count("count"),
        ..head
    };
    lowerer.add(head, |lowerer| {
        let inner = lowerer.add_all(table.list("run"), step);
        let own = shape.and_then(|shape| table.get(shape));
        match (shape, own) {
            (Some("call"), _) => call(lowerer, table, name),
            (Some("command"), _) => StepKind::Command(Box::new(lowerer.command(table))),
            (Some("parallel"), _) => blocks::parallel(lowerer, table, inner),
            (Some("loop"), _) => blocks::repeat(lowerer, table, inner),
            (Some("conditional"), _) => blocks::conditional(lowerer, table, inner),
            (Some("each"), Some(over)) => blocks::each(lowerer, table, over, inner),
            (Some("until_quiet"), _) if !inner.is_empty() => lowerer.until_quiet(table, inner),
            (Some("ask"), Some(question)) => ask(lowerer, question),
            (Some("pick"), Some(choice)) => {
                choice.table().and_then(|choice| pick(lowerer, choice)).unwrap_or(StepKind::Hole(inner))
            }
            (Some("use"), Some(target)) => {
                target.name().map_or(StepKind::Hole(inner), |target| use_step(lowerer, table, target))
            }
            (Some("value"), Some(value)) => value
                .node()
                .map_or(StepKind::Hole(inner), |node| StepKind::Value(Box::new(data(lowerer, node, expression)))),
            (Some("break"), Some(test)) => StepKind::Break(Box::new(condition(lowerer, test))),
            (Some("stop"), Some(message)) => stop(lowerer, table, message),
            (Some("wait"), Some(time)) => time.seconds().map_or(StepKind::Hole(inner), StepKind::Wait),
            (Some("write"), Some(path)) => write::write(lowerer, table, path),
            (Some("sequence"), _) if !inner.is_empty() => StepKind::Sequence(inner),
            _ => StepKind::Hole(inner),
        }
    })
}

fn call(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, name: Span) -> StepKind {
    let agent = lowerer.agent(table.name("role").unwrap_or_else(|| Name::new("general".into(), name)), table);
    StepKind::Call(Box::new(lowerer.call(table, agent)))
}

fn ask(lowerer: &mut Lowerer<'_, '_>, item: &Item<'_>) -> StepKind {
    let Some(table) = item.table() else {
        let (prompt, actions) = (lowerer.template(item), approve_or_stop(item.span()));
        let (kind, fields) = (QuestionKind::Ask, Vec::new());
        let ask = Ask { kind, prompt, actions, fields, timeout_secs: None, on_timeout: AnswerEffect::Block };
        return if item.is_hole() { StepKind::Hole(Vec::new()) } else { StepKind::Ask(Box::new(ask)) };
    };
    let action = |item: &Item<'_>| match item.table() {
        Some(action) => {
            let then = if action.flag("stop") == Some(true) { AnswerEffect::Block } else { AnswerEffect::Next };
            Some(Action { label: action.name("label")?, then })
        }
        None => Some(Action { label: item.name()?, then: AnswerEffect::Next }),
    };
    let actions = match table.get("actions") {
        Some(actions) if actions.list().is_some_and(<[_]>::is_empty) => {
            lowerer.report(Finding::error(Code::InvalidValue, actions.span(), "`actions` must not be empty"));
            None
        }
        Some(actions) => actions.list().and_then(|actions| actions.iter().map(action).collect()),
        None => Some(approve_or_stop(item.span())),
    };
    let prompt = lowerer.required_template(table, "prompt");
    let Some(actions) = actions else { return StepKind::Hole(Vec::new()) };
    let stops = actions.iter().any(|action| matches!(action.then, AnswerEffect::Block));
    StepKind::Ask(Box::new(lowerer.question(
        table,
        prompt,
        actions,
        if stops { AnswerEffect::Block } else { AnswerEffect::Next },
    )))
}

fn pick(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> Option<StepKind> {
    let ranking = table.get("ranking").map(|ranking| lowerer.selector(ranking));
    Some(StepKind::Pick(Box::new(Pick { from: table.name("from")?, ranking })))
}

fn use_step(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, target: Name) -> StepKind {
    if table.get("args").is_some_and(Item::is_hole) {
        return StepKind::Hole(Vec::new());
    }
    let mut argument =
        |item: &Item<'_>| item.node().map_or(Data::Expr(hole(item.span())), |node| data(lowerer, node, template));
    let args = table.map("args").iter().map(|(name, item)| (name.clone(), argument(item))).collect();
    StepKind::Use(Box::new(Use { target, plan: None, input: lowerer.template_of(table, "input"), args }))
}

/// Lowers nested tables and lists, and calls `leaf` for every other value.
fn data(lowerer: &mut Lowerer<'_, '_>, node: &Node<'_>, leaf: fn(&mut Lowerer<'_, '_>, &Node<'_>) -> Data) -> Data {
    match &node.value {
        Value::List(items) => Data::List(items.iter().map(|item| data(lowerer, item, leaf)).collect()),
        Value::Table(entries) => {
            Data::Record(entries.iter().map(|entry| (entry.key.name(), data(lowerer, &entry.node, leaf))).collect())
        }
        _ => leaf(lowerer, node),
    }
}

fn expression(lowerer: &mut Lowerer<'_, '_>, node: &Node<'_>) -> Data {
    Data::Expr(lowerer.parse_expression(node))
}

fn template(lowerer: &mut Lowerer<'_, '_>, node: &Node<'_>) -> Data {
    match node.text() {
        Some(text) => Data::Template(lowerer.parse_template(text)),
        None => Data::Expr(lowerer.literal(node)),
    }
}

fn stop(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, message: &Item<'_>) -> StepKind {
    let status = match table.str("status") {
        Some("done") => StopStatus::Done,
        Some("failed") => StopStatus::Failed,
        _ => StopStatus::Blocked,
    };
    StepKind::Stop(Box::new(Stop { message: lowerer.template(message), status }))
}
