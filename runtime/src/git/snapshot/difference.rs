//! Converts between a pair of snapshots and a [`Change`].

use std::collections::{BTreeMap, HashSet};
use std::fs;

use super::{Id, Snapshot, Store};
use crate::git::change::{Change, Entry, FileChange, Kind};
use crate::git::error::{Error, Result, WithPath};
use crate::git::files::{self, GitPath};

/// One side of a changed file: its kind, and the id of its content.
type Side = Option<(Kind, Id)>;

struct ListedFile {
    path: GitPath,
    from: Option<GitPath>,
    sides: [Side; 2],
}

impl Store {
    /// Returns the change that leads from one snapshot to another.
    pub fn change(&self, from: &Snapshot, to: &Snapshot) -> Result<Change> {
        let mut listed = Vec::new();
        if from.id != to.id {
            // The tree of one of the user's commits can have submodules, which have no content.
            let flags = ["-z", "-r", "-M", "--raw", "--ignore-submodules"];
            let listing = self.git("diff-tree").args(flags).args([&from.id, &to.id]).entries()?;
            listed = read_listing(listing, [from, to]).ok_or_else(|| incomplete("diff-tree"))?;
        }
        listed.extend(self.changed_modes(from, to, &listed)?);
        if listed.is_empty() {
            return Ok(Change::default());
        }
        let ids = listed.iter().flat_map(|file| file.sides.iter().flatten()).map(|(_, id)| format!("{id}\n"));
        let batch = self.git("cat-file").args(["--batch=%(objectsize)"]).input(ids.collect::<String>()).bytes()?;
        let files = read_contents(listed, &batch).ok_or_else(|| incomplete("cat-file"))?;
        let files: Vec<_> = files.into_iter().flat_map(split_blank_rename).collect();
        let folders = files.iter().flat_map(FileChange::paths).flat_map(|path| files::folders_above(path));
        let mode = |folder| to.modes.unusual(folder).or(from.modes.unusual(folder)).filter(|mode| mode & 0o100 != 0);
        let folders = folders.filter_map(|folder| Some((folder.to_vec(), mode(folder)?))).collect();
        Ok(Change { files, folders })
    }

    /// Lists the files whose permissions changed in a way that git does not see.
    fn changed_modes(&self, from: &Snapshot, to: &Snapshot, listed: &[ListedFile]) -> Result<Vec<ListedFile>> {
        let known = listed.iter().flat_map(|file| file.from.iter().chain([&file.path]));
        let known: HashSet<_> = known.flat_map(|path| files::folders_above(path).chain([&path[..]])).collect();
        let changed: BTreeMap<_, _> =
            from.modes.differences(&to.modes).filter(|(path, _)| !known.contains(&path[..])).collect();
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let entries = self.git("ls-tree").args(["-z", "-r", &to.id]);
        let files = entries.entries()?.into_iter().filter_map(|entry| {
            // An entry is `MODE TYPE ID`, a tab and the path.
            let (head, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
            let (path, id) = (path[1..].to_vec(), str::from_utf8(head).ok()?.rsplit(' ').next()?);
            let sides = changed.get(&path)?.map(|mode| Some((Kind::File { mode }, id.to_owned())));
            Some(ListedFile { path, from: None, sides })
        });
        Ok(files.collect())
    }

    /// Returns snapshots that hold only the files of a change, as they are before and after it.
    pub fn sides_of(&self, change: &Change) -> Result<[Snapshot; 2]> {
        let before = self.overlaid(&Snapshot::of_tree(self.tree_of(None)?), &change.reversed())?;
        let after = self.overlaid(&before, change)?;
        Ok([before, after])
    }

    /// Returns a change as a patch for `git apply`.
    pub fn patch_of(&self, change: &Change) -> Result<Vec<u8>> {
        let [before, after] = self.sides_of(change)?;
        self.patch(&before, &after)
    }

    /// Returns `base` with each file of a change as it is after that change, whatever `base` has at its path.
    pub fn overlaid(&self, base: &Snapshot, change: &Change) -> Result<Snapshot> {
        if change.is_empty() {
            return Ok(base.clone());
        }
        let scratch = self.scratch()?;
        let index = scratch.path().join("index");
        let mut names = Vec::new();
        for (number, entry) in change.files.iter().filter_map(|file| file.after.as_ref()).enumerate() {
            fs::write(scratch.path().join(number.to_string()), &entry.content).at(scratch.path())?;
            names.extend(format!("{number}\n").into_bytes());
        }
        let git = |name| self.git_on(scratch.path(), &index, name);
        let hash = git("hash-object").without_alternates().args(["-w", "--no-filters", "--stdin-paths"]);
        let ids = hash.input(names).text()?;

        let (mut ids, mut removals, mut additions) = (ids.lines(), Vec::new(), Vec::new());
        for file in &change.files {
            for path in file.paths() {
                removals.extend([format!("0 {}\t", "0".repeat(base.id.len())).as_bytes(), path, b"\0"].concat());
            }
            if let Some(entry) = &file.after {
                let head =
                    format!("{} {}\t", git_mode(entry.kind), ids.next().ok_or_else(|| incomplete("hash-object"))?);
                additions.extend([head.as_bytes(), &file.path, b"\0"].concat());
            }
        }
        git("read-tree").args([&base.id]).run()?;
        git("update-index").args(["-z", "--index-info"]).input([removals, additions].concat()).run()?;
        let id = git("write-tree").without_alternates().args(["--missing-ok"]).text()?;

        let modes = change.files.iter().flat_map(|file| {
            let mode = if let Some(Entry { kind: Kind::File { mode }, .. }) = file.after { Some(mode) } else { None };
            file.from.iter().map(|from| (from, None)).chain([(&file.path, mode)])
        });
        let folders = change.folders.iter().map(|(folder, &mode)| (folder, Some(mode)));
        Ok(Snapshot { id, modes: base.modes.with(folders.chain(modes)), nested: base.nested.clone() })
    }
}

fn incomplete(command: &str) -> Error {
    Error::Git { command: command.into(), stderr: "its output is incomplete".into() }
}

fn git_mode(kind: Kind) -> &'static str {
    match kind {
        Kind::File { mode } if mode & 0o100 == 0 => "100644",
        Kind::File { .. } => "100755",
        Kind::Link => "120000",
    }
}

/// Git pairs any two files with the same content as a rename, which for blank files is a coincidence.
fn split_blank_rename(file: FileChange) -> Vec<FileChange> {
    if file.before.as_ref().is_some_and(Entry::is_blank) { file.split_rename() } else { vec![file] }
}

/// Parses `git diff-tree --raw -z`. Each file is `:MODE MODE ID ID STATUS` followed by its path, or by two paths for a
/// rename.
fn read_listing(listing: Vec<Vec<u8>>, [old, new]: [&Snapshot; 2]) -> Option<Vec<ListedFile>> {
    let side = |snapshot: &Snapshot, path: &[u8], mode: &str, id: &str| {
        let kind = match mode {
            "100644" | "100755" => Kind::File { mode: snapshot.modes.of(path, cfg!(unix) && mode == "100755") },
            "120000" => Kind::Link,
            _ => return None,
        };
        Some((kind, id.to_owned()))
    };
    let mut fields = listing.into_iter();
    let mut files = Vec::new();
    while let Some(head) = fields.next() {
        let words: Vec<_> = str::from_utf8(&head).ok()?.trim_start_matches(':').split(' ').collect();
        let &[old_mode, new_mode, old_id, new_id, status] = &words[..] else { return None };
        let from = if status.starts_with('R') { fields.next() } else { None };
        let path = fields.next()?;
        let sides = [side(old, from.as_ref().unwrap_or(&path), old_mode, old_id), side(new, &path, new_mode, new_id)];
        files.push(ListedFile { path, from, sides });
    }
    Some(files)
}

/// Parses `git cat-file --batch`. Each object is a line with its size, then its bytes, then a newline.
fn read_contents(listed: Vec<ListedFile>, mut batch: &[u8]) -> Option<Vec<FileChange>> {
    let mut next = |side: Side| {
        let Some((kind, _)) = side else { return Some(None) };
        let (size, rest) = batch.split_at(batch.iter().position(|&byte| byte == b'\n')?);
        let (content, rest) = rest[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        batch = rest.get(1..)?;
        Some(Some(Entry { kind, content: content.to_vec() }))
    };
    let files = listed.into_iter().map(|ListedFile { path, from, sides: [before, after] }| {
        Some(FileChange { path, from, before: next(before)?, after: next(after)? })
    });
    files.collect()
}
