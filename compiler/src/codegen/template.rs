//! Compiles templates, and the values and arguments that are made of them.

use planc_vm::{self as vm, ExprId, Function};

use super::assembler::vm_span;
use super::expr::Usage;
use super::generator::Generator;
use crate::analysis::reads::Moment;
use crate::analysis::scope::Resolution;
use crate::ir::{Data, Expr, ExprKind, Operator, Part, Placeholder, PlanId, Span, StepKind, Tag, TagKind, Template};

/// The parts of a template that are still to be compiled.
struct Remaining<'t> {
    template: &'t Template,
    parts: std::slice::Iter<'t, Part>,
    moment: Moment,
}

impl Generator<'_> {
    pub(super) fn template(&mut self, template: &Template, moment: Moment) -> ExprId {
        if let [Part::Text(only)] = &template.parts[..] {
            return self.asm.constant(only.value.clone());
        }
        self.text_up_to_tag(&mut Remaining { template, parts: template.parts.iter(), moment }).0
    }

    /// Compiles the parts up to the tag that continues or ends the current block, and also returns that tag.
    fn text_up_to_tag<'t>(&mut self, remaining: &mut Remaining<'t>) -> (ExprId, Option<&'t Tag>) {
        let (scopes, moment) = (&self.unit.analysis.scopes, remaining.moment);
        let (mut parts, mut last) = (Vec::new(), None);
        while let Some(part) = remaining.parts.next() {
            let is_own = scopes.owns_part(remaining.template, part, moment.point());
            let compiled = match part {
                Part::Placeholder(found) if is_own => self.placeholder(found, moment, Usage::Text),
                Part::Tag(tag) if is_own && tag.continues_block() => {
                    last = Some(&**tag);
                    break;
                }
                Part::Tag(tag) if is_own => self.tag(Some(tag), remaining, &mut parts),
                _ => self.asm.constant(part.as_text().clone()),
            };
            parts.push(compiled);
        }
        (self.asm.expr(vm::Expr::Concat(parts.into())), last)
    }

    /// Compiles the rest of a block, from this tag to its end. The checks of its tests are added to `checks`.
    fn tag(&mut self, tag: Option<&Tag>, remaining: &mut Remaining<'_>, checks: &mut Vec<ExprId>) -> ExprId {
        let moment = remaining.moment;
        let compiled = match tag.map(|tag| (&tag.kind, tag.markup.span.end)) {
            Some((TagKind::If(test) | TagKind::Elif(test), _)) => {
                self.reject_lists(test, moment, checks);
                let test = self.test(test, moment);
                let (then, next) = self.text_up_to_tag(remaining);
                vm::Expr::If(test, then, self.tag(next, remaining, checks))
            }
            Some((TagKind::Else, _)) => return self.text_up_to_tag(remaining).0,
            Some((TagKind::For { list: source, .. }, end)) => {
                let (list, (body, _)) = (self.expr(source, moment), self.text_up_to_tag(remaining));
                let Some(id) = self.unit.analysis.scopes.templates.loop_after(moment.point(), end) else { return body };
                let position = self.loop_positions.get(&id).copied();
                let element = self.element_slot(id);
                let repeat = self.asm.expr(vm::Expr::Repeat { list, element, position, body });
                return self.locate(repeat, source.span);
            }
            Some((TagKind::End | TagKind::UnclosedRaw | TagKind::Unsupported, _)) | None => {
                return self.asm.constant("");
            }
        };
        self.asm.expr(compiled)
    }

    /// Adds a check for each operand of a test that may be a list without the compiler knowing. A check is empty text
    /// beside the block and not a part of the test, so that analyses see the test as it was written.
    fn reject_lists(&mut self, test: &Expr, moment: Moment, checks: &mut Vec<ExprId>) {
        match &test.kind {
            ExprKind::Not(_) | ExprKind::Binary(Operator::And | Operator::Or, ..) => {
                test.operands().for_each(|operand| self.reject_lists(operand, moment, checks));
            }
            ExprKind::Select(_) | ExprKind::Path(..) | ExprKind::Binary(Operator::Default | Operator::Add, ..) => {
                // The test itself may never evaluate this operand, so the check must have no other error.
                let value = self.optional_expr(test, moment);
                let value = self.asm.expr(vm::Expr::Try(value));
                let check = self.asm.apply(Function::RejectList, [value]);
                checks.push(self.locate(check, test.span));
            }
            ExprKind::Literal(_) | ExprKind::Binary(..) | ExprKind::Apply(..) | ExprKind::Hole => {}
        }
    }

    /// Returns the placeholder that is all of a template, if it is the plan's.
    fn lone_placeholder<'t>(&self, template: &'t Template, moment: Moment) -> Option<&'t Placeholder> {
        let [Part::Placeholder(only)] = &template.parts[..] else { return None };
        self.unit.analysis.scopes.owns(&only.markup, moment.point()).then_some(only)
    }

    /// Compiles a template whose text the plan can read again.
    pub(super) fn stored_text(&mut self, template: &Template, moment: Moment) -> ExprId {
        let text = self.template(template, moment);
        self.mark_doubts(text)
    }

    pub(super) fn data(&mut self, data: &Data, moment: Moment) -> ExprId {
        let built = match data {
            Data::Expr(expr) => {
                let value = self.expr(expr, moment);
                return self.mark_doubts(value);
            }
            Data::Template(template) => match self.lone_placeholder(template, moment) {
                Some(only) => {
                    let value = self.placeholder(only, moment, Usage::Value);
                    return self.mark_doubts(value);
                }
                None => return self.stored_text(template, moment),
            },
            Data::List(items) => vm::Expr::List(items.iter().map(|item| self.data(item, moment)).collect()),
            Data::Record(fields) => vm::Expr::Record(
                fields.iter().map(|(name, field)| (name.value.clone(), self.data(field, moment))).collect(),
            ),
        };
        self.asm.expr(built)
    }

    /// Compiles the elements of a command's list. Each gives text, except that `{{...list}}` gives a list of texts.
    pub(super) fn arguments(&mut self, arguments: &[Template], moment: Moment) -> Vec<ExprId> {
        let mut are_options_over = false;
        let compile = |argument: &Template| {
            are_options_over |= matches!(&argument.parts[..], [Part::Text(word)] if &*word.value == "--");
            let Some(spread) = self.lone_placeholder(argument, moment).filter(|only| only.spreads) else {
                return self.template(argument, moment);
            };
            let allows_options = self.asm.constant(are_options_over || self.is_from_user(&spread.expr, moment));
            let list = self.placeholder(spread, moment, Usage::Value);
            let arguments = self.asm.apply(Function::Arguments, [list, allows_options]);
            self.locate(arguments, spread.expr.span)
        };
        arguments.iter().map(compile).collect()
    }

    /// Records the source text to which an error of this expression points, and returns the expression.
    pub(super) fn locate(&mut self, expr: ExprId, span: Span) -> ExprId {
        self.asm.program.expr_spans.insert(expr, vm_span(span));
        expr
    }

    /// Returns whether a value is made only of the run's arguments and of constants in the plan.
    fn is_from_user(&self, expr: &Expr, moment: Moment) -> bool {
        let ExprKind::Select(selector) = &expr.kind else {
            return expr.operands().all(|operand| self.is_from_user(operand, moment));
        };
        match self.unit.resolutions.get(&selector.root, moment) {
            Some(Resolution::Args) => self.unit.analysis.id == PlanId::ROOT,
            Some(Resolution::Step(id)) => matches!(&self.plan[id].kind, StepKind::Value(data) if is_constant(data)),
            _ => false,
        }
    }
}

fn is_constant(data: &Data) -> bool {
    match data {
        Data::Expr(expr) => matches!(expr.kind, ExprKind::Literal(_)),
        Data::Template(template) => template.markup().next().is_none(),
        Data::List(items) => items.iter().all(is_constant),
        Data::Record(fields) => fields.iter().all(|(_, field)| is_constant(field)),
    }
}
