//! Hover texts: the documentation of a key, or the type of a name and the step that produces it.

use gen_lsp_types::{Contents, Hover, MarkupContent, MarkupKind, TextDocumentPositionParams};
use planc_compiler::analysis::reads::Content;
use planc_compiler::analysis::scope::{Point, Resolution};
use planc_compiler::display::phrase::Written;
use planc_compiler::display::summary;
use planc_compiler::ir::{Access, Expr, ExprKind, Name, PlanId, Selector, Span, StepId, StepKind};
use planc_compiler::keys::Key;

use crate::lsp::cursor::{self, CursorTarget};
use crate::lsp::document::OpenPlan;
use crate::lsp::symbols::{self, Symbol};
use crate::lsp::view::PlanView;

pub fn at(document: &OpenPlan<'_>, params: TextDocumentPositionParams) -> Option<Hover> {
    let offset = document.offset(params.position);
    PlanView::with(document, |view| {
        let (span, text) = [read, builtin, variable, step, key].iter().find_map(|describe| describe(view, offset))?;
        Some(Hover { contents: Contents::MarkupContent(markdown(text)), range: Some(view.positions.range(span)) })
    })
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// Describes a selector, up to and including the access under the cursor.
fn read(view: &PlanView<'_>, offset: u32) -> Option<(Span, String)> {
    let reads = &view.analysis().reads;
    let read = reads
        .iter()
        .rfind(|read| read.span().touches(offset) && read.base.is_none_or(|base| offset >= base.span.end))?;
    let length = read.path.iter().take_while(|access| access.span.start <= offset).count();
    let own = Selector { root: read.name.clone(), path: read.path[..length].to_vec() };
    if read.base.is_some() {
        let found = view.types().start_of(PlanId::ROOT, read, None).follow(&own.path);
        return Some((own.span(), code_block(&format!("{}: {found}", Written(&own)))));
    }
    let field_of = |mut selector: Selector| match selector.path.pop()?.value {
        Access::Field(name) => {
            let owner = view.type_of(&selector, read.point());
            owner
                .fields()
                .into_iter()
                .chain(owner.elements().unwrap_or_default().fields())
                .find(|field| field.name == name)
        }
        _ => None,
    };
    let is_field =
        symbols::filter_element(reads, read).is_some() && field_of(symbols::full_selector(reads, read, 0)).is_some();
    let selector = if is_field { symbols::full_selector(reads, read, length) } else { own.clone() };
    let origin =
        if is_field { "A field of each element that the filter tests.".into() } else { origin(view, read.resolution?) };
    let description = field_of(selector.clone())
        .and_then(|field| field.description)
        .map(|text| format!("{}\n\n", escape_markdown(&text)));
    let heading = code_block(&format!("{}: {}", Written(&own), view.type_of(&selector, read.point())));
    Some((own.span(), format!("{heading}{}{origin}", description.unwrap_or_default())))
}

/// Describes the function or the operator under the cursor.
fn builtin(view: &PlanView<'_>, offset: u32) -> Option<(Span, String)> {
    let is_at_cursor = |expr: &&Expr| expr.span.touches(offset);
    let whole = view.analysis().sites.iter().find_map(|site| match site.content {
        Content::Expr(expr, _) => Some(expr).filter(is_at_cursor),
        _ => None,
    });
    let expr = std::iter::successors(whole, |expr| expr.operands().find(is_at_cursor)).last()?;
    let (usage, signature) = match expr.kind {
        ExprKind::Apply(function, _) => (function.usage(), function.signature()),
        ExprKind::Binary(operator, ..) => (operator.usage(), operator.signature()),
        _ => return None,
    };
    Some((expr.span, code_block(&usage) + signature.doc))
}

/// Describes the variable of a template's loop, where it is declared.
fn variable(view: &PlanView<'_>, offset: u32) -> Option<(Span, String)> {
    let blocks = &view.analysis().scopes.templates;
    let found = blocks.loops().iter().find(|found| found.variable.span.touches(offset))?;
    let meaning = Resolution::Element(blocks.loop_after(found.point, found.body.start)?);
    let kind = view.types().of_resolution(PlanId::ROOT, meaning, found.point);
    Some((found.variable.span, code_block(&format!("{}: {kind}", found.variable.value)) + &origin(view, meaning)))
}

/// Returns a Markdown sentence that says where a value comes from.
pub fn origin(view: &PlanView<'_>, meaning: Resolution) -> String {
    let step = |id: StepId| {
        let line = view.positions.range(view.plan[id].name.span).start.line + 1;
        format!("**{}** (line {line})", escape_markdown(&view.plan[id].name.value))
    };
    let what = |id: StepId| {
        let is_call = matches!(view.plan[id].kind, StepKind::Call(_));
        let mut words = vec![summary::what(&view.plan[id])];
        words.extend(summary::on_failure(view.analysis(), id));
        format!("{}{}", if is_call { "a call to " } else { "" }, escape_markdown(&words.join("; ")))
    };
    match meaning {
        Resolution::Step(id) => format!("From {}: {}.", step(id), what(id)),
        Resolution::Previous(id) => format!("From the previous step, {}: {}.", step(id), what(id)),
        Resolution::Item(id) => format!("The current item of {}.", step(id)),
        Resolution::ItemIndex(id) => format!("The position of the current item of {}, counted from 0.", step(id)),
        Resolution::Deps(id) => {
            format!("The values of the items of {} that this item waited for, in the order of `after`.", step(id))
        }
        Resolution::Iteration(id) => format!("The current iteration of {}, counted from 1.", step(id)),
        Resolution::Found(id) => format!("Everything that {} has found so far.", step(id)),
        Resolution::Element(id) => {
            let list = Written(view.analysis().scopes.templates[id].list).to_string();
            format!("The current element of {}.", escape_markdown(&list))
        }
        Resolution::Position(_) => "The position in the innermost `for`. Its `index` counts from 1.".into(),
        Resolution::Computed => "A computed value.".into(),
        Resolution::Input => "The run's input.".into(),
        Resolution::Args => "From the run's arguments.".into(),
        Resolution::Diff => "The changes made so far in this item's worktree.".into(),
        Resolution::Run => {
            "How the run has ended: its `status`, its `error` unless it is done, its `cost` in dollars and its `id`."
                .into()
        }
        Resolution::Output => "The plan's result.".into(),
        Resolution::RunDir => "A folder for this run's own files, outside the repository.".into(),
        Resolution::PlanDir => "The folder of this plan's file.".into(),
        Resolution::Fact(_) => "A host fact, which is read when the step starts.".into(),
    }
}

/// Describes the name of a step or an item, either where it is declared or where an edge or a branch refers to it.
fn step(view: &PlanView<'_>, offset: u32) -> Option<(Span, String)> {
    let occurrence = symbols::occurrences(view).into_iter().find(|occurrence| occurrence.span.touches(offset))?;
    let name = match &occurrence.symbol {
        Symbol::Step(name) => name,
        Symbol::Item(name, block) => {
            let selector = Selector { root: Name::new(name.clone(), occurrence.span), path: Vec::new() };
            let heading = code_block(&format!("{name}: {}", view.type_of(&selector, Point::Within(*block))));
            return Some((occurrence.span, heading + &origin(view, Resolution::Item(*block))));
        }
        Symbol::Argument(_) | Symbol::Variable(_) => return None,
    };
    let declared = view.plan.all().find(|(_, step)| step.name.span == occurrence.span).map(|(id, _)| id);
    let id = declared.or(view.analysis().scopes.step(name))?;
    let selector = Selector { root: view.plan[id].name.clone(), path: Vec::new() };
    let kind = view.type_of(&selector, view.plan[id].parent.map_or(Point::Top, Point::Within));
    Some((occurrence.span, code_block(&format!("{name}: {kind}")) + &origin(view, Resolution::Step(id))))
}

fn key(view: &PlanView<'_>, offset: u32) -> Option<(Span, String)> {
    let CursorTarget::Key(owner, entry) = cursor::at(view.root, view.dialect().keys(), offset)? else { return None };
    let key = owner.key(&entry.key.text)?;
    Some((entry.key.span, format!("`{}`: {}\n\n{}", key.name, describe_type(key), key.doc)))
}

pub fn describe_type(key: &Key) -> String {
    key.kind.describe() + if key.required { ", required" } else { "" }
}

/// Wraps text in a code block. Line breaks are removed, so that the text cannot close the block.
fn code_block(text: &str) -> String {
    format!("```text\n{}\n```\n\n", text.replace(['\r', '\n'], " "))
}

/// Escapes text from a plan, so that it cannot become a link or an image.
pub fn escape_markdown(text: &str) -> String {
    let is_markup = |character: char| "\\`*_[]<>#|~&".contains(character);
    text.chars().flat_map(|character| is_markup(character).then_some('\\').into_iter().chain([character])).collect()
}
