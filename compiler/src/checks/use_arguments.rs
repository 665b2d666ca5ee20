//! Compares the `args` of a `use` step with the arguments that the used plan declares or, without a declaration, reads.

use jsonschema::error::ValidationErrorKind;

use super::context::CheckContext;
use crate::analysis::PlanAnalysis;
use crate::analysis::reads::Moment;
use crate::analysis::scope::Resolution;
use crate::diagnostics::report::Sink;
use crate::display::phrase;
use crate::ir::{Access, Argument, Body, Data, Expr, ExprKind, Span, StepId, StepKind, Use};
use crate::{Code, Finding, Map, Report, nearest};

/// An argument that the used plan accepts.
struct Parameter {
    span: Span,
    is_required: bool,
}

type Parameters<'a> = Map<&'a str, Parameter>;

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let mut parameters = Map::default();
    for step in cx.plan.steps.iter().filter_map(|step| step.kind.as_use()) {
        let Some(id) = step.plan else { continue };
        let used = &cx.plans.analysis()[id];
        let declared = used.plan.args.as_deref();
        let parameters =
            parameters.entry(id).or_insert_with(|| declared.map_or_else(|| inferred(used), from_declaration));
        sink.extend(mismatches(step, declared, parameters));
    }
}

fn mismatches(step: &Use, declared: Option<&[Argument]>, parameters: &Parameters<'_>) -> Vec<Finding> {
    let plan = &step.target.value;
    let given: Map<&str, _> = step.args.iter().map(|(name, data)| (&*name.value, (name.span, data))).collect();
    let absent = || parameters.keys().copied().filter(|name| !given.contains_key(name));
    let mut findings = Vec::new();
    for (name, (span, _)) in given.iter().filter(|(name, _)| !parameters.contains_key(*name)).take(Report::SHOWN) {
        let similar = nearest(name, absent());
        if declared.is_some() || similar.is_some() {
            let choices = if parameters.is_empty() { "none".into() } else { phrase::listed(parameters.keys(), "and") };
            let finding = Finding::error(Code::UnknownField, *span, format!("`{plan}` takes no argument `{name}`"));
            findings.push(finding.help(format!("it takes {choices}")).suggest(similar));
        }
    }
    // If an argument has a typo, it is probably the one that is missing.
    let has_typo = findings.iter().any(|finding| finding.fix.is_some());
    if let Some(name) = absent().find(|name| !has_typo && parameters[name].is_required) {
        let finding =
            Finding::error(Code::MissingKey, step.target.span, format!("`{plan}` needs the argument `{name}`"));
        let label = if declared.is_some() { "declared here, with no default" } else { "read here" };
        findings.push(finding.related(parameters[name].span, label).help("give it under `args`"));
    }
    for argument in declared.unwrap_or_default() {
        findings.extend(given.get(&*argument.name.value).and_then(|(_, data)| invalid_literal(argument, data)));
    }
    findings
}

fn from_declaration(arguments: &[Argument]) -> Parameters<'_> {
    let parameter =
        |argument: &Argument| Parameter { span: argument.name.span, is_required: argument.default.is_none() };
    arguments.iter().map(|argument| (&*argument.name.value, parameter(argument))).collect()
}

/// Infers the parameters from the reads of `args`. One is required if a step that every run starts must read it.
fn inferred<'a>(analysis: &PlanAnalysis<'a>) -> Parameters<'a> {
    let plan = analysis.plan;
    let runs_every_step =
        !analysis.is_routed() && !plan.steps.iter().any(|step| matches!(step.kind, StepKind::Stop(_)));
    let always_starts = |id: StepId| {
        plan.ancestors(id).all(|block| matches!(plan[block].kind.body(), Body::Sequence | Body::Concurrent))
            && plan.ancestors(id).chain([id]).all(|step| plan[step].guard.is_none())
    };
    let mut parameters = Parameters::default();
    let mut optional = Vec::new();
    for read in analysis.reads.iter().filter(|read| read.resolution == Some(Resolution::Args)) {
        let Some(Access::Field(name)) = read.path.first().map(|first| &first.value) else { continue };
        let parameter = parameters.entry(name).or_insert(Parameter { span: read.span(), is_required: false });
        parameter.is_required |= runs_every_step && matches!(read.moment, Moment::Start(id) if always_starts(id));
        if read.is_optional {
            optional.push(&**name);
        }
    }
    for name in optional {
        parameters[name].is_required = false;
    }
    parameters
}

/// Reports a literal that the argument's schema rejects. A literal of the wrong type is left to `type-mismatch`.
fn invalid_literal(argument: &Argument, data: &Data) -> Option<Finding> {
    let Data::Expr(Expr { kind: ExprKind::Literal(json), span }) = data else { return None };
    let validator = planc_vm::compile_schema(&(&argument.schema.json).into()).ok()?;
    let has_right_type =
        validator.iter_errors(json).all(|error| !matches!(error.kind(), ValidationErrorKind::Type { .. }));
    let error = validator.validate(json).err().filter(|_| has_right_type && !json.is_null())?;
    let message = format!("this does not fit `{}`: {}", argument.name.value, error.masked_with("it"));
    Some(Finding::error(Code::InvalidValue, *span, message).related(argument.name.span, "declared here"))
}
