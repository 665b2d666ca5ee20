//! Names requests, items and steps for people, and tells the work that they asked for from plumbing.
//!
//! A name may quote an agent, and is not escaped.

use std::fmt::{self, Display};

use planc_compiler::display::phrase::shortened;
use planc_vm::{Action, Address, CommandLine, Note, Notice, Program, Request, StepId};

/// The most characters of a call's own label.
const MAX_CALL_LABEL: usize = 60;

/// Displays a place in a run, such as `files[2]/test (src/a.rs)`.
///
/// A step without a name is shown as what it is: `files[2]/wait 30s (src/a.rs)` for `files[2]/wait-2:wait`.
#[derive(Clone)]
pub struct Name<'a> {
    address: Address,
    /// What the step is, if it has no name.
    title: Option<&'a str>,
    item: Option<&'a str>,
    /// The call's own label or the name of the used plan, if that says more than the address.
    detail: Option<&'a str>,
    is_addressed: bool,
}

impl<'a> Name<'a> {
    /// Names the visit of a step at this address, in the item with this label.
    pub fn new(program: &'a Program, step: StepId, address: Address, item: Option<&'a str>) -> Self {
        let step = &program.steps[step.index()];
        let is_own = || address.last_name().is_some_and(|name| *name == *step.name);
        let title = step.title.as_deref().filter(|_| is_own());
        let detail = step.used_plan.as_deref().filter(|plan| **plan != *step.name && is_own());
        Self { address, title, item, detail, is_addressed: false }
    }

    pub fn of(program: &'a Program, request: &'a Request) -> Self {
        let name = Self::new(program, request.step, request.address.clone(), request.label.as_deref());
        let Action::Call(call) = &request.action else { return name };
        let without_copy = call.label.split_once(" #").map_or(&*call.label, |(label, _)| label);
        Self { detail: (!request.address.as_str().contains(without_copy)).then_some(&call.label), ..name }
    }

    pub fn of_notice(program: &'a Program, notice: &'a Notice) -> Self {
        let address = match notice.note {
            // These carry the address of the step that ran last in the loop.
            Note::Pass { .. } | Note::LoopExited | Note::LoopExhausted => {
                notice.address.sibling(&program.steps[notice.step.index()].name)
            }
            _ => notice.address.clone(),
        };
        Self::new(program, notice.step, address, notice.label.as_deref())
    }

    /// Returns the form for lists from which a person copies an address: `files[2]/wait-2:wait (src/a.rs, wait 30s)`.
    pub fn addressed(self) -> Self {
        Self { is_addressed: true, ..self }
    }

    /// Returns the form for lists that show the item's name apart.
    pub fn without_item(self) -> Self {
        Self { item: None, ..self }
    }

    /// Returns the name of the item, after those of the items around it.
    pub fn item(&self) -> Option<&'a str> {
        self.item
    }
}

impl Display for Name<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = self.title.filter(|title| self.address.last_name().is_none_or(|name| name != *title));
        match title.filter(|_| !self.is_addressed).map(|title| (self.address.parent(), title)) {
            Some((Some(parent), title)) => write!(out, "{parent}/{title}")?,
            Some((None, title)) => out.write_str(title)?,
            None => out.write_str(self.address.as_str())?,
        }
        let detail = self.detail.map(|detail| shortened(detail, MAX_CALL_LABEL));
        let detail = detail.as_deref().or(title.filter(|_| self.is_addressed));
        match (self.item, detail) {
            (Some(item), Some(detail)) if !detail.contains(item) => write!(out, " ({item}, {detail})"),
            (_, Some(only)) | (Some(only), None) => write!(out, " ({only})"),
            (None, None) => Ok(()),
        }
    }
}

/// Returns the name of a step, or what it is if it has none, such as `stop if !review.pass`.
pub fn step_name(program: &Program, step: StepId) -> &str {
    let step = &program.steps[step.index()];
    step.title.as_ref().unwrap_or(&step.name)
}

/// Returns the outermost `use` step whose plan contains this step.
pub fn used_by(program: &Program, step: StepId) -> Option<StepId> {
    program.ancestry(step).skip(1).filter(|outer| program.steps[outer.index()].used_plan.is_some()).last()
}

/// Returns whether a request only serves other steps, so that people need to see it only if it fails. That holds for
/// the scripts of a built-in plan, and for what planc does to read facts and to manage worktrees.
pub fn is_plumbing(program: &Program, request: &Request) -> bool {
    match &request.action {
        Action::Command(command) => {
            program.steps[request.step.index()].is_built_in && command.line != CommandLine::Tests
        }
        Action::Facts { .. } | Action::Open | Action::Diff | Action::Keep | Action::Rows { .. } => true,
        Action::Call(_)
        | Action::Ask(_)
        | Action::Merge { .. }
        | Action::Save { .. }
        | Action::Write(_)
        | Action::Wait(_) => false,
    }
}
