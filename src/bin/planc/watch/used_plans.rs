//! Sums up the requests of each used plan, which progress shows as one line.

use std::collections::HashMap;

use planc_runtime::Time;
use planc_runtime::journal::Finish;
use planc_vm::{Action, Address, Part, Program, Request, StepId, Usage};

/// What one visit of a `use` step has done.
#[derive(Default)]
pub struct Tally {
    pub since: Option<Time>,
    pub calls: u64,
    pub usage: Usage,
    /// Whether some of its outcomes come from the parent of a fork, and whether some do not.
    pub has_reused: bool,
    pub has_run: bool,
}

#[derive(Default)]
pub struct UsedPlans(HashMap<Address, Tally>);

impl UsedPlans {
    /// Returns the tally of the visit of the step `user` in which this request lies.
    pub fn tally(&mut self, program: &Program, user: StepId, request: &Request) -> &mut Tally {
        self.0.entry(visit_of(program, user, &request.address)).or_default()
    }

    pub fn take(&mut self, visit: &Address) -> Tally {
        self.0.remove(visit).unwrap_or_default()
    }
}

impl Tally {
    pub fn add(&mut self, request: &Request, finish: &Finish) {
        if finish.reused.is_some() {
            self.has_reused = true;
            return;
        }
        self.has_run = true;
        self.calls += u64::from(matches!(request.action, Action::Call(_)));
        self.usage += finish.usage;
    }
}

/// Returns the visit of a `use` step of the plan that was run, given an address inside it: `a@2` for `a@2/b/c`.
pub fn visit_of(program: &Program, user: StepId, inner: &Address) -> Address {
    let (name, mut is_reached) = (&program.steps[user.index()].name, false);
    let belongs = |part: &Part<'_>| match part {
        Part::Visit(_) | Part::Copy(_) => true,
        _ if is_reached => false,
        _ => {
            is_reached = matches!(part, Part::Name(own) if **own == **name);
            true
        }
    };
    inner.parts().take_while(belongs).collect()
}
