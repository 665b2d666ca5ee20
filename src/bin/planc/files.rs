//! Finds the plans in directories, and replaces files atomically.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use planc_compiler::{Source, looks_like_plan};
use planc_grammar::{Format, MAX_BYTES};
use planc_runtime::Draft;

use crate::exit::CliError;
use crate::load;

/// Returns the arguments without duplicates, and with each directory replaced by the plans in it.
pub fn plans(arguments: &[PathBuf]) -> Result<Vec<PathBuf>, CliError> {
    let mut plans = Vec::new();
    for argument in arguments {
        if argument.is_dir() { plans.extend(plans_in(argument)?) } else { plans.push(argument.clone()) }
    }
    let mut seen = std::collections::HashSet::new();
    plans.retain(|plan| seen.insert(plan.clone()));
    Ok(plans)
}

fn plans_in(folder: &Path) -> Result<Vec<PathBuf>, CliError> {
    let mut plans = walk(folder)?;
    plans.retain(|path| has_plan_extension(path) && is_plan(path));
    if plans.is_empty() {
        return Err(CliError::usage(format!("there is no plan in the folder {}", folder.display())));
    }
    Ok(plans)
}

/// Returns the files under a directory, sorted by name, except those that git ignores. Hidden directories are searched,
/// because `.planc` is one.
pub fn walk(folder: &Path) -> Result<Vec<PathBuf>, CliError> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let entries = walk.build().collect::<Result<Vec<_>, _>>();
    let entries = entries.map_err(|error| CliError::usage(format!("cannot search {}: {error}", folder.display())))?;
    let paths = entries.iter().map(|entry| entry.path().strip_prefix(".").unwrap_or(entry.path()));
    Ok(paths.filter(|path| path.is_file()).map(Path::to_owned).collect())
}

/// A file that cannot be read or has the wrong encoding may still be a plan, so it counts as one and is reported.
fn is_plan(path: &Path) -> bool {
    let Ok(bytes) = load::read_file(path) else { return true };
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_BYTES / 2)]).replace(['\0', '\u{fffd}'], "");
    looks_like_plan(&Source::new(path.to_string_lossy(), text))
}

pub fn has_plan_extension(path: &Path) -> bool {
    Format::from_extension(&path.to_string_lossy()).is_some()
}

pub fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Writes a file so that a reader, or a crash, finds either the old content or the new.
pub fn replace(path: &Path, content: &[u8]) -> Result<(), CliError> {
    write(path, content, None)
}

/// Like [`replace`], but gives the file the permissions of `model` before anyone else can open it.
pub fn replace_with_mode_of(model: &Path, path: &Path, content: &[u8]) -> Result<(), CliError> {
    let model =
        fs::metadata(model).map_err(|error| CliError::usage(format!("cannot read {}: {error}", model.display())))?;
    write(path, content, Some(model.permissions()))
}

fn write(path: &Path, content: &[u8], permissions: Option<fs::Permissions>) -> Result<(), CliError> {
    let written = match (fs::metadata(path), permissions) {
        (Ok(old), _) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
        (Ok(old), permissions) if old.is_file() => {
            path.canonicalize().and_then(|real| swap(&real, content, permissions.unwrap_or(old.permissions())))
        }
        (Err(_), Some(permissions)) => swap(path, content, permissions),
        // A new file or a device has no content to lose.
        _ => fs::write(path, content),
    };
    written.map_err(|error| CliError::usage(format!("cannot write {}: {error}", path.display())))
}

fn swap(path: &Path, content: &[u8], permissions: fs::Permissions) -> io::Result<()> {
    Draft::beside(path, content, Some(permissions))?.synced()?.replace(path)
}
