//! Describes what a plan will do, for the person who is about to run it. All output is safe to write to a terminal.

mod failures;
mod headline;
pub(crate) mod steps;

use planc_vm::{Agent, Limits};

pub use failures::on_failure;
pub use headline::headline;
pub use steps::what;

use crate::analysis::flow::{Flow, LinkKind};
use crate::analysis::needs::{CallNeed, CommandNeed};
use crate::analysis::{PlanAnalysis, Plans};
use crate::display::phrase::{self, counted, first_few, one_line};
use crate::display::table::table_with_max_width;
use crate::ir::{CommandLine, Plan, PlanId, StepKind};
use crate::{Map, Needs, WorstCase};

/// Describes the steps and routes of all plans, the agents' permissions, every command, the limits and the worst case.
/// `limits` are the effective limits; see [`Limits::lowered_by`].
pub fn full(plans: &Plans, limits: Limits) -> String {
    let Some(root) = plans.first() else { return String::new() };
    let needs = Needs::of(plans);
    let mut text = one_line(&root.name.value);
    text.extend(root.description.iter().map(|description| format!(": {}", one_line(description.trim()))));
    text.push('\n');
    section(&mut text, "Arguments", root.args.iter().flatten().map(steps::argument));
    for analysis @ PlanAnalysis { id, plan, flow, .. } in plans.analysis().iter() {
        let of = if *id == PlanId::ROOT { String::new() } else { format!(" of {}", plan.name.value) };
        section(&mut text, &format!("Steps{of}"), steps::rows(analysis));
        section(&mut text, &format!("Routes{of}"), routes(plan, flow));
    }
    section(&mut text, "Agents", agents(&needs.calls));
    section(
        &mut text,
        "Commands",
        needs.commands.iter().map(|command| (command.step.to_string(), command_line(command))),
    );
    section(&mut text, "Files", needs.files.iter().map(|file| (file.step.to_string(), file.path.clone())));
    let facts =
        [("Needs", requirements(&needs)), ("Limits", describe_limits(root, limits)), ("Worst case", worst_case(plans))];
    text.push('\n');
    push_table(
        &mut text,
        "",
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| (name.into(), fact)),
    );
    text
}

/// Returns the few lines that are printed before each run: the worst case, the limits and the agents' permissions.
pub fn brief(plans: &Plans, limits: Limits) -> String {
    let Some(root) = plans.first() else { return String::new() };
    let needs = Needs::of(plans);
    let size = counted(
        root.all().filter(|&(id, step)| step.named || (step.parent.is_none() && root.finally != Some(id))).count()
            as u64,
        phrase::step_word(root),
    );
    let mut text = format!("{}: {size}, {}\n", one_line(&root.name.value), worst_case(plans));
    let may = |allowed: fn(&Agent) -> bool| {
        let names = needs.calls.iter().filter(|call| allowed(&call.agent)).map(|call| (&*call.agent.name, ()));
        first_names(Map::from_iter(names).into_keys())
    };
    let lines = Map::from_iter(needs.commands.iter().map(|command| (brief_command(plans, command), ())));
    let paths = Map::from_iter(needs.files.iter().map(|file| (phrase::shortened(&file.path, 60), ())));
    let rows = [
        ("may edit and run commands", may(|agent| agent.tools.edit && agent.tools.shell)),
        ("may edit", may(|agent| agent.tools.edit && !agent.tools.shell)),
        ("may run commands", may(|agent| !agent.tools.edit && agent.tools.shell)),
        ("may use MCP tools that write", may(|agent| agent.tools.mcp)),
        ("read-only", may(|agent| agent.tools.read_only())),
        ("commands", first_names(lines.keys().map(String::as_str))),
        ("writes", first_names(paths.keys().map(String::as_str))),
        ("limits", describe_limits(root, limits)),
    ];
    for (name, row) in rows.iter().filter(|(_, row)| !row.is_empty()) {
        text += &format!("  {name}: {}\n", one_line(row));
    }
    text
}

/// Shortens a command. A script that comes with planc goes by the name of its plan.
fn brief_command(plans: &Plans, command: &CommandNeed) -> String {
    let plan = &plans[command.plan.index()];
    match &plan[command.id].kind {
        StepKind::Command(step) if plan.is_built_in && !matches!(step.line, CommandLine::Tests) => {
            format!("the built-in {}", plan.name.value)
        }
        _ => phrase::shortened(&command_line(command), 60),
    }
}

/// Returns a phrase such as "at most 7 agent calls".
pub fn worst_case(plans: &Plans) -> String {
    let worst = WorstCase::of(plans);
    match worst.fixed() {
        Some(0) => "no agent calls".into(),
        Some(u64::MAX) => format!("{worst} agent calls"),
        Some(calls) => format!("at most {}", counted(calls, "agent call")),
        None => one_line(&format!("at most {worst} agent calls")),
    }
}

fn first_names<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    first_few(names, 6)
}

pub(crate) fn section(text: &mut String, title: &str, rows: impl IntoIterator<Item = (String, String)>) {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_some() {
        *text += &format!("\n{}\n", one_line(title));
        push_table(text, "  ", rows);
    }
}

fn push_table(text: &mut String, indent: &str, rows: impl Iterator<Item = (String, String)>) {
    let rows: Vec<_> = rows.map(|(name, rest)| [format!("{indent}{}", one_line(&name)), one_line(&rest)]).collect();
    *text += &table_with_max_width(&rows, indent.len() + 40);
}

fn routes(plan: &Plan, flow: &Flow<'_>) -> Vec<(String, String)> {
    let entry = flow
        .entry()
        .filter(|_| plan.graph.is_some())
        .map(|entry| (format!("start → {}", flow.name(entry)), String::new()));
    let links = (0..flow.end()).flat_map(|node| flow.links_from(node).enumerate());
    let links = links.filter(|(_, link)| !matches!(link.by, LinkKind::Order)).map(|(tried, link)| {
        (format!("{} → {}", flow.name(link.from), flow.name(link.to)), steps::link_condition(plan, link, tried))
    });
    entry.into_iter().chain(links).collect()
}

/// Returns one row for each distinct combination of an agent and its permissions.
fn agents(calls: &[CallNeed]) -> Vec<(String, String)> {
    let mut steps: Map<(&str, String), Map<&str, ()>> = Map::default();
    for call in calls {
        steps.entry((&call.agent.name, permissions(call))).or_default().insert(&call.step, ());
    }
    steps
        .into_iter()
        .map(|((agent, permissions), steps)| {
            (agent.into(), format!("{permissions} ({})", first_names(steps.into_keys())))
        })
        .collect()
}

fn permissions(call: &CallNeed) -> String {
    let Agent { tools, backend, model, mcp, .. } = &*call.agent;
    let mut permissions = String::from(match (tools.edit, tools.shell) {
        (true, true) => "may edit and run commands",
        (true, false) => "may edit",
        (false, true) => "may run commands",
        (false, false) if tools.mcp => "may use MCP tools that write",
        (false, false) => "read-only",
    });
    permissions.extend(tools.web.then_some(", may use the web"));
    permissions.extend((!mcp.is_empty()).then(|| format!(", may use {} over MCP", mcp.join(" and "))));
    permissions.extend(call.isolated.then_some(", in a worktree"));
    permissions.extend(backend.iter().map(|backend| format!(", on {backend}")));
    permissions.extend(model.iter().map(|model| format!(", with {model}")));
    permissions
}

fn command_line(command: &CommandNeed) -> String {
    command.workdir.as_ref().map_or(command.line.clone(), |folder| format!("{} (in {folder})", command.line))
}

fn requirements(needs: &Needs) -> String {
    let plain = [
        (needs.input, "input"),
        (needs.git || needs.git_snapshot, "a git repository"),
        (needs.test_command, "a test_command"),
        (needs.person, "a person to answer"),
    ];
    let plain = plain.into_iter().filter(|(needed, _)| *needed).map(|(_, need)| need.to_owned());
    plain.chain(needs.skills.iter().map(|skill| format!("the skill {skill}"))).collect::<Vec<_>>().join(", ")
}

fn describe_limits(plan: &Plan, limits: Limits) -> String {
    let mut describe_limits =
        vec![format!("{} at once", limits.concurrency), counted(limits.max_agents, "agent start")];
    describe_limits
        .extend(plan.graph.iter().filter_map(|graph| Some(counted(graph.max_transitions?.value, "transition"))));
    describe_limits.extend(limits.timeout_secs.map(phrase::time));
    describe_limits.push(limits.max_cost.map_or("no cost limit".into(), |cost| cost.to_string()));
    describe_limits.join(", ")
}
