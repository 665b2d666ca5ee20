//! Finds the answers to a question that the outcome of a condition rules out.

use std::ops::BitOr;

use planc_vm::QuestionKind;
use serde_json::{Value, json};

use crate::analysis::PlanAnalysis;
use crate::analysis::reads::Moment;
use crate::analysis::scope::Resolution;
use crate::ir::{Access, AnswerEffect, Ask, Condition, Expr, ExprKind, Function, Operator, Selector, StepId, StepKind};

/// The number of questions that are looked at in one condition.
const MAX_QUESTIONS: usize = 8;
/// The number of actions that fit into [`Answers`].
const MAX_ACTIONS: usize = 62;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    NotAsked,
    TimedOut,
    Action(usize),
}

impl Answer {
    /// Returns what the question does next. A question without a timeout cannot time out.
    pub fn effect(self, ask: &Ask) -> Option<&AnswerEffect> {
        match self {
            Self::NotAsked => None,
            Self::TimedOut => ask.timeout_secs.map(|_| &ask.on_timeout),
            Self::Action(index) => Some(&ask.actions[index].then),
        }
    }
}

/// A set of the answers to one question.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Answers(u64);

impl Answers {
    pub fn matching(ask: &Ask, is_member: impl Fn(Answer) -> bool) -> Self {
        let actions = (0..ask.actions.len().min(MAX_ACTIONS)).map(Answer::Action);
        let all = [Answer::NotAsked, Answer::TimedOut].into_iter().chain(actions);
        Self(all.enumerate().filter(|&(_, answer)| is_member(answer)).map(|(bit, _)| 1 << bit).sum())
    }

    /// Returns whether ruling these answers out proves that a person chose to go on, and could have refused.
    pub fn leave_only_approval(self) -> bool {
        self.0 & 0b11 == 0b11 && self.0 >> 2 != 0
    }
}

impl BitOr for Answers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A condition of a plan.
pub struct Test<'a> {
    pub analysis: &'a PlanAnalysis<'a>,
    pub condition: &'a Condition,
    pub moment: Moment,
}

impl Test<'_> {
    /// Returns, for each question that the condition reads, the answers with which it cannot have this outcome.
    pub fn ruled_out(&self, outcome: bool) -> Vec<(StepId, Answers)> {
        let mut questions = Vec::new();
        match self.condition {
            Condition::Expr(expr) => self.collect_questions(expr, &mut questions),
            Condition::Text(test) => questions.extend(self.analysis.tested_step(test, self.moment)),
        }
        let ruled_out = |id: StepId| {
            let ask = self.analysis.plan[id].kind.as_ask()?;
            Some((id, Answers::matching(ask, |answer| self.holds(id, &value_of(ask, answer)) == Some(!outcome))))
        };
        questions.into_iter().filter_map(ruled_out).collect()
    }

    fn collect_questions(&self, expr: &Expr, found: &mut Vec<StepId>) {
        if let ExprKind::Select(selector) = &expr.kind {
            let question = self.question(selector).filter(|id| found.len() < MAX_QUESTIONS && !found.contains(id));
            found.extend(question);
        }
        expr.operands().for_each(|operand| self.collect_questions(operand, found));
    }

    /// Returns the question whose answer a selector reads, by its name or as the value of a block.
    fn question(&self, selector: &Selector) -> Option<StepId> {
        let PlanAnalysis { plan, scopes, .. } = self.analysis;
        let (Resolution::Step(mut id) | Resolution::Previous(mut id)) =
            scopes.resolve_name(&selector.root, self.moment.point())?
        else {
            return None;
        };
        while let kind @ (StepKind::Loop(_) | StepKind::Sequence(_)) = &plan[id].kind {
            id = plan.last_with_value(kind.steps())?;
        }
        plan[id].kind.as_ask().map(|_| id)
    }

    /// Returns the outcome of the condition, if the answer alone decides it.
    fn holds(&self, question: StepId, answer: &Value) -> Option<bool> {
        match self.condition {
            Condition::Expr(expr) => self.evaluate(expr, question, answer).map(|value| is_true(&value)),
            Condition::Text(test) if test.matches.is_some() => None,
            Condition::Text(test) => Some(answer.to_string().contains(&*test.contains.as_ref()?.value)),
        }
    }

    fn evaluate(&self, expr: &Expr, question: StepId, answer: &Value) -> Option<Value> {
        let value = |operand| self.evaluate(operand, question, answer);
        let truth = |operand| value(operand).map(|value| is_true(&value));
        Some(match &expr.kind {
            ExprKind::Literal(json) => json.clone(),
            ExprKind::Select(selector) if self.question(selector) == Some(question) => match &selector.path[..] {
                _ if answer.is_null() => Value::Null,
                [only] => match &only.value {
                    Access::Field(name) => answer.get(&**name)?.clone(),
                    _ => return None,
                },
                _ => return None,
            },
            ExprKind::Not(operand) => (!truth(operand)?).into(),
            ExprKind::Apply(Function::Has, arguments) => (!value(arguments.first()?)?.is_null()).into(),
            ExprKind::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                let deciding = *operator == Operator::Or;
                match (truth(left), truth(right)) {
                    (one, two) if one == Some(deciding) || two == Some(deciding) => deciding.into(),
                    (one, two) => one.and(two)?.into(),
                }
            }
            ExprKind::Binary(operator, left, right) => match (operator, value(left)?, value(right)?) {
                (Operator::Equal, left, right) => (left == right).into(),
                (Operator::NotEqual, left, right) => (left != right).into(),
                (Operator::Default, Value::Null, kept) | (Operator::Default, kept, _) => kept,
                (Operator::Contains, Value::Array(list), element) => list.contains(&element).into(),
                (Operator::Contains, Value::String(text), Value::String(part)) => text.contains(&part).into(),
                (Operator::Contains, Value::Null, _) => false.into(),
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Returns the fields of a question's value that the answer determines.
fn value_of(ask: &Ask, answer: Answer) -> Value {
    match answer {
        Answer::NotAsked => Value::Null,
        _ if ask.kind == QuestionKind::Approve => {
            json!({ "pass": answer != Answer::TimedOut && matches!(answer.effect(ask), Some(AnswerEffect::Next)) })
        }
        Answer::TimedOut => json!({ "action": null, "timed_out": true }),
        Answer::Action(index) => json!({ "action": &*ask.actions[index].label.value, "timed_out": false }),
    }
}

fn is_true(value: &Value) -> bool {
    planc_vm::Value::from(value).is_true()
}
