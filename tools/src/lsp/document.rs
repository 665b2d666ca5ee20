//! A document that is open in the editor. It is compiled when it is first needed after a change.

use std::path::Path;

use gen_lsp_types::{Position, TextDocumentItem, Uri};
use planc_compiler::ir::Dialect;
use planc_compiler::{Compilation, Host, Options, ProverMemo, Source, compile, compile_again, looks_like_plan};
use planc_grammar::Format;

use crate::lsp::positions::{self, Positions};

/// Creates the host through which the plan at a path reads prompt files, agents and other plans.
pub type HostFactory<'a> = &'a dyn Fn(&Path) -> Box<dyn Host>;

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    /// Whether the findings for the current text still have to be published.
    pub is_stale: bool,
    pub has_published: bool,
    source: Source,
    was_plan: bool,
    host: Option<Box<dyn Host>>,
    compilation: Option<Compilation>,
    memo: ProverMemo,
}

/// An open document that is a plan, with its compilation.
pub struct OpenPlan<'a> {
    pub uri: &'a Uri,
    pub source: &'a Source,
    pub host: &'a dyn Host,
    pub compilation: &'a Compilation,
}

impl Document {
    pub fn open(TextDocumentItem { uri, version, text, .. }: TextDocumentItem) -> Self {
        let source = Source::new(positions::path_of(&uri), text);
        Self {
            uri,
            version,
            is_stale: true,
            has_published: false,
            source,
            was_plan: false,
            host: None,
            compilation: None,
            memo: ProverMemo::default(),
        }
    }

    pub fn change(&mut self, text: String, version: i32) {
        (self.source.text, self.version, self.compilation, self.is_stale) = (text.into(), version, None, true);
    }

    /// Discards everything that was read from other files.
    pub fn invalidate_host(&mut self) {
        if self.was_plan {
            (self.host, self.compilation, self.is_stale) = (None, None, true);
        }
    }

    /// Returns `None` if the document is not a plan. A plan stays a plan while edits make it temporarily invalid.
    pub fn plan(&mut self, make_host: HostFactory<'_>) -> Option<OpenPlan<'_>> {
        if !self.was_plan && !looks_like_plan(&self.source) {
            return None;
        }
        let host = &**self.host.get_or_insert_with(|| make_host(Path::new(&*self.source.path)));
        let compilation = self
            .compilation
            .get_or_insert_with(|| compile_again(self.source.clone(), host, &Options::default(), &mut self.memo));
        self.was_plan = !compilation.plans.is_empty() || !is_other_file(&self.source);
        self.was_plan.then_some(OpenPlan { uri: &self.uri, source: &self.source, host, compilation })
    }
}

/// Returns whether a file is well formed and has content, but is not written in any dialect.
fn is_other_file(source: &Source) -> bool {
    let document = planc_grammar::parse(&source.text, Format::of(&source.path, &source.text), 0);
    let may_become_plan = document.root.table().is_none_or(|table| table.is_empty() || table.get("name").is_some());
    document.problems.is_empty()
        && !may_become_plan
        && Dialect::of(&document.root).is_none()
        && !looks_like_plan(source)
}

impl OpenPlan<'_> {
    pub fn format(&self) -> Format {
        Format::of(&self.source.path, &self.source.text)
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions { sources: &self.compilation.sources, uri: self.uri }
    }

    pub fn offset(&self, position: Position) -> u32 {
        self.positions().offset(position)
    }

    /// Compiles a different text in place of the document's own, for its analysis and not for its findings.
    pub fn compile(&self, text: &str) -> Compilation {
        compile(
            Source::new(self.source.path.clone(), text),
            self.host,
            &Options { lints_off: true, ..Options::default() },
        )
    }
}
