//! Determines which names can hold a value that failed steps have left a lower bound.
//!
//! The machine marks such a value, and the mark goes wherever the value goes. This analysis only spares the other reads
//! a test of the mark, so it may include names that never hold one.

use super::reads::Moment;
use super::scope::Resolution;
use super::{Analysis, PlanAnalysis};
use crate::ir::{Data, Expr, ExprKind, Function, Operator, Part, Plan, PlanId, StepId, StepKind};

#[derive(Default)]
pub(crate) struct LowerBounds {
    /// For each step, whether its value or its items can hold one.
    in_steps: Vec<bool>,
    in_args: bool,
    anywhere: bool,
}

impl LowerBounds {
    /// The result is indexed by plan.
    pub fn of_plans(analysis: &Analysis<'_>) -> Vec<Self> {
        if !analysis.iter().any(|analyzed| makes_any(analyzed.plan)) {
            return analysis.iter().map(|_| Self::default()).collect();
        }
        analysis.iter().map(Self::new).collect()
    }

    fn new(analysis: &PlanAnalysis<'_>) -> Self {
        let (plan, in_args) = (analysis.plan, analysis.id != PlanId::ROOT);
        let is_source = |kind: &StepKind| matches!(kind, StepKind::Use(_)) || values(kind).any(makes_one);
        let mut pending: Vec<_> = plan.all().filter(|(_, step)| is_source(&step.kind)).map(|(id, _)| id).collect();
        let mut readers: Vec<Vec<StepId>> = plan.steps.iter().map(|step| Vec::from_iter(step.parent)).collect();
        for read in &analysis.reads {
            let (Moment::Start(reader), Some(resolution)) = (read.moment, read.resolution) else { continue };
            if matches!(plan[reader].kind, StepKind::Value(_) | StepKind::Each(_)) {
                match resolution.step() {
                    Some(source) => readers[source.index()].push(reader),
                    None if in_args && resolution == Resolution::Args => pending.push(reader),
                    None => {}
                }
            }
        }
        let anywhere = in_args || !pending.is_empty() || makes_any(plan);
        let mut in_steps = vec![false; plan.steps.len()];
        while let Some(id) = pending.pop() {
            in_steps[id.index()] = true;
            pending.append(&mut readers[id.index()]);
        }
        Self { in_steps, in_args, anywhere }
    }

    /// Returns whether the value of a name, or a part of it, can be a lower bound.
    pub fn can_be_in(&self, name: Resolution) -> bool {
        match name {
            Resolution::Args => self.in_args,
            Resolution::Element(_) | Resolution::Output => self.anywhere,
            Resolution::Iteration(_) | Resolution::ItemIndex(_) => false,
            _ => name.step().is_some_and(|id| self.in_steps.get(id.index()) == Some(&true)),
        }
    }
}

fn makes_any(plan: &Plan) -> bool {
    let output = plan.output.iter().map(|output| &output.value);
    plan.rules.selectors_track_failures
        && plan.steps.iter().flat_map(|step| values(&step.kind)).chain(output).any(makes_one)
}

/// Returns the values that a step constructs.
fn values(kind: &StepKind) -> impl Iterator<Item = &Data> {
    let own = if let StepKind::Value(data) = kind { Some(&**data) } else { None };
    own.into_iter().chain(kind.as_use().into_iter().flat_map(|used| used.args.iter().map(|(_, data)| data)))
}

fn makes_one(data: &Data) -> bool {
    match data {
        Data::Expr(expr) => aggregates(expr),
        Data::Template(template) => matches!(&template.parts[..], [Part::Placeholder(only)] if aggregates(&only.expr)),
        Data::List(items) => items.iter().any(makes_one),
        Data::Record(fields) => fields.iter().any(|(_, field)| makes_one(field)),
    }
}

fn aggregates(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Apply(Function::Len | Function::Sum | Function::Any | Function::Join, _)
            | ExprKind::Binary(Operator::Contains, ..)
    ) || expr.operands().any(|operand| is_literal_list(operand) || aggregates(operand))
}

pub(crate) fn is_literal_list(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Literal(json) if json.is_array())
}
