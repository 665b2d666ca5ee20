//! Completes selectors: the names that are available at the cursor, and the fields of the value selected so far.

use std::collections::HashSet;

use gen_lsp_types::CompletionItemKind;
use planc_compiler::analysis::flow::Availability;
use planc_compiler::analysis::reads::Moment;
use planc_compiler::analysis::scope::Resolution;
use planc_compiler::ir::{Access, Braces, Name, Selector, Span};
use planc_grammar::{Function, Text};

use super::suggestion::Suggestion;
use crate::lsp::hover;
use crate::lsp::view::PlanView;

/// Suggests what can follow `typed`, which is the text of a template up to the word at the cursor.
pub fn in_template(view: &PlanView<'_>, moment: Moment, offset: u32, typed: &str) -> Vec<Suggestion> {
    let braces = view.plan.rules.braces;
    let is_extended = braces == Braces::Extended;
    let placeholder = typed.rsplit_once(braces.pair().0).map(|(_, inside)| inside.trim_start_matches([' ', '{']));
    let tag = typed.rsplit_once("{%").map(|(_, inside)| inside.trim_start()).filter(|_| is_extended);
    let is_open = |inside: &&str| !inside.contains(['}', '\n']);
    let expression = match (tag.filter(is_open), placeholder.filter(is_open)) {
        (Some(""), _) => {
            let keywords = ["if", "elif", "else", "endif", "for", "endfor", "raw", "endraw"];
            return keywords.map(|keyword| Suggestion::new(keyword, CompletionItemKind::Keyword)).into();
        }
        (Some(tag), _) => match tag.split_once(' ') {
            Some(("if" | "elif", test)) => Some(test),
            Some(("for", rest)) => rest.split_once(" in ").map(|(_, list)| list),
            _ => None,
        },
        (None, Some(inside)) if is_extended => Some(inside.trim_start_matches("...")),
        (None, inside) => inside.filter(|inside| inside.contains("[?") || last_selector(inside) == *inside),
    };
    expression.map_or(Vec::new(), |typed| suggestions(view, moment, offset, typed, is_extended))
}

/// `typed` is the text of an expression or a selector, up to the word at the cursor, which is at `offset`.
pub fn suggestions(
    view: &PlanView<'_>,
    moment: Moment,
    offset: u32,
    typed: &str,
    with_functions: bool,
) -> Vec<Suggestion> {
    let cursor = Span::new(offset, offset);
    if ['\'', '"'].into_iter().any(|quote| typed.matches(quote).count() % 2 == 1) {
        return Vec::new();
    }

    let fields = |selector: String| {
        let selector = planc_grammar::selector(&Text::supplied(selector, cursor), &mut Vec::new());
        let fields = selector.map_or(Vec::new(), |selector| {
            let reached = view.type_of(&selector, moment.point());
            let is_many = selector.path.iter().any(|access| matches!(access.value, Access::Every | Access::Filter(_)));
            let spreads = is_many || view.plan.rules.fields_map_over_lists && reached.fields().is_empty();
            reached.elements().filter(|_| spreads).unwrap_or(reached).fields()
        });
        let nameable = fields.into_iter().filter(|field| planc_grammar::is_identifier(&field.name));
        Vec::from_iter(nameable.map(|field| Suggestion {
            detail: Some(field.value.to_string()),
            doc: field.description.map(|text| hover::escape_markdown(&text)),
            ..Suggestion::new(&field.name, CompletionItemKind::Field)
        }))
    };
    let element = filter_element(typed);
    if let Some(reached) = typed.strip_suffix('.').map(last_selector) {
        let of_element = element.map_or(Vec::new(), |element| fields(format!("{element}.{reached}")));
        return if of_element.is_empty() { fields(reached.into()) } else { of_element };
    }
    let functions = Function::ALL.iter().filter(|_| with_functions || element.is_some());
    let functions: Vec<_> = functions
        .map(|function| {
            let signature = function.signature();
            Suggestion {
                detail: Some(function.usage()),
                doc: Some(signature.doc.into()),
                ..Suggestion::new(signature.name, CompletionItemKind::Function)
            }
        })
        .collect();
    element.map_or(Vec::new(), fields).into_iter().chain(names(view, moment, cursor)).chain(functions).collect()
}

/// Suggests the available names. The most recent steps come before earlier ones, and host facts come last.
fn names(view: &PlanView<'_>, moment: Moment, cursor: Span) -> Vec<Suggestion> {
    let flow = &view.analysis().flow;
    let before = flow.node_at(moment).map(|node| flow.leading_to(node, None));
    let caveat = |meaning: Resolution| match meaning {
        Resolution::Step(id) => match flow.availability(id, moment) {
            Availability::Ready => Some(""),
            Availability::FirstIteration(_) => Some("\n\nIt is empty in the first iteration."),
            Availability::FirstVisit(_) => Some("\n\nIt has no value on the first visit."),
            Availability::Avoidable { producer, .. } if before.as_ref().is_none_or(|before| before[producer]) => {
                Some("\n\nIt has no value on some routes to this point.")
            }
            Availability::Avoidable { .. } | Availability::OtherBranch(_) | Availability::Unfinished(_) => None,
        },
        _ => Some(""),
    };
    let (scopes, mut seen) = (&view.analysis().scopes, HashSet::new());
    let mut names: Vec<_> = scopes
        .loop_names(moment.point(), cursor.start)
        .chain(scopes.visible(moment.point()))
        .filter(|(name, _)| seen.insert(*name))
        .filter_map(|(name, meaning)| Some((name, meaning, caveat(meaning)?)))
        .collect();
    names.sort_by_key(|(_, meaning, caveat)| match meaning {
        Resolution::Step(id) => (1 + u8::from(!caveat.is_empty()), u32::MAX - id.0),
        _ if meaning.is_from_host() => (3, 0),
        _ => (0, 0),
    });
    let suggest = |(name, meaning, caveat): (&str, Resolution, &str)| {
        let selector = Selector { root: Name::new(name.into(), cursor), path: Vec::new() };
        Suggestion {
            detail: Some(view.type_of(&selector, moment.point()).to_string()),
            doc: Some(hover::origin(view, meaning) + caveat),
            ..Suggestion::new(name, CompletionItemKind::Variable)
        }
    };
    names.into_iter().filter(|(name, ..)| planc_grammar::is_identifier(name)).map(suggest).collect()
}

/// Returns the selector at the end of a text.
fn last_selector(text: &str) -> &str {
    let mut depth = 0_usize;
    let before = text.trim_end_matches(|character: char| match character {
        ']' => {
            depth += 1;
            true
        }
        '[' => depth.checked_sub(1).map(|less| depth = less).is_some(),
        _ => depth > 0 || character.is_alphanumeric() || matches!(character, '_' | '-' | '.'),
    });
    &text[before.len()..]
}

/// If the text ends inside a filter, returns a selector of the element that the innermost filter tests.
fn filter_element(typed: &str) -> Option<String> {
    let mut unclosed = Vec::new();
    for (at, bracket) in typed.match_indices(['[', ']']) {
        if bracket == "[" {
            unclosed.push(at);
        } else {
            unclosed.pop();
        }
    }
    let filters = unclosed.into_iter().filter(|&at| typed[at..].starts_with("[?")).take(planc_grammar::MAX_DEPTH);
    filters.map(|at| format!("{}[0]", last_selector(&typed[..at]))).reduce(|outer, inner| format!("{outer}.{inner}"))
}
