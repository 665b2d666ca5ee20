//! Lowers a `write` step.

use planc_grammar::Part;
use planc_vm::FileWrite;

use crate::ir::{StepKind, Write};
use crate::keys::{Item, Table};
use crate::lower::lowerer::Lowerer;
use crate::{Code, Finding};

/// Reports a path that would be refused whatever its placeholders hold.
pub(super) fn write(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, item: &Item<'_>) -> StepKind {
    let (path, text) = (lowerer.template(item), lowerer.required_template(table, "text"));
    let literal = |part: &Part| if let Part::Text(text) = part { Some(text.value.to_string()) } else { None };
    let outline = FileWrite::outline(path.parts.iter().map(literal));
    // A template without parts may stand for one that has an error.
    if let Err(refusal) = outline.check(&outline.path)
        && !path.parts.is_empty()
    {
        let finding =
            Finding::error(Code::InvalidValue, item.span(), format!("this path cannot be written: {refusal}"));
        lowerer.report(finding.help("write a path such as `reports/{{name}}.md` or `{{RUN_DIR}}/notes.md`"));
    }
    StepKind::Write(Box::new(Write { path, text }))
}
