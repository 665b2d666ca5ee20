//! Gives the files of a change as text, for code that compares them without git.

use super::{Change, Entry, FileChange};

/// One file before and after a change.
#[derive(Debug)]
pub struct FileVersions {
    pub path: String,
    /// The previous path of a renamed file.
    pub from: Option<String>,
    /// The two texts, or `None` for a binary file. A file that does not exist is empty.
    pub texts: Option<[String; 2]>,
}

impl Change {
    /// Returns each changed file, with every path and text passed through `clean`.
    pub(crate) fn versions(&self, clean: impl Fn(&str) -> String) -> Vec<FileVersions> {
        let text = |bytes: &[u8]| clean(&String::from_utf8_lossy(bytes));
        let versions = |file: &FileChange| {
            let contents = [content(&file.before), content(&file.after)];
            let is_binary = file.before.iter().chain(&file.after).any(Entry::is_binary);
            FileVersions {
                path: text(&file.path),
                from: file.from.as_deref().map(text),
                texts: (!is_binary).then(|| contents.map(text)),
            }
        };
        self.files.iter().map(versions).collect()
    }
}

fn content(entry: &Option<Entry>) -> &[u8] {
    entry.as_ref().map_or(&[], |entry| &entry.content)
}
