//! Finds the files that a glob matches. It reads only the folders that the glob can lead into.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

/// Why planc cannot tell whether the files of a call are unchanged.
#[derive(Debug, thiserror::Error)]
pub enum Unwatchable {
    #[error("`{0}` matches no file")]
    NoMatch(String),
    #[error("`{0}` is not a valid glob: {1}")]
    Invalid(String, globset::ErrorKind),
    #[error("`{0}` is outside the run's working directory")]
    Outside(String),
    #[error("`{}` is a symbolic link", .0.display())]
    Link(PathBuf),
    #[error("`{}` is not a regular file", .0.display())]
    Special(PathBuf),
    #[error("`{}` cannot be read: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
}

/// One component of a glob, between two slashes.
enum Segment {
    Name(String),
    Pattern {
        exact: GlobMatcher,
        /// The library takes a character for one byte. A name that is not ASCII is therefore compared with this
        /// pattern, which has `*` for each `?` and each class. Watching too many files does no harm.
        loose: GlobMatcher,
        /// The text itself matches too, so that `[id]` finds a folder of that name.
        literal: String,
    },
    /// `**`
    AnyDepth,
    /// `..`
    Parent,
}

/// Returns the files that a glob matches from `directory`. A folder stands for all the files in it. Neither `root` nor
/// `directory` may contain a symbolic link.
pub fn matches(root: &Path, directory: &Path, glob: &str) -> Result<BTreeSet<PathBuf>, Unwatchable> {
    let outside = || Unwatchable::Outside(unescaped(glob));
    let (start, relative) = match Path::new(glob).strip_prefix(root) {
        Ok(inside) => (root, inside.to_str().unwrap_or_default()),
        Err(_) if Path::new(glob).has_root() || !directory.starts_with(root) => return Err(outside()),
        Err(_) => (directory, glob),
    };
    let mut paths = BTreeSet::from_iter((!glob.is_empty()).then(|| start.to_owned()));
    for text in relative.split('/').filter(|text| !matches!(*text, "" | ".")) {
        let segment = Segment::parse(text).map_err(|kind| Unwatchable::Invalid(unescaped(glob), kind))?;
        let mut next = BTreeSet::new();
        for path in paths {
            advance(path, &segment, &mut next)?;
        }
        if next.iter().any(|path| !path.starts_with(root)) {
            return Err(outside());
        }
        paths = next;
    }
    let files = files_in(paths)?;
    if files.is_empty() { Err(Unwatchable::NoMatch(unescaped(glob))) } else { Ok(files) }
}

/// Returns the files that are among these paths or below them.
pub fn files_in(paths: BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>, Unwatchable> {
    let mut all = BTreeSet::new();
    for path in paths {
        add_tree(path, &mut all)?;
    }
    let mut files = BTreeSet::new();
    for path in all {
        match file_type(&path)? {
            Some(kind) if kind.is_file() => drop(files.insert(path)),
            Some(kind) if kind.is_symlink() => return Err(Unwatchable::Link(path)),
            Some(kind) if !kind.is_dir() => return Err(Unwatchable::Special(path)),
            _ => {}
        }
    }
    Ok(files)
}

/// Adds the paths to which a segment leads from `path`.
fn advance(path: PathBuf, segment: &Segment, next: &mut BTreeSet<PathBuf>) -> Result<(), Unwatchable> {
    match file_type(&path)? {
        Some(kind) if kind.is_dir() => {}
        Some(kind) if kind.is_symlink() && path.is_dir() => return Err(Unwatchable::Link(path)),
        _ => return Ok(()),
    }
    match segment {
        Segment::Name(name) => next.extend([path.join(name)]),
        Segment::Parent => next.extend([path.parent().unwrap_or(&path).to_owned()]),
        Segment::AnyDepth => add_tree(path, next)?,
        Segment::Pattern { exact, loose, literal } => {
            let pattern = |name: &OsString| if name.is_ascii() { exact } else { loose };
            let is_match = |name: &OsString| pattern(name).is_match(name) || name == OsStr::new(literal);
            next.extend(names_in(&path)?.into_iter().filter(is_match).map(|name| path.join(name)));
        }
    }
    Ok(())
}

/// Adds a path and everything below it. A path that `all` already holds is not read again.
fn add_tree(top: PathBuf, all: &mut BTreeSet<PathBuf>) -> Result<(), Unwatchable> {
    let mut pending = vec![top];
    while let Some(path) = pending.pop() {
        if all.insert(path.clone()) && file_type(&path)?.is_some_and(|kind| kind.is_dir()) {
            pending.extend(names_in(&path)?.into_iter().map(|name| path.join(name)));
        }
    }
    Ok(())
}

fn names_in(folder: &Path) -> Result<Vec<OsString>, Unwatchable> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
    let mut names = list().map_err(|error| Unwatchable::Unreadable(folder.into(), error))?;
    names.retain(|name| name != ".git");
    Ok(names)
}

impl Segment {
    fn parse(text: &str) -> Result<Self, globset::ErrorKind> {
        let mut characters = text.chars();
        let mut has_wildcard = false;
        while let Some(character) = characters.next() {
            has_wildcard |= matches!(character, '*' | '?' | '[' | '{');
            if character == '\\' {
                characters.next();
            }
        }
        let name = unescaped(text);
        Ok(match &*name {
            ".." => Self::Parent,
            _ if text == "**" => Self::AnyDepth,
            _ if has_wildcard => {
                let (exact, loosened) = (matcher(text)?, with_stars_for_characters(text));
                let loose = if loosened == text { exact.clone() } else { matcher(&loosened)? };
                Self::Pattern { exact, loose, literal: name }
            }
            _ => Self::Name(name),
        })
    }
}

fn matcher(pattern: &str) -> Result<GlobMatcher, globset::ErrorKind> {
    let glob = GlobBuilder::new(pattern).backslash_escape(true).empty_alternates(true).build();
    Ok(glob.map_err(|error| error.kind().clone())?.compile_matcher())
}

/// Replaces each `?` and each class, such as `[a-z]`, with `*`.
fn with_stars_for_characters(pattern: &str) -> String {
    let (mut characters, mut loosened) = (pattern.chars().peekable(), String::new());
    while let Some(character) = characters.next() {
        match character {
            '\\' => loosened.extend([character].into_iter().chain(characters.next())),
            '?' => loosened.push('*'),
            '[' => {
                // The first member of a class may be `]`.
                characters.next_if(|next| matches!(next, '!' | '^'));
                characters.by_ref().skip(1).find(|&next| next == ']');
                loosened.push('*');
            }
            _ => loosened.push(character),
        }
    }
    loosened
}

fn unescaped(text: &str) -> String {
    let mut characters = text.chars();
    std::iter::from_fn(|| characters.next().map(|c| if c == '\\' { characters.next().unwrap_or(c) } else { c }))
        .collect()
}

/// Returns `None` if nothing is at the path. It does not follow a symbolic link.
fn file_type(path: &Path) -> Result<Option<fs::FileType>, Unwatchable> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata.file_type())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Unwatchable::Unreadable(path.into(), error)),
    }
}

#[test]
fn a_wildcard_for_one_character_matches_an_accented_one() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for name in ["resume.md", "résumé.md", "reesumee.md", "é.txt"] {
        fs::write(root.join(name), "").unwrap();
    }
    for glob in ["r?sum?.md", "r[eé]sum[!]ü].md", "{r?sum?,other}.md", "??s???.md"] {
        let expected = BTreeSet::from(["resume.md", "résumé.md"].map(|name| root.join(name)));
        assert_eq!(matches(&root, &root, glob).unwrap(), expected, "{glob}");
    }
}
