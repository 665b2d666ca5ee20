//! Words the finding `stale-check`, which two checks report.

use crate::ir::Name;
use crate::{Code, Finding};

/// Returns the finding for a command that runs after a check and an edit. `verb` says what the editor does to the tree.
pub fn stale_check_finding(check: &Name, editor: &Name, verb: &str, command: &Name) -> Finding {
    let [check, edit, action] = [check, editor, command].map(|name| &name.value);
    let message = format!("`{action}` runs because `{check}` passed, but `{edit}` can change the files after that");
    Finding::warning(Code::StaleCheck, command.span, message)
        .label(format!("this can run on files that `{check}` has not seen"))
        .related(editor.span, format!("this {verb} the tree"))
        .help(format!("run `{check}` after `{edit}`, or repeat it there and make `{action}` depend on that result"))
}
