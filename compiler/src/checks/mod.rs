//! One file for each check, over shared analyses.

mod shared_tree;

pub(crate) use shared_tree::writers_taking_turns;

use crate::ir::Plan;
use crate::{Host, Options, Report, Sources};

pub(crate) fn run(_plans: &[Plan], _sources: &Sources, _host: &dyn Host, _options: &Options, _report: &mut Report) {}
