//! Evaluates selectors symbolically, in the same steps as the machine.

use planc_vm::{Access, ExprId, Root, Select, Tolerance};

use super::expressions::{Errors, Evaluator, Mode};
use crate::logic::{Formula, Kinds, Limited, Substitution, Term};

/// A way in which a selector ends before the end of its path.
#[derive(Clone, Copy)]
enum Exit {
    /// It has reached this value, which is null.
    Null(Term),
    /// The root is unset, or an access does not apply.
    Absent,
    /// A filter has failed, which no selector tolerates.
    Error,
}

/// What one access makes of one value.
struct Accessed {
    value: Term,
    /// Whether `value` is a list of results rather than one result.
    is_many: bool,
    applies: Formula,
    /// This is false if a filter fails.
    succeeds: Formula,
}

impl Evaluator<'_, '_> {
    pub(super) fn select(&mut self, id: ExprId, select: &Select, succeeds: &mut Formula) -> Limited<Term> {
        let tolerates_anything = select.tolerance == Tolerance::Anything;
        let tracks_failures = tolerates_anything || select.tolerance == Tolerance::FailedSteps;
        let sees_absence = tolerates_anything || self.mode.errors != Errors::Ignored;
        let mut exits = Vec::new();
        let mut value = self.root(select, sees_absence, &mut exits, succeeds)?;
        let (mut is_many, mut is_element, mut omits_failure) = (false, false, Formula::FALSE);
        for (position, access) in select.path.iter().enumerate() {
            if tracks_failures && !is_many && position > 0 {
                exits.push((
                    self.logic.is(value, if is_element { Kinds::NULLISH } else { Kinds::FAILED })?,
                    Exit::Null(value),
                ));
            }
            let mut step = self.access(if is_many { Term::ELEMENT } else { value }, access, sees_absence)?;
            if tracks_failures && (is_many || step.is_many) {
                let omits = self.omits_a_failure(if is_many { Term::ELEMENT } else { value }, step.is_many)?;
                let omits = if is_many { self.logic.count(value, omits, 1)? } else { omits };
                omits_failure = self.logic.or(omits_failure, omits)?;
            }
            if is_many {
                step = self.for_each(value, &step)?;
                if tolerates_anything && step.succeeds != Formula::TRUE {
                    // Which of two faults in different elements comes first is not modelled.
                    let mut is_absence_first = Formula::TRUE;
                    self.may_fail(id, &mut is_absence_first)?;
                    let has_both = self.logic.or(step.applies, step.succeeds)?;
                    let is_tolerated = self.logic.or(has_both, is_absence_first)?;
                    exits.push((self.logic.not(is_tolerated)?, Exit::Error));
                }
            }
            exits
                .extend([(self.logic.not(step.applies)?, Exit::Absent), (self.logic.not(step.succeeds)?, Exit::Error)]);
            (value, is_many) = (step.value, step.is_many);
            is_element = matches!(access, Access::Index(_) | Access::FromEnd(_));
        }
        if omits_failure != Formula::FALSE {
            let marked = self.logic.partial(value)?;
            value = self.logic.choice(omits_failure, marked, value)?;
        }
        if tolerates_anything && select.absent_is_empty {
            exits.push((self.logic.is(value, Kinds::NULLISH)?, Exit::Null(value)));
        }
        self.leave(select, value, &exits, succeeds)
    }

    fn root(
        &mut self,
        select: &Select,
        sees_absence: bool,
        exits: &mut Vec<(Formula, Exit)>,
        succeeds: &mut Formula,
    ) -> Limited<Term> {
        let root = match &select.root {
            Root::Computed(base) => self.operand(*base, succeeds)?,
            Root::Slot(slot) => {
                let root = self.slot(*slot);
                // A selector that tolerates anything treats an unset root like a null one.
                if sees_absence && select.tolerance != Tolerance::Anything {
                    exits.push((self.logic.is(root, Kinds::MISSING)?, Exit::Absent));
                }
                root
            }
            Root::Field(name, fallback) => {
                let mut root =
                    if self.mode.is_in_filter { self.logic.field(Term::ELEMENT, name)? } else { Term::MISSING };
                if let Some(fallback) = *fallback {
                    let (is_missing, outer) = (self.logic.is(root, Kinds::MISSING)?, self.slot(fallback));
                    root = self.logic.choice(is_missing, outer, root)?;
                }
                if select.tolerance == Tolerance::Nothing {
                    exits.push((self.logic.is(root, Kinds::MISSING)?, Exit::Null(root)));
                }
                root
            }
        };
        if select.tolerance != Tolerance::Nothing && (select.absent_is_empty || !select.path.is_empty()) {
            exits.push((self.logic.is(root, Kinds::NULLISH)?, Exit::Null(root)));
        }
        Ok(root)
    }

    /// Returns the selector's value, which is that of the first exit whose condition holds.
    fn leave(
        &mut self,
        select: &Select,
        value: Term,
        exits: &[(Formula, Exit)],
        succeeds: &mut Formula,
    ) -> Limited<Term> {
        let (mut value, mut has_value) = (self.logic.or_null(value)?, Formula::TRUE);
        for &(condition, exit) in exits.iter().rev() {
            let null = match exit {
                Exit::Null(null) => Some(null),
                Exit::Absent if select.tolerance == Tolerance::Anything => Some(Term::NULL),
                Exit::Absent | Exit::Error => None,
            };
            has_value = self.logic.choose(condition, null.is_some().into(), has_value)?;
            if let Some(null) = null {
                let null = if select.absent_is_empty { Term::EMPTY_TEXT } else { self.as_null(null)? };
                value = self.logic.choice(condition, null, value)?;
            }
        }
        self.require(succeeds, |_| Ok(has_value))?;
        Ok(value)
    }

    /// Returns a value that is known to be null as a choice of constants, so that tests of it need no atoms.
    pub(super) fn as_null(&mut self, null: Term) -> Limited<Term> {
        let has_failed = self.logic.is(null, Kinds::FAILED)?;
        self.logic.choice(has_failed, Term::FAILED, Term::NULL)
    }

    fn omits_a_failure(&mut self, value: Term, takes_elements: bool) -> Limited<Formula> {
        if !takes_elements {
            return self.logic.is(value, Kinds::FAILED);
        }
        let has_failed = self.logic.is(Term::ELEMENT, Kinds::FAILED)?;
        let (is_marked, has_failed_element) =
            (self.logic.is(value, Kinds::MARKED)?, self.logic.count(value, has_failed, 1)?);
        self.logic.or(is_marked, has_failed_element)
    }

    /// Applies an access of the element to each element of a list that is not null.
    fn for_each(&mut self, list: Term, step: &Accessed) -> Limited<Accessed> {
        let is_present = self.logic.is_not(Term::ELEMENT, Kinds::NULLISH)?;
        let mut for_all = |holds| {
            let holds = self.logic.implies(is_present, holds)?;
            self.logic.every(list, holds)
        };
        let (applies, succeeds) = (for_all(step.applies)?, for_all(step.succeeds)?);
        let results = self.logic.map(list, is_present, step.value)?;
        let value = if step.is_many { self.logic.flatten(results)? } else { results };
        Ok(Accessed { value, is_many: true, applies, succeeds })
    }

    fn access(&mut self, whole: Term, access: &Access, sees_absence: bool) -> Limited<Accessed> {
        let (value, succeeds) = match access {
            Access::Field(name) => (self.logic.field(whole, name)?, None),
            Access::Spread(name) => (self.spread(whole, name)?, None),
            Access::Index(index) => (self.logic.index(whole, i64::from(*index))?, None),
            Access::FromEnd(0) => (Term::MISSING, None),
            Access::FromEnd(position) => (self.logic.index(whole, -i64::from(*position))?, None),
            Access::Every | Access::Filter(_) => {
                let mut keep = self.logic.is_not(Term::ELEMENT, Kinds::NULLISH)?;
                let mut succeeds = Formula::TRUE;
                if let Access::Filter(test) = access {
                    let test = self.evaluate_in(Mode { is_in_filter: true, ..self.mode }, *test)?;
                    let (holds, is_safe) = (self.logic.truthy(test.value)?, self.logic.implies(keep, test.succeeds)?);
                    (keep, succeeds) = (self.logic.and(keep, holds)?, self.logic.every(whole, is_safe)?);
                }
                (self.logic.map(whole, keep, Term::ELEMENT)?, Some(succeeds))
            }
        };
        let applies = match succeeds {
            _ if !sees_absence => Formula::TRUE,
            Some(_) => self.logic.is(whole, Kinds::LIST)?,
            None => self.logic.is_not(value, Kinds::MISSING)?,
        };
        Ok(Accessed { value, is_many: succeeds.is_some(), applies, succeeds: succeeds.unwrap_or(Formula::TRUE) })
    }

    fn spread(&mut self, whole: Term, name: &str) -> Limited<Term> {
        let field = self.logic.field(Term::ELEMENT, name)?;
        let (has_field, own) =
            (self.logic.is_not(field, Kinds::MISSING)?, Substitution::of_element(whole).term(self.logic, field)?);
        let (is_list, has_own) = (self.logic.is(whole, Kinds::LIST)?, self.logic.is_not(own, Kinds::MISSING)?);
        let (spreads, column) = (self.logic.and_not(is_list, has_own)?, self.logic.map(whole, has_field, field)?);
        self.logic.choice(spreads, column, own)
    }
}
