//! Reports a placeholder, selector or condition whose name resolves to nothing.

use super::analysis::declarations::suggest_name;
use super::analysis::subtraction::with_spaces;
use super::analysis::target_errors::hidden_step_finding;
use super::analysis::unresolved_names::UnresolvedNames;
use super::analysis::unresolved_reads::{BuiltIn, Cause, UnresolvedRead};
use super::context::CheckContext;
use crate::analysis::flow::Availability;
use crate::analysis::reads::{Content, Form, Read};
use crate::analysis::scope::Resolution;
use crate::analysis::template_blocks::POSITION;
use crate::diagnostics::report::Sink;
use crate::diagnostics::work_budget::WorkBudget;
use crate::display::phrase::{listed, placeholder};
use crate::ir::{Span, Spanned, StepId, StepKind};
use crate::{Code, Finding, nearest};

pub(super) fn check(
    cx: &CheckContext<'_>,
    names: &UnresolvedNames<'_>,
    reads: &[UnresolvedRead<'_>],
    sink: &mut Sink<'_>,
) {
    let budget = WorkBudget::default();
    for UnresolvedRead { read, cause } in reads {
        sink.add(match *cause {
            Cause::Hidden(id) => hidden(cx, read, id),
            Cause::Misplaced(name) => misplaced(cx, read, name),
            Cause::Typo(similar) => {
                let finding = suggest_name(cx, unknown(read), similar);
                finding.also_at(similar_alias(cx, read).as_slice(), "this item has a similar name")
            }
            Cause::Undefined => undefined(cx, read, &budget).also_at(&names.other_uses(read.name), "also named here"),
            Cause::Subtraction(at) => with_spaces(unknown(read), Spanned::new(&read.name.value, read.name.span), at),
            Cause::Literal => continue,
        });
    }
}

/// Returns the span of the `as` of an enclosing block, if either that or the read may be a typo of the other.
fn similar_alias(cx: &CheckContext<'_>, read: &Read<'_>) -> Option<Span> {
    let mut aliases =
        cx.scopes.blocks(read.point()).filter_map(|block| cx.plan[block].kind.as_each()?.items.alias.as_ref());
    aliases.find(|alias| nearest(&read.name.value, [&*alias.value]).is_some()).map(|alias| alias.span)
}

fn unknown(read: &Read<'_>) -> Finding {
    Finding::error(Code::UnknownName, read.name.span, format!("nothing is called `{}`", read.name.value))
        .label("not a name in this plan")
}

fn undefined(cx: &CheckContext<'_>, read: &Read<'_>, budget: &WorkBudget) -> Finding {
    if !budget.spend(WorkBudget::MESSAGE + cx.plan.steps.len()) {
        return unknown(read);
    }
    let is_useful = |resolution: Resolution| match resolution {
        Resolution::Step(id) => cx.flow.availability(id, read.moment) == Availability::Ready,
        Resolution::Args => cx.expects_args(),
        resolution => !resolution.is_from_host(),
    };
    let locals = cx.scopes.loop_names(read.point(), read.name.span.start).filter(|(name, _)| *name != POSITION);
    let names = locals.chain(cx.scopes.visible(read.point()).filter(|&(_, resolution)| is_useful(resolution)));
    let names = names.map(|(name, _)| name);
    let finding = unknown(read).help(format!("here you can read {}", listed(names, "and")));
    match read.form {
        Form::Placeholder(found) => {
            let quoted = placeholder(cx.plan, format_args!("{:?}", found.typed));
            finding.note(format!("to send the braces as text, write `{quoted}`"))
        }
        Form::Expression if read.path.is_empty() && cx.wording.suggests_quoting => {
            let word = &read.name.value;
            finding.note(match cx.sites[read.site].content {
                Content::Expr(whole, purpose) if purpose.is_condition() && whole.span == read.name.span => {
                    format!("to look for this word in a reply, write `{{ contains = \"{word}\" }}`")
                }
                _ => format!("text in an expression needs quotes: `'{word}'`"),
            })
        }
        _ => finding,
    }
}

fn misplaced(cx: &CheckContext<'_>, read: &Read<'_>, name: BuiltIn) -> Finding {
    let is_in_each = matches!(cx.scopes.resolve("item", read.point()), Some(Resolution::Item(_)));
    let (message, help) = match name {
        BuiltIn::Input => ("this dialect has no `input`", "pass the text as an argument, and read it as `args.NAME`"),
        BuiltIn::Prev if is_in_each => {
            ("the first stage has no `prev`", "`prev` is the value of the previous stage; the first stage reads `item`")
        }
        BuiltIn::Prev => ("there is no `prev` outside an `each`", "read an earlier step by its name"),
        BuiltIn::Item => (
            "there is no `item` outside an `each`",
            "`item` is the current element, and exists only in the steps of an `each` over a list",
        ),
        BuiltIn::ItemIndex => {
            ("there is no `item_index` outside an `each`", "`item_index` is the position of the current item, from 0")
        }
        BuiltIn::Deps => (
            "there is no `deps` outside the steps of an `each` with `after`",
            "`deps` lists the values of the items that the current item waited for",
        ),
        BuiltIn::Run => ("there is no `run` outside `finally`", "`run` tells the steps of `finally` how the run ended"),
        BuiltIn::Iteration => {
            ("there is no `iteration` outside a loop", "`iteration` counts the iterations of the loop around a step")
        }
        BuiltIn::Diff => (
            "there is no `diff` outside an `each` with `isolation = \"worktree\"`",
            "to read the changes in your own working tree, run `git diff` in a `command` step",
        ),
    };
    Finding::error(Code::UnknownName, read.name.span, message).label("read here").help(help)
}

fn hidden(cx: &CheckContext<'_>, read: &Read<'_>, id: StepId) -> Finding {
    let finding = hidden_step_finding(cx, Code::UnknownName, read.name, id, read.point());
    let Some(block) = cx.scopes.hidden_by(id, read.point()) else { return finding };
    let (kind, block, step) = (&cx.plan[block].kind, cx.name(block), &read.name.value);
    finding.help(match kind {
        StepKind::UntilQuiet(_) => format!("read `{block}`, which holds everything that its rounds found"),
        _ if cx.plan.last_with_value(kind.steps()) == Some(id) => {
            format!("read `{block}`, which is the list of each item's `{step}`")
        }
        _ => {
            format!("`{block}` lists the value of each item's last step, so end it with a `value` that holds `{step}`")
        }
    })
}
