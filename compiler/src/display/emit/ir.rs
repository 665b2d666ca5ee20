//! Prints the IR as an outline, which is the same for every dialect and file format.

use super::format::{comma_separated, flag, json_string, json_value, setting};
use crate::Compilation;
use crate::display::phrase::Written;
use crate::ir::*;

pub fn ir(compilation: &Compilation) -> String {
    let plans: Vec<_> = compilation.plans.iter().map(plan).collect();
    crate::printable(&plans.join("\n")).into_owned()
}

fn plan(plan: &Plan) -> String {
    let limits = plan.limits;
    let mut out = format!("plan {}", plan.name.value);
    out += &[
        setting("concurrency", limits.concurrency),
        setting("max_agents", limits.max_agents),
        setting("max_cost", limits.max_cost),
        setting("timeout", limits.timeout_secs),
    ]
    .concat();
    out.push('\n');
    for arg in plan.args.iter().flatten() {
        out += &format!(
            "  arg {}: {}{}\n",
            arg.name.value,
            schema(&arg.schema),
            setting("default", arg.default.as_ref().map(json_value))
        );
    }
    for (id, step) in plan.all() {
        out += &format!("{}{}\n", "  ".repeat(plan.ancestors(id).count() + 1), self::step(step));
    }
    if let Some(graph) = &plan.graph {
        let bound = setting("max_transitions", graph.max_transitions.map(|bound| bound.value));
        out += &format!("  graph{}{bound}\n", setting("entry", graph.entry.as_ref().map(name)));
        for edge in &graph.edges {
            out += &format!(
                "    {} -> {}{}\n",
                edge.from.value,
                edge.to.value,
                setting("when", edge.when.as_ref().map(condition))
            );
        }
    }
    out.extend(plan.output.iter().map(|output| format!("  output {}\n", data(&output.value))));
    out.extend(plan.ensures.iter().map(|ensures| format!("  ensures {}\n", expr(ensures))));
    out.extend(plan.untrusted.iter().map(|source| format!("  untrusted {}\n", Written(source))));
    out
}

fn step(step: &Step) -> String {
    let name = if step.named { step.name.value.to_string() } else { format!("({})", step.name.value) };
    let (guard, copies) = (step.guard.as_deref().map(condition), step.copies.map(|copies| copies.value));
    format!(
        "{name} = {}{}{}{}{}",
        kind(&step.kind),
        setting("count", copies),
        setting("if", guard),
        setting("assert", step.assertion.as_deref().map(|assertion| format!("({})", expr(assertion)))),
        flag("optional", step.optional)
    )
}

fn kind(kind: &StepKind) -> String {
    match kind {
        StepKind::Call(step) => call(step),
        StepKind::Command(step) => command(step),
        StepKind::Ask(step) => ask(step),
        StepKind::Pick(pick) => {
            format!("pick {}{}", pick.from.value, setting("ranking", pick.ranking.as_ref().map(expr)))
        }
        StepKind::Use(used) => {
            let args = (!used.args.is_empty()).then(|| record(&used.args));
            format!(
                "use {}{}{}",
                used.target.value,
                setting("input", used.input.as_ref().map(template)),
                setting("args", args)
            )
        }
        StepKind::Value(value) => format!("value {}", data(value)),
        StepKind::Break(test) => format!("break {}", condition(test)),
        StepKind::Stop(stop) => format!("stop {:?} {}", stop.status, template(&stop.message)),
        StepKind::Wait(seconds) => format!("wait {seconds}"),
        StepKind::Write(write) => format!("write {} {}", template(&write.path), template(&write.text)),
        StepKind::Sequence(_) => "sequence".into(),
        StepKind::Parallel(block) => format!("parallel{}", fan(&block.fan)),
        StepKind::Each(block) => each(block),
        StepKind::Loop(block) => {
            let until = setting("until", block.until.as_ref().map(condition));
            let on_exhausted =
                block.on_exhausted.map(|then| if then == OnExhausted::Fail { "fail" } else { "continue" });
            format!("loop max={}{until}{}", block.max, setting("on_exhausted", on_exhausted))
        }
        StepKind::Conditional(block) => {
            let (yes, no) = (comma_separated(&block.on_match, name), comma_separated(&block.on_no_match, name));
            format!("conditional {} then=[{yes}] else=[{no}]", condition(&block.condition))
        }
        StepKind::UntilQuiet(block) => {
            format!(
                "until_quiet rounds={} max={} key=[{}]",
                block.rounds,
                block.max_rounds,
                comma_separated(&block.key, path)
            )
        }
        StepKind::Hole(_) => "?".into(),
    }
}

fn call(call: &Call) -> String {
    let session = match &call.session {
        Session::Fresh => None,
        Session::Continue => Some("continue".to_owned()),
        Session::Of(owner) => Some(format!("of({})", owner.value)),
    };
    let todo = call.todo.as_ref().map(|todo| match &todo.value {
        Todo::From(from) => expr(from),
        Todo::Rows(rows) => format!("[{}]", comma_separated(rows, template)),
    });
    [
        format!("call {} {}", call.agent.agent.name, template(&call.prompt)),
        setting("label", call.label.as_ref().map(template)),
        setting("model", call.model.as_ref().map(template)),
        setting("schema", call.schema.as_ref().map(schema)),
        setting("votes", call.votes.as_ref().map(|votes| format!("{} on {}", votes.count.value, path(&votes.accept)))),
        setting("session", session),
        setting("retries", Some(call.retries).filter(|&retries| retries > 0)),
        setting("backoff", call.backoff_secs),
        setting("timeout", call.timeout_secs),
        setting("idle_timeout", call.idle_timeout_secs),
        setting("workdir", call.workdir.as_deref().map(json_string)),
        setting("skills", (!call.skills.is_empty()).then(|| format!("[{}]", comma_separated(&call.skills, name)))),
        setting("todo", todo),
        setting("cache", call.cache.as_ref().map(|cache| format!("[{}]", comma_separated(&cache.value, template)))),
        setting("save", call.save.as_ref().map(|save| &save.value)),
        flag("isolated", call.agent.agent.isolated),
    ]
    .concat()
}

fn command(command: &Command) -> String {
    let line = match &command.line {
        CommandLine::Shell { line, .. } => json_string(line),
        CommandLine::Argv { program, arguments } => {
            format!("{} [{}]", program.value, comma_separated(arguments, template))
        }
        CommandLine::Tests => "tests".into(),
    };
    [
        format!("command {line}"),
        setting("stdin", command.stdin.as_ref().map(template)),
        command.env.iter().map(|(name, value)| setting(&name.value, Some(template(value)))).collect(),
        setting("expect", command.expect.as_deref().map(json_string)),
        setting("schema", command.schema.as_ref().map(schema)),
        setting("retries", Some(command.retries).filter(|&retries| retries > 0)),
        setting("backoff", command.backoff_secs),
        setting("timeout", command.timeout_secs),
        setting("idle_timeout", command.idle_timeout_secs),
        setting("writes", command.writes),
        setting("across", command.across.as_ref().map(name)),
        setting("required", command.required),
        flag("once", command.once),
    ]
    .concat()
}

fn ask(ask: &Ask) -> String {
    let then = |then: &AnswerEffect| match then {
        AnswerEffect::Next => "next".into(),
        AnswerEffect::Jump(to) => name(to),
        AnswerEffect::Block => "blocked".into(),
        AnswerEffect::Fail => "failed".into(),
    };
    let actions = comma_separated(&ask.actions, |action| {
        format!("{} -> {}", json_string(&action.label.value), then(&action.then))
    });
    let timeout = ask.timeout_secs.map(|secs| format!("{secs} -> {}", then(&ask.on_timeout)));
    format!("ask {} [{actions}]{}", template(&ask.prompt), setting("timeout", timeout))
}

fn each(block: &Each) -> String {
    let over = match &block.over {
        ItemSource::List(list) => expr(list),
        ItemSource::Matches { source, pattern } => format!("match({}, {})", source.value, json_string(&pattern.value)),
        ItemSource::Copies { count, models } => format!("copies({}, [{}])", count.value, models.join(", ")),
    };
    let worktree = block.worktree.as_ref().map(|worktree| {
        let merge = match &worktree.merge {
            Merge::Always => "true".into(),
            Merge::If(test) => expr(test),
            Merge::Pick => "pick".into(),
        };
        format!(
            " isolated{} merge={merge}",
            setting("setup", worktree.setup.as_ref().map(|setup| format!("({})", command(setup))))
        )
    });
    format!("each {over}{}{}{}", item_options(&block.items), fan(&block.fan), worktree.unwrap_or_default())
}

fn item_options(items: &ItemOptions) -> String {
    [
        setting("as", items.alias.as_ref().map(name)),
        setting("label", items.label.as_ref().map(template)),
        setting("id", items.id.as_ref().map(expr)),
        setting("after", items.after.as_ref().map(expr)),
        setting("retries", Some(items.retries).filter(|&retries| retries > 0)),
        flag("fail_fast", items.fail_fast),
    ]
    .concat()
}

fn fan(fan: &ForkOptions) -> String {
    let join = if fan.join == Join::Text { " join=text" } else { " join=list" };
    format!("{join}{}{}", setting("width", fan.max_parallel), setting("need", fan.min_success.map(|need| need.value)))
}

fn name(name: &Name) -> String {
    name.value.to_string()
}

fn path(path: &FieldPath) -> String {
    if path.is_empty() { ".".into() } else { path.iter().map(name).collect::<Vec<_>>().join(".") }
}

fn schema(schema: &Schema) -> String {
    schema.name.as_ref().map_or_else(|| json_value(&schema.json), ToString::to_string)
}

fn template(template: &Template) -> String {
    let parts = template.parts.iter().map(|part| match part {
        Part::Text(text) => json_string(&text.value),
        Part::Placeholder(found) => {
            let (dots, mark) = (if found.spreads { "..." } else { "" }, if found.optional { "?" } else { "" });
            format!("{dots}{}{mark}", Written(&found.expr))
        }
        Part::Tag(tag) => json_string(&tag.markup.typed).trim_matches('"').into(),
    });
    format!("({})", parts.collect::<Vec<_>>().join(" + "))
}

fn data(value: &Data) -> String {
    match value {
        Data::Expr(value) => expr(value),
        Data::Template(value) => template(value),
        Data::List(items) => format!("[{}]", comma_separated(items, data)),
        Data::Record(fields) => record(fields),
    }
}

fn record(fields: &[(Name, Data)]) -> String {
    format!("{{{}}}", comma_separated(fields, |(name, value)| format!("{}: {}", name.value, data(value))))
}

fn condition(condition: &Condition) -> String {
    format!("({})", Written(condition))
}

fn expr(value: &Expr) -> String {
    Written(value).to_string()
}
