//! The compiler's pipeline: lowering, analysis and checks, and then on request optimization and code generation.

use planc_vm::Program;

use crate::analysis::Plans;
use crate::display::phrase::one_line;
use crate::host::Recorder;
use crate::lower;
use crate::optimize::{self, Optimizations};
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
}

/// Checks a plan without generating code. This never fails, because every problem is reported as a finding.
pub fn compile(source: Source, host: &dyn Host, options: &Options) -> Compilation {
    let recorder = Recorder::new(source.clone(), options.edition, host);
    let mut sources = Sources::default();
    let mut report = Report::default();
    let plans = Plans::analyze(lower::plans(source, options.edition, &recorder, &mut sources, &mut report));
    let mode = checks::Mode { lints_off: options.lints_off, lowering_failed: report.has_fatal_error() };
    checks::run(&plans, &sources, &recorder, mode, &mut report.sink());
    let findings = report.finish_plans(&plans, |code| options.allow.contains(&code), options.lints_off);
    Compilation { sources, plans, findings, bundle: recorder.finish(), options: options.clone() }
}

impl Compilation {
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Generates the bytecode, unless there are errors.
    pub fn program(&self) -> Option<Program> {
        if self.has_errors() || self.plans.is_empty() {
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
