//! Constraints on the values that enter a run, and how candidate values are ranked against them.

use planc_vm::{CommandField, CommandSettings, Exit, Function, Pattern, PatternId, Text, Value};
use serde_json::Number;

/// One step of a path into a value.
#[derive(Clone, Debug, PartialEq)]
pub enum PathPart {
    /// A field of a record. Applied to a list, it selects that field of every element.
    Field(Text),
    Index(u32),
    /// Every element of a list. Applied to any other value, it selects the value itself.
    Every,
    Length,
}

/// A test of a single value. Where a variant has a `bool`, that is the result which the test must give.
#[derive(Clone, Debug, PartialEq)]
pub enum Predicate {
    Present,
    Absent,
    Truthy(bool),
    Equal(Value, bool),
    /// Comparing the tested value with this one gives one of these orderings.
    Compare(Value, Orderings),
    Contains(Value, bool),
    Matches(PatternId, bool),
    /// The pattern captures at least this many items.
    MinCaptures(PatternId, usize),
    /// The text contains a fenced `todo` block.
    HasTodoBlock,
    /// The value is generated with this serial number, so that it differs from those with others.
    Variant(usize),
}

/// A set of results of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orderings {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

impl Orderings {
    pub const ANY: Self = Self { less: true, equal: true, greater: true };
    pub const LESS: Self = Self { less: true, equal: false, greater: false };
    pub const AT_MOST: Self = Self { less: true, equal: true, greater: false };
    pub const EQUAL: Self = Self { less: false, equal: true, greater: false };
    pub const AT_LEAST: Self = Self { less: false, equal: true, greater: true };

    /// Returns the orderings that are not in this set.
    pub fn complement(self) -> Self {
        Self { less: !self.less, equal: !self.equal, greater: !self.greater }
    }

    /// Returns the equivalent set for a comparison whose operands are swapped.
    pub fn swapped(self) -> Self {
        Self { less: self.greater, greater: self.less, ..self }
    }

    /// Returns whether the machine orders the two values in one of these ways.
    fn hold_between(self, left: &Value, right: &Value) -> bool {
        (self.less && is_true(Function::Less, left, right))
            || (self.greater && is_true(Function::Less, right, left))
            || (self.equal
                && is_true(Function::LessOrEqual, left, right)
                && is_true(Function::LessOrEqual, right, left))
    }
}

/// Requires that a predicate holds for the part of a value at `path`.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub path: Vec<PathPart>,
    pub predicate: Predicate,
}

/// A borrowed constraint whose path is relative to the value being generated.
///
/// A slice of these is always sorted by priority, highest first.
#[derive(Clone, Copy, Debug)]
pub struct ConstraintRef<'a> {
    pub path: &'a [PathPart],
    pub predicate: &'a Predicate,
}

impl Constraint {
    pub fn borrowed(&self) -> ConstraintRef<'_> {
        ConstraintRef { path: &self.path, predicate: &self.predicate }
    }
}

/// Returns the value that a plan sees for a command that prints nothing and exits with `code`.
pub fn silent_exit(code: u8) -> Value {
    Exit { code: Some(code.into()), ..Exit::default() }.to_value(&CommandSettings::default())
}

/// Applies one of the machine's binary functions. An error counts as false.
fn is_true(function: Function, left: &Value, right: &Value) -> bool {
    function.apply(&[left.clone(), right.clone()]).is_ok_and(|result| result.is_true())
}

/// Applies one of the machine's unary functions.
fn apply(function: Function, value: &Value) -> Option<Value> {
    function.apply(std::slice::from_ref(value)).ok()
}

impl Predicate {
    /// Evaluates the predicate with the machine's own operators. An operator that rejects the value counts as false.
    ///
    /// A predicate that describes how a value is generated holds for every value.
    pub fn holds(&self, value: &Value, patterns: &[Pattern]) -> bool {
        let text = || apply(Function::Text, value).and_then(|text| text.as_text().cloned()).unwrap_or_default();
        match self {
            Self::Present | Self::Variant(_) => true,
            Self::Absent => false,
            Self::Truthy(expected) => value.is_true() == *expected,
            Self::Equal(other, expected) => is_true(Function::Equal, value, other) == *expected,
            Self::Compare(other, allowed) => allowed.hold_between(value, other),
            Self::Contains(part, expected) => is_true(Function::Contains, value, part) == *expected,
            Self::Matches(id, expected) => {
                patterns[id.index()].regex().is_ok_and(|regex| regex.is_match(&text())) == *expected
            }
            Self::MinCaptures(id, count) => {
                let captures = patterns[id.index()].captures(&text());
                captures.is_ok_and(|items| items.as_list().is_some_and(|items| items.len() >= *count))
            }
            Self::HasTodoBlock => value.as_text().is_none_or(|text| text.contains("```todo\n")),
        }
    }
}

impl<'a> ConstraintRef<'a> {
    /// Returns a constraint on the value itself.
    pub fn whole(predicate: &'a Predicate) -> Self {
        Self { path: &[], predicate }
    }

    /// Drops the first part of the path.
    pub fn descend(self) -> Self {
        Self { path: self.path.get(1..).unwrap_or_default(), ..self }
    }

    /// Selects the constraints on one field of a record, and makes them relative to that field.
    pub fn on_field(constraints: &[Self], name: &str) -> Vec<Self> {
        let is_on_field = |one: &Self| matches!(one.path.first(), Some(PathPart::Field(field)) if **field == *name);
        constraints.iter().map(|one| one.for_non_list()).filter(is_on_field).map(Self::descend).collect()
    }

    /// Drops any leading [`PathPart::Every`], which has no effect on a value that is not a list.
    pub fn for_non_list(self) -> Self {
        if self.path.first() == Some(&PathPart::Every) { self.descend().for_non_list() } else { self }
    }

    /// Returns whether the constraint asks for more than that a value exists.
    pub fn restricts_value(&self) -> bool {
        *self.predicate != Predicate::Present
    }

    /// Returns the field of a command's result that the path starts with.
    pub fn command_field(&self) -> Option<CommandField> {
        let PathPart::Field(name) = self.path.first()? else { return None };
        CommandField::ALL.into_iter().find(|field| field.name() == &**name)
    }

    /// Returns whether the constraint is on a part of a command's result that its exit code decides.
    pub fn is_on_exit_status(&self) -> bool {
        matches!(self.command_field(), Some(CommandField::Pass | CommandField::ExitCode))
    }

    pub fn is_satisfied_by_absence(&self) -> bool {
        matches!(self.predicate, Predicate::Absent | Predicate::Truthy(false))
    }

    pub fn to_constraint(self) -> Constraint {
        Constraint { path: self.path.to_vec(), predicate: self.predicate.clone() }
    }

    pub fn is_satisfied_by(self, value: &Value, patterns: &[Pattern]) -> bool {
        let holds_for = |part: Option<&Value>| match part {
            Some(part) => self.descend().is_satisfied_by(part, patterns),
            None => self.is_satisfied_by_absence(),
        };
        // An empty list would satisfy any constraint on its elements without making the plan act on it.
        let holds_for_all = |elements: &[Value], constraint: Self| {
            (!elements.is_empty() || !self.restricts_value())
                && elements.iter().all(|element| constraint.is_satisfied_by(element, patterns))
        };
        match (self.path.first(), value.as_list()) {
            (None, _) => self.predicate.holds(value, patterns),
            (Some(PathPart::Field(_)), Some(elements)) => holds_for_all(elements, self),
            (Some(PathPart::Field(name)), None) => holds_for(value.field(name)),
            (Some(PathPart::Every), Some(elements)) => holds_for_all(elements, self.descend()),
            (Some(PathPart::Every), None) => holds_for(Some(value)),
            (Some(PathPart::Index(index)), elements) => holds_for(elements.and_then(|all| all.get(*index as usize))),
            // The machine gives null the length 0, but an empty list is the more useful reply to generate.
            (Some(PathPart::Length), _) if value.is_null() => holds_for(None),
            (Some(PathPart::Length), _) => holds_for(apply(Function::Len, value).as_ref()),
        }
    }
}

/// Records which constraints a candidate satisfies. Scores compare lexicographically, so one constraint outweighs all
/// those of lower priority.
pub type Score = Vec<bool>;

pub fn score(value: &Value, constraints: &[ConstraintRef], patterns: &[Pattern]) -> Score {
    constraints.iter().map(|constraint| constraint.is_satisfied_by(value, patterns)).collect()
}

/// Returns the first candidate with the highest score. It stops early at one that satisfies every constraint.
pub fn best<T>(candidates: impl IntoIterator<Item = T>, score: impl Fn(&T) -> Score) -> Option<T> {
    let mut best: Option<(Score, T)> = None;
    for candidate in candidates {
        let score = score(&candidate);
        if !score.contains(&false) {
            return Some(candidate);
        }
        if best.as_ref().is_none_or(|(highest, _)| score > *highest) {
            best = Some((score, candidate));
        }
    }
    best.map(|(_, candidate)| candidate)
}

pub fn as_f64(value: &Value) -> Option<f64> {
    if let Value::Number(number) = value { number.as_f64() } else { None }
}

/// Returns a number as JSON, in which a whole number has no fraction.
pub fn number(number: f64) -> Option<Value> {
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    if is_whole { Some((number as i64).into()) } else { Number::from_f64(number) }.map(Value::Number)
}

/// Returns each number that the constraints compare with, followed by numbers slightly above and below it.
pub fn boundary_values<'a>(constraints: &'a [ConstraintRef]) -> impl Iterator<Item = f64> + 'a {
    const OFFSETS: [f64; 11] = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 0.01, -0.01, 1e-6, -1e-6];
    let bound = |constraint: &ConstraintRef| match constraint.predicate {
        Predicate::Equal(value, _) | Predicate::Compare(value, _) => as_f64(value),
        _ => None,
    };
    constraints.iter().filter_map(bound).flat_map(|bound| OFFSETS.map(|offset| bound + offset))
}

/// Returns `path` with `prefix` in front of it.
pub fn prefixed(prefix: impl IntoIterator<Item = PathPart>, path: &[PathPart]) -> Vec<PathPart> {
    prefix.into_iter().chain(path.iter().cloned()).collect()
}

impl PathPart {
    /// Converts a field name or a list index.
    pub fn from_key(key: &Value) -> Option<Self> {
        key.as_text().cloned().map(Self::Field).or_else(|| Some(Self::Index(key.as_u64()?.try_into().ok()?)))
    }
}

/// Converts a list of keys to the path that follows them inside every element of a list.
pub fn path_in_elements(keys: &Value) -> Vec<PathPart> {
    let keys = keys.as_list().unwrap_or_default().iter().filter_map(PathPart::from_key);
    std::iter::once(PathPart::Every).chain(keys).collect()
}
