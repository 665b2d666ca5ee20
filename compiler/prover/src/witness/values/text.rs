//! Generates text that satisfies constraints, by greedy search.

use planc_vm::{Pattern, Value};

use super::constraint::{ConstraintRef, PathPart, Predicate, best, boundary_values, score};
use super::regex_samples::samples;

const TODO_BLOCK: &str = "```todo\n- Simulated first to-do\n- Simulated second to-do\n```";
/// Texts that have little in common, so that one of them is likely to satisfy a negative constraint.
const FALLBACKS: [&str; 5] = ["Simulated.", "0", "…", "~", ""];
const MAX_LENGTH: f64 = 1e6;
const MAX_SPLICE_POSITIONS: usize = 16;

/// Starts from `filler` and adds a fragment for each unsatisfied constraint, wherever that improves the score.
pub fn generate_text(filler: &str, constraints: &[ConstraintRef], patterns: &[Pattern]) -> String {
    let constraints: Vec<ConstraintRef> = constraints.iter().map(|constraint| constraint.for_non_list()).collect();
    let score = |text: &String| score(&text.as_str().into(), &constraints, patterns);
    let mut text = filler.to_owned();
    // Constraints with a high priority come last, and then get a second turn, since a fragment may replace the text.
    for constraint in constraints.iter().rev().chain(&constraints) {
        if constraint.is_satisfied_by(&text.as_str().into(), patterns) {
            continue;
        }
        let fragments = fragments(*constraint, &text, patterns);
        let edited = fragments.iter().flat_map(|new| {
            [
                format!("{text}\n{new}"),
                format!("{new}\n{text}"),
                format!("{new} {text}"),
                new.clone(),
                format!("{text}{new}"),
            ]
        });
        let candidates = std::iter::once(text.clone()).chain(edited.map(|edited| edited.trim().to_owned()));
        text = best(candidates, score).unwrap_or_default();
    }
    text
}

/// Returns copies of `text` in which `fragment` overwrites, or is inserted at, each of the first positions.
///
/// If `text` matches a schema's pattern, some of these may still match it.
pub fn splices(text: &str, fragment: &str) -> impl Iterator<Item = String> {
    let positions = text.char_indices().map(|(position, _)| position).chain([text.len()]);
    positions.take(if fragment.is_empty() { 0 } else { MAX_SPLICE_POSITIONS }).flat_map(move |position| {
        let (before, after) = text.split_at(position);
        let splice = |overwritten| [before, fragment, &after.chars().skip(overwritten).collect::<String>()].concat();
        [fragment.chars().count(), 0].map(splice)
    })
}

/// Returns texts that may satisfy a constraint, either alone or when they are joined to `text`.
fn fragments(constraint: ConstraintRef, text: &str, patterns: &[Pattern]) -> Vec<String> {
    let fallbacks = FALLBACKS.into_iter().map(String::from);
    match (constraint.path, constraint.predicate) {
        ([PathPart::Length], _) => {
            let resized = |length: f64| text.chars().chain(std::iter::repeat('.')).take(length as usize).collect();
            let is_valid = |length: &f64| (0.0..MAX_LENGTH).contains(length);
            boundary_values(&[constraint]).filter(is_valid).map(resized).chain(fallbacks).collect()
        }
        ([], Predicate::Equal(Value::Text(other), true)) => vec![other.to_string()],
        ([], Predicate::Contains(part, true)) => vec![part.to_string(), format!("({part})")],
        ([], Predicate::Compare(other, _)) => {
            [other.to_string(), format!("{other}~")].into_iter().chain(fallbacks).collect()
        }
        ([], Predicate::Matches(pattern, true)) => {
            // Replies are trimmed, so a sample that begins or ends with white space needs other text around it.
            let samples = samples(&patterns[pattern.index()].source);
            let padded: Vec<_> = samples.iter().flat_map(|one| [format!("{one}."), format!(".{one}.")]).collect();
            samples.into_iter().chain(padded).collect()
        }
        ([], Predicate::MinCaptures(pattern, count)) => {
            let samples = samples(&patterns[pattern.index()].source);
            let as_lines =
                |items: &[String]| items.iter().cycle().take(2.max(*count)).cloned().collect::<Vec<_>>().join("\n");
            let lists = samples.windows(2).take(1).chain(samples.chunks(1)).map(as_lines);
            let lists = lists.flat_map(|list| [list.clone(), list + "\n."]);
            samples.iter().take(usize::from(*count == 1)).cloned().chain(lists).chain(samples.clone()).collect()
        }
        ([], Predicate::HasTodoBlock) => vec![TODO_BLOCK.into()],
        ([], _) => fallbacks.collect(),
        _ => Vec::new(),
    }
}
