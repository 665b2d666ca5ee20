//! Random conditions and statements. Each has its text, and its meaning written out again in Rust.

use std::fmt;

use planc_vm::{Function, Value};

/// A test of the value in one slot.
#[derive(Clone, Debug)]
pub enum Test {
    Has,
    IsTrue,
    Field(&'static str),
    FieldIs(&'static str, &'static str),
    FieldAbove(&'static str, u64),
    Is(&'static str),
    Above(u64),
    SaysYes,
    LongerThan(u64),
    AllPass,
    AnyPasses,
    /// This cannot be evaluated for an empty list.
    FirstPasses,
}

#[derive(Clone, Debug)]
pub enum Claim {
    /// The name as the plan writes it, the name of its slot, and the test.
    Test(String, String, Test),
    NoTestCommand,
    Fresh(String),
    Not(Box<Claim>),
    And(Box<Claim>, Box<Claim>),
    Or(Box<Claim>, Box<Claim>),
}

/// What a claim can ask about one moment of a run.
pub trait State {
    /// Returns `None` if reading the slot is an error.
    fn value(&self, slot: &str) -> Option<Value>;
    fn is_fresh(&self, step: &str) -> bool;
    fn has_test_command(&self) -> bool;
}

impl Claim {
    pub fn of_step(name: &str, test: Test) -> Self {
        Self::Test(name.into(), name.into(), test)
    }

    pub fn negated(self) -> Self {
        if let Self::Not(inner) = self { *inner } else { Self::Not(self.into()) }
    }

    /// Returns `None` if the claim cannot be evaluated.
    pub fn holds(&self, state: &impl State) -> Option<bool> {
        self.evaluate(state, false)
    }

    /// A test that a failed step could have changed gives `if_undecided`, so that it never makes the claim true.
    fn evaluate(&self, state: &impl State, if_undecided: bool) -> Option<bool> {
        match self {
            Self::Test(_, slot, Test::Has) => Some(state.value(slot).is_some_and(|value| !value.is_null())),
            Self::Test(_, slot, test) => {
                let value = state.value(slot)?;
                let holds = test.holds(&value)?;
                Some(if test.is_undecided(&value, holds) { if_undecided } else { holds })
            }
            Self::NoTestCommand => Some(!state.has_test_command()),
            Self::Fresh(step) => Some(state.is_fresh(step)),
            Self::Not(inner) => inner.evaluate(state, !if_undecided).map(|holds| !holds),
            Self::And(left, right) => Some(left.evaluate(state, if_undecided)? && right.evaluate(state, if_undecided)?),
            Self::Or(left, right) => Some(left.evaluate(state, if_undecided)? || right.evaluate(state, if_undecided)?),
        }
    }
}

impl Test {
    /// `holds` is the result for what is left of the value.
    fn is_undecided(&self, value: &Value, holds: bool) -> bool {
        let is_bound = |value: &Value| Function::IsLowerBound.apply(std::slice::from_ref(value)).unwrap().is_true();
        match self {
            Self::IsTrue => is_bound(value),
            Self::Field(name) => value.field(name).is_some_and(is_bound),
            Self::Is(text) => is_bound(value) && value.as_text().is_none_or(|own| own.len() <= text.len()),
            Self::SaysYes => !holds && is_bound(value),
            Self::LongerThan(_) => !holds && has_failed(value),
            Self::AnyPasses => {
                !holds && (has_failed(value) || value.as_list().unwrap_or_default().iter().any(has_failed))
            }
            Self::FirstPasses => !value.is_null() && has_failed(value),
            _ => false,
        }
    }

    fn holds(&self, value: &Value) -> Option<bool> {
        let field = |name| if value.is_null() { Some(Value::Null) } else { value.field(name).cloned() };
        let is = |value: &Value, text: &str| value.as_text().is_some_and(|own| **own == *text);
        let above = |value: &Value, bound| value.as_u64().is_some_and(|number| number > bound);
        let passes = |element: &Value| element.field("pass").is_some_and(Value::is_true);
        let list = value.as_list();
        Some(match *self {
            Self::Has => !value.is_null(),
            Self::IsTrue => value.is_true(),
            Self::Field(name) => field(name)?.is_true(),
            Self::FieldIs(name, text) => is(&field(name)?, text),
            Self::FieldAbove(name, bound) => above(&field(name)?, bound),
            Self::Is(text) => is(value, text),
            Self::Above(bound) => above(value, bound),
            Self::SaysYes => value.as_text().is_some_and(|text| text.contains("YES")),
            Self::LongerThan(bound) => list.unwrap_or_default().len() as u64 > bound,
            Self::AllPass => {
                let counts = |element: &Value| passes(element) || (element.is_null() && !has_failed(element));
                list.is_some_and(|list| list.iter().all(counts)) && !has_failed(value)
            }
            Self::AnyPasses => list.is_some_and(|list| list.iter().any(passes)),
            Self::FirstPasses => !value.is_null() && passes(list?.first()?),
        })
    }
}

/// Returns whether a value is that of a step that failed, or a list that lacks elements because one did.
pub fn has_failed(value: &Value) -> bool {
    let marked = Function::InheritFailure.apply(&[Value::from_iter([]), value.clone()]).unwrap();
    !Function::All.apply(&[marked]).unwrap().is_true()
}

impl fmt::Display for Claim {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Test(name, _, test) => match test {
                Test::Has => write!(out, "has({name})"),
                Test::IsTrue => write!(out, "{name}"),
                Test::Field(field) => write!(out, "{name}.{field}"),
                Test::FieldIs(field, text) => write!(out, "{name}.{field} == '{text}'"),
                Test::FieldAbove(field, bound) => write!(out, "{name}.{field} > {bound}"),
                Test::Is(text) => write!(out, "{name} == '{text}'"),
                Test::Above(bound) => write!(out, "{name} > {bound}"),
                Test::SaysYes => write!(out, "{name} contains 'YES'"),
                Test::LongerThan(bound) => write!(out, "len({name}) > {bound}"),
                Test::AllPass => write!(out, "all({name}[*].pass)"),
                Test::AnyPasses => write!(out, "any({name}[*].pass)"),
                Test::FirstPasses => write!(out, "{name}[0].pass"),
            },
            Self::NoTestCommand => write!(out, "TEST_COMMAND == ''"),
            Self::Fresh(step) => write!(out, "fresh({step})"),
            Self::Not(inner) => write!(out, "!({inner})"),
            Self::And(left, right) => write!(out, "({left}) && ({right})"),
            Self::Or(left, right) => write!(out, "({left}) || ({right})"),
        }
    }
}
