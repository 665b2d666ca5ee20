//! Completes the value of a key.

use gen_lsp_types::CompletionItemKind;
use planc_compiler::Host;
use planc_compiler::analysis::reads::Moment;
use planc_compiler::analysis::scope::Resolution;
use planc_compiler::ir::{Dialect, END, StepId};
use planc_compiler::keys::{Key, Type};
use planc_grammar::Node;

use super::selectors;
use super::suggestion::Suggestion;
use crate::lsp::cursor::{self, DeclaredTable, NameRole};
use crate::lsp::hover;
use crate::lsp::view::PlanView;

const BUILT_IN_SCHEMAS: [&str; 3] = ["verdict", "ranking", "deliverables"];

pub struct ValueCompleter<'a> {
    pub view: &'a PlanView<'a>,
    pub host: &'a dyn Host,
    pub owner: DeclaredTable<'a>,
    pub key: &'static Key,
    pub offset: u32,
}

impl ValueCompleter<'_> {
    /// `typed` is the part of the string before the word at the cursor.
    pub fn suggestions(&self, kind: &'static Type, typed: &str) -> Vec<Suggestion> {
        let dialect = self.view.dialect();
        match (kind, self.key.name) {
            (Type::Template, _) | (Type::Any, "args") => {
                selectors::in_template(self.view, self.moment(), self.offset, typed)
            }
            (Type::Expression | Type::Selector, _) | (Type::Any, "value" | "output") => {
                let is_whole_expression = !matches!(kind, Type::Selector) && dialect == Dialect::Steps;
                selectors::suggestions(self.view, self.moment(), self.offset, typed, is_whole_expression)
            }
            (Type::Name, "use") if typed.ends_with('/') => {
                let names = self.host.plan_names();
                words(names.iter().filter_map(|name| name.strip_prefix(typed)), CompletionItemKind::Module)
            }
            _ if !typed.is_empty() => Vec::new(),
            (Type::Flag, _) => words(["true", "false"], CompletionItemKind::Keyword),
            (Type::Word(own), name) => {
                let of_shapes = self.owner.keys.all().filter(|key| key.is_discriminant && key.name == name);
                let others = of_shapes.flat_map(|key| if let Type::Word(words) = key.kind { words } else { &[] });
                words(others.chain(*own).copied(), CompletionItemKind::EnumMember)
            }
            (Type::Name | Type::Schema, _) => {
                cursor::name_role(self.key).map_or(Vec::new(), |name_role| self.names(name_role))
            }
            _ => Vec::new(),
        }
    }

    fn names(&self, name_role: NameRole) -> Vec<Suggestion> {
        let plan = self.view.plan;
        let listed = |key| self.view.root.get(key).and_then(Node::table).into_iter().flat_map(|table| table.iter());
        let listed = |key| listed(key).map(|entry| &*entry.key.text);
        match name_role {
            NameRole::Step => self.steps(plan.all().map(|(id, _)| id)),
            // A `pick` has a `from` too, which may name a block at any depth.
            NameRole::Target if self.key.name == "from" && self.view.step_at(self.offset).is_some() => {
                self.names(NameRole::Step)
            }
            NameRole::Target => {
                let end = (self.key.name == "to").then(|| Suggestion::new(END, CompletionItemKind::Constant));
                self.steps(plan.body.iter().copied()).into_iter().chain(end).collect()
            }
            NameRole::Member => {
                self.steps(self.view.step_at(self.offset).iter().flat_map(|&id| plan[id].kind.steps()).copied())
            }
            NameRole::Agent => {
                let own = self.host.own_agent_names(&self.view.compilation.bundle.plan.path);
                let outside = [own, self.host.agent_names()].concat();
                words(listed("agents").chain(outside.iter().map(|name| &**name)), CompletionItemKind::Class)
            }
            NameRole::Schema => words(listed("schemas").chain(BUILT_IN_SCHEMAS), CompletionItemKind::Struct),
            NameRole::Plan => words(self.host.plan_names().iter().map(|name| &**name), CompletionItemKind::Module),
            NameRole::Declaration | NameRole::File => Vec::new(),
        }
    }

    fn steps(&self, ids: impl Iterator<Item = StepId>) -> Vec<Suggestion> {
        let suggest = |id: StepId| Suggestion {
            doc: Some(hover::origin(self.view, Resolution::Step(id))),
            ..Suggestion::new(&self.view.plan[id].name.value, CompletionItemKind::Variable)
        };
        ids.filter(|&id| self.view.analysis().scopes.step(&self.view.plan[id].name.value) == Some(id))
            .map(suggest)
            .collect()
    }

    /// Returns the moment in a run at which the string at the cursor is evaluated.
    fn moment(&self) -> Moment {
        let edges = self.view.plan.graph.iter().flat_map(|graph| &graph.edges);
        match (self.view.step_at(self.offset), self.key.name) {
            (Some(id), "exit_when" | "until" | "merge") => Moment::Finish(id),
            (Some(id), "setup") => Moment::Setup(id),
            (Some(id), "label" | "id" | "after") if self.view.plan[id].kind.as_each().is_some() => Moment::Item(id),
            (Some(id), _) => Moment::Start(id),
            (None, "ensures") => Moment::Ensures,
            (None, _) => {
                edges.into_iter().position(|edge| edge.span.touches(self.offset)).map_or(Moment::Output, Moment::Edge)
            }
        }
    }
}

/// Suggests each distinct word once.
fn words<'w>(words: impl IntoIterator<Item = &'w str>, kind: CompletionItemKind) -> Vec<Suggestion> {
    let mut seen = std::collections::HashSet::new();
    words.into_iter().filter(|word| seen.insert(*word)).map(|word| Suggestion::new(word, kind)).collect()
}
