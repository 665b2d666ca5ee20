//! Lets the language server skip the prover after an edit that cannot change its answers, such as a reworded prompt.

use std::cell::OnceCell;

use planc_vm::{Expr, ExprId, Instruction, Operand, Program, Value};

use crate::analysis::Analysis;
use crate::optimize::Optimizations;
use crate::{Report, Sources, codegen};

/// Remembers the latest version of a plan in which the prover found nothing to report.
#[derive(Clone, Debug, Default)]
pub struct ProverMemo {
    /// For each [`Topic`], the digest of the latest inputs that gave no finding.
    clean: [Option<blake3::Hash>; 2],
    searches: u64,
}

impl ProverMemo {
    /// Returns how often the memo did not have the answer.
    pub fn searches(&self) -> u64 {
        self.searches
    }
}

/// What the prover is asked for.
#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Warnings,
    Statements,
}

/// Runs the prover's searches for one compilation, and consults the memo if there is one. The compilation must have no
/// error that prevents code generation.
pub(crate) struct Memoized<'a> {
    memo: Option<&'a mut ProverMemo>,
    analysis: &'a Analysis<'a>,
    sources: &'a Sources,
    program: OnceCell<Option<Vec<u8>>>,
}

impl<'a> Memoized<'a> {
    pub fn new(memo: Option<&'a mut ProverMemo>, analysis: &'a Analysis<'a>, sources: &'a Sources) -> Self {
        Self { memo, analysis, sources, program: OnceCell::new() }
    }

    /// Runs a search, unless it is known to add nothing to the report. `inputs` is all that it depends on besides the
    /// bytecode.
    pub fn search<T>(
        &mut self,
        topic: Topic,
        inputs: &dyn std::fmt::Debug,
        report: &mut Report,
        search: impl FnOnce(&mut Report) -> T,
    ) -> Option<T> {
        let Some(memo) = &mut self.memo else { return Some(search(report)) };
        let program = self.program.get_or_init(|| {
            let as_written = self.analysis.iter().map(|plan| Optimizations::none(plan.plan)).collect();
            let program = codegen::generate(self.analysis, as_written, self.sources).program;
            postcard::to_stdvec(&without_wording(program)).ok()
        });
        let key = program
            .as_ref()
            .map(|program| blake3::Hasher::new().update(program).update(format!("{inputs:?}").as_bytes()).finalize());
        let clean = &mut memo.clean[topic as usize];
        if key.is_some() && key == *clean {
            return None;
        }
        memo.searches += 1;
        let before = report.spans_except(&[]).len();
        let result = search(report);
        if report.spans_except(&[]).len() == before {
            *clean = key;
        }
        Some(result)
    }
}

/// Removes the positions in the source, and the text that does nothing but appear in a prompt.
fn without_wording(mut program: Program) -> Program {
    let affects_logic = exprs_affecting_logic(&program);
    for (expr, is_kept) in program.exprs.iter_mut().zip(affects_logic) {
        match expr {
            Expr::Constant(text @ Value::Text(_)) if !is_kept => *text = "".into(),
            Expr::Select(select) => select.span = Default::default(),
            _ => {}
        }
    }
    for origin in &mut program.origins {
        origin.span = Default::default();
    }
    for step in &mut program.steps {
        step.span = Default::default();
    }
    program.expr_spans.clear();
    program
}

/// Returns for each expression whether its value has any other use than to be written into a prompt.
fn exprs_affecting_logic(program: &Program) -> Vec<bool> {
    let expression = |operand| if let Operand::Expr(id) = operand { Some(id) } else { None };
    let mut written: Vec<ExprId> = Vec::new();
    let mut computed: Vec<ExprId> = Vec::new();
    for instruction in &program.code {
        let mut prompt = if let Instruction::Call(site) = instruction { Some(site.prompt) } else { None };
        for id in instruction.operands().into_iter().filter_map(expression) {
            if prompt.take_if(|prompt| *prompt == id).is_some() { written.push(id) } else { computed.push(id) }
        }
    }
    while let Some(id) = written.pop() {
        match &program.exprs[id.index()] {
            Expr::Constant(_) => {}
            Expr::Concat(parts) => written.extend(parts),
            &Expr::If(test, then, otherwise) => {
                computed.push(test);
                written.extend([then, otherwise]);
            }
            &Expr::Repeat { list, body, .. } => {
                computed.push(list);
                written.push(body);
            }
            _ => computed.push(id),
        }
    }
    let mut affects_logic = vec![false; program.exprs.len()];
    while let Some(id) = computed.pop() {
        if !std::mem::replace(&mut affects_logic[id.index()], true) {
            computed.extend(program.exprs[id.index()].operands().into_iter().filter_map(expression));
        }
    }
    affects_logic
}
