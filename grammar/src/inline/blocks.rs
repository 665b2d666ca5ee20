//! Pairs the tags of a template.

use super::markup::Braced;
use super::tag::{Block, Role};
use crate::{MAX_DEPTH, Part, Problem, ProblemKind, TagKind};

/// The blocks that are open, innermost last.
#[derive(Default)]
pub struct OpenBlocks(Vec<OpenBlock>);

struct OpenBlock {
    block: Block,
    /// The index of the part that opens it.
    opener: usize,
    /// How deep its current branch is nested. Each `elif` counts as a level.
    depth: usize,
    has_else: bool,
}

impl OpenBlocks {
    /// Accounts for the tag that is about to follow `parts`, and returns the opener of the block that it belongs to.
    pub fn add(&mut self, tag: &mut Braced<'_>, kind: &TagKind, role: Role, parts: &mut [Part]) -> Option<usize> {
        match role {
            Role::Opens(block) => {
                let depth = self.0.last().map_or(0, |outer| outer.depth) + 1;
                tag.problems.extend(too_deep(tag, depth));
                self.0.push(OpenBlock { block, opener: parts.len(), depth, has_else: false });
                None
            }
            Role::Continues => {
                let open = self.0.last_mut()?;
                let misplaced = |message| tag.problem(tag.whole.clone(), message);
                let problem = match open.block {
                    Block::For => Some(
                        misplaced("a `for` has no other branch")
                            .help("for an empty list, write `{% if len(list) == 0 %}` after the loop"),
                    ),
                    Block::If if open.has_else => Some(misplaced("no branch can follow the `else`")),
                    Block::If | Block::Case => None,
                };
                open.has_else |= *kind == TagKind::Else;
                open.depth += usize::from(*kind != TagKind::Else);
                tag.problems.extend(problem.or_else(|| too_deep(tag, open.depth)));
                Some(open.opener)
            }
            Role::Ends(block) => {
                let inner = self.0.iter().rev().take(MAX_DEPTH).position(|open| open.block == block)?;
                self.abandon(self.0.len() - inner, parts);
                self.0.pop().map(|open| open.opener)
            }
            Role::EndsInnermost => {
                let open = self.0.pop()?;
                tag.require_spelling(tag.content.clone(), &format!("end{}", open.block.keyword()));
                Some(open.opener)
            }
            Role::None => None,
        }
    }

    /// Marks every block but the `kept` outermost ones as never closed.
    pub fn abandon(&mut self, kept: usize, parts: &mut [Part]) {
        for OpenBlock { block, opener, .. } in self.0.drain(kept..) {
            let Part::Tag(tag) = &mut parts[opener] else { continue };
            let keyword = block.keyword();
            let problem =
                Problem::new(ProblemKind::Template, tag.markup.span, format!("this `{keyword}` is never closed"));
            tag.markup.problems.push(problem.help(format!("end it with `{{% end{keyword} %}}`")));
        }
    }
}

fn too_deep(tag: &Braced<'_>, depth: usize) -> Option<Problem> {
    (depth > MAX_DEPTH).then(|| Problem::too_deep(tag.inline.span(tag.whole.clone())).help("each `elif` is a level"))
}
