//! Reads `[libraries]`, which names folders of shared plans, agents and skills.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use planc_compiler::keys::Table;
use planc_compiler::{Code, Finding, Report};
use planc_grammar::Format;
use planc_vm::Text;

use crate::config::directories::Directories;
use crate::config::files;

/// Returns the canonical folder of each library. `folder` is that of the configuration file.
pub fn read(
    table: &Table<'_>,
    folder: &Path,
    directories: &Directories,
    report: &mut Report,
) -> BTreeMap<Text, PathBuf> {
    let mut libraries = BTreeMap::new();
    for (name, item) in table.map("libraries") {
        let Some(path) = item.table().and_then(|library| library.name("path")) else { continue };
        let root = match path.value.strip_prefix("~/").zip(directories.home.as_ref()) {
            Some((below, home)) => home.join(below),
            None => folder.join(&*path.value),
        };
        // A submodule that is not checked out only matters to the plans that use it.
        let root = root.canonicalize().unwrap_or(root);
        if name.value.is_empty() || !name.value.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            let message = "the name of a library can have only letters, digits, `-` and `_`";
            report.add(Finding::error(Code::InvalidValue, name.span, message));
        } else if !directories.may_be_project(&root) || folder.canonicalize().is_ok_and(|real| real.starts_with(&root))
        {
            let finding = Finding::error(Code::InvalidValue, path.span, "a library needs a folder of its own");
            report.add(finding.help("name a folder that contains neither this file nor your home directory"));
        } else {
            libraries.insert(name.value.clone(), root);
        }
    }
    libraries
}

/// Splits a target such as `team/review` into the names of a library and of its plan.
pub fn library_target(target: &str) -> Option<(&str, &str)> {
    let (library, plan) = target.split_once('/').filter(|_| Format::from_extension(target).is_none())?;
    (files::is_plain_file_name(library) && files::is_plain_file_name(plan)).then_some((library, plan))
}

/// Returns the files that trust in a library covers. Its plans can name any of them as a prompt or a script, and a
/// script can load any other, including those in `__pycache__` and `node_modules`.
pub fn contents(root: &Path) -> Vec<PathBuf> {
    files::walk_except(root, |path, _| path.ends_with(".git"))
}
