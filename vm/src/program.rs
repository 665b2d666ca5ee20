//! A compiled plan: its instructions and the tables that they refer to.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Expr, ExprId, Folder, Instruction, Operand, Pattern, PlanLimits, Span, StepId, Text, Value};

/// A compiled plan. It must pass [`Program::verify`] before it can run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub name: Text,
    pub limits: PlanLimits,
    pub reads_input: bool,
    pub args: Vec<Argument>,
    /// Whether the run fails if all of its calls fail, even though the plan tolerates each single failure.
    pub requires_reply: bool,
    /// Whether calls in flight reserve shares of `max_cost`. Otherwise it is only checked before each call.
    pub reserves_cost: bool,
    /// Whether a whole number with a fraction of zero, such as `2.0`, can be a count of items.
    pub counts_with_floats: bool,
    /// Whether a new text, and a failed child of a fork, cost fuel for the memory that they take.
    pub charges_memory: bool,
    /// Whether a reply's [`claimed`](crate::Reply::claimed) rows count. Otherwise the machine parses its text.
    pub takes_claims: bool,
    /// The folders whose names stand for their paths in the run's values.
    pub folders: Vec<Folder>,
    pub code: Vec<Instruction>,
    /// This table has one entry for each instruction.
    pub origins: Vec<Origin>,
    pub exprs: Vec<Expr>,
    /// The source text of the operators, functions and loops that the plan spells out, to which their errors point.
    pub expr_spans: BTreeMap<ExprId, Span>,
    pub patterns: Vec<Pattern>,
    /// The name of each slot, for messages and listings.
    pub slots: Vec<Text>,
    /// The first entry stands for the plan itself, and a block comes before the steps in it.
    pub steps: Vec<Step>,
}

/// One of a plan's declared `args`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: Text,
    pub schema: Value,
    /// An argument without a default is required.
    pub default: Option<Value>,
    pub description: Option<Text>,
}

/// The step and the source text that an instruction was compiled from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub step: StepId,
    pub span: Span,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// A step's name or a task's id. An agent of a phase goes by the phase's title.
    pub name: Text,
    /// What the step is, such as `wait 30s`, if the compiler has made up its name.
    pub title: Option<Text>,
    /// The block that contains the step.
    pub parent: Option<StepId>,
    pub span: Span,
    /// The name of the plan that the step runs in the only lane of its fork, if it is a `use` step.
    pub used_plan: Option<Text>,
    /// A JSON Schema that accepts every result of that plan.
    pub result_schema: Option<Value>,
    /// Whether the step is written in a built-in plan.
    pub is_built_in: bool,
}

impl Program {
    /// Returns a step followed by the blocks and plans around it, from the innermost.
    pub fn ancestry(&self, step: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(step), |step| self.steps[step.index()].parent)
    }

    /// Returns the folders whose names an expression reads directly, rather than from the value of a step.
    pub fn folders_read_by(&self, expr: ExprId) -> Vec<&Folder> {
        let (mut found, mut pending) = (Vec::new(), vec![expr]);
        let mut visited = std::collections::BTreeSet::new();
        while let Some(expr) = pending.pop().filter(|_| self.folders.iter().any(|folder| folder.slot.is_some())) {
            self.exprs[expr.index()].for_each_operand(|operand| match operand {
                Operand::Expr(inner) if visited.insert(inner) => pending.push(inner),
                Operand::Read(slot) => found.extend(self.folders.iter().find(|folder| folder.slot == Some(slot))),
                _ => {}
            });
        }
        found.dedup();
        found
    }

    /// Escapes the run's input or its arguments.
    pub(crate) fn escape_given(&self, given: Value) -> Value {
        if self.folders.is_empty() {
            return given;
        }
        let escaped = match given.as_text() {
            Some(text) => Folder::may_be_in(text).then(|| Folder::escape(text).into_owned().into()),
            None => match Folder::escape(&given.json()) {
                Cow::Owned(json) => serde_json::from_str(&json).ok(),
                Cow::Borrowed(_) => None,
            },
        };
        escaped.unwrap_or(given)
    }
}
