//! Follows the tags of a template, and records its loops and branches.

use planc_grammar::MAX_DEPTH;

use super::scope::{Point, Scopes};
use super::template_blocks::{Branch, BranchId, LoopId, TemplateLoop};
use crate::ir::{Expr, Part, Span, TagKind, Template};

/// A block that is open, with the state to restore at its end.
struct Open<'a> {
    opener: usize,
    outer_branch: Option<BranchId>,
    outer_loop: Option<LoopId>,
    /// The test of the current branch of an `if`, and the branch in which that test is evaluated.
    test: Option<(&'a Expr, Option<BranchId>)>,
}

/// Returns the placeholders and tags that are the plan's, each with the branch in which it is evaluated.
pub(super) fn own_parts<'a>(
    template: &'a Template,
    point: Point,
    scopes: &mut Scopes<'a>,
) -> Vec<(&'a Part, Option<BranchId>)> {
    let (mut found, mut open) = (Vec::new(), Vec::<Open<'a>>::new());
    let (mut branch, mut innermost_loop) = (None, None);
    for (index, part) in template.parts.iter().enumerate() {
        if !scopes.owns_part(template, part, point) {
            continue;
        }
        let Part::Tag(tag) = part else {
            found.push((part, branch));
            continue;
        };
        let blocks = &mut scopes.templates;
        let block = open.iter().rposition(|block| Some(block.opener) == tag.opener);
        if let (TagKind::Elif(_) | TagKind::Else, Some(block)) = (&tag.kind, block)
            && let Some((test, outer)) = open[block].test
        {
            branch = Some(blocks.add_branch(Branch { test, outcome: false, outer }));
        }
        found.push((part, branch));
        let opened = Open { opener: index, outer_branch: branch, outer_loop: innermost_loop, test: None };
        match (&tag.kind, block) {
            // The parser has recorded that this is too deep. Leaving it out keeps each lookup short.
            (TagKind::If(_) | TagKind::For { .. }, _) if open.len() == MAX_DEPTH => {}
            (TagKind::If(test), _) => {
                open.push(Open { test: Some((test, branch)), ..opened });
                branch = Some(blocks.add_branch(Branch { test, outcome: true, outer: branch }));
            }
            (TagKind::Elif(test), Some(block)) if tag.markup.problems.is_empty() => {
                open[block].test = Some((test, branch));
                branch = Some(blocks.add_branch(Branch { test, outcome: true, outer: branch }));
            }
            (TagKind::For { variable, list }, _) => {
                open.push(opened);
                let body = Span::new(tag.markup.span.end, template.span.end);
                innermost_loop =
                    Some(blocks.add_loop(TemplateLoop { variable, list, point, body, outer: innermost_loop }));
            }
            (TagKind::End, Some(block)) => {
                while let Some(id) = innermost_loop.filter(|&id| Some(id) != open[block].outer_loop) {
                    blocks.end_loop(id, tag.markup.span.start);
                    innermost_loop = blocks[id].outer;
                }
                branch = open[block].outer_branch;
                open.truncate(block);
            }
            _ => {}
        }
    }
    found
}
