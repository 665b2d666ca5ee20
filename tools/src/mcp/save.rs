//! Saves a plan under its name. It writes only to the plan directories, and refuses taken names and secrets.

use std::fs;
use std::io;
use std::path::Path;

use planc_compiler::display::phrase::one_line;
use planc_compiler::{Source, mask_secrets};
use planc_grammar::Format;
use planc_runtime::Draft;
use planc_runtime::config::{Project, built_in_plan, is_portable_name};

use crate::mcp::check;
use crate::mcp::error::{SaveError, ToolError, ToolResult};
use crate::mcp::tool::{Arguments, Scope};

pub fn save(project: &Project, text: &str, arguments: &Arguments) -> ToolResult {
    let format = Format::of("", text);
    let name = name_in(text, format, project)?;
    if arguments.name.as_ref().is_some_and(|given| *given != name) {
        return Err(SaveError::NameMismatch(name).into());
    }
    let folders = project.plan_folders();
    let folder = &match arguments.scope.unwrap_or_default() {
        Scope::Project => project.project_plan_folder().map_err(SaveError::ProjectDirectory)?,
        Scope::User => folders.iter().find(|folder| !folder.in_project).ok_or(SaveError::NoHomeDir)?.path.clone(),
    };

    let same_name =
        folders.iter().flat_map(|folder| &folder.files).filter(|file| file.name.eq_ignore_ascii_case(&name));
    let earlier: Vec<_> = same_name.map(|file| &file.path).collect();
    if let Some(other) = earlier.iter().find(|path| path.parent() != Some(folder)) {
        return Err(SaveError::NameTaken { name, owner: project.display_path(other) }.into());
    }
    let replace = arguments.replace == Some(true);
    if let Some(old) = earlier.first().filter(|_| !replace) {
        return Err(SaveError::Exists(project.display_path(old)).into());
    }

    let path = folder.join(format!("{name}.{}", format.name().to_lowercase()));
    let shown = project.display_path(&path);
    let source = Source::new(shown.as_str(), text);
    // The compiler's finding is not enough, because a comment in the plan can suppress it.
    if holds_secret(&source) {
        return Err(SaveError::Secret.into());
    }
    let report = check::simulate(&check::compile_inline(project, source)?, project, arguments)?;
    let written = write(&path, text, replace).and_then(|()| {
        let other_formats = earlier.iter().filter(|old| old.extension() != path.extension());
        other_formats.into_iter().try_for_each(fs::remove_file)
    });
    written.map_err(|source| SaveError::Write { path: shown.clone(), source })?;
    Ok(format!("Saved as {shown}; run it as `{name}`.\n\n{report}"))
}

/// Returns the plan's name if it is usable as a file name.
fn name_in(text: &str, format: Format, project: &Project) -> Result<String, ToolError> {
    let document = planc_grammar::parse(text, format, 0);
    let Some(name) = document.root.get("name").and_then(|name| Some(name.to_json()?.as_str()?.to_owned())) else {
        check::compile_inline(project, Source::new("<plan>", text))?;
        return Err(SaveError::Unnamed.into());
    };
    if !is_portable_name(&name) {
        return Err(SaveError::InvalidName(one_line(&name)).into());
    }
    match built_in_plan(&name) {
        Some(_) => Err(SaveError::NameTaken { name, owner: "a built-in plan".into() }.into()),
        None => Ok(name),
    }
}

fn holds_secret(source: &Source) -> bool {
    // Any PEM block counts, because a partly pasted key may lack the header that the compiler recognizes.
    source.text.contains("-----BEGIN") || mask_secrets(&source.text) != *source.text
}

/// Writes a file atomically. It replaces a symbolic link instead of following it.
fn write(path: &Path, text: &str, replace: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let draft = Draft::beside(path, text.as_bytes(), None)?;
    if replace { draft.replace(path) } else { draft.create(path) }
}
