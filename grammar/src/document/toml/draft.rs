//! A TOML table to which later headers and dotted keys may still add.

use std::collections::BTreeMap;

use crate::document::entries::Entries;
use crate::{Key, List, Node, Problem, Span, Value};

pub struct Draft<'a> {
    entries: Entries<'a>,
    /// The entries that are drafts themselves, by position. Each is a hole until the end.
    open: BTreeMap<usize, Box<Branch<'a>>>,
    span: Span,
}

struct Branch<'a> {
    origin: Origin<'a>,
    table: Draft<'a>,
}

/// What made a table, which decides what may add to it.
enum Origin<'a> {
    /// `a` in `[a.b]`
    Implied,
    Header,
    /// `a` in `a.b = 1`
    Dotted,
    /// `[[a]]`, with the tables that came before it.
    Listed(Vec<Node<'a>>),
}

type Clash = Box<Problem>;

impl<'a> Draft<'a> {
    pub fn new(span: Span) -> Self {
        Self { entries: Entries::default(), open: BTreeMap::new(), span }
    }

    pub fn follow(&mut self, way: &[usize]) -> Option<&mut Self> {
        way.iter().try_fold(self, |table, position| Some(&mut table.open.get_mut(position)?.table))
    }

    /// `a.b.c = node`
    pub fn assign(&mut self, mut path: Vec<Key<'a>>, node: Node<'a>) -> Result<(), Clash> {
        let Some(last) = path.pop() else { return Ok(()) };
        let mut table = self;
        for key in path {
            let fits = |origin: &Origin<'_>| matches!(origin, Origin::Dotted | Origin::Implied);
            let span = key.span;
            table = &mut table.branch(key, span, Origin::Dotted, fits)?.1.table;
        }
        table.cover(last.span.to(node.span));
        table.entries.insert(last, node).map(drop)
    }

    /// `[a.b.c]`, or `[[a.b.c]]` if `listed`. Gives the way to the new table and its depth.
    pub fn open(&mut self, mut path: Vec<Key<'a>>, listed: bool, header: Span) -> Result<(Vec<usize>, usize), Clash> {
        let (mut way, mut depth, mut table) = (Vec::with_capacity(path.len()), 1, self);
        let Some(last) = path.pop() else { return Ok((way, depth)) };
        for key in path {
            let (position, branch) = table.branch(key, header, Origin::Implied, |_| true)?;
            way.push(position);
            depth += if matches!(branch.origin, Origin::Listed(_)) { 2 } else { 1 };
            table = &mut branch.table;
        }
        let fits =
            |origin: &Origin<'_>| matches!((origin, listed), (Origin::Listed(_), true) | (Origin::Implied, false));
        let (position, branch) = table.branch(last, header, Origin::Implied, fits)?;
        match &mut branch.origin {
            Origin::Listed(before) => before.push(std::mem::replace(&mut branch.table, Self::new(header)).finish()),
            origin => *origin = if listed { Origin::Listed(Vec::new()) } else { Origin::Header },
        }
        branch.table.cover(header);
        way.push(position);
        Ok((way, depth + 1 + usize::from(listed)))
    }

    /// The draft under a key: a new one, or one that is there and `fits`.
    fn branch(
        &mut self,
        key: Key<'a>,
        span: Span,
        origin: Origin<'a>,
        fits: impl Fn(&Origin<'a>) -> bool,
    ) -> Result<(usize, &mut Branch<'a>), Clash> {
        let position = match self.entries.find(&key.text) {
            Some(position) if self.open.get(&position).is_some_and(|branch| fits(&branch.origin)) => position,
            Some(position) => return Err(self.entries.duplicate(position, &key)),
            None => self.entries.push(key, Node::new(Value::Hole, span)),
        };
        Ok((position, self.open.entry(position).or_insert_with(|| Box::new(Branch { origin, table: Self::new(span) }))))
    }

    fn cover(&mut self, span: Span) {
        self.span = if self.span.start == self.span.end { span } else { self.span.to(span) };
    }

    pub fn finish(mut self) -> Node<'a> {
        for (position, branch) in std::mem::take(&mut self.open) {
            let mut node = branch.table.finish();
            if let Origin::Listed(mut nodes) = branch.origin {
                let span = nodes.first().map_or(node.span, |first| first.span.to(node.span));
                nodes.push(node);
                node = Node::new(Value::List(List::new(nodes)), span);
            }
            self.cover(node.span);
            *self.entries.node(position) = node;
        }
        Node::new(Value::Table(self.entries.finish()), self.span)
    }
}
