//! Selectors.

use super::{Eval, Fault};
use crate::{Access, CauseKind, Program, Root, Select, Tolerates, Value};

/// Why a selector found nothing.
enum Miss {
    Unavailable,
    NullRoot,
    Path(String),
    /// A filter went wrong, which nothing tolerates.
    Fault(Fault),
}

/// What a selector has reached: after `[*]`, it moves on from each of several values.
enum Reached {
    One(Value),
    Many(Vec<Value>),
}

impl Eval<'_> {
    pub(super) fn select(&self, select: &Select) -> Result<Value, Fault> {
        let fault = |kind, why: &str| {
            let message = format!("cannot read `{}`: {why}", select.show(self.program));
            Err(Fault { kind, message, place: Some(select.place) })
        };
        match (self.follow(select), select.tolerates) {
            (Err(Miss::Fault(fault)), _) => Err(fault),
            (Ok(Value::Null) | Err(_), Tolerates::Anything) | (Err(Miss::NullRoot), _) => {
                Ok(if select.blank { "".into() } else { Value::Null })
            }
            (Ok(value), _) => Ok(value),
            (Err(Miss::Unavailable), _) => fault(CauseKind::Unavailable, "it is unavailable on the current route"),
            (Err(Miss::Path(why)), _) => fault(CauseKind::Error, &why),
        }
    }

    fn follow(&self, select: &Select) -> Result<Value, Miss> {
        let root = match &select.root {
            Root::Slot(slot) => (self.slots)(*slot).ok_or(Miss::Unavailable)?,
            Root::Field(name, outer) => {
                let field = self.element.and_then(|element| element.field(name));
                field.or_else(|| (self.slots)((*outer)?)).ok_or(Miss::NullRoot)?
            }
        };
        if root.is_null() && select.tolerates != Tolerates::Nothing {
            return Err(Miss::NullRoot);
        }
        let reached = select.path.iter().try_fold(Reached::One(root.clone()), |at, access| self.advance(at, access));
        Ok(match reached? {
            Reached::One(value) => value,
            Reached::Many(values) => Value::List(values.into()),
        })
    }

    fn advance(&self, at: Reached, access: &Access) -> Result<Reached, Miss> {
        let values = match at {
            Reached::One(value) => return self.access(&value, access),
            Reached::Many(values) => values,
        };
        let mut next = Vec::with_capacity(values.len());
        for value in values.iter().filter(|value| !value.is_null()) {
            match self.access(value, access)? {
                Reached::One(value) => next.push(value),
                Reached::Many(values) => next.extend(values),
            }
        }
        Ok(Reached::Many(next))
    }

    fn access(&self, value: &Value, access: &Access) -> Result<Reached, Miss> {
        self.fuel.burn(1).map_err(Miss::Fault)?;
        let list =
            || value.as_list().ok_or_else(|| Miss::Path(format!("a list is needed, but it found {}", value.kind())));
        let members = || Ok(list()?.iter().filter(|member| !member.is_null()));
        Ok(match access {
            Access::Spread(name) if value.field(name).is_none() && value.as_list().is_some() => {
                Reached::One(members()?.filter_map(|member| member.field(name).cloned()).collect())
            }
            Access::Field(name) | Access::Spread(name) => {
                let lacks = || Miss::Path(format!("it found {} with no field `{name}`", value.kind()));
                Reached::One(value.field(name).ok_or_else(lacks)?.clone())
            }
            Access::Index(index) => {
                let items = list()?;
                let short = || Miss::Path(format!("a list of {} has no element {index}", items.len()));
                Reached::One(items.get(*index as usize).ok_or_else(short)?.clone())
            }
            Access::Every => Reached::Many(members()?.cloned().collect()),
            Access::Filter(test) => {
                let mut kept = Vec::new();
                for member in members()? {
                    let slots = |slot| (self.slots)(slot);
                    let inner = Eval { program: self.program, slots: &slots, fuel: self.fuel, element: Some(member) };
                    if inner.value(*test).map_err(Miss::Fault)?.is_true() {
                        kept.push(member.clone());
                    }
                }
                Reached::Many(kept)
            }
        })
    }
}

impl Select {
    /// The selector about as the plan has it.
    pub fn show(&self, program: &Program) -> String {
        self.show_with(program, |_| "…".into())
    }

    /// The same, with filters written by `filter`.
    pub fn show_with(&self, program: &Program, filter: impl Fn(crate::ExprId) -> String) -> String {
        let root = match &self.root {
            Root::Slot(slot) => &program.slots[slot.index()],
            Root::Field(name, _) => name,
        };
        let path = self.path.iter().map(|access| match access {
            Access::Field(name) | Access::Spread(name) => format!(".{name}"),
            Access::Index(index) => format!("[{index}]"),
            Access::Every => "[*]".into(),
            Access::Filter(test) => format!("[?{}]", filter(*test)),
        });
        std::iter::once(root.to_string()).chain(path).collect()
    }
}
