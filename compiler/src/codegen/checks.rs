//! The statements of a program, and the places at which it checks them.

use planc_vm::{self as vm, ExprId, Pc, Program, Text};

use crate::ir::{PlanId, Span, StepId};

/// How the message of a check ends if its part gave an error instead of a value.
pub(crate) const NOT_EVALUATED: &str = "cannot be evaluated";

/// How the message of a check ends if failed steps have left its part undecided.
pub(crate) const UNDECIDED: &str = "is undecided after a step that it depends on has failed";

/// A program, with the tables that lead from it back to its plans.
pub(crate) struct Generated {
    pub program: Program,
    pub checks: Vec<Check>,
    /// The steps of the program that stand for one of a plan, in ascending order.
    pub steps: Vec<(vm::StepId, PlanId, StepId)>,
}

/// Identifies the `assert` of a step, or the `ensures` of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StatementId {
    pub plan: PlanId,
    pub step: Option<StepId>,
}

/// One place in the bytecode at which a part of a statement is checked. A statement has several if it has several
/// parts, if its plan is used more than once, or if its plan can end in several ways.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub statement: StatementId,
    pub part: Claim,
    /// The branch that evaluates the part.
    pub test: Pc,
    /// The instruction that a run reaches if the part does not hold.
    pub failure: Pc,
}

/// An operand of the `&&` at the top of a statement.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub span: Span,
    /// A clause such as "`test.pass` is false".
    pub when_false: Text,
    /// The clause for a part that gives an error.
    pub when_error: Text,
    /// The test of whether the part is undecided and the clause for that, if it is possible.
    pub when_undecided: Option<(ExprId, Text)>,
    /// Whether the whole part is a call of `fresh`.
    pub is_fresh: bool,
    pub value: ExprId,
}
