//! Adds the edges that follow from templates and expressions. A number or a truth value carries no text.

use super::graph::{EDGES_PER_READ, Graph, Read};
use super::place::{Key, Place, in_element, keys, selected};
use crate::analysis::PlanAnalysis;
use crate::analysis::flow::Availability;
use crate::analysis::scope::Resolution;
use crate::ir::{
    Data, Expr, ExprKind, Function, Name, Operator, Part, Selector, Span, Spanned, StepId, TagKind, Template,
};

impl Graph<'_> {
    pub(super) fn data(&mut self, read: Read, data: &Data, path: &[Key]) {
        match data {
            Data::Expr(expr) => self.expr(read, expr, path),
            Data::Template(template) if template.parts.len() == 1 => self.template(read, template, path),
            Data::Template(template) => self.template(read, template, &[]),
            Data::List(items) => {
                let read = read.whole_if(!matches!(path, [Key::Filter(_), ..]));
                selected(items, path).iter().for_each(|item| self.data(read, item, in_element(path)));
            }
            Data::Record(fields) => self.record(read, fields, path),
        }
    }

    pub(super) fn record(&mut self, read: Read, fields: &[(Name, Data)], path: &[Key]) {
        self.edges_left = self.edges_left.saturating_sub(fields.len() / EDGES_PER_READ);
        for (name, field) in fields {
            match path {
                [Key::Field(wanted), rest @ ..] if *wanted == name.value => self.data(read, field, rest),
                [Key::Field(_), ..] => {}
                _ => self.data(read, field, &[]),
            }
        }
    }

    /// Adds the part at `path` of each placeholder. The test of a tag inserts no text.
    pub(super) fn template(&mut self, read: Read, template: &Template, path: &[Key]) {
        let scopes = &self.analysis(read).scopes;
        // For each open block, the test on which its current branch depends, if it has one.
        let mut tests: Vec<Option<&Expr>> = Vec::new();
        for part in template.parts.iter().filter(|part| scopes.owns_part(template, part, read.moment.point())) {
            match part {
                Part::Placeholder(found) => {
                    let is_certain = tests.iter().flatten().all(|test| tests_presence(test, &found.expr));
                    self.expr(read.whole_if(is_certain), &found.expr, path);
                }
                Part::Tag(tag) => match &tag.kind {
                    TagKind::If(test) if tests.len() < planc_grammar::MAX_DEPTH => tests.push(Some(test)),
                    TagKind::For { .. } if tests.len() < planc_grammar::MAX_DEPTH => tests.push(None),
                    TagKind::Elif(_) | TagKind::Else => {
                        tests.last_mut().into_iter().for_each(|last| *last = Some(&UNKNOWN))
                    }
                    TagKind::End => _ = tests.pop(),
                    _ => {}
                },
                Part::Text(_) => {}
            }
        }
    }

    pub(super) fn expr(&mut self, read: Read, expr: &Expr, path: &[Key]) {
        let in_any = |rest: &[Key]| [&[Key::Every], rest].concat();
        let picks_elements = path.iter().any(|key| matches!(key, Key::Index(_) | Key::Filter(_)));
        let (read, path) = match &expr.kind {
            ExprKind::Select(selector) => return self.selector(read, selector, path),
            ExprKind::Path(_, selector) => (read, self.joined(selector, path)),
            ExprKind::Binary(Operator::Default, value, default) => {
                self.expr(read, value, path);
                return self.expr(read.partial(), default, path);
            }
            // An index into a computed list does not tell which element of an operand is read.
            ExprKind::Binary(Operator::Add, ..) | ExprKind::Apply(Function::Unique, _) if in_element(path) != path => {
                (read.whole_if(!picks_elements), in_any(in_element(path)))
            }
            ExprKind::Apply(Function::Chunk, arguments) => {
                let path = in_any(in_element(in_element(path)));
                return arguments
                    .iter()
                    .take(1)
                    .for_each(|list| self.expr(read.whole_if(!picks_elements), list, &path));
            }
            ExprKind::Binary(Operator::Add, ..)
            | ExprKind::Apply(Function::Unique | Function::Join | Function::Trim | Function::Lower, _) => {
                (read, Vec::from_iter(path.last().filter(|&key| *key == Key::Contents).cloned()))
            }
            ExprKind::Apply(function @ (Function::Split | Function::Tail), arguments) => {
                let read = read.whole_if(*function == Function::Split && !picks_elements);
                return arguments.iter().take(1).for_each(|text| self.expr(read, text, &[]));
            }
            ExprKind::Apply(Function::Errors, arguments) => {
                return arguments.iter().for_each(|step| self.errors(read, step, in_element(path)));
            }
            ExprKind::Apply(
                Function::Len
                | Function::All
                | Function::Any
                | Function::Has
                | Function::Sum
                | Function::Round
                | Function::Fresh,
                _,
            )
            | ExprKind::Binary(..)
            | ExprKind::Not(_)
            | ExprKind::Literal(_)
            | ExprKind::Hole => return,
        };
        expr.operands().for_each(|operand| self.expr(read, operand, &path));
    }

    fn errors(&mut self, read: Read, step: &Expr, path: &[Key]) {
        let ExprKind::Select(Selector { root, .. }) = &step.kind else { return };
        let PlanAnalysis { plan, scopes, .. } = self.analysis(read);
        let (Some(id), read) = (scopes.step(&root.value), Read { span: Some(step.span), ..read }) else { return };
        let wants = |field| !matches!(path.first(), Some(key @ Key::Field(_)) if !key.is_field(field));
        if wants("message") {
            self.edge(read, Place::Messages(Some(id)), &[]);
        }
        if wants("item") {
            let path = path.get(1..).unwrap_or_default();
            self.edge(read, Place::FailedItems(Some(id)), path);
            let around = plan.ancestors(id).find(|&block| plan[block].kind.as_each().is_some());
            self.edges(read.partial(), Place::Item, around.as_slice(), path);
        }
    }

    /// Returns the path into a selector's root that leads to `rest` of the selector's value.
    fn joined(&self, selector: &Selector, rest: &[Key]) -> Vec<Key> {
        let mut path = keys(&selector.path, self.sources);
        let projection = path.iter().rposition(|key| matches!(key, Key::Every | Key::Filter(_)));
        match (projection, rest) {
            (Some(at), [first, rest @ ..]) if first.is_element() => {
                // An element of the projection is some element of the list, which one cannot tell.
                if *first != Key::Every {
                    path[at] = Key::Filter(format!("{:?} {first:?}", path[at]).into());
                }
                path.extend_from_slice(rest);
            }
            _ => path.extend_from_slice(rest),
        }
        path
    }

    pub(super) fn selector(&mut self, read: Read, selector: &Selector, rest: &[Key]) {
        let PlanAnalysis { plan, scopes, flow, .. } = self.analysis(read);
        let (point, path) = (read.moment.point(), self.joined(selector, rest));
        let read = Read { span: Some(selector.span()), ..read };
        match scopes.resolve_name(&selector.root, point) {
            Some(Resolution::Step(first)) => {
                let definitions = scopes.reaching_definitions(first, point).unwrap_or_else(|| vec![first]);
                for &id in &definitions {
                    let is_latest = flow.availability(id, read.moment) == Availability::Ready
                        || flow
                            .node_at(read.moment)
                            .is_some_and(|at| flow.component(flow.node(id)) < flow.component(at));
                    // After a block with `match`, its step has the block's value.
                    let block = plan[id].parent.filter(|&block| plan[block].kind.as_each().is_some());
                    let block = block.filter(|&block| scopes.blocks(point).all(|around| around != block));
                    let read = read.whole_if(is_latest && definitions.len() == 1);
                    self.edge(read, Place::Step(block.unwrap_or(id)), &path);
                }
            }
            Some(Resolution::Previous(id)) => self.edge(read, Place::Step(id), &path),
            Some(Resolution::Found(id) | Resolution::Deps(id)) => self.edge(read, Place::Step(id), &path),
            Some(Resolution::Input) => self.edge(read, Place::Input, &[]),
            Some(Resolution::Args) => self.edge(read, Place::Args, &path),
            Some(Resolution::Item(block)) => self.edge(read, Place::Item(block), &path),
            Some(Resolution::Element(id)) => self.edge(read, Place::Element(id), &path),
            Some(Resolution::Run) if path.first().is_none_or(|key| key.is_field("error") || *key == Key::Contents) => {
                self.edge(read.partial(), Place::Messages(None), &[]);
            }
            Some(Resolution::Diff) => {
                let has_tree = |&block: &StepId| plan[block].kind.as_each().is_some_and(|each| each.worktree.is_some());
                self.edges(read, Place::Edits, scopes.blocks(point).find(has_tree).as_slice(), &[]);
            }
            Some(Resolution::Run | Resolution::Output | Resolution::Computed | Resolution::Position(_))
            | Some(Resolution::Iteration(_) | Resolution::ItemIndex(_))
            | Some(Resolution::Fact(_) | Resolution::RunDir | Resolution::PlanDir)
            | None => {}
        }
    }
}

/// The test of a branch that is not the first of its `if`.
static UNKNOWN: Expr = Expr { kind: ExprKind::Hole, span: Span { start: 0, end: 0 } };

/// Returns whether a test only asks whether there is something to show, as in `{% if has(x) %}{{x}}{% endif %}`.
fn tests_presence(test: &Expr, shown: &Expr) -> bool {
    match (&test.kind, &shown.kind) {
        (ExprKind::Select(tested), ExprKind::Select(shown)) => {
            let is_same = |(one, two): (&Spanned<_>, &Spanned<_>)| one.value == two.value;
            tested.root.value == shown.root.value
                && tested.path.len() <= shown.path.len()
                && tested.path.iter().zip(&shown.path).all(is_same)
        }
        (ExprKind::Apply(Function::Has | Function::Len, arguments), _) => {
            arguments.iter().all(|argument| tests_presence(argument, shown))
        }
        (ExprKind::Binary(Operator::Greater, length, bound), _) => {
            bound.kind == ExprKind::Literal(0.into()) && tests_presence(length, shown)
        }
        _ => false,
    }
}
