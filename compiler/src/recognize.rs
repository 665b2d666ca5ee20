//! Distinguishes plans from a project's other TOML, YAML and JSON files, many of which also have `steps` or `tasks`.

use planc_grammar::{Format, Node, ProblemKind};

use crate::Source;

const STEP_LISTS: [&str; 3] = ["steps", "phases", "tasks"];
/// Step keys that build pipelines and task runners do not use.
const PLAN_ONLY_KEYS: [&str; 12] = [
    "prompt",
    "prompt_file",
    "role",
    "agents",
    "ask",
    "use",
    "each",
    "gate",
    "human_input",
    "until_quiet",
    "exit_when",
    "on_match",
];
const PLAN_FOLDERS: [&str; 4] = ["planc/plans/", "oceancode/workflows/", "hotl/workflows/", "octomind/workflows/"];

/// Returns whether a file seems to be intended as a plan, even if it is incomplete or invalid.
pub fn looks_like_plan(source: &Source) -> bool {
    let (path, text) = (source.path.replace('\\', "/").to_lowercase(), &*source.text);
    if path.rsplit('/').next().is_some_and(|name| name.contains(".test.")) {
        return false;
    }
    let is_in_plan_folder = PLAN_FOLDERS.iter().any(|folder| path.contains(folder));
    if !is_in_plan_folder && !STEP_LISTS.iter().chain(&["workflow"]).any(|word| text.contains(word)) {
        return false;
    }
    let format = Format::of(&path, text);
    let document = planc_grammar::parse(text, format, 0);
    let root = &document.root;
    if let Some(kind) = root.get("kind").and_then(Node::text) {
        return kind.as_str() == "workflow"
            || kind.as_str() != "mode" && (is_in_plan_folder || has_plan_only_key(root));
    }
    let is_partly_parsed =
        document.problems.iter().any(|problem| matches!(problem.kind, ProblemKind::Malformed | ProblemKind::TooLarge));
    is_in_plan_folder
        && (is_partly_parsed || steps(root).next().is_some() || root.get("name").is_some() || text.trim().is_empty())
        || has_plan_only_key(root)
        || is_named_list(root, format)
        || is_partly_parsed && STEP_LISTS.iter().any(|list| has_key(text, list)) && has_key(text, "prompt")
}

fn steps<'t, 'a>(table: &'t Node<'a>) -> impl Iterator<Item = &'t Node<'a>> {
    STEP_LISTS.iter().chain(&["run"]).filter_map(|list| table.get(list)?.list()).flat_map(|list| list.iter())
}

fn has_plan_only_key(table: &Node<'_>) -> bool {
    steps(table).any(|step| PLAN_ONLY_KEYS.iter().any(|key| step.get(key).is_some()) || has_plan_only_key(step))
}

/// Recognizes a plan that has only commands, or whose first step is still being typed.
fn is_named_list(root: &Node<'_>, format: Format) -> bool {
    let is_plain = |step: &Node<'_>| {
        let has = |key: &str| step.get(key).is_some();
        format == Format::Toml && step.table().is_some_and(|keys| keys.len() <= 1)
            || has("name") && !has("image") && ["command", "tests", "value", "agent", "write"].into_iter().any(has)
            || has("name")
                && step
                    .get("run")
                    .is_some_and(|run| run.list().is_some_and(|run| run.iter().all(|step| step.table().is_some())))
            || step.get("wait").is_some_and(|time| !matches!(time.value, planc_grammar::Value::Null))
    };
    root.get("name").is_some() && steps(root).next().is_some() && steps(root).all(is_plain)
}

fn has_key(text: &str, key: &str) -> bool {
    text.match_indices(key)
        .any(|(at, _)| text[at + key.len()..].trim_start_matches(['"', ' ']).starts_with([':', '=', ']']))
}
