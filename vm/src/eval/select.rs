//! Evaluates selectors, such as `review.findings[?severity == "high"].file`.

use super::Evaluator;
use crate::{Access, EvalError, ExprId, PathError, Program, Root, Select, Tolerance, Value};

/// Why a selector has no value.
enum SelectError {
    /// The root slot has never been written.
    Unavailable,
    /// The selector has reached this null, and tolerates that.
    Null(Value),
    Path(PathError),
    /// A filter failed or the fuel ran out. No selector tolerates this.
    Eval(EvalError),
}

impl From<PathError> for SelectError {
    fn from(error: PathError) -> Self {
        Self::Path(error)
    }
}

impl From<EvalError> for SelectError {
    fn from(error: EvalError) -> Self {
        Self::Eval(error)
    }
}

/// The values that a selector has reached so far. After `[*]` or a filter, each access applies to all of them.
enum Selection {
    One(Value),
    Many(Vec<Value>),
}

impl Selection {
    fn values(&self) -> &[Value] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// Returns whether applying an access to a value leaves a failed step out of the selection.
fn omits_a_failure(value: &Value, access: &Access) -> bool {
    let has_failed_element = || value.has_failure() || value.as_list().into_iter().flatten().any(Value::is_failed);
    value.is_failed() || (matches!(access, Access::Every | Access::Filter(_)) && has_failed_element())
}

impl Evaluator<'_> {
    pub(super) fn select(&self, select: &Select) -> Result<Value, EvalError> {
        let selector = || select.show(self.program).into();
        let span = select.span;
        let absent = |null| Ok(if select.absent_is_empty { "".into() } else { null });
        match (self.follow(select), select.tolerance) {
            (Err(SelectError::Eval(error)), _) => Err(error),
            (Err(SelectError::Null(null)), _) => absent(null),
            (Err(_), Tolerance::Anything) => absent(Value::Null),
            (Ok(value), Tolerance::Anything) if value.is_null() => absent(value),
            (Ok(value), _) => Ok(value),
            (Err(SelectError::Unavailable), _) => Err(EvalError::Unavailable { selector: selector(), span }),
            (Err(SelectError::Path(error)), _) => {
                Err(EvalError::Path { selector: selector(), error: error.into(), span })
            }
        }
    }

    fn follow(&self, select: &Select) -> Result<Value, SelectError> {
        let root = match &select.root {
            Root::Computed(base) => &self.value(*base)?,
            Root::Slot(slot) => (self.slots)(*slot).ok_or(SelectError::Unavailable)?,
            Root::Field(name, fallback) => {
                let field = self.element.and_then(|element| element.field(name));
                field.or_else(|| (self.slots)((*fallback)?)).ok_or(SelectError::Null(Value::Null))?
            }
        };
        if root.is_null() && select.tolerance != Tolerance::Nothing {
            return Err(SelectError::Null(root.clone()));
        }
        let tracks_failures = matches!(select.tolerance, Tolerance::FailedSteps | Tolerance::Anything);
        let mut selection = Selection::One(root.clone());
        let (mut is_element, mut omits_failure) = (false, false);
        for access in &select.path {
            omits_failure |= tracks_failures && selection.values().iter().any(|value| omits_a_failure(value, access));
            selection = match selection {
                Selection::One(null) if tracks_failures && null.is_null() && (is_element || null.is_failed()) => {
                    return Err(SelectError::Null(null));
                }
                Selection::One(value) => self.access(&value, access)?,
                Selection::Many(values) => self.access_each(&values, access)?,
            };
            is_element = matches!(access, Access::Index(_) | Access::FromEnd(_));
        }
        Ok(match selection {
            Selection::One(value) => value,
            Selection::Many(values) if omits_failure => Value::List(values.into()).with_failure(),
            Selection::Many(values) => Value::List(values.into()),
        })
    }

    fn access_each(&self, values: &[Value], access: &Access) -> Result<Selection, SelectError> {
        let mut results = Vec::with_capacity(values.len());
        for value in values.iter().filter(|value| !value.is_null()) {
            match self.access(value, access)? {
                Selection::One(value) => results.push(value),
                Selection::Many(values) => results.extend(values),
            }
        }
        Ok(Selection::Many(results))
    }

    fn access(&self, value: &Value, access: &Access) -> Result<Selection, SelectError> {
        self.fuel.charge(1)?;
        let list = || value.as_list().ok_or(PathError::NotAList(value.kind()));
        let members = || {
            let items = list()?;
            self.fuel.charge(items.len())?;
            Ok::<_, SelectError>(items.iter().filter(|member| !member.is_null()))
        };
        Ok(match access {
            Access::Spread(name) if value.field(name).is_none() && value.as_list().is_some() => {
                Selection::One(members()?.filter_map(|member| member.field(name).cloned()).collect())
            }
            Access::Field(name) | Access::Spread(name) => {
                let missing = || PathError::NoField { kind: value.kind(), name: name.clone() };
                Selection::One(value.field(name).ok_or_else(missing)?.clone())
            }
            &Access::Index(index) => {
                let items = list()?;
                let missing = PathError::NoElement { length: items.len(), index: index.into() };
                Selection::One(items.get(index as usize).ok_or(missing)?.clone())
            }
            &Access::FromEnd(position) => {
                let items = list()?;
                let missing = PathError::NoElement { length: items.len(), index: -i64::from(position) };
                let found = items.len().checked_sub(position as usize).and_then(|index| items.get(index));
                Selection::One(found.ok_or(missing)?.clone())
            }
            Access::Every => Selection::Many(members()?.cloned().collect()),
            Access::Filter(test) => {
                let mut kept = Vec::new();
                for member in members()? {
                    // Wrapping the lookup shortens the lifetime of its results to that of the member.
                    let slots = |slot| (self.slots)(slot);
                    let Self { program, fuel, patterns, .. } = *self;
                    if (Evaluator { program, slots: &slots, fuel, patterns, element: Some(member) })
                        .value(*test)?
                        .is_true()
                    {
                        kept.push(member.clone());
                    }
                }
                Selection::Many(kept)
            }
        })
    }
}

impl Select {
    /// Returns the selector as a plan would write it, with `…` for each filter and for a computed root.
    pub fn show(&self, program: &Program) -> String {
        self.show_with(program, |_| "…".into())
    }

    /// Returns the selector as a plan would write it, with the expressions in it printed by `inner`.
    pub fn show_with(&self, program: &Program, inner: impl Fn(ExprId) -> String) -> String {
        let root = match &self.root {
            Root::Slot(slot) => program.slots[slot.index()].to_string(),
            Root::Field(name, _) => name.to_string(),
            Root::Computed(base) => format!("({})", inner(*base)),
        };
        let path = self.path.iter().map(|access| match access {
            Access::Field(name) | Access::Spread(name) => format!(".{name}"),
            Access::Index(index) => format!("[{index}]"),
            Access::FromEnd(position) => format!("[-{position}]"),
            Access::Every => "[*]".into(),
            Access::Filter(test) => format!("[?{}]", inner(*test)),
        });
        std::iter::once(root).chain(path).collect()
    }
}
