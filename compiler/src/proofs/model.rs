//! The bytecode that proofs are about, with the way back from it to the plan.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use planc_vm::{self as vm, CommandField, Verified};

use crate::Sources;
use crate::analysis::Analysis;
use crate::analysis::reads::{Content, Form, Moment, Read, Site};
use crate::analysis::scope::Resolution;
use crate::codegen;
use crate::codegen::checks::{Check, StatementId};
use crate::ir::{Access, PlanId, StepId, StepKind};
use crate::optimize::Optimizations;

/// A program as it is written. What is proved of it also holds under `--optimize`, which moves no step that has a
/// statement or that `fresh` asks about, and changes no value that is read.
///
/// To ask what runs can do, pass `program` to [`planc_prover::Prover::new`]. Its `origins` and [`Model::step`] lead
/// from an instruction to the plan.
pub(crate) struct Model<'a> {
    pub analysis: &'a Analysis<'a>,
    pub program: Verified,
    checks: BTreeMap<StatementId, Vec<Check>>,
    steps: Vec<(vm::StepId, PlanId, StepId)>,
    tested: OnceCell<Tested<'a>>,
}

/// What the conditions and the statements of the plans read. Only that is worth showing of a run.
#[derive(Default)]
pub(super) struct Tested<'a> {
    pub steps: BTreeSet<(PlanId, StepId)>,
    /// The steps whose text is tested, as opposed to whether they passed.
    pub texts: BTreeSet<(PlanId, StepId)>,
    pub fields: BTreeSet<&'a str>,
    pub facts: BTreeSet<&'a str>,
    pub input: bool,
}

impl<'a> Model<'a> {
    /// The compilation must have a root plan, and no error that prevents code generation.
    pub fn new(analysis: &'a Analysis<'a>, sources: &Sources) -> Option<Self> {
        let as_written = analysis.iter().map(|plan| Optimizations::none(plan.plan)).collect();
        let code = codegen::generate(analysis, as_written, sources);
        let mut checks = BTreeMap::new();
        for plan in analysis.iter() {
            let sites = plan.sites.iter().filter(|site| site.is_statement());
            checks.extend(sites.map(|site| (StatementId { plan: plan.id, step: site.moment.step() }, Vec::new())));
        }
        for check in code.checks {
            checks.entry(check.statement).or_default().push(check);
        }
        Some(Self {
            analysis,
            program: code.program.verify().ok()?,
            checks,
            steps: code.steps,
            tested: OnceCell::new(),
        })
    }

    /// Returns every statement with its checks. One in a step that is in no branch of its conditional has none.
    pub fn statements(&self) -> impl Iterator<Item = (StatementId, &[Check])> {
        self.checks.iter().map(|(&statement, checks)| (statement, &checks[..]))
    }

    /// Returns the step of a plan that a step of the program was generated from.
    pub fn step(&self, step: vm::StepId) -> Option<(PlanId, StepId)> {
        let (_, plan, id) = self.steps[self.steps.binary_search_by_key(&step, |entry| entry.0).ok()?];
        Some((plan, id))
    }

    /// Returns the reads in the part that a check is about.
    pub(super) fn reads(&self, check: &Check) -> impl Iterator<Item = &'a Read<'a>> {
        let (plan, step, span) = (&self.analysis[check.statement.plan], check.statement.step, check.part.span);
        plan.reads_of(step)
            .filter(move |read| plan.sites[read.site].is_statement() && span.touches(read.name.span.start))
    }

    pub(super) fn tested(&self) -> &Tested<'a> {
        self.tested.get_or_init(|| {
            let mut tested = Tested::default();
            for plan in self.analysis.iter() {
                let tests_output = plan.reads.iter().any(|read| read.resolution == Some(Resolution::Output));
                // Later reads come first, so that a test of a `value` step is known to test what that step reads.
                for read in plan.reads.iter().rev().filter(|read| !read.asks_freshness()) {
                    let feeds_test = match read.moment {
                        Moment::Output => tests_output,
                        Moment::Start(id) => {
                            matches!(plan.plan[id].kind, StepKind::Value(_)) && tested.steps.contains(&(plan.id, id))
                        }
                        _ => false,
                    };
                    if !feeds_test && !is_test(&plan.sites[read.site]) {
                        continue;
                    }
                    tested.steps.extend(read.producer().map(|id| (plan.id, id)));
                    let is_outcome = |name: &str| {
                        [CommandField::Pass, CommandField::ExitCode].map(CommandField::name).contains(&name)
                    };
                    let reads_text = match read.path.first().map(|access| &access.value) {
                        Some(Access::Field(name)) => !is_outcome(name),
                        Some(_) => true,
                        None => !read.is_optional,
                    };
                    tested.texts.extend(read.producer().filter(|_| reads_text).map(|id| (plan.id, id)));
                    tested.input |= read.resolution == Some(Resolution::Input);
                    tested
                        .facts
                        .extend(matches!(read.resolution, Some(Resolution::Fact(_))).then_some(&*read.name.value));
                    tested.fields.extend(matches!(read.form, Form::Filter { .. }).then_some(&*read.name.value));
                    tested.fields.extend(read.path.iter().filter_map(|access| match &access.value {
                        Access::Field(name) => Some(&**name),
                        _ => None,
                    }));
                }
                let votes = plan.plan.calls().filter_map(|(_, call)| call.votes.as_ref());
                tested.fields.extend(votes.flat_map(|votes| &votes.accept).map(|name| &*name.value));
                for site in &plan.sites {
                    if let Content::Test(test, _) = site.content {
                        tested.texts.extend(plan.tested_step(test, site.moment).map(|id| (plan.id, id)));
                    }
                }
            }
            tested
        })
    }
}

fn is_test(site: &Site<'_>) -> bool {
    site.is_statement() || matches!(site.content, Content::Expr(_, purpose) if purpose.is_condition())
}
