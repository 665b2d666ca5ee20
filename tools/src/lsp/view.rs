//! A plan's syntax tree and analysis, for the features that must work while the document has syntax errors.

use std::borrow::Cow;

use planc_compiler::analysis::PlanAnalysis;
use planc_compiler::analysis::scope::Point;
use planc_compiler::analysis::types::{Type, Types};
use planc_compiler::ir::{Dialect, Plan, PlanId, Selector, StepId};
use planc_compiler::{Code, Compilation};
use planc_grammar::{Format, Node};

use crate::lsp::document::OpenPlan;
use crate::lsp::positions::Positions;
use crate::lsp::recovery;

pub struct PlanView<'a> {
    pub compilation: &'a Compilation,
    pub plan: &'a Plan,
    pub root: &'a Node<'a>,
    pub positions: Positions<'a>,
}

impl<'a> PlanView<'a> {
    /// Runs a query on the document, without the lines that do not parse.
    pub fn with<T>(document: &OpenPlan<'_>, query: impl FnOnce(&PlanView<'_>) -> Option<T>) -> Option<T> {
        let is_broken = document.compilation.findings.iter().any(|finding| finding.code == Code::Syntax);
        let recovered =
            is_broken.then(|| recovery::without_broken_lines(&document.source.text, document.format())).flatten();
        let compilation =
            recovered.map_or(Cow::Borrowed(document.compilation), |text| Cow::Owned(document.compile(&text)));
        let source = &compilation.bundle.plan;
        let root = planc_grammar::parse(&source.text, Format::of(&source.path, &source.text), 0).root;
        query(&PlanView::new(document, &compilation, &root)?)
    }

    pub fn new(document: &OpenPlan<'a>, compilation: &'a Compilation, root: &'a Node<'a>) -> Option<Self> {
        let positions = Positions { sources: &compilation.sources, uri: document.uri };
        let plan = compilation.plans.first()?;
        Some(Self { compilation, plan, root, positions })
    }

    pub fn dialect(&self) -> Dialect {
        self.plan.dialect
    }

    /// Returns the analysis of the document's own plan.
    pub fn analysis(&self) -> &PlanAnalysis<'a> {
        &self.compilation.plans.analysis()[PlanId::ROOT]
    }

    pub fn type_of(&self, selector: &Selector, point: Point) -> Type {
        self.types().of(PlanId::ROOT, selector, point)
    }

    pub fn types(&self) -> Types<'a> {
        self.compilation.plans.analysis().types()
    }

    /// Returns the innermost step whose source text contains an offset.
    pub fn step_at(&self, offset: u32) -> Option<StepId> {
        // In TOML, other tables may lie between those of `finally`.
        let mut steps = self.plan.all().filter(|&(id, _)| self.plan.finally != Some(id));
        steps.rfind(|(_, step)| step.span.touches(offset)).map(|(id, _)| id)
    }
}
