//! Spares an editor the prover after an edit that cannot change its answers, such as one of a prompt or a comment.

use std::cell::OnceCell;

use planc_vm::{Expr, ExprId, Instruction, Operand, Program, Value};

use crate::analysis::Analysis;
use crate::optimize::Optimizations;
use crate::{Report, Sources, codegen};

/// Remembers the latest version of a plan in which the prover found nothing to report.
#[derive(Clone, Debug, Default)]
pub struct ProverMemo {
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

/// A memo, if there is one, as it applies to a compilation whose code can be generated.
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
        let before = report.spans().len();
        let result = search(report);
        if report.spans().len() == before {
            *clean = key;
        }
        Some(result)
    }
}

/// Removes the positions in the source, and the text that does nothing but appear in a prompt.
fn without_wording(mut program: Program) -> Program {
    let is_computed_with = computed_with(&program);
    for (expr, is_kept) in program.exprs.iter_mut().zip(is_computed_with) {
        match expr {
            Expr::Constant(text @ Value::Text(_)) if !is_kept => *text = "".into(),
            Expr::Select(select) => select.span = Default::default(),
            _ => {}
        }
    }
    program.origins.iter_mut().for_each(|origin| origin.span = Default::default());
    program.steps.iter_mut().for_each(|step| step.span = Default::default());
    program.expr_spans.clear();
    program
}

/// Returns for each expression whether its value has any other use than to be written into a prompt.
fn computed_with(program: &Program) -> Vec<bool> {
    let expression = |operand| if let Operand::Expr(id) = operand { Some(id) } else { None };
    let (mut written, mut computed): (Vec<ExprId>, Vec<ExprId>) = (Vec::new(), Vec::new());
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
    let mut is_computed_with = vec![false; program.exprs.len()];
    while let Some(id) = computed.pop() {
        if !std::mem::replace(&mut is_computed_with[id.index()], true) {
            computed.extend(program.exprs[id.index()].operands().into_iter().filter_map(expression));
        }
    }
    is_computed_with
}
