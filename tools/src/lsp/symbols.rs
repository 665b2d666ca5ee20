//! Finds every occurrence of the name of a step, an argument, an item or a loop variable in a plan.

use std::sync::Arc;

use planc_compiler::analysis::PlanAnalysis;
use planc_compiler::analysis::reads::{Form, Read};
use planc_compiler::analysis::scope::Resolution;
use planc_compiler::analysis::types::Lookup;
use planc_compiler::ir::{Access, Name, Selector, Span, Spanned, StepId};

use crate::lsp::view::PlanView;

/// Something that can be renamed. Steps with the same name share one value, so they are one symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symbol {
    Step(Arc<str>),
    Argument(Arc<str>),
    /// The variable of a template's loop, where it is declared.
    Variable(Name),
    /// The `as` of this block.
    Item(Arc<str>, StepId),
}

#[derive(Clone, Debug)]
pub struct Occurrence {
    pub symbol: Symbol,
    pub span: Span,
    pub is_declaration: bool,
    /// Whether the name is in a filter whose elements may have a field that hides the symbol.
    pub may_be_field: bool,
}

impl Occurrence {
    fn new(symbol: Symbol, span: Span, is_declaration: bool) -> Self {
        Self { symbol, span, is_declaration, may_be_field: false }
    }
}

impl Symbol {
    pub fn name(&self) -> &str {
        let (Self::Step(name) | Self::Argument(name) | Self::Item(name, _) | Self::Variable(Name { value: name, .. })) =
            self;
        name
    }
}

/// Returns the occurrences in source order, without duplicates.
pub fn occurrences(view: &PlanView<'_>) -> Vec<Occurrence> {
    let plan = view.plan;
    let step =
        |name: &Name, is_declaration| Occurrence::new(Symbol::Step(name.value.clone()), name.span, is_declaration);
    let steps = plan.steps.iter().filter(|step| step.named).map(|found| step(&found.name, true));
    let arguments = plan.args.iter().flatten().map(|argument| &argument.name);
    let arguments = arguments.map(|name| Occurrence::new(Symbol::Argument(name.value.clone()), name.span, true));
    let item = |block: StepId, name: &Name, is_declaration| {
        Occurrence::new(Symbol::Item(name.value.clone(), block), name.span, is_declaration)
    };
    let alias = |block: StepId| plan[block].kind.as_each()?.items.alias.as_ref();
    let items = plan.all().filter_map(|(block, _)| Some(item(block, alias(block)?, true)));
    let untrusted = plan.untrusted.iter().filter_map(|source| match view.analysis().scopes.step(&source.root.value) {
        Some(_) => Some(step(&source.root, false)),
        None => argument(view, &source.path).filter(|_| &*source.root.value == "args"),
    });
    let PlanAnalysis { reads, targets, scopes, .. } = view.analysis();
    let variable =
        |declared: &Name, span| Occurrence::new(Symbol::Variable(declared.clone()), span, span == declared.span);
    let variables = scopes.templates.loops().iter().map(|found| variable(found.variable, found.variable.span));
    let targets = targets.iter().filter(|target| target.step.is_some());
    let references = targets.map(|target| step(target.name, false));
    let resolved = |read: &Read<'_>| match read.resolution? {
        Resolution::Args => argument(view, read.path),
        Resolution::Element(id) => Some(variable(scopes.templates[id].variable, read.name.span)),
        Resolution::Item(id) if alias(id).is_some_and(|alias| alias.value == read.name.value) => {
            Some(item(id, read.name, false))
        }
        Resolution::Step(id) | Resolution::Item(id) | Resolution::Found(id) => {
            (plan[id].name.value == read.name.value).then(|| step(read.name, false))
        }
        _ => None,
    };
    // Inside a filter, a field of the tested element hides a step with the same name.
    let read = |read: &Read<'_>| {
        let found = resolved(read)?;
        match filter_element(reads, read).map(|element| view.type_of(&element, read.point()).field(&read.name.value)) {
            Some(Lookup::Required(_) | Lookup::Optional(_)) => None,
            Some(Lookup::Open(_)) => {
                Some(Occurrence { may_be_field: !matches!(found.symbol, Symbol::Argument(_)), ..found })
            }
            _ => Some(found),
        }
    };
    let declarations = steps.chain(arguments).chain(variables).chain(items);
    let mut all: Vec<_> =
        declarations.chain(references).chain(untrusted).chain(reads.iter().filter_map(read)).collect();
    // Some names are implicit and have no text to point at, such as the block that a `pick` gate picks from.
    all.retain(|occurrence| {
        occurrence.is_declaration || view.positions.sources.text(occurrence.span) == Some(occurrence.symbol.name())
    });
    all.sort_by_key(|occurrence| (occurrence.span, !occurrence.is_declaration));
    all.dedup_by_key(|occurrence| occurrence.span);
    all
}

/// Returns the argument that a path into `args` begins with.
fn argument(view: &PlanView<'_>, path: &[Spanned<Access>]) -> Option<Occurrence> {
    let Spanned { value: Access::Field(name), span } = path.first()? else { return None };
    // The span of `["name"]` includes its brackets and quotes.
    let start = span.start + view.positions.sources.text(*span)?.find(&**name)? as u32;
    let span = Span::new(start, start + name.len() as u32);
    Some(Occurrence::new(Symbol::Argument(name.clone()), span, false))
}

/// For a read inside a filter, returns a selector of the element that the filter tests.
pub fn filter_element(reads: &[Read<'_>], read: &Read<'_>) -> Option<Selector> {
    let Form::Filter { read: outer, access } = read.form else { return None };
    let mut selector = full_selector(reads, &reads[outer], access);
    selector.path.push(Spanned::new(Access::Index(0), read.name.span));
    Some(selector)
}

/// Returns a read as a selector, cut after `length` accesses. A read inside a filter becomes a field of the element.
pub fn full_selector(reads: &[Read<'_>], read: &Read<'_>, length: usize) -> Selector {
    let path = read.path[..length].iter().cloned();
    match filter_element(reads, read) {
        Some(mut selector) => {
            selector.path.push(Spanned::new(Access::Field(read.name.value.clone()), read.name.span));
            selector.path.extend(path);
            selector
        }
        None => Selector { root: read.name.clone(), path: path.collect() },
    }
}

/// Returns the occurrence at an offset, and all the occurrences of its symbol.
pub fn occurrences_at(view: &PlanView<'_>, offset: u32) -> Option<(Occurrence, Vec<Occurrence>)> {
    let mut all = occurrences(view);
    let at_cursor = all.iter().find(|occurrence| occurrence.span.touches(offset))?.clone();
    all.retain(|occurrence| occurrence.symbol == at_cursor.symbol);
    Some((at_cursor, all))
}
