//! Reads what a project tells an agent CLI: where its repository is, its settings and its instructions.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;

use crate::adapter::Turn;
use crate::checkout::is_checkout_root;

/// Returns the root of the repository that contains `directory`, or else `directory`. A repository of the whole home
/// directory does not count as a project.
pub fn root(directory: &Path) -> &Path {
    let home = std::env::home_dir().unwrap_or_default();
    let mut folders = directory.ancestors().take_while(|folder| !home.starts_with(folder));
    folders.find(|folder| is_checkout_root(folder)).unwrap_or(directory)
}

/// Returns the folders from the project's root down to `directory`.
pub fn folders(directory: &Path) -> Vec<&Path> {
    let root = root(directory);
    let mut folders: Vec<_> = directory.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    folders.reverse();
    folders
}

/// Returns the folders whose restrictions apply to a call, each with the folder to which its paths are relative. A
/// worktree lacks the files that git ignores, such as local settings, so the folders of the run come first.
pub fn restricting_folders<'a>(turn: &'a Turn<'a>) -> Vec<(&'a Path, PathBuf)> {
    let (run_root, call_root) = (root(turn.run_directory), root(&turn.call.directory));
    let of_run = folders(turn.run_directory).into_iter().filter(|_| run_root != call_root);
    let of_run = of_run.filter_map(|folder| Some((folder, call_root.join(folder.strip_prefix(run_root).ok()?))));
    of_run.chain(folders(&turn.call.directory).into_iter().map(|folder| (folder, folder.into()))).collect()
}

/// Returns the directories in which git keeps the repository's data. For a linked worktree, the shared one is last.
pub fn git_directories(root: &Path) -> Vec<PathBuf> {
    let link = |file: PathBuf, prefix: &str| {
        let text = std::fs::read_to_string(&file).ok()?;
        file.parent()?.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
    };
    let own = link(root.join(".git"), "gitdir:").unwrap_or_else(|| root.join(".git"));
    let shared = link(own.join("commondir"), "");
    std::iter::once(own).chain(shared).filter(|directory| directory.join("HEAD").is_file()).collect()
}

/// Returns the sorted entries of a folder, or none if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Returns `path` if it is a file, and otherwise the files below it. A folder is visited once, however it is linked.
pub fn files_below(path: &Path) -> Vec<PathBuf> {
    let (mut files, mut visited, mut pending) = (Vec::new(), HashSet::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_file() {
            files.push(path);
        } else if path.canonicalize().is_ok_and(|real| visited.insert(real)) {
            pending.extend(entries(&path).into_iter().rev());
        }
    }
    files
}

/// Returns the files in `folder` that a glob matches.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
    let mut globs = ignore::overrides::OverrideBuilder::new(folder);
    let pattern = pattern.trim_start_matches("./");
    if !pattern.contains(WILDCARDS) {
        return vec![folder.join(pattern)];
    }
    let Ok(globs) = globs.add(&format!("/{pattern}")).and_then(|globs| globs.build()) else { return Vec::new() };
    // Only the folders that the glob can lead into are read.
    let fixed = folder.join(PathBuf::from_iter(pattern.split('/').take_while(|name| !name.contains(WILDCARDS))));
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.max_depth((!pattern.contains("**")).then(|| pattern.split('/').count()));
    walk.filter_entry(move |entry| entry.path().starts_with(&fixed) || fixed.starts_with(entry.path()));
    walk.hidden(false)
        .overrides(globs)
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten()
        .map(ignore::DirEntry::into_path)
        .collect()
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Reads a regular file as text, without a byte order mark.
pub fn read(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    parse_json(&read(path)?)
}

/// Parses JSON that may have comments and trailing commas.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    const STRING: &str = r#"("(?:[^"\\]|\\.)*")"#;
    static COMMENT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!(r"{STRING}|//[^\n]*|/\*(?s:.*?)\*/")).ok());
    static COMMA: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!(r"{STRING}|,(\s*[}}\]])")).ok());
    serde_json::from_str(text).ok().or_else(|| {
        let text = COMMENT.as_ref()?.replace_all(text, "$1");
        serde_json::from_str(&COMMA.as_ref()?.replace_all(&text, "$1$2")).ok()
    })
}

pub fn read_toml(path: &Path) -> Option<toml::Table> {
    read(path)?.parse().ok()
}

/// Returns the real path of a file if it is inside the project, which a symbolic link may not be.
pub fn contained(path: &Path, root: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .ok()
        .filter(|real| real.is_file() && root.canonicalize().is_ok_and(|root| real.starts_with(root)))
}

/// Returns the text of a project's instruction files, for a program that was told not to load the project. If
/// `follows_imports` is true, the project's files that they mention as `@path` are included.
pub fn instructions(files: impl IntoIterator<Item = PathBuf>, root: &Path, follows_imports: bool) -> Option<String> {
    let mut pending: Vec<_> = files.into_iter().collect();
    pending.reverse();
    let (mut sections, mut seen) = (Vec::new(), HashSet::new());
    while let Some(file) = pending.pop() {
        let real = contained(&file, root).filter(|real| seen.insert(real.clone()));
        let Some(text) = real.and_then(|real| read(&real)) else { continue };
        let folder = file.parent().unwrap_or(root);
        pending.extend(imports(&text).rev().filter(|_| follows_imports).map(|path| folder.join(path)));
        sections.push(format!("Follow the project's instructions in {}:\n\n{}", file.display(), text.trim()));
    }
    (!sections.is_empty()).then(|| sections.join("\n\n"))
}

/// Returns the paths that instructions mention as `@path`.
pub fn imports(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let paths = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    paths.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']))
}

/// Tells the user, once for each file, that a part of the project's configuration is not used.
pub fn report_left_out(turn: &Turn<'_>, program: &str, path: &Path) {
    let path = path.strip_prefix(root(&turn.call.directory)).unwrap_or(path).display();
    turn.note_once(format!(
        "this project is not trusted, so {program} gets only its instructions and restrictions, and not the rest of \
         {path}; review it, then run `planc trust` or pass `--trust`"
    ));
}

#[test]
fn json_may_have_comments_and_trailing_commas() {
    let text = "{ // a comment\n \"a\": [\"//\", \"\\\",]\", ], /* \"b\": 1, */ }";
    assert_eq!(parse_json(text), Some(serde_json::json!({"a": ["//", "\",]"]})));
}
