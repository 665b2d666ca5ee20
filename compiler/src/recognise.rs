//! Tells plans from the other TOML, YAML and JSON of a project, much of which has `steps` or `tasks` too.

use planc_grammar::{Format, Node, ProblemKind};

use crate::Source;

const LISTS: [&str; 3] = ["steps", "phases", "tasks"];
/// Keys of a step that build pipelines and task runners do not have.
const TELLING: [&str; 12] = [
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
const FOLDERS: [&str; 4] = ["planc/plans/", "oceancode/workflows/", "hotl/workflows/", "octomind/workflows/"];

/// Whether a file that nobody has called a plan seems meant as one, however unfinished or wrong it is.
pub fn looks_like_plan(source: &Source) -> bool {
    let (path, text) = (source.path.replace('\\', "/").to_lowercase(), &*source.text);
    if path.rsplit('/').next().is_some_and(|name| name.contains(".test.")) {
        return false;
    }
    let is_filed = FOLDERS.iter().any(|folder| path.contains(folder));
    if !is_filed && !LISTS.iter().chain(&["workflow"]).any(|word| text.contains(word)) {
        return false;
    }
    let format = Format::of(&path, text);
    let document = planc_grammar::parse(text, format, 0);
    let root = &document.root;
    if let Some(kind) = root.get("kind").and_then(Node::text) {
        return kind.as_str() == "workflow" || kind.as_str() != "mode" && (is_filed || has_telling_step(root));
    }
    let is_cut_short =
        document.problems.iter().any(|problem| matches!(problem.kind, ProblemKind::Garbled | ProblemKind::TooLarge));
    is_filed && (is_cut_short || steps(root).next().is_some() || root.get("name").is_some() || text.trim().is_empty())
        || has_telling_step(root)
        || is_named_list(root, format)
        || is_cut_short && LISTS.iter().any(|list| has_key(text, list)) && has_key(text, "prompt")
}

fn steps<'t, 'a>(table: &'t Node<'a>) -> impl Iterator<Item = &'t Node<'a>> {
    LISTS.iter().chain(&["run"]).filter_map(|list| table.get(list)?.list()).flat_map(|list| list.iter())
}

fn has_telling_step(table: &Node<'_>) -> bool {
    steps(table).any(|step| TELLING.iter().any(|key| step.get(key).is_some()) || has_telling_step(step))
}

/// A plan of commands alone, or one whose first step is still being typed.
fn is_named_list(root: &Node<'_>, format: Format) -> bool {
    let is_plain = |step: &Node<'_>| {
        let has = |key: &str| step.get(key).is_some();
        format == Format::Toml && step.table().is_some_and(|keys| keys.len() <= 1)
            || has("name") && !has("image") && ["command", "tests", "value", "agent"].into_iter().any(has)
    };
    root.get("name").is_some() && steps(root).next().is_some() && steps(root).all(is_plain)
}

fn has_key(text: &str, key: &str) -> bool {
    text.match_indices(key)
        .any(|(at, _)| text[at + key.len()..].trim_start_matches(['"', ' ']).starts_with([':', '=', ']']))
}
