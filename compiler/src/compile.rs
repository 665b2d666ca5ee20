//! The compiler's pipeline: lowering, analysis, checks and proofs, and on request optimization and code generation.

use planc_vm::Program;

use crate::analysis::Plans;
use crate::display::phrase::one_line;
use crate::host::Recorder;
use crate::ir::Plan;
use crate::lower;
use crate::optimize::{self, Optimizations};
use crate::proofs::{self, Proof, Statement};
use crate::prover_memo::{Memoized, ProverMemo, Topic};
use crate::{Bundle, Code, Edition, Finding, Host, Report, Severity, Source, Sources, checks, codegen};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The findings to leave out, in addition to those that the plan's comments allow.
    pub allow: Vec<Code>,
    /// Whether to report only the errors that prevent code generation, as for a plan that was accepted before.
    pub lints_off: bool,
    /// Whether to start steps early and end votes early, where that cannot change the result.
    pub optimize: bool,
    /// The language rules. Only a stored plan is compiled under an older edition.
    pub edition: Edition,
}

/// A plan that has been lowered, analyzed and checked.
#[derive(Clone, Debug)]
pub struct Compilation {
    pub sources: Sources,
    /// The plan and the plans that it uses. This is empty if the text holds no plan at all.
    pub plans: Plans,
    /// The findings, in source order.
    pub findings: Vec<Finding>,
    pub bundle: Bundle,
    pub options: Options,
    /// This is `None` if no finding could come of them, as for a built-in plan.
    /// The statements are then proved only to be listed.
    proofs: Option<Vec<Proof>>,
}

/// Checks a plan without generating code. This never fails, because every problem is reported as a finding.
pub fn compile(source: Source, host: &dyn Host, options: &Options) -> Compilation {
    run_passes(source, host, options, None)
}

/// Like [`compile`], for one of many versions of a plan. The findings are the same, and most come sooner.
pub fn compile_again(source: Source, host: &dyn Host, options: &Options, memo: &mut ProverMemo) -> Compilation {
    run_passes(source, host, options, Some(memo))
}

fn run_passes(source: Source, host: &dyn Host, options: &Options, memo: Option<&mut ProverMemo>) -> Compilation {
    // The tests of planc prove the built-in plans, so that no run has to wait for that.
    let allows_statements = [Code::AssertionFails, Code::AssertionUnproved].iter().all(|it| options.allow.contains(it));
    let defers_proofs = source.is_built_in() || allows_statements;
    let recorder = Recorder::new(source.clone(), options.edition, host);
    let mut sources = Sources::default();
    let mut report = Report::default();
    let plans = Plans::analyze(lower::plans(source, options.edition, &recorder, &mut sources, &mut report));
    let mode = checks::Mode { lints_off: options.lints_off, lowering_failed: report.has_fatal_error() };
    let mut proofs = None;
    if checks::run(&plans, &sources, &recorder, mode, &mut report) {
        let analysis = plans.analysis();
        let mut memo = Memoized::new(memo, analysis, &sources);
        checks::prover_warnings::check(analysis, &sources, &options.allow, &mut memo, &mut report);
        if !defers_proofs && has_statements(&plans) && !report.has_fatal_error() {
            let prove = |report: &mut Report| proofs::prove(analysis, &sources, &mut report.sink());
            proofs = memo.search(Topic::Statements, &(), &mut report, prove);
        }
    }
    let findings = report.finish_plans(&plans, |code| options.allow.contains(&code), options.lints_off);
    Compilation { sources, plans, findings, bundle: recorder.finish(), options: options.clone(), proofs }
}

fn has_statements(plans: &[Plan]) -> bool {
    plans.iter().any(|plan| plan.ensures.is_some() || plan.steps.iter().any(|step| step.assertion.is_some()))
}

impl Compilation {
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Generates the bytecode, unless there are errors.
    pub fn program(&self) -> Option<Program> {
        self.generate(|_| false)
    }

    /// Generates the bytecode even if statements are not proved, so that their counterexamples can be run.
    pub fn program_despite_statements(&self) -> Option<Program> {
        self.generate(Code::is_assertion)
    }

    fn generate(&self, is_ignored: fn(Code) -> bool) -> Option<Program> {
        let is_error = |finding: &Finding| finding.severity == Severity::Error && !is_ignored(finding.code);
        if self.findings.iter().any(is_error) || self.plans.is_empty() {
            return None;
        }
        let analysis = self.plans.analysis();
        let optimizations = if self.options.optimize {
            Optimizations::find(analysis)
        } else {
            self.plans.iter().map(Optimizations::none).collect()
        };
        Some(codegen::generate(analysis, optimizations, &self.sources).program)
    }

    /// Returns each `assert` and `ensures` with whether it is proved. There are none if the plan has errors.
    pub fn statements(&self) -> Vec<Statement> {
        if !has_statements(&self.plans) || self.has_errors() {
            return Vec::new();
        }
        let prove = || proofs::prove(self.plans.analysis(), &self.sources, &mut Report::default().sink());
        proofs::statements(self.plans.analysis(), &self.sources, &self.proofs.clone().unwrap_or_else(prove))
    }

    /// Returns the sections of a summary that list the statements.
    pub fn proof_summary(&self) -> String {
        proofs::summary(&self.statements())
    }

    /// Returns one sentence for each change that [`Options::optimize`] makes, or would make, to these plans.
    pub fn optimizations(&self) -> Vec<String> {
        optimize::reasons(self.plans.analysis())
    }

    /// Returns the section of a summary that lists the optimizations. It is empty if they are turned off.
    pub fn optimization_summary(&self) -> String {
        if !self.options.optimize {
            return String::new();
        }
        let mut lines: String = self.optimizations().iter().map(|reason| format!("  {}\n", one_line(reason))).collect();
        if lines.is_empty() {
            lines = "  nothing: no step can start earlier, and no vote can end earlier\n".into();
        }
        format!("\nOptimized\n{lines}")
    }
}

impl Bundle {
    /// Compiles the plan again as it was accepted, with no host and with lints off.
    pub fn compile(&self, optimize: bool) -> Compilation {
        compile(
            self.plan.clone(),
            self,
            &Options { allow: Vec::new(), lints_off: true, optimize, edition: self.edition },
        )
    }
}
