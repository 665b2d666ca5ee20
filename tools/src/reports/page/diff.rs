//! Divides changes into files, each with its lines of a unified diff.

use std::collections::BTreeSet;

use planc_compiler::display::phrase::{counted, number, one_line};
use planc_runtime::git::FileVersions;
use planc_vm::with_visible_controls;
use serde::Serialize;
use similar::TextDiff;

use crate::reports::text_pool::TextPool;

#[derive(Serialize)]
pub struct FileDiff {
    pub path: String,
    added: u64,
    removed: u64,
    /// The index of the diff's text.
    text: usize,
}

impl FileDiff {
    fn new(path: &str, text: &str, texts: &mut TextPool) -> Self {
        let count = |mark| text.lines().filter(|line| line.starts_with(mark)).count() as u64;
        let (path, shown) = (one_line(&with_visible_controls(path)), texts.add(&with_visible_controls(text)));
        Self { path, added: count('+'), removed: count('-'), text: shown }
    }

    pub fn of_versions(file: &FileVersions, texts: &mut TextPool) -> Self {
        let rename = file.from.as_ref().map(|from| format!("rename from {}\n", one_line(from))).unwrap_or_default();
        let hunks = match &file.texts {
            Some([before, after]) => {
                // Like git, this ends a line only at a line feed.
                let [before, after] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
                TextDiff::configure().newline_terminated(true).diff_slices(&before, &after).unified_diff().to_string()
            }
            None => "Binary files differ\n".into(),
        };
        let text = rename + &hunks;
        let nothing = "The file is empty, or only its mode or a masked secret has changed";
        Self::new(&file.path, if text.is_empty() { nothing } else { &text }, texts)
    }

    /// Divides the output of `git diff`. Every line of a hunk begins with a mark, so none can pass for a header.
    pub fn of_git_diff(diff: &str, texts: &mut TextPool) -> Vec<Self> {
        let files = diff.strip_prefix("diff --git ").into_iter().flat_map(|files| files.split("\ndiff --git "));
        let file = |file: &str| {
            let (header, hunks) = file.split_at(file.find("\n@@ ").unwrap_or(file.len()));
            let (names, details) = header.split_once('\n').unwrap_or((header, ""));
            let renamed = details.lines().find_map(|line| line.strip_prefix("rename to "));
            let is_shown =
                |line: &&str| !["index ", "--- ", "+++ ", "rename to "].iter().any(|it| line.starts_with(it));
            let text = details.lines().filter(is_shown).collect::<Vec<_>>().join("\n") + hunks;
            Self::new(&renamed.map_or_else(|| unrenamed_path(names), Into::into), text.trim_start(), texts)
        };
        files.map(file).collect()
    }
}

/// Returns `PATH` for `a/PATH b/PATH`. The path may contain spaces, and keeps its quotes if git gave it any.
fn unrenamed_path(names: &str) -> String {
    names.get(..names.len() / 2).unwrap_or(names).replacen("a/", "", 1)
}

/// Returns a phrase such as `2 files changed, +10 −3`.
pub fn summary(files: &[FileDiff]) -> String {
    let sum = |count: fn(&FileDiff) -> u64| number(files.iter().map(count).sum());
    // A file appears twice if a person edited the same lines between two steps.
    let paths: BTreeSet<_> = files.iter().map(|file| &file.path).collect();
    format!("{} changed, +{} −{}", counted(paths.len() as u64, "file"), sum(|it| it.added), sum(|it| it.removed))
}

#[test]
fn content_that_looks_like_a_header_stays_in_its_file() {
    let diff = "diff --git a/a b/é b/a b/é\nindex 1..2 100644\n--- a/a b/é\t\n+++ b/a b/é\t\n@@ -1 +1,2 @@\n--- x\n\
                +++ y\n+diff --git a/z b/z\ndiff --git a/old b/new\nrename from old\nrename to new\n";
    let mut texts = TextPool::new();
    let files = FileDiff::of_git_diff(diff, &mut texts);
    let counts: Vec<_> = files.iter().map(|file| (&*file.path, file.added, file.removed)).collect();
    assert_eq!(counts, [("a b/é", 2, 1), ("new", 0, 0)]);
    assert_eq!(
        texts.finish().iter().map(|text| &**text).collect::<Vec<_>>(),
        ["@@ -1 +1,2 @@\n--- x\n+++ y\n+diff --git a/z b/z", "rename from old"]
    );
}

#[test]
fn a_file_that_appears_twice_is_counted_once() {
    let files = FileDiff::of_git_diff(&"diff --git a/f b/f\n@@ -1 +1 @@\n-x\n+y\n".repeat(2), &mut TextPool::new());
    assert_eq!(summary(&files), "1 file changed, +2 −2");
}
